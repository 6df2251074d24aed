"""Decide whether an agent that has ended its turn is sent back to work, a few times at most."""

import os
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path

from physics.agents.hooks.agents import AGENTS, Task, Turn, parse_turn
from physics.agents.hooks.checks import Check, Keep, Verdict, check_for, describe_differences
from physics.agents.hooks.memory import HookState, locked_state
from physics.agents.hooks.quiet import remember_quiet
from physics.agents.hooks.settings import allowed_seconds
from physics.agents.loop.goals import ROUND_VARIABLE
from physics.core.encoding import Json
from physics.core.errors import PhysicsError, Unknown
from physics.core.ids import hash_value, short
from physics.core.stamps import stamp_of, time_to_settle_s
from physics.core.words import printable

MOST_TIMES = 3
"""An agent is sent back at most this many times in a row, each time only if it changed a file."""

MOST_WAIT_S = 1800
"""The check waits this long for a subagent. An idle teammate is listed for as long as it lives."""

MOST_SETTLING_S = 0.1
"""A hook waits at most this long for the clock to pass the time of the files' last change."""

SHARE_OF_TIMEOUT = 0.9
"""A check is stopped after this much of the hook's time, since an agent drops a late answer."""


class _Background(Enum):
    """How an agent's background tasks bear on the check."""

    NONE = auto()
    EDITING = auto()
    """A subagent is at work. Its end wakes the agent, whose hook then runs again."""
    NEW = auto()
    """A command has just started, and may yet change the files."""
    LASTING = auto()
    """What runs has outlived a turn, as a server does."""


def answer_stop_hook(agent: str, payload: dict[str, Json], start: Path) -> Json:
    """Check the files around `start`, and return the answer in the form that the agent reads.

    The check is a click or else a review. An error becomes a notice for the user.
    """
    turn = parse_turn(payload)
    if not turn.may_go_on or ROUND_VARIABLE in os.environ:  # A loop does its own clicking.
        return {}
    try:
        reason, notice = _decide(agent, turn, check_for(start, agent))
    except PhysicsError as error:
        reason, notice = "", f"physics did not run: {error}"
    return AGENTS[agent].send_back(printable(reason)) if reason else notice_for_user(notice)


def notice_for_user(text: str) -> Json:
    """Return the answer that lets an agent stop, and shows its user a text if there is one."""
    return {"systemMessage": printable(text)} if text else {}


def _decide(agent: str, turn: Turn, check: Check) -> tuple[str, str]:
    """Check the files if that is due, and return a reason for the agent and a notice for its user.

    A reason sends the agent back, and either text may be empty. The hook's saved state is updated,
    so that the same files are not checked again and no agent is sent back for ever.
    """
    started = time.monotonic()
    conversation = f"{agent} {turn.conversation}"
    is_new_prompt = turn.was_sent_back is False

    def run(keep: Keep) -> Verdict:
        """Check the files, in the time that the agent allows."""
        try:
            with _time_limit(agent, check, started):
                return check.run(f"At the end of a turn of {agent}", keep)
        except Unknown as error:
            return Verdict(unknown=str(error))

    with locked_state(check.home) as state:
        background = _background_of(turn.tasks, conversation, state)
        files = check.fingerprint()
        if files in ("", state.green):
            state.conversations.pop(conversation, None)
            _remember_if_quiet(check, state)
            return "", ""
        if background == _Background.EDITING:
            return "", "physics: the files will be checked when the background work has ended."
        if background == _Background.NEW:
            return "", _notice_of(run(Keep.NOTHING))
        last_files, times = state.conversations.pop(conversation, ("", 0))
        state.conversations[conversation] = files, 0
        if files == last_files and not times:
            return "", ""
        if files == last_files and not is_new_prompt:
            return "", "physics: the agent has stopped without fixing its deltas."
        verdict = run(Keep.SHA if turn.tasks else Keep.ALL)
        reason = verdict.deltas
        if not reason:
            state.green = "" if verdict.unknown else files
            if verdict.unknown:
                return "", _notice_of(verdict)
            if not (reason := _new_differences(verdict, conversation, state)):
                del state.conversations[conversation]
                _remember_if_quiet(check, state)
                return "", ""
        if is_new_prompt:
            times = 0
        # An agent that was sent back with no count on record could be sent back for ever.
        if times >= MOST_TIMES or (turn.was_sent_back and not times):
            return "", reason
        state.conversations[conversation] = files, times + 1
        return reason, ""


def _remember_if_quiet(check: Check, state: HookState) -> None:
    """Let the next hooks answer at once, for as long as no file changes.

    The files are looked at again after their stamps are taken, or an edit in between would be lost.
    """
    with suppress(OSError, PhysicsError):
        stamps = {path: stamp_of(path) for path in check.watched()}
        if (wait_s := time_to_settle_s(list(stamps.values()))) > MOST_SETTLING_S:
            return
        time.sleep(wait_s)
        if check.fingerprint() in ("", state.green):
            names = [key.partition(" ")[2] for key in (*state.conversations, *state.tasks)]
            remember_quiet(str(check.home), list(AGENTS), stamps, names)


def _notice_of(verdict: Verdict) -> str:
    """Return what to tell the user of a check that does not send the agent back."""
    return verdict.deltas or (verdict.unknown and f"physics could not tell: {verdict.unknown}")


def _background_of(tasks: Sequence[Task], conversation: str, state: HookState) -> _Background:
    """Return how a conversation's running tasks bear on this turn, and remember them.

    No two turns in a row count as `NEW`, or a server that is often restarted would always be.
    """
    earlier, was_let_off = state.tasks.pop(conversation, ({}, False))
    if not tasks:
        return _Background.NONE
    now = time.time()
    seen = {task.id: earlier.get(task.id, now) for task in tasks}
    background = _Background.LASTING
    if any(not task.is_a_command and now - seen[task.id] < MOST_WAIT_S for task in tasks):
        background = _Background.EDITING
    elif seen.keys() - earlier.keys() and not was_let_off:
        background = _Background.NEW
    state.tasks[conversation] = seen, background == _Background.NEW
    return background


@contextmanager
def _time_limit(agent: str, check: Check, started: float) -> Iterator[None]:
    """Interrupt the block, as Ctrl-C would, shortly before the agent gives up on its hook.

    Then raise `Unknown`. The hook began at the monotonic time `started`.
    """
    if (allowed_s := allowed_seconds(agent, check.home)) is None:
        yield
        return
    deadline = started + allowed_s * SHARE_OF_TIMEOUT
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 0.001))
        yield
    except KeyboardInterrupt:
        if time.monotonic() < deadline:
            raise
        cause = f"The check takes longer than the {allowed_s:,g} s that the hook is allowed."
        step = f"Raise its timeout in {AGENTS[agent].file}, or run it yourself: {check.command}"
        raise Unknown(cause, step) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _new_differences(verdict: Verdict, conversation: str, state: HookState) -> str:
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
