"""`keeps-teeth`: the base's tests catch a mutant that the current tests do not."""

from collections.abc import Iterator

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, PASSED, function_of
from physics.project.comparison.change import Change, by_function, own_digest
from physics.project.kept.implied import successors_of
from physics.project.kept.versions import versioned_test
from physics.project.mutation.lost_catches import LostCatchSearch, PreviousTests, lines_run_by
from physics.project.mutation.runs import Budget, LineCoverage, diff_of
from physics.project.review.failures import describe_test_change
from physics.project.review.locations import place_of
from physics.runners import find_runner

RULE = Rule.KEEPS_TEETH


def findings(change: Change, budget: Budget) -> Iterator[Finding]:
    """Yield a finding for each edited or removed test that caught a mutant which is now missed.

    The mutants are counted in `change.mutant_counts`. If the runner cannot make mutants, a message
    in `change.messages` says so.
    """
    base, now = change.base_listing, change.results

    def identity(name: str) -> str:
        """Return the id of the finding about one of the base's tests."""
        return finding_id(RULE, function_of(name), own_digest(name, base))

    base_run = change.base_tests_on_new_source
    passing = now.having(PASSED)
    # A test that is unchanged and fails is the comparison's to explain: it may only be flaky.
    still_run = [*passing, *now.having(FAILED)]
    staying = {identity for name in still_run for identity in now.identities(name)}
    renamed = {change.only_renamed.get(name) for name in still_run}
    removed = [name for name in base.tests if staying.isdisjoint(base.identities(name))]
    removed = [name for name in removed if name not in renamed]
    removed = [
        name
        for name in removed
        if change.is_selected(identity(name)) and (not base_run or base_run.passed(name))
    ]
    if change.base.suite == change.current.suite and not base_run:
        return
    store = change.executor.session.store
    new = [cases[0] for cases in change.new_tests.values()]
    old = [versioned_test(name, change.old, store) for name in by_function(removed)]
    implied = successors_of(old, new, change.new, change.executor) if old and new else {}
    # A test that a passing new one provably implies has lost nothing.
    removed = [name for name in removed if implied.get(base.tests[name][1]) not in passing]
    if not removed:
        return
    if not find_runner(change.new.carrier).languages:
        change.messages.append(
            "Tests were edited or removed. This runner cannot plant bugs, so physics did not check"
            " whether they catch less than they did."
        )
    groups = PreviousTests.in_all_forms(change.earlier(removed), change.current)
    successors = [name for name in passing if base.names.keys().isdisjoint(now.identities(name))]
    lines = lines_run_by(groups)
    likely = LineCoverage(
        change.current.trace(successors, lines=lines).traced_tests if successors and lines else {}
    )
    search = LostCatchSearch(groups, change.current, now, budget)
    cases = by_function(removed)
    for lost in search.search(likely):
        mutant = diff_of(lost.edit, change.current)
        for function, (name, *_) in by_function(lost.caught_by).items():
            lost.previous.settled.update(cases[function])
            yield Finding(
                identity(name),
                RULE,
                name,
                *place_of(name, change.current if name in now.tests else change.base),
                f"{name} caught a bug that no test catches now",
                "\n".join(
                    [
                        f"With this at {mutant.path}:{mutant.line}, the current tests pass:",
                        mutant.diff,
                        "The base's test fails:",
                        lost.caught_by[name],
                        describe_test_change(name, base, change),
                    ]
                ),
            )
    change.mutant_counts.update(
        tried=search.tried, untried=search.untried + search.over_the_count, late=search.untried
    )
