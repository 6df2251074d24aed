"""Deciding what a kill applies to, since a test can have several versions under one name."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from physics.core.bundle import Files
from physics.core.candidate import Kill
from physics.core.claims.commitments import BROKEN, Unmet, kill_for
from physics.core.review import names_a_finding
from physics.core.test_results import Results, identity_of
from physics.project.comparison.diagnosis import Cause
from physics.project.comparison.earlier import EarlierRun, EarlierTests, group_by_snapshot, run_all
from physics.project.comparison.record import Record
from physics.project.kept.live_tests import LiveTests
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.targets import SuiteOnSource

_FAILING = (Cause.BROKEN, Cause.INHERITED)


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
    failures: dict[str, str] = field(default_factory=dict)
    """This has the failure of each test that ran, or "" if it passed. See `failures_of`."""

    def with_failures(self, unmet: Unmet) -> Unmet:
        """Return a dying test with the failure of each of its versions that ran."""
        keys = [identity_of(claim) or "" for claim in unmet.commitments] or [unmet.label]
        ran = {key: self.failures[key] for key in keys if key in self.failures}
        return replace(unmet, failures=ran)


def resolve_kills(live: LiveTests, listed: Results, executor: SuiteExecutor) -> KillTargets:
    """Return what a candidate's kills apply to, taking each in its narrowest sense.

    A kill takes only the failing versions of a test, including the default branch's. If none fails,
    a `broken:` pattern takes nothing. Any other takes a failing test that is not a claim yet; or
    else the kept versions; or else the current version. To see which fail, this runs the tests that
    the kills match. A candidate that retires claims takes exactly those, and runs only those that
    a revert broke, since the others have passed on its files.
    """
    if retired := executor.candidate.retire:
        names = {identity: live.claims[identity][0].label for identity in retired}
        broken = [claim for key in executor.candidate.reverted for claim in live.claims[key]]
        failures = (
            failures_of(group_by_snapshot(broken, executor.session.store), executor)
            if broken
            else {}
        )
        return KillTargets(names, failures=dict.fromkeys(retired, "") | failures)
    bundle, store = executor.candidate.bundle, executor.session.store
    kills = [kill for kill in executor.candidate.kills if not names_a_finding(kill.pattern)]
    if not (kills := [kill for kill in kills if not kill.pattern.startswith("setting:")]):
        return KillTargets()
    current = SuiteOnSource(executor, bundle.body, Suite.of(bundle), listed.case_positions)
    record = Record(live, executor)
    matches = {kill: live.matched_by(kill, list(live.claims)) for kill in kills}
    identities = dict.fromkeys(identity for matched in matches.values() for identity in matched)
    groups = group_by_snapshot((one for key in identities for one in live.claims[key]), store)
    on_default_branch: list[str] = []
    if default_branch := record.unclicked_tests():
        on_default_branch = [name for name in default_branch.names if kill_for(name, kills)]
        groups.append(replace(default_branch, names=on_default_branch))
    found = KillTargets(failures=failures_of(groups, executor))
    for kill, matched in matches.items():
        is_strict = kill.pattern.startswith(BROKEN)
        # Under `edits: die`, which tests a plain pattern takes does not depend on their outcomes.
        failing = set(
            filter(found.failures.get, matched if bundle.keeps_tests or is_strict else ())
        )
        reborn = _passing_identities(failing, listed, current)
        if is_strict and record.head:
            stale = _failing_on(record.head.bundle.body, reborn, live, executor)
            failing, reborn = failing - stale, reborn - stale
        unclicked = list(filter(found.failures.get, _matching(kill, on_default_branch)))
        found.unclicked += unclicked
        if failing or unclicked or is_strict:
            found.claims |= {identity: matched[identity] for identity in failing}
            found.reborn |= reborn
            continue
        new = [
            name
            for name in _matching(kill, listed.tests)
            if live.claims.keys().isdisjoint(listed.identities(name))
        ]
        new = [name for name in new if name not in live.killed and name not in record.failing]
        result = current.run(new) if new else None
        if result and (unborn := list(filter(result.failed, new))):
            found.unborn |= {name: listed.tests[name][1] for name in unborn}
            found.failures |= {name: result.why(name) for name in unborn}
        else:
            kept = {claim: name for claim, name in matched.items() if claim not in listed.names}
            found.claims |= kept or matched
    return found


def _matching(kill: Kill, names: Iterable[str]) -> list[str]:
    """Return those of the names that a kill's pattern matches."""
    return [name for name in names if kill_for(name, [kill])]


def failures_of(groups: Iterable[EarlierTests], executor: SuiteExecutor) -> dict[str, str]:
    """Run groups of earlier tests on the candidate, and return each one's failure, or "" if none.

    A claim is listed under its identity, and any other test under its name.
    """
    runs = [EarlierRun(earlier, executor) for earlier in groups if earlier.names]
    run_all(runs, executor)
    failures = {}
    for run in runs:
        diagnoses = run.diagnose(run.not_passed(), run.earlier.bundle.body, is_settled=True)
        for name in run.earlier.names:
            claim = run.earlier.claims.get(name)
            has_failed = name in diagnoses and diagnoses[name].cause in _FAILING
            failures[(claim and identity_of(claim)) or name] = run.why(name) if has_failed else ""
    return failures


def _failing_on(
    source: Files, identities: Iterable[str], live: LiveTests, executor: SuiteExecutor
) -> set[str]:
    """Return those of some claims that do not pass on a source, among the files of their birth.

    Those files may have stopped working long ago, which is not the doing of today's change.
    """
    claims = [claim for identity in identities for claim in live.claims[identity]]
    failing = set()
    for earlier in group_by_snapshot(claims, executor.session.store) if claims else ():
        (result,) = earlier.on(source, executor).run("control", earlier.names)
        born = earlier.claims.items()
        failing |= {identity_of(claim) or "" for name, claim in born if not result.passed(name)}
    return failing


def _passing_identities(
    identities: Iterable[str], listed: Results, current: SuiteOnSource
) -> set[str]:
    """Return those of the identities that a current test has, if that test passes."""
    names = {
        listed.names[identity]: identity for identity in identities if identity in listed.names
    }
    return {names[name] for name in filter(current.run(names).passed, names)} if names else set()
