"""The pytest plugin that selects the requested tests, and records their outcomes.

Of each test it records only where its parts are defined. `identify.py` makes identities from those
records in another process, which runs none of the project's code.
"""

from __future__ import annotations

import inspect
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from importlib import import_module
from itertools import compress
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from physics.runners.pytest.messages import CollectedTest, Facts, LaunchRequest

    from .bytecode import BytecodeCache
    from .tracing import LineTracer

EXPLANATION_LINES = 30
"""A longer failure message is cut in the middle."""

MOST_EXPLAINED = 50
"""Only this many failures get a traceback and are announced as they happen."""

_SCALARS = (str, bytes, int, float, complex, bool, type(None))
_RANK = ("passed", "skipped", "xfailed", "failed")
"""A test has several reports. Its outcome is the one of theirs that comes last here."""


class Observer:
    """The plugin that every run has. It gathers the `Facts`, to which the other plugins add."""

    def __init__(
        self,
        request: LaunchRequest,
        bytecode: BytecodeCache,
        load_sibling: Callable[[str], dict[str, Any]],
    ) -> None:
        """Start empty facts for a run, and work out which paths hold the requested tests.

        The current folder must be the top of the project's copy.
        """
        root = os.getcwd()
        self.root = root + "/"
        self.request = request
        self.folder = request["folder"]
        self.bytecode = bytecode
        self.project_path = bytecode.project_path
        self.load_sibling = load_sibling
        self.facts: Facts = {"tests": [], "outcomes": {}, "errors": [], "explanations": {}}
        self.progress = os.dup(2)
        """The worker reads this descriptor, which pytest does not capture."""
        self.names: dict[str, str] = {}
        """This maps pytest's node id of each test to our name for it."""
        self.child_path: list[str] = []
        """These folders are added to `PYTHONPATH` in the processes that tests start."""
        self.uncounted: Callable[[], AbstractContextManager[None]] = nullcontext
        """In this context, a plugin can call the source without giving a test a dependency."""
        self.tracer: LineTracer
        """This is set only if lines are traced."""
        self.padding: list[object] = []
        """This keeps the launcher's random allocations alive."""
        self.argv: list[str] | None = None
        """This is the command line of the project's own test command, if that is not pytest."""
        self.locks: list[object] = []
        """This keeps alive the connections that hold the names of test databases."""
        self._left_out: set[str] = set()
        names = (request["places"].get(name, [name])[0] for name in request["names"] or ())
        files = {PurePath(root, name.partition("::")[0]) for name in names}
        self._wanted_paths = {place for file in files for place in (file, *file.parents)}
        self.place, self._path_of_test = cache(self._place_of), cache(self.project_path)
        self._positions: dict[int, dict[tuple[int, ...], int]] = {}

    def steady(self, text: str) -> str:
        """Return text without the folders and memory addresses that differ from run to run."""
        text = text.replace(self.root, "").replace(self.request["scratch"], "…")
        return re.sub(r"(?<= at )0x[0-9a-fA-F]{6,}", "0x…", text)

    def name_of(self, nodeid: str) -> str:
        """Return our name for a pytest node id: the id with its path from the project's top."""
        if nodeid in ("", "."):
            return self.folder[:-1] or nodeid
        return self.folder + nodeid

    def announce(self, name: str) -> None:
        """Tell the worker what is running, so that a hang or a crash can be traced to it."""
        os.write(self.progress, f"running {name}\n".encode(errors="replace"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> None:
        """Force one process and one Hypothesis seed, whatever the project's settings ask for."""
        manager = early_config.pluginmanager
        plugins = {dist.project_name for _, dist in manager.list_plugin_distinfo()}
        if manager.has_plugin("xdist") or manager.has_plugin("xdist.plugin"):
            args.append("-n0")
        if "hypothesis" in plugins:
            args.append("--hypothesis-seed=0")

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        """Drop the path arguments that hold no requested test, so that fewer files are loaded."""
        config = session.config
        self._options = config.option
        if self._wanted_paths and not config.option.pyargs:
            paths = (argument.partition("::")[0] for argument in config.args)
            wanted = [PurePath(os.path.abspath(path)) in self._wanted_paths for path in paths]
            config.args[:] = compress(config.args, wanted)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: PurePath) -> bool | None:
        """Skip each file and folder that holds no requested test."""
        return None if self.is_wanted(collection_path) else True

    def is_wanted(self, path: PurePath) -> bool:
        """Return whether a file or folder may hold a requested test."""
        return not self._wanted_paths or path in self._wanted_paths

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        """Record the exception that interrupted the run."""
        self.facts["interrupted"] = self.steady(f"{excinfo.typename}: {excinfo.value}")

    def pytest_collectreport(self, report: Any) -> None:
        """Record a file or class that failed to load, or that skipped itself whole."""
        if report.failed:
            self.facts["errors"].append(self.name_of(report.nodeid))
            self._explain(self.name_of(report.nodeid), report)
        elif report.skipped:
            self.facts.setdefault("uncollected", []).append(self.name_of(report.nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        """Name the collected tests, and leave in the session only those that are to run.

        The run's facts get its plugins and modules, the outcome `out` for each killed test and, if
        all the tests were asked for, a description of each.
        """
        requested = None if self.request["names"] is None else set(self.request["names"])
        killed = set(self.request["killed"])
        kept = []
        # A killed test that stays in the tree adds to the coverage of the project's own run.
        runs_killed_tests = self.request["is_plain_run"] and self.coverage_floor(session.config)
        for item, name in zip(session.items, self._unique_names(session.items)):
            self.names[item.nodeid] = name
            if requested is None:
                self.facts["tests"].append(self._describe(item, name))
            if name in killed:
                self.facts["outcomes"][name] = "out"
                self._left_out.add(name)
            is_wanted = (requested is None or name in requested) and (
                name not in killed or runs_killed_tests
            )
            if is_wanted and name not in self.request["stopped"]:
                kept.append(item)
        session.items[:] = [] if self.request["only_lists"] else kept
        self.facts.update(self._environment(session.config))

    def _unique_names(self, items: list[Any]) -> Iterator[str]:
        """Yield a unique name for each test.

        A test that has moved, or a case whose id differs in each run, gets the name that the
        request gives for its function and position. If another test has taken a moved one's name,
        it is told apart by a mark.
        """
        asked = {tuple(place): name for name, place in self.request["places"].items()}
        taken: Counter[str] = Counter()
        cases: Counter[str] = Counter()
        for item in items:
            name = self.name_of(self.steady(item.nodeid))
            file, colons, rest = name.partition("::")
            function = file + colons + rest.partition("[")[0]
            taken[name] += 1
            if taken[name] > 1:
                name += f"#{taken[name]}"
            if self.request["places"].get(name, [function])[0] != function:
                name += "#0"
            yield asked.get((function, cases[function]), name)
            cases[function] += 1

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """Announce the test that is starting."""
        self.announce(self.names.get(nodeid) or self.steady(nodeid))

    def coverage_floor(self, config: Any) -> float:
        """Return the percentage of coverage that pytest-cov requires of this run, or 0."""
        options = getattr(config.pluginmanager.get_plugin("_cov"), "options", None)
        if not options or getattr(options, "no_cov", False):
            return 0
        return getattr(options, "cov_fail_under", 0) or 0

    def pytest_sessionfinish(self, session: Any) -> None:
        """Record whether the run has a floor for coverage, and whether it fell short of it."""
        plugin = session.config.pluginmanager.get_plugin("_cov")
        floor = self.coverage_floor(session.config)
        self.facts["has_coverage_floor"] = bool(floor)
        if floor and plugin.cov_total is not None:
            precision = getattr(plugin.options, "cov_precision", 0) or 0
            should_fail_under = import_module("coverage.results").should_fail_under
            if should_fail_under(plugin.cov_total, floor, precision):
                shortfall = f"{plugin.cov_total:.2f}%, where {floor:g}% is required"
                self.facts["coverage_shortfall"] = shortfall

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Update a test's outcome from the report of one phase, and store a failure's message.

        If the request asks, the first `MOST_EXPLAINED` failures are also announced to the worker.
        Later ones get no traceback. A killed test's report is ignored.
        """
        name = self.names.get(report.nodeid, report.nodeid)
        if name in self._left_out:
            return
        outcome = "xfailed" if hasattr(report, "wasxfail") else report.outcome
        is_a_subtest = hasattr(report, "context")  # A subtest's report counts only if it failed.
        if outcome == "failed":
            self._explain(name, report)
            if len(self.facts["explanations"]) == MOST_EXPLAINED:
                self._options.tbstyle = "line"  # A traceback parses each file on the stack.
            announces = self.request["announces_failures"] and name not in self.facts["stopped"]
            if announces and len(self.facts["explanations"]) <= MOST_EXPLAINED:
                failure = json.dumps([name, self.facts["explanations"][name]])
                os.write(self.progress, f"failed {failure}\n".encode())
        elif is_a_subtest or outcome not in _RANK or (report.passed and report.when != "call"):
            return
        outcomes = self.facts["outcomes"]
        outcomes[name] = max(outcome, outcomes.get(name, outcome), key=_RANK.index)

    def _explain(self, name: str, report: Any) -> None:
        """Store the shortened message of a test's first failure."""
        lines = [line[:300] for line in self.steady(report.longreprtext).splitlines()]
        if len(lines) > EXPLANATION_LINES:
            lines[4 : 5 - EXPLANATION_LINES] = ["…"]
        self.facts["explanations"].setdefault(name, "\n".join(lines))

    def _environment(self, config: Any) -> Facts:
        """Return the project's settings file, plugins, modules and import path in this run."""

        def file_of(module: object) -> str | None:
            """Return a module's path in the project, or None, without running any of its code."""
            file = inspect.getattr_static(module, "__file__", None)
            return self.project_path(file) if isinstance(file, str) else None

        manager = config.pluginmanager
        installed = [plugin for plugin, _ in manager.list_plugin_distinfo()]
        others = [p for p in manager.get_plugins() if not any(p is plugin for plugin in installed)]
        modules = [
            p if inspect.ismodule(p) else sys.modules.get(type(p).__module__) for p in others
        ]
        folders = (self.project_path(f"{folder}/_") for folder in sys.path)
        return {
            "folder": self.folder,
            "settings_file": config.inipath and self.project_path(config.inipath),
            "plugins": sorted({file for file in map(file_of, modules) if file}),
            "installed_plugins": sorted({file for file in map(file_of, installed) if file}),
            "modules": {n: file for n, m in list(sys.modules.items()) if (file := file_of(m))},
            "import_path": [folder[:-1] for folder in folders if folder],
        }

    def _describe(self, item: Any, name: str) -> CollectedTest:
        """Return where a test, its classes and its fixtures are defined, and its parameters."""
        definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        test: CollectedTest = {"name": name, "file": self._path_of_test(item.path), "fixtures": []}
        for fixture, overrides in definitions.items():
            for definition in overrides:
                if place := self.place(definition.func):
                    test["fixtures"].append((fixture, place))
        if hasattr(item, "dtest"):
            test["examples"] = [
                [example.source, example.want, sorted(example.options.items())]
                for example in item.dtest.examples
            ]
        elif isinstance(item, pytest.Function):
            test["function"] = item.originalname
            test["code"] = self.place(item.function)
            test["classes"] = list(self._classes_of(item))
            if hasattr(item, "callspec"):
                test["case"] = self.steady(item.callspec.id)
                test["parameters"] = list(self._parameters(item, definitions))
        return test

    def _classes_of(self, item: Any) -> Iterator[tuple[str | None, str]]:
        """Yield the path and name of each class around a test and of its bases, innermost first."""
        classes = [node.obj for node in item.listchain() if isinstance(node, pytest.Class)]
        for test_class in classes[::-1]:
            for base in test_class.__mro__:
                if base.__module__ not in ("builtins", "unittest.case", "typing", "abc"):
                    file = getattr(sys.modules.get(base.__module__), "__file__", "/")
                    yield self.project_path(file), base.__qualname__

    def _place_of(self, function: Any) -> tuple[str, int] | None:
        """Return the path and first line of a function, or None if it is not the project's."""
        with suppress(AttributeError, ValueError):
            code = inspect.unwrap(function).__code__
            if file := self.project_path(code.co_filename):
                return file, code.co_firstlineno
        return None

    def _parameters(self, item: Any, definitions: Any) -> Iterator[Any]:
        """Yield a row for each list of parameters that a case was drawn from.

        The row has the list's names, its length, the case's position in it, and the case's values.
        """
        remaining = dict(item.callspec.params)
        for mark in item.iter_markers("parametrize"):
            given = {**dict(zip(("argnames", "argvalues"), mark.args)), **mark.kwargs}
            names, rows = given["argnames"], given["argvalues"]
            is_bare = isinstance(names, str) and "," not in names.rstrip(", ")
            names = re.findall(r"\w+", names) if isinstance(names, str) else list(names)
            if isinstance(rows, (list, tuple)) and all(name in remaining for name in names):
                values = [remaining.pop(name) for name in names]
                row = self._row_positions(rows, is_bare).get(tuple(map(id, values)))
                yield ",".join(names), len(rows), row, self._plain_values(values)
            elif all(name in remaining for name in names):
                yield (
                    ",".join(names),
                    0,
                    None,
                    self._plain_values([remaining.pop(name) for name in names]),
                )
        for name, value in remaining.items():
            rows = getattr((definitions.get(name) or [None])[-1], "params", None) or ()
            yield (
                name,
                len(rows),
                self._row_positions(rows, True).get((id(value),)),
                self._plain_values([value]),
            )

    def _row_positions(self, rows: Any, is_bare: bool) -> dict[tuple[int, ...], int]:
        """Map the object ids of each row's values to the position of that row in a parameter list.

        If `is_bare`, a row is one value and not a tuple of values.
        """
        if id(rows) not in self._positions:
            found = self._positions[id(rows)] = {}
            for number, row in enumerate(rows):
                values = [row] if is_bare else row
                if isinstance(row, _PARAM):
                    values = row.values
                found.setdefault(tuple(map(id, values)), number)
        return self._positions[id(rows)]

    def _plain_values(self, values: list[object]) -> Any:
        """Return the values as text, and the strings in them, or None unless all are plain data."""
        strings: list[str] = []

        def text(value: Any) -> str:
            """Return one value as text that is the same in every run, or raise `TypeError`.

            Its strings and paths are also added to `strings`.
            """
            if isinstance(value, PurePath) or type(value) is str:
                strings.append(self.steady(str(value)))
                return ascii(strings[-1])
            if type(value) in _SCALARS:
                return hex(value) if type(value) is int else ascii(value)
            if type(value) not in (list, tuple, set, frozenset, dict):
                raise TypeError
            parts = list(map(text, value.items() if type(value) is dict else value))
            ordered = sorted(parts) if isinstance(value, (set, frozenset)) else parts
            return f"{type(value).__name__}({','.join(ordered)})"

        with suppress(TypeError, RecursionError):
            return text(values), strings
        return None


_PARAM = type(pytest.param())
