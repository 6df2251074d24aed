"""Run one tool on one case, and judge what it reports."""

from enum import StrEnum
from time import perf_counter

from pydantic import BaseModel

from benchmarks.differences import peers
from benchmarks.differences.cases import Case, Kind
from benchmarks.differences.copies import Copy
from benchmarks.differences.pasting import paste
from benchmarks.gates import describe_failure, physics, run_own_tests
from physics.core.encoding import Json

PYTEST = ".venv/bin/python -m pytest -q"


class Tool(StrEnum):
    """A program that is run on each case."""

    SAME = "same"
    DEFAULT = "default"
    NO_DIFFERENCES = "no-differences"
    """A review without the search is only timed, to show what the search adds."""
    SELFSAME = "selfsame"
    CROSSHAIR = "crosshair"
    SUITE = "suite"
    """The project's own tests are only timed."""


REVIEW_FLAGS = {Tool.SAME: ["--same"], Tool.DEFAULT: [], Tool.NO_DIFFERENCES: ["--no-differences"]}


class Outcome(BaseModel):
    """What a tool made of a case."""

    seconds: float
    is_shown: bool = False
    differences: list[Json] = []
    """These are as `physics` printed them, each with whether it `reproduces` in plain Python."""
    error: str = ""
    """This says why the tool gave no answer, if it gave none."""


def measure(tool: Tool, case: Case, copy: Copy) -> Outcome:
    """Run a tool on the case that a copy holds.

    A peer gives no code to check, so any objection of its counts, even to a regression's commit.
    """
    copy.check_out(copy.changed)
    if tool in REVIEW_FLAGS:
        return _review(tool, case, copy)
    if tool == Tool.SUITE:
        started = perf_counter()
        run_own_tests(PYTEST, copy.folder)
        return Outcome(seconds=perf_counter() - started)
    objects = peers.selfsame if tool == Tool.SELFSAME else peers.crosshair
    started = perf_counter()
    try:
        is_shown = objects(copy.folder, copy.base)
    except peers.PeerFailed as failure:
        return Outcome(seconds=perf_counter() - started, error=str(failure))
    return Outcome(seconds=perf_counter() - started, is_shown=is_shown)


def _review(tool: Tool, case: Case, copy: Copy) -> Outcome:
    """Run `physics review`, and check each difference that it shows in plain Python."""
    started = perf_counter()
    code, output = physics(copy.folder, "review", copy.base, *REVIEW_FLAGS[tool])
    seconds = perf_counter() - started
    if "deltas" not in output:
        return Outcome(seconds=seconds, error=describe_failure(output) or f"exit code {code}")
    if output["unknown"] and not output["differences"]:
        return Outcome(seconds=seconds, error=output["unknown"][0]["cause"])
    return judge(output["differences"], case, copy, seconds)


def judge(differences: list[Json], case: Case, copy: Copy, seconds: float) -> Outcome:
    """Return the outcome of a review that listed these differences.

    A real commit also changes behaviour on purpose. So a regression counts as shown only by a
    difference that the mending commit undid.
    """
    pasted = paste([difference["code"] for difference in differences], copy, case.mended_by)
    is_regression = case.kind == Kind.REGRESSION
    return Outcome(
        seconds=seconds,
        is_shown=any(each.was_mended for each in pasted) if is_regression else bool(differences),
        differences=[
            {**difference, "reproduces": each.differs}
            for difference, each in zip(differences, pasted, strict=True)
        ],
    )
