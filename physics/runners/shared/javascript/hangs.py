"""Stopping a test of JavaScript that hangs, even in a loop that no timer can interrupt.

The tools only say promptly which file is running. So a file that is overdue runs again with a line
at the start of each test, which logs it. A test that is then overdue is made to fail at that line,
and the tool starts again. A file that hangs outside its tests is emptied.
"""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from physics.core.test_results import FAILED
from physics.runners.mutants import Edit, edited
from physics.runners.shared.hangs import MOST_STOPS, UNTIMED_COMMAND, Hung, Watch
from physics.runners.shared.jobs import Done, Job, Report
from physics.runners.shared.outline import Outline, clean
from physics.runners.syntax import Code, language_among
from physics.runners.timeouts import stopped

REPORTER = Path(__file__).with_name("progress.cjs")

_FUNCTIONS = ("arrow_function", "function_expression")


class _Overdue:
    """A file of tests that has been stopped."""

    def __init__(self, place: Path, path: str, log: Path) -> None:
        from physics.runners.shared.javascript.language import LANGUAGES

        self._place, self._log, self.path = place, log, path
        language = language_among(LANGUAGES, place.name)
        code = Code(path, place.read_bytes(), language) if language else None
        self.outline = Outline(code, is_source=False) if code else None
        self.tests = self.outline.tests if self.outline else []
        self.stopped: dict[int, str] = {}
        """The explanation of each test that was stopped, by its number."""
        self.error = ""
        """Why the whole file was."""

    def name_of(self, number: int) -> str:
        return "::".join([self.path, *self.tests[number].titles])

    def stop(self, number: int | None, seconds: float) -> None:
        if number is None or number in self.stopped:
            self.error, self.stopped = stopped(seconds), {}
        else:
            self.stopped[number] = stopped(seconds)

    def write(self) -> None:
        edits = [edit for number in range(len(self.tests)) for edit in self._edits(number)]
        data = edited(self.outline.code.data, edits) if self.outline else b""
        self._place.write_bytes(b"" if self.error else data)

    def _edits(self, number: int) -> list[Edit]:
        """The line is given to `eval`, so that it passes any check of types."""
        given = self.tests[number].node.child_by_field_name("arguments")
        functions = [n for n in (given.named_children if given else ()) if n.type in _FUNCTIONS]
        if not (body := functions[-1].child_by_field_name("body") if functions else None):
            return []
        line = json.dumps(json.dumps(["test", str(self._place), number]) + "\n")
        code = (
            f"process.getBuiltinModule?.('fs').appendFileSync({json.dumps(str(self._log))}, {line})"
        )
        code += "; throw new Error('stopped')" * (number in self.stopped)
        call, start, end = f"eval({json.dumps(code)})", body.start_byte, body.end_byte
        if body.type == "statement_block":
            return [Edit("", start + 1, start + 1, f"{call};")]
        return [Edit("", start, start, f"({call}, "), Edit("", end, end, ")")]


class _FileWatch(Watch):
    def __init__(self, run: "PatientRun") -> None:
        super().__init__(run.job.timeouts)
        self._run, self._at = run, 0
        self._begun: dict[str, float] = {}
        self.tests: dict[str, int] = {}
        """The test that began last in each file, where that is logged."""
        self._wait_for_the_tool()

    def _wait_for_the_tool(self) -> None:
        """Between files it may compile, or work out coverage."""
        least_s = UNTIMED_COMMAND * self.timeouts.other_s
        self.begin(None, self._run.name, max(least_s, self.timeouts.limit_s(self._run.name)))

    def look(self, printed: bytes) -> list[Hung]:
        with self._run.log.open("rb") as log:
            new = os.pread(log.fileno(), 1 << 24, self._at)
        self._at += len(new)
        return super().look(new)

    def hear(self, line: str) -> None:
        with suppress(ValueError, TypeError, LookupError):
            event, file, *number = json.loads(line)
            place = os.path.normpath(self._run.job.folder / file)
            path, limit_s = self._run.path_of(place), self.timeouts.limit_s
            if ".test-d." in path:
                return  # its tests are run by compiling them
            if event == "begin":
                self._begun[place] = monotonic()
                self.begin(place, path)
            elif event == "test" and place in self._begun:
                name, self.tests[place] = self._run.overdue[place].name_of(*number), number[0]
                self.begin(place, name, max(limit_s(name), limit_s(path)))
            elif event == "end":
                self.end(place)
                self._run.seconds[path] = monotonic() - self._begun.pop(place)
            self.end(None)
            if not self._begun:
                self._wait_for_the_tool()


class PatientRun:
    def __init__(self, job: Job, written_in: Callable[[str], str] = str) -> None:
        """`written_in` gives the source of a file that a build has made."""
        self.job, self._written_in = job, written_in
        self.name = f"{job.command.folder}{job.words[0]}"
        self.log = Path(os.environ["HOME"], "progress")
        self.overdue: dict[str, _Overdue] = {}
        self.seconds: dict[str, float] = {}
        job.variables["PHYSICS_PROGRESS"] = str(self.log)

    def path_of(self, place: str) -> str:
        return self._written_in(self.job.inside(place))

    def call(self, words: Sequence[str]) -> Done:
        for _ in range(2 * MOST_STOPS):
            self.log.write_bytes(b"")
            watch, started = _FileWatch(self), monotonic()
            if not (done := self.job.call(words, watch=watch)).hung:
                self.seconds[self.name] = monotonic() - started
                return done
            for hung in done.hung:
                place = Path(str(hung.key))
                if not (place.is_relative_to(self.job.project) and place.is_file()):
                    raise self.job.stopped(done)
                self._stop(place, watch.tests.get(str(place)), hung.seconds)
        raise self.job.stopped(done)

    def _stop(self, place: Path, number: int | None, seconds: float) -> None:
        is_new = str(place) not in self.overdue
        if is_new:
            self.overdue[str(place)] = _Overdue(place, self.path_of(str(place)), self.log)
        file = self.overdue[str(place)]
        if not (is_new and file.tests):
            file.stop(number, seconds)
        file.write()

    def told(self, report: Report) -> Report:
        """Return the tool's report, with what was stopped in it."""
        failed = {test.path for test in report.tests if test.outcome == FAILED} | {*report.errors}
        report.seconds |= {name: s for name, s in self.seconds.items() if name not in failed}
        for file in self.overdue.values():
            if file.error:
                report.fail(file.path, file.error)
            whys = {file.tests[number]: why for number, why in file.stopped.items()}
            for at, test in enumerate(report.tests):
                if file.outline and test.path == file.path and test.outcome != "skipped":
                    written = file.outline.behind(list(map(clean, test.titles)))
                    if why := next(filter(None, map(whys.get, written)), ""):
                        report.tests[at] = test._replace(outcome=FAILED, said=why)
        return report
