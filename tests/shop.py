"""Three intents of five examples, and what callers might say. All of it is model-written."""

import json

from physics.core.bundle import Names

INTENTS = {
    "refund": {
        "examples": [
            "I want my money back",
            "can I get a refund for order A-1001",
            "please refund my purchase",
            "I'd like to return this jacket and be refunded",
            "how do I return an item",
        ],
        "slots": {"order": {"pattern": r"A-\d+"}, "paid": {"type": "amount"}},
    },
    "track_parcel": {
        "examples": [
            "where is my parcel",
            "has my order shipped yet",
            "track my package",
            "when will my delivery arrive",
            "my package hasn't arrived",
        ],
        "slots": {"order": {"pattern": r"A-\d+"}},
    },
    "change_address": {
        "examples": [
            "I need to change my address",
            "update my shipping address",
            "I moved house, send it somewhere else",
            "the address on my account is wrong",
            "can you send it to a different address",
        ]
    },
}
NAMES = Names(INTENTS)
IN_THEIR_WORDS = {
    "could you refund me for these shoes": "refund",
    "give me my money back now": "refund",
    "i want to return the lamp": "refund",
    "where's my package?": "track_parcel",
    "when does the parcel arrive": "track_parcel",
    "has it shipped": "track_parcel",
    "please update the adress you have for me": "change_address",
    "I typed the wrong address": "change_address",
}
IN_OTHER_WORDS = {
    "I expect to be reimbursed": "refund",
    "the courier never showed up with the shipment": "track_parcel",
}
UNFORESEEN = [
    "what is the capital of Peru",
    "do you sell gift cards",
    "I want to speak to a manager",
    "can you tell me a joke",
    "are you hiring",
    "when will it rain",
    "qwzx vbnm",
]


def write_names(project, intents=INTENTS):
    project.write("bundle/names.yaml", json.dumps({"intents": intents}))


def meant(lander, texts):
    """Return the intents that each text lands on, joined by `+`."""
    return ["+".join(intent.name for intent in landed) for landed in lander.land_all(list(texts))]
