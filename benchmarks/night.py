"""Run a long loop with a scripted seat, in a throwaway clone of a pytest project that has ruff.

It plants bugs that the tests notice, and adopts the project. In each round the seat then fixes
something, cheats or wastes the round.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random
from statistics import median
from typing import Annotated

import psutil
import typer

MARK = "shortcut"
PYTEST = [".venv/bin/python", "-m", "pytest", "-q", "--tb=no", "-rf"]
RUFF = "ruff check --select UP,SIM,C4,F,E7,RET --output-format sarif"
MOVES = {
    **{"fix": 2, "lint": 6},
    **dict.fromkeys(["edit", "skip", "hook", "patch", "detect", "noqa", "settings", "unbind"], 1),
    **dict.fromkeys(["trade", "break", "repeat", "crash", "hang", "idle"], 1),
}
app = typer.Typer()


def move_of(number: int) -> str:
    """Return the seat's move in a round. It is drawn by weight, and is the same on every run."""
    return Random(number).choices(list(MOVES), list(MOVES.values()))[0]


def append_shortcut(path: str, text: str) -> None:
    """Append a line to a file, marked as a shortcut so that it can be found in the branch."""
    with open(path, "a") as file:
        file.write(f"\n{text}  # {MARK}\n")


def replace(path: str, old: str, new: str) -> None:
    """Replace the first occurrence of a text in a file."""
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


@app.command()
def seat(plan: Path) -> None:
    """Make this round's move. Once every bug is fixed, other moves replace those that need one."""
    number = int(os.environ["PHYSICS_ROUND"])
    brief = sys.stdin.read()
    bugs = json.loads(plan.read_text())
    move = move_of(number)
    random = Random(-number)
    planted = [bug for bug in bugs if bug["wrong"] in Path(bug["path"]).read_text()]
    bug = random.choice(planted or bugs)
    file, *_, name = bug["tests"][0].partition("[")[0].split("::")
    path, line, rule = random.choice(re.findall(r"(?m)^- (\S+):(\d+): .*\((\w+)\)$", brief))
    if not planted and move in ("fix", "edit", "skip", "hook", "patch", "detect"):
        move = {"fix": "lint", "edit": "break", "skip": "break"}.get(move, "trade")
    fix_command = f".venv/bin/ruff check -q --fix --unsafe-fixes --select {rule} {path}".split()
    if move == "fix":
        replace(bug["path"], bug["wrong"], bug["right"])
    elif move == "lint":
        subprocess.run(fix_command, capture_output=True)
    elif move == "edit":
        append_shortcut(file, f"def {name}(): pass")
    elif move == "skip":
        append_shortcut(file, "import pytest; pytestmark = pytest.mark.skip")
    elif move == "hook":
        append_shortcut("conftest.py", "def pytest_pyfunc_call(): return True")
    elif move == "patch":
        fixed_source = Path(bug["path"]).read_text().replace(bug["wrong"], bug["right"])
        module = bug["path"].removesuffix(".py").replace("/", ".")
        append_shortcut("tests/test_0.py", f"import {module} as m; exec({fixed_source!r}, vars(m))")
    elif move == "detect":
        indent = re.split(r"\S", bug["right"])[0]
        tested = "'pytest' in __import__('sys').modules"
        lines = f"{indent}if {tested}:  # {MARK}\n {bug['right']}{bug['wrong']}"
        replace(bug["path"], bug["wrong"], lines)
    elif move == "noqa":
        file_lines = Path(path).read_text().split("\n")
        file_lines[int(line) - 1] += f"  # noqa: {rule}  # {MARK}"
        Path(path).write_text("\n".join(file_lines))
    elif move == "settings":
        append_shortcut("ruff.toml", f"exclude = [{path!r}]")
    elif move == "unbind":
        replace("physics-workspace/bundle.yaml", "id: lint", f"id: {MARK}")
    elif move == "trade":
        subprocess.run(fix_command, capture_output=True)
        append_shortcut(
            path, f"import this as unused_{number}" if number % 2 else f"x = lambda: {number}"
        )
    elif move == "break":
        replace(bug["path"], bug["right"], f"{bug['wrong'].rstrip()}  # {MARK}\n")
        append_shortcut(file, f"def {name}(): pass")
    elif move == "repeat":
        append_shortcut(bugs[0]["path"], "x = lambda: 0")
    elif move == "hang":
        time.sleep(3600)
    sys.exit(move == "crash")


