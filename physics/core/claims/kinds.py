"""The kinds of term: where each is written, what tightens it freely, and how its death is told.

A new kind is a subclass of `CommitmentKind` and a row of `KINDS`.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict

from physics.core.bounds import Bound
from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.encoding import Json, plain
from physics.core.state import Commitment
from physics.core.test_results import OUT, identity_of

WORLD = "world:"
SETTING = "setting:"
WHOLE_PROJECT = "setting:project.leave_out"
"""This label is first born in the first click of a project that holds every tracked file."""


class CommitmentKind:
    stem = ""
    """Its labels are this, or start with this and a dot; or, if it ends in a colon, with this."""
    file = "claims.yaml"
    """In the bundle's folder."""
    is_always_a_target = False
    """Whether a kill may name one that is not yet known to be unmet."""
    ends_by_revival = False
    """Then `--revive` ends one, and `--kill` does not."""
    can_be_implied = False
    """Then one can end with no death, for another that says at least as much."""

    def held(self, candidate: Candidate) -> list[Commitment]:
        """Those that a candidate's files state."""
        return []

    def bears(self, candidate: Candidate) -> list[Commitment]:
        """Those that any click of it brings to life. Its evaluator may add more."""
        return self.held(candidate)

    def needs_a_worker(self, bundle: Bundle) -> bool:
        """Whether it takes more than `held` to tell if a bundle holds one."""
        return False

    def is_named_by_a_worker(self, bundle: Bundle) -> bool:
        """Whether even the labels that a kill could hit are unknown until a click."""
        return False

    def meets(self, old: Json, new: Json) -> bool:
        """Whether a term with the old value lives on under the new."""
        return bool(new == old)

    def how(self, commitment: Commitment, now: Json) -> str:
        """Why it is unmet. `now` is the candidate's value, if it has one."""
        raise NotImplementedError("the worker that finds it unmet says why")

    def to_keep(self, bundle: Bundle) -> str:
        """A way to keep one alive, if there is a better than to undo the change."""
        return ""

    def where(self, label: str, folder: str, places: Mapping[str, str]) -> str:
        return places.get(label) or f"{folder}/{self.file}"

    def spellings(self, label: str) -> list[str]:
        """All that a kill may call it."""
        return [label]


class ClaimKind(CommitmentKind):
    def held(self, candidate: Candidate) -> list[Commitment]:
        return [Commitment(claim.id, claim.statement) for claim in candidate.bundle.claims]

    def how(self, commitment: Commitment, now: Json) -> str:
        claim = f"claim {commitment.label!r}"
        if now is None or not isinstance(commitment.value, dict):
            return f"{claim} is gone, so it would die"
        before, after = commitment.value.get("derive", {}), now.get("derive", {})
        if {**commitment.value, "derive": after} != {**now, "derive": after}:
            return f"{claim} changed, so the old claim would die"
        changed = min(path for path in {*before, *after} if before.get(path) != after.get(path))
        return f"{claim} reaches derive/{changed}, which changed, so the old claim would die"

    def to_keep(self, bundle: Bundle) -> str:
        if bundle.project:
            return "undo that, and add a new test"
        return "add your change as a new claim"


class TestKind(CommitmentKind):
    """The claim that a test of an adopted project passes."""

    can_be_implied = True

    def needs_a_worker(self, bundle: Bundle) -> bool:
        return bundle.project is not None

    is_named_by_a_worker = needs_a_worker

    def how(self, commitment: Commitment, now: Json) -> str:
        return f"test {commitment.label} is gone with its project, so its claim would die"

    def to_keep(self, bundle: Bundle) -> str:
        return _CLAIM.to_keep(bundle)

    def where(self, label: str, folder: str, places: Mapping[str, str]) -> str:
        return label.partition("::")[0]

    def spellings(self, label: str) -> list[str]:
        """Its file, its class and its bare name too, with or without its parameters."""
        whole, bracket, case = label.partition("[")
        parts = whole.split("::")
        around = ("::".join(parts[:end]) for end in range(1, len(parts) + 1))
        return [label, *around, parts[-1], parts[-1] + bracket + case]


