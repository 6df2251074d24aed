"""Notes on the changed lines in which no test notices a bug."""

from collections.abc import Iterator

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import PASSED
from physics.core.words import count
from physics.project.comparison.change import Change
from physics.project.mutation.runs import Budget, diff_of, mutants_on, survivors
from physics.runners.mutants import Mutant, Size

RULE = Rule.NOTICED
BRIEF_SHARE = 10
"""Bugs that can make only a note get one part in so many of the usual count."""


def findings(change: Change, budget: Budget, *, is_brief: bool) -> Iterator[Finding]:
    """One for a function that can be emptied, or that no test runs; in others, one for a line."""
    reach, tree, loading = change.coverage, change.current, change.traced.lines_run_on_load
    if change.lines and not reach.traces and change.results.having(PASSED):
        change.messages.append("The tests could not be watched, so no bug was planted for notes.")
        return
    every = mutants_on(change.lines, reach.traces.values(), tree)
    wanted = [m for m in every if not change.only or change.is_selected(_note(m, change).id)]
    # What runs as modules load can bear on any test, and would cost a whole run for each bug.
    mutants = [m for m in wanted if loading.get(m.edit.path, set()).isdisjoint(m.lines)]
    mutants = budget.affordable(mutants, reach.tests_of, tree, BRIEF_SHARE if is_brief else 1)
    change.mutant_counts["untried"] += len(wanted) - len(mutants)
    told: set[tuple[str, int]] = set()
    for sizes in ([Size.EMPTIED], [Size.WRONG_RESULT, Size.WRONG_DETAIL]):
        wave = [m for m in mutants if m.size in sizes and _place(m) not in told]
        left, untried = survivors(wave, reach, tree, budget)
        change.mutant_counts.update(
            tried=len(wave) - len(untried), untried=len(untried), late=len(untried)
        )
        for mutant in sorted(left, key=lambda mutant: mutant.edit):
            if _place(mutant) not in told:
                told.update((mutant.edit.path, line) for line in mutant.lines)
                yield _note(mutant, change)


def _place(mutant: Mutant) -> tuple[str, int]:
    return mutant.edit.path, mutant.lines.start


def _note(mutant: Mutant, change: Change) -> Finding:
    bug, tests = diff_of(mutant.edit, change.current), change.coverage.tests_of(mutant)
    how = f"no test runs this {'function' if mutant.size == Size.EMPTIED else 'line'}"
    if tests:
        how = f"this bug goes unnoticed by the {count(len(tests), 'test')} that can meet it"
    identity, detail = finding_id(RULE, bug.path, str(bug.line), bug.diff), f"{bug.path}:{bug.line}"
    return Finding(identity, RULE, None, bug.path, bug.line, f"{detail}: {how}", bug.diff, True)
