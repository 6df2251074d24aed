"""The benchmark of differences counts only what plain Python confirms, and checks its own cases."""

import site
import sys
import venv
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from physics.core.storage.git import git
from physics.execution.confine import detect_kernel_features

SOURCE = "def half(n):\n    return n // 2\n\n\nNAME = 'old'\n"
TEST = "from calc import half\n\n\ndef test_half():\n    assert half(4) == 2\n"
OPERATOR = ("src/calc.py", SOURCE.index("//"), SOURCE.index("//") + 2)
ODD = "from calc import half\nhalf(3)"


@pytest.fixture
def bench(monkeypatch):
    """Import the benchmark's modules from the checkout, since they are not installed."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    if sys.platform != "linux" or not detect_kernel_features().landlock:
        pytest.skip("The benchmark needs Landlock.")
    names = ("cases", "copies", "results", "tools", "verifying", "__main__")
    modules = {name.strip("_"): import_module(f"benchmarks.differences.{name}") for name in names}
    return SimpleNamespace(**modules, commit=import_module("benchmarks.gates").commit)


@pytest.fixture
def clone(bench, tmp_path):
    """Make an editable project, a commit that breaks `half` and changes `NAME`, and then a mend."""
    folder = tmp_path / "calc"
    (folder / "src").mkdir(parents=True)
    venv.create(folder / ".venv", symlinks=True)
    (packages,) = folder.glob(".venv/lib/*/site-packages")
    (packages / "calc.pth").write_text("\n".join([str(folder / "src"), *site.getsitepackages()]))
    (folder / ".gitignore").write_text(".venv\n__pycache__\n")
    (folder / "test_calc.py").write_text(TEST)
    git(folder, "init", "--quiet")
    renamed = SOURCE.replace("old", "new")
    for source in (SOURCE, renamed.replace("//", "/"), renamed):
        (folder / "src/calc.py").write_text(source)
        bench.commit(folder, "Change calc", ".")
    return folder


def project_of(bench, clone):
    first = git(clone, "rev-parse", "HEAD~2").strip()
    return bench.cases.Project(
        name="calc", repository="a/calc", commit=first, use="tuning", cases=()
    )


def test_every_file_of_cases_is_valid_and_no_repository_has_both_uses(bench):
    projects = bench.cases.read_projects()
    uses = {(project.repository, project.use) for project in projects}
    assert len(uses) == len({repository for repository, _ in uses}) >= 15
    for project in projects:
        assert len({case.name for case in project.cases}) == len(project.cases)
        assert project.commit or not any(case.edits for case in project.cases)
    with pytest.raises(ValueError, match="witness"):
        bench.cases.Case(name="a", kind="slip", edits=[(*OPERATOR, "/")])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("operator", "witness", "fault"),
    [
        ("/", ODD, ""),
        ("*", ODD, "the suite notices it"),
        ("/", "from calc import NAME\nNAME", "the witness shows no difference"),
    ],
)
def test_a_case_is_sound_if_only_its_witness_notices(bench, clone, operator, witness, fault):
    case = bench.cases.Case(name="a", kind="slip", edits=[(*OPERATOR, operator)], witness=witness)
    with bench.copies.copy_with(case, project_of(bench, clone), clone.parent) as copy:
        assert bench.verifying.fault_of(case, copy).partition(":")[0] == fault
    assert not git(clone, "status", "--porcelain")


@pytest.mark.slow
def test_a_regression_is_shown_only_by_code_that_reproduces_and_was_mended(bench, clone):
    guilty, mend = git(clone, "rev-parse", "HEAD~", "HEAD").split()
    case = bench.cases.Case(name="a", kind="regression", commit=guilty, mended_by=mend, witness=ODD)
    kept = clone / "test_calc.py"
    expected = {
        ODD: (True, True),
        "import calc\ncalc.NAME": (True, False),
        "import os\nos.urandom(8)": (False, False),
        f"import os\nos.remove({str(kept)!r})": (False, False),
    }
    with bench.copies.copy_with(case, project_of(bench, clone), clone.parent) as copy:
        for code, verdicts in expected.items():
            outcome = bench.tools.judge([{"code": code}], case, copy, 0)
            assert (outcome.differences[0]["reproduces"], outcome.is_shown) == verdicts, code
    assert kept.exists()


def test_a_run_resumes_and_repeats_only_what_failed(bench, clone, monkeypatch, tmp_path):
    case = bench.cases.Case(name="a", kind="slip", edits=[(*OPERATOR, "/")], witness=ODD)
    outcome, tool = bench.tools.Outcome, bench.tools.Tool
    outcomes = [
        outcome(seconds=3, is_shown=True),
        outcome(seconds=9, error="It crashed."),
        outcome(seconds=2),
    ]
    monkeypatch.setattr(bench.main, "measure", lambda *_: outcomes.pop(0))
    chosen, tools = [(project_of(bench, clone), case)], [tool.DEFAULT, tool.NO_DIFFERENCES]
    for _ in range(3):
        results = bench.main.run_tools(chosen, tools, tmp_path, tmp_path / "runs.jsonl", False)
    text = bench.results.tables(results)
    assert "| tuning | slips | 1 of 1 (100%) |" in text
    assert "adds 50% to a review's time" in text
