"""A text that makes several requests, and one that only seems to."""

import pytest
from landers import land
from shop import INTENTS, NAMES, meant, write_names

from physics.core.bundle import Names
from physics.talk.landing import lander_for, passages
from physics.talk.landing.chooser import Meaning


@pytest.mark.parametrize("joint", [" and ", ", and then ", " AND ", ", also ", " plus "])
def test_each_clause_is_an_instance_with_its_own_slots(either, joint):
    first, second = "Please refund order A-1", "where is my parcel A-2?"
    text = first + joint + second
    found = [(i.name, text[slice(*i.span)], i.slots) for i in land(text, NAMES)]
    assert found == [
        ("refund", first, {"order": "A-1"}),
        ("track_parcel", second, {"order": "A-2"}),
    ]


def test_three_requests_come_in_their_order(either):
    text = "update my address and track my parcel and give me my money back"
    assert meant(lander_for(NAMES, index=None), [text]) == ["change_address+track_parcel+refund"]


def test_one_request_is_not_cut_at_its_joints(either):
    lone = {
        "I want to return the shirt and trousers": "refund",
        "well, where is my parcel": "track_parcel",
        "return this jacket and refund my purchase": "refund",
        "refund my order, I paid 1,200 euros": "refund",
        "I already got the refund but my address is wrong": "change_address",
        "I moved house and need to change my address": "change_address",
    }
    lander = lander_for(NAMES, index=None)
    assert meant(lander, lone) == list(lone.values())
    assert [lander.read(text).landed[0].span for text in lone] == [(0, len(t)) for t in lone]


@pytest.mark.parametrize("joint", [" and ", ". Also ", "; ", ", "])
def test_one_intent_is_asked_twice_if_a_slot_has_two_values(either, joint):
    def orders(second):
        return [i.slots for i in land(f"Hi, refund order A-1{joint}{second}", NAMES)]

    assert orders("refund order A-2") == [{"order": "A-1"}, {"order": "A-2"}]
    assert orders("refund order A-1") == orders("my flat is A-2") == [{"order": "A-1"}]


@pytest.mark.parametrize(
    ("joint", "second", "support", "is_cut"),
    [
        (" and ", "three words more", 0.6, True),
        (" and ", "three words more", 0.4, False),
        (" and ", "two words", 0.6, False),
        (", ", "three words more", 0.6, False),
        (", ", "three words more", 1.2, True),
    ],
)
def test_a_clause_needs_support_and_an_aside_needs_more(joint, second, support, is_cut):
    text = f"the first request{joint}{second}"
    meanings = {
        text: Meaning(("first",), support=1),
        "the first request": Meaning(("first",), support=2),
        second: Meaning(("second",), support=support),
    }
    found, _ = passages.requests_in(text, meanings.get, lambda *_: {})
    assert [name for name, _ in found] == ["first", "second"][: 1 + is_cut]


def test_an_example_is_never_cut():
    both = "refund my purchase and track my package"
    names = Names({**INTENTS, "both": {"examples": [both]}})
    assert meant(lander_for(names, index=None), [both]) == ["both"]
    assert meant(lander_for(NAMES, index=None), [both]) == ["refund+track_parcel"]


def test_the_work_on_a_long_list_is_bounded():
    chooser, asked = lander_for(NAMES, index=None)._chooser, []
    text = " and ".join(["refund my purchase", "track my package"] * 50)
    passages.requests_in(
        text, lambda message: asked.append(message) or chooser.choose(message), None
    )
    assert asked == [text]


def test_slots_that_are_read_as_english_say_so_of_another_language(sorting):
    german = ["ich will mein Geld zurück", "bitte erstatten Sie den Kauf"]
    write_names(sorting, {**INTENTS, "erstatten": {**INTENTS["refund"], "examples": german}})
    text = "bitte erstatten Sie zwanzig Euro für A-7"
    (instance,) = sorting.json("land", text)["landed"]
    assert (instance["slots"], instance["english_only"]) == ({"order": "A-7"}, ["paid"])
    assert "read only as English, which this may not be: paid" in sorting.run("land", text).stdout
    for english in (
        "please refund twenty euros for A-7",
        "refund A-7 €20",
        "refund kettle twenty dollars",
    ):
        (instance,) = sorting.json("land", english)["landed"]
        assert "paid" in instance["slots"] and "english_only" not in instance
