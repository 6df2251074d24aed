"""The evaluator that adds a bundle's bounds to whatever else evaluates it."""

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
from physics.core.words import abbreviate_list, pluralize
from physics.engine.evaluators import WrappingEvaluator
from physics.engine.recording import with_deltas
from physics.engine.session import NewCommitments, Session

FINDINGS_SHOWN = 10


class BoundsEvaluator(WrappingEvaluator):
    """Wraps an evaluator, and runs each bound's command once all else has passed."""

    def unmet_commitments(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        """Return the commitments that would die, with the versions of bounds that are killed."""
        return [
            *self.inner.unmet_commitments(candidate, scenarios, session),
            *_killed_versions(candidate, session),
        ]

    def add_deltas(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        """Return a press's outcome with its bounds checked, if it was complete and green so far."""
        is_green = whole and pressed.is_settled and not pressed.deltas
        return _check_bounds(pressed, session) if is_green else pressed

    def new_commitments(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> NewCommitments:
        """Return what a click adds, with a commitment for each bound that is new or tightened.

        The earlier commitments of a tightened version are implied by the new one, and end.
        """
        candidate = pressed.candidate
        born = self.inner.new_commitments(pressed, dying, scenarios, session)
        births, implied = list(born.births), list(born.implied)
        versions = _surviving_versions(candidate, session)  # Kept versions follow the stated ones.
        for stated, version in zip(BOUND.stated(candidate), versions, strict=False):
            bound = version.bound
            is_live = any(
                stated.value.items() <= commitment.value.items()
                for commitment in version.commitments
            )
            if not is_live or (bound.id in candidate.tighten and version.has_fixed_findings):
                scope = (
                    {WHOLE: True} if candidate.bundle.project and not version.pattern_scoped else {}
                )
                since = {"since": candidate.bundle.id}
                births.append(Commitment(stated.label, stated.value | since | scope))
                implied += [(commitment, bound.version) for commitment in version.commitments]
        measured = {result.bound.id: result.number for result in pressed.bounds if not result.kept}
        return born._replace(births=births, implied=implied, measured=measured)


def _killed_versions(candidate: Candidate, session: Session) -> list[Unmet]:
    """Return the commitments of bounds that a candidate's kills apply to.

    A kill takes only the failing versions of its bound. If none fails, it takes the kept versions,
    unless it is needed for a limit that was loosened. To see which fail, this runs the bound's
    command.
    """
    unmet = commitments.unmet(candidate, session.state.live)
    dying_anyway = [commitment for entry in unmet for commitment in entry.commitments]
    live = [commitment for commitment in session.state.live if commitment not in dying_anyway]
    versions = versions_of(candidate.bundle, candidate.parent, live, session)
    killed = []
    for label in (bound.id for bound in candidate.bundle.bounds):
        if not commitments.kill_for(label, candidate.kills):
            continue
        named = [one for one in versions if one.bound.id == label and one.commitments]
        targets = list(filter(_needs_a_kill, named))
        if not targets and all(commitment.label != label for commitment in dying_anyway):
            targets = [version for version in named if version.is_kept]
        if targets:
            dying = tuple(commitment for version in targets for commitment in version.commitments)
            killed.append(Unmet(label, dying, f"the bound {label} is killed"))
    return killed


def _needs_a_kill(version: Version) -> bool:
    """Return whether a version fails in a way that killing its commitments would cure."""
    if version.is_kept:
        return _delta(version) is not None
    return not version.measurement.problem and bool(version.problem or version.added)


def _surviving_versions(candidate: Candidate, session: Session) -> Sequence[Version]:
    """Return the versions of a candidate's bounds after its kills, the stated ones first."""
    unmet = [
        *commitments.unmet(candidate, session.state.live),
        *_killed_versions(candidate, session),
    ]
    dying = [
        commitment
        for entry in unmet
        if commitments.kill_for(entry.label, candidate.kills)
        for commitment in entry.commitments
    ]
    live = (commitment for commitment in session.state.live if commitment not in dying)
    return versions_of(candidate.bundle, candidate.parent, live, session)


def _check_bounds(pressed: Pressed, session: Session) -> Pressed:
    """Measure each version of each bound, and return the outcome with their numbers and deltas.

    If a command has no outcome, the press becomes unknown.
    """
    try:
        versions = _surviving_versions(pressed.candidate, session)
        measure_in_parallel(versions, session)
        waiting = pressed.tests.waiting if pressed.tests else {}
        found = (_delta(version, _unexpected_failures(version, waiting)) for version in versions)
        deltas = [delta for delta in found if delta]
    except KeyboardInterrupt:
        raise Interrupted from None
    except Unknown as unknown:
        return replace(pressed, table=None, unknown=1, notes=(*pressed.notes, unknown.cause))
    measurable = [version for version in versions if not version.measurement.problem]
    measured = tuple(
        Measured(version.bound, version.measurement.number, version.is_kept)
        for version in measurable
    )
    excused = [
        version.bound.id
        for version in measurable
        if not (version.bound.findings or version.bound.allows(version.measurement.number))
    ]
    notes = list(pressed.notes)
    if excused and not deltas:
        names = abbreviate_list(excused)
        notes.append(f"Past its limit here, but no worse than the files before it: {names}.")
    return with_deltas(replace(pressed, bounds=measured, notes=tuple(notes)), deltas, session)


def measure_in_parallel(versions: Sequence[Version], session: Session) -> None:
    """Measure some versions side by side, so that their measurements are cached for later.

    Noisy ones are left out, to be measured alone.
    """
    steady = [version for version in versions if not version.bound.noisy]
    session.executor.in_parallel([partial(version.measure, version.bundle) for version in steady])


def _unexpected_failures(version: Version, waiting: Mapping[str, str]) -> list[str]:
    """Return the tests that failed in a bound's command, and that do not fail in the suite."""
    known = [name for name, outcome in waiting.items() if outcome != PASSED]
    return [
        test
        for test in version.measurement.failing
        if not any(test == name or is_under(test, name) for name in known)
    ]


def _delta(version: Version, failing: Sequence[str] = ()) -> Delta | None:
    """Return the delta of a version that cannot be measured or is exceeded, or else None.

    `failing` are the tests that failed unexpectedly in its command.
    """
    bound, departure = version.bound, Departure.CONTRADICTION
    kill = Command("click", options={"kill": [bound.id], "why": BLANK})
    if version.problem:
        lines = [f"Its command {version.problem}"]
        departure = Departure.CLAIM_FAILED
    elif failing:
        lines = [f"Its command ran tests that failed: {abbreviate_list(failing)}."]
        departure = Departure.CLAIM_FAILED
    elif version.is_past_limit:
        side = "over" if bound.key == "at_most" else "under"
        lines = [
            f"It measures {version.measurement.number:,}, {side} the limit of {bound.limit:,}."
        ]
        if bound.noisy:
            lines.append("That repeats, in runs that alternate with the parent's.")
        if not version.is_kept:
            lines.append(f"If that is meant, loosen it in bundle.yaml: {kill}")
    elif added := version.added:
        lines = [f"{pluralize(len(added), 'new finding')}:", *map(str, added[:FINDINGS_SHOWN])]
        if not version.is_kept:
            lines.append(f"If they are meant: {kill}")
    else:
        return None
    if version.is_kept:
        settings = f", with {abbreviate_list(bound.settings)} as before" if bound.settings else ""
        lines.append(f"This is a kept version, which runs `{bound.run}`{settings}.")
    digest = hash_value(
        "claim", version.commitments[0].value if version.commitments else bound.version
    )
    detail = indent("\n".join(lines), "  ").lstrip()
    return Delta(bound.id, departure, detail, digest, kept=version.is_kept)
