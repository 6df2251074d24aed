"""Running a command for a tool.

Each call is a process of its own. So it prints the very JSON of the command line, calls can
overlap, and one that is cancelled ends as on Ctrl-C: its workers go, and finished contacts stay.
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

from physics.api.workspace import Workspace
from physics.core.encoding import Json
from physics.core.errors import Command, Exit, Refusal, Unknown
from physics.core.options import PROGRESS_VARIABLE
from physics.core.storage.temporary import temporary_folder
from physics.mcp.arguments import as_command, printed, refusal_for_a_seat
from physics.mcp.tools import Declaration

Call: TypeAlias = Context[Workspace, Any]
Tool: TypeAlias = Callable[..., Awaitable[CallToolResult]]

GRACE_S = 10
"""How long a cancelled command has to record what it finished, before it is killed."""

_OUTCOMES = (Exit.DONE, Exit.RED)
"""Exit codes that answer the question. A delta is an answer, not an error."""

_PATHS = ("folder", "patch")
_LAST_WORDS = 2000
_VARIABLES = {PROGRESS_VARIABLE: "json", "GITHUB_STEP_SUMMARY": ""}


def tool_for(declared: Declaration) -> Tool:
    """A tool that runs the command. No path in its arguments may leave the workspace."""

    # The SDK reads the schema from the declared signature, and `call` from these annotations.
    @wraps(declared, assigned=("__name__", "__doc__"))
    async def tool(call: Call, **arguments: Json) -> CallToolResult:
        arguments |= {name: inside(call, arguments[name]) for name in _PATHS if name in arguments}
        with _setups_file(call, arguments.get("setups")) as file:
            return await _run(call, as_command(declared.__name__, arguments | {"setups": file}))

    return tool


async def _run(call: Call, command: Command) -> CallToolResult:
    workspace = workspace_of(call)
    # Each value is joined to its flag, so that none can be read as a flag itself.
    words = [command.name, "--json", *map("=".join, command.flags()), "--", *command.ids]
    return await run_words(call, words, workspace.home, PHYSICS_SEAT=workspace.seat)


async def run_words(call: Call, words: list[str], folder: Path, **variables: str) -> CallToolResult:
    try:
        process = await anyio.open_process(
            [sys.executable, "-P", "-m", "physics.cli.child", *words],
            cwd=folder,
            env={**os.environ, **_VARIABLES, **variables},
        )
    except (ValueError, OSError) as error:
        cause = f"The command did not start: {error}."
        raise Refusal(cause, "Give it shorter arguments, with no null character.") from None
    output, complaints = bytearray(), bytearray()
    try:
        async with anyio.create_task_group() as readers:
            readers.start_soon(_collect, process.stdout, output)
            readers.start_soon(_relay, process.stderr, call, complaints)
        code = await process.wait()
    finally:
        with anyio.CancelScope(shield=True):
            await _end(process)
    if not output:
        said = complaints[-_LAST_WORDS:].decode(errors="replace").strip()
        raise Unknown(f"physics {words[0]} ended with code {code}, and no result.", said)
    lines = output.decode().splitlines()
    if code not in _OUTCOMES and "way_out" in (last := json.loads(lines[-1])):
        lines[-1] = refusal_for_a_seat(last)
    return printed(lines, is_error=code not in _OUTCOMES)


def workspace_of(call: Call) -> Workspace:
    """Unless a seat is named, the ledger names the client. A bundle outside is refused."""
    served, client = call.request_context.lifespan_context, call.session.client_params
    inside(call, str(served.bundle_folder.relative_to(served.home)))
    seat = os.environ.get("PHYSICS_SEAT") or (client and client.client_info.name)
    return Workspace(served.root, seat=seat)


def inside(call: Call, path: str | None) -> str | None:
    """A path with its symlinks resolved, from the workspace's root. One outside is refused."""
    if path is None:
        return None
    root = call.request_context.lifespan_context.home
    if "\0" in path or not (real := Path(os.path.realpath(root / path))).is_relative_to(root):
        raise Refusal(f"{path!r:.200} is not inside the workspace.", f"Copy it into {root}.")
    return str(real.relative_to(root))


@contextmanager
def _setups_file(call: Call, setups: str | list[Json] | None) -> Iterator[str | None]:
    """A file in the workspace; or, for a list, a temporary one that holds it."""
    if not isinstance(setups, list):
        yield inside(call, setups)
        return
    with temporary_folder() as folder:
        (folder / "setups.json").write_text(json.dumps(setups))
        yield str(folder / "setups.json")


async def _collect(stream: ByteReceiveStream | None, kept: bytearray) -> None:
    assert stream is not None, "it is a pipe"
    async for data in stream:
        kept += data


async def _relay(stream: ByteReceiveStream | None, call: Call, kept: bytearray) -> None:
    """Pass on the lines that tell of progress, which the protocol wants rising; keep the rest."""
    assert stream is not None, "it is a pipe"
    lines, reported = BufferedByteReceiveStream(stream), -1
    with suppress(anyio.IncompleteRead):
        while True:
            line = await lines.receive_until(b"\n", sys.maxsize)
            if not line.startswith(b'{"done": '):
                kept += line + b"\n"
            elif (step := json.loads(line))["done"] > reported:
                reported = step["done"]
                await call.report_progress(reported, step["expected"])


async def _end(process: Process) -> None:
    with suppress(ProcessLookupError), anyio.move_on_after(GRACE_S):
        if process.returncode is None:
            process.terminate()
        await process.wait()
    if process.returncode is None:
        process.kill()
    await process.aclose()


def review_tool(home: Path) -> Tool:
    async def review(
        call: Call,
        base: Annotated[str, Field(description="A git revision. Empty: the default branch.")] = "",
        budget: Annotated[
            float | None, Field(description="Seconds for planted bugs.", ge=0)
        ] = None,
        only: Annotated[str | None, Field(description="Look for just this finding, by id.")] = None,
        strict: Annotated[bool, Field(description="Count notes as deltas.")] = False,
    ) -> CallToolResult:
        """See what your branch did to the tests. Mend each of `deltas`: its `witness` shows why."""
        if base.startswith("-"):
            raise Refusal(f"{base!r:.80} is not a git revision.", "Name a branch or a commit.")
        options = {"budget": None if budget is None else str(budget), "only": only}
        flags = map("=".join, Command("review", (), {**options, "strict": strict}).flags())
        return await run_words(call, ["review", "--json", *flags, *filter(None, [base])], home)

    return review
