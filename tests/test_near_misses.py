"""Requests that are close to an intent and are not it. All the texts are model-written."""

import numpy as np
from shop import meant

from physics.core.bundle import Names
from physics.talk.landing import lander_for
from physics.talk.landing.matcher import Matcher

CARDS = {
    "activate": [
        "activate my card",
        "how do I activate my new card",
        "my card needs activating",
        "I got a card and want to activate it",
        "help me with card activation",
        "can you activate the card for me",
    ],
    "freeze": [
        "freeze my card",
        "how do I freeze my card",
        "please put a freeze on my card",
        "I want my card frozen",
        "can you freeze the card for now",
        "my card should be frozen",
    ],
    "pin": [
        "change my card pin",
        "how do I change the pin of my card",
        "I want a new pin for my card",
        "reset the pin on my card",
        "can you change my pin",
        "my card needs another pin",
    ],
    "limit": [
        "raise my card limit",
        "how do I raise the limit of my card",
        "I want a higher limit on my card",
        "increase my card's limit",
        "can you raise my limit",
        "my card limit is too low",
    ],
}
NAMES = Names({name: {"examples": examples} for name, examples in CARDS.items()})
FORESEEN = {
    "please activate this card": "activate",
    "I need to freeze my card": "freeze",
    "I'd like to change my card's pin": "pin",
    "could my card limit be increased": "limit",
}
NEAR_MISSES = [
    "when does my card expire",
    "how do I renew my card",
    "I want a card in another colour",
    "my card needs replacing",
    "my card balance is too low",
]


def test_near_misses_are_refused_and_the_foreseen_still_land(either):
    lander = lander_for(NAMES, index=None)
    assert meant(lander, FORESEEN) == list(FORESEEN.values())
    assert meant(lander, NEAR_MISSES) == [""] * len(NEAR_MISSES)


def test_some_land_if_the_intents_are_taken_to_be_far_apart(with_encoder, monkeypatch):
    monkeypatch.setattr(Matcher, "mean_similarities", lambda _: (0, 1))
    assert any(meant(lander_for(NAMES, index=None), NEAR_MISSES))


def test_only_a_close_call_is_decided_again_from_more_examples(monkeypatch):
    def chosen(first):
        def support(_, likeness, neighbours=None):
            return np.array([0, 1, 0, 0] if neighbours else first)

        monkeypatch.setattr(Matcher, "support", support)
        return meant(lander, [f"my card {first}"])

    lander = lander_for(NAMES, index=None)
    assert chosen([0.5, 0.4, 0, 0]) == ["freeze"]
    assert chosen([0.5, 0.1, 0, 0]) == ["activate"]
