"""The one table that says which evaluator presses each kind of bundle."""

from operator import attrgetter

from physics.engine.evaluators import EvaluatorTable

evaluator_for = EvaluatorTable(
    default="physics.bundles.evaluator:SCENARIOS",
    kinds=[
        (attrgetter("model"), "physics.talk.evaluator:MODELS"),
        (attrgetter("project"), "physics.project.evaluator:SUITE_EVALUATOR"),
    ],
    wrappers=[(attrgetter("bounds"), "physics.bounds.evaluator:BoundsEvaluator")],
)
