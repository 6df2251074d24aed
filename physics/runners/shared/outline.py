"""The tests in a file, and what stands round them, as tokens that no formatter changes.

A language's query captures each `test`; each `block`, whose children are items; each item that is
a `definition`, and the names `defined` in it; each name that is `imported`; each `string`; each
`comment` that means nothing; and each `attribute`, which belongs to the item after it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from tree_sitter import Node

from physics.runners.shared.jobs import PLACEHOLDERS
from physics.runners.syntax import Code, span_of, text_of

Tokens: TypeAlias = tuple[bytes, ...]
Span: TypeAlias = tuple[int, int]

_tokens_in = re.compile(rb"[\w$\x80-\xff]+|[^\s;,]").finditer


def clean(title: str) -> str:
    """As a part of a name, where `::` and brackets have meanings of their own."""
    text = " ".join(title.encode(errors="replace").decode().split())
    return re.sub(":{2,}", ":", text).translate(str.maketrans("[]", "()")).strip(":") or "?"


@cache
def _fits(written: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, re.split(PLACEHOLDERS, written))))


class Test(NamedTuple):
    titles: tuple[str, ...]
    """Those of its scopes and its own, as they are written."""
    node: Node


class Item(NamedTuple):
    tokens: Tokens
    defines: frozenset[bytes] | None
    """None if it does something by being there."""


class Outline:
    def __init__(self, code: Code, *, is_source: bool) -> None:
        """Of source, only what is for `testing` counts."""
        self.code, self._is_source = code, is_source
        name_of, self._items = code.language.name_of, dict[Node, list[Item]]()
        self.tests = [
            Test(tuple(map(clean, map(name_of, [*self.scopes_round(node)[::-1], node]))), node)
            for node in code.found.get("test", ())
        ]
        self._by_titles: dict[tuple[str, ...], list[Test]] = {}
        for test in self.tests:
            self._by_titles.setdefault(test.titles, []).append(test)

    def scopes_round(self, node: Node) -> list[Node]:
        return list(self.code.around("scope", node))

    def written_as(self, titles: Sequence[str]) -> list[Test]:
        return self._by_titles.get(tuple(titles), [])

    def behind(self, titles: Sequence[str]) -> list[Test]:
        """What a reported test, or the test that it is a subtest of, may be written as."""
        for length in range(len(titles), 0, -1):
            if found := self.written_as(titles[:length]):
                return found
        return [
            test
            for test in self.tests
            if len(test.titles) <= len(titles)
            if all(_fits(a).fullmatch(b) for a, b in zip(test.titles, titles, strict=False))
        ]

    def span(self, node: Node) -> Span:
        """With its attributes."""
        first, before = node, node.prev_named_sibling
        while before and (self.code.has("attribute", before) or self.code.has("comment", before)):
            first = before if self.code.has("attribute", before) else first
            before = before.prev_named_sibling
        return first.start_byte, node.end_byte

    def tokens(self, span: Span, holes: Iterable[Span] = ()) -> Tokens:
        offsets, tokens = self._tokens
        found, (at, end) = list[bytes](), span
        for start, stop in [*sorted(holes), (end, end)]:
            found += tokens[bisect_left(offsets, at) : bisect_left(offsets, start)]
            at = max(at, stop)
        return tuple(found)

    def own(self, test: Test) -> Tokens:
        return self.tokens(self.span(test.node), self.title_of(test.node))

    def title_of(self, node: Node) -> list[Span]:
        named = node.child_by_field_name("name")
        titles = (
            each for each in self.within("title", node) if (each.parent or each).parent == node
        )
        return [span_of(each) for each in ([named] if named else titles)]

    def round(self, test: Test | None) -> Iterator[Item]:
        """The items of each block that a test is in; with no test, of every block."""
        blocks = self.code.around("block", test.node) if test else self.code.found.get("block", ())
        for block in blocks:
            yield from self.items_of(block)
        for scope in self.scopes_round(test.node) if test else ():
            holes = [*self.title_of(scope), *map(span_of, self.within("block", scope)[:1])]
            yield Item(self.tokens(self.span(scope), holes), None)

    def items_of(self, block: Node) -> list[Item]:
        if block not in self._items:
            nodes = (n for n in block.named_children if not self.code.has("attribute", n))
            if self._is_source and not any(self.code.around("testing", block)):
                nodes = (node for node in nodes if self.code.has("testing", node))
            self._items[block] = [item for node in nodes for item in self._items_in(node)]
        return self._items[block]

    def _items_in(self, node: Node) -> Iterator[Item]:
        def words(nodes: Iterable[Node]) -> frozenset[bytes]:
            return frozenset(w for n in nodes for w in re.findall(rb"[\w$]+", n.text or b""))

        if imported := self.within("imported", node):
            rest = self.tokens(self.span(node), map(span_of, imported))
            rest = tuple(token for token in rest if token not in (b"{", b"}", b"(", b")"))
            yield from (Item(rest + self.tokens(span_of(n)), words([n])) for n in imported)
            return
        inner = [*self.within("test", node), *self.within("scope", node)]
        tokens = self.tokens(self.span(node), map(self.span, inner))
        if self.code.has("definition", node):
            yield Item(tokens, words(self.within("defined", node)))
        elif set(tokens) - {b";"}:
            yield Item(tokens, None)

    def within(self, key: str, node: Node) -> list[Node]:
        nodes = self.code.found.get(key, [])
        first, last = (bisect_left(nodes, at, key=lambda n: n.start_byte) for at in span_of(node))
        return [each for each in nodes[first:last] if each.end_byte <= node.end_byte]

    def text(self, test: Test) -> str:
        start, end = self.span(test.node)
        start = self.code.data.rfind(b"\n", 0, start) + 1
        return self.code.data[start:end].decode(errors="replace")

    @cached_property
    def _tokens(self) -> tuple[list[int], list[bytes]]:
        """Every statement ends in a semicolon, and every string has the same quotes."""
        code, rest = self.code, bytearray(self.code.data)
        found = [(node.end_byte - 1, 1, b";") for node in code.found.get("statement", ())]
        for key in ("comment", "string"):
            for node in code.found.get(key, ()):
                rest[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
                if key == "string":
                    text = re.sub("^'(.*)'$", r'"\1"', text_of(node).replace("\r\n", "\n"))
                    found.append((node.start_byte, 0, text.encode()))
        found += [(match.start(), 0, bytes(match[0])) for match in _tokens_in(rest)]
        found.sort()
        return [offset for offset, _, _ in found], [token for _, _, token in found]
