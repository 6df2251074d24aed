"""A tool's arguments as those of its command, and a command as a call of its tool."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from inspect import signature

from mcp_types import CallToolResult, TextContent
from pydantic_core import from_json, to_json

from physics.core.encoding import Json
from physics.core.errors import Command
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


def printed(lines: Sequence[str], *, is_error: bool) -> CallToolResult:
    """A text for each object. A lone object is also structured content, if that keeps it exact."""
    return CallToolResult(
        content=[TextContent(type="text", text=line) for line in lines],
        structured_content=_exactly(lines[0]) if len(lines) == 1 else None,
        is_error=is_error,
    )


def refusal_for_a_seat(error: Json) -> str:
    """An error's JSON, with each command in its hint worded as the call of a tool, if one fits."""
    way_out = error["way_out"]
    hint = "".join(each if isinstance(each, str) else as_call(Command(**each)) for each in way_out)
    return json.dumps({**error, "hint": hint})


def _exactly(line: str) -> Json:
    """The protocol turns NaN into null, and cannot carry a lone surrogate or great depth."""
    with suppress(ValueError):
        value = json.loads(line)
        message = {"result": {"structuredContent": value}}
        if from_json(to_json(message, inf_nan_mode="null")) == message:
            return value
    return None
