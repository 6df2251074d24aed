"""What becomes of a difference: its output, `--same`, residue, hooks and `physics pin`.

The search is replaced by one that compares a single call, so these tests do not depend on its luck.
"""

import json
import re
from contextlib import chdir

import pytest
from gates import SOURCE, Shop, exit_of
from manual import command_line
from staged import told
from typer.testing import CliRunner
from verifier import Verifier

from physics import Difference, Goal, Options, Refusal, Review
from physics.agents.hooks.stopping import answer_stop_hook
from physics.agents.loop.aims import keeps_behaviour
from physics.core.difference_text import extent_of, witness_of
from physics.core.differences import Behaviour, Effect, Effort, Searched
from physics.core.state import Entry, Kind
from physics.core.storage.stored_differences import encode_difference
from physics.inputs.lookup import candidate_for
from physics.ledger import append
from physics.project.differences import judging

CODE = "from prices import total\ntotal(100, 200)"
SLIP = "cents - cents * off // 100", "max(0, cents - cents * off // 100)"


class Search:
    """Compares `CODE` on both sides, and notes the effort of each search."""

    def __init__(self):
        self.efforts, self.failure, self.comment = [], "", ""

    def __call__(self, change, effort):
        self.efforts.append(effort)
        sides = []
        for side in (change.base, change.current):
            exec(side.read("prices.py"), names := {})
            sides.append(Behaviour(Effect.RETURNS, repr(names["total"](100, 200))))
        found = [Difference(CODE + self.comment, *sides, "prices.py", 2)]
        found = found if sides[0] != sides[1] and not self.failure else []
        return Searched(found, 12, {"prices.py": [4, 5, 9]}, self.failure)


@pytest.fixture
def search(monkeypatch, searching):
    monkeypatch.setattr(judging, "find_differences", search := Search())
    return search


def run(project, command, *, exit=0):
    """Run a command in this process, where the search is replaced, and return what it printed."""
    with chdir(project.root):
        result = CliRunner().invoke(command_line(), command.split(), catch_exceptions=False)
    assert result.exit_code == exit, result.output
    return result.output


def again_in(output):
    return re.search(r"again: physics (.*)", output)[1]


@pytest.mark.slow
@pytest.mark.long
def test_a_review_shows_a_difference_everywhere_and_it_can_be_pinned(search, tmp_path):
    shop = Shop.new(tmp_path / "shop")
    shop.edit("prices.py", *SLIP)
    search.comment = "  # \x1b[2J ``` [a](b) ##[error]"
    pages = f"--markdown {tmp_path}/page.md --sarif {tmp_path}/log.sarif"
    output = run(shop, f"review main {pages}")
    assert f"\n{CODE}  # \\x1b[2J" in output and "##[" not in output
    assert "  main   -100\n  here   0\n" in output and "no delta, 1 difference" in output
    assert "No use reached prices.py:4-5,9." in output
    assert "````text\nbehaviour changed" in (tmp_path / "page.md").read_text()
    results = json.loads((tmp_path / "log.sarif").read_text())["runs"][0]["results"]
    (result,) = (one for one in results if one["ruleId"] == "behaves-the-same")
    assert result["level"] == "note" and r"\[a\](b)" in result["message"]["text"]

    answer = json.loads(run(shop, f"{again_in(output[output.index(CODE) :])} --json"))
    (found,) = answer["differences"]
    assert [found[key] for key in ("before", "after", "path", "line")] == [
        "-100",
        "0",
        "prices.py",
        2,
    ]
    assert (answer["uses_tried"], answer["unreached"]) == (12, {"prices.py": [4, 5, 9]})
    assert shop.git("status", "--short").stdout == " M prices.py\n"

    assert "wrote tests/test_prices.py::test_total_" in run(shop, f"pin {found['id'][:6]}")
    assert "assert total(100, 200) == -100" in (shop.root / "tests/test_prices.py").read_text()
    assert not Review.pin(found["id"], path=shop.root).written
    assert "No difference" in run(shop, "pin 0123456", exit=2)
    assert [delta.cites for delta in shop.review().deltas] == ["tests-pass"]
    assert search.efforts == [Effort.QUICK] * 2  # Nothing is sought while a test fails.
    assert shop.review(only=found["id"], same=True).exit == 1


@pytest.mark.slow
@pytest.mark.long
def test_same_makes_a_difference_a_delta_and_a_failed_search_unknown(search, shop, monkeypatch):
    monkeypatch.setenv("PHYSICS_DIFFERENCES", "off")
    shop.edit("prices.py", *SLIP)
    assert not shop.review().differences and search.efforts == []
    output = run(shop, "review main --same", exit=1)
    assert "(behaves-the-same)" in output and again_in(output).startswith(
        "review main --same --only"
    )
    assert shop.review(same=True, allow=output.split()[-1]).exit == 0
    assert search.efforts == [Effort.THOROUGH] * 2

    search.failure = "a worker was lost"
    assert "a worker was lost" in run(shop, "click --same", exit=3)
    monkeypatch.delenv("PHYSICS_DIFFERENCES")
    assert "a worker was lost" in run(shop, "click")


