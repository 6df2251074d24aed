"""One run of pytest, inside a worker, on a writable copy of the snapshot."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from physics.carriers import explain
from physics.data.bundle import Runnable
from physics.data.encoding import Json
from physics.data.errors import Unknown
from physics.data.ids import hash_value
from physics.data.suite import UNRUN, Results
from physics.data.trace import RETURNED, End, Ending, Event
from physics.runners.pytest.settings import bearing_on_tests, settings_in
from physics.sandbox.folders import remove_tree
from physics.sandbox.inside import require_own_fault, steady

_HERE = Path(__file__).parent
_IDENTIFY = f"import sys; sys.path.append({str(_HERE)!r}); import guest.identify as i; i.main()"
_ARGUMENTS = "--rootdir=. --maxfail=0 --continue-on-collection-errors --tb=short --color=no"
_UNWANTED = "--no-summary -p no:randomly"
_SAID_BY_THE_TESTS = ("OK", "TESTS_FAILED", "INTERRUPTED", "NO_TESTS_COLLECTED")
"""Members of `pytest.ExitCode`. Any other, or any code of a plugin's, is about the whole suite."""

_BROKEN = (3, 4)
"""Internal and usage errors, after which not even a list of tests is to be believed."""
LAST_LINES = 12


class Session:
    """`given` says where the project's interpreter and folders are, and which tests to leave out.

    `out` is the results. pytest's explanations, which need not repeat, go beside it as a blob.
    """

    def __init__(self, runnable: Runnable, snapshot: Path, given: Json) -> None:
        self._runnable = runnable
        self._snapshot = snapshot
        self._given = given
        self._out: Json = None
        self._ending = RETURNED

    def step(self, stimulus: Json) -> list[Event]:
        scratch = Path(mkdtemp(dir=os.environ["HOME"]))
        try:
            self._run(scratch)
        except OSError as error:
            require_own_fault(error)
            raise Unknown(f"pytest could not be run: {error}") from None
        finally:
            remove_tree(str(scratch))
        return []

    def close(self) -> tuple[Json, Ending]:
        return self._out, self._ending

    def _run(self, scratch: Path) -> None:
        python, derive = self._given["python"], self._runnable.config["derive"]
        body = sorted(self._runnable.files.keys() - {*derive})
        command = [python, "-I", "-S", "-c", _IDENTIFY]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            assert reader.stdin is not None, "it is a pipe"
            try:
                if self._given["only"] is None:
                    snapshot = {"root": str(self._snapshot), "body": body, "derive": derive}
                    reader.stdin.write(json.dumps(snapshot).encode() + b"\n")
                    reader.stdin.flush()
                if (facts := self._observe(scratch)) is None:
                    return
                found = {"tests": dict.fromkeys(facts["outcomes"], "")}
                if self._given["only"] is None:
                    notes = {**facts, "settings": self._settings(facts["settings"])}
                    found = self._identities(reader, notes)
            finally:
                reader.kill()
        order = [test["name"] for test in facts["tests"]] or found["tests"]
        tests = {name: (facts["outcomes"].get(name, UNRUN), found["tests"][name]) for name in order}
        errors, uncollected = (sorted(facts.get(key, ())) for key in ("errors", "uncollected"))
        results = Results(
            tests, errors, uncollected, found.get("shared", {}), found.get("functions", {})
        )
        self._out, said = results.to_json(), facts["explanations"]
        if "interrupted" in facts and self._given["runs"]:
            why = f"It did not run: pytest was interrupted by {facts['interrupted']}"
            said = dict.fromkeys(results.having(UNRUN), why) | said
        explain(said)

    def _identities(self, reader: "subprocess.Popen[bytes]", notes: Json) -> Json:
        answer, _ = reader.communicate(json.dumps(notes).encode() + b"\n")
        if reader.returncode:
            raise Unknown("the tests ran, but their identities could not be worked out")
        return json.loads(answer)

    def _settings(self, path: str | None) -> dict[str, str]:
        if path is None or path not in self._runnable.files:
            return {}
        settings = bearing_on_tests(settings_in(path, (self._snapshot / path).read_bytes()))
        return {path: hash_value("settings", settings)[:16]} if settings else {}

    def _observe(self, scratch: Path) -> Json:
        """What `observe` noted; or None, with an ending that says why there is nothing."""
        given, project, log = self._given, scratch / "project", scratch / "log"
        order = {
            "arguments": self._arguments(),
            "imports": self._lay_out(scratch, project),
            "editable": [os.path.normpath(f"{given['home']}/{f}") for f in given["folders"]],
            "only": given["only"],
            "places": given.get("places", {}),
            "out": given["out"],
            "runs": given["runs"],
            "scratch": str(scratch),
            "facts": str(scratch / "facts"),
        }
        path = f"{os.path.dirname(given['python'])}:{os.environ['PATH']}"
        with log.open("wb") as printed:
            status = subprocess.run(
                [given["python"], _HERE / "guest/launch.py"],
                input=json.dumps(order).encode(),
                stdout=printed,
                cwd=project,
                env={**os.environ, "PATH": path, "PWD": str(project)},
            ).returncode
        facts = {}
        with suppress(FileNotFoundError, ValueError):
            facts = json.loads((scratch / "facts").read_bytes())
        is_whole = given["only"] is None and given["runs"]  # a part has other totals
        is_at_fault = facts.get("meaning") not in _SAID_BY_THE_TESTS
        if "modules" in facts and not (is_at_fault and (is_whole or facts["status"] in _BROKEN)):
            return facts
        said = log.read_text(errors="replace").replace(f"{project}/", "")
        self._ending = _ending(status, facts, steady(said.replace(str(scratch), "…")))
        return None

    def _arguments(self) -> list[str]:
        """Ours come after the project's options, so that they win, and before any `--`."""
        theirs: list[str] = self._runnable.config["arguments"]
        end = theirs.index("--") if "--" in theirs else len(theirs)
        return [*theirs[:end], *_ARGUMENTS.split(), *_UNWANTED.split(), *theirs[end:]]

    def _lay_out(self, scratch: Path, project: Path) -> list[str]:
        """Make the project's folder as it is at home. Return the folders to import from."""
        given, links = self._given, scratch / "modules"
        shutil.copytree(self._snapshot, project, symlinks=True)
        (scratch / "pytest.ini").touch()  # where pytest's search for settings ends
        for path in (path for path in given["reads"] if os.path.exists(f"{given['home']}/{path}")):
            (project / path).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                (project / path).symlink_to(f"{given['home']}/{path}")
        links.mkdir()
        for name, path in given["modules"].items():
            (links / name).symlink_to(project / path)
        has_src = not (project / "src/__init__.py").exists()
        folders = [project / f for f in [*given["folders"], *["src"] * has_src, "."]]
        return list(dict.fromkeys(str(f) for f in [*folders, links] if f.is_dir()))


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
