"""What `physics retire` reports: the kept claims, and the mutants that only they catch."""

from dataclasses import asdict, dataclass

from physics.core.encoding import Json
from physics.core.results import Clicked


@dataclass(frozen=True)
class MutantDiff:
    """A mutant as a user is shown it."""

    path: str
    line: int
    diff: str
    """The removed lines come first, each after `-`, and then the added ones, each after `+`."""


@dataclass(frozen=True)
class KeptClaim:
    """An earlier version of a test, which is no longer among the current tests and still runs."""

    id: str
    name: str
    catches: MutantDiff | None
    """This is a mutant that it catches and no current test does, if one was found."""
    tried: int
    untried: int
    """There was no time for so many of the mutants in the lines that it runs."""

    @property
    def is_covered(self) -> bool:
        """Return whether, as far as mutants can show, the current tests catch all that it does."""
        return bool(self.tried) and not (self.catches or self.untried)

    def to_json(self) -> Json:
        """Return the claim as `--json` prints it."""
        return asdict(self) | {"covered": self.is_covered}


@dataclass(frozen=True)
class Retired:
    """The outcome of the click that retires some kept claims."""

    clicked: Clicked
    ids: tuple[str, ...]
    digest: str | None
    """`check --allow-deaths` takes this digest of the deaths."""

    def to_json(self) -> Json:
        """Return the outcome as `--json` prints it."""
        return {**self.clicked.to_json(), "retired": list(self.ids), "deaths_digest": self.digest}
