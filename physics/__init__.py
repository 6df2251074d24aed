"""A ratchet for code and prompts.

`Workspace` is the API; everything else here is what it takes, returns or raises. `docs/api.md`
says what is supported. Names are imported on first use, because every worker and every command
starts by importing this package.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from physics.carriers import emit as emit
    from physics.commands.live.door import Door as Door
    from physics.commands.play.playing import Play as Play
    from physics.commands.reviewing import Review as Review
    from physics.commands.tightening import Tightened as Tightened
    from physics.commands.workspace import Workspace as Workspace
    from physics.data.bugs import KeptClaim as KeptClaim
    from physics.data.bugs import Retired as Retired
    from physics.data.candidate import Candidate as Candidate
    from physics.data.delta import Delta as Delta
    from physics.data.errors import PhysicsError as PhysicsError
    from physics.data.errors import Refusal as Refusal
    from physics.data.errors import Unknown as Unknown
    from physics.data.hunt import Hunted as Hunted
    from physics.data.loop import Goal as Goal
    from physics.data.loop import Looped as Looped
    from physics.data.loop import Round as Round
    from physics.data.options import Options as Options
    from physics.data.play import Recording as Recording
    from physics.data.play import Step as Step
    from physics.data.results import Checked as Checked
    from physics.data.results import Clicked as Clicked
    from physics.data.results import Draft as Draft
    from physics.data.results import Minted as Minted
    from physics.data.results import Pressed as Pressed
    from physics.data.review import Finding as Finding
    from physics.data.review import Reviewed as Reviewed
    from physics.data.trace import Event as Event
    from physics.data.trace import Trace as Trace
    from physics.data.turn import Turn as Turn
    from physics.inputs.requests import Change as Change
    from physics.inputs.requests import Setups as Setups
    from physics.world import World as World

_EXPORTS = {
    "commands.live.door": ["Door"],
    "commands.play.playing": ["Play"],
    "commands.reviewing": ["Review"],
    "commands.tightening": ["Tightened"],
    "commands.workspace": ["Workspace"],
    "data.bugs": ["KeptClaim", "Retired"],
    "data.candidate": ["Candidate"],
    "data.delta": ["Delta"],
    "data.errors": ["PhysicsError", "Refusal", "Unknown"],
    "data.hunt": ["Hunted"],
    "data.loop": ["Goal", "Looped", "Round"],
    "data.options": ["Options"],
    "data.play": ["Recording", "Step"],
    "data.results": ["Checked", "Clicked", "Draft", "Minted", "Pressed"],
    "data.review": ["Finding", "Reviewed"],
    "data.trace": ["Event", "Trace"],
    "data.turn": ["Turn"],
    "inputs.requests": ["Change", "Setups"],
    "world": ["World"],
}

_FORMER_NAMES = {
    "play.session": "commands.play.playing",
    "play": "commands.play",
    "live": "commands.live",
    "workspace": "commands.workspace",
    "bundles": "inputs",
    "model": "data",
}
"""Released programs and pickles may name an export by the module that it was in then."""


class _FormerNames:
    """A finder and loader that answers a former name with the module itself."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        for old, new in _FORMER_NAMES.items():
            if f"{name}.".startswith(f"physics.{old}."):
                module = import_module(name.replace(old, new, 1))
                return ModuleSpec(name, self, loader_state=module)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None, "it was made from one"
        sys.modules[module.__name__] = module.__spec__.loader_state


if not TYPE_CHECKING:  # or a type checker would accept any name at all
    __all__ = ["emit", *(name for names in _EXPORTS.values() for name in names)]
    sys.meta_path.insert(0, _FormerNames())

    def __getattr__(name: str) -> object:
        if name == "emit":
            return import_module("physics.carriers.emit")
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"physics.{module}"), name)
        raise AttributeError(f"module 'physics' has no attribute {name!r}")
