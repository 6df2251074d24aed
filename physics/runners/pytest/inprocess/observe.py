"""A plugin for pytest that notes what each test was and what it did.

It only notes where things are defined. Identities are made of those notes in another process,
which runs none of the project's code.
"""

from __future__ import annotations

import inspect
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from functools import cache
from importlib import import_module
from itertools import compress
from pathlib import PurePath
from typing import Any

import pytest

EXPLANATION_LINES = 30
MOST_TOLD = 50
"""Failures that are told at once, and with their tracebacks."""

_SCALARS = (str, bytes, int, float, complex, bool, type(None))
_RANK = ("passed", "skipped", "xfailed", "failed")
"""A test has several reports, and its outcome is the last of these among them."""


class Observer:
    def __init__(self, root: str, order: Any, bytecode: Any) -> None:
        self.root, self.bytecode, self.inside = root + "/", bytecode, bytecode.inside
        self.order, self.folder = order, order["folder"]
        self._left_out: set[str] = set()
        self.facts: Any = {"tests": [], "outcomes": {}, "errors": [], "explanations": {}}
        self.progress = os.dup(2)
        self.names: dict[str, str] = {}
        self.for_children: list[str] = []
        """More folders for the `PYTHONPATH` of the processes that tests start."""
        self.uncounted: Any = nullcontext
        """For a probe that calls the source, which no test is to be thought to have done."""
        names = (order["places"].get(name, [name])[0] for name in order["only"] or ())
        files = {PurePath(root, name.partition("::")[0]) for name in names}
        self._wanted = {place for file in files for place in (file, *file.parents)}
        self.place = cache(self._place_of)
        self._positions: dict[int, dict[tuple[int, ...], int]] = {}

    def steady(self, text: str) -> str:
        text = text.replace(self.root, "").replace(self.order["scratch"], "…")
        return re.sub(r"(?<= at )0x[0-9a-fA-F]{6,}", "0x…", text)

    def name_of(self, nodeid: str) -> str:
        """Return the name from the project's top. pytest's is from the folder that it runs in."""
        return str(self.folder + nodeid if nodeid not in ("", ".") else self.folder[:-1] or nodeid)

    def announce(self, name: str) -> None:
        os.write(self.progress, f"running {name}\n".encode(errors="replace"))

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> None:
        """One process and one seed, whatever the project's settings ask for."""
        manager = early_config.pluginmanager
        plugins = {dist.project_name for _, dist in manager.list_plugin_distinfo()}
        args += ["-n0"] * any(map(manager.has_plugin, ("xdist", "xdist.plugin")))
        args += ["--hypothesis-seed=0"] * ("hypothesis" in plugins)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        """To run a few tests, only their files are loaded. pytest has parsed its arguments."""
        config = session.config
        self._options = config.option
        if self._wanted and not config.option.pyargs:
            paths = (each.partition("::")[0] for each in config.args)
            wanted = [PurePath(os.path.abspath(path)) in self._wanted for path in paths]
            config.args[:] = compress(config.args, wanted)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: PurePath) -> bool | None:
        return True if self._wanted and collection_path not in self._wanted else None

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self.facts["interrupted"] = self.steady(f"{excinfo.typename}: {excinfo.value}")

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.facts["errors"].append(self.name_of(report.nodeid))
            self._explain(self.name_of(report.nodeid), report)
        elif report.skipped:
            self.facts.setdefault("uncollected", []).append(self.name_of(report.nodeid))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: Any) -> None:
        only = None if self.order["only"] is None else set(self.order["only"])
        out, kept = set(self.order["out"]), []
        # A killed test that stays in the tree adds to the coverage of the project's own run.
        counts_all = self.order["is_as_written"] and self.coverage_floor(session.config)
        for item, name in zip(session.items, self._named(session.items)):
            self.names[item.nodeid] = name
            if only is None:
                self.facts["tests"].append({"name": name, **self._about(item)})
            if name in out:
                self.facts["outcomes"][name] = "out"
                self._left_out.add(name)
            is_wanted = (only is None or name in only) and (name not in out or counts_all)
            if is_wanted and name not in self.order["stopped"]:
                kept.append(item)
        session.items[:] = kept if self.order["runs"] else []
        self.facts.update(self._surroundings(session.config))

    def _named(self, items: list[Any]) -> Iterator[str]:
        """A case whose name differs in each run is asked for by its place among its function's."""
        asked = {tuple(place): name for name, place in self.order["places"].items()}
        taken: Counter[str] = Counter()
        cases: Counter[str] = Counter()
        for item in items:
            name = self.name_of(self.steady(item.nodeid))
            file, colons, rest = name.partition("::")
            function = file + colons + rest.partition("[")[0]
            taken[name] += 1
            name += f"#{taken[name]}" if taken[name] > 1 else ""
            yield asked.get((function, cases[function]), name)
            cases[function] += 1

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        """If the suite hangs or crashes, the end of what it printed says where."""
        self.announce(self.names.get(nodeid) or self.steady(nodeid))

    def coverage_floor(self, config: Any) -> float:
        """Return the total that pytest-cov demands, by its own option or by coverage's settings."""
        options = getattr(config.pluginmanager.get_plugin("_cov"), "options", None)
        is_on = options and not getattr(options, "no_cov", False)
        return (is_on and getattr(options, "cov_fail_under", 0)) or 0

    def pytest_sessionfinish(self, session: Any) -> None:
        plugin = session.config.pluginmanager.get_plugin("_cov")
        self.facts["has_a_total"] = bool(floor := self.coverage_floor(session.config))
        if floor and plugin.cov_total is not None:
            precision = getattr(plugin.options, "cov_precision", 0) or 0
            if import_module("coverage.results").should_fail_under(
                plugin.cov_total, floor, precision
            ):
                self.facts["uncovered"] = f"{plugin.cov_total:.2f}%, where {floor:g}% is required"

    def pytest_runtest_logreport(self, report: Any) -> None:
        name = self.names.get(report.nodeid, report.nodeid)
        if name in self._left_out:
            return
        outcome = "xfailed" if hasattr(report, "wasxfail") else report.outcome
        is_a_part = hasattr(report, "context")  # a subtest: only its failure speaks for the test
        if outcome == "failed":
            self._explain(name, report)
            if len(self.facts["explanations"]) == MOST_TOLD:
                self._options.tbstyle = "line"  # a traceback parses each file on the stack
            tells = self.order["tells"] and name not in self.facts["stopped"]
            if tells and len(self.facts["explanations"]) <= MOST_TOLD:
                told = json.dumps([name, self.facts["explanations"][name]])
                os.write(self.progress, f"failed {told}\n".encode())
        elif is_a_part or outcome not in _RANK or (report.passed and report.when != "call"):
            return
        outcomes = self.facts["outcomes"]
        outcomes[name] = max(outcome, outcomes.get(name, outcome), key=_RANK.index)

    def _explain(self, name: str, report: Any) -> None:
        lines = [line[:300] for line in self.steady(report.longreprtext).splitlines()]
        if len(lines) > EXPLANATION_LINES:
            lines[4 : 5 - EXPLANATION_LINES] = ["…"]
        self.facts["explanations"].setdefault(name, "\n".join(lines))

    def _surroundings(self, config: Any) -> Any:
        def file_of(module: object) -> str | None:
            file = inspect.getattr_static(module, "__file__", None)
            return self.inside(file) if isinstance(file, str) else None

        manager = config.pluginmanager
        installed = [plugin for plugin, _ in manager.list_plugin_distinfo()]
        others = [p for p in manager.get_plugins() if not any(p is each for each in installed)]
        modules = [
            p if inspect.ismodule(p) else sys.modules.get(type(p).__module__) for p in others
        ]
        folders = (self.inside(f"{folder}/_") for folder in sys.path)
        return {
            "folder": self.folder,
            "settings": config.inipath and self.inside(config.inipath),
            "plugins": sorted({file for file in map(file_of, modules) if file}),
            "installed": sorted({file for file in map(file_of, installed) if file}),
            "modules": {n: file for n, m in list(sys.modules.items()) if (file := file_of(m))},
            "path": [folder[:-1] for folder in folders if folder],
        }

    def _about(self, item: Any) -> Any:
        definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
        fixtures = [(name, self.place(d.func)) for name, some in definitions.items() for d in some]
        about: Any = {
            "file": self.inside(item.path),
            "fixtures": [each for each in fixtures if each[1]],
        }
        if hasattr(item, "dtest"):
            about["examples"] = [
                [each.source, each.want, sorted(each.options.items())]
                for each in item.dtest.examples
            ]
        elif isinstance(item, pytest.Function):
            classes = [node.obj for node in item.listchain() if isinstance(node, pytest.Class)]
            about["function"] = item.originalname
            about["code"] = self.place(item.function)
            about["classes"] = [
                [
                    self.inside(getattr(sys.modules.get(c.__module__), "__file__", "/")),
                    c.__qualname__,
                ]
                for each in classes[::-1]
                for c in each.__mro__
                if c.__module__ not in ("builtins", "unittest.case", "typing", "abc")
            ]
            if hasattr(item, "callspec"):
                about["case"] = self.steady(item.callspec.id)
                about["parameters"] = list(self._parameters(item, definitions))
        return about

    def _place_of(self, function: Any) -> Any:
        with suppress(AttributeError, ValueError):
            code = inspect.unwrap(function).__code__
            if file := self.inside(code.co_filename):
                return file, code.co_firstlineno
        return None

    def _parameters(self, item: Any, definitions: Any) -> Iterator[Any]:
        """For each list that this case was drawn from: its names, length, row and plain values."""
        left = dict(item.callspec.params)
        for mark in item.iter_markers("parametrize"):
            given = {**dict(zip(("argnames", "argvalues"), mark.args)), **mark.kwargs}
            names, rows = given["argnames"], given["argvalues"]
            bare = isinstance(names, str) and "," not in names.rstrip(", ")
            names = re.findall(r"\w+", names) if isinstance(names, str) else list(names)
            if isinstance(rows, (list, tuple)) and all(name in left for name in names):
                values = [left.pop(name) for name in names]
                row = self._rows(rows, bare).get(tuple(map(id, values)))
                yield ",".join(names), len(rows), row, self._plain(values)
            elif all(name in left for name in names):
                yield ",".join(names), 0, None, self._plain([left.pop(name) for name in names])
        for name, value in left.items():
            rows = getattr((definitions.get(name) or [None])[-1], "params", None) or ()
            yield name, len(rows), self._rows(rows, True).get((id(value),)), self._plain([value])

    def _rows(self, rows: Any, bare: bool) -> dict[tuple[int, ...], int]:
        if id(rows) not in self._positions:
            found = self._positions[id(rows)] = {}
            for number, row in enumerate(rows):
                values = row.values if isinstance(row, _PARAM) else [row] if bare else row
                found.setdefault(tuple(map(id, values)), number)
        return self._positions[id(rows)]

    def _plain(self, values: list[object]) -> Any:
        """The values as text, and the strings in them; or None if any has a class of its own."""
        strings: list[str] = []

        def text(value: Any) -> str:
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
