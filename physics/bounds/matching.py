"""Telling which findings of one snapshot are those of another, however their lines have moved."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache

from physics.bounds.checkers import CHECKERS, READ_STUBS, checkers_of
from physics.bounds.output import MESSAGE_CHARACTERS, Finding
from physics.core.bounds import Bound
from physics.core.bundle import Files
from physics.core.words import cut

SUPPRESSION = "silences a check"
"""The rule of a finding that is such a comment."""

LEAST_SIMILARITY = 0.5
"""So much of a file survives a rename, and so much of a line an edit."""


class Side:
    """One snapshot's files."""

    def __init__(self, files: Files, read: Callable[[str], bytes]) -> None:
        def lines(path: str) -> list[str]:
            data = read(files[path].id) if path in files else b""
            return data.decode(errors="replace").split("\n")

        self.files, self.lines = files, cache(lines)

    def text(self, finding: Finding) -> str:
        return _without_spaces("".join(self.lines(finding.path)[finding.line - 1 : finding.line]))

    def context(self, finding: Finding) -> str:
        """The line that opens the outermost block round it; or else the line that follows it."""
        lines = self.lines(finding.path)
        if "".join(lines[finding.line - 1 : finding.line])[:1].isspace():
            return next((each for each in lines[finding.line - 1 :: -1] if each[:1].isalpha()), "")
        return next(filter(None, map(_without_spaces, lines[finding.line :])), "")

    def suppressions(self, bound: Bound, paths: Iterable[str]) -> Iterator[Finding]:
        """Those that silence its checkers; or any linter, if the findings are of an unknown one."""
        checkers = [each for each in checkers_of(bound.checkers) if each.comments]
        if bound.findings and not any(each.is_a_linter for each in checkers):
            checkers += [each for each in CHECKERS.values() if each.is_a_linter]
        for path in sorted(paths):
            is_a_stub = path.endswith(".pyi") and {path, path[:-1]} <= self.files.keys()
            if is_a_stub and not READ_STUBS.isdisjoint(bound.checkers):
                yield Finding(path, 1, SUPPRESSION, "this stub is checked in place of its module")
            if patterns := [each.comments for each in checkers if path.endswith(each.suffixes)]:
                search = re.compile(f"(?:{'|'.join(patterns)}).*").search
                for number, match in enumerate(map(search, self.lines(path)), 1):
                    if match:
                        comment = cut(" ".join(match[0].split()), MESSAGE_CHARACTERS)
                        yield Finding(path, number, SUPPRESSION, comment)


class Matching:
    """Each old finding stands for at most one new one. What is left is `fixed`, and `added`."""

    def __init__(
        self, bound: Bound, old: Side, then: Sequence[Finding], new: Side, now: Sequence[Finding]
    ) -> None:
        changed = {p for p in {*old.files, *new.files} if old.files.get(p) != new.files.get(p)}
        self._old, self._new, self._hunks = old, new, cache(self._hunks_of)
        self.fixed = [*then, *old.suppressions(bound, changed)]
        self.added = [*now, *new.suppressions(bound, changed)]
        self._gone = old.files.keys() - new.files.keys()
        self._heirs = dict(self._renames({each.path for each in self.fixed} & self._gone))
        self._forebears = {heir: path for path, heir in self._heirs.items()}
        self._pair(lambda side, each: (self._place(side, each), _comparable_message(each)))
        self._pair(lambda side, each: (self._place(side, each), side.text(each)))
        edited = list(filter(self._is_edited, self.fixed))
        self.fixed = list((Counter(self.fixed) - Counter(edited)).elements())
        self._pair(
            lambda side, each: (self._file(side, each), _comparable_message(each), side.text(each))
        )
        self._pair(lambda side, e: (side.context(e) or side, _comparable_message(e), side.text(e)))
        self._pair(
            lambda side, e: (
                side is new or e.path in self._gone,
                _comparable_message(e),
                side.text(e),
            )
        )
        self.fixed += edited

    def _pair(self, key: Callable[[Side, Finding], Hashable]) -> None:
        waiting: dict[Hashable, list[Finding]] = {}
        for each in self.fixed if self.added else ():
            waiting.setdefault((each.rule, key(self._old, each)), []).append(each)
        if waiting:
            found = (waiting.get((each.rule, key(self._new, each))) for each in self.added)
            pairs = zip(self.added, found, strict=True)
            self.added = [each for each, olds in pairs if not (olds and olds.pop(0))]
            self.fixed = [each for olds in waiting.values() for each in olds]

    def _renames(self, gone: set[str]) -> Iterator[tuple[str, str]]:
        born = self._new.files.keys() - self._old.files.keys()
        theirs = {path: {*self._new.lines(path)} for path in born} if gone else {}
        for path in sorted(gone):
            mine = {*self._old.lines(path)}
            shares = [(len(mine & its) / len(mine | its), heir) for heir, its in theirs.items()]
            if shares and max(shares)[0] >= LEAST_SIMILARITY:
                del theirs[heir := max(shares)[1]]
                yield path, heir

    def _file(self, side: Side, finding: Finding) -> str:
        return self._heirs.get(finding.path, finding.path) if side is self._old else finding.path

    def _hunks_of(self, path: str) -> list[tuple[str, int, int, int, int]]:
        """For a path as it is now. There are none if it has not changed."""
        before = self._forebears.get(path, path)
        if self._old.files.get(before) == self._new.files.get(path):
            return []
        old, new = (
            list(map(_without_spaces, e)) for e in (self._old.lines(before), self._new.lines(path))
        )
        return list(SequenceMatcher(None, old, new).get_opcodes())

    def _place(self, side: Side, finding: Finding) -> tuple[str, str, int]:
        """Equal for a line that stayed, and for all the lines of one edit."""
        path, at = self._file(side, finding), finding.line - 1
        for verb, old_start, old_end, start, end in self._hunks(path):
            first, last = (old_start, old_end) if side is self._old else (start, end)
            if first <= at < last:
                return path, verb, start + (at - first) * (verb == "equal")
        return path, "equal", at

    def _is_edited(self, finding: Finding) -> bool:
        """Whether its line was mended where it stood, and so has not moved."""
        path, verb, start = self._place(self._old, finding)
        if verb != "replace":
            return False
        end = next(hunk[4] for hunk in self._hunks(path) if (hunk[0], hunk[3]) == (verb, start))
        text, lines = self._old.text(finding), self._new.lines(path)[start:end]
        return (
            len(lines) == 1
            and SequenceMatcher(None, text, _without_spaces(lines[0])).ratio() >= LEAST_SIMILARITY
        )


def _without_spaces(line: str) -> str:
    return "".join(line.split())


def _comparable_message(finding: Finding) -> str:
    """A message can count lines or columns. A comment's codes all matter."""
    is_a_comment = finding.rule == SUPPRESSION
    return (
        _without_spaces(finding.message)
        if is_a_comment
        else re.sub(r"\b\d+\b", "", finding.message)
    )
