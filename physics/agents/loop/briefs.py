"""Write what an agent is told at the start of a round."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent
from typing import NamedTuple

from physics.agents.loop.goals import Goal, Outcome, Round
from physics.core.bounds import Bound
from physics.core.storage.store import Store
from physics.core.words import pluralize, printable, truncate
from physics.views import graves
from physics.views.brief import grave_page, live_claims

TESTS_SHOWN = 5
FINDINGS_SHOWN = 30
GRAVES_SHOWN = 6
ROUNDS_SHOWN = 4
CLAIMS_SHOWN = 20
DETAIL_CHARACTERS = 1000

_RULES = """\
This folder is a scratch copy. Make one small change towards the goal, and exit.
Whatever you leave is tested. It is kept only if all that passed still passes, as it was written,
and if no bound gets worse. Editing or skipping a test, answering a test's inputs specially and
silencing or resetting a linter do not help. You cannot end a claim, and need not run `physics`.
To name your change, commit it.
"""
_SAME_RULE = (
    "Change no behaviour. A use of a public name must do what it does now, tested or not.\n"
)


class BoundToMove(NamedTuple):
    """A bound of the goal, with its measurement and any findings at the head."""

    bound: Bound
    number: float
    findings: Sequence[object]


def goal_brief(
    goal: Goal, failing: Mapping[str, str], bounds: Sequence[BoundToMove], claims: Sequence[str]
) -> str:
    """Return the goal, the rules, and the failing tests, bounds and claims at the head."""
    parts = [f"# Goal\n{goal.text}\n\n{_RULES}{_SAME_RULE if goal.same else ''}"]
    if failing:
        shown = list(failing.items())[:TESTS_SHOWN]
        tests = "".join(f"- {name}\n{_block(message)}" for name, message in shown)
        parts.append(f"## Tests to make pass, which you cannot edit ({len(failing)})\n{tests}")
    for bound, number, findings in bounds:
        verb = "Lower" if bound.at_least is None else "Raise"
        now = pluralize(int(number), "finding") if bound.findings else f"{number:,}"
        listed = "".join(f"- {finding}\n" for finding in findings[:FINDINGS_SHOWN])
        parts.append(f"## {verb} {bound.id}, now {now}\nIt runs: {bound.run}\n{listed}")
    if claims:
        parts.append(f"## Claims that must hold\n{''.join(claims)}")
    return "\n".join(parts)


def claim_lines(store: Store, is_a_project: bool) -> list[str]:
    """Return a line for each of the first live claims. A project's tests are read in its folder."""
    return [] if is_a_project else [*live_claims(store)][:CLAIMS_SHOWN]


def round_brief(
    about_the_goal: str, keywords: str, rounds: Sequence[Round], is_project: bool, store: Store
) -> str:
    """Return a round's whole brief: the goal, the graves that match `keywords`, and refusals."""
    parts = [about_the_goal]
    related = graves.related_to(keywords, GRAVES_SHOWN, store)
    if pages := [grave_page(grave, DETAIL_CHARACTERS, is_project) for grave in related]:
        parts.append(f"## Tried already, and buried\n{''.join(pages)}")
    if refused := list(_refused_rounds(rounds[-3 * ROUNDS_SHOWN :]))[-ROUNDS_SHOWN:]:
        parts.append(f"## Recent rounds that were refused\n{''.join(refused)}")
    return printable("\n".join(parts))


def _refused_rounds(rounds: Sequence[Round]) -> Iterator[str]:
    """Yield the reason for each round that failed without leaving a new grave to read."""
    for done in rounds:
        if done.outcome in (Outcome.REFUSED, Outcome.REPEAT, Outcome.UNKNOWN):
            yield f"- Round {done.number}:\n{_block(done.detail)}"


def _block(text: str) -> str:
    """Cut and indent a text, or return nothing for a blank one."""
    return indent(truncate(text.rstrip(), DETAIL_CHARACTERS), "    ") + "\n" if text.strip() else ""
