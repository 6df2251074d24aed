"""The brief and the report list the same open deltas."""

import re

import pytest
from adopted import CODE
from project import ASCENDING, DEDUPLICATING, RIGHT, SAME_ITEMS

from physics import Setups

SHORT_LISTS = 'return sorted(given["xs"])[:5]'
LONG = {"xs": [1, 2, 3, 4, 5, 6]}


def listed(project):
    """Where each open delta is, by its short id, once the two have been seen to agree."""
    brief = project.workspace.brief(20_000)
    headline = project.workspace.report(page := project.root.parent / "report.html")
    found = dict(re.findall(r"^- (\w{12}) in ([a-z ]+), citing", brief, re.M))
    assert found == dict(re.findall(r">(\w{12})</a> in ([a-z ]+)$", page.read_text(), re.M))
    total = re.findall(r"## Open deltas \((?:\d+ of )?(\d+)", brief)
    assert total == re.findall(r"(\d+) deltas? (?:is|are) open", headline)
    return found


def met(project, *setups):
    (pressed,) = project.workspace.press(setups=Setups(setups))
    return [delta.id[:12] for delta in pressed.deltas]


def clicked(project, body):
    project.body(body)
    assert project.click().sha


@pytest.mark.slow
def test_a_delta_stays_open_until_a_later_sha_has_met_its_setup(sorting):
    clicked(sorting, SHORT_LISTS)
    (delta,) = met(sorting, LONG)
    assert listed(sorting) == {delta: "the head"}
    clicked(sorting, RIGHT + "  # mended")
    assert listed(sorting) == {delta: "an older sha"}
    assert not met(sorting, LONG) and not listed(sorting)
    clicked(sorting, RIGHT + "  # and on")
    assert not listed(sorting)
    sorting.body(SHORT_LISTS)
    assert listed(sorting) == {delta: "the working bundle"}


def test_a_buried_bundles_deltas_are_open_while_it_is_the_working_one(unclicked):
    unclicked.body(DEDUPLICATING)
    (delta,) = unclicked.click().pressed.deltas
    assert listed(unclicked) == {delta.id[:12]: "the working bundle"}
    unclicked.claims("- hold: [")
    assert not listed(unclicked)


def test_all_are_counted_and_they_close_when_their_claim_dies(sorting):
    clicked(sorting, SHORT_LISTS)
    deltas = met(sorting, *({"xs": [n] * 6} for n in range(5)))
    assert len(listed(sorting)) == 3 and set(listed(sorting)) < set(deltas)
    assert "Open deltas (3 of 5;" in sorting.workspace.brief(4000)
    sorting.claims(ASCENDING)
    assert sorting.click(kill={"same-items": "Five will do."}).sha and not listed(sorting)


@pytest.mark.slow
def test_another_trace_answers_a_delta(sorting, monkeypatch):
    sorting.settings("needs: {env: [MOST]}")
    monkeypatch.setenv("MOST", "5")
    sorting.body(f"{RIGHT}[: int(os.environ['MOST'])]", before="import os")
    assert sorting.click(kill={"*": "It needs a variable."}).sha
    assert met(sorting, LONG) == list(listed(sorting))
    monkeypatch.setenv("MOST", "6")
    assert not met(sorting, LONG) and not listed(sorting)


@pytest.mark.slow
def test_another_trace_does_not_answer_an_unstable_body(sorting):
    sorting.body(
        f"emit.say(os.urandom(8).hex())\n{RIGHT}", before="import os\nfrom physics import emit"
    )
    assert "unstable" in {delta.cls for delta in sorting.click().pressed.deltas}
    before = listed(sorting)
    sorting.press(cache=False)
    assert before and before.keys() <= listed(sorting).keys()


@pytest.mark.slow
def test_a_merge_brings_the_deltas_of_both_branches(sorting):
    clicked(sorting, SHORT_LISTS)
    sorting.commit()
    sorting.git("checkout", "-b", "other")
    (delta,) = met(sorting, LONG)
    sorting.commit()
    sorting.git("checkout", "main")
    sorting.claims(ASCENDING, SAME_ITEMS, "- {id: few, says: It is short., holds: len(out) < 9}")
    assert sorting.click().sha and not listed(sorting)
    sorting.commit()
    sorting.git("merge", "other", "-m", "merge")
    assert listed(sorting) == {delta: "an older sha"}
    assert met(sorting, LONG) == [delta] and listed(sorting) == {delta: "the head"}


@pytest.mark.slow
def test_an_adopted_projects_red_tests_are_open(calc):
    calc.edit(CODE, "n // 2", "n // 4")
    red = {delta.id[:12] for delta in calc.click().pressed.deltas}
    assert red and set(listed(calc)) == red
    calc.edit(CODE, "n // 4", "n // 2")
    assert not listed(calc)
