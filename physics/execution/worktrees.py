"""A linked git worktree has the project's files, and nothing that was installed or built."""

from contextlib import suppress
from pathlib import Path


def in_the_main_tree(folder: Path) -> Path | None:
    """Return the same folder in the repository's main working tree, if this is another tree."""
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    if top is None:
        return None
    with suppress(OSError, ValueError):  # In the main tree, .git is a folder.
        own = top / (top / ".git").read_text().removeprefix("gitdir:").strip()
        common = (own / (own / "commondir").read_text().strip()).resolve()
        if common.name == ".git":
            return common.parent / folder.relative_to(top)
    return None


def trees_of(folder: Path) -> list[Path]:
    """Return the folder, followed by its counterpart in the main tree if it has one."""
    return [folder, *filter(None, [in_the_main_tree(folder)])]
