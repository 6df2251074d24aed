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
"""Recordings are limited, since one may become a scenario that people read and each click plays."""

_TOO_LONG = Ending(End.OVERRAN, "trace_mb")


class Branch:
    """One open stepped contact.

    Creating it builds the body and fixtures, and `start` begins play.
    """

    def __init__(self, candidate: Candidate, world: str, setup: Json, session: Session) -> None:
        """Build the candidate's body and the world's fixtures for a setup, ready for `start`.

        Refuse if either does not build, or if the world takes no steps.
        """
        self.candidate = candidate
        self.world = world
        self.body = Body(candidate, session)
        self.origin: str | None = None
        """This is the id of the checkpoint that the branch was restored from."""
        self.steps: list[Step] = []
        self.fate = Fate.TAKEN
        self.note = ""
        self.trace = Trace()
        self.spent = Reply()
        """This holds the total CPU and wall time of the steps."""
        self.printed = ""
        self.blobs: dict[str, bytes] = {}
        self.usage: Counter[str] = Counter()
        self._session, self._setup = session, setup
        self._trace_bytes = self._stimuli_bytes = 0

        scenarios = ad_hoc([encode(setup)], Frame(world), Label())
        fixtures = Fixtures(candidate.bundle, scenarios, session)
        fixtures.require_built("Fix the setup or the world.")
        self._given = decode(fixtures.given(scenarios)[0])
        if world not in fixtures.stepped:
            cause = f"The world {world} takes no steps."
            raise Refusal(cause, "Name a subclass of physics.World: see docs/guides/worlds.md.")
        if isinstance(files := self.body.files(), Failure):
            raise _startup_error(files)
        self._spec = fixtures.paired_spec(replace(self.body.spec(1), files=files), world)

    def start(self) -> Step:
        """Play the setup and its stimuli, as far as they go. Return the last step."""
        start = dict(self._setup)
        stimuli = start.pop(STIMULI, [])
        step = self._take_step(start, {"given": self._given}, {"setup": start})
        for stimulus in stimuli:
            if step.fate == Fate.TAKEN:
                step = self.step(stimulus)
        return step

    def step(self, stimulus: Json) -> Step:
        """Send one stimulus and return its step.

        Refuse if the branch is over or has grown too long, or if the world does not admit the
        stimulus.
        """
        self.require_open()
        size = len(encode(stimulus))
        if len(self.steps) > MOST_STEPS or self._stimuli_bytes + size > MOST_STIMULI_MB << 20:
            limits = f"{MOST_STEPS:,} steps, and {MOST_STIMULI_MB} MB of stimuli"
            raise Refusal(f"A recording has at most {limits}.", "Close it, or restore.")
        step = self._take_step(stimulus, {}, {"stimulus": stimulus})
        self._stimuli_bytes += size
        return step

    def observe(self, query: Json) -> Observation:
        """Return the world's answer to a query, without changing the world.

        Refuse if the branch is over or the world rejects the query. If a worker fails, the branch
        ends and this raises `Unknown`.
        """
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
        self._session.executor.pool.end_idle_workers(self._spec)

    def require_open(self) -> None:
        """Refuse if the branch can take no more steps."""
        if self.fate != Fate.TAKEN:
            cause = f"This branch is over ({self.fate}): {self.note}."
            raise Refusal(cause, "Restore a checkpoint, or close.")

    def _take_step(self, stimulus: Json, for_body: Json, for_world: Json) -> Step:
        """Play one step and add it to the branch. If it is interrupted, its fate is unknown."""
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
        """Return the limit on further steps that `model.max_calls` sets, if there is a model."""
        if (model := self.candidate.bundle.model) is None:
            return {}
        spent = f"this branch has reached `model.max_calls` ({model.max_calls:,})"
        return {"most_steps": model.max_calls - self.usage["calls"], "or_else": spent}

    def _ask(self, line: bytes) -> tuple[Trace, dict[str, bytes]]:
        """Send a line to the workers, and return the trace and blobs of the answer.

        Unlike a press, a play never sends a line again after a lost worker: the branch ends
        instead, and the trace is empty. Refuse if the body does not load, or if the world rejects
        the line.
        """
        pool = self._session.executor.pool
        started = pool.started
        reply = pool.run_batch(self._spec, [line], self.body.limits)
        notes = reply.notes.get(0, Notes())
        failure = reply.failure
        self.spent.cpu_s += reply.cpu_s
        self.spent.wall_s += reply.wall_s
        self.usage.update(decode(notes.usage) if notes.usage else {})
        self.printed = (failure.printed if failure else notes.printed) or self.printed
        if failure and failure.fault == Fault.UNLOADED:
            raise _startup_error(failure)
        if self.steps and pool.started != started:
            return self._end(Fate.UNKNOWN, "its worker was lost between two steps")
        if unknown := notes.unknown or (failure and _reason_unknown(failure)):
            return self._end(Fate.UNKNOWN, unknown)
        if failure:
            return failure.trace, {}
        if reply.answers[0].startswith(FAILED):
            cause = reply.answers[0].removeprefix(FAILED).decode(errors="replace")
            raise Refusal(f"{self.world} refuses that: {cause}", "Nothing has changed.")
        return Trace.decode(reply.answers[0]), {hash_bytes("object", b): b for b in notes.blobs}

    def _add(self, trace: Trace, blobs: dict[str, bytes]) -> None:
        """Append a step's trace and blobs, and end the branch if it failed or is too large."""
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
        """End the branch and its workers, and return an empty trace with no blobs."""
        self.fate, self.note = fate, note
        self._session.executor.pool.end_idle_workers(self._spec)
        return Trace(), {}


def _reason_unknown(failure: Failure) -> str | None:
    """Return why a failure leaves a step's outcome unknown, or None if it is the code's fault.

    An overrun of time counts as the code's fault only after a retry, which a play cannot make.
    """
    if failure.is_timeout:
        return f"it overran `{failure.detail}`"
    return failure.detail if failure.fault in (Fault.LOST, Fault.STOPPED) else None


def _startup_error(failure: Failure) -> Refusal | Unknown:
    """Return the error to raise for a body that could not be built or loaded."""
    if failure.fault == Fault.UNLOADED:
        cause = f"The body does not load: {failure.detail}\n{failure.printed}".strip()
        return Refusal(cause, "Fix it, and start again.")
    return Unknown(f"The body could not be made ready: {failure.detail}.", "Try again.")
