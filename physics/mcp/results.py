"""What a tool returns: the command's JSON, as it was printed."""

import json
from collections.abc import Sequence
from contextlib import suppress

from mcp_types import CallToolResult, TextContent
from pydantic_core import from_json, to_json

from physics.data.encoding import Json
from physics.data.errors import PhysicsError, Refusal

_REFUSED, _UNKNOWN = 2, 3


def printed(lines: Sequence[str], *, is_error: bool) -> CallToolResult:
    """A text for each object. A lone object is also structured content, if that keeps it exact."""
    return CallToolResult(
        content=[TextContent(type="text", text=line) for line in lines],
        structured_content=_exactly(lines[0]) if len(lines) == 1 else None,
        is_error=is_error,
    )


def refused(error: PhysicsError) -> CallToolResult:
    code = _REFUSED if isinstance(error, Refusal) else _UNKNOWN
    line = json.dumps({"error": error.cause, "hint": error.hint, "exit": code})
    return printed([line], is_error=True)


def _exactly(line: str) -> Json:
    """The protocol turns NaN into null, and cannot carry a lone surrogate or great depth."""
    with suppress(ValueError):
        value = json.loads(line)
        message = {"result": {"structuredContent": value}}
        if from_json(to_json(message, inf_nan_mode="null")) == message:
            return value
    return None
