"""What a tool returns: the command's JSON, as it was printed."""

import json
from collections.abc import Sequence
from contextlib import suppress

from mcp_types import CallToolResult, TextContent
from pydantic_core import from_json, to_json

from physics.data.encoding import Json
from physics.data.errors import Command
from physics.mcp.arguments import as_call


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
