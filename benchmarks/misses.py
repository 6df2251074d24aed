"""Plant bugs in an adopted pytest project, and count those that only a full run catches.

Its `.venv` needs pytest-testmon, and it must have clicked. Each edit is undone.
"""

import ast
import os
import re
import signal
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from benchmarks.cache import PYTEST, TESTMON
from benchmarks.reviews import timed
from physics import Options, Workspace
from physics.inputs.projects.snapshot import by_project_path, read_project
from physics.runners.mutants import Edit, apply_edits, mutants
from physics.runners.pytest.language import PYTHON
from physics.runners.syntax import Code

SHARES = {"code": 6, "constant": 3, "data": 1}


def constants(path: str, data: bytes) -> Iterator[Edit]:
    """Numbers and texts outside the bodies of functions, docstrings apart."""
    starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    nodes: list[ast.AST] = [ast.parse(data)]
    for node in nodes:  # which grows
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes += [*node.args.defaults, *node.decorator_list]
        elif isinstance(node, ast.Constant) and type(node.value) in (int, str, bool):
            start = starts[node.lineno - 1] + node.col_offset
            end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
            value = f"{node.value}z" if isinstance(node.value, str) else int(str(+node.value)) ^ 1  # type: ignore[operator]
            yield Edit(path, start, end, repr(value))
        elif not isinstance(node, ast.JoinedStr | ast.Expr):
            nodes += ast.iter_child_nodes(node)


def bugs(project: Path, package: str, count: int, random: Random) -> list[tuple[str, Edit]]:
    """For constants and data a file is drawn first, so that one long table is not all."""
    found: dict[str, list[list[Edit]]] = {kind: [] for kind in SHARES}
    code: list[Edit] = []
    for path, content in by_project_path(read_project(project)).items():
        if path.endswith(".py") and path.startswith(package):
            lines = set(range(content.data.count(b"\n") + 2))
            code += sorted(m.edit for m in mutants(Code(path, content.data, PYTHON), lines, {}))
            found["constant"].append(list(constants(path, content.data)))
        elif path.startswith((package, "test")) and not path.endswith((".py", ".pyi")):
            words = re.finditer(rb"\w+", content.data * (b"\0" not in content.data))
            found["data"].append([Edit(path, *word.span(), "z9") for word in words])
    files = {kind: [*filter(None, its)] for kind, its in (found | {"code": [code]}).items()}
    kinds, chosen = [kind for kind in SHARES if files[kind]], dict[Edit, str]()
    while len(chosen) < count:
        (kind,) = random.choices(kinds, [SHARES[kind] for kind in kinds])
        chosen[random.choice(random.choice(files[kind]))] = kind
    return [(kind, edit) for edit, kind in chosen.items()]


@contextmanager
def planted(edit: Edit, project: Path) -> Iterator[None]:
    original, was = (file := project / edit.path).read_bytes(), file.stat()
    file.write_bytes(apply_edits(original, [edit]))
    try:
        yield
    finally:
        file.write_bytes(original)
        os.utime(file, ns=(was.st_atime_ns, was.st_mtime_ns))


def fails(command: list[str], project: Path, most_s: float) -> bool:
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    words = ["prlimit", f"--as={4 << 30}", *command, "-x", "--tb=no"]
    done = subprocess.run(words, cwd=project, env=variables, capture_output=True, timeout=most_s)
    return done.returncode not in (0, 5)


def is_noticed(workspace: Workspace, waiting: dict[str, str]) -> tuple[bool, int]:
    """With how many tests were spared. The press is cut short at its first failure."""

    def stop(*_: str) -> None:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    try:
        (pressed,) = workspace.press(options=Options(jobs=1, failing=stop))
    except KeyboardInterrupt:
        return True, 0
    has_failed = pressed.tests is None or not pressed.tests.waiting.items() <= waiting.items()
    return bool(pressed.deltas or has_failed), pressed.tests_cached or 0


def main(
    project: Path,
    package: Annotated[str, typer.Argument(help="The start of the paths of its source.")],
    count: Annotated[int, typer.Option(min=1)] = 200,
    seed: int = 0,
) -> None:
    """A full run is made only if one of the two caches is green."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    workspace, memory, counts = Workspace(project), project / ".testmondata", Counter[str]()
    tests = workspace.click()[0].pressed.tests
    seconds, first = timed(PYTEST, project)
    if tests is None or first.returncode:
        raise typer.BadParameter("its suite must pass")
    timed(TESTMON, project)
    remembered, most_s = memory.read_bytes(), 5 + 3 * seconds
    for done, (kind, edit) in enumerate(bugs(project, package, count, Random(seed))):
        if done and not done % 50:
            print(f"  after {done}:", dict(sorted(counts.items())), flush=True)
        for stale in project.glob(".testmondata-*"):
            stale.unlink()
        memory.write_bytes(remembered)
        with planted(edit, project):
            try:
                theirs = fails(TESTMON, project, most_s)
                ours, spared = is_noticed(workspace, tests.waiting)
                is_caught = (ours and theirs) or fails(PYTEST, project, most_s)
            except subprocess.TimeoutExpired:
                counts["hung"] += 1
                continue
        counts.update([kind, *["caught"] * is_caught, *["green, with tests spared"] * bool(spared)])
        counts.update([f"testmon missed {kind}"] * (is_caught and not theirs))
        if is_caught != ours:
            counts[what := "physics missed" if is_caught else "physics alone objected to"] += 1
            print(what, edit, flush=True)
    print(f"{project.name}, {seconds:.1f} s:", dict(sorted(counts.items())))


if __name__ == "__main__":
    typer.run(main)
