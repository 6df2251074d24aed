"""The benchmark's cases, which `cases/` holds in one file for each clone of a public project.

The files hold none of those projects' source: an edit is a range of bytes and its new text, and a
regression is the id of a commit. A model wrote the slips, the refactors and the witnesses.
"""

from enum import StrEnum
from pathlib import Path
from typing import Self

import yaml
from pydantic import BaseModel, model_validator

from physics.runners.mutants import Edit

CASES = Path(__file__).with_name("cases")


class Use(StrEnum):
    """Whether the search was tuned on a project, or is only measured on it."""

    TUNING = "tuning"
    HELD_OUT = "held-out"


class Kind(StrEnum):
    """Where a change came from. The project's suite passes with every one."""

    MUTANT = "mutant"
    """A mechanical edit, from a random sample of the whole source."""
    SLIP = "slip"
    """A mistake of the kind that a hurried refactor makes."""
    REGRESSION = "regression"
    """A real commit, which broke something that a later commit mended."""
    REFACTOR = "refactor"
    """An edit that preserves behaviour, so that any objection to it is a false alarm."""


class Case(BaseModel, extra="forbid", frozen=True):
    """One change to a project."""

    name: str
    kind: Kind
    edits: tuple[Edit, ...] = ()
    commit: str = ""
    """This is a regression's guilty commit, which is compared with its first parent."""
    mended_by: str = ""
    witness: str = ""
    """The last line of this code behaves differently after the change."""

    @model_validator(mode="after")
    def _has_the_fields_of_its_kind(self) -> Self:
        """Refuse a case that lacks a field which its kind needs, or has one that it cannot use."""
        needed = {"commit", "mended_by"} if self.kind == Kind.REGRESSION else {"edits"}
        if self.kind != Kind.REFACTOR:
            needed.add("witness")
        given = {key for key in ("edits", "commit", "mended_by", "witness") if getattr(self, key)}
        if given != needed:
            raise ValueError(f"{self.name} needs {sorted(needed)}, and has {sorted(given)}")
        return self


class Project(BaseModel, extra="forbid", frozen=True):
    """A public project and its cases."""

    name: str
    """The file of cases has this name, and so has the folder of the clone."""
    repository: str
    commit: str = ""
    """Edits apply to this commit. A project with only regressions needs none."""
    use: Use
    application: bool = False
    cases: tuple[Case, ...]


def read_projects(folder: Path = CASES) -> list[Project]:
    """Return every project that has a file of cases in a folder, in order of name."""
    return [
        Project(name=file.stem, **yaml.safe_load(file.read_bytes()))
        for file in sorted(folder.glob("*.yaml"))
    ]
