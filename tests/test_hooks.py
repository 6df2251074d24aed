"""The hooks: their settings, and their answers to the payloads that each agent documents."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from adopted import CODE, FILE, Calc
from project import DEDUPLICATING, PHYSICS, RIGHT, Project

from physics import Refusal, Review
from physics.agents.hooks.stopping import answer_stop_hook
from physics.project.review.command import BranchReview

COMMON = {"session_id": "s", "transcript_path": "/t.jsonl", "cwd": "/p", "stop_hook_active": False}
STOP = {**COMMON, "hook_event_name": "Stop", "permission_mode": "default"}
PAYLOADS = {
    "claude": {**STOP, "last_assistant_message": "Done.", "background_tasks": []},
    "codex": {**STOP, "turn_id": "t", "model": "m", "last_assistant_message": None},
    "gemini": {**COMMON, "hook_event_name": "AfterAgent", "prompt": "Go", "prompt_response": ""},
    "copilot": {
        "sessionId": "s",
        "timestamp": 1,
        "stopReason": "end_turn",
        "stop_hook_active": False,
    },
    "cursor": {"conversation_id": "s", "status": "completed", "loop_count": 0},
}
SETTINGS = {
    "claude": (".claude/settings.json", lambda hooks: hooks["Stop"][-1]["hooks"][0]["command"]),
    "codex": (".codex/hooks.json", lambda hooks: hooks["Stop"][0]["hooks"][0]["command"]),
    "gemini": (
        ".gemini/settings.json",
        lambda hooks: hooks["AfterAgent"][0]["hooks"][0]["command"],
    ),
    "copilot": (".github/hooks/physics.json", lambda hooks: hooks["agentStop"][0]["bash"]),
    "cursor": (".cursor/hooks.json", lambda hooks: hooks["stop"][0]["command"]),
}


def stop(project, agent="claude", times=0, **more):
    again = {"loop_count": times} if agent == "cursor" else {"stop_hook_active": times > 0}
    return answer_stop_hook(agent, PAYLOADS[agent] | again | more, project.root)


def shell(command, folder, given=""):
    variables = {**os.environ, "PATH": f"{Path(PHYSICS).parent}:{os.environ['PATH']}"}
    options = {"capture_output": True, "text": True, "input": given, "env": variables}
    return subprocess.run(command, shell=True, cwd=folder, **options)


@pytest.mark.slow
def test_each_agent_is_sent_back_once_in_its_own_format(sorting, tmp_path):
    top = Project(tmp_path)
    top.commit()
    sorting.workspace.offer("hooks", write=True)
    sorting.body(DEDUPLICATING)
    for agent, (file, find) in SETTINGS.items():
        command = find(json.loads((top.root / file).read_text())["hooks"])
        result = shell(command, sorting.root / "bundle", json.dumps(PAYLOADS[agent]))
        answer = json.loads(result.stdout)
        reason = answer.pop("followup_message" if agent == "cursor" else "reason")
        assert result.returncode == 0 and "same-items" in reason and reason.count("\n") < 10
        verbs = {"cursor": {}, "gemini": {"decision": "deny"}}
        assert answer == verbs.get(agent, {"decision": "block"})
        assert stop(sorting, agent, times=1).keys() <= {"systemMessage"}
    (repo,) = yaml.safe_load((top.root / ".pre-commit-config.yaml").read_text())["repos"]
    assert shell(repo["hooks"][0]["entry"], top.root).returncode == 1
    sorting.body(RIGHT)
    assert shell(repo["hooks"][0]["entry"], top.root).returncode == 0


@pytest.mark.slow
def test_an_agent_that_goes_on_trying_is_let_go_and_then_left_in_peace(sorting):
    answers = []
    for times in range(4):
        sorting.body(f"return [{times}]")
        answers.append(list(stop(sorting, times=times)))
    assert answers == [["decision", "reason"]] * 3 + [["systemMessage"]]
    stored = sorting.stored()
    assert stop(sorting) == {} and sorting.stored() == stored
    assert "reason" not in stop(sorting, times=1, session_id="another")
    assert stop(sorting, "cursor", status="aborted") == stop(sorting, "cursor", times=5) == {}


def test_a_green_turn_clicks_and_the_next_runs_nothing(sorting):
    sorting.body(RIGHT, before="# more")
    assert stop(sorting) == {} and sorting.workspace.status().working == "clicked"
    stored = sorting.stored()
    assert stop(sorting) == {} and sorting.stored() == stored
    sorting.claims()
    assert "would die" in stop(sorting)["reason"]


@pytest.mark.slow
def test_with_no_workspace_it_reviews_each_state_once(tmp_path, monkeypatch):
    calc = Calc.new(tmp_path)
    calc.commit()
    calc.append(CODE, "# more\n")
    assert stop(calc) == {}
    with monkeypatch.context() as patched:
        patched.delattr(BranchReview, "run")
        assert stop(calc) == {}
    calc.edit(CODE, "n // 2", "n // 3")
    calc.edit(FILE, "close(half(eight), 4)", "half(eight)")
    assert "earlier-tests" in stop(calc)["reason"]
    assert len(calc.git("status", "--porcelain").stdout.splitlines()) == 2


@pytest.mark.parametrize(("agent", "given"), [("claude", ""), ("claude", "[1]"), ("claud", "{}")])
def test_a_slip_never_exits_as_a_block_does(tmp_path, agent, given):
    result = shell(f"physics hook {agent}", tmp_path, given)
    assert (result.returncode, result.stdout) == (3, "") and result.stderr


def test_where_it_cannot_run_the_user_is_told(tmp_path):
    assert "not in a git repository" in stop(Project(tmp_path))["systemMessage"]


def test_settings_are_kept_and_no_workspace_is_needed(tmp_path):
    project, existing = Project(tmp_path), {"hooks": [{"type": "command", "command": "say é"}]}
    project.commit()
    settings = {"model": "m", "hooks": {"Stop": [existing], "PreToolUse": []}}
    file = project.write(SETTINGS["claude"][0], json.dumps(settings, indent=4))
    assert all(row["written"] for row in project.json("offer", "hooks", "--write")["offers"])
    written = json.loads(file.read_text())
    assert written["hooks"]["Stop"].pop()["hooks"][0]["command"] == "physics hook claude"
    assert written == settings and '\n    "model"' in file.read_text()
    assert all(offer.present for offer in Review.offers("hooks", path=tmp_path))


@pytest.mark.parametrize(
    "text",
    [
        "repos:\n-   repo: a\n    hooks: []\n\n# For the service\nci:\n  skip: []\n",
        "# Ours\r\nrepos:\r\n  - repo: a  # kept\r\n    hooks: []",
        "repos: []\nfail_fast: true\n",
        "repos:\n",
        "fail_fast: true",
        "# Nothing yet\n",
    ],
)
def test_pre_commits_page_gains_one_repo(sorting, text):
    file = sorting.write(".pre-commit-config.yaml", text.encode())
    sorting.workspace.offer("pre-commit", write=True)
    before, after = yaml.safe_load(text) or {}, yaml.safe_load(file.read_bytes())
    assert after["repos"].pop()["hooks"][0]["entry"] == "physics hook pre-commit"
    assert after == {**before, "repos": before.get("repos") or []}
    assert file.read_text().count("#") == text.count("#")


def test_a_page_that_takes_no_more_lines_is_left_alone(sorting):
    sorting.write(".pre-commit-config.yaml", "repos: [{repo: a}]")
    with pytest.raises(Refusal, match="no list of repos"):
        sorting.workspace.offer("hooks", write=True)
    assert not (sorting.root / ".claude").exists()
