"""Every message that a client may send. Anything else raises a `Rejection`."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

VERSION = 1
DOMAINS = 8
# Six runes are enough for a chain through most domains, and few enough to watch.
MOST_RUNES = 6
# A match that lasts this long is decided on health, which also bounds a replay.
MOST_TURNS = 60
# The largest honest message is the replay of a longest match, at about 5 kB.
MOST_BYTES = 16_384
# An error message is cut to this length, because it can quote a key that the client made up.
MOST_ERROR_CHARACTERS = 200

Seat = Annotated[int, Field(ge=0, le=1)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=24, pattern=r"^\P{Cc}+$")]
MatchId = Annotated[
    str, StringConstraints(strip_whitespace=True, to_lower=True, pattern=r"^\s*[\w-]{1,32}\s*$")
]
Hex = Annotated[str, StringConstraints(max_length=64, pattern="^[0-9a-f]+$")]


class Code(StrEnum):
    """The reason for a rejection, in the form that programs read."""

    MALFORMED = "malformed"
    VERSION = "version"
    TOO_LARGE = "too_large"
    TOO_FAST = "too_fast"
    NOT_JOINED = "not_joined"
    MATCH_FULL = "match_full"
    SERVER_FULL = "server_full"
    REPLACED = "replaced"
    LATE = "late"
    OUT_OF_TURN = "out_of_turn"
    ILLEGAL = "illegal"
    BAD_REPLAY = "bad_replay"
    UNKNOWN_ENGINE = "unknown_engine"
    ENGINE_FAULT = "engine_fault"


class Rejection(Exception):
    """A request that changes nothing, with a code for programs and a sentence for players."""

    def __init__(self, code: Code, text: str) -> None:
        super().__init__(text)
        self.code = code


class Strict(BaseModel):
    """A frozen model that accepts no unknown key and converts no type."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Cast(Strict):
    """The action of casting a sequence of runes."""

    do: Literal["cast"] = "cast"
    runes: Annotated[
        list[Annotated[int, Field(ge=0, lt=64)]], Field(min_length=1, max_length=MOST_RUNES)
    ]


class Move(Strict):
    """The action of moving to another stone."""

    do: Literal["move"] = "move"
    stone: Annotated[int, Field(ge=0, lt=DOMAINS)]


class Gesture(Strict):
    """An action that takes no argument."""

    do: Literal["attack", "inspect", "resign"]


class Timeout(Strict):
    """The input that the server makes for a player who made none."""

    do: Literal["timeout"] = "timeout"


class Input(Strict):
    """One turn of a match: who acted, and what they did."""

    seat: Seat
    action: Annotated[Cast | Move | Gesture | Timeout, Field(discriminator="do")]


class Player(Strict):
    """A player's name, and whether it is the training dummy."""

    name: Name
    dummy: bool = False


class Replay(Strict):
    """A whole match. `hashes` are not needed to play it; they show that it played the same."""

    v: Literal[1] = 1
    engine: Annotated[Hex, StringConstraints(min_length=64)]
    seed: Hex
    players: tuple[Player, Player]
    inputs: Annotated[list[Input], Field(max_length=MOST_TURNS)]
    hashes: Annotated[list[Hex], Field(max_length=MOST_TURNS)] | None = None


class Versioned(BaseModel):
    """The version of a message alone, which is checked before the rest is read."""

    v: Annotated[int, Field(strict=True)]


class Request(Strict):
    """The base of every message from a client. `v` is the protocol's version."""

    v: int = VERSION


class Join(Request):
    """A request to join a match, or, with a token, to take a seat back."""

    type: Literal["join"] = "join"
    match: MatchId
    name: Name
    token: Hex | None = None


class Act(Request):
    """A request to act on a numbered turn."""

    type: Literal["act"] = "act"
    turn: Annotated[int, Field(ge=0, le=MOST_TURNS)]
    action: Annotated[Cast | Move | Gesture, Field(discriminator="do")]


class Again(Request):
    """A request for another match after this one has ended."""

    type: Literal["again"] = "again"


class Watch(Request):
    """A request to see a replay from one seat's point of view."""

    type: Literal["watch"] = "watch"
    replay: Replay
    seat: Seat = 0


AnyRequest = Join | Act | Again | Watch
_requests: TypeAdapter[AnyRequest] = TypeAdapter(Annotated[AnyRequest, Field(discriminator="type")])


def parse(frame: str | bytes) -> AnyRequest:
    """Return the request in a WebSocket frame, or raise a `Rejection` that says what is wrong."""
    if not isinstance(frame, str):
        raise Rejection(Code.MALFORMED, "A message is JSON text, not bytes.")
    if len(frame.encode()) > MOST_BYTES:
        raise Rejection(Code.TOO_LARGE, f"A message has at most {MOST_BYTES:,} bytes.")
    try:
        if Versioned.model_validate_json(frame).v != VERSION:
            raise Rejection(Code.VERSION, f"This server speaks version {VERSION}. Reload the page.")
        return _requests.validate_json(frame)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        place = ".".join(map(str, error["loc"])) or "message"
        raise Rejection(
            Code.MALFORMED, f"{place}: {error['msg']}"[:MOST_ERROR_CHARACTERS]
        ) from None
