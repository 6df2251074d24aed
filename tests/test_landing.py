"""Choosing an intent or abstaining, with the encoder and without it."""

import json
import subprocess
import sys

import pytest
from landers import land
from shop import IN_OTHER_WORDS, IN_THEIR_WORDS, INTENTS, NAMES, UNFORESEEN, meant, write_names

from physics.core.bundle import Names
from physics.core.storage.database import Database
from physics.core.storage.index import Index
from physics.land import UNLANDED
from physics.talk.landing import cache, finding, lander_for
from physics.talk.landing.matcher import Matcher, calibrate_threshold

TEXTS = [*IN_THEIR_WORDS, *IN_OTHER_WORDS, *UNFORESEEN]


def test_three_intents_of_five_examples(either):
    lander = lander_for(NAMES, index=None)
    assert meant(lander, IN_THEIR_WORDS) == list(IN_THEIR_WORDS.values())
    assert meant(lander, UNFORESEEN) == [""] * len(UNFORESEEN)


def test_one_intent_does_not_take_everything(either):
    lander = lander_for(Names({"refund": INTENTS["refund"]}), index=None)
    assert meant(lander, ["i want to return the lamp"]) == ["refund"]
    assert meant(lander, UNFORESEEN) == [""] * len(UNFORESEEN)


def test_one_example_is_enough_to_start(either):
    lander = lander_for(Names({"hours": {"examples": ["what are your opening hours"]}}), index=None)
    assert meant(lander, ["opening hours today?", "what are your prices"]) == ["hours", ""]


def test_the_encoder_lands_what_shares_no_word(with_encoder, monkeypatch):
    encoding = lander_for(NAMES, index=None)
    monkeypatch.setenv(finding.VARIABLE, "none")
    spelling = lander_for(NAMES, index=None)
    assert meant(encoding, IN_OTHER_WORDS) == list(IN_OTHER_WORDS.values())
    assert meant(spelling, IN_OTHER_WORDS) == ["", ""]
    assert encoding.key != spelling.key


def test_the_organ():
    (instance,) = land(" refund order A-77, I paid €12.50 ", NAMES)
    assert instance.slots == {"order": "A-77", "paid": {"amount": 12.5, "currency": "EUR"}}
    assert (instance.span, instance.spans) == ((1, 33), {"order": (14, 18), "paid": (27, 33)})
    assert land("are you hiring", NAMES) is land("refund", Names()) is UNLANDED


def test_each_sentence_can_mean_its_own_intent(either):
    text = "Please refund order A-1. And where is my parcel A-2?"
    found = [(i.name, i.slots, text[slice(*i.spans["order"])]) for i in land(text, NAMES)]
    assert found == [("refund", {"order": "A-1"}, "A-1"), ("track_parcel", {"order": "A-2"}, "A-2")]
    (one,) = land("Hello there! I want my money back. It was A-9.", NAMES)
    assert (one.name, one.slots) == ("refund", {"order": "A-9"})


def test_an_example_lands_on_every_intent_that_lists_it():
    names = Names({"agree": {"examples": ["OK", "👍"]}, "leave": {"examples": ["ok", "bye"]}})
    texts = ["Ok!", "👍", "👎"]
    assert meant(lander_for(names, index=None), texts) == ["agree+leave", "agree", ""]


def test_the_bar_follows_the_examples():
    def bar(examples):
        matcher = Matcher.fit(examples, [0] * len(examples), None)
        return calibrate_threshold(matcher, examples, range(len(examples)))

    alike = [f"track my parcel {when}" for when in ("now", "today", "again", "online")]
    assert bar(alike) > 3 * bar(INTENTS["track_parcel"]["examples"])


def test_odd_texts_are_outcomes(either):
    odd = ["", " \n", "?!", "\0", "\ud800 x", "x" * 100_000, "lorem ipsum. " * 10_000, "你好"]
    assert meant(lander_for(NAMES, index=None), odd) == [""] * len(odd)


@pytest.mark.slow
def test_no_answer_depends_on_the_batch_the_cache_or_the_layout(either, tmp_path, monkeypatch):
    fresh = lander_for(NAMES, index=None)
    alone = [fresh.land_all([text])[0] for text in TEXTS]
    reordered = {n: {**i, "examples": i["examples"][::-1]} for n, i in reversed(INTENTS.items())}
    first = lander_for(Names(reordered), index=Index(Database(tmp_path)))
    assert first.land_all(TEXTS[::-1])[::-1] == alone
    monkeypatch.delattr(Matcher, "fit")
    second = lander_for(NAMES, index=Index(Database(tmp_path)))
    assert [second.read(text) for text in TEXTS] == [fresh.read(text) for text in TEXTS]
    assert second.key == fresh.key


def test_changed_names_change_the_key_and_old_matchers_go(tmp_path):
    database, keys = Database(tmp_path), set()
    index = Index(database)
    for number in range(cache.MATCHERS_KEPT + 2):
        lander = lander_for(
            Names({**INTENTS, f"new{number}": {"examples": ["hire me"]}}), index=index
        )
        assert meant(lander, ["hire me now"]) == [f"new{number}"]
        keys.add(lander.key)
    assert len(keys) == cache.MATCHERS_KEPT + 2
    assert database.value("SELECT count(*) FROM landing") == cache.MATCHERS_KEPT


def test_a_file_is_answered_line_for_line_in_one_ledger_file(sorting):
    write_names(sorting)
    before = sorting.stored()
    file = sorting.write(
        "calls.txt", b"refund A-5\r\n\nparcel\xe2\x80\xa8tax law in old Peru\nhiring?"
    )
    result = sorting.run("land", "--file", file, "--json")
    first, blank, third, last = map(json.loads, result.stdout.splitlines())
    assert first["landed"] == [
        {"name": "refund", "slots": {"order": "A-5"}, "span": [0, 10], "spans": {"order": [7, 10]}}
    ]
    assert (result.returncode, first["residue"], blank["landed"], blank["residue"]) == (
        0,
        None,
        [],
        None,
    )
    assert "track_parcel" in [*third["nearest"], *(each["name"] for each in third["landed"])]
    assert sorting.workspace.show(last["residue"])["text"] == "hiring?"
    assert sum(path.startswith("ledger/") for path in sorting.stored() - before) == 1
    assert sorting.workspace.check().breaches == []


@pytest.mark.slow
def test_the_command_for_people(sorting):
    write_names(sorting)
    landed, unlanded = sorting.run(
        "land", "--file", "-", input="refund A-5\nam I hired\n"
    ).stdout.splitlines()
    assert landed == 'refund [0:10]  order="A-5" [7:10]'
    assert unlanded.startswith("UNLANDED; nearest: ") and "it is in residue as" in unlanded
    assert "either one text or a file" in sorting.json("land", exit=2)["error"]
    assert "No such file" in sorting.json("land", "--file", "gone.txt", exit=2)["error"]


def test_only_a_bundle_with_slots_needs_the_packages_for_them(sorting):
    hide = "import sys; sys.modules.update(regex=None, text_to_num=None)"
    command = [sys.executable, "-c", f"{hide}; from physics.cli import main; main()"]

    def run(*words):
        return subprocess.run([*command, *words], cwd=sorting.root, capture_output=True, text=True)

    assert run("land", "are you hiring").returncode == 0
    assert "are you hiring" in run("residue").stdout
    write_names(sorting, {"move": INTENTS["change_address"]})
    assert run("land", "update my address").stdout.startswith("move ")
    write_names(sorting)
    refused = run("land", "refund me")
    assert refused.returncode == 2 and "[slots]" in refused.stderr
