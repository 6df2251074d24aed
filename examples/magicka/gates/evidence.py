"""Click a bundle on a profile, and read its contacts back from the record."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from physics import Options, Refusal, Setups, Workspace
from physics.core.results import Clicked

from ..derived import derive
from ..profiles import Profile, Setup
from ..speed import Stopwatch
from ..workspaces import make_workspace


@dataclass(frozen=True)
class Contact:
    """One recorded run of the engine."""

    scenario: str
    setup: Setup
    trace: str
    out: Any

    @property
    def records_asked(self) -> int:
        """Return how many records the setup asks for.

        A range asks for every variant of each execution, and a cast for one record.
        """
        variants = len(derive().layout.VARIANTS)
        return variants * int(self.setup["count"]) if "count" in self.setup else 1

    @property
    def records_run(self) -> int:
        """Return how many records the engine says that it made."""
        if not isinstance(self.out, dict):
            return 0
        records = self.out.get("records", int("events" in self.out))
        return records if isinstance(records, int) else 0


@dataclass(frozen=True)
class Evidence:
    """All that the reports on one candidate are computed from."""

    profile: Profile
    workspace: Workspace
    clicked: Clicked
    contacts: list[Contact]
    time: dict[str, float]

    def on(self, setups: list[Setup]) -> list[Contact]:
        """Return the contacts that were recorded on some of the setups."""
        return [contact for contact in self.contacts if contact.setup in setups]


def gather(bundle: Path, profile: Profile, folder: Path, options: Options) -> Evidence:
    """Press the whole profile in a new workspace, which stays in `folder` for anyone to audit."""
    stopwatch = Stopwatch()
    workspace = make_workspace(folder, bundle, profile.setups)
    (clicked,) = workspace.click(options=options)
    time = stopwatch.read()
    contacts = list(recorded_contacts(workspace, clicked.pressed.candidate.id, profile.setups))
    return Evidence(profile, workspace, clicked, contacts, time)


def recorded_contacts(
    workspace: Workspace, candidate: str, setups: list[Setup]
) -> Iterator[Contact]:
    """Yield the candidate's contact on each setup, leaving out those that it never met."""
    for setup, scenario in zip(setups, Setups(setups).subjects(), strict=True):
        with suppress(Refusal):
            trace = workspace.show(candidate, scenario=scenario.id)
            yield Contact(scenario.id, setup, trace["id"], trace["out"])
