"""The runner for a project with several suites. Its entry is their commands, joined by `;`."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.test_results import FAILED, PASSED, Results
from physics.execution.interpreters import Interpreter
from physics.runners import RUNNERS, Choice, Runner, Tools, find_runner
from physics.runners.requests import (
    AwarenessFound,
    Instruments,
    Observations,
    RecordedDependencies,
    RunReport,
    RunRequest,
    Source,
    TestFiles,
    TracedLines,
)
from physics.runners.shared.commands import BESIDE, Command, entry_text, split

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.syntax import Language
    from physics.runners.versions import ProjectFiles, Versions

NAME = "several"


class PartMachine(TypedDict):
    """The fields of `Machine` that each command has for itself. `Tools.machine` lists them."""

    installation: Json
    tools: Json


class Part:
    """One command of the entry, with the runner that runs it."""

    def __init__(self, runner: Runner, words: list[str]) -> None:
        """Parse one command's words, or raise a `Refusal` if its runner does not accept them."""
        self.runner, self.words = runner, words
        self.arguments = runner.arguments(words)
        self._folder = Command.of(words).folder

    def has(self, name: str, among: Sequence["Part"]) -> bool:
        """Return whether a test or file belongs to this command, `among` all those of the entry.

        A command that is run whole has just the tests named for it. Any other test goes to the
        commands in its language whose folder is nearest, or else to the nearest of any language.
        """
        if self._is_by_command or any(part._owns(name) for part in among):
            return self._owns(name)
        path = name.partition("::")[0]
        rivals = [part for part in among if not part._is_by_command]
        return self._closeness(path) == max(part._closeness(path) for part in rivals)

    @property
    def _is_by_command(self) -> bool:
        """Return whether this part's claims are whole commands, named for its manifest."""
        return self.runner.is_by_command

    def _owns(self, name: str) -> bool:
        """Return whether this command is run whole, and the test of this name is one of its own."""
        return self.runner.owns(name, self.arguments)

    def _closeness(self, path: str) -> tuple[bool, int]:
        """Return a rank of how well this command fits a file, in which higher is better.

        It has whether the runner knows the file's language, and the length of the command's folder,
        or -1 if the file is outside that.
        """
        languages = self.runner.languages
        knows_language = any(path.endswith(language.suffixes) for language in languages)
        return knows_language, len(self._folder) if path.startswith(self._folder) else -1


class _PartInputs(NamedTuple):
    """A part, with the source and the tests as its runner is given them."""

    part: Part
    source: Source
    tests: TestFiles


def parts_of(entry: Sequence[str]) -> list[Part]:
    """Split an entry's words into parts. Raise a `Refusal` if a command names no runner."""
    parts = []
    for words in split(entry, BESIDE):
        name = Command.of(words).last.words[0]
        if name == NAME or name not in RUNNERS:
            cause = f"the entry runs `{name}`, which is not the name of a runner."
            raise Refusal(cause, "Write it as in: `entry: pytest ; cd web && vitest run`.")
        parts.append(Part(find_runner(name), words))
    return parts


