"""The evaluator of a bundle that has bounds: its own, and then each bound's command."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from textwrap import indent

from physics.bounds.extent import WHOLE
from physics.claims import terms
from physics.claims.kinds import BOUND
from physics.claims.terms import Unmet
from physics.data.bounds import Measured
from physics.data.candidate import Candidate
from physics.data.delta import Delta, Departure
from physics.data.errors import BLANK, Command, Unknown
from physics.data.ids import hash_value
from physics.data.results import Pressed
from physics.data.scenario import Scenario
from physics.data.state import Term
from physics.data.suite import PASSED, is_under
from physics.data.words import count, some
from physics.engine.batches import Backlog, in_threads
from physics.engine.recording import with_deltas
from physics.engine.session import Born, Session
from physics.evaluators.bounds.versions import Version, versions_of
from physics.evaluators.stricter import Stricter
from physics.floor import Interrupted

FINDINGS_SHOWN = 10


class Bounded(Stricter):
    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        return [*self.inner.lacking(candidate, scenarios, session), *_killed(candidate, session)]

    def held(self, pressed: Pressed, session: Session, *, whole: bool) -> Pressed:
        is_green = whole and pressed.is_settled and not pressed.deltas
        return _held(pressed, session) if is_green else pressed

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
        for held, version in zip(BOUND.held(candidate), _surviving(candidate, session)):  # noqa: B905
            bound = version.bound
            is_live = any(held.value.items() <= term.value.items() for term in version.terms)
            if not is_live or (bound.id in candidate.tighten and version.has_mended):
                extent = {WHOLE: True} if candidate.bundle.project and not version.narrow else {}
                since = {"since": candidate.bundle.id}
                births.append(Term(held.label, held.value | since | extent))
                implied += [(term, bound.version) for term in version.terms]
        measured = {each.bound.id: each.number for each in pressed.bounds if not each.kept}
        return born._replace(births=births, implied=implied, measured=measured)


def _killed(candidate: Candidate, session: Session) -> list[Unmet]:
    """A kill takes the least that it can mean: versions that are red, or else the kept ones."""
    gone = [t for each in terms.unmet(candidate, session.state.live) for t in each.terms]
    live, found = [term for term in session.state.live if term not in gone], []
    versions = versions_of(candidate.bundle, candidate.parent, live, session)
    for label in (e.id for e in candidate.bundle.bounds if terms.kill_for(e.id, candidate.kills)):
        its = [each for each in versions if each.bound.id == label and each.terms]
        red = [e for e in its if (_delta(e) if e.is_kept else not e.reading.problem and _new(e))]
        spare = [] if any(term.label == label for term in gone) else [e for e in its if e.is_kept]
        if dying := tuple(term for each in red or spare for term in each.terms):
            found.append(Unmet(label, dying, f"the bound {label} is killed"))
    return found


def _new(version: Version) -> bool:
    """Whether a new birth would make it green."""
    return bool(version.problem or version.added)


def _surviving(candidate: Candidate, session: Session) -> Sequence[Version]:
    """The bundle's own come first, in its order."""
    lacking = [*terms.unmet(candidate, session.state.live), *_killed(candidate, session)]
    dying = [t for e in lacking if terms.kill_for(e.label, candidate.kills) for t in e.terms]
    live = (term for term in session.state.live if term not in dying)
    return versions_of(candidate.bundle, candidate.parent, live, session)


def _held(pressed: Pressed, session: Session) -> Pressed:
    try:
        take_readings(versions := _surviving(pressed.candidate, session), session)
        waiting = pressed.tests.waiting if pressed.tests else {}
        deltas = list(filter(None, (_delta(e, _failing(e, waiting)) for e in versions)))
    except KeyboardInterrupt:
        raise Interrupted from None
    except Unknown as unknown:
        return replace(pressed, table=None, unknown=1, notes=(*pressed.notes, unknown.cause))
    read = [each for each in versions if not each.reading.problem]
    measured = tuple(Measured(each.bound, each.reading.number, each.is_kept) for each in read)
    excused = [e.bound.id for e in read if not (e.bound.findings or e.bound.allows(e.reading[0]))]
    note = f"Past its limit here, but no worse than the files before it: {some(excused)}."
    notes = (*pressed.notes, *[note] * bool(excused and not deltas))
    return with_deltas(replace(pressed, bounds=measured, notes=notes), deltas, session)


def take_readings(versions: Sequence[Version], session: Session) -> None:
    """Side by side, but for the noisy ones, which are left to be taken alone."""

    def work() -> None:
        while batch := backlog.take():
            batch[0].read(batch[0].bundle)

    backlog = Backlog([each for each in versions if not each.bound.noisy], 1)
    in_threads(work, min(len(backlog), session.workers.jobs), session.workers.pool.stop)


def _failing(version: Version, waiting: Mapping[str, str]) -> list[str]:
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
        lines = [f"Its command ran tests that failed: {some(failing)}."]
        departure = Departure.CLAIM_FAILED
    elif version.is_beyond:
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
        settings = f", with {some(bound.settings)} as before" * bool(bound.settings)
        lines.append(f"This is a kept version, which runs `{bound.run}`{settings}.")
    digest = hash_value("claim", version.terms[0].value if version.terms else bound.version)
    detail = indent("\n".join(lines), "  ").lstrip()
    return Delta(bound.id, departure, detail, digest, kept=version.is_kept)
