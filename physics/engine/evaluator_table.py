"""Choose the evaluator for a bundle from a table, and import only the one that is chosen."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from physics.core.bundle import Bundle
from physics.engine.session import Evaluator


@dataclass(frozen=True)
class EvaluatorTable:
    """The location of the evaluator for each kind of bundle, as `module:attribute`.

    The table is plain data that the caller hands down. So the organs never call back into the
    commands, and a command loads no code for a kind of bundle that it does not meet.
    """

    plain: str
    model: str
    project: str
    bounds: str
    """This names a class, which wraps one of the other three for a bundle that has bounds."""

    def __call__(self, bundle: Bundle) -> Evaluator:
        """Return the evaluator that presses this bundle."""
        if bundle.model:
            location = self.model
        elif bundle.project:
            location = self.project
        else:
            location = self.plain
        evaluator: Evaluator = _load(location)
        if bundle.bounds:
            evaluator = _load(self.bounds)(evaluator)
        return evaluator


def _load(location: str) -> Any:
    """Import the object at `module:attribute`."""
    module, _, attribute = location.partition(":")
    return getattr(import_module(module), attribute)
