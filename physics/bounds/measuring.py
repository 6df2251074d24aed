"""The one way to run a bound's command: on any files, confined, and cached by their content."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path

from physics.bounds import failing_tests
from physics.bounds.checkers import checkers_of, steps_of
from physics.bounds.output import Finding, Measurement, Ran, reading_of
from physics.core.bounds import Bound
from physics.core.bundle import Bundle, Files, Needs
from physics.core.encoding import Json, decode, encode, plain
from physics.core.errors import Refusal, Unknown
from physics.core.ids import hash_value
from physics.engine.session import Session
from physics.execution.build_cache import build_cache_for
from physics.execution.interpreters import Interpreter
from physics.execution.protocol import Limits, Request, WorkerSpec
from physics.runners import BUILD_S, Tools, find_runner
from physics.runners.shared.toolchains import installed_with

ANSWER_MB = 256


class Measurer:
    """For one version of a bound, in a bundle's environment and within its budgets."""

    def __init__(self, bound: Bound, bundle: Bundle, session: Session) -> None:
        self._bound, self._budgets, self._session = bound, bundle.budgets, session
        self._is_a_project = bundle.project is not None
        self._needs = bundle.needs | Needs(python=bundle.project.python if bundle.project else "")
        self._python = session.executor.interpreter(self._needs.python)

    def measure(self, files: Files, attempt: int = 1) -> Measurement:
        """The same attempt on the same files is made once. If it is noisy, once in a command."""

        def recalled_or_taken() -> Measurement:
            index = self._session.store.index
            may_keep = self._session.options.cache and not self._bound.noisy
            if may_keep and (kept := index.recall(key)):
                return Measurement(kept[0], [Finding(*each) for each in kept[1]], "", kept[2])
            reading = self._run(files, worker)
            if may_keep and not reading.problem:
                findings = list(map(list, reading.findings))
                index.remember(key, [reading.number, findings, list(reading.failing)])
            return reading

        facts = [self._bound.version, plain(files), plain(self._budgets), self._environment_key]
        key = f"reading of both streams {attempt} {(worker := hash_value('worker', facts))}"
        if key not in self._session.memo:
            self._session.memo[key] = recalled_or_taken()
        reading: Measurement = self._session.memo[key]
        return reading

    def _run(self, files: Files, key: str) -> Measurement:
        budgets, tools = self._budgets, self._tools
        if self._session.options.on:
            raise Refusal("A bound's command runs on this machine.", "Leave out --on.")
        spec = WorkerSpec(
            key=key,
            role="physics.bounds.worker",
            config=encode(None),
            files=files,
            forbidden=frozenset(),
            needs=self._needs,
            memory_mb=max(budgets.memory_mb, budgets.derive_mb),
            load_s=budgets.load_s,
            loopback=True,
            tools=tuple(tools.reads),
            kept=self._cache_folder,
        )
        most_s = max(budgets.wall_s, budgets.derive_s) + BUILD_S * tools.builds
        order = encode({**self._request, **tools.machine, "paths": sorted(files)})
        request = Request(spec, [order], Limits(1e9, most_s, ANSWER_MB))
        try:
            answers, failure = self._session.executor.run_to_the_end(request)
        except Unknown as unknown:
            cause = f"The bound {self._bound.id} had no outcome:{unknown.cause.partition(':')[2]}"
            raise Unknown(cause, unknown.hint) from None
        if failure:
            return Measurement(
                problem=f"{failure.fault} {failure.detail.replace('wall', 'derive')}"
            )
        try:
            return reading_of(Ran(*decode(answers[0])), self._bound)
        except (ValueError, TypeError):
            return Measurement(problem="wrote over its worker's answer")

    @cached_property
    def _environment_key(self) -> str:
        return self._session.executor.environment_key(self._needs) + self._tools.stamp()

    @cached_property
    def _cache_folder(self) -> str:
        """Tests can write there, so no check uses it."""
        with suppress(Refusal):
            if self._session.commit and self._session.options.cache:
                return build_cache_for(self._python.home)
        return ""

    @cached_property
    def _request(self) -> Json:
        python, run = self._python, self._bound.run
        folders, modules = python.editable() if self._is_a_project else ([], {})
        last = [*folders, "src", "."] if self._is_a_project else ["body"]
        relative = [path for path in self._needs.reads if path[0] != "/"]
        own = self._needs.python.partition("/bin/")[0]
        relative += [own] * (f"{own}/bin/" in run and own[:1] not in "/~")
        places = {os.path.normpath(p): Path(python.home, os.path.expanduser(p)) for p in relative}
        links = {path: str(place) for path, place in places.items() if place.exists()}
        links |= {path: at for copy in python.copies for path, at in copy.compiled.items()}
        return {
            "name": self._bound.version[:12],
            "run": run,
            "kept": self._cache_folder,
            "python": python.executable,
            "links": {p: to for p, to in links.items() if not p.startswith(("~/", ".."))},
            "homely": {path: to for path, to in links.items() if path.startswith("~/")},
            "installed": [os.path.normpath(f"{python.home}/{each}") for each in folders],
            "first": [copy.root for copy in python.copies if self._is_a_project],
            "last": list(dict.fromkeys(last)),
            "modules": modules,
            "plugin": Path(failing_tests.__file__).read_text() if self._is_a_project else "",
        }

    @cached_property
    def _tools(self) -> Tools:
        """The toolchains of its checkers, and the programs that it names on the caller's PATH."""
        found, names = dict[str, Tools](), {step[0] for step in steps_of(self._bound.run)}
        for name in sorted({each.runner for each in checkers_of(self._bound.checkers)} - {""}):
            runner = find_runner(name)
            with suppress(Refusal):  # then the command itself says what is missing
                if tools := runner.tools(runner.program, self._python):
                    found[name] = tools
        programs = dict(
            filter(None, map(self._find_on_path, sorted({*names, *self._bound.checkers})))
        )
        return Tools(
            {"runners": {name: its.machine for name, its in found.items()}, "programs": programs},
            [*(p for its in found.values() for p in its.reads), *_reads_of(*programs.values())],
            [*(path for its in found.values() for path in its.marks), *programs.values()],
            any(its.builds for its in found.values()),
        )

    def _find_on_path(self, name: str) -> tuple[str, str] | None:
        """Where a program is, if the project's own environment lacks it."""
        is_own = os.path.exists(f"{os.path.dirname(self._python.executable)}/{name}")
        place = None if is_own or "/" in name else shutil.which(name)
        return (name, os.path.realpath(place)) if place else None


