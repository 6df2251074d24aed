"""Keeping a seat from writing the working tree, the record and git's files."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from physics.sandbox import read_only
from physics.sandbox.confine import probe
from physics.sandbox.folders import remove_tree


class Walls:
    def __init__(self, closed: Iterable[Path], scratch: Path) -> None:
        self._closed = sorted({str(folder.resolve()) for folder in closed})
        self._scratch, self._powers = scratch.resolve(), probe()

    @property
    def stand(self) -> bool:
        """Whether this system can confine a seat at all."""
        return bool(self._powers.mounts or self._powers.landlock)

    @contextmanager
    def around(self, number: int) -> Iterator[tuple[list[str], dict[str, str]]]:
        """Yield the words to put before a round's command, and the variables that it needs."""
        prefix = read_only.prefix(self._closed, str(self._scratch), self._powers)
        if self._powers.mounts or not self.stand:
            yield prefix, {}
            return
        # Landlock lets nothing new be made in a folder above a closed one, so those get stand-ins.
        spare, home = self._scratch / f"{number}.spare", Path.home().resolve()
        (spare / "tmp").mkdir(parents=True)
        variables = {"TMPDIR": str(spare / "tmp")}
        try:
            if any(home in Path(folder).parents for folder in self._closed):
                with _standing_in(home, spare / "home"):
                    yield prefix, variables | {"HOME": str(spare / "home")}
            else:
                yield prefix, variables
        finally:
            remove_tree(str(spare))


@contextmanager
def _standing_in(home: Path, stand_in: Path) -> Iterator[None]:
    """Fill a folder with links to all that the home holds, and afterwards bring back what is new.

    Agents save their settings by renaming a new file over the old one, which replaces the link.
    """
    stand_in.mkdir()
    before = {name: _changed_at(home / name) for name in os.listdir(home)}
    for name in before:
        (stand_in / name).symlink_to(home / name)
    yield
    for made in (each for each in stand_in.iterdir() if not each.is_symlink()):
        place = home / made.name
        if _changed_at(place) == before.get(made.name) and not place.is_dir():
            with suppress(OSError):
                if made.is_dir():
                    shutil.copytree(made, place, symlinks=True)
                elif not place.is_symlink():
                    shutil.copy2(made, place)


def _changed_at(path: Path) -> int | None:
    return path.lstat().st_mtime_ns if os.path.lexists(path) else None
