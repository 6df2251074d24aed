"""The record on a terminal, and in SQL."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from project import PHYSICS
from weekend import WHY

from physics import Refusal


def test_merged_branches_are_drawn_as_lanes(sorting):
    sorting.commit()
    sorting.git("switch", "-c", "side")
    sorting.mint([{"xs": [1]}])
    sorting.commit()
    sorting.git("switch", "main")
    sorting.mint([{"xs": [2]}])
    sorting.commit()
    sorting.git("merge", "side")
    sorting.mint([{"xs": [3]}])
    lines = sorting.run("log", "--kind", "mint").stdout.splitlines()
    rails = [re.match(r"[*|/\\ ]*", line)[0].rstrip() for line in lines]
    rails[3], rails[5] = sorted([rails[3], rails[5]])  # hashes decide which branch is on the left
    assert rails == ["*", "|", "|\\", "* |", "| |", "| *", "| |", "|/", "*", ""]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("filters", "number"),
    [
        ({}, 6),
        ({"claim": "prompt"}, 2),
        ({"seat": "nightly"}, 4),
        ({"after": "2026-03-08T12:00Z"}, 2),
        ({"after": "2026-03-07T12:00Z", "before": "2026-03-08T12:00Z"}, 1),
        ({"after": "1h"}, 0),
    ],
)
def test_filters(lift, filters, number):
    assert len(lift.workspace.log(kinds=["death"], **filters)) == number


def test_a_date_that_is_none_is_refused(lift):
    with pytest.raises(Refusal, match="not a date"):
        lift.workspace.log(after="06/03/2026")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "is_coloured"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_colour(lift, variables, is_coloured):
    assert ("\x1b[" in lift.run("log", env=variables).stdout) == is_coloured


def test_a_closed_pipe_ends_the_command_quietly(lift):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        result = subprocess.run(
            [PHYSICS, "log"], cwd=lift.root, stdout=pipe, stderr=subprocess.PIPE
        )
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("grave", "graveyard"),
        ("log --seat tu", "tuner"),
        ("show door", "door-shut"),
        ("press h", "head"),
    ],
)
def test_a_shell_is_offered_commands_and_names(lift, typed, offered):
    words = {"COMP_WORDS": f"physics {typed}", "COMP_CWORD": str(len(typed.split()))}
    variables = {"_PHYSICS_COMPLETE": "complete_bash", **words}
    message = subprocess.check_output([PHYSICS], cwd=lift.root, env=variables, text=True)
    assert message.split() == [offered]


def test_the_pages_queries(lift):
    page = (Path(__file__).parents[1] / "docs/guides/record.md").read_text()
    lift.workspace.status()
    with closing(sqlite3.connect(lift.root / ".physics/index.sqlite")) as index:
        queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)
        seats, deaths, claims = (index.execute(query).fetchall() for query in queries)
    assert seats[:2] == [("lead", 1, 0), ("nightly", 1, 4)]
    assert deaths == [("2026-03-08", "tuner", "prompt", WHY)]
    assert claims[:2] == [("calls-answered", 2), ("in-the-shaft", 2)]
