"""Running a project's tests: to list them, as the suite's contact, or a few of them again."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from physics.carriers import find_carrier
from physics.model.bundle import COMPLETES
from physics.model.candidate import Candidate
from physics.model.delta import Delta
from physics.model.encoding import Json, decode, encode
from physics.model.errors import Refusal, Unknown
from physics.model.ids import hash_value
from physics.model.roll import PASSED, Roll
from physics.model.scenario import Frame, Label, Scenario, ad_hoc
from physics.model.state import Entry, Kind
from physics.model.trace import End, Trace
from physics.pressing.attempt import Attempt
from physics.pressing.batches import answer_all
from physics.pressing.bodies import Body
from physics.pressing.fixtures import Fixtures
from physics.pressing.judge import Judge, Judges
from physics.pressing.recording import record_contacts
from physics.pressing.rig import Rig
from physics.pressing.trial import Trial
from physics.pressing.turns import finish
from physics.sandbox.protocol import Limits, Reply, WorkerSpec
from physics.storage.store import Store
from physics.trace import Traces


class Running(Attempt):
    """Each contact starts an interpreter of its own, so none needs an echo or company."""

    def __init__(
        self, spec: WorkerSpec, limits: Limits, fixtures: Fixtures, rig: Rig, orders: Json
    ) -> None:
        super().__init__(spec, limits, fixtures, rig)
        self._orders = orders

    def recall(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        tables = super().recall(run, scenarios)
        self.backlog.size = self.backlog.largest = 1
        self.to_echo = None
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
        self, candidate: Candidate, judge: Judge, rig: Rig, attempt: int, out: Iterable[str] = ()
    ) -> None:
        super().__init__(candidate, judge.subjects, judge, rig, whole=False, twice=False)
        self._number = attempt
        self._orders = {**_orders(candidate, rig), "out": sorted(out)}
        self.run = hash_value("run", [self.run, self._orders["out"]])
        lanes = 1 if self.body.needs.network else rig.jobs  # two runs may want the same port
        ((_,),) = finish([self], rig, lanes)

    def _attempt(self, number: int) -> Attempt:
        spec, limits = self.body.spec(self._number), self.body.limits
        return Running(spec, limits, self.judge.fixtures, self._rig, self._orders)

    def _first_deltas(self) -> list[Delta]:
        deltas = self._found()
        if not deltas and len(self.rolls()) < len(self.attempts[0].traces):
            return [Delta(COMPLETES, End.MALFORMED, "the carrier's `out` holds no test results")]
        return deltas

    def rolls(self) -> list[Roll]:
        traces = map(self._rig.traces.find, self.attempts[0].traces.values())
        return [roll for trace in traces if (roll := Roll.of(trace))]

    def passes(self, name: str) -> list[bool]:
        """Whether a test passed, in each setup."""
        return [roll.outcome(name) == PASSED for roll in self._by_setup]

    @cached_property
    def _by_setup(self) -> list[Roll]:
        traces = (self._rig.traces.find(self.attempts[0].traces[s.id]) for s in self.scenarios)
        return [Roll.of(trace) or Roll() for trace in traces]

    def explanations(self) -> dict[str, str]:
        """pytest's words for each failure, from now or from when the contact last ran."""
        attempt, store = self.attempts[0], self._rig.store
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
    rig: Rig

    def run(self, label: str, *parts: Iterable[str]) -> SuiteTrial:
        """One run for each part: some tests, and files to load. A label is never run twice."""
        setups = []
        for number, part in enumerate(map(sorted, parts)):
            places = {name: self.places[name] for name in part if name in self.places}
            setups.append(encode({"only": part, "places": places, "round": f"{label} {number}"}))
        judge = Judges(ad_hoc(setups, Frame(), Label()), self.rig).of(self.candidate.bundle)
        trial = SuiteTrial(self.candidate, judge, self.rig, attempt=1)
        record_contacts(trial, self.rig)
        if len((attempt := trial.attempts[0]).traces) < len(setups):
            why = next(iter(attempt.unknown.values()), "it did not start")
            raise Unknown(f"A part of the suite was run, and had no outcome: {why}.", "Try again.")
        return trial


def collect(candidate: Candidate, rig: Rig) -> Roll | None:
    """The tests and their identities, with none of them run. None if pytest does not start."""
    body, index = Body(candidate, rig), rig.store.index
    if body.run not in rig.collected:
        key = f"collected {body.run}"
        kept = index.recall(key) if rig.options.cache else None
        roll = Roll.of(Trace(out=kept)) if kept else _collect(candidate, body, rig)
        if roll and not kept:
            index.remember(key, roll.to_json())
        rig.collected[body.run] = roll
    return rig.collected[body.run]


def _collect(candidate: Candidate, body: Body, rig: Rig) -> Roll | None:
    spec = replace(body.spec(1), key=hash_value("worker", [body.run, "collect"]))
    line = encode({**_orders(candidate, rig), "only": None, "places": {}, "out": [], "runs": False})
    try:
        answers, _ = answer_all(rig.crew, spec, [line], body.limits)
    except Unknown as unknown:
        cause = f"The tests could not be listed:{unknown.cause.partition(':')[2]}"
        raise Unknown(cause, unknown.hint) from None
    finally:
        rig.crew.dismiss(spec)
    return Roll.of(Trace.decode(answers[0])) if answers else None


def _orders(candidate: Candidate, rig: Rig) -> Json:
    """What a worker must know of this machine. None of it reaches a trace."""
    bundle = candidate.bundle
    assert bundle.project is not None, "this is for an adopted project"
    if rig.options.on:
        raise Refusal("A project's suite runs in its own environment, here.", "Leave out --on.")
    interpreter = rig.crew.sight.interpreter(bundle.project.python)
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


def roll_of(click: Entry, store: Store, run: int = 0) -> Roll:
    """What a sha's suite did when it clicked."""
    table = click.fields.get("samples", [click["table"]])[run]
    traces = map(Traces(store).find, store.table(table).values())
    return next(filter(None, map(Roll.of, traces)), Roll())
