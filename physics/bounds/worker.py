"""The worker's side of a bound: it runs the command, and answers with its statuses and output."""

import os
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import quote

from physics.bounds import failing_tests
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Unknown
from physics.core.words import without_colours
from physics.execution.folders import empty_folder
from physics.execution.inside import raise_if_disk_failed
from physics.execution.packages import programs_use_no_packages
from physics.execution.processes import start_process
from physics.execution.serve import Answer
from physics.execution.working_copy import Content, Link, locked_folder, read_entry, update_copy
from physics.runners import find_runner
from physics.runners.shared.toolchains import path_with

OUT_BYTES = 64 << 20

_LOG_LAST_STATUSES = """trap 'echo "${PIPESTATUS[*]}" > "$HOME/statuses"' EXIT; """
_LOG_EVERY_STATUS = """set -T; trap 'echo "${PIPESTATUS[*]}" 2>&- >> "$HOME/all"' DEBUG; """
"""Before each step, bash notes how the last one ended, even in `$(…)` or before `|| true`."""
_ON_THE_PATH = """\
import sys
sys.path[:] = [*{first!r}, *(p for p in sys.path if p not in {installed!r}), *{last!r}]
"""
"""This goes in `sitecustomize`, so that the snapshot replaces the project's own install."""


def load(config: Json, folder: Path) -> Answer:
    """Return the function that answers each request, for a worker whose files are in `folder`."""
    return partial(_answer, folder, os.environ["PATH"])


def _answer(folder: Path, path: str, line: bytes) -> bytes:
    """Run one request's command in a copy of the project, and return the encoded result."""
    request, home = decode(line), Path(os.environ["HOME"])
    kept = Path(request["kept"] or os.environ["XDG_CACHE_HOME"], "bounds")
    os.environ["PATH"] = path
    try:
        with (
            locked_folder(kept / request["name"]) as place,
            programs_use_no_packages(request["python"] != sys.executable),
        ):
            _set_up_copy(request, folder, place)
            return encode(_run(request["run"], place / "project", home))
    except OSError as error:
        raise_if_disk_failed(error)
        raise Unknown(f"a bound's command could not be run: {error}") from None
    finally:
        empty_folder(home)


def _set_up_copy(request: Json, folder: Path, place: Path) -> None:
    """Bring the copy of the project up to date, and set the command's environment.

    The copy stays between runs, with the tools' caches beside it, so they redo only what has
    changed.
    """
    project = place / "project"
    links: dict[str, Content | Link] = {
        path: Link(target) for path, target in request["links"].items()
    }
    own = {path: entry for path in request["paths"] if (entry := read_entry(f"{folder}/{path}"))}
    update_copy(place / "bin", {name: Link(target) for name, target in request["programs"].items()})
    os.environ["PATH"] = path_with(os.path.dirname(request["python"]), place / "bin")
    for name, machine in request["runners"].items():
        runner = find_runner(name)
        links |= runner.links(machine)
        os.environ.update(runner.variables(machine, place, place.parents[1]))
    for path, target in request["homely"].items():
        (link := Path(os.path.expanduser(path))).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    folders = {str(above) for path in own for above in Path(path).parents}
    # mypy trusts a file whose size and modification second are as they were.
    if (place / "mypy").exists():
        time.sleep(min(1, max(0, int((place / "laid").stat().st_mtime) + 1.02 - time.time())))
    update_copy(project, {path: link for path, link in links.items() if path not in folders} | own)
    (place / "laid").touch()
    paths = {key: [str(project / each) for each in request[key]] for key in ("first", "last")}
    code = _ON_THE_PATH.format(installed=request["installed"], **paths).encode()
    code += failing_tests.LOADER.encode() if request["plugin"] else b""
    modules = {name: Link(str(project / path)) for name, path in request["modules"].items()}
    plugin = {f"{failing_tests.MODULE}.py": Content(request["plugin"].encode())}
    update_copy(place / "site", {"sitecustomize.py": Content(code), **plugin, **modules})
    os.environ.update(
        PYTHONPATH=str(place / "site"),
        MYPY_CACHE_DIR=str(place / "mypy"),
        PWD=str(project),
        CI="true",
        npm_config_offline="true",
    )
    os.environ[failing_tests.VARIABLE] = os.path.expanduser("~/failing")


def _run(command: str, project: Path, home: Path) -> Json:
    """Run a command with bash, and return the fields of a `CommandOutput` as a list."""
    words = ["bash", "-c", _LOG_LAST_STATUSES + _LOG_EVERY_STATUS + command]
    with start_process(words, project, streams_apart=True) as process:
        status, out, err = process.wait("a bound's command"), process.stdout, process.stderr
        statuses, every = _numbers_in(home / "statuses"), sorted({*_numbers_in(home / "all")})
        with (home / "failing").open("a+b") as listed:
            failing = _end_of(listed, OUT_BYTES, project).splitlines()
        texts = _end_of(out, OUT_BYTES, project), _end_of(err, OUT_BYTES, project)
        return [[*statuses[:-1], status], *texts, failing, every]


def _numbers_in(file: Path) -> list[int]:
    """Return the integers in a file, or none if it is missing or malformed."""
    with suppress(OSError, ValueError):
        return list(map(int, file.read_text().split()))
    return []


def _end_of(file: IO[bytes], most_bytes: int, project: Path) -> str:
    """Return the end of an output file, without colours and with the project's paths relative."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - most_bytes))
    text = without_colours(file.read().decode(errors="replace"))
    for start in (f"file://{quote(str(project))}/", f"file://{project}/", f"{project}/"):
        text = text.replace(start, "")
    return text
