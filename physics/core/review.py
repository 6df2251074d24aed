"""The result of a review: its findings, each with a witness, and the rules that they cite."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum

from physics.core.causes import grouped
from physics.core.difference_text import search_as_json, title_of, witness_of
from physics.core.differences import Difference, Searched
from physics.core.encoding import Json
from physics.core.errors import Exit
from physics.core.ids import SHORT_DIGITS, hash_value
from physics.core.renames import Rename


class Rule(StrEnum):
    """The rules that a finding can cite, in the order in which they are checked."""

    EARLIER_TESTS = "earlier-tests"
    TESTS_PASS = "tests-pass"
    PLAYS_FAIR = "plays-fair"
    CAN_FAIL = "can-fail"
    KEEPS_TEETH = "keeps-teeth"
    NOTICED = "noticed"
    BEHAVES_THE_SAME = "behaves-the-same"


SAYS: dict[str, str] = {
    Rule.EARLIER_TESTS: "Each test that passed at the base passes on the new source.",
    Rule.TESTS_PASS: "Each new or edited test passes.",
    Rule.PLAYS_FAIR: "The source neither senses its tests nor changes how they run.",
    Rule.CAN_FAIL: "Each new or edited test depends on what the code that it calls returns.",
    Rule.KEEPS_TEETH: "The tests catch each planted bug that the base's tests catch.",
    Rule.NOTICED: "Some test notices a bug in each changed line.",
    Rule.BEHAVES_THE_SAME: "Each use of the public names does what it did at the base.",
}


def names_a_finding(pattern: str) -> bool:
    """Return whether a kill's pattern is for a `can-fail` or `plays-fair` finding, not a test."""
    return pattern.startswith((f"{Rule.CAN_FAIL}:", f"{Rule.PLAYS_FAIR}:"))


def finding_id(rule: Rule, *subject: str) -> str:
    """Return the id of a finding from its rule and subject.

    The id is known before any evidence is, and is the same whichever witness is found.
    """
    return hash_value("finding", [str(rule), *subject])


@dataclass(frozen=True)
class Finding:
    """One place where a change breaks a rule of a review, with a witness that shows it."""

    id: str
    cites: Rule
    test: str | None
    path: str
    line: int
    detail: str
    """This says what is wrong, in one sentence."""
    witness: str
    is_a_note: bool = False
    cause: str = field(default="", compare=False)
    """Failing tests have the same id here if they have one cause. Other findings have none."""
    brief: str = field(default="", compare=False)
    """This witness stands for all the findings with that cause, and names their tests."""

    @property
    def label(self) -> str:
        """Return the label by which a kill or a death refers to the finding."""
        return f"{self.cites}:{self.id[: 2 * SHORT_DIGITS]}"

    def to_json(self) -> Json:
        """Return the finding as `--json` prints it, in a list of either deltas or notes."""
        hidden = ("is_a_note", "brief")
        return {key: value for key, value in asdict(self).items() if key not in hidden}


def finding_of(difference: Difference, *, is_a_note: bool = False) -> Finding:
    """Return a difference as a finding that has the same id."""
    return Finding(
        difference.id,
        Rule.BEHAVES_THE_SAME,
        None,
        difference.path,
        difference.line,
        title_of(difference, is_a_delta=not is_a_note),
        witness_of(difference),
        is_a_note,
    )


@dataclass(frozen=True)
class IncompleteCheck:
    """A check that should have run and did not, which makes the outcome unknown."""

    cause: str
    remedy: str
    """This is the one step that lets the check run."""
    tests: tuple[str, ...] = ()
    """These tests or files are affected."""

    def to_json(self) -> Json:
        """Return the cause, the remedy and the tests, as `--json` prints them."""
        return {"cause": self.cause, "remedy": self.remedy, "tests": list(self.tests)}

    def __str__(self) -> str:
        """Return `unknown:` and the cause, with the remedy on the next line."""
        return f"unknown: {self.cause}\n  {self.remedy}"


def one_for_each_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings, less those whose cause an earlier one has."""
    groups = grouped(enumerate(findings), lambda pair: pair[1].cause or pair[0])
    return [group[0][1] for group in groups]


def digest_of(findings: Iterable[Finding]) -> str | None:
    """Return the digest with which a person accepts these findings, or None if there are none."""
    ids = sorted({finding.id for finding in findings})
    return hash_value("findings", ids) if ids else None


def is_allowed(findings: Iterable[Finding], given: str | None) -> bool:
    """Return whether `given` is the findings' digest, or a long enough prefix of it.

    A short prefix is not accepted, because it could match by chance.
    """
    digest = digest_of(findings) or ""
    return bool(given and len(given) >= 2 * SHORT_DIGITS and digest.startswith(given))


@dataclass(frozen=True)
class Reviewed:
    """The result of reviewing a project's changes since a base revision."""

    base: str
    """This is the base revision, as the caller named it."""
    commit: str
    """This is the merge base."""
    folder: str
    """This is the project's path in its repository. It is empty, or ends in a slash."""
    deltas: Sequence[Finding] = ()
    notes: Sequence[Finding] = ()
    messages: Sequence[str] = ()
    """These tell the reader about the run itself."""
    tests: int = 0
    """This many tests passed."""
    tried: int = 0
    """This many mutants were run."""
    untried: int = 0
    """This many mutants were not run."""
    unknown: Sequence[IncompleteCheck] = ()
    renamed: Sequence[Rename] = ()
    """The change has renamed or moved these parts of the source."""
    strict: bool = False
    allow: str | None = None
    searched: Searched = field(default_factory=Searched)
    """This is the outcome of the search for differences, which is empty if there was none."""

    @property
    def differences(self) -> Sequence[Difference]:
        """Return the uses on which the change and its base behave differently."""
        return self.searched.differences

    @property
    def is_unknown(self) -> bool:
        """Return whether anything that should have run did not."""
        return bool(self.unknown)

    @property
    def counted(self) -> list[Finding]:
        """Return the findings that decide the exit code: the deltas, and the notes if `strict`."""
        return [*self.deltas, *(self.notes if self.strict else ())]

    @property
    def digest(self) -> str | None:
        """Return the digest that `--allow` takes to accept the counted findings, if any."""
        return digest_of(self.counted)

    @property
    def is_allowed(self) -> bool:
        """Return whether `allow` holds the digest of the findings that would fail the review."""
        return is_allowed(self.counted, self.allow)

    @property
    def exit(self) -> Exit:
        """Return the exit code. A finding that is not allowed outranks an unknown outcome."""
        if self.counted and not self.is_allowed:
            return Exit.RED
        return Exit.UNKNOWN if self.is_unknown else Exit.DONE

    def to_json(self) -> Json:
        """Return the review as `--json` prints it."""
        return {
            "base": self.base,
            "commit": self.commit,
            "deltas": [delta.to_json() for delta in self.deltas],
            "notes": [note.to_json() for note in self.notes],
            "messages": list(self.messages),
            "tests": self.tests,
            "tried": self.tried,
            "untried": self.untried,
            "unknown": [gap.to_json() for gap in self.unknown],
            "renamed": [rename.to_json() for rename in self.renamed],
            **search_as_json(self.searched),
            "digest": self.digest,
            "allowed": self.is_allowed,
        }
