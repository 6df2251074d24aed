"""One run of pytest, inside a worker, on a writable copy of the snapshot."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from physics.core.errors import Unknown
from physics.core.ids import hash_value
from physics.core.test_results import Results
from physics.core.trace import End, Ended, Ending
from physics.execution.folders import remove_tree
from physics.execution.inside import normalize_text, raise_if_disk_failed
from physics.execution.packages import programs_use_no_packages
from physics.execution.snapshot_copies import copies
from physics.runners.pytest.builds import Build, CompiledModules
from physics.runners.pytest.entries import Entry, with_options
from physics.runners.pytest.facts import (
    ending_of,
    fail_stopped_tests,
    has_finished,
    hung_at_start,
    misses_a_threshold,
    report_of,
)
from physics.runners.pytest.launcher import Launcher, running_launcher
from physics.runners.pytest.messages import (
    Facts,
    Identified,
    Installation,
    LaunchRequest,
)
from physics.runners.pytest.project_copy import ProjectCopy
from physics.runners.pytest.settings import settings_in, significant_settings
from physics.runners.requests import (
    Instruments,
    Observations,
    RunReport,
    RunRequest,
    Source,
    TestFiles,
    UseRecording,
)

_HERE = Path(__file__).parent
_IDENTIFY = f"import sys; sys.path.append({str(_HERE)!r}); import inprocess.identify as i; i.main()"
_OPTIONS = (
    "--rootdir=. --maxfail=0 --continue-on-collection-errors --tb=short --color=no"
    " --no-summary -p no:randomly"
).split()
_WITHOUT_SETTINGS = (
    "--noconftest --assert=plain -p no:cacheprovider -p no:logging -p no:warnings"
    " -p no:unraisableexception -p no:threadexception -p no:faulthandler -p no:doctest"
).split()
"""These leave a command's tests as the command itself would have them."""


