"""Telling a regression from a flaky test, by running the red ones again on both sides."""

from collections.abc import Mapping
from itertools import count
from time import perf_counter
from typing import NamedTuple

from physics.data.candidate import Candidate
from physics.data.ids import short
from physics.data.state import Kind
from physics.data.suite import PASSED, Results
from physics.engine.claim_cache import ClaimCache
from physics.engine.recording import record_contacts
from physics.engine.session import Session
from physics.evaluators.suites import order
from physics.evaluators.suites.runs import Reruns, SuiteTrial, results_of

ROUNDS = 4
"""On each side. The worst case, a test that fails half of the time, gets past both once in 256."""

MORE_ROUNDS = 32
"""On the parent, for a test that has been seen to pass on the candidate too."""

ROUNDS_S = 20
"""No more rounds begin on one side after this long."""

MOST_RERUN = 20
"""One regression among these settles the matter. If all are flaky, the rest are taken to be."""

_PAIR = 2


class Flakes(NamedTuple):
    flaky: set[str]
    """The identities of tests whose failure is not the candidate's doing."""
    unstable: set[str]
    """Those of tests that vary on the candidate alone."""
    after: dict[str, str]
    """For a test that fails only after some others: a sentence that names them."""


def find_flakes(
    red: Mapping[str, str],
    suite: Results,
    candidate: Candidate,
    claim_cache: ClaimCache,
    session: Session,
) -> Flakes:
    """`red` has the name of each failed test, by identity."""
    salt, reruns = short(candidate.id), Reruns(candidate, suite.places, session)
    tried = dict(sorted(red.items(), key=lambda pair: pair[1])[:MOST_RERUN])
    varying, after = vary_alone(tried, suite, reruns, salt)
    parent, before = _parent(candidate, session)
    if parent is None or parent.bundle.id == candidate.bundle.id:
        return Flakes(set(red) if varying == tried.keys() else varying, set(), after)
    theirs = {identity: before.names[identity] for identity in tried if identity in before.names}
    reruns = Reruns(parent, before.places, session)
    seen = _outcomes(reruns, {i: n for i, n in theirs.items() if i not in after}, salt, ROUNDS)
    suspects = {i: name for i, name in theirs.items() if i in varying and all(seen[i])}
    for identity, more in _outcomes(reruns, suspects, f"{salt}+", MORE_ROUNDS).items():
        seen[identity] |= more
    flaky = {identity for identity in seen if len(seen[identity]) > 1}
    if unsure := {i: name for i, name in theirs.items() if i in after or seen[i] == {False}}:
        flaky.update(_red_in_company(parent, unsure, before, claim_cache, session))
    return Flakes(set(red) if flaky == tried.keys() else flaky, varying - flaky, after)


def vary_alone(
    red: Mapping[str, str], suite: Results, reruns: Reruns, salt: str
) -> tuple[set[str], dict[str, str]]:
    """Run failed tests by themselves. Return those that vary, and `Flakes.after`."""
    seen = _outcomes(reruns, red, salt, ROUNDS)
    steady = {key: red[key] for key in seen if seen[key] == {True}}
    after = {}
    if steady and (found := order.spoilers(next(iter(steady.values())), suite, reruns, salt)):
        trial = reruns.run(f"{salt} all", [*found, *steady.values()]) if len(steady) > 1 else None
        spoiled = (key for key, name in steady.items() if not (trial and any(trial.passes(name))))
        after = dict.fromkeys(spoiled, order.explanation(found))
        after |= dict.fromkeys(steady.keys() - after.keys(), "It passes alone.")
    return {key for key in seen if any(seen[key]) and key not in after}, after


def _outcomes(
    reruns: Reruns, names: Mapping[str, str], salt: str, most: int
) -> dict[str, set[bool]]:
    """For each identity, whether it passed: both answers, if it varies."""
    seen: dict[str, set[bool]] = {identity: set() for identity in names}
    deadline = perf_counter() + ROUNDS_S
    for done in count(0, _PAIR):
        if done >= most or perf_counter() > deadline or all(len(s) > 1 for s in seen.values()):
            break
        trial = reruns.run(f"{salt} {done}", *[names.values()] * _PAIR)
        for identity, name in names.items():
            seen[identity].update(trial.passes(name))
    return seen


def _red_in_company(
    parent: Candidate,
    names: Mapping[str, str],
    before: Results,
    claim_cache: ClaimCache,
    session: Session,
) -> list[str]:
    """A test that never passes alone may only need the others. So the parent's suite runs whole."""
    with session.without_cache():
        trial = SuiteTrial(parent, claim_cache, session, attempt=1, out=before.left_out)
    trial.attempts[0].uncached.update(trial.attempts[0].traces)
    record_contacts(trial, session)
    runs = trial.runs() or [Results()]
    return [i for i in names if any(r.outcome(r.names.get(i, "")) != PASSED for r in runs)]


def _parent(candidate: Candidate, session: Session) -> tuple[Candidate | None, Results]:
    store = session.store
    for click in store.about(Kind.SHA_TRANSITION, candidate.parent or "", limit=1):
        if (bundle := store.bundle(click["bundle"])).project:
            (hatch,) = store.about(Kind.HATCH, click["candidate"], limit=1)
            return Candidate.from_entry(hatch.fields, bundle), results_of(click, store)
    return None, Results()
