"""The one table that says which evaluator presses each kind of bundle."""

from operator import attrgetter

from physics.engine.evaluator_table import EvaluatorTable

evaluator_for = EvaluatorTable(
    default="physics.bundles.evaluator:SCENARIOS",
    kinds=[
        (attrgetter("model"), "physics.talk.evaluator:MODELS"),
        (attrgetter("project"), "physics.project.evaluator:SUITES"),
    ],
    wrappers=[(attrgetter("bounds"), "physics.bounds.evaluator:Bounded")],
)
