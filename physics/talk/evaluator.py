"""The evaluator for language models, which must repeat their bytes or pass several samples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from physics.bundles.evaluator import ScenarioEvaluation, Scenarios
from physics.bundles.worlds import Fixtures
from physics.core.candidate import Candidate
from physics.core.delta import Delta, Departure
from physics.core.encoding import decode
from physics.core.ids import hash_value
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.core.state import Kind
from physics.core.trace import End
from physics.engine.attempt import Attempt
from physics.engine.claim_cache import ClaimCache, ClaimCaches
from physics.engine.evaluation import Evaluation
from physics.engine.recording import record
from physics.engine.session import Evaluator, Mode, Session
from physics.floor import work
from physics.talk.calls import CallingAttempt, StoredRepliesAttempt, lander_in

UNREPEATABLE = (
    "If this model does not repeat its bytes, say so with `samples: 5` in bundle.yaml."
    " Each scenario then runs five times, and no run may have a delta."
)
STANDING = (
    "An earlier sample of this prompt and model was red, and it stands. Change one of the two."
)
_CAUSED_BY_THE_REPLY = (Departure.CONTRADICTION, Departure.UNCITABLE, End.MALFORMED)
REREAD = (
    "This bundle's model does not repeat its bytes, so its stored replies were diffed again,"
    " and no model was called. To call it: physics check --live"
)


class Sample(ScenarioEvaluation):
    """The evaluation of one sample of a model, whose first attempt has the sample's number."""

    def __init__(
        self,
        number: int,
        candidate: Candidate,
        claims: ClaimCache,
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> None:
        """Set up the evaluation of sample `number`, keyed also by how texts are landed."""
        super().__init__(candidate, claims, session, whole=whole, twice=twice)
        self._number = number
        self.keeps_workers = True
        self.run = hash_value("run", [self.run, lander_in(session, candidate.bundle.names).key])
        self.delta_fields = {"sampled": self.runnable.key} if candidate.bundle.samples else {}

    def attempt(self, number: int) -> Attempt:
        """Create an attempt that calls the model, or that rereads stored samples when offline."""
        bundle = self.candidate.bundle
        assert bundle.model is not None, "this evaluation is for a bundle that has a model"
        # What a model does cannot depend on the process that asks, and a client is slow to load.
        key = hash_value("worker", [self.run, self.candidate.id])
        spec = replace(self.body.spec(number + self._number - 1), key=key)
        if bundle.samples and self.session.mode is Mode.OFFLINE:
            return StoredRepliesAttempt(spec, self)
        return CallingAttempt(spec, self, bundle.model)

    def instability(self) -> list[Delta]:
        """Return the deltas for unstable traces, or none if the bundle asks for samples."""
        return [] if self.candidate.bundle.samples else super().instability()


class Models(Scenarios):
    """The `Evaluator` for a bundle that has a model. Calls cost money, so it goes after code."""

    order = 1

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        """Press the candidates one at a time, and yield each recorded outcome."""
        caches = ClaimCaches(scenarios, session)
        for candidate in candidates:
            yield [
                _press(
                    candidate, caches.for_bundle(candidate.bundle, Fixtures), session, whole, twice
                )
            ]


MODELS: Evaluator = Models()


def _press(
    candidate: Candidate, claims: ClaimCache, session: Session, whole: bool, twice: bool
) -> Pressed:
    """Press one candidate for each of its samples, and return their merged outcome.

    No call is made that could not change the outcome. A scenario that was red in one sample is left
    out of the next. With `twice`, where only a sha is at stake, the first sample that has any delta
    is the last. Deltas of earlier samples of the same prompt and model still count.
    """
    model = candidate.bundle.model
    options = session.options
    is_live = session.mode is Mode.LIVE
    assert model is not None, "this is for a bundle that has a model"
    jobs = min(model.concurrency, options.jobs or model.concurrency)
    samples = 0 if is_live else candidate.bundle.samples
    results: list[Pressed] = []
    tables: list[str] = []
    scenarios = claims.subjects
    repeats = twice and not samples
    for number in range(1, max(1, samples) + 1):
        evaluation = Sample(
            number, candidate, claims, session, whole=whole and not results, twice=repeats
        )
        evaluation.scenarios = scenarios
        ((_,),) = work([evaluation], session, jobs)
        pressed = record(evaluation)
        results.append(pressed)
        tables.append(evaluation.attempts[0].store_table())
        done = {delta.scenario for delta in pressed.deltas}.union(pressed.undecided)
        scenarios = [scenario for scenario in scenarios if scenario.id not in done]
        if not (pressed.is_complete and scenarios) or (done and (twice or options.fail_fast)):
            break
    if not is_live:
        session.executor.pool.end_idle_workers(evaluation.attempts[0].spec)
    merged = _merge_samples(results)
    if samples and (standing := _earlier_red_deltas(evaluation, merged.deltas)):
        merged = replace(merged, deltas=merged.deltas + standing, notes=(*merged.notes, STANDING))
    if any(delta.cls == Departure.UNSTABLE for delta in merged.deltas):
        return replace(merged, notes=(*merged.notes, UNREPEATABLE))
    if samples and session.mode is Mode.OFFLINE:
        merged = replace(merged, notes=(REREAD, *merged.notes))
    if samples and twice and merged.is_settled and not merged.deltas:
        return replace(merged, table=tables[0], samples=tuple(tables))
    return merged


def _earlier_red_deltas(evaluation: Evaluation, known: Sequence[Delta]) -> tuple[Delta, ...]:
    """Return the deltas of earlier samples of this prompt and model, which still stand.

    Those are deltas that a reply caused, on a current scenario and claim, and are not `known` yet.
    """
    store = evaluation.session.store
    subjects = {scenario.id for scenario in evaluation.claims.subjects}
    current_claims = {None, *(claim.digest for claim in evaluation.candidate.bundle.claims)}
    entries = store.entries_with(Kind.DELTA, "sampled", evaluation.runnable.key)
    packs = sorted(
        {pack for entry in entries if entry["claim"] in current_claims for pack in entry["deltas"]}
    )
    earlier = (Delta.from_json(decode(line)) for pack in packs for line in store.pack(pack))
    seen = {(delta.scenario, delta.cites) for delta in known}
    standing = {}
    for delta in earlier:
        key = (delta.scenario, delta.cites)
        if delta.scenario in subjects and delta.cls in _CAUSED_BY_THE_REPLY and key not in seen:
            standing[key] = delta
    return tuple(standing.values())


def _merge_samples(results: Sequence[Pressed]) -> Pressed:
    """Merge the outcomes of samples.

    A scenario has a result only if all of its samples have one.
    """
    first = results[0]
    usage: Counter[str] = Counter()
    for pressed in results:
        usage.update(pressed.usage)
    contacts = first.subjects - max(pressed.unpressed for pressed in results)
    return replace(
        first,
        contacts=contacts,
        cached=contacts
        - min(contacts, max(pressed.contacts - pressed.cached for pressed in results)),
        unknown=sum(pressed.unknown for pressed in results),
        undecided=tuple(key for pressed in results for key in pressed.undecided),
        cpu_s=round(sum(pressed.cpu_s for pressed in results), 6),
        deltas=tuple(delta for pressed in results for delta in pressed.deltas),
        notes=tuple(dict.fromkeys(note for pressed in results for note in pressed.notes)),
        usage=dict(usage),
    )
