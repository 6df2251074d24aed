"""Applying `can-fail` and `plays-fair` to a click or a check, and accepting what rules find."""

from collections.abc import Iterable, Sequence
from textwrap import indent

from physics.core.candidate import Kill
from physics.core.claims.commitments import kill_for
from physics.core.delta import Delta, Departure
from physics.core.errors import BLANK, Command
from physics.core.review import Finding, Rule, digest_of, is_allowed
from physics.project.comparison.change import Change
from physics.project.mutation.runs import Budget
from physics.project.review import can_fail, plays_fair


def findings(change: Change) -> list[Finding]:
    """Return what `plays-fair` and `can-fail` find. They run once for a change in a command.

    If the source, the tests and the command are all unchanged, nothing runs or is found.
    """
    old, new = ((side.body, side.derive, side.entry) for side in (change.old, change.new))
    key, memo = (
        ("findings", change.executor.candidate.id, change.old.id),
        change.executor.session.memo,
    )
    if old != new and key not in memo:
        memo[key] = [*plays_fair.findings(change), *can_fail.findings(change, Budget())]
    return list(memo.get(key, ()))


def unaccepted(findings: Iterable[Finding], kills: Sequence[Kill], allow: str) -> list[Finding]:
    """Return the findings, other than notes, that neither a kill nor `--allow` has accepted.

    No kill accepts a difference, since `--same` is a promise of one command and not of the record.
    """
    remaining = [
        finding
        for finding in findings
        if is_a_difference(finding) or not (finding.is_a_note or kill_for(finding.label, kills))
    ]
    return [] if is_allowed(remaining, allow) else remaining


def is_a_difference(finding: Finding) -> bool:
    """Return whether a finding is a difference that `--same` objects to."""
    return finding.cites == Rule.BEHAVES_THE_SAME


def as_delta(finding: Finding) -> Delta:
    """Return a finding as a delta, which keeps a click from getting a sha."""
    detail = indent(f"{finding.detail}\n{finding.witness}", "  ").lstrip()
    return Delta(finding.cites, Departure.CONTRADICTION, detail)


def as_note(finding: Finding) -> str:
    """Return a finding as a note, which is shown and blocks nothing."""
    return f"Note ({finding.cites}): {finding.detail}\n{indent(finding.witness, '  ')}"


def remedy_for(findings: Sequence[Finding]) -> str:
    """Return the advice on how to fix some findings, or else accept them."""
    if any(map(is_a_difference, findings)):
        return (
            "Fix the source. Or, if behaviour is meant to change, leave out --same.\n"
            f"For a click to accept just what is listed above, add: --allow {digest_of(findings)}"
        )
    click = Command("click", options={"kill": [each.label for each in findings], "why": BLANK})
    return (
        f"Fix that. Or, if it is meant, say so on the record:\n  {click}\n"
        f"To accept just this once, with no record, add: --allow {digest_of(findings)}"
    )
