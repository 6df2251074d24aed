"""Pressing a bundle that has a model: twice to the byte, or as many samples as it states."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from physics.data.candidate import Candidate
from physics.data.delta import Delta, Departure
from physics.data.encoding import decode
from physics.data.ids import hash_value
from physics.data.results import Pressed
from physics.data.scenario import Scenario
from physics.data.state import Kind
from physics.data.trace import End
from physics.engine.attempt import Attempt
from physics.engine.claim_cache import ClaimCache
from physics.engine.recording import record
from physics.engine.schedule import finish
from physics.engine.session import Session
from physics.engine.trial import Trial
from physics.evaluators.calls import Calling, Rereading

UNREPEATABLE = (
    "If this model does not repeat its bytes, say so with `samples: 5` in bundle.yaml."
    " Each scenario then runs five times, and no run may have a delta."
)
STANDING = (
    "An earlier sample of this prompt and model was red, and it stands. Change one of the two."
)
_OF_THE_REPLY = (Departure.CONTRADICTION, Departure.UNCITABLE, End.MALFORMED)
REREAD = (
    "This bundle's model does not repeat its bytes, so its stored replies were diffed again,"
    " and no model was called. To call it: physics check --live"
)


class ModelTrial(Trial):
    """A sample is a trial of its own, whose one attempt has the sample's number."""

    def __init__(
        self,
        candidate: Candidate,
        scenarios: Sequence[Scenario],
        claim_cache: ClaimCache,
        session: Session,
        *,
        whole: bool,
        twice: bool,
        sample: int,
    ) -> None:
        super().__init__(candidate, scenarios, claim_cache, session, whole=whole, twice=twice)
        self._sample = sample
        self._keeps_workers = True
        self._lander = session.lander(candidate.bundle.names)
        self.run = hash_value("run", [self.run, self._lander.key])

    def _attempt(self, number: int) -> Attempt:
        bundle, fixtures = self.candidate.bundle, self.claim_cache.fixtures
        assert bundle.model is not None, "this trial is for a bundle that has a model"
        spec, limits = self.body.spec(number + self._sample - 1), self.body.limits
        # What a model does cannot depend on the process that asks, and a client is slow to load.
        spec = replace(spec, key=hash_value("worker", [self.run, self.candidate.id]))
        if bundle.samples and self._session.rereads:
            return Rereading(spec, limits, fixtures, self._session, self.runnable.key)
        return Calling(spec, limits, fixtures, self._session, bundle.model, self._lander)


def press_model(
    candidate: Candidate,
    scenarios: Sequence[Scenario],
    claim_cache: ClaimCache,
    session: Session,
    *,
    whole: bool,
    twice: bool,
) -> Pressed:
    """No call is made that could not change the outcome.

    A scenario that was red in one sample is left out of the next. With `twice`, where only a sha
    is at stake, the first sample that has any delta is the last.
    """
    model = candidate.bundle.model
    assert model is not None, "this is for a bundle that has a model"
    lanes = min(model.concurrency, session.options.jobs or model.concurrency)
    samples = 0 if session.live else candidate.bundle.samples
    results: list[Pressed] = []
    tables, subjects = [], {scenario.id for scenario in scenarios}
    for sample in range(1, max(1, samples) + 1):
        is_first = sample == 1
        trial = ModelTrial(
            candidate,
            scenarios,
            claim_cache,
            session,
            whole=whole and is_first,
            twice=twice and not samples,
            sample=sample,
        )
        ((_,),) = finish([trial], session, lanes)
        results.append(pressed := record(trial, session))
        tables.append(trial.attempts[0].store_table())
        red = {delta.scenario for delta in pressed.deltas}
        done = red.union(pressed.undecided)
        scenarios = [scenario for scenario in scenarios if scenario.id not in done]
        if not (pressed.is_complete and scenarios) or (
            done and (twice or session.options.fail_fast)
        ):
            break
    if not session.live:
        session.pool.dismiss(trial.attempts[0].spec)
    merged = _merged(results)
    if samples and (standing := _still_red(trial, subjects, merged.deltas, session)):
        merged = replace(merged, deltas=merged.deltas + standing, notes=(*merged.notes, STANDING))
    if any(delta.cls == Departure.UNSTABLE for delta in merged.deltas):
        return replace(merged, notes=(*merged.notes, UNREPEATABLE))
    if samples and session.rereads:
        merged = replace(merged, notes=(REREAD, *merged.notes))
    if samples and twice and merged.is_settled and not merged.deltas:
        return replace(merged, table=tables[0], samples=tuple(tables))
    return merged


def _still_red(
    trial: Trial, subjects: Collection[str], known: Sequence[Delta], session: Session
) -> tuple[Delta, ...]:
    """Earlier red samples of this prompt and model, which drawing again does not undo."""
    store, held = session.store, {None, *(claim.digest for claim in trial.candidate.bundle.claims)}
    entries = store.having(Kind.DELTA, "sampled", trial.runnable.key)
    packs = sorted(
        {pack for entry in entries if entry["claim"] in held for pack in entry["deltas"]}
    )
    earlier = (Delta.from_json(decode(line)) for pack in packs for line in store.pack(pack))
    seen = {(delta.scenario, delta.cites) for delta in known}
    return tuple(
        {
            (delta.scenario, delta.cites): delta
            for delta in earlier
            if delta.scenario in subjects
            and delta.cls in _OF_THE_REPLY
            and (delta.scenario, delta.cites) not in seen
        }.values()
    )


def _merged(results: Sequence[Pressed]) -> Pressed:
    """A subject counts once, and has a result only if every sample that it needs has one."""
    first, usage = results[0], Counter[str]()
    for pressed in results:
        usage.update(pressed.usage)
    contacts = first.subjects - max(pressed.unpressed for pressed in results)
    return replace(
        first,
        contacts=contacts,
        cached=contacts - min(contacts, max(each.contacts - each.cached for each in results)),
        unknown=sum(pressed.unknown for pressed in results),
        undecided=tuple(key for pressed in results for key in pressed.undecided),
        cpu_s=round(sum(pressed.cpu_s for pressed in results), 6),
        deltas=tuple(delta for pressed in results for delta in pressed.deltas),
        notes=tuple(dict.fromkeys(note for pressed in results for note in pressed.notes)),
        usage=dict(usage),
    )
