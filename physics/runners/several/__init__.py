"""The runner for a project that has several: its entry is their commands, between semicolons."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.test_results import FAILED, PASSED, Results
from physics.execution.interpreters import Interpreter
from physics.runners import RUNNERS, Choice, Runner, Tools, find_runner
from physics.runners.requests import Instruments, RunReport, RunRequest, Source, TestFiles
from physics.runners.shared.commands import BESIDE, Command, split

if TYPE_CHECKING:
    from physics.runners.dependencies import DependencyAnalysis
    from physics.runners.syntax import Language
    from physics.runners.versions import Versions

NAME = "several"


class Part:
    def __init__(self, runner: Runner, words: list[str]) -> None:
        self.runner, self.words, self.arguments = runner, words, runner.arguments(words)
        self._folder = Command.of(words).folder

    def has(self, name: str, among: Sequence["Part"]) -> bool:
        """A file or a test is that of the nearest part in its language, or else of any nearest."""
        if self._is_by_command or any(part._owns(name) for part in among):
            return self._owns(name)
        path, rivals = name.partition("::")[0], [p for p in among if not p._is_by_command]
        return self._claim_to(path) == max(part._claim_to(path) for part in rivals)

    @property
    def _is_by_command(self) -> bool:
        """Such a part has only the claims that are named for its manifest."""
        return self.runner.is_by_command

    def _owns(self, name: str) -> bool:
        return self.runner.owns(name, self.arguments)

    def _claim_to(self, path: str) -> tuple[bool, int]:
        languages = self.runner.languages
        is_its_kind = any(path.endswith(each.suffixes) for each in languages)
        return is_its_kind, len(self._folder) if path.startswith(self._folder) else -1


def parts_of(entry: Sequence[str]) -> list[Part]:
    parts = []
    for words in split(entry, BESIDE):
        if (name := Command.of(words).last.words[0]) not in {*RUNNERS} - {NAME}:
            cause = f"the entry runs `{name}`, which is no runner."
            raise Refusal(cause, "Write it as in: `entry: pytest ; cd web && vitest run`.")
        parts.append(Part(find_runner(name), words))
    return parts


class Several(Runner):
    @cached_property
    def languages(self) -> "list[Language]":
        runners = (find_runner(name) for name in RUNNERS if name != NAME)
        return list(dict.fromkeys(e for its in runners for e in its.languages))

    @cached_property
    def versions(self) -> "Versions":
        from physics.runners.several.versions import SeveralVersions

        return SeveralVersions()

    @property
    def dependency_analysis(self) -> "DependencyAnalysis":
        from physics.runners.several.dependencies import SeveralFootprints

        return SeveralFootprints()

    def arguments(self, entry: Sequence[str]) -> list[str]:
        parts_of(entry)
        return list(entry)

    def tools(self, arguments: Sequence[str], interpreter: Interpreter) -> Tools:
        machines, found = [], list[Tools]()
        for part in parts_of(arguments):
            found.append(tools := part.runner.tools(part.arguments, interpreter) or Tools(None))
            machines.append(
                {"installation": part.runner.locate(interpreter), "tools": tools.machine}
            )
        reads = [path for its in found for path in its.reads]
        marks = [path for its in found for path in its.marks]
        return Tools(machines, reads, marks, any(its.builds for its in found))

    def collect(self, source: Source, tests: TestFiles) -> RunReport:
        return _joined([part.runner.collect(s, t) for part, s, t in _laid(source, tests)])

    def run(self, source: Source, tests: TestFiles, request: RunRequest) -> RunReport:
        """One after another, and only those that have one of the tests."""
        laid = _laid(source, tests)
        parts = [part for part, _, _ in laid]
        if request.names:
            laid = [
                each for each in laid if any(each[0].has(name, parts) for name in request.names)
            ]
        if "mutation" in request.instruments and len(laid) != 1:
            return RunReport(
                Results(), {}
            )  # so the bug is written into the source, and meets them all
        found = []
        for part, its_source, its_tests in laid:
            names = request.names and [name for name in request.names if part.has(name, parts)]
            if names != [] or its_source.machine.tools:
                its = replace(
                    request, names=names, instruments=_probes_for(part, parts, request.instruments)
                )
                found.append(part.runner.run(its_source, its_tests, its))
        return _joined(found)


def _probes_for(part: Part, parts: Sequence[Part], probes: Instruments) -> Instruments:
    if not (touch := probes.get("dependencies")):
        return probes
    skip = [pair for pair in touch["skip"] if part.has(pair[0], parts)]
    files = [path for path in touch["files"] if part.has(path, parts)]
    return {**probes, "dependencies": {**touch, "skip": skip, "files": files}}


def join(choices: Sequence[Choice]) -> Choice:
    """One for them all."""
    first, projects = choices[0], [choice.project for choice in choices]
    if len(choices) == 1:
        return first

    def merged(lists: list[list[str]]) -> list[str]:
        patterns = dict.fromkeys(pattern for its in lists for pattern in its)
        return sorted(patterns, key=lambda pattern: pattern.startswith("!"))

    project = replace(
        first.project,
        body=merged([each.body for each in projects]),
        derive=merged([each.derive for each in projects]),
        python=max(each.python for each in projects),
    )
    entry = f" {BESIDE} ".join(choice.entry for choice in choices)
    return Choice(NAME, entry, project, merged([choice.reads for choice in choices]))


def parts_in(entry: str) -> list[Part]:
    return parts_of(shlex.split(entry))


def _laid(source: Source, tests: TestFiles) -> list[tuple[Part, Source, TestFiles]]:
    """The files of another part are there, and are not among a tool's own tests."""
    parts, laid = parts_of(tests.arguments), []
    for part, machine in zip(parts, source.machine.tools, strict=True):
        takes_all = part.runner.takes_all_tests
        own = [path for path in tests.paths if takes_all or part.has(path, parts)]
        paths = [*source.paths, *sorted({*tests.paths} - {*own})]
        its = Source(source.folder, paths, replace(source.machine, **machine))
        laid.append((part, its, TestFiles(own, part.arguments)))
    return laid


