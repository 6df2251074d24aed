"""The coding agents' hooks for the end of a turn: where each is set, and what it says and reads."""

from collections.abc import Callable
from typing import NamedTuple

from physics.core.encoding import Json

HOOK_S = 600
PRE_COMMIT = "pre-commit"

CURSORS_MOST = 5
"""Cursor sends no more follow-ups than this."""


class Turn(NamedTuple):
    conversation: str
    was_sent_back: bool | None
    """Whether a hook is why the agent went on; None if it does not say."""
    may_go_on: bool


class Agent(NamedTuple):
    file: str
    event: str
    entry: Callable[[str], Json]
    """Given a command, what goes in the event's list."""
    is_versioned: bool = False
    verb: str = "block"
    todo: str = ""

    def answer(self, reason: str, notice: str) -> Json:
        """`reason` sends the agent back, and `notice` is for its user."""
        if self.event == "stop":
            return {"followup_message": reason} if reason else {}
        if reason:
            return {"decision": self.verb, "reason": reason}
        return {"systemMessage": notice} if notice and not self.is_versioned else {}


def turn_of(payload: dict[str, Json]) -> Turn:
    """Some agents run the others' hooks too, so a payload is known by its keys."""
    names = (payload.get(key) for key in ("session_id", "sessionId", "conversation_id"))
    conversation = str(next(filter(None, names), ""))
    if isinstance(loops := payload.get("loop_count"), int):
        may_go_on = payload.get("status", "completed") == "completed" and loops < CURSORS_MOST
        return Turn(conversation, None if loops else False, may_go_on)
    active = payload.get("stop_hook_active")
    may_go_on = payload.get("status") not in ("aborted", "error")
    return Turn(conversation, active if isinstance(active, bool) else None, may_go_on)


def _grouped(timeout: int, **more: str) -> Callable[[str], Json]:
    return lambda run: {"hooks": [{**more, "type": "command", "command": run, "timeout": timeout}]}


AGENTS = {
    "claude": Agent(".claude/settings.json", "Stop", _grouped(HOOK_S)),
    "codex": Agent(
        ".codex/hooks.json", "Stop", _grouped(HOOK_S), todo="In Codex, trust it under /hooks."
    ),
    "copilot": Agent(
        ".github/hooks/physics.json",
        "agentStop",
        lambda run: {"type": "command", "bash": run, "timeoutSec": HOOK_S},
        is_versioned=True,
    ),
    "cursor": Agent(
        ".cursor/hooks.json", "stop", lambda run: {"command": run, "timeout": HOOK_S}, True
    ),
    "gemini": Agent(
        ".gemini/settings.json", "AfterAgent", _grouped(1000 * HOOK_S, name="physics"), verb="deny"
    ),
}
