"""Deciding what a kill applies to, since a test can have several versions under one name."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from physics.core.candidate import Kill
from physics.core.claims.commitments import kill_for
from physics.core.review import names_a_finding
from physics.core.test_results import Results, identity_of
from physics.project.comparison.diagnosis import Cause
from physics.project.comparison.earlier import EarlierRun, EarlierTests, group_by_snapshot, run_all
from physics.project.comparison.record import Record
from physics.project.kept.live_tests import LiveTests
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.targets import SuiteOnSource


@dataclass
class KillTargets:
    """The claims and tests that a candidate's kills apply to."""

    claims: dict[str, str] = field(default_factory=dict)
    """This has the name of each claim that dies, by identity."""
    reborn: set[str] = field(default_factory=set)
    """These claims fail as they were born, while their current tests pass."""
    unclicked: list[str] = field(default_factory=list)
    """The default branch has these tests, and they never became claims."""
    unborn: dict[str, str] = field(default_factory=dict)
    """This has, by name, the identity of each failing current test that never became a claim."""


def resolve_kills(live: LiveTests, listed: Results, executor: SuiteExecutor) -> KillTargets:
    """Return what a candidate's kills apply to, taking each in its narrowest sense.

    A kill takes only the failing versions of a test, including the default branch's. If none fails,
    it takes a failing test that is not a claim yet; or else the kept versions; or else the current
    version. To see which fail, this runs the tests that the kills match. A candidate that retires
    claims takes exactly those, and runs nothing.
    """
    if retired := executor.candidate.retire:
        return KillTargets({identity: live.claims[identity][0].label for identity in retired})
    found = KillTargets()
    bundle, store = executor.candidate.bundle, executor.session.store
    current = SuiteOnSource(executor, bundle.body, Suite.of(bundle), listed.case_positions)
    kills = [kill for kill in executor.candidate.kills if not names_a_finding(kill.pattern)]
    kills = [kill for kill in kills if not kill.pattern.startswith("setting:")]
    record = Record(live, executor)
    default_branch = record.unclicked_tests() if kills else None
    for kill in kills:
        matched = live.matched_by(kill, list(live.claims))
        commitments = [commitment for identity in matched for commitment in live.claims[identity]]
        born = group_by_snapshot(commitments, store) if bundle.keeps_tests else []
        failing = {
            identity_of(earlier.claims[name]) or ""
            for earlier, name in _failing_tests(born, executor)
        }
        named = []
        if default_branch:
            named.append(replace(default_branch, names=_matching(kill, default_branch.names)))
        unclicked = [name for _, name in _failing_tests(named, executor)]
        found.unclicked += unclicked
        if failing or unclicked:
            found.claims |= {identity: matched[identity] for identity in failing}
            found.reborn |= _passing_identities(failing, listed, current)
            continue
        new = [
            name
            for name in _matching(kill, listed.tests)
            if live.claims.keys().isdisjoint(listed.identities(name))
        ]
        new = [name for name in new if name not in live.killed and name not in record.failing]
        if new and (unborn := list(filter(current.run(new).failed, new))):
            found.unborn |= {name: listed.tests[name][1] for name in unborn}
        else:
            kept = {claim: name for claim, name in matched.items() if claim not in listed.names}
            found.claims |= kept or matched
    return found


def _matching(kill: Kill, names: Iterable[str]) -> list[str]:
    """Return those of the names that a kill's pattern matches."""
    return [name for name in names if kill_for(name, [kill])]


def _failing_tests(
    groups: Iterable[EarlierTests], executor: SuiteExecutor
) -> list[tuple[EarlierTests, str]]:
    """Run groups of earlier tests on the candidate, and return each failing test with its group."""
    runs = [EarlierRun(earlier, executor) for earlier in groups if earlier.names]
    run_all(runs, executor)
    failing = []
    for run in runs:
        diagnoses = run.diagnose(run.not_passed(), run.earlier.bundle.body, is_settled=True)
        for name, diagnosis in diagnoses.items():
            if diagnosis.cause in (Cause.BROKEN, Cause.INHERITED):
                failing.append((run.earlier, name))
    return failing


def _passing_identities(
    identities: Iterable[str], listed: Results, current: SuiteOnSource
) -> set[str]:
    """Return those of the identities that a current test has, if that test passes."""
    names = {
        listed.names[identity]: identity for identity in identities if identity in listed.names
    }
    return {names[name] for name in filter(current.run(names).passed, names)} if names else set()
