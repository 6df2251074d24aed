"""Engines as data: a body is the text of its files, ready to change or to write to a bundle."""

import ast
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import yaml

Body = dict[str, str]

BUNDLE = Path(__file__).parent / "bundle"
ENGINES = Path(__file__).parent / "engines"


def read_body(folder: Path) -> Body:
    """Return the Python files under a folder, by their paths inside it."""
    files = sorted(folder.rglob("*.py"))
    return {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in files}


def fast() -> Body:
    """Return the Numba engine, which is the bundle's own body."""
    return read_body(BUNDLE / "body")


def plain() -> Body:
    """Return the pure-Python engine."""
    return read_body(ENGINES / "plain")


def reference(bundle: Path = BUNDLE) -> Body:
    """Return a bundle's reference as a body, so that the gates can check it too."""
    return read_body(bundle / "derive") | {"engine.py": "from reference import solve\n"}


def file_changes(old: Body, new: Body) -> dict[str, str | None]:
    """Return the changes to a bundle's files that turn one body into another."""
    changed = (name for name in sorted(old | new) if old.get(name) != new.get(name))
    return {f"body/{name}": new.get(name) for name in changed}


def write_body(bundle: Path, body: Body) -> None:
    """Make `body` the whole of a bundle's body folder."""
    if (bundle / "body").exists():
        shutil.rmtree(bundle / "body")
    for name, text in body.items():
        file = bundle / "body" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", newline="\n")


def write_bundle(folder: Path, body: Body) -> None:
    """Copy the Magicka bundle to a new folder, with this body."""
    shutil.copytree(BUNDLE, folder, ignore=shutil.ignore_patterns("__pycache__", "body"))
    write_body(folder, body)


def claims_without(gate: str, bundle: Path = BUNDLE) -> str:
    """Return the text of a bundle's claims, with one gate switched off."""
    claims = yaml.safe_load((bundle / "claims.yaml").read_text("utf-8"))
    return yaml.safe_dump([claim for claim in claims if claim["id"] != gate], sort_keys=False)


@dataclass(frozen=True)
class Edit:
    """The replacement of one expression of the plain engine, found by its syntax tree.

    `{}` in the replacement stands for the expression replaced. The rest of the file keeps its
    bytes, so the edit shows as a diff of one line.
    """

    expression: str
    replacement: str
    file: str = "engine/rules.py"

    def applied_to(self, body: Body) -> Body:
        """Return the changed body. Raise unless the expression occurs exactly once."""
        lines = body[self.file].encode().splitlines(keepends=True)
        matches = expressions_of(body[self.file]).get(ast.unparse(ast.parse(self.expression)), [])
        if len(matches) != 1:
            raise LookupError(f"{self.file} has {self.expression!r} {len(matches)} times, not once")
        (node,) = matches
        before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
        last = node.end_lineno or node.lineno
        after = lines[last - 1][node.end_col_offset :] + b"".join(lines[last:])
        new = self.replacement.replace("{}", f"({self.expression})")
        return body | {self.file: f"{before.decode()}({new}){after.decode()}"}


@lru_cache(maxsize=4)
def expressions_of(source: str) -> dict[str, list[ast.expr]]:
    """Index a module's expressions by their normal spelling. Hundreds of edits share one index."""
    index: dict[str, list[ast.expr]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.expr):
            index.setdefault(ast.unparse(node), []).append(node)
    return index
