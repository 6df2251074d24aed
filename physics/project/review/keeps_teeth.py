"""`keeps-teeth`: the base's tests catch a planted bug that the tree's do not."""

from collections.abc import Iterator

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, PASSED, function_of
from physics.project.comparison.change import Change, by_function, own_of, place_of
from physics.project.kept.implied import heirs_of
from physics.project.kept.versions import written
from physics.project.mutation.lost_catches import Former, LostTeeth
from physics.project.mutation.runs import Budget, Reach, shown
from physics.project.review.failures import fate_of

RULE = Rule.KEEPS_TEETH


def findings(change: Change, budget: Budget) -> Iterator[Finding]:
    base, now = change.listed, change.results

    def identity(name: str) -> str:
        return finding_id(RULE, function_of(name), own_of(name, base))

    here, passing = change.crossed, now.having(PASSED)
    # A test that is unchanged and fails is the comparison's to explain: it may only be flaky.
    still_run = [*passing, *now.having(FAILED)]
    staying = {identity for name in still_run for identity in now.identities(name)}
    left = [name for name in base.tests if staying.isdisjoint(base.identities(name))]
    left = [n for n in left if change.wants(identity(n)) and (not here or here.passed(n))]
    if change.base.suite == change.tree.suite and not here:
        return
    store, new = change.tests.session.store, [cases[0] for cases in change.written.values()]
    old = [written(name, change.old, store) for name in by_function(left)]
    implied = heirs_of(old, new, change.new, change.tests) if old and new else {}
    if not (left := [name for name in left if implied.get(base.tests[name][1]) not in passing]):
        return
    former = Former.of(change.earlier(left), change.tree)
    heirs = [name for name in passing if base.names.keys().isdisjoint(now.identities(name))]
    lines = {path: set(its) for path, its in former.reach.lines.items()}
    likely = Reach(change.tree.watch(heirs, lines=lines).seen if heirs and lines else {})
    teeth, cases = LostTeeth([former], change.tree, now, budget), by_function(left)
    for lost in teeth.search(likely):
        bug = shown(lost.edit, change.tree)
        for function, (name, *_) in by_function(lost.caught_by).items():
            former.settled.update(cases[function])
            yield Finding(
                identity(name),
                RULE,
                name,
                *place_of(name, change.tree if name in now.tests else change.base),
                f"{name} caught a bug that no test catches now",
                "\n".join(
                    [
                        f"With this at {bug.path}:{bug.line}, the tree's tests pass:",
                        bug.diff,
                        "The base's test fails:",
                        lost.caught_by[name],
                        fate_of(name, base, change),
                    ]
                ),
            )
    change.bugs.update(
        tried=teeth.tried, untried=teeth.untried + teeth.over_the_count, late=teeth.untried
    )
