"""A kept claim goes with no death if a new test provably says all that it does.

The runner compares their own statements. That all else is equal too, fixtures and helpers and
settings, is shown by a listing: with the old statements put in its place, the new test has the old
claim's identity.
"""

from collections.abc import Collection, Iterable
from functools import cache

from physics.core.bundle import Bundle
from physics.core.state import Commitment
from physics.core.storage.store import Store
from physics.core.test_results import OWN_DIGITS, Results, function_of, identity_of
from physics.project.cache.store import ResultCache
from physics.project.kept.versions import by_birth, versioned_test
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.runners import find_runner
from physics.runners.versions import VersionedTest


def implied_claims(
    kept: Collection[Commitment], births: Iterable[Commitment], bundle: Bundle, tests: SuiteExecutor
) -> list[tuple[Commitment, str]]:
    """The kept claims that a bundle's births imply, each with the identity of one that does."""
    own_syntax = {(identity_of(commitment) or "")[:OWN_DIGITS] for commitment in kept}
    born = {
        commitment.label: identity
        for commitment in births
        if (identity := identity_of(commitment))
        and commitment.label.partition("::")[0] in bundle.derive
        if identity[:OWN_DIGITS] not in own_syntax  # then it is something else that changed
    }
    if not (kept and born):
        return []
    heirs = successors_of(_as_written(kept, tests.session.store).values(), born, bundle, tests)
    return [(t, born[name]) for t in kept if (name := heirs.get(identity_of(t) or "")) in born]


def successors_of(
    old: Collection[VersionedTest], names: Iterable[str], bundle: Bundle, tests: SuiteExecutor
) -> dict[str, str]:
    """By the identity of each old test that one of a bundle's named tests implies: its name."""
    store, versions = tests.session.store, find_runner(bundle.carrier).versions
    read = cache(lambda path: versioned_test(path, bundle, store).file)
    new = [VersionedTest(name, read(name.partition("::")[0])) for name in names]
    by_file: dict[str, dict[str, VersionedTest]] = {}
    for name, was in versions.implications(new, old).items():
        by_file.setdefault(name.partition("::")[0], {})[name] = was
    files = {
        path: tests.temporary_file(
            versions.with_statements_of(versioned_test(path, bundle, store).file, its)
        )
        for path, its in by_file.items()
        if path in bundle.derive
    }
    suite = Suite.of(bundle)._replace(files=bundle.derive | files)
    listed = (ResultCache(tests).list_tests(bundle.body, suite) if files else None) or Results()
    swapped = {name for path in files for name in by_file[path]}
    return {i: name for i, name in listed.names.items() if function_of(name) in swapped}


def _as_written(commitments: Iterable[Commitment], store: Store) -> dict[str, VersionedTest]:
    """By the id of each term."""
    found = {}
    for click, its in by_birth(commitments, store):
        bundle, files = store.bundle(click["bundle"]), dict[str, bytes]()
        for commitment in its:
            if (path := commitment.label.partition("::")[0]) not in files:
                files[path] = versioned_test(path, bundle, store).file
            found[commitment.id] = VersionedTest(commitment.label, files[path])
    return found
