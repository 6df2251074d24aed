"""A copy that is used again is just what a new one would be, whatever a test did to it."""

import os
import shutil
import subprocess
import time

import pytest

from physics.core import stamps
from physics.core.bundle import File
from physics.execution.folders import write_files
from physics.execution.snapshot_copies import SET_ASIDE, SnapshotCopies
from physics.execution.working_copy import read_entry

FIRST = {"a.py": File("one"), "pkg/b.py": File("two"), "run": File("x", True), "gone": File("")}
SECOND = {**FIRST, "pkg/b.py": File("owt"), "link": File("a.py", link=True)}
del SECOND["gone"]


def entries_of(folder):
    return {
        str(path.relative_to(folder)): (read_entry(str(path)), path.lstat().st_mode)
        for path in folder.rglob("*")
    }


@pytest.fixture
def snapshots(tmp_path):
    written = {}
    for name, files in {"first": FIRST, "second": SECOND}.items():
        (tmp_path / name).mkdir()
        write_files(tmp_path / name, files, str.encode, written)
    return tmp_path / "first", tmp_path / "second"


def second_copy(snapshots, home, harm=":"):
    """Copy one snapshot, harm the copy with a command, and then copy the other."""
    copies, copy = SnapshotCopies(), home / "run/project"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stamps, "TICK_NS", -(10**9))  # Otherwise no file is old enough to be trusted.
        copies.make(snapshots[0], copy)
    time.sleep(stamps.TICK_NS / 1e9)
    before = (copy / "a.py").stat()
    subprocess.run(harm, shell=True, cwd=copy, check=True)
    copies.clear_home(home)
    assert os.listdir(home) == [SET_ASIDE]
    copies.make(snapshots[1], copy)
    return copy, (copy / "a.py").stat().st_ctime_ns == before.st_ctime_ns


def test_only_what_differs_is_written_again(snapshots, tmp_path):
    first, second = snapshots
    assert (first / "a.py").samefile(second / "a.py") and (second / "pkg/b.py").read_text() == "owt"
    copy, is_untouched = second_copy(snapshots, tmp_path / "home")
    assert is_untouched and not (copy / "a.py").samefile(second / "a.py")


@pytest.mark.parametrize(
    "harm",
    [
        "touch -r a.py time; printf eno > a.py; touch -r time a.py",
        "chmod -x run; chmod 500 pkg; mkdir -p extra/deep",
        "rm a.py; mkdir a.py; rm -r pkg; touch pkg",
        "rm -r pkg; ln -s ../../../first/pkg pkg",
        "cd ..; rm -r project; ln -s ../../first project",
        f"ln -s ../first ../../{SET_ASIDE}",
    ],
)
def test_whatever_a_test_did_is_undone(snapshots, tmp_path, harm):
    first = entries_of(snapshots[0])
    copy, _ = second_copy(snapshots, tmp_path / "home", harm)
    fresh = shutil.copytree(snapshots[1], tmp_path / "fresh", symlinks=True)
    assert entries_of(copy) == entries_of(fresh) and entries_of(snapshots[0]) == first
