"""A ratchet for code and prompts.

`Workspace` is the API, and everything else here is what it takes, returns or raises.
`docs/reference/api.md` says what is supported. Names are imported on first use, because every
worker and every command starts by importing this package.
"""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from physics.agents.loop.goals import Goal as Goal
    from physics.agents.loop.goals import Looped as Looped
    from physics.agents.loop.goals import Round as Round
    from physics.api.review import Review as Review
    from physics.api.workspace import Workspace as Workspace
    from physics.bundles.play.playing import Play as Play
    from physics.bundles.play.results import Recording as Recording
    from physics.bundles.play.results import Step as Step
    from physics.bundles.setups.request import Setups as Setups
    from physics.carriers import emit as emit
    from physics.commands.tightening import Tightened as Tightened
    from physics.core.candidate import Candidate as Candidate
    from physics.core.delta import Delta as Delta
    from physics.core.differences import Difference as Difference
    from physics.core.errors import PhysicsError as PhysicsError
    from physics.core.errors import Refusal as Refusal
    from physics.core.errors import Unknown as Unknown
    from physics.core.hunt import Hunted as Hunted
    from physics.core.options import Options as Options
    from physics.core.results import Checked as Checked
    from physics.core.results import Clicked as Clicked
    from physics.core.results import Draft as Draft
    from physics.core.results import Minted as Minted
    from physics.core.results import Pinned as Pinned
    from physics.core.results import Pressed as Pressed
    from physics.core.review import Finding as Finding
    from physics.core.review import Reviewed as Reviewed
    from physics.core.trace import Event as Event
    from physics.core.trace import Trace as Trace
    from physics.inputs.requests import Change as Change
    from physics.project.kept.results import KeptClaim as KeptClaim
    from physics.project.kept.results import Retired as Retired
    from physics.talk.live.door import Door as Door
    from physics.talk.live.results import Turn as Turn
    from physics.world import World as World

_EXPORTS = {
    "agents.loop.goals": ["Goal", "Looped", "Round"],
    "api.workspace": ["Workspace"],
    "bundles.play.playing": ["Play"],
    "bundles.play.results": ["Recording", "Step"],
    "bundles.setups.request": ["Setups"],
    "commands.tightening": ["Tightened"],
    "core.candidate": ["Candidate"],
    "core.delta": ["Delta"],
    "core.differences": ["Difference"],
    "core.errors": ["PhysicsError", "Refusal", "Unknown"],
    "core.hunt": ["Hunted"],
    "core.options": ["Options"],
    "core.results": ["Checked", "Clicked", "Draft", "Minted", "Pinned", "Pressed"],
    "core.review": ["Finding", "Reviewed"],
    "core.trace": ["Event", "Trace"],
    "inputs.requests": ["Change"],
    "project.kept.results": ["KeptClaim", "Retired"],
    "api.review": ["Review"],
    "talk.live.door": ["Door"],
    "talk.live.results": ["Turn"],
    "world": ["World"],
}

if not TYPE_CHECKING:  # A type checker that saw `__getattr__` would accept any name at all.
    __all__ = ["emit", *(name for names in _EXPORTS.values() for name in names)]

    def __getattr__(name: str) -> object:
        """Import and return an exported name on first use, or raise `AttributeError`."""
        if name == "emit":
            return import_module("physics.carriers.emit")
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"physics.{module}"), name)
        raise AttributeError(f"module 'physics' has no attribute {name!r}")
