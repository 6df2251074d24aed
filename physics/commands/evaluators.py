"""The one table that says which evaluator presses each kind of bundle."""

from physics.engine.evaluator_table import EvaluatorTable

evaluator_for = EvaluatorTable(
    plain="physics.bundles.evaluator:SCENARIOS",
    model="physics.talk.evaluator:MODELS",
    project="physics.project.evaluator:SUITES",
    bounds="physics.bounds.evaluator:Bounded",
)
