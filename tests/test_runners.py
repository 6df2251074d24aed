"""A runner in another package is found by its entry point, and adopts a project."""

import pytest
from environments import Venv
from project import Project

RUNNER = """
    import subprocess
    from hashlib import sha256

    from physics.carriers import Project, Results
    from physics.runners import Choice, Runner
    from physics.runners.requests import RunReport


    class Shell(Runner):
        def detect(self, project, arguments):
            if any(path.endswith(".check") for path in project.files):
                return Choice("shell", "sh", Project(["*.sh"], ["*.check"]), [])

        def run(self, source, tests, only):
            found = {}
            for path in tests.paths:
                name, outcome = f"{path}::main", "unrun"
                if only.names is None or name in only.names:
                    failed = subprocess.call(["sh", path], cwd=source.folder)
                    outcome = "failed" if failed else "passed"
                found[name] = outcome, sha256((source.folder / path).read_bytes()).hexdigest()
            return RunReport(Results(found))


    RUNNER = Shell()
"""


@pytest.mark.slow
def test_a_runner_needs_only_its_entry_point(tmp_path):
    venv, project = Venv.layered(tmp_path / "venv"), Project(tmp_path / "project")
    project.write("greet.sh", "echo hello")
    project.write("greet.check", "sh greet.sh | grep hello")
    assert "no tests for any of: pytest" in venv.json(project, "adopt", exit=2)["error"]
    project.write(venv.site / "shell.py", RUNNER)
    project.write(venv.site / "shell-1.dist-info/METADATA", "Name: shell\nVersion: 1\n")
    points = "[physics.runners]\nshell = shell:RUNNER\n"
    project.write(venv.site / "shell-1.dist-info/entry_points.txt", points)
    assert venv.json(project, "adopt")["tests"]["joined"] == 1
    project.write("greet.sh", "echo go away")
    (delta,) = venv.json(project, "press", exit=1)["deltas"]
    assert delta["cites"] == "greet.check::main"
