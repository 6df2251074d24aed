"""The probes `watch` and `sense`, for any language: a copy of the code logs its steps.

A query captures each `step`, each `hook` that runs round tests, and what is `constant`, where no
call may go. In `Stepping`, `<log>` is the log's path as a string, `<file>` a number for the file,
and `<n>` one for the step, which is below `<count>`. A test's steps are negative, and a hook's are
zero. Each line of the log has a word for the process or thread, `<n>`, and any type. A step of the
source is logged once for each test; one of a test, whenever another test logged last.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from physics.core.encoding import Json
from physics.runners.mutants import Edit, edited
from physics.runners.requests import Instruments, Observations
from physics.runners.shared.identities import Named, Snapshot
from physics.runners.shared.outline import Outline, Test
from physics.runners.syntax import Atom, Code, Function, lines_of, span_of, text_of

MOST_ROWS, MOST_ROWS_OF_A_CASE, LONGEST_ROW = 200, 6, 8

_words_in = re.compile(r"[^\W_]+").findall
_goes_elsewhere = re.compile(rb"\b(exec|spawn|fork|Command|Worker|thread|cargo_bin)").search


class Site(NamedTuple):
    path: str
    line: int
    lines: set[int]
    """Those that are in no step inside it."""
    function: Function | None = None
    declared: str = ""
    """The type of that function's value."""


