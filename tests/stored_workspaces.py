"""The workspaces that earlier releases wrote. Tests use copies, and never edit the originals."""

import shutil
from pathlib import Path

from project import Project

RELEASED = Path(__file__).with_name("released")


def copy_of(name, folder):
    (stored,) = RELEASED.glob(f"format-*/{name}")
    return Project(shutil.copytree(stored, Path(folder, name)))