def _joined(parts: Sequence[RunReport]) -> RunReport:
    """A test that two commands run has passed only if neither fails it."""
    results, tests = [part.results for part in parts], dict[str, tuple[str, str]]()
    for name, row in (pair for its in results for pair in its.tests.items()):
        if name not in tests or tests[name][0] not in (FAILED, PASSED) or row[0] == FAILED:
            tests[name] = row[0], tests.get(name, row)[1]
    return RunReport(
        Results(
            tests,
            sorted({name for its in results for name in its.errors}),
            sorted({name for its in results for name in its.uncollected}),
            {path: digest for its in results for path, digest in its.shared.items()},
            {name: found for its in results[::-1] for name, found in its.functions.items()},
        ),
        {name: why for part in parts for name, why in part.explanations.items()},
        _answers([part.observations for part in parts]),
        {name: seconds for part in parts for name, seconds in part.seconds.items()},
    )


def _answers(parts: Sequence[Mapping[str, Json]]) -> Json:
    """Each part numbers the things that its tests touch in its own way, so they are renumbered."""
    answers = _merged([{k: v for k, v in its.items() if k != "dependencies"} for its in parts])
    if not parts or not all("dependencies" in its for its in parts):
        return answers
    things, tests = list[str](), dict[str, Json]()
    for touch in (its["dependencies"] for its in parts):
        for name, (seconds, numbers, *note) in touch["tests"].items():
            earlier = tests[name][1] if name in tests else []
            tests[name] = [seconds, [*earlier, *(len(things) + n for n in numbers)], *note]
        things += touch["things"]
    rest = _merged([{**its["dependencies"], "tests": {}} for its in parts])
    return {**answers, "dependencies": {**rest, "things": things, "tests": tests}}


def _merged(values: Sequence[Json]) -> Json:
    """Answers to the same probes."""
    if len(values) == 1 or not all(isinstance(each, Mapping | list) for each in values):
        return max(values) if len(values) > 1 else values[0]
    if values and isinstance(values[0], list):
        return [item for each in values for item in each]
    keys = dict.fromkeys(key for each in values for key in each)
    return {key: _merged([each[key] for each in values if key in each]) for key in keys}


RUNNER = Several()
