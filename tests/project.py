"""A workspace as an agent has it: files to edit, the API, and the installed command."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

from physics import Change, Options, Setups, Workspace

PHYSICS = str(Path(sys.executable).with_name("physics"))

SETUPS = [{"xs": []}, {"xs": [9]}, {"xs": [4, 1, 3]}, {"xs": [6, 6, -2, 8, 6]}]
ASCENDING = """\
- id: ascending
  says: The list never goes down.
  holds: all(a <= b for a, b in zip(out, out[1:]))
"""
SAME_ITEMS = """\
- id: same-items
  says: What comes out is what went in.
  holds: sorted(out) == sorted(given["xs"])
"""
RIGHT = 'return sorted(given["xs"])'
DEDUPLICATING = 'return sorted(set(given["xs"]))'


class Project:
    """A folder for one test, with shortcuts for editing its bundle and running physics in it."""

    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def sorting(cls, root):
        """Make a sorter with two claims and four scenarios. Nothing has clicked."""
        project = cls(root)
        project.settings()
        project.claims(ASCENDING, SAME_ITEMS)
        project.body(RIGHT)
        Workspace.init(root)
        project.mint(SETUPS)
        return project

    @property
    def workspace(self):
        return Workspace(self.root, seat="test")

    def write(self, path, text):
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
        return target

    def settings(self, more="", *, entry="sorter:solve"):
        self.write("bundle/bundle.yaml", f"carrier: python\nentry: {entry}\n{dedent(more)}\n")

    def claims(self, *claims):
        self.write("bundle/claims.yaml", "\n".join(map(dedent, claims)))

    def body(self, code, *, before=""):
        """Write the body: `code` is the inside of `solve(given)`, and `before` runs on loading."""
        solve = f"def solve(given):\n{indent(dedent(code), '    ')}\n"
        self.write("bundle/body/sorter.py", f"{dedent(before)}\n{solve}")

    def mint(self, setups, **frame):
        return self.workspace.mint(Setups(setups, **frame))

    def press(self, *candidates, **options):
        (pressed,) = self.workspace.press(*candidates, options=Options(**options))
        return pressed

    def click(self, *candidates, kill=None, message="", **options):
        change = Change(message, kill=kill)
        (clicked,) = self.workspace.click(*candidates, change=change, options=Options(**options))
        return clicked

    def stored(self):
        """Return the path of every file in the five stores."""
        stores = ("scenarios", "graveyard", "residue", "ledger", "stores")
        files = (path for store in stores for path in (self.root / store).rglob("*"))
        return {str(path.relative_to(self.root)) for path in files if path.is_file()}

    def run(self, *arguments, **keywords):
        """Run the installed command here, and return the finished process."""
        command = [PHYSICS, "-C", self.root, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **keywords)

    def json(self, *arguments, exit=0):
        """Run a command with `--json`, assert its exit code, and return what it printed."""
        result = self.run(*arguments, "--json")
        assert result.returncode == exit, result.stdout + result.stderr
        return json.loads(result.stdout)

    def git(self, *arguments, check=True):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *who, "-c", "init.defaultBranch=main", *map(str, arguments)]
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=check)

    def commit(self):
        """Commit every file, in a new repository if there is none."""
        if not (self.root / ".git").exists():
            self.git("init")
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "work")


def citations(result):
    """Return the claim and the class of each delta of a press or a click."""
    pressed = getattr(result, "pressed", result)
    return sorted((delta.cites or "", delta.cls) for delta in pressed.deltas)
