"""Wrap an evaluator in another that adds checks of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from physics.core.candidate import Candidate
from physics.core.claims.commitments import Unmet
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.engine.session import Born, Evaluator, Session


@dataclass(frozen=True)
class WrappingEvaluator(ABC):
    """The base of evaluators that delegate to another, and then add deltas to its outcomes."""

    inner: Evaluator

    @abstractmethod
    def held(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        """Return an outcome of the inner evaluator, with the deltas that this one finds added."""

    @property
    def order(self) -> int:
        """Return the inner evaluator's place in a press of several kinds."""
        return self.inner.order

    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        """Return the unmet commitments that the inner evaluator finds."""
        return self.inner.lacking(candidate, scenarios, session)

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        """Yield the inner evaluator's outcomes, each passed through `held`."""
        for group in self.inner.evaluate(candidates, scenarios, session, whole=whole, twice=twice):
            yield [self.held(pressed, session, whole=whole) for pressed in group]

    def born(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> Born:
        """Return the commitments that the inner evaluator adds."""
        return self.inner.born(pressed, dying, scenarios, session)
