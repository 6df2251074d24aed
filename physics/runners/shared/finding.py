"""Finding a toolchain on this machine."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from physics.core.errors import Refusal

_PARTS = ("bin", "lib", "lib64", "libexec", "include", "ssl", "conf")
"""Of a prefix, which may be someone's home folder."""


def program(name: str) -> str:
    if found := shutil.which(name):
        return os.path.abspath(found)
    cause = f"This project's tests need `{name}`, which is not on the PATH."
    raise Refusal(cause, "Install it, or add its folder to the PATH.")


def asked(words: list[str], folder: Path, variables: Mapping[str, str] | None = None) -> str:
    """What a toolchain says of itself. A version manager picks it by the project's folder."""
    done = subprocess.run(
        [program(words[0]), *words[1:]],
        cwd=folder if folder.is_dir() else "/",
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        cause = f"`{' '.join(words)}` fails:\n{done.stderr.strip()}"
        raise Refusal(cause, "Mend that toolchain.")
    return done.stdout.strip()


def installed_with(executable: str) -> list[str]:
    """All that must be read to run it."""
    real = Path(executable).resolve()
    if real.parent.name != "bin":
        return [str(real)]
    prefix = real.parents[1]
    sysroots = prefix.glob("*-conda-linux-gnu")
    return [*(str(prefix / part) for part in _PARTS), *map(str, sysroots)]


def path_with(*folders: object) -> str:
    """In a worker."""
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])
