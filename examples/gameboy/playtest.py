"""A playtest, as a seat would make it. The MCP tools `play_start` to `play_close` do the same."""

from physics import Play, Workspace


def hold(play: Play, *buttons: str, frames: int) -> None:
    """Hold some buttons for a number of frames, and print where the player ends up."""
    play.step({"hold": buttons, "frames": frames, "samples": 2})
    column, row = play.observe({"at": "player", "bytes": 2}).value
    print(f"hold {'+'.join(buttons):8} for {frames} frames: the player is at {column},{row}")


def main() -> None:
    """Walk up to a wall, push it, go back and dash at it. Print what each recording shows."""
    with Workspace().play("handheld.Console", candidate="head") as play:
        hold(play, "right", frames=16)
        by_the_wall = play.checkpoint()
        hold(play, "right", frames=16)
        play.restore(by_the_wall)
        print(f"restore {by_the_wall:.12}")
        hold(play, "right", "b", frames=8)
    for recording in play.recordings:
        objections = ", ".join(str(delta.cites) for delta in recording.pressed.deltas)
        print(f"recording {recording.id:.12}: {objections or 'no delta'}")


if __name__ == "__main__":
    main()
