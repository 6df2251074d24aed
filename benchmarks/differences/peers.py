"""Ask selfsame and CrossHair whether a commit changed behaviour.

Install selfsame 0.3.0 and crosshair-tool in a virtual environment of their own, with the projects'
version of Python, and put its `bin` at the end of PATH. Both tools call the project's functions
with made-up arguments and confine nothing, so they run under bubblewrap, on a throw-away copy.
"""

import ast
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

SELFSAME_S = 30
"""This is the time that `physics review --same` may take."""
CROSSHAIR_S = 20
"""The changed functions of a commit share this time."""
SHORTEST_CROSSHAIR_S = 2
"""In less time than this, CrossHair tries hardly a path through a function."""
MEMORY_BYTES = 2 << 30
WRITTEN_BYTES = 256 << 20
"""This limits each file, and all of the sandbox's /tmp."""

Function = ast.FunctionDef | ast.AsyncFunctionDef


class PeerFailed(Exception):
    """The tool is missing, crashed or timed out, so it neither objected nor agreed."""


def selfsame(project: Path, base: str) -> bool:
    """Return whether selfsame finds a divergence between `base` and HEAD.

    It replays and then fuzzes the suite's calls of the changed functions, and spends the time that
    is left on the other functions of the changed modules. It has failed if it compared nothing,
    or met an error in each changed function that it tried.
    """
    packages = _site_packages("selfsame")
    with _sandbox(project, base, packages) as box:
        # selfsame puts the folder that holds it on the suite's path, so that must hold no pytest.
        alone = box.folder / "tool"
        shutil.copytree(packages / "probe", alone / "probe")
        script = shutil.copy(Path(__file__).with_name("selfsame_search.py"), alone)
        changed = [
            f"{_module(path)}::{name}" for path in box.changed for name in box.functions(path)
        ]
        job = {
            "base": str(box.base),
            "head": str(box.head),
            "modules": [_module(path) for path in box.changed],
            "functions": changed,
        }
        ran = box.run([str(script), json.dumps(job)], [alone], SELFSAME_S)
    verdicts = dict(json.loads(line) for line in ran.stdout.splitlines())
    if "divergent" in verdicts.values():
        return True
    deciding = [verdicts[name] for name in changed if name in verdicts] or verdicts.values()
    if ran.returncode not in (0, None) or all(verdict == "error" for verdict in deciding):
        raise PeerFailed(f"selfsame reached no verdict: {ran.stderr[-500:]}")
    return False


def crosshair(project: Path, base: str) -> bool:
    """Return whether `crosshair diffbehavior` tells a function at `base` from that at HEAD.

    CrossHair imports both versions into one process. So the old text of each changed module is put
    beside the new, where the two share the rest of the project's classes and constants. It has
    failed if there were functions to compare and it finished none.
    """
    packages = _site_packages("crosshair")
    with _sandbox(project, base, packages) as box:
        pairs = []
        for path in box.changed:
            old = path.with_name(f"_base_{path.name}")
            shutil.copy(box.base / path, box.head / old)
            pairs += [(f"{_module(old)}.{n}", f"{_module(path)}.{n}") for n in box.functions(path)]
        deadline = time.monotonic() + CROSSHAIR_S
        failure, has_finished = "", False
        for done, pair in enumerate(pairs):
            left_s = deadline - time.monotonic()
            if left_s <= 0:
                break
            share_s = max(left_s / (len(pairs) - done), SHORTEST_CROSSHAIR_S)
            command = ["-m", "crosshair", "diffbehavior", f"--per_condition_timeout={share_s}"]
            # CrossHair's own limit is in CPU time, and it reports only at the end: leave it slack.
            ran = box.run([*command, *pair], [packages, box.head / "src"], 3 * share_s + 5)
            if ran.returncode == 1 and "Given: (" in ran.stdout:  # A crash also exits with 1.
                return True
            if ran.returncode == 0:
                has_finished = True
            else:
                failure = "it timed out" if ran.returncode is None else ran.stderr[-500:]
    if pairs and not has_finished:
        raise PeerFailed(f"CrossHair reached no verdict: {failure}")
    return False


@dataclass(frozen=True)
class _Run:
    """What a process printed, and its exit code, which is None if its time ran out."""

    returncode: int | None
    stdout: str
    stderr: str


