"""A tool's arguments as those of its command, and a command as a call of its tool."""

import json
from collections.abc import Mapping
from inspect import signature

from physics.data.encoding import Json
from physics.data.errors import Command
from physics.mcp.tools import READING, RECORDING

_TOOLS = {tool.__name__: tool for tool in (*READING, *RECORDING)}
_IDS = ("id", "name", "a", "b", "candidate", "candidates", "deltas", "bounds")
_OPTIONS = {
    "folder": "from",
    "kinds": "kind",
    "scenarios": "scenario",
    "strategies": "strategy",
    "tags": "tag",
}
"""Any other argument is the option of its own name."""


def _option(argument: str) -> str:
    return _OPTIONS.get(argument, argument.replace("_", "-"))


def as_command(tool: str, arguments: Mapping[str, Json]) -> Command:
    ids: list[str] = []
    for given in map(arguments.get, _IDS):
        ids += [given] if isinstance(given, str) else given or ()
    if arguments.get("candidate") == "":  # as if it were left out
        ids = []
    options = {_option(name): value for name, value in arguments.items() if name not in _IDS}
    if kill := options.get("kill"):
        options |= {"kill": list(kill), "why": list(kill.values())}
    return Command(tool, ids, options)


def as_call(command: Command) -> str:
    """As in `show({"id": "41c9e0"})`. If no tool takes all of the command, it is for a shell."""
    if command.name not in _TOOLS:
        return str(command)
    ids, options = list(command.ids), dict[str, Json](command.options)
    if "kill" in options:
        options["kill"] = dict.fromkeys(options["kill"], options.pop("why"))
    arguments: dict[str, Json] = {}
    for name, parameter in signature(_TOOLS[command.name]).parameters.items():
        takes_several = parameter.default == ()
        if name in _IDS and ids:
            arguments[name], ids = (ids, []) if takes_several else (ids[0], ids[1:])
        elif (value := options.pop(_option(name), None)) is not None:
            arguments[name] = [value] if takes_several and isinstance(value, str) else value
    if ids or options:
        return str(command)
    return f"{command.name}({json.dumps(arguments, ensure_ascii=False)})"
