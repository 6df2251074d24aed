"""The installed command: its keys, its exit codes and its words."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from project import ASCENDING, DEDUPLICATING, PHYSICS, RIGHT, Project

PRESS_KEYS = {"candidate", "contacts", "cached", "unknown", "cpu_s", "delta_count", "deltas"}
DELTA_KEYS = {"id", "scenario", "cites", "class", "trace", "detail"}


def test_following_the_hints_leads_from_an_empty_folder_to_a_sha(tmp_path):
    project = Project(tmp_path)
    assert "physics init" in project.run("status").stderr
    step = project.json("init")["next"]
    for _ in range(2):
        assert project.run(*step.split()[1:]).returncode == 0
        step = (status := project.json("status"))["next"]
    assert status["head"] and (status["scenarios"], status["graves"], status["residue"]) == (
        3,
        0,
        0,
    )
    assert project.json("check", "--current")["breaches"] == []


@pytest.mark.slow
def test_init_adds_to_what_is_there_and_can_be_repeated(sorting):
    sorting.write(".gitignore", "mine")
    sorting.run("init")
    files = {path: path.read_bytes() for path in sorting.root.glob(".git*")}
    sorting.run("init")
    assert {path: path.read_bytes() for path in sorting.root.glob(".git*")} == files
    assert {"mine", "/.physics/"} <= set((sorting.root / ".gitignore").read_text().splitlines())
    assert sorting.json("status")["working"] == "clicked"


@pytest.mark.slow
def test_a_burial_reads_well_and_its_command_repeats_it(sorting):
    sorting.body(DEDUPLICATING)
    result = sorting.run("click")
    assert result.returncode == 1
    assert re.sub("[0-9a-f]{12}", "ID", result.stdout).splitlines() == [
        "no sha: 1 delta in 4 scenarios; candidate ID is in graveyard/ID….yaml",
        "",
        "same-items (1)  What comes out is what went in.",
        '  scenario ID   sorted(out) == sorted(given["xs"])',
        "    left   [-2, 6, 8]",
        "    right  [-2, 6, 6, 6, 8]      first difference at [2]",
        "  again: physics press ID --scenario ID",
    ]
    again = sorting.json(*result.stdout.split()[-4:], exit=1)
    assert again.keys() >= PRESS_KEYS and again["deltas"][0].keys() >= DELTA_KEYS
    assert (again["contacts"], again["delta_count"]) == (1, 1)


@pytest.mark.slow
def test_output_is_capped_and_the_count_is_true(sorting):
    sorting.mint([{"xs": [n, n]} for n in range(300)])
    sorting.body(DEDUPLICATING)
    clicked = sorting.json("click", exit=1)
    assert (clicked["sha"], clicked["delta_count"], len(clicked["deltas"])) == (None, 301, 5)
    assert len(sorting.run("press").stdout.splitlines()) < 15


@pytest.mark.slow
def test_several_candidates_are_one_object_a_line(sorting):
    head, ids = sorting.json("status")["head"], []
    for code in (RIGHT + "  # b", DEDUPLICATING):
        sorting.body(code)
        hatched = sorting.json("hatch")
        assert hatched["parent"] == head
        ids.append(hatched["candidate"])
    result = sorting.run("click", ids[0][:8], ids[1][:8].upper(), "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["candidate"], bool(line["sha"])) for line in lines] == [
        (ids[0], True),
        (ids[1], False),
    ]
    assert result.returncode == 1


@pytest.mark.slow
def test_show_reads_every_kind_of_id(sorting):
    sorting.body(DEDUPLICATING)
    pressed = sorting.workspace.click()[0].pressed
    (delta,) = pressed.deltas
    ids = {
        "sha": "head",
        "claim": "ascending",
        "candidate": pressed.candidate.id,
        "delta": delta.id,
        "scenario": delta.scenario,
        "trace": delta.trace,
        "residue": sorting.workspace.land("what?").residue,
        "ledger": sorting.workspace.log()[0].file,
        "object": pressed.candidate.bundle.body["sorter.py"].id,
    }
    for kind, name in ids.items():
        assert sorting.run("show", name[:10]).stdout.startswith(f'kind: "{kind}"\n')
    assert (
        sorting.workspace.show(sorting.workspace.graveyard()[0]["path"])["id"] == ids["candidate"]
    )
    assert sorting.json("show", "head", "--scenario", delta.scenario[:8])["out"] == [-2, 6, 6, 6, 8]


@pytest.mark.slow
def test_the_records_are_listed_and_filtered(sorting):
    for code in (DEDUPLICATING, 'return given["xs"]'):
        sorting.body(code)
        sorting.click(message=code)
    sorting.claims(ASCENDING)
    sorting.body(RIGHT)
    sorting.click(kill={"same-items": "no need"})
    sorting.workspace.land("hello")
    assert sorting.json("graveyard")["count"] == 2
    (line,) = sorting.run("graveyard", "--claim", "same-items").stdout.splitlines()
    assert line.endswith(f"same-items  {DEDUPLICATING}")
    assert "same-items: no need" in sorting.run("log").stdout
    deaths = sorting.json("log", "--kind", "death", "--claim", "same-items")["entries"]
    assert [entry["of"] for entry in deaths] == ["claim", "candidate"]
    assert "more; -n 0 lists all" in sorting.run("log", "-n", 1).stdout
    assert sorting.run("residue").stdout.endswith("unlanded     1x  hello\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mint", "either deltas or a file"),
        ("mint --setups nowhere.jsonl", "nowhere.jsonl: No such file"),
        ("mint abcdef", "No id starts with"),
        ("mint mine.jsonl", "physics mint --setups mine.jsonl"),
        ("init bundle", "is a bundle"),
        ("click --kill ascending", "needs a --why"),
        ("click head -m again", "hatched already"),
        ("hatch --parent 0000", "No sha starts with"),
        ("hatch --from nowhere", "holds no bundle.yaml"),
        ("press --tag nope", "has the tag 'nope'"),
        ("press --world w.f", "Add --setups"),
        ("log --kind deaths", "Did you mean 'death'"),
        ("show ../../etc", "No id starts with"),
        ("checkout head --to ledger/x", "inside a store"),
        ("demo nothing", "no example 'nothing'"),
    ],
)
def test_a_refusal_exits_with_two_and_records_nothing(sorting, arguments, message):
    stored = sorting.stored()
    result = sorting.run(*arguments.split(), "--json")
    assert result.returncode == 2
    assert message in result.stderr and json.loads(result.stdout).keys() >= {"error", "hint"}
    assert sorting.stored() == stored


def test_an_ambiguous_prefix_lists_the_choices(sorting):
    sorting.mint([{"xs": [n]} for n in range(100)])
    assert "Several ids start with a" in sorting.run("show", "a").stderr


@pytest.mark.slow
def test_text_from_a_body_stays_text(sorting):
    sorting.body(r"print('\x1b]0;title\x07'); raise ValueError('\x1b[2J[bold]\udc00')")
    shown = sorting.run("click", "-m", "\x1b[31m").stdout + sorting.run("log").stdout
    assert r"\x1b[2J[bold]\udc00" in shown and r"\x1b]0;title\x07" in shown
    assert "\x1b" not in shown


@pytest.mark.slow
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_progress_bar_and_colour(sorting, no_color):
    ours, existing = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    command = [PHYSICS, "-C", sorting.root, "click", "--no-cache"]
    shown = b""
    with subprocess.Popen(command, stdout=existing, stderr=existing, env=environment):
        os.close(existing)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while data := terminal.read(4096):
                shown += data
    assert b"pressing" in shown and b"no delta in 4 scenarios" in shown
    assert (b"\x1b[1;32msha" in shown) == (not no_color)


def test_a_demo_that_refuses_to_begin_leaves_no_folder(tmp_path):
    """The desk needs a model, and is given an address that is not one."""
    environment = {**os.environ, "PHYSICS_DESK_URL": "nowhere", "TMPDIR": str(tmp_path)}
    for where in ([], ["--dir", "new/desk"]):
        result = Project(tmp_path).run("demo", "desk", *where, env=environment)
        assert (result.returncode, result.stdout) == (2, ""), result.stderr
        assert not list(tmp_path.iterdir())


def test_a_fault_of_physics_itself_is_unknown_and_not_red(sorting):
    broken = "import physics, physics.cli; del physics.Workspace.press; physics.cli.main()"
    command = [sys.executable, "-c", broken, "press", "--json"]
    result = subprocess.run(command, cwd=sorting.root, capture_output=True, text=True)
    assert result.returncode == json.loads(result.stdout)["exit"] == 3
    assert "Traceback" in result.stderr


def test_help_cuts_no_sentence_and_the_examples_can_be_listed(sorting):
    assert "..." not in sorting.run("--help").stdout.partition("Commands:")[2]
    assert all(sorting.json("demo", "list")["examples"].values())


def test_an_input_named_bare_in_a_claim_points_to_given(sorting):
    sorting.claims("- {id: long, says: It is long., holds: len(out) == title}")
    hint = sorting.json("press", exit=2)["hint"]
    assert 'given["title"]' in hint and "ArithmeticError" not in hint
