"""Residue in groups, and how an item comes to be resolved."""

import pytest
from project import RIGHT
from shop import write_names

from physics import Refusal, Setups
from physics.talk.landing import grouping

GIFTS = [
    "do you sell gift cards",
    "can I buy a gift card?",
    "Gift cards, are they available",
    "I would like a gift card for 50",
]
HOURS = ["what are your opening hours", "opening hours on Sunday?"]
ALONE = "what are your views on Peru"


def test_similar_items_are_grouped_and_the_largest_comes_first(sorting):
    sorting.workspace.land_all([ALONE, *HOURS, *GIFTS, GIFTS[2]])
    groups = sorting.workspace.residue_groups().groups
    assert [{item["text"] for item in group.items} for group in groups] == [
        {*GIFTS},
        {*HOURS},
        {ALONE},
    ]
    assert (groups[0].size, groups[0].count, groups[0].items[0]["text"]) == (4, 5, GIFTS[2])

    sorting.workspace.land(HOURS[0].upper())
    assert [group.size for group in sorting.workspace.residue_groups().groups] == [4, 3, 1]

    lines = sorting.run("residue", "-n", 1).stdout.splitlines()
    assert (lines[0], lines[-1]) == (
        "4 similar items, met 5 times",
        "… and 2 more groups; -n 0 lists all",
    )
    whole = sorting.json(*lines[-2].partition("physics ")[2].split())
    assert {item["text"] for item in whole["residue"]} == {*GIFTS}
    with pytest.raises(Refusal, match="Did you mean 'unlanded'"):
        sorting.workspace.residue(kind="unlandd")


def test_every_text_is_in_one_group_even_past_the_limit(monkeypatch):
    monkeypatch.setattr(grouping, "MOST_LEADERS", 1)
    groups = grouping.group([*GIFTS, *HOURS, "", "?!", "the"])
    assert sorted(map(sorted, groups)) == [[0, 1, 2, 3], [4], [5], [6], [7], [8]]


def resolved(project, **filters):
    return [item["resolved"] for item in project.workspace.residue(**filters)]


@pytest.mark.slow
def test_a_text_is_resolved_by_a_sha_and_not_by_an_edit(sorting):
    sorting.workspace.land_all([*GIFTS[:2], ALONE])
    before = sorting.stored()
    write_names(sorting, {"gift_card": {"examples": ["buy a gift card", "are gift cards sold"]}})
    assert resolved(sorting) == [False] * 3
    assert sorting.click().sha
    assert resolved(sorting) == [True, True, False]
    assert sorting.run("residue").stdout.count("(resolved)") == 2
    assert [item["text"] for item in sorting.json("residue", "--open")["residue"]] == [ALONE]
    assert before <= sorting.stored()

    write_names(sorting, {})
    assert sorting.click(kill={"name:gift_card": "no longer sold"}).sha
    assert resolved(sorting) == [False] * 3


def test_an_uncitable_delta_is_resolved_once_all_of_it_is_named(sorting):
    emits = "emit.act('swap')\nemit.value(\"it's, odd\", 1)"
    sorting.body(f"{emits}\n{RIGHT}", before="from physics import emit")
    assert not sorting.click().sha
    sorting.body(RIGHT)
    sorting.write("bundle/names.yaml", "acts: [swap]")
    assert sorting.click().sha and resolved(sorting) == [False]
    sorting.write("bundle/names.yaml", 'acts: [swap]\nvalues: ["it\'s, odd"]')
    assert sorting.click().sha and resolved(sorting) == [True]


def test_a_failing_setup_is_resolved_once_it_is_minted(sorting):
    rows = [{"xs": [1, "a"], "note": "mixed"}, {"xs": None, "note": "none"}]
    sorting.workspace.mint(Setups(rows, hide=["note"]), passing=True)
    assert resolved(sorting, kind="failing") == [False, False]
    sorting.mint(rows[:1], hide=["note"])
    marks = {item["setup"]["note"]: item["resolved"] for item in sorting.workspace.residue()}
    assert marks == {"mixed": True, "none": False}


def test_a_failing_setup_is_minted_from_residue_with_its_tags(sorting):
    minted = sorting.workspace.mint(Setups([{"ys": []}], tags=["odd"]), passing=True)
    (scenario,) = sorting.workspace.mint_from(minted.residue[0][:10]).minted
    assert sorting.workspace.show(scenario)["tags"] == ["odd"]
    assert [item["resolved"] for item in sorting.workspace.residue()] == [True]
    with pytest.raises(Refusal, match="no setup to freeze"):
        sorting.workspace.mint_from(sorting.workspace.land("what now?").residue)


def test_an_encoder_that_cannot_load_is_refused(sorting, monkeypatch):
    sorting.workspace.land(ALONE)
    write_names(sorting, {"gift_card": {"examples": ["sell me a gift card"]}})
    assert sorting.json("residue")["count"] == 1
    monkeypatch.setenv("PHYSICS_ENCODER", str(sorting.root / "nowhere"))
    assert "PHYSICS_ENCODER" in sorting.json("residue", exit=2)["error"]
    assert sorting.workspace.report(sorting.root / "report.html")
