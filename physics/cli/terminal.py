"""Write to the terminal. All output passes through here, so that a project's text stays inert."""

import io
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn, TextIO, TypeAlias

from physics.core.encoding import Json
from physics.core.errors import Exit
from physics.core.options import PROGRESS_VARIABLE, Progress
from physics.core.words import escape_ci_commands, printable, truncate

PROGRESS_EVERY_S = 0.1
TELL_EVERY_S = 10
_OUTCOME_STYLES = {Exit.DONE: "bold green", Exit.RED: "bold red", Exit.UNKNOWN: "bold yellow"}

Styled: TypeAlias = list[tuple[str, str]]
"""A styled line is a list of pieces of text, each with its style."""


def say(text: str, style: str = "") -> None:
    """Print a text to standard output, with control characters escaped."""
    _write(_styled(printable(text), style), sys.stdout)


def say_notes(notes: Iterable[str]) -> None:
    """Print each note in the colour for warnings."""
    for note in notes:
        say(note, "yellow")


def say_outcome(headline: str, code: Exit) -> None:
    """Print a command's headline in the colour of its exit code."""
    say(headline, _OUTCOME_STYLES[code])


def say_styled(lines: Iterable[Styled]) -> None:
    """Print lines that are made of styled pieces."""
    _write("\n".join(_render_line(line).rstrip() for line in lines), sys.stdout)


def _render_line(line: Styled) -> str:
    """Join a line's pieces. If it needs any escape, drop its styles.

    Pieces that are harmless alone can add up to a command that a terminal or CI would obey.
    """
    whole = "".join(text for text, _ in line)
    if (escaped := printable(whole)) != whole:
        return escaped
    return "".join(_styled(*piece) for piece in line)


def complain(text: str) -> None:
    """Print a text to standard error, with control characters escaped."""
    _write(printable(text), sys.stderr)


def say_json(value: Json) -> None:
    """Print a value as one line of JSON, in which CI can find no command to obey."""
    _write(escape_ci_commands(json.dumps(value), "\\u{:04x}"), sys.stdout)


class _InertStream(io.TextIOWrapper):
    """A text stream that escapes whatever a CI system would obey."""

    def write(self, text: str, /) -> int:
        """Write the text with CI's commands escaped."""
        super().write(escape_ci_commands(text))
        return len(text)


def guard_stderr() -> None:
    """Replace `sys.stderr` with a stream that escapes whatever a CI system would obey.

    That covers what libraries write there, such as warnings and usage errors.
    """
    if isinstance(old := sys.stderr, io.TextIOWrapper):
        sys.stderr = _InertStream(old.buffer, old.encoding, old.errors, line_buffering=True)


def _styled(text: str, style: str) -> str:
    """Return the text in a style, if the output takes colour."""
    if not (style and _should_use_colour()):
        return text
    from rich.style import Style

    return Style.parse(style).render(text)


def _should_use_colour() -> bool:
    """Return whether to use colour: on a capable terminal or with FORCE_COLOR, unless NO_COLOR."""
    if os.environ.get("NO_COLOR"):
        return False
    capable = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return capable or os.environ.get("FORCE_COLOR", "") not in ("", "0")


def _write(text: str, stream: TextIO) -> None:
    """Print a line at once, escaping what the stream cannot encode.

    If the reader has gone, exit as SIGPIPE would.
    """
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        exit_for_broken_pipe(stream)


def exit_for_broken_pipe(stream: TextIO) -> NoReturn:
    """Exit as SIGPIPE would, since the reader has gone. Typer would exit with 1, meaning deltas."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(128 + signal.SIGPIPE)


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    """Yield a callback that shows progress: as a passing bar on a terminal, or as JSON if asked.

    If standard error is no terminal and JSON is not asked for, yield None.
    """
    if os.environ.get(PROGRESS_VARIABLE) == "json":
        yield _progress_lines()
        return
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn(verb), progress.BarColumn(), progress.MofNCompleteColumn()
    bar = progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    task = bar.add_task(verb, total=None)
    lock = threading.Lock()

    def advance(done: int, expected: int) -> None:
        """Move the bar, and remove it once all is done."""
        with lock:
            bar.update(task, completed=done, total=expected)
            if done < expected:
                bar.start()
            else:
                bar.stop()

    try:
        yield advance
    finally:
        bar.stop()


@contextmanager
def slow_test_notices() -> Iterator[Callable[[str], None]]:
    """Yield a callback that is told which test is running, so that slow ones can be named.

    From its first call on, standard error gets a notice every `TELL_EVERY_S` seconds with the test
    that has run longest. That test is also named on Ctrl-C.
    """
    running: dict[int, tuple[float, str]] = {}
    ended = threading.Event()
    started = time.monotonic()

    def note(name: str) -> None:
        """Note which test the calling thread is running. An empty name means none."""
        if not running and os.environ.get(PROGRESS_VARIABLE) != "json":
            threading.Thread(target=tell, daemon=True).start()
        running[threading.get_ident()] = time.monotonic(), name

    def longest() -> str:
        """Say which test has been running longest, and for how long."""
        since, name = min((test for test in [*running.values()] if test[1]), default=(0, ""))
        return f"{truncate(name, 200)} has run for {time.monotonic() - since:.0f} s" if name else ""

    def tell() -> None:
        """Print a notice at intervals, until the command ends."""
        while not ended.wait(TELL_EVERY_S):
            complain(f"Still working after {time.monotonic() - started:.0f} s. {longest()}".strip())

    try:
        yield note
    except KeyboardInterrupt:
        if where := longest():
            complain(where)
        raise
    finally:
        ended.set()


def _progress_lines() -> Callable[[int, int], None]:
    """Return a callback that writes progress to standard error as lines of JSON."""
    due = 0.0

    def advance(done: int, expected: int) -> None:
        """Write a line if one is due, or if all is done."""
        nonlocal due
        if done == expected or time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_EVERY_S
            sys.stderr.write(json.dumps({"done": done, "expected": expected}) + "\n")

    return advance
