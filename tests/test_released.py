"""Workspaces that earlier releases wrote still open and can be extended."""

import json

import pytest
from gates import Shop, exit_of
from records import flip_a_bit
from stored_workspaces import copy_of
from verifier import Verifier

from physics import Refusal, Review

HEADS = {
    "oven": "729798e1a69b42b59f803a4f5091a3b7d036b3b86492e07db66fd1260c097f89",
    "calc": "2a5e51b9a58417cd2f2924ff8046f60f37d1768fbea31732204bfc759c6349aa",
    "prices": "1f7eb0bd4802ac72bffc809b9b39f44b0fe81297fc5011a2f960444b2301f4c1",
    "doubler": "f4a57272d30686320e60b2bc8f0b6d3193b07e8a5775b560ddd2937c311a66af",
    "returns": "cfdf6372761ede8cf4683264205cea0aaf40f3e0155c57b46df68dc40c81db87",
    "shop": "5bfd168d84a0408e6f640d6c27cf601f69891542ae21b41403232a663c09e0a3",
    "till": "7a5cc0052df563b047eb66f986ec3de755015acee89c3bd03c92bb61229f2c5f",
    "tally": "b9eab44cbb74276fb514fc78f7deef509513d8791621bfb2a04c663a21bb98fd",
}


@pytest.mark.parametrize("name", HEADS)
def test_a_workspace_opens_whole_and_replays(tmp_path, name):
    workspace = copy_of(name, tmp_path).workspace
    assert workspace.status().head == Verifier(workspace.root).head == HEADS[name]
    checked = workspace.check(current=True, replay=name != "calc")  # that slow suite runs below
    assert (checked.breaches, checked.leftovers, checked.is_unknown) == ([], [], False)
    for entry in workspace.log():
        for key in {"candidate", "sha", "residue", "play"} & entry.fields.keys():
            assert workspace.show(entry[key])["id"] == entry[key]
    assert workspace.report(tmp_path / "report.html")
    assert workspace.status().working == "clicked"
    if name in ("oven", "doubler"):  # projects click below; a model's bundle needs its model
        (again,) = workspace.click()
        assert (again.sha, again.deaths) == (HEADS[name], ())

    flip_a_bit(next((workspace.root / "stores/packs").iterdir()))
    assert workspace.check().breaches


def test_a_kept_test_still_follows_a_recorded_rename(tmp_path):
    till = copy_of("till", tmp_path)
    assert till.workspace.status().kept == 1
    till.write("prices.py", "def owed(price, rate):\n    return int(price * (1 - rate / 100))\n")
    (delta,) = till.click().pressed.deltas
    assert "899 == 900" in delta.detail


def test_a_recorded_difference_still_waits_and_can_be_pinned(tmp_path):
    tally = copy_of("tally", tmp_path)
    (item, *_) = tally.workspace.residue(kind="difference")
    assert not item["resolved"] and item["path"] == "prices.py"
    pinned = Review.pin(item["id"], path=tally.root)
    assert f"== {item['before']}" in (tally.root / pinned.path).read_text()


def test_a_bundles_workspace_is_extended(tmp_path):
    oven = copy_of("oven", tmp_path)
    oven.commit()
    status = oven.workspace.status()
    assert (status.scenarios, status.graves, status.residue) == (3, 1, 2)
    with oven.workspace.play("worlds.Oven", {"target": 1}) as play:
        assert play.restore("d7ab9d64").note == ""
        play.step(4)
    assert oven.workspace.mint_from(play.close().id).minted
    assert oven.click().sha not in (None, HEADS["oven"])
    assert oven.click("23cc48b4").grave
    assert not oven.workspace.check(since="HEAD", current=True).breaches
    oven.write("bundle/derive/limits.py", "def least(target):\n    return 0\n")
    with pytest.raises(Refusal, match="'warms' reaches"):
        oven.click()


def test_an_adopted_project_is_extended(tmp_path):
    calc = copy_of("calc", tmp_path)
    calc.write("tests/test_more.py", "def test_more(eight):\n    assert eight > 7\n")
    clicked = calc.click()
    assert clicked.deaths == ()
    assert clicked.sha and clicked.pressed.tests.joined == ["tests/test_more.py::test_more"]
    assert clicked.pressed.tests.waiting == {"tests/test_calc.py::test_texts": "out"}


def test_tests_keep_their_identities_deaths_and_revivals(tmp_path):
    prices = copy_of("prices", tmp_path)
    assert prices.workspace.status().graves == 1
    deaths = prices.workspace.log(kinds=["death"])
    died = [entry["label"].partition("::")[2] for entry in deaths if entry["of"] == "claim"]
    assert sorted(died) == ["test_half", "test_quarter", "test_surcharge"]
    again = prices.click()
    assert (again.sha, again.deaths) == (HEADS["prices"], ())
    assert again.to_json()["tests"] == {
        "passed": 13,
        "joined": 0,
        "waiting": {
            "tests/test_prices.py::test_surcharge": "out",
            "tests/test_prices.py::test_tax": "skipped",
        },
    }
    prices.write("tests/labels.json", "[]")
    with pytest.raises(Refusal, match="test_labels_from_a_file"):
        prices.click()


@pytest.mark.slow
def test_a_project_of_chosen_files_gains_the_others_with_no_death(tmp_path):
    narrow = Shop(copy_of("narrow", tmp_path).root)
    failing = "import unittest\nclass T(unittest.TestCase):\n    def test_old(self): self.fail()\n"
    narrow.write("old/tests.py", failing)  # no click has seen it, so it is not this one's doing
    narrow.commit()
    narrow.git("switch", "-c", "work")
    head = "79890794a884893a7545ef1acf8f529aa3ee735486a800b160823f1d671156fd"
    assert narrow.workspace.status().head == Verifier(narrow.workspace.root).head == head
    assert exit_of(narrow.check()) == 0
    clicked = narrow.click()
    assert clicked.sha and clicked.deaths == () and narrow.workspace.status().kept == 1
    files = {name.partition("::")[0] for name in clicked.pressed.tests.joined}
    assert files == {"tests/test_rate.py", "tests/tests.py", "web/package.json"}
    assert Verifier(narrow.workspace.root).head == clicked.sha
    narrow.edit("web/sum.js", "a + b", "a - b")
    assert narrow.exits() == (1, 1, 1)


def test_merged_branches_keep_what_each_learned(tmp_path):
    doubler = copy_of("doubler", tmp_path)
    status = doubler.workspace.status()
    assert (sorted(status.claims), status.scenarios) == (["as-labelled", "doubles"], 5)
    assert doubler.workspace.show("f267bc49")["setup"] == {"n": 50}  # the hunt's find
    settings = doubler.root / "bundle/bundle.yaml"
    settings.write_text(settings.read_text().replace("fresh: 2", "fresh: 1"))
    with pytest.raises(Refusal, match="setting:fresh"):
        doubler.click()


def test_replies_and_live_turns_are_read_as_they_were_stored(tmp_path):
    returns = copy_of("returns", tmp_path)
    workspace = returns.workspace
    assert [item["text"] for item in workspace.residue()] == ["Zebras graze, says [email]"]
    (_, last) = workspace.show("head", scenario="ce1be8df")["prompts"]
    assert json.loads(last[2]["content"])["acts"] == [{"name": "deny"}]
    (minted,) = returns.mint([{"text": "Ask cy@example.com", "item": "used"}]).minted
    assert workspace.show(minted)["setup"]["text"] == "Ask [email]"
