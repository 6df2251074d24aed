"""Earlier versions of tests, for any language that has an outline."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from textwrap import dedent

from physics.core.test_results import function_of
from physics.runners.mutants import Edit, edited
from physics.runners.shared.jobs import Wanted
from physics.runners.shared.outline import Outline, Span, Test
from physics.runners.shared.vendored import earlier_packages
from physics.runners.syntax import Code, Language, language_among, span_of
from physics.runners.versions import Read, Restored, Versions, Written


class OutlinedVersions(Versions):
    """A query captures each `row` of a table of cases, and each `shadowing` statement."""

    are_built_afresh = True

    def __init__(self, languages: Sequence[Language]) -> None:
        self._languages = languages
        self.outline = lru_cache(256)(self._outline)
        self._text_of = lru_cache(256)(self._text)

    def _outline(self, path: str, file: bytes) -> Outline | None:
        language = language_among(self._languages, path)
        return Outline(Code(path, file, language), is_source=False) if language else None

    def _find(self, test: Written) -> tuple[Outline, Test] | None:
        path, titles = Wanted.of(test.name)
        outline = self.outline(path, test.file)
        found = outline.written_as(titles) if outline else []
        return (outline, found[0]) if outline and len(found) == 1 else None

    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        return Restored({**earlier_packages(changed, then)}, {})

    def text(self, test: Written) -> str:
        """The cases of a function share one text, however many they are."""
        return self._text_of(test._replace(name=function_of(test.name)))

    def _text(self, test: Written) -> str:
        found = self._find(test)
        return dedent(found[0].text(found[1])) if found else ""

    def implications(
        self, new: Collection[Written], old: Collection[Written]
    ) -> dict[str, Written]:
        """A test implies its namesake if it has only more rows, or more statements at its end."""
        namesakes: dict[str, list[Written]] = {}
        for test in dict.fromkeys(each._replace(name=function_of(each.name)) for each in old):
            namesakes.setdefault(test.name, []).append(test)
        found = {}
        for test in dict.fromkeys(each._replace(name=function_of(each.name)) for each in new):
            for was in namesakes.get(test.name, ()):
                if (mine := self._find(test)) and (its := self._find(was)) and _extends(mine, its):
                    found[test.name] = was
        return found

    def with_statements_of(self, file: bytes, old: Mapping[str, Written]) -> bytes:
        edits = []
        for name, was in old.items():
            if (mine := self._find(Written(name, file))) and (its := self._find(was)):
                text = was.file[slice(*its[0].span(its[1].node))].decode(errors="replace")
                edits.append(Edit("", *mine[0].span(mine[1].node), text))
        return edited(file, edits)


def _extends(new: tuple[Outline, Test], old: tuple[Outline, Test]) -> bool:
    (mine, test), (theirs, was) = new, old
    rows = {theirs.tokens(span_of(row)) for row in theirs.within("row", was.node)}
    holes = [
        span_of(r) for r in mine.within("row", test.node) if mine.tokens(span_of(r)) not in rows
    ]
    appended = _statements(mine, test)[len(_statements(theirs, was)) :]
    if any(n.start_byte >= a for a, _ in appended for n in mine.within("shadowing", test.node)):
        return False
    return mine.tokens(mine.span(test.node), [*holes, *appended]) == theirs.tokens(
        theirs.span(was.node)
    )


def _statements(outline: Outline, test: Test) -> list[Span]:
    """Those of its own body, which has its last step's outermost one."""
    steps = outline.within("step", test.node)
    last = max(steps, key=lambda step: (step.end_byte, -step.start_byte), default=None)
    return [span_of(step) for step in steps if last and step.parent == last.parent]
