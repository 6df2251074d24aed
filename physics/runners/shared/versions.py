"""Earlier versions of tests, for any language that has an outline."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from textwrap import dedent

from physics.core.test_results import function_of
from physics.runners.mutants import Edit, apply_edits
from physics.runners.shared.jobs import Selector
from physics.runners.shared.outline import Outline, Span, Test, Tokens
from physics.runners.shared.tables import added_rows
from physics.runners.shared.vendored import earlier_packages
from physics.runners.syntax import Code, Language, language_among, span_of
from physics.runners.versions import Read, Restored, VersionedTest, Versions

_module_paths = re.compile(rb'(?:(?<=\0)\w+\0)?:\0:\0|(?<=\0")\.\.?/[^\0]*(?="\0)')
"""In tokens joined by zero bytes, this matches a module's name before `::`, or a relative path."""


class OutlinedVersions(Versions):
    """Compares and restores earlier versions of tests by their syntax.

    The language's query captures each `row` of a table of cases, and each `shadowing` statement,
    which can change what the statements before it do.
    """

    builds_each_mutant = True

    def __init__(self, languages: Sequence[Language]) -> None:
        self._languages = languages
        self.outline = lru_cache(256)(self._outline)
        self._text_of = lru_cache(256)(self._text)

    def _outline(self, path: str, file: bytes) -> Outline | None:
        """Parse a file of tests, or return None if it is in no known language."""
        language = language_among(self._languages, path)
        return Outline(Code(path, file, language), is_source=False) if language else None

    def _find(self, test: VersionedTest) -> tuple[Outline, Test] | None:
        """Return a test's outline and definition, if exactly one in its file has that name."""
        path, titles = Selector.of(test.name)
        outline = self.outline(path, test.file)
        found = outline.tests_titled(titles) if outline else []
        return (outline, found[0]) if outline and len(found) == 1 else None

    def restore(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        """Return extra files that carry the earlier versions of changed vendored code to a run."""
        return Restored({**earlier_packages(changed, then)}, {})

    def text(self, test: VersionedTest) -> str:
        """Return a test's source text. All cases of a function share one cached text."""
        return self._text_of(test._replace(name=function_of(test.name)))

    def _text(self, test: VersionedTest) -> str:
        """Return a test function's text without its indentation, or "" if it is not found."""
        found = self._find(test)
        return dedent(found[0].text(found[1])) if found else ""

    def implications(
        self, new: Collection[VersionedTest], old: Collection[VersionedTest]
    ) -> dict[str, VersionedTest]:
        """Map the name of each new test to an old test of that name which it only extends."""
        namesakes: dict[str, list[VersionedTest]] = {}
        for test in _functions(old):
            namesakes.setdefault(test.name, []).append(test)
        found = {}
        for test in _functions(new):
            for earlier in namesakes.get(test.name, ()):
                now, then = self._find(test), self._find(earlier)
                if now and then and _extends(now, then):
                    found[test.name] = earlier
        return found

    def has_same_statements(self, new: VersionedTest, old: VersionedTest) -> bool:
        """Return whether a test is an old one, but for the paths of modules and rows of a table."""
        now, then = self._find(new), self._find(old)
        if not (now and then):
            return False
        return added_rows(_without_paths(*then), _without_paths(*now)) is not None

    def with_statements_of(self, file: bytes, old: Mapping[str, VersionedTest]) -> bytes:
        """Return the file with each of the named tests replaced by its old version."""
        edits = []
        for name, earlier in old.items():
            now, then = self._find(VersionedTest(name, file)), self._find(earlier)
            if now and then:
                (outline, test), (old_outline, old_test) = now, then
                start, end = old_outline.span(old_test.node)
                text = earlier.file[start:end].decode(errors="replace")
                edits.append(Edit("", *outline.span(test.node), text))
        return apply_edits(file, edits)


def _functions(tests: Collection[VersionedTest]) -> list[VersionedTest]:
    """Return the functions of some tests, each once however many cases it has."""
    return list(dict.fromkeys(test._replace(name=function_of(test.name)) for test in tests))


def _without_paths(outline: Outline, test: Test) -> Tokens:
    """Return a test's tokens, without those that say where a module is."""
    return tuple(_module_paths.sub(b"", b"\0".join(outline.tokens_of(test))).split(b"\0"))


def _extends(new: tuple[Outline, Test], old: tuple[Outline, Test]) -> bool:
    """Return whether a new test is the old one, with only more rows or statements at its end."""
    outline, test = new
    old_outline, old_test = old
    old_rows = {old_outline.tokens(span_of(n)) for n in old_outline.within("row", old_test.node)}
    rows = map(span_of, outline.within("row", test.node))
    added_rows = [row for row in rows if outline.tokens(row) not in old_rows]
    appended = _statements(outline, test)[len(_statements(old_outline, old_test)) :]
    shadowing = outline.within("shadowing", test.node)
    if any(node.start_byte >= start for start, _ in appended for node in shadowing):
        return False
    remaining = outline.tokens(outline.span(test.node), [*added_rows, *appended])
    return remaining == old_outline.tokens(old_outline.span(old_test.node))


def _statements(outline: Outline, test: Test) -> list[Span]:
    """Return the byte ranges of the test's top-level statements."""
    steps = outline.within("step", test.node)
    last = max(steps, key=lambda step: (step.end_byte, -step.start_byte), default=None)
    return [span_of(step) for step in steps if last and step.parent == last.parent]
