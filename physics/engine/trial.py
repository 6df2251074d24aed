"""One candidate's way through a press: run, diff, run again, conclude."""

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter

from physics.data.bundle import BUDGETS, COMPLETES
from physics.data.candidate import Candidate
from physics.data.delta import Delta, Departure
from physics.data.errors import Unknown
from physics.data.scenario import Scenario
from physics.data.trace import End
from physics.engine.attempt import FIRST_BATCH, Attempt, Done
from physics.engine.batches import Backlog
from physics.engine.bodies import Body
from physics.engine.claim_cache import ClaimCache
from physics.engine.claim_workers import GREEN, Finding, Stuck
from physics.engine.coverage import unwatched
from physics.engine.session import Session
from physics.engine.stability import against_the_record, differences
from physics.sandbox.protocol import BATCH_BYTES

WASTED_S = 10
"""After this long in contacts that crash or run out of memory, the rest are left unpressed."""

MOST_PRINTED = 5000
_WASTEFUL = (End.EXITED, End.CRASHED, End.GARBLED, End.OVERRAN)


class Trial:
    """It hands out turns, which any lane may take. One lane at a time calls `turn` itself."""

    def __init__(
        self,
        candidate: Candidate,
        scenarios: Sequence[Scenario],
        claim_cache: ClaimCache,
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> None:
        self.candidate = candidate
        self.scenarios = scenarios
        self.claim_cache = claim_cache
        self.body = Body(candidate, session)
        self.runnable, self.run = self.body.runnable, self.body.run
        self.attempts: list[Attempt] = []
        self.findings: dict[str, Finding] = {}
        """By scenario, where there is anything to say."""
        self.deltas: list[Delta] = []
        self.printed: dict[str, str] = {}
        self.undiffed = 0
        self.notes: list[str] = []
        self.finished = False
        self.expected = len(scenarios) * (1 + twice)
        self._session = session
        self.whole, self._twice = whole, twice
        self._cached = Backlog[Scenario]((), FIRST_BATCH)
        self._wasted_s = 0.0
        self._stuck: set[Delta] = set()
        self._keeps_workers = session.live
        self._red = self._stopped = self._begun = False

    @property
    def has_overrun(self) -> bool:
        return any(attempt.suspects or attempt.overran for attempt in self.attempts)

    @property
    def done(self) -> int:
        return self.expected if self.finished else sum(len(a.traces) for a in self.attempts)

    def finding(self, scenario: Scenario) -> Finding:
        return self.findings.get(scenario.id, GREEN)

    def turn(self, *, idle: bool) -> Callable[[], None] | None:
        """The next piece of work, if there is any now. `idle` says that no turn is under way."""
        if self.finished or not self._begun:
            return self._begin if idle and not self.finished else None
        attempt = self.attempts[-1]
        if not self._stopped:
            if batch := self._cached.take():
                return partial(self._diff_cached, batch)
            if attempt.can_go_on and (batch := attempt.backlog.take()):
                return partial(self._perform, attempt, batch)
        waits = attempt.can_retry and not self._stopped
        return self._move_on if idle and not waits else None

    def retry_alone(self) -> None:
        """Try a contact that overran again. The caller sees that nothing else runs."""
        attempt = self.attempts[-1]
        if attempt.can_retry and not self._stopped:
            attempt.suspects.sort(key=lambda scenario: scenario.id)
            self._session.pool.dismiss(attempt.spec)
            self._perform(attempt, [attempt.suspects.pop(0)], alone=True)

    def _attempt(self, number: int) -> Attempt:
        return Attempt(
            self.body.spec(number), self.body.limits, self.claim_cache.fixtures, self._session
        )

    def _begin(self) -> None:
        first, claim_cache = self._attempt(1), self.claim_cache
        tables = first.recall(self.run, self.scenarios)
        if first.backlog:
            for attempt in range(1, 2 + self._twice):
                self._session.pool.prepare(attempt)
            first.equip(self.body.files())
        if self._session.options.cache:
            for table, rows in tables.items():
                claim_cache.recall(table, rows)
            if first.backlog:
                claim_cache.recall_last_green()
        found = list(map(claim_cache.findings.get, first.traces.items()))
        self._note(list(first.traces), found)
        if None in found:
            new = {key for key, finding in zip(first.traces, found, strict=True) if finding is None}
            self._cached.give_back([scenario for scenario in self.scenarios if scenario.id in new])
        self.attempts.append(first)
        self._begun = True

    def _diff_cached(self, batch: Sequence[Scenario]) -> None:
        start, ids = perf_counter(), [self.attempts[0].traces[scenario.id] for scenario in batch]
        traces, size = [], 0
        for trace in self._session.traces.encoded(ids):
            traces.append(trace)
            if (size := size + len(trace)) > BATCH_BYTES:
                break
        self._cached.give_back(batch[len(traces) :])
        batch = batch[: len(traces)]
        self._diff(
            Done(batch, self.claim_cache.fixtures.given(batch), ids[: len(traces)], traces, {})
        )
        self._cached.learn(len(batch), perf_counter() - start, size)

    def _perform(self, attempt: Attempt, batch: Sequence[Scenario], *, alone: bool = False) -> None:
        start = perf_counter()
        done = attempt.perform(batch, alone=alone)
        if attempt is self.attempts[0]:
            keys = [scenario.id for scenario in done.scenarios]
            self._session.traces.keep(dict(zip(done.ids, done.traces, strict=True)))
            attempt.traces.update(zip(keys, done.ids, strict=True))
            if any(delta.cls in _WASTEFUL for delta in self._diff(done)):
                self._wasted_s += perf_counter() - start
                self._stopped |= self._wasted_s > WASTED_S and not alone
        else:
            self._compare(attempt, done)

    def _compare(self, attempt: Attempt, done: Done) -> None:
        """Stop at the first trace that is not the one that the first attempt gave."""
        keys = [scenario.id for scenario in done.scenarios]
        first = self.attempts[0].traces
        for scenario, identity, trace in zip(keys, done.ids, done.traces, strict=True):
            if identity != first[scenario]:
                self._session.traces.keep({identity: trace})
        attempt.traces.update(zip(keys, done.ids, strict=True))
        self._stopped |= list(map(first.__getitem__, keys)) != done.ids

    def _diff(self, done: Done) -> list[Delta]:
        try:
            found = self.claim_cache.diff(done.scenarios, done.given, done.ids, done.traces)
        except Unknown as unknown:
            self.undiffed += len(done.scenarios)
            self.notes.append(unknown.cause)
            self._stopped = True
            return []
        except Stuck as stuck:
            self._stuck.update(stuck.deltas)
            self._stopped = True
            return []
        deltas = self._note([scenario.id for scenario in done.scenarios], found)
        for key in {delta.scenario or "" for delta in deltas} & done.printed.keys():
            if len(self.printed) < MOST_PRINTED:
                self.printed[key] = done.printed[key]
        return deltas

    def _note(self, keys: Sequence[str], found: Sequence[Finding | None]) -> list[Delta]:
        news = {
            key: each for key, each in zip(keys, found, strict=True) if each and each is not GREEN
        }
        self.findings.update(news)
        deltas = [delta for finding in news.values() for delta in finding.deltas]
        self._red |= bool(deltas)
        self._stopped |= self._red and self._session.options.fail_fast
        return deltas

    @property
    def all_diffed(self) -> bool:
        return not (self._cached or self.undiffed or self._stuck)

    def _move_on(self) -> None:
        session, first = self._session, self.attempts[0]
        if (last := self.attempts[-1]).to_rerun and last.traces == first.traces:
            self._compare(last, last.echo())
        if not self._keeps_workers:
            session.release(last.spec)
        if len(self.attempts) == 1:
            self.deltas = self._first_deltas()
            complete = len(first.traces) == len(self.scenarios) and self.all_diffed
            if self._twice and complete and not self.deltas:
                second = self._attempt(2)
                second.recall(self.run, self.scenarios[::-1])
                second.warm_up(first, self.scenarios)
                if second.backlog:
                    second.equip(self.body.files())
                self.attempts.append(second)
                return
        else:
            self.deltas = self._second_deltas()
        for attempt in self.attempts:
            attempt.store_table(self.attempts[0] if attempt is not first else None)
        self.finished = True

    def _found(self) -> list[Delta]:
        deltas = [delta for key in sorted(self.findings) for delta in self.findings[key].deltas]
        broken = self.claim_cache.workers.broken.values()
        return [*deltas, *broken, *self._stuck, *_unloaded(self.attempts[0])]

    def _first_deltas(self) -> list[Delta]:
        session, claim_cache, first, deltas = (
            self._session,
            self.claim_cache,
            self.attempts[0],
            self._found(),
        )
        seen = session.state.unstable.get(self.runnable.key)
        if seen and not self.candidate.bundle.samples:
            deltas.append(Delta.from_json(seen))
        elif not session.options.cache and self.scenarios[0].minted and not self.body.needs.network:
            deltas += against_the_record(first, self.run, claim_cache.fixtures.keys, session)
        if not self.all_diffed:
            return deltas
        table = first.store_table()
        complete = self.whole and len(first.traces) == len(self.scenarios)
        if not first.unknown:
            claim_cache.remember(table, self.findings, whole=complete)
        if not session.live:  # a caller is owed an answer whether or not a claim foresaw them
            try:
                proof = table if complete and not deltas else None
                bundle = self.candidate.bundle
                deltas += unwatched(
                    bundle, claim_cache, first.traces, self.findings, session, table=proof
                )
            except Unknown as unknown:
                self.undiffed += 1
                self.notes.append(unknown.cause)
        return deltas

    def _second_deltas(self) -> list[Delta]:
        first, second = self.attempts
        deltas = _unloaded(second)
        if second.traces != first.traces:
            deltas += differences(first.traces, second.traces, self._session)
        return deltas


def _unloaded(attempt: Attempt) -> list[Delta]:
    """A body that does not load is one delta, however many scenarios there are."""
    if (failure := attempt.unloaded) is None:
        return []
    overran = failure.detail in ("load_s", "memory_mb", "processes", "trace_mb")
    detail = f"overran {failure.detail} while loading" if overran else failure.detail
    cites = BUDGETS if overran else COMPLETES
    return [Delta(cites, Departure.UNLOADED, detail, printed=failure.printed)]
