"""The file of results, which has a line of JSON for each run of a tool, and its Markdown tables."""

from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from statistics import median

from benchmarks.differences.cases import Kind, Use
from benchmarks.differences.tools import Outcome, Tool

_ONLY_TIMED = (Tool.NO_DIFFERENCES, Tool.SUITE)
_ROWS = {
    "mutants": [Kind.MUTANT],
    "slips": [Kind.SLIP],
    "mutants and slips": [Kind.MUTANT, Kind.SLIP],
    "regressions": [Kind.REGRESSION],
    "refactors (false alarms)": [Kind.REFACTOR],
}


class Result(Outcome):
    """An outcome, with the case and the tool that it belongs to."""

    project: str
    case: str
    use: Use
    kind: Kind
    tool: Tool


def read_results(file: Path) -> dict[tuple[str, str, Tool], Result]:
    """Return the latest result for each project, case and tool."""
    lines = file.read_bytes().splitlines() if file.exists() else []
    results = map(Result.model_validate_json, lines)
    return {(result.project, result.case, result.tool): result for result in results}


def append_result(file: Path, result: Result) -> None:
    """Add a result to the file, so that an interrupted run can go on from it."""
    with file.open("a", encoding="utf-8") as lines:
        lines.write(result.model_dump_json() + "\n")


def tables(results: Sequence[Result]) -> str:
    """Return the counts of shown cases, the times, and the time that the default search adds."""
    tools = [tool for tool in Tool if any(result.tool == tool for result in results)]
    parts = [_shown(results, tools), _times(results, tools), _added_time(results)]
    return "\n\n".join(part for part in parts if part)


def _shown(results: Sequence[Result], tools: Sequence[Tool]) -> str:
    """Return a table of the cases that each tool showed. A run that failed showed nothing."""
    tools = [tool for tool in tools if tool not in _ONLY_TIMED]
    rows = []
    for use, (title, kinds) in product(Use, _ROWS.items()):
        chosen = [result for result in results if result.use == use and result.kind in kinds]
        shares = [_share([r.is_shown for r in chosen if r.tool == tool]) for tool in tools]
        if any(shares):
            rows.append([use, title, *shares])
    return _table(["Projects", "Cases", *tools], rows)


def _share(shown: Sequence[bool]) -> str:
    """Return how many cases were shown, out of how many."""
    return f"{sum(shown)} of {len(shown)} ({sum(shown) / len(shown):.0%})" if shown else ""


def _times(results: Sequence[Result], tools: Sequence[Tool]) -> str:
    """Return a table of each tool's times, failed runs and differences."""
    rows = []
    for use, tool in product(Use, tools):
        runs = [result for result in results if result.use == use and result.tool == tool]
        if not runs:
            continue
        seconds = [run.seconds for run in runs]
        times = [f"{pick(seconds):.1f} s" for pick in (median, max)]
        reproduces = [each["reproduces"] for run in runs for each in run.differences]
        failed = sum(bool(run.error) for run in runs)
        counts = [len(runs), failed, len(reproduces), reproduces.count(False)]
        rows.append([use, tool, *times, *map(str, counts)])
    titles = ["Median", "Worst", "Runs", "Failed runs", "Differences", "Not reproduced"]
    return _table(["Projects", "Tool", *titles], rows)


def _added_time(results: Sequence[Result]) -> str:
    """Return a sentence on how much longer a review takes with the default search than without."""
    seconds = {(r.project, r.case, r.tool): r.seconds for r in results if not r.error}
    added = [
        seconds[project, case, Tool.DEFAULT] / without - 1
        for (project, case, tool), without in seconds.items()
        if tool == Tool.NO_DIFFERENCES and (project, case, Tool.DEFAULT) in seconds
    ]
    if not added:
        return ""
    return (
        f"The default search adds {median(added):.0%} to a review's time at the median,"
        f" and {max(added):.0%} at worst."
    )


def _table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, or nothing if it has no rows."""
    lines = [f"| {' | '.join(row)} |" for row in [titles, ["---"] * len(titles), *rows]]
    return "\n".join(lines) if len(lines) > 2 else ""
