"""A suite on a source, and the runs of it that ask a question. None of them goes on the record."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Unpack

from physics.core.bundle import Files
from physics.core.errors import Unknown
from physics.core.test_results import UNRUN
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.runners.mutants import Edit, apply_edits
from physics.runners.requests import Awareness, Instruments, Mutation, RunRequest, Tracing
from physics.runners.syntax import Code, language_of

SLOWER, LEAST_S = 3, 0.3
"""A bug may make its tests so many times slower, and take this much more, before it is a hang."""

BATCH_S = 2
"""A worker starts on no more bugs after this long, so that budgets are kept and news is prompt."""


class MutantTask(NamedTuple):
    edits: Sequence[Edit]
    tests: Sequence[str]
    """Those that it is to meet, the likeliest to catch it first."""
    seconds: float
    """What they take without it."""

    @property
    def most_s(self) -> float:
        return LEAST_S + SLOWER * self.seconds


@dataclass(frozen=True)
class SuiteOnSource:
    """Some tests on some source."""

    executor: SuiteExecutor
    source: Files
    suite: Suite
    places: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    killed: Sequence[str] = ()
    """Tests that were killed, and do not run."""

    def read(self, path: str) -> bytes:
        return self.executor.read((self.suite.files.get(path) or self.source[path]).id)

    def code(self, path: str) -> Code | None:
        """None if there is no such file, or the runner does not know its language."""
        file, memo = self.suite.files.get(path) or self.source.get(path), self.executor.session.memo
        if file is None:
            return None
        if ("code", path, file.id) not in memo:
            language = language_of(path, self.suite.carrier)
            memo["code", path, file.id] = (
                Code(path, self.read(path), language) if language else None
            )
        code: Code | None = memo["code", path, file.id]
        return code

    def with_edits(self, edits: Collection[Edit]) -> "SuiteOnSource":
        changed = {}
        for path in {edit.path for edit in edits}:
            its = [edit for edit in edits if edit.path == path]
            changed[path] = self.executor.temporary_file(apply_edits(self.read(path), its))
        return replace(self, source=self.source | changed)

    def request(
        self, names: Iterable[str] | None = None, **instruments: Unpack[Instruments]
    ) -> RunRequest:
        """Return a request for some tests, or for all. A file's name stands for loading it."""
        chosen = None if names is None else sorted(names)
        places = {name: self.places[name] for name in chosen or () if name in self.places}
        return RunRequest(chosen, places, self.killed, instruments)

    def run(
        self,
        names: Iterable[str] | None = None,
        most_s: float | None = None,
        **instruments: Unpack[Instruments],
    ) -> RunResult:
        """Run some tests, or all. Raise `Unknown` if the machine keeps them from an outcome."""
        result = self.executor.run(
            self.source, self.suite, self.request(names, **instruments), most_s
        )
        if result.trace is None:
            why = result.unknown or (result.failure and result.failure.detail)
            raise Unknown(f"A part of the suite had no outcome: {why}.", "Try again.")
        return result

    def trace(
        self,
        names: Iterable[str] | None,
        *,
        whole: Iterable[str] = (),
        lines: Mapping[str, Iterable[int]] | None = None,
        sense: bool = False,
        hide: bool = False,
        loading: bool = True,
    ) -> RunResult:
        wanted = {path: sorted(its) for path, its in (lines or {}).items()}
        instruments = Instruments(
            tracing=Tracing(lines=wanted, tests=sorted(whole), loading=loading)
        )
        if sense:
            instruments["awareness"] = Awareness(tests=sorted(self.suite.files), hide=hide)
        return self.run(names, None, **instruments)

    def run_mutants(
        self, bugs: Sequence[MutantTask], *, until_caught: bool
    ) -> list[dict[str, str]]:
        """For at least the first bug: the outcome of each of its tests that did not pass."""
        order: Mutation = {
            "mutants": [
                {"edits": list(map(list, b.edits)), "tests": list(b.tests), "seconds": b.most_s}
                for b in bugs
            ],
            "until_caught": until_caught,
            "seconds": BATCH_S,
        }
        probed = self.run({name for bug in bugs for name in bug.tests}, mutation=order)
        if answer := probed.observations.get("mutation"):
            return list(answer)
        ran = self.with_edits(bugs[0].edits).run(bugs[0].tests)  # a runner that cannot plant
        outcome = ran.results.outcome if ran.results else lambda _: UNRUN
        return [{name: outcome(name) for name in bugs[0].tests if not ran.passed(name)}]
