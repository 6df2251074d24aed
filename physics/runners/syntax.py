"""Reading code through tree-sitter. What is particular to a language is a table from its runner."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

import tree_sitter
from tree_sitter import Node

from physics.runners import find_runner

Atom: TypeAlias = str | int | float
"""A text, a number or a truth."""

_is_vendored = re.compile(r"(^|/)(node_modules/|(?<!src/)vendor/.+/.*\.(go|rs)$)").search


class Stepping(NamedTuple):
    """Code that logs each statement that runs. `shared/watching.py` says how it is filled in."""

    head: str
    """It goes after the file's `top`, or else before its first code."""
    tail: str
    """It goes at the end of the file, and of each `module` in it."""
    step: str
    value: str = ""
    """For a language with no declared types. It logs the type of what is `returned`."""


@dataclass(frozen=True, eq=False)
class Language:
    """In a template, `{}` stands for what was there."""

    suffixes: tuple[str, ...]
    grammar: Callable[[], object]
    query: str
    """For tree-sitter. It captures:

    - `function` and `scope` (a class), which have the fields `name` and `body`; and `statement`;
    - what to change: `token`, `number`, `returned`, and the keys of `rewrites`;
    - what to leave `alone`, and the `prose` that may start a body;
    - in tests: `assertion`, `callee`, each `name` that is used, and each that is `bound`;
    - `literal`; `key`, for a table or a test of equality; and `unit`, for a branch or a table;
    - a function's body that is one `expression`; and in source, the code that is only `testing`;
    - what `shared/outline.py` and `shared/watching.py` name, if its runner uses those.
    """
    value_of: Callable[[str], Atom | None]
    """Of a literal."""
    tokens: Mapping[str, str]
    """What each operator, or other word, is mistaken for."""
    rewrites: Mapping[str, str]
    """A template for each of some more captures."""
    returning: str
    """A statement that returns a value. It goes first in a function's `body`, to empty it."""
    samples: Mapping[str, Sequence[str]]
    """Values that differ, by a type's name. `""` has one for no type, and `"*"` for any other."""
    slips: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Ways to get a value slightly wrong, by the name of its type."""
    constructors: Collection[str] = ()
    """The names of functions that must return nothing."""
    common: Collection[str] = ()
    """Names that the language has itself, and that say nothing of a project."""
    more: Callable[[Mapping[str, Collection[Node]]], Mapping[str, Collection[Node]]] | None = None
    """From the query's captures, those that no query can describe."""
    name_of: Callable[[Node], str] = lambda node: text_of(node.child_by_field_name("name"))
    """Of a function, a scope or a test."""
    result: str = ""
    """The field in which a function declares the type of its value."""
    values: Callable[[Node | None], Sequence[str]] | None = None
    """From that field, in place of `samples`."""
    giving: str = ""
    """What goes before an `expression`, to empty it."""
    raising: str = ""
    """The word that starts a statement which raises an error."""
    stepping: Stepping | None = None
    hides: Mapping[str, str | Callable[[str], str]] = field(default_factory=dict)
    """For each capture that can sense a test: a template that gives what a program would see."""
    labels: Callable[[Node], Collection[str]] = lambda node: ()
    """Of such a capture. All that share a label with it are hidden together, in any file."""

    @cached_property
    def parsing(self) -> tuple[tree_sitter.Language, tree_sitter.Query]:
        grammar = tree_sitter.Language(self.grammar())
        return grammar, tree_sitter.Query(grammar, self.query)


def language_of(path: str, carrier: str) -> Language | None:
    """Vendored code has none, since the rules of a review are for the project's own."""
    if _is_vendored(path):
        return None
    return language_among(find_runner(carrier).languages, path)


def language_among(languages: Sequence[Language], path: str) -> Language | None:
    return next((each for each in languages if path.endswith(each.suffixes)), None)


class Function(NamedTuple):
    name: str
    lines: range
    """They count from 1, here and everywhere."""
    node: Node


class Literal(NamedTuple):
    value: Atom
    line: int
    start: int
    end: int
    is_a_key: bool
    """It is compared for equality, or stands in a table."""
    unit: range
    """The lines of the branch or table that it is in."""
    is_at_the_top: bool
    """It is in no function."""


