"""Turning a comparison's failures into the deltas of a press or a click."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from physics.core.bundle import COMPLETES
from physics.core.delta import Delta, Departure
from physics.core.ids import hash_value
from physics.core.test_results import Results, identity_of
from physics.core.words import pluralize
from physics.project.comparison.verdicts import Failure
from physics.project.kept.live_tests import LiveTests
from physics.project.kept.versions import describe_kept_claim
from physics.project.runs.suite_run import SUITE_SCENARIO, SuiteRun

MOST_HISTORIES = 50
"""The history of so many failing kept claims is looked up. One change can break thousands."""

_AS_IT_WAS = "As it was in the earlier revision, {} does not pass on this source.\n{}"
_AS_BORN = (
    "As it was when it became a claim, {} does not pass on this source.\n{}\n"
    "It passes among the current tests, so some other file disarms it."
)
_NO_CLAIM = "This test is not a claim yet. It is new, or was edited, or did not fail before."


def deltas_of(failures: Sequence[Failure], run: SuiteRun, live: LiveTests) -> Iterator[Delta]:
    """Yield a delta for each failing test, and one for each reason that test files do not load.

    The current tests of a file that does not load get no delta of their own.
    """
    trace = run.trace_id
    results = run.results or Results()
    unloaded = Counter[str]()
    histories = 0
    for failure in failures:
        name, claim, earlier, why = failure.name, failure.claim, failure.earlier, failure.why
        collector = name if name in results.errors else results.collection_error_for(name)
        if collector and not earlier and name not in results.tests:
            unloaded[collector] += bool(claim)
            continue
        if earlier and claim and earlier.birth:
            name = live.name(identity_of(claim) or "")
            histories += 1
            if histories <= MOST_HISTORIES:
                now, store = run.candidate.bundle, run.session.store
                why += f"\n{describe_kept_claim(claim, earlier.birth, name, now, store)}"
        elif earlier:
            why = (_AS_BORN if earlier.claims else _AS_IT_WAS).format(name, why)
        elif not claim:
            why += f"\n{_NO_CLAIM}"
        yield Delta(
            name,
            Departure.UNSTABLE if failure.is_unstable else Departure.CONTRADICTION,
            indent(why, "  ").lstrip(),
            hash_value("claim", claim.value) if claim else None,
            SUITE_SCENARIO.id,
            trace,
            kept=earlier is not None,
        )
    yield from _load_deltas(unloaded, run.result.explanations)


def _load_deltas(unloaded: Counter[str], explanations: Mapping[str, str]) -> Iterator[Delta]:
    """Yield the deltas of files that do not load. `unloaded` counts the claims in each file."""
    causes = {
        explanations.get(path, "").rpartition("\n")[2]: path for path in sorted(unloaded)[::-1]
    }
    for collector in causes.values():  # Files that fail with the same error share one delta.
        lost = f"{pluralize(unloaded.total(), 'claim')} did not run; " if unloaded.total() else ""
        why = indent(explanations.get(collector, ""), "  ")
        yield Delta(COMPLETES, Departure.UNLOADED, f"{lost}{collector} does not load\n{why}")
