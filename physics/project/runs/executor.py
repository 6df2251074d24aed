"""The one way to run a project's tests: a request goes to a confined worker, and a result returns.

Nothing here is cached or recorded. `project/cache/` and `suite_run.py` do that.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

from physics.carriers import find_carrier
from physics.carriers.suite import TIMED
from physics.core.bundle import Bundle, File, Files
from physics.core.candidate import Candidate
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Interrupted, Refusal
from physics.core.ids import hash_value
from physics.core.test_results import Results, identity_of
from physics.core.trace import Trace
from physics.engine.bodies import Body, Toolchain
from physics.engine.session import Session
from physics.execution.announcements import Announcements, without_announcements
from physics.execution.build_cache import build_cache_for, unhidden_cache_for
from physics.execution.protocol import Failure, Fault, Notes, Reply, Request
from physics.project.runs.durations import durations
from physics.project.runs.results import RunResult
from physics.project.runs.secrets import redactor_for
from physics.runners import BUILD_S, find_runner, is_a_runner
from physics.runners.requests import Machine, Observations, RunRequest
from physics.runners.timeouts import STOPPED

ANSWER_MB = 256
"""The limit for a worker's answer, which can list every dependency of every test."""

SEARCH_COPIES = 3
"""A search for differences needs a copy of the project for each side, and one for its tests."""

_NETWORK = (
    "\nTests can reach no server but their own. To let them, add --network to `adopt` or `review`,"
    " or set `needs.network` in bundle.yaml."
)
is_refused_the_network = re.compile(
    r"Network is unreachable|failure in name resolution|(?s:socket.*Operation not permitted)"
).search


class Suite(NamedTuple):
    """A set of tests: their files, helpers and data, and the command that runs them."""

    files: Files
    entry: str
    carrier: str
    is_lenient: bool = False
    """If true, these are earlier tests, and what no longer compiles may be left out of them."""

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        """Return the tests of a project's snapshot."""
        return cls(bundle.derive, bundle.entry, bundle.carrier)