def _reads_of(*programs: str) -> Iterator[str]:
    for program in (each for each in programs if not each.startswith(("/usr/", "/bin/"))):
        yield from installed_with(program)
        with suppress(Refusal):  # as pipx and uv install a tool
            yield from Interpreter.named(f"{os.path.dirname(program)}/python", Path("/")).folders


RUNS = 9
"""Of each side. Of the 81 ways to set one run against another, `RUNS` may go the wrong way.

So one wild run hides nothing, and two sides that are alike differ by chance 1 time in 500.
"""


def numbers(gauge: Measurer, files: Files, runs: int = RUNS) -> list[float]:
    """Those of the runs that gave one."""
    readings = (gauge.measure(files, attempt) for attempt in range(1, runs + 1))
    return [reading.number for reading in readings if not reading.problem]


def beats(bound: Bound, gauge: Measurer, one: Files, other: Files) -> bool:
    """They take turns to go first, and stop as soon as the answer is no."""
    for attempt in range(1, RUNS + 1):
        for files in (one, other)[:: 1 if attempt % 2 else -1]:
            gauge.measure(files, attempt)
        if _upsets(bound, numbers(gauge, one, attempt), numbers(gauge, other, attempt)) > RUNS:
            return False
    return len(numbers(gauge, one)) == len(numbers(gauge, other)) == RUNS


def _upsets(bound: Bound, better: Sequence[float], worse: Sequence[float]) -> int:
    return sum(bound.badness(a) >= bound.badness(b) for a, b in product(better, worse))