class Several(Runner):
    """Runs each command of the entry with its own runner, and joins their reports."""

    @cached_property
    def languages(self) -> "list[Language]":
        """Return the languages of all the other built-in runners."""
        runners = (find_runner(name) for name in RUNNERS if name != NAME)
        return list(dict.fromkeys(language for runner in runners for language in runner.languages))

    @cached_property
    def versions(self) -> "Versions":
        """Return the object that runs earlier versions of tests by asking every other runner."""
        from physics.runners.several.versions import SeveralVersions

        return SeveralVersions()

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        """Return the analysis that joins those of the entry's runners."""
        from physics.runners.several.dependencies import SeveralDependencies

        return SeveralDependencies()

    def same_tests(
        self, pairs: Collection[tuple[str, str]], then: "ProjectFiles", now: "ProjectFiles"
    ) -> Mapping[str, str]:
        """Return what each command's runner finds among the pairs of its own tests."""
        parts, found = parts_in(now.entry), dict[str, str]()
        for part in parts:
            if own := [pair for pair in pairs if all(part.has(name, parts) for name in pair)]:
                sides = (_files_of(part, parts, side) for side in (then, now))
                found |= part.runner.same_tests(own, *sides)
        return found

    def arguments(self, entry: Sequence[str]) -> list[str]:
        """Return the entry's words, or raise a `Refusal` if any of its commands is not valid."""
        parts_of(entry)
        return list(entry)

    def tools(self, arguments: Sequence[str], interpreter: Interpreter) -> Tools:
        """Find the toolchain of every command. The result's `machine` has one item for each."""
        machines: list[PartMachine] = []
        found: list[Tools] = []
        for part in parts_of(arguments):
            tools = part.runner.tools(part.arguments, interpreter) or Tools(None)
            found.append(tools)
            machines.append(
                {"installation": part.runner.locate(interpreter), "tools": tools.machine}
            )
        reads = [path for tools in found for path in tools.reads]
        marks = [path for tools in found for path in tools.marks]
        return Tools(machines, reads, marks, any(tools.builds for tools in found))

    def first_step(self, said: str, arguments: Sequence[str], interpreter: Interpreter) -> str:
        """Return the first step that the runner of any command knows."""
        parts = parts_of(arguments)
        steps = (part.runner.first_step(said, part.arguments, interpreter) for part in parts)
        return next(filter(None, steps), "")

    def get_ready(self, source: Source, tests: TestFiles, copies: int) -> None:
        """Load the tool of every command."""
        for part, part_source, part_tests in _inputs_by_part(source, tests):
            part.runner.get_ready(part_source, part_tests, copies)

    def collect(self, source: Source, tests: TestFiles) -> RunReport:
        """Return the names and identities of the tests of every command."""
        inputs = _inputs_by_part(source, tests)
        return join_reports([i.part.runner.collect(i.source, i.tests) for i in inputs])

    def run(self, source: Source, tests: TestFiles, request: RunRequest) -> RunReport:
        """Run each command that has any of the requested tests, and return their joined report.

        A request for mutants is passed on only if one command has all its tests. Otherwise nothing
        runs, and the report is empty.
        """
        inputs = _inputs_by_part(source, tests)
        parts = [part for part, _, _ in inputs]

        def names_in(part: Part) -> list[str]:
            """Return the requested tests that are now found among one command's tests."""
            return [n for n in request.names or () if part.has(request.function_for(n), parts)]

        if request.names:
            inputs = [i for i in inputs if names_in(i.part)]
        if "mutation" in request.instruments and len(inputs) != 1:
            # With no answer, the caller writes the mutant into the source, for every command.
            return RunReport(Results(), {})
        reports = []
        for part, part_source, part_tests in inputs:
            names = request.names and names_in(part)
            if names != [] or part_source.machine.tools:
                instruments = _instruments_for(part, parts, request.instruments)
                part_request = replace(request, names=names, instruments=instruments)
                reports.append(part.runner.run(part_source, part_tests, part_request))
        return join_reports(reports)


def _files_of(part: Part, parts: Sequence[Part], side: "ProjectFiles") -> "ProjectFiles":
    """Return a snapshot with only one part's command, tests and test files."""
    return side._replace(
        entry=entry_text(part.words),
        test_paths={path for path in side.test_paths if part.has(path, parts)},
        names=[name for name in side.names if part.has(name, parts)],
    )


def _instruments_for(part: Part, parts: Sequence[Part], instruments: Instruments) -> Instruments:
    """Return the instruments with the cached tests and files narrowed to one part's."""
    if not (recording := instruments.get("dependencies")):
        return instruments
    skip = [pair for pair in recording["skip"] if part.has(pair[0], parts)]
    files = [path for path in recording["files"] if part.has(path, parts)]
    return {**instruments, "dependencies": {**recording, "skip": skip, "files": files}}


def join_choices(choices: Sequence[Choice]) -> Choice:
    """Return the settings that run the commands of all these choices."""
    first = choices[0]
    projects = [choice.project for choice in choices]
    if len(choices) == 1:
        return first

    def merged(lists: list[list[str]]) -> list[str]:
        """Join lists of patterns without repeats. Exclusions go last, so that they win."""
        patterns = dict.fromkeys(pattern for part in lists for pattern in part)
        return sorted(patterns, key=lambda pattern: pattern.startswith("!"))

    project = replace(
        first.project,
        body=merged([project.body for project in projects]),
        derive=merged([project.derive for project in projects]),
        python=max(project.python for project in projects),
    )
    entry = f" {BESIDE} ".join(choice.entry for choice in choices)
    ports = sorted({port for choice in choices for port in choice.ports})
    return Choice(NAME, entry, project, merged([choice.reads for choice in choices]), ports=ports)


def parts_in(entry: str) -> list[Part]:
    """Split an entry's text into its commands, each with its runner, or raise a `Refusal`."""
    return parts_of(shlex.split(entry))


