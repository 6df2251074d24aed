"""A script: load pytest once, and for each order fork a process that runs it on a snapshot."""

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
from typing import Any

_HERE = os.path.dirname(__file__)
_PYTEST = ("pytest", "_pytest", "py")
_PROBES = {
    "tracing": "Watcher",
    "awareness": "Senses",
    "mutation": "Planter",
    "missing_resources": "Lacks",
    "dependencies": "Toucher",
}
"""More plugins. Each is asked for by a key of the order, which is its module's name."""


def _beside(module: str) -> dict[str, Any]:
    """Loaded by its path, so that no test can import it."""
    space: dict[str, Any] = {"__name__": module, "__file__": f"{_HERE}/{module}.py"}
    exec(SourceFileLoader(module, space["__file__"]).get_code(module) or "", space)
    return space


def _load_pytest() -> None:
    """With no snapshot on the path, so that none of its files can stand in for one of pytest's."""
    before = set(sys.modules)
    try:
        for name in import_module("_pytest.config").default_plugins:
            import_module(f"_pytest.{name}")
        import_module("pytest")
    except Exception:  # the project is the only copy of something that pytest imports
        for name in set(sys.modules) - before:
            del sys.modules[name]


def _put_first(folders: list[str]) -> None:
    """Let the snapshot be what is imported."""
    sys.path[:] = folders + [folder for folder in sys.path if folder not in folders]
    # An editable install's hook leads to the working tree, so the path is searched before it.
    sys.meta_path.sort(key=lambda finder: "editable" in getattr(finder, "__module__", ""))
    ours = {name.removesuffix(".py") for folder in folders for name in os.listdir(folder)}
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], getattr(module, "__file__", None) or ""
        if top in ours and top not in _PYTEST and "-packages/" in file:
            del sys.modules[name]  # the project is a package that pytest itself uses


def _keep_installed(folders: list[str]) -> None:
    """A test may give a child its own `PYTHONPATH`, or none, and count on the project's install."""
    start = subprocess.Popen.__init__

    @wraps(start)
    def starting(self: Any, args: Any, *more: Any, **options: Any) -> None:
        given = options.get("env")
        is_ours = f"{os.path.dirname(sys.executable)}/" in str(args)
        if given is not None and ("PYTHONPATH" in given or is_ours):
            path = [*filter(None, str(given.get("PYTHONPATH", "")).split(os.pathsep)), *folders]
            options["env"] = {**given, "PYTHONPATH": os.pathsep.join(dict.fromkeys(path))}
        start(self, args, *more, **options)

    if folders:
        subprocess.Popen.__init__ = starting  # type: ignore[method-assign]


def _padding() -> list[object]:
    """Forks would give objects the same addresses, and so hide a test that depends on them."""
    counts = {size: random.randrange(1, 128) for size in range(2, 480, 16)}
    small = [object() for _ in range(random.randrange(1024))]
    return [small, *(bytes(size) for size, count in counts.items() for _ in range(count))]


def _loader(order: Any) -> Any:
    """It comes before pytest, which may itself import the project."""
    module = _beside("bytecode")
    bytecode = module["Bytecode"](order["bytecode"], module["paths_in"](os.getcwd()))
    bytecode.lenience = _beside("lenience")
    if "dependencies" in order:
        _beside("functions")["count_from_now"](bytecode, order["source"], defaultdict(int))
    if "tracing" in order and not order["tracing"]["tests"]:
        bytecode.trees = _beside("entries")["trees_for"](order["tracing"]["lines"], order["source"])
    return bytecode


def _run(order: Any, stopping: Any, watch: Any) -> None:
    os.setpgid(0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir(order["project"])
    sys.path += order["imports"]
    bytecode = _loader(order)
    import pytest

    bytecode.serve_pytest()
    observer = _beside("observe")["Observer"](os.getcwd(), order, bytecode)
    observer.beside = _beside
    probes = [_beside(key)[name](observer, order) for key, name in _PROBES.items() if key in order]
    probes += [_beside("unittests")["Unittests"](observer), stopping["plugin"](observer, watch)]
    os.chdir(order["folder"] or ".")
    os.environ["PWD"] = os.path.normpath(f"{order['project']}/{order['folder']}")
    observer.padding = _padding()
    os.dup2(1, 2)
    _put_first(order["imports"])
    os.environ["PYTHONPATH"] = os.pathsep.join(order["imports"] + observer.for_children)
    _keep_installed(order["installed"] + observer.for_children * bool(order["installed"]))
    sys.argv[:] = ["pytest", *order["arguments"]]
    try:
        status = int(pytest.main(order["arguments"], plugins=[observer, *probes]))
    except BaseException:
        if not observer.facts["stopped"]:
            raise
        status = 1
    meaning = next((code.name for code in pytest.ExitCode if code == status), "")
    with open(order["facts"], "w") as file:
        json.dump({**observer.facts, "status": status, "meaning": meaning}, file)


def _run_and_exit(order: Any, stopping: Any, watch: Any) -> None:
    status = 1
    try:
        _run(order, stopping, watch)
        status = 0
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            status = leaving.code or 0
        else:
            print(leaving.code, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(status)  # a thread that a test left running must not hold the suite open


def main(editable: list[str]) -> None:
    """Standard input is a socket. Each line on it is an order, answered with an exit status."""
    sys.path[:] = [folder for folder in sys.path[1:] if folder not in editable]
    _load_pytest()
    stopping = _beside("stopping")
    gc.freeze()
    with socket.socket(fileno=os.dup(0)) as worker, worker.makefile("rb") as orders:
        for line in orders:
            watch = stopping["Watch"](order := json.loads(line))
            if not (child := os.fork()):
                orders.close()
                worker.close()
                _run_and_exit(order, stopping, watch)
            status = watch.wait(child)
            with suppress(OSError):
                os.killpg(child, signal.SIGKILL)
            worker.sendall(json.dumps([status, watch.verdict]).encode() + b"\n")


if __name__ == "__main__":
    main(sys.argv[1:])
