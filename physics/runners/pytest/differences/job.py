"""One search for differences, in a worker: from two versions of a project to a report."""

from base64 import b64decode
from contextlib import ExitStack, closing
from pathlib import Path

from physics.core.differences import Effort, Searched
from physics.core.renames import Rename
from physics.core.test_results import Results
from physics.runners.pytest.differences.search import Limits, Search
from physics.runners.pytest.differences.sides import Places, Side, SideEnded, Sides
from physics.runners.pytest.differences.translation import Translation
from physics.runners.pytest.differences.witnesses import confirmed
from physics.runners.pytest.messages import SideRequest
from physics.runners.pytest.running import PytestRun
from physics.runners.requests import DifferenceSearch, RunReport

LIMITS = {
    Effort.QUICK: Limits(seeds=150, work=1000, patience=0, findings=4, matches=12),
    Effort.THOROUGH: Limits(seeds=2500, work=30_000, patience=1500, findings=12, matches=45),
}
MOST_TESTS = {Effort.QUICK: 40, Effort.THOROUGH: 1500}
"""This many tests are recorded."""


def search(run: PytestRun, request: DifferenceSearch) -> RunReport:
    """Search for differences, and return a report that has only what was found."""
    with run.workspace(), ExitStack() as stack:
        try:
            searched = _search(run, request, stack)
        except SideEnded:
            searched = Searched(failure="Importing the project ended the process that did it.")
    return RunReport(Results(), observations={"differences": searched.to_fields()})


def _search(run: PytestRun, request: DifferenceSearch, stack: ExitStack) -> Searched:
    """Start both sides, record the tests meanwhile, and search. `stack` ends the sides."""
    effort = Effort(request["effort"])
    base, new = _copies(run, request)
    translation = Translation(list(map(Rename.from_json, request["renames"])))
    started = [stack.enter_context(closing(Side(run.python, one))) for one in (base, new)]
    for side in started:
        side.send("places")
    places = Places(**started[0].receive()), Places(**started[1].receive())
    if not (places[0].lines or places[1].lines):
        return Searched()
    facts = run.record_uses(
        {"words": places[1].names, "first": request["pinning"], "most_tests": MOST_TESTS[effort]}
    )
    prelude = facts.get("prelude", [])
    for side in started:
        side.send("load", prelude)
    finder = Search(Sides(started[0], started[1], translation), places, LIMITS[effort])
    finder.run(facts.get("uses", []), request["pinning"])

    def start_afresh(is_new: bool, hash_seed: int) -> Side:
        """Start a process for one side that has no probes."""
        plain = (new if is_new else base).copy()
        plain.update({"changed": [], "temporary": f"{plain['temporary']}{hash_seed}"})
        return Side(run.python, plain, hash_seed)

    differences = confirmed(finder.findings, start_afresh, translation, prelude)
    return Searched(differences, finder.tried, finder.unreached())


def _copies(run: PytestRun, request: DifferenceSearch) -> tuple[SideRequest, SideRequest]:
    """Make a copy of the project for the base and one for the new source, and describe each."""
    files = request["base_files"]
    removed = [path for path, data in files.items() if data is not None]
    sides: list[SideRequest] = []
    for name, other in (("old", "new"), ("new", "old")):
        copy = run.copy(name)
        sides.append(
            {
                "project": str(copy.project),
                "other": str(run.copy(other).project),
                "temporary": str(copy.project.parent / "tmp"),
                "import_folders": copy.make(),
                "hidden": list(run.editable_folders),
                "source_paths": sorted({*run.source_paths, *removed}),
                "changed": sorted(files),
            }
        )
    for path, data in files.items():
        file = Path(sides[0]["project"], path)
        file.unlink(missing_ok=True)
        if data is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b64decode(data))
    return sides[0], sides[1]
