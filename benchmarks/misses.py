"""Plant bugs in an adopted project, and count those that only a full run catches.

A pytest project must be set up as for `benchmarks.cache`. Any other needs `--suite`, and is not
compared with pytest-testmon. Each edit is undone.
"""

import ast
import os
import re
import shlex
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
from physics.runners.syntax import Code, language_of

SHARES = {"code": 6, "constant": 3, "data": 1}


def constant_edits(path: str, data: bytes) -> Iterator[Edit]:
    """Yield an edit to each number and string outside function bodies, except for docstrings."""
    starts = [0, *(match.end() for match in re.finditer(b"\n", data))]
    nodes: list[ast.AST] = [ast.parse(data)]
    for node in nodes:  # the list grows as the loop runs
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes += [*node.args.defaults, *node.decorator_list]
        elif isinstance(node, ast.Constant) and type(node.value) in (int, str, bool):
            start = starts[node.lineno - 1] + node.col_offset
            end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
            value = f"{node.value}z" if isinstance(node.value, str) else int(str(+node.value)) ^ 1  # type: ignore[operator]
            yield Edit(path, start, end, repr(value))
        elif not isinstance(node, ast.JoinedStr | ast.Expr):
            nodes += ast.iter_child_nodes(node)


def draw_mutations(
    project: Path, package: str, carrier: str, count: int, random: Random
) -> list[tuple[str, Edit]]:
    """Draw distinct mutations of code, constants and data, each with the name of its kind.

    For constants and data a file is drawn first, so that one long table cannot dominate.
    """
    found: dict[str, list[list[Edit]]] = {kind: [] for kind in SHARES}
    code: list[Edit] = []
    snapshot = read_project(project)
    source = {path.removeprefix("body/") for path in snapshot if path.startswith(f"body/{package}")}
    for path, content in by_project_path(snapshot).items():
        if (language := language_of(path, carrier)) and path in source:
            lines = set(range(content.data.count(b"\n") + 2))
            code += sorted(m.edit for m in mutants(Code(path, content.data, language), lines, {}))
            if path.endswith(".py"):
                found["constant"].append(list(constant_edits(path, content.data)))
        elif path.startswith((package, "test")) and not (language or path.endswith(".pyi")):
            is_binary = b"\0" in content.data
            words = re.finditer(rb"\w+", b"" if is_binary else content.data)
            found["data"].append([Edit(path, *word.span(), "z9") for word in words])
    files = {kind: [*filter(None, edits)] for kind, edits in (found | {"code": [code]}).items()}
    kinds = [kind for kind in SHARES if files[kind]]
    chosen: dict[Edit, str] = {}
    while len(chosen) < count:
        (kind,) = random.choices(kinds, [SHARES[kind] for kind in kinds])
        chosen[random.choice(random.choice(files[kind]))] = kind
    return [(kind, edit) for edit, kind in chosen.items()]


@contextmanager
def mutate(edit: Edit, project: Path) -> Iterator[None]:
    """Apply a mutation until the block ends, and then restore the file and its times."""
    file = project / edit.path
    original = file.read_bytes()
    stat = file.stat()
    file.write_bytes(apply_edits(original, [edit]))
    try:
        yield
    finally:
        file.write_bytes(original)
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def fails(command: list[str], project: Path, timeout_s: float) -> bool:
    """Run a suite and return whether it fails. pytest gets 4 GiB of memory, and stops early."""
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    if command in (PYTEST, TESTMON):
        command = ["prlimit", f"--as={4 << 30}", *command, "-x", "--tb=no"]
    limited = ["timeout", "--signal=KILL", str(timeout_s), *command]  # This ends its children too.
    code = subprocess.run(limited, cwd=project, env=variables, capture_output=True).returncode
    if code == -signal.SIGKILL:
        raise subprocess.TimeoutExpired(command, timeout_s)
    return code not in (0, 5)


def press_until_failure(workspace: Workspace, waiting: dict[str, str]) -> tuple[bool, int]:
    """Press the project, and return whether it objects and how many tests were cached.

    The press is cut short at its first failure.
    """

    has_failed = threading.Event()

    def stop(*_: str) -> None:
        """Interrupt the press, as Ctrl-C would."""
        has_failed.set()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)

    try:
        (pressed,) = workspace.press(options=Options(jobs=1, failing=stop))
    except KeyboardInterrupt:
        if not has_failed.is_set():
            raise
        return True, 0
    has_new_failure = pressed.tests is None or not pressed.tests.waiting.items() <= waiting.items()
    return bool(pressed.deltas or has_new_failure), pressed.tests_cached or 0


def main(
    project: Path,
    package: Annotated[str, typer.Argument(help="The path prefix of its source files.")],
    count: Annotated[int, typer.Option(min=1)] = 200,
    seed: int = 0,
    suite: Annotated[str, typer.Option(help="The project's own command, if not pytest.")] = "",
) -> None:
    """Print how many planted bugs each cache missed. Run every test only if a cache is green."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    workspace = Workspace(project)
    testmon_file = project / ".testmondata"
    counts = Counter[str]()
    pressed = workspace.click()[0].pressed
    tests, carrier = pressed.tests, pressed.candidate.bundle.carrier
    full_run = shlex.split(suite) or PYTEST
    seconds, first = timed(full_run, project)
    if tests is None or first.returncode:
        raise typer.BadParameter("its suite must pass")
    if not suite:
        timed(TESTMON, project)
    testmon_data = b"" if suite else testmon_file.read_bytes()
    timeout_s = 5 + 3 * seconds
    mutations = draw_mutations(project, package, carrier, count, Random(seed))
    for done, (kind, edit) in enumerate(mutations):
        if done and not done % 10:
            print(f"  after {done}:", dict(sorted(counts.items())), flush=True)
        for stale in project.glob(".testmondata-*"):
            stale.unlink()
        if testmon_data:
            testmon_file.write_bytes(testmon_data)
        with mutate(edit, project):
            try:
                peer_objects = fails(full_run if suite else TESTMON, project, timeout_s)
                physics_objects, cached = press_until_failure(workspace, tests.waiting)
                is_caught = peer_objects
                if not (suite or (physics_objects and peer_objects)):
                    is_caught = fails(PYTEST, project, timeout_s)
            except subprocess.TimeoutExpired:
                counts["hung"] += 1
                continue
        counts[kind] += 1
        if is_caught:
            counts["caught"] += 1
        if cached:
            counts["green, with tests cached"] += 1
        if is_caught and not peer_objects:
            counts[f"testmon missed {kind}"] += 1
        if is_caught != physics_objects:
            label = "physics missed" if is_caught else "physics alone objected to"
            counts[label] += 1
            print(label, edit, flush=True)
    print(f"{project.name}, {seconds:.1f} s:", dict(sorted(counts.items())))


if __name__ == "__main__":
    typer.run(main)
