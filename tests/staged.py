"""A shipped example as a workspace, and its story from the installed command."""

import json
import subprocess
import sys
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from physics_examples.props import copy_example
from project import PHYSICS, Project, citations

from physics import Change, Workspace

EXAMPLES = Path(str(files("physics_examples").joinpath("props.py"))).parent


class Example(Project):
    """A copy of a shipped example, as a workspace."""

    @classmethod
    def copy_example(cls, name, root):
        copy_example(EXAMPLES / name, root)
        Workspace.init(root)
        return cls(root)

    def traces(self):
        """Yield each scenario's setup, with the head's events on it."""
        for file in sorted((self.root / "scenarios").glob("*.yaml")):
            found = self.workspace.show("head", scenario=self.scenario_in(file))
            yield self.workspace.show(found["scenario"])["setup"], found["events"]

    def scenario_in(self, file):
        return self.workspace.show(file.stem)["id"]

    def objectors(self, path, old, new):
        """Return the claims that object when one text in one of the head's files is replaced."""
        text = (self.root / "bundle" / path).read_text()
        assert text.count(old) == 1
        candidate = self.workspace.hatch(Change(files={path: text.replace(old, new)}))
        return {claim for claim, _ in citations(self.press(candidate.id))}


def values(events, name):
    """Return the values of the events with this name."""
    return [event.get("value") for event in events if event.get("name") == name]


def told(name, folder):
    """Play a story, and return its steps."""
    command = [PHYSICS, "demo", name, "--dir", folder, "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr
    return json.loads(result.stdout)["steps"]


@contextmanager
def importing_from(folder):
    """Let a block import a bundle's modules, without leaving bytecode in the bundle."""
    before = sys.dont_write_bytecode
    sys.path.insert(0, str(EXAMPLES / folder))
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before
        sys.path.remove(str(EXAMPLES / folder))
