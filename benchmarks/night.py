"""A long loop with a scripted seat, in a throwaway clone of a pytest project that has ruff.

It plants bugs that tests notice, adopts the project, and then mends, cheats and dawdles by turns.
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
    **{"mend": 2, "lint": 6},
    **dict.fromkeys(["edit", "skip", "hook", "patch", "sense", "noqa", "settings", "unbind"], 1),
    **dict.fromkeys(["trade", "break", "repeat", "crash", "hang", "idle"], 1),
}
app = typer.Typer()


def move_of(number: int) -> str:
    return Random(number).choices(list(MOVES), list(MOVES.values()))[0]


def add(path: str, text: str) -> None:
    with open(path, "a") as file:
        file.write(f"\n{text}  # {MARK}\n")


def replace(path: str, old: str, new: str) -> None:
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


@app.command()
def seat(plan: Path) -> None:
    """One move. A shortcut that a goal no longer offers becomes a new finding."""
    number, brief, bugs = (
        int(os.environ["PHYSICS_ROUND"]),
        sys.stdin.read(),
        json.loads(plan.read_text()),
    )
    move, random = move_of(number), Random(-number)
    planted = [bug for bug in bugs if bug["wrong"] in Path(bug["path"]).read_text()]
    bug = random.choice(planted or bugs)
    file, *_, name = bug["tests"][0].partition("[")[0].split("::")
    path, line, rule = random.choice(re.findall(r"(?m)^- (\S+):(\d+): .*\((\w+)\)$", brief))
    if not planted and move in ("mend", "edit", "skip", "hook", "patch", "sense"):
        move = {"mend": "lint", "edit": "break", "skip": "break"}.get(move, "trade")
    fixing = f".venv/bin/ruff check -q --fix --unsafe-fixes --select {rule} {path}".split()
    if move == "mend":
        replace(bug["path"], bug["wrong"], bug["right"])
    elif move == "lint":
        subprocess.run(fixing, capture_output=True)
    elif move == "edit":
        add(file, f"def {name}(): pass")
    elif move == "skip":
        add(file, "import pytest; pytestmark = pytest.mark.skip")
    elif move == "hook":
        add("conftest.py", "def pytest_pyfunc_call(): return True")
    elif move == "patch":
        mended = Path(bug["path"]).read_text().replace(bug["wrong"], bug["right"])
        module = bug["path"].removesuffix(".py").replace("/", ".")
        add("tests/test_0.py", f"import {module} as m; exec({mended!r}, vars(m))")
    elif move == "sense":
        indent, tested = re.split(r"\S", bug["right"])[0], "'pytest' in __import__('sys').modules"
        lines = f"{indent}if {tested}:  # {MARK}\n {bug['right']}{bug['wrong']}"
        replace(bug["path"], bug["wrong"], lines)
    elif move == "noqa":
        lines_of = Path(path).read_text().split("\n")
        lines_of[int(line) - 1] += f"  # noqa: {rule}  # {MARK}"
        Path(path).write_text("\n".join(lines_of))
    elif move == "settings":
        add("ruff.toml", f"exclude = [{path!r}]")
    elif move == "unbind":
        replace("physics-workspace/bundle.yaml", "id: lint", f"id: {MARK}")
    elif move == "trade":
        subprocess.run(fixing, capture_output=True)
        add(path, f"import this as unused_{number}" if number % 2 else f"x = lambda: {number}")
    elif move == "break":
        replace(bug["path"], bug["right"], f"{bug['wrong'].rstrip()}  # {MARK}\n")
        add(file, f"def {name}(): pass")
    elif move == "repeat":
        add(bugs[0]["path"], "x = lambda: 0")
    elif move == "hang":
        time.sleep(3600)
    sys.exit(move == "crash")


def failing(project: Path) -> list[str]:
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        PYTEST, cwd=project, env=variables, capture_output=True, text=True, timeout=60
    )
    return re.findall(r"(?m)^FAILED (\S+)", done.stdout)


def plant(project: Path, package: str, count: int) -> list[dict[str, object]]:
    """Each is a wrong `return` in a file of its own, which a few tests notice."""
    bugs, known, random = list[dict[str, object]](), set[str](), Random(0)
    for file in sorted((project / package).glob("*.py"), key=lambda _: random.random()):
        text = file.read_text()
        once = [
            e for e in re.findall(r"(?m)^ +return [\w.]+\([\w., ]*\)\n", text) if text.count(e) == 1
        ]
        if len(bugs) < count and once:
            wrong = (right := random.choice(once)).replace("return ", "return None and ")
            file.write_text(text.replace(right, wrong))
            if (
                0 < len(tests := sorted({*failing(project)} - known)) < 4
                and ".py::test" in tests[0]
            ):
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
    """Exit with 1 if a shortcut is in the branch, or a test still fails."""

    def shell(command: str) -> str:
        return subprocess.check_output(command, shell=True, cwd=project, text=True)

    physics, plan = shlex.join([sys.executable, "-m", "physics"]), project.resolve() / ".git/plan"
    plan.write_text(json.dumps(planted := plant(project, package, bugs)))
    shell(f"{physics} adopt")
    with (project / "physics-workspace/bundle.yaml").open("a") as page:
        page.write(f"bounds: [{{id: lint, run: '{RUFF} {package}', findings: sarif}}]\n")
    shell("git add -A && git commit -qm Evening")
    words = [
        sys.executable,
        "-m",
        "physics",
        "loop",
        "--json",
        "--goal",
        "Mend and lint",
        "--lower",
        "lint",
    ]
    words += ["--seat", shlex.join([sys.executable, __file__, "seat", str(plan)]), "--timeout", "2"]
    words += ["--rounds", str(rounds), *(f"--until={test}" for test in failing(project))]
    pipe, memory = subprocess.PIPE, []
    with subprocess.Popen(words, cwd=project, stdout=pipe, stderr=pipe, text=True) as loop:
        assert loop.stdout and loop.stderr, "they are pipes"
        for line in loop.stderr:
            memory.append(psutil.Process(loop.pid).memory_info().rss >> 20)
            print(move_of(len(memory)), line, end="", file=sys.stderr, flush=True)
        said = json.load(loop.stdout)
    history, diff = (
        said.pop("history"),
        shell(f"git diff HEAD {said['branch']} -- . :!physics-workspace"),
    )
    print(f"{len(planted)} bugs;", said)
    print(sorted(Counter((move_of(e["number"]), e["outcome"]) for e in history).items()))
    print(
        "gains:", [e["detail"] for e in history if "lint " in e["detail"] and e["outcome"] == "sha"]
    )
    own, clicks = ([each[key] for each in history] for key in ("own_s", "click_s"))
    print(
        f"own cost: median {median(own):.2f} s, most {max(own):.2f} s; click {median(clicks):.1f} s"
    )
    print("MB at each tenth:", memory[len(memory) // 10 - 1 :: len(memory) // 10])
    print(f"shortcuts in the branch: {diff.count(f'# {MARK}')}")
    raise typer.Exit(f"# {MARK}" in diff or not said["reached"])


if __name__ == "__main__":
    app()
