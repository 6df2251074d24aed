"""The plugins that a project declares, which pytest loads unasked once it is installed."""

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
AT_THE_TOP = ("pyproject.toml", "setup.cfg", "setup.py")
LISTING = "/entry_points.txt"


def new_plugins(changed: Collection[str], then: Read, now: Read) -> list[str]:
    """Their names. One that has only been renamed, or moved to another module, is not new."""
    paths = [*AT_THE_TOP, *(path for path in changed if path.endswith(LISTING))]
    before, after = _declared(paths, then), _declared(paths, now)
    return sorted(name for name in after.keys() - before if after[name] not in before.values())


def _declared(paths: Iterable[str], read: Read) -> dict[str, str]:
    lines = []
    for path in paths:
        if GROUP.encode() in (data := read(path) or b""):
            with suppress(ValueError, BadIni, AttributeError):
                lines += _lines_in(path, data)
    return dict(re.findall(r"(?m)^\s*([^=\n]*[^=\s])\s*=\s*(\S+)", "\n".join(lines)))


def _lines_in(path: str, data: bytes) -> list[str]:
    """Each holds any number of `name = module`."""
    if path.endswith(".toml"):
        page = tomllib.loads(data.decode("utf-8-sig"))
        poetry = page.get("tool", {}).get("poetry", {})
        groups = page.get("project", {}).get("entry-points", {}), poetry.get("plugins", {})
        return [f"{name}={to}" for each in groups for name, to in each.get(GROUP, {}).items()]
    if path.endswith(".py"):
        dicts = (n for n in ast.walk(parsed(data) or ast.Pass()) if isinstance(n, ast.Dict))
        pairs = (pair for each in dicts for pair in zip(each.keys, each.values, strict=True))
        nodes = (
            n for key, its in pairs if getattr(key, "value", 0) == GROUP for n in ast.walk(its)
        )
        return [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
    parser = ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    vars(parser)["optionxform"] = str  # names keep their case
    parser.read_string(data.decode("utf-8-sig"))
    if parser.has_section(GROUP):
        return [f"{name}={to}" for name, to in parser[GROUP].items()]
    return [parser.get("options.entry_points", GROUP, fallback="") or ""]
