"""An evaluator round another, which may find more wrong with what that one has pressed."""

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
    inner: Evaluator

    @abstractmethod
    def held(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        """The same outcome, with whatever more is found."""

    @property
    def order(self) -> int:
        return self.inner.order

    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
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
        for group in self.inner.evaluate(candidates, scenarios, session, whole=whole, twice=twice):
            yield [self.held(each, session, whole=whole) for each in group]

    def born(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> Born:
        return self.inner.born(pressed, dying, scenarios, session)
