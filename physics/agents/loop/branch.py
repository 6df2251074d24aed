"""Keep a loop's git branch, from which its scratch copies are checked out."""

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
from physics.execution.folders import empty_folder
from physics.inputs.changes import Folder
from physics.inputs.folders import Snapshot, listing, stored_snapshot, write_folder
from physics.inputs.scaffold import OWN_FILES, merge_by_union
from physics.runners import anchored_pattern

TRAILER = "Physics-Sha"
_BEGUN_AT = "Physics-Begun-At"
"""This trailer marks the commit of the user's uncommitted work, and names its parent."""
_ATTRIBUTES = ".gitattributes"
_sha_in = re.compile(rf"(?m)^{TRAILER}: (\w+)\n?\Z").search


class Branch(Copies):
    """Makes copies of the whole repository, and commits each sha to a branch.

    Each commit has a sha's files and the record up to then. Other files are the repository's own.
    """

    name: str
    tip: str

    def __init__(self, name: str, working: Folder, root: Path, scratch: Path) -> None:
        """Start from the branch `name` if it has unmerged work, and otherwise from HEAD.

        That commit is checked out under `scratch`, and the branch is not made or moved yet. Refuse
        a branch that is checked out, or whose last commit no loop made. `root` is the workspace's
        folder.
        """
        super().__init__(working)
        self._git = git = Repository(root)
        self.name = name
        self._root = root
        self._scratch = scratch
        self._index = scratch / "index"
        self._inside = working.path.relative_to(git.top)
        self._private: set[str] = set()
        """These are the paths of the private files, from the repository's top."""
        git.require_free(name)
        self.base = git.commit_of("HEAD")
        self._ref = git.commit_of(f"refs/heads/{name}")
        if self._ref and not _sha_in(git.message_of(self._ref)):
            cause = f"The branch {name} is there already, and no loop made its last commit."
            raise Refusal(cause, "Give --branch a new name.")
        assert self.base is not None, "there is a commit"
        self._begin_at(self._ref if self._ref and not git.has_merged(self._ref) else self.base)

    def require_branch_record(self, store: Store) -> None:
        """Refuse an earlier loop's branch whose last sha is not in this record."""
        last = _sha_in(self._git.message_of(self.tip))
        if self._has_loop_commits and last and not store.click_of(last[1]):
            cause = f"The branch {self.name} is an earlier loop's, whose record is not here."
            raise Refusal(cause, "Merge it, delete it, or give --branch a new name.")

    def resume_from(self, sha: str) -> bool:
        """Start from whichever branch ends in this sha, and return whether there is one."""
        for commit in [self.tip, *self._git.tips()]:
            if (last := _sha_in(self._git.message_of(commit))) and last[1] == sha:
                self._begin_at(commit)
                return True
        return False

    def merge_command(self) -> str:
        """Return a command that merges the branch, and leaves the user's other edits in the tree.

        Git merges over no untracked file, even an equal one, so the record is added first. If the
        branch begins with the user's uncommitted work, HEAD first moves to that commit, unless it
        has moved meanwhile. That changes no file, and only their later edits are then set aside.
        """
        stores = [self._root / name for name in layout.STORES if (self._root / name).exists()]
        record = map(os.path.relpath, [self._root] if self._is_a_project else stores)
        merge = f"git add {shlex.join(record)} && git merge --autostash {shlex.quote(self.name)}"
        head = self._git.commit_of("HEAD")
        if head and (begun := self._git.last_commit_with(f"{_BEGUN_AT}: {head}", self.tip)):
            return f"git update-ref HEAD {begun[:12]} {head[:12]} && git reset -q; {merge}"
        return merge

    def _begin_at(self, commit: str) -> None:
        """Make a commit the tip, and read its files, links and submodules."""
        git = self._git
        self.tip = commit
        self._files = {}
        self._has_loop_commits = self.tip == self._ref != self.base
        self._submodules = tuple(git.submodules(self.tip))
        self._committed_records = git.files_under(self.tip, self._root)
        git.read_tree(self.tip, self._index)
        self._links = git.links(self._index)
        git.check_out(self.tip, self._empty_scratch_tree(), self._hidden_patterns())
        with suppress(Refusal):  # The bundle may not be committed yet.
            self._files = listing(
                Folder(self._scratch / "tree" / self._inside, "").applied_to(dict)
            )

    def _empty_scratch_tree(self) -> Path:
        """Return the scratch folder for building commits, emptied."""
        (folder := self._scratch / "tree").mkdir(exist_ok=True)
        empty_folder(folder)
        return folder

    def _hidden_patterns(self) -> list[str]:
        """Return patterns for the record, which copies leave out.

        So an agent sees no scenario's hidden keys by chance, and has no workspace to write in.
        """
        inside = self._root.relative_to(self._git.top)
        return [anchored_pattern(str(inside / name)) for name in (*layout.STORES, layout.MARKER)]

    def copy(self, files: Files, to: Path, store: Store) -> Folder:
        """Check out the tip into `to`, with these files of the bundle and the private files."""
        self._git.check_out(self.tip, to, self._hidden_patterns())
        copied = super().copy(
            {p: f for p, f in files.items() if p not in self.private_files}, to, store
        )
        write_folder(
            copied.path,
            {self._path_on_disk(path): content for path, content in self.private_files.items()},
        )
        return copied

    def find_private_files(self, start: Entry, store: Store) -> None:
        """Fill `private_files` with the untracked data and submodule files of a click."""
        tracked = self._git.files_under(self.tip, self._git.top)
        for path, content in stored_snapshot(start["tree"], store).items():
            place = str(self._inside / self._path_on_disk(path))
            is_untracked = content.blob and place not in tracked
            is_untracked_data = is_untracked and not self._is_a_link(self._path_on_disk(path))
            if is_untracked_data or place.startswith(self._submodules):
                self.private_files[path] = content
                self._private.add(place)

    def require_unchanged_submodules(self, folder: Path) -> None:
        """Refuse a copy in which a submodule's file was changed or removed."""
        for path, content in self.private_files.items():
            place = self._inside / self._path_on_disk(path)
            file = folder / self._path_on_disk(path)
            if content.link or content.missing or not str(place).startswith(self._submodules):
                continue
            if not (file.is_file() and file.read_bytes() == content.data):
                raise Refusal(
                    f"It changes {place}, and a loop's branch cannot hold a submodule's files."
                )

    def _is_a_link(self, path: str) -> bool:
        """Return whether git has a link at this path of the bundle, or at a folder above it."""
        if not self._links:
            return False
        place = self._inside / path
        return not self._links.isdisjoint(map(str, (place, *place.parents)))

    def _without_private(self, paths: Iterable[str]) -> list[str]:
        """Return the paths that a commit may hold: those neither private nor in a submodule."""
        return [p for p in paths if not (p.startswith(self._submodules) or p in self._private)]

    def exclude(self, paths: Iterable[Path], top: Path) -> None:
        """Make git ignore these paths in a copy, with the private files and the user's rules."""
        names = [*(str(path.relative_to(top)) for path in paths), *self._private]
        rules = "".join(f"{anchored_pattern(name)}\n" for name in names)
        (top / ".git/info/exclude").write_bytes(self._git.ignore_rules() + os.fsencode(rules))

    @property
    def read_only_folders(self) -> list[Path]:
        """Return the repository's own folders, which no agent may write."""
        return list(self._git.places)

    def stage_changes(self, top: Path, commit: str | None) -> list[str]:
        """Add a copy's new files to its index, and return the paths that differ from its commit."""
        return self._git.add_all(top, commit or self.tip)

    def patch_outside_bundle(
        self, changed: list[str], left: Snapshot, given: Files, top: Path, commit: str | None
    ) -> bytes:
        """Return a patch of the changed files that a click does not store, apart from the record.

        `given` is the bundle that the agent started with, and `left` the one that it ended with.
        """
        large = {path for path, content in left.items() if content.blob} - self.private_files.keys()
        stored = {*left, *given} - {path for path in large if left[path].file != given.get(path)}
        in_bundle = {str(self._inside / self._path_on_disk(path)) for path in stored} - self._links
        root = self._root.relative_to(self._git.top)
        record = [root / name for name in (*layout.STORES, layout.MARKER, layout.LOCAL)]
        others = [
            path
            for path in changed
            if (path not in in_bundle or (top / path).is_symlink())
            and path not in self._private
            and "__pycache__" not in Path(path).parts
            and not any(map(Path(path).is_relative_to, record))
        ]
        return patch_of(others, commit or self.tip, top)

    def can_apply(self, patch: bytes) -> bool:
        """Return whether a patch applies to the tip."""
        return not patch or self._git.apply(patch, self._index, only_check=True)

    def commit_patch(
        self, patch: bytes, message: str, start: Entry, head: Entry, store: Store
    ) -> None:
        """Commit a patch on top of the tip, under the sha of `head`."""
        self._commit_users_work(start, store)
        self._commit_click(head, patch, message, store)

    def commit_clicks(
        self, start: Entry, clicks: Iterable[Entry], patches: Mapping[str, bytes], store: Store
    ) -> None:
        """Commit each of the clicks that comes after the tip's sha, with its patch."""
        last = _sha_in(self._git.message_of(self.tip))
        waiting: list[Entry] = []
        for click in clicks:
            waiting = [] if last and last[1] == click["sha"] else [*waiting, click]
        for click in waiting:
            self._commit_users_work(start, store)
            self._commit_click(click, patches.get(click["sha"], b""), click["message"], store)

    def _commit_users_work(self, start: Entry, store: Store) -> None:
        """Begin a new branch with the user's own work, so a merge can tell their later edits."""
        if self.tip != self.base:
            return
        dirty = {*uncommitted(self.working.path, self._root)}
        began = store.tree(start["tree"])
        edited = {
            p for p in {*began, *self._files} if self.working.path / self._path_on_disk(p) in dirty
        }
        files = {p: file for p, file in self._files.items() if p not in edited}
        files |= {p: file for p, file in began.items() if p in edited}
        top = self._empty_scratch_tree()
        folder = top / self._inside
        folder.mkdir(parents=True, exist_ok=True)
        if paths := [str(self._inside / p) for p in self._write_changes(files, folder, store)]:
            self._git.stage(self._without_private(paths), top, self._index)
            message = f"Work that was uncommitted when the loop began\n\n{_BEGUN_AT}: {self.base}\n"
            # The branch moves only with the next commit, so that it always ends in a sha.
            self.tip, self._files = self._commit([self.tip], message), files

    def _commit_click(self, click: Entry, patch: bytes, message: str, store: Store) -> None:
        """Commit a click's files and a patch of other files, and move the branch there."""
        if patch and not self._git.apply(patch, self._index):
            cause = f"A round's changes to other files do not apply to {self.name} any more."
            raise Refusal(cause, "Give --branch a new name.")
        self._links = self._git.links(self._index)
        files = store.tree(click["tree"])
        top = self._empty_scratch_tree()
        folder = top / self._inside
        folder.mkdir(parents=True, exist_ok=True)
        paths = [str(self._inside / path) for path in self._write_changes(files, folder, store)]
        own = self._root.relative_to(self._git.top)
        if click.fields.get("measured"):
            (top / own).mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                (top / own / _ATTRIBUTES).write_bytes((self._root / _ATTRIBUTES).read_bytes())
            merge_by_union(top / own, folder / self._path_on_disk("bundle.yaml"))
            paths.append(str(own / _ATTRIBUTES))
            self._committed_records.add(_ATTRIBUTES)
        self._git.stage(self._without_private(paths), top, self._index)
        subject = " ".join(message.replace("\0", "").split()) or "Click"
        self._move_to(self._commit([self.tip], f"{subject}\n\n{TRAILER}: {click['sha']}\n"))
        self._files = files
        self._has_loop_commits = True

    def commit_record(self, store: Store) -> None:
        """Amend the loop's last commit with any records that were written after it."""
        if self._has_loop_commits and self._uncommitted_records():
            self._move_to(self._commit([f"{self.tip}^"], self._git.message_of(self.tip)))

    def _uncommitted_records(self) -> set[str]:
        """Return the workspace's files that the branch does not hold yet."""
        folders = (listing for name in layout.STORES for listing in os.walk(self._root / name))
        start = len(str(self._root)) + 1
        paths = {f"{here[start:]}/{name}" for here, _, names in folders for name in names}
        own = (name for name in OWN_FILES if name != "bundle.yaml" and (self._root / name).exists())
        return {
            *filter(layout.is_stored, paths - self._committed_records),
            *own,
        } - self._committed_records

    def _commit(self, parents: list[str], message: str) -> str:
        """Commit the index with any new records, and return the commit. Leave the branch alone."""
        new = self._uncommitted_records()
        inside = self._root.relative_to(self._git.top)
        self._git.stage(
            [f"{inside}/{p}".removeprefix("./") for p in new], self._git.top, self._index
        )
        self._committed_records |= new
        return self._git.commit(self._index, parents, message)

    def _move_to(self, commit: str) -> None:
        """Move the branch to a commit, unless something else has moved it meanwhile."""
        self._git.move(self.name, commit, self._ref)
        self.tip = self._ref = commit


def copies_for(name: str, working: Folder, root: Path, scratch: Path) -> Copies:
    """Return a `Branch` if the workspace is in a repository with a commit, or else plain copies."""
    if has_a_commit(root):
        return Branch(name, working, root, scratch)
    return Copies(working)
