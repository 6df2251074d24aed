"""The tools for stepping by hand. A play outlasts a call, so these run in the server itself."""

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
from physics.mcp.arguments import printed
from physics.mcp.commands import Call, Tool, workspace_of

MOST_OPEN = 8
"""Each open play holds a body and a world."""

MOST_IMAGES = 8
"""Of one answer, the last. A seat pays for each."""

_KEPT = "The steps that it answered are kept: physics log --kind play"

Name: TypeAlias = Annotated[str, Field(description="The `play` that play_start gave.")]


class Plays:
    """Its methods are the tools, and their docstrings are what a seat reads."""

    def __init__(self) -> None:
        self._open: dict[str, Play] = {}
        self._numbers = count(1)
        self._starting = anyio.Lock()
        self.reading: tuple[Tool, ...] = (self.play_observe,)
        self.recording: tuple[Tool, ...] = (
            *(self.play_start, self.play_step),
            *(self.play_checkpoint, self.play_restore, self.play_close),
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
                raise Refusal(f"At most {MOST_OPEN} plays are open at once.", self._listed())
            with anyio.CancelScope(shield=True):  # or nothing would know to close it
                play = await run_sync(partial(workspace.play, world, setup, candidate=candidate))
                self._open[name := str(next(self._numbers))] = play
        return _seen(play.steps[-1], play=name, candidate=play.candidate.id)

    async def play_step(
        self,
        play: Name,
        number: Annotated[int, Field(description="One more than that of the last step.")],
        stimulus: Annotated[Any, Field(description="What the world's `step` takes.")],
    ) -> CallToolResult:
        """Take one step. The same number again returns the same step, and sends nothing."""
        return _seen(await run_sync(partial(self._named(play).step, stimulus, number=number)))

    async def play_observe(
        self,
        play: Name,
        query: Annotated[Any, Field(description="What the world's `observe` takes.")] = None,
    ) -> CallToolResult:
        """Look at the world. This changes nothing."""
        return _seen(await run_sync(self._named(play).observe, query))

    async def play_checkpoint(self, play: Name) -> CallToolResult:
        """Record the steps so far, for play_restore. No other body can restore them."""
        return _said({"checkpoint": await run_sync(self._named(play).checkpoint)})

    async def play_restore(self, play: Name, checkpoint: str) -> CallToolResult:
        """Start a branch from a checkpoint. The attempt so far is recorded, as `kept`.

        A play whose server was killed left a checkpoint of its last step, which `log` lists.
        """
        playing = self._named(play)
        step = await run_sync(playing.restore, checkpoint)
        return _seen(step, kept=playing.recordings[-1].to_json())

    async def play_close(self, play: Name) -> CallToolResult:
        """End a play, and return its deltas. `show` reads the recording, and `mint` freezes it."""
        playing = self._named(play)
        with anyio.CancelScope(shield=True):
            try:
                recording = await run_sync(playing.close)
            finally:
                self._open.pop(play, None)
        return _said(recording.to_json())

    def _named(self, name: str) -> Play:
        if name not in self._open:
            raise Refusal(f"No play {name!r:.40} is open.", self._listed())
        return self._open[name]

    def _listed(self) -> str:
        return f"Open: {', '.join(self._open)}." if self._open else "Start one with play_start."

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Plays that are still open when the client leaves, or a signal comes, are recorded."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._close_on_signal)
            try:
                yield
            finally:
                await self._close_all()
                tasks.cancel_scope.cancel()

    async def _close_on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            number = await anext(signals)
            await self._close_all()
            signal.signal(number, signal.SIG_DFL)  # the commands under way notice, and end
            os.kill(os.getpid(), number)

    async def _close_all(self) -> None:
        with anyio.CancelScope(shield=True):
            for name, play in list(self._open.items()):
                try:
                    await run_sync(play.close)
                except PhysicsError as error:  # no client is left to tell
                    said = f"Play {name} did not close: {error.cause}\n{_KEPT}"
                    print(printable(said), file=sys.stderr, flush=True)


def _said(value: Json, *, is_error: bool = False) -> CallToolResult:
    return printed([json.dumps(value)], is_error=is_error)


def _seen(seen: Step | Observation, **more: Json) -> CallToolResult:
    is_unknown = isinstance(seen, Step) and seen.fate == Fate.UNKNOWN
    result = _said({**more, **seen.to_json()}, is_error=is_unknown)
    result.content += _images(seen.blobs.get(event.blob or "", b"") for event in seen.events)
    return result


def _images(blobs: Iterable[bytes]) -> list[ImageContent]:
    return [
        ImageContent(type="image", data=b64encode(blob).decode(), mime_type="image/png")
        for blob in [blob for blob in blobs if blob.startswith(PNG)][-MOST_IMAGES:]
    ]
