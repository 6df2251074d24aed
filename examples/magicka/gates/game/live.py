"""A real server on a loopback port of its own, and the gate that plays whole matches on it."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from random import Random
from typing import Annotated

from pydantic import Field, TypeAdapter
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from ...game import server
from ...game.engines import Engine, Engines
from ...game.hall import Hall
from ...game.replies import Error, Film, State, Welcome
from ...game.requests import Join, Watch
from ...game.rooms import RoomSettings
from ..report import Report
from .bots import Stalled, choose_act
from .simulated import hashes_in, replay_hashes

WAIT_S = 30
BROKEN = (Stalled, OSError, WebSocketException)
AnyReply = Welcome | State | Film | Error
_replies: TypeAdapter[AnyReply] = TypeAdapter(Annotated[AnyReply, Field(discriminator="type")])


@contextmanager
def serving(engines: Engines, hall_type: type[Hall] = Hall) -> Iterator[str]:
    """Yield the address of a server that runs until the block ends."""
    with server.listen("127.0.0.1", 0) as listener:
        running = server.server(
            hall_type(RoomSettings(engines.head, 10 * WAIT_S)), engines, listener
        )
        thread = threading.Thread(target=running.run, args=[[listener]])
        address = server.address(listener)
        thread.start()
        try:
            yield address
        finally:
            running.should_exit = True
            thread.join()


def open_socket(address: str) -> ClientConnection:
    """Open a WebSocket to the game at an HTTP address."""
    return connect(f"ws{address.removeprefix('http')}play", proxy=None, max_queue=None)


def receive_reply(client: ClientConnection) -> AnyReply:
    """Wait for the server's next reply, and return it parsed."""
    return _replies.validate_json(client.recv(WAIT_S))


def next_state(client: ClientConnection) -> State:
    """Return the next state that the server sends. Raise `Stalled` if an error comes first."""
    while not isinstance(reply := receive_reply(client), State):
        if isinstance(reply, Error):
            raise Stalled(reply.text)
    return reply


def duel(address: str, number: int) -> tuple[list[list[State]], AnyReply]:
    """Play a match on two sockets. Return what each was sent, and the server's film of it."""
    with ExitStack() as sockets:
        clients = [sockets.enter_context(open_socket(address)) for _ in range(2)]
        rng = Random(number)
        clients[0].send(Join(match=f"duel-{number}", name="One").model_dump_json())
        next_state(clients[0])
        clients[1].send(Join(match=f"duel-{number}", name="Two").model_dump_json())
        rounds = [list(map(next_state, clients))]
        while not (view := rounds[-1][0].view).over:
            act = choose_act(rounds[-1][view.to_act], rng)
            clients[view.to_act].send(act.model_dump_json())
            rounds.append(list(map(next_state, clients)))
        replay = rounds[-1][0].replay
        assert replay is not None, "the match is over"
        clients[0].send(Watch(replay=replay).model_dump_json())
        return [list(states) for states in zip(*rounds, strict=True)], receive_reply(clients[0])


def socket_report(engines: Engines, other: Engine, matches: int) -> Report:
    """Play matches over sockets, and report whether players and replays see the same hashes."""
    faults, turns = [], 0
    with serving(engines) as address:
        for number in range(matches):
            try:
                (first, second), film = duel(address, number)
            except BROKEN as error:
                faults.append(f"Match {number} broke off: {error}")
                continue
            hashes = hashes_in(first)
            turns += len(hashes)
            filmed = [view.hash for view in film.views[1:]] if isinstance(film, Film) else []
            if not hashes == hashes_in(second) == filmed == replay_hashes(first[-1], other):
                faults.append(f"Match {number} has a turn whose hash its replay does not give.")
    figures = {"matches whose replays give every turn's hash": matches - len(faults)}
    return Report("socket-replay", faults, dict(figures), {"turns": turns})
