"""The one way to run a project's tests: any tests on any source, confined and cached."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from physics.bundles.worlds import Fixtures
from physics.carriers import find_carrier
from physics.carriers.suite import TIMED
from physics.core.bundle import COMPLETES, Bundle, File, Files
from physics.core.candidate import Candidate
from physics.core.delta import Delta
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal, Unknown
from physics.core.ids import hash_bytes, hash_value
from physics.core.scenario import Frame, Label, Scenario, ad_hoc
from physics.core.state import Kind
from physics.core.test_results import SUITE, Results
from physics.core.trace import End, Trace
from physics.engine.attempt import Attempt
from physics.engine.batches import answer_all
from physics.engine.bodies import Body
from physics.engine.claim_cache import ClaimCaches
from physics.engine.evaluation import Evaluation
from physics.engine.session import Session
from physics.execution.build_cache import build_cache_for
from physics.execution.protocol import Fault, Reply, WorkerSpec
from physics.floor import Interrupted, work
from physics.project.runs.durations import durations
from physics.project.runs.progress import first_failure
from physics.project.runs.secrets import hiding
from physics.runners.timeouts import STOPPED

WHOLE = ad_hoc([encode(SUITE)], Frame(), Label())[0]._replace(minted=1)
"""An adopted project's one scenario."""

PROBED_MB = 256
"""For an answer that goes on no record. It can say what each test touched."""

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

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        return cls(bundle.derive, bundle.entry, bundle.carrier)


