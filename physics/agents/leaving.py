"""The leave command: remove a workspace, its caches, and all that `offer` wrote.

Everything is planned before anything changes, so a refusal leaves every file as it was.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import reduce
from pathlib import Path

from physics.agents.hooks.agents import PRE_COMMIT
from physics.agents.offers.files import added_to, possible_offers
from physics.agents.offers.offer import Offer
from physics.agents.offers.removal import Stripped, strip
from physics.core.encoding import Json
from physics.core.errors import Command, Refusal
from physics.core.storage import layout
from physics.core.storage.git import GitFailed, git, in_repository, top_of
from physics.core.storage.history import has_a_commit
from physics.core.storage.marker import bundle_place
from physics.core.storage.temporary import temporary_folder
from physics.core.words import abbreviate_list, pluralize
from physics.execution.build_cache import build_cache_path, places_of
from physics.execution.folders import remove_tree
from physics.inputs.scaffold import OWN_FILES, merge_by_union, write_git_rules

MOST_VERSIONS = 20
"""This many committed versions of a file are searched for the one that `offer` added to."""

_uses_physics = re.compile(
    r"""\bphysics["' ,]+(-C \S+ )?(hook|mcp|brief|click|check|review)\b|`physics`"""
).search


@dataclass
class Left:
    """What `leave` did, or would do. Paths are relative to the project, but for its build cache."""

    dry_run: bool = False
    removed: list[str] = field(default_factory=list)
    """These files and folders are gone."""
    edited: list[str] = field(default_factory=list)
    """These files lost the lines of physics, and keep their others."""
    kept: dict[str, str] = field(default_factory=dict)
    """This says, by path, why something is left for a person to deal with."""
    unsaved: dict[str, str] = field(default_factory=dict)
    """This says, by path, what is lost that git does not have."""

    def to_json(self) -> Json:
        """Return the result as `--json` prints it."""
        return asdict(self)


def leave(home: Path, root: Path | None, *, dry_run: bool, force: bool) -> Left:
    """Remove physics from the project at `home`, whose workspace is at `root` if it has one.

    With `dry_run`, nothing changes. Without `force`, refuse if anything would be lost that git does
    not have. No link is followed out of the project, and a bundle's own files are never removed.
    """
    plan = _Plan(home, Left(dry_run))
    by_file: dict[str, list[Offer]] = {}
    for offer in possible_offers(home):
        by_file.setdefault(os.path.realpath(home / offer.path), []).append(offer)
    for offers in by_file.values():
        plan.take_out(offers)
    if root:
        plan.remove_workspace(root)
    plan.remove_build_cache()
    if plan.left.unsaved and not (force or dry_run):
        lines = (f"  {path}: {what}" for path, what in plan.left.unsaved.items())
        cause = "\n".join(["Nothing was removed, since git does not have all of it:", *lines])
        force_it = Command("leave", options={"force": True})
        raise Refusal(cause, "Commit that first. Or, to lose it: ", force_it)
    if not dry_run:
        plan.carry_out()
    return plan.left


