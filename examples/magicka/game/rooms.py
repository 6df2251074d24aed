"""The room behind one match id: its players, the match that they play, and its clock."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Literal, Protocol

from .dummy import DUMMY, dummy_input
from .engines import Engine
from .referee import Match, begin, play
from .replays import replay_of
from .replies import Error, Reply, State, Welcome, observe
from .requests import Act, Code, Input, Join, Player, Rejection, Timeout

# A seed or token has this many random bytes, too many to search for one that fits what is seen.
SECRET_BYTES = 16


def new_secret() -> str:
    """Return a random seed or token that cannot be guessed."""
    return secrets.token_hex(SECRET_BYTES)


class Connection(Protocol):
    """A connection to one client. Neither method waits or raises."""

    def send(self, reply: Reply) -> None:
        """Send a reply to the client."""

    def close(self) -> None:
        """End the connection."""


@dataclass(frozen=True)
class RoomSettings:
    """The settings that every room shares. Gates supply their own clock and seeds."""

    engine: Engine
    turn_s: float
    clock: Callable[[], float] = monotonic
    new_seed: Callable[[], str] = new_secret


@dataclass
class Chair:
    """A player's place, which outlasts a connection. The token takes it back."""

    player: Player
    connection: Connection | None
    token: str = field(default_factory=new_secret)
    is_ready: bool = False


class Room:
    """A place for one match. One player trains against the dummy, and two duel in a new match."""

    match: Match
    deadline: float | None

    def __init__(self, settings: RoomSettings) -> None:
        self.settings = settings
        self.chairs: list[Chair] = []
        self.left_at = settings.clock()

    @property
    def present(self) -> list[Chair]:
        """Return the chairs whose players are connected."""
        return [chair for chair in self.chairs if chair.connection]

    def join(self, connection: Connection, join: Join) -> None:
        """Seat a newcomer, or give a chair back to the holder of its token."""
        held = (c for c in self.chairs if secrets.compare_digest(c.token, join.token or ""))
        if chair := next(held, None):
            if chair.connection:
                chair.connection.send(
                    Error(code=Code.REPLACED, text="You joined from another page.")
                )
                chair.connection.close()
            chair.connection, chair.player = connection, Player(name=join.name)
            self.match = replace(self.match, players=self._players())
        elif len(self.present) == 2 or (len(self.chairs) == 2 and not self.match.is_over):
            raise Rejection(Code.MATCH_FULL, "Two mages are in this match already.")
        else:
            chair = Chair(Player(name=join.name), connection)
            self.chairs.append(chair)
            self._start()
        engine, turn_s = self.settings.engine, self.settings.turn_s
        about = {"engine": engine.sha, "scenarios": engine.scenarios, "turn_s": turn_s}
        connection.send(Welcome.model_validate(about | {"match": join.match, "token": chair.token}))
        self._broadcast()

    def leave(self, connection: Connection) -> None:
        """Mark a player as disconnected. The match is unchanged, and its clock runs on."""
        for chair in self.chairs:
            if chair.connection is connection:
                chair.connection = None
                chair.is_ready = False
                self.left_at = self.settings.clock()
                self._restart_if_agreed()

    def act(self, connection: Connection, act: Act) -> None:
        """Play a player's action. Unless it resigns, it must name the current turn."""
        seat = self._seat_of(connection)
        if act.action.do != "resign":
            if act.turn < self.match.turn:
                raise Rejection(Code.LATE, "That turn has passed.")
            if act.turn > self.match.turn:
                raise Rejection(Code.OUT_OF_TURN, "That turn has not come.")
        self._play(Input(seat=seat, action=act.action))

    def again(self, connection: Connection) -> None:
        """Mark a player as ready for another match, and start one if everyone present is."""
        seat = self._seat_of(connection)
        if not self.match.is_over:
            raise Rejection(Code.ILLEGAL, "Finish this match first, or resign.")
        self.chairs[seat].is_ready = True
        self._restart_if_agreed()

    def tick(self) -> None:
        """Pass the turn of a player whose time is up."""
        if self.deadline is not None and self.settings.clock() >= self.deadline:
            try:
                self._play(Input(seat=self.match.to_act, action=Timeout()))
            except Rejection:  # the engine's fault costs no one a turn, and stops no other clock
                self.deadline = self.settings.clock() + self.settings.turn_s
                self._broadcast()

    def state_for(self, seat: int) -> State:
        """Return the message that shows the match to one seat."""
        match = self.match
        foes = self.chairs[:seat] + self.chairs[seat + 1 :]
        foe_status: Literal["here", "away", "ready"] = "here"
        if any(not foe.connection for foe in foes):
            foe_status = "away"
        elif any(foe.is_ready for foe in foes):
            foe_status = "ready"
        return State(
            seat=seat,
            view=observe(match, seat),
            left_s=self.deadline and max(0, round(self.deadline - self.settings.clock(), 1)),
            foe=foe_status,
            replay=replay_of(match, self.settings.engine.sha) if match.is_over else None,
        )

    def _seat_of(self, connection: Connection) -> int:
        """Return the seat of a connection, or reject one that has not joined."""
        for seat, chair in enumerate(self.chairs):
            if chair.connection is connection:
                return seat
        raise Rejection(Code.NOT_JOINED, "Join a match first.")

    def _restart_if_agreed(self) -> None:
        """Start a new match if everyone present is ready, and send the state either way."""
        if self.present and all(chair.is_ready for chair in self.present):
            self._start()
        self._broadcast()

    def _start(self) -> None:
        """Start a new match between the players who are present.

        In training the clock waits for the first action, so a newcomer can look around.
        """
        self.chairs = self.present
        for chair in self.chairs:
            chair.is_ready = False
        self.match = begin(self.settings.new_seed(), self._players())
        self.deadline = (
            self.settings.clock() + self.settings.turn_s if len(self.chairs) == 2 else None
        )

    def _players(self) -> tuple[Player, Player]:
        """Return the two players, with the dummy in place of a missing second."""
        first, second, *_ = (*(chair.player for chair in self.chairs), DUMMY)
        return first, second

    def _play(self, given: Input) -> None:
        """Play one input and send the new state. If the dummy is next, play its turn too."""
        match = self.match = play(self.match, given, self.settings.engine.solve)
        self.deadline = None if match.is_over else self.settings.clock() + self.settings.turn_s
        self._broadcast()
        if not match.is_over and match.players[match.to_act].dummy:
            self._play(dummy_input(match))

    def _broadcast(self) -> None:
        """Send each connected player their own view of the match."""
        for seat, chair in enumerate(self.chairs):
            if chair.connection:
                chair.connection.send(self.state_for(seat))
