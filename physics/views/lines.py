"""Describe ledger entries and failures in one line each, for the terminal and the report."""

import re
from collections.abc import Iterable, Sequence
from textwrap import dedent
from typing import Literal, NamedTuple, TypeAlias

from physics.core.bundle import BUDGETS, COMPLETES, COVERAGE, Bundle
from physics.core.causes import NAMES_SHOWN, others_line
from physics.core.claims.commitments import kill_flags
from physics.core.delta import Delta
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.test_results import SAYS
from physics.core.words import pluralize, truncate

LINE_CHARACTERS = 160
CLAIMS_NAMED = 5

_SUITE_FAILURES = {
    COMPLETES: "The test suite did not run to completion",
    BUDGETS: "The test suite went over a budget in bundle.yaml",
    COVERAGE: "No test passes reliably, so nothing would be checked",
}
_stored_folder = re.compile(r"(?m)^(--- a/|\+\+\+ b/)(?:body|derive)/")


class Link(NamedTuple):
    """An id or a claim's name within a line, which the report makes a link."""

    of: Literal["id", "claim"]
    text: str


Line: TypeAlias = list[str | Link]


def one_line(text: str) -> str:
    """Return a text on one line, cut to a readable length."""
    return truncate(" ".join(text.split()), LINE_CHARACTERS)


def failure_title(cites: str | None, deltas: Sequence[Delta], bundle: Bundle) -> str:
    """Say in one sentence what went wrong in an adopted project, given the deltas of one cause."""
    if cites in _SUITE_FAILURES:
        return f"{_SUITE_FAILURES[cites]} ({cites})."
    says = bundle.says(cites)
    if says != SAYS:
        return f"This change breaks {cites or 'a rule'}. What must stay true is: {says}"
    if all(delta.kept for delta in deltas):
        return f"An earlier version of {cites} does not pass."
    return f"{cites} does not pass."


def failure_text(deltas: Sequence[Delta]) -> str:
    """Return the short form of a project's deltas that have one cause, with their tests' names."""
    first = deltas[0]
    text = first.brief or first.detail
    if first.scenario:  # A stored explanation has every line but the first indented.
        text = dedent(f"  {text}").lstrip(" ")
    return "\n".join(filter(None, [others_line([delta.cites or "" for delta in deltas]), text]))


def kill_command(deltas: Iterable[Delta]) -> str:
    """Return the click that kills the earlier versions of tests that these deltas cite."""
    names = sorted({delta.cites for delta in deltas if delta.kept and delta.cites})
    most = NAMES_SHOWN if sum(map(len, names)) <= LINE_CHARACTERS else 0
    return f'physics click {kill_flags(names, most)} --why "…"'


def as_requirement(says: str) -> str:
    """Return a claim's prose, worded so that a test's claim cannot be read as a test's result."""
    return "This test must pass." if says == SAYS else says


def with_project_paths(diff: str) -> str:
    """Return a stored diff of an adopted project with its files named as the project names them."""
    return _stored_folder.sub(r"\1", diff)


def text_of(line: Line) -> str:
    """Return a line as plain text, without its links."""
    return "".join(part if isinstance(part, str) else part.text for part in line).rstrip()


def summary(kind: str, fields: Json, *, is_project: bool = False) -> Line:
    """Describe a ledger entry in one line. `is_project` selects the words for a test suite."""
    candidate = _id(fields.get("candidate") or "")
    match kind:
        case "hatch":
            parent: Line = [" from ", _id(fields["parent"])] if fields["parent"] else []
            return [candidate, *parent, f"  {one_line(fields['message'])}"]
        case "contact" if is_project:
            cost = f"{fields['cpu_s']:.2f} s of CPU time"
            return [candidate, f"  run {fields['attempt']} of the test suite, {cost}"]
        case "mint" if is_project:
            return ["the test suite joined the record"]
        case "contact":
            cost = f"{fields.get('cached', 0):,} cached, {fields['cpu_s']:.2f} s of CPU time"
            cost += "".join(f", {key} {used}" for key, used in fields.get("usage", {}).items())
            contacts = pluralize(fields["contacts"], "contact")
            return [candidate, f"  run {fields['attempt']}: {contacts}, {cost}"]
        case "delta":
            cited = Link("claim", fields["cites"]) if fields["cites"] else "no claim"
            example: Line = [", such as ", _id(fields["first"][0]["id"])] if fields["first"] else []
            return [candidate, f"  {fields['count']:,} citing ", cited, *example]
        case "mint":
            tags = f", tagged {one_line(', '.join(fields['tags']))}" if fields["tags"] else ""
            source: Line = [", from delta ", _id(fields["delta"])] if fields.get("delta") else []
            return [
                f"{pluralize(fields['count'], 'scenario')} of class {fields['class']}{tags}",
                *source,
            ]
        case "death" if fields["of"] == "claim":
            return [Link("claim", fields["label"]), f": {one_line(fields['why'])}"]
        case "death":
            return [candidate, "  buried by ", *cited_claims(fields["cites"])]
        case "sha_transition":
            message = one_line(fields["message"])
            return [candidate, "  clicked to ", _id(fields["sha"]), f"  {message}"]
        case "play":
            steps = f": {pluralize(fields['count'], 'step')} in {one_line(fields['world'])}"
            return [candidate, f"  {one_line(fields['of'])} ", _id(fields["play"]), steps]
        case "set_aside":
            return [f"{set_aside_counts(fields)}: {one_line(fields['why'])}"]
    item = fields["item"]
    return [_id(fields["residue"]), f"  {item['kind']}  {one_line(str(item.get('text', '')))}"]


def set_aside_counts(fields: Json) -> str:
    """Say how many ledger files and single entries a `set_aside` entry covers."""
    parts = []
    if fields["files"]:
        parts.append(pluralize(len(fields["files"]), "ledger file"))
    if fields["lines"]:
        parts.append(pluralize(len(fields["lines"]), "entry", "entries"))
    return " and ".join(parts)


def cited_claims(cited: Iterable[str | None]) -> Line:
    """Return links to the first few of the claims that buried a candidate."""
    names: Line = [Link("claim", cites) if cites else "uncitable" for cites in cited]
    listed = [part for name in names[:CLAIMS_NAMED] for part in (", ", name)][1:]
    rest = len(names) - CLAIMS_NAMED
    return [*listed, f" and {rest:,} more"] if rest > 0 else listed


def _id(identity: str) -> Link:
    """Return a link to an id, in its short form."""
    return Link("id", short(identity))
