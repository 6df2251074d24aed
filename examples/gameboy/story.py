"""The story that `physics demo gameboy` plays."""

import re
import shutil
from pathlib import Path

from physics.cli.stories import OffScript, Stage
from physics.core.errors import Refusal
from physics.execution.extras import require_extra

from ..props import Fault, copy_example

LEAP = Fault(
    "leaping",
    "The first cartridge",
    "walls-are-solid",
    "body/game.c",
    "while (cells--) move(dx, dy);",
    "move(cells * dx, cells * dy);",
)


def tell(stage: Stage) -> None:
    """Click a faulty cartridge, find the fault by playing, and click the fix."""
    require_extra("gameboy", "This story", "pyboy", "PIL")
    if not (shutil.which("sdcc") and shutil.which("makebin")):
        raise Refusal("This story needs the compiler sdcc.", "On Debian: sudo apt install sdcc")
    here = Path(__file__).parent
    folder = stage.folder
    copy_example(here, folder)
    shutil.copy(here / "playtest.py", folder)
    shutil.copy(folder / "bundle" / LEAP.path, folder / "fixed.c")
    LEAP.apply_to(folder / "bundle")

    stage.narrate(
        "The body is a game in C, built into a cartridge. Its world is an emulated Game Boy."
        " The game has a fault that none of its first scenarios meets."
    )
    stage.run("physics init")
    stage.run("physics mint --setups setups/walks.yaml --world handheld.Console")
    stage.run("physics mint --setups setups/route.yaml --world handheld.Console --tag route")
    stage.run(f'physics click -m "{LEAP.message}"')

    stage.narrate("A seat plays. It walks up to a wall, pushes, goes back, and tries a dash.")
    recording = re.search(rf"recording (\w+): {LEAP.claim}", stage.run("python playtest.py"))
    if not recording:
        raise OffScript("The playtest found no way through a wall.")
    stage.narrate("That went through the wall. Freeze those inputs, and the cartridge is buried.")
    stage.run(f"physics mint {recording[1]} --tag played")
    stage.run(f'physics click -m "{LEAP.message}"', expect=1)

    stage.narrate("A dash looked only at where it lands. The fix clicks on the same inputs.")
    stage.run(f"diff bundle/{LEAP.path} fixed.c", expect=1)
    stage.run(f"cp fixed.c bundle/{LEAP.path}")
    stage.run('physics click -m "Dash one cell at a time"')
    stage.narrate("In the report, the grave has the frames.")
    stage.run("physics report --out report.html")
