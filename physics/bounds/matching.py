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
from physics.core.words import truncate

SUPPRESSION = "silences a check"
"""A comment that silences a tool counts as a finding of this rule."""

LEAST_SIMILARITY = 0.5
"""A file counts as renamed, and a line as edited, if at least so much of it is the same."""


class SnapshotText:
    """The files of one snapshot, in which findings can be looked up."""

    def __init__(self, files: Files, read: Callable[[str], bytes]) -> None:
        """Wrap a snapshot's files. `read` returns a file's content by its id, when it is needed."""

        def lines(path: str) -> list[str]:
            """Return a file's lines. A file that is absent reads as empty."""
            data = read(files[path].id) if path in files else b""
            return data.decode(errors="replace").split("\n")

        self.files, self.lines = files, cache(lines)

    def text(self, finding: Finding) -> str:
        """Return the line that a finding is on, without any whitespace."""
        return _without_spaces("".join(self.lines(finding.path)[finding.line - 1 : finding.line]))

    def content(self, finding: Finding) -> tuple[str, str]:
        """Return a finding's message and line of code, which stay the same when it moves."""
        return _comparable_message(finding), self.text(finding)

    def context(self, finding: Finding) -> str:
        """Return the line that opens the outermost block around a finding.

        For a finding on an unindented line, return the next line that is not blank.
        """
        lines = self.lines(finding.path)
        if "".join(lines[finding.line - 1 : finding.line])[:1].isspace():
            return next((line for line in lines[finding.line - 1 :: -1] if line[:1].isalpha()), "")
        return next(filter(None, map(_without_spaces, lines[finding.line :])), "")

    def suppressions(self, bound: Bound, paths: Iterable[str]) -> Iterator[Finding]:
        """Yield the comments and stubs in some files that silence a bound's tools.

        If its findings come from a linter that is not known, the comments of any known linter
        count.
        """
        checkers = [checker for checker in checkers_of(bound.checkers) if checker.comments]
        if bound.findings and not any(checker.is_a_linter for checker in checkers):
            checkers += [checker for checker in CHECKERS.values() if checker.is_a_linter]
        for path in sorted(paths):
            is_a_stub = path.endswith(".pyi") and {path, path[:-1]} <= self.files.keys()
            if is_a_stub and not READ_STUBS.isdisjoint(bound.checkers):
                yield Finding(path, 1, SUPPRESSION, "this stub is checked in place of its module")
            patterns = [checker.comments for checker in checkers if path.endswith(checker.suffixes)]
            if patterns:
                search = re.compile(f"(?:{'|'.join(patterns)}).*").search
                for number, match in enumerate(map(search, self.lines(path)), 1):
                    if match:
                        comment = truncate(" ".join(match[0].split()), MESSAGE_CHARACTERS)
                        yield Finding(path, number, SUPPRESSION, comment)