@dataclass(frozen=True)
class SuiteExecutor:
    """Runs any suite on any source, in a candidate's environment and within its budgets."""

    candidate: Candidate
    session: Session

    @cached_property
    def body(self) -> Body:
        """Return the candidate's own source and tests, ready for a worker."""
        return self._compile(self.candidate.bundle)

    def body_of(self, source: Files, suite: Suite) -> Body:
        """Return a source and a suite, ready for a worker. A missing tool is a `Refusal`."""
        own = self.candidate.bundle
        if (source, suite) == (own.body, Suite.of(own)):
            return self.body
        other = replace(own, body=source, derive=suite.files)
        return self._compile(replace(other, entry=suite.entry, carrier=suite.carrier))

    @property
    def jobs(self) -> int:
        """Return how many runs may go at once. Two may want one real port, or one server."""
        return 1 if self.candidate.bundle.needs.reach else self.session.executor.jobs

    @property
    def runs_at_once(self) -> int:
        """Return how many runs of one source may go at once. Each would compile the same files."""
        return 1 if self.body.toolchain.build_s else self.jobs

    def run(
        self,
        source: Files,
        suite: Suite,
        request: RunRequest,
        most_s: float | None = None,
        attempt: int = 0,
    ) -> RunResult:
        """Run some tests once. A run that loses its worker is made again.

        So is one that runs out of time, unless it has its own limit `most_s`, or is the first or
        second `attempt` of a click. The two attempts get workers from different fork servers.
        """
        body, executor = self.body_of(source, suite), self.session.executor
        if isinstance(files := body.files(), Failure):
            return self._result_of(Reply(failure=files), body)
        # Nothing that importing the tests leaves behind may reach a plain run for the record.
        is_isolated = request.only_lists or bool(attempt and not request.instruments)
        work = self._request_for_a_worker(body, files, suite, request, attempt or 1)
        if is_isolated:
            key = hash_value("worker", [work.spec.key, body.run, request.only_lists])
            work = work._replace(spec=replace(work.spec, key=key))
        if most_s:
            work = work._replace(limits=replace(work.limits, cpu_s=most_s, wall_s=2 * most_s))
        try:
            reply = executor.run(work)
            if failure := reply.failure:
                may_be_slow_machine = failure.is_timeout and not (most_s or attempt)
                if failure.fault == Fault.LOST or may_be_slow_machine:
                    reply = executor.run(work)
        except KeyboardInterrupt:
            raise Interrupted from None
        if is_isolated or not work.spec.subfolder:
            executor.pool.end_idle_workers(work.spec)
        has_lost_a_worker = failure is not None and failure.fault == Fault.LOST
        return replace(self._result_of(reply, body), has_lost_a_worker=has_lost_a_worker)

    def in_parallel(self, tasks: Sequence[Callable[[], object]], jobs: int = 0) -> None:
        """Call functions that run tests, as many at once as this project allows."""
        try:
            self.session.executor.in_parallel(tasks, jobs or self.jobs)
        except KeyboardInterrupt:
            raise Interrupted from None

    def read(self, identity: str) -> bytes:
        """Return the content of a stored or temporary file."""
        return self.session.executor.read(identity)

    def temporary_file(self, data: bytes, like: File | None = None) -> File:
        """Make a file for workers that is not stored, with the mode of one that it is `like`."""
        file = self.session.executor.temporary_file(data)
        return replace(file, executable=bool(like and like.executable))

    @property
    def announcements(self) -> Announcements:
        """Return the command's one `Announcements`, which reports running and failing tests."""
        session = self.session
        if "announcements" not in session.memo:
            live = session.state.live if session.options.failing else ()
            claims = {claim.label for claim in live if identity_of(claim)}
            session.memo["announcements"] = Announcements(session.options, claims)
        announcements: Announcements = session.memo["announcements"]
        return announcements

    def _compile(self, bundle: Bundle) -> Body:
        """Return a snapshot's body, with the toolchain that its runner finds on this machine."""
        key, memo = ("toolchain", bundle.carrier, bundle.entry, self._python), self.session.memo
        if key not in memo:
            memo[key] = self._find_toolchain(bundle)
        return Body(replace(self.candidate, bundle=bundle), self.session, memo[key])

    def _find_toolchain(self, bundle: Bundle) -> Toolchain:
        """Ask a snapshot's runner for its tools, and make their build cache. This is slow."""
        if not is_a_runner(bundle.carrier):
            return Toolchain()
        arguments = find_carrier(bundle.carrier).compile(bundle).config["arguments"]
        interpreter = self.session.executor.interpreter(self._python)
        tools = find_runner(bundle.carrier).tools(arguments, interpreter)
        if tools is None:
            return Toolchain()
        return Toolchain(
            reads=tuple(sorted(set(tools.reads))),
            build_cache=build_cache_for(interpreter.home),
            copies=unhidden_cache_for(interpreter.home),
            stamp=tools.stamp(),
            build_s=BUILD_S if tools.builds else 0,
            machine=tools.machine,
        )

    @property
    def _python(self) -> str:
        """Return the interpreter that the project's settings name."""
        project = self.candidate.bundle.project
        assert project is not None, "Only a project has tests."
        return project.python

    def _request_for_a_worker(
        self, body: Body, files: Files, suite: Suite, request: RunRequest, attempt: int
    ) -> Request:
        """Choose the worker for a run, and encode what it is asked.

        A runner's worker stays warm for the next snapshot. Earlier tests never share one with the
        current tests, and get none of their bytecode.
        """
        is_own_suite = suite == Suite.of(self.candidate.bundle)
        machine = self._machine(body, suite, keeps_bytecode=is_own_suite)
        self.announcements.hide_secrets_of(body.needs)
        given = {**request.to_json(), "machine": machine.to_json()}
        lasting = {machine.build_cache, machine.copies, os.path.dirname(machine.bytecode)}
        spec = replace(
            body.spec(attempt, ANSWER_MB),
            files=files,
            loopback=True,
            lasting=tuple(sorted(lasting - {""})),
            on_output_line=self.announcements.read_line,
        )
        if is_a_runner(suite.carrier):
            access = [
                spec.needs.reach,
                spec.needs.secrets,
                spec.needs.env,
                spec.needs.reads,
                *spec.tools,
            ]
            limits = [spec.memory_mb, spec.load_s, body.environment_key]
            facts = [self._ordinal, is_own_suite, attempt, suite.carrier, *access, *limits]
            key, folder = hash_value("worker", facts), body.runnable.key[:16]
            spec = replace(spec, key=key, subfolder=folder, forbidden=frozenset())
            given["snapshot"] = {"folder": folder, "paths": sorted(files), **body.runnable.config}
        work = Request(spec, [encode(given)], replace(body.limits, answer_mb=ANSWER_MB))
        if spec.subfolder and not self._ordinal:
            self._want_again(work, given)
        return work

    def _want_again(self, work: Request, given: dict[str, Json]) -> None:
        """Ask that the next command find a request's worker ready, with copies of its snapshot."""
        private, spec = self.session.store.private, work.spec
        files = {path: file for path, file in spec.files.items() if file.id not in private}
        ready = {
            **RunRequest().to_json(),
            "machine": given["machine"] | {"timeouts": [{}, 0]},
            "snapshot": {**given["snapshot"], "folder": "earlier", "paths": [], "derive": []},
            "ready": SEARCH_COPIES if spec.attempt == 1 else 1,
        }
        spec = replace(spec, files=files, subfolder="earlier")
        self.session.executor.want_again(Request(spec, [encode(ready)], work.limits))

    @property
    def _ordinal(self) -> int:
        """Return how many candidates this command ran before this one. Each has its own workers.

        Unlike the candidate's id, this is known in advance, and so its workers can be too.
        """
        ordinals = self.session.memo.setdefault("ordinals", defaultdict(count().__next__))
        return int(ordinals[self.candidate.id])

    def _machine(self, body: Body, suite: Suite, *, keeps_bytecode: bool) -> Machine:
        """Describe this machine for the worker that will run a suite."""
        session, bundle = self.session, self.candidate.bundle
        if session.options.on:
            raise Refusal("A project's tests can run only on this machine.", "Leave out --on.")
        interpreter = session.executor.interpreter(self._python)
        inside = (os.path.normpath(path) for path in bundle.needs.reads if path[0] not in "/~")
        relative = sorted(path for path in bundle.needs.reads if path[0] != "/")
        untimed_s = session.options.test_s or bundle.budgets.wall_s / 2
        return Machine(
            python=interpreter.executable,
            timeouts=durations(session).timeouts(body.runnable.key, _test_files(body), untimed_s),
            most_s=bundle.budgets.wall_s,
            tools=body.toolchain.machine,
            installation=find_runner(suite.carrier).locate(interpreter),
            build_cache=body.toolchain.build_cache,
            copies=body.toolchain.copies,
            bytecode=self._bytecode_folder if keeps_bytecode else "",
            reads=[path for path in inside if not path.startswith("..")],
            linked={p: os.path.join(interpreter.home, os.path.expanduser(p)) for p in relative},
        )

    @cached_property
    def _bytecode_folder(self) -> str:
        """Return where bytecode is kept. Tests can write there, so no check or review uses it."""
        with suppress(Refusal):
            if self.session.commit and self.session.options.cache:
                home = self.session.executor.interpreter(self._python).home
                return f"{build_cache_for(home)}/python"
        return ""

    def _result_of(self, reply: Reply, body: Body) -> RunResult:
        """Read a worker's reply, which can hold anything, and hide any secret that it quotes.

        The tests' times in it are saved, to set their later time limits.
        """
        notes, failure, hide = reply.notes.get(0, Notes()), reply.failure, self.hide_secrets
        if not (failure and failure.fault == Fault.STOPPED):  # After Ctrl-C, the test is named.
            self.announcements.running("")
        explanations = self._read_blobs(notes.blobs, body)
        failure = failure and replace(failure, printed=hide(without_announcements(failure.printed)))
        result = RunResult(
            failure=failure,
            printed=failure.printed if failure else hide(without_announcements(notes.printed)),
            cpu_s=reply.cpu_s,
            wall_s=reply.wall_s,
            load_s=reply.load_s,
        )
        if failure and failure.fault in (Fault.LOST, Fault.STOPPED):
            return replace(result, unknown=failure.detail)
        if notes.unknown is not None or (failure and failure.fault == Fault.UNLOADED):
            return replace(result, unknown=notes.unknown or "")
        trace = failure.trace if failure else Trace.decode(reply.answers[0])
        if (results := Results.of(trace)) is None:
            trace = Trace.decode(hide(trace.encode().decode(errors="replace")).encode())
            why = {"": f"The run {trace.ending.kind} {trace.ending.detail}"}
            return replace(result, explanations=why, trace=trace)
        observations: Observations = trace.out.pop("observations", {})
        return replace(
            result,
            results=results,
            explanations=explanations,
            observations=observations,
            trace=trace,
        )

    def _read_blobs(self, blobs: Sequence[bytes], body: Body) -> Mapping[str, str]:
        """Note how long the tests took, and return the tool's words for each failure."""
        timings, messages = durations(self.session), dict[str, str]()
        for blob in blobs:
            if blob.startswith(TIMED):
                timings.update(blob.removeprefix(TIMED), _test_files(body))
                continue
            with suppress(ValueError, TypeError):
                rows = dict(decode(blob)).items()
                messages |= {str(name): self.hide_secrets(str(why)) for name, why in rows}
        stopped = [name for name, why in messages.items() if why.startswith(STOPPED)]
        timings.note_stopped(body.runnable.key, stopped)
        if self.candidate.bundle.needs.network:
            return messages
        return {
            name: why + _NETWORK if is_refused_the_network(why) else why
            for name, why in messages.items()
        }

    @property
    def hide_secrets(self) -> Callable[[str], str]:
        """Return a function that removes from a text the credentials of unstored files."""
        bundle, session = self.candidate.bundle, self.session
        if ("secrets", bundle.id) not in session.memo:
            session.memo["secrets", bundle.id] = redactor_for(
                bundle, session.store, session.project_root
            )
        hide: Callable[[str], str] = session.memo["secrets", bundle.id]
        return hide


def _test_files(body: Body) -> Files:
    """Return those of a body's files that are tests and their helpers."""
    return {path: body.runnable.files[path] for path in body.runnable.config.get("derive", ())}
