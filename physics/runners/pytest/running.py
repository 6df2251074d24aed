"""One run of pytest, inside a worker, on a writable copy of the snapshot."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from physics.data.encoding import Json
from physics.data.errors import Unknown
from physics.data.ids import hash_value
from physics.data.suite import UNRUN, Results
from physics.data.trace import End, Ended, Ending
from physics.runners import Only, Ran, Source, TestFiles
from physics.runners.pytest.settings import bearing_on_tests, settings_in
from physics.runners.pytest.warm import launcher
from physics.sandbox.folders import empty
from physics.sandbox.inside import require_own_fault, steady
from physics.sandbox.packages import foreign

_HERE = Path(__file__).parent
_IDENTIFY = f"import sys; sys.path.append({str(_HERE)!r}); import guest.identify as i; i.main()"
_ARGUMENTS = "--rootdir=. --maxfail=0 --continue-on-collection-errors --tb=short --color=no"
_UNWANTED = "--no-summary -p no:randomly"
_SAID_BY_THE_TESTS = ("OK", "TESTS_FAILED", "INTERRUPTED", "NO_TESTS_COLLECTED")
"""Members of `pytest.ExitCode`. Any other, or any code of a plugin's, is about the whole suite."""

_BROKEN = (3, 4)
"""Internal and usage errors, after which not even a list of tests is to be believed."""
LAST_LINES = 12


class PytestRun:
    def __init__(self, source: Source, tests: TestFiles, only: Only, *, runs: bool) -> None:
        self._source, self._tests, self._only, self._runs = source, tests, only, runs

    def finish(self) -> Ran:
        scratch = Path(os.environ["HOME"], "run")  # always there, since bytecode holds its path
        try:
            scratch.mkdir()
            with foreign(self._source.machine["python"] != sys.executable):
                if self._only.names is None and "lack" not in self._only.probes:
                    facts, found = self._observe_and_identify(scratch)
                else:
                    facts = self._observe(scratch)
                    names = [*facts["outcomes"], *(test["name"] for test in facts["tests"])]
                    found = {"tests": dict.fromkeys(names, "")}
            probed = facts.get("probed", {}) | _lacked(scratch)
        except Ended as ended:
            if lacked := _lacked(scratch):
                return Ran(Results(errors=[""]), {"": ended.ending.detail}, lacked)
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
        return Ran(results, said, probed)

    def _observe_and_identify(self, scratch: Path) -> tuple[Json, Json]:
        """Another process, which runs none of the project, parses its files while pytest runs."""
        source, pipe = self._source, subprocess.PIPE
        files = {"root": str(source.folder), "body": source.paths, "derive": self._tests.paths}
        command = [source.machine["python"], "-I", "-S", "-c", _IDENTIFY]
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
        """What `observe` noted."""
        source, machine, project = self._source, self._source.machine, scratch / "project"
        editable = (os.path.normpath(f"{machine['home']}/{f}") for f in machine["folders"])
        warm = launcher(machine["python"], tuple(editable))  # it loads while the files are copied
        order = {
            "project": str(project),
            "snapshot": str(source.folder),
            "arguments": self._arguments(),
            "imports": self._lay_out(scratch, project),
            "installed": [os.path.normpath(project / folder) for folder in machine["folders"]]
            + [str(scratch / "modules")] * bool(machine["modules"]),
            "only": self._only.names,
            "places": self._only.places,
            "out": self._only.out,
            "runs": self._runs,
            "scratch": str(scratch),
            "facts": str(scratch / "facts"),
            "lacked": str(scratch / "lacked"),
            "source": source.paths,
            "derive": self._tests.paths,
            "bytecode": machine["bytecode"] or os.environ["XDG_CACHE_HOME"],
            "tells": machine.get("tells"),
            **self._only.probes,
        }
        status, printed = warm.run(order)
        facts = {}
        with suppress(FileNotFoundError, ValueError):
            facts = json.loads((scratch / "facts").read_bytes())
        is_whole = self._only.stands_for_all and self._runs  # a part has other totals
        is_at_fault = facts.get("meaning") not in _SAID_BY_THE_TESTS
        if "modules" in facts and not (is_at_fault and (is_whole or facts["status"] in _BROKEN)):
            return facts
        said = printed.replace(f"{project}/", "")
        raise Ended(_ending(status, facts, steady(said.replace(str(scratch), "…"))))

    def _arguments(self) -> list[str]:
        """Ours come after the project's options, so that they win, and before any `--`."""
        theirs = list(self._tests.arguments)
        end = theirs.index("--") if "--" in theirs else len(theirs)
        terse = ["--tb=no"] * ("terse" in self._only.probes)  # it parses each file on the stack
        return [*theirs[:end], *_ARGUMENTS.split(), *_UNWANTED.split(), *terse, *theirs[end:]]

    def _lay_out(self, scratch: Path, project: Path) -> list[str]:
        """Make the project's folder as it is at home. Return the folders to import from."""
        machine, links = self._source.machine, scratch / "modules"
        shutil.copytree(self._source.folder, project, symlinks=True, copy_function=shutil.copy)
        (scratch / "pytest.ini").touch()  # where pytest's search for settings ends
        links.mkdir()
        for path, place in [*machine["linked"].items(), *machine["compiled"].items()]:
            link = Path(os.path.normpath(project / os.path.expanduser(path)))
            if link.is_relative_to(scratch.parent) and os.path.exists(place):
                _link(link, place)
        for name, path in sorted(machine["modules"].items()):
            _link(links / name, project / path)
        has_src = not (project / "src/__init__.py").exists()
        folders = [project / f for f in [*machine["folders"], *["src"] * has_src, "."]]
        return list(dict.fromkeys(str(f) for f in [*folders, links] if f.is_dir()))


def _lacked(scratch: Path) -> dict[str, Json]:
    """What `guest/lack.py` noted, if it was asked to."""
    with suppress(FileNotFoundError, ValueError):
        return {"lack": list(map(json.loads, (scratch / "lacked").read_bytes().splitlines()))}
    return {}


def _link(link: Path, place: Path | str) -> None:
    """Unless something is there, or a link above it leads to what cannot be written."""
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(place)
    except OSError as error:
        require_own_fault(error)


def _ending(status: int, facts: Json, printed: str) -> Ending:
    if -status in (signal.SIGKILL, signal.SIGTERM):
        raise Unknown("pytest was killed from outside")
    if status < 0:
        return Ending(End.CRASHED, f"on signal {-status} ({signal.strsignal(-status)})")
    lines = re.sub(r" in \d+\.\d+s.*", "", printed).strip().splitlines()[-LAST_LINES:]
    how = f"with status {status}, before pytest had finished"
    if facts:
        meaning = facts["meaning"].lower().replace("_", " ") or "set by a plugin or a test"
        how = f"with pytest's code {facts['status']} ({meaning})"
    return Ending(End.EXITED, "\n".join([how, *filter(None, lines)]))