class PytestRun:
    """One request to run or list a project's tests with pytest. `finish` carries it out."""

    def __init__(
        self, source: Source, tests: TestFiles, request: RunRequest, plugins: Sequence[Path] = ()
    ) -> None:
        """Merge what is known of the installation, and choose the interpreter. Nothing runs yet.

        With `plugins`, the arguments are not pytest's, but those of the command that these run.
        """
        self._command_plugins = list(map(str, plugins))
        installation: Installation = source.machine.installation | (source.machine.tools or {})
        # A sub-project may have its own interpreter.
        python = installation.get("python", source.machine.python)
        machine = replace(source.machine, python=python, installation=installation)
        self._source = source._replace(machine=machine)
        self._installation = installation
        self._entry = Entry.from_arguments(tests.arguments)
        self._tests = tests
        self._request = request
        self.python = python
        self.bytecode = machine.bytecode or os.environ["XDG_CACHE_HOME"]
        self.source_paths = source.paths
        self.editable_folders = tuple(
            os.path.normpath(f"{tree}/{folder}")
            for tree in installation["trees"]
            for folder in installation["folders"]
        )
        self._recording: UseRecording | None = None
        self._compiled: CompiledModules | None = None
        # The path is the same in every run, since cached bytecode contains it.
        self._scratch = Path(os.environ["HOME"], "run")

    def finish(self) -> RunReport:
        """Run pytest on a fresh copy of the project, and return its report.

        If the suite breaks as a whole, raise `Ended`; but if missing resources were being recorded,
        return those in a report with one error under the empty name. Raise `Unknown` if this
        machine is at fault, as when pytest cannot start or is killed from outside. The worker's
        home folder is cleared afterwards.
        """
        request = self._request
        with self.workspace():
            try:
                if request.names is None and "missing_resources" not in request.instruments:
                    facts, identities = self._run_and_identify()
                else:
                    facts = self._run()
                    names = [*facts["outcomes"], *(test["name"] for test in facts["tests"])]
                    identities = {"tests": dict.fromkeys(names, "")}
                observations = self._observations(facts)
            except Ended as ended:
                if missing := self._missing_resources():
                    return RunReport(Results(errors=[""]), {"": ended.ending.detail}, missing)
                raise
        report = report_of(facts, identities, observations, only_lists=request.only_lists)
        errors = {path: report.explanations.get(path, "") for path in report.results.errors}
        return replace(report, explanations=report.explanations | request.explain_unloaded(errors))

    @contextmanager
    def workspace(self) -> Iterator[None]:
        """Make the scratch folder and build any extension modules, for the length of a block.

        Raise `Unknown` if the machine fails meanwhile.
        """
        source = self._source
        try:
            self._scratch.mkdir()
            with programs_use_no_packages(self.python != sys.executable):
                # The launcher loads pytest while the files are built and copied.
                self.launcher()
                if "build" in self._installation:
                    paths = [*source.paths, *self._tests.paths]
                    self._compiled = Build(source, paths, self._scratch).finish()
                yield
        except OSError as error:
            raise_if_disk_failed(error)
            raise Unknown(f"pytest could not be run: {error}") from None
        finally:
            copies.clear_home(self._scratch.parent)

    def get_ready(self, count: int) -> None:
        """Start the launcher, and set some copies of the snapshot aside for later runs to mend."""
        self.launcher()
        for number in range(count):
            copies.make(self._source.folder, self._scratch / str(number))
        copies.clear_home(self._scratch.parent)

    def copy(self, name: str = "") -> ProjectCopy:
        """Plan a copy of the project in a folder of the workspace. Pytest's own has no `name`."""
        return ProjectCopy(self._source, self._entry.folder, self._compiled, self._scratch / name)

    def record_uses(self, recording: UseRecording) -> Facts:
        """Run the requested tests inside `workspace`, only to write down what they do."""
        self._recording = recording
        return self._run()

    def _observations(self, facts: Facts) -> Observations:
        """Return what the instruments recorded, with the build's inputs among the dependencies.

        The flag `needs_a_plain_run` is added if tracing has disturbed a coverage threshold.
        """
        observations = facts.get("observations", {}) | self._missing_resources()
        if self._compiled and "dependencies" in observations:
            observations["dependencies"]["everywhere"] += self._compiled.inputs
        only_traces = "tracing" in observations and "dependencies" not in self._request.instruments
        if only_traces and facts.get("has_coverage_floor"):
            # Tracing changes the coverage, so only a plain run can judge it.
            observations["needs_a_plain_run"] = True
        return observations

    def _missing_resources(self) -> Observations:
        """Return what `inprocess/missing_resources.py` recorded, or nothing if it was not used."""
        with suppress(FileNotFoundError, ValueError):
            lines = (self._scratch / "missing").read_bytes().splitlines()
            return {"missing_resources": [json.loads(line) for line in lines]}
        return {}

    def _run_and_identify(self) -> tuple[Facts, Identified]:
        """Run pytest, and return its facts with the identities of the tests.

        A second process, which runs none of the project's code, parses the files while pytest runs.
        Raise `Unknown` if that process fails.
        """
        source = self._source
        files = {
            "root": str(source.folder),
            "source_paths": source.paths,
            "test_paths": self._tests.paths,
        }
        command = [source.machine.python, "-I", "-S", "-c", _IDENTIFY]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parser:
            assert parser.stdin is not None, "it is a pipe"
            try:
                parser.stdin.write(json.dumps(files).encode() + b"\n")
                parser.stdin.flush()
                facts = self._run()
                settings = self._settings_digests(facts["settings_file"])
                answer, _ = parser.communicate(json.dumps([facts, settings]).encode() + b"\n")
                if parser.returncode:
                    raise Unknown("the tests ran, but their identities could not be worked out")
            finally:
                parser.kill()
        return facts, json.loads(answer)

    def _settings_digests(self, path: str | None) -> dict[str, str]:
        """Map pytest's settings file to a digest of the settings that affect tests, if any do."""
        if path is None or path not in (*self._source.paths, *self._tests.paths):
            return {}
        data = (self._source.folder / path).read_bytes()
        settings = significant_settings(settings_in(path, data))
        return {path: hash_value("settings", settings)[:16]} if settings else {}

    def _run(self) -> Facts:
        """Run pytest and return its facts. Raise `Ended` if the suite fails as a whole.

        A missed threshold, as of coverage, counts only in a plain run. Any other run just loses its
        recorded dependencies. Raise `Unknown` if pytest is killed from outside.
        """
        status, output = self._launch()
        facts: Facts = {}
        with suppress(FileNotFoundError, ValueError):
            facts = json.loads((self._scratch / "facts").read_bytes())
        if "broken" in facts:
            raise Ended(Ending(End.EXITED, f"outside any test\n{normalize_text(facts['broken'])}"))
        if hang := facts.get("stopped", {}).get(""):
            raise hung_at_start(*hang)
        is_partial = self._request.only_lists or self._recording
        is_whole_suite = self._request.stands_for_all and not is_partial
        if has_finished(facts, is_whole_suite=is_whole_suite):
            fail_stopped_tests(facts)
            if not misses_a_threshold(facts):
                return facts
            if not self._is_plain_run:
                # Only a plain run can judge a threshold, so these results must not be cached.
                facts.get("observations", {}).pop("dependencies", None)
                return facts
        output = output.replace(f"{self._scratch}/project/", "").replace(str(self._scratch), "…")
        raise Ended(ending_of(status, facts, normalize_text(output)))

    def launcher(self) -> Launcher:
        """Return the process that has loaded pytest, which is started if there is none."""
        lent = self._installation.get("lends_pytest", False)
        with programs_use_no_packages(self.python != sys.executable):
            return running_launcher(self.python, self.editable_folders, lent)

    def _launch(self) -> tuple[int, str]:
        """Run pytest on a copy, and return its status and output.

        If pytest must be killed to stop a test, it is started again without that test. Raise
        `Ended` if the whole run is out of time, or hangs before any test.
        """
        launcher = self.launcher()
        stopped: dict[str, tuple[float, str]] = {}
        while True:
            status, output, kill = launcher.run(self._prepare_launch(stopped))
            if not kill:
                return status, output
            if "overran" in kill:
                raise Ended(Ending(End.OVERRAN, "wall_s"))
            if not kill["name"] or kill["name"] in stopped:
                raise hung_at_start(kill["seconds"], kill["where"])
            stopped[kill["name"]] = kill["seconds"], kill["where"]
            for name in ("project", "modules", "children"):
                if (self._scratch / name).exists():
                    remove_tree(str(self._scratch / name))

    @property
    def _is_plain_run(self) -> bool:
        """Return whether all the tests run with no instruments, as in the project's own command."""
        request = self._request
        runs_all = request.names is None and not request.only_lists
        return runs_all and request.instruments.keys() <= {"terse"}

    def _prepare_launch(self, stopped: dict[str, tuple[float, str]]) -> LaunchRequest:
        """Make a fresh copy of the project, and return the request that runs pytest in it.

        `stopped` has the tests in which earlier attempts were killed, which do not run again.
        """
        source, machine, request = self._source, self._source.machine, self._request
        copy = self.copy()
        instruments = Instruments(uses=self._recording) if self._recording else request.instruments
        return {
            "project": str(copy.project),
            "folder": self._entry.folder,
            "snapshot": str(source.folder),
            "arguments": self._arguments(),
            "command": self._entry.arguments,
            "command_plugins": self._command_plugins,
            "import_folders": copy.make(),
            "installed_folders": copy.installed_folders(),
            "names": request.names,
            "places": request.places,
            "killed": request.killed,
            "only_lists": request.only_lists,
            "is_plain_run": self._is_plain_run,
            "timeouts": machine.timeouts,
            "most_s": machine.most_s if machine.build_cache else 0,
            "stopped": stopped,
            "scratch": str(self._scratch),
            "facts_file": str(self._scratch / "facts"),
            "missing_resources_file": str(self._scratch / "missing"),
            "source_paths": source.paths,
            "test_paths": self._tests.paths,
            "bytecode": self.bytecode,
            "announces_failures": request.announces_failures,
            **instruments,
        }

    def _arguments(self) -> list[str]:
        """Return pytest's arguments. Our options follow the project's, so that they win."""
        options = list(_OPTIONS)
        if "terse" in self._request.instruments:
            options.append("--tb=no")  # A traceback is slow, as it parses each file on the stack.
        if self._recording:
            options += ["--tb=no", "--assert=plain"]
        if self._command_plugins:
            return [*options, "-c", str(self._scratch / "pytest.ini"), *_WITHOUT_SETTINGS]
        return with_options(self._entry.arguments, options)
