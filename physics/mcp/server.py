"""The server: one workspace, over standard input and output."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from inspect import cleandoc
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import CallToolResult, InputRequiredResult, ToolAnnotations

from physics.api.workspace import Workspace
from physics.core.errors import PhysicsError, Refusal
from physics.core.words import nearest
from physics.execution.extras import DISTRIBUTION
from physics.mcp import tools
from physics.mcp.arguments import printed, refusal_for_a_seat
from physics.mcp.commands import review_tool, tool_for
from physics.mcp.playing import Plays

INSTRUCTIONS = """\
physics gives a change a sha only if no claim is contradicted on any scenario of the project.
Call `brief` first. Edit the working bundle, then call `click`. The work is done when `sha` is not
null; otherwise read `deltas` and mend the body. Do not weaken a claim to get past it: that is a
death, which a person must accept. Any unique prefix of an id will do. Paths start at the
workspace's root."""


class _Server(MCPServer[Workspace]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Workspace, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Any tool may raise a `Refusal`, which the seat gets as it would get a command's."""
        try:
            await self._require_known(name, arguments)
            return await super().call_tool(name, arguments, context)
        except Exception as error:
            cause = error if isinstance(error, PhysicsError) else error.__cause__
            if isinstance(cause, PhysicsError):
                return printed([refusal_for_a_seat(cause.to_json())], is_error=True)
            raise

    async def _require_known(self, name: str, arguments: dict[str, Any]) -> None:
        """The SDK drops an unknown argument, and `click` less its candidate is another command."""
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := sorted(arguments.keys() - known)):
                hint = nearest(unknown[0], known) or "It takes none."
                raise Refusal(f"{name} takes no argument {unknown[0]!r}.", hint)


def server(workspace: Workspace) -> MCPServer[Workspace]:
    """A tool finds the workspace as its `lifespan_context`."""

    plays = Plays()

    @asynccontextmanager
    async def lifespan(_: MCPServer[Workspace]) -> AsyncIterator[Workspace]:
        async with plays.serving():
            yield workspace

    made = _Server(
        "physics",
        instructions=INSTRUCTIONS,
        version=version(DISTRIBUTION),
        lifespan=lifespan,
        log_level="WARNING",
    )
    reading = (*map(tool_for, tools.READING), review_tool(workspace.home), *plays.reading)
    _add(reading, made, is_read_only=True)
    _add((*map(tool_for, tools.RECORDING), *plays.recording), made, is_read_only=False)
    return made


def reviewing_server(home: Path) -> MCPServer[Workspace]:
    """For a repository that has no workspace."""
    instructions = "Call `review` before you finish. The work is done when `deltas` is empty."
    made = _Server(
        "physics", instructions=instructions, version=version(DISTRIBUTION), log_level="WARNING"
    )
    _add([review_tool(home)], made, is_read_only=True)
    return made


def _add(some: Iterable[Callable[..., Any]], to: _Server, *, is_read_only: bool) -> None:
    hints = ToolAnnotations(read_only_hint=is_read_only)
    for tool in some:
        about = cleandoc(tool.__doc__ or "")
        to.add_tool(tool, description=about, annotations=hints, structured_output=False)
