"""The one place that chooses an evaluator for a bundle."""

from physics.bundles.evaluator import SCENARIOS
from physics.core.bundle import Bundle
from physics.engine.session import Evaluator


def evaluator_for(bundle: Bundle) -> Evaluator:
    if bundle.bounds:
        from physics.bounds.evaluator import Bounded

        return Bounded(_for_its_body(bundle))
    return _for_its_body(bundle)


def _for_its_body(bundle: Bundle) -> Evaluator:
    if bundle.model:
        from physics.talk.evaluator import MODELS

        return MODELS
    if bundle.project:
        from physics.project.evaluator import SUITES

        return SUITES
    return SCENARIOS
