"""Run a tool, a build or a shell command as a child process of a worker."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from physics.core.errors import Unknown

MOST_OUTPUT_BYTES = 256 << 20


class Process(NamedTuple):
    """A running child process.

    Its output goes to files, since a process that it leaves behind would hold a pipe open.
    """

    child: "subprocess.Popen[bytes]"
    stdout: IO[bytes]
    stderr: IO[bytes]
    """This is the same file as `stdout`, unless the streams were asked for apart."""

    def has_ended(self, wait_s: float | None = None) -> bool:
        """Wait for the child to end, for at most `wait_s`, and return whether it has."""
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(wait_s)
        return self.child.returncode is not None

    def finish(self) -> int:
        """Wait for the child, kill whatever it left running, and return its exit status.

        Read the output files only after this, since a process that is left shares their offsets.
        """
        status = self.child.wait()
        _kill_group(self.child)
        return status

    def wait(self, name: str) -> int:
        """Wait for the child, kill whatever it left running, and return its exit status.

        If it died of SIGKILL, which comes from outside, raise `Unknown` with its `name` instead.
        """
        if (status := self.finish()) == -signal.SIGKILL:
            raise Unknown(f"{name} was killed from outside")
        return status

    def output(self, start: int = 0, most_bytes: int = MOST_OUTPUT_BYTES) -> bytes:
        """Return what the child has written to `stdout` so far, from a position on."""
        size = os.fstat(self.stdout.fileno()).st_size
        return os.pread(self.stdout.fileno(), max(0, min(most_bytes, size - start)), start)


@contextmanager
def start_process(
    words: Sequence[str],
    folder: Path,
    variables: Mapping[str, str] | None = None,
    *,
    stdin: bytes = b"",
    streams_apart: bool = False,
) -> Iterator[Process]:
    """Start a command in a folder and yield it, then kill its whole process group.

    `variables` are added to this process's environment. Standard error joins standard output unless
    `streams_apart` is set.
    """
    with TemporaryFile() as input_file, TemporaryFile() as stdout, TemporaryFile() as error_file:
        input_file.write(stdin)
        input_file.seek(0)
        stderr = error_file if streams_apart else stdout
        child = subprocess.Popen(
            words,
            cwd=folder,
            env={**os.environ, "PWD": str(folder), **(variables or {})},
            stdin=input_file if stdin else subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        try:
            yield Process(child, stdout, stderr)
        finally:
            _kill_group(child)
            child.wait()


def _kill_group(child: "subprocess.Popen[bytes]") -> None:
    """Kill every process that is left in a child's process group."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
