"""Players that know only what they are sent, and a hall to play in without sockets."""

from collections.abc import Iterator
from random import Random

from ...game.engines import Engine
from ...game.hall import Hall
from ...game.referee import cost
from ...game.replies import Error, Reply, State, Welcome
from ...game.requests import DOMAINS, MOST_RUNES, Act, Cast, Gesture, Join, Move
from ...game.rooms import Room, RoomSettings

TURN_S = 30


def choose_act(state: State, rng: Random) -> Act:
    """Return a legal action. Most are casts, so that a match ends."""
    view = state.view
    roll = rng.random()
    action: Cast | Move | Gesture = Gesture(do="inspect" if roll < 0.05 else "attack")
    if roll > 0.3:
        runes = [rng.randrange(64) for _ in range(rng.randint(1, MOST_RUNES))]
        while cost(runes) > view.mages[state.seat].mana:
            runes.pop()
        action = Cast(runes=runes)
    elif roll > 0.15:
        free = set(range(DOMAINS)) - {mage.stone for mage in view.mages}
        action = Move(stone=rng.choice(sorted(free)))
    return Act(turn=view.turn, action=action)


class FakeConnection:
    """A fake connection that records every reply that it is sent."""

    def __init__(self) -> None:
        self.replies: list[Reply] = []

    def send(self, reply: Reply) -> None:
        """Record a reply."""
        self.replies.append(reply)

    def close(self) -> None:
        """Do nothing. The hall forgets the connection, which is all that a bot notices."""

    @property
    def state(self) -> State:
        """Return the latest state that was received."""
        return next(reply for reply in reversed(self.replies) if isinstance(reply, State))

    @property
    def token(self) -> str:
        """Return the token from the first welcome."""
        return next(reply.token for reply in self.replies if isinstance(reply, Welcome))


class BotMatch:
    """One seeded match, in a hall whose clock moves only when it is told to."""

    def __init__(
        self, engine: Engine, number: int, room: type[Room] = Room, hall: type[Hall] = Hall
    ) -> None:
        self.now = 0.0
        self.rng = Random(number)
        seed = Random(f"seed {number}").randbytes(16).hex()
        self.hall = hall(RoomSettings(engine, TURN_S, lambda: self.now, lambda: seed), room)
        self.clients = [self.join(seat) for seat in range(1 if number % 4 == 3 else 2)]
        self.room = self.hall.rooms["table"]

    def join(self, seat: int, token: str | None = None) -> FakeConnection:
        """Connect a bot to the match, and return its connection. A token takes a seat back."""
        self.hall.enter(client := FakeConnection())
        self.send_frame(
            client, Join(match="table", name=f"Bot {seat}", token=token).model_dump_json()
        )
        return client

    def send_frame(self, client: FakeConnection, frame: str | bytes) -> list[Error]:
        """Send a frame, and return the errors that it brings."""
        before = len(client.replies)
        self.hall.receive(client, frame)
        return [reply for reply in client.replies[before:] if isinstance(reply, Error)]

    def turns(self) -> Iterator[None]:
        """Play to the end, pausing before each turn. Now and then a bot lets its time run out."""
        while not (state := self.clients[0].state).view.over:
            yield
            client = self.clients[state.view.to_act]
            if state.left_s is not None and self.rng.random() < 0.03:
                self.now += TURN_S
                self.hall.tick()
            elif errors := self.send_frame(
                client, choose_act(client.state, self.rng).model_dump_json()
            ):
                raise Stalled(errors[0].text)
            self.now += 1

    def finish(self) -> State:
        """Play the match to its end, and return the last state that the first bot received."""
        for _ in self.turns():
            pass
        return self.clients[0].state


class Stalled(Exception):
    """A legal action was rejected, so a match cannot go on."""
