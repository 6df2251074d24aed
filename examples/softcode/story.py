"""The story that `physics demo softcode` plays."""

from importlib.util import find_spec
from pathlib import Path

from physics.cli.stories import Stage

from ..props import Fault, copy_example

PAYING_IN_ADVANCE = """\
                self.budget.burn()
                self.budget.enter()
                pieces.append((yield from self.call(part, scope)))
"""
PAYING_LATE = """\
                self.budget.enter()
                pieces.append((yield from self.call(part, scope)))
                self.budget.burn()
"""
FAULTS = [
    Fault(
        "pays-late",
        "Charge a call when it returns",
        "paid-in-advance",
        "body/interpreter/run.py",
        PAYING_IN_ADVANCE,
        PAYING_LATE,
        "This one refuses every bomb too, but only after it has gone off.",
    ),
    Fault(
        "one-short",
        "Never let the fuel reach zero",
        "fuel-is-exact",
        "body/interpreter/budget.py",
        "units > self.fuel",
        "units >= self.fuel",
        "This one is safe, and one unit out.",
    ),
    Fault(
        "first-come",
        "Serve the owner who came first",
        "owners-take-turns",
        "body/interpreter/__init__.py",
        "if entries]:",
        "if entries][:1]:",
        "This one keeps every budget, and lets the bomber starve the victim.",
    ),
]


def tell(stage: Stage) -> None:
    """Click the interpreter on the hostile pack, bury three faults, and hunt."""
    copy_example(Path(__file__).parent, stage.folder)
    stage.narrate(
        "The body interprets scripts that strangers write. Its claims are its limits: fuel,"
        " allocation, depth and a fair queue. Freeze a pack of attacks on them."
    )
    stage.run("physics init")
    stage.run("physics mint --setups setups/hostile.yaml --world room.Room")
    stage.run('physics click -m "Hold the limits"')
    for fault in FAULTS:
        fault.bury(stage)
    if find_spec("hypothesis"):
        stage.narrate("Now for attacks that nobody wrote: random programs, attackers and garbage.")
        stage.run("physics hunt --seed softcode")
    else:
        stage.suggest("To hunt for other attacks takes an extra.", "hunt")
