"""Helpers that read the manual, for the tests that hold it to the product."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import physics.cli
from physics.cli.app import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.rglob("*.md"))]
USER_PAGES = [ROOT / "README.md", DOCS / "README.md", DOCS / "glossary.md"]
USER_PAGES += sorted(DOCS.glob("*/*.md"))

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def page(path):
    """Return the text of a page, given its path inside `docs/`."""
    return (DOCS / path).read_text()


def page_id(path):
    """Name a page in the id of a parametrised test."""
    return str(path.relative_to(ROOT))


def code_blocks(text, *languages):
    """Return the content of the fenced blocks in these languages, or of all fenced blocks."""
    blocks = _FENCED.findall(text)
    return [code for language, code in blocks if not languages or language in languages]


def prose(text):
    """Return the text without its fenced blocks."""
    return _FENCED.sub("", text)


def code_spans(text):
    """Return the content of the inline code spans."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(text))]


def section(text, heading):
    """Return the text between a heading and the next heading of any level."""
    (found,) = re.findall(rf"^#+ {re.escape(heading)}\n(.*?)(?=^#|\Z)", prose(text), re.S | re.M)
    return found


def table_rows(text):
    """Return the cells of each row of the tables in the text, without the tables' headers."""
    tables = re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE)
    rows = [row for table in tables for row in table.splitlines()[2:]]
    return [[cell.strip() for cell in row[1:-1].split("|")] for row in rows]


def command_line():
    """Return the Typer application with all of its commands, which it otherwise loads lazily."""
    for module in iter_modules(physics.cli.__path__):
        import_module(f"physics.cli.{module.name}")
    return app
