"""In a worker: turning a `RunRequest` into a tool's jobs, and their reports into results."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from time import monotonic

from physics.core.errors import Unknown
from physics.core.test_results import FAILED, LEFT_OUT, PASSED, UNRUN, Results, function_of
from physics.core.trace import Ended
from physics.core.words import truncate
from physics.execution.folders import empty_folder
from physics.execution.inside import raise_if_disk_failed
from physics.execution.packages import programs_use_no_packages
from physics.execution.working_copy import Content, Link, locked_folder, read_entry, update_copy
from physics.runners.mutants import Edit, apply_edits
from physics.runners.requests import (
    Instruments,
    Mutation,
    Observations,
    RunReport,
    RunRequest,
    Source,
    TestFiles,
)
from physics.runners.shared.commands import Command, entry_text
from physics.runners.shared.identities import Identities, NamedTest, Snapshot
from physics.runners.shared.jobs import Job, Report, ReportedTest, Selector
from physics.runners.shared.outline import Item
from physics.runners.shared.tool import Tool
from physics.runners.shared.tracing import Tracer
from physics.runners.shared.vendored import Vendored, with_earlier_packages

MOST_SELECTED = 200
"""A filter names at most this many functions, since a command's argument is limited to 128 kB."""

EXPLANATION_CHARACTERS = 4000
_NO_EXPLANATION = "It failed, and the report does not say why."

MUTANT_FACTOR, MUTANT_EXTRA_S = 3, 5
"""A mutant's run may take this many times as long as the last without one, plus these seconds."""