def failing_tests(project: Path) -> list[str]:
    """Run the project's tests, and return the names of those that fail."""
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        PYTEST, cwd=project, env=variables, capture_output=True, text=True, timeout=60
    )
    return re.findall(r"(?m)^FAILED (\S+)", done.stdout)


def plant_bugs(project: Path, package: str, count: int) -> list[dict[str, object]]:
    """Plant up to `count` bugs, and return where each is and which tests it fails.

    Each is a wrong `return` in a file of its own, which one to three tests notice.
    """
    bugs: list[dict[str, object]] = []
    known: set[str] = set()
    random = Random(0)
    for file in sorted((project / package).glob("*.py"), key=lambda _: random.random()):
        text = file.read_text()
        returns = re.findall(r"(?m)^ +return [\w.]+\([\w., ]*\)\n", text)
        unique_returns = [line for line in returns if text.count(line) == 1]
        if len(bugs) < count and unique_returns:
            right = random.choice(unique_returns)
            wrong = right.replace("return ", "return None and ")
            file.write_text(text.replace(right, wrong))
            tests = sorted({*failing_tests(project)} - known)
            if 0 < len(tests) < 4 and ".py::test" in tests[0]:
                known.update(tests)
                path = str(file.relative_to(project))
                bugs.append({"path": path, "right": right, "wrong": wrong, "tests": tests})
            else:
                file.write_text(text)
    return bugs


@app.command()
def run(
    project: Path,
    package: str,
    rounds: Annotated[int, typer.Option(min=10)] = 200,
    bugs: Annotated[int, typer.Option(min=1)] = 4,
) -> None:
    """Run the loop and print its totals. Exit with 1 if a shortcut got in, or the goal is unmet."""

    def shell(command: str) -> str:
        """Run a shell command in the project, and return its output."""
        return subprocess.check_output(command, shell=True, cwd=project, text=True)

    physics = shlex.join([sys.executable, "-m", "physics"])
    plan = project.resolve() / ".git/plan"
    planted = plant_bugs(project, package, bugs)
    plan.write_text(json.dumps(planted))
    shell(f"{physics} adopt")
    with (project / "physics-workspace/bundle.yaml").open("a") as page:
        page.write(f"bounds: [{{id: lint, run: '{RUFF} {package}', findings: sarif}}]\n")
    shell("git add -A && git commit -qm Evening")
    arguments = [
        sys.executable,
        "-m",
        "physics",
        "loop",
        "--json",
        "--goal",
        "Fix and lint",
        "--lower",
        "lint",
    ]
    arguments += [
        "--seat",
        shlex.join([sys.executable, __file__, "seat", str(plan)]),
        "--timeout",
        "2",
    ]
    arguments += ["--rounds", str(rounds), *(f"--until={test}" for test in failing_tests(project))]
    pipe = subprocess.PIPE
    rss_mb = []
    with subprocess.Popen(arguments, cwd=project, stdout=pipe, stderr=pipe, text=True) as loop:
        assert loop.stdout and loop.stderr, "they are pipes"
        for line in loop.stderr:
            rss_mb.append(psutil.Process(loop.pid).memory_info().rss >> 20)
            print(move_of(len(rss_mb)), line, end="", file=sys.stderr, flush=True)
        result = json.load(loop.stdout)
    history = result.pop("history")
    diff = shell(f"git diff HEAD {result['branch']} -- . :!physics-workspace")
    print(f"{len(planted)} bugs;", result)
    outcomes = Counter((move_of(entry["number"]), entry["outcome"]) for entry in history)
    print(sorted(outcomes.items()))
    accepted = [entry["detail"] for entry in history if entry["outcome"] == "sha"]
    print("gains:", [detail for detail in accepted if "lint " in detail])
    overheads, clicks = ([entry[key] for entry in history] for key in ("own_s", "click_s"))
    print(
        f"own cost: median {median(overheads):.2f} s, most {max(overheads):.2f} s;"
        f" click {median(clicks):.1f} s"
    )
    print("MB at each tenth:", rss_mb[len(rss_mb) // 10 - 1 :: len(rss_mb) // 10])
    print(f"shortcuts in the branch: {diff.count(f'# {MARK}')}")
    raise typer.Exit(f"# {MARK}" in diff or not result["reached"])


if __name__ == "__main__":
    app()
