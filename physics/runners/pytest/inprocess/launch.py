"""A script that loads pytest once, and forks a process to run it for each request."""

from __future__ import annotations

import gc
import json
import os
import random
import signal
import socket
import subprocess
import sys
import traceback
from collections import defaultdict
from contextlib import suppress
from functools import wraps
from importlib import import_module
from importlib.machinery import SourceFileLoader
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from physics.runners.pytest.messages import LaunchRequest

    from .bytecode import BytecodeCache
    from .hangs import Watchdog
    from .observer import Observer

_HERE = os.path.dirname(__file__)
_PYTEST = ("pytest", "_pytest", "py")
_INSTRUMENTS = {
    "tracing": "LineTracer",
    "awareness": "AwarenessDetector",
    "mutation": "MutantRunner",
    "missing_resources": "MissingResources",
    "dependencies": "DependencyRecorder",
    "uses": "UseRecorder",
}
"""This has the class of each optional plugin, by its module, which is also its key in a request."""


def load_sibling(module: str) -> dict[str, Any]:
    """Run a module of this folder and return its globals. No test can then import or patch it."""
    namespace: dict[str, Any] = {"__name__": module, "__file__": f"{_HERE}/{module}.py"}
    exec(SourceFileLoader(module, namespace["__file__"]).get_code(module) or "", namespace)
    return namespace


def _load_pytest() -> None:
    """Import pytest while no snapshot is on the path, so that the project cannot shadow it.

    If the import fails, it is undone and no error is raised, since the project may supply what is
    missing.
    """
    before = set(sys.modules)
    try:
        for name in import_module("_pytest.config").default_plugins:
            import_module(f"_pytest.{name}")
        import_module("pytest")
        import_module("doctest")
    except Exception:  # Only the project has some module that pytest imports.
        for name in set(sys.modules) - before:
            del sys.modules[name]


def _borrow_pytest(folders: list[str]) -> None:
    """Import pytest from any lent folders, and then hide its dependencies from the project."""
    before = set(sys.modules)
    sys.path[:0] = folders
    _load_pytest()
    if folders and (pluggy := sys.modules.get("pluggy")):  # It looks on the path for its version.
        vars(pluggy)["__version__"] = pluggy.__version__
    del sys.path[: len(folders)]
    for name in set(sys.modules) - before:
        is_borrowed = str(getattr(sys.modules[name], "__file__", "")).startswith(tuple(folders))
        if is_borrowed and name.partition(".")[0] not in (*_PYTEST, "pluggy"):
            del sys.modules[name]


