"""Typed values and their spans, and the slots that `names.yaml` refuses."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from physics import Refusal
from physics.talk.landing import slots
from physics.talk.landing.slots import fill

NUMBER, DATE, AMOUNT = ({"type": name} for name in ("number", "date", "amount"))
SIZE = {"values": {"large": ["big"], "extra large": ["XL"], "small": []}}
LETTER = {"values": {"small": ["S"]}}


def money(amount, currency):
    return {"amount": amount, "currency": currency}


@pytest.mark.parametrize(
    ("slot", "text", "message", "value"),
    [
        (SIZE, "a BIG one", "BIG", "large"),
        (SIZE, "an extra  large shirt", "extra  large", "extra large"),
        (NUMBER, "send 1,200 of them", "1,200", 1200),
        (NUMBER, "it is -2.5 here.", "-2.5", -2.5),
        (NUMBER, "about 3 thousand", "3 thousand", 3000),
        (NUMBER, "a 12kg bag", "12", 12),
        (NUMBER, "Twenty-five, please", "Twenty-five", 25),
        (NUMBER, "the blue one, two hundred and six times", "two hundred and six", 206),
        (NUMBER, "on 3 March at 10:30, for $5, order A-17, 4 seats", "4", 4),
        (NUMBER, "9007199254740993", "9007199254740993", 9007199254740993),
        ({**NUMBER, "decimal": ","}, "1.200,5 metres", "1.200,5", 1200.5),
        (AMOUNT, "order 12 cost $1,200.50.", "$1,200.50", money(1200.5, "$")),
        (AMOUNT, "2 £5 stamps", "£5", money(5, "GBP")),
        (AMOUNT, "twenty euros", "twenty euros", money(20, "EUR")),
        (AMOUNT, "CHF30", "CHF30", money(30, "CHF")),
        (AMOUNT, "it shows -€4", "-€4", money(-4, "EUR")),
        ({**AMOUNT, "decimal": ","}, "12,50€", "12,50€", money(12.5, "EUR")),
        ({**AMOUNT, "currencies": {"CAD": ["$"]}}, "$2k", "$2k", money(2000, "CAD")),
        (AMOUNT, "$1.5m", "$1.5m", money(1_500_000.0, "$")),
        (AMOUNT, "$2m", "$2m", money(2_000_000, "$")),
        (AMOUNT, "$3bn", "$3bn", money(3_000_000_000, "$")),
        (AMOUNT, "2\u00a0million euros", "2\u00a0million euros", money(2_000_000, "EUR")),
        (AMOUNT, "1\u202f200\u00a0€", "1\u202f200\u00a0€", money(1200, "EUR")),
        (AMOUNT, "CHF 1'200.50", "CHF 1'200.50", money(1200.5, "CHF")),
        (AMOUNT, "20 dollars and 50 cents", "20 dollars and 50 cents", money(20.5, "$")),
        (AMOUNT, "pay $20 three times", "$20", money(20, "$")),
        (AMOUNT, "a hundred euros", "hundred euros", money(100, "EUR")),
        ({**AMOUNT, "after": ["to"]}, "from $10 to $20", "$20", money(20, "$")),
        (NUMBER, "2 million", "2 million", 2_000_000),
        (NUMBER, "5 m of rope", "5", 5),
        (NUMBER, "half a million euros for 4", "4", 4),
        (LETTER, "it's an 'S'", "S", "small"),
        (DATE, "on 2024-03-05.", "2024-03-05", "2024-03-05"),
        (DATE, "the 3rd of March, 2024", "3rd of March, 2024", "2024-03-03"),
        (DATE, "Friday, Sept. 9", "Sept. 9", "--09-09"),
        (DATE, "29 feb", "29 feb", "--02-29"),
        (DATE, "25/12/2024", "25/12/2024", "2024-12-25"),
        ({**DATE, "order": "day-first"}, "03/04/2024", "03/04/2024", "2024-04-03"),
        ({**DATE, "order": "month-first"}, "03/04/2024", "03/04/2024", "2024-03-04"),
        (DATE, "the day after tomorrow", "day after tomorrow", "today+2"),
        (DATE, "two weeks ago", "two weeks ago", "today-14"),
        (DATE, "in 3 days", "in 3 days", "today+3"),
        (DATE, "by Next Friday", "Next Friday", "next friday"),
        ({"pattern": r"#(\d+)"}, "ticket #0042", "0042", "0042"),
    ],
)
def test_a_slot_is_filled(slot, text, message, value):
    mention = fill({"it": slot}, text)["it"]
    assert (text[mention.start : mention.end], repr(mention.value)) == (message, repr(value))


@pytest.mark.parametrize(
    ("slot", "text"),
    [
        (SIZE, "the biggest smallholding"),
        (LETTER, "it's broken, it\u2019s an S-bend"),
        (SIZE, "a not-big one"),
        (NUMBER, "the 3rd, or the second one"),
        (NUMBER, "1,5 or 1.2.3"),
        (NUMBER, "03/04/2024"),
        (AMOUNT, "20 European stamps"),
        (DATE, "03/04/2024"),
        (DATE, "25/12/24"),
        (DATE, "29 February 2023"),
        (DATE, "we sat a second, and may pay $20"),
        ({"pattern": "x*"}, "abc"),
    ],
)
def test_nothing_is_guessed(slot, text):
    assert fill({"it": slot}, text) == {}


@pytest.mark.parametrize("form", ["{}", "{} euros", "it cost ${} in all"])
@pytest.mark.parametrize(
    "message",
    """1 200|1 200,50|1'20|1/2|1 1/2|1½|1e6|10^6|10-20|10\u201320|10 - 20|10k-20k|2 to 3 million
    |two and a half thousand|2 and a half|half a million|a quarter of a million|two thirds
    |a few hundred|thousands|two dozen|5 lakh|2 hundred thousand|2 thousand five hundred
    |one point five million|point five|nineteen ninety-nine|minus five""".split("|"),
)
def test_no_fragment_of_a_number_is_taken(message, form):
    text = form.format(message.strip())
    assert fill({"it": NUMBER}, text) == fill({"it": AMOUNT}, text) == {}


@pytest.mark.parametrize(
    "text", ["$10-$20", "10€-20€", "20 euros 50", "5€50", "$5mm", "two dollars and a half"]
)
def test_no_fragment_of_an_amount_is_taken(text):
    assert fill({"it": AMOUNT}, text) == fill({"it": NUMBER}, text) == {}


def test_slots_of_one_kind_are_told_apart_by_what_comes_before():
    stay = {"arrive": {**DATE, "after": ["from"]}, "leave": {**DATE, "after": ["to", "until"]}}
    filled = fill({**stay, "guests": NUMBER}, "until the 9th of May for 2, from 4 May")
    values = {name: mention.value for name, mention in filled.items()}
    assert values == {"arrive": "--05-04", "leave": "--05-09", "guests": 2}


@given(
    st.lists(
        st.sampled_from(
            [*"-.,/$€ 019k\u017f\u0130\u0663\ud800", "may", "one", "big", "in ", " days"]
        )
    )
)
def test_spans_are_inside_the_text_and_apart(pieces):
    text = "".join(pieces)
    mentions = sorted(fill({"n": NUMBER, "d": DATE, "a": AMOUNT, "s": SIZE}, text).values())
    edges = [0, *(edge for mention in mentions for edge in (mention.start, mention.end)), len(text)]
    assert edges == sorted(edges)


def test_a_pattern_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(slots, "PATTERN_S", 0.01)
    with pytest.raises(Refusal, match="slot 'code' did not finish"):
        fill({"code": {"pattern": "(a|aa)+$"}}, "a" * 200 + "!")


def land_with(project, written):
    names = f"intents:\n  buy:\n    examples: [buy 2 big shirts]\n    slots: {written}\n"
    project.write("bundle/names.yaml", names)
    return project.workspace.land("buy 3 big red shirts")


def test_short_forms(sorting):
    written = "{count: number, colour: [red, blue], size: {values: {large: big, small: }}}"
    for _ in ("parsed", "cached"):
        (instance,) = land_with(sorting, written).landed
        assert instance.slots == {"colour": "red", "count": 3, "size": "large"}


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ("{a: integer}", "'number', 'date' or 'amount'"),
        ("{a: {patern: x}}", "Did you mean 'pattern'"),
        ("{a: {pattern: '('}}", "not a regular expression"),
        ("{a: {type: date, pattern: x}}", "exactly one of"),
        ("{a: []}", "exactly one of"),
        ("{a: [1, 2]}", "in quotes"),
        ("{a: {type: number, order: day-first}}", "only for a slot of type date"),
        ("{a: {values: {x: [same], y: [Same]}}}", "would mean both"),
        ("{a: date, b: date}", "after: "),
    ],
)
def test_a_bad_slot_is_refused_with_its_line(sorting, written, complaint):
    with pytest.raises(Refusal, match=r"names\.yaml:4") as refusal:
        land_with(sorting, written)
    assert complaint in str(refusal.value)
