"""The training dummy. It is gentle, and in five turns it shows a newcomer most of the game."""

from .referee import Match
from .requests import DOMAINS, Cast, Gesture, Input, Move, Player

DUMMY = Player(name="Training dummy", dummy=True)
SLOW_ECHO = 7


def dummy_input(match: Match) -> Input:
    """Return the dummy's next action, from a fixed routine of five."""
    player, own = match.mages
    free = [stone for stone in range(DOMAINS) if stone not in (player.stone, own.stone)]
    routine: list[Cast | Move | Gesture] = [
        Gesture(do="attack"),
        Cast(runes=[8 * own.stone + SLOW_ECHO]),
        Move(stone=free[match.turn // 2 % len(free)]),
        Gesture(do="attack"),
        Cast(runes=[8 * own.stone, 8 * free[0] + 1]),
    ]
    return Input(seat=1, action=routine[match.turn // 2 % len(routine)])
