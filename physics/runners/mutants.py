"""Planting bugs in a file's functions, by its language's table."""

from collections.abc import Collection, Iterator, Mapping
from enum import IntEnum
from math import ceil
from typing import NamedTuple

from tree_sitter import Node

from physics.runners.syntax import Code, Function, Language, lines_of, span_of, text_of

MOST_ON_A_LINE = 12
"""Of one kind of bug. A generated line can have thousands of places, and each bug costs a run."""


class Edit(NamedTuple):
    """New text for some of a file's bytes."""

    path: str
    start: int
    end: int
    text: str


class Size(IntEnum):
    """The order in which bugs are tried. The largest are the cheapest to catch, and say most."""

    EMPTIED = 0
    SLIPPED = 1
    MISTAKEN = 2


class Mutant(NamedTuple):
    size: Size
    edit: Edit
    lines: range
    """A test meets the bug only if it runs one of these."""


def edited(data: bytes, edits: Collection[Edit]) -> bytes:
    pieces, at = [], 0
    for _, start, end, text in sorted(edits):
        pieces += [data[at:start], text.encode()]
        at = max(at, end)
    return b"".join([*pieces, data[at:]])


def emptied(code: Code, function: Function, value: str) -> Edit | None:
    """The body stays, unreached, so that all that it names is still in use."""
    body = function.node.child_by_field_name("body")
    if body and code.has("expression", body):
        start = body.start_byte
        return Edit(code.path, start, start, code.language.giving.replace("{}", value))
    statements = [node for node in body.named_children if not node.is_extra] if body else []
    first = next((node for node in statements if not code.has("prose", node)), None)
    statement = code.language.returning.replace("{}", value)
    if first is None or text_of(first) == statement:
        return None
    before = code.data[first.start_byte - first.start_point.column : first.start_byte]
    newline = "\r\n" if b"\r\n" in code.data else "\n"
    joint = "; " if before.strip() else newline + before.decode()
    return Edit(code.path, first.start_byte, first.start_byte, statement + joint)


def samples(language: Language, function: Function, kind: str) -> list[str]:
    """Values for a function that was seen to return this type."""
    if language.values:
        return list(language.values(function.node.child_by_field_name(language.result)))
    table, kind = language.samples, "" if function.name in language.constructors else kind
    return [each.replace("{}", kind) for each in table.get(kind) or table.get("*", table[""])]


def mutants(
    code: Code, lines: Collection[int], kinds: Mapping[int, Collection[str]]
) -> Iterator[Mutant]:
    """In functions, on these lines. `kinds` has the types that each line was seen to return."""
    for function in filter(None, set(map(code.function_at, lines))):
        is_source = not any(code.around("testing", function.node))
        if is_source and (edit := emptied(code, function, samples(code.language, function, "")[0])):
            first = code.data.count(b"\n", 0, edit.start) + 1
            yield Mutant(Size.EMPTIED, edit, range(first, function.lines.stop))
    for key in ("token", "number", "returned", *code.language.rewrites):
        for node in _places(code, key, lines):
            its = lines_of(node)
            seen = {kind for line in its for kind in kinds.get(line, ())}
            size = Size.SLIPPED if key == "returned" else Size.MISTAKEN
            statement = lines_of(next(code.around("statement", node), node))
            for text in _mistakes(code.language, key, text_of(node), seen):
                yield Mutant(size, Edit(code.path, *span_of(node), text), statement)


def _places(code: Code, key: str, lines: Collection[int]) -> Iterator[Node]:
    """Yield the captures on some lines, spread evenly over any line that has too many."""
    by_line: dict[int, list[Node]] = {}
    for node in code.found.get(key, ()):
        own = lines_of(node)
        is_wanted = any(line in lines for line in own) and code.function_at(own.start)
        if is_wanted and not code.is_left_alone(node):
            by_line.setdefault(own.start, []).append(node)
    for nodes in by_line.values():
        yield from nodes[:: ceil(len(nodes) / MOST_ON_A_LINE)]


def _mistakes(language: Language, key: str, text: str, kinds: Collection[str]) -> list[str]:
    if key == "token":
        return [language.tokens[text]] if text in language.tokens else []
    if key == "number":
        value = language.value_of(text)
        if isinstance(value, float):
            return [repr(value * 1.01 or 0.01)]
        return [str(value + 1)] if isinstance(value, int) else []
    if key == "returned":
        slips = language.slips.get(min(kinds), ()) if len(kinds) == 1 else ()
        return [template.replace("{}", text) for template in slips]
    return [language.rewrites[key].replace("{}", text)]
