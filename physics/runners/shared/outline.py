"""A file's tests and the code around them, as tokens that reformatting does not change.

The language's query must capture each `test`; each `block`, whose children are items; each item
that is a `definition`, with the names `defined` in it; each name that is `imported`; each
`string`; each `comment` that has no effect; and each `attribute`, which belongs to the next item.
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


def clean_title(title: str) -> str:
    """Return a title that is fit for a test's name, in which `::` and brackets are separators."""
    text = " ".join(title.encode(errors="replace").decode().split())
    return re.sub(":{2,}", ":", text).translate(str.maketrans("[]", "()")).strip(":") or "?"


@cache
def _title_pattern(written: str) -> re.Pattern[str]:
    """Return a pattern for the titles that a title with placeholders can become."""
    return re.compile(".*".join(map(re.escape, re.split(PLACEHOLDERS, written))))


class Test(NamedTuple):
    """A test as it is written in a file."""

    titles: tuple[str, ...]
    """These are the titles of its enclosing suites and its own, with any placeholders in them."""
    node: Node


class Item(NamedTuple):
    """A declaration or statement outside the tests, which a test may depend on."""

    tokens: Tokens
    defines: frozenset[bytes] | None
    """A test depends on the item if it uses one of these names. None means that it always does."""


class Outline:
    """The tests and items of one parsed file."""

    def __init__(self, code: Code, *, is_source: bool) -> None:
        """Find the parsed file's tests, and index them by their titles.

        If the file `is_source`, only its test-only code counts as code that tests depend on.
        """
        self.code, self._is_source = code, is_source
        self._items: dict[Node, list[Item]] = {}
        name_of = code.language.name_of
        self.tests = [
            Test(
                tuple(map(clean_title, map(name_of, [*self.enclosing_scopes(node)[::-1], node]))),
                node,
            )
            for node in code.captures.get("test", ())
        ]
        self._by_titles: dict[tuple[str, ...], list[Test]] = {}
        for test in self.tests:
            self._by_titles.setdefault(test.titles, []).append(test)

    def enclosing_scopes(self, node: Node) -> list[Node]:
        """Return the suites or modules that contain a node, the innermost first."""
        return list(self.code.around("scope", node))

    def tests_titled(self, titles: Sequence[str]) -> list[Test]:
        """Return the tests that are written with exactly these titles."""
        return self._by_titles.get(tuple(titles), [])

    def definitions_of(self, titles: Sequence[str]) -> list[Test]:
        """Return the written tests that a reported test, or its parent test, may come from."""
        for length in range(len(titles), 0, -1):
            if found := self.tests_titled(titles[:length]):
                return found
        return [
            test
            for test in self.tests
            if len(test.titles) <= len(titles)
            if all(
                _title_pattern(a).fullmatch(b) for a, b in zip(test.titles, titles, strict=False)
            )
        ]

    def span(self, node: Node) -> Span:
        """Return the byte range of a node, together with the attributes before it."""
        first, before = node, node.prev_named_sibling
        while before and (self.code.has("attribute", before) or self.code.has("comment", before)):
            first = before if self.code.has("attribute", before) else first
            before = before.prev_named_sibling
        return first.start_byte, node.end_byte

    def tokens(self, span: Span, holes: Iterable[Span] = ()) -> Tokens:
        """Return the tokens in a byte range, except those in the `holes`."""
        offsets, tokens = self._tokens
        found: list[bytes] = []
        at, end = span
        for start, stop in [*sorted(holes), (end, end)]:
            found += tokens[bisect_left(offsets, at) : bisect_left(offsets, start)]
            at = max(at, stop)
        return tuple(found)

    def tokens_of(self, test: Test) -> Tokens:
        """Return a test's tokens, without its title."""
        return self.tokens(self.span(test.node), self.title_of(test.node))

    def title_of(self, node: Node) -> list[Span]:
        """Return the byte ranges of the name or title of a test or suite."""
        named = node.child_by_field_name("name")
        titles = (
            title for title in self.within("title", node) if (title.parent or title).parent == node
        )
        return [span_of(title) for title in ([named] if named else titles)]

    def items_around(self, test: Test | None) -> Iterator[Item]:
        """Yield the declarations and statements of each block and suite that contains a test.

        For None, yield those of all the file's blocks.
        """
        blocks = (
            self.code.around("block", test.node) if test else self.code.captures.get("block", ())
        )
        for block in blocks:
            yield from self.items_of(block)
        for scope in self.enclosing_scopes(test.node) if test else ():
            holes = [*self.title_of(scope), *map(span_of, self.within("block", scope)[:1])]
            yield Item(self.tokens(self.span(scope), holes), None)

    def items_of(self, block: Node) -> list[Item]:
        """Return the declarations and statements directly in a block, without the tests in them.

        In a source file, only test-only code is returned.
        """
        if block not in self._items:
            nodes = (n for n in block.named_children if not self.code.has("attribute", n))
            if self._is_source and not any(self.code.around("testing", block)):
                nodes = (node for node in nodes if self.code.has("testing", node))
            self._items[block] = [item for node in nodes for item in self._items_in(node)]
        return self._items[block]

    def _items_in(self, node: Node) -> Iterator[Item]:
        """Yield a statement as an item, without the tests in it. An import gives one per name."""

        def words(nodes: Iterable[Node]) -> frozenset[bytes]:
            """Return the identifiers in some nodes."""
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
        """Return the nodes that the query captured as `key` inside a node."""
        nodes = self.code.captures.get(key, [])
        first, last = (bisect_left(nodes, at, key=lambda n: n.start_byte) for at in span_of(node))
        return [inner for inner in nodes[first:last] if inner.end_byte <= node.end_byte]

    def text(self, test: Test) -> str:
        """Return a test's source text, from the start of its first line."""
        start, end = self.span(test.node)
        start = self.code.data.rfind(b"\n", 0, start) + 1
        return self.code.data[start:end].decode(errors="replace")

    @cached_property
    def _tokens(self) -> tuple[list[int], list[bytes]]:
        """Return the offsets and the texts of all the file's tokens.

        Comments are dropped, every statement ends in a semicolon, and all strings get the same
        quotes.
        """
        code, rest = self.code, bytearray(self.code.data)
        found = [(node.end_byte - 1, 1, b";") for node in code.captures.get("statement", ())]
        for key in ("comment", "string"):
            for node in code.captures.get(key, ()):
                rest[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
                if key == "string":
                    text = re.sub("^'(.*)'$", r'"\1"', text_of(node).replace("\r\n", "\n"))
                    found.append((node.start_byte, 0, text.encode()))
        found += [(match.start(), 0, bytes(match[0])) for match in _tokens_in(rest)]
        found.sort()
        return [offset for offset, _, _ in found], [token for _, _, token in found]
