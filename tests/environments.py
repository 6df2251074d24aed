"""Cheap virtual environments to run `physics` in, and what tests of workers share."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import physics

VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
PACKAGES = Path(sysconfig.get_path("purelib"))
NOBODY = 65534
PATIENCE_S = 90

ANY_OUT = """\
- id: answers
  says: There is an answer.
  holds: out is not None
"""

_REFUSE = """\
import errno, pyseccomp
rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
rules.add_rule(pyseccomp.ERRNO(errno.{1}), "{0}")
rules.load()
"""
WEAKENINGS = {
    "no Landlock": _REFUSE.format("landlock_create_ruleset", "ENOSYS"),
    "no mounts": _REFUSE.format("unshare", "EPERM"),
    "no libseccomp": """\
import ctypes.util, sys
ctypes.util.find_library = lambda name: None
sys.modules.pop("pyseccomp", None)
""",
    "old Landlock": """\
import landlockpy, landlockpy._syscall
landlockpy.abi_version = landlockpy._syscall.abi_version = lambda: 2
""",
}
"""Code that makes the interpreter which runs it find a system that can enforce less."""


class Venv:
    def __init__(self, root, python=sys.executable, **options):
        self.root, self.how = Path(root), options
        subprocess.run([python, "-m", "venv", "--without-pip", root], check=True)
        self.site = self.root / "lib" / VERSION / "site-packages"

    @classmethod
    def layered(cls, root, *weakenings):
        """One that has all that the tests' own has, and can be added to."""
        venv = cls(root)
        (venv.site / "base.pth").write_text(f"import site; site.addsitedir({str(PACKAGES)!r})\n")
        if weakenings:
            (venv.site / "weaken.py").write_text("".join(WEAKENINGS[w] for w in weakenings))
            (venv.site / "weaken.pth").write_text("import weaken\n")
        return venv

    @classmethod
    def for_nobody(cls, root):
        """One that root makes for an ordinary user; None if that user can run no such Python."""
        options = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": "/"}
        pythons = (os.path.realpath(sys.executable), f"/usr/bin/{VERSION}")
        if (python := next((p for p in pythons if _starts(p, options)), None)) is None:
            return None
        venv = cls(root, python, **options)
        unused = shutil.ignore_patterns("*physics*", "*.pth", "mypy*", "llvmlite*", "numba*", "pip")
        shutil.copytree(PACKAGES, venv.site, ignore=unused, copy_function=_link, dirs_exist_ok=True)
        shutil.copytree(Path(physics.__file__).parent, venv.site / "physics")
        return venv

    def run(self, project, *arguments):
        command = [self.root / "bin/python", "-P", "-m", "physics", "-C", project.root, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **self.how)

    def json(self, project, *arguments, exit=0):
        result = self.run(project, *arguments, "--json")
        assert result.returncode == exit, result.stdout + result.stderr
        return json.loads(result.stdout)

    def install_by_path(self, folder):
        (self.site / "editable.pth").write_text(f"{folder}\n")

    def install_by_hook(self, name, place):
        """Write what setuptools writes for an editable install of a flat project."""
        info = self.site / f"{name}-1.0.dist-info"
        info.mkdir()
        origin = {"url": place.parent.as_uri(), "dir_info": {"editable": True}}
        (info / "direct_url.json").write_text(json.dumps(origin))
        (info / "top_level.txt").write_text(f"{name}\n")
        finder = f"__editable___{name}_1_0_finder"
        (self.site / f"{finder}.py").write_text(_FINDER.format({name: str(place)}))
        (self.site / f"__editable__.{name}-1.0.pth").write_text(f"import {finder}\n")


_FINDER = """\
import sys
from importlib.util import spec_from_file_location
MAPPING: dict[str, str] = {!r}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


def _starts(python, options):
    try:
        return subprocess.run([python, "-c", "import ctypes"], **options).returncode == 0
    except OSError:
        return False


def _link(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def scenario_of(setup):
    return physics.Setups([setup]).subjects()[0].id


def one_contact(project, venv=None):
    """Press the working bundle on one scenario, expecting no delta, and return its `out`."""
    scenario = scenario_of({"xs": [9]})
    if venv:
        candidate = venv.json(project, "press", "--scenario", scenario)["candidate"]
    else:
        (pressed,) = project.workspace.press(scenarios=[scenario])
        assert pressed.is_settled and not pressed.deltas, pressed.to_json()
        candidate = pressed.candidate.id
    return project.workspace.show(candidate, scenario=scenario)["out"]


def wait_until(condition):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
