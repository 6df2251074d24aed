"""Write an adopted project with a varied record, to be kept in `tests/released/`.

Run `python scripts/released_workspace.py FOLDER` with a folder that does not exist. It prints the
head sha, which goes into `tests/test_released.py`.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from physics import Change, Workspace

SOURCE = "def total(cents, off):\n    return cents - cents * off // 100\n"
TAX = "\n\ndef tax(cents):\n    return cents // 5\n"
TEST = "from prices import {0}\n\n\ndef test_{0}():\n    assert {0}({1}) == {2}\n"


def make(project: Path) -> str | None:
    """Adopt a small project, and return its head after a varied record.

    That has a purge, a grave, a death, a rename and a difference.
    """
    (project / "tests").mkdir(parents=True)
    (project / "pytest.ini").write_text("[pytest]\naddopts = --disable-plugin-autoload\n")
    (project / "prices.py").write_text(SOURCE)
    (project / "tests/test_total.py").write_text(TEST.format("total", "999, 10", 900))
    Workspace.adopt(project, seat="release")
    workspace = Workspace(project, seat="release")

    (project / "prices.py").write_text(SOURCE + TAX)
    (project / "tests/test_tax.py").write_text(TEST.format("tax", 9, 1))
    (project / "keys.py").write_text("KEY = 'not a real key'\n")
    workspace.click(change=Change("Add a tax"))
    workspace.purge(project / "keys.py", why="It held a key")
    (project / "keys.py").unlink()

    (project / "prices.py").write_text(SOURCE)
    (project / "tests/test_tax.py").unlink()
    workspace.click(change=Change("Drop the tax"))
    kill = {"tests/test_tax.py::test_tax": "It is no longer charged"}
    workspace.click(change=Change("Drop the tax", kill=kill))

    loose = TEST.replace("==", ">=")
    (project / "tests/test_total.py").write_text(loose.format("total", "999, 10", 899))
    workspace.click(change=Change("Loosen a test"))
    (project / "prices.py").write_text(SOURCE.replace("total", "owed"))
    (project / "tests/test_total.py").write_text(loose.format("owed", "999, 10", 899))
    workspace.click(change=Change("Rename total"))
    (project / "prices.py").write_text(
        SOURCE.replace("total", "owed").replace("* off", "* abs(off)")
    )
    return workspace.click(change=Change("Ignore the sign of a discount"))[0].sha


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:  # No git repository may be around the project.
        print(make(Path(scratch, "project")))
        caches = shutil.ignore_patterns(".physics", ".pending", "__pycache__")
        shutil.copytree(Path(scratch, "project"), sys.argv[1], ignore=caches)