@dataclass(frozen=True)
class Tests:
    """Runs tests in a candidate's environment, within its budgets."""

    candidate: Candidate
    session: Session

    @property
    def jobs(self) -> int:
        """On the machine's own network, two runs may want the same port."""
        return 1 if self.candidate.bundle.needs.network else self.session.workers.jobs

    @property
    def runs_at_once(self) -> int:
        """Of one source. Only one, where each would compile the same files."""
        return 1 if Body(self.candidate, self.session).toolchain.build_s else self.jobs

    def run(self, source: Files, tests: Suite, *, out: Iterable[str] = ()) -> "SuiteRun":
        """The whole suite. It is the caller's to record, with its deltas."""
        self.finish(run := self.start(source, tests, out=out))
        return run

    def start(
        self, source: Files, tests: Suite, *, attempt: int = 1, out: Iterable[str] = ()
    ) -> "SuiteRun":
        """As `run`, for one that is to `finish` later."""
        run = SuiteRun(self._joined(source, tests), self.session, attempt, sorted(out))
        run.candidate = self.candidate  # whatever ran, it is this one's contact
        return run

    def finish(self, *runs: "SuiteRun") -> None:
        for _ in work(runs, self.session, self.jobs):
            pass

    def collect(self, source: Files, tests: Suite) -> Results | None:
        """The tests and their identities, with none of them run. None if the tool fails."""
        candidate, index = self._joined(source, tests), self.session.store.index
        body = Body(candidate, self.session)

        def recalled_or_listed() -> Results | None:
            if self.session.options.cache and (kept := index.recall(key)):
                return Results.of(Trace(out=kept))
            if listed := self._list(body, candidate.bundle):
                index.remember(key, listed.to_json())
            return listed

        key = f"collected {body.run}"
        return self.session.cache.once(key, recalled_or_listed)

    def _list(self, body: Body, bundle: Bundle) -> Results | None:
        orders = {**_orders(body, bundle, self.session), "runs": False}
        spec, line = _for_tests(body.spec(1), orders, self.session), encode(orders)
        spec = replace(spec, key=hash_value("worker", [body.run, "collect"]))
        try:
            answers, _ = answer_all(self.session.workers.pool, spec, [line], body.limits)
        except Unknown as unknown:
            cause = f"The tests could not be listed:{unknown.cause.partition(':')[2]}"
            raise Unknown(cause, unknown.hint) from None
        finally:
            self.session.workers.pool.dismiss(spec)
        return Results.of(Trace.decode(answers[0])) if answers else None

    def key(self, source: Files, tests: Suite) -> str:
        """For all that a run depends on, but its orders."""
        return Body(self._joined(source, tests), self.session).run

    def ask(
        self,
        source: Files,
        tests: Suite,
        orders: Mapping[str, Json],
        seconds: float | None = None,
        attempt: int = 0,
    ) -> Reply:
        """One run that goes on no record, with more `orders` for the carrier.

        Such runs share warm workers, if the carrier can do that. Earlier tests share none with the
        tree's own. One that stands for an `attempt` of a click is not tried again if it overruns.
        """
        body, own = Body(self._joined(source, tests), self.session), self.candidate.bundle
        runnable, spec = body.runnable, body.spec(attempt or 1, PROBED_MB)
        given = _orders(body, own, self.session) | dict(orders)
        given["bytecode"] = given["bytecode"] if tests == Suite.of(own) else ""
        spec = _for_tests(spec, given, self.session)
        if shares := getattr(find_carrier(runnable.carrier), "takes_snapshots", False):
            alike = [tests.carrier, *spec.tools]
            key = hash_value(
                "worker", [self.candidate.id, tests == Suite.of(own), spec.attempt, *alike]
            )
            spec = replace(spec, key=key, subfolder=runnable.key[:16], forbidden=frozenset())
            files = {"folder": spec.subfolder, "paths": sorted(runnable.files)}
            given["snapshot"] = files | runnable.config
        limits = replace(body.limits, answer_mb=PROBED_MB)
        limits = replace(limits, cpu_s=seconds, wall_s=2 * seconds) if seconds else limits
        pool = self.session.workers.pool
        try:
            reply = pool.ask(spec, [encode(given)], limits)
            if (why := reply.failure) and (
                why.fault == Fault.LOST or (why.is_of_time and not (seconds or attempt))
            ):
                reply = pool.ask(spec, [encode(given)], limits)
        except KeyboardInterrupt:
            raise Interrupted from None
        if not shares:
            pool.dismiss(spec)
        return self.received(reply, body)

    def received(self, reply: Reply, body: Body) -> Reply:
        """Take out of a worker's reply what must not be recorded, and note how long tests took."""
        timing, hide = durations(self.session), self._hiding
        if not (reply.failure and reply.failure.fault == Fault.STOPPED):  # Ctrl-C will name it
            first_failure(self.session).at_the_end_of_a_run()
        for notes in reply.notes.values():
            blobs, notes.blobs, notes.printed = notes.blobs, [], hide(notes.printed)
            for blob in blobs:
                if blob.startswith(TIMED):
                    timing.learn(blob.removeprefix(TIMED), _derive_of(body))
                    continue
                with suppress(ValueError, TypeError):
                    said = {str(name): hide(str(why)) for name, why in dict(decode(blob)).items()}
                    stopped = (name for name, why in said.items() if why.startswith(STOPPED))
                    timing.note_stopped(body.runnable.key, stopped)
                    notes.blobs.append(encode(said))
        for number, answer in enumerate(reply.answers):
            if answer.startswith(b'{"ending":{"detail"'):  # the tool did not get through
                reply.answers[number] = hide(answer.decode(errors="replace")).encode()
        if failure := reply.failure:
            reply.failure = replace(failure, printed=hide(failure.printed))
        return reply

    @property
    def _hiding(self) -> Callable[[str], str]:
        bundle, store = self.candidate.bundle, self.session.store
        return self.session.cache.once(
            ("hiding", bundle.id), lambda: hiding(bundle, store, self.session.project_root)
        )

    def explained(self, blobs: Iterable[bytes]) -> dict[str, str]:
        """The tool's words for each failure."""
        said = (pair for blob in blobs for pair in decode(blob).items())
        is_closed = not self.candidate.bundle.needs.network
        return {
            name: why + _NETWORK * bool(is_closed and is_refused_the_network(why))
            for name, why in said
        }

    def read(self, identity: str) -> bytes:
        """A file that is stored, or `transient`."""
        built = self.session.cache.built
        return built[identity] if identity in built else self.session.store.object(identity)

    def transient(self, data: bytes) -> File:
        """A file for workers that is made from stored ones, and so need not be stored."""
        self.session.cache.built[identity := hash_bytes("object", data)] = data
        return File(identity)

    def _joined(self, source: Files, tests: Suite) -> Candidate:
        own = self.candidate.bundle
        if (source, tests) == (own.body, Suite.of(own)):
            return self.candidate
        bundle = replace(
            own, body=source, derive=tests.files, entry=tests.entry, carrier=tests.carrier
        )
        return replace(self.candidate, bundle=bundle)


