"""Running a body that calls a model: landed text in, bounded calls out, and their cost."""

from collections.abc import Sequence
from functools import cache

from physics.carriers import find_carrier
from physics.compile import compile
from physics.core.bundle import Model, Names
from physics.core.conversation import Conversation
from physics.core.encoding import Json, decode, encode
from physics.core.ids import UNKNOWN
from physics.core.scenario import Scenario
from physics.core.state import Kind
from physics.engine.attempt import Attempt
from physics.engine.evaluation import Evaluation
from physics.engine.session import Session
from physics.execution.protocol import FAILED, Fault, Notes, Reply, WorkerSpec
from physics.land import land
from physics.talk.landing import Lander, lander_for

NO_STORED_REPLY = (
    "no reply is stored for this prompt and model on some scenarios."
    " Store them with `physics click`, or call the model with `physics check --live`"
)


def lander_in(session: Session, names: Names) -> Lander:
    key = "lander", encode(names.intents), names.encoder
    if key not in session.memo:
        session.memo[key] = lander_for(names, index=session.store.index)
    lander: Lander = session.memo[key]
    return lander


class Calling(Attempt):
    """One contact at a time in each thread. Time spent waiting for a model is never the body's."""

    shares_workers = False  # a model keeps nothing in a worker, and each call is paid for

    def __init__(self, spec: WorkerSpec, evaluation: Evaluation, model: Model) -> None:
        super().__init__(spec, evaluation.body.limits, evaluation.claims.worlds, evaluation.session)
        self.usage["calls"] = 0
        self._model = model
        self._names = evaluation.candidate.bundle.names

    def ask(self, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json) -> Reply:
        most, used = self._model.max_calls, self._session.used
        spent = (
            f"this command has reached `model.max_calls` ({most:,})."
            " Raise that; or, if it uses the cache, run it again to go on"
        )
        is_stepped = self._worlds.request(self.spec, batch[:1], given[:1])[0].partner is not None
        line, calls = (given[0], 0) if is_stepped else self._line(given[0])
        with self._lock:
            if is_stepped:  # its calls are not known yet, so it borrows a share of what is left
                calls = max(1, (most - used["calls"]) // self._model.concurrency)
            if used["calls"] + calls > most:
                return _unknown(spent)
            used["calls"] += calls
        reply = super().ask(batch[:1], [line], most_steps=calls, or_else=spent)
        if (notes := reply.notes.get(0)) and notes.usage:
            with self._lock:
                self.usage.update(metered := decode(notes.usage))
                used["calls"] -= max(0, calls - metered.get("calls", 0)) if is_stepped else 0
        failure = reply.failure
        if failure and failure.fault == Fault.OVERRAN and failure.detail in ("wall_s", "cpu_s"):
            limit = getattr(self._limits, failure.detail)
            return _unknown(
                f"{self._model.name} did not answer within `budgets.{failure.detail}` ({limit:g})"
            )
        return reply

    def _line(self, fixtures: bytes) -> tuple[bytes, int]:
        """What the worker is sent, and how many calls that will make."""
        if fixtures == FAILED:
            return fixtures, 0
        given = decode(fixtures)
        texts = Conversation.of(given).texts
        with self._lock:
            lander = lander_in(self._session, self._names)
            landings = [land(text, self._names, lander=lander) for text in texts]
        stimuli: list[Json] = [
            {"text": text, "landed": [{"name": i.name, "slots": i.slots} for i in instances]}
            for text, instances in zip(texts, landings, strict=True)
        ]
        return encode({"given": given, "stimuli": stimuli or [None]}), len(stimuli) or 1


class Rereading(Attempt):
    """It calls nothing: it takes the latest stored replies to one prompt, from any machine."""

    def __init__(self, spec: WorkerSpec, evaluation: Evaluation) -> None:
        super().__init__(spec, evaluation.body.limits, evaluation.claims.worlds, evaluation.session)
        self._runnable_key = evaluation.runnable.key

    def recall(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        store, key_of = self._session.store, cache(self._key_of)
        wanted = {scenario.id for scenario in scenarios}
        for entry in store.having(Kind.CONTACT, "attempt", self.spec.attempt):
            if wanted and key_of(entry["candidate"]) == self._runnable_key:
                rows = store.table(entry["table"])
                found = {s: trace for s, trace in rows.items() if s in wanted and trace != UNKNOWN}
                self.traces.update(found)
                wanted.difference_update(found)
        self.cached = len(self.traces)
        self.unknown = dict.fromkeys(sorted(wanted), NO_STORED_REPLY)
        return {}

    def _key_of(self, candidate: str) -> str | None:
        """Compiled again, not read from the entry."""
        store = self._session.store
        for hatch in store.about(Kind.HATCH, candidate, limit=1):
            if (bundle := store.bundle(hatch["bundle"])).model:
                return compile(bundle, find_carrier(bundle.carrier)).key
        return None


def _unknown(reason: str) -> Reply:
    return Reply([b""], {0: Notes(unknown=reason)})
