"""Commitments: which ones a candidate meets, and which would die if it clicked.

A commitment is a claim, a name, a setting or another of the kinds in `kinds.py`. Adding and
tightening are free. A candidate that does not meet a live commitment must declare its death.
"""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase

from physics.core.candidate import Candidate, Kill
from physics.core.claims.kinds import KINDS, SETTING, kind_of, kind_of_label
from physics.core.claims.kinds import WORLD as WORLD
from physics.core.encoding import Json
from physics.core.errors import BLANK, Command, Refusal
from physics.core.state import Commitment
from physics.core.storage.layout import PROJECT, PROJECT_WORKSPACE
from physics.core.words import abbreviate_list, pluralize

MOST_LISTED = 20
FILES_LISTED = 3

BROKEN = "broken:"
"""After this prefix, a kill's pattern takes only the tests that the change breaks, and no other."""


@dataclass(frozen=True)
class SilentDeath:
    """An unmet commitment that no kill declares: where it is written, and why it would die."""

    label: str
    place: str
    how: str


class Undeclared(Refusal):
    """A candidate would kill a commitment without declaring it.

    The remedy ends with the click that declares the deaths.
    """

    def __init__(
        self, cause: str, *way_out: str | Command, unmet: Sequence[SilentDeath] = ()
    ) -> None:
        """Take the cause, the pieces of the remedy, and the deaths that no kill declares."""
        super().__init__(cause, *way_out)
        self.unmet = tuple(unmet)

    def to_json(self) -> Json:
        """Return the refusal, with the first few undeclared deaths and their total count."""
        listed = [asdict(death) for death in self.unmet[:MOST_LISTED]]
        return {**super().to_json(), "unmet": listed, "unmet_count": len(self.unmet)}


@dataclass(frozen=True)
class Unmet:
    """The live commitments of one label that a candidate does not meet, with the reason."""

    label: str
    commitments: tuple[Commitment, ...]
    reason: str
    failures: Mapping[str, str] = field(default_factory=dict, compare=False)
    """For a test, this has how each version fails on the new source, or "" if it passes.

    The keys are the versions' identities, or the test's name if it never became a claim.
    """


def stated_by(candidate: Candidate) -> list[Commitment]:
    """Return the commitments that a candidate's files state.

    Its worlds and its tests are not among them, because finding those takes a worker.
    """
    return [commitment for kind in KINDS for commitment in kind.stated(candidate)]


def births(candidate: Candidate, live: Iterable[Commitment], origin: str) -> list[Commitment]:
    """Return the commitments that a click of this candidate would add to the live ones."""
    alive = {Commitment(commitment.label, commitment.value).id for commitment in live}
    stated = (commitment for kind in KINDS for commitment in kind.births(candidate))
    return [
        Commitment(commitment.label, commitment.value, origin)
        for commitment in stated
        if commitment.id not in alive
    ]


def unmet(candidate: Candidate, live: Iterable[Commitment]) -> list[Unmet]:
    """Return the live commitments that a candidate's files do not meet, grouped by label.

    Kinds that take a worker to check, such as worlds and tests, are skipped.
    """
    held: dict[str, list[Json]] = {}
    for commitment in stated_by(candidate):
        held.setdefault(commitment.label, []).append(commitment.value)
    unmet_by_label: dict[str, list[Commitment]] = {}
    for commitment in live:
        kind = kind_of(commitment)
        if kind.needs_a_worker(candidate.bundle):
            continue
        if not any(kind.meets(commitment.value, new) for new in held.get(commitment.label, ())):
            unmet_by_label.setdefault(commitment.label, []).append(commitment)
    found = []
    for label, commitments in sorted(unmet_by_label.items()):
        latest = commitments[-1]
        new_value = held[label][0] if label in held else None
        found.append(
            Unmet(label, tuple(commitments), kind_of(latest).explain_unmet(latest, new_value))
        )
    return found


def kill_for(label: str, kills: Sequence[Kill]) -> Kill | None:
    """Return the kill that declares a label's death, or None. An exact name outranks a glob."""
    spellings = kind_of_label(label).spellings(label)
    exact = (kill for kill in kills if kill.pattern in spellings)
    by_glob = (kill for kill in kills if _matches(kill.pattern, label, spellings))
    return next(exact, None) or next(by_glob, None)


def _matches(pattern: str, label: str, spellings: Sequence[str]) -> bool:
    """Return whether a pattern matches some spelling of a label. `BROKEN` matches only tests."""
    if pattern.startswith(BROKEN) and "::" in label:
        pattern = pattern.removeprefix(BROKEN)
    return any(name == pattern or fnmatchcase(name, pattern) for name in spellings)