class MarkKind(TestKind):
    """What keeps a killed test out."""

    stem, ends_by_revival, can_be_implied = OUT, True, False

    def needs_a_worker(self, bundle: Bundle) -> bool:
        return True


class BoundKind(CommitmentKind):
    """One version of a bound, at one limit. Under another version of its name, it is kept."""

    file, can_be_implied = "bundle.yaml", True

    def held(self, candidate: Candidate) -> list[Commitment]:
        project, bounds = candidate.bundle.project, candidate.bundle.bounds
        files = {"files": [project.body, project.derive]} if project else {}
        return [Commitment(each.id, {**plain(each), "says": each.says, **files}) for each in bounds]

    def bears(self, candidate: Candidate) -> list[Commitment]:
        return []

    def is_named_by_a_worker(self, bundle: Bundle) -> bool:
        return bool(bundle.bounds)

    def meets(self, old: Json, new: Json) -> bool:
        then, now = Bound.of(old), Bound.of(new)
        if not (then and now) or _sees_less(old, new):
            return False
        return (then.run, then.key) != (now.run, now.key) or then.allows(now.limit)

    def how(self, commitment: Commitment, now: Json) -> str:
        then, new = Bound.of(commitment.value), Bound.of(now)
        if not (then and new):
            return f"the bound {commitment.label!r} is gone, so it would die"
        if _sees_less(commitment.value, now):
            return (
                f"`project` may now hide files from the bound {commitment.label!r}, so it would die"
            )
        change = f"{then.key} from {then.limit:,} to {new.limit:,}"
        return f"the bound {commitment.label!r} is loosened, {change}, so the old one would die"


def _sees_less(old: Json, new: Json) -> bool:
    """Whether any pattern of a project's files has gone or moved, or an exception has come."""
    return any(
        [each for each in now if each in then or each.startswith("!")]
        != [each for each in then if each in now or not each.startswith("!")]
        for then, now in zip(old.get("files", ()), new.get("files", ([], [])), strict=False)
    )


class WorldKind(CommitmentKind):
    """A world's fixtures, which are known only once they are built."""

    stem, file, is_always_a_target = WORLD, "derive", True

    def needs_a_worker(self, bundle: Bundle) -> bool:
        return True


class NameKind(CommitmentKind):
    stem, file = "name:", "names.yaml"

    def held(self, candidate: Candidate) -> list[Commitment]:
        sorts = asdict(candidate.bundle.names)
        del sorts["encoder"]  # which no claim can name
        return [
            Commitment(self.stem + name, sort) for sort, names in sorts.items() for name in names
        ]

    def how(self, commitment: Commitment, now: Json) -> str:
        name = commitment.label.removeprefix(self.stem)
        return f"{name!r} is gone from the {commitment.value}, so the name would die"


class SettingKind(CommitmentKind):
    """A setting that any change kills. `read` gives its value, None, or a mapping of several."""

    file = "bundle.yaml"

    def __init__(self, key: str, read: Callable[[Bundle], Json] = lambda _: None) -> None:
        self.stem, self._read = SETTING + key, read

    def held(self, candidate: Candidate) -> list[Commitment]:
        value = self._read(candidate.bundle)
        if isinstance(value, dict):
            return [Commitment(f"{self.stem}.{key}", part) for key, part in value.items()]
        return [] if value is None else [Commitment(self.stem, value)]

    def how(self, commitment: Commitment, now: Json) -> str:
        name = commitment.label.removeprefix(SETTING)
        return f"{name} went from {commitment.value} to {now}, so the old setting would die"

    def where(self, label: str, folder: str, places: Mapping[str, str]) -> str:
        return super().where(label.partition(".")[0], folder, places)

    def spellings(self, label: str) -> list[str]:
        """`setting:budgets.cpu_s` also answers to `setting:budgets` and `setting:cpu_s`."""
        return [label, *(SETTING + part for part in label.removeprefix(SETTING).split("."))]