class _Nest:
    """Some nodes, by which lies in which. Asking a node for its parent costs the tree's depth."""

    def __init__(self, nodes: Collection[Node]) -> None:
        self._nodes = sorted(nodes, key=_outer_first)
        self._keys = list(map(_outer_first, self._nodes))
        self._above: list[int] = []
        for number, node in enumerate(self._nodes):
            self._above.append(self._holding(node, number - 1))

    def _holding(self, node: Node, number: int) -> int:
        while number >= 0 and self._nodes[number].end_byte < node.end_byte:
            number = self._above[number]
        return number

    def around(self, node: Node) -> Iterator[Node]:
        number = self._holding(node, bisect_right(self._keys, _outer_first(node)) - 1)
        while number >= 0:
            yield self._nodes[number]
            number = self._above[number]


def _outer_first(node: Node) -> tuple[int, int, int]:
    return node.start_byte, -node.end_byte, -node.descendant_count


class Code:
    """One file, parsed."""

    def __init__(self, path: str, data: bytes, language: Language) -> None:
        self.path, self.data, self.language = path, data, language
        grammar, query = language.parsing
        self.root = tree_sitter.Parser(grammar).parse(data).root_node
        captures: dict[str, Collection[Node]] = {
            **tree_sitter.QueryCursor(query).captures(self.root)
        }
        captures.update(language.more(captures) if language.more else {})
        self.found = {key: sorted(set(its), key=span_of) for key, its in captures.items()}
        self._sets = {key: set(its) for key, its in captures.items()}
        self._nests: dict[str, _Nest] = {}

    def has(self, key: str, node: Node) -> bool:
        return node in self._sets.get(key, ())

    def around(self, key: str, node: Node) -> Iterator[Node]:
        """The captured nodes that a node is, or is in, from the inside out."""
        if key not in self._nests:
            self._nests[key] = _Nest(self.found.get(key, ()))
        return self._nests[key].around(node)

    def is_left_alone(self, node: Node) -> bool:
        return any(self.around("alone", node)) or any(self.around("testing", node))

    def inside(self, key: str, function: Function) -> list[Node]:
        nodes, span = self.found.get(key, []), span_of(function.node)
        first, last = (bisect_left(nodes, at, key=lambda node: node.start_byte) for at in span)
        return nodes[first:last]

    @cached_property
    def functions(self) -> list[Function]:
        """Each before those inside it."""
        name_of = self.language.name_of
        return [Function(name_of(n), lines_of(n), n) for n in self.found.get("function", ())]

    @cached_property
    def _by_line(self) -> dict[int, Function]:
        return {line: function for function in self.functions for line in function.lines}

    def function_at(self, line: int) -> Function | None:
        return self._by_line.get(line)

    def scopes_of(self, function: Function) -> list[str]:
        """The names of the classes that it is in, from the outside in."""
        return [self.language.name_of(node) for node in self.around("scope", function.node)][::-1]

    def part(self, *, testing: bool) -> bytes:
        """The code that is only for tests, or else the rest."""
        data, spans = bytearray(self.data), list(map(span_of, self.found.get("testing", ())))
        for start, end in spans:
            data[start:end] = b" " * (end - start)
        return b"\n".join(self.data[a:b] for a, b in spans) if testing else bytes(data)

    def callees_in(self, function: Function) -> set[str]:
        return set(map(text_of, self.inside("callee", function))).difference(self.language.common)

    def is_self_contained(self, function: Function) -> bool:
        """Whether it uses no name but those that it binds, and those of the language."""
        used = set(map(text_of, self.inside("name", function))).difference(self.language.common)
        return used <= set(map(text_of, self.inside("bound", function)))

    def literals_on(self, lines: Collection[int]) -> list[Literal]:
        return [each for each in self._literals if each.line in lines]

    @cached_property
    def _literals(self) -> list[Literal]:
        found = []
        for node in self.found.get("literal", ()):
            value, line = self.language.value_of(text_of(node)), lines_of(node).start
            if value is not None and not self.is_left_alone(node):
                is_a_key, unit = (
                    any(self.around("key", node)),
                    next(self.around("unit", node), node),
                )
                is_at_the_top = self.function_at(line) is None
                found.append(
                    Literal(value, line, *span_of(node), is_a_key, lines_of(unit), is_at_the_top)
                )
        return found


def span_of(node: Node) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def lines_of(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""
