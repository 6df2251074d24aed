"""Convert between tool calls and commands, and turn a command's output into a tool's result."""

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
"""This maps a tool's argument to its command's option. Any other has the same name in both."""


def _option(argument: str) -> str:
    """Return the name of the command's option that a tool's argument stands for."""
    return _OPTIONS.get(argument, argument.replace("_", "-"))


def as_command(tool: str, arguments: Mapping[str, Json]) -> Command:
    """Return the command that a call of a tool stands for."""
    ids: list[str] = []
    for given in map(arguments.get, _IDS):
        ids += [given] if isinstance(given, str) else given or ()
    if arguments.get("candidate") == "":  # An empty id counts as left out.
        ids = []
    options = {_option(name): value for name, value in arguments.items() if name not in _IDS}
    if kill := options.get("kill"):
        options |= {"kill": list(kill), "why": list(kill.values())}
    return Command(tool, ids, options)


def as_call(command: Command) -> str:
    """Write a command as a tool call, as in `show({"id": "41c9e0"})`.

    If no tool takes all of its arguments, write it for a shell instead.
    """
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


def tool_result(lines: Sequence[str], *, is_error: bool) -> CallToolResult:
    """Return lines of JSON as a tool's result. A single line is also structured content."""
    return CallToolResult(
        content=[TextContent(type="text", text=line) for line in lines],
        structured_content=_structured_content(lines[0]) if len(lines) == 1 else None,
        is_error=is_error,
    )


def error_for_agent(error: Json) -> str:
    """Return an error's JSON, with each command in its hint written as a tool call if one fits."""
    pieces = error["way_out"]
    hint = "".join(
        piece if isinstance(piece, str) else as_call(Command(**piece)) for piece in pieces
    )
    return json.dumps({**error, "hint": hint})


def _structured_content(line: str) -> Json:
    """Parse a line of JSON, or return None if the protocol could not carry its value exactly.

    The protocol turns NaN into null, and cannot carry a lone surrogate or very deep nesting.
    """
    with suppress(ValueError):
        value = json.loads(line)
        message = {"result": {"structuredContent": value}}
        if from_json(to_json(message, inf_nan_mode="null")) == message:
            return value
    return None
