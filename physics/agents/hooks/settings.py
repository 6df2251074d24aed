"""The settings that make agents and pre-commit call physics, added to whatever a file holds."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

from physics.agents.hooks.agents import AGENTS, PRE_COMMIT
from physics.core.encoding import Json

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


def command_for(name: str, home: Path, top: Path) -> str:
    """No hook activates an environment, and only pre-commit is sure to start at the top."""
    script, inside = Path(sys.prefix).resolve() / "bin/physics", os.path.relpath(home, top)
    program = str(script.relative_to(top)) if script.is_relative_to(top) else "physics"
    command = shlex.join([program, *["-C", inside] * (inside != "."), "hook", name])
    is_anywhere = (program, inside) == ("physics", ".") or not (top / ".git").exists()
    if is_anywhere or name == PRE_COMMIT:
        return command
    return f'cd "$(git rev-parse --show-toplevel)" && {command}'


def settings_for(name: str, command: str) -> Json:
    agent = AGENTS[name]
    version = {"version": 1} if agent.is_versioned else {}
    return version | {"hooks": {agent.event: [agent.entry(command)]}}


def pre_commit_page(command: str) -> str:
    return "repos:\n" + re.sub("(?m)^(?=.)", "  ", _REPO.format(json.dumps(command)))


def with_our_repo(text: str, page: str) -> str | None:
    """A page of pre-commit's, with ours as its last repo; None if no line can be added."""
    import yaml

    ours = re.sub("(?m)^  ", "", page.partition("\n")[2])
    document = yaml.compose(text)
    pairs = document.value if isinstance(document, yaml.MappingNode) else []
    repos = next((value for key, value in pairs if key.value == "repos"), None)
    if repos is None:
        return text + "\n" * (text[-1:] not in "\n") + page if pairs or not document else None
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
    return before + re.sub("(?m)^(?=.)", " " * start.column, ours) + "".join(lines[at:])
