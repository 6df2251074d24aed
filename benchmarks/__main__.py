"""Measure the speed of `physics` against its targets, and print a Markdown table."""

import json
import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple, Protocol

import typer

from benchmarks.timing import NO_STANDBY, paired, peak_mb, timed
from benchmarks.workspaces import PHYSICS, Sorter
from physics import Setups

SORTING = Path(__file__).with_name("sorting")
SLOW_BODY = """
from time import thread_time
quick = solve
def solve(given):
    end = thread_time() + 0.01
    while thread_time() < end:
        pass
    return quick(given)
"""


class Row(NamedTuple):
    """One row of the table. `met` is None if the measurement has no target."""

    work: str
    measured: str
    target: str = ""
    met: bool | None = None


class SorterFactory(Protocol):
    """A function that makes a sorting workspace with the given number of scenarios."""

    def __call__(self, scenarios: int, *, extra_code: str = "") -> Sorter: ...


def speedup_row(work: str, measured_s: float, baseline_s: float, target: float) -> Row:
    """Return a row whose target is to be at least `target` times as fast as the baseline."""
    ratio = baseline_s / measured_s
    return Row(
        work, f"{measured_s:.2f} s, {ratio:.1f}x faster", f"at least {target}x", ratio >= target
    )


def slowdown_row(work: str, measured_s: float, baseline_s: float, target: float) -> Row:
    """Return a row whose target is to take at most `target` times as long as the baseline."""
    ratio = measured_s / baseline_s
    measured = f"{measured_s:.2f} s against {baseline_s:.2f} s, {ratio:.2f}x"
    return Row(work, measured, f"within {target}x", ratio <= target)


def compare_with_pytest(make_sorter: SorterFactory, rounds: int) -> Iterator[Row]:
    """Compare presses and clicks with pytest, on the same 20,000 cases."""
    bench = make_sorter(20_000)
    warm_press = partial(bench.physics, "press", "--no-cache", standby=True)
    warm_press()
    times = paired(
        rounds,
        pytest=bench.pytest,
        status=partial(bench.physics, "status"),
        bare=bench.bare,
        press=partial(bench.physics, "press", "--no-cache"),
        warm=warm_press,
        again=partial(bench.physics, "press"),
        click=lambda: bench.edit_body().physics("click"),
    )
    pytest_s = times["pytest"].wall_s
    yield Row("pytest, 20,000 cases", f"{pytest_s:.2f} s")
    yield Row("pytest-xdist, 20,000, run once", f"{bench.pytest('-pxdist', '-nauto').wall_s:.2f} s")
    yield Row("`status`, which is nearly all start-up", f"{times['status'].wall_s:.2f} s")
    yield Row("The bare limit, 20,000", f"{times['bare'].wall_s:.2f} s")
    yield speedup_row("`press --no-cache`, 20,000", times["press"].wall_s, pytest_s, 20)
    yield speedup_row("The same, with a standby", times["warm"].wall_s, pytest_s, 20)
    yield speedup_row(
        "`click` of a new body, both runs, 20,000", times["click"].wall_s, pytest_s, 8
    )
    yield speedup_row("`press` with nothing changed, 20,000", times["again"].wall_s, pytest_s, 20)

    before = bench.stored_bytes()
    bench.edit_body().physics("click")
    growth = bench.stored_bytes() - before
    work = "Stores' growth for a click that behaves as its parent, 20,000"
    yield Row(work, f"{growth / 1000:.1f} kB", "under 50 kB", growth < 50_000)

    def press_after(change: str, contacts: int) -> Row:
        """Press after a change, and check that only the expected number of contacts ran."""
        timing = bench.physics("press")
        pressed = json.loads(timing.output)
        ran = pressed["contacts"] - pressed["cached"]
        measured = f"{timing.wall_s:.2f} s, {ran} run"
        return Row(f"`press` after {change}", measured, f"{contacts} run", ran == contacts)

    bench.workspace.mint(Setups([{"xs": [2, 1]}]))
    yield press_after("one new scenario", 1)
    with (bench.root / "bundle/claims.yaml").open("a") as claims:
        claims.write("\n- {id: short, says: It is short., holds: len(out) <= 20}\n")
    yield press_after("a change of claims", 0)


