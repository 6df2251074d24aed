"""Add to a JSON text and remove from it, so that every other character stays as it was written.

Each text must be valid JSON. Adding a member and then removing it gives back the same text.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from physics.core.encoding import Json

Keys: TypeAlias = Sequence[str | int]
"""These keys and positions lead from the top of a document to one of its values."""

_read_value = json.JSONDecoder().raw_decode
_gap = re.compile(r"[\s,:\ufeff]*")


class _Member(NamedTuple):
    """One item of a list or pair of a mapping, with the offsets of its start, value and end."""

    key: str | int
    start: int
    value: int
    end: int


def with_member(text: str, keys: Keys, key: str | None, value: Json) -> str:
    """Return the text with a last member in the container at `keys`. A list's has no `key`.

    The member is laid out as the one before it is: on a line of its own, or on the same line.
    """
    opening = _offset_of(text, keys)
    members = _members(text, opening)
    unit = re.search(r'(?m)^([ \t]+)"', text)
    step, newline = unit[1] if unit else "  ", "\r\n" if "\r\n" in text else "\n"
    if members:
        before = text[: members[-1].start]
        space = before[len(before.rstrip()) :]
    else:
        space = newline + step * (len(keys) + 1)
    is_on_a_line = "\n" in space
    written = json.dumps(value, indent=step if is_on_a_line else None, ensure_ascii=False)
    written = written.replace("\n", newline + space.rpartition("\n")[2])
    written = space + (written if key is None else f"{json.dumps(key)}: {written}")
    if members:
        return f"{text[: members[-1].end]},{written}{text[members[-1].end :]}"
    closing = _after_gap(text, opening + 1)
    return text[: opening + 1] + written + newline + step * len(keys) + text[closing:]


def without_member(text: str, keys: Keys) -> str:
    """Return the text without the value at `keys`, and without each container that this empties.

    If the whole document is emptied, return "".
    """
    if not keys:
        return ""
    members = _members(text, _offset_of(text, keys[:-1]))
    if len(members) == 1:
        return without_member(text, keys[:-1])
    number = max(number for number, member in enumerate(members) if member.key == keys[-1])
    if number == 0:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[number - 1].end] + text[members[number].end :]


def _offset_of(text: str, keys: Keys) -> int:
    """Return the offset of the value at `keys`. Of two equal keys the last counts, as in JSON."""
    offset = _after_gap(text, 0)
    for key in keys:
        offset = {member.key: member.value for member in _members(text, offset)}[key]
    return offset


def _members(text: str, opening: int) -> list[_Member]:
    """Return the members of the list or mapping whose bracket is at an offset."""
    members: list[_Member] = []
    start = _after_gap(text, opening + 1)
    while text[start] not in "]}":
        key, value = len(members), start
        if text[opening] == "{":
            key, end = _read_value(text, start)
            value = _after_gap(text, end)
        _, end = _read_value(text, value)
        members.append(_Member(key, start, value, end))
        start = _after_gap(text, end)
    return members


def _after_gap(text: str, offset: int) -> int:
    """Return the offset that follows any white space and separators at an offset."""
    gap = _gap.match(text, offset)
    return gap.end() if gap else offset
