"""The MCP server, which serves one workspace over standard input and output."""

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
from physics.core.words import did_you_mean
from physics.execution.extras import DISTRIBUTION
from physics.mcp import tools
from physics.mcp.arguments import error_for_agent, tool_result
from physics.mcp.child_commands import pin_tool, review_tool, tool_for
from physics.mcp.play_tools import Plays

INSTRUCTIONS = """\
physics gives a change a sha only if no claim is contradicted on any scenario of the project.
Call `brief` first. Edit the working bundle, then call `click`. The work is done when `sha` is not
null; otherwise read `deltas` and fix the code. Do not weaken a claim to get past it: that is a
death, which a person must accept. `differences` lists behaviour that changed and that no test pins:
fix any that you did not mean. Any unique prefix of an id will do. Paths start at the
workspace's root."""


class _Server(MCPServer[Workspace]):
    """An MCP server that refuses unknown arguments, and reports errors as commands do."""

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Workspace, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Call a tool, and return any `PhysicsError` as the JSON that a command would print."""
        try:
            await self._require_known(name, arguments)
            return await super().call_tool(name, arguments, context)
        except Exception as error:
            cause = error if isinstance(error, PhysicsError) else error.__cause__
            if isinstance(cause, PhysicsError):
                return tool_result([error_for_agent(cause.to_json())], is_error=True)
            raise

    async def _require_known(self, name: str, arguments: dict[str, Any]) -> None:
        """Refuse an unknown argument.

        The SDK would drop it, and `click` without its candidate is a different command.
        """
        for tool in await self.list_tools():
            known = tool.input_schema.get("properties", {})
            if tool.name == name and (unknown := sorted(arguments.keys() - known)):
                hint = did_you_mean(unknown[0], known) or "It takes none."
                raise Refusal(f"{name} takes no argument {unknown[0]!r}.", hint)


def server(workspace: Workspace) -> MCPServer[Workspace]:
    """Make the server for a workspace. A tool finds the workspace as its `lifespan_context`."""

    plays = Plays()

    @asynccontextmanager
    async def lifespan(_: MCPServer[Workspace]) -> AsyncIterator[Workspace]:
        """Provide the workspace to the tools, and close any open plays at the end."""
        async with plays.closing_at_exit():
            yield workspace

    mcp_server = _Server(
        "physics",
        instructions=INSTRUCTIONS,
        version=version(DISTRIBUTION),
        lifespan=lifespan,
        log_level="WARNING",
    )
    reading = (*map(tool_for, tools.READING), review_tool(workspace.home), *plays.reading)
    _add_tools(reading, mcp_server, is_read_only=True)
    writing = (*map(tool_for, tools.RECORDING), pin_tool(workspace.home), *plays.recording)
    _add_tools(writing, mcp_server, is_read_only=False)
    return mcp_server


def reviewing_server(home: Path) -> MCPServer[Workspace]:
    """Make a server that offers only `review` and `pin`, for a repository that has no workspace."""
    instructions = (
        "Call `review` before you finish. The work is done when `deltas` is empty."
        " `differences` lists behaviour that changed and that no test pins: fix any that you did"
        " not mean."
    )
    mcp_server = _Server(
        "physics", instructions=instructions, version=version(DISTRIBUTION), log_level="WARNING"
    )
    _add_tools([review_tool(home)], mcp_server, is_read_only=True)
    _add_tools([pin_tool(home)], mcp_server, is_read_only=False)
    return mcp_server


def _add_tools(
    functions: Iterable[Callable[..., Any]], mcp_server: _Server, *, is_read_only: bool
) -> None:
    """Register functions as tools, each described by its docstring."""
    hints = ToolAnnotations(read_only_hint=is_read_only)
    for tool in functions:
        about = cleandoc(tool.__doc__ or "")
        mcp_server.add_tool(tool, description=about, annotations=hints, structured_output=False)
