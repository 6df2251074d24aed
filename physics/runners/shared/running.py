"""In a worker: from what is asked of a suite, to a tool's jobs, to results."""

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
from physics.core.words import cut
from physics.execution.folders import empty
from physics.execution.inside import require_own_fault
from physics.execution.packages import foreign
from physics.execution.working_copy import Content, Link, locked_folder, read_entry, update_copy
from physics.runners.mutants import Edit, edited
from physics.runners.requests import (
    Instruments,
    Mutation,
    Observations,
    RunReport,
    RunRequest,
    Source,
    TestFiles,
)
from physics.runners.shared.commands import Command, joined
from physics.runners.shared.identities import Identities, Named, Snapshot
from physics.runners.shared.jobs import Job, Report, Reported, Wanted
from physics.runners.shared.outline import Item
from physics.runners.shared.tool import Tool
from physics.runners.shared.tracing import Watcher
from physics.runners.shared.vendored import Vendored, with_earlier_packages

MOST_NAMED = 200
"""Functions in one filter. A command's argument has 128 kB."""

SAID_CHARACTERS = 4000
_SILENT = "It failed, and the report does not say why."

SLOWER, LEAST_S = 3, 5
"""With a bug in it, a run may take so many times what the last without one took, and this more."""


class ToolRun:
    def __init__(self, tool: Tool, source: Source, tests: TestFiles, request: RunRequest) -> None:
        self._tool, self._source, self._tests, self._request = tool, source, tests, request
        self._command, self._machine = Command.of(tests.arguments), source.machine
        paths = (*source.paths, *tests.paths)
        self._own = {path: its for path in paths if (its := read_entry(f"{source.folder}/{path}"))}
        self._own = with_earlier_packages(self._own, partial(tool.vendored, derive={*tests.paths}))
        texts = {path: its.data for path, its in self._own.items() if isinstance(its, Content)}
        self._vendored = tool.vendored(texts, {*tests.paths}) or Vendored(texts)
        self._snapshot = Snapshot(texts, set(tests.paths), tool.languages, self._vendored.holds)
        self._only_lists = False

    def listed(self) -> RunReport:
        self._only_lists = True
        ran = self.finish()
        tests = {name: (UNRUN, identity) for name, (_, identity) in ran.results.tests.items()}
        return replace(ran, results=replace(ran.results, tests=tests))

    def finish(self) -> RunReport:
        try:
            kept = Path(self._machine.build_cache, self._tool.program[0])
            with locked_folder(kept) as self._place, foreign(bool(self._tool.languages)):
                if order := self._request.instruments.get("mutation"):
                    return RunReport(Results(), {}, {"mutation": list(self._planted(order))})
                return (
                    self._watched() if "tracing" in self._request.instruments else self._ran({})[0]
                )
        except OSError as error:
            require_own_fault(error)
            raise Unknown(f"{self._tool.program[0]} could not be run: {error}") from None
        finally:
            empty(Path(os.environ["HOME"]))

    def _watched(self) -> RunReport:
        watcher = Watcher(self._snapshot, self._request.instruments, self._place / "steps")
        ran, named = self._ran(watcher.changed(self._snapshot.files))
        probed, files = watcher.answers(named), self._snapshot.files
        if self._request.names is None and self._tool.needs_a_plain_run(files, self._command):
            recording = self._request.instruments.get("dependencies")
            plain = Instruments(dependencies=recording) if recording else Instruments()
            self._request = replace(self._request, instruments=plain)
            ran = self._ran({})[0]
        return replace(ran, observations=probed)

    def _planted(self, order: Mutation) -> Iterator[dict[str, str]]:
        """A bug that does not compile is caught."""
        ends, took = monotonic() + order["seconds"], self._place / "took"
        if not took.exists():
            self._ran({})
        for bug in order["bugs"]:
            edits, outcomes = [Edit(*each) for each in bug["edits"]], {}
            changed = {
                path: edited(self._snapshot.files[path], [e for e in edits if e.path == path])
                for path in {edit.path for edit in edits}
            }
            most_s = LEAST_S + SLOWER * float(took.read_text()) + bug["seconds"]
            with suppress(Ended):
                named = self._named(self._report(changed, bug["tests"], most_s), bug["tests"])
                outcomes = {each.name: each.reported.outcome for each in named}
            yield {n: outcomes.get(n, UNRUN) for n in bug["tests"] if outcomes.get(n) != PASSED}
            if monotonic() > ends:
                break

    def _ran(self, changed: Mapping[str, bytes]) -> tuple[RunReport, list[Named]]:
        started, names, out = monotonic(), self._request.names, set(self._request.killed)
        spared = self._spared
        files = self._request.instruments["dependencies"]["files"] if spared else None
        with ThreadPoolExecutor(1) as beside:
            beside.map(self._snapshot.outline, self._tests.paths if names is None else ())
            report = self._report(changed, files if spared else names)
        if not spared:
            (self._place / "took").write_text(str(monotonic() - started))
        paths = {test.path for test in spared}
        report.tests = [*(test for test in report.tests if test.path not in paths), *spared]
        named = self._named(report, names)
        outcomes = [LEFT_OUT if each.name in out else each.reported.outcome for each in named]
        said = {e.name: e.reported.said or _SILENT for e in named if e.reported.outcome == FAILED}
        said = {name: cut(text, SAID_CHARACTERS) for name, text in (said | report.errors).items()}
        results, identities = Results(errors=sorted(report.errors)), [""] * len(named)
        if names is None and (own := self._tool.identities(self._snapshot, named, self._command)):
            identities = own
        elif names is None:
            settings = self._tool.settings(self._snapshot.files, self._command)
            settings = {"the entry": joined(self._tests.arguments).encode(), **settings}
            known = Identities(self._snapshot, named, settings, self._beside)
            functions = {function_of(e.name): known.of(e, "") for e in named if e.case}
            results = replace(results, shared=known.shared, functions=functions)
            identities = list(known.all())
        rows = zip(outcomes, identities, strict=True)
        results.tests.update(zip((each.name for each in named), rows, strict=True))
        touched = _touched(named) if "dependencies" in self._request.instruments else Observations()
        return RunReport(results, said, touched, _seconds(named) | report.seconds), named

    def _beside(self, snapshot: Snapshot, path: str) -> list[Item]:
        return [*self._tool.beside(snapshot, path), *self._vendored.items]

    def _named(self, report: Report, names: Collection[str] | None) -> list[Named]:
        """Those that were asked for, by the names that they were asked for by."""
        told = {(test.path, tuple(test.titles)) for test in report.tests}
        left_out = [Reported(*each, LEFT_OUT) for each in self._unwanted if each not in told]
        named = self._snapshot.named([*report.tests, *left_out])
        if names is None:
            return named
        by_name, by_place = {each.name: each for each in named}, dict[str, list[Named]]()
        for each in named:
            by_place.setdefault(function_of(each.name), []).append(each)
        for name, (function, number) in self._request.places.items():
            for each in by_place.get(function, [])[number : number + 1]:
                by_name.setdefault(name, each._replace(name=name))
        return [by_name[name] for name in names if name in by_name]

    def _report(
        self,
        changed: Mapping[str, bytes],
        names: Collection[str] | None,
        bug_s: float | None = None,
    ) -> Report:
        files = self._installed | self._own
        for path, data in changed.items():
            files[path] = Content(data, os.access(self._source.folder / path, os.X_OK))
        files |= {path: Content(data) for path, data in self._tool.fitted(files).items()}
        update_copy(self._place / "project", files)
        moved = {name: function for name, (function, _) in self._request.places.items()}
        wanted = None if names is None else sorted({Wanted.of(moved.get(n, n)) for n in names})
        if wanted and len(wanted) > MOST_NAMED:
            wanted = sorted({Wanted(each.path, ()) for each in wanted})
        job = Job(
            self._command,
            self._machine.tools,
            files,
            self._place / "project",
            self._place.parent,
            wanted,
            self._unwanted,
            self._machine.most_s,
            self._machine.timeouts,
            [Wanted(test.path, tuple(test.titles)) for test in self._spared],
            is_watched="tracing" in self._request.instruments,
            only_lists=self._only_lists,
            stands_for_all=self._request.stands_for_all,
            bug_s=bug_s,
        )
        return self._tool.test(job)

    @cached_property
    def _spared(self) -> list[Reported]:
        """The tests of the files in which none is to run."""
        if not (touch := self._request.instruments.get("dependencies")):
            return []
        files = set(touch["files"])
        notes = (note for _, note in touch["skip"] if note[0] not in files)
        return [Reported(path, titles, UNRUN, text=text) for path, titles, text in notes]

    @cached_property
    def _unwanted(self) -> list[Wanted]:
        """The killed tests that no filter can take for others. The rest run, and are not heeded."""
        out = [Wanted.of(name) for name in self._request.killed if name == function_of(name)]
        if not out or len(out) > MOST_NAMED or self._request.names is not None:
            return []
        outlines = filter(None, map(self._snapshot.outline, self._snapshot.files))
        written = [Wanted(its.code.path, test.titles) for its in outlines for test in its.tests]
        titles = "\n".join(" ".join(each.titles) for each in written)
        return [
            each for each in out if each in written and len(re.findall(each.pattern, titles)) == 1
        ]

    @cached_property
    def _installed(self) -> dict[str, Content | Link]:
        """A file that is read in place is copied, since a tool may want to write it."""
        found: dict[str, Content | Link] = {**self._tool.links(self._machine.tools)}
        for path, place in self._machine.linked.items():
            if os.path.normpath(path) in self._machine.reads:
                its = Link(place) if os.path.isdir(place) else read_entry(os.path.realpath(place))
                found |= {os.path.normpath(path): its} if its else {}
            elif path.startswith("~/"):
                (link := Path(os.path.expanduser(path))).parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(place)
        folders = {str(above) for path in self._own for above in Path(path).parents}
        return {path: its for path, its in found.items() if path not in folders}


def _seconds(named: Iterable[Named]) -> dict[str, float]:
    """Return the time of each test that passed. A function has that of its slowest case."""
    found: dict[str, float] = {}
    for test in (each for each in named if each.reported.outcome == PASSED):
        for name in (test.name, function_of(test.name)):
            found[name] = max(found.get(name, 0), test.reported.seconds)
    return found


def _touched(named: Iterable[Named]) -> Observations:
    """A tool shows nothing of that. Each note has what it takes to name a test that is skipped."""
    tests = {
        name: [test.seconds, [], [test.path, list(test.titles), test.text]]
        for name, test, _, _ in named
        if test.outcome != UNRUN
    }
    return {"dependencies": {"things": [], "tests": tests}}
