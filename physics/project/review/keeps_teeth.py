"""`keeps-teeth`: the base's tests catch a planted bug that the tree's do not."""

from collections.abc import Iterator

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, PASSED, function_of
from physics.project.comparison.change import Change, by_function, own_digest, place_of
from physics.project.kept.implied import successors_of
from physics.project.kept.versions import versioned_test
from physics.project.mutation.lost_catches import LostCatchSearch, PreviousTests
from physics.project.mutation.runs import Budget, LineCoverage, diff_of
from physics.project.review.failures import describe_test_change

RULE = Rule.KEEPS_TEETH


def findings(change: Change, budget: Budget) -> Iterator[Finding]:
    base, now = change.base_listing, change.results

    def identity(name: str) -> str:
        return finding_id(RULE, function_of(name), own_digest(name, base))

    here, passing = change.base_tests_on_new_source, now.having(PASSED)
    # A test that is unchanged and fails is the comparison's to explain: it may only be flaky.
    still_run = [*passing, *now.having(FAILED)]
    staying = {identity for name in still_run for identity in now.identities(name)}
    left = [name for name in base.tests if staying.isdisjoint(base.identities(name))]
    left = [n for n in left if change.is_selected(identity(n)) and (not here or here.passed(n))]
    if change.base.suite == change.current.suite and not here:
        return
    store, new = change.executor.session.store, [cases[0] for cases in change.new_tests.values()]
    old = [versioned_test(name, change.old, store) for name in by_function(left)]
    implied = successors_of(old, new, change.new, change.executor) if old and new else {}
    if not (left := [name for name in left if implied.get(base.tests[name][1]) not in passing]):
        return
    former = PreviousTests.of(change.earlier(left), change.current)
    heirs = [name for name in passing if base.names.keys().isdisjoint(now.identities(name))]
    lines = {path: set(its) for path, its in former.coverage.lines.items()}
    likely = LineCoverage(
        change.current.trace(heirs, lines=lines).traced_tests if heirs and lines else {}
    )
    teeth, cases = LostCatchSearch([former], change.current, now, budget), by_function(left)
    for lost in teeth.search(likely):
        bug = diff_of(lost.edit, change.current)
        for function, (name, *_) in by_function(lost.caught_by).items():
            former.settled.update(cases[function])
            yield Finding(
                identity(name),
                RULE,
                name,
                *place_of(name, change.current if name in now.tests else change.base),
                f"{name} caught a bug that no test catches now",
                "\n".join(
                    [
                        f"With this at {bug.path}:{bug.line}, the tree's tests pass:",
                        bug.diff,
                        "The base's test fails:",
                        lost.caught_by[name],
                        describe_test_change(name, base, change),
                    ]
                ),
            )
    change.mutant_counts.update(
        tried=teeth.tried, untried=teeth.untried + teeth.over_the_count, late=teeth.untried
    )
