"""Measure the time that `physics` adds to a live turn, with a short ledger and with a long one.

Run `python -m benchmarks.turns`. The figures are in docs/reference/performance.md.
"""

import os
import sys
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import typer

from benchmarks.timing import timed
from physics import Setups, Workspace
from physics.core.ids import hash_value
from physics.core.storage import ledger_files
from physics.core.storage.layout import ledger_path
from physics.core.storage.store import Store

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


def lengthen_ledger(root: Path, entries: int) -> None:
    """Repeat the last turn's ledger file, in new conversations, until there are so many entries."""
    with Store(root) as store:
        turn = store.ledger_file(store.parents[0])
        parents, missing = store.parents, entries - store.horizon
    for number in range(missing // len(turn.entries)):
        key = {"conversation": hash_value("conversation", f"Earlier {number}")}
        repeated = [replace(entry, fields={**entry.fields, **key}) for entry in turn.entries]
        header = {"command": "turn", "time": turn.time, "seat": turn.seat, "parents": parents}
        identity, data = ledger_files.write(header, repeated, "")
        (root / ledger_path(identity)).write_bytes(data)
        parents = [identity]


def time_turns(workspace: Workspace) -> str:
    """Return the median times of a turn as a command, and through an open `Door`."""
    command = [sys.executable, "-P", "-m", "physics", "turn", "Hello", "--conversation"]
    names = (os.urandom(4).hex() for _ in count())
    cold = [timed(workspace.root, [*command, next(names)]).wall_s for _ in range(1 + COLD_TURNS)]
    warm = []
    with workspace.door() as door:
        for number, name in enumerate(n for n in islice(names, WARM_TURNS // 5) for _ in range(5)):
            started = perf_counter()
            if door.turn(f"Warm {number}", conversation=name).trace is None:
                raise RuntimeError("a turn had no outcome")
            warm.append(perf_counter() - started)
    return f"{1000 * median(cold[1:]):.0f} ms | {1000 * median(warm):.1f} ms"


def main(entries: int = 100_000) -> None:
    """Print the time of a turn with about 100 ledger entries, and with `entries`."""
    print("| Ledger entries | `physics turn` | `door.turn` |\n| --- | --- | --- |")
    for size in (100, entries):
        with TemporaryDirectory() as folder:
            workspace = clicked_workspace(Path(folder))
            workspace.turn("Hello")
            lengthen_ledger(workspace.root, size)
            print(f"| {size:,} | {time_turns(workspace)} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