@pytest.mark.slow
def test_a_review_that_a_person_may_accept_is_searched_too(search, tmp_path):
    shop = Shop.new(tmp_path / "shop")
    shop.edit("prices.py", "cents - cents * off // 100", "max(0, cents * (100 - off) // 100)")
    red = shop.review(same=True)
    assert [delta.cites for delta in red.deltas] == ["earlier-tests"] and search.efforts == []
    assert shop.review(same=True, allow=red.digest).exit == 1
    shop.edit("tests/test_prices.py", "900", "899")
    updated = shop.review()
    assert [delta.cites for delta in updated.deltas] == ["earlier-tests"]
    assert [found.code for found in updated.differences] == [CODE]


@pytest.mark.slow
@pytest.mark.long
def test_a_click_under_same_neither_blocks_nor_is_satisfied_by_a_plain_one(search, shop):
    shop.edit("prices.py", *SLIP)
    buried = run(shop, "click --same", exit=1)
    assert buried.count(CODE) == 1 and shop.workspace.residue() == []
    assert "already buried" in run(shop, "click --same", exit=1)
    plain = run(shop, "click")
    assert "already buried" not in plain and "no test pins it" in plain
    assert CODE in run(shop, again_in(plain))
    assert CODE in run(shop, again_in(buried), exit=1)

    nothing = run(shop, "click --same")
    assert "--same compared nothing" in nothing
    press = re.search(r"physics (press \w+ --same)", nothing)[1]
    assert CODE in run(shop, press, exit=1)

    shop.edit("prices.py", "max(0,", "max(-1,")
    digest = re.search(r"--allow (\w+)", run(shop, "click --same", exit=1))[1]
    run(shop, f"click --same --allow {digest}")
    assert [item["after"] for item in shop.workspace.residue_groups(only_open=True).items] == ["-1"]


@pytest.mark.slow
@pytest.mark.long
def test_a_difference_waits_in_residue_until_it_is_a_claim(search, shop, tmp_path, monkeypatch):
    shop.edit("prices.py", *SLIP)
    before = shop.stored()
    (found,) = shop.click().pressed.differences
    assert len(shop.stored() - before) == 2
    workspace = shop.workspace
    assert [(item["id"], item["resolved"]) for item in workspace.residue()] == [(found.id, False)]
    assert "1 change of behaviour has no test yet" in run(shop, "status")
    for text in (workspace.brief(4000), run(shop, "residue --open")):
        assert "total(100, 200): was -100; now 0" in text
    assert workspace.show(found.id[:8])["code"] == CODE
    assert "1 item waits in residue" in workspace.report(tmp_path / "report.html")
    assert exit_of(shop.check()) == 0 and search.efforts == [Effort.QUICK]
    assert Verifier(workspace.root).head == workspace.status().head

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "another machine"))
    pinned = Review.pin(found.id[:8], new=True, path=shop.root)
    assert workspace.status().differences == 1
    assert shop.click().pressed.tests.joined == [pinned.test]
    assert workspace.status().differences == 0 and workspace.residue()[0]["resolved"]


@pytest.mark.slow
def test_a_difference_leaves_residue_with_its_change_and_a_purge_reaches_it(search, shop):
    secret = "not-a-real-key-0123456789"
    search.comment = f"  # {secret}"
    shop.write("keys.py", f"KEY = '{secret}'\n")
    shop.edit("prices.py", *SLIP)
    (found,) = shop.click().pressed.differences
    shop.append("prices.py", "RATE = 1\n")
    assert shop.click().sha and shop.workspace.status().differences == 1
    shop.write("prices.py", f"{SOURCE}RATE = 1\n")
    assert shop.click(differences=False).sha and shop.workspace.status().differences == 0

    shop.workspace.purge("keys.py", why="It held a key")
    (shop.root / "keys.py").unlink()
    assert shop.workspace.show(found.id)["code"] == f"{CODE}  # [purged]"
    assert not shop.holds(secret) and shop.workspace.check().breaches == []


@pytest.mark.slow
def test_a_hook_sends_an_agent_back_once_for_a_difference(search, shop):
    def stop(*, was_sent_back):
        payload = {"session_id": "one", "stop_hook_active": was_sent_back}
        return answer_stop_hook("claude", payload, shop.root)

    shop.edit("prices.py", *SLIP)
    answer = stop(was_sent_back=False)
    assert answer["decision"] == "block" and CODE in answer["reason"]
    assert stop(was_sent_back=True) == {}
    shop.write("prices.py", SOURCE + "# It is as it was.\n")
    assert stop(was_sent_back=False) == {} and len(search.efforts) == 2


