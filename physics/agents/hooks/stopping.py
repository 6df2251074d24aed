"""Decide whether an agent that has ended its turn is sent back to work, a few times at most."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from physics.agents.hooks.agents import AGENTS, parse_turn
from physics.agents.hooks.checks import Verdict, check_for, describe_differences
from physics.agents.loop.goals import ROUND_VARIABLE
from physics.core.encoding import Json, decode, encode
from physics.core.errors import PhysicsError
from physics.core.ids import hash_value, short
from physics.core.words import printable
from physics.execution.build_cache import build_cache_for

MOST_TIMES = 3
"""An agent is sent back at most this many times in a row, each time only if it changed a file."""

MOST_REMEMBERED = 50
"""The hooks remember this many conversations, and ten times as many differences."""


@dataclass
class _HookState:
    """What the hooks of one project remember between calls."""

    green: str = ""
    """This is the fingerprint of the files that last passed."""
    conversations: dict[str, tuple[str, int]] = field(default_factory=dict)
    """For each, this holds the last fingerprint, and how often in a row the agent was sent back."""
    shown: list[str] = field(default_factory=list)
    """Each stands for a conversation, and the code of a difference that it was told of."""


def answer_stop_hook(agent: str, payload: dict[str, Json], start: Path) -> Json:
    """Check the files around `start`, and return the answer in the form that the agent reads.

    The check is a click, which is recorded, or else a review. An error becomes a notice for the
    user.
    """
    try:
        reason, notice = _decide(agent, payload, start)
    except PhysicsError as error:
        reason, notice = "", f"physics did not run: {error.cause}"
    return AGENTS[agent].answer(printable(reason), printable(notice))


def _decide(agent: str, payload: dict[str, Json], start: Path) -> tuple[str, str]:
    """Check the files if that is due, and return a reason for the agent and a notice for its user.

    A reason sends the agent back, and either text may be empty. The hook's saved state is updated,
    so that the same files are not checked again and no agent is sent back for ever.
    """
    turn = parse_turn(payload)
    if not turn.may_go_on or ROUND_VARIABLE in os.environ:  # A loop does its own clicking.
        return "", ""
    check = check_for(start, agent)
    conversation = f"{agent} {turn.conversation}"
    is_new_prompt = turn.was_sent_back is False
    with _locked_state(check.home) as state:
        files = check.fingerprint()
        last_files, times = state.conversations.pop(conversation, ("", 0))
        if files in ("", state.green):
            return "", ""
        state.conversations[conversation] = files, 0
        if files == last_files and not times:
            return "", ""
        if files == last_files and not is_new_prompt:
            return "", "physics: the agent has stopped without fixing its deltas."
        verdict = check.run(f"At the end of a turn of {agent}")
        reason = verdict.deltas
        if not reason:
            state.green = "" if verdict.unknown else files
            if verdict.unknown:
                return "", f"physics could not tell: {verdict.unknown}"
            if not (reason := _new_differences(verdict, conversation, state)):
                return "", ""
        if is_new_prompt:
            times = 0
        # An agent that was sent back with no count on record could be sent back for ever.
        if times >= MOST_TIMES or (turn.was_sent_back and not times):
            return "", reason
        state.conversations[conversation] = files, times + 1
        return reason, ""


def _new_differences(verdict: Verdict, conversation: str, state: _HookState) -> str:
    """Describe the differences that a conversation has not been told of, and note that it has now.

    They are told apart by their code, so that undoing one is not reported as another.
    """
    by_code = {
        short(hash_value("hook", [conversation, found.code])): found
        for found in verdict.differences
    }
    new = [key for key in by_code if key not in state.shown]
    state.shown += new
    return describe_differences([by_code[key] for key in new]) if new else ""


def check_before_commit(start: Path) -> Verdict:
    """Check the files around `start` for pre-commit, unless they have passed already.

    The check is a click, which is recorded, or else a review. In a round of a loop nothing is
    checked.
    """
    if ROUND_VARIABLE in os.environ:
        return Verdict()
    check = check_for(start, os.environ.get("USER", ""))
    with _locked_state(check.home) as state:
        files = check.fingerprint()
        if files in ("", state.green):
            return Verdict()
        verdict = check.run("Before a commit")
        if not (verdict.deltas or verdict.unknown):
            state.green = files
        return verdict


@contextmanager
def _locked_state(home: Path) -> Iterator[_HookState]:
    """Load a project's hook state, and save it after the block. Only one hook runs at a time."""
    with open(f"{build_cache_for(str(home))}/hooks.json", "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        state = _HookState()
        with suppress(ValueError, TypeError, KeyError):
            saved = decode(file.read())
            state = _HookState(saved["green"], dict(saved["told"]), list(saved["shown"]))
        yield state
        recent = list(state.conversations.items())[-MOST_REMEMBERED:]
        file.truncate(0)
        shown = state.shown[-10 * MOST_REMEMBERED :]
        file.write(encode({"green": state.green, "told": recent, "shown": shown}))
