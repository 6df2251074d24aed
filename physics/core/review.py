"""What a review saw: deltas and notes, each with a witness."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum

from physics.core.encoding import Json
from physics.core.errors import Exit
from physics.core.ids import SHORT_DIGITS, hash_value


class Rule(StrEnum):
    """What a finding cites, in the order in which they are looked for."""

    EARLIER_TESTS = "earlier-tests"
    TESTS_PASS = "tests-pass"
    PLAYS_FAIR = "plays-fair"
    CAN_FAIL = "can-fail"
    KEEPS_TEETH = "keeps-teeth"
    NOTICED = "noticed"


SAYS: dict[str, str] = {
    Rule.EARLIER_TESTS: "Each test that passed at the base passes on the new source.",
    Rule.TESTS_PASS: "Each new or edited test passes.",
    Rule.PLAYS_FAIR: "The source neither senses its tests nor changes how they run.",
    Rule.CAN_FAIL: "Each new or edited test depends on what the code that it calls returns.",
    Rule.KEEPS_TEETH: "The tests catch each planted bug that the base's tests catch.",
    Rule.NOTICED: "Some test notices a bug in each changed line.",
}


def names_a_finding(pattern: str) -> bool:
    """Whether a kill is aimed at what a click holds a change to, and so at no test."""
    return pattern.startswith((f"{Rule.CAN_FAIL}:", f"{Rule.PLAYS_FAIR}:"))


def finding_id(rule: Rule, *subject: str) -> str:
    """Known before the evidence is, and the same whichever witness is found."""
    return hash_value("finding", [str(rule), *subject])


@dataclass(frozen=True)
class Finding:
    id: str
    cites: Rule
    test: str | None
    path: str
    line: int
    detail: str
    """One sentence."""
    witness: str
    is_a_note: bool = False

    @property
    def label(self) -> str:
        """What a death calls it."""
        return f"{self.cites}:{self.id[: 2 * SHORT_DIGITS]}"

    def to_json(self) -> Json:
        return {key: value for key, value in asdict(self).items() if key != "is_a_note"}


@dataclass(frozen=True)
class Unchecked:
    """Something that should have run and did not. It makes the outcome unknown."""

    cause: str
    remedy: str
    """The one step that ends it."""
    tests: tuple[str, ...] = ()
    """The tests or files that it concerns."""

    def to_json(self) -> Json:
        return {"cause": self.cause, "remedy": self.remedy, "tests": list(self.tests)}

    def __str__(self) -> str:
        return f"unknown: {self.cause}\n  {self.remedy}"


def digest_of(findings: Iterable[Finding]) -> str | None:
    ids = sorted({finding.id for finding in findings})
    return hash_value("findings", ids) if ids else None


def is_allowed(findings: Iterable[Finding], given: str | None) -> bool:
    """A short prefix could be met by chance."""
    digest = digest_of(findings) or ""
    return bool(given and len(given) >= 2 * SHORT_DIGITS and digest.startswith(given))


@dataclass(frozen=True)
class Reviewed:
    base: str
    """As it was named."""
    commit: str
    """The merge base."""
    folder: str
    """Where the project is in its repository: empty, or a path that ends in a slash."""
    deltas: Sequence[Finding] = ()
    notes: Sequence[Finding] = ()
    messages: Sequence[str] = ()
    """What a reader should know of the run itself."""
    tests: int = 0
    """How many passed."""
    tried: int = 0
    untried: int = 0
    """Planted bugs."""
    unknown: Sequence[Unchecked] = ()
    strict: bool = False
    allow: str | None = None

    @property
    def is_unknown(self) -> bool:
        return bool(self.unknown)

    @property
    def counted(self) -> list[Finding]:
        """Those that the exit code and the digest are about."""
        return [*self.deltas, *(self.notes if self.strict else ())]

    @property
    def digest(self) -> str | None:
        return digest_of(self.counted)

    @property
    def is_allowed(self) -> bool:
        return is_allowed(self.counted, self.allow)

    @property
    def exit(self) -> Exit:
        if self.counted and not self.is_allowed:
            return Exit.RED
        return Exit.UNKNOWN if self.is_unknown else Exit.DONE

    def to_json(self) -> Json:
        return {
            "base": self.base,
            "commit": self.commit,
            "deltas": [each.to_json() for each in self.deltas],
            "notes": [each.to_json() for each in self.notes],
            "messages": list(self.messages),
            "tests": self.tests,
            "tried": self.tried,
            "untried": self.untried,
            "unknown": [each.to_json() for each in self.unknown],
            "digest": self.digest,
            "allowed": self.is_allowed,
        }
