"""Turning a comparison's failures into the deltas of a press or a click."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from physics.core.bundle import COMPLETES
from physics.core.causes import causes_of, key_lines, reading_order
from physics.core.delta import Delta, Departure
from physics.core.ids import hash_value
from physics.core.test_results import Results, identity_of
from physics.core.words import pluralize
from physics.project.comparison.verdicts import Failure
from physics.project.kept.edits import Edit, Edits, Side
from physics.project.kept.live_tests import LiveTests
from physics.project.kept.versions import describe_kept_claim
from physics.project.runs.suite_run import SUITE_SCENARIO, SuiteRun

MOST_HISTORIES = 50
"""The history of so many failing kept claims is looked up. One change can break thousands."""

_AS_IT_WAS = "As it was in the earlier revision, {} does not pass on this source."
_AS_BORN = "As it was when it became a claim, {} does not pass on this source."
_DISARMED = "It passes among the current tests, so some other file disarms it."
_NO_CLAIM = "This test is not a claim yet. It is new, or was edited, or did not fail before."


def deltas_of(failures: Sequence[Failure], run: SuiteRun, live: LiveTests) -> Iterator[Delta]:
    """Yield a delta for each failing test, and one for each reason that test files do not load.

    The current tests of a file that does not load get no delta of their own.
    """
    results = run.results or Results()
    unloaded = Counter[str]()
    named = []
    for failure in failures:
        name, claim, earlier = failure.name, failure.claim, failure.earlier
        collector = name if name in results.errors else results.collection_error_for(name)
        if collector and not earlier and name not in results.tests:
            unloaded[collector] += bool(claim)
        elif earlier and claim and earlier.birth:
            named.append((live.name(identity_of(claim) or ""), failure))
        else:
            named.append((name, failure))
    named.sort(key=lambda pair: reading_order(pair[0]))
    edits = _edits_of([failure for _, failure in named], run)
    signs = [
        [(bool(failure.earlier), sign) for sign in edit.signs(failure.name, failure.why)]
        for (_, failure), edit in zip(named, edits, strict=True)
    ]
    causes = causes_of(signs, [name for name, _ in named])
    described: set[str] = set()
    for number, (name, failure) in enumerate(named):
        cause, claim = causes[number], failure.claim
        is_described = number < MOST_HISTORIES or (
            cause not in described and len(described) < MOST_HISTORIES
        )
        described.add(cause)
        opening, ending = _context(name, failure, edits[number] if is_described else None, run)
        detail, brief = (
            indent("\n".join(filter(None, [opening, why, ending])), "  ").lstrip()
            for why in (failure.why, key_lines(failure.why))
        )
        yield Delta(
            name,
            Departure.UNSTABLE if failure.is_unstable else Departure.CONTRADICTION,
            detail,
            hash_value("claim", claim.value) if claim else None,
            SUITE_SCENARIO.id,
            run.trace_id,
            kept=failure.earlier is not None,
            cause=cause,
            brief=brief,
        )
    yield from _load_deltas(unloaded, run.result.explanations)


def _edits_of(failures: Sequence[Failure], run: SuiteRun) -> list[Edit]:
    """Return what became of each failure's test. Nothing has become of a current test."""
    now = Side(run.candidate.bundle, (run.results or Results()).tests)
    by_snapshot: dict[str, Edits] = {}
    edits = []
    for failure in failures:
        if (earlier := failure.earlier) is None:
            edits.append(Edit("", "", failure.name))
            continue
        if earlier.bundle.id not in by_snapshot:
            then = Side(earlier.bundle, earlier.suite.tests)
            by_snapshot[earlier.bundle.id] = Edits(then, now, run.session.store)
        edits.append(by_snapshot[earlier.bundle.id].of(failure.name))
    return edits


def _context(name: str, failure: Failure, edit: Edit | None, run: SuiteRun) -> tuple[str, str]:
    """Return the text that goes before a failure's message, and the text that goes after it.

    With no `edit`, nothing is said of the test's history.
    """
    claim, earlier = failure.claim, failure.earlier
    if not earlier:
        return "", "" if claim else _NO_CLAIM
    changes = edit.describe(failure.name) if edit else ""
    if claim and earlier.birth:
        history = describe_kept_claim(claim, earlier.birth, run.session.store) if edit else ""
        return "", f"{history}\n{changes}".strip()
    if earlier.claims:
        return _AS_BORN.format(name), f"{_DISARMED}\n{changes}".strip()
    return _AS_IT_WAS.format(name), changes


def _load_deltas(unloaded: Counter[str], explanations: Mapping[str, str]) -> Iterator[Delta]:
    """Yield the deltas of files that do not load. `unloaded` counts the claims in each file."""
    causes = {
        explanations.get(path, "").rpartition("\n")[2]: path for path in sorted(unloaded)[::-1]
    }
    for collector in causes.values():  # Files that fail with the same error share one delta.
        lost = f"{pluralize(unloaded.total(), 'claim')} did not run; " if unloaded.total() else ""
        why = explanations.get(collector, "")
        detail, brief = (
            f"{lost}{collector} does not load\n{indent(text, '  ')}"
            for text in (why, key_lines(why))
        )
        yield Delta(COMPLETES, Departure.UNLOADED, detail, brief=brief)
