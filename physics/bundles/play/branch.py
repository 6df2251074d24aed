"""One stepped contact, held open between steps."""

from collections import Counter
from dataclasses import replace

from physics.bundles.play.results import Fate, Observation, Step
from physics.bundles.worlds import Fixtures
from physics.core.candidate import Candidate
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal, Unknown
from physics.core.ids import hash_bytes
from physics.core.scenario import STIMULI, Frame, Label, ad_hoc
from physics.core.trace import RETURNED, End, Ending, Trace
from physics.engine.bodies import Body
from physics.engine.session import Session
from physics.execution.pair import line_for
from physics.execution.protocol import FAILED, Failure, Fault, Notes, Reply

MOST_STEPS = 1000
MOST_STIMULI_MB = 1
"""A recording may become a scenario: a file that people read, and that every click plays."""

_TOO_LONG = Ending(End.OVERRAN, "trace_mb")


class Branch:
    """Making one builds the body and the fixtures. Nothing is played before `start`."""

    def __init__(self, candidate: Candidate, world: str, setup: Json, session: Session) -> None:
        self.candidate, self.world, self.body = candidate, world, Body(candidate, session)
        self.origin: str | None = None
        """The checkpoint that it was restored from."""
        self.steps: list[Step] = []
        self.fate, self.note = Fate.TAKEN, ""
        self.trace = Trace()
        self.spent = Reply()
        """The times of all its steps."""
        self.printed = ""
        self.blobs: dict[str, bytes] = {}
        self.usage: Counter[str] = Counter()
        self._session, self._setup = session, setup
        self._trace_bytes = self._stimuli_bytes = 0

        subjects = ad_hoc([encode(setup)], Frame(world), Label())
        fixtures = Fixtures(candidate.bundle, subjects, session)
        fixtures.require_built("Mend the setup or the world.")
        self._given = decode(fixtures.given(subjects)[0])
        if world not in fixtures.stepped:
            cause = f"The world {world} takes no steps."
            raise Refusal(cause, "Name a subclass of physics.World: see docs/stepped.md.")
        if isinstance(files := self.body.files(), Failure):
            raise _unstarted(files)
        self._spec = fixtures.joined(replace(self.body.spec(1), files=files), world)

    def start(self) -> Step:
        """Play the setup and its stimuli, as far as they go. Return the last step."""
        start = dict(self._setup)
        stimuli = start.pop(STIMULI, [])
        step = self._take(start, {"given": self._given}, {"setup": start})
        for stimulus in stimuli:
            if step.fate == Fate.TAKEN:
                step = self.step(stimulus)
        return step

    def step(self, stimulus: Json) -> Step:
        self.require_open()
        size = len(encode(stimulus))
        if len(self.steps) > MOST_STEPS or self._stimuli_bytes + size > MOST_STIMULI_MB << 20:
            limits = f"{MOST_STEPS:,} steps, and {MOST_STIMULI_MB} MB of stimuli"
            raise Refusal(f"A recording has at most {limits}.", "Close it, or restore.")
        step = self._take(stimulus, {}, {"stimulus": stimulus})
        self._stimuli_bytes += size
        return step

    def observe(self, query: Json) -> Observation:
        self.require_open()
        trace, blobs = self._ask(line_for({}, {"observe": query}))
        if trace.ending != RETURNED and self.fate == Fate.TAKEN:
            self._end(Fate.UNKNOWN, f"an observation ended the contact: {trace.ending}")
        if self.fate != Fate.TAKEN:
            raise Unknown(f"This branch is lost: {self.note}.", "Restore a checkpoint, or close.")
        return Observation(trace.out, trace.events, blobs)

    def close(self) -> None:
        """Let the world finish, if it still can. No process of this branch outlives the call."""
        if self.fate == Fate.TAKEN:
            self._add(*self._ask(line_for(self._bounds(), {}, close=True)))
        self._session.executor.pool.dismiss(self._spec)

    def require_open(self) -> None:
        if self.fate != Fate.TAKEN:
            cause = f"This branch is over ({self.fate}): {self.note}."
            raise Refusal(cause, "Restore a checkpoint, or close.")

    def _take(self, stimulus: Json, for_body: Json, for_world: Json) -> Step:
        trace, blobs = Trace(), dict[str, bytes]()
        try:
            trace, blobs = self._ask(line_for(for_body | self._bounds(), for_world))
            self._add(trace, blobs)
        except KeyboardInterrupt:
            self._end(Fate.UNKNOWN, "the step was interrupted")
            self.steps.append(Step(len(self.steps), stimulus, self.fate, note=self.note))
            raise
        if self.fate == Fate.FULL:
            trace, blobs = Trace(), {}
        self.steps.append(
            Step(len(self.steps), stimulus, self.fate, trace.events, self.note, blobs)
        )
        return self.steps[-1]

    def _bounds(self) -> Json:
        if (model := self.candidate.bundle.model) is None:
            return {}
        spent = f"this branch has reached `model.max_calls` ({model.max_calls:,})"
        return {"most_steps": model.max_calls - self.usage["calls"], "or_else": spent}

    def _ask(self, line: bytes) -> tuple[Trace, dict[str, bytes]]:
        """Send a line, once. A press would try again after a lost worker; a play must not."""
        pool, started = self._session.executor.pool, self._session.executor.pool.started
        reply = pool.ask(self._spec, [line], self.body.limits)
        notes, failure = reply.notes.get(0, Notes()), reply.failure
        self.spent.cpu_s += reply.cpu_s
        self.spent.wall_s += reply.wall_s
        self.usage.update(decode(notes.usage) if notes.usage else {})
        self.printed = (failure.printed if failure else notes.printed) or self.printed
        if failure and failure.fault == Fault.UNLOADED:
            raise _unstarted(failure)
        if self.steps and pool.started != started:
            return self._end(Fate.UNKNOWN, "its worker was lost between two steps")
        if unknown := notes.unknown or (failure and _doubt(failure)):
            return self._end(Fate.UNKNOWN, unknown)
        if failure:
            return failure.trace, {}
        if reply.answers[0].startswith(FAILED):
            cause = reply.answers[0].removeprefix(FAILED).decode(errors="replace")
            raise Refusal(f"{self.world} refuses that: {cause}", "Nothing has changed.")
        return Trace.decode(reply.answers[0]), {hash_bytes("object", b): b for b in notes.blobs}

    def _add(self, trace: Trace, blobs: dict[str, bytes]) -> None:
        new = (data for identity, data in blobs.items() if identity not in self.blobs)
        self._trace_bytes += len(trace.encode()) + sum(map(len, new))
        if trace.ending == _TOO_LONG or self._trace_bytes > self.body.limits.answer_mb * 2**20:
            self.trace = Trace(ending=_TOO_LONG)
            self._end(Fate.FULL, "the trace would pass `budgets.trace_mb`")
            return
        self.trace = replace(trace, events=self.trace.events + trace.events)
        self.blobs |= blobs
        if trace.ending != RETURNED:
            self._end(Fate.ENDED, str(trace.ending))

    def _end(self, fate: Fate, note: str) -> tuple[Trace, dict[str, bytes]]:
        self.fate, self.note = fate, note
        self._session.executor.pool.dismiss(self._spec)
        return Trace(), {}


def _doubt(failure: Failure) -> str | None:
    """An overrun of time counts only when it has been tried again."""
    if failure.is_of_time:
        return f"it overran `{failure.detail}`"
    return failure.detail if failure.fault in (Fault.LOST, Fault.STOPPED) else None


def _unstarted(failure: Failure) -> Refusal | Unknown:
    if failure.fault == Fault.UNLOADED:
        cause = f"The body does not load: {failure.detail}\n{failure.printed}".strip()
        return Refusal(cause, "Mend it, and start again.")
    return Unknown(f"The body could not be made ready: {failure.detail}.", "Try again.")
