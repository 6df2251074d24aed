"""Commits on a git branch, and checkouts of them, made without the working tree or its index."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from physics.core.errors import Refusal
from physics.core.storage import layout
from physics.core.storage.git import GitFailed, git, in_repository, top_of


class Repository:
    """The git repository around a folder. Its user's working tree and index are never changed."""

    def __init__(self, inside: Path) -> None:
        """Ask git where the repository around the folder `inside` is, or raise `GitFailed`.

        If git knows no committer, commits will be made under the name `physics`.
        """
        queries = "--show-toplevel", "--absolute-git-dir", "--git-path", "objects"
        found = git(inside, "rev-parse", "--path-format=absolute", *queries).splitlines()
        self.top, self._git_dir, self._objects = (Path(line).resolve() for line in found)
        common = git(inside, "rev-parse", "--path-format=absolute", "--git-common-dir")
        self._common_dir = Path(common.removesuffix("\n"))
        self.places = self.top, self._git_dir, self._common_dir
        """These are the working tree and the folders of git's own files."""
        self._format = git(inside, "rev-parse", "--show-object-format").strip()
        self._identity_options: list[str] = []
        try:
            git(self.top, "var", "GIT_COMMITTER_IDENT")
        except GitFailed:
            self._identity_options = [
                "-c",
                "user.name=physics",
                "-c",
                "user.email=physics@localhost",
            ]

    def commit_of(self, revision: str) -> str | None:
        """Return the id that a revision resolves to, or None if there is no such revision."""
        return git(self.top, "rev-parse", "-q", "--verify", revision, or_none=True).strip() or None

    def message_of(self, commit: str) -> str:
        """Return a commit's whole message."""
        return git(self.top, "cat-file", "commit", commit).partition("\n\n")[2]

    def tips(self) -> list[str]:
        """Return the commit at the tip of each local branch."""
        return git(self.top, "for-each-ref", "--format=%(objectname)", "refs/heads").split()

    def has_merged(self, commit: str) -> bool:
        """Return whether a commit is HEAD or one of its ancestors."""
        return git(self.top, "merge-base", commit, "HEAD", or_none=True).strip() == commit

    def require_free(self, branch: str) -> None:
        """Refuse a branch name that is invalid, is checked out, or clashes with another branch."""
        try:
            git(self.top, "check-ref-format", f"refs/heads/{branch}")
        except GitFailed:
            raise Refusal(f"{branch!r} cannot name a branch.", "Give --branch another.") from None
        if f"\nbranch refs/heads/{branch}\n" in git(self.top, "worktree", "list", "--porcelain"):
            cause = f"The branch {branch} is checked out, and a loop would move it."
            raise Refusal(cause, "Switch to another, or give --branch a new name.")
        names = git(self.top, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads").split()
        for name in names:
            if name.startswith(f"{branch}/") or branch.startswith(f"{name}/"):
                cause = f"Git cannot have a branch {branch} beside {name}."
                raise Refusal(cause, "Give --branch another name.")

    def submodules(self, commit: str) -> list[str]:
        """Return the paths of a commit's submodules, each ending in a slash."""
        listed = git(self.top, "ls-tree", "-rdz", commit)
        return [f"{path}/" for path in re.findall(r"160000 commit \w+\t([^\0]*)", listed)]

    def links(self, index: Path) -> set[str]:
        """Return the paths of the symbolic links in an index file."""
        listed = git(self.top, "ls-files", "-sz", index=index)
        return {*re.findall(r"(?:^|\0)120000 \w+ \d\t([^\0]*)", listed)}

    def check_out(self, commit: str, to: Path, hidden: Iterable[str]) -> None:
        """Check out a commit in `to`, without the files that match the patterns in `hidden`.

        The checkout is a repository of its own, which borrows this one's objects.
        """
        self._init(to)
        (to / ".git/info").mkdir()
        (to / ".git/objects/info/alternates").write_bytes(os.fsencode(self._objects) + b"\n")
        rules = "".join(["/*\n", *(f"!{pattern}\n" for pattern in hidden)])
        (to / ".git/info/sparse-checkout").write_bytes(os.fsencode(rules))
        with suppress(FileNotFoundError):
            (to / ".git/shallow").write_bytes((self._objects.parent / "shallow").read_bytes())
        with (to / ".git/config").open("a") as settings:
            settings.write("[core]\n\tsparseCheckout = true\n")
        git(to, "checkout", "--quiet", "--detach", commit, alone=True)

    def _init(self, folder: Path) -> None:
        """Run `git init` in a folder, with no hooks and with this repository's kind of hash."""
        git(folder, "init", "--quiet", "--template=", f"--object-format={self._format}", alone=True)

    def ignore_rules(self) -> bytes:
        """Return the rules by which this user ignores files, other than those in .gitignore."""
        named = git(self.top, "config", "--path", "core.excludesFile", or_none=True).strip()
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        files = self.top / (named or f"{settings}/git/ignore"), self._common_dir / "info/exclude"
        return b"".join(file.read_bytes() + b"\n" for file in files if file.is_file())

    def add_all(self, checkout: Path, since: str) -> list[str]:
        """Stage all in a checkout that git does not ignore, and return the changed paths.

        They are the paths that differ from the commit `since`. The checkout's settings are replaced
        first, since they could name programs for git to run.
        """
        settings = checkout / ".git/config"
        settings.unlink(missing_ok=True)
        self._init(checkout)
        with settings.open("a") as file:
            file.write(f"[core]\n\tsparseCheckout = true\n\thooksPath = {os.devnull}\n")
        git(checkout, "add", "--all", "--sparse", alone=True)
        arguments = "diff-index", "--cached", "--name-only", "-z", since
        return git(checkout, *arguments, alone=True).split("\0")[:-1]

    def apply(self, patch: bytes, index: Path, *, only_check: bool = False) -> bool:
        """Merge a patch into an index. Return False, and change nothing, if it conflicts.

        With `only_check`, just return whether it would merge.
        """
        copy = index.with_suffix(".trial")
        copy.write_bytes(index.read_bytes())
        arguments = "apply", "--cached", "--3way", "--whitespace=nowarn"
        try:
            git(self.top, *arguments, stdin=patch, index=copy)
        except GitFailed:
            return False
        if not only_check:
            copy.replace(index)
        return True

    def last_commit_with(self, line: str, commit: str) -> str | None:
        """Return the latest commit in `HEAD..commit` whose message contains `line`, or None."""
        arguments = "rev-list", "-1", "--fixed-strings", f"--grep={line}", f"HEAD..{commit}"
        return git(self.top, *arguments).strip() or None

    def read_tree(self, commit: str, index: Path) -> None:
        """Fill an index file with a commit's tree."""
        git(self.top, "read-tree", commit, index=index)

    def stage(self, paths: Collection[str], folder: Path, index: Path) -> None:
        """Stage paths in an index file, as they are in a folder that stands for the working tree.

        A path that is not in the folder is removed from the index.
        """
        listed = b"\0".join(map(os.fsencode, paths))
        arguments = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
        where = f"--git-dir={self._git_dir}", f"--work-tree={folder}"
        git(folder, *where, *arguments, stdin=listed, index=index)

    def commit(self, index: Path, parents: Sequence[str], message: str) -> str:
        """Make a commit from an index file, and return its id. No branch is moved."""
        tree = git(self.top, "write-tree", index=index).strip()
        arguments = ["commit-tree", "--no-gpg-sign", tree, *(f"-p{parent}" for parent in parents)]
        return git(
            self.top, *self._identity_options, *arguments, stdin=message.encode(errors="replace")
        ).strip()

    def move(self, branch: str, to: str, was: str | None) -> None:
        """Point a branch at a commit, if it is still at `was`. None means a new branch.

        Raise `GitFailed` if the branch has moved meanwhile.
        """
        git(self.top, *self._identity_options, "update-ref", f"refs/heads/{branch}", to, was or "")

    def files_under(self, commit: str, folder: Path) -> set[str]:
        """Return the files that a commit has under a folder, by their paths from that folder."""
        return {*git(folder, "ls-tree", "-rz", "--name-only", commit).split("\0")} - {""}


def uncommitted(folder: Path, workspace: Path) -> list[Path]:
    """Return the paths in a folder that have uncommitted changes, apart from the stores.

    Outside git, return the folder itself, since nothing in it is committed.
    """
    if not in_repository(folder):
        return [folder]
    top = top_of(folder)
    arguments = "--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames", "."
    paths = (top / line[3:] for line in git(folder, *arguments).split("\0")[:-1])
    return [
        path
        for path in paths
        if "__pycache__" not in path.parts and not layout.is_in_a_store(path, workspace)
    ]


def patch_of(paths: Collection[str], since: str, checkout: Path) -> bytes:
    """Return, as a patch, what a checkout has staged for these paths since a commit."""
    arguments = "--literal-pathspecs", "diff-index", "--cached", "--binary", since, "--"
    return os.fsencode(git(checkout, *arguments, *paths, alone=True)) if paths else b""


def subject_since(commit: str | None, folder: Path) -> str:
    """Return the subject of a checkout's last commit, or "" if that is `commit` or git fails."""
    with suppress(Refusal):
        last, _, subject = git(folder, "log", "-1", "--format=%H %s", alone=True).partition(" ")
        return subject.strip() if last != commit else ""
    return ""


def merge_file(base: bytes, ours: bytes, other: bytes, folder: Path) -> bytes | None:
    """Return a three-way merge of one file, or None if the edits conflict.

    `folder` is used for temporary files.
    """
    for name, data in (("ours", ours), ("base", base), ("theirs", other)):
        (folder / name).write_bytes(data)
    with suppress(GitFailed):
        return os.fsencode(git(folder, "merge-file", "-p", "ours", "base", "theirs", alone=True))
    return None
