"""One run of pytest, inside a worker, on a writable copy of the snapshot."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.ids import hash_value
from physics.core.test_results import FAILED, LEFT_OUT, PASSED, UNRUN, Results
from physics.core.trace import End, Ended, Ending
from physics.execution.folders import empty, remove_tree
from physics.execution.inside import require_own_fault, steady
from physics.execution.packages import foreign
from physics.runners.pytest.builds import Build, Built
from physics.runners.pytest.entries import Entry
from physics.runners.pytest.layout import Layout
from physics.runners.pytest.settings import bearing_on_tests, settings_in
from physics.runners.pytest.warm import launcher
from physics.runners.requests import Observations, RunReport, RunRequest, Source, TestFiles
from physics.runners.timeouts import stopped

_HERE = Path(__file__).parent
_IDENTIFY = f"import sys; sys.path.append({str(_HERE)!r}); import inprocess.identify as i; i.main()"
_ARGUMENTS = "--rootdir=. --maxfail=0 --continue-on-collection-errors --tb=short --color=no"
_UNWANTED = "--no-summary -p no:randomly"
_SAID_BY_THE_TESTS = ("OK", "TESTS_FAILED", "INTERRUPTED", "NO_TESTS_COLLECTED")
"""Members of `pytest.ExitCode`. Any other, or any code of a plugin's, is about the whole suite."""

_BROKEN = (3, 4)
"""Internal and usage errors, after which not even a list of tests is to be believed."""
LAST_LINES = 12


class PytestRun:
    def __init__(self, source: Source, tests: TestFiles, request: RunRequest) -> None:
        installation = source.machine.installation | (source.machine.tools or {})
        python = installation.get("python", source.machine.python)  # A part may have its own.
        machine = replace(source.machine, python=python, installation=installation)
        self._source, self._entry = (
            source._replace(machine=machine),
            Entry.unpacked(tests.arguments),
        )
        self._tests, self._request, self._runs = tests, request, not request.only_lists
        self._built: Built | None = None

    def finish(self) -> RunReport:
        scratch = Path(os.environ["HOME"], "run")  # always there, since bytecode holds its path
        try:
            scratch.mkdir()
            with foreign(self._source.machine.python != sys.executable):
                if (
                    self._request.names is None
                    and "missing_resources" not in self._request.instruments
                ):
                    facts, found = self._observe_and_identify(scratch)
                else:
                    facts = self._observe(scratch)
                    names = [*facts["outcomes"], *(test["name"] for test in facts["tests"])]
                    found = {"tests": dict.fromkeys(names, "")}
            probed = facts.get("observations", {}) | _lacked(scratch)
            if self._built and "dependencies" in probed:
                probed["dependencies"]["everywhere"] += self._built.inputs
            if (
                facts.get("has_a_total")
                and "tracing" in probed
                and "dependencies" not in self._request.instruments
            ):
                probed["needs_a_plain_run"] = (
                    True  # Watching changes it, so only a plain run can judge it.
                )
        except Ended as ended:
            if lacked := _lacked(scratch):
                return RunReport(Results(errors=[""]), {"": ended.ending.detail}, lacked)
            raise
        except OSError as error:
            require_own_fault(error)
            raise Unknown(f"pytest could not be run: {error}") from None
        finally:
            empty(scratch.parent)
        order = [test["name"] for test in facts["tests"]] or found["tests"]
        results = Results(
            {name: (facts["outcomes"].get(name, UNRUN), found["tests"][name]) for name in order},
            sorted(facts["errors"]),
            sorted(facts.get("uncollected", ())),
            found.get("shared", {}),
            found.get("functions", {}),
        )
        said = facts["explanations"]
        if "interrupted" in facts and self._runs:
            why = f"It did not run: pytest was interrupted by {facts['interrupted']}"
            said = dict.fromkeys(results.having(UNRUN), why) | said
        unpassed = {name for name, outcome in facts["outcomes"].items() if outcome != PASSED}
        seconds = {n: round(s, 3) for n, s in facts["seconds"].items() if n not in unpassed}
        return RunReport(results, said, probed, seconds)

    def _observe_and_identify(self, scratch: Path) -> tuple[Json, Json]:
        """Another process, which runs none of the project, parses its files while pytest runs."""
        source, pipe = self._source, subprocess.PIPE
        files = {"root": str(source.folder), "body": source.paths, "derive": self._tests.paths}
        command = [source.machine.python, "-I", "-S", "-c", _IDENTIFY]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe) as parser:
            assert parser.stdin is not None, "it is a pipe"
            try:
                parser.stdin.write(json.dumps(files).encode() + b"\n")
                parser.stdin.flush()
                facts = self._observe(scratch)
                notes = {**facts, "settings": self._settings(facts["settings"])}
                answer, _ = parser.communicate(json.dumps(notes).encode() + b"\n")
                if parser.returncode:
                    raise Unknown("the tests ran, but their identities could not be worked out")
            finally:
                parser.kill()
        return facts, json.loads(answer)

    def _settings(self, path: str | None) -> dict[str, str]:
        if path is None or path not in (*self._source.paths, *self._tests.paths):
            return {}
        settings = bearing_on_tests(settings_in(path, (self._source.folder / path).read_bytes()))
        return {path: hash_value("settings", settings)[:16]} if settings else {}

    def _observe(self, scratch: Path) -> Json:
        """Return what `observe` noted. pytest starts again after a test that had to be killed."""
        source, machine, project = (
            self._source,
            self._source.machine.installation,
            scratch / "project",
        )
        editable = (f"{tree}/{f}" for tree in machine["trees"] for f in machine["folders"])
        # The launcher loads pytest while the files are built and copied.
        warm = launcher(source.machine.python, tuple(map(os.path.normpath, editable)))
        if "build" in machine:
            self._built = Build(source, [*source.paths, *self._tests.paths], scratch).finish()
        killed: dict[str, Json] = {}
        while True:
            status, printed, verdict = warm.run({**self._order(scratch), "stopped": killed})
            if not verdict:
                break
            if "overran" in verdict:
                raise Ended(Ending(End.OVERRAN, "wall_s"))
            is_lost = not verdict["name"] or verdict["name"] in killed
            killed[verdict["name"]] = verdict["seconds"], verdict["where"]
            if is_lost:
                raise _stopped_at_the_start(*killed[verdict["name"]])
            for name in ("project", "modules", "children"):
                if (scratch / name).exists():
                    remove_tree(str(scratch / name))
        facts = {}
        with suppress(FileNotFoundError, ValueError):
            facts = json.loads((scratch / "facts").read_bytes())
        if hang := facts.get("stopped", {}).get(""):
            raise _stopped_at_the_start(*hang)
        is_whole = self._request.stands_for_all and self._runs  # a part has other totals
        is_at_fault = facts.get("meaning") not in _SAID_BY_THE_TESTS
        if "modules" in facts and not (is_at_fault and (is_whole or facts["status"] in _BROKEN)):
            _fail_the_stopped(facts)
            if not _misses_a_total(facts):
                return facts
            if not self._is_as_written:
                facts.get("observations", {}).pop(
                    "dependencies", None
                )  # Only a plain run can judge a total.
                return facts
        said = printed.replace(f"{project}/", "")
        raise Ended(_ending(status, facts, steady(said.replace(str(scratch), "…"))))

    @property
    def _is_as_written(self) -> bool:
        """Tell whether this is the project's own run: all of the tests, with nothing watched."""
        return (
            self._runs
            and self._request.names is None
            and self._request.instruments.keys() <= {"terse"}
        )

    def _order(self, scratch: Path) -> Json:
        source, machine = self._source, self._source.machine
        layout = Layout(source, self._entry.folder, self._built, scratch)
        return {
            "project": str(layout.project),
            "folder": self._entry.folder,
            "snapshot": str(source.folder),
            "arguments": self._arguments(),
            "imports": layout.make(),
            "installed": layout.installed(),
            "only": self._request.names,
            "places": self._request.places,
            "out": self._request.killed,
            "runs": self._runs,
            "is_as_written": self._is_as_written,
            "patience": machine.timeouts,
            "most_s": machine.most_s if machine.build_cache else 0,
            "scratch": str(scratch),
            "facts": str(scratch / "facts"),
            "lacked": str(scratch / "lacked"),
            "source": source.paths,
            "derive": self._tests.paths,
            "bytecode": machine.bytecode or os.environ["XDG_CACHE_HOME"],
            "tells": self._request.announces_failures,
            **self._request.instruments,
        }

    def _arguments(self) -> list[str]:
        """Ours come after the project's options, so that they win, and before any `--`."""
        theirs = list(self._entry.arguments)
        end = theirs.index("--") if "--" in theirs else len(theirs)
        terse = ["--tb=no"] * (
            "terse" in self._request.instruments
        )  # it parses each file on the stack
        return [*theirs[:end], *_ARGUMENTS.split(), *_UNWANTED.split(), *terse, *theirs[end:]]


