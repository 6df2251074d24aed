"""What a kill hits, where a test can have several versions under one name."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from physics.core.candidate import Kill
from physics.core.claims.commitments import kill_for
from physics.core.review import names_a_finding
from physics.core.test_results import Results, identity_of
from physics.project.comparison.diagnosis import Cause
from physics.project.comparison.earlier import Earlier, EarlierRun, run_all
from physics.project.comparison.record import Record
from physics.project.kept.live_tests import LiveTests
from physics.project.kept.versions import group_by_snapshot
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.targets import SuiteOnSource


@dataclass
class KillTargets:
    claims: dict[str, str] = field(default_factory=dict)
    """Their names, by identity."""
    reborn: set[str] = field(default_factory=set)
    """The identities of claims that fail as they were born, and whose tests pass in the tree."""
    unclicked: list[str] = field(default_factory=list)
    """The names of tests that the default branch has, and that never became claims."""
    unborn: dict[str, str] = field(default_factory=dict)
    """By name, the identities of the tree's failing tests that never became claims."""


def resolve_kills(live: LiveTests, listed: Results, tests: SuiteExecutor) -> KillTargets:
    """Each kill takes only the versions of a test that fail, the default branch's among them.

    If none does, it takes a failing test that is no claim yet; or else the versions that have left
    the tree; or else the tree's own.
    """
    if retired := tests.candidate.retire:
        return KillTargets({identity: live.claims[identity][0].label for identity in retired})
    found, bundle, store = KillTargets(), tests.candidate.bundle, tests.session.store
    tree = SuiteOnSource(tests, bundle.body, Suite.of(bundle), listed.places)
    kills = [kill for kill in tests.candidate.kills if not names_a_finding(kill.pattern)]
    kills = [kill for kill in kills if not kill.pattern.startswith("setting:")]
    record = Record(live, tests)
    main = record.unclicked_tests() if kills else None
    for kill in kills:
        hit = live.matched_by(kill, list(live.claims))
        commitments = [commitment for identity in hit for commitment in live.claims[identity]]
        born = group_by_snapshot(commitments, store) if bundle.keeps_tests else []
        red = {identity_of(each.claims[n]) or "" for each, n in _failing_tests(born, tests)}
        named = [replace(main, names=_matching(kill, main.names))] if main else []
        unclicked = [name for _, name in _failing_tests(named, tests)]
        found.unclicked += unclicked
        if red or unclicked:
            found.claims |= {identity: hit[identity] for identity in red}
            found.reborn |= _passing_identities(red, listed, tree)
            continue
        new = [
            n
            for n in _matching(kill, listed.tests)
            if live.claims.keys().isdisjoint(listed.identities(n))
        ]
        new = [name for name in new if name not in live.killed and name not in record.failing]
        if new and (unborn := list(filter(tree.run(new).failed, new))):
            found.unborn |= {name: listed.tests[name][1] for name in unborn}
        else:
            found.claims |= {i: hit[i] for i in hit if i not in listed.names} or hit
    return found


def _matching(kill: Kill, names: Iterable[str]) -> list[str]:
    return [name for name in names if kill_for(name, [kill])]


def _failing_tests(groups: Iterable[Earlier], tests: SuiteExecutor) -> list[tuple[Earlier, str]]:
    run_all(runs := [EarlierRun(each, tests) for each in groups if each.names], tests)
    return [
        (run.earlier, name)
        for run in runs
        for name, why in run.diagnose(
            run.not_passed(), run.earlier.bundle.body, is_settled=True
        ).items()
        if why.cause in (Cause.BROKEN, Cause.INHERITED)
    ]


def _passing_identities(
    identities: Iterable[str], listed: Results, tree: SuiteOnSource
) -> set[str]:
    names = {listed.names[each]: each for each in identities if each in listed.names}
    return {names[name] for name in filter(tree.run(names).passed, names)} if names else set()
