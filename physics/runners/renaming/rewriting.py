"""Rewriting an earlier version of a project, so that its tests use today's names and places.

Only names change. No value, operator or statement does, and every line keeps its number.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from physics.core.renames import Moves, Named, Rename
from physics.runners.mutants import apply_edits
from physics.runners.renaming.matching import moved_files
from physics.runners.renaming.names import Names, ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.texts import spellings_of, with_spellings
from physics.runners.renaming.versions import Version, folder_of, names_of, parse
from physics.runners.renaming.words import WordRewriter, is_unambiguous
from physics.runners.syntax import Language

_words_in = re.compile(rb"[\w$\x80-\xff]+").findall


class Rewriting:
    """An old version of a project under some renames, which lead to a new version."""

    def __init__(self, old: Version, new: Version, renames: Sequence[Rename]) -> None:
        """Work out where each old file goes. No file is rewritten until it is asked for."""
        self._old, self._new, self._renames = old, new, renames
        self._moves = Moves.of(renames)
        self._source_paths = {r.old.module: r.new.module for r in renames if r.kind == Named.FILE}
        self.paths = self._source_paths | dict(self._moved_test_files())
        """This has the new path of each file that moves."""
        self._by_word: dict[str, list[Rename]] = {}
        for rename in renames:
            if rename.old.name != rename.new.name:
                self._by_word.setdefault(rename.old.name, []).append(rename)
        self._safe_renames = cache(self._find_safe_renames)
        self._relocation = cache(self._make_relocation)

    def contents(self, test_paths: Collection[str]) -> dict[str, bytes]:
        """Return the new content of each old file that must change, by its old path.

        Of the source, only files with tests matter: those in `test_paths`, and their helpers.
        """
        old, found = self._old, {}
        for path in old.files:
            is_unchanged = old.files[path] == self._new.files.get(path)
            if not is_unchanged and self._may_be_run(path, test_paths):
                data = self._rewrite(path, is_run=path in test_paths)
                if data != old.read(path):
                    found[path] = data
        return found

    def test_name(self, name: str) -> str:
        """Return the name that an old test has among the rewritten files."""
        path, colons, rest = name.partition("::")
        if rest and (language := self._old.language(path)):
            rest = names_of(language).test_name(rest, self._relocation(path))
        function, bracket, case = rest.partition("[")
        case = re.sub(r"[\w$]+", lambda word: self._new_words.get(word[0], word[0]), case)
        return self.paths.get(path, path) + colons + function + bracket + case

    @cached_property
    def _new_words(self) -> dict[str, str]:
        """Return the new form of each name or text that a test's case may be named by."""
        spelled = {os.fsdecode(old): os.fsdecode(new) for old, new in self._spellings.items()}
        return spelled | {word: renames[0].new.name for word, renames in self._by_word.items()}

    def command_word(self, word: str) -> str:
        """Return a word of the old test command, with the new path if it is a moved one."""
        option, equals, value = word.rpartition("=")
        path = os.path.normpath(value or ".")
        folders = {r.old.module: r.new.module for r in self._renames if r.kind == Named.FOLDER}
        now = self.paths.get(path) or folders.get(path)
        return option + equals + value.replace(path, now) if now and path != "." else word

    def _moved_test_files(self) -> Iterator[tuple[str, str]]:
        """Yield the old and new path of each test file that goes along with the source near it.

        It goes if today's tests did too, or if nothing is left where it was.
        """
        old, new = self._old, self._new
        targets: dict[str, dict[str, None]] = {}
        for path, now in self._source_paths.items():
            if path in old.code and folder_of(path) != folder_of(now):
                targets.setdefault(folder_of(path), {})[folder_of(now)] = None
        emptied = {r.old.module: r.new.module for r in self._renames if r.kind == Named.FOLDER}
        taken = set(old.files)
        for path in sorted(old.tests.keys() - new.files.keys()) if targets else ():
            home = folder_of(path)
            while home != "." and home not in old.code_folders:
                home = folder_of(home)
            rest = os.path.relpath(path, home)
            places = [os.path.normpath(f"{folder}/{rest}") for folder in targets.get(home, ())]
            places = [place for place in places if place in new.files]
            if home in emptied and (home != "." or "/" not in rest):
                places.append(os.path.normpath(f"{emptied[home]}/{rest}"))
            if place := next((place for place in places if place not in taken), None):
                taken.add(place)
                yield path, place

    @cached_property
    def _counterparts(self) -> dict[str, str]:
        """Return the path today of each old file that is no longer where it was."""
        old, new = self._old, self._new
        known = {path: now for path, now in self.paths.items() if now in new.files}
        gone = [
            path
            for path in old.tests.keys() - new.files.keys() - known.keys()
            if old.language(path)
        ]
        added = new.tests.keys() - old.files.keys() - {*known.values()}
        return known | moved_files(gone, added, old, new)

    def _make_relocation(self, path: str) -> Relocation:
        """Return what a language needs to fix the imports of one old file."""
        today = self._new.read(self._counterparts.get(path, path))
        return Relocation(self._old, self._new, self._renames, self.paths, path, today)

    def _may_be_run(self, path: str, test_paths: Collection[str]) -> bool:
        """Return whether an old file holds tests, or code or data for them."""
        if path in test_paths or path in self._old.tests:
            return True
        language = self._old.language(path)
        return language is not None and names_of(language).has_inline_tests(self._old.read(path))

    def _rewrite(self, path: str, *, is_run: bool) -> bytes:
        """Return an old file with new names in its code and texts, and its doctests if `is_run`."""
        data, own = self._old.read(path), self._old.language(path)
        relocation = self._relocation(path)
        if own:
            data = self._rewrite_code(data, own, relocation)
        for language in ([own] if own else self._old.languages) if is_run else ():
            if names_of(language).examples_in(path, data):
                data = self._rewrite_code(data, language, replace(relocation, is_in_examples=True))
        code = parse(path, data, own) if own else None
        return with_spellings(data, relocation.today, self._spellings, code)

    @cached_property
    def _spellings(self) -> dict[bytes, bytes]:
        """Return the new form of each name and path that may be replaced in a text."""
        return spellings_of(self._renames, self._new)

    def _rewrite_code(self, data: bytes, language: Language, relocation: Relocation) -> bytes:
        """Return a file with new words, and then new imports, in its code or in its doctests."""
        path, names = relocation.path, names_of(language)

        def parsed(text: bytes) -> ParsedFile:
            """Return the part that is being rewritten of one version of the file, parsed."""
            part = names.examples_in(path, text) if relocation.is_in_examples else text
            return parse(path, part, language)

        if renames := self._renames_of(set(_words_in(data)), language):
            is_source = relocation.is_source and not relocation.is_in_examples
            file, today = parsed(data), parsed(relocation.today)
            rewriter = WordRewriter(file, today, renames, self._old, self._new, is_source=is_source)
            data = apply_edits(data, list(rewriter.edits()))
        return apply_edits(data, list(names.import_edits(parsed(data), relocation)))

    def _renames_of(self, words: set[bytes], language: Language) -> dict[str, list[Rename]]:
        """Return, by old name, the renames in a language that are safe to apply to these words."""
        present = (word for word in self._by_word if word.encode(errors="replace") in words)
        found = {word: self._safe_renames(word, names_of(language)) for word in present}
        return {word: renames for word, renames in found.items() if renames}

    def _find_safe_renames(self, word: str, names: Names) -> list[Rename]:
        """Return the renames of a word in one language that code spells, and cannot misread."""
        found = []
        for rename in self._by_word[word]:
            definition = self._old.definition_at(rename.old)
            is_own = definition is not None and definition.file.names is names
            is_spelled = word not in names.unspoken and rename.new.name not in names.unspoken
            if is_own and is_spelled and is_unambiguous(rename, self._moves, self._new):
                found.append(rename)
        return found
