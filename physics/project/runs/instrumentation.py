"""Runs that ask a question about some tests. They go on no record, so they cost a clone nothing.

A runner may know these probes. Each is a key of `Only.probes`, and of `Ran.probed` in answer:

- `watch`: `{"lines": {path: [line]}, "tests": [name], "loading"}`. The named tests are watched in
  all of the source, and the others on those lines. The answer has the fields of `Seen` by test;
  and with `loading`, what ran as modules loaded under the empty name. With `in_passing`, there
  is no answer unless it costs the run next to nothing.
- `sense`: `{"tests": [path], "hide"}`, with `watch`. The answer has `noted`, each with the first
  five fields of `Sensed`; and `plugin`, whether the project extends its own runner.
- `plant`: `{"bugs": [{"edits", "tests", "seconds"}], "until_caught", "seconds"}`. The answer has,
  for each bug that there was time for, the outcome of each of its tests that did not pass.
- `terse`: `true`. Nobody will ask why a test failed. There is no answer.
- `touch`: see `runners/dependencies.py`.
- `lack`: `true`. The answer has a row for each thing that was asked for in vain: who asked, and a
  `Want` of `missing_resources.py`.
  If the tool does not get through, that is an error of the empty name.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from physics.core.bundle import Files
from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.ids import hash_value
from physics.core.test_results import FAILED, PASSED, UNRUN, Results
from physics.core.trace import Trace
from physics.engine.batches import Backlog
from physics.execution.protocol import Fault, Notes
from physics.floor import Interrupted
from physics.project.runs.executor import Suite, Tests
from physics.runners.mutants import Edit, edited
from physics.runners.syntax import Atom, Code, language_of

SLOWER, LEAST_S = 3, 0.3
"""A bug may make its tests so many times slower, and take this much more, before it is a hang."""

BATCH_S = 2
"""A worker starts on no more bugs after this long, so that budgets are kept and news is prompt."""


class Returned(NamedTuple):
    """A function of the source ended at this line."""

    path: str
    line: int
    kind: str
    """The name of its value's type; empty if it raised."""
    is_outermost: bool
    """No other function of the source had called it."""


class Call(NamedTuple):
    """Of a function on watched lines: the plain values in its arguments, and in its own value."""

    path: str
    line: int
    given: Sequence[Atom]
    gave: Sequence[Atom]


class Sensed(NamedTuple):
    """A watched line did something that a program has no need to do, unless it is tested."""

    kind: str
    path: str
    line: int
    what: str
    test: str
    """The first that it was seen in; empty if modules were still loading."""
    evidence: str = ""


class Seen(NamedTuple):
    """Of one test."""

    seconds: float
    lines: Mapping[str, frozenset[int]]
    returns: Sequence[Returned]
    calls: Sequence[Call]
    has_children: bool
    """It ran another process, in which nothing was watched."""


class Bug(NamedTuple):
    edits: Sequence[Edit]
    tests: Sequence[str]
    """Those that it is to meet, the likeliest to catch it first."""
    seconds: float
    """What they take without it."""

    @property
    def most_s(self) -> float:
        return LEAST_S + SLOWER * self.seconds


@dataclass(frozen=True)
class Probed:
    results: Results | None = None
    """None if the tool did not get through."""
    said: Mapping[str, str] = field(default_factory=dict)
    """Why each test failed; and under the empty name, why the tool did not get through."""
    answers: Mapping[str, Json] = field(default_factory=dict)

    @classmethod
    def of(cls, answer: Json) -> "Probed":
        out = answer["out"] or {}
        return cls(Results.of(Trace(out=out)), answer["said"], out.get("probed", {}))

    def joined(self, other: "Probed") -> "Probed":
        """Of two parts of one `watch`."""
        mine, theirs = self.results or Results(), other.results or Results()
        noted = [list(each) for each in dict.fromkeys([*self.sensed, *other.sensed])]
        answers = {
            "watch": {**self.answers.get("watch", {}), **other.answers.get("watch", {})},
            "sense": {"noted": noted, "plugin": self.is_a_plugin or other.is_a_plugin},
        }
        results = Results(mine.tests | theirs.tests, sorted({*mine.errors, *theirs.errors}))
        return Probed(
            self.results and other.results and results, {**self.said, **other.said}, answers
        )

    def passed(self, name: str) -> bool:
        return self.results is not None and self.results.outcome(name) == PASSED

    def failed(self, name: str) -> bool:
        """A test has failed too if its file did not load, or the tool did not get through."""
        results = self.results
        return not results or results.outcome(name) == FAILED or bool(results.error_over(name))

    def why(self, name: str) -> str:
        said = (self.said.get(each) for each in (name, name.partition("::")[0], ""))
        return next(filter(None, said), "It is no longer found, or did not run.")

    @property
    def seen(self) -> dict[str, Seen]:
        """Of the tests that passed."""
        return {
            name: Seen(
                float(its["seconds"]),
                {path: frozenset(lines) for path, lines in its["lines"].items()},
                [Returned(*each) for each in its["returns"]],
                [Call(*each) for each in its.get("calls", ())],
                bool(its.get("children")),
            )
            for name, its in self.answers.get("watch", {}).items()
            if self.passed(name)
        }

    @property
    def loading(self) -> dict[str, set[int]]:
        """The watched lines that ran as modules loaded."""
        lines = self.answers.get("watch", {}).get("", {}).get("lines", {})
        return {path: set(its) for path, its in lines.items()}

    @property
    def sensed(self) -> list[Sensed]:
        return [Sensed(*each) for each in self.answers.get("sense", {}).get("noted", ())]

    @property
    def is_a_plugin(self) -> bool:
        return bool(self.answers.get("sense", {}).get("plugin"))


