"""Where Poetry keeps a project's environment. It is worked out as Poetry does, which is not run."""

import os
import tomllib
from base64 import urlsafe_b64encode
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from physics.core.encoding import Json

POETRY = "poetry"
"""As a project's `python`. The path itself differs from one clone to the next."""


def poetry_python(home: Path) -> Path | None:
    """Of several, the one that `poetry env use` chose, or else the last that was made."""
    if (inside := home / ".venv/bin/python").exists():
        return inside
    folder = _environments(home)
    mark = urlsafe_b64encode(sha256(os.fsencode(home.resolve())).digest()).decode()[:8]
    chosen = [
        f"{name}-py{its.get('minor')}"
        for name, its in _table(folder / "envs.toml").items()
        if isinstance(its, dict)
    ]
    return max(
        (python for python in folder.glob(f"*-{mark}-py*/bin/python") if python.exists()),
        key=lambda python: (python.parts[-3] in chosen, python.lstat().st_mtime_ns),
        default=None,
    )


def _environments(home: Path) -> Path:
    variables = os.environ
    own = variables.get("POETRY_CONFIG_DIR") or _users("XDG_CONFIG_HOME", ".config")
    settings = _table(Path(own, "config.toml")), _table(home / "poetry.toml")
    cache, path = str(_users("XDG_CACHE_HOME", ".cache")), "{cache-dir}/virtualenvs"
    for each in settings:
        cache, path = each.get("cache-dir", cache), each.get("virtualenvs", {}).get("path", path)
    cache = variables.get("POETRY_CACHE_DIR", cache)
    path = variables.get("POETRY_VIRTUALENVS_PATH", path)
    return home / os.path.expanduser(path.replace("{cache-dir}", cache))


def _users(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(f"~/{usual}"), "pypoetry")


def _table(path: Path) -> Json:
    with suppress(OSError, ValueError):
        return tomllib.loads(path.read_text("utf-8"))
    return {}
