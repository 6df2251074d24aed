"""Replay a match from its seed, its players and the order of its inputs."""

from .engines import Engine
from .referee import Match, begin, play
from .replies import Film, observe
from .requests import Code, Rejection, Replay, Watch
from .world import OBSERVED, Solve, levels


def replay_of(match: Match, sha: str) -> Replay:
    """Return the record from which a match can be played again on the engine `sha`."""
    inputs, hashes = list(match.inputs), list(match.hashes)
    return Replay(engine=sha, seed=match.seed, players=match.players, inputs=inputs, hashes=hashes)


def steps(replay: Replay, solve: Solve) -> list[Match]:
    """Return the match before each input, and after the last."""
    matches = [begin(replay.seed, replay.players)]
    for turn, given in enumerate(replay.inputs, 1):
        try:
            matches.append(play(matches[-1], given, solve))
        except Rejection as illegal:
            if illegal.code == Code.ENGINE_FAULT:
                raise
            raise Rejection(Code.BAD_REPLAY, f"Turn {turn} cannot be played. {illegal}") from None
    return matches


def film(watch: Watch, engine: Engine) -> Film:
    """Play a replay, and return a view of each turn. Reject it if its hashes do not match."""
    replay = watch.replay
    matches = steps(replay, engine.solve)
    if replay.hashes is not None and replay.hashes != list(matches[-1].hashes):
        raise Rejection(Code.BAD_REPLAY, "This replay does not play to the hashes that it records.")
    return Film(
        engine=engine.sha,
        seat=watch.seat,
        verified=replay.hashes is not None,
        views=[observe(match, watch.seat) for match in matches],
        hidden=[levels(match.world, slice(OBSERVED, None)) for match in matches],
    )
