"""A hook answers at once while nothing has changed, and never after something has."""

import io
import json
import os
import subprocess
import sys

import pytest
from adopted import CODE, FILE, Calc

from physics.agents.hooks.quiet import is_quiet
from physics.agents.hooks.stopping import answer_stop_hook

PAYLOAD = {"session_id": "s", "stop_hook_active": False, "background_tasks": []}


@pytest.fixture
def quiet(monkeypatch):
    def ask(project, payload=PAYLOAD, agent="claude"):
        given = json.dumps(payload).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given)))
        answer = is_quiet(agent, str(project.root))
        assert answer or sys.stdin.buffer.read() == given
        return answer

    return ask


def same_size_and_time(project):
    file = project.root / CODE
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"+", b"-"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "an edit that keeps the size and the time": same_size_and_time,
    "a deleted test": lambda project: (project.root / FILE).unlink(),
    "a new mode": lambda project: (project.root / CODE).chmod(0o755),
    "a file in an empty folder": lambda project: project.write("empty/test_new.py", ""),
    "a file beside ignored ones": lambda project: project.write("logs/test_new.py", ""),
    "another commit": lambda project: project.git("commit", "--allow-empty", "-qm", "Nothing"),
    "the settings": lambda project: project.write("physics-workspace/bundle.yaml", ""),
    "the record": lambda project: project.write("physics-workspace/ledger/new.jsonl", ""),
}


@pytest.fixture
def settled(keeping):
    keeping.write(".git/info/exclude", "*.log\nout/\n")
    keeping.write("logs/old.log", "")
    (keeping.root / "empty").mkdir()
    (keeping.root / "out").mkdir()
    assert answer_stop_hook("claude", PAYLOAD, keeping.root) == {}
    return keeping


@pytest.mark.parametrize("change", CHANGES)
def test_any_change_ends_the_quiet(settled, quiet, change):
    assert quiet(settled)
    CHANGES[change](settled)
    assert not quiet(settled)


def test_a_branch_with_no_workspace_is_quiet_until_any_tracked_file_changes(tmp_path, quiet):
    project = Calc.new(tmp_path)
    project.commit()
    project.write(".git/info/exclude", "out/\n")
    project.write("out/kept.py", "1")
    project.git("add", "--force", "out/kept.py")
    project.commit()
    assert not quiet(project)
    assert answer_stop_hook("claude", PAYLOAD, project.root) == {} and quiet(project)
    project.write("out/kept.py", "2")
    assert not quiet(project)


def test_what_git_ignores_does_not_end_it(settled, quiet):
    settled.write("logs/old.log", "more")
    settled.write("out/new.py", "")
    assert quiet(settled, agent="gemini")


def test_a_payload_that_needs_an_answer_gets_one(settled, quiet):
    assert not quiet(settled, [1]) and not quiet(settled, agent="pre-commit")
    assert not quiet(settled, PAYLOAD | {"background_tasks": [{"id": "1", "type": "shell"}]})


def test_a_quiet_hook_loads_next_to_nothing(settled):
    code = "import sys, physics.cli as c; c.main(); print(sorted(sys.modules), file=sys.stderr)"
    command = [sys.executable, "-c", code, "-C", settled.root, "hook", "claude"]
    ran = subprocess.run(command, input=json.dumps(PAYLOAD), capture_output=True, text=True)
    assert ran.stdout == "{}\n" and "quiet" in ran.stderr
    assert not any(f"'{name}'" in ran.stderr for name in ("typer", "subprocess", "dataclasses"))
