"""Matching the live claims against a candidate's tests, and finding what its kills apply to."""

from collections.abc import Sequence
from dataclasses import replace

from physics.core.candidate import Candidate
from physics.core.claims.commitments import BROKEN
from physics.core.state import Commitment
from physics.core.test_results import Results, identity_of
from physics.engine.session import Session
from physics.project.cache.store import ResultCache
from physics.project.comparison.toolchains import require_tools
from physics.project.kept.deaths import KillTargets, resolve_kills
from physics.project.kept.live_tests import KeptLiveTests, LiveTests
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.recorded import results_of


def list_tests(candidate: Candidate, session: Session) -> Results | None:
    """List a candidate's tests, with none run. Return None if the tool fails or none is a claim."""
    if not any(map(identity_of, session.state.live)):
        return None
    require_tools(executor := SuiteExecutor(candidate, session))
    return ResultCache(executor).list_tests(candidate.bundle.body, Suite.of(candidate.bundle))


def live_tests(candidate: Candidate, results: Results | None, session: Session) -> LiveTests:
    """Return the live claims matched against a candidate's tests, which `results` lists."""
    store, live = session.store, session.state.live
    head = store.click_of(session.state.head) if results else None
    before = results_of(head, store) if head else Results()
    targets = kill_targets(candidate, session)
    if not candidate.bundle.keeps_tests:
        return _without_keeping(candidate, live, results, before, targets)
    head_files = store.bundle(head["bundle"]).derive if head else {}
    own_files = candidate.bundle.derive
    edited = {path for path, file in head_files.items() if own_files.get(path) != file}
    keeping = KeptLiveTests(candidate, live, results, before, targets.unborn)
    keeping.dying = targets.claims
    keeping.reborn = targets.reborn
    keeping.edited = edited
    return keeping


def _without_keeping(
    candidate: Candidate,
    live: Sequence[Commitment],
    results: Results | None,
    before: Results,
    targets: KillTargets,
) -> LiveTests:
    """Return the claims under `edits: die`. `broken:` takes an unchanged test only if it fails."""
    strict = [kill for kill in candidate.kills if kill.pattern.startswith(BROKEN)]
    plain = tuple(kill for kill in candidate.kills if kill not in strict)
    tests = LiveTests(replace(candidate, kills=plain), live, results, before, targets.unborn)
    for kill in strict:
        failing = [
            key for key in targets.claims.keys() - targets.reborn if targets.failures.get(key)
        ]
        tests.dying |= tests.matched_by(kill, failing)
    return tests


def kill_targets(candidate: Candidate, session: Session) -> KillTargets:
    """Return the claims and tests that a candidate's kills apply to.

    Finding them may run tests, so the answer is remembered until the record changes.
    """

    def resolve() -> KillTargets:
        """List the candidate's tests, and resolve its kills against them."""
        if not candidate.kills or (results := list_tests(candidate, session)) is None:
            return KillTargets()
        head = session.store.click_of(state.head)
        before = results_of(head, session.store) if head else Results()
        live = KeptLiveTests(candidate, state.live, results, before)
        live.dying = {}
        return resolve_kills(live, results, SuiteExecutor(candidate, session))

    state = session.state
    key = "killed", candidate.id, state.head, len(state.ended)
    if key not in session.memo:
        session.memo[key] = resolve()
    targets: KillTargets = session.memo[key]
    return targets
