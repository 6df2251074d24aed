"""From a group of residue to an intent and its scenarios. All the texts are model-written."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from endpoint import RULES, TICKETS, Server, Shop, every_byte
from hypothesis import given, settings
from hypothesis import strategies as st
from project import citations
from shop import INTENTS, write_names

from physics import Refusal, Setups
from physics.core.documents.yaml12 import read_one
from physics.talk.landing import lander
from physics.talk.landing.clusters import clusters
from physics.talk.landing.encoder import LENGTH, Encoder
from physics.talk.residue import drafting
from physics.talk.residue.names_file import with_intent

GIFTS = [
    "do you sell gift cards",
    "are gift cards on sale",
    "gift cards, do you sell them?",
    "do you offer gift cards",
    "sell me gift cards",
    "are there gift cards",
]
JOBS = ["are you hiring", "do you have any job openings", "are there vacancies at your company"]
OTHER = "what is the capital of Peru"


@pytest.fixture
def waiting(sorting):
    """The shop's intents have clicked, and callers have asked for gift cards. `item` is one."""
    write_names(sorting)
    assert sorting.click().sha
    sorting.item = sorting.workspace.land_all([*GIFTS, OTHER])[0].residue
    return sorting


def names_in(project):
    return (project.root / "bundle/names.yaml").read_bytes()


def groups_in(project):
    groups = project.workspace.residue_groups().groups
    return sorted(sorted(item["text"] for item in group.items) for group in groups)


def test_with_an_encoder_texts_that_share_no_word_are_one_group(with_encoder, sorting, monkeypatch):
    write_names(sorting)
    sorting.workspace.land_all([*GIFTS, *JOBS, OTHER])
    assert groups_in(sorting) == sorted([sorted(GIFTS), sorted(JOBS), [OTHER]])
    monkeypatch.setenv("PHYSICS_ENCODER", "none")
    assert sorted(JOBS) not in groups_in(sorting)


def test_texts_past_the_limit_are_grouped_by_words(with_encoder, sorting, monkeypatch):
    write_names(sorting)
    sorting.workspace.land_all([*JOBS, OTHER, *GIFTS])
    monkeypatch.setattr(lander, "MOST_GROUPED", 1)
    groups = groups_in(sorting)
    assert sorted(text for group in groups for text in group) == sorted([*JOBS, OTHER, *GIFTS])
    assert sorted(JOBS) not in groups and sum(GIFTS[0] in g and GIFTS[4] in g for g in groups) == 1


def test_a_group_starts_with_its_most_central_text():
    def towards(degrees):
        return LENGTH * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])

    assert clusters([*map(towards, (0, 30, 10, 120))], 0.5) == [[2, 0, 1], [3]]


def test_a_brief_encodes_no_residue(with_encoder, sorting, monkeypatch):
    write_names(sorting)
    sorting.workspace.land_all(JOBS)
    monkeypatch.delattr(Encoder, "embed")
    assert all(text in sorting.workspace.brief(4000) for text in JOBS)


@pytest.mark.slow
def test_a_group_becomes_an_intent_a_scenario_and_a_sha(waiting):
    before = waiting.stored()
    hint = waiting.run("residue", "--like", waiting.item).stdout.partition("next: physics ")[2]
    printed = waiting.run(*hint.split(), cwd=waiting.root).stdout.splitlines()
    assert printed[:2] == ["drafted gift_cards", "  4 examples in bundle/names.yaml"]
    assert waiting.stored() == before
    intents = json.loads(names_in(waiting))["intents"]
    examples = intents.pop("gift_cards")["examples"]
    rows = list(
        map(json.loads, (waiting.root / "drafts/gift_cards.jsonl").read_text().splitlines())
    )
    assert intents == INTENTS and {row["intent"] for row in rows} == {"gift_cards"}
    assert sorted([*examples, *(row["text"] for row in rows)]) == sorted(GIFTS)

    waiting.body('return sorted(given.get("xs", []))')
    waiting.claims("- {id: listed, says: A list comes out., holds: 'type(out) is list'}")
    minted = waiting.json(*printed[-1].partition("then physics ")[2].split())["minted"]
    assert len(minted) == len(rows) == 2
    assert waiting.click(kill=dict.fromkeys(["ascending", "same-items"], "no lists now")).sha
    assert [item["text"] for item in waiting.json("residue", "--open")["residue"]] == [OTHER]


@pytest.mark.slow
def test_the_documented_claim_stops_an_intent_that_takes_a_drafted_scenario(tmp_path):
    manual = (Path(__file__).parents[1] / "docs/guides/residue.md").read_text()
    with Server() as server:
        shop = Shop(tmp_path, server.url).open()
        shop.claims(RULES, re.search(r"(?s)```yaml\n(.*?)```", manual)[1])
        made = shop.workspace.draft(shop.workspace.land_all(GIFTS)[0].residue)
        shop.mint(TICKETS)
        shop.workspace.mint(Setups(tmp_path / made.setups_file, hide=["intent"]))
        assert shop.click().sha
        page = with_intent(names_in(shop), "names.yaml", "thief", made.scenarios[:1])
        shop.write("bundle/names.yaml", page)
        assert citations(shop.click()) == [("understood", "contradiction")]


def test_a_dry_run_writes_nothing_and_tells_the_same(waiting):
    before = every_byte(waiting.root / "bundle")
    told = waiting.json("draft", waiting.item, "vouchers", "--dry-run")
    assert every_byte(waiting.root / "bundle") == before and not (waiting.root / "drafts").exists()
    assert waiting.json("draft", waiting.item, "vouchers") == told
    assert (told["name"], told["astray"]) == ("vouchers", [])


