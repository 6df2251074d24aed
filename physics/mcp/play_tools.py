"""The tools for stepping a world by hand. A play outlasts a call, so they run in the server."""

import json
import os
import signal
import sys
from base64 import b64encode
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from typing import Annotated, Any, TypeAlias

import anyio
from anyio.to_thread import run_sync
from mcp_types import CallToolResult, ImageContent
from pydantic import Field

from physics.bundles.play.playing import Play
from physics.bundles.play.results import Fate, Observation, Step
from physics.core.encoding import Json
from physics.core.errors import PhysicsError, Refusal
from physics.core.trace import PNG
from physics.core.words import printable
from physics.mcp.arguments import tool_result
from physics.mcp.child_commands import Call, Tool, workspace_of

MOST_OPEN = 8
"""This limits the open plays, since each holds a body and a world."""

MOST_IMAGES = 8
"""An answer carries only its last few images, since an agent pays for each."""

_KEPT = "The steps that it answered are kept: physics log --kind play"

Name: TypeAlias = Annotated[str, Field(description="The `play` that play_start gave.")]


class Plays:
    """The open plays of one server.

    Its `play_` methods are the tools, and agents read their docstrings.
    """

    def __init__(self) -> None:
        """Start with no open play, and list the tools that only read and those that record."""
        self._open: dict[str, Play] = {}
        self._numbers = count(1)
        self._starting = anyio.Lock()
        self.reading: tuple[Tool, ...] = (self.play_observe,)
        self.recording: tuple[Tool, ...] = (
            self.play_start,
            self.play_step,
            self.play_checkpoint,
            self.play_restore,
            self.play_close,
        )

    async def play_start(
        self,
        call: Call,
        world: Annotated[str, Field(description="A stepped world: MODULE.NAME in derive/.")],
        setup: Annotated[dict[str, Any] | None, Field(description="`stimuli` are played.")] = None,
        candidate: Annotated[str | None, Field(description="None: the working bundle.")] = None,
    ) -> CallToolResult:
        """Start a stepped contact to play by hand. Time stands still between steps."""
        workspace = workspace_of(call)
        async with self._starting:
            if len(self._open) >= MOST_OPEN:
                raise Refusal(
                    f"At most {MOST_OPEN} plays are open at once.", self._open_plays_hint()
                )
            with anyio.CancelScope(shield=True):  # Otherwise a cancelled call would leak the play.
                play = await run_sync(partial(workspace.play, world, setup, candidate=candidate))
                name = str(next(self._numbers))
                self._open[name] = play
        return _step_result(play.steps[-1], play=name, candidate=play.candidate.id)

    async def play_step(
        self,
        play: Name,
        number: Annotated[int, Field(description="One more than that of the last step.")],
        stimulus: Annotated[Any, Field(description="What the world's `step` takes.")],
    ) -> CallToolResult:
        """Take one step. The same number again returns the same step, and sends nothing."""
        return _step_result(
            await run_sync(partial(self._play_named(play).step, stimulus, number=number))
        )

    async def play_observe(
        self,
        play: Name,
        query: Annotated[Any, Field(description="What the world's `observe` takes.")] = None,
    ) -> CallToolResult:
        """Look at the world. This changes nothing."""
        return _step_result(await run_sync(self._play_named(play).observe, query))

    async def play_checkpoint(self, play: Name) -> CallToolResult:
        """Record the steps so far, for play_restore. No other body can restore them."""
        return _json_result({"checkpoint": await run_sync(self._play_named(play).checkpoint)})

    async def play_restore(self, play: Name, checkpoint: str) -> CallToolResult:
        """Start a branch from a checkpoint. The attempt so far is recorded, as `kept`.

        A play whose server was killed left a checkpoint of its last step, which `log` lists.
        """
        playing = self._play_named(play)
        step = await run_sync(playing.restore, checkpoint)
        return _step_result(step, kept=playing.recordings[-1].to_json())

    async def play_close(self, play: Name) -> CallToolResult:
        """End a play, and return its deltas. `show` reads the recording, and `mint` freezes it."""
        playing = self._play_named(play)
        with anyio.CancelScope(shield=True):
            try:
                recording = await run_sync(playing.close)
            finally:
                self._open.pop(play, None)
        return _json_result(recording.to_json())

    def _play_named(self, name: str) -> Play:
        """Return the open play with this name, or refuse."""
        if name not in self._open:
            raise Refusal(f"No play {name!r:.40} is open.", self._open_plays_hint())
        return self._open[name]

    def _open_plays_hint(self) -> str:
        """Return a refusal's hint, which names the open plays or says how to start one."""
        return f"Open: {', '.join(self._open)}." if self._open else "Start one with play_start."

    @asynccontextmanager
    async def closing_at_exit(self) -> AsyncIterator[None]:
        """Record the plays that are still open when the client leaves or a signal arrives."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._close_on_signal)
            try:
                yield
            finally:
                await self._close_all()
                tasks.cancel_scope.cancel()

    async def _close_on_signal(self) -> None:
        """Wait for SIGINT or SIGTERM, close every play, and then die of that signal."""
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            number = await anext(signals)
            await self._close_all()
            signal.signal(number, signal.SIG_DFL)  # The commands that are running notice, and end.
            os.kill(os.getpid(), number)

    async def _close_all(self) -> None:
        """Close and record every open play, reporting any failure on standard error."""
        with anyio.CancelScope(shield=True):
            for name, play in list(self._open.items()):
                try:
                    await run_sync(play.close)
                except PhysicsError as error:  # No client is left to tell.
                    message = f"Play {name} did not close: {error.cause}\n{_KEPT}"
                    print(printable(message), file=sys.stderr, flush=True)


def _json_result(value: Json, *, is_error: bool = False) -> CallToolResult:
    """Return a JSON value as a tool's result."""
    return tool_result([json.dumps(value)], is_error=is_error)


def _step_result(step: Step | Observation, **extra: Json) -> CallToolResult:
    """Return a step or an observation as a tool's result, with its images."""
    is_unknown = isinstance(step, Step) and step.fate == Fate.UNKNOWN
    result = _json_result({**extra, **step.to_json()}, is_error=is_unknown)
    result.content += _images(step.blobs.get(event.blob or "", b"") for event in step.events)
    return result


def _images(blobs: Iterable[bytes]) -> list[ImageContent]:
    """Return the last few of the blobs that are PNG files, as images."""
    return [
        ImageContent(type="image", data=b64encode(blob).decode(), mime_type="image/png")
        for blob in [blob for blob in blobs if blob.startswith(PNG)][-MOST_IMAGES:]
    ]
