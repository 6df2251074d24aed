"""Choose the evaluator for a bundle from a table, and wrap it in those that add further checks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeAlias

from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.claims.commitments import Unmet
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.engine.session import Evaluator, NewCommitments, Session

Row: TypeAlias = tuple[Callable[[Bundle], object], str]
"""A row pairs a test of a bundle with a location, written as `module:attribute`."""


@dataclass(frozen=True)
class EvaluatorTable:
    """Rules that choose an evaluator, which the commands hand down to the organs.

    So the organs know no kind of bundle and never call back into the commands, and a command loads
    no code for a kind of bundle that it does not meet.
    """

    default: str
    """This locates the evaluator for a bundle that matches none of `kinds`."""
    kinds: Sequence[Row]
    """The first of these rows that matches locates the evaluator."""
    wrappers: Sequence[Row]
    """Each of these rows that matches locates a class that wraps the evaluator."""

    def __call__(self, bundle: Bundle) -> Evaluator:
        """Return the evaluator that presses this bundle."""
        matching = (location for matches, location in self.kinds if matches(bundle))
        evaluator: Evaluator = _load(next(matching, self.default))
        for matches, location in self.wrappers:
            if matches(bundle):
                evaluator = _load(location)(evaluator)
        return evaluator


def _load(location: str) -> Any:
    """Import the object at `module:attribute`."""
    module, _, attribute = location.partition(":")
    return getattr(import_module(module), attribute)


@dataclass(frozen=True)
class WrappingEvaluator(ABC):
    """The base of evaluators that delegate to another, and then add deltas to its outcomes."""

    inner: Evaluator

    @abstractmethod
    def add_deltas(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        """Return an outcome of the inner evaluator, with the deltas that this one finds added."""

    @property
    def order(self) -> int:
        """Return the inner evaluator's place in a press of several kinds."""
        return self.inner.order

    def unmet_commitments(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        """Return the unmet commitments that the inner evaluator finds."""
        return self.inner.unmet_commitments(candidate, scenarios, session)

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        """Yield the inner evaluator's outcomes, each passed through `add_deltas`."""
        for group in self.inner.evaluate(candidates, scenarios, session, whole=whole, twice=twice):
            yield [self.add_deltas(pressed, session, whole=whole) for pressed in group]

    def new_commitments(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> NewCommitments:
        """Return the commitments that the inner evaluator adds."""
        return self.inner.new_commitments(pressed, dying, scenarios, session)
