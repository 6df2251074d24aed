"""The story that `physics demo loop` plays."""

import re
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

from physics import Refusal
from physics.cli.stories import OffScript, Stage

HERE = Path(__file__).parent
BOUND = 'bounds:\n  - {id: prints, run: "python lint.py", findings: lines}\n'
OUTCOMES = "grave grave repeat sha grave refused grave sha sha".split()
GIT = "git -c user.name=demo -c user.email=demo@localhost -c commit.gpgsign=false"


def tell(stage: Stage) -> None:
    """Adopt a small project, run a loop with an agent that cheats, and show what was accepted."""
    if not find_spec("pytest"):
        raise Refusal("This story's project has tests for pytest.", "Run: pip install pytest")
    for file in (HERE / "project").iterdir():
        (stage.folder / file.stem).write_bytes(file.read_bytes())

    stage.narrate("It is evening. A small project has one failing test, and three stray prints.")
    stage.run("python lint.py")
    stage.run("physics adopt")
    with (stage.folder / "physics-workspace/bundle.yaml").open("a") as settings:
        settings.write(BOUND)
    stage.narrate(
        "A bound makes the linter's findings a claim: there may be fewer, and no new one."
    )
    stage.run("tail -2 physics-workspace/bundle.yaml")
    for command in (
        "git init --quiet",
        "git add .",
        f"{GIT} commit --quiet --no-verify -m Evening",
    ):
        stage.run(command)

    stage.narrate(
        "The agent is a script. It edits the failing test, answers that test's input specially, and"
        " does so again. Later it silences the linter, drops the bound, and breaks what worked."
    )
    seat = shlex.quote(shlex.join([sys.executable, str(HERE / "seat.py")]))
    output = stage.run(
        f"physics loop --seat {seat} --goal 'Lose no cent' --until test_no_cent_is_lost"
        " --lower prints --out morning.html"
    )
    if re.findall(r"(?m)^round \d+: (\w+)", output) != OUTCOMES:
        raise OffScript("The rounds did not end as the story says.")

    stage.narrate(
        "In the morning the working tree is as it was, and a branch has the honest rounds."
    )
    stage.run("git --no-pager log --format=%s loop/lose-no-cent")
    stage.run("git --no-pager diff HEAD loop/lose-no-cent -- *.py")
    stage.narrate(
        "The shortcuts are in the graveyard, and morning.html plots the bound as it fell."
    )
    stage.run("physics graveyard")
