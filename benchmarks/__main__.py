"""Measure the floor against its targets, and print a Markdown table."""

import json
import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple, Protocol

import typer

from benchmarks.timing import paired, peak_mb, timed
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
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


class Make(Protocol):
    def __call__(self, scenarios: int, *, extra_code: str = "") -> Sorter: ...


def faster(work: str, ours_s: float, theirs_s: float, target: float) -> Row:
    ratio = theirs_s / ours_s
    return Row(work, f"{ours_s:.2f} s, {ratio:.1f}x faster", f"at least {target}x", ratio >= target)


def within(work: str, ours_s: float, theirs_s: float, target: float) -> Row:
    ratio = ours_s / theirs_s
    measured = f"{ours_s:.2f} s against {theirs_s:.2f} s, {ratio:.2f}x"
    return Row(work, measured, f"within {target}x", ratio <= target)


def against_pytest(make: Make, rounds: int) -> Iterator[Row]:
    bench = make(20_000)
    times = paired(
        rounds,
        pytest=bench.pytest,
        status=partial(bench.physics, "status"),
        bare=bench.bare,
        press=partial(bench.physics, "press", "--no-cache"),
        again=partial(bench.physics, "press"),
        click=lambda: bench.edit_body().physics("click"),
    )
    pytest_s = times["pytest"].wall_s
    yield Row("pytest, 20,000 cases", f"{pytest_s:.2f} s")
    yield Row("pytest-xdist, 20,000, run once", f"{bench.pytest('-n', 'auto').wall_s:.2f} s")
    yield Row("`status`, which is nearly all start-up", f"{times['status'].wall_s:.2f} s")
    yield Row("The bare limit, 20,000", f"{times['bare'].wall_s:.2f} s")
    yield faster("`press --no-cache`, 20,000", times["press"].wall_s, pytest_s, 20)
    yield faster("`click` of a new body, both runs, 20,000", times["click"].wall_s, pytest_s, 8)
    yield faster("`press` with nothing changed, 20,000", times["again"].wall_s, pytest_s, 20)

    before = bench.stored_bytes()
    bench.edit_body().physics("click")
    growth = bench.stored_bytes() - before
    work = "Stores' growth for a click that behaves as its parent, 20,000"
    yield Row(work, f"{growth / 1000:.1f} kB", "under 50 kB", growth < 50_000)

    def after(change: str, contacts: int) -> Row:
        timing = bench.physics("press")
        pressed = json.loads(timing.output)
        ran = pressed["contacts"] - pressed["cached"]
        measured = f"{timing.wall_s:.2f} s, {ran} run"
        return Row(f"`press` after {change}", measured, f"{contacts} run", ran == contacts)

    bench.workspace.mint(Setups([{"xs": [2, 1]}]))
    yield after("one new scenario", 1)
    with (bench.root / "bundle/claims.yaml").open("a") as claims:
        claims.write("\n- {id: short, says: It is short., holds: len(out) <= 20}\n")
    yield after("a change of claims", 0)


def at_scale(make: Make, rounds: int) -> Iterator[Row]:
    large, medium, small = make(200_000), make(20_000), make(2_000)
    press = "press", "--no-cache"
    times = paired(
        rounds,
        bare=large.bare,
        large=partial(large.physics, *press),
        medium=partial(medium.physics, *press),
        population=lambda: small.physics(*press, *small.population(100)),
    )
    work, ours = "`press --no-cache`, 200,000", times["large"]
    yield within(f"{work}: CPU against the bare limit", ours.cpu_s, times["bare"].cpu_s, 2)
    yield within(f"{work}: time against 20,000", ours.wall_s, times["medium"].wall_s, 12)
    peak = peak_mb(large.root, [PHYSICS, *press])
    yield Row(f"{work}: peak memory, all processes", f"{peak:.0f} MB", "under 500 MB", peak < 500)
    work = "100 candidates on 2,000: CPU against one on 200,000"
    yield within(work, times["population"].cpu_s, ours.cpu_s, 1.5)


def with_a_million(make: Make, rounds: int) -> Iterator[Row]:
    root = make(1_000_000).root
    (root / "setups.jsonl").unlink()
    peak = peak_mb(root, [PHYSICS, "press", "--no-cache"])
    work = "`press --no-cache`, a million: peak memory, all processes"
    yield Row(work, f"{peak:.0f} MB", "under 1,000 MB", peak < 1000)
    who = "-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost", "-c", "gc.auto=0"
    for words in (["init", "-q"], ["add", "."], [*who, "commit", "-qm", "A million"], ["status"]):
        timed(root, ["git", *words])
    seconds = paired(rounds, git=partial(timed, root, ["git", "status"]))["git"].wall_s
    files = len(list((root / "scenarios").iterdir()))
    work = f"`git status`, a million in {files} files"
    yield Row(work, f"{seconds:.2f} s", "under 1 s", seconds < 1)


def on_two_cores(make: Make, rounds: int) -> Iterator[Row]:
    press = partial(make(1_000, extra_code=SLOW_BODY).physics, "press", "--no-cache", "--jobs")
    times = paired(rounds, one=partial(press, "1"), two=partial(press, "2"))
    work = "1,000 contacts of 10 ms: `--jobs 2` against `--jobs 1`"
    yield faster(work, times["two"].wall_s, times["one"].wall_s, 1.8)


def with_a_long_ledger(make: Make, rounds: int) -> Iterator[Row]:
    empty, full = make(0), make(20_000)
    full.lengthen_ledger(10_000)
    for name in ("status", "hatch"):
        times = paired(
            3 * rounds,
            empty=lambda: empty.edit_body().physics(name),  # noqa: B023
            full=lambda: full.edit_body().physics(name),  # noqa: B023
        )
        work = f"`{name}` with 20,000 scenarios and 10,000 ledger files, against none"
        yield within(work, times["full"].wall_s, times["empty"].wall_s, 1.5)


GROUPS: dict[str, Callable[[Make, int], Iterator[Row]]] = {
    "pytest": against_pytest,
    "scale": at_scale,
    "million": with_a_million,
    "cores": on_two_cores,
    "ledger": with_a_long_ledger,
}


def main(
    groups: Annotated[list[str] | None, typer.Argument(help=f"Of: {', '.join(GROUPS)}.")] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Each figure is a median.")] = 3,
    bundle: Annotated[Path, typer.Option(help="A sorter.")] = SORTING,
) -> None:
    """Exit with 1 if a target is missed."""
    if unknown := set(groups or ()) - GROUPS.keys():
        raise typer.BadParameter(f"no group {unknown.pop()!r}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Measured | Target |\n| --- | --- | --- |", flush=True)
    missed = False
    for group in groups or GROUPS:
        with TemporaryDirectory() as scratch:

            def make(scenarios: int, *, extra_code: str = "") -> Sorter:
                return Sorter(
                    Path(scratch, str(scenarios)), bundle, scenarios, extra_code=extra_code
                )

            for row in GROUPS[group](make, rounds):
                missed |= row.met is False
                verdict = ": **missed**" * (row.met is False)
                print(f"| {row.work} | {row.measured} | {row.target}{verdict} |", flush=True)
    raise typer.Exit(missed)


typer.run(main)
