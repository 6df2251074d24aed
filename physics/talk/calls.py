"""Attempts for a body that is a model: one calls it within a quota, and one rereads its replies."""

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
    """Return the session's matcher of texts to these names' intents, made on first use."""
    key = "lander", encode(names.intents), names.encoder
    if key not in session.memo:
        session.memo[key] = lander_for(names, index=session.store.index)
    lander: Lander = session.memo[key]
    return lander


class CallingAttempt(Attempt):
    """An attempt that calls a model, one contact at a time in each thread.

    Time that is spent waiting for the model never counts against the body.
    """

    shares_workers = False  # A model keeps nothing in a worker, and each call is paid for.

    def __init__(self, spec: WorkerSpec, evaluation: Evaluation, model: Model) -> None:
        """Set up an attempt that calls `model` for an evaluation, with no calls counted yet."""
        super().__init__(spec, evaluation.body.limits, evaluation.claims.worlds, evaluation.session)
        self.usage["calls"] = 0
        self._model = model
        self._names = evaluation.candidate.bundle.names

    def send_batch(
        self, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json
    ) -> Reply:
        """Run only the batch's first contact, count its calls to the model, and return the reply.

        It runs only if `model.max_calls` leaves room for those calls. The contact is unknown if
        there is no room, or if the model does not answer in time.
        """
        most = self._model.max_calls
        used = self._session.used
        spent = (
            f"this command has reached `model.max_calls` ({most:,})."
            " Raise that; or, if it uses the cache, run it again to go on"
        )
        is_stepped = self._worlds.request(self.spec, batch[:1], given[:1])[0].partner is not None
        line, calls = (given[0], 0) if is_stepped else self._build_line(given[0])
        with self._lock:
            if is_stepped:  # Its calls are not known yet, so it reserves a share of what is left.
                calls = max(1, (most - used["calls"]) // self._model.concurrency)
            if used["calls"] + calls > most:
                return _unknown_reply(spent)
            used["calls"] += calls
        reply = super().send_batch(batch[:1], [line], most_steps=calls, or_else=spent)
        if (notes := reply.notes.get(0)) and notes.usage:
            with self._lock:
                metered = decode(notes.usage)
                self.usage.update(metered)
                if is_stepped:
                    used["calls"] -= max(0, calls - metered.get("calls", 0))
        failure = reply.failure
        if failure and failure.fault == Fault.OVERRAN and failure.detail in ("wall_s", "cpu_s"):
            limit = getattr(self._limits, failure.detail)
            return _unknown_reply(
                f"{self._model.name} did not answer within `budgets.{failure.detail}` ({limit:g})"
            )
        return reply

    def _build_line(self, fixtures: bytes) -> tuple[bytes, int]:
        """Land a scenario's texts, and return the worker's line and its number of calls."""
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


class StoredRepliesAttempt(Attempt):
    """An attempt that calls nothing, and takes the latest stored replies to the same prompt.

    The replies may have been recorded on any machine.
    """

    def __init__(self, spec: WorkerSpec, evaluation: Evaluation) -> None:
        """Set up an attempt that looks for stored replies to the evaluation's prompt and model."""
        super().__init__(spec, evaluation.body.limits, evaluation.claims.worlds, evaluation.session)
        self._runnable_key = evaluation.runnable.key

    def load_cached(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        """Take each scenario's latest stored trace, and mark those that have none as unknown.

        Nothing is queued to run, and the result is always empty.
        """
        store = self._session.store
        key_of = cache(self._key_of)
        wanted = {scenario.id for scenario in scenarios}
        for entry in store.entries_with(Kind.CONTACT, "attempt", self.spec.attempt):
            if wanted and key_of(entry["candidate"]) == self._runnable_key:
                rows = store.table(entry["table"])
                found = {s: trace for s, trace in rows.items() if s in wanted and trace != UNKNOWN}
                self.traces.update(found)
                wanted.difference_update(found)
        self.cached = len(self.traces)
        self.unknown = dict.fromkeys(sorted(wanted), NO_STORED_REPLY)
        return {}

    def _key_of(self, candidate: str) -> str | None:
        """Compile a recorded candidate and return its runnable's key, or None with no model."""
        store = self._session.store
        for hatch in store.entries_about(Kind.HATCH, candidate, limit=1):
            if (bundle := store.bundle(hatch["bundle"])).model:
                return compile(bundle, find_carrier(bundle.carrier)).key
        return None


def _unknown_reply(reason: str) -> Reply:
    """Return a worker's reply for one contact whose outcome is unknown, for this reason."""
    return Reply([b""], {0: Notes(unknown=reason)})