class FindingPairs:
    """Pairs old findings with new ones, one to one. The unpaired are `fixed` and `added`."""

    def __init__(
        self,
        bound: Bound,
        old: SnapshotText,
        old_findings: Sequence[Finding],
        new: SnapshotText,
        new_findings: Sequence[Finding],
    ) -> None:
        """Pair the findings at once, leaving the old unpaired in `fixed` and the new in `added`.

        The silencing comments in the files that changed count as findings too.
        """
        changed = {
            path for path in {*old.files, *new.files} if old.files.get(path) != new.files.get(path)
        }
        self._old, self._new = old, new
        self._hunks = cache(self._hunks_of)
        self.fixed = [*old_findings, *old.suppressions(bound, changed)]
        self.added = [*new_findings, *new.suppressions(bound, changed)]
        self._gone = old.files.keys() - new.files.keys()
        self._new_paths = dict(self._renames({finding.path for finding in self.fixed} & self._gone))
        self._old_paths = {new_path: path for path, new_path in self._new_paths.items()}
        # The surest pairs come first: findings in the same place, by message and then by code.
        self._pair(lambda side, finding: (self._place(side, finding), _comparable_message(finding)))
        self._pair(lambda side, finding: (self._place(side, finding), side.text(finding)))
        # A finding that was fixed in place must not excuse a copy of its line elsewhere.
        edited = list(filter(self._is_edited, self.fixed))
        self.fixed = list((Counter(self.fixed) - Counter(edited)).elements())
        # The rest may have moved: within a file, with its block, or out of a deleted file.
        self._pair(lambda side, finding: (self._file(side, finding), side.content(finding)))
        self._pair(lambda side, finding: (side.context(finding) or side, side.content(finding)))
        self._pair(
            lambda side, finding: (side is new or finding.path in self._gone, side.content(finding))
        )
        self.fixed += edited

    def _pair(self, key: Callable[[SnapshotText, Finding], Hashable]) -> None:
        """Remove the old and new findings that have the same rule and key, in pairs."""
        waiting: dict[Hashable, list[Finding]] = {}
        for finding in self.fixed if self.added else ():
            waiting.setdefault((finding.rule, key(self._old, finding)), []).append(finding)
        if waiting:
            unpaired = []
            for finding in self.added:
                if partners := waiting.get((finding.rule, key(self._new, finding))):
                    partners.pop(0)
                else:
                    unpaired.append(finding)
            self.added = unpaired
            self.fixed = [finding for partners in waiting.values() for finding in partners]

    def _renames(self, gone: set[str]) -> Iterator[tuple[str, str]]:
        """Yield each deleted file with the new file that is most like it, if one is like enough."""
        created = self._new.files.keys() - self._old.files.keys()
        candidates = {path: {*self._new.lines(path)} for path in created} if gone else {}
        for path in sorted(gone):
            old_lines = {*self._old.lines(path)}
            shares = [
                (len(old_lines & lines) / len(old_lines | lines), new_path)
                for new_path, lines in candidates.items()
            ]
            if shares and max(shares)[0] >= LEAST_SIMILARITY:
                del candidates[new_path := max(shares)[1]]
                yield path, new_path

    def _file(self, side: SnapshotText, finding: Finding) -> str:
        """Return the present path of a finding's file, following any rename."""
        return (
            self._new_paths.get(finding.path, finding.path) if side is self._old else finding.path
        )

    def _hunks_of(self, path: str) -> list[tuple[str, int, int, int, int]]:
        """Return the diff's opcodes for the file now at `path`. An unchanged file has none."""
        before = self._old_paths.get(path, path)
        if self._old.files.get(before) == self._new.files.get(path):
            return []
        old, new = (
            list(map(_without_spaces, lines))
            for lines in (self._old.lines(before), self._new.lines(path))
        )
        return list(SequenceMatcher(None, old, new).get_opcodes())

    def _place(self, side: SnapshotText, finding: Finding) -> tuple[str, str, int]:
        """Return a key that is equal for a line that stayed, and for all the lines of one edit."""
        path, index = self._file(side, finding), finding.line - 1
        for verb, old_start, old_end, start, end in self._hunks(path):
            first, last = (old_start, old_end) if side is self._old else (start, end)
            if first <= index < last:
                offset = index - first if verb == "equal" else 0
                return path, verb, start + offset
        return path, "equal", index

    def _is_edited(self, finding: Finding) -> bool:
        """Return whether an old finding's line was edited where it stood, and so has not moved."""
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
    """Return a line with all of its whitespace removed."""
    return "".join(line.split())


def _comparable_message(finding: Finding) -> str:
    """Return a finding's message without its numbers, which may only count lines or columns.

    A silencing comment keeps its numbers, since those are the codes that it silences.
    """
    if finding.rule == SUPPRESSION:
        return _without_spaces(finding.message)
    return re.sub(r"\b\d+\b", "", finding.message)
