"""Making a folder a workspace. Nothing that is there already is changed, only added to."""

import re
from pathlib import Path

from physics.core.errors import Command, Refusal
from physics.core.storage import layout
from physics.core.storage.marker import bundle_place
from physics.inputs.folders import read_folder, write_folder

OWN_FILES = (layout.MARKER, "bundle.yaml", ".gitignore", ".gitattributes")
"""A clone needs these at a workspace's top. Only an adopted project has `bundle.yaml` there."""

_STARTER = Path(__file__).with_name("starter")
_NO_CONVERSION = "-text -filter -ident !working-tree-encoding"


def scaffold(root: Path) -> None:
    """Make a folder a workspace, with a starter bundle if it has none, and with rules for git.

    A starter bundle comes with `setups.jsonl`. Refuse a file, a bundle's own folder, and an adopted
    project or its workspace.
    """
    if root.exists() and not root.is_dir():
        raise Refusal(f"{root} is a file.", "Name a folder.")
    if (root / "bundle.yaml").exists() and not (root / layout.MARKER).exists():
        cause = f"{root} is a bundle, and a workspace is the folder around one."
        remedy = "Put it in a folder as bundle/, and run `", Command("init"), "` there."
        raise Refusal(cause, *remedy)
    if (
        root / layout.PROJECT_WORKSPACE / layout.MARKER
    ).exists() or root.resolve().name == layout.PROJECT_WORKSPACE:
        raise Refusal(
            f"{layout.PROJECT_WORKSPACE} is for an adopted project.", "Name another folder."
        )
    root.mkdir(parents=True, exist_ok=True)
    if not (root / layout.MARKER).exists():
        (root / layout.MARKER).write_text(f"format: {layout.PLAIN_FORMAT}\nbundle: bundle\n")
    place = bundle_place(root)
    folder = root / place
    if not folder.is_dir() or all(layout.is_litter(path.name) for path in folder.iterdir()):
        write_folder(folder, read_folder(_STARTER / "bundle", "starter"))
        if not (root / "setups.jsonl").exists():
            (root / "setups.jsonl").write_bytes((_STARTER / "setups.jsonl").read_bytes())
    write_git_rules(root, place)


def write_git_rules(root: Path, bundle: str = layout.PROJECT, *, anew: bool = False) -> None:
    """Add rules to a workspace's `.gitignore` and `.gitattributes`, so that git keeps its files.

    Git then tracks the workspace's own files and every stored one, byte for byte, whatever the
    rules above say. `bundle` is the bundle's folder. The last rule that matches wins, so `anew`
    repeats the rules of `.gitignore` after any that were added since.
    """
    inside = "" if bundle in (".", layout.PROJECT) else "/" + _escape_glob(bundle)
    folders = [f"/{store}" for store in layout.STORES]
    if bundle != layout.PROJECT:
        folders.append(inside)
    _add_lines(
        root / ".gitattributes",
        "# physics hashes these files, so git must keep their bytes.",
        *(f"{folder.replace(' ', '[[:space:]]')}/** {_NO_CONVERSION}" for folder in folders),
        *(["/stores/** -diff linguist-generated"] if bundle == layout.PROJECT else []),
    )
    parts = inside.split("/")
    written = [f"{'/'.join(parts[:end])}/" for end in range(2, len(parts) + 1)]
    written += [f"{inside}/{name}.yaml" for name in ("bundle", "claims", "names")]
    for code in ("body", "derive"):
        written += [f"{inside}/{code}/{rest}" for rest in ("", "**/", "**/*.py")]
    _add_lines(
        root / ".gitignore",
        "# physics: every stored file belongs in git; caches and unfinished commands do not.",
        *(f"!/{name}" for name in OWN_FILES if name != "bundle.yaml"),
        *(f"!{path}" for path in (["/bundle.yaml"] if bundle == layout.PROJECT else written)),
        *(f"!/{store}/" for store in (*layout.STORES, "stores/packs", "stores/objects")),
        *(f"!/{store}/*.yaml" for store in ("scenarios", "graveyard", "residue")),
        "!/ledger/*.jsonl",
        "!/stores/packs/*.zst",
        "!/stores/objects/??/",
        "!/stores/objects/??/[0-9a-f]*[0-9a-f]",
        f"/{layout.LOCAL}/",
        f"/{layout.PENDING}/",
        "__pycache__/",
        anew=anew,
    )


def merge_by_union(root: Path, page: Path) -> None:
    """Add a rule to `.gitattributes` by which a merge keeps both sides' lines of `page`.

    Two branches can then tighten one bound.
    """
    pattern = _escape_glob(str(page.relative_to(root)))
    _add_lines(
        root / ".gitattributes",
        "# Of two limits that a merge leaves on one bound, physics takes the tighter.",
        f"/{pattern.replace(' ', '[[:space:]]')} merge=union",
    )


def _escape_glob(path: str) -> str:
    """Escape the characters of a path that are special in git's patterns."""
    return re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _add_lines(path: Path, *lines: str, anew: bool = False) -> None:
    """Append all the lines to a file if any of them is missing, since their order matters.

    With `anew`, append them unless they are already the file's last lines.
    """
    old = path.read_bytes() if path.exists() else b""
    new = [line.encode() for line in lines]
    if old.splitlines()[-len(new) :] != new and (anew or not set(new) <= set(old.splitlines())):
        with path.open("ab") as file:
            file.write((b"\n" if old else b"") + b"\n".join(new) + b"\n")
