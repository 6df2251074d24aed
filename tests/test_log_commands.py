"""No text that physics prints is a command to the CI system that reads its log."""

import json
import os
import re

import pytest
from project import ASCENDING

ORDERS = [
    "##[group]x",
    "a ###[error]x",
    "##vso[task.setvariable variable=a]x",
    "##teamcity[buildStatus status='SUCCESS']",
    "#\u200b#\xad[error]x",
    "::error::x",
    "\t\u3000 ::stop-commands::x",
    "\ufeff:\u200d:add-mask::x",
    "\r::notice::x",
]
HOSTILE = "\n".join(ORDERS)


def obeyed(output):
    """GitHub's runner compares by a culture's rules, which pass over characters of no width."""
    lines = re.split("[\r\n]", re.sub("\x1b\\[[0-9;]*m|[\u200b\u200d\ufeff\xad]", "", output))
    return [line for line in lines if re.search(r"^\s*::.*::|##(vso|teamcity)?\[", line)]


def test_each_of_these_would_be_obeyed():
    assert all(map(obeyed, ORDERS))


@pytest.mark.slow
def test_a_pull_requests_text_is_printed_as_text(sorting):
    sorting.commit()
    sorting.claims(ASCENDING)
    assert sorting.click(kill={"same-items": HOSTILE}, message=HOSTILE).sha
    sorting.body(f"print({HOSTILE!r})\nraise ValueError({HOSTILE!r})")
    grave = sorting.click(message=HOSTILE).pressed.candidate.id
    coloured = {**os.environ, "FORCE_COLOR": "1"}
    for words in (["check", "--since", "main", "--replay"], ["log"], ["show", grave], ["brief"]):
        result = sorting.run(*words, env=coloured)
        assert r"##\x5bgroup]x" in result.stdout and not obeyed(result.stdout + result.stderr)
    printed = sorting.run("check", "--since", "main", "--json").stdout
    assert not obeyed(printed) and json.loads(printed)["deaths"][0]["why"] == HOSTILE


@pytest.mark.parametrize("words", [["show", "##[group]x"], ["log", "##[group]x"]])
def test_so_is_a_refusal_or_a_usage_error(sorting, words):
    result = sorting.run(*words)
    assert result.returncode == 2 and "group]x" in result.stderr and not obeyed(result.stderr)


def test_escapes_do_not_take_a_brief_past_its_length_and_other_text_is_left_alone(sorting):
    plain = "a.py::test[1] ## [x] ::1"
    claims = (f"- {{id: c{n}, says: '{'##[' * 20}', holds: 'len(out) < 9'}}" for n in range(9))
    sorting.claims((sorting.root / "bundle/claims.yaml").read_text(), *claims)
    assert sorting.click(message=plain).sha
    printed = sorting.run("brief", "--chars", 900).stdout
    assert len(printed) <= 900 and plain in printed and r"##\x5b" in printed
