"""All output passes through here, so that text from a bundle or a trace stays text."""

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
from physics.core.words import cut, inert, printable

PROGRESS_EVERY_S, TELL_EVERY_S = 0.1, 10
_OUTCOME_STYLES = {Exit.DONE: "bold green", Exit.RED: "bold red", Exit.UNKNOWN: "bold yellow"}

Styled: TypeAlias = list[tuple[str, str]]
"""A line, as pieces of text with the style of each."""


def say(text: str, style: str = "") -> None:
    _write(_painted(printable(text), style), sys.stdout)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, "yellow")


def say_outcome(headline: str, code: Exit) -> None:
    say(headline, _OUTCOME_STYLES[code])


def say_styled(lines: Iterable[Styled]) -> None:
    _write("\n".join(_joined(line).rstrip() for line in lines), sys.stdout)


def _joined(line: Styled) -> str:
    """Harmless pieces can add up to a command. A line that needs any escape loses its styles."""
    whole = "".join(text for text, _ in line)
    if (escaped := printable(whole)) != whole:
        return escaped
    return "".join(_painted(*piece) for piece in line)


def complain(text: str) -> None:
    _write(printable(text), sys.stderr)


def say_json(value: Json) -> None:
    _write(inert(json.dumps(value), "\\u{:04x}"), sys.stdout)


class _Inert(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        super().write(inert(text))
        return len(text)


def guard_stderr() -> None:
    """Libraries write there too: a usage error, a warning, or the traceback of a thread."""
    if isinstance(old := sys.stderr, io.TextIOWrapper):
        sys.stderr = _Inert(old.buffer, old.encoding, old.errors, line_buffering=True)


def _painted(text: str, style: str) -> str:
    if not (style and _wants_colour()):
        return text
    from rich.style import Style

    return Style.parse(style).render(text)


def _wants_colour() -> bool:
    """On a terminal that has it, or with FORCE_COLOR, as for `less -R`. NO_COLOR overrules both."""
    if os.environ.get("NO_COLOR"):
        return False
    capable = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    return capable or os.environ.get("FORCE_COLOR", "") not in ("", "0")


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        end_unread(stream)


def end_unread(stream: TextIO) -> NoReturn:
    """The reader has gone, so end as SIGPIPE would. Typer would exit with 1, which means deltas."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(128 + signal.SIGPIPE)


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress]:
    """On a terminal, a bar that appears with the first contact and leaves no trace."""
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
def following_tests() -> Iterator[Callable[[str], None]]:
    """Say now and then which test has been running longest, and say it again on Ctrl-C."""
    running: dict[int, tuple[float, str]] = {}
    ended, started = threading.Event(), time.monotonic()

    def note(name: str) -> None:
        if not running and os.environ.get(PROGRESS_VARIABLE) != "json":
            threading.Thread(target=tell, daemon=True).start()
        running[threading.get_ident()] = time.monotonic(), name

    def longest() -> str:
        since, name = min((each for each in [*running.values()] if each[1]), default=(0, ""))
        return f"{cut(name, 200)} has run for {time.monotonic() - since:.0f} s" if name else ""

    def tell() -> None:
        while not ended.wait(TELL_EVERY_S):
            complain(f"still working after {time.monotonic() - started:.0f} s. {longest()}".strip())

    try:
        yield note
    except KeyboardInterrupt:
        if where := longest():
            complain(where)
        raise
    finally:
        ended.set()


def _progress_lines() -> Callable[[int, int], None]:
    due = 0.0

    def advance(done: int, expected: int) -> None:
        nonlocal due
        if done == expected or time.monotonic() >= due:
            due = time.monotonic() + PROGRESS_EVERY_S
            sys.stderr.write(json.dumps({"done": done, "expected": expected}) + "\n")

    return advance
