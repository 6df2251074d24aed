"""What can die, and when a candidate would be the death of it.

A term is a claim, a name, a setting or another of `kinds.py`. Adding and tightening are free; a
candidate that falls short of a live term must declare its death.
"""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from physics.claims.kinds import KINDS, SETTING, kind_labelled, kind_of
from physics.claims.kinds import WORLD as WORLD
from physics.data.candidate import Candidate, Kill
from physics.data.encoding import Json
from physics.data.errors import BLANK, Command, Refusal
from physics.data.state import Term
from physics.data.words import count, some
from physics.storage.layout import ASIDE, PROJECT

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
    terms: tuple[Term, ...]
    how: str


def held_by(candidate: Candidate) -> list[Term]:
    """All that its files state: not its worlds or its tests, which take a worker to find."""
    return [term for kind in KINDS for term in kind.held(candidate)]


def births(candidate: Candidate, live: Iterable[Term], origin: str) -> list[Term]:
    """What a click of this candidate brings to life."""
    alive = {Term(term.label, term.value).id for term in live}
    borne = (term for kind in KINDS for term in kind.bears(candidate))
    return [Term(term.label, term.value, origin) for term in borne if term.id not in alive]


def unmet(candidate: Candidate, live: Iterable[Term]) -> list[Unmet]:
    """All but those that take a worker to find."""
    held: dict[str, list[Json]] = {}
    for term in held_by(candidate):
        held.setdefault(term.label, []).append(term.value)
    lacking: dict[str, list[Term]] = {}
    for term in live:
        kind = kind_of(term)
        if kind.needs_a_worker(candidate.bundle):
            continue
        if not any(kind.meets(term.value, new) for new in held.get(term.label, ())):
            lacking.setdefault(term.label, []).append(term)
    return [
        Unmet(label, tuple(terms), kind_of(terms[-1]).how(terms[-1], held.get(label, [None])[0]))
        for label, terms in sorted(lacking.items())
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
    return f"Did you mean {some(map(repr, meant[close[0]]), 3)}?" if close else ""


def require_declared(
    candidate: Candidate, lacking: Sequence[Unmet], places: Mapping[str, str]
) -> None:
    """Refuse a candidate that would kill anything in silence."""
    undeclared = [each for each in lacking if not kill_for(each.label, candidate.kills)]
    if not undeclared:
        return
    silent = [
        SilentDeath(each.label, where(each.terms[0], candidate.place, places), each.how)
        for each in undeclared
    ]
    lines = [f"{each.place}: {each.how}." for each in silent]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"… and {len(lines) - MOST_LISTED} more."]
    it = "it" if len(undeclared) == 1 else "them"
    ways = (kind_of(each.terms[0]).to_keep(candidate.bundle) for each in undeclared)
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


def require_aimed(candidate: Candidate, lacking: Sequence[Unmet], live: Sequence[Term]) -> None:
    """Refuse a kill that hits nothing: it is a slip, and its reason would be lost."""
    targets = [each.label for each in lacking]
    targets += [term.label for term in live if kind_of(term).is_always_a_target]
    labels = [term.label for term in live if not kind_of(term).ends_by_revival]
    for kill in candidate.kills:
        if any(kill_for(label, [kill]) for label in targets):
            continue
        if held := [term.label for term in live if kill_for(term.label, [kill])]:
            cause = f"--kill {kill.pattern} matches {count(len(set(held)), 'term')} still held."
            raise Refusal(cause, "Remove or change what should die in the bundle, or drop --kill.")
        hint = nearest_label(kill.pattern, [*targets, *labels]) or "Drop --kill."
        raise Refusal(f"--kill {kill.pattern} matches nothing that is live.", hint)


def where(term: Term, place: str, places: Mapping[str, str]) -> str:
    """The file, and the line if it is known, in which a term is or was written."""
    return kind_of(term).where(term.label, ASIDE if place == PROJECT else place, places)
