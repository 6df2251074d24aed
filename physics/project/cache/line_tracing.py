"""Having a click's second run watch the changed lines, which spares `plays-fair` a third run."""

from collections.abc import Sequence
from functools import reduce

from physics.core.encoding import Json
from physics.core.test_results import FAILED, PASSED, Results
from physics.core.trace import Trace
from physics.execution.protocol import Reply
from physics.project.cache.entries import Memory
from physics.project.cache.plans import Plan, Way
from physics.project.comparison.change import Change
from physics.project.comparison.reruns import MOST_RERUN
from physics.project.runs.executor import Suite, Tests
from physics.project.runs.instrumentation import Probe, Probed


def probes_for(tests: Tests, since: Memory | None) -> dict[str, Json]:
    """For a run of the tests that a change `since` a memory can reach; or of all, if None."""
    store, bundle = tests.session.store, tests.candidate.bundle
    if (click := store.click_of(tests.candidate.parent)) is None:
        return {}
    parent = store.bundle(click["bundle"])
    if not parent.project or (
        since and (since.source, since.derive) != (parent.body, parent.derive)
    ):
        return {}
    lines = {path: sorted(its) for path, its in Change(parent, tests).lines.items()}
    return {
        "watch": {"tests": [], "lines": lines, "loading": True, "in_passing": True},
        "sense": {"tests": sorted(bundle.derive), "hide": False},
    }


def unspoiled(
    replies: Sequence[list[Reply]], way: Way, plan: Plan, memory: Memory, tests: Tests
) -> list[Reply]:
    """The second run; or one in its place, if a test failed because it was watched.

    That must happen again, and not without the watching, so that a flaky test gets no other try.
    """
    first, second = map(_red, replies)
    if first is None or second == first or not first.isdisjoint(memory.results.having(PASSED)):
        return replies[1]
    if second is not None:
        bundle, odd = tests.candidate.bundle, sorted(first ^ second)[:MOST_RERUN]
        alone = Probe(tests, bundle.body, Suite.of(bundle), memory.results.places)
        watched, plain = alone.run(odd, None, **way.probes), alone.run(odd)
        if all(watched.passed(name) == plain.passed(name) for name in odd):
            return replies[1]
    return plan.carry_out([Way(way.backwards)], memory, tests)[0]


def watched_in(first: Sequence[Reply], second: Sequence[Reply]) -> Probed | None:
    """None unless each part of the second run was watched, and it went as the first did."""
    parts = list(map(_probed, second)) if _red(first) == _red(second) else []
    is_watched = all("watch" in part.answers and "sense" in part.answers for part in parts)
    return reduce(Probed.joined, parts) if parts and is_watched else None


def _red(replies: Sequence[Reply]) -> set[str] | None:
    """None if the run did not get through."""
    found: set[str] = set()
    for reply in replies:
        if (results := _probed(reply).results) is None:
            return None
        found.update(results.errors, results.having(FAILED))
    return found


def _probed(reply: Reply) -> Probed:
    trace = Trace.decode(reply.answers[0]) if reply.answers and reply.answers[0] else Trace()
    return Probed.of({"out": trace.out, "said": {}}) if Results.of(trace) else Probed()
