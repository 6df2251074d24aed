"""The failing tests that a loop is to mend. They must pass as they were when it began."""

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
from physics.engine.recording import with_deltas
from physics.engine.session import Session
from physics.engine.stricter import WrappingEvaluator
from physics.project.comparison.earlier import Earlier
from physics.project.runs.executor import SuiteExecutor
from physics.project.runs.recorded import places_that_vary, results_in, results_of


def awaited_by(patterns: Sequence[str]) -> tuple[str, ...]:
    """Return patterns for the tests that may fail in a loop: those named, and all within them."""
    plain = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    return tuple(pattern + rest for pattern in plain for rest in ("", "::*", "/*"))


class Until:
    """Each of `names` is a test, or a file of tests that did not load."""

    def __init__(self, patterns: Sequence[str], start: Entry, store: Store) -> None:
        self._bundle = store.bundle(start["bundle"])
        if patterns and not self._bundle.project:
            hint = "In a bundle, a failing scenario leaves no head to start from. Leave it out."
            raise Refusal("--until is for the tests of an adopted project.", hint)
        self._then = results_of(start, store) if patterns else Results()
        self._places = places_that_vary(start, store) if patterns else {}
        self.names = sorted({name for each in patterns for name in self._named(each)})

    def _named(self, pattern: str) -> list[str]:
        then, kills = self._then, [Kill(pattern := pattern.removeprefix("./").rstrip("/"), "")]
        known = [*then.tests, *then.errors]
        found = [name for name in known if kill_for(name, kills) or is_under(name, pattern)]
        if not (found := found or [*filter(None, [then.error_over(pattern)])]):
            raise Refusal(f"--until {pattern} matches no test.", nearest_label(pattern, known))
        wanted = [n for n in found if n in then.errors or then.outcome(n) in (FAILED, PASSED)]
        if not wanted:
            cause = f"--until {pattern} matches only tests that do not count: {found[0]} is"
            raise Refusal(f"{cause} {then.outcome(found[0])}.", "Let it run and fail, then loop.")
        return wanted

    def failing(self, click: Entry, store: Store) -> list[str]:
        """Those that did not pass in both runs of a click."""
        runs = [results_of(click, store, run) for run in (0, -1)] if self.names else []
        return [name for name in self.names if not all(self._passes(name, its) for its in runs)]

    def _tests_of(self, name: str, results: Results) -> list[str]:
        if name in self._then.tests:
            return [
                results.names.get(i, "") for i in self._then.identities(name) if i in results.names
            ][:1]
        return [test for test in results.tests if is_under(test, name)]

    def _passes(self, name: str, results: Results) -> bool:
        outcomes = {results.outcome(test) for test in self._tests_of(name, results)}
        return PASSED in outcomes and FAILED not in outcomes

    def deltas(self, pressed: Pressed, session: Session) -> Iterator[Delta]:
        """For a candidate that is otherwise green."""
        assert pressed.table is not None, "it is green"
        store, bundle = session.store, pressed.candidate.bundle
        results, passing = results_in(pressed.table, store, session.traces), []
        parent = store.click_of(pressed.candidate.parent)
        for name in self.failing(parent, store) if parent else ():
            if self._is_edited(name, bundle, results):
                yield _delta(
                    name, "It is a goal of this loop, and it or what it reaches was edited."
                )
            elif name in self._then.tests:
                passing += [name] * self._passes(name, results)
            else:
                passing += [
                    t for t in self._tests_of(name, results) if results.outcome(t) == PASSED
                ]
        if passing and (bundle.derive, bundle.entry) != (self._bundle.derive, self._bundle.entry):
            earlier = Earlier(self._bundle, passing, self._then, self._places)
            probed = earlier.on(bundle.body, SuiteExecutor(pressed.candidate, session)).probe.run(
                passing
            )
            for name in (name for name in passing if not probed.passed(name)):
                how = "It passes only with other test files than it had. With those:"
                yield _delta(name, f"{how}\n{indent(probed.why(name), '  ')}")

    def _is_edited(self, name: str, bundle: Bundle, results: Results) -> bool:
        if name in self._then.tests:
            return not self._tests_of(name, results) and not results.error_over(name)
        then, now = (
            {p: f for p, f in b.derive.items() if is_under(p, name) or p == name}
            for b in (self._bundle, bundle)
        )
        return then != now or self._then.shared != results.shared

    def explanations(self, click: Entry, store: Store) -> dict[str, str]:
        """The runner's words for each failure, as a contact of this click recorded them."""
        contacts = store.having(Kind.CONTACT, "table", click["table"]) if self.names else []
        blobs = next(filter(None, (contact["blobs"] for contact in contacts)), ())
        return {name: why for blob in blobs for name, why in decode(store.object(blob)).items()}


@dataclass(frozen=True)
class Guarded(WrappingEvaluator):
    """An evaluator that also objects to any shortcut to those tests."""

    until: Until

    def held(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        found = list(self.until.deltas(pressed, session)) if pressed.table else []
        return with_deltas(pressed, found, session)


def guarding(until: Until, session: Session) -> Session:
    if not until.names:
        return session
    return replace(session, evaluator_for=lambda its: Guarded(session.evaluator_for(its), until))


def _delta(name: str, detail: str) -> Delta:
    return Delta(name, Departure.CONTRADICTION, detail)
