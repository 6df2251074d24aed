"""An entry in one line, for the terminal and the report alike."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.words import count, cut

LINE_CHARACTERS = 160
CLAIMS_NAMED = 5


class Link(NamedTuple):
    """A word that leads somewhere."""

    of: Literal["id", "claim"]
    text: str


Line: TypeAlias = list[str | Link]


def one_line(text: str) -> str:
    return cut(" ".join(text.split()), LINE_CHARACTERS)


def text_of(line: Line) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in line).rstrip()


def summary(kind: str, fields: Json) -> Line:
    candidate = _id(fields.get("candidate") or "")
    match kind:
        case "hatch":
            parent: Line = [" from ", _id(fields["parent"])] if fields["parent"] else []
            return [candidate, *parent, f"  {one_line(fields['message'])}"]
        case "contact":
            cost = f"{fields.get('cached', 0):,} cached, cpu_s {fields['cpu_s']:.3f}"
            cost += "".join(f", {key} {used}" for key, used in fields.get("usage", {}).items())
            contacts = count(fields["contacts"], "contact")
            return [candidate, f"  run {fields['attempt']}: {contacts}, {cost}"]
        case "delta":
            cited = Link("claim", fields["cites"]) if fields["cites"] else "no claim"
            example: Line = [", such as ", _id(fields["first"][0]["id"])] if fields["first"] else []
            return [candidate, f"  {fields['count']:,} citing ", cited, *example]
        case "mint":
            tags = f", tagged {one_line(', '.join(fields['tags']))}" if fields["tags"] else ""
            source: Line = [", from delta ", _id(fields["delta"])] if fields.get("delta") else []
            return [
                f"{count(fields['count'], 'scenario')} of class {fields['class']}{tags}",
                *source,
            ]
        case "death" if fields["of"] == "claim":
            return [Link("claim", fields["label"]), f": {one_line(fields['why'])}"]
        case "death":
            return [candidate, "  buried by ", *killers(fields["cites"])]
        case "sha_transition":
            message = one_line(fields["message"])
            return [candidate, "  clicked to ", _id(fields["sha"]), f"  {message}"]
        case "play":
            steps = f": {count(fields['count'], 'step')} in {one_line(fields['world'])}"
            return [candidate, f"  {one_line(fields['of'])} ", _id(fields["play"]), steps]
        case "set_aside":
            return [f"{what_went(fields)}: {one_line(fields['why'])}"]
    item = fields["item"]
    return [_id(fields["residue"]), f"  {item['kind']}  {one_line(str(item.get('text', '')))}"]


def what_went(aside: Json) -> str:
    files, lines = len(aside["files"]), len(aside["lines"])
    parts = [count(files, "ledger file")] * bool(files)
    return " and ".join(parts + [count(lines, "entry", "entries")] * bool(lines))


def killers(cited: Iterable[str | None]) -> Line:
    names: Line = [Link("claim", cites) if cites else "uncitable" for cites in cited]
    listed = [part for name in names[:CLAIMS_NAMED] for part in (", ", name)][1:]
    rest = len(names) - CLAIMS_NAMED
    return [*listed, f" and {rest:,} more"] if rest > 0 else listed


def _id(identity: str) -> Link:
    return Link("id", short(identity))
