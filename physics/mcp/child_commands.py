"""Serve a tool by running its command in a child process.

Each call has a process of its own. So it gives the same JSON as the command line, calls can
overlap, and one that is cancelled ends as on Ctrl-C: its workers stop, and finished contacts are
kept.
"""

import json
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import anyio
from anyio.abc import ByteReceiveStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.server.mcpserver import Context
from mcp_types import CallToolResult
from pydantic import Field

from physics.api import help_texts
from physics.api.workspace import Workspace
from physics.core.encoding import Json
from physics.core.errors import Command, Exit, Refusal, Unknown
from physics.core.options import PROGRESS_VARIABLE
from physics.core.storage.temporary import temporary_folder
from physics.mcp.arguments import as_command, error_for_agent, tool_result
from physics.mcp.tools import Declaration, NoDifferences, Same

Call: TypeAlias = Context[Workspace, Any]
Tool: TypeAlias = Callable[..., Awaitable[CallToolResult]]

GRACE_S = 10
"""A cancelled command has this long to record what it finished, before it is killed."""

_OUTCOMES = (Exit.DONE, Exit.RED)
"""These exit codes answer the question. A delta is an answer, not an error."""

_PATHS = ("folder", "patch")
_STDERR_BYTES_SHOWN = 2000
_VARIABLES = {PROGRESS_VARIABLE: "json", "GITHUB_STEP_SUMMARY": ""}


def tool_for(declared: Declaration) -> Tool:
    """Make a tool that runs a declared command. No path that it takes may leave the workspace."""

    # The SDK reads the schema from the declared signature, and `call` from these annotations.
    @wraps(declared, assigned=("__name__", "__doc__"))
    async def tool(call: Call, **arguments: Json) -> CallToolResult:
        """Check the paths among the arguments, and run the command."""
        arguments |= {
            name: _path_inside(call, arguments[name]) for name in _PATHS if name in arguments
        }
        with _setups_file(call, arguments.get("setups")) as file:
            return await _run(call, as_command(declared.__name__, arguments | {"setups": file}))

    return tool


async def _run(call: Call, command: Command) -> CallToolResult:
    """Run a command in the served workspace, as the client's seat."""
    workspace = workspace_of(call)
    # Each value is joined to its flag, so that none can be read as a flag itself.
    words = [command.name, "--json", *map("=".join, command.flags()), "--", *command.ids]
    return await _run_child(call, words, workspace.home, PHYSICS_SEAT=workspace.seat)


async def _run_child(
    call: Call, words: list[str], folder: Path, **variables: str
) -> CallToolResult:
    """Run `physics` with these arguments, relay its progress, and return what it printed.

    Raise `Unknown` if it printed nothing. If the call is cancelled, the child is stopped.
    """
    try:
        process = await anyio.open_process(
            [sys.executable, "-P", "-m", "physics.cli.child", *words],
            cwd=folder,
            env={**os.environ, **_VARIABLES, **variables},
        )
    except (ValueError, OSError) as error:
        cause = f"The command did not start: {error}."
        raise Refusal(cause, "Give it shorter arguments, with no null character.") from None
    output, stderr = bytearray(), bytearray()
    try:
        async with anyio.create_task_group() as readers:
            readers.start_soon(_collect, process.stdout, output)
            readers.start_soon(_relay_progress, process.stderr, call, stderr)
        code = await process.wait()
    finally:
        with anyio.CancelScope(shield=True):
            await _stop_child(process)
    if not output:
        last_words = stderr[-_STDERR_BYTES_SHOWN:].decode(errors="replace").strip()
        raise Unknown(f"physics {words[0]} ended with code {code}, and no result.", last_words)
    lines = output.decode().splitlines()
    if code not in _OUTCOMES and "way_out" in (last := json.loads(lines[-1])):
        lines[-1] = error_for_agent(last)
    return tool_result(lines, is_error=code not in _OUTCOMES)


