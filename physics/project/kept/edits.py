"""Working out, from stored files, how a test and what it uses differ between two snapshots."""

import re
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from functools import cache, cached_property
from pathlib import PurePosixPath
from textwrap import indent
from typing import NamedTuple

from physics.core.bundle import Bundle
from physics.core.causes import error_of, first_lines
from physics.core.storage.store import Store
from physics.core.storage.withheld import Unavailable
from physics.core.test_results import function_of
from physics.core.words import abbreviate_list, pluralize
from physics.runners import find_runner
from physics.runners.manifests import is_a_manifest, is_a_setting
from physics.runners.versions import VersionedTest

TEST_LINES, FILE_LINES = 24, 12
FILES_SHOWN = 3
MOST_COMPARED_LINES = 2000
"""Of a longer stretch of changed lines only the start is compared, since that can take long."""

LIKENESS = 0.5
"""A new test takes a removed one's place if they share at least this part of their words."""

COMMAND = "the test command"
_words = re.compile(r"\w+").findall


class Side(NamedTuple):
    """One snapshot of a project, with the names of its tests."""

    bundle: Bundle
    names: Collection[str]


class FileEdit(NamedTuple):
    """A helper, a data file or a file of settings that changed, with its changed lines."""

    path: str
    lines: str


@dataclass(frozen=True)
class Edit:
    """What became of one test. Its text is empty on a side that lacks it, or cannot show it."""

    before: str
    after: str
    successor: str
    """The test has this name now. It is empty if the test was removed."""
    files: tuple[FileEdit, ...] = ()
    """These files changed, and the test may use them."""

    @property
    def is_edited(self) -> bool:
        """Return whether the test's own lines changed."""
        return bool(self.before and self.after) and self.before != self.after

    def changed_lines(self, context: int) -> str:
        """Return the test's old lines (-) and new lines (+), with `context` lines around them."""
        return _diff(self.before, self.after, context)

    def signs(self, name: str, failure: str | None) -> list[Hashable]:
        """Return the signs by which this test's failure is seen to share a cause with another."""
        signs: list[Hashable] = [("function", function_of(name), self.before)]
        if failure:
            signs.append(error_of(name, failure))
        if self.successor and self.files and not self.is_edited:
            signs.append(self.files)
        return signs

    def describe(self, name: str, *, in_full: bool = False) -> str:
        """Say what became of the test that had this name, with the lines that changed.

        A long edit of the test is cut short, unless it is wanted `in_full`.
        """
        lines = []
        if not self.successor:
            lines.append("The test was removed." + (" It said:" if self.before else ""))
            lines.append(_block(self.before, FILE_LINES))
        elif function_of(self.successor) != function_of(name):
            lines.append(f"The test is now {function_of(self.successor)}.")
        if self.is_edited:
            is_short = max(self.before.count("\n"), self.after.count("\n")) < FILE_LINES
            changed = self.changed_lines(FILE_LINES if is_short else 1)
            lines += [
                "Its lines (-) and the current test's (+):",
                _block(changed, MOST_COMPARED_LINES if in_full else TEST_LINES),
            ]
        elif self.successor and self.before and self.after:
            lines.append("The test's own lines are the same." + ("" if self.files else " It says:"))
            lines.append("" if self.files else _block(self.before, FILE_LINES))
        elif self.after:
            lines += [
                "The record has no earlier lines of it. It says:",
                _block(self.after, FILE_LINES),
            ]
        for file in self.files[:FILES_SHOWN]:
            lines += [f"{file.path} changed:", _block(file.lines, FILE_LINES)]
        if rest := [file.path for file in self.files[FILES_SHOWN:]]:
            lines.append(f"These changed too: {abbreviate_list(rest)}.")
        return "\n".join(filter(None, lines))


