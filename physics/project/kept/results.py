"""Planted bugs as people are shown them, and what they say of kept claims."""

from dataclasses import asdict, dataclass

from physics.core.encoding import Json
from physics.core.results import Clicked


@dataclass(frozen=True)
class MutantDiff:
    path: str
    line: int
    diff: str
    """The lines that go, each after `-`, then those that come, each after `+`."""


@dataclass(frozen=True)
class KeptClaim:
    """One version of a test, which has left the tree."""

    id: str
    name: str
    catches: MutantDiff | None
    """A bug that it catches, and that no test in the tree does."""
    tried: int
    untried: int
    """Bugs in the lines that it runs, for which there was no time."""

    @property
    def is_covered(self) -> bool:
        """As far as planted bugs can show, the tree's tests catch all that it does."""
        return bool(self.tried) and not (self.catches or self.untried)

    def to_json(self) -> Json:
        return asdict(self) | {"covered": self.is_covered}


@dataclass(frozen=True)
class Retired:
    clicked: Clicked
    ids: tuple[str, ...]
    digest: str | None
    """Of the deaths, for `check --allow-deaths`. None if the click gave no sha."""

    def to_json(self) -> Json:
        return {**self.clicked.to_json(), "retired": list(self.ids), "deaths_digest": self.digest}