def nearest_label(pattern: str, labels: Iterable[str]) -> str:
    """Return a sentence that suggests the label closest to a mistyped pattern, or ""."""
    from difflib import get_close_matches

    labels_by_spelling: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        for spelling in {*kind_of_label(label).spellings(label), label.rpartition(":")[2]}:
            labels_by_spelling.setdefault(spelling, []).append(label)
    claims = [
        word for word, owners in labels_by_spelling.items() if not owners[0].startswith(SETTING)
    ]
    close = get_close_matches(pattern, labels_by_spelling, 1) or get_close_matches(
        pattern, claims, 1, 0
    )
    return (
        f"Did you mean {abbreviate_list(map(repr, labels_by_spelling[close[0]]), 3)}?"
        if close
        else ""
    )


def require_declared(
    candidate: Candidate, dying: Sequence[Unmet], places: Mapping[str, str]
) -> None:
    """Raise `Undeclared` unless the candidate declares a kill for each label that would die.

    `places` gives the file and line of each label, where known, for the message.
    """
    undeclared = [death for death in dying if not kill_for(death.label, candidate.kills)]
    if not undeclared:
        return
    silent = [
        SilentDeath(
            death.label, location_of(death.commitments[0], candidate.place, places), death.reason
        )
        for death in undeclared
    ]
    lines = [f"{death.place}: {death.how}." for death in silent]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"… and {len(lines) - MOST_LISTED} more."]
    it = "it" if len(undeclared) == 1 else "them"
    ways = (kind_of(death.commitments[0]).advice_to_keep(candidate.bundle) for death in undeclared)
    keep = next(filter(None, ways), "undo that change")
    patterns = [kill.pattern for kill in candidate.kills]
    patterns += _kill_patterns([death.label for death in undeclared], MOST_LISTED)
    click = Command("click", options={"kill": patterns, "why": BLANK})
    choice = f"To keep {it}, {keep}. To let {it} die on the record:\n  "
    raise Undeclared("\n".join(lines), choice, click, unmet=silent)


def kill_flags(labels: Sequence[str], most: int = MOST_LISTED) -> str:
    """Return the `--kill` options that declare these deaths, quoted for a shell.

    Up to `most` tests are named one by one.
    """
    return " ".join(f"--kill {shlex.quote(pattern)}" for pattern in _kill_patterns(labels, most))


def _kill_patterns(labels: Sequence[str], most: int) -> Sequence[str]:
    """Return `--kill` patterns for the labels: the labels themselves, unless there are many tests.

    More than `most` tests become `broken:FILE` for each of a few files, or else `broken:*`. Unlike
    a plain glob, neither can take a test that the change does not break.
    """
    tests = [label for label in labels if "::" in label]
    if len(tests) <= most:
        return labels
    files = list(dict.fromkeys(label.partition("::")[0] for label in tests))
    patterns = [BROKEN + file for file in (files if len(files) <= FILES_LISTED else ["*"])]
    return [*(label for label in labels if "::" not in label), *patterns]


def kill_targets_are_known(candidate: Candidate) -> bool:
    """Return whether every label that the candidate's kills could hit is known with no worker."""
    return not any(kind.is_named_by_a_worker(candidate.bundle) for kind in KINDS)


def require_kills_match(
    candidate: Candidate, dying: Sequence[Unmet], live: Sequence[Commitment]
) -> None:
    """Refuse a kill that matches nothing that could die, since its reason would be lost."""
    targets = [death.label for death in dying]
    targets += [commitment.label for commitment in live if kind_of(commitment).is_always_a_target]
    labels = [commitment.label for commitment in live if not kind_of(commitment).ends_by_revival]
    for kill in candidate.kills:
        if any(kill_for(label, [kill]) for label in targets):
            continue
        if kill.pattern.startswith(BROKEN):
            cause = f"--kill {kill.pattern} matches no test that this change breaks."
            raise Refusal(cause, "Drop --kill.")
        if held := [commitment.label for commitment in live if kill_for(commitment.label, [kill])]:
            matches = pluralize(len(set(held)), "commitment")
            cause = f"--kill {kill.pattern} matches {matches} that the bundle still meets."
            raise Refusal(cause, "Remove or change what should die in the bundle, or drop --kill.")
        hint = nearest_label(kill.pattern, [*targets, *labels]) or "Drop --kill."
        raise Refusal(f"--kill {kill.pattern} matches nothing that is live.", hint)


def location_of(commitment: Commitment, place: str, places: Mapping[str, str]) -> str:
    """Return the file, with the line if it is known, in which a commitment is or was written.

    `place` is the bundle's folder, and `places` gives the file and line of each label that it has.
    """
    return kind_of(commitment).location(
        commitment.label, PROJECT_WORKSPACE if place == PROJECT else place, places
    )