class ToolRun:
    """Carries out one request with a `Tool`: copies the project, runs jobs and names the tests."""

    def __init__(self, tool: Tool, source: Source, tests: TestFiles, request: RunRequest) -> None:
        """Read all the snapshot's files, with any earlier vendored packages put back in place."""
        self._tool, self._source, self._tests, self._request = tool, source, tests, request
        self._command = Command.of(tests.arguments)
        self._machine = source.machine
        paths = (*source.paths, *tests.paths)
        files = {path: file for path in paths if (file := read_entry(f"{source.folder}/{path}"))}
        self._project_files = with_earlier_packages(
            files, partial(tool.vendored, derive={*tests.paths})
        )
        texts = {
            path: file.data
            for path, file in self._project_files.items()
            if isinstance(file, Content)
        }
        self._vendored = tool.vendored(texts, {*tests.paths}) or Vendored(texts)
        links = {path: file.target for path, file in files.items() if isinstance(file, Link)}
        self._snapshot = Snapshot(
            texts,
            set(tests.paths),
            tool.languages,
            self._vendored.holds,
            tool.snapshot_files,
            links,
        )
        self._only_lists = False

    def list_tests(self) -> RunReport:
        """Return the names and identities of all the tests, each with the outcome `UNRUN`.

        The tool is run to find them, and most tools run the tests as they do so.
        """
        self._only_lists = True
        report = self.execute()
        tests = {name: (UNRUN, identity) for name, (_, identity) in report.results.tests.items()}
        return replace(report, results=replace(report.results, tests=tests))

    def execute(self) -> RunReport:
        """Run the requested tests or mutants with the tool, and return the report.

        The run has a locked folder of the build cache, and the worker's home folder is emptied
        afterwards. Raise `Ended` if the tool does not finish, and `Unknown` if the system keeps it
        from running.
        """
        try:
            copies = "" if self._tool.keeps_builds else self._machine.copies
            cache_folder = Path(copies or self._machine.build_cache, self._tool.program[0])
            with (
                locked_folder(cache_folder) as self._job_folder,
                programs_use_no_packages(bool(self._tool.languages)),
            ):
                if mutation := self._request.instruments.get("mutation"):
                    return RunReport(Results(), {}, {"mutation": list(self._run_mutants(mutation))})
                if "tracing" in self._request.instruments:
                    return self._run_traced()
                return self._run_tests({})[0]
        except OSError as error:
            raise_if_disk_failed(error)
            raise Unknown(f"{self._tool.program[0]} could not be run: {error}") from None
        finally:
            empty_folder(Path(os.environ["HOME"]))

    def _run_traced(self) -> RunReport:
        """Run the tests on code that logs its lines, and return the report with those lines.

        If the whole suite has a check that tracing would disturb, the outcomes come from a run on
        plain code. That is the only run if the lines are wanted only where they are cheap.
        """
        files, instruments = self._snapshot.files, self._request.instruments
        is_whole = self._request.names is None
        needs_plain_code = is_whole and self._tool.needs_a_plain_run(files, self._command)
        observations = Observations()
        if not (needs_plain_code and instruments["tracing"].get("only_if_cheap")):
            tracer = Tracer(self._snapshot, instruments, self._job_folder / "steps")
            report, tests = self._run_tests(tracer.instrument(files))
            observations = tracer.observations([t for t in tests if t.reported.outcome != UNRUN])
        if needs_plain_code:
            recording = instruments.get("dependencies")
            plain = Instruments(dependencies=recording) if recording else Instruments()
            self._request = replace(self._request, instruments=plain)
            report, _ = self._run_tests({})
        return replace(report, observations=report.observations | observations)

    def _run_mutants(self, mutation: Mutation) -> Iterator[dict[str, str]]:
        """Run each mutant's tests, and yield the outcomes of those that did not pass.

        If a mutant does not compile, none of its tests passes, so it counts as caught. After the
        first, no mutant starts once the request's time is up. If no run without a mutant has been
        timed here, one is made first.
        """
        deadline = monotonic() + mutation["seconds"]
        # This file holds the seconds of the last run that had no mutant.
        took = self._job_folder / "took"
        if not took.exists():
            self._run_tests({})
        for mutant in mutation["mutants"]:
            edits = [Edit(*fields) for fields in mutant["edits"]]
            outcomes = {}
            changed = {
                path: apply_edits(self._snapshot.files[path], [e for e in edits if e.path == path])
                for path in {edit.path for edit in edits}
            }
            most_s = MUTANT_EXTRA_S + MUTANT_FACTOR * float(took.read_text()) + mutant["seconds"]
            with suppress(Ended):
                report = self._run_job(changed, mutant["tests"], most_s)
                named = self._name_tests(report, mutant["tests"])
                outcomes = {test.name: test.reported.outcome for test in named}
            yield {
                name: outcomes.get(name, UNRUN)
                for name in mutant["tests"]
                if outcomes.get(name) != PASSED
            }
            if monotonic() > deadline:
                break

    def _run_tests(self, changed: Mapping[str, bytes]) -> tuple[RunReport, list[NamedTest]]:
        """Run the requested tests with new text in some files. Return the report and the tests.

        `changed` has that text by path. Cached tests are listed as `UNRUN`. If there are none, the
        run's time is saved, to set the limits of mutants.
        """
        started = monotonic()
        names, cached = self._request.names, self._cached_tests
        selection = self._request.instruments["dependencies"]["files"] if cached else names
        with ThreadPoolExecutor(1) as parser:  # The tests' files are parsed while the tool runs.
            parser.map(self._snapshot.outline, self._tests.paths if names is None else ())
            report = self._run_job(changed, selection)
        if not cached:
            (self._job_folder / "took").write_text(str(monotonic() - started))
        cached_files = {test.path for test in cached}
        report.tests = [test for test in report.tests if test.path not in cached_files] + cached
        named = self._name_tests(report, names)
        explanations = {
            test.name: test.reported.explanation or _NO_EXPLANATION
            for test in named
            if test.reported.outcome == FAILED
        }
        explanations |= report.errors
        explanations |= self._request.explain_unloaded(report.errors | report.uncompiled)
        is_recording = "dependencies" in self._request.instruments
        return RunReport(
            self._results(named, sorted(report.errors)),
            {name: truncate(text, EXPLANATION_CHARACTERS) for name, text in explanations.items()},
            _recorded_dependencies(named) if is_recording else Observations(),
            _seconds(named) | report.seconds,
        ), named

    def _results(self, tests: list[NamedTest], errors: list[str]) -> Results:
        """Return the tests' outcomes, with their identities if the whole suite was asked for."""
        results = Results(errors=errors)
        if self._request.names is not None:
            identities = [""] * len(tests)
        elif from_tool := self._tool.identities(self._snapshot, tests, self._command):
            identities = from_tool
        else:
            settings = self._tool.settings(self._snapshot.files, self._command)
            settings = {"the entry": entry_text(self._tests.arguments).encode(), **settings}
            known = Identities(self._snapshot, tests, settings, self._outside_items)
            functions = {function_of(test.name): known.of(test, "") for test in tests if test.case}
            results = replace(results, shared=known.shared, functions=functions)
            identities = list(known.all())
        killed = set(self._request.killed)
        for test, identity in zip(tests, identities, strict=True):
            outcome = LEFT_OUT if test.name in killed else test.reported.outcome
            results.tests[test.name] = outcome, identity
        return results

    def _outside_items(self, snapshot: Snapshot, path: str) -> list[Item]:
        """Return the definitions outside a file that its tests can use, vendored packages too."""
        return [*self._tool.shared_definitions(snapshot, path), *self._vendored.items]

    def _name_tests(self, report: Report, names: Collection[str] | None) -> list[NamedTest]:
        """Name the reported tests, and keep the requested ones. None keeps them all.

        A test that the request places elsewhere is found there, and keeps the requested name.
        """
        reported = {(test.path, tuple(test.titles)) for test in report.tests}
        left_out = [
            ReportedTest(*test, LEFT_OUT) for test in self._killed_tests if test not in reported
        ]
        named = self._snapshot.name_tests([*report.tests, *left_out])
        if names is None:
            return named
        by_name = {test.name: test for test in named}
        by_function: dict[str, list[NamedTest]] = {}
        for test in named:
            by_function.setdefault(function_of(test.name), []).append(test)
        for name, (function, number) in self._request.places.items():
            if function != function_of(name):  # Another test may have taken the name.
                by_name.pop(name, None)
            for test in by_function.get(function, [])[number : number + 1]:
                by_name.setdefault(name, test._replace(name=name))
        return [by_name[name] for name in names if name in by_name]

    def _run_job(
        self,
        changed: Mapping[str, bytes],
        names: Collection[str] | None,
        mutant_s: float | None = None,
    ) -> Report:
        """Update the copy of the project, run the tool once there, and return its report.

        `changed` has new text for some files. `names` are the tests to run, or None for all. If the
        changes are a mutant, `mutant_s` is its time limit.
        """
        files = self._installed_files | self._project_files
        for path, data in changed.items():
            files[path] = Content(data, os.access(self._source.folder / path, os.X_OK))
        files |= {
            path: Content(data) for path, data in self._tool.rewrite_lenient_files(files).items()
        }
        update_copy(self._job_folder / "project", files)
        functions = map(self._request.function_for, names or ())
        selected = None if names is None else sorted(set(map(Selector.of, functions)))
        if selected and len(selected) > MOST_SELECTED:
            selected = sorted({Selector(test.path, ()) for test in selected})
        job = Job(
            self._command,
            self._machine.tools,
            files,
            self._job_folder / "project",
            self._job_folder.parent,
            selected,
            self._killed_tests,
            self._machine.most_s,
            self._machine.timeouts,
            [Selector(test.path, tuple(test.titles)) for test in self._cached_tests],
            is_traced="tracing" in self._request.instruments,
            only_lists=self._only_lists,
            stands_for_all=self._request.stands_for_all,
            mutant_s=mutant_s,
            is_lenient=self._request.is_lenient,
            test_paths=self._snapshot.derive,
        )
        return self._tool.test(job)

    @cached_property
    def _cached_tests(self) -> list[ReportedTest]:
        """Return the cached tests of the files in which no test has to run."""
        recording = self._request.instruments.get("dependencies")
        if not recording:
            return []
        files = set(recording["files"])
        notes = (note for _, note in recording["skip"] if note[0] not in files)
        return [ReportedTest(path, titles, UNRUN, text=text) for path, titles, text in notes]

    @cached_property
    def _killed_tests(self) -> list[Selector]:
        """Return the killed tests that a filter can skip without also skipping another test.

        The other killed tests do run, and their outcomes are ignored.
        """
        killed = [Selector.of(name) for name in self._request.killed if name == function_of(name)]
        if not killed or len(killed) > MOST_SELECTED or self._request.names is not None:
            return []
        outlines = filter(None, map(self._snapshot.outline, self._snapshot.files))
        written = [
            Selector(outline.code.path, test.titles)
            for outline in outlines
            for test in outline.tests
        ]
        titles = "\n".join(" ".join(test.titles) for test in written)
        return [
            test
            for test in killed
            if test in written and len(re.findall(test.pattern, titles)) == 1
        ]

    @cached_property
    def _installed_files(self) -> dict[str, Content | Link]:
        """Return the installed packages and `needs.reads` paths to add to the copy.

        A folder is linked, but a file is copied, since a tool may want to write to it. A path under
        `~/` is linked into the worker's home folder instead.
        """
        found: dict[str, Content | Link] = {**self._tool.links(self._machine.tools)}
        for path, place in self._machine.linked.items():
            if os.path.normpath(path) in self._machine.reads:
                file = Link(place) if os.path.isdir(place) else read_entry(os.path.realpath(place))
                if file:
                    found[os.path.normpath(path)] = file
            elif path.startswith("~/"):
                link = Path(os.path.expanduser(path))
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(place)
        folders = {str(above) for path in self._project_files for above in Path(path).parents}
        return {path: file for path, file in found.items() if path not in folders}


def _seconds(named: Iterable[NamedTest]) -> dict[str, float]:
    """Return the time of each test that passed. A function has that of its slowest case."""
    found: dict[str, float] = {}
    for test in named:
        if test.reported.outcome == PASSED:
            for name in (test.name, function_of(test.name)):
                found[name] = max(found.get(name, 0), test.reported.seconds)
    return found


def _recorded_dependencies(named: Iterable[NamedTest]) -> Observations:
    """Return a recording with no dependencies, since a tool cannot observe them.

    Each test gets its time, and a note from which it can be named when it is skipped as cached.
    """
    tests = {
        name: [test.seconds, [], [test.path, list(test.titles), test.text]]
        for name, test, _, _ in named
        if test.outcome != UNRUN
    }
    return {"dependencies": {"names": [], "tests": tests}}
