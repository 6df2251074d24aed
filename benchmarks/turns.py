"""Measure the CPU time that `physics` adds to a live turn, with a body that only echoes.

Run `python -m benchmarks.turns`. The figures are in docs/reference/performance.md.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.timing import timed
from physics import Setups, Workspace

WARM_TURNS = 200
COLD_TURNS = 5

BUNDLE = {
    "bundle.yaml": "carrier: python\nentry: echo:answer\nredact: privacy.redact\n",
    "claims.yaml": "- {id: echoes, says: It echoes., holds: 'out == given[\"text\"]'}\n",
    "body/echo.py": "def answer(given):\n    return given['text']\n",
    "derive/privacy.py": "def redact(text):\n    return text.replace('@', ' at ')\n",
}


def clicked_workspace(root: Path) -> Workspace:
    """Make a workspace whose body echoes the caller's text, and click it."""
    for path, text in BUNDLE.items():
        (root / "bundle" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "bundle" / path).write_text(text)
    workspace = Workspace.init(root)
    workspace.mint(Setups([{"text": "Hello"}]))
    if not workspace.click()[0].sha:
        raise RuntimeError("the echo did not click")
    return workspace


def main() -> None:
    """Print the CPU time of a turn as a command, and of a turn through an open `Door`."""
    with TemporaryDirectory() as folder:
        workspace = clicked_workspace(Path(folder))
        command = [sys.executable, "-P", "-m", "physics", "turn"]
        cold = [timed(Path(folder), [*command, f"Cold {n}"]) for n in range(COLD_TURNS)]
        print(f"physics turn: {1000 * sum(t.cpu_s for t in cold) / COLD_TURNS:.0f} ms of CPU")

        before = os.times()
        with workspace.door() as door:
            for number in range(WARM_TURNS):
                if door.turn(f"Warm {number}", conversation=str(number // 5)).trace is None:
                    raise RuntimeError("a turn had no outcome")
        cpu_s = sum(os.times()[:4]) - sum(before[:4])
        print(f"door.turn: {1000 * cpu_s / WARM_TURNS:.0f} ms of CPU, with start-up averaged in")


if __name__ == "__main__":
    typer.run(main)