@dataclass(frozen=True)
class _Sandbox:
    """A throw-away folder with both versions of a project, and the means to run Python in it."""

    folder: Path
    python: Path
    readable: list[Path]
    """These folders stay in view even if they are under /tmp, which is replaced."""
    changed: list[PurePosixPath]
    """These are the Python files, other than tests, that differ between the versions."""

    @property
    def base(self) -> Path:
        """Return the folder of the old version."""
        return self.folder / "base"

    @property
    def head(self) -> Path:
        """Return the folder of the new version."""
        return self.folder / "head"

    def functions(self, path: PurePosixPath) -> list[str]:
        """Name the functions of a changed file that are worth comparing."""
        return changed_functions((self.base / path).read_bytes(), (self.head / path).read_bytes())

    def run(self, arguments: list[str], import_path: list[Path], limit_s: float) -> _Run:
        """Run the project's Python with no network, and no lasting folder to write to."""
        command = [
            *("prlimit", f"--data={MEMORY_BYTES}", f"--fsize={WRITTEN_BYTES}", "--core=0"),
            *("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
            *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run"),
            *("--size", str(WRITTEN_BYTES), "--tmpfs", "/tmp"),
            *(word for path in self.readable for word in ("--ro-bind-try", str(path), str(path))),
            *("--bind", str(self.folder), str(self.folder), "--chdir", str(self.head)),
            *(str(self.python), *arguments),
        ]
        environment = {
            "PATH": f"{self.python.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder / "home"),
            "LANG": "C.UTF-8",
            "PYTHONHASHSEED": "0",
            "PYTHONPATH": os.pathsep.join(map(str, import_path)),
        }
        # Output goes to files, where the limit on a file's size holds for it.
        with (
            tempfile.TemporaryFile("w+", errors="replace") as out,
            tempfile.TemporaryFile("w+", errors="replace") as err,
        ):
            try:
                code = subprocess.call(
                    command,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=out,
                    stderr=err,
                    timeout=limit_s,
                )
            except subprocess.TimeoutExpired:
                code = None
            out.seek(0)
            err.seek(0)
            return _Run(code, out.read(), err.read())


@contextmanager
def _sandbox(project: Path, base: str, tool: Path) -> Iterator[_Sandbox]:
    """Copy `base` and HEAD of a project to a folder that is deleted afterwards."""
    for program in ("bwrap", "prlimit"):
        _find(program)
    venv = (project / ".venv").resolve()
    python = venv / "bin" / "python"
    listing = "import sys; print(sys.base_prefix, *sys.path, sep='\\n')"
    imported = subprocess.check_output([python, "-I", "-c", listing], text=True).splitlines()
    edited = _paths(project, "diff", "-z", "--name-only", "--diff-filter=M", base, "HEAD")
    changed = [path for path in edited if path.suffix == ".py" and not _is_test(path)]
    # A build may write a module that git ignores, such as one that holds the version.
    ignored = _paths(project, "ls-files", "-z", "--others", "--", "*.py", ":!.venv")
    with tempfile.TemporaryDirectory(prefix="peer-") as name:
        box = _Sandbox(Path(name), python, [venv, tool, *map(Path, imported)], changed)
        (box.folder / "home").mkdir()
        own_index = {**os.environ, "GIT_INDEX_FILE": str(box.folder / "index")}
        for revision, copy in ((base, box.base), ("HEAD", box.head)):
            for step in (["read-tree", revision], ["checkout-index", "-a", f"--prefix={copy}/"]):
                subprocess.run(["git", *step], cwd=project, env=own_index, check=True)
            for path in ignored:
                if (copy / path).parent.is_dir():
                    shutil.copy(project / path, copy / path)
        yield box


def changed_functions(before: bytes, after: bytes) -> list[str]:
    """Name the functions and methods in both texts that changed, or that use a changed global.

    A private function whose parameters changed is left out, since its callers changed with it.
    """
    old_tree, new_tree = ast.parse(before), ast.parse(after)
    old, new = dict(_functions(old_tree)), dict(_functions(new_tree))
    changed_globals = {name for name, _ in _globals(old_tree) ^ _globals(new_tree)}
    edited, affected = [], []
    for name, function in new.items():
        if name not in old:
            continue
        is_private = function.name.startswith("_") and not function.name.endswith("__")
        if is_private and _parameters(function) != _parameters(old[name]):
            continue
        if ast.dump(function) != ast.dump(old[name]):
            edited.append(name)
        elif _names(function) & changed_globals:
            affected.append(name)
    return edited + affected


def _functions(scope: ast.Module | ast.ClassDef) -> Iterator[tuple[str, Function]]:
    """Yield the functions and methods of a module or class, with their qualified names."""
    for node in scope.body:
        if isinstance(node, Function):
            yield node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from ((f"{node.name}.{name}", method) for name, method in _functions(node))


def _globals(module: ast.Module) -> set[tuple[str, str]]:
    """Pair each name that a module assigns with the statement that assigns it."""
    return {
        (name, ast.dump(node))
        for node in module.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
        for name in _names(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    }


def _names(tree: ast.AST) -> set[str]:
    """Return the variables that a piece of code mentions."""
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _parameters(function: Function) -> list[str]:
    """List the names of a function's parameters."""
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]


def _module(path: PurePosixPath) -> str:
    """Return the name under which a source file is imported."""
    dotted = ".".join(path.with_suffix("").parts)
    return dotted.removeprefix("src.").removesuffix(".__init__")


def _is_test(path: PurePosixPath) -> bool:
    """Return whether a file's name or folder marks it as part of the suite."""
    words = {*path.parent.parts, *path.stem.split("_")}
    return bool(words & {"test", "tests", "unittests", "conftest"})


def _paths(project: Path, *arguments: str) -> list[PurePosixPath]:
    """Run a git command that prints paths, each ended by a null byte, and return them."""
    printed = subprocess.check_output(["git", *arguments], cwd=project, text=True)
    return [PurePosixPath(path) for path in printed.split("\0")[:-1]]


def _find(program: str) -> Path:
    """Return where a program on PATH really is."""
    found = shutil.which(program)
    if found is None:
        raise PeerFailed(f"`{program}` is not on PATH")
    return Path(found).resolve()


def _site_packages(program: str) -> Path:
    """Return the packages' folder of the virtual environment that holds a program on PATH."""
    environment = _find(program).parent.parent
    for folder in environment.glob("lib/python*/site-packages"):
        return folder
    raise PeerFailed(f"`{program}` is in {environment}, which is not a virtual environment")
