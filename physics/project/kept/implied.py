"""Ending a kept claim with no death, when a new test provably asserts all that it does.

The new test may be the old one in another place, or with other tests' code or data added near it,
or it may have more statements or rows. `_PROOFS` lists the ways to show that. `renamed.py` has
the proof for a test that follows a rename.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from physics.core.bundle import Bundle, Files
from physics.core.state import Commitment
from physics.core.storage.withheld import Unavailable
from physics.core.test_results import OWN_DIGITS, Results, function_of, identity_of
from physics.project.cache.store import ResultCache
from physics.project.kept.renamed import renamed_claims
from physics.project.kept.versions import group_by_birth, versioned_test
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.recorded import results_of
from physics.runners import find_runner
from physics.runners.versions import ProjectFiles, VersionedTest, Versions


@dataclass(frozen=True)
class Succession:
    """Some kept claims from one snapshot, and a click's new claims, which may succeed them."""

    old: Bundle
    old_names: Collection[str]
    """These are all the tests of the earlier snapshot."""
    kept: Mapping[str, str]
    """This has the identity of each kept claim, by its name in the earlier snapshot."""
    new: Bundle
    born: Mapping[str, str]
    """This has the identity of each new claim, by name."""
    executor: SuiteExecutor

    @property
    def versions(self) -> Versions:
        """Return the runner's knowledge of earlier versions of tests."""
        return find_runner(self.new.carrier).versions

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Return each kept name with each new one that may be the same test, the likeliest first.

        The two have the same case, and the same title or statements.
        """
        alike: dict[tuple[str, str], list[str]] = {}
        for name, identity in sorted(self.born.items()):
            for key in _likenesses(name, identity):
                alike.setdefault(key, []).append(name)
        return [
            (old, new)
            for old, identity in self.kept.items()
            for new in dict.fromkeys(
                [
                    *([old] if old in self.born else []),
                    *(name for key in _likenesses(old, identity) for name in alike.get(key, ())),
                ]
            )
        ]

    @cached_property
    def with_old_statements(self) -> Files:
        """Return the new files in which a test extends a kept one, with the kept one put back."""
        own_syntax = {identity[:OWN_DIGITS] for identity in self.kept.values()}
        # If a kept claim has these very statements, then something around them changed.
        names = [name for name, born in self.born.items() if born[:OWN_DIGITS] not in own_syntax]
        read = _test_reader(self.old, self.executor)
        return _with_statements_of(list(map(read, self.kept)), names, self.new, self.executor)[0]

    def sides(self) -> tuple[ProjectFiles, ProjectFiles]:
        """Return the earlier snapshot's files, and the new one's `with_old_statements`."""

        def side(bundle: Bundle, replaced: Files, names: Collection[str]) -> ProjectFiles:
            """Return a snapshot's files as a runner reads them."""
            files = bundle.body | bundle.derive | replaced
            contents = self.executor.session.executor.contents(files)
            digests = {path: file.id for path, file in files.items()}
            return ProjectFiles(bundle.entry, contents, digests, bundle.derive.keys(), names)

        new_side = side(self.new, self.with_old_statements, self.born.keys())
        return side(self.old, {}, self.old_names), new_side


def implied_claims(
    kept: Collection[Commitment],
    births: Iterable[Commitment],
    bundle: Bundle,
    executor: SuiteExecutor,
) -> list[tuple[Commitment, str]]:
    """Return each kept claim that a bundle's new claim implies, with the new one's identity."""
    born = {birth.label: identity for birth in births if (identity := identity_of(birth))}
    store, found = executor.session.store, renamed_claims(kept, born, executor)
    renamed = {claim.id for claim, _ in found}
    others = [claim for claim in kept if claim.id not in renamed]
    for click, claims in group_by_birth(others, store) if born else ():
        old, names = store.bundle(click["bundle"]), results_of(click, store).tests.keys()
        for proof in _PROOFS:
            if not claims:
                break
            waiting = {claim.label: identity_of(claim) or "" for claim in claims}
            try:
                proven = proof(Succession(old, names, waiting, bundle, born, executor))
            except Unavailable:  # Nothing can be shown of a file whose content is lost.
                continue
            found += [
                (claim, born[proven[claim.label]]) for claim in claims if claim.label in proven
            ]
            claims = [claim for claim in claims if claim.label not in proven]
    return found


def _by_reading(succession: Succession) -> dict[str, str]:
    """Return the successors that the runner finds the same, from the two snapshots' files alone."""
    pairs = _accepted_by_check(succession, succession.pairs)
    if not pairs or succession.old.entry != succession.new.entry:
        return {}
    return dict(find_runner(succession.new.carrier).same_tests(pairs, *succession.sides()))


