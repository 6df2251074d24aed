"""A script: run pytest on the snapshot, and write down what `observe` noted."""

from __future__ import annotations

import json
import os
import runpy
import sys
from typing import Any

_PYTEST = ("pytest", "_pytest", "py")


def _put_first(folders: list[str]) -> None:
    """Let the snapshot be what is imported, here and in the processes that tests start."""
    sys.path[:] = folders + [folder for folder in sys.path if folder not in folders]
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)
    ours = {name.removesuffix(".py") for folder in folders for name in os.listdir(folder)}
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], getattr(module, "__file__", None) or ""
        if top in ours and top not in _PYTEST and "-packages/" in file:
            del sys.modules[name]  # the project is a package that pytest itself uses


def main(order: Any) -> None:
    # Until pytest has loaded, the snapshot comes last. So none of its files can stand in for one
    # of pytest's, and yet it is found if it is the only copy of something that pytest imports.
    sys.path[:] = [p for p in sys.path[1:] if p not in order["editable"]] + order["imports"]
    import pytest

    observing = runpy.run_path(os.path.join(os.path.dirname(__file__), "observe.py"))
    observer = observing["Observer"](os.getcwd(), order)
    os.dup2(1, 2)
    _put_first(order["imports"])
    sys.argv[:] = ["pytest", *order["arguments"]]
    status = int(pytest.main(order["arguments"], plugins=[observer]))
    meaning = next((code.name for code in pytest.ExitCode if code == status), "")
    with open(order["facts"], "w") as file:
        json.dump({**observer.facts, "status": status, "meaning": meaning}, file)
    sys.stdout.flush()
    os._exit(0)  # a thread that a test left running must not hold the suite open


if __name__ == "__main__":
    main(json.loads(sys.stdin.read()))
