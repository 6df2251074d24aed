"""One candidate's way through a press: its attempts, and what the claims have found so far."""

from collections.abc import Sequence

from physics.core.bundle import BUDGETS, COMPLETES
from physics.core.candidate import Candidate
from physics.core.delta import Delta, Departure
from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.scenario import Scenario
from physics.engine.attempt import FIRST_BATCH, Attempt, Done
from physics.engine.batches import Backlog
from physics.engine.bodies import Body
from physics.engine.claim_cache import ClaimCache
from physics.engine.claim_workers import GREEN, Finding, Stuck
from physics.engine.session import Mode, Session
from physics.engine.stability import differences
from physics.execution.protocol import Failure

MOST_PRINTED = 5000


class Evaluation:
    """The floor works it, in any number of threads. An evaluator may override its first methods.

    `whole` says that its scenarios are the full set, and `twice` that they run again if green.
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
        self.candidate, self.claims, self.session = candidate, claims, session
        self.whole, self.twice = whole, twice
        self.scenarios = claims.subjects
        self.body = Body(candidate, session)
        self.runnable, self.run = self.body.runnable, self.body.run
        self.keeps_workers = session.mode is Mode.LIVE
        self.marks: dict[str, Json] = {}
        """More fields for the ledger's entries of its deltas."""
        self.attempts: list[Attempt] = []
        self.cached = Backlog[Scenario]((), FIRST_BATCH)
        """The scenarios whose traces are known, and have yet to meet these claims."""
        self.findings: dict[str, Finding] = {}
        """By scenario, where there is anything to say."""
        self.deltas: list[Delta] = []
        self.printed: dict[str, str] = {}
        self.notes: list[str] = []
        self.undiffed = 0
        self.wasted_s = 0.0
        self.stopped = self.finished = False
        self._stuck: set[Delta] = set()

    def attempt(self, number: int) -> Attempt:
        return Attempt(self.body.spec(number), self.body.limits, self.claims.worlds, self.session)

    def first_deltas(self) -> list[Delta]:
        """All that is wrong with the first attempt, once it is over."""
        deltas = [delta for key in sorted(self.findings) for delta in self.findings[key].deltas]
        broken = self.claims.workers.broken.values()
        return [*deltas, *broken, *self._stuck, *unloaded_deltas(self.attempts[0].unloaded)]

    def second_deltas(self) -> list[Delta]:
        first, second = self.attempts
        if second.traces == first.traces:
            return unloaded_deltas(second.unloaded)
        return unloaded_deltas(second.unloaded) + differences(
            first.traces, second.traces, self.session
        )

    @property
    def expected(self) -> int:
        return len(self.scenarios) * (1 + self.twice)

    @property
    def done(self) -> int:
        return self.expected if self.finished else sum(len(a.traces) for a in self.attempts)

    @property
    def has_overrun(self) -> bool:
        return any(attempt.suspects or attempt.overran for attempt in self.attempts)

    @property
    def all_diffed(self) -> bool:
        return not (self.cached or self.undiffed or self._stuck)

    @property
    def is_complete(self) -> bool:
        """Whether every scenario has a trace, and every trace has met the claims."""
        return len(self.attempts[0].traces) == len(self.scenarios) and self.all_diffed

    def diff(self, done: Done, ids: Sequence[str]) -> list[Delta]:
        """Hold some traces against the claims. If those cannot be evaluated, the trial stops."""
        try:
            found = self.claims.diff(done.scenarios, done.given, ids, done.traces)
        except Unknown as unknown:
            self.leave_undiffed(len(done.scenarios), unknown)
            return []
        except Stuck as stuck:
            self._stuck.update(stuck.deltas)
            self.stopped = True
            return []
        deltas = self.note([scenario.id for scenario in done.scenarios], found)
        for key in {delta.scenario or "" for delta in deltas} & done.printed.keys():
            if len(self.printed) < MOST_PRINTED:
                self.printed[key] = done.printed[key]
        return deltas

    def note(self, scenarios: Sequence[str], found: Sequence[Finding | None]) -> list[Delta]:
        pairs = zip(scenarios, found, strict=True)
        news = {key: finding for key, finding in pairs if finding and finding is not GREEN}
        self.findings.update(news)
        deltas = [delta for finding in news.values() for delta in finding.deltas]
        if deltas and self.session.options.fail_fast:
            self.stopped = True
        return deltas

    def leave_undiffed(self, contacts: int, why: Unknown) -> None:
        self.undiffed += contacts
        self.notes.append(why.cause)
        self.stopped = True


def unloaded_deltas(failure: Failure | None) -> list[Delta]:
    """A body that does not load is one delta, however many scenarios there are."""
    if failure is None:
        return []
    overran = failure.detail in ("load_s", "memory_mb", "processes", "trace_mb")
    detail = f"overran {failure.detail} while loading" if overran else failure.detail
    cites = BUDGETS if overran else COMPLETES
    return [Delta(cites, Departure.UNLOADED, detail, printed=failure.printed)]
