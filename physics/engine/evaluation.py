"""The state of one candidate during a press: its attempts, and what the claims have found."""

from collections.abc import Sequence

from physics.core.bundle import BUDGETS, COMPLETES
from physics.core.candidate import Candidate
from physics.core.delta import Delta, Departure
from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.scenario import Scenario
from physics.engine.attempt import FIRST_BATCH, Attempt, FinishedBatch
from physics.engine.batches import Backlog
from physics.engine.bodies import Body
from physics.engine.claim_cache import ClaimCache
from physics.engine.claim_workers import GREEN, ClaimCrashed, Finding
from physics.engine.session import Mode, Session
from physics.engine.stability import differences
from physics.execution.protocol import Failure

MOST_PRINTED = 5000
"""Printed output is kept for at most this many red scenarios."""


class Evaluation:
    """One candidate's progress through a press, which the floor advances in any number of threads.

    `whole` means that its scenarios are the full set, and `twice` that they run again if they are
    green. An evaluator may override `attempt`, `first_deltas` and `second_deltas`.
    """

    def __init__(
        self,
        candidate: Candidate,
        claims: ClaimCache,
        session: Session,
        *,
        whole: bool = False,
        twice: bool = False,
    ) -> None:
        """Compile the candidate's body, to be run on the scenarios that `claims` covers."""
        self.candidate, self.claims, self.session = candidate, claims, session
        self.whole, self.twice = whole, twice
        self.scenarios = claims.subjects
        self.body = Body(candidate, session)
        self.runnable, self.run = self.body.runnable, self.body.run
        self.keeps_workers = session.mode is Mode.LIVE
        self.delta_fields: dict[str, Json] = {}
        """These fields are added to the ledger's entries for this evaluation's deltas."""
        self.attempts: list[Attempt] = []
        self.cached = Backlog[Scenario]((), FIRST_BATCH)
        """These scenarios have known traces, which have yet to be diffed against the claims."""
        self.findings: dict[str, Finding] = {}
        """This has the findings that are not green, by the scenario's id."""
        self.deltas: list[Delta] = []
        self.printed: dict[str, str] = {}
        self.notes: list[str] = []
        self.undiffed = 0
        self.wasted_s = 0.0
        self.stopped = self.finished = False
        self._stuck: set[Delta] = set()

    def attempt(self, number: int) -> Attempt:
        """Return a new attempt with this number, which is not yet added to `attempts`."""
        return Attempt(self.body.spec(number), self.body.limits, self.claims.worlds, self.session)

    def first_deltas(self) -> list[Delta]:
        """Return every delta of the first attempt, once it is over."""
        deltas = [delta for key in sorted(self.findings) for delta in self.findings[key].deltas]
        broken = self.claims.workers.broken.values()
        return [*deltas, *broken, *self._stuck, *unloaded_deltas(self.attempts[0].unloaded)]

    def second_deltas(self) -> list[Delta]:
        """Return the deltas of the second attempt: a failure to load, and traces that differ."""
        first, second = self.attempts
        deltas = unloaded_deltas(second.unloaded)
        if second.traces != first.traces:
            deltas += differences(first.traces, second.traces, self.session)
        return deltas

    @property
    def expected(self) -> int:
        """Return the number of contacts that the evaluation makes if it runs to the end."""
        return len(self.scenarios) * (2 if self.twice else 1)

    @property
    def done(self) -> int:
        """Return the number of contacts to show as finished, out of `expected`."""
        return self.expected if self.finished else sum(len(a.traces) for a in self.attempts)

    @property
    def has_overrun(self) -> bool:
        """Return whether any contact has run out of time."""
        return any(attempt.timed_out_once or attempt.overran for attempt in self.attempts)

    @property
    def all_diffed(self) -> bool:
        """Return whether every trace so far has been diffed against the claims."""
        return not (self.cached or self.undiffed or self._stuck)

    @property
    def is_complete(self) -> bool:
        """Return whether every scenario has a trace, and every trace has been diffed."""
        return len(self.attempts[0].traces) == len(self.scenarios) and self.all_diffed

    def diff(self, done: FinishedBatch, ids: Sequence[str]) -> list[Delta]:
        """Diff a batch's traces against the claims, keep the findings, and return the deltas.

        What the red contacts printed is kept too. If the claims cannot be evaluated, the evaluation
        stops and the list is empty.
        """
        try:
            found = self.claims.diff(done.scenarios, done.given, ids, done.traces)
        except Unknown as unknown:
            self.leave_undiffed(len(done.scenarios), unknown)
            return []
        except ClaimCrashed as stuck:
            self._stuck.update(stuck.deltas)
            self.stopped = True
            return []
        deltas = self.add_findings([scenario.id for scenario in done.scenarios], found)
        for key in {delta.scenario or "" for delta in deltas} & done.printed.keys():
            if len(self.printed) < MOST_PRINTED:
                self.printed[key] = done.printed[key]
        return deltas

    def add_findings(
        self, scenarios: Sequence[str], found: Sequence[Finding | None]
    ) -> list[Delta]:
        """Keep the findings that are not green and return their deltas.

        With `fail_fast`, any delta stops the evaluation.
        """
        pairs = zip(scenarios, found, strict=True)
        not_green = {key: finding for key, finding in pairs if finding and finding is not GREEN}
        self.findings.update(not_green)
        deltas = [delta for finding in not_green.values() for delta in finding.deltas]
        if deltas and self.session.options.fail_fast:
            self.stopped = True
        return deltas

    def leave_undiffed(self, contacts: int, why: Unknown) -> None:
        """Stop the evaluation, and count some contacts that could not be diffed as unknown."""
        self.undiffed += contacts
        self.notes.append(why.cause)
        self.stopped = True


def unloaded_deltas(failure: Failure | None) -> list[Delta]:
    """Return one delta for a body's failure to load, or none if `failure` is None."""
    if failure is None:
        return []
    overran = failure.detail in ("load_s", "memory_mb", "processes", "trace_mb")
    detail = f"overran {failure.detail} while loading" if overran else failure.detail
    cites = BUDGETS if overran else COMPLETES
    return [Delta(cites, Departure.UNLOADED, detail, printed=failure.printed)]
