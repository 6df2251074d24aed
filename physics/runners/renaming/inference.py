"""Inferring what a change renamed or moved, from the two versions of the source and the tests.

Only a name that is gone can have been renamed, and only to one that is new. A wrong guess passes
nothing that should fail, since the earlier tests must still pass under the new name.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from physics.core.renames import MEMBERS, Address, Moves, Named, Rename
from physics.runners.renaming.matching import (
    MOST_PAIRS,
    align,
    best_pairs,
    import_stem,
    likeliest_folders,
    moved_files,
    similarity,
)
from physics.runners.renaming.names import Definition
from physics.runners.renaming.versions import Version
from physics.runners.syntax import span_of

LEAST_SCORE = 0.7
"""A pair of names is likely if it scores this much. The score is how alike their code is, from 0 to
1, plus the points below. Alike code is a weak sign by itself, since short functions all are."""

AT_HOME = 0.1
EACH_USE, MOST_USES = 0.2, 3
"""A pair earns points for each use of the old name that the change replaced by the new one."""

FEWEST_WORDS = 5
"""Shorter definitions are alike by chance, so they also need a name to have been replaced."""

_FIRST = 4
"""This is more than any two definitions with different names can resemble each other."""

_BARE = (Named.FIELD, Named.KEYWORD, Named.IMPORT, Named.MODULE)
"""Definitions of these kinds have too little code to be told by it."""


def infer(old: Version, new: Version) -> list[Rename]:
    """Return the folders, files and definitions that were renamed or moved between two versions."""
    return [] if old.source == new.source else _Inference(old, new).renames()


def is_gone(definition: Definition, address: Address, version: Version) -> bool:
    """Return whether another version lacks a definition at `address`, or has it only privately."""
    now = version.definition_at(address)
    return now is None or (definition.is_public and not now.is_public)


class _Inference:
    """Finds renames from the outside in: files, then what they define, then what that owns."""

    def __init__(self, old: Version, new: Version) -> None:
        """Find the files that moved, and the modules that differ."""
        self._old, self._new = old, new
        gone, added = old.source.keys() - new.files.keys(), new.source.keys() - old.files.keys()
        self._files = moved_files(gone, added, old, new)
        self._found = [*self._folder_renames(), *self._file_renames(), *self._package_renames()]
        self._edited = [
            path for path in old.code if old.source[path] != new.source.get(self._path_now(path))
        ]

    def _path_now(self, path: str) -> str:
        """Return the path that an old source file has now."""
        return self._files.get(path, path)

    def _folder_renames(self) -> Iterator[Rename]:
        """Yield a rename for each folder of code that is gone, if its files went to a new one."""
        old, new = self._old.code_folders, self._new.code_folders
        code = {path: now for path, now in self._files.items() if path in self._old.code}
        for folder, now in sorted(likeliest_folders(code).items()):
            is_a_module = folder != "." or folder in self._old.modules
            if is_a_module and folder in old - new and now in new - old:
                yield Rename(Named.FOLDER, Address(folder), Address(now))

    def _file_renames(self) -> Iterator[Rename]:
        """Yield a rename for each file that moved. It is public if its importers must change."""
        for path, now in sorted(self._files.items()):
            is_a_module = self._old.code.get(path) == path
            is_public = is_a_module and import_stem(self._old, path) != import_stem(self._new, now)
            yield Rename(Named.FILE, Address(path), Address(now), is_public)

    def _package_renames(self) -> Iterator[Rename]:
        """Yield a rename for each package whose manifest gives it a new name."""
        for path, name in sorted(self._old.packages.items()):
            now = self._path_now(path)
            new_name = self._new.packages.get(now)
            if name and new_name and new_name not in self._old.packages.values():
                yield Rename(Named.MODULE, Address(path, (name,)), Address(now, (new_name,)))

    def renames(self) -> list[Rename]:
        """Return all the renames."""
        old, new, moves = self._old, self._new, Moves.of(self._found)
        before = _defined_in([*self._edited, *self._files], old)
        gone = [one for one in before if is_gone(one, moves.follow(one.address), new)]
        if not gone:
            return self._found
        changed = [path for path in new.code if new.source[path] != old.source.get(path)]
        backwards = Moves((rename.new, rename.old) for rename in self._found)
        added = [
            definition
            for definition in _defined_in(changed, new)
            if is_gone(definition, backwards.follow(definition.address), old)
        ]
        for depth in sorted({len(definition.address.names) for definition in gone}):
            self._pair([one for one in gone if len(one.address.names) == depth], added)
        return self._found

    def _pair(self, gone: Sequence[Definition], added: Sequence[Definition]) -> None:
        """Add the renames of some definitions that lie equally deep, whose owners are paired."""
        moves, new = Moves.of(self._found), self._new
        expected = {one.address: moves.follow(one.address) for one in gone}
        gone = [one for one in gone if is_gone(one, expected[one.address], new)]
        taken = set(expected.values())
        groups: dict[tuple[str, ...], list[Definition]] = {}
        for definition in added:
            if definition.address not in taken:
                groups.setdefault(definition.address.names[:-1], []).append(definition)
        rivals = {one: groups.get(expected[one.address].names[:-1], []) for one in gone}
        if sum(map(len, rivals.values())) > MOST_PAIRS:
            rivals = {one: self._named_like(one, others) for one, others in rivals.items()}
        likely = {
            (one, other): _resemblance(one, other)
            for one, others in rivals.items()
            for other in others
            if self._is_likely(one, other, expected[one.address])
        }
        scored = self._ranked(likely)
        pairs: dict[Definition, Definition] = {}
        for sort in {_sort_of(one) for one in gone}:
            pairs |= best_pairs(row for row in scored if _sort_of(row[1]) == sort)
        for one in gone:
            successor = pairs.get(one) or self._origin_of_import(one)
            if successor and self._is_worth_following(one, successor, expected[one.address]):
                is_public = one.is_public and one.kind != Named.IMPORT
                self._found.append(Rename(one.kind, one.address, successor.address, is_public))

    def _named_like(self, old: Definition, others: Iterable[Definition]) -> list[Definition]:
        """Return the definitions that have an old one's name, or a name that replaced it."""
        name = old.address.name
        return [new for new in others if new.address.name == name or self._times_replaced(old, new)]

    def _times_replaced(self, old: Definition, new: Definition) -> int:
        """Return how often the change put one definition's name in place of the other's."""
        return len(self._replacements.get(_words_of(old, new), ()))

    def _has_callers_of(self, old: Definition, new: Definition) -> bool:
        """Return whether source outside an old definition now uses a new one in its place."""
        start, end = span_of(old.node)
        return old.address.name != new.address.name and any(
            path in self._old.source and not (path == old.file.code.path and start <= offset < end)
            for path, offset in self._replacements.get(_words_of(old, new), ())
        )

    def _is_likely(self, old: Definition, new: Definition, expected: Address) -> bool:
        """Return whether enough says that `new` is `old`, which would be at `expected`."""
        if old.file.names is not new.file.names or _family(old) != _family(new):
            return False
        if old.address.name == new.address.name:
            return True
        is_at_home, times = new.address.module == expected.module, self._times_replaced(old, new)
        uses = min(max(times - 1, 0), MOST_USES)  # One of the times is the definition itself.
        if old.kind in _BARE or new.kind == Named.IMPORT:
            return is_at_home and bool(times if old.kind in _BARE else uses)
        if len(_code_of(old)) < FEWEST_WORDS and not times:
            return False
        score = similarity(_code_of(old), _code_of(new)) + EACH_USE * uses + AT_HOME * is_at_home
        return score >= LEAST_SCORE

    def _ranked(
        self, likely: Mapping[tuple[Definition, Definition], float]
    ) -> list[tuple[float, Definition, Definition]]:
        """Rank likely pairs by how much the two definitions resemble each other.

        What was done to their uses does not count, since two names may have been swapped there.
        But if the source's own uses went to a definition that resembles no other old one more,
        that pair comes first. So tests cannot be led to a faithful copy of a function while its
        callers get a broken one.
        """
        best: dict[Definition, float] = {}
        for (_, new), resemblance in likely.items():
            best[new] = max(resemblance, best.get(new, 0))
        ranked = []
        for (old, new), resemblance in likely.items():
            is_called = resemblance == best[new] and self._has_callers_of(old, new)
            ranked.append((resemblance + _FIRST * is_called, old, new))
        return ranked

    def _origin_of_import(self, gone: Definition) -> Definition | None:
        """Return the one definition that a dropped import stood for, if the tests used it."""
        if gone.kind != Named.IMPORT or gone.address.name not in self._words_of_edited_tests:
            return None
        namesakes = self._new.definitions_named(gone.address.name)
        origins = [
            one for one in namesakes if one.kind != Named.IMPORT and not one.address.names[1:]
        ]
        return origins[0] if len(origins) == 1 else None

    def _is_worth_following(self, old: Definition, new: Definition, expected: Address) -> bool:
        """Return whether an old name is really gone, and is one that a test could use."""
        name, home = old.address.name, self._new.files_of(expected.module)
        if any(file.names.may_provide(file, name, new.address.module) for file in home):
            return False
        if old.kind == Named.IMPORT and name not in self._words_of_edited_tests:
            return False
        return new.address != expected

    @cached_property
    def _edited_tests(self) -> dict[str, str]:
        """Return the path today of each old test file that is code, and was edited or removed."""
        old, new = self._old, self._new
        edited = [p for p in old.tests if old.tests[p] != new.files.get(p) and old.language(p)]
        gone, added = {*edited} - new.files.keys(), new.tests.keys() - old.files.keys()
        return {path: path for path in edited} | moved_files(gone, added, old, new)

    @cached_property
    def _words_of_edited_tests(self) -> set[str]:
        """Return the tokens of the old test files that were edited or removed."""
        files = filter(None, map(self._old.parsed, self._edited_tests))
        return {text for file in files for text in file.texts}

    @cached_property
    def _replacements(self) -> dict[tuple[str, str], list[tuple[str, int]]]:
        """Return the old paths and offsets at which each token was replaced by each other one."""
        paths = {path: self._path_now(path) for path in self._edited} | self._edited_tests
        found: dict[tuple[str, str], list[tuple[str, int]]] = {}
        for path, now in paths.items():
            before, after = self._old.parsed(path), self._new.parsed(now)
            if not (before and after):
                continue
            for at, other in align(before.texts, after.texts).items():
                old, new = before.texts[at], after.texts[other]
                if old != new:
                    found.setdefault((old, new), []).append((path, before.tokens[at].start))
        return found


