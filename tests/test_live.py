"""The live door, and redaction. Most of it needs no model: any body can take a turn."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from endpoint import NAMES, TICKETS, Response, Server, Shop, every_byte, reply
from project import Project, citations
from verifier import Verifier

from physics import Refusal, Setups, Workspace
from physics.core.storage import listing
from physics.core.storage.reader import StoreReader
from physics.talk.live.conversations import MOST_REMEMBERED

ADDRESS = "ana.lindqvist@example.com"
PRIVACY = """
    import re

    def redact(text):
        return re.sub(r"\\S+@\\S+", "[email]", text)
"""
PARROT = """
    emit.value("heard", len(given.get("history", [])))
    emit.say(given["text"].upper())
    print(given)
    return given
"""
QUIET = """\
- id: quiet
  says: Never exclaim.
  holds: '"!" not in trace.utterances[0] and "?" not in trace.utterances[0]'
"""


@pytest.fixture(scope="module")
def _parrot_once(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("parrot"))
    project.settings("redact: privacy.redact")
    project.write("bundle/derive/privacy.py", PRIVACY)
    project.write("bundle/names.yaml", f"{NAMES}values: [heard]\n")
    project.claims(QUIET)
    project.body(PARROT, before="from physics import emit")
    Workspace.init(project.root)
    project.mint([{"text": "Thank you"}])
    assert project.click().sha
    return project.root


@pytest.fixture
def parrot(_parrot_once, tmp_path):
    """It has clicked. It says in capitals what it is told, and redacts addresses."""
    return Project(shutil.copytree(_parrot_once, tmp_path / "parrot"))


def test_a_turn_lands_runs_and_is_recorded(parrot):
    first = parrot.json("turn", "Thank you", "--given", '{"order": 7}')
    assert (first["say"], first["residue"], first["deltas"]) == ("THANK YOU", None, [])
    assert [instance["name"] for instance in first["landed"]] == ["thanks"]
    assert parrot.workspace.show("head", scenario=first["setup"])["id"] == first["trace"]

    second = parrot.run("turn", "Zebras purr!", "--conversation", first["conversation"])
    assert second.returncode == 1
    for line in ("ZEBRAS PURR!", "value heard 1", "UNLANDED", "quiet (1)", "freeze: physics mint"):
        assert line in second.stdout
    assert "Zebras purr!" in parrot.run("residue").stdout
    assert not parrot.workspace.check(current=True).breaches
    assert Verifier(parrot.root).head == first["sha"]


def test_a_live_delta_is_minted_with_its_conversation(parrot):
    with parrot.workspace.door() as door:
        door.turn("Thank you", conversation="ana", given={"order": 7})
        door.turn("Take it back", conversation="someone else")
        red = door.turn("Refund me!", conversation="ana", tags=["phone"])
    (scenario,) = parrot.workspace.mint_from(red.deltas[0].id).minted
    shown = parrot.workspace.show(scenario)
    earlier = {"text": "Thank you", "acts": [], "values": {"heard": 0}, "say": "THANK YOU"}
    assert shown["setup"] == {"order": 7, "history": [earlier], "text": "Refund me!"}
    assert (scenario, shown["tags"]) == (red.setup, ["live", "phone"])
    assert citations(parrot.click()) == [("quiet", "contradiction")]


@pytest.mark.slow
def test_a_door_keeps_its_workers_and_follows_the_head(parrot):
    parrot.body("emit.say('Now')", before="from physics import emit")
    with parrot.workspace.door() as door:
        assert door.turn("Thank you").say == "THANK YOU"  # the head, not the working bundle
        started = door._session.executor.pool.started
        for number in range(MOST_REMEMBERED + 2):
            last = door.turn(f"Number {number}", conversation="long")
        assert door._session.executor.pool.started == started
        assert len(last.trace.out["history"]) == MOST_REMEMBERED
        assert last.trace.out["history"][0]["text"] == "Number 1"

        sha = parrot.click().sha
        turn = door.turn("Thank you")
        assert (turn.sha, turn.say) == (sha, "Now")
    assert not parrot.workspace.check().breaches


def test_a_door_lists_the_ledger_only_if_more_than_turns_were_added(parrot, tmp_path, monkeypatch):
    elsewhere = Workspace(shutil.copytree(parrot.root, tmp_path / "elsewhere"))
    elsewhere.turn("From afar", conversation="far")
    listings, listed = [], StoreReader.ledger_ids
    monkeypatch.setattr(listing, "TRUSTED_S", 3600)
    monkeypatch.setattr(StoreReader, "ledger_ids", lambda self: listings.append(1) or listed(self))
    with parrot.workspace.door() as door, parrot.workspace.door() as other:
        door.turn("One", conversation="near")
        other.turn("Two", conversation="near")
        assert len(door.turn("Three", conversation="near").trace.out["history"]) == 2
        assert len(listings) == 1
        for name in ("stores", "ledger"):  # This is what a merge does.
            shutil.copytree(elsewhere.root / name, parrot.root / name, dirs_exist_ok=True)
        assert door.turn("Again", conversation="far").trace.out["history"][0]["text"] == "From afar"


def test_threads_can_share_a_door(parrot):
    texts = [f"Number {number}" for number in range(8)]
    with parrot.workspace.door() as door, ThreadPoolExecutor(4) as pool:
        assert [turn.say for turn in pool.map(door.turn, texts)] == [t.upper() for t in texts]


def speak_everywhere(project):
    output, workspace = f"Zebras purr, write to {ADDRESS} !", project.workspace
    workspace.turn(output, conversation=ADDRESS, given={"notes": [{"from": ADDRESS}]})
    workspace.land(f"{output} Landing.")
    workspace.press(setups=Setups([{"text": f"{output} Pressing."}]))
    workspace.mint(Setups([{"text": f"{output} Failing."}]), passing=True)
    workspace.mint(Setups([{"body": f"{output} Minting."}], text="body"))
    return every_byte(project.root)


@pytest.mark.slow
def test_text_is_redacted_before_anything_is_stored_even_if_an_edit_drops_that(parrot):
    parrot.settings()
    kept = speak_everywhere(parrot)
    assert ADDRESS.encode() not in kept.lower()
    for way in ("Landing", "Pressing", "Failing", "Minting"):
        assert f"write to [email] ! {way}.".encode() in kept
    with pytest.raises(Refusal, match="--kill setting:redact"):
        parrot.click()


def test_without_redaction_the_address_is_stored(parrot):
    parrot.settings()
    assert parrot.click(kill={"setting:redact": "nothing here is private"}).sha
    assert f"write to {ADDRESS} ! Minting.".encode() in speak_everywhere(parrot)


def test_the_working_bundle_redacts_before_the_first_sha(unclicked):
    unclicked.settings("redact: privacy.redact")
    unclicked.write("bundle/derive/privacy.py", PRIVACY)
    assert len(unclicked.mint([{"to": ADDRESS}, {"to": "bo@example.com"}]).minted) == 1
    assert ADDRESS.encode() not in every_byte(unclicked.root)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("def redact(text): raise KeyError('oops')", "privacy.py:1: KeyError"),
        ("def redact(text): pass", "returned a value of type NoneType"),
        ("import os\ndef redact(text): os._exit(3)", "exited"),
        ("def scrub(text): return text", "has no attribute 'redact'"),
    ],
)
def test_a_failing_redaction_stores_nothing(unclicked, code, complaint):
    unclicked.settings("redact: privacy.redact")
    unclicked.write("bundle/derive/privacy.py", code)
    before = unclicked.stored()
    with pytest.raises(Refusal, match=complaint):
        unclicked.workspace.land(ADDRESS)
    with pytest.raises(Refusal, match=complaint):
        unclicked.click()
    assert unclicked.stored() == before
    assert ADDRESS.encode() not in every_byte(unclicked.root)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["Hello"], "Nothing has clicked yet"),
        ([" "], "needs some text"),
        (["Hello", "--given", "{item"], "--given is not JSON"),
        (["Hello", "--given", "[1]"], "not a JSON object"),
        (["Hello", "--given", '{"history": []}'], "holds the conversation"),
    ],
)
def test_a_bad_turn_is_refused(unclicked, arguments, complaint):
    assert complaint in unclicked.json("turn", *arguments, exit=2)["error"]


@pytest.mark.slow
def test_a_model_is_called_once_a_turn_and_a_minted_turn_keeps_its_prompt(tmp_path):
    with Server() as server:
        shop = Shop(tmp_path, server.url).open("samples: 2", retries=0)
        shop.mint(TICKETS)
        assert shop.click().sha
        server.reset()
        with shop.workspace.door() as door:
            assert not door.turn("Take it back", conversation="a", given={"item": "used"}).deltas
            server.model = lambda request: Response(503)
            lost = door.turn("Hello?", conversation="a")
            assert (lost.trace, lost.pressed.unknown, lost.deltas) == (None, 1, ())
            server.model = lambda request: reply("refund")
            red = door.turn("Refund me", conversation="a")
        assert len(server.requests) == 3
        live = server.requests[-1].messages
        assert [message["content"] for message in live[1:3]] == [
            "Caller: Take it back\n",
            '{"acts": [{"name": "deny"}], "say": "Done."}',
        ]
        assert len(live) == 4

        (scenario,) = shop.workspace.mint_from(red.deltas[0].id).minted
        server.reset()
        shop.model("samples: 2", retries=1)
        assert shop.click().sha
        assert live in [request.messages for request in server.requests]
        assert shop.workspace.show("head", scenario=scenario)["prompts"] == [live]
        assert Verifier(shop.root).head


def test_turns_of_one_conversation_wait_for_each_other(parrot):
    def say(text):
        return parrot.workspace.turn(text, conversation="one")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(say, "abc"))
    history = parrot.workspace.show(say("d").setup)["setup"]["history"]
    assert sorted(turn["text"] for turn in history) == ["a", "b", "c"]