@pytest.mark.slow
@pytest.mark.long
def test_a_loop_under_same_buries_a_round_that_changes_behaviour(search, shop):
    seat = "sed -i 's/return \\(.*\\)/return max(0, \\1)/' prices.py"
    buried = shop.workspace.loop(Goal("Tidy", [seat], rounds=2, same=True))
    assert [done.outcome for done in buried.history] == ["grave", "repeat"]
    assert buried.history[0].detail == "behaves-the-same"
    assert shop.workspace.loop(Goal("Tidy", [seat], rounds=1)).history[0].outcome == "sha"


def test_check_notices_a_recorded_difference_that_is_missing_or_is_none(shop, tmp_path):
    def breaches(project, data, *, is_stored):
        with project.workspace._opened.store("click") as store:
            identity = store.put_object(data) if is_stored else "1" * 64
            item = {"kind": "difference", "object": identity}
            fields = {"residue": "2" * 64, "item": item, "candidate": "3" * 64}
            append(Entry(Kind.RESIDUE, fields), store=store)
        return project.workspace.check().breaches

    sides = (Behaviour(Effect.RETURNS, text) for text in "12")
    whole = encode_difference(Difference(CODE, *sides, "prices.py", 2))
    assert not breaches(shop.copy(tmp_path / "whole"), whole, is_stored=True)
    assert breaches(shop.copy(tmp_path / "missing"), whole, is_stored=False)
    assert breaches(shop, b'{"code":1}', is_stored=True)


@pytest.mark.slow
@pytest.mark.long
def test_the_story_finds_pins_and_fixes_a_slip(tmp_path):
    steps = told("refactor", tmp_path)
    reviews = [step for step in steps if step["command"] == "physics review --same"]
    assert [step["exit"] for step in reviews] == [1, 0]
    assert re.search(r"def test_shipping_\w{8}\(", (tmp_path / "test_prices.py").read_text())


def head_bundle(project):
    with project.workspace._opened.store() as store:
        return candidate_for("head", store).bundle


def test_a_bound_implies_same_where_it_can_be_checked(searching, shop, sorting):
    def is_same(project, **goal):
        goal = Goal("Tidy", ["true"], **goal)
        return keeps_behaviour(goal, head_bundle(project), Options(), warnings.append)

    warnings = []
    assert is_same(shop, lower=["a"]) and is_same(shop, higher=["a"]) and is_same(shop, same=True)
    assert not is_same(shop) and not is_same(shop, lower=["a"], same=False)
    assert not is_same(shop, lower=["a"], until=["b"]) and warnings == []
    assert not is_same(sorting, lower=["a"]) and len(warnings) == 1
    with pytest.raises(Refusal, match="--same works only for a Python project"):
        is_same(sorting, same=True)


def test_same_is_refused_where_nothing_can_search(sorting, tmp_path):
    before = sorting.stored()
    for command in ("click --same", "press --same", "press --only a"):
        assert "holds a bundle" in run(sorting, command, exit=2)
    assert "Leave one of them out" in run(sorting, "click --same --no-differences", exit=2)
    assert sorting.stored() == before

    go = Shop(tmp_path / "go")
    go.write("go.mod", "module shop\n")
    go.write("shop_test.go", 'package shop\n\nimport "testing"\n\nfunc TestA(t *testing.T) {}\n')
    go.commit()
    go.write("shop.go", "package shop\n")
    assert "uses the runner `go`" in run(go, "review --same", exit=2)


def test_a_test_cannot_expect_a_hang(search, shop, monkeypatch):
    hang = Difference(CODE, Behaviour(Effect.RETURNS, "1"), Behaviour(Effect.HANGS), "prices.py", 2)
    monkeypatch.setattr(judging, "find_differences", lambda *_: Searched([hang]))
    shop.edit("prices.py", *SLIP)
    shop.press()
    with pytest.raises(Refusal, match="cannot expect that the code does not end"):
        Review.pin(hang.id, new=True, path=shop.root)
    assert Review.pin(hang.id, path=shop.root).written


def test_long_values_are_cut_where_they_part_and_no_difference_is_no_proof():
    sides = (Behaviour(Effect.RETURNS, "a" * 900 + end + "z" * 900) for end in "XY")
    _, before, after = witness_of(Difference("f()", *sides, "a.py", 1)).split("\n")
    assert "aXz" in before and "aYz" in after and len(before) < 320
    assert extent_of(Searched(tried=3)).endswith("saw no difference, which is no proof.")
    assert extent_of(Searched()) == ""
