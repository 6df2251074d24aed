"""The paths of a workspace's files. They are relative to its root, with forward slashes."""

import re
from pathlib import Path

from physics.core.errors import Malformed, Refusal
from physics.core.ids import is_id

FORMAT = 2
"""An adopted project's record has this format, which is the newest."""
PLAIN_FORMAT = 1
"""Any other workspace has this one, in which every entry and every object is a plain file."""
MARKER = "physics.yaml"
PROJECT_WORKSPACE = "physics-workspace"
"""An adopted project's workspace has this name. No packaging tool takes it for a module."""
PROJECT = ".."
"""This is the path from that workspace to its bundle, which is the project itself."""
LOCAL = ".physics"
STORES = ("scenarios", "graveyard", "residue", "ledger", "stores")
PENDING = "stores/.pending"
"""Running commands stage their files here, since `.physics/` must stay safe to delete."""

is_litter = re.compile(
    r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|__pycache__|.*\.py[co]|.*~|\..*\.sw[a-p]|.*\.sw[op]"
    r"|\.#.*|#.*#|\.git|\.gitkeep|\.idea|\.vscode|\.ipynb_checkpoints|\.(mypy|pytest|ruff)_cache"
    r"|\..*\.kate-swp|.*___jb_(tmp|old)___|\.~lock\..*#|\.nfs[0-9a-f]{16,}|.*:Zone\.Identifier",
    re.DOTALL,
).fullmatch
"""This matches the files that systems, editors and tools leave. They are ignored everywhere."""

is_stored = re.compile(
    r"(scenarios|residue|graveyard|ledger|stores/packs|stores/objects/..)/[0-9a-f]{64}"
    r"(-[0-9a-f]{16})?(\.yaml|\.jsonl|\.zst)?"
).fullmatch
"""This matches the paths that physics could have written."""


def is_in_a_store(path: Path, root: Path) -> bool:
    """Return whether a path, with its links resolved, is inside one of a workspace's stores."""
    return any(path.resolve().is_relative_to(root / name) for name in STORES)


def require_format(found: object, path: str) -> None:
    """Refuse a file whose format is newer than this version of physics reads."""
    if type(found) is int and found > FORMAT:
        raise Refusal(
            f"{path} is of format {found}, and this version of physics reads format {FORMAT}.",
            "Upgrade physics. Nothing was changed.",
        )


def _checked(identity: str) -> str:
    """Return an id unchanged, or raise `Malformed` if it is not one.

    Ids come out of files that anyone can write, and must not become other paths.
    """
    if not (isinstance(identity, str) and is_id(identity)):
        raise Malformed("ledger", f"names {identity!r:.80}, which is not an id")
    return identity


def object_path(identity: str) -> str:
    """Return the path of a stored object."""
    return f"stores/objects/{_checked(identity)[:2]}/{identity}"


def pack_path(identity: str) -> str:
    """Return the path of a pack."""
    return f"stores/packs/{_checked(identity)}.zst"


def ledger_path(identity: str) -> str:
    """Return the path of a ledger file."""
    return f"ledger/{_checked(identity)}.jsonl"


def scenario_path(identity: str) -> str:
    """Return the path of the file that shows one scenario."""
    return f"scenarios/{_checked(identity)}.yaml"


def sheet_path(identity: str) -> str:
    """Return the path of a file that lists many scenarios of a large mint."""
    return f"scenarios/{_checked(identity)}.jsonl"


def residue_path(identity: str) -> str:
    """Return the path of the file that shows a residue item."""
    return f"residue/{_checked(identity)}.yaml"


def grave_path(candidate: str, page: str) -> str:
    """Return the path of a grave.

    It includes the page's hash, since two branches can bury one candidate for different deltas.
    """
    return f"graveyard/{_checked(candidate)}-{_checked(page)[:16]}.yaml"
