"""Track the failing tests that a loop must fix, which must pass as they were when it began."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import indent

from physics.core.bundle import Bundle
from physics.core.candidate import Kill
from physics.core.claims.commitments import kill_for, nearest_label
from physics.core.delta import Delta, Departure
from physics.core.encoding import decode
from physics.core.errors import Refusal
from physics.core.results import Pressed
from physics.core.state import Entry, Kind
from physics.core.storage.store import Store
from physics.core.test_results import FAILED, PASSED, Results, is_under
from physics.engine.evaluators import WrappingEvaluator
from physics.engine.recording import with_deltas
from physics.engine.session import Session
from physics.project.comparison.earlier import EarlierTests
from physics.project.runs.executor import SuiteExecutor
from physics.project.runs.recorded import places_that_vary, results_in, results_of


def awaited_patterns(patterns: Sequence[str]) -> tuple[str, ...]:
    """Return patterns for the tests that may fail in a loop: those named, and all within them."""
    plain = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    return tuple(pattern + rest for pattern in plain for rest in ("", "::*", "/*"))


class UntilTests:
    """The tests that `--until` names. Each of `names` is a test, or a file that did not load."""

    def __init__(self, patterns: Sequence[str], start: Entry, store: Store) -> None:
        """Find the tests that the patterns name, among the results of the click `start`.

        Refuse a pattern that names no test which passed or failed, and any pattern outside an
        adopted project.
        """
        self._bundle = store.bundle(start["bundle"])
        if patterns and not self._bundle.project:
            hint = "In a bundle, a failing scenario leaves no head to start from. Leave it out."
            raise Refusal("--until is for the tests of an adopted project.", hint)
        self._at_start = results_of(start, store) if patterns else Results()
        self._places = places_that_vary(start, store) if patterns else {}
        self.names = sorted(
            {name for pattern in patterns for name in self._matching_tests(pattern)}
        )

    def _matching_tests(self, pattern: str) -> list[str]:
        """Return the tests that a pattern names. Refuse if none of them passed or failed."""
        at_start = self._at_start
        pattern = pattern.removeprefix("./").rstrip("/")
        kills = [Kill(pattern, "")]  # A pattern matches tests in the way that `--kill` does.
        known = [*at_start.tests, *at_start.errors]
        found = [name for name in known if kill_for(name, kills) or is_under(name, pattern)]
        if not found and (unloaded := at_start.collection_error_for(pattern)):
            found = [unloaded]
        if not found:
            raise Refusal(f"--until {pattern} matches no test.", nearest_label(pattern, known))
        wanted = [
            n for n in found if n in at_start.errors or at_start.outcome(n) in (FAILED, PASSED)
        ]
        if not wanted:
            cause = f"--until {pattern} matches only tests that do not count: {found[0]} is"
            raise Refusal(
                f"{cause} {at_start.outcome(found[0])}.", "Let it run and fail, then loop."
            )
        return wanted

    def failing(self, click: Entry, store: Store) -> list[str]:
        """Return the goal's tests and files that failed to pass in either run of a click."""
        runs = [results_of(click, store, run) for run in (0, -1)] if self.names else []
        return [
            name for name in self.names if not all(self._passes(name, results) for results in runs)
        ]

    def _current_names(self, name: str, results: Results) -> list[str]:
        """Return what one of the goal's tests is now called, or the tests in one of its files."""
        if name in self._at_start.tests:
            identities = self._at_start.identities(name)
            return [results.names[i] for i in identities if i in results.names][:1]
        return [test for test in results.tests if is_under(test, name)]

    def _passes(self, name: str, results: Results) -> bool:
        """Return whether a goal's test passed. For a file, one must pass and none may fail."""
        outcomes = {results.outcome(test) for test in self._current_names(name, results)}
        return PASSED in outcomes and FAILED not in outcomes

    def deltas(self, pressed: Pressed, session: Session) -> Iterator[Delta]:
        """Yield a delta for each goal test that was edited, or passes only with edited helpers.

        The candidate must be otherwise green.
        """
        assert pressed.table is not None, "it is green"
        store, bundle = session.store, pressed.candidate.bundle
        results = results_in(pressed.table, store, session.traces)
        passing = []
        parent = store.click_of(pressed.candidate.parent)
        for name in self.failing(parent, store) if parent else ():
            if self._is_edited(name, bundle, results):
                yield _delta(
                    name, "It is a goal of this loop, and it or what it reaches was edited."
                )
            elif name in self._at_start.tests:
                if self._passes(name, results):
                    passing.append(name)
            else:
                passing += [
                    t for t in self._current_names(name, results) if results.outcome(t) == PASSED
                ]
        if passing and (bundle.derive, bundle.entry) != (self._bundle.derive, self._bundle.entry):
            earlier = EarlierTests(self._bundle, passing, self._at_start, self._places)
            executor = SuiteExecutor(pressed.candidate, session)
            run = earlier.on(bundle.body, executor).target.run(passing)
            for name in (name for name in passing if not run.passed(name)):
                cause = "It passes only with other test files than it had. With those:"
                yield _delta(name, f"{cause}\n{indent(run.why(name), '  ')}")

    def _is_edited(self, name: str, bundle: Bundle, results: Results) -> bool:
        """Return whether a test or a file of the goal has changed since the loop began."""
        if name in self._at_start.tests:
            return not self._current_names(name, results) and not results.collection_error_for(name)
        then, now = (
            {p: f for p, f in b.derive.items() if is_under(p, name) or p == name}
            for b in (self._bundle, bundle)
        )
        return then != now or self._at_start.shared != results.shared

    def failure_messages(self, click: Entry, store: Store) -> dict[str, str]:
        """Return the runner's message for each test that failed in a click."""
        contacts = store.entries_with(Kind.CONTACT, "table", click["table"]) if self.names else []
        blobs = next(filter(None, (contact["blobs"] for contact in contacts)), ())
        return {name: why for blob in blobs for name, why in decode(store.object(blob)).items()}


@dataclass(frozen=True)
class GuardedEvaluator(WrappingEvaluator):
    """An evaluator that also objects when a goal's tests are edited instead of fixed."""

    until: UntilTests

    def add_deltas(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        """Add the deltas of the goal's tests to a green result."""
        found = list(self.until.deltas(pressed, session)) if pressed.table else []
        return with_deltas(pressed, found, session)


def guarded_session(until: UntilTests, session: Session) -> Session:
    """Return a session whose clicks also guard the goal's tests."""
    if not until.names:
        return session
    return replace(
        session, evaluator_for=lambda bundle: GuardedEvaluator(session.evaluator_for(bundle), until)
    )


def _delta(name: str, detail: str) -> Delta:
    """Return a delta that cites one of the goal's tests."""
    return Delta(name, Departure.CONTRADICTION, detail)
