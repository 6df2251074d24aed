"""The command `hook`."""

import json
import sys
import traceback
from pathlib import Path
from typing import Annotated

from physics.agents.hooks.quiet import PAYLOAD_BYTES
from physics.cli.app import AsJson, Exit, command
from physics.cli.options import argument
from physics.cli.terminal import complain, say, say_json
from physics.core.encoding import Json
from physics.core.words import did_you_mean

FAILED = Exit.RED
"""Every agent takes this exit code for a hook that failed. Any higher one sends some agent back."""


@command
def hook(
    agent: Annotated[
        str, argument("AGENT", "claude, codex, copilot, cursor, gemini or pre-commit.")
    ],
    as_json: AsJson = False,
) -> Exit:
    """Answer an agent's stop hook, and send the agent back to work if its change has a delta.

    It runs a click, or a review if there is no workspace. For pre-commit it checks what is staged.

    `physics offer hooks` sets these up. An agent's payload comes on standard input.

    An agent's hook answers on standard output, and exits with 0, or with 1 if it fails.
    """
    from physics.agents.hooks.agents import AGENTS, HOOKS, PRE_COMMIT

    if agent == PRE_COMMIT:
        return _before_commit(as_json)
    if agent not in AGENTS:
        complain(f"There is no agent {agent!r}.\n{did_you_mean(agent, HOOKS)}")
        return FAILED
    answer = _answer(agent)
    notice = "" if AGENTS[agent].shows_messages else answer.pop("systemMessage", "")
    say_json(answer)
    if notice:
        complain(notice)
    return FAILED if notice else Exit.DONE


def _answer(agent: str) -> Json:
    """Read an agent's payload and return the answer. Every failure is a notice for its user."""
    from physics.agents.hooks.stopping import answer_stop_hook, notice_for_user

    by_hand = "To check the files yourself, run `physics click`, or `physics review`."
    try:
        try:
            given = "{}" if sys.stdin.isatty() else sys.stdin.buffer.read(PAYLOAD_BYTES)
            payload = {**json.loads(given)}
        except (ValueError, TypeError, RecursionError) as error:
            cause = f"Standard input is not a hook's payload, which is a JSON object: {error}."
            return notice_for_user(f"physics did not run: {cause}\n{by_hand}")
        return answer_stop_hook(agent, payload, Path())
    except KeyboardInterrupt:
        return notice_for_user(f"physics was interrupted.\n{by_hand}")
    except Exception as fault:
        complain(traceback.format_exc().rstrip())
        return notice_for_user(f"physics itself failed: {fault!r}. Please report it.\n{by_hand}")


def _before_commit(as_json: bool) -> Exit:
    """Check what is staged, print the verdict, and return the exit code."""
    from physics.agents.hooks.checks import describe_differences
    from physics.agents.hooks.committing import check_before_commit

    verdict = check_before_commit(Path())
    if as_json:
        differences = [difference.to_json() for difference in verdict.differences]
        say_json({"deltas": verdict.deltas, "doubt": verdict.unknown, "differences": differences})
    elif verdict.deltas:
        say(verdict.deltas)
    elif verdict.unknown:
        say(f"physics could not tell: {verdict.unknown}")
        say("To commit without this check: SKIP=physics git commit")
    elif verdict.differences:
        say(describe_differences(verdict.differences))
    if verdict.note:
        complain(verdict.note)
    if verdict.deltas:
        return Exit.RED
    return Exit.UNKNOWN if verdict.unknown else Exit.DONE
