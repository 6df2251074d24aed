"""A key that the claims take for the answer is warned of, before it is frozen in plain view."""

import json
import os
import pty
import subprocess

import pytest
from project import PHYSICS, Project
from test_mcp import ask, serve

from physics import Refusal, Setups, Workspace

ROWS = [{"xs": [2, 1], "y": [1, 2], "label": [1, 2], "limit": 5}]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    project = Project.sorting(tmp_path_factory.mktemp("answers"))
    project.write("bundle/names.yaml", "values: [queue]")
    return project


@pytest.fixture
def labelled(unclicked):
    unclicked.claims("- {id: right, says: Right., holds: 'out == setup[\"y\"]'}")
    unclicked.write("rows.json", json.dumps(ROWS))
    return unclicked


def warned_of(project, claim, rows=ROWS, **frame):
    claim = {"holds": claim} if isinstance(claim, str) else claim
    project.claims(json.dumps([{"id": "right", "says": "Right.", **claim}]))
    warnings = project.mint(rows, **frame).warnings
    return [key for key in rows[0] if any(f"--hide {key}," in text for text in warnings)]


@pytest.mark.parametrize(
    ("claim", "key"),
    [
        ('out == setup["y"]', "y"),
        ('given["y"] == out', "y"),
        ('out["intent"] == setup.get("y")', "y"),
        ('trace.values["queue"] == given["y"] and len(out) <= given["limit"]', "y"),
        ('not out != given["y"]', "y"),
        ('abs(out - setup["y"]) < 1e-6', "y"),
        ('1e-6 >= abs(given["y"] - out)', "y"),
        ('math.isclose(out, setup["y"], rel_tol=0.01)', "y"),
        ('"y" not in setup or out.strip().lower() == setup["y"].lower()', "y"),
        ('out[-1]["acts"] == [dict(name=setup["y"]["act"])]', "y"),
        ('sorted(out) == sorted(given["label"])', "label"),
        ('out in setup["label"]', "label"),
        ({"expects": 'setup["y"]', "holds": "set(out) == set(expected)"}, "y"),
        ({"expects": 'int(setup["y"])', "holds": "out == expected"}, "y"),
        ({"eventually": 'queue == setup["y"]'}, "y"),
        ({"never": 'queue != setup["y"]'}, "y"),
    ],
    ids=str,
)
def test_an_answer_is_warned_of_unless_it_is_hidden(shared, claim, key):
    assert warned_of(shared, claim) == [key]
    assert warned_of(shared, claim, hide=[key]) == []


@pytest.mark.parametrize(
    "claim",
    [
        'sorted(out) == sorted(given["xs"])',
        'out == sorted(setup["xs"])',
        'out in given["xs"]',
        'len(out) <= given["limit"]',
        'len(out) == setup["limit"]',
        'out[::-1] == given["xs"]',
        'json.loads(out) == given["xs"]',
        'out == given["y"].lower()',
        'out != given["y"]',
        'out == given["y"] or out == given["limit"]',
        'given["xs"][out] == given["y"]',
        'abs(out * out - given["y"]) < 1e-6',
        'abs(out - given["y"]) > 1',
        'given["label"] in out',
        {"expects": 'sorted(given["xs"])', "holds": "out == expected"},
        {"eventually": 'queue == given["limit"]'},
        {"holds": 'out == setup["y"]', "watches": {"tag": "other"}},
    ],
    ids=str,
)
def test_an_input_is_not(shared, claim):
    assert warned_of(shared, claim) == []


def test_nor_is_a_bodys_only_input_or_the_starters(shared, tmp_path):
    assert warned_of(shared, 'out == given["y"]', [{"y": 1}]) == []
    rows = [{"title": "Route 66", "id": 1}]
    assert Workspace.init(tmp_path).mint(Setups(rows)).warnings == ()


def test_a_caller_is_warned_in_time_to_stop(labelled):
    def stop(warnings):
        raise Refusal(warnings[0], "")

    (delta,) = labelled.workspace.press(setups=Setups([{"xs": [1], "y": [2]}]))[0].deltas
    stored = labelled.stored()
    with pytest.raises(Refusal, match="--hide y"):
        labelled.workspace.mint(Setups(ROWS), warn=stop)
    with pytest.raises(Refusal, match="--hide y"):
        labelled.workspace.mint_from(delta.id, warn=stop)
    assert labelled.stored() == stored


def test_the_heads_claims_count_while_the_working_bundle_is_broken(unclicked):
    watched = {"watches": {"when": '"y" in setup'}, "holds": 'out == setup["y"]'}
    unclicked.write("bundle/claims.yaml", json.dumps([
        {"id": "right", "says": "Right.", **watched},
        {"id": "same", "says": "Same.", "holds": 'out == sorted(given["xs"])'},
    ]))  # fmt: skip
    unclicked.mint(ROWS, hide=["y"])
    assert unclicked.click().sha
    unclicked.claims("- [")
    assert unclicked.mint(ROWS).warnings


@pytest.mark.slow
@pytest.mark.parametrize("command", ["press", "mint --dry-run", "mint"])
def test_each_command_warns_and_still_succeeds(labelled, command):
    result = labelled.run(*command.split(), "--setups", "rows.json", "--json")
    (warning,) = json.loads(result.stdout)["warnings"]
    assert (result.returncode, result.stderr) == (0, f"warning: {warning}\n")
    assert labelled.workspace.status().scenarios == 4 + (command == "mint")


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "code", "scenarios"), [(b"\n", 2, 4), (b"y\n", 0, 5)])
def test_a_person_is_asked(labelled, typed, code, scenarios):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [PHYSICS, "-C", labelled.root, "mint", "--setups", "rows.json"]
    ended = subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, timeout=120)
    shown = os.read(keyboard, 4096)
    os.close(terminal)
    os.close(keyboard)
    assert b"--hide y" in shown
    assert (ended.returncode, labelled.workspace.status().scenarios) == (code, scenarios)


@pytest.mark.slow
def test_an_agent_is_warned_over_mcp(labelled):
    result = serve(labelled, lambda client: ask(client, "mint", setups=ROWS, dry_run=True))
    assert "--hide y" in result["warnings"][0]
