"""The stop hook of each coding agent and of pre-commit: its settings, payload and answer."""

import json
import os
import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from physics.core.encoding import Json

HOOK_S = 600
PRE_COMMIT = "pre-commit"

CURSORS_MOST = 5
"""Cursor sends no more follow-ups than this."""


class Turn(NamedTuple):
    """What a hook's payload says about the turn that has just ended."""

    conversation: str
    was_sent_back: bool | None
    """This says whether a hook made the agent go on. It is None if the agent does not say."""
    may_go_on: bool


class Agent(NamedTuple):
    """How one coding agent's stop hook is configured and answered."""

    file: str
    event: str
    entry: Callable[[str], Json]
    """This makes the item for the event's list in the settings, given the command to run."""
    is_versioned: bool = False
    verb: str = "block"
    todo: str = ""

    def answer(self, reason: str, notice: str) -> Json:
        """Return the hook's answer: `reason` sends the agent back, and `notice` is for its user."""
        if self.event == "stop":
            return {"followup_message": reason} if reason else {}
        if reason:
            return {"decision": self.verb, "reason": reason}
        return {"systemMessage": notice} if notice and not self.is_versioned else {}


def parse_turn(payload: dict[str, Json]) -> Turn:
    """Read a stop hook's payload.

    Some agents also run the others' hooks, so the format is recognised by its keys.
    """
    names = (payload.get(key) for key in ("session_id", "sessionId", "conversation_id"))
    conversation = str(next(filter(None, names), ""))
    if isinstance(loops := payload.get("loop_count"), int):
        may_go_on = payload.get("status", "completed") == "completed" and loops < CURSORS_MOST
        return Turn(conversation, None if loops else False, may_go_on)
    active = payload.get("stop_hook_active")
    may_go_on = payload.get("status") not in ("aborted", "error")
    return Turn(conversation, active if isinstance(active, bool) else None, may_go_on)


def _nested_entry(timeout: int, **extra: str) -> Callable[[str], Json]:
    """Return the maker of a settings entry that nests its command in a `hooks` list."""
    return lambda run: {"hooks": [{**extra, "type": "command", "command": run, "timeout": timeout}]}


AGENTS = {
    "claude": Agent(".claude/settings.json", "Stop", _nested_entry(HOOK_S)),
    "codex": Agent(
        ".codex/hooks.json", "Stop", _nested_entry(HOOK_S), todo="In Codex, trust it under /hooks."
    ),
    "copilot": Agent(
        ".github/hooks/physics.json",
        "agentStop",
        lambda run: {"type": "command", "bash": run, "timeoutSec": HOOK_S},
        is_versioned=True,
    ),
    "cursor": Agent(
        ".cursor/hooks.json",
        "stop",
        lambda run: {"command": run, "timeout": HOOK_S},
        is_versioned=True,
    ),
    "gemini": Agent(
        ".gemini/settings.json",
        "AfterAgent",
        _nested_entry(1000 * HOOK_S, name="physics"),
        verb="deny",
    ),
}


HOOKS = (*AGENTS, PRE_COMMIT)
PRE_COMMIT_FILE = ".pre-commit-config.yaml"

_REPO = """\
- repo: local
  hooks:
    - id: physics
      name: physics
      entry: {}
      language: system
      pass_filenames: false
      always_run: true
"""


def hook_command(name: str, home: Path, top: Path) -> str:
    """Return the shell command that runs a hook for the project at `home`.

    No hook activates an environment, and only pre-commit is sure to start in the repository's
    `top`.
    """
    script = Path(sys.prefix).resolve() / "bin/physics"
    inside = os.path.relpath(home, top)
    program = str(script.relative_to(top)) if script.is_relative_to(top) else "physics"
    folder_option = [] if inside == "." else ["-C", inside]
    command = shlex.join([program, *folder_option, "hook", name])
    is_anywhere = (program, inside) == ("physics", ".") or not (top / ".git").exists()
    if is_anywhere or name == PRE_COMMIT:
        return command
    return f'cd "$(git rev-parse --show-toplevel)" && {command}'


def hook_settings(name: str, command: str) -> Json:
    """Return the settings that make an agent run a command at the end of each turn."""
    agent = AGENTS[name]
    version = {"version": 1} if agent.is_versioned else {}
    return version | {"hooks": {agent.event: [agent.entry(command)]}}


def pre_commit_page(command: str) -> str:
    """Return a whole pre-commit configuration that runs a command."""
    return "repos:\n" + re.sub("(?m)^(?=.)", "  ", _REPO.format(json.dumps(command)))


def add_pre_commit_repo(text: str, page: str) -> str | None:
    """Add the repo in `page` to the end of a pre-commit configuration, keeping its other lines.

    Return None if its list of repos is not written in a form that lines can be added to.
    """
    import yaml

    our_repo = re.sub("(?m)^  ", "", page.partition("\n")[2])
    document = yaml.compose(text)
    pairs = document.value if isinstance(document, yaml.MappingNode) else []
    repos = next((value for key, value in pairs if key.value == "repos"), None)
    if repos is None:
        if document and not pairs:
            return None
        return f"{text}\n{page}" if text and not text.endswith("\n") else text + page
    start, end, lines = repos.start_mark, repos.end_mark, text.splitlines(keepends=True)
    if not repos.value:
        rest = text[end.index :].lstrip("\n")
        return text[: start.index].rstrip() + page.removeprefix("repos:") + rest
    if not isinstance(repos, yaml.SequenceNode) or repos.flow_style:
        return None
    at = len(lines) if end.index == len(text) else end.line
    while re.match(r"(#.*)?\s*$", lines[at - 1]):
        at -= 1
    before = "".join(lines[:at]).removesuffix("\n") + "\n"
    return before + re.sub("(?m)^(?=.)", " " * start.column, our_repo) + "".join(lines[at:])