def workspace_of(call: Call) -> Workspace:
    """Return the served workspace, with the client as its seat unless one is set.

    Refuse a workspace whose bundle lies outside it.
    """
    served = call.request_context.lifespan_context
    client = call.session.client_params
    _path_inside(call, str(served.bundle_folder.relative_to(served.home)))
    seat = os.environ.get("PHYSICS_SEAT") or (client and client.client_info.name)
    return Workspace(served.root, seat=seat)


def _path_inside(call: Call, path: str | None) -> str | None:
    """Return a path relative to the workspace, with symlinks resolved. Refuse one outside it."""
    if path is None:
        return None
    root = call.request_context.lifespan_context.home
    if "\0" in path or not (real := Path(os.path.realpath(root / path))).is_relative_to(root):
        raise Refusal(f"{path!r:.200} is not inside the workspace.", f"Copy it into {root}.")
    return str(real.relative_to(root))


@contextmanager
def _setups_file(call: Call, setups: str | list[Json] | None) -> Iterator[str | None]:
    """Yield the path of a file of setups. A list of setups is written to a temporary file."""
    if not isinstance(setups, list):
        yield _path_inside(call, setups)
        return
    with temporary_folder() as folder:
        (folder / "setups.json").write_text(json.dumps(setups))
        yield str(folder / "setups.json")


async def _collect(stream: ByteReceiveStream | None, output: bytearray) -> None:
    """Read a stream to its end, into `output`."""
    assert stream is not None, "it is a pipe"
    async for data in stream:
        output += data


async def _relay_progress(
    stream: ByteReceiveStream | None, call: Call, other_lines: bytearray
) -> None:
    """Send a child's progress to the client, and collect its other lines.

    The protocol requires progress to rise, so a step that does not is dropped.
    """
    assert stream is not None, "it is a pipe"
    lines = BufferedByteReceiveStream(stream)
    reported = -1
    with suppress(anyio.IncompleteRead):
        while True:
            line = await lines.receive_until(b"\n", sys.maxsize)
            if not line.startswith(b'{"done": '):
                other_lines += line + b"\n"
            elif (step := json.loads(line))["done"] > reported:
                reported = step["done"]
                await call.report_progress(reported, step["expected"])


async def _stop_child(process: Process) -> None:
    """Ask a child to stop if it is still running, and kill it if it takes too long."""
    with suppress(ProcessLookupError), anyio.move_on_after(GRACE_S):
        if process.returncode is None:
            process.terminate()
        await process.wait()
    if process.returncode is None:
        process.kill()
    await process.aclose()


def review_tool(home: Path) -> Tool:
    """Make the `review` tool for the repository at `home`."""

    async def review(
        call: Call,
        base: Annotated[str, Field(description="A git revision. Empty: the default branch.")] = "",
        budget: Annotated[float | None, Field(description=help_texts.REVIEW_BUDGET, ge=0)] = None,
        only: Annotated[str | None, Field(description=help_texts.REVIEW_ONLY)] = None,
        strict: Annotated[bool, Field(description=help_texts.REVIEW_STRICT)] = False,
        same: Same = False,
        no_differences: NoDifferences = False,
    ) -> CallToolResult:
        """See what your branch did to the tests. Fix each of `deltas`: its `witness` shows why."""
        if base.startswith("-"):
            raise Refusal(f"{base!r:.80} is not a git revision.", "Name a branch or a commit.")
        options = {"budget": None if budget is None else str(budget), "only": only}
        switches = {"strict": strict, "same": same, "no-differences": no_differences}
        flags = map("=".join, Command("review", (), {**options, **switches}).flags())
        return await _run_child(call, ["review", "--json", *flags, *filter(None, [base])], home)

    return review


def pin_tool(home: Path) -> Tool:
    """Make the `pin` tool for the repository at `home`."""

    async def pin(
        call: Call,
        id: Annotated[str, Field(description=help_texts.PIN_ID)],
        new: Annotated[bool, Field(description=help_texts.PIN_NEW)] = False,
    ) -> CallToolResult:
        """Write one of `differences` as a test, which by default expects the old behaviour."""
        return await _run_child(
            call, ["pin", "--json", *(["--new"] if new else []), "--", id], home
        )

    return pin
