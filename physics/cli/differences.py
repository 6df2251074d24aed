"""Print what a search for differences found, for a review, a press or a click."""

from collections.abc import Callable

from physics.cli.terminal import say
from physics.core.difference_text import extent_of, pin_command, title_of, witness_of
from physics.core.differences import Difference, Searched
from physics.core.review import Rule
from physics.core.words import pluralize

SHOWN = 5


def show_differences(
    searched: Searched, base: str, again: Callable[[str], str], *, are_deltas: bool
) -> None:
    """Print the first differences, each followed by an empty line.

    `base` names the old side, and `again` gives the command that repeats the one with an id.
    """
    for difference in searched.differences[:SHOWN]:
        title = title_of(difference, is_a_delta=are_deltas)
        say(f"{title} ({Rule.BEHAVES_THE_SAME})" if are_deltas else title, "bold")
        say(witness_of(difference, base))
        say(f"{_next_steps(difference, again(difference.id))}\n", "cyan")
    if rest := searched.differences[SHOWN:]:
        say(f"… and {pluralize(len(rest), 'more difference')}; --json lists all\n", "yellow")


def show_extent(searched: Searched) -> None:
    """Print how much a search tried and what it did not reach, if it ran."""
    if extent := extent_of(searched):
        say(f"  {extent}", "dim")


def as_text(difference: Difference, base: str, again: str) -> str:
    """Return a difference that is no delta in full, for a page."""
    title = title_of(difference, is_a_delta=False)
    return f"{title}\n{witness_of(difference, base)}\n{_next_steps(difference, again)}"


def _next_steps(difference: Difference, again: str) -> str:
    """Return the lines with the commands that repeat a difference and that pin it."""
    pin = f"keep the old behaviour as a test: {pin_command(difference)}   or the new: add --new"
    return f"  again: {again}\n  {pin}"
