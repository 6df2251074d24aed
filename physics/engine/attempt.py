"""Run one body over some scenarios in batches, and decide what to do when a worker fails."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, islice
from operator import not_
from typing import NamedTuple, Protocol

from physics.core.bundle import Files
from physics.core.encoding import Json
from physics.core.scenario import Scenario
from physics.engine.batches import Backlog
from physics.engine.contacts import Contacts
from physics.engine.session import Session
from physics.execution.protocol import Failure, Fault, Limits, Notes, Reply, Request, WorkerSpec

FIRST_BATCH = 32
"""A set this small runs in one process, where state left by one contact shows in the next."""

MOST_OVERRUNS = 3
"""Once this many contacts are out of time, one is tried alone.

If it overruns again, the run stops.
"""

MOST_LOST = 5
"""With this many outcomes unknown, the machine is at fault and the rest are left unpressed."""

WARM_UP_S = 0.05
"""A second attempt may spend this long on cached contacts, to warm its workers up."""


class Worlds(Protocol):
    """The source of each scenario's fixtures, and of the request that brings them to a body."""

    keys: dict[str, str]
    """This has a key for each world, which covers its code and all that it can see."""

    def given(self, scenarios: Sequence[Scenario]) -> list[bytes]:
        """Return the encoded fixtures of each scenario."""

    def compatible_with_first(
        self, batch: Sequence[Scenario], given: Sequence[bytes]
    ) -> list[bool] | None:
        """Return whether each scenario can share a worker with the first, or None if all can."""

    def request(
        self, body: WorkerSpec, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json
    ) -> tuple[WorkerSpec, Sequence[bytes]]:
        """Return the spec of the worker that runs a batch, and the lines to send to it."""


class FinishedBatch(NamedTuple):
    """The contacts that one batch finished."""

    scenarios: Sequence[Scenario]
    given: Sequence[bytes]
    traces: Sequence[bytes]
    printed: dict[str, str]


