"""What can die, and when a candidate would be the death of it.

A term is a claim, a name, a setting or another of `kinds.py`. Adding and tightening are free; a
candidate that falls short of a live term must declare its death.
"""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from physics.core.candidate import Candidate, Kill
from physics.core.claims.kinds import KINDS, SETTING, kind_labelled, kind_of
from physics.core.claims.kinds import WORLD as WORLD
from physics.core.encoding import Json
from physics.core.errors import BLANK, Command, Refusal
from physics.core.state import Commitment
from physics.core.storage.layout import ASIDE, PROJECT
from physics.core.words import count, first_few

MOST_LISTED = 20


@dataclass(frozen=True)
class SilentDeath:
    """An unmet term that no kill declares."""

    label: str
    place: str
    how: str


class Undeclared(Refusal):
    """A candidate would kill something in silence. The way out ends with the click that says so."""

    def __init__(
        self, cause: str, *way_out: str | Command, unmet: Sequence[SilentDeath] = ()
    ) -> None:
        super().__init__(cause, *way_out)
        self.unmet = tuple(unmet)

    def to_json(self) -> Json:
        listed = [asdict(each) for each in self.unmet[:MOST_LISTED]]
        return {**super().to_json(), "unmet": listed, "unmet_count": len(self.unmet)}


@dataclass(frozen=True)
class Unmet:
    """The live terms of one label that a candidate does not hold."""

    label: str
    commitments: tuple[Commitment, ...]
    how: str


def held_by(candidate: Candidate) -> list[Commitment]:
    """All that its files state: not its worlds or its tests, which take a worker to find."""
    return [commitment for kind in KINDS for commitment in kind.held(candidate)]


def births(candidate: Candidate, live: Iterable[Commitment], origin: str) -> list[Commitment]:
    """What a click of this candidate brings to life."""
    alive = {Commitment(commitment.label, commitment.value).id for commitment in live}
    borne = (commitment for kind in KINDS for commitment in kind.bears(candidate))
    return [
        Commitment(commitment.label, commitment.value, origin)
        for commitment in borne
        if commitment.id not in alive
    ]


def unmet(candidate: Candidate, live: Iterable[Commitment]) -> list[Unmet]:
    """All but those that take a worker to find."""
    held: dict[str, list[Json]] = {}
    for commitment in held_by(candidate):
        held.setdefault(commitment.label, []).append(commitment.value)
    lacking: dict[str, list[Commitment]] = {}
    for commitment in live:
        kind = kind_of(commitment)
        if kind.needs_a_worker(candidate.bundle):
            continue
        if not any(kind.meets(commitment.value, new) for new in held.get(commitment.label, ())):
            lacking.setdefault(commitment.label, []).append(commitment)
    return [
        Unmet(
            label,
            tuple(commitments),
            kind_of(commitments[-1]).how(commitments[-1], held.get(label, [None])[0]),
        )
        for label, commitments in sorted(lacking.items())
    ]


def kill_for(label: str, kills: Sequence[Kill]) -> Kill | None:
    spellings = kind_labelled(label).spellings(label)
    exact = (kill for kill in kills if kill.pattern in spellings)
    by_glob = (kill for kill in kills for name in spellings if fnmatchcase(name, kill.pattern))
    return next(exact, None) or next(by_glob, None)


def nearest_label(pattern: str, labels: Iterable[str]) -> str:
    """A sentence that points from a slip to the label that was meant, by any of its spellings."""
    from difflib import get_close_matches

    meant: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        for spelling in {*kind_labelled(label).spellings(label), label.rpartition(":")[2]}:
            meant.setdefault(spelling, []).append(label)
    claims = [word for word, its in meant.items() if not its[0].startswith(SETTING)]
    close = get_close_matches(pattern, meant, 1) or get_close_matches(pattern, claims, 1, 0)
    return f"Did you mean {first_few(map(repr, meant[close[0]]), 3)}?" if close else ""


def require_declared(
    candidate: Candidate, lacking: Sequence[Unmet], places: Mapping[str, str]
) -> None:
    """Refuse a candidate that would kill anything in silence."""
    undeclared = [each for each in lacking if not kill_for(each.label, candidate.kills)]
    if not undeclared:
        return
    silent = [
        SilentDeath(each.label, where(each.commitments[0], candidate.place, places), each.how)
        for each in undeclared
    ]
    lines = [f"{each.place}: {each.how}." for each in silent]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"… and {len(lines) - MOST_LISTED} more."]
    it = "it" if len(undeclared) == 1 else "them"
    ways = (kind_of(each.commitments[0]).to_keep(candidate.bundle) for each in undeclared)
    keep = next(filter(None, ways), "undo that change")
    labels = [*(kill.pattern for kill in candidate.kills), *(each.label for each in undeclared)]
    click = Command("click", options={"kill": _kill_patterns(labels), "why": BLANK})
    choice = f"To keep {it}, {keep}. To let {it} die on the record:\n  "
    raise Undeclared("\n".join(lines), choice, click, unmet=silent)


def kill_flags(labels: Sequence[str]) -> str:
    """The options that declare these deaths, for a shell."""
    return " ".join(f"--kill {shlex.quote(pattern)}" for pattern in _kill_patterns(labels))


def _kill_patterns(labels: Sequence[str]) -> Sequence[str]:
    """Many tests go by their files, or by one glob."""
    for stem in (lambda test: test.partition("::")[0] + "::*", lambda test: "*::*"):
        if len(labels) > MOST_LISTED:
            labels = list(dict.fromkeys(stem(each) if "::" in each else each for each in labels))
    return labels


def can_be_aimed(candidate: Candidate) -> bool:
    """Whether all that its kills could hit is known by name, with no worker."""
    return not any(kind.is_named_by_a_worker(candidate.bundle) for kind in KINDS)


def require_aimed(
    candidate: Candidate, lacking: Sequence[Unmet], live: Sequence[Commitment]
) -> None:
    """Refuse a kill that hits nothing: it is a slip, and its reason would be lost."""
    targets = [each.label for each in lacking]
    targets += [commitment.label for commitment in live if kind_of(commitment).is_always_a_target]
    labels = [commitment.label for commitment in live if not kind_of(commitment).ends_by_revival]
    for kill in candidate.kills:
        if any(kill_for(label, [kill]) for label in targets):
            continue
        if held := [commitment.label for commitment in live if kill_for(commitment.label, [kill])]:
            cause = f"--kill {kill.pattern} matches {count(len(set(held)), 'term')} still held."
            raise Refusal(cause, "Remove or change what should die in the bundle, or drop --kill.")
        hint = nearest_label(kill.pattern, [*targets, *labels]) or "Drop --kill."
        raise Refusal(f"--kill {kill.pattern} matches nothing that is live.", hint)


def where(commitment: Commitment, place: str, places: Mapping[str, str]) -> str:
    """The file, and the line if it is known, in which a term is or was written."""
    return kind_of(commitment).where(commitment.label, ASIDE if place == PROJECT else place, places)