class Edits:
    """Finds what became of each test of an earlier snapshot in a later one. Nothing runs."""

    def __init__(self, old: Side, new: Side, store: Store) -> None:
        """Prepare to compare two snapshots. Files are read only when a test needs them."""
        self._old, self._new, self._store = old, new, store
        self._old_files = old.bundle.body | old.bundle.derive
        self._new_files = new.bundle.body | new.bundle.derive
        self._content = cache(self._read)
        self._of_function = cache(self._compare)
        self._file_edit = cache(self._compare_file)

    def of(self, name: str) -> Edit:
        """Return what became of a test. All cases of one function have the same answer."""
        return self._of_function(function_of(name))

    def _compare(self, name: str) -> Edit:
        """Compare a test function with the one that has taken its place, if any has."""
        before, after = self._text(name, is_old=True), self._text(name, is_old=False)
        successor, file = name, self._content(name.partition("::")[0], False)
        has_its_class = all(
            part.encode(errors="replace") in file for part in name.split("::")[1:-1]
        )
        if not (has_its_class or name in self._new_functions):
            after = ""  # Its class is gone, though the method that the class inherited is not.
        if not (after or name in self._new_functions):
            successor = self._most_like(name, before)
            after = self._text(successor, is_old=False) if successor else ""
        if not successor:
            return Edit(before, "", "")
        return Edit(before, after, successor, self._files_used(name, before, after))

    @cached_property
    def _new_functions(self) -> set[str]:
        """Return the test functions of the later snapshot."""
        return set(map(function_of, self._new.names))

    @cached_property
    def _added(self) -> dict[str, set[str]]:
        """Return the words of each test function that only the later snapshot has."""
        added = sorted(self._new_functions - set(map(function_of, self._old.names)))
        return {name: _words_of(name, self._text(name, is_old=False)) for name in added}

    @cached_property
    def _new_names(self) -> dict[str, str]:
        """Return the new name of each definition that the source has renamed."""
        from physics.runners.renaming.inference import infer
        from physics.runners.renaming.versions import Version

        languages = find_runner(self._new.bundle.carrier).languages
        bundles = self._old.bundle, self._new.bundle
        with suppress(Unavailable):
            old, new = (Version(b.body, b.derive, self._store.object, languages) for b in bundles)
            return {rename.old.name: rename.new.name for rename in infer(old, new)}
        return {}

    def _most_like(self, name: str, text: str) -> str:
        """Return the new test that a missing one was moved or renamed to, or "" if none is."""
        if not self._added:
            return ""
        title = name.partition("::")[2]
        words = {self._new_names.get(word, word) for word in _words_of(name, text)}

        def likeness(other: str) -> float:
            """Return the share of words that two tests have in common, plus one for the name."""
            shared = len(words & self._added[other]) / max(1, len(words | self._added[other]))
            return shared + (other.partition("::")[2] == title)

        best = max(self._added, key=likeness)
        return best if likeness(best) >= LIKENESS else ""

    def _files_used(self, name: str, before: str, after: str) -> tuple[FileEdit, ...]:
        """Return the changed files that a test is likeliest to use.

        Those that its own lines name come first. If it names none and is itself the same, any
        changed helper, data or setting may be the cause, so those that its file names are taken,
        or else all.
        """
        path, _, title = name.partition("::")
        text = f"{title} {before}"
        named = [other for other in self._support if _is_named(other, text)]
        files = [self._file_edit(other) for other in named]
        own = self._file_edit(path)
        is_a_test_file = path in self._old.bundle.derive
        if own.lines and is_a_test_file and _defines_a_word_of(own.lines, before):
            files.append(own)
        if files or before != after:
            return tuple(files)
        whole = self._content(path, True).decode(errors="replace")
        others = [other for other in self._support if _is_named(other, whole)] or self._support
        files = [own] if own.lines and is_a_test_file else []
        files += map(self._file_edit, others)
        if (old := self._old.bundle.entry) != (new := self._new.bundle.entry):
            files.append(FileEdit(COMMAND, _diff(old, new, 0)))
        return tuple(files)

    @cached_property
    def _support(self) -> list[str]:
        """Return the changed helpers, data and settings, with those that were edited first."""
        old, new = self._old_files, self._new_files
        with_tests = {name.partition("::")[0] for name in (*self._old.names, *self._new.names)}
        for_tests = self._old.bundle.derive.keys() | self._new.bundle.derive.keys()
        changed = (
            path
            for path in (old.keys() | new.keys()) - with_tests
            if old.get(path) != new.get(path)
            and (path in for_tests or is_a_setting(path) or is_a_manifest(path))
        )
        return sorted(changed, key=lambda path: (path not in old, path not in for_tests, path))

    def _compare_file(self, path: str) -> FileEdit:
        """Return a file's changed lines, apart from those of its tests."""
        files = [side[path] for side in (self._old_files, self._new_files) if path in side]
        if len(files) == 2 and files[0] == files[1]:
            return FileEdit(path, "")
        if any(file.id in self._store.private or self._store.withheld(file.id) for file in files):
            return FileEdit(path, "(The record does not hold its content.)")
        if any(b"\0" in self._content(path, is_old) for is_old in (True, False)):
            return FileEdit(path, "(It is not text.)")
        before, after = (self._without_tests(path, is_old=is_old) for is_old in (True, False))
        return FileEdit(path, first_lines(_diff(before, after, 1), TEST_LINES * 2))

    def _without_tests(self, path: str, *, is_old: bool) -> str:
        """Return a file's text. If it has tests, they and the blank lines are left out."""
        text = self._content(path, is_old).decode(errors="replace")
        names = (self._old if is_old else self._new).names
        if not (functions := {function_of(name) for name in names if name.startswith(f"{path}::")}):
            return text
        lines = [line for line in text.splitlines() if line.strip()]
        bare = [line.strip().rstrip(";") for line in lines]
        starts: dict[str, list[int]] = {}
        for number, line in enumerate(bare):
            starts.setdefault(line, []).append(number)
        in_tests: set[int] = set()
        for function in functions:
            own = self._text(function, is_old=is_old).splitlines()
            own = [line.strip().rstrip(";") for line in own if line.strip()]
            for start in starts.get(own[0], ()) if own else ():
                if bare[start : start + len(own)] == own:
                    in_tests.update(range(start, start + len(own)))
        return "\n".join(line for number, line in enumerate(lines) if number not in in_tests)

    def _text(self, name: str, *, is_old: bool) -> str:
        """Return a test's own lines on one side, or "" if they are not found there."""
        file = self._content(name.partition("::")[0], is_old)
        versions = find_runner((self._old if is_old else self._new).bundle.carrier).versions
        return versions.text(VersionedTest(name, file)) if file else ""

    def _read(self, path: str, is_old: bool) -> bytes:
        """Return a file's content on one side. It is empty if the file is absent or lost."""
        file = (self._old_files if is_old else self._new_files).get(path)
        try:
            return self._store.object(file.id) if file else b""
        except Unavailable:
            return b""