def test_a_scenario_that_does_not_land_on_the_draft_is_named(waiting, monkeypatch):
    monkeypatch.setattr(drafting, "_split_texts", lambda texts: (texts, [texts[0], OTHER]))
    assert waiting.workspace.draft(waiting.item).astray == (OTHER,)


def test_a_group_is_drafted_once(waiting):
    waiting.workspace.draft(waiting.item)
    with pytest.raises(Refusal, match="no text that the working bundle refuses"):
        waiting.workspace.draft(waiting.item, "again")


def test_a_lone_text_is_both_example_and_scenario(waiting):
    made = waiting.workspace.draft(waiting.workspace.land(OTHER).residue)
    assert (made.name, made.examples, made.scenarios) == ("capital_peru", (OTHER,), (OTHER,))


def test_a_large_group_gives_no_more_examples_than_one_would_read():
    examples, scenarios = drafting._split_texts(texts := [f"text {n}" for n in range(200)])
    assert len(examples) == drafting.MOST_EXAMPLES
    assert sorted([*examples, *scenarios]) == sorted(texts)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("refund", "already an intent"),
        ("kept", r"drafts/kept\.jsonl is there already"),
        ("../up", "cannot name a draft"),
        ("", "cannot name a draft"),
    ],
)
def test_a_name_that_is_not_free_changes_nothing(waiting, name, cause):
    kept, before = waiting.write("drafts/kept.jsonl", "mine"), names_in(waiting)
    with pytest.raises(Refusal, match=cause):
        waiting.workspace.draft(waiting.item, name)
    assert (kept.read_text(), names_in(waiting)) == ("mine", before)


def test_an_edit_made_meanwhile_is_kept(waiting, monkeypatch):
    def edited_meanwhile(*arguments):
        waiting.write("bundle/names.yaml", "# mine")
        return with_intent(*arguments)

    monkeypatch.setattr(drafting, "with_intent", edited_meanwhile)
    with pytest.raises(Refusal, match="changed while the draft was made"):
        waiting.workspace.draft(waiting.item)
    assert names_in(waiting) == b"# mine" and not [*(waiting.root / "drafts").iterdir()]


def test_the_page_keeps_its_mode_and_an_editor_its_lock(waiting):
    page, lock = waiting.root / "bundle/names.yaml", waiting.root / "bundle/.#names.yaml"
    page.chmod(0o600)
    lock.symlink_to("someone@somewhere.1")
    before = {*page.parent.iterdir()}
    assert waiting.workspace.draft(waiting.item).name in page.read_text()
    assert page.lstat().st_mode == 0o100600 and {*page.parent.iterdir()} == before


@pytest.mark.parametrize(
    ("text", "name", "example"),
    [
        ("उपहार कार्ड?", "उपहार_कार्ड", "उपहार कार्ड?"),
        ("hiring caf\udce9", "hiring_caf", "hiring caf?"),
    ],
    ids=["marks", "not UTF-8"],
)
def test_any_text_can_be_drafted(waiting, text, name, example):
    made = waiting.workspace.draft(waiting.workspace.land(text).residue)
    assert (made.name, made.examples) == (name, (example,))


def test_a_bundle_with_no_names_gets_its_first(sorting):
    item = sorting.workspace.land_all(GIFTS)[0].residue
    sorting.workspace.draft(item, "vouchers")
    assert sorting.workspace.land("sell gift cards").landed[0].name == "vouchers"


AWKWARD = "\x85\u2028\x7f\"'#:\n\\😀"
NEW = 'new:\n{0}  examples:\n{0}    - "hi"\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "intents:\n  @2"),
        ("# only this", "# only this\nintents:\n  @2"),
        ("acts: [a]  # why", "acts: [a]  # why\nintents:\n  @2"),
        ("intents:\nacts: [a]\n", "intents:\n  @2acts: [a]\n"),
        ("intents: {}  # none\n", "intents:  # none\n  @2"),
        ("intents: # ours\n    # why\n    old:\n", "intents: # ours\n    @4    # why\n    old:\n"),
        ("intents: []\n", "intents:\n  @2"),
        ('{"intents": {}}', '{"intents": {"new": {"examples": ["hi"]}}}'),
        ("intents: {old: {}}\n", 'intents: {"new": {"examples": ["hi"]}, old: {}}\n'),
        ('{"acts": []}', '{"intents": {"new": {"examples": ["hi"]}}, "acts": []}'),
        ("\ufeffintents:\n  old: {says: é😀}\n", "\ufeffintents:\n  @2  old: {says: é😀}\n"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_rest_of_the_page_stays_as_it_was_written(before, after, ending):
    for indent in 2, 4:
        after = after.replace(f"@{indent}", NEW.format(" " * indent))
    if "\n" in before:
        before, after = (text.replace("\n", ending) for text in (before, after))
    assert with_intent(before.encode(), "names.yaml", "new", ["hi"]).decode() == after


@pytest.mark.parametrize(
    "page",
    [b"intents: &both\n  old:\nacts: *both\n", b"intents:\n- old # why\n", b"intents: [ # why\n ]"],
)
def test_a_page_where_more_would_change_is_refused(page):
    with pytest.raises(Refusal, match=r"names\.yaml"):
        with_intent(page, "names.yaml", "new", ["hi"])


@settings(max_examples=60)
@given(
    st.sampled_from(["", "intents: {old: }", "intents:\r\n  old:\r\n"]),
    st.sampled_from(["no", "007", "1.5", "null", "é"]),
    st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from(AWKWARD)), min_size=1),
)
def test_any_text_is_read_back_as_it_was_said(page, name, examples):
    written = with_intent(page.encode(), "names.yaml", name, examples).decode()
    assert read_one(written, "names.yaml").value["intents"][name] == {"examples": examples}
