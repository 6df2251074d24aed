"""All that any door does to click candidates that it has hatched."""

from collections.abc import Callable, Sequence

from physics.bundles.hunt.hunting import hunt_first
from physics.bundles.redaction import require_redaction
from physics.click import click
from physics.core.candidate import Candidate
from physics.core.results import Clicked
from physics.engine.session import Session


def click_all(
    chosen: Sequence[Candidate], session: Session, settled: Callable[[list[Clicked]], None]
) -> None:
    require_redaction(chosen, session)
    hunts = hunt_first(chosen, session)
    click(chosen[0], rivals=chosen[1:], hunts=hunts, settled=settled, session=session)


def click_one(candidate: Candidate, session: Session) -> Clicked:
    click_all([candidate], session, (results := list[Clicked]()).extend)
    return results[0]
