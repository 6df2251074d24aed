"""What can die, and when a candidate would be the death of it.

A term is a claim, a name, a setting or a world's fixtures. Adding and tightening are free; a
candidate that falls short of a live term must declare its death.
"""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from physics.data.candidate import Candidate, Kill
from physics.data.encoding import Json
from physics.data.errors import Refusal
from physics.data.state import Term
from physics.data.suite import OUT, identity_of
from physics.data.words import count, some
from physics.storage.layout import ASIDE, PROJECT

MOST_LISTED = 20
WORLD = "world:"
HUNT = "setting:hunt."
_CLICK = "\n  physics click "


class Undeclared(Refusal):
    """A candidate would kill something in silence. The hint ends with the command that says so."""

    def with_arguments(self, arguments: str) -> "Undeclared":
        return Undeclared(
            self.cause, self.hint.replace(_CLICK, f"{_CLICK}{arguments}".rstrip() + " ")
        )


@dataclass(frozen=True)
class Unmet:
    """The live terms of one label that a candidate does not hold."""

    label: str
    terms: tuple[Term, ...]
    how: str


def held_by(candidate: Candidate) -> list[Term]:
    """All but its worlds, whose fixtures are known only once they are built."""
    bundle = candidate.bundle
    settings = {
        "bundle": candidate.place,
        "carrier": bundle.carrier,
        "entry": bundle.entry,
        **{f"budgets.{key}": value for key, value in asdict(bundle.budgets).items()},
        **{f"needs.{key}": value for key, value in asdict(bundle.needs).items()},
    }
    del settings["needs.python"]  # a carrier's, which no bundle can write
    if bundle.project:
        settings["project.python"] = bundle.project.python
    if model := bundle.model:  # its name and temperature are the body's, and free to change
        keys = [model.key] if model.key else []
        settings |= {"model.url": model.url, "model.key": keys, "samples": bundle.samples}
    if bundle.redact:
        settings["redact"] = bundle.redact
    if bundle.fresh:
        settings["fresh"] = bundle.fresh
    return [
        *(Term(f"{HUNT}{each.name}", each.digest) for each in bundle.hunt if bundle.fresh),
        *(Term(claim.id, claim.statement) for claim in bundle.claims),
        *(Term(f"name:{n}", kind) for kind, names in asdict(bundle.names).items() for n in names),
        *(Term(f"setting:{key}", value) for key, value in settings.items()),
    ]


def births(candidate: Candidate, live: Iterable[Term], origin: str) -> list[Term]:
    """What a click of this candidate brings to life."""
    alive = {Term(term.label, term.value).id for term in live}
    return [Term(t.label, t.value, origin) for t in held_by(candidate) if t.id not in alive]


def unmet(candidate: Candidate, live: Iterable[Term]) -> list[Unmet]:
    """All but those of worlds and of a project's tests, which take a worker to find."""
    held: dict[str, list[Json]] = {}
    for term in held_by(candidate):
        held.setdefault(term.label, []).append(term.value)
    lacking: dict[str, list[Term]] = {}
    for term in live:
        if term.label.startswith((WORLD, OUT)) or (candidate.bundle.project and identity_of(term)):
            continue
        if not any(_meets(value, term) for value in held.get(term.label, ())):
            lacking.setdefault(term.label, []).append(term)
    return [
        Unmet(label, tuple(terms), _how(terms[-1], held.get(label, [None])[0]))
        for label, terms in sorted(lacking.items())
    ]


def _meets(value: Json, term: Term) -> bool:
    if term.label == "setting:fresh":
        return isinstance(term.value, int) and bool(value >= term.value)
    if term.label == "setting:samples" and term.value:  # with none, the bytes must repeat
        return isinstance(term.value, int) and bool(value >= term.value)
    if term.label.startswith(("setting:budgets.", "setting:needs.", "setting:model.key")):
        if isinstance(value, list):
            return isinstance(term.value, list) and all(item in term.value for item in value)
        return isinstance(term.value, int | float) and bool(value <= term.value)
    return bool(value == term.value)


def _how(term: Term, now: Json) -> str:
    kind, _, name = term.label.rpartition(":")
    if identity_of(term):
        return f"test {term.label} is gone with its project, so its claim would die"
    if term.label.startswith(HUNT):
        how = "or what it reaches in derive/ changed" if now else "is no longer drawn at a click"
        return f"the strategy {term.label.removeprefix(HUNT)} {how}, so the old one would die"
    if kind == "setting":
        return f"{name} went from {term.value} to {now}, so the old setting would die"
    if kind == "name":
        return f"{name!r} is gone from the {term.value}, so the name would die"
    if now is None or not isinstance(term.value, dict):
        return f"claim {term.label!r} is gone, so it would die"
    before, after = term.value.get("derive", {}), now.get("derive", {})
    if {**term.value, "derive": after} == {**now, "derive": after}:
        changed = min(path for path in {*before, *after} if before.get(path) != after.get(path))
        return f"claim {name!r} reaches derive/{changed}, which changed, so the old claim would die"
    return f"claim {term.label!r} changed, so the old claim would die"