class _Plan:
    """The files to rewrite and to remove, with the account of them that the user is given."""

    def __init__(self, home: Path, left: Left) -> None:
        """Start an empty plan for the project at `home`, which fills in `left`."""
        self.left = left
        self._home = home
        self._top = top_of(home) if in_repository(home) else home
        self._has_history = in_repository(home) and has_a_commit(home)
        self._contents: dict[Path, bytes] = {}
        self._files: list[Path] = []
        self._folders: list[Path] = []
        self._emptied: set[Path] = set()
        """These folders go if they are empty in the end, as do those around a removed file."""

    def _name(self, path: Path) -> str:
        """Return a path as the user is shown it."""
        return os.path.relpath(path, self._home)

    def take_out(self, offers: Sequence[Offer]) -> None:
        """Plan to take the lines of some offers out of their one file. Note any use that stays."""
        # Of a file and the links to it, the user is told of the file.
        offer = min(offers, key=lambda offer: (self._home / offer.path).is_symlink())
        path = Path(os.path.normpath(self._home / offer.path))
        if not path.is_file():
            return
        real, data = path.resolve(), path.read_bytes()
        text = data.decode(errors="surrogateescape")
        if "physics" not in text:
            return
        if not real.is_relative_to(self._top):
            self.left.kept[offer.path] = "A link leads out of the project, so it is left as it is."
            return
        try:
            stripped, found = _strip_all(text, offers)
        except ValueError as error:
            self.left.kept[offer.path] = f"It cannot be read, so edit it yourself: {error}."
            return
        if _uses_physics(stripped.text):
            self.left.kept[offer.path] = "It still uses physics, in lines that offer did not write."
        if stripped.text == text:
            return
        if stripped.was_edited and self._unsaved_among([real]):
            self.left.unsaved[offer.path] = "the part of physics has edits that are not committed"
        original = self._before_the_offer(real, text, stripped.text, found)
        if original is None and not stripped.text and not path.is_symlink():
            self._files.append(real)
            self.left.removed.append(offer.path)
            if offer.name == PRE_COMMIT and (self._top / ".git/hooks/pre-commit").exists():
                advice = "If pre-commit installed it, and has no more to do: pre-commit uninstall"
                self.left.kept[self._name(self._top / ".git/hooks/pre-commit")] = advice
        else:
            rest = stripped.text if original is None else original
            self._contents[real] = rest.encode(errors="surrogateescape")
            self.left.edited.append(offer.path)

    def _before_the_offer(
        self, path: Path, text: str, stripped: str, offers: Sequence[Offer]
    ) -> str | None:
        """Return the last committed version of a file without the offers, if only they were added.

        Only git knows such things as whether the file's last line had an end, or its empty lists.
        """
        if not self._has_history or path.suffix == ".yml":  # A workflow is never added to.
            return None
        name = path.relative_to(self._top).as_posix()
        log = "--literal-pathspecs", "log", f"-{MOST_VERSIONS}", "--format=%H", "--", name
        with suppress(Refusal, ValueError):
            for commit in git(self._top, *log).split():
                data = os.fsencode(git(self._top, "cat-file", "--filters", f"{commit}:{name}"))
                old = data.decode(errors="surrogateescape")
                if _strip_all(old, offers)[0].text == old:
                    offered = reduce(added_to, offers, data).decode(errors="surrogateescape")
                    is_same = _strip_all(offered, offers)[0].text == stripped
                    return old if is_same or _is_reformatted(text, offered, path) else None
        return None

    def remove_workspace(self, root: Path) -> None:
        """Plan to remove the files that physics keeps in a workspace. Any other file stays."""
        if root.is_symlink():
            self.left.kept[self._name(root)] = "It is a link, so it is left as it is."
            return
        place = bundle_place(root)
        is_a_projects = place == layout.PROJECT
        own = [root / name for name in (OWN_FILES if is_a_projects else [layout.MARKER])]
        record, strangers = [path for path in own if os.path.lexists(path)], []
        caches = [root / layout.LOCAL, root / layout.PENDING]
        for folder in [root] if is_a_projects else [root / name for name in layout.STORES]:
            for path in _files_under(folder, caches):
                if layout.is_litter(path.name) and path.name != ".git":
                    self._files.append(path)
                elif layout.is_stored(path.relative_to(root).as_posix()):
                    record.append(path)
                elif path not in own:
                    strangers.append(path)
        self._emptied.update(root / name for name in layout.STORES)
        # The marker goes last, so that a command that is cut short can be run again.
        self._files += sorted(record, key=lambda path: path.name == layout.MARKER)
        self._folders += [cache for cache in caches if cache.parent.resolve() == cache.parent]
        if unsaved := self._unsaved_among(record, root):
            count = pluralize(len(unsaved), "file of the record is", "files of the record are")
            self.left.unsaved[self._name(root)] = f"{count} not committed"
        if strangers:
            names = abbreviate_list(map(self._name, strangers))
            self.left.kept[self._name(root)] = (
                f"physics did not write these, so they stay: {names}."
            )
        if is_a_projects and not strangers:
            self.left.removed.append(f"{self._name(root)}/")
            return
        if is_a_projects:
            parts = {path.relative_to(root).parts[0] for path in record}
            self.left.removed += [self._name(root / name) for name in sorted(parts)]
            return
        stores = {path.relative_to(root).parts[0] for path in (*record, *caches) if path.exists()}
        self.left.removed += sorted(stores)
        self._take_out_git_rules(root, place)

    def _take_out_git_rules(self, root: Path, place: str) -> None:
        """Plan to take the rules of physics out of the `.gitignore` and `.gitattributes` at `root`.

        A rule counts only under the comment that physics put above it, since the user may have the
        same one.
        """
        with temporary_folder() as folder:
            write_git_rules(folder, place)
            merge_by_union(folder, folder / place / "bundle.yaml")
            rules = {file.name: set(file.read_bytes().splitlines()) for file in folder.iterdir()}
        for name, ours in sorted(rules.items()):
            if (path := root / name).is_symlink() or not path.is_file():
                continue
            lines, is_inside = list[bytes](), False
            for line in (data := path.read_bytes()).splitlines(keepends=True):
                is_ours = bool(line.strip()) and line.rstrip() in ours
                if is_ours and line.startswith(b"#"):
                    is_inside = True
                    if lines and not lines[-1].strip():
                        lines.pop()
                if not (is_inside and is_ours):
                    lines.append(line)
            if not lines:
                self._files.insert(0, path)
                self.left.removed.append(name)
            elif (rest := b"".join(lines)) != data:
                self._contents[path] = rest
                self.left.edited.append(name)

    def remove_build_cache(self) -> None:
        """Plan to remove the builds that were kept for the project, if there are any."""
        if (cache := build_cache_path(str(self._home))).is_dir():
            self._folders += places_of(cache)
            self.left.removed.append(f"{cache}/")

    def _unsaved_among(self, paths: list[Path], folder: Path | None = None) -> list[Path]:
        """Return the files that differ from the last commit's. `folder` holds all of them."""
        if not self._has_history:
            return paths
        where = "--", *map(str, [folder] if folder else paths)
        committed = "ls-tree", "-rz", "--name-only", "HEAD", *where
        changed = "diff", "-z", "--name-only", "--no-renames", "HEAD", *where
        try:
            listed = [
                git(self._top, "--literal-pathspecs", *words) for words in (committed, changed)
            ]
        except GitFailed:
            return paths
        saved = set(listed[0].split("\0")).difference(listed[1].split("\0"))
        return [path for path in paths if path.relative_to(self._top).as_posix() not in saved]

    def carry_out(self) -> None:
        """Rewrite and remove the planned files, and then each folder that this has emptied."""
        for path, data in self._contents.items():
            path.write_bytes(data)
        for path in self._folders:
            if path.is_symlink() or path.is_file():
                path.unlink()
            elif path.exists():
                remove_tree(str(path))
        for path in self._files:
            path.unlink(missing_ok=True)
        above = self._emptied | {
            folder for path in (*self._files, *self._folders) for folder in path.parents
        }
        for folder in sorted(above, reverse=True):
            if folder.is_relative_to(self._top) and not self._home.is_relative_to(folder):
                with suppress(OSError):  # It holds something else.
                    folder.rmdir()


def _strip_all(text: str, offers: Sequence[Offer]) -> tuple[Stripped, list[Offer]]:
    """Return a text without the lines of any of these offers, and then the offers that it had."""
    was_edited, found = False, []
    for offer in offers:
        stripped = strip(text, offer)
        if stripped.text != text:
            found.append(offer)
        text, was_edited = stripped.text, was_edited or stripped.was_edited
    return Stripped(text, was_edited), found


def _is_reformatted(text: str, offered: str, path: Path) -> bool:
    """Return whether a JSON file is `offered` laid out anew, as some releases of `offer` did."""
    if path.suffix != ".json":
        return False
    indent = re.search(r'(?m)^([ \t]+)"', text)
    settings = json.loads(offered.removeprefix("\ufeff"))
    laid_out = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    return text.splitlines() == laid_out.splitlines()


def _files_under(folder: Path, skipped: list[Path]) -> Iterator[Path]:
    """Yield the files and links in a folder, without following a link or entering a skipped one."""
    if folder in skipped:
        return
    if folder.is_symlink() or folder.is_file() or folder.name == ".git":
        yield folder
    elif folder.is_dir():
        for path in folder.iterdir():
            yield from _files_under(path, skipped)
