"""Records in a line or a page, for people."""

import json

from physics.model.encoding import Json
from physics.model.ids import short
from physics.model.words import count, cut

STANDINGS = {
    "clicked": "is the head",
    "behind": "is the head's, and the record has moved on since it clicked",
    "older": "is an older sha's; a click would revert the head to it",
    "changed": "has not clicked",
    "buried": "is in the graveyard",
    "invalid": "cannot be hatched:",
}
PAGE_LINES = 200
LINE_CHARACTERS = 2000


def page(shown: Json) -> str:
    from physics.storage.pages import render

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


def entry(fields: Json) -> str:
    return f"{fields['time'][:19].replace('T', ' ')}  {fields['kind']:14}  {_summary(fields)}"


def _summary(fields: Json) -> str:
    candidate = short(fields.get("candidate", ""))
    match fields["kind"]:
        case "hatch":
            parent = f" from {short(fields['parent'])}" if fields["parent"] else ""
            return f"{candidate}{parent}  {_line(fields['message'])}".rstrip()
        case "contact":
            cost = f"{fields.get('cached', 0):,} cached, cpu_s {fields['cpu_s']:.3f}"
            cost += "".join(f", {key} {used}" for key, used in fields.get("usage", {}).items())
            contacts = count(fields["contacts"], "contact")
            return f"{candidate}  run {fields['attempt']}: {contacts}, {cost}"
        case "delta":
            example = f", such as {short(fields['first'][0]['id'])}" if fields["first"] else ""
            return (
                f"{candidate}  {fields['count']:,} citing {fields['cites'] or 'no claim'}{example}"
            )
        case "mint":
            tags = f", tagged {_line(', '.join(fields['tags']))}" if fields["tags"] else ""
            return f"{count(fields['count'], 'scenario')} of class {fields['class']}{tags}"
        case "death" if fields["of"] == "claim":
            return f"{fields['label']}: {_line(fields['why'])}"
        case "death":
            return f"{candidate}  buried by {_killers(fields)}"
        case "sha_transition":
            message = _line(fields.get("message", ""))
            return f"{candidate}  clicked to {short(fields['sha'])}  {message}".rstrip()
    return f"{short(fields['residue'])}  {fields['item']['kind']}"


def grave(fields: Json) -> str:
    return f"{short(fields['candidate'])}  {_killers(fields)}  {_line(fields['message'])}".rstrip()


def item(fields: Json) -> str:
    what = fields["text"] if "text" in fields else json.dumps(fields["setup"], ensure_ascii=False)
    return f"{short(fields['id'])}  {fields['kind']:9}  {fields['count']:>3}x  {_line(what)}"


def death(fields: Json) -> str:
    was = fields["was"][-1]
    said = f"\n  it said: {_line(was.get('says', ''))}" if isinstance(was, dict) else ""
    freed = ", ".join(map(short, fields["survivors"][:5]))
    survivors = f"\n  graves that would now survive: {freed}" if freed else ""
    return f"{fields['label']}: {_line(fields['why'])}{said}{survivors}"


def _killers(fields: Json) -> str:
    return ", ".join(cites or "uncitable" for cites in fields["cites"])


def _line(text: str) -> str:
    return cut(" ".join(text.split()), 160)
