"""The gate on malformed messages: each gets a typed error, and changes nothing."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any

from websockets.exceptions import ConnectionClosed

from ...game.engines import Engines
from ...game.hall import Hall
from ...game.replies import Film
from ...game.requests import MOST_BYTES, Act, Cast, Code, Join, Move, Watch
from ...game.server import MOST_FRAME_BYTES
from ..report import Report
from .bots import BotMatch
from .live import BROKEN, duel, open_socket, serving

BURST_SOCKETS, BURST_EACH = 10, 200
_EXPECTED_CODES = (Code.MALFORMED, Code.VERSION, Code.TOO_LARGE)
# No field of any request takes one of these.
_INVALID_VALUES: list[Any] = [
    -1,
    2**70,
    0.5,
    "",
    "\0",
    "\ud800",
    "x" * 99,
    [[]],
    {"x": 1},
    float("nan"),
]


def malformed_frames(valid: list[str], rng: Random) -> Iterator[str | bytes]:
    """Yield malformed frames without end. Most are valid frames with a single defect."""
    while True:
        text = rng.choice(valid)
        message = json.loads(text)
        holder, key = rng.choice(list(places(message)))
        holder[key] = rng.choice(_INVALID_VALUES)
        yield json.dumps(message)
        others: list[str | bytes] = [
            text[: rng.randrange(len(text))],
            text.encode(),
            rng.randbytes(rng.randrange(200)),
            "".join(chr(rng.randrange(0xD800)) for _ in range(rng.randrange(1, 50))) + "}",
            "[" * rng.randrange(100, MOST_BYTES),
            text.replace('"v":1', f'"v":{"9" * rng.randrange(1, 6000)}', 1),
            text[:-1] + f',"{rng.random()}":0}}',
            text + " " * MOST_BYTES,
            json.dumps(rng.choice(_INVALID_VALUES)),
        ]
        yield rng.choice(others)


def places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the container and key of every value in a JSON document, at any depth."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def malformed_report(engines: Engines, messages: int, hall_type: type[Hall] = Hall) -> Report:
    """Report whether each malformed frame gets one typed error and changes nothing."""
    replay = BotMatch(engines.head, 0).finish().replay
    assert replay is not None, "the match is over"
    acts = (Act(turn=0, action=action) for action in (Cast(runes=[0, 9]), Move(stone=2)))
    requests = [Join(match="a", name="A", token="0f"), *acts, Watch(replay=replay)]
    frames = malformed_frames([request.model_dump_json() for request in requests], Random(0))

    table = BotMatch(engines.head, 1, hall=hall_type)
    faults = []
    codes = Counter[str]()
    before = table.room.match
    for _, frame in zip(range(messages), frames, strict=False):
        table.hall.visits[table.clients[0]].credit = 1  # or the limit on rate would answer first
        try:
            errors = table.send_frame(table.clients[0], frame)
        except Exception as crash:
            faults.append(f"{frame!r:.200} raised {crash!r}")
            continue
        if (
            len(errors) != 1
            or errors[0].code not in _EXPECTED_CODES
            or table.room.match is not before
        ):
            faults.append(f"{frame!r:.200} was not refused as malformed")
        codes.update(error.code for error in errors)
    refused = messages - len(faults)
    survived = survives_a_burst(engines, frames, hall_type)
    if not survived:
        faults.append("After a burst, the live server did not play a match.")
    figures: dict[str, float] = {
        "malformed messages that get a typed error": refused,
        "bursts that a live server survives": int(survived),
    }
    return Report("malformed-messages", faults, figures, {"codes": codes})


def survives_a_burst(
    engines: Engines, frames: Iterator[str | bytes], hall_type: type[Hall]
) -> bool:
    """Flood a live server with malformed frames, and return whether it can still play."""
    with serving(engines, hall_type) as address, suppress(*BROKEN):
        for number in range(BURST_SOCKETS):
            with open_socket(address) as client, suppress(ConnectionClosed):
                for _ in range(BURST_EACH if number else 1):
                    client.send(next(frames))
                client.send(" " * (MOST_FRAME_BYTES + 1))
        return isinstance(duel(address, 0)[1], Film)
    return False
