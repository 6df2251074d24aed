"""Choose the evaluator for a bundle from a table, and wrap it in those that add further checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeAlias

from physics.core.bundle import Bundle
from physics.engine.session import Evaluator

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
