"""Telling a regression from a flaky test, by running the red ones again on both sides."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from physics.data.candidate import Candidate
from physics.data.ids import short
from physics.data.suite import PASSED, Results
from physics.engine.recording import record_contacts
from physics.engine.session import Session
from physics.evaluators.suites.clicked import results_of
from physics.evaluators.suites.compiled import compiled_changes
from physics.evaluators.suites.reruns import MOST_RERUN, Reruns
from physics.evaluators.suites.tests import Suite, Tests
from physics.hatch import hatched

MORE_ROUNDS = 32
"""On the parent, for a test that has been seen to pass on the candidate too."""


@dataclass(frozen=True)
class Flakes:
    flaky: set[str] = field(default_factory=set)
    """The identities of tests whose failure is not the candidate's doing."""
    unstable: set[str] = field(default_factory=set)
    """Those of tests that vary on the candidate alone."""
    after: dict[str, str] = field(default_factory=dict)
    """For a test that fails only after some others: a sentence that names them."""


def find_flakes(
    red: Mapping[str, str], results: Results, candidate: Candidate, session: Session
) -> Flakes:
    """`red` has the name of each failed test, by identity."""

    def reruns(of: Candidate, its: Results) -> Reruns:
        source, suite = of.bundle.body, Suite.of(of.bundle)
        mine, theirs = ((b.needs, b.budgets, b.project) for b in (candidate.bundle, of.bundle))
        tests = Tests(candidate if mine == theirs else of, session)  # whose workers are warm
        return Reruns(tests, source, suite, its.places, short(candidate.id))

    tried = dict(sorted(red.items(), key=lambda pair: pair[1])[:MOST_RERUN])
    varying, after = reruns(candidate, results).study(tried, results)
    parent, before = _parent(candidate, session)
    if parent is None or parent.bundle.id == candidate.bundle.id:
        return Flakes(set(red) if varying == tried.keys() else varying, set(), after)
    theirs = {identity: before.names[identity] for identity in tried if identity in before.names}
    seen = reruns(parent, before).outcomes({i: n for i, n in theirs.items() if i not in after})
    suspects = {i: name for i, name in theirs.items() if i in varying and all(seen[i])}
    for identity, more in reruns(parent, before).outcomes(suspects, MORE_ROUNDS).items():
        seen[identity] |= more
    flaky = {identity for identity in seen if len(seen[identity]) > 1}
    if unsure := [i for i in theirs if i in after or seen[i] == {False}]:
        flaky.update(_red_in_the_whole_suite(unsure, parent, before, session))
    return Flakes(set(red) if flaky == tried.keys() else flaky, varying - flaky, after)


def _red_in_the_whole_suite(
    identities: Iterable[str], parent: Candidate, before: Results, session: Session
) -> list[str]:
    """A test that never passes alone may only need the others."""
    tests = Tests(parent, session.with_options(cache=False))
    run = tests.run(parent.bundle.body, Suite.of(parent.bundle), out=before.left_out)
    run.never_cache()
    record_contacts(run)
    now = run.results or Results()
    return [each for each in identities if now.outcome(now.names.get(each, "")) != PASSED]


def _parent(candidate: Candidate, session: Session) -> tuple[Candidate | None, Results]:
    store = session.store
    click = store.click_of(candidate.parent)
    if click and (parent := hatched(click["candidate"], store=store)).bundle.project:
        is_comparable = not compiled_changes(parent.bundle, candidate.bundle)
        return (parent, results_of(click, store)) if is_comparable else (None, Results())
    return None, Results()
