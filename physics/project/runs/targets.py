"""A suite paired with a source, which can be run, traced or mutated off the record."""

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
"""A mutant may make its tests so many times slower, and this much more, before it is a hang."""

BATCH_S = 2
"""A worker starts no more mutants after this long, to keep budgets and report promptly."""


class MutantTask(NamedTuple):
    """A mutant, with the tests to run on it."""

    edits: Sequence[Edit]
    tests: Sequence[str]
    """The test that is likeliest to catch the mutant comes first."""
    seconds: float
    """The tests take this long without the mutant."""

    @property
    def most_s(self) -> float:
        """Return the time after which the mutant counts as hanging its tests."""
        return LEAST_S + SLOWER * self.seconds


@dataclass(frozen=True)
class SuiteOnSource:
    """A suite of tests paired with the source that it is to run on."""

    executor: SuiteExecutor
    source: Files
    suite: Suite
    places: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    killed: Sequence[str] = ()
    """These tests were killed, and do not run."""

    def read(self, path: str) -> bytes:
        """Return the content of a test file or a source file."""
        return self.executor.read((self.suite.files.get(path) or self.source[path]).id)

    def code(self, path: str) -> Code | None:
        """Return a file parsed, or None if it is absent or its language is not known."""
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
        """Return the same suite on a copy of the source that has these edits."""
        changed = {}
        for path in {edit.path for edit in edits}:
            file_edits = [edit for edit in edits if edit.path == path]
            data = apply_edits(self.read(path), file_edits)
            changed[path] = self.executor.temporary_file(data, like=self.source.get(path))
        return replace(self, source=self.source | changed)

    def request(
        self, names: Iterable[str] | None = None, **instruments: Unpack[Instruments]
    ) -> RunRequest:
        """Return a request for some tests, or for all. A file's name stands for loading it."""
        chosen = None if names is None else sorted(names)
        places = {name: self.places[name] for name in chosen or () if name in self.places}
        return RunRequest(
            chosen, places, self.killed, instruments, is_lenient=self.suite.is_lenient
        )

    def run(
        self,
        names: Iterable[str] | None = None,
        most_s: float | None = None,
        **instruments: Unpack[Instruments],
    ) -> RunResult:
        """Run some tests, or all. Raise `Unknown` if the machine keeps them from an outcome.

        `most_s` replaces the project's time limit, and `instruments` say what to record.
        """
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
        detect_awareness: bool = False,
        hide: bool = False,
        loading: bool = True,
    ) -> RunResult:
        """Run some tests, or all, and record which of `lines` each one runs.

        For the tests in `whole`, all lines of the source are traced. With `detect_awareness`, lines
        that look for the test runner are recorded too, and with `hide` they do not find it.
        `loading` says whether to trace while modules load.
        """
        wanted = {path: sorted(numbers) for path, numbers in (lines or {}).items()}
        instruments = Instruments(
            tracing=Tracing(lines=wanted, tests=sorted(whole), loading=loading)
        )
        if detect_awareness:
            instruments["awareness"] = Awareness(tests=sorted(self.suite.files), hide=hide)
        return self.run(names, None, **instruments)

    def run_mutants(
        self, tasks: Sequence[MutantTask], *, until_caught: bool
    ) -> list[dict[str, str]]:
        """Run mutants in one worker, and return for each the tests that caught it, with outcomes.

        With `until_caught`, a mutant's tests stop at the first that does not pass. The worker may
        stop early, so the list may be shorter than `tasks`, but it always covers the first mutant.
        """
        mutation: Mutation = {
            "mutants": [
                {
                    "edits": list(map(list, task.edits)),
                    "tests": list(task.tests),
                    "seconds": task.most_s,
                }
                for task in tasks
            ],
            "until_caught": until_caught,
            "seconds": BATCH_S,
        }
        names, memo = {name for task in tasks for name in task.tests}, self.executor.session.memo
        if not names <= (without_forks := memo.setdefault("tests without forks", set())):
            answer = self.run(names, mutation=mutation).observations.get("mutation")
            if answer:
                return list(answer)
            without_forks.update(() if answer is None else names)
        # The runner cannot apply mutants itself, or not for these tests.
        plain = self.with_edits(tasks[0].edits).run(tasks[0].tests)
        outcome = plain.results.outcome if plain.results else lambda _: UNRUN
        return [{name: outcome(name) for name in tasks[0].tests if not plain.passed(name)}]
