"""The gates of the game. They are played on the sha that the other gates have just clicked."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from physics import Refusal, Workspace
from physics.execution.extras import require_extra

from ...game import SERVER_PACKAGES
from ...profiles import Plan
from ..report import Report


def game_reports(
    workspace: Workspace, plan: Plan, out: Path, on_skip: Callable[[Refusal], None]
) -> Iterator[Report]:
    """Yield a report for each gate that can run here, and tell `on_skip` why any cannot."""
    try:
        require_extra("gates", "This gate", *SERVER_PACKAGES)
        from ...game.engines import Engines
        from . import hostile, live, secrecy, simulated

        # A replay is played in another worker than its match was.
        with Engines([workspace]) as engines, Engines([workspace]) as replay_engines:
            yield simulated.replay_report(engines.head, replay_engines.head, plan.matches)
            yield hostile.malformed_report(engines, plan.malformed_messages)
            yield live.socket_report(engines, replay_engines.head, plan.socket_matches)
            yield secrecy.secrecy_report(engines.head, plan.socket_matches)
            yield simulated.order_report(engines.head, plan.socket_matches)
            require_extra("gates", "This gate", "playwright")
            if not (chromium := shutil.which("chromium")):
                raise Refusal("chromium is not on the PATH.", "On Debian: apt-get install chromium")
            from .browser import browser_report

            yield browser_report(engines, chromium, out)
    except Refusal as refusal:
        on_skip(refusal)
