"""Describe stored objects for people, in a line or on a page."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from physics.core.causes import grouped, others_line
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.storage.layout import PROJECT_WORKSPACE
from physics.core.test_results import SAYS
from physics.core.words import abbreviate_list, pluralize, truncate
from physics.inputs.projects import snapshot
from physics.views.lines import (
    cited_claims,
    one_line,
    set_aside_counts,
    text_of,
    with_project_paths,
)

if TYPE_CHECKING:
    from physics.api.workspace import Workspace
    from physics.core.results import Checked, Clicked, Instance

_BUNDLE_ONLY_KEYS = ("carrier", "cause", "scenario", "scenarios", "setup", "trace")
_PROJECT_WORDS = {
    "body": "source",
    "derive": "tests",
    "cpu_s": "CPU seconds",
    "wall_s": "seconds",
    "memory_mb": "MB of memory",
    "trace_mb": "MB of results",
}
BREACHES_SHOWN = 20
MOST_NAMED = 20
PAGE_LINES = 200
LINE_CHARACTERS = 2000


def is_project(workspace: "Workspace") -> bool:
    """Return whether a workspace belongs to an adopted project."""
    root = workspace.root  # Asking for `home` would parse physics.yaml, which is slow to start.
    return root.name == PROJECT_WORKSPACE and snapshot.is_project(root.parent)


def page(shown: Json) -> str:
    """Return an object of the record as YAML text, cut to a length that a terminal can show."""
    from physics.core.storage.pages import render

    lines = render(_as_blocks(shown)).decode().splitlines()
    kept = [truncate(line, LINE_CHARACTERS) for line in lines[:PAGE_LINES]]
    if len(lines) > PAGE_LINES:
        kept.append(f"… and {len(lines) - PAGE_LINES:,} more lines; --json has all")
    return "\n".join(kept)


def in_project_words(shown: Json) -> Json:
    """Reword an object from `show` for an adopted project, without the fields of bundles."""
    reworded = {}
    for key, value in shown.items():
        if key in _BUNDLE_ONLY_KEYS or (key == "says" and value == SAYS):
            continue
        if key in ("project", "budgets"):
            value = {_PROJECT_WORDS.get(name, name): setting for name, setting in value.items()}
        elif key == "deltas":
            value = list(map(_one_cause, grouped(value, lambda one: one.get("cause") or id(one))))
        elif key == "others":
            value = list(map(in_project_words, value))
        elif key == "dead_tests":
            key, value = "deaths", [f"{text}\n" for text in deaths(value)]
        elif key == "diff":
            value = with_project_paths(value)
        elif key == "claims":
            key, value = "passing tests", list(value)
        reworded[key] = value
    return reworded


def _one_cause(deltas: Sequence[Json]) -> Json:
    """Reword the first of some deltas that have one cause, and name the others' tests."""
    others = others_line([delta["cites"] or "" for delta in deltas])
    return in_project_words(deltas[0]) | ({"others": others} if others else {})


def _as_blocks(shown: Json) -> Json:
    """End each detail or piece of code with a newline, so that YAML shows it as a literal block."""
    blocks = {
        key: shown[key].strip() + "\n" for key in ("detail", "printed", "code") if key in shown
    }
    if "deltas" in shown:
        blocks["deltas"] = [_as_blocks(delta) for delta in shown["deltas"]]
    return {**shown, **blocks}


def grave(fields: Json) -> str:
    """Describe a grave in one line: its id, the claims that buried it, and its message."""
    message = one_line(fields["message"])
    return text_of(
        [short(fields["candidate"]), "  ", *cited_claims(fields["cites"]), "  ", message]
    )


def residue_item(fields: Json) -> str:
    """Describe an item of residue in one line."""
    what = fields["text"] if "text" in fields else json.dumps(fields["setup"], ensure_ascii=False)
    return f"{short(fields['id'])}  {fields['kind']:9}  {fields['count']:>3}x  {one_line(what)}"


def set_aside(fields: Json) -> str:
    """Describe what a `set_aside` entry gave up, and why."""
    files = {*fields["files"], *(line["file"] for line in fields["lines"])}
    parts = {
        "in ledger/": list(map(short, files)),
        "missing or damaged": fields["lost"],
        "claims, names and settings that may lose their birth": fields["claims"],
        "scenarios minted again, which may lose tags and pins": [*map(short, fields["scenarios"])],
    }
    lines = (
        f"\n  {what}: {abbreviate_list(names, MOST_NAMED)}"
        for what, names in parts.items()
        if names
    )
    return f"set aside {set_aside_counts(fields)}: {one_line(fields['why'])}{''.join(lines)}"


def breaches_headline(checked: "Checked") -> str:
    """Count a check's breaches and the deaths that wait for approval, in one line."""
    parts = []
    if breaches := checked.other_breaches:
        parts.append(pluralize(len(breaches), "breach", "breaches"))
    if checked.needs_approval:
        parts.append(f"{pluralize(len(checked.deaths), 'death needs', 'deaths need')} approval")
    return "; ".join(parts) or "no breach"


def deaths(listed: Sequence[Json], most_edits: int | None = None) -> list[str]:
    """Describe some deaths, with one entry for all the tests that died of one cause."""
    others = [death(fields) for fields in listed if "versions" not in fields]
    if len(others) == len(listed):
        return others
    from physics.views.deaths import by_cause

    return [*others, *(group.text(most_edits) for group in by_cause(listed))]


def click_deaths(clicked: "Clicked", most_edits: int | None = None) -> list[str]:
    """Describe what a click killed: its tests by cause, and all else by label."""
    tests = [label for label in clicked.deaths if "::" in label] if clicked.dead_tests else []
    others = sorted(set(clicked.deaths).difference(tests))
    return [*others, *deaths(clicked.dead_tests, most_edits)]


def death(fields: Json) -> str:
    """Describe a death: its reason, what the claim said, and the graves that it frees."""
    if "set_aside" in fields:
        return set_aside(fields["set_aside"])
    was = fields["was"][-1] if fields["was"] else None
    statement = ""
    if isinstance(was, dict) and was.get("says") != SAYS:
        statement = f"\n  it said: {one_line(was.get('says', ''))}"
    freed = ", ".join(map(short, fields["survivors"][:5]))
    survivors = f"\n  graves that would now survive: {freed}" if freed else ""
    return f"{fields['label']}: {one_line(fields['why'])}{statement}{survivors}"


def english_only_note(instance: "Instance") -> str:
    """Name any slots that were read by English rules in a text that may not be English."""
    slots = ", ".join(instance.english_only)
    return f"  (read only as English, which this may not be: {slots})" if slots else ""