def _command_plugin(files: list[str], observer: Observer) -> Any:
    """Return the plugin that runs the project's own command. Each file may extend the last one."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    namespace: dict[str, Any] = {"__name__": "command", "__file__": files[0]}
    for file in files:
        exec(SourceFileLoader("command", file).get_code("command") or "", namespace)
    return namespace["Command"](observer)


def _put_first(folders: list[str]) -> None:
    """Put the snapshot's folders first on the import path, ahead of any installed copy.

    Any installed copy that is already imported is dropped from `sys.modules`, except pytest itself.
    """
    sys.path[:] = folders + [folder for folder in sys.path if folder not in folders]
    # An editable install's hook leads to the working tree, so the path is searched before it.
    sys.meta_path.sort(key=lambda finder: "editable" in getattr(finder, "__module__", ""))
    ours = {name.removesuffix(".py") for folder in folders for name in os.listdir(folder)}
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], getattr(module, "__file__", None) or ""
        if top in ours and top not in _PYTEST and "-packages/" in file:
            del sys.modules[name]  # The project is a package that pytest itself uses.


def _add_to_child_paths(folders: list[str]) -> None:
    """Patch `Popen` to add these folders to `PYTHONPATH` when a test gives its own `env`.

    A test may give a child its own `PYTHONPATH`, or none, and rely on the project being installed.
    Only an `env` that has `PYTHONPATH`, or is for a program of this environment, is changed.
    """
    start = subprocess.Popen.__init__

    @wraps(start)
    def start_with_path(self: Any, args: Any, *more: Any, **options: Any) -> None:
        """Start a process as `Popen` does, with the folders added to an explicit environment."""
        given = options.get("env")
        is_ours = f"{os.path.dirname(sys.executable)}/" in str(args)
        if given is not None and ("PYTHONPATH" in given or is_ours):
            path = [*filter(None, str(given.get("PYTHONPATH", "")).split(os.pathsep)), *folders]
            options["env"] = {**given, "PYTHONPATH": os.pathsep.join(dict.fromkeys(path))}
        start(self, args, *more, **options)

    subprocess.Popen.__init__ = start_with_path  # type: ignore[method-assign]


def _padding() -> list[object]:
    """Return a random amount of allocated memory, so that later objects get new addresses.

    Forks would otherwise repeat the same addresses, and so hide a test that depends on them.
    """
    counts = {size: random.randrange(1, 128) for size in range(2, 480, 16)}
    small = [object() for _ in range(random.randrange(1024))]
    return [small, *(bytes(size) for size, count in counts.items() for _ in range(count))]


def _install_bytecode_cache(request: LaunchRequest) -> BytecodeCache:
    """Install and return the bytecode cache, with the instrumentation that the request needs.

    This must happen before pytest starts, since pytest may itself import the project.
    """
    module = load_sibling("bytecode")
    bytecode: BytecodeCache = module["BytecodeCache"](
        request["bytecode"], module["path_finder"](os.getcwd())
    )
    bytecode.lenient_loading = load_sibling("lenient_loading")
    if "dependencies" in request:
        load_sibling("functions")["start_counting"](
            bytecode, request["source_paths"], defaultdict(int)
        )
    if "tracing" in request and not request["tracing"]["tests"]:
        bytecode.trees = load_sibling("entry_hooks")["hooked_trees"](
            request["tracing"]["lines"], request["source_paths"]
        )
    return bytecode


def _run(request: LaunchRequest, hangs: dict[str, Any], watchdog: Watchdog) -> None:
    """Run pytest in this forked process as the request says, and write its facts to a file."""
    os.setpgid(0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir(request["project"])
    sys.path += request["import_folders"]
    bytecode = _install_bytecode_cache(request)
    import pytest

    bytecode.patch_pytest()
    observer: Observer = load_sibling("observer")["Observer"](request, bytecode, load_sibling)
    plugins = [observer]
    for module, name in _INSTRUMENTS.items():
        if module in request:
            plugins.append(load_sibling(module)[name](observer, request))
    if files := request["command_plugins"]:
        plugins.insert(0, _command_plugin(files, observer))  # The first is called last.
    else:
        plugins.append(load_sibling("unittests")["UnittestCollector"](observer))
    plugins.append(hangs["timeout_plugin"](observer, watchdog))
    os.chdir(request["folder"] or ".")
    os.environ["PWD"] = os.path.normpath(f"{request['project']}/{request['folder']}")
    observer.padding = _padding()
    os.dup2(1, 2)
    _put_first(request["import_folders"])
    os.environ["PYTHONPATH"] = os.pathsep.join(request["import_folders"] + observer.child_path)
    if request["installed_folders"] or observer.child_path:
        _add_to_child_paths(request["installed_folders"] + observer.child_path)
    sys.argv[:] = ["pytest", *request["arguments"]]
    try:
        status = int(pytest.main(request["arguments"], plugins=list(plugins)))
    except BaseException:
        if not observer.facts["stopped"]:
            raise
        status = 1
    status_name = next((code.name for code in pytest.ExitCode if code == status), "")
    with open(request["facts_file"], "w") as file:
        file.write(json.dumps({**observer.facts, "status": status, "status_name": status_name}))


def _run_and_exit(request: LaunchRequest, hangs: dict[str, Any], watchdog: Watchdog) -> None:
    """Run pytest, and end this forked process whatever happens."""
    status = 1
    try:
        _run(request, hangs, watchdog)
        status = 0
    except SystemExit as exit_request:
        if exit_request.code is None or isinstance(exit_request.code, int):
            status = exit_request.code or 0
        else:
            print(exit_request.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(status)  # A thread that a test left running must not keep the process alive.


def main(editable_folders: list[str], lent_folders: list[str]) -> None:
    """Load pytest, and run it in a fork for each request on standard input, which is a socket.

    Each line is a `LaunchRequest`. Its answer is the exit status, and a `Kill` or null.
    `editable_folders` are taken off the import path, and pytest comes from any `lent_folders`. Any
    processes that a run leaves in its group are killed.
    """
    sys.path[:] = [folder for folder in sys.path[1:] if folder not in editable_folders]
    _borrow_pytest(lent_folders)
    hangs = load_sibling("hangs")
    gc.freeze()
    with socket.socket(fileno=os.dup(0)) as worker, worker.makefile("rb") as requests:
        for line in requests:
            request: LaunchRequest = json.loads(line)
            watchdog: Watchdog = hangs["Watchdog"](request)
            if not (child := os.fork()):
                requests.close()
                worker.close()
                _run_and_exit(request, hangs, watchdog)
            status = watchdog.wait(child)
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            worker.sendall(json.dumps([status, watchdog.kill]).encode() + b"\n")


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