class Attempt(Contacts):
    """One run of a body over some scenarios, in batches."""

    shares_workers = True
    """If true, contacts run in batches in one process, and so can leave state for each other."""

    def __init__(self, spec: WorkerSpec, limits: Limits, worlds: Worlds, session: Session) -> None:
        """Set up a run of the body that `spec` describes, with no scenarios queued yet."""
        super().__init__(spec.attempt, worlds.keys, session)
        self.spec = spec
        self.timed_out_once: list[Scenario] = []
        """These scenarios ran out of time once, and wait to be tried alone."""
        self.unloaded: Failure | None = None
        """This is the reason why the body does not load, if it does not."""
        self.to_rerun: Scenario | None = None
        """This scenario is to run once more at the end, in a worker that has been used."""
        self.backlog = Backlog[Scenario]((), FIRST_BATCH)
        if not self.shares_workers:
            self.backlog.size = self.backlog.largest = 1
        self._limits = limits
        self._worlds = worlds
        self._slow_to_load = False
        self._lock = threading.Lock()

    @property
    def can_continue(self) -> bool:
        """Return whether to start more batches.

        The body must load, and few contacts may have overrun or been lost.
        """
        in_time = len(self.timed_out_once) + len(self.overran) < MOST_OVERRUNS
        loads = not self.unloaded and not self._slow_to_load
        return in_time and loads and len(self.unknown) < MOST_LOST

    @property
    def can_retry(self) -> bool:
        """Return whether a scenario that ran out of time is still worth trying alone."""
        hopeless = self.overran and len(self.timed_out_once) + len(self.overran) >= MOST_OVERRUNS
        return bool(self.timed_out_once) and not hopeless and not self.unloaded

    def load_cached(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        """Take this run's cached traces from the ledger and queue the rest.

        Return the tables used.
        """
        tables = super().load_cached(run, scenarios)
        if self.traces:
            scenarios = [scenario for scenario in scenarios if scenario.id not in self.traces]
        if scenarios and self.number > 1 and self.shares_workers:
            is_small_set = len(scenarios) <= max(FIRST_BATCH, self._session.executor.jobs)
            self.to_rerun = scenarios[-1] if is_small_set else None
        self.backlog.push_front(scenarios)
        return tables

    def set_files(self, files: Files | Failure) -> None:
        """Give the attempt the files that its workers run, or the failure of the body's build.

        If the build's worker was lost, every queued scenario becomes unknown.
        """
        if not isinstance(files, Failure):
            self.spec = replace(self.spec, files=files)
        elif files.fault != Fault.LOST:
            self.unloaded = files
        else:
            while batch := self.backlog.take():
                self.unknown.update((scenario.id, files.detail) for scenario in batch)

    def warm_up(self, first: "Attempt", scenarios: Sequence[Scenario]) -> None:
        """Queue some cached contacts of a second attempt to run again, just before the new ones.

        Otherwise a scenario that is minted alone would never meet the state that others leave. A
        cached contact that no longer agrees with the first attempt is queued too.
        """
        if not self.cached or self.traces == first.traces:
            return
        stale = [s for s in scenarios if self.traces.get(s.id) not in (None, first.traces[s.id])]
        affordable = int(WARM_UP_S * self.cached / max(self.wall_s, 1e-9))
        room = min(affordable, max(0, self.backlog.largest - FIRST_BATCH))
        warming = islice(
            (s for s in scenarios if self.traces.get(s.id) == first.traces[s.id]), room
        )
        again = [*warming, *stale]
        for scenario in again:
            del self.traces[scenario.id]
        self.cached = len(self.traces)
        self._table = None
        self.backlog.push_front(again)
        self.backlog.size = min(self.backlog.largest, self.backlog.size + len(again))

    def run_batch(self, batch: Sequence[Scenario], *, alone: bool = False) -> FinishedBatch:
        """Run as much of a batch as fits in one slice of time, and return the finished contacts.

        The rest go back in the backlog. A contact that times out or loses its worker is set aside
        for a retry, or as unknown. `alone` says that this is the retry of a timeout, which is
        final.
        """
        batch, given = self._take_compatible(batch)
        reply = self.send_batch(batch, given)
        traces = list(reply.answers)
        answered = len(traces)
        printed = {batch[n].id: notes.printed for n, notes in reply.notes.items() if n < answered}
        with self._lock:
            if alone:
                self._slow_to_load = False
            self.cpu_s += reply.cpu_s
            self.wall_s += reply.wall_s
            self.load_s = max(self.load_s, reply.load_s)
            size_bytes = sum(map(len, [*given[:answered], *traces]))
            self.backlog.resize(answered + 1, reply.wall_s, size_bytes)
            settled = answered + self._handle_failure(reply, batch, traces, alone=alone)
            self.backlog.push_front(batch[settled:])
        if reply.failure and len(traces) > answered:
            printed[batch[answered].id] = reply.failure.printed
        done = FinishedBatch(batch[: len(traces)], given[: len(traces)], traces, printed)
        if reply.notes:
            done = self._without_unknown(done, reply)
        return done

    def _take_compatible(
        self, batch: Sequence[Scenario]
    ) -> tuple[Sequence[Scenario], Sequence[bytes]]:
        """Return the scenarios that can share a worker with the first, and their fixtures.

        The others go back to the backlog.
        """
        given = self._worlds.given(batch)
        if (compatible := self._worlds.compatible_with_first(batch, given)) is None:
            return batch, given
        self.backlog.push_front(list(compress(batch, map(not_, compatible))))
        return list(compress(batch, compatible)), list(compress(given, compatible))

    def send_batch(
        self, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json
    ) -> Reply:
        """Send a batch to a worker, and return its reply.

        `given` holds each scenario's encoded fixtures, and `bounds` any limits on a stepped
        contact.
        """
        spec, lines = self._worlds.request(self.spec, batch, given, **bounds)
        return self._session.executor.run(Request(spec, lines, self._limits))

    def rerun(self) -> FinishedBatch:
        """Run the scenario in `to_rerun` once more in a used worker, and return that contact.

        When there are few contacts, each may have been the first of its process in both attempts,
        which would hide any state that it leaks. The result has no trace if the outcome is unknown,
        or if the worker failed other than by an exit or a crash.
        """
        scenario = self.to_rerun
        self.to_rerun = None
        assert scenario is not None, "there is a contact to run again"
        given = self._worlds.given([scenario])
        reply = self.send_batch([scenario], given)
        failure, traces = reply.failure, reply.answers
        if failure and failure.fault in (Fault.EXITED, Fault.CRASHED):
            traces = [failure.trace.encode()]
        notes = reply.notes.get(0, Notes())
        if notes.unknown is not None:
            traces = []  # It has run twice already, so nothing is left unknown.
        self.blobs.update(map(self._session.store.put_object, notes.blobs))
        return FinishedBatch([scenario] if traces else [], given, traces, {})

    def _handle_failure(
        self, reply: Reply, batch: Sequence[Scenario], traces: list[bytes], *, alone: bool
    ) -> int:
        """Deal with the contact on which a worker failed, and return how many that settles.

        If the body is at fault, the failure's trace is appended to `traces`. A first timeout waits
        to be tried alone, and a contact whose worker is lost twice becomes unknown. Those return 1.
        The result is 0 if nothing failed, or if the contact is to be queued again.
        """
        if (failure := reply.failure) is None or failure.fault == Fault.STOPPED:
            return 0
        scenario = batch[len(reply.answers)]
        match failure.fault:
            case Fault.UNLOADED if failure.detail == "load_s" and not alone:
                self._slow_to_load = True
                self.timed_out_once.append(scenario)
                return 1
            case Fault.UNLOADED:
                self.unloaded = failure
                return 0
            case Fault.LOST if scenario.id not in self.retried and len(self.retried) < MOST_LOST:
                self.retried.add(scenario.id)
                return 0
            case Fault.LOST:
                self.unknown[scenario.id] = failure.detail
                return 1
            case Fault.GARBLED if len(batch) > 1:  # Any contact of the batch may be to blame.
                self.backlog.size = 1
                return 0
            case Fault.OVERRAN if failure.is_timeout and not alone:
                self.timed_out_once.append(scenario)
                return 1
            case Fault.OVERRAN if failure.is_timeout:
                self.overran.append(scenario.id)
        traces.append(failure.trace.encode())
        return 1

    def _without_unknown(self, done: FinishedBatch, reply: Reply) -> FinishedBatch:
        """Store a reply's blobs, and return `done` without its unknown contacts.

        Their reasons go in `unknown`.
        """
        lost = set()
        for position, notes in reply.notes.items():
            if position < len(reply.answers):
                self.blobs.update(map(self._session.store.put_object, notes.blobs))
                if notes.unknown is not None:
                    self.unknown[done.scenarios[position].id] = notes.unknown
                    lost.add(position)
        kept = [n for n in range(len(done.traces)) if n not in lost]
        scenarios, given = [done.scenarios[n] for n in kept], [done.given[n] for n in kept]
        return FinishedBatch(scenarios, given, [done.traces[n] for n in kept], done.printed)