class SuiteRun(Evaluation):
    """One attempt. Its own deltas say only whether the tool came to an end."""

    def __init__(
        self, candidate: Candidate, session: Session, attempt: int, out: list[str]
    ) -> None:
        claims = ClaimCaches([WHOLE], session).of(candidate.bundle, Fixtures)
        super().__init__(candidate, claims, session)
        self.orders = {**_orders(self.body, candidate.bundle, session), "out": out, "tells": True}
        self.run = hash_value("run", [self.run, out])
        self.spec = _for_tests(self.body.spec(attempt), self.orders, session)
        self.given: Reply | None = None
        """If set, it stands for the worker's first reply."""
        self.follows: SuiteRun | None = None
        """If that one overruns, this one is not tried again."""

    @property
    def is_on_the_record(self) -> bool:
        (attempt := self.attempt(1)).recall(self.run, self.scenarios)
        return bool(attempt.cached)

    def attempt(self, number: int) -> Attempt:
        return _Running(self)

    def first_deltas(self) -> list[Delta]:
        deltas = super().first_deltas()
        if not deltas and self.attempts[0].traces and self.results is None:
            return [Delta(COMPLETES, End.MALFORMED, "the carrier's `out` holds no test results")]
        return deltas

    @cached_property
    def results(self) -> Results | None:
        traces = map(self.session.traces.find, self.attempts[0].traces.values())
        return next(map(Results.of, traces), None)

    def explanations(self) -> dict[str, str]:
        """From now, or from when the contact last ran."""
        attempt, store = self.attempts[0], self.session.store
        blobs: Iterable[str] = attempt.blobs
        if attempt.cached:
            entries = store.about(Kind.CONTACT, self.run)
            alike = (entry["blobs"] for entry in entries if entry["table"] == attempt.store_table())
            blobs = next(filter(None, alike), ())
        return Tests(self.candidate, self.session).explained(map(store.object, blobs))

    def never_cache(self) -> None:
        self.attempts[0].uncached.update(self.attempts[0].traces)


class _Running(Attempt):
    shares_workers = False  # each contact starts the tool afresh

    def __init__(self, run: SuiteRun) -> None:
        super().__init__(run.spec, run.body.limits, run.claims.worlds, run.session)
        self._run = run

    @property
    def can_retry(self) -> bool:
        return super().can_retry and not (self._run.follows and self._run.follows.has_overrun)

    def ask(self, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json) -> Reply:
        reply, self._run.given = self._run.given, None
        tests = Tests(self._run.candidate, self._run.session)
        return reply or tests.received(
            super().ask(batch[:1], [encode(self._run.orders)]), self._run.body
        )


def _derive_of(body: Body) -> Files:
    return {path: body.runnable.files[path] for path in body.runnable.config.get("derive", ())}


def _for_tests(spec: WorkerSpec, orders: Json, session: Session) -> WorkerSpec:
    kept = spec.kept or os.path.dirname(orders["bytecode"])
    return replace(spec, loopback=True, kept=kept, heard=first_failure(session).hear)


def _bytecode_folder(project: str, session: Session) -> str:
    """Tests can write there, so only a workspace's own presses use it, and no check or review."""
    with suppress(Refusal):
        if session.commit and session.options.cache:
            return session.cache.once("bytecode", lambda: f"{build_cache_for(project)}/python")
    return ""


def _orders(body: Body, bundle: Bundle, session: Session) -> dict[str, Json]:
    """A carrier's `given`: what to run, and what it must know of this machine. No trace has it."""
    if session.options.on:
        raise Refusal("A project's suite runs in its own environment, here.", "Leave out --on.")
    assert bundle.project is not None, "this is for an adopted project"
    interpreter = session.workers.pool.read_policy.interpreter(bundle.project.python)
    locate = getattr(find_carrier(body.runnable.carrier), "locate", None)
    inside = (os.path.normpath(path) for path in bundle.needs.reads if path[0] not in "/~")
    relative = sorted(path for path in bundle.needs.reads if path[0] != "/")
    untimed_s = session.options.test_s or bundle.budgets.wall_s / 2
    return {
        **(locate(body.runnable, interpreter) if locate else {}),
        "tools": body.toolchain.machine,
        "kept": body.toolchain.kept,
        "bytecode": _bytecode_folder(interpreter.home, session),
        "most_s": bundle.budgets.wall_s,
        "patience": list(
            durations(session).patience(body.runnable.key, _derive_of(body), untimed_s)
        ),
        "python": interpreter.executable,
        "home": interpreter.home,
        "reads": [path for path in inside if not path.startswith("..")],
        "linked": {p: os.path.join(interpreter.home, os.path.expanduser(p)) for p in relative},
        "only": None,
        "places": {},
        "out": [],
        "runs": True,
    }
