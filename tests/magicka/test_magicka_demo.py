"""`physics demo`, through the installed command."""

import json
import subprocess

import pytest
from physics_examples.magicka import bodies, story
from project import PHYSICS

from physics import Workspace
from physics.cli.stories import Stage

pytestmark = pytest.mark.slow


@pytest.mark.long
def test_the_story_and_its_ending_without_numba(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "demo"
    played = subprocess.run([PHYSICS, "demo", "--dir", folder, "--json"], capture_output=True)
    assert played.returncode == 0, played
    steps = json.loads(played.stdout)["steps"]
    clicks = [step for step in steps if step["command"].startswith("physics click")]
    assert [step["exit"] for step in clicks] == [0, 1, 0, 1, 0]
    assert "missing causal edge event 1 -> event 4 through lane 42" in clicks[1]["output"]
    assert "runtime-equivalence (1)" in clicks[3]["output"]
    assert steps[-1] == {"command": "physics check --current", "exit": 0, "output": "no breach\n"}
    status = Workspace(folder).status()
    assert (status.working, status.scenarios, status.graves) == ("clicked", 6, 2)
    assert bodies.read_body(folder / "bundle" / "body") == bodies.fast()

    monkeypatch.setattr(story, "find_spec", lambda name: None)
    bodies.write_body(folder / "bundle", bodies.plain())
    story.finish(Stage(folder, quiet=False))
    narration = " ".join(capsys.readouterr().out.replace("\n#", "").split())
    assert "uncompiled engine" in narration and "[magicka]" in narration
    assert Workspace(folder).show("head")["message"] == "Back to the plain engine"
