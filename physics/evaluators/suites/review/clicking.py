"""Holding a click, or a check, to `can-fail` and `plays-fair`."""

from collections.abc import Iterable, Sequence
from textwrap import indent

from physics.claims.terms import kill_for
from physics.data.bundle import Bundle
from physics.data.candidate import Kill
from physics.data.delta import Delta, Departure
from physics.data.errors import BLANK, Command
from physics.data.review import Finding, digest_of, is_allowed
from physics.data.suite import Results
from physics.evaluators.suites.clicked import results_of
from physics.evaluators.suites.memory import Memory
from physics.evaluators.suites.plans import divided
from physics.evaluators.suites.planting import Budget
from physics.evaluators.suites.probes import Probed
from physics.evaluators.suites.review import can_fail, plays_fair
from physics.evaluators.suites.review.change import Change
from physics.evaluators.suites.review.rules import DELTAS_S
from physics.evaluators.suites.tests import Tests


def since(
    base: Bundle,
    tests: Tests,
    *,
    listed: Results | None = None,
    results: Results | None = None,
    memory: Memory | None = None,
    watched: Probed | None = None,
) -> list[Finding]:
    """`listed` are the base's tests, and `results` the candidate's, if those are known.

    `watched` is a run that has watched the changed lines, in all the tests that can reach them.
    """
    new = tests.candidate.bundle
    if not base.project or (base.body, base.derive, base.entry) == (
        new.body,
        new.derive,
        new.entry,
    ):
        return []
    reached = memory.reached_since(base, tests) if memory and not watched else None
    if memory and reached:
        reached = reached._replace(parts=divided(reached.tests, memory, tests.runs_at_once, ()))
    change = Change(base, tests, listed=listed, results=results, reached=reached)
    if watched:
        change.watched = watched
    return [*plays_fair.findings(change), *can_fail.findings(change, Budget(DELTAS_S))]


def since_the_parent(
    tests: Tests,
    results: Results | None,
    memory: Memory | None = None,
    watched: Probed | None = None,
) -> list[Finding]:
    def find() -> list[Finding]:
        if (parent := store.click_of(tests.candidate.parent)) is None:
            return []
        base, listed = store.bundle(parent["bundle"]), results_of(parent, store)
        return since(base, tests, listed=listed, results=results, memory=memory, watched=watched)

    store = tests.session.store
    return tests.session.cache.once(("findings", tests.candidate.id), find)


def standing(findings: Iterable[Finding], kills: Sequence[Kill], allow: str) -> list[Finding]:
    """The deltas that nobody has accepted."""
    left = [each for each in findings if not (each.is_a_note or kill_for(each.label, kills))]
    return [] if is_allowed(left, allow) else left


def as_delta(finding: Finding) -> Delta:
    detail = indent(f"{finding.detail}\n{finding.witness}", "  ").lstrip()
    return Delta(finding.cites, Departure.CONTRADICTION, detail)


def as_note(finding: Finding) -> str:
    return f"Note ({finding.cites}): {finding.detail}\n{indent(finding.witness, '  ')}"


def way_out(findings: Sequence[Finding]) -> str:
    click = Command("click", options={"kill": [each.label for each in findings], "why": BLANK})
    return (
        f"Mend that. Or, if it is meant, say so on the record:\n  {click}\n"
        f"To accept just this once, with no record, add: --allow {digest_of(findings)}"
    )
