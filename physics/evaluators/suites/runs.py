"""Running a project's tests: to list them, as the suite's contact, or a few of them again."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from physics.carriers import find_carrier
from physics.data.bundle import COMPLETES
from physics.data.candidate import Candidate
from physics.data.delta import Delta
from physics.data.encoding import Json, decode, encode
from physics.data.errors import Refusal, Unknown
from physics.data.ids import hash_value
from physics.data.scenario import Frame, Label, Scenario, ad_hoc
from physics.data.state import Entry, Kind
from physics.data.suite import PASSED, Results
from physics.data.trace import End, Trace
from physics.engine.attempt import Attempt
from physics.engine.batches import answer_all
from physics.engine.bodies import Body
from physics.engine.claim_cache import ClaimCache, ClaimCaches
from physics.engine.recording import record_contacts
from physics.engine.schedule import finish
from physics.engine.session import Session
from physics.engine.trial import Trial
from physics.evaluators.worlds import Fixtures
from physics.sandbox.protocol import Limits, Reply, WorkerSpec
from physics.storage.store import Store
from physics.trace import Traces


class Running(Attempt):
    """Each contact starts an interpreter of its own, so none needs an echo or company."""

    def __init__(
        self, spec: WorkerSpec, limits: Limits, fixtures: Fixtures, session: Session, orders: Json
    ) -> None:
        super().__init__(spec, limits, fixtures, session)
        self._orders = orders

    def recall(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        tables = super().recall(run, scenarios)
        self.backlog.size = self.backlog.largest = 1
        self.to_rerun = None
        return tables

    def _ask(self, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json) -> Reply:
        setup = decode(given[0])
        line = encode(
            {**self._orders, "only": setup.get("only"), "places": setup.get("places", {})}
        )
        return super()._ask(batch[:1], [line])


class SuiteTrial(Trial):
    """One attempt, done on being made. Its deltas say only whether pytest came to an end."""

    def __init__(
        self,
        candidate: Candidate,
        claim_cache: ClaimCache,
        session: Session,
        attempt: int,
        out: Iterable[str] = (),
    ) -> None:
        super().__init__(
            candidate, claim_cache.subjects, claim_cache, session, whole=False, twice=False
        )
        self._number = attempt
        self._orders = {**_orders(candidate, session), "out": sorted(out)}
        self.run = hash_value("run", [self.run, self._orders["out"]])
        lanes = 1 if self.body.needs.network else session.jobs  # two runs may want the same port
        ((_,),) = finish([self], session, lanes)

    def _attempt(self, number: int) -> Attempt:
        spec, limits = self.body.spec(self._number), self.body.limits
        return Running(spec, limits, self.claim_cache.fixtures, self._session, self._orders)

    def _first_deltas(self) -> list[Delta]:
        deltas = self._found()
        if not deltas and len(self.runs()) < len(self.attempts[0].traces):
            return [Delta(COMPLETES, End.MALFORMED, "the carrier's `out` holds no test results")]
        return deltas

    def runs(self) -> list[Results]:
        traces = map(self._session.traces.find, self.attempts[0].traces.values())
        return [results for trace in traces if (results := Results.of(trace))]

    def passes(self, name: str) -> list[bool]:
        """Whether a test passed, in each setup."""
        return [results.outcome(name) == PASSED for results in self._by_setup]

    @cached_property
    def _by_setup(self) -> list[Results]:
        traces = (self._session.traces.find(self.attempts[0].traces[s.id]) for s in self.scenarios)
        return [Results.of(trace) or Results() for trace in traces]

    def explanations(self) -> dict[str, str]:
        """pytest's words for each failure, from now or from when the contact last ran."""
        attempt, store = self.attempts[0], self._session.store
        blobs: Iterable[str] = attempt.blobs
        if attempt.cached:
            entries = store.about(Kind.CONTACT, self.run)
            alike = (entry["blobs"] for entry in entries if entry["table"] == attempt.store_table())
            blobs = next(filter(None, alike), ())
        return {name: text for blob in blobs for name, text in decode(store.object(blob)).items()}


@dataclass(frozen=True)
class Reruns:
    """Running parts of one candidate's suite, on the record."""

    candidate: Candidate
    places: Mapping[str, tuple[str, int]]
    """Where to find the cases whose names may differ in another run."""
    session: Session

    def run(self, label: str, *parts: Iterable[str]) -> SuiteTrial:
        """One run for each part: some tests, and files to load. A label is never run twice."""
        setups = []
        for number, part in enumerate(map(sorted, parts)):
            places = {name: self.places[name] for name in part if name in self.places}
            setups.append(encode({"only": part, "places": places, "round": f"{label} {number}"}))
        claim_cache = ClaimCaches(ad_hoc(setups, Frame(), Label()), self.session).of(
            self.candidate.bundle
        )
        trial = SuiteTrial(self.candidate, claim_cache, self.session, attempt=1)
        record_contacts(trial, self.session)
        if len((attempt := trial.attempts[0]).traces) < len(setups):
            why = next(iter(attempt.unknown.values()), "it did not start")
            raise Unknown(f"A part of the suite was run, and had no outcome: {why}.", "Try again.")
        return trial


def collect(candidate: Candidate, session: Session) -> Results | None:
    """The tests and their identities, with none of them run. None if pytest does not start."""
    body, index = Body(candidate, session), session.store.index
    if body.run not in session.collected:
        key = f"collected {body.run}"
        kept = index.recall(key) if session.options.cache else None
        results = Results.of(Trace(out=kept)) if kept else _collect(candidate, body, session)
        if results and not kept:
            index.remember(key, results.to_json())
        session.collected[body.run] = results
    return session.collected[body.run]


def _collect(candidate: Candidate, body: Body, session: Session) -> Results | None:
    spec = replace(body.spec(1), key=hash_value("worker", [body.run, "collect"]))
    line = encode(
        {**_orders(candidate, session), "only": None, "places": {}, "out": [], "runs": False}
    )
    try:
        answers, _ = answer_all(session.pool, spec, [line], body.limits)
    except Unknown as unknown:
        cause = f"The tests could not be listed:{unknown.cause.partition(':')[2]}"
        raise Unknown(cause, unknown.hint) from None
    finally:
        session.pool.dismiss(spec)
    return Results.of(Trace.decode(answers[0])) if answers else None


def _orders(candidate: Candidate, session: Session) -> Json:
    """What a worker must know of this machine. None of it reaches a trace."""
    bundle = candidate.bundle
    assert bundle.project is not None, "this is for an adopted project"
    if session.options.on:
        raise Refusal("A project's suite runs in its own environment, here.", "Leave out --on.")
    interpreter = session.pool.read_policy.interpreter(bundle.project.python)
    if package := getattr(find_carrier(bundle.carrier), "package", None):
        interpreter.require_fit(package)
    folders, modules = interpreter.editable()
    inside = (os.path.normpath(path) for path in bundle.needs.reads if path[0] not in "/~")
    return {
        "python": interpreter.executable,
        "home": interpreter.home,
        "folders": folders,
        "modules": modules,
        "reads": [path for path in inside if not path.startswith("..")],
        "runs": True,
    }


def results_of(click: Entry, store: Store, run: int = 0) -> Results:
    """What a sha's suite did when it clicked."""
    table = click.fields.get("samples", [click["table"]])[run]
    traces = map(Traces(store).find, store.table(table).values())
    return next(filter(None, map(Results.of, traces)), Results())
