"""Telling which new file, definition or token has taken the place of an old one."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from physics.core.ids import hash_bytes
from physics.runners.renaming.versions import Version, folder_of, names_of

Old = TypeVar("Old", bound=Hashable)
New = TypeVar("New", bound=Hashable)

MOST_PAIRS = 250_000
"""So many pairs are compared by content. Past that, only pairs with the same name are."""

MOST_TOKENS = 200_000
"""Longer texts are not aligned. The worst case for two of this length takes about four seconds."""

ALIKE = 0.5
"""Two texts are alike if this share of their words is common to both, in the same order."""

_EMPTY = hash_bytes("object", b"")


def similarity(old: Sequence[Hashable], new: Sequence[Hashable]) -> float:
    """Return the share of two sequences' items that they have in common, from 0 to 1."""
    from rapidfuzz.distance import Indel  # Most changes rename nothing, and never need this.

    return Indel.normalized_similarity(old[:MOST_TOKENS], new[:MOST_TOKENS])


def align(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Return, by position, the new token that stands where each old one did, if any does."""
    from rapidfuzz.distance import Levenshtein

    if max(len(old), len(new)) > MOST_TOKENS:
        return {}
    found: dict[int, int] = {}
    for step in Levenshtein.opcodes(old, new, score_hint=32):
        before, after = range(step.src_start, step.src_end), range(step.dest_start, step.dest_end)
        found.update(zip(before, after, strict=False))
    return found


def best_pairs(scored: Iterable[tuple[float, Old, New]]) -> dict[Old, New]:
    """Return the pairs with the highest scores, in which nothing is used twice."""
    pairs: dict[Old, New] = {}
    taken: set[New] = set()
    for _, old, new in sorted(scored, key=lambda row: -row[0]):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def moved_files(
    gone: Collection[str], added: Collection[str], old: Version, new: Version
) -> dict[str, str]:
    """Return the new path of each file that is `gone` and lives on as one that was `added`.

    The surest signs come first: the same import reaches it; it has the same content; it is alike;
    or it has the same name in the folder that its neighbours went to.
    """
    moved: dict[str, str] = {}

    def pair_by(key: Callable[[Version, str], Hashable], least: float = 0) -> None:
        """Pair the files that are still single and have equal keys, if they are alike enough."""
        taken, groups = set(moved.values()), dict[Hashable, list[str]]()
        for path in sorted(set(added) - taken):
            groups.setdefault(key(new, path), []).append(path)
        groups.pop(None, None)
        rivals = {path: groups.get(key(old, path), []) for path in sorted({*gone} - moved.keys())}
        if sum(map(len, rivals.values())) <= MOST_PAIRS:
            moved.update(_most_alike(rivals, old, new, least))

    if not (gone and added):
        return moved
    pair_by(import_stem)
    pair_by(
        lambda version, path: None if version.files[path].id == _EMPTY else version.files[path].id
    )
    pair_by(lambda _, path: os.path.basename(path), ALIKE / 2)
    pair_by(lambda version, path: (known := version.language(path)) and names_of(known), ALIKE)
    folders = likeliest_folders(moved)
    single = set(added).difference(moved.values())
    for path in sorted(set(gone) - moved.keys()):
        folder = folders.get(folder_of(path), folder_of(path))
        if (beside := os.path.normpath(f"{folder}/{os.path.basename(path)}")) in single:
            moved[path] = beside
            single.remove(beside)
    return moved


def likeliest_folders(moved: dict[str, str]) -> dict[str, str]:
    """Return the folder that most of each folder's `moved` files went to.

    If a whole subfolder moved and kept its name, that counts for the folders above it too.
    """
    counts = Counter[tuple[str, str]]()
    for old, new in moved.items():
        counts[old := folder_of(old), new := folder_of(new)] += len(moved)
        while os.path.basename(old) == os.path.basename(new) != ".":
            counts[old := folder_of(old), new := folder_of(new)] += 1
    return dict(pair for pair, _ in counts.most_common()[::-1])


def import_stem(version: Version, path: str) -> Hashable:
    """Return what an import of a file spells, with its language; or None if it is not code."""
    language = version.language(path)
    return (names_of(language), names_of(language).import_stem(path)) if language else None


def _most_alike(
    rivals: dict[str, list[str]], old: Version, new: Version, least: float
) -> dict[str, str]:
    """Pair each old file with the most alike of its rivals. Alike paths break a tie."""
    words = {path: _words_of(path, new) for path in {p for paths in rivals.values() for p in paths}}
    scored = []
    for path, others in rivals.items():
        own = _words_of(path, old) if others else []
        for other in others:
            alike = similarity(own, words[other])
            if alike >= least and (own or not least):
                scored.append((alike + similarity(path, other) / 100, path, other))
    return best_pairs(scored)


def _words_of(path: str, version: Version) -> list[bytes]:
    """Return the words of a file of code. Any other file, which may be huge, is not read."""
    return re.findall(rb"[\w$]+", version.read(path)) if version.language(path) else []
