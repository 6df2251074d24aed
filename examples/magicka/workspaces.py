"""Find the bundle to judge and the sha to serve, and make workspaces for them where needed."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from physics import Refusal, Setups, Workspace
from physics.core.encoding import plain
from physics.core.ids import hash_value, short
from physics.inputs.folders import listing, read_folder

from .bodies import BUNDLE, Body, write_body
from .profiles import Setup, profile


def is_magicka(bundle: Path) -> bool:
    """Say whether a folder is a bundle that holds an engine to a Magicka reference."""
    return all((bundle / part).is_file() for part in ("claims.yaml", "derive/equivalence.py"))


def bundle_to_judge(named: Path | None) -> Path:
    """Return the bundle named; else this workspace's, if it is Magicka; else the shipped one."""
    if named is not None:
        if not is_magicka(named):
            raise Refusal(f"{named} is not a Magicka bundle.", "To make one: magicka bundle --help")
        return named.resolve()
    here = enclosing_workspace(Path())
    return here.bundle_folder if here and is_magicka(here.bundle_folder) else BUNDLE


def enclosing_workspace(folder: Path) -> Workspace | None:
    """Return the workspace that contains a folder, or None if there is none.

    A workspace that cannot be read is still returned, and refuses when it is used.
    """
    try:
        return Workspace(folder)
    except Refusal:
        return None


def make_workspace(
    folder: Path, bundle: Path, setups: list[Setup], body: Body | None = None
) -> Workspace:
    """Make a workspace from a copy of the bundle, and mint the setups. Nothing is cached."""
    shutil.copytree(bundle, folder / "bundle", ignore=shutil.ignore_patterns("__pycache__"))
    if body is not None:
        write_body(folder / "bundle", body)
    workspace = Workspace.init(folder, seat="magicka")
    workspace.mint(Setups(setups))
    return workspace


def workspaces_to_serve(notify: Callable[[str], None]) -> list[Workspace]:
    """Return the workspace whose head is served, then others that may hold a replay's engine.

    It is this one, if it is Magicka; else the clone that the package runs from; else one in which
    the shipped bundle has really clicked.
    """
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "magicka"
    here, clone = enclosing_workspace(Path()), enclosing_workspace(BUNDLE)
    nearby = [here] if here and is_magicka(here.bundle_folder) else []
    nearby += [clone] if clone and clone.bundle_folder == BUNDLE.resolve() else []
    served = nearby or [shipped_workspace(data, notify)]
    return [*served, *(Workspace(marker.parent) for marker in data.glob("*/physics.yaml"))]


def shipped_workspace(data: Path, notify: Callable[[str], None]) -> Workspace:
    """Return a workspace in which the shipped bundle has clicked, making it on first use.

    A wheel has no stores, so its bundle is clicked on the `tiny` profile. Each version of the
    bundle gets its own folder under `data`.
    """
    home = data / short(hash_value("object", plain(listing(read_folder(BUNDLE, "bundle")))))
    if not home.exists():
        notify(f"clicking the shipped engine on the tiny profile, once, in {home}")
        data.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=data) as scratch:
            workspace = make_workspace(Path(scratch, "new"), BUNDLE, profile("tiny").setups)
            if workspace.click()[0].sha is None:
                hint = "To see why: magicka gates --profile tiny --out reports"
                raise Refusal("The shipped engine does not click on this machine.", hint)
            try:
                workspace.root.rename(home)
            except OSError:
                if not home.exists():  # if it does, another server was quicker
                    raise
    return Workspace(home)
