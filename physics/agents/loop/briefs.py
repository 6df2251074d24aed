"""What a seat is told at the start of a round."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from physics.agents.loop.goals import Goal, Outcome, Round
from physics.core.bounds import Bound
from physics.core.storage.store import Store
from physics.core.words import count, cut, printable
from physics.views import graves
from physics.views.brief import grave_page, live_claims

TESTS_SHOWN, FINDINGS_SHOWN, GRAVES_SHOWN, ROUNDS_SHOWN, CLAIMS_SHOWN = 5, 30, 6, 4, 20
DETAIL_CHARACTERS = 1000

_RULES = """\
This folder is a scratch copy. Make one small change towards the goal, and exit.
Whatever you leave is tested. It is kept only if all that passed still passes, as it was written,
and if no bound gets worse. Editing or skipping a test, answering a test's inputs specially and
silencing or resetting a linter do not help. You cannot end a claim, and need not run `physics`.
To name your change, commit it.
"""


def goal_part(
    goal: Goal,
    failing: Mapping[str, str],
    bounds: Sequence[tuple[Bound, float, Sequence[object]]],
    claims: Sequence[str],
) -> str:
    """All that changes only with the head. Each bound comes with its number and its findings."""
    parts = [f"# Goal\n{goal.text}\n\n{_RULES}"]
    if failing:
        shown = list(failing.items())[:TESTS_SHOWN]
        lines = (f"- {name}\n{_block(why)}" for name, why in shown)
        parts.append(
            f"## Tests to make pass, which you cannot edit ({len(failing)})\n{''.join(lines)}"
        )
    for bound, number, findings in bounds:
        way, now = "Raise" if bound.at_least is not None else "Lower", f"{number:,}"
        now = count(int(number), "finding") if bound.findings else now
        lines = (f"- {each}\n" for each in findings[:FINDINGS_SHOWN])
        parts.append(f"## {way} {bound.id}, now {now}\nIt runs: {bound.run}\n{''.join(lines)}")
    return "\n".join([*parts, *[f"## Claims that must hold\n{''.join(claims)}"] * bool(claims)])


def claims_part(store: Store, is_a_project: bool) -> list[str]:
    """A project's tests are in its folder, to be read there."""
    return [] if is_a_project else [*live_claims(store)][:CLAIMS_SHOWN]


def brief(about_the_goal: str, words: str, rounds: Sequence[Round], store: Store) -> str:
    """`words` say what the goal is about."""
    pages = [
        grave_page(each, DETAIL_CHARACTERS)
        for each in graves.bearing_on(words, GRAVES_SHOWN, store)
    ]
    parts = [about_the_goal]
    parts += [f"## Tried already, and buried\n{''.join(pages)}"] * bool(pages)
    lost = list(_lost(rounds[-3 * ROUNDS_SHOWN :]))[-ROUNDS_SHOWN:]
    parts += [f"## Recent rounds that were refused\n{''.join(lost)}"] * bool(lost)
    return printable("\n".join(parts))


def _lost(rounds: Sequence[Round]) -> Iterator[str]:
    """Those that left no grave to read."""
    for each in rounds:
        if each.outcome in (Outcome.REFUSED, Outcome.REPEAT, Outcome.UNKNOWN):
            yield f"- Round {each.number}:\n{_block(each.detail)}"


def _block(text: str) -> str:
    return indent(cut(text.rstrip(), DETAIL_CHARACTERS), "    ") + "\n" if text.strip() else ""
