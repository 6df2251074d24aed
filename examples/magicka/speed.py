"""Time a stage of a run, or one engine against the plain one."""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from physics import Change, Options, Refusal

from . import bodies
from .derived import derive
from .profiles import shard
from .workspaces import make_workspace

# The plain engine needs about 6 s for a range of this size, well within the budget of a contact.
RANGE_EXECUTIONS = 2_000
RACE_SEED = 5_000_000


class Stopwatch:
    """A timer that starts when it is made. Its CPU time includes every worker that has ended."""

    def __init__(self) -> None:
        self._start = os.times()

    def read(self) -> dict[str, float]:
        """Return the wall-clock and CPU seconds that have passed."""
        *cpu_s, wall_s = (now - then for now, then in zip(os.times(), self._start, strict=True))
        return {"wall_s": round(wall_s, 1), "cpu_s": round(sum(cpu_s), 1)}


@dataclass(frozen=True)
class Race:
    """The CPU time that the runtime measured for two engines on the same records."""

    records: int
    plain_s: float
    engine_s: float


def race(bundle: Path, ranges: int) -> Race:
    """Press the plain engine and a bundle's own on the same ranges. Loading is not counted."""
    setups = [shard(RACE_SEED + index, 0, RANGE_EXECUTIONS, sample=0) for index in range(ranges)]
    with TemporaryDirectory(prefix="magicka-speed-") as scratch:
        workspace = make_workspace(Path(scratch), bundle, setups, bodies.plain())
        rivals = workspace.hatch_all([Change("plain"), Change("engine", folder=bundle)])
        # The engines run one at a time, so that neither slows the other.
        plain, engine = (workspace.press(rival.id, options=Options(jobs=1))[0] for rival in rivals)
    if any(pressed.deltas or not pressed.is_settled for pressed in (plain, engine)):
        cause = "An engine is not green on the ranges, so its time would mean nothing."
        raise Refusal(cause, "To see why: magicka gates --profile tiny --out reports")
    records = ranges * RANGE_EXECUTIONS * len(derive().layout.VARIANTS)
    return Race(records, plain.cpu_s, engine.cpu_s)
