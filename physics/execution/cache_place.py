"""Where a project's build cache is. This is apart from `build_cache`, so that it loads quickly."""

import os

from blake3 import blake3

QUIET, STANDBY = ".quiet", ".standby"
"""A hook's stamps and a standby's keys lie beside a build cache, with these suffixes."""


def cache_place(project: str) -> str:
    """Return the path of a project's build cache, whether or not it exists."""
    caches = os.environ.get("XDG_CACHE_HOME", "")
    caches = caches if os.path.isabs(caches) else os.path.expanduser("~/.cache")
    name = blake3(os.fsencode(project)).hexdigest(8)
    return f"{os.path.realpath(f'{caches}/physics')}/{name}"
