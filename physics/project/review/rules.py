"""A review: the comparison with no record, and the order in which its rules are held."""

from collections.abc import Callable, Iterator

from physics.core.errors import Refusal
from physics.core.review import Finding
from physics.core.test_results import PASSED
from physics.project.comparison.change import Change
from physics.project.comparison.compare import Comparison, compare
from physics.project.mutation.runs import Budget
from physics.project.review import can_fail, failures, keeps_teeth, noticed, plays_fair


def review(
    change: Change, seconds: float | None, each: Callable[[Finding], None], *, strict: bool
) -> Comparison:
    """`each` is given every finding as soon as it is known. `seconds` is for all planted bugs."""

    def rules(comparison: Comparison) -> Iterator[Finding]:
        if not (comparison.unknown and change.results.tests):
            _require_tests(change)
        for finding in _findings(comparison, change, seconds, strict=strict):
            each(finding)
            yield finding

    return compare(change, None, rules)


def _findings(
    comparison: Comparison, change: Change, seconds: float | None, *, strict: bool
) -> Iterator[Finding]:
    yield from (
        f for f in failures.findings(comparison.failures, change) if change.is_selected(f.id)
    )
    if change.current_run.results is None:
        return
    yield from plays_fair.findings(change)
    budget = Budget(seconds)
    yield from can_fail.findings(change, budget)
    yield from keeps_teeth.findings(change, budget)
    if comparison.failures and not (strict or change.only):
        return  # notes can wait until the tests pass
    late = change.mutant_counts["late"]
    yield from noticed.findings(change, budget, is_brief=not (strict or change.only))
    if not strict:  # those bugs could have made only notes
        change.mutant_counts["late"] = late


def _require_tests(change: Change) -> None:
    if change.results.having(PASSED) or (change.base_run.results or change.results).having(PASSED):
        return
    why = next((text for name, text in sorted(change.current_run.explanations.items()) if name), "")
    if change.current_run.results and not (change.results.tests or why):
        cause = f"{change.new.carrier} finds no test, here or at the base."
    else:
        cause = f"No test passes, here or at the base.\n{why or change.current_run.why('')}"
    hint = (
        "Install the project's dependencies. For Python, name the interpreter that has them with"
        " --python. Or give the runner arguments, as in:\n  physics review main -- tests"
    )
    raise Refusal(cause, hint)
