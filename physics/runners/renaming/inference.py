"""Inferring what a change renamed or moved, from the two versions of the source and the tests.

Only a name that is gone can have been renamed, and only to one that is new. A wrong guess passes
nothing that should fail, since the earlier tests must still pass under the new name.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from physics.core.renames import MEMBERS, Address, Moves, Named, Rename
from physics.runners.renaming.matching import (
    MOST_PAIRS,
    align,
    best_pairs,
    likeliest_folders,
    moved_files,
    similarity,
)
from physics.runners.renaming.names import Definition
from physics.runners.renaming.versions import Version
from physics.runners.syntax import span_of

LEAST_SCORE = 0.7
"""A pair's score is how alike its code is, from 0 to 1, plus the points below. Alike code is a weak
sign by itself, since all short functions are a little alike."""

SAME_NAME, SAME_PLACE, AS_PUBLIC = 2, 0.1, 0.01
EACH_USE, MOST_FOR_USES = 0.2, 0.6
"""The change earns these for each use of the old name that it replaced by the new one."""


FEWEST_WORDS = 5
"""Shorter definitions are alike by chance, so they also need a name to have been replaced."""

_BARE = (Named.FIELD, Named.KEYWORD, Named.IMPORT, Named.MODULE)
"""Definitions of these kinds have too little code to be told by it."""


def infer(old: Version, new: Version) -> list[Rename]:
    """Return the folders, files and definitions that were renamed or moved between two versions."""
    return [] if old.source == new.source else _Inference(old, new).renames()


def is_gone(definition: Definition, address: Address, version: Version) -> bool:
    """Return whether a version lacks an old definition at `address`, or has made it private."""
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
            file = self._old.parsed(path) if self._old.code.get(path) == path else None
            is_public = file is not None and file.names.import_stem(path) != file.names.import_stem(
                now
            )
            yield Rename(Named.FILE, Address(path), Address(now), is_public)

    def _package_renames(self) -> Iterator[Rename]:
        """Yield a rename for each package whose manifest gives it a new name."""
        old, new = self._old, self._new
        for path in sorted(
            path for path in old.packages if old.source[path] != new.source.get(path)
        ):
            name, now = old.packages[path], new.packages.get(self._path_now(path))
            if name and now and now not in old.packages.values():
                yield Rename(
                    Named.MODULE, Address(path, (name,)), Address(self._path_now(path), (now,))
                )

    def renames(self) -> list[Rename]:
        """Return all the renames."""
        old, new, moves = self._old, self._new, Moves.of(self._found)
        moved = (path for path in self._files if path in old.code)
        modules = sorted({old.code[path] for path in (*self._edited, *moved)})
        before = [one for module in modules for one in old.definitions_in(module).values()]
        gone = [one for one in before if is_gone(one, moves.follow(one.address), new)]
        if not gone:
            return self._found
        changed = (path for path in new.code if new.source[path] != old.source.get(path))
        lasting = {moves.follow(one.address) for one in set(before).difference(gone)}
        backwards = Moves((rename.new, rename.old) for rename in self._found)
        added = [
            definition
            for module in sorted({new.code[path] for path in changed})
            for definition in new.definitions_in(module).values()
            if _is_new(definition, backwards.follow(definition.address), old, lasting)
        ]
        for depth in sorted({len(definition.address.names) for definition in gone}):
            self._pair(
                *([d for d in side if len(d.address.names) == depth] for side in (gone, added))
            )
        return self._found

    def _pair(self, gone: Sequence[Definition], added: Sequence[Definition]) -> None:
        """Add the renames among some definitions that lie equally deep, whose owners are paired."""
        moves, new = Moves.of(self._found), self._new
        expected = {one.address: moves.follow(one.address) for one in gone}
        gone = [one for one in gone if is_gone(one, expected[one.address], new)]
        taken = set(expected.values())
        groups: dict[tuple[str, ...], list[Definition]] = {}
        for definition in added:
            if definition.address not in taken:
                groups.setdefault(definition.address.names[:-1], []).append(definition)
        rivals = {one: groups.get(expected[one.address].names[:-1], []) for one in gone}
        is_too_many = sum(map(len, rivals.values())) > MOST_PAIRS
        scored = [
            (score, one, other)
            for one, others in rivals.items()
            for other in others
            if not is_too_many
            or one.address.name == other.address.name
            or self._times_replaced(one, other)
            if (score := self._score(one, other, expected[one.address])) >= LEAST_SCORE
        ]
        pairs: dict[Definition, Definition] = {}
        for sort in {_sort_of(one) for one in gone}:
            pairs |= best_pairs(row for row in scored if _sort_of(row[1]) == sort)
        for one in gone:
            successor = pairs.get(one) or self._origin_of_import(one)
            if successor and self._is_worth_following(one, successor, expected[one.address]):
                is_public = one.is_public and one.kind != Named.IMPORT
                self._found.append(Rename(one.kind, one.address, successor.address, is_public))

    def _times_replaced(self, old: Definition, new: Definition) -> int:
        """Return how often the change put one definition's name in place of the other's."""
        return self._substitutions[old.address.name.split()[-1], new.address.name.split()[-1]]

    def _score(self, old: Definition, new: Definition, expected: Address) -> float:
        """Return how strongly the signs say that `new` is `old`, which should be at `expected`."""
        if old.file.names is not new.file.names or _family(old) != _family(new):
            return 0
        if old.address.name == new.address.name:
            is_the_origin = new.kind != Named.IMPORT
            return SAME_NAME + is_the_origin + similarity(_code_of(old), _code_of(new))
        is_at_home, times = new.address.module == expected.module, self._times_replaced(old, new)
        if old.kind in _BARE or new.kind == Named.IMPORT:
            if not is_at_home or times < (1 if old.kind in _BARE else 2):
                return 0
            is_in_place = _position(old) == _position(new)
            return LEAST_SCORE + (SAME_PLACE * is_in_place + EACH_USE * times) / (times + 10)
        uses = max(times - 1, 0)  # One of them is the definition itself.
        score = similarity(_code_of(old), _code_of(new)) + min(EACH_USE * uses, MOST_FOR_USES)
        if len(_code_of(old)) < FEWEST_WORDS and not times:
            return 0
        return score + SAME_PLACE * is_at_home + AS_PUBLIC * (old.is_public == new.is_public)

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
    def _substitutions(self) -> Counter[tuple[str, str]]:
        """Count each old token with the new one that took its place, in the source and the tests."""
        paths = {path: self._path_now(path) for path in self._edited} | self._edited_tests
        found = Counter[tuple[str, str]]()
        for path, now in paths.items():
            before, after = self._old.parsed(path), self._new.parsed(now)
            if before and after:
                found.update(_substituted(before.texts, after.texts))
        return found


def _is_new(definition: Definition, before: Address, old: Version, lasting: set[Address]) -> bool:
    """Return whether a definition is new, or newly public. It would have been at `before`."""
    was = old.definition_at(before)
    if was is None:
        return definition.address not in lasting
    return definition.is_public and not was.is_public


def _substituted(old: Sequence[str], new: Sequence[str]) -> Iterable[tuple[str, str]]:
    """Return the pairs of different tokens that stand in the same place in two texts."""
    return [(old[at], new[now]) for at, now in align(old, new).items() if old[at] != new[now]]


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


def _position(definition: Definition) -> int:
    """Return how many of its owner's definitions come before one in its file."""
    owner = definition.address.owner
    beside = (one.address for one in definition.file.definitions if one.address.owner == owner)
    return list(dict.fromkeys(beside)).index(definition.address)
