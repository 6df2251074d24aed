"""Whether an agent that has ended its turn goes on. It never goes on for ever."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from physics.agents.hooks.agents import AGENTS, turn_of
from physics.agents.hooks.looking import Seen, looker_for
from physics.agents.loop.goals import ROUND_VARIABLE
from physics.core.encoding import Json, decode, encode
from physics.core.errors import PhysicsError
from physics.core.words import printable
from physics.execution.build_cache import build_cache_for

MOST_TIMES = 3
"""In a row, and each only if the agent has changed something since the last."""

MOST_REMEMBERED = 50


def at_a_stop(agent: str, payload: dict[str, Json], start: Path) -> Json:
    """The answer, in the agent's own terms."""
    try:
        reason, notice = _decide(agent, payload, start)
    except PhysicsError as error:
        reason, notice = "", f"physics did not run: {error.cause}"
    return AGENTS[agent].answer(printable(reason), printable(notice))


def _decide(agent: str, payload: dict[str, Json], start: Path) -> tuple[str, str]:
    turn = turn_of(payload)
    if not turn.may_go_on or ROUND_VARIABLE in os.environ:  # a loop clicks for its seats
        return "", ""
    looker, who = looker_for(start, agent), f"{agent} {turn.conversation}"
    with _memory(looker.home) as memory:
        state, told = looker.state(), memory["told"]
        last, times = told.pop(who, ("", 0))
        if state in ("", memory["green"]):
            return "", ""
        if state == last and (turn.was_sent_back is not False or not times):
            told[who] = state, 0
            return "", "physics: the agent has stopped, and its deltas stand." * bool(times)
        seen = looker.look(f"At the end of a turn of {agent}")
        if not seen.deltas:
            memory["green"], told[who] = "" if seen.doubt else state, (state, 0)
            return "", f"physics could not tell: {seen.doubt}" * bool(seen.doubt)
        times *= turn.was_sent_back is not False
        is_spent = times >= MOST_TIMES or (turn.was_sent_back and not times)
        told[who] = state, 0 if is_spent else times + 1
        return ("", seen.deltas) if is_spent else (seen.deltas, "")


def before_a_commit(start: Path) -> Seen:
    if ROUND_VARIABLE in os.environ:
        return Seen()
    looker = looker_for(start, os.environ.get("USER", ""))
    with _memory(looker.home) as memory:
        if (state := looker.state()) in ("", memory["green"]):
            return Seen()
        if not any(seen := looker.look("Before a commit")):
            memory["green"] = state
        return seen


@contextmanager
def _memory(home: Path) -> Iterator[Json]:
    """The last files that were green, and what each conversation was told. One hook at a time."""
    with open(f"{build_cache_for(str(home))}/hooks.json", "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        memory: Json = {"green": "", "told": {}}
        with suppress(ValueError, TypeError, KeyError):
            kept = decode(file.read())
            memory = {"green": kept["green"], "told": dict(kept["told"])}
        yield memory
        file.truncate(0)
        file.write(encode(memory | {"told": list(memory["told"].items())[-MOST_REMEMBERED:]}))