def _inputs_by_part(source: Source, tests: TestFiles) -> list[_PartInputs]:
    """Return each command of the entry with the source and test files that its runner gets.

    A command gets its own test files, and the others' as source, unless its runner takes them all.
    """
    parts = parts_of(tests.arguments)
    machines: list[PartMachine] = source.machine.tools
    inputs = []
    for part, machine in zip(parts, machines, strict=True):
        takes_all = part.runner.takes_all_tests
        own = [path for path in tests.paths if takes_all or part.has(path, parts)]
        paths = [*source.paths, *sorted({*tests.paths} - {*own})]
        part_source = Source(source.folder, paths, replace(source.machine, **machine))
        inputs.append(_PartInputs(part, part_source, TestFiles(own, part.arguments)))
    return inputs


def join_reports(reports: Sequence[RunReport]) -> RunReport:
    """Return one report for several commands.

    A test that two commands report has failed if either fails it, and else has passed if either
    passes it. It keeps the identity that the first gave it.
    """
    results = [report.results for report in reports]
    tests: dict[str, tuple[str, str]] = {}
    for part in results:
        for name, (outcome, identity) in part.tests.items():
            earlier_outcome, first_identity = tests.get(name, (None, identity))
            if outcome == FAILED or earlier_outcome not in (FAILED, PASSED):
                tests[name] = outcome, first_identity
    return RunReport(
        Results(
            tests,
            sorted({name for part in results for name in part.errors}),
            sorted({name for part in results for name in part.uncollected}),
            {path: digest for part in results for path, digest in part.shared.items()},
            {name: found for part in results[::-1] for name, found in part.functions.items()},
        ),
        {name: why for report in reports for name, why in report.explanations.items()},
        _join_observations([report.observations for report in reports]),
        {name: seconds for report in reports for name, seconds in report.seconds.items()},
    )


def _join_observations(parts: Sequence[Observations]) -> Observations:
    """Join what the commands' instruments recorded. Dependencies count only if all have them."""
    joined = Observations()
    if traces := [part["tracing"] for part in parts if "tracing" in part]:
        tracing: dict[str, TracedLines] = {}
        for trace in traces:
            for name, lines in trace.items():
                tracing[name] = _join_lines(tracing[name], lines) if name in tracing else lines
        joined["tracing"] = tracing
    if checks := [part["awareness"] for part in parts if "awareness" in part]:
        joined["awareness"] = AwarenessFound(
            checks=[row for found in checks for row in found["checks"]],
            plugin=any(found["plugin"] for found in checks),
        )
    if parts and all("dependencies" in part for part in parts):
        joined["dependencies"] = _join_dependencies([part["dependencies"] for part in parts])
    for part in parts:
        if "mutation" in part:
            joined["mutation"] = [*joined.get("mutation", ()), *part["mutation"]]
        if "missing_resources" in part:
            earlier = joined.get("missing_resources", ())
            joined["missing_resources"] = [*earlier, *part["missing_resources"]]
        if "needs_a_plain_run" in part:
            is_needed = joined.get("needs_a_plain_run", False)
            joined["needs_a_plain_run"] = is_needed or part["needs_a_plain_run"]
    return joined


def _join_lines(first: TracedLines, second: TracedLines) -> TracedLines:
    """Join two traces of one test, or of loading: all that either ran, and the longer time."""
    lines = dict(first.get("lines", {}))
    for path, numbers in second.get("lines", {}).items():
        lines[path] = [*lines.get(path, ()), *numbers]
    return {
        "seconds": max(first.get("seconds", 0), second.get("seconds", 0)),
        "lines": lines,
        "returns": [*first.get("returns", ()), *second.get("returns", ())],
        "calls": [*first.get("calls", ()), *second.get("calls", ())],
        "children": first.get("children", False) or second.get("children", False),
    }


def _join_dependencies(parts: Sequence[RecordedDependencies]) -> RecordedDependencies:
    """Join recorded dependencies. Each command numbers its own from zero, so they are shifted."""
    names: list[str] = []
    tests: dict[str, Sequence[Json]] = {}
    sums: dict[str, int] = {}
    for part in parts:
        for test, (seconds, positions, *note) in part["tests"].items():
            earlier = tests[test][1] if test in tests else []
            shifted = [len(names) + position for position in positions]
            tests[test] = [seconds, [*earlier, *shifted], *note]
        names += part["names"]
        for name, checksum in part.get("checksums", {}).items():
            sums[name] = max(checksum, sums.get(name, checksum))
    return {
        "names": names,
        "tests": tests,
        "checksums": sums,
        "everywhere": [name for part in parts for name in part.get("everywhere", ())],
        "stretches": [row for part in parts for row in part.get("stretches", ())],
    }


RUNNER = Several()