def _defined_in(paths: Iterable[str], version: Version) -> list[Definition]:
    """Return the definitions of the modules that some source files belong to."""
    modules = sorted({version.code[path] for path in paths if path in version.code})
    return [one for module in modules for one in version.definitions_in(module).values()]


def _words_of(old: Definition, new: Definition) -> tuple[str, str]:
    """Return the words by which code names two definitions. Go's `package calc` gives `calc`."""
    return old.address.name.rpartition(" ")[2], new.address.name.rpartition(" ")[2]


def _resemblance(old: Definition, new: Definition) -> float:
    """Return how much two definitions are alike in their code, spelling, position and kind."""
    code = similarity(_code_of(old), _code_of(new))
    if old.address.name == new.address.name:
        return 2 * _FIRST + (new.kind != Named.IMPORT) + code
    spelling = similarity(old.address.name.lower(), new.address.name.lower())
    is_in_place = old.file.positions[old.address] == new.file.positions[new.address]
    is_of_its_kind = (old.kind, old.is_public) == (new.kind, new.is_public)
    return 2 * code + spelling + (is_in_place + is_of_its_kind) / 3


def _family(definition: Definition) -> str:
    """Return a key that is equal for two definitions if one can take the other's place."""
    if definition.kind in MEMBERS:
        return "member"
    return "keyword" if definition.kind == Named.KEYWORD else "name"


def _sort_of(definition: Definition) -> tuple[bool, bool]:
    """Return a key for the definitions that compete for a successor.

    An import and what it imports do not, nor an export and the private name of the same code.
    """
    return definition.kind == Named.IMPORT, definition.is_public


@lru_cache(4096)
def _code_of(definition: Definition) -> list[str]:
    """Return the words and values in a definition after its name, with a blank for that name."""
    tokens, name = definition.file.tokens, definition.address.name
    first, last = (bisect_left(tokens, (offset,)) for offset in span_of(definition.node))
    words = [t.text for t in tokens[first:last] if t.is_a_string or t.text not in "(){}[]:.=\"'"]
    start = words.index(name) + 1 if name in words else 0
    return ["" if word == name else word for word in words[start:]]
