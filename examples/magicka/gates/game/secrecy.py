"""The gate on hidden values: none is in a frame, and no frame changes when they alone do."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...game.engines import Engine
from ...game.referee import Match
from ...game.replies import LIMITS, State
from ...game.rooms import Room
from ...game.world import OBSERVED, is_hidden, levels
from ..report import Report
from .bots import BotMatch

SMALLEST_SEARCHED = 256
"""A smaller number may be in a frame by chance. Changing the hidden values finds those."""

_numbers_in = re.compile(r"(?<![\w.])\d+(?![\w.])").findall


class TellingRoom(Room):
    """A negative control, which leaks the value of one hidden lane."""

    def state_for(self, seat: int) -> State:
        """Return the state with a hidden lane's value in place of a best hit."""
        state = super().state_for(seat)
        state.view.learned[0].best = self.match.world["lanes"][OBSERVED]
        return state


class HintingRoom(Room):
    """A negative control, which leaks only roughly how large some hidden values are."""

    def state_for(self, seat: int) -> State:
        """Return the state with the levels of one domain's hidden lanes added."""
        state = super().state_for(seat)
        state.view.levels[0] += levels(self.match.world, slice(OBSERVED, None))[0]
        return state


def secrecy_report(engine: Engine, matches: int) -> Report:
    """Search matches for leaks, and check that the search catches both leaking rooms."""
    tables = [BotMatch(engine, number) for number in range(matches)]
    leaks_by_match = [sorted(set(find_leaks(table))) for table in tables]
    faults = [
        f"Match {number}: {leaked[0]}." for number, leaked in enumerate(leaks_by_match) if leaked
    ]
    controls = {
        room.__name__: sorted(set(find_leaks(BotMatch(engine, 0, room))))
        for room in (TellingRoom, HintingRoom)
    }
    faults += [f"The control {name} was not caught." for name in controls if not controls[name]]
    figures: dict[str, float] = {
        "matches whose frames hide all that is hidden": sum(
            not leaked for leaked in leaks_by_match
        ),
        "leaking servers that are caught": sum(map(bool, controls.values())),
    }
    frames = sum(len(client.replies) for table in tables for client in table.clients)
    return Report("secrecy", faults, figures, {"frames": frames, "controls": controls})


def find_leaks(table: BotMatch) -> Iterator[str]:
    """Play a match, and yield a description of each leak of a hidden value.

    Before each turn, every frame since the last turn is examined, including errors and welcomes.
    """
    room = table.room
    seen = [0] * len(table.clients)
    public = {*LIMITS.values(), room.settings.engine.scenarios}
    numbers: set[int] = set()
    for _ in table.turns():
        match = room.match
        numbers |= {n for n in hidden_numbers(match) if n >= SMALLEST_SEARCHED} - public
        for seat, client in enumerate(table.clients):
            table.send_frame(client, '{"v": 1, "type": "again"}')
            for frame in (reply.model_dump_json() for reply in client.replies[seen[seat] :]):
                if match.seed in frame or not numbers.isdisjoint(map(int, _numbers_in(frame))):
                    yield "a frame carries a hidden value"
            seen[seat] = len(client.replies)
            sent = room.state_for(seat)
            room.match = with_other_secrets(match)
            if room.state_for(seat) != sent:
                yield "a frame changes with the hidden values"
            room.match = match


def hidden_numbers(match: Match) -> Iterator[int]:
    """Yield the hidden lanes, the payloads of queued effects, and the mages' salts."""
    yield from (value for lane, value in enumerate(match.world["lanes"]) if is_hidden(lane))
    yield from (payload for *_, payload in match.world["queue"])
    yield from (mage.salt for mage in match.mages)


def with_other_secrets(match: Match) -> Match:
    """Return the match with every hidden value changed, and all that may be seen as it is."""
    world = {
        "lanes": [v ^ 0x8001 if is_hidden(n) else v for n, v in enumerate(match.world["lanes"])],
        "coupling": [[1 + weight % 255 for weight in row] for row in match.world["coupling"]],
        "queue": [[*effect[:3], effect[3] ^ 0x8001] for effect in match.world["queue"]],
    }
    mages = tuple(replace(mage, salt=mage.salt ^ 0x8001) for mage in match.mages)
    return replace(match, seed=match.seed[::-1], world=world, mages=mages)
