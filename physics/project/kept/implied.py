"""Ending a kept claim with no death, when a new test provably asserts all that it does.

The runner compares the two tests' own statements. A listing shows that fixtures, helpers and
settings are equal too: with the old statements put in its place, the new test must have the old
claim's identity.
"""

from collections.abc import Collection, Iterable
from functools import cache

from physics.core.bundle import Bundle
from physics.core.state import Commitment
from physics.core.storage.store import Store
from physics.core.test_results import OWN_DIGITS, Results, function_of, identity_of
from physics.project.cache.store import ResultCache
from physics.project.kept.versions import group_by_birth, versioned_test
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.runners import find_runner
from physics.runners.versions import VersionedTest


def implied_claims(
    kept: Collection[Commitment],
    births: Iterable[Commitment],
    bundle: Bundle,
    executor: SuiteExecutor,
) -> list[tuple[Commitment, str]]:
    """Return each kept claim that a bundle's new claim implies, with the new one's identity."""
    own_syntax = {(identity_of(commitment) or "")[:OWN_DIGITS] for commitment in kept}
    born = {
        commitment.label: identity
        for commitment in births
        if (identity := identity_of(commitment))
        and commitment.label.partition("::")[0] in bundle.derive
        # If a kept claim has these very statements, then something around them changed.
        if identity[:OWN_DIGITS] not in own_syntax
    }
    if not (kept and born):
        return []
    successors = successors_of(
        _as_written(kept, executor.session.store).values(), born, bundle, executor
    )
    return [
        (claim, born[name])
        for claim in kept
        if (name := successors.get(identity_of(claim) or "")) in born
    ]


def successors_of(
    old: Collection[VersionedTest], names: Iterable[str], bundle: Bundle, executor: SuiteExecutor
) -> dict[str, str]:
    """Return the name of the test in `names` that implies each old test, by the old identity.

    An old test that none implies is left out. The proof lists the bundle's tests, and runs none.
    """
    store, versions = executor.session.store, find_runner(bundle.carrier).versions
    read = cache(lambda path: versioned_test(path, bundle, store).file)
    new = [VersionedTest(name, read(name.partition("::")[0])) for name in names]
    by_file: dict[str, dict[str, VersionedTest]] = {}
    for name, previous in versions.implications(new, old).items():
        by_file.setdefault(name.partition("::")[0], {})[name] = previous
    files = {
        path: executor.temporary_file(
            versions.with_statements_of(versioned_test(path, bundle, store).file, replacements)
        )
        for path, replacements in by_file.items()
        if path in bundle.derive
    }
    suite = Suite.of(bundle)._replace(files=bundle.derive | files)
    listed = (ResultCache(executor).list_tests(bundle.body, suite) if files else None) or Results()
    swapped = {name for path in files for name in by_file[path]}
    return {
        identity: name for identity, name in listed.names.items() if function_of(name) in swapped
    }


def _as_written(commitments: Iterable[Commitment], store: Store) -> dict[str, VersionedTest]:
    """Return each test claim with the file that it was born in, by the id of its commitment."""
    found = {}
    for click, born in group_by_birth(commitments, store):
        bundle, files = store.bundle(click["bundle"]), dict[str, bytes]()
        for commitment in born:
            if (path := commitment.label.partition("::")[0]) not in files:
                files[path] = versioned_test(path, bundle, store).file
            found[commitment.id] = VersionedTest(commitment.label, files[path])
    return found
