"""Time a press of changed source in an adopted project, beside the tool's own warm run."""

import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.reviews import timed


def main(
    project: Path,
    source: Annotated[Path, typer.Argument(help="A source file in which `//` starts a comment.")],
    command: Annotated[str, typer.Argument(help="The tool's test command, with no cache.")],
    rounds: Annotated[int, typer.Option(min=1)] = 5,
) -> None:
    """Print the median times, after one round of warming up.

    The source file gets a new comment before each round, and is restored at the end.
    """
    physics = [sys.executable, "-m", "physics"]
    file = project / source
    commands = {
        "own": ["sh", "-c", command],
        "press": [*physics, "press"],
        "start-up": [*physics, "status"],
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    original = file.read_bytes()
    try:
        for _ in range(1 + rounds):
            file.write_bytes(original + b"\n// %b\n" % os.urandom(8).hex().encode())
            for name, arguments in commands.items():
                seconds, result = timed(arguments, project)
                if result.returncode:
                    raise subprocess.SubprocessError(result.stdout + result.stderr)
                times[name].append(seconds)
    finally:
        file.write_bytes(original)
    own, press, start = (median(samples[1:]) for samples in times.values())
    print(
        f"{project.name}: its own run {own:.2f} s, a press {press:.2f} s, start-up {start:.2f} s;"
        f" {(press - start) / own:.2f} times"
    )


if __name__ == "__main__":
    typer.run(main)
