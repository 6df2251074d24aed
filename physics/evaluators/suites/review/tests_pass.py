"""`tests-pass`: a test in the tree fails, and did not at the base."""

from collections.abc import Collection, Iterator

from physics.data.review import Finding, Rule, finding_id
from physics.data.suite import FAILED, Results
from physics.evaluators.suites.planting import varying
from physics.evaluators.suites.reruns import MOST_RERUN, Reruns
from physics.evaluators.suites.review.change import Change, by_function, more, own_of, place_of

RULE = Rule.TESTS_PASS


def findings(change: Change, told: Collection[str]) -> Iterator[Finding]:
    """`told` are the base's tests that fail on the new source."""
    ran, now = change.ran, change.results
    if ran.results and not (now.errors or now.having(FAILED)):
        return
    base = change.at_base.results or Results()
    if ran.results is None and base.tests and not told:
        path, detail = min(change.lines or change.new.derive or [""]), "the suite does not finish"
        yield Finding(finding_id(RULE), RULE, None, path, 1, detail, ran.why(""))
    unloaded = {*base.errors, *(name.partition("::")[0] for name in told if not change.crossed)}
    for name in (name for name in now.errors if name not in unloaded):
        path, detail = name.partition("::")[0], f"{name} does not load"
        yield Finding(finding_id(RULE, name), RULE, None, path, 1, detail, ran.why(name))

    old = {*told, *base.having(FAILED)}
    red = [name for name in now.having(FAILED) if change.as_it_was(name) not in old]
    red = [name for name in red if base.outcome(name) != FAILED]  # edited, and red before that
    reruns = Reruns(change.tests, change.new.body, change.tree.suite, now.places, "tree")
    tried = [name for name in red if name not in change.flaky][:MOST_RERUN]
    flaky, after = reruns.study({name: name for name in tried}, now) if tried else (set(), {})
    change.flaky |= flaky | varying(tried, reruns.probe)
    for function, cases in by_function(set(red) - change.flaky).items():
        first = cases[0]
        yield Finding(
            finding_id(RULE, function, own_of(first, now), str(len(cases))),
            RULE,
            first,
            *place_of(first, change.tree),
            f"{first} fails{more(cases)}",
            f"{ran.why(first)}\n{after.get(first, '')}".strip(),
        )
