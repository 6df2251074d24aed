"""What the small stories share: copying an example into place, and faults to bury."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from physics.cli.stories import OffScript, Stage


def copy_example(example: Path, folder: Path) -> None:
    """Copy an example's bundle and its files of setups into a folder."""
    for part in ("bundle", "setups"):
        if (example / part).exists():
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(example / part, folder / part, ignore=ignored)


@dataclass(frozen=True)
class Fault:
    """A mistake in one file of a body, and the one claim that should object to it."""

    name: str
    message: str
    claim: str
    path: str
    old: str
    new: str
    narration: str = ""

    def apply_to(self, bundle: Path) -> None:
        """Write the mistake into a bundle. The text that it replaces must occur exactly once."""
        file = bundle / self.path
        text = file.read_text()
        if text.count(self.old) != 1:
            raise OffScript(f"{self.path} does not have {self.old!r} just once.")
        file.write_text(text.replace(self.old, self.new))

    def bury(self, stage: Stage) -> None:
        """Click a copy of the working bundle with the mistake in it, and require its claim to
        object.
        """
        stage.narrate(self.narration)
        self.apply_to(shutil.copytree(stage.folder / "bundle", stage.folder / self.name))
        stage.run(f"diff bundle/{self.path} {self.name}/{self.path}", expect=1)
        output = stage.run(
            f"physics click --from {self.name} -m {shlex.quote(self.message)}", expect=1
        )
        if f"\n{self.claim} (" not in output:
            raise OffScript(f"{self.claim} did not object to {self.name}.")
