"""Recognising code that differs from its earlier form only by more rows in one table."""

from typing import TypeAlias

from physics.runners.shared.outline import Tokens

_Tree: TypeAlias = "bytes | tuple[_Tree, ...]"
"""This is a token, or the opening bracket of a group followed by all that the group holds."""


def added_rows(old: Tokens, new: Tokens) -> int | None:
    """Return how many rows one table has gained, or None if the code differs in any other way.

    A table is a list of literals or of bracketed groups, each of which may have a string as key.
    """
    before, after = _nested(old), _nested(new)
    while len(before) == len(after):
        different = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
        if not different:
            return 0
        first, second = different[0]
        if len(different) > 1 or isinstance(first, bytes) or isinstance(second, bytes):
            return None
        before, after = first, second
    old_rows, new_rows = _rows(before), _rows(after)
    if not (old_rows and new_rows) or before[0] != after[0]:
        return None
    remaining = iter(new_rows)
    has_all = all(row in remaining for row in old_rows)
    return len(new_rows) - len(old_rows) if has_all else None


def _nested(tokens: Tokens) -> tuple[_Tree, ...]:
    """Return tokens with each bracketed group as one item. A bracket with no partner is kept."""
    groups: list[list[_Tree]] = [[b""]]
    for token in tokens:
        if token in (b"(", b"[", b"{"):
            groups.append([token])
        elif token in (b")", b"]", b"}") and len(groups) > 1:
            inner = tuple(groups.pop())
            groups[-1].append(inner)
        else:
            groups[-1].append(token)
    return tuple(item for group in groups for item in group)


def _rows(group: tuple[_Tree, ...]) -> list[_Tree]:
    """Return the rows of a group in square or curly brackets, or none if it is not a table."""
    bracket, *items = group
    if bracket not in (b"[", b"{"):
        return []
    if items[1::3] == [b":"] * (len(items) // 3) and len(items) % 3 == 0:
        return [tuple(items[at : at + 3]) for at in range(0, len(items), 3)]
    are_rows = all(isinstance(item, tuple) or item[:1] in b'"`0123456789' for item in items)
    return items if are_rows else []
