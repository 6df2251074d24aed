"""Time a press beside plain pytest: `python -m benchmarks.adopted FOLDER…`.

Each folder is an adopted project with its environment in `.venv`. Start-up is the time of a press
when the results of all its tests are cached.
"""

import json
import sys
from functools import partial
from pathlib import Path

import typer

from benchmarks.timing import paired, timed

ROUNDS = 3
TIMES = "\N{MULTIPLICATION SIGN}"
# Exit code 1 is accepted, because a failing test does not spoil the measurement.
PYTEST = ["sh", "-c", ".venv/bin/python -m pytest -q; [ $? -le 1 ]"]
PRESS = [sys.executable, "-m", "physics", "press", "--json"]


def main(folders: list[Path]) -> None:
    """Print a Markdown table with one row for each adopted project."""
    print("| Project | Claims | pytest | `press --no-cache` | Start-up | Less start-up |")
    print("| --- | --- | --- | --- | --- | --- |")
    for folder in folders:
        commands = {"plain": PYTEST, "press": [*PRESS, "--no-cache"], "cached": PRESS}
        runs = {name: partial(timed, folder, command) for name, command in commands.items()}
        plain, press, cached = paired(ROUNDS, **runs).values()
        claims = json.loads(press.output)["tests"]["passed"]
        times = " | ".join(f"{timing.wall_s:.2f} s" for timing in (plain, press, cached))
        ratio = (press.wall_s - cached.wall_s) / plain.wall_s
        print(f"| {folder.name} | {claims:,} | {times} | {ratio:.2f}{TIMES} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
