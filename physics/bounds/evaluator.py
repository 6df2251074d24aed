"""The evaluator of a bundle that has bounds: its own, and then each bound's command."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from textwrap import indent

from physics.bounds.settings import WHOLE
from physics.bounds.versions import Version, versions_of
from physics.core.bounds import Measured
from physics.core.candidate import Candidate
from physics.core.claims import commitments
from physics.core.claims.commitments import Unmet
from physics.core.claims.kinds import BOUND
from physics.core.delta import Delta, Departure
from physics.core.errors import BLANK, Command, Interrupted, Unknown
from physics.core.ids import hash_value
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.core.state import Commitment
from physics.core.test_results import PASSED, is_under
from physics.core.words import count, first_few
from physics.engine.recording import with_deltas
from physics.engine.session import Born, Session
from physics.engine.stricter import WrappingEvaluator

FINDINGS_SHOWN = 10


class Bounded(WrappingEvaluator):
    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        return [
            *self.inner.lacking(candidate, scenarios, session),
            *_killed_versions(candidate, session),
        ]

    def held(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        is_green = whole and pressed.is_settled and not pressed.deltas
        return _check_bounds(pressed, session) if is_green else pressed

    def born(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> Born:
        """A version is born again when it is tightened, and its earlier terms then go."""
        candidate, born = pressed.candidate, self.inner.born(pressed, dying, scenarios, session)
        births, implied = list(born.births), list(born.implied)
        for held, version in zip(BOUND.held(candidate), _surviving_versions(candidate, session)):  # noqa: B905
            bound = version.bound
            is_live = any(
                held.value.items() <= commitment.value.items() for commitment in version.commitments
            )
            if not is_live or (bound.id in candidate.tighten and version.has_fixed_findings):
                extent = (
                    {WHOLE: True} if candidate.bundle.project and not version.pattern_scoped else {}
                )
                since = {"since": candidate.bundle.id}
                births.append(Commitment(held.label, held.value | since | extent))
                implied += [(commitment, bound.version) for commitment in version.commitments]
        measured = {each.bound.id: each.number for each in pressed.bounds if not each.kept}
        return born._replace(births=births, implied=implied, measured=measured)


def _killed_versions(candidate: Candidate, session: Session) -> list[Unmet]:
    """A kill takes the least that it can mean: versions that are red, or else the kept ones."""
    gone = [
        t for each in commitments.unmet(candidate, session.state.live) for t in each.commitments
    ]
    live, found = [commitment for commitment in session.state.live if commitment not in gone], []
    versions = versions_of(candidate.bundle, candidate.parent, live, session)
    for label in (
        e.id for e in candidate.bundle.bounds if commitments.kill_for(e.id, candidate.kills)
    ):
        its = [each for each in versions if each.bound.id == label and each.commitments]
        red = [
            e
            for e in its
            if (_delta(e) if e.is_kept else not e.reading.problem and _is_red_until_reborn(e))
        ]
        spare = (
            []
            if any(commitment.label == label for commitment in gone)
            else [e for e in its if e.is_kept]
        )
        if dying := tuple(commitment for each in red or spare for commitment in each.commitments):
            found.append(Unmet(label, dying, f"the bound {label} is killed"))
    return found


def _is_red_until_reborn(version: Version) -> bool:
    """Whether a new birth would make it green."""
    return bool(version.problem or version.added)


def _surviving_versions(candidate: Candidate, session: Session) -> Sequence[Version]:
    """The bundle's own come first, in its order."""
    lacking = [
        *commitments.unmet(candidate, session.state.live),
        *_killed_versions(candidate, session),
    ]
    dying = [
        t for e in lacking if commitments.kill_for(e.label, candidate.kills) for t in e.commitments
    ]
    live = (commitment for commitment in session.state.live if commitment not in dying)
    return versions_of(candidate.bundle, candidate.parent, live, session)


def _check_bounds(pressed: Pressed, session: Session) -> Pressed:
    try:
        take_readings(versions := _surviving_versions(pressed.candidate, session), session)
        waiting = pressed.tests.waiting if pressed.tests else {}
        deltas = list(filter(None, (_delta(e, _unexpected_failures(e, waiting)) for e in versions)))
    except KeyboardInterrupt:
        raise Interrupted from None
    except Unknown as unknown:
        return replace(pressed, table=None, unknown=1, notes=(*pressed.notes, unknown.cause))
    read = [each for each in versions if not each.reading.problem]
    measured = tuple(Measured(each.bound, each.reading.number, each.is_kept) for each in read)
    excused = [e.bound.id for e in read if not (e.bound.findings or e.bound.allows(e.reading[0]))]
    note = f"Past its limit here, but no worse than the files before it: {first_few(excused)}."
    notes = (*pressed.notes, *[note] * bool(excused and not deltas))
    return with_deltas(replace(pressed, bounds=measured, notes=notes), deltas, session)


def take_readings(versions: Sequence[Version], session: Session) -> None:
    """Side by side, but for the noisy ones, which are left to be taken alone."""
    steady = [version for version in versions if not version.bound.noisy]
    session.executor.in_parallel([partial(version.measure, version.bundle) for version in steady])


def _unexpected_failures(version: Version, waiting: Mapping[str, str]) -> list[str]:
    """Return the tests that failed in a bound's command, and that do not fail in the suite."""
    known = [name for name, outcome in waiting.items() if outcome != PASSED]
    return [
        test
        for test in version.reading.failing
        if not any(test == name or is_under(test, name) for name in known)
    ]


def _delta(version: Version, failing: Sequence[str] = ()) -> Delta | None:
    bound, departure = version.bound, Departure.CONTRADICTION
    kill = Command("click", options={"kill": [bound.id], "why": BLANK})
    if version.problem:
        lines, departure = [f"Its command {version.problem}"], Departure.CLAIM_FAILED
    elif failing:
        lines = [f"Its command ran tests that failed: {first_few(failing)}."]
        departure = Departure.CLAIM_FAILED
    elif version.is_past_limit:
        side = "over" if bound.key == "at_most" else "under"
        lines = [f"It measures {version.reading.number:,}, {side} the limit of {bound.limit:,}."]
        lines += ["That repeats, in runs that alternate with the parent's."] * bound.noisy
        lines += [f"If that is meant, loosen it in bundle.yaml: {kill}"] * (not version.is_kept)
    elif added := version.added:
        lines = [f"{count(len(added), 'new finding')}:", *map(str, added[:FINDINGS_SHOWN])]
        lines += [f"If they are meant: {kill}"] * (not version.is_kept)
    else:
        return None
    if version.is_kept:
        settings = f", with {first_few(bound.settings)} as before" * bool(bound.settings)
        lines.append(f"This is a kept version, which runs `{bound.run}`{settings}.")
    digest = hash_value(
        "claim", version.commitments[0].value if version.commitments else bound.version
    )
    detail = indent("\n".join(lines), "  ").lstrip()
    return Delta(bound.id, departure, detail, digest, kept=version.is_kept)