def _by_listing(succession: Succession) -> dict[str, str]:
    """Return the new tests that have the kept claims' identities once harmless edits are undone.

    That shows their fixtures, helpers and settings to be equal too. The tests are listed only if
    there is something to undo.
    """
    new, executor = succession.new, succession.executor
    pairs = _accepted_by_check(succession, succession.pairs)
    undone = succession.versions.undo_changes(pairs, *succession.sides())
    swapped = succession.with_old_statements
    files = new.derive | {path: file for path, file in swapped.items() if path in new.derive}
    for path, data in undone.files.items():
        if data is None:
            del files[path]
        else:
            files[path] = executor.temporary_file(data)
    listed = _list_tests(files, new, executor)
    found = []
    for old, identity in succession.kept.items():
        function = function_of(name := listed.names.get(identity, ""))
        name = undone.functions.get(function, function) + name.removeprefix(function)
        if name in succession.born:
            found.append((old, name))
    return dict(_accepted_by_check(succession, found))


_PROOFS: tuple[Callable[[Succession], dict[str, str]], ...] = (_by_reading, _by_listing)
"""Each maps the name of a kept claim to that of its successor. The cheapest comes first."""


def _accepted_by_check(
    succession: Succession, pairs: Iterable[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Return those pairs of a kept and a new name for which `may_succeed` holds."""
    read_old, read_new = (
        _test_reader(bundle, succession.executor) for bundle in (succession.old, succession.new)
    )
    return [
        (old, new)
        for old, new in pairs
        if may_succeed(
            (read_new(new), succession.born[new]),
            (read_old(old), succession.kept[old]),
            succession.versions,
        )
    ]


def may_succeed(
    new: tuple[VersionedTest, str], old: tuple[VersionedTest, str], versions: Versions
) -> bool:
    """Return whether a new test has an old one's own statements. Each comes with its identity.

    This is all that a plain `check` asks of a recorded implication, so a later release may accept
    more here, and never less.
    """
    (new_test, new_identity), (old_test, old_identity) = new, old
    return (
        new_identity[:OWN_DIGITS] == old_identity[:OWN_DIGITS]
        or function_of(new_test.name) in versions.implications([new_test], [old_test])
        or versions.has_same_statements(new_test, old_test)
    )


def successors_of(
    old: Collection[VersionedTest], names: Iterable[str], bundle: Bundle, executor: SuiteExecutor
) -> dict[str, str]:
    """Return the name of the test in `names` that extends each old test, by the old identity.

    An old test that none extends is left out. The proof lists the bundle's tests, and runs none.
    """
    names = [name for name in names if name.partition("::")[0] in bundle.derive]
    files, swapped = _with_statements_of(old, names, bundle, executor)
    listed = _list_tests(bundle.derive | files, bundle, executor)
    return {
        identity: name for identity, name in listed.names.items() if function_of(name) in swapped
    }


def _with_statements_of(
    old: Collection[VersionedTest], names: Iterable[str], bundle: Bundle, executor: SuiteExecutor
) -> tuple[Files, Collection[str]]:
    """Put old tests in the place of those among `names` that only extend them.

    Return the bundle's files that this changes, and the functions that were replaced.
    """
    versions, read = find_runner(bundle.carrier).versions, _test_reader(bundle, executor)
    extended = versions.implications(list(map(read, names)), old)
    by_file: dict[str, dict[str, VersionedTest]] = {}
    for name, previous in extended.items():
        by_file.setdefault(name.partition("::")[0], {})[name] = previous
    files = {
        path: executor.temporary_file(versions.with_statements_of(read(path).file, replacements))
        for path, replacements in by_file.items()
    }
    return files, extended.keys()


def _list_tests(files: Files, bundle: Bundle, executor: SuiteExecutor) -> Results:
    """List a bundle's tests with other test files. With its own, list nothing."""
    if files == bundle.derive:
        return Results()
    suite = Suite.of(bundle)._replace(files=files)
    return ResultCache(executor).list_tests(bundle.body, suite) or Results()


def _test_reader(bundle: Bundle, executor: SuiteExecutor) -> Callable[[str], VersionedTest]:
    """Return a function that gives a bundle's test by its name, and reads each file once."""
    read = cache(lambda path: versioned_test(path, bundle, executor.session.store).file)
    return lambda name: VersionedTest(name, read(name.partition("::")[0]))


def _likenesses(name: str, identity: str) -> list[tuple[str, str]]:
    """Return a test's case with a digest of its statements, and its case with its title."""
    function = function_of(name)
    case = name.removeprefix(function)
    return [(identity[:OWN_DIGITS], case), (function.rpartition("::")[2], case)]
