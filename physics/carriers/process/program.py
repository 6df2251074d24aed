"""A body's process: starting it, and passing lines to and from it without a deadlock."""

import os
import select
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from physics.core.errors import Unknown
from physics.core.trace import End, Ended, Ending
from physics.execution import inside

SILENT_S = 0.5
"""A hint is printed after this many seconds with no output. Users see it only beside a delta."""

_HINT = b"(no answer yet: a body must answer each line as it comes, and flush its output)\n"
_CHUNK = 1 << 16


class Program:
    """A body's process, which serves many contacts. If it exits between two, another starts."""

    def __init__(self, command: list[str], folder: Path, most_bytes: int) -> None:
        """Start `command` in `folder`, or raise `OSError`. An answer may have `most_bytes`."""
        self._command = command
        self._folder = folder
        self._most_bytes = most_bytes
        self._process: subprocess.Popen[bytes] | None = None
        self._unsent = self._unread = b""
        self._received_bytes = 0
        self._start()

    def _start(self) -> "subprocess.Popen[bytes]":
        """Start the process with pipes for its input and output, or raise `OSError` with advice."""
        pipe = subprocess.PIPE
        name = self._command[0]
        try:
            process = subprocess.Popen(self._command, 0, cwd=self._folder, stdin=pipe, stdout=pipe)
        except OSError as error:
            inside.raise_if_disk_failed(error)
            raise type(error)(f"{name}: {error.strerror}. {self._advice(name)}") from None
        assert process.stdin and process.stdout, "both are pipes"
        self._stdin, self._stdout = process.stdin.fileno(), process.stdout.fileno()
        os.set_blocking(self._stdin, False)
        inside.running.add(process.pid)
        self._process, self.is_used = process, False
        return process

    def _advice(self, name: str) -> str:
        """Return what to do about a program of this name that could not be started."""
        if "/" in name and not os.path.isabs(name):
            return "It must be an executable file in body/, or one that `build` leaves there"
        if (self._folder / name).is_file() and not shutil.which(name):
            return f"For the file that `build` leaves, write ./{name}"
        return (
            "For a program outside the system's folders, see `needs` in docs/reference/carriers.md"
        )

    def send(self, line: bytes) -> None:
        """Queue a line for the program, and start its process if none is running.

        The line is written while the answer is awaited, so a full pipe cannot cause a deadlock.
        Raise `Ended` if the process cannot start.
        """
        if self._process is None:
            try:
                self._start()
            except OSError as error:
                raise Ended(inside.ending_of(error)) from None
        self._unsent += line + b"\n"
        self._received_bytes = 0

    def receive(self) -> bytes:
        """Wait for the program's next line that is not blank, and return it.

        Raise `Ended` if the program exits first or writes too much, and `Unknown` if it is killed
        from outside.
        """
        while True:
            parts = [self._unread]
            while b"\n" not in parts[-1] and (chunk := self._read()):
                parts.append(chunk)
            line, newline, self._unread = b"".join(parts).partition(b"\n")
            if line.strip():
                return line
            if not newline:
                raise Ended(self._reap())

    @property
    def has_written(self) -> bool:
        """Return whether the program has written anything since the last line was sent."""
        return self._received_bytes > 0

    @property
    def unread_output(self) -> bytes:
        """Return the output that has been read from the pipe but not yet returned by `receive`."""
        return self._unread.strip()

    def _read(self) -> bytes:
        """Return the program's next chunk of output, or no bytes at its end.

        While waiting, write the queued input, and print a hint if the program stays silent. Raise
        `Ended` once the answer is larger than the budget for a trace.
        """
        wait: float | None = SILENT_S
        while True:
            self._write()
            to_write = [self._stdin] if self._unsent else []
            readable, writable, _ = select.select([self._stdout], to_write, [], wait)
            if readable:
                break
            if not writable:
                wait = None
                os.write(2, _HINT)
        chunk = os.read(self._stdout, _CHUNK)
        self._received_bytes += len(chunk)
        if self._received_bytes > self._most_bytes:
            raise Ended(Ending(End.OVERRAN, "trace_mb"))
        return chunk

    def _write(self) -> None:
        """Write as much of the queued input as the pipe takes without blocking.

        If the program has closed its input, the rest is dropped.
        """
        try:
            with suppress(BlockingIOError):
                if self._unsent:
                    self._unsent = self._unsent[os.write(self._stdin, self._unsent) :]
        except BrokenPipeError:
            self._unsent = b""

    def _reap(self) -> Ending:
        """Wait for the process to exit, and return the ending that its status stands for.

        Raise `Unknown` if it was killed from outside.
        """
        assert self._process is not None, "a line was sent"
        status = self._process.wait()
        self.end()
        if status >= 0:
            return Ending(End.EXITED, f"with status {status}")
        if -status == signal.SIGKILL:
            raise Unknown("the body's process was killed from outside")
        return Ending(End.CRASHED, f"on signal {-status} ({signal.strsignal(-status)})")

    def end(self) -> None:
        """Kill the process and drop its buffers, which may be out of step after a fault."""
        if process := self._process:
            with process:
                process.kill()
            inside.running.discard(process.pid)
        self._process, self._unsent, self._unread = None, b"", b""