def measure_scaling(make_sorter: SorterFactory, rounds: int) -> Iterator[Row]:
    """Measure how time and memory grow with 200,000 scenarios, and with 100 candidates."""
    large, medium, small = make_sorter(200_000), make_sorter(20_000), make_sorter(2_000)
    press = "press", "--no-cache"
    times = paired(
        rounds,
        bare=large.bare,
        large=partial(large.physics, *press),
        medium=partial(medium.physics, *press),
        population=lambda: small.physics(*press, *small.population(100)),
    )
    work = "`press --no-cache`, 200,000"
    timing = times["large"]
    yield slowdown_row(
        f"{work}: CPU against the bare limit", timing.cpu_s, times["bare"].cpu_s, 1.8
    )
    yield slowdown_row(f"{work}: time against 20,000", timing.wall_s, times["medium"].wall_s, 12)
    peak = peak_mb(large.root, [*NO_STANDBY, PHYSICS, *press])
    yield Row(f"{work}: peak memory, all processes", f"{peak:.0f} MB", "under 500 MB", peak < 500)
    work = "100 candidates on 2,000: CPU against one on 200,000"
    yield slowdown_row(work, times["population"].cpu_s, timing.cpu_s, 1.5)


def measure_a_million(make_sorter: SorterFactory, rounds: int) -> Iterator[Row]:
    """Measure the memory of a press, and the time of `git status`, with a million scenarios."""
    root = make_sorter(1_000_000).root
    (root / "setups.jsonl").unlink()
    peak = peak_mb(root, [*NO_STANDBY, PHYSICS, "press", "--no-cache"])
    work = "`press --no-cache`, a million: peak memory, all processes"
    yield Row(work, f"{peak:.0f} MB", "under 1,000 MB", peak < 1000)
    git_options = (
        "-c",
        "user.name=benchmark",
        "-c",
        "user.email=benchmark@localhost",
        "-c",
        "gc.auto=0",
    )
    for arguments in (
        ["init", "-q"],
        ["add", "."],
        [*git_options, "commit", "-qm", "A million"],
        ["status"],
    ):
        timed(root, ["git", *arguments])
    seconds = paired(rounds, git=partial(timed, root, ["git", "status"]))["git"].wall_s
    files = len(list((root / "scenarios").iterdir()))
    work = f"`git status`, a million in {files} files"
    yield Row(work, f"{seconds:.2f} s", "under 1 s", seconds < 1)


def measure_two_cores(make_sorter: SorterFactory, rounds: int) -> Iterator[Row]:
    """Measure how much faster two jobs run a slow body than one job does."""
    press = partial(
        make_sorter(1_000, extra_code=SLOW_BODY).physics, "press", "--no-cache", "--jobs"
    )
    times = paired(rounds, one=partial(press, "1"), two=partial(press, "2"))
    work = "1,000 contacts of 10 ms: `--jobs 2` against `--jobs 1`"
    yield speedup_row(work, times["two"].wall_s, times["one"].wall_s, 1.8)


def measure_long_ledger(make_sorter: SorterFactory, rounds: int) -> Iterator[Row]:
    """Measure how much a large record slows `status` and `hatch`."""
    empty, full = make_sorter(0), make_sorter(20_000)
    full.lengthen_ledger(10_000)
    for name in ("status", "hatch"):
        times = paired(
            3 * rounds,
            empty=lambda: empty.edit_body().physics(name),  # noqa: B023
            full=lambda: full.edit_body().physics(name),  # noqa: B023
        )
        work = f"`{name}` with 20,000 scenarios and 10,000 ledger files, against none"
        yield slowdown_row(work, times["full"].wall_s, times["empty"].wall_s, 1.5)


GROUPS: dict[str, Callable[[SorterFactory, int], Iterator[Row]]] = {
    "pytest": compare_with_pytest,
    "scale": measure_scaling,
    "million": measure_a_million,
    "cores": measure_two_cores,
    "ledger": measure_long_ledger,
}


def main(
    groups: Annotated[
        list[str] | None, typer.Argument(help=f"Any of: {', '.join(GROUPS)}.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Report the median of this many runs.")] = 3,
    bundle: Annotated[Path, typer.Option(help="A bundle that sorts lists.")] = SORTING,
) -> None:
    """Print each measurement beside its target. Exit with 1 if a target is missed."""
    if unknown := set(groups or ()) - GROUPS.keys():
        raise typer.BadParameter(f"no group {unknown.pop()!r}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Measured | Target |\n| --- | --- | --- |", flush=True)
    missed = False
    for group in groups or GROUPS:
        with TemporaryDirectory() as scratch:

            def make_sorter(scenarios: int, *, extra_code: str = "") -> Sorter:
                """Make a sorting workspace in the group's temporary folder."""
                return Sorter(
                    Path(scratch, str(scenarios)), bundle, scenarios, extra_code=extra_code
                )

            for row in GROUPS[group](make_sorter, rounds):
                missed |= row.met is False
                verdict = ": **missed**" if row.met is False else ""
                print(f"| {row.work} | {row.measured} | {row.target}{verdict} |", flush=True)
    raise typer.Exit(missed)


typer.run(main)
