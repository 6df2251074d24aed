"""A loop's git branch, from which its scratch copies are cloned."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from physics.agents.loop.copies import Copies
from physics.core.bundle import Files
from physics.core.errors import Refusal
from physics.core.state import Entry
from physics.core.storage import layout
from physics.core.storage.branches import Repository, patch_of, uncommitted
from physics.core.storage.history import has_a_commit
from physics.core.storage.store import Store
from physics.execution.folders import empty
from physics.inputs.changes import Folder
from physics.inputs.folders import Snapshot, listing, stored_snapshot, write_folder
from physics.inputs.scaffold import OWN_FILES, merge_by_union
from physics.runners import anchored_pattern

TRAILER = "Physics-Sha"
_BEGUN_AT = "Physics-Begun-At"
"""The trailer of the commit that holds what was uncommitted at a loop's start, and its parent."""
_ATTRIBUTES = ".gitattributes"
_sha_in = re.compile(rf"(?m)^{TRAILER}: (\w+)\n?\Z").search


class Branch(Copies):
    """Each commit has a sha's files, and the record up to then. The rest is the repository's."""

    name: str
    tip: str

    def __init__(self, name: str, working: Folder, root: Path, scratch: Path) -> None:
        super().__init__(working)
        self._git = git = Repository(root)
        self.name, self._root, self._scratch = name, root, scratch
        self._index, self._inside = scratch / "index", working.path.relative_to(git.top)
        self._private: set[str] = set()
        """The paths in the repository of the files that are set apart."""
        git.require_free(name)
        self.base, self._ref = git.commit_of("HEAD"), git.commit_of(f"refs/heads/{name}")
        if self._ref and not _sha_in(git.message_of(self._ref)):
            cause = f"The branch {name} is there already, and no loop made its last commit."
            raise Refusal(cause, "Give --branch a new name.")
        assert self.base is not None, "there is a commit"
        self._begin_at(self._ref if self._ref and not git.has_merged(self._ref) else self.base)

    def require_its_record(self, store: Store) -> None:
        last = _sha_in(self._git.message_of(self.tip))
        if self._is_ours and last and not store.click_of(last[1]):
            cause = f"The branch {self.name} is an earlier loop's, whose record is not here."
            raise Refusal(cause, "Merge it, delete it, or give --branch a new name.")

    def go_on_from(self, sha: str) -> bool:
        for commit in [self.tip, *self._git.tips()]:
            if (last := _sha_in(self._git.message_of(commit))) and last[1] == sha:
                self._begin_at(commit)
                return True
        return False

    def how_to_take(self) -> str:
        """Return a command that merges the branch, and leaves the user's other edits in the tree.

        Git merges over no untracked file, even an equal one, so the record is added first. If the
        branch begins with the user's uncommitted work, HEAD first moves to that commit, unless it
        has moved meanwhile. That changes no file, and only their later edits are then set aside.
        """
        stores = [self._root / name for name in layout.STORES if (self._root / name).exists()]
        record = map(os.path.relpath, [self._root] if self._is_a_project else stores)
        merge = f"git add {shlex.join(record)} && git merge --autostash {shlex.quote(self.name)}"
        head = self._git.commit_of("HEAD")
        if head and (begun := self._git.last_with(f"{_BEGUN_AT}: {head}", self.tip)):
            return f"git update-ref HEAD {begun[:12]} {head[:12]} && git reset -q; {merge}"
        return merge

    def _begin_at(self, commit: str) -> None:
        git, self.tip, self._files = self._git, commit, {}
        self._is_ours = self.tip == self._ref != self.base
        self._submodules = tuple(git.submodules(self.tip))
        self._stored = git.listed(self.tip, self._root)
        git.start_from(self.tip, self._index)
        self._links = git.links(self._index)
        git.check_out(self.tip, self._emptied(), self._hidden())
        with suppress(Refusal):  # it has yet to be committed
            self._files = listing(
                Folder(self._scratch / "tree" / self._inside, "").applied_to(dict)
            )

    def _emptied(self) -> Path:
        (folder := self._scratch / "tree").mkdir(exist_ok=True)
        empty(folder)
        return folder

    def _hidden(self) -> list[str]:
        """A seat sees no scenario's hidden keys by chance, and has no workspace to write in."""
        inside = self._root.relative_to(self._git.top)
        return [anchored_pattern(str(inside / name)) for name in (*layout.STORES, layout.MARKER)]

    def copy(self, files: Files, to: Path, store: Store) -> Folder:
        self._git.check_out(self.tip, to, self._hidden())
        copied = super().copy({p: f for p, f in files.items() if p not in self.apart}, to, store)
        write_folder(copied.path, {self._lying(path): each for path, each in self.apart.items()})
        return copied

    def set_apart(self, start: Entry, store: Store) -> None:
        tracked = self._git.listed(self.tip, self._git.top)
        for path, content in stored_snapshot(start["tree"], store).items():
            place = str(self._inside / self._lying(path))
            is_private = content.blob and place not in tracked
            if (is_private and not self._is_a_link(self._lying(path))) or place.startswith(
                self._submodules
            ):
                self.apart[path] = content
                self._private.add(place)

    def require_whole_submodules(self, folder: Path) -> None:
        for path, content in self.apart.items():
            place, file = self._inside / self._lying(path), folder / self._lying(path)
            is_held = str(place).startswith(self._submodules) and not (
                content.link or content.missing
            )
            if is_held and not (file.is_file() and file.read_bytes() == content.data):
                raise Refusal(
                    f"It changes {place}, and a loop's branch cannot hold a submodule's files."
                )

    def _is_a_link(self, path: str) -> bool:
        if not self._links:
            return False
        place = self._inside / path
        return not self._links.isdisjoint(map(str, (place, *place.parents)))

    def _to_stage(self, paths: Iterable[str]) -> list[str]:
        return [p for p in paths if not (p.startswith(self._submodules) or p in self._private)]

    def exclude(self, paths: Iterable[Path], top: Path) -> None:
        names = [*(str(path.relative_to(top)) for path in paths), *self._private]
        rules = "".join(f"{anchored_pattern(name)}\n" for name in names)
        (top / ".git/info/exclude").write_bytes(self._git.ignore_rules() + os.fsencode(rules))

    @property
    def closed(self) -> list[Path]:
        return list(self._git.places)

    def gather(self, top: Path, commit: str | None) -> list[str]:
        return self._git.add_all(top, commit or self.tip)

    def patch_beside(
        self, changed: list[str], left: Snapshot, given: Files, top: Path, commit: str | None
    ) -> bytes:
        large = {path for path, content in left.items() if content.blob} - self.apart.keys()
        stored = {*left, *given} - {path for path in large if left[path].file != given.get(path)}
        bundles = {str(self._inside / self._lying(path)) for path in stored} - self._links
        root = self._root.relative_to(self._git.top)
        record = [root / name for name in (*layout.STORES, layout.MARKER, layout.LOCAL)]
        others = [
            path
            for path in changed
            if (path not in bundles or (top / path).is_symlink())
            and path not in self._private
            and "__pycache__" not in Path(path).parts
            and not any(map(Path(path).is_relative_to, record))
        ]
        return patch_of(others, commit or self.tip, top)

    def can_take(self, patch: bytes) -> bool:
        return not patch or self._git.apply(patch, self._index, only_check=True)

    def take(self, patch: bytes, message: str, start: Entry, head: Entry, store: Store) -> None:
        self._keep_uncommitted(start, store)
        self._add(head, patch, message, store)

    def catch_up(
        self, start: Entry, clicks: Iterable[Entry], patches: Mapping[str, bytes], store: Store
    ) -> None:
        last, waiting = _sha_in(self._git.message_of(self.tip)), list[Entry]()
        for click in clicks:
            waiting = [] if last and last[1] == click["sha"] else [*waiting, click]
        for click in waiting:
            self._keep_uncommitted(start, store)
            self._add(click, patches.get(click["sha"], b""), click["message"], store)

    def _keep_uncommitted(self, start: Entry, store: Store) -> None:
        """Begin a new branch with the user's own work, so a merge can tell their later edits."""
        if self.tip != self.base:
            return
        dirty = {*uncommitted(self.working.path, self._root)}
        began = store.tree(start["tree"])
        mine = {p for p in {*began, *self._files} if self.working.path / self._lying(p) in dirty}
        files = {p: file for p, file in self._files.items() if p not in mine}
        files |= {p: file for p, file in began.items() if p in mine}
        top = self._emptied()
        (folder := top / self._inside).mkdir(parents=True, exist_ok=True)
        if paths := [str(self._inside / p) for p in self._write_changes(files, folder, store)]:
            self._git.stage(self._to_stage(paths), top, self._index)
            message = f"Work that was uncommitted when the loop began\n\n{_BEGUN_AT}: {self.base}\n"
            # The branch moves only with the next commit, so that it always ends in a sha.
            self.tip, self._files = self._commit([self.tip], message), files

    def _add(self, click: Entry, patch: bytes, message: str, store: Store) -> None:
        if patch and not self._git.apply(patch, self._index):
            cause = f"A round's changes to other files do not apply to {self.name} any more."
            raise Refusal(cause, "Give --branch a new name.")
        self._links = self._git.links(self._index)
        files, top = store.tree(click["tree"]), self._emptied()
        (folder := top / self._inside).mkdir(parents=True, exist_ok=True)
        paths = [str(self._inside / path) for path in self._write_changes(files, folder, store)]
        own = self._root.relative_to(self._git.top)
        if click.fields.get("measured"):
            (top / own).mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                (top / own / _ATTRIBUTES).write_bytes((self._root / _ATTRIBUTES).read_bytes())
            merge_by_union(top / own, folder / self._lying("bundle.yaml"))
            paths.append(str(own / _ATTRIBUTES))
            self._stored.add(_ATTRIBUTES)
        self._git.stage(self._to_stage(paths), top, self._index)
        subject = " ".join(message.replace("\0", "").split()) or "Click"
        self._move_to(self._commit([self.tip], f"{subject}\n\n{TRAILER}: {click['sha']}\n"))
        self._files, self._is_ours = files, True

    def complete(self, store: Store) -> None:
        if self._is_ours and self._unstored():
            self._move_to(self._commit([f"{self.tip}^"], self._git.message_of(self.tip)))

    def _unstored(self) -> set[str]:
        folders = (each for name in layout.STORES for each in os.walk(self._root / name))
        start = len(str(self._root)) + 1
        paths = {f"{here[start:]}/{name}" for here, _, names in folders for name in names}
        own = (name for name in OWN_FILES if name != "bundle.yaml" and (self._root / name).exists())
        return {*filter(layout.is_stored, paths - self._stored), *own} - self._stored

    def _commit(self, parents: list[str], message: str) -> str:
        new, inside = self._unstored(), self._root.relative_to(self._git.top)
        self._git.stage(
            [f"{inside}/{p}".removeprefix("./") for p in new], self._git.top, self._index
        )
        self._stored |= new
        return self._git.commit(self._index, parents, message)

    def _move_to(self, commit: str) -> None:
        self._git.move(self.name, commit, self._ref)
        self.tip = self._ref = commit


def copies_for(name: str, working: Folder, root: Path, scratch: Path) -> Copies:
    if has_a_commit(root):
        return Branch(name, working, root, scratch)
    return Copies(working)
