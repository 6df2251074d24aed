"""The one shape that every report has."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..profiles import Profile

Document = dict[str, Any]


@dataclass(frozen=True)
class Report:
    """What one gate found. It passes if it lists no fault."""

    name: str
    faults: list[str]
    figures: dict[str, float]
    """Obligations compare these with their floors. A figure that was not measured is left out."""
    details: Document = field(default_factory=dict)

    def write(self, out: Path, profile: Profile) -> None:
        """Write the report as JSON in `out`, labelled with the profile that it comes from."""
        head = {"report": self.name, **labels(profile), "passed": not self.faults}
        body = {"faults": self.faults, "figures": self.figures, **self.details}
        write_json(out / artifact_of(self.name), head | body)


def artifact_of(name: str) -> str:
    """Return the name of a report's file."""
    return f"{name.replace('-', '_')}_report.json"


def labels(profile: Profile) -> Document:
    """Return the labels on every report, which stop an advisory run passing for acceptance."""
    standing = "advisory" if profile.plan.advisory else "acceptance"
    return {"profile": profile.name, "standing": standing}


def write_json(path: Path, document: Document) -> None:
    """Write a document to a file as indented JSON."""
    path.write_text(json.dumps(document, indent=2) + "\n", "utf-8")