def kill_for(label: str, kills: Sequence[Kill]) -> Kill | None:
    spellings = _spellings(label)
    exact = (kill for kill in kills if kill.pattern in spellings)
    by_glob = (kill for kill in kills for name in spellings if fnmatchcase(name, kill.pattern))
    return next(exact, None) or next(by_glob, None)


def _spellings(label: str) -> list[str]:
    """`setting:budgets.cpu_s` also answers to `setting:budgets` and `setting:cpu_s`.

    A test also answers to its file, its class and its bare name, with or without its parameters.
    """
    spellings = [label]
    if "::" in label:
        whole, bracket, case = label.partition("[")
        parts = whole.split("::")
        spellings += ["::".join(parts[:end]) for end in range(1, len(parts) + 1)]
        spellings += [parts[-1], parts[-1] + bracket + case]
    elif label.startswith("setting:"):
        spellings += [f"setting:{part}" for part in label.removeprefix("setting:").split(".")]
    return spellings


def nearest_label(pattern: str, labels: Iterable[str]) -> str:
    """A sentence that points from a slip to the label that was meant, by any of its spellings."""
    from difflib import get_close_matches

    meant: dict[str, list[str]] = {}
    for label in sorted(set(labels)):
        for spelling in {*_spellings(label), label.rpartition(":")[2]}:
            meant.setdefault(spelling, []).append(label)
    claims = [word for word, its in meant.items() if not its[0].startswith("setting:")]
    close = get_close_matches(pattern, meant, 1) or get_close_matches(pattern, claims, 1, 0)
    return f"Did you mean {some(map(repr, meant[close[0]]), 3)}?" if close else ""


def require_declared(
    candidate: Candidate, lacking: Sequence[Unmet], places: Mapping[str, str]
) -> None:
    """Refuse a candidate that would kill anything in silence."""
    undeclared = [s for s in lacking if not kill_for(s.label, candidate.kills)]
    if not undeclared:
        return
    lines = [f"{where(s.label, candidate.place, places)}: {s.how}." for s in undeclared]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [f"… and {len(lines) - MOST_LISTED} more."]
    it = "it" if len(undeclared) == 1 else "them"
    is_claim = any(isinstance(s.terms[0].value, dict) for s in undeclared)
    keep = "add your change as a new claim" if is_claim else "undo that change"
    if is_claim and candidate.bundle.project:
        keep = "undo that, and add a new test"
    flags = kill_flags(
        [*(kill.pattern for kill in candidate.kills), *(s.label for s in undeclared)]
    )
    choice = f"To keep {it}, {keep}. To let {it} die on the record:"
    raise Undeclared("\n".join(lines), f'{choice}{_CLICK}{flags} --why "…"')


def kill_flags(labels: Sequence[str]) -> str:
    """The options that declare these deaths. Many tests go by their files, or by one glob."""
    for stem in (lambda test: test.partition("::")[0] + "::*", lambda test: "*::*"):
        if len(labels) > MOST_LISTED:
            labels = list(dict.fromkeys(stem(each) if "::" in each else each for each in labels))
    return " ".join(f"--kill {shlex.quote(label)}" for label in labels)


def require_aimed(candidate: Candidate, lacking: Sequence[Unmet], live: Sequence[Term]) -> None:
    """Refuse a kill that hits nothing: it is a slip, and its reason would be lost."""
    targets = [s.label for s in lacking] + [t.label for t in live if t.label.startswith(WORLD)]
    labels = [term.label for term in live if not term.label.startswith(OUT)]
    for kill in candidate.kills:
        if any(kill_for(label, [kill]) for label in targets):
            continue
        if held := [term.label for term in live if kill_for(term.label, [kill])]:
            cause = f"--kill {kill.pattern} matches {count(len(set(held)), 'term')} still held."
            raise Refusal(cause, "Remove or change what should die in the bundle, or drop --kill.")
        hint = nearest_label(kill.pattern, [*targets, *labels]) or "Drop --kill."
        raise Refusal(f"--kill {kill.pattern} matches nothing that is live.", hint)


def where(label: str, place: str, places: Mapping[str, str]) -> str:
    """The file, and the line if it is known, in which a term is or was written."""
    if "::" in label:
        return label.partition("::")[0]
    place = ASIDE if place == PROJECT else place
    kind = label.partition(":")[0] if ":" in label else "claim"
    if label == "setting:bundle":
        return "physics.yaml"
    files = {"setting": "bundle.yaml", "name": "names.yaml", "world": "derive"}
    known = places.get(label.partition(".")[0] if kind == "setting" else label)
    return known or f"{place}/{files.get(kind, 'claims.yaml')}"
