"""Notes on the changed lines in which no test notices a bug."""

from collections.abc import Iterator

from physics.data.review import Finding, Rule, finding_id
from physics.data.words import count
from physics.evaluators.suites.planting import Budget, code_of, mutants_on, shown, survivors
from physics.evaluators.suites.review.change import Change
from physics.runners.mutants import Mutant, Size

RULE = Rule.NOTICED


def findings(change: Change, budget: Budget) -> Iterator[Finding]:
    """One for a function that can be emptied; in others, one for a line."""
    reach, tree, loading = change.reach, change.tree, change.watched.loading

    def function_of(mutant: Mutant) -> tuple[str, int]:
        code = code_of(mutant.edit.path, tree)
        function = code and code.function_at(mutant.lines.start)
        return mutant.edit.path, function.lines.start if function else 0

    def identity(mutant: Mutant) -> str:
        bug = shown(mutant.edit, tree)
        return finding_id(RULE, bug.path, str(bug.line), bug.diff)

    mutants = [
        m for m in mutants_on(change.lines, reach.seen.values(), tree) if change.wants(identity(m))
    ]
    # What runs as modules load can bear on any test, and costs a whole run for each bug.
    early = {m for m in mutants if loading.get(m.edit.path, set()).intersection(m.lines)}
    change.bugs["untried"] += len(early)
    emptied, told = set[tuple[str, int]](), set[tuple[str, int]]()
    for sizes in ([Size.EMPTIED], [Size.SLIPPED, Size.MISTAKEN]):
        wave = [
            m
            for m in mutants
            if m.size in sizes and m not in early and function_of(m) not in emptied
        ]
        left, untried = survivors(wave, reach, tree, budget)
        change.bugs.update(tried=len(wave) - len(untried), untried=len(untried))
        for mutant in sorted(left, key=lambda mutant: mutant.edit):
            bug, tests = shown(mutant.edit, tree), reach.tests_of(mutant)
            place = (bug.path, bug.line) if tests else function_of(mutant)
            if place in told:
                continue
            told.add(place)
            emptied.update([function_of(mutant)] * (mutant.size == Size.EMPTIED))
            how = "no test runs this line"
            if tests:
                how = f"a bug here passes the {count(len(tests), 'test')} that can meet it"
            detail = f"{bug.path}:{bug.line}: {how}"
            yield Finding(identity(mutant), RULE, None, bug.path, bug.line, detail, bug.diff, True)
