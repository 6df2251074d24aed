"""The command `hook`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import physics
from physics.cli.app import AsJson, Exit, command
from physics.cli.options import argument
from physics.cli.terminal import say, say_json
from physics.core.words import did_you_mean

PAYLOAD_BYTES = 64 << 20


@command
def hook(
    agent: Annotated[
        str, argument("AGENT", "claude, codex, copilot, cursor, gemini or pre-commit.")
    ],
    as_json: AsJson = False,
) -> Exit:
    """Answer an agent's stop hook, and send the agent back to work if its change has a delta.

    It runs a click, or a review if there is no workspace.

    `physics offer hooks` sets these up. An agent's payload comes on standard input.
    """
    from physics.agents.hooks.agents import AGENTS, PRE_COMMIT
    from physics.agents.hooks.checks import describe_differences
    from physics.agents.hooks.stopping import answer_stop_hook, check_before_commit

    if agent == PRE_COMMIT:
        verdict = check_before_commit(Path())
        if as_json:
            differences = [difference.to_json() for difference in verdict.differences]
            say_json(
                {"deltas": verdict.deltas, "doubt": verdict.unknown, "differences": differences}
            )
        elif verdict.deltas or verdict.unknown:
            say(verdict.deltas or f"physics could not tell: {verdict.unknown}")
        elif verdict.differences:
            say(describe_differences(verdict.differences))
        if verdict.deltas:
            return Exit.RED
        return Exit.UNKNOWN if verdict.unknown else Exit.DONE
    # These errors exit with 3. To an agent, 2 means "go on", and that would never end.
    if agent not in AGENTS:
        raise physics.Unknown(
            f"There is no agent {agent!r}.", did_you_mean(agent, [*AGENTS, PRE_COMMIT])
        )
    try:
        payload = json.loads("{}" if sys.stdin.isatty() else sys.stdin.buffer.read(PAYLOAD_BYTES))
        payload = {**payload}
    except (ValueError, TypeError) as error:
        cause = f"Standard input is not a hook's payload, which is a JSON object: {error}."
        raise physics.Unknown(cause, "To see the deltas yourself, click or review.") from None
    say_json(answer_stop_hook(agent, payload, Path()))
    return Exit.DONE
