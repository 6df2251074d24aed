"""Planting bugs in source. What is particular to a language is a table, which its runner gives."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node

from physics.runners import find_runner, runner_names


@dataclass(frozen=True, eq=False)
class Language:
    """In each template, `{}` stands for what was there."""

    suffixes: tuple[str, ...]
    grammar: Callable[[], object]
    query: str
    """For tree-sitter. It captures each `function` and each `assertion`; what to leave `alone`;
    each `token` and `number`, and each value that is `returned`; and the keys of `rewrites`."""
    tokens: Mapping[str, str]
    """What each operator, or other word, is mistaken for."""
    rewrites: Mapping[str, str]
    returning: str
    """A statement that returns a value. It goes first in a function's `body`, to empty it."""
    samples: Mapping[str, Sequence[str]]
    """Values that differ, by a type's name. `""` has one for no type, and `"*"` for any other."""
    slips: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Ways to get a value slightly wrong, by the name of its type."""

    @cached_property
    def _parsing(self) -> tuple[tree_sitter.Language, tree_sitter.Query]:
        grammar = tree_sitter.Language(self.grammar())
        return grammar, tree_sitter.Query(grammar, self.query)


def language_of(path: str, carrier: str) -> Language | None:
    runner = find_runner(carrier) if carrier in runner_names() else None
    languages: Sequence[Language] = getattr(runner, "languages", ())
    return next((each for each in languages if path.endswith(each.suffixes)), None)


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
    """A test meets the bug only if it runs one of these. They count from 1."""


class Function(NamedTuple):
    name: str
    lines: range
    node: Node


def edited(data: bytes, edits: Collection[Edit]) -> bytes:
    for _, start, end, text in sorted(edits, reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data


class Code:
    """One file, parsed."""

    def __init__(self, path: str, data: bytes, language: Language) -> None:
        self.path, self.data, self.language = path, data, language
        grammar, query = language._parsing
        root = tree_sitter.Parser(grammar).parse(data).root_node
        captures = tree_sitter.QueryCursor(query).captures(root)
        self._found = {key: sorted(its, key=_span) for key, its in captures.items()}
        self._alone = set(self._found.get("alone", ()))

    @cached_property
    def functions(self) -> list[Function]:
        """Each before those inside it."""
        nodes = self._found.get("function", ())
        return [Function(_text(n.child_by_field_name("name")), _lines(n), n) for n in nodes]

    def function_at(self, line: int) -> Function | None:
        return next((each for each in self.functions[::-1] if line in each.lines), None)

    def assertions_in(self, function: Function) -> list[range]:
        found = map(_lines, self._found.get("assertion", ()))
        return [lines for lines in found if lines.start in function.lines]

    def emptied(self, function: Function, value: str) -> Edit | None:
        """The body stays, unreached, so that all that it names is still in use."""
        body = function.node.child_by_field_name("body")
        statements = [n for n in body.named_children if not n.is_extra] if body else []
        if not (first := next((n for n in statements if n not in self._alone), None)):
            return None
        before = self.data[first.start_byte - first.start_point.column : first.start_byte]
        newline = "\r\n" if b"\r\n" in self.data else "\n"
        joint = "; " if before.strip() else newline + before.decode()
        text = self.language.returning.format(value) + joint
        return Edit(self.path, first.start_byte, first.start_byte, text)

    def samples(self, kind: str) -> list[str]:
        table = self.language.samples
        return [each.replace("{}", kind) for each in table.get(kind) or table.get("*", table[""])]

    def mutants(self, lines: Collection[int], kinds: Mapping[int, Collection[str]]) -> list[Mutant]:
        """In functions, on these lines. `kinds` has the types that each line was seen to return."""
        found = []
        for function in {f.lines: f for line in lines if (f := self.function_at(line))}.values():
            if edit := self.emptied(function, self.samples("")[0]):
                found.append(Mutant(Size.EMPTIED, edit, function.lines))
        for key, nodes in self._found.items():
            for node in nodes:
                its = _lines(node)
                if not any(n in lines for n in its) or not self._can_change(node):
                    continue
                size = Size.SLIPPED if key == "returned" else Size.MISTAKEN
                seen = {kind for line in its for kind in kinds.get(line, ())}
                for text in self._mistakes(key, _text(node), seen):
                    found.append(Mutant(size, Edit(self.path, *_span(node), text), its))
        return sorted(found, key=lambda mutant: mutant[:2])

    def _mistakes(self, key: str, text: str, kinds: Collection[str]) -> Iterator[str]:
        language = self.language
        templates = [language.rewrites[key]] if key in language.rewrites else []
        if key == "returned" and len(kinds) == 1:
            templates += language.slips.get(min(kinds), ())
        yield from (template.replace("{}", text) for template in templates)
        if key == "token" and text in language.tokens:
            yield language.tokens[text]
        if key == "number":
            with suppress(ValueError):
                yield str(int(text, 0) + 1) if "." not in text else repr(float(text) * 1.01 or 0.01)

    def _can_change(self, node: Node) -> bool:
        above: Node | None = node
        while above and above not in self._alone:
            above = above.parent
        return above is None and self.function_at(node.start_point.row + 1) is not None


def _span(node: Node) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def _lines(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
