"""One search for differences, in a worker: from two versions of a project to a report."""

import os
from base64 import b64decode
from contextlib import ExitStack, closing
from functools import cache

from physics.core.differences import Effort, Searched
from physics.core.renames import Rename
from physics.core.test_results import Results
from physics.runners.pytest.differences.search import Limits, Search
from physics.runners.pytest.differences.sides import Side, SideEnded, Sides
from physics.runners.pytest.differences.translation import Translation
from physics.runners.pytest.differences.witnesses import Witnesses
from physics.runners.pytest.messages import SideRequest
from physics.runners.pytest.running import PytestRun
from physics.runners.requests import DifferenceSearch, RunReport

LIMITS = {
    Effort.QUICK: Limits(
        tests=30,
        seeds=120,
        seed_work=2400,
        work=1200,
        batch=100,
        patience=100,
        findings=6,
        matches=60,
    ),
    Effort.THOROUGH: Limits(
        tests=1000,
        seeds=2000,
        seed_work=600_000,
        work=24_000,
        batch=250,
        patience=1200,
        findings=20,
        matches=200,
    ),
}


def search(run: PytestRun, request: DifferenceSearch) -> RunReport:
    """Search for differences, and return a report that has only what was found."""
    with run.workspace(), ExitStack() as stack:
        try:
            searched = _search(run, request, stack)
        except SideEnded as ended:
            searched = Searched(failure=str(ended))
    return RunReport(Results(), observations={"differences": searched.to_fields()})


def _search(run: PytestRun, request: DifferenceSearch, stack: ExitStack) -> Searched:
    """Start both sides, record the tests meanwhile, and search. `stack` ends the sides."""
    limits = LIMITS[Effort(request["effort"])]
    base, new = (_copy(run, request, name) for name in ("old", "new"))
    translation = Translation(list(map(Rename.from_json, request["renames"])))
    old_side, new_side = (
        stack.enter_context(closing(Side(run.python, one))) for one in (base, new)
    )
    if not (old_side.places.lines or new_side.places.lines):
        return Searched()
    for side in (old_side, new_side):
        side.send("warm_up")
    facts = run.record_uses(
        {"words": new_side.places.names, "first": request["pinning"], "most_tests": limits.tests}
    )
    os.write(2, b"running \n")  # The worker is told that no test is running any more.
    prelude = facts.get("prelude", [])
    for side in (old_side, new_side):
        side.send("load", prelude)

    other_base = cache(lambda: _copy(run, request, "old-again"))

    def start_afresh(is_new: bool, hash_seed: int) -> Side:
        """Start a process with no probes. Some bases are in another folder, as the new side is."""
        plain = (new if is_new else other_base() if hash_seed % 2 else base).copy()
        plain.update({"changed": [], "temporary": f"{plain['temporary']}{hash_seed}"})
        return stack.enter_context(closing(Side(run.python, plain, hash_seed)))

    witnesses = Witnesses(start_afresh, translation, prelude)
    sides = Sides(old_side, new_side, translation)
    finder = Search(sides, witnesses, limits, facts.get("uses", []), facts.get("texts", []))
    return Searched(
        finder.run(request["pinning"]), finder.tried, finder.unreached(), refused=finder.refused
    )


def _copy(run: PytestRun, request: DifferenceSearch, name: str) -> SideRequest:
    """Make a copy of the project, and describe it. Any but the one named `new` is of the base."""
    files, copy = request["base_files"], run.copy(name)
    import_folders = copy.make()
    for path, data in files.items() if name != "new" else ():
        file = copy.project / path
        file.unlink(missing_ok=True)
        if data is not None:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(b64decode(data))
    return {
        "project": str(copy.project),
        "other": str(run.copy("old" if name == "new" else "new").project),
        "temporary": str(copy.project.parent / "tmp"),
        "import_folders": import_folders,
        "bytecode": run.bytecode,
        "hidden": list(run.editable_folders),
        "source_paths": sorted({*run.source_paths, *files}),
        "changed": sorted(files),
    }