class Watcher:
    def __init__(self, snapshot: Snapshot, probes: Instruments, log: Path) -> None:
        self._snapshot, self._log, self._sense = snapshot, log, probes.get("awareness")
        self._lines: Mapping[str, Sequence[int]] = probes["tracing"]["lines"]
        self._is_whole = bool(probes["tracing"]["tests"])
        self._sites, self._tests = [Site("", 0, set())], list[tuple[str, Test]]()
        self._goes_elsewhere = cache(
            lambda test: _goes_elsewhere(test.node.text or b"") is not None
        )
        self._values = cache(self._values_in)

    def changed(self, paths: Collection[str]) -> dict[str, bytes]:
        """Those of the files that must differ in a run that is watched."""
        edits: dict[str, list[Edit]] = {}
        outlines = list(filter(None, map(self._snapshot.outline, sorted(paths))))
        for outline in outlines:
            is_hiding = self._sense and self._sense["hide"]
            its = list(self._hidden(outline.code) if is_hiding else self._steps(outline))
            edits |= {outline.code.path: its} if its else {}
        self._log.write_bytes(b"")
        return {
            code.path: self._with(edits[code.path], code, number)
            for number, code in enumerate(outline.code for outline in outlines)
            if code.path in edits
        }

    def _with(self, edits: list[Edit], code: Code, number: int) -> bytes:
        stepping = code.language.stepping
        assert stepping is not None, "it has edits"
        first = next((n for n in code.root.children if not _is_prose(n, code)), code.root)
        top = max((node.end_byte for node in code.found.get("top", ())), default=first.start_byte)
        ends = [node.end_byte - 1 for node in code.found.get("module", ())]
        edits = [Edit("", top, top, stepping.head), *edits]
        edits += [Edit("", end, end, stepping.tail) for end in ends]
        words = {"log": json.dumps(str(self._log)), "file": number, "count": len(self._sites)}

        def filled(text: str) -> str:
            return re.sub("<(log|file|count)>", lambda word: str(words[word[1]]), text)

        data = edited(code.data, [edit._replace(text=filled(edit.text)) for edit in edits])
        return data + filled(stepping.tail).encode()

    def _steps(self, outline: Outline) -> Iterator[Edit]:
        code, stepping = outline.code, outline.code.language.stepping
        lines = set(self._lines.get(code.path, ()))
        is_source = code.path not in self._snapshot.derive
        if stepping is None or not (self._lines or self._is_whole):
            return
        numbers = {test.node: -1 - n for n, test in enumerate(outline.tests, len(self._tests))}
        self._tests += [(code.path, test) for test in outline.tests]
        if is_source and not (numbers or lines or self._is_whole):
            return
        functions = [each.lines for each in code.functions if not lines.isdisjoint(each.lines)]
        owners: dict[int, Site] = {}
        values = code.found.get("returned", ()) if stepping.value else ()
        for node in sorted({*code.found.get("step", ()), *values}, key=_outer_first):
            its, (start, end) = lines_of(node), outline.span(node)
            if any(code.around("constant", node)) or not any(code.around("function", node)):
                continue
            if (test := next(code.around("test", node), None)) is not None:
                number = numbers[test]
            elif not is_source and any(code.around("hook", node)):
                number = 0
            elif not is_source or any(code.around("testing", node)):
                continue
            elif self._is_whole or any(its.start in each for each in functions):
                number = len(self._sites)
                self._sites.append(_site(code, its, owners))
            else:
                continue
            if code.has("step", node):
                yield Edit("", start, start, stepping.step.replace("<n>", str(number)))
            else:
                opening, closing = stepping.value.replace("<n>", str(number)).split("{}")
                yield from (Edit("", start, start, opening), Edit("", end, end, closing))

    def _sensing(self, code: Code) -> Iterator[tuple[str, Node]]:
        lines = self._lines.get(code.path, ())
        return (pair for pair in _sensors(code) if lines_of(pair[1]).start in lines)

    @cached_property
    def _labels(self) -> set[str]:
        """Those of all that is hidden on the watched lines, and of all that goes with it."""
        outlines = filter(None, map(self._snapshot.outline, self._snapshot.files))
        codes = [each.code for each in outlines if each.code.path not in self._snapshot.derive]
        found = {
            label for c in codes for _, n in self._sensing(c) for label in c.language.labels(n)
        }
        groups = [{*c.language.labels(n)} for c in codes for _, n in _sensors(c)] if found else []
        while more := {label for group in groups if group & found for label in group} - found:
            found |= more
        return found

    def _hidden(self, code: Code) -> Iterator[Edit]:
        end, hides, own = 0, code.language.hides, set(self._sensing(code))
        for key, node in sorted(_sensors(code), key=lambda pair: _outer_first(pair[1])):
            is_source = code.path not in self._snapshot.derive
            is_tied = is_source and not self._labels.isdisjoint(code.language.labels(node))
            if key in hides and node.start_byte >= end and ((key, node) in own or is_tied):
                how, text, end = hides[key], text_of(node), node.end_byte
                yield Edit(
                    "", *span_of(node), how(text) if callable(how) else how.replace("{}", text)
                )

    def answers(self, tests: Sequence[Named]) -> Observations:
        by_number = self._logged()
        numbers = {test.node: -1 - n for n, (_, test) in enumerate(self._tests)}
        apart, watch = by_number.pop(0, set()), {}
        for test in tests:
            steps = {
                s for each in test.written for s in by_number.get(numbers.get(each.node, 0), ())
            }
            watch[test.name] = self._seen(test, steps if test.written else apart)
        if all(test.written for test in tests):
            watch[""] = {"lines": self._lines_of(apart)}
        if not self._sense:
            return {"tracing": watch}
        return {"tracing": watch, "awareness": {"noted": list(self._noted()), "plugin": False}}

    def _logged(self) -> dict[int, set[tuple[int, str]]]:
        """The source's steps by test, with those of no test under zero.

        What a hook runs is for the test before it, and for the one after.
        """
        found: dict[int, set[tuple[int, str]]] = {}
        tests, hooked = dict[str, int](), dict[str, set[tuple[int, str]]]()
        for line in self._log.read_text(errors="replace").splitlines():
            with suppress(ValueError):
                lane, word, *kind = line.split()
                if (number := int(word)) < 0:
                    tests[lane] = number
                    found.setdefault(number, set()).update(hooked.pop(lane, ()))
                elif number == 0:
                    hooked.setdefault(lane, set())
                elif number < len(self._sites):
                    hooked.get(lane, set()).add(step := (number, "".join(kind)))
                    if lane in tests or lane not in hooked:
                        found.setdefault(tests.get(lane, 0), set()).add(step)
        return found

    def _lines_of(self, steps: Collection[tuple[int, str]]) -> dict[str, list[int]]:
        lines: dict[str, set[int]] = {}
        for number, _ in steps:
            lines.setdefault(self._sites[number].path, set()).update(self._sites[number].lines)
        return {path: sorted(its) for path, its in lines.items()}

    def _seen(self, test: Named, steps: Collection[tuple[int, str]]) -> Json:
        """Where a test runs code that is not watched, nothing is said of what that returns."""
        ran: dict[Function, tuple[str, dict[int, set[str]]]] = {}
        for number, kind in sorted(steps):
            path, line, _, function, declared = self._sites[number]
            if function:
                kinds = ran.setdefault(function, (path, {}))[1].setdefault(line, set())
                kinds.update(filter(None, [kind or declared]))
        returns = [
            (path, line, kind, True)
            for path, its in ran.values()
            for line, kind in [(n, k) for n in its for k in sorted(its[n])] or [(min(its), "")]
        ]
        changed = [
            (path, min(its))
            for function, (path, its) in ran.items()
            if self._sense and any(line in function.lines for line in self._lines.get(path, ()))
        ]
        rows = list(islice(self._rows(test), MOST_ROWS)) if changed else []
        is_apart = not test.written or any(map(self._goes_elsewhere, test.written))
        return {
            "seconds": test.reported.seconds,
            "lines": self._lines_of(steps),
            "returns": [] if is_apart else returns,
            "calls": [(*place, *row) for place in changed for row in rows],
            "children": is_apart,
        }

    def _rows(self, test: Named) -> Iterator[tuple[list[Atom], list[Atom]]]:
        """Yield what a test may give and expect: the values on one of its lines, or in all of it.

        A case has the rows with a value in its name.
        """
        rows, by_word = self._values(test.reported.path, tuple(test.written))
        words = {test.case, *_words_in(test.case)}
        lists = (by_word[word][:MOST_ROWS] for word in sorted(words) if word in by_word)
        own = dict.fromkeys(n for numbers in sorted(lists, key=len) for n in numbers)
        for row in map(rows.__getitem__, islice(own, MOST_ROWS_OF_A_CASE)) if test.case else rows:
            yield from (([*row[:at], *row[at + 1 :]], [row[at]]) for at in range(len(row)))

    def _values_in(
        self, path: str, tests: Sequence[Test]
    ) -> tuple[list[list[Atom]], dict[str, list[int]]]:
        """Return a test's rows of values, and the numbers of those that have each word."""
        outline, by_line = self._snapshot.outline(path), dict[int, list[Atom]]()
        for written in tests:
            assert outline is not None, "the test was found in it"
            title = outline.title_of(written.node)
            for node in outline.within("literal", written.node):
                value = outline.code.language.value_of(text_of(node))
                if value is not None and span_of(node) not in title:
                    by_line.setdefault(node.start_point.row, []).append(value)
        every = [*by_line.values(), [value for row in by_line.values() for value in row]]
        rows, by_word = (
            [row for row in every if 1 < len(row) <= LONGEST_ROW],
            dict[str, list[int]](),
        )
        for number, row in enumerate(rows):
            for word in {word for value in row for word in (str(value), *_words_in(str(value)))}:
                by_word.setdefault(word, []).append(number)
        return rows, by_word

    def _noted(self) -> Iterator[tuple[str, str, int, str, str]]:
        for outline in filter(None, map(self._snapshot.outline, self._lines)):
            for key, node in self._sensing(outline.code):
                kind = "patch" if key == "patch" else "asks"
                yield kind, outline.code.path, lines_of(node).start, text_of(node), ""


def _sensors(code: Code) -> Iterator[tuple[str, Node]]:
    """Yield what can learn of the runner, or change it, outside the tests."""
    for key in (*code.language.hides, "patch"):
        for node in code.found.get(key, ()):
            if not any(code.around("testing", node)):
                yield key, node


def _site(code: Code, lines: range, owners: dict[int, Site]) -> Site:
    """It takes its lines from the steps that it is in, but for the line that each begins on."""
    function, field = code.function_at(lines.start), code.language.result
    declared = text_of(function.node.child_by_field_name(field)) if function and field else ""
    site = Site(code.path, lines.start, set(lines), function, declared)
    for line in lines:
        if line in owners and owners[line].line != line:
            owners[line].lines.discard(line)
        owners[line] = site
    return site


def _is_prose(node: Node, code: Code) -> bool:
    """Tools read their settings from a file's first comment, so that stays first."""
    return node.is_extra or code.has("comment", node)


def _outer_first(node: Node) -> tuple[int, int]:
    return node.start_byte, -node.end_byte
