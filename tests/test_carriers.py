"""The carriers in docs/reference/carriers.md can be found, and make the right traces."""

import re
from pathlib import Path

import pytest
from environments import Venv
from project import Project

from physics.carriers import find_carrier
from physics.compile import compile
from physics.core.bundle import Bundle
from physics.run import run

PAGE = (Path(__file__).parents[1] / "docs/reference/carriers.md").read_text()


def written(path):
    return re.search(rf"```\w+\n# {path}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_documented_carrier_works(tmp_path, monkeypatch):
    code = written("letters.py")
    (place,) = re.findall(r'letters = "(.*)"', PAGE)
    (tmp_path / "letters.py").write_text(code)
    (about := tmp_path / "letters-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: letters\nVersion: 1\n")
    (about / "entry_points.txt").write_text(f"[physics.carriers]\nletters = {place}\n")
    (tmp_path / "form.txt").write_text("Dear {name}")
    monkeypatch.syspath_prepend(tmp_path)

    carrier = find_carrier("letters")
    runnable = compile(Bundle("letters", "form.txt"), carrier)
    carrier.load(runnable, tmp_path)
    assert run(runnable, {"name": "Ana"}, carrier=carrier).utterances == ["Dear Ana"]
    assert str(run(runnable, {}, carrier=carrier).ending) == "raised KeyError: 'name'"


@pytest.mark.slow
def test_the_documented_runner_of_tests_works_with_no_pytest(tmp_path):
    venv, project = Venv.layered(tmp_path / "venv"), Project(tmp_path / "project")
    project.write(venv.site / "scripts.py", written("scripts.py"))
    project.write(venv.site / "scripts-1.dist-info/METADATA", "Name: scripts\nVersion: 1\n")
    points = "[physics.carriers]\nscripts = scripts:Scripts\n"
    project.write(venv.site / "scripts-1.dist-info/entry_points.txt", points)
    project.write("physics-workspace/physics.yaml", written("physics-workspace/physics.yaml"))
    settings = written("physics-workspace/bundle.yaml")
    bare = Venv(tmp_path / "bare").root / "bin/python"
    project.write("physics-workspace/bundle.yaml", settings.replace("]}", f"], python: {bare}}}"))
    project.write("greet.sh", "echo hello")
    project.write("checks/greets.sh", "sh greet.sh | grep hello || { echo Rude >&2; exit 1; }")
    assert venv.json(project, "click")["tests"]["joined"] == 1
    project.write("greet.sh", "echo go away")
    (delta,) = venv.json(project, "click", exit=1)["deltas"]
    assert (delta["cites"], delta["detail"]) == ("checks/greets.sh::main", "Rude\n")
    project.write("checks/greets.sh", "true")
    assert "changed, so its claim would die" in venv.json(project, "click", exit=2)["error"]
