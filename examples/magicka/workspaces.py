"""Finding the bundle to judge, and making workspaces of its own to judge it in."""

import shutil
from pathlib import Path

from physics import Refusal, Setups, Workspace

from .bodies import BUNDLE, Body, write_body
from .profiles import Setup


def is_magicka(bundle: Path) -> bool:
    """Say whether a folder is a bundle that holds an engine to a Magicka reference."""
    return all((bundle / part).is_file() for part in ("claims.yaml", "derive/equivalence.py"))


def bundle_to_judge(named: Path | None) -> Path:
    """Return the bundle named; else this workspace's, if it is Magicka; else the shipped one."""
    if named is not None:
        if not is_magicka(named):
            raise Refusal(f"{named} is not a Magicka bundle.", "To make one: magicka bundle --help")
        return named.resolve()
    try:
        working = Workspace().bundle_folder
    except Refusal:
        return BUNDLE
    return working if is_magicka(working) else BUNDLE


def found(folder: Path, bundle: Path, setups: list[Setup], body: Body | None = None) -> Workspace:
    """Make a new workspace of a copy of the bundle, and freeze the setups. Nothing is cached."""
    shutil.copytree(bundle, folder / "bundle", ignore=shutil.ignore_patterns("__pycache__"))
    if body is not None:
        write_body(folder / "bundle", body)
    workspace = Workspace.init(folder, seat="magicka")
    workspace.mint(Setups(setups))
    return workspace
