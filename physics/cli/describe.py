"""Records in a line or a page, for people."""

import json
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.words import cut, first_few
from physics.views.lines import killers, one_line, text_of, what_went

if TYPE_CHECKING:
    from physics.core.results import Instance

STANDINGS = {
    "clicked": "is the head",
    "behind": "is the head's, and the record has moved on since it clicked",
    "older": "is an older sha's; a click would revert the head to it",
    "changed": "has not clicked",
    "buried": "is in the graveyard",
    "invalid": "cannot be hatched:",
}
BREACHES_SHOWN = 20
MOST_NAMED = 20
PAGE_LINES = 200
LINE_CHARACTERS = 2000


def page(shown: Json) -> str:
    from physics.core.storage.pages import render

    lines = render(_as_blocks(shown)).decode().splitlines()
    rest = [f"… and {len(lines) - PAGE_LINES:,} more lines; --json has all"] * (
        len(lines) > PAGE_LINES
    )
    return "\n".join([*(cut(line, LINE_CHARACTERS) for line in lines[:PAGE_LINES]), *rest])


def _as_blocks(shown: Json) -> Json:
    """A detail of several lines reads best as a literal block, which must end in a newline."""
    blocks = {key: shown[key].strip() + "\n" for key in ("detail", "printed") if key in shown}
    if "deltas" in shown:
        blocks["deltas"] = [_as_blocks(delta) for delta in shown["deltas"]]
    return {**shown, **blocks}


def grave(fields: Json) -> str:
    message = one_line(fields["message"])
    return text_of([short(fields["candidate"]), "  ", *killers(fields["cites"]), "  ", message])


def item(fields: Json) -> str:
    what = fields["text"] if "text" in fields else json.dumps(fields["setup"], ensure_ascii=False)
    return f"{short(fields['id'])}  {fields['kind']:9}  {fields['count']:>3}x  {one_line(what)}"


def set_aside(fields: Json) -> str:
    files = {*fields["files"], *(each["file"] for each in fields["lines"])}
    parts = {
        "in ledger/": list(map(short, files)),
        "missing or damaged": fields["lost"],
        "claims, names and settings that may lose their birth": fields["claims"],
        "scenarios minted again, which may lose tags and pins": [*map(short, fields["scenarios"])],
    }
    lines = (
        f"\n  {what}: {first_few(names, MOST_NAMED)}" for what, names in parts.items() if names
    )
    return f"set aside {what_went(fields)}: {one_line(fields['why'])}{''.join(lines)}"


def death(fields: Json) -> str:
    if "set_aside" in fields:
        return set_aside(fields["set_aside"])
    was = fields["was"][-1] if fields["was"] else None
    said = f"\n  it said: {one_line(was.get('says', ''))}" if isinstance(was, dict) else ""
    freed = ", ".join(map(short, fields["survivors"][:5]))
    survivors = f"\n  graves that would now survive: {freed}" if freed else ""
    return f"{fields['label']}: {one_line(fields['why'])}{said}{survivors}"


def english_only(instance: "Instance") -> str:
    slots = ", ".join(instance.english_only)
    return f"  (read only as English, which this may not be: {slots})" if slots else ""
