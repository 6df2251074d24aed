"""Refactoring TypeScript and JavaScript with ts-morph, which `NODE_PATH` must lead to."""

import json
import random
import subprocess
from pathlib import Path

from benchmarks.refactoring import is_a_test_file, tracked_files, words_in_tests

KINDS = ("function", "type", "method", "field", "module", "move name", "move module")
_SUFFIXES = (".ts", ".tsx", ".js", ".mjs", ".jsx")


def refactor(root: Path, kind: str, rng: random.Random) -> str:
    """Make one refactor of a kind to something that the tests name, and return what it was."""
    files = tracked_files(root, *_SUFFIXES)
    request = {
        "kind": kind,
        "draw": rng.random(),
        "files": files,
        "source": [path for path in files if not is_a_test_file(path) and "config" not in path],
        "used": sorted(words_in_tests(root, *_SUFFIXES)),
    }
    command = ["node", str(Path(__file__).with_suffix(".cjs"))]
    return subprocess.check_output(
        command, input=json.dumps(request), text=True, cwd=root, stderr=subprocess.DEVNULL
    ).strip()
