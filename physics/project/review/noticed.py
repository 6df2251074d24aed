"""`noticed`: notes on the changed lines in which no test catches a mutant."""

from collections.abc import Iterator

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import PASSED
from physics.core.words import pluralize
from physics.project.comparison.change import Change
from physics.project.mutation.runs import Budget, diff_of, mutants_on, survivors
from physics.runners.mutants import Mutant, Size

RULE = Rule.NOTICED
BRIEF_SHARE = 10
"""Mutants that can make only a note get one part in so many of the usual count."""


def findings(change: Change, budget: Budget, *, is_brief: bool) -> Iterator[Finding]:
    """Yield a note for each changed line with a mutant that no test catches.

    A function that no test runs, or that can be emptied unnoticed, gets one note for all its lines.
    With `is_brief`, only a tenth as many mutants are tried. They are counted in
    `change.mutant_counts`.
    """
    coverage, current = change.coverage, change.current
    loading = change.traced.lines_run_on_load
    if change.lines and not coverage.traces and change.results.having(PASSED):
        change.messages.append("The tests could not be traced, so no bug was planted for notes.")
        return
    all_mutants = mutants_on(change.lines, coverage.traces.values(), current)
    wanted = [
        mutant
        for mutant in all_mutants
        if not change.only or change.is_selected(_note(mutant, change).id)
    ]
    # A line that runs on import can affect any test, so each mutant would cost a whole run.
    mutants = [
        mutant for mutant in wanted if loading.get(mutant.edit.path, set()).isdisjoint(mutant.lines)
    ]
    mutants = budget.affordable(mutants, coverage.tests_of, current, BRIEF_SHARE if is_brief else 1)
    change.mutant_counts["untried"] += len(wanted) - len(mutants)
    reported: set[tuple[str, int]] = set()
    for sizes in ([Size.EMPTIED], [Size.WRONG_RESULT, Size.WRONG_DETAIL]):
        batch = [
            mutant for mutant in mutants if mutant.size in sizes and _place(mutant) not in reported
        ]
        uncaught, untried = survivors(batch, coverage, current, budget)
        change.mutant_counts.update(
            tried=len(batch) - len(untried), untried=len(untried), late=len(untried)
        )
        for mutant in sorted(uncaught, key=lambda mutant: mutant.edit):
            if _place(mutant) not in reported:
                reported.update((mutant.edit.path, line) for line in mutant.lines)
                yield _note(mutant, change)


def _place(mutant: Mutant) -> tuple[str, int]:
    """Return the path and the first line of a mutant."""
    return mutant.edit.path, mutant.lines.start


def _note(mutant: Mutant, change: Change) -> Finding:
    """Return the note about one mutant that no test catches."""
    diff, tests = diff_of(mutant.edit, change.current), change.coverage.tests_of(mutant)
    problem = f"no test runs this {'function' if mutant.size == Size.EMPTIED else 'line'}"
    if tests:
        problem = f"this bug goes unnoticed by the {pluralize(len(tests), 'test')} that can meet it"
    identity = finding_id(RULE, diff.path, str(diff.line), diff.diff)
    place = f"{diff.path}:{diff.line}"
    return Finding(
        identity, RULE, None, diff.path, diff.line, f"{place}: {problem}", diff.diff, True
    )
