"""Gates on simulated matches: they replay, and neither a disconnect nor bad timing changes one."""

from collections import Counter
from collections.abc import Iterator

from ...game.engines import Engine
from ...game.replays import steps
from ...game.replies import State
from ...game.requests import Act, Code, Gesture, Rejection, Replay
from ...game.rooms import Room
from ..report import Report
from .bots import TURN_S, BotMatch, Stalled


def replay_hashes(end: State, engine: Engine) -> list[str | None]:
    """Replay a finished match from its saved form, less its hashes, and return each hash."""
    assert end.replay is not None, "the match is over"
    replay = Replay.model_validate_json(end.replay.model_dump_json(exclude={"hashes"}))
    try:
        return list(steps(replay, engine.solve)[-1].hashes)
    except Rejection:
        return []


def hashes_in(states: list[State]) -> list[str | None]:
    """Return each turn's hash, as a player was sent it."""
    by_turn = {state.view.turn: state.view.hash for state in states if state.view.turn}
    return [by_turn.get(turn) for turn in range(1, max(by_turn) + 1)]


def replay_report(engine: Engine, other: Engine, matches: int) -> Report:
    """Play matches on one engine, and report whether they replay alike on another worker."""
    faults, inputs = [], Counter[str]()
    for number in range(matches):
        table = BotMatch(engine, number)
        try:
            end = table.finish()
        except Stalled as stalled:
            faults.append(f"Match {number} stalled: {stalled}")
            continue
        inputs.update(given.action.do for given in table.room.match.inputs)
        states = [reply for reply in table.clients[0].replies if isinstance(reply, State)]
        if replay_hashes(end, other) != hashes_in(states):
            faults.append(f"Match {number} replays to other hashes.")
    figures = {"matches that replay to the same hashes": matches - len(faults)}
    return Report("match-replay", faults, dict(figures), {"sha": engine.sha, "inputs": inputs})


def order_report(engine: Engine, matches: int, room_type: type[Room] = Room) -> Report:
    """Report whether disconnects and mistimed inputs leave each match unchanged.

    Each match is played once undisturbed, and twice more with both before every turn.
    """
    faults, rejections = [], 0
    for number in range(matches):
        try:
            undisturbed = BotMatch(engine, number, room_type).finish().replay
            tables = [BotMatch(engine, number, room_type) for _ in range(2)]
            first, second = (list(play_with_disruptions(table)) for table in tables)
        except Stalled as stalled:
            faults.append(f"Match {number} stalled: {stalled}")
            continue
        rejections += len(first)
        if any(table.clients[0].state.replay != undisturbed for table in tables):
            faults.append(f"Match {number} was changed by its disconnects and bad inputs.")
        elif first != second or any(expected != code for expected, code, _ in first):
            faults.append(f"Match {number} did not reject each bad input with the expected error.")
        elif not rejects_late_input(BotMatch(engine, 4 * number, room_type)):
            faults.append(f"Match {number} took an input that came after the deadline.")
    figures = {"matches that trouble leaves unchanged": matches - len(faults)}
    return Report("match-order", faults, dict(figures), {"rejections": rejections})


def attack_frame(turn: int) -> str:
    """Return the frame that asks to attack on a turn."""
    return Act(turn=turn, action=Gesture(do="attack")).model_dump_json()


def play_with_disruptions(table: BotMatch) -> Iterator[tuple[Code, Code | None, str]]:
    """Play a match with a disconnect and mistimed inputs before every turn.

    Yield, for each such input, the code that it should get, and the code and text that it got.
    """
    for _ in table.turns():
        view = table.clients[0].state.view
        seat = view.turn // 2 % len(table.clients)
        table.hall.leave(table.clients[seat])
        table.clients[seat] = table.join(seat, table.clients[seat].token)
        mistimed = [(view.to_act, view.turn + 1, Code.OUT_OF_TURN)]
        if view.turn > 0:
            mistimed.append((view.to_act, view.turn - 1, Code.LATE))
        if len(table.clients) == 2:
            mistimed.append((1 - view.to_act, view.turn, Code.OUT_OF_TURN))
        for sender, turn, expected in mistimed:
            errors = table.send_frame(table.clients[sender], attack_frame(turn))
            yield (expected, errors[0].code, errors[0].text) if errors else (expected, None, "")


def rejects_late_input(table: BotMatch) -> bool:
    """Return whether a late input is rejected before the hall notices that time is up."""
    table.now += TURN_S
    return [error.code for error in table.send_frame(table.clients[0], attack_frame(0))] == [
        Code.LATE
    ]