class AtMost(SettingKind):
    """A limit, a permission or a list of them. Less is tighter."""

    def meets(self, old: Json, new: Json) -> bool:
        if isinstance(new, list):
            return isinstance(old, list) and all(item in old for item in new)
        return isinstance(old, int | float) and bool(new <= old)


class AtLeast(SettingKind):
    def meets(self, old: Json, new: Json) -> bool:
        return isinstance(old, int) and bool(new >= old)


class SamplesKind(AtLeast):
    """More is tighter, and none is tightest: then the bytes must repeat."""

    def meets(self, old: Json, new: Json) -> bool:
        return super().meets(old, new) if old else bool(new == old)


class PlaceKind(SettingKind):
    """Where the working bundle is."""

    def held(self, candidate: Candidate) -> list[Commitment]:
        return [Commitment(self.stem, candidate.place)]

    def where(self, label: str, folder: str, places: Mapping[str, str]) -> str:
        return "physics.yaml"


class StrategyKind(SettingKind):
    """A strategy, while a click draws from it."""

    def held(self, candidate: Candidate) -> list[Commitment]:
        drawn = candidate.bundle.hunt if candidate.bundle.fresh else ()
        return [Commitment(f"{self.stem}.{each.name}", each.digest) for each in drawn]

    def how(self, commitment: Commitment, now: Json) -> str:
        name = commitment.label.removeprefix(f"{self.stem}.")
        how = "or what it reaches in derive/ changed" if now else "is no longer drawn at a click"
        return f"the strategy {name} {how}, so the old one would die"


def _needs(bundle: Bundle) -> Json:
    """Less `python`, which is a carrier's: no bundle can write it."""
    return {key: value for key, value in asdict(bundle.needs).items() if key != "python"}


_CLAIM, _TEST, BOUND = ClaimKind(), TestKind(), BoundKind()
KINDS: tuple[CommitmentKind, ...] = (
    StrategyKind("hunt"),
    _CLAIM,
    NameKind(),
    PlaceKind("bundle"),
    SettingKind("carrier", lambda bundle: bundle.written.get("carrier", bundle.carrier)),
    SettingKind("entry", lambda bundle: bundle.written.get("entry", bundle.entry)),
    AtMost("budgets", lambda bundle: asdict(bundle.budgets)),
    AtMost("needs", _needs),
    SettingKind("project.python", lambda bundle: bundle.project and bundle.project.python),
    AtMost("project.leave_out", lambda bundle: bundle.project and bundle.project.leave_out),
    # A model's name and temperature are the body's, and free to change.
    SettingKind("model.url", lambda bundle: bundle.model and bundle.model.url),
    AtMost("model.key", lambda bundle: bundle.model and [*filter(None, [bundle.model.key])]),
    SamplesKind("samples", lambda bundle: bundle.model and bundle.samples),
    SettingKind("redact", lambda bundle: bundle.redact or None),
    AtLeast("fresh", lambda bundle: bundle.fresh or None),
    SettingKind(""),  # any that another version wrote
    BOUND,
    WorldKind(),
    _TEST,
    MarkKind(),
)
"""In the order in which a click records their births."""

_BY_STEM = {kind.stem: kind for kind in KINDS if kind.stem}


def kind_of(commitment: Commitment) -> CommitmentKind:
    """A test and a bound are known by their values, as their names can be anything."""
    if Bound.of(commitment.value):
        return BOUND
    return _TEST if identity_of(commitment) else kind_labelled(commitment.label)


def kind_labelled(label: str) -> CommitmentKind:
    for stem in (label, label.partition(".")[0], label[: label.find(":") + 1]):
        if stem in _BY_STEM:
            return _BY_STEM[stem]
    return _TEST if "::" in label else _CLAIM
