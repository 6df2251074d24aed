"""A run of a whole suite that goes on the record, as the contact of a project's one scenario."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from physics.core.bundle import COMPLETES
from physics.core.claims.measures import Measures, TestClaim
from physics.core.delta import Delta
from physics.core.encoding import decode, encode
from physics.core.errors import Interrupted
from physics.core.ids import hash_value
from physics.core.results import Pressed
from physics.core.scenario import Frame, Label, ad_hoc
from physics.core.state import Kind
from physics.core.test_results import SUITE, Results
from physics.core.trace import End, Ending, Trace
from physics.diff import diff
from physics.engine.contacts import Contacts
from physics.engine.evaluation import unloaded_deltas
from physics.engine.recording import confinement_notes, outcome_of, record_deltas, with_printed
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.runners.requests import RunRequest
from physics.runners.timeouts import STOPPED
from physics.trace import store

SUITE_SCENARIO = ad_hoc([encode(SUITE)], Frame(), Label())[0]._replace(minted=1)
"""The one scenario that an adopted project has."""


class SuiteRun:
    """One attempt at a candidate's suite. If the ledger has that attempt, it is over at once."""

    def __init__(
        self, executor: SuiteExecutor, attempt: int = 1, killed: Iterable[str] = ()
    ) -> None:
        """Prepare attempt 1 or 2 at the suite, without the `killed` tests.

        Nothing runs. If the ledger has this attempt already, its result is loaded and the run is
        finished.
        """
        self.executor = executor
        self.candidate = executor.candidate
        self.session = executor.session
        self._request = RunRequest(killed=sorted(killed), announces_failures=True)
        self._key = hash_value("run", [executor.body.run, self._request.killed])
        self.contacts = Contacts(attempt, {}, self.session)
        self.result = RunResult()
        self.deltas: list[Delta] = []
        """At first, these say only whether the tool finished. A comparison adds its own."""
        self.is_finished = False
        self.contacts.load_cached(self._key, [SUITE_SCENARIO])
        if self.contacts.cached:
            self._finish_with(self._recorded_result())

    @property
    def results(self) -> Results | None:
        """Return the outcome of each test, or None if the tool has not finished."""
        return self.result.results

    @property
    def trace_id(self) -> str:
        """Return the id of the trace of a run that had an outcome."""
        return self.contacts.traces[SUITE_SCENARIO.id]

    def execute(self) -> None:
        """Run the whole suite in its written order, and set `result`. Nothing is stored yet."""
        bundle, attempt = self.candidate.bundle, self.contacts.number
        self.result = self.executor.run(
            bundle.body, Suite.of(bundle), self._request, attempt=attempt
        )

    def accept(self) -> None:
        """Finish the run with `result`, storing its trace and its failures' explanations.

        A result that is too large for the record becomes an overrun. One that ran out of time is
        marked as never to be reused.
        """
        result, contacts = self._within_budget(self.result), self.contacts
        contacts.cpu_s = result.cpu_s
        contacts.wall_s = result.wall_s
        contacts.load_s = result.load_s
        if result.has_lost_a_worker:
            contacts.retried.add(SUITE_SCENARIO.id)
        if result.unknown:
            contacts.unknown[SUITE_SCENARIO.id] = result.unknown
        elif result.trace:
            contacts.traces[SUITE_SCENARIO.id] = store(result.trace, traces=self.session.traces)
        if result.results and result.explanations:
            contacts.blobs.add(self.session.store.put_object(encode(result.explanations)))
        has_hung = any(why.startswith(STOPPED) for why in result.explanations.values())
        if result.is_out_of_time or has_hung:
            self.never_cache()
        self._finish_with(result)

    def contradicted(self, claims: Sequence[TestClaim]) -> list[str]:
        """Return the identities of the claims whose tests did not pass in this run."""
        return [delta.cites for delta in self._diff(claims, built_in=False) if delta.cites]

    def never_cache(self) -> None:
        """Mark this contact so that no later command takes it from the ledger."""
        self.contacts.uncached.update(self.contacts.traces)

    def record_contact(self) -> None:
        """Add this attempt's contact to the ledger, if it has one."""
        self.contacts.record(self.candidate.id, self._key)

    def record(self) -> Pressed:
        """Add this attempt's contact and deltas to the ledger, and return its outcome."""
        session, printed = self.session, self.result.printed
        self.record_contact()
        is_shown = printed and any(delta.scenario for delta in self._deltas_of_the_tool())
        deltas = with_printed(
            self.deltas, {SUITE_SCENARIO.id: printed} if is_shown else {}, self._key, session
        )
        record_deltas(self.candidate.id, deltas, session, self.executor.body.runnable.key, {})
        pressed = outcome_of(self.candidate, [self.contacts], deltas, scenarios=1)
        return replace(pressed, notes=(*pressed.notes, *confinement_notes(session)))

    def _finish_with(self, result: RunResult) -> None:
        """Take a result as this attempt's, with the deltas of a tool that did not finish."""
        self.result, self.is_finished = result, True
        self.deltas = self._deltas_of_the_tool()

    def _deltas_of_the_tool(self) -> list[Delta]:
        """Return the deltas of a tool that did not load, did not finish or gave no results."""
        result = self.result
        if result.trace is None:
            return [] if result.unknown else unloaded_deltas(result.failure)
        found = self._diff((), built_in=True)
        if not found and result.results is None:
            return [Delta(COMPLETES, End.MALFORMED, "the carrier's `out` holds no test results")]
        return [replace(delta, scenario=SUITE_SCENARIO.id, trace=self.trace_id) for delta in found]

    def _diff(self, claims: Sequence[TestClaim], *, built_in: bool) -> list[Delta]:
        """Hold the run's trace against some claims, and against the built-in ones if asked."""
        assert self.result.trace is not None, "The run had an outcome."
        measures = Measures(claims, self.candidate.bundle.names, built_in)
        return diff(self.result.trace, measures, setup=SUITE, given=SUITE)

    def _within_budget(self, result: RunResult) -> RunResult:
        """Return the result; or an overrun in its place, if it is too large for the record."""
        if result.trace is None:
            return result
        size = len(result.trace.encode()) + sum(map(len, result.explanations.values()))
        if size <= self.candidate.bundle.budgets.trace_mb * 2**20:
            return result
        overrun = Trace(ending=Ending(End.OVERRAN, "trace_mb"))
        return replace(result, results=None, explanations={}, trace=overrun)

    def _recorded_result(self) -> RunResult:
        """Read back the trace, and the explanations from when this contact last ran."""
        stored, table = self.session.store, self.contacts.store_table()
        entries = stored.entries_about(Kind.CONTACT, self._key)
        blobs = next((e["blobs"] for e in entries if e["table"] == table and e["blobs"]), ())
        rows = (row for blob in blobs for row in decode(stored.object(blob)).items())
        trace = self.session.traces.find(self.trace_id)
        return RunResult(Results.of(trace), dict(rows), trace=trace)


def finish(runs: Sequence[SuiteRun]) -> None:
    """Make those of the runs that have no result yet, side by side, and accept all the results.

    A run that is out of time is made again alone, unless an earlier one was out of time even so.
    """
    executor = runs[0].executor
    waiting = [run for run in runs if not run.is_finished]
    _report_progress(runs)
    try:
        executor.in_parallel([run.execute for run in waiting if run.result == RunResult()])
    except Interrupted:
        for run in waiting:
            if run.result.results:  # It had ended before Ctrl-C, so it can still be recorded.
                run.accept()
        raise
    is_too_slow = False
    for run in waiting:
        if run.result.is_out_of_time and not is_too_slow:
            run.execute()
            is_too_slow = run.result.is_out_of_time
        run.accept()
        _report_progress(runs)


def _report_progress(runs: Sequence[SuiteRun]) -> None:
    """Tell the caller how many of the runs have finished, if it has asked to be told."""
    if progress := runs[0].session.options.progress:
        progress(sum(run.is_finished for run in runs), len(runs))
