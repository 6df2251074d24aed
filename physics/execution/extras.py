"""Check that an optional dependency is installed, and tell the user how to install it."""

import json
import shlex
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

from physics.core.errors import Refusal

DISTRIBUTION = "physics-ratchet"


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Refuse, with the command that installs the extra, if a feature's modules are missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        cause = f"{feature} needs {', '.join(missing)}, from the extra `{extra}`."
        raise Refusal(cause, f"To install it: {install_command(extra)}")


def install_command(extra: str) -> str:
    """Return the shell command that adds an extra to this installation of physics.

    The package is in no index, so the command names the place that it came from (PEP 610).
    """
    from importlib.metadata import distributions

    recorded = (dist.read_text("direct_url.json") for dist in distributions(name=DISTRIBUTION))
    origin = json.loads(next(filter(None, recorded), "{}"))
    if not (url := origin.get("url")):
        return f"pip install '.[{extra}]'  # in a clone of physics"
    if vcs := origin.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    elif url.startswith("file:"):
        editable = ["-e"] if origin.get("dir_info", {}).get("editable") else []
        return shlex.join(["pip", "install", *editable, f"{unquote(urlsplit(url).path)}[{extra}]"])
    return shlex.join(["pip", "install", f"{DISTRIBUTION}[{extra}] @ {url}"])
