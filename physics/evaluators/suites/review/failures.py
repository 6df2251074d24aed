"""`earlier-tests` and `tests-pass`: a comparison's failures, as a review shows them."""

from collections.abc import Iterator, Sequence

from physics.data.review import Finding, Rule, finding_id
from physics.evaluators.suites.comparison import Failure
from physics.evaluators.suites.review.change import Change, by_function, more, own_of, place_of
from physics.evaluators.suites.review.fates import fate_of


def findings(failures: Sequence[Failure], change: Change) -> Iterator[Finding]:
    """Yield one for each function, however many cases it has."""
    base, now = change.listed, change.results
    earlier = {each.name: each.why for each in failures if each.earlier}
    for function, cases in by_function(earlier).items():
        first = cases[0]
        yield Finding(
            finding_id(Rule.EARLIER_TESTS, function, own_of(first, base), str(len(cases))),
            Rule.EARLIER_TESTS,
            first,
            *place_of(first, change.tree if first in now.tests else change.base),
            f"{first} passed at the base, and fails on the new source{more(cases)}",
            f"{earlier[first]}\n{fate_of(first, base, change)}",
        )
    own, rule = {each.name: each.why for each in failures if not each.earlier}, Rule.TESTS_PASS
    if "" in own:
        path = min(change.lines or change.new.derive or [""])
        yield Finding(finding_id(rule), rule, None, path, 1, "the suite does not finish", own[""])
    for name in (name for name in own if name and name not in now.tests):
        path, detail = name.partition("::")[0], f"{name} does not load"
        yield Finding(finding_id(rule, name), rule, None, path, 1, detail, own[name])
    for function, cases in by_function(name for name in own if name in now.tests).items():
        first = cases[0]
        yield Finding(
            finding_id(rule, function, own_of(first, now), str(len(cases))),
            rule,
            first,
            *place_of(first, change.tree),
            f"{first} fails{more(cases)}",
            own[first].strip(),
        )