def _misses_a_total(facts: Json) -> bool:
    """Tell whether pytest failed though no test did. Tests that failed speak for themselves."""
    is_explained = facts["errors"] or FAILED in facts["outcomes"].values()
    is_red = facts["meaning"] == "TESTS_FAILED" and "awareness" not in facts.get("observations", ())
    is_red &= LEFT_OUT not in facts["outcomes"].values()  # Their snapshots would count as unused.
    return not is_explained and (is_red or "uncovered" in facts)


def _fail_the_stopped(facts: Json) -> None:
    """A test that was stopped has failed, even if it caught the exception or was expected to."""
    for name, (seconds, where) in facts["stopped"].items():
        facts["explanations"][name] = f"{stopped(seconds)}\n{where}".strip()
        if name not in facts["errors"] and facts["outcomes"].get(name) != LEFT_OUT:
            facts["outcomes"][name] = FAILED


def _stopped_at_the_start(seconds: float, where: str) -> Ended:
    return Ended(Ending(End.EXITED, f"before any test ran\n{stopped(seconds)}\n{where}".strip()))


def _lacked(scratch: Path) -> Observations:
    """What `inprocess/missing_resources.py` noted, if it was asked to."""
    with suppress(FileNotFoundError, ValueError):
        return {
            "missing_resources": list(
                map(json.loads, (scratch / "lacked").read_bytes().splitlines())
            )
        }
    return {}


def _ending(status: int, facts: Json, printed: str) -> Ending:
    if -status in (signal.SIGKILL, signal.SIGTERM):
        raise Unknown("pytest was killed from outside")
    if status < 0:
        return Ending(End.CRASHED, f"on signal {-status} ({signal.strsignal(-status)})")
    lines = re.sub(r" in \d+\.\d+s.*", "", printed).strip().splitlines()[-LAST_LINES:]
    if "uncovered" in facts:
        return Ending(End.EXITED, f"with too little coverage: {facts['uncovered']}")
    how = f"with status {status}, before pytest had finished"
    if facts:
        meaning = facts["meaning"].lower().replace("_", " ") or "set by a plugin or a test"
        how = f"with pytest's code {facts['status']} ({meaning})"
    return Ending(End.EXITED, "\n".join([how, *filter(None, lines)]))