@dataclass(frozen=True)
class Probe:
    """Some tests on some source."""

    tests: Tests
    source: Files
    suite: Suite
    places: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    out: Sequence[str] = ()
    """Tests that were killed, and do not run."""

    def read(self, path: str) -> bytes:
        return self.tests.read((self.suite.files.get(path) or self.source[path]).id)

    def code(self, path: str) -> Code | None:
        """None if there is no such file, or the runner does not know its language."""

        def parsed() -> Code | None:
            language = language_of(path, self.suite.carrier)
            return Code(path, self.read(path), language) if language else None

        file = self.suite.files.get(path) or self.source.get(path)
        return self.tests.session.cache.once(("code", path, file.id), parsed) if file else None

    def with_edits(self, edits: Collection[Edit]) -> "Probe":
        changed = {}
        for path in {edit.path for edit in edits}:
            its = [edit for edit in edits if edit.path == path]
            changed[path] = self.tests.transient(edited(self.read(path), its))
        return replace(self, source=self.source | changed)

    def run(
        self, names: Iterable[str] | None = None, most_s: float | None = None, **probes: Json
    ) -> Probed:
        """With no names, the whole suite. The name of a file stands for loading it."""
        return Probed.of(self._answer(self._orders(names) | {"probes": probes}, most_s))

    def recalled_or_run(
        self, label: str, names: Collection[str], *, if_green: bool = False, **probes: Json
    ) -> Probed:
        """The same tests under one label come from the cache; with `if_green`, if they passed."""
        orders, session = self._orders(names) | {"probes": probes}, self.tests.session
        key = hash_value("probe", [self.tests.key(self.source, self.suite), label, orders])
        if session.options.cache and (answer := session.store.index.recall(key)):
            return Probed.of(answer)
        probed = Probed.of(answer := self._answer(orders))
        if probed.results and not (if_green and not all(map(probed.passed, names))):
            session.store.index.remember(key, answer)
        return probed

    def _orders(self, names: Iterable[str] | None) -> dict[str, Json]:
        only = None if names is None else sorted(names)
        places = {name: list(self.places[name]) for name in only or () if name in self.places}
        return {"only": only, "places": places, "out": list(self.out)}

    def _answer(self, orders: Mapping[str, Json], most_s: float | None = None) -> Json:
        reply = self.tests.ask(self.source, self.suite, orders, most_s)
        notes, failure = reply.notes.get(0, Notes()), reply.failure
        if failure and failure.fault in (Fault.LOST, Fault.STOPPED, Fault.UNLOADED):
            notes.unknown = failure.detail
        if notes.unknown:
            raise Unknown(f"A part of the suite had no outcome: {notes.unknown}.", "Try again.")
        trace = failure.trace if failure else Trace.decode(reply.answers[0])
        if Results.of(trace) is None:
            return {"out": None, "said": {"": f"The run {trace.ending.kind} {trace.ending.detail}"}}
        return {"out": trace.out, "said": self.tests.explained(notes.blobs)}

    def watch(
        self,
        names: Iterable[str] | None,
        *,
        whole: Iterable[str] = (),
        lines: Mapping[str, Iterable[int]] | None = None,
        sense: bool = False,
        hide: bool = False,
        loading: bool = True,
    ) -> Probed:
        wanted = {path: sorted(its) for path, its in (lines or {}).items()}
        more = {"sense": {"tests": sorted(self.suite.files), "hide": hide}} if sense else {}
        watch = {"tests": sorted(whole), "lines": wanted, "loading": loading}
        return self.run(names, None, watch=watch, **more)

    def plant(self, bugs: Sequence[Bug], *, until_caught: bool) -> list[dict[str, str]]:
        """For at least the first bug: the outcome of each of its tests that did not pass."""
        order = {
            "bugs": [
                {"edits": list(map(list, b.edits)), "tests": list(b.tests), "seconds": b.most_s}
                for b in bugs
            ],
            "until_caught": until_caught,
            "seconds": BATCH_S,
        }
        probed = self.run({name for bug in bugs for name in bug.tests}, plant=order)
        if answer := probed.answers.get("plant"):
            return list(answer)
        ran = self.with_edits(bugs[0].edits).run(bugs[0].tests)  # a runner that cannot plant
        outcome = ran.results.outcome if ran.results else lambda _: UNRUN
        return [{name: outcome(name) for name in bugs[0].tests if not ran.passed(name)}]


def side_by_side(tasks: Sequence[Callable[[], object]], tests: Tests, jobs: int = 0) -> None:
    """The first runs in this thread, which is the one that Ctrl-C reaches."""
    backlog = Backlog(tasks, 1)

    def work(batch: Sequence[Callable[[], object]] = ()) -> None:
        while batch := batch or backlog.take():
            batch[0]()
            batch = ()

    first, others = backlog.take(), min(jobs or tests.jobs, len(tasks)) - 1
    with ThreadPoolExecutor(max(1, others)) as threads:
        helping = [threads.submit(work) for _ in range(others)]
        try:
            work(first)
            for each in helping:
                each.result()
        except BaseException as error:
            tests.session.workers.pool.stop.set()
            raise (Interrupted() if isinstance(error, KeyboardInterrupt) else error) from None
