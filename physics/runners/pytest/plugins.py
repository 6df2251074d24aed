"""Finds the pytest plugins that a project declares, which load by themselves once installed."""

import ast
import re
import tomllib
from collections.abc import Collection, Iterable
from configparser import ConfigParser
from configparser import Error as BadIni
from contextlib import suppress

from physics.runners.pytest.statements import parsed
from physics.runners.versions import Read

GROUP = "pytest11"
ENTRY_POINTS_FILE = "/entry_points.txt"


def new_plugins(changed: Collection[str], then: Read, now: Read) -> list[str]:
    """Return the names of the plugins that the project declares now and did not before.

    A plugin that has only been renamed, or only moved to another module, is not new.
    """
    paths = [
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
        *(path for path in changed if path.endswith(ENTRY_POINTS_FILE)),
    ]
    before, after = _declared_plugins(paths, then), _declared_plugins(paths, now)
    return sorted(name for name in after.keys() - before if after[name] not in before.values())


def _declared_plugins(paths: Iterable[str], read: Read) -> dict[str, str]:
    """Map the name of each plugin that these manifests declare to its module."""
    lines = []
    for path in paths:
        if GROUP.encode() in (data := read(path) or b""):
            with suppress(ValueError, BadIni, AttributeError):
                lines += _declarations_in(path, data)
    return dict(re.findall(r"(?m)^\s*([^=\n]*[^=\s])\s*=\s*(\S+)", "\n".join(lines)))


def _declarations_in(path: str, data: bytes) -> list[str]:
    """Return a manifest's plugin declarations, as texts with one `name = module` on each line."""
    if path.endswith(".toml"):
        return _declarations_in_toml(data)
    if path.endswith(".py"):
        return _declarations_in_python(data)
    return _declarations_in_ini(data)


def _declarations_in_toml(data: bytes) -> list[str]:
    """Return the plugins in a pyproject.toml, from the standard table and from Poetry's."""
    pyproject = tomllib.loads(data.decode("utf-8-sig"))
    standard = pyproject.get("project", {}).get("entry-points", {})
    poetry = pyproject.get("tool", {}).get("poetry", {}).get("plugins", {})
    plugins = [*standard.get(GROUP, {}).items(), *poetry.get(GROUP, {}).items()]
    return [f"{name}={module}" for name, module in plugins]


def _declarations_in_python(data: bytes) -> list[str]:
    """Return the constants under the key `pytest11` of any dictionary in a setup.py."""
    found: list[str] = []
    for node in ast.walk(parsed(data) or ast.Pass()):
        if not isinstance(node, ast.Dict):
            continue
        for key, value in zip(node.keys, node.values, strict=True):
            if getattr(key, "value", None) == GROUP:
                found += [str(n.value) for n in ast.walk(value) if isinstance(n, ast.Constant)]
    return found


def _declarations_in_ini(data: bytes) -> list[str]:
    """Return the plugins in an entry_points.txt or a setup.cfg."""
    parser = ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    vars(parser)["optionxform"] = str  # This makes names keep their case.
    parser.read_string(data.decode("utf-8-sig"))
    if parser.has_section(GROUP):
        return [f"{name}={module}" for name, module in parser[GROUP].items()]
    return [parser.get("options.entry_points", GROUP, fallback="") or ""]