def _words_of(name: str, text: str) -> set[str]:
    """Return the words of a test's text, without its own name if that is one word."""
    return set(_words(text)) - {name.rpartition("::")[2]}


def _is_named(path: str, text: str) -> bool:
    """Return whether a text has a file's name up to its first dot, as a whole word."""
    stem = PurePosixPath(path).name.lstrip(".").partition(".")[0]
    return stem in text and bool(re.search(rf"(?<!\w){re.escape(stem)}(?!\w)", text))


def _defines_a_word_of(changes: str, test: str) -> bool:
    """Return whether some changed lines, or those beside them, define a name that a test uses."""
    defined = re.findall(r"(?m)^.\s*(?:\w+ )*?(\w+)\s*(?:=(?!=)|:=|\(.*[:{]$)", changes)
    return not set(_words(test)).isdisjoint(defined)


def _diff(before: str, after: str, context: int) -> str:
    """Return the lines that differ between two texts, with `…` between distant changes."""
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        return "" if before == after else "(Only its line endings differ.)"
    pairs = enumerate(zip(old, new, strict=False))
    same = next((number for number, (a, b) in pairs if a != b), min(len(old), len(new)))
    stretch = slice(max(0, same - context), same + MOST_COMPARED_LINES)
    lines = unified_diff(old[stretch], new[stretch], n=context, lineterm="")
    return "\n".join("…" if line.startswith("@@") else line for line in list(lines)[3:])


def _block(text: str, most: int) -> str:
    """Return the first lines of some source text, indented."""
    return indent(first_lines(text, most), "    ")


def other_edits(
    first: Edit, others: Iterable[tuple[str, Edit]], most: int | None = None
) -> list[str]:
    """Describe, by their changed lines, those of some tests that were not edited as `first` was.

    Tests with one cause are shown as one entry, and this keeps that entry from hiding an edit.
    Beyond `most` edits, the rest are counted. With no such limit, each is shown in full.
    """
    most_lines = MOST_COMPARED_LINES if most is None else FILE_LINES
    seen, found = {first.changed_lines(0)}, []
    for name, edit in others:
        if edit.is_edited and (changed := edit.changed_lines(0)) not in seen:
            seen.add(changed)
            found.append(f"{function_of(name)} was edited too:\n{_block(changed, most_lines)}")
    if most is not None and len(found) > most:
        found[most:] = [f"… and {pluralize(len(found) - most, 'more edit')}; --json lists all"]
    return found
