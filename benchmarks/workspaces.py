"""The workspaces that the benchmarks time. Their body sorts lists of 20 integers."""

import json
import shutil
import sys
from itertools import count
from pathlib import Path
from random import Random

from benchmarks.timing import NO_STANDBY, Timing, timed
from physics import Change, Setups, Workspace
from physics.core.storage.layout import STORES
from physics.core.storage.store import Store
from physics.hatch import hatch
from physics.inputs.changes import Edits

PHYSICS = str(Path(sys.executable).with_name("physics"))
PYTEST_AT_ITS_BEST = "-q --disable-plugin-autoload --assert=plain -p no:cacheprovider".split()
_BODY = "body/sorter.py"
_TEST = """\
import json, sys, pytest
sys.path.insert(0, "bundle/body")
from sorter import solve

@pytest.mark.parametrize("given", [json.loads(line) for line in open("setups.jsonl")])
def test_sorts(given):
    out = solve(given)
    assert all(a <= b for a, b in zip(out, out[1:]))
    assert sorted(out) == sorted(given["xs"])
"""
_versions = count()


class Sorter:
    """A workspace that has clicked, with the same cases beside it for pytest and the bare limit."""

    def __init__(self, root: Path, bundle: Path, scenarios: int, *, extra_code: str = "") -> None:
        self.root = root
        shutil.copytree(bundle, root / "bundle", copy_function=shutil.copyfile)
        self.workspace = Workspace.init(root)
        self._source = (bundle / _BODY).read_text() + extra_code
        self.edit_body()
        random = Random(0)
        lists = ([random.randrange(1000) for _ in range(20)] for _ in range(scenarios))
        (root / "setups.jsonl").write_text("".join(json.dumps({"xs": xs}) + "\n" for xs in lists))
        (root / "test_sorting.py").write_text(_TEST)
        if scenarios:
            self.workspace.mint(Setups(root / "setups.jsonl"))
            self.physics("click")

    def physics(self, *arguments: str, standby: bool = False) -> Timing:
        """Time a `physics` command in the workspace, with JSON output."""
        return timed(self.root, [*(() if standby else NO_STANDBY), PHYSICS, *arguments, "--json"])

    def pytest(self, *arguments: str) -> Timing:
        """Time pytest on the same cases."""
        options = [*PYTEST_AT_ITS_BEST, *arguments]
        return timed(self.root, [sys.executable, "-m", "pytest", *options, "test_sorting.py"])

    def bare(self) -> Timing:
        """Time the bare limit, `bare.py`, on the same cases."""
        return timed(self.root, [sys.executable, "-P", str(Path(__file__).with_name("bare.py"))])

    def _new_body(self) -> str:
        """Return source that behaves as the body does, but that no cache has seen."""
        return f"{self._source}\n# version {next(_versions)}\n"

    def edit_body(self) -> "Sorter":
        """Change the working body's text and not its behaviour, and return this workspace."""
        (self.root / "bundle" / _BODY).write_text(self._new_body())
        return self

    def population(self, size: int) -> list[str]:
        """Hatch `size` distinct candidates that behave alike, and return their ids."""
        changes = (Change(files={_BODY: self._new_body()}) for _ in range(size))
        return [candidate.id for candidate in self.workspace.hatch_all(changes)]

    def lengthen_ledger(self, files: int) -> None:
        """Grow the ledger to this many files, by hatching one candidate in each new file."""
        head = self.workspace.status().head
        with Store(self.root) as store:
            for _ in range(files - len(store.ledger_ids())):
                hatch(head, Edits({_BODY: self._new_body()}), store=store)
                store.commit("hatch", "benchmark")

    def stored_bytes(self) -> int:
        """Return the total size of the files in the workspace's stores."""
        paths = (path for store in STORES for path in (self.root / store).rglob("*"))
        return sum(path.stat().st_size for path in paths if path.is_file())
