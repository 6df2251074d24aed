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
    def __init__(self, inside: Path) -> None:
        asked = "--show-toplevel", "--absolute-git-dir", "--git-path", "objects"
        found = git(inside, "rev-parse", "--path-format=absolute", *asked).splitlines()
        self.top, self._own, self._objects = (Path(each).resolve() for each in found)
        common = git(inside, "rev-parse", "--path-format=absolute", "--git-common-dir")
        self._common = Path(common.removesuffix("\n"))
        self.places = self.top, self._own, self._common
        """The working tree, and the folders of git's own files."""
        self._format = git(inside, "rev-parse", "--show-object-format").strip()
        self._who: list[str] = []
        try:
            git(self.top, "var", "GIT_COMMITTER_IDENT")
        except GitFailed:
            self._who = ["-c", "user.name=physics", "-c", "user.email=physics@localhost"]

    def commit_of(self, revision: str) -> str | None:
        return git(self.top, "rev-parse", "-q", "--verify", revision, or_none=True).strip() or None

    def message_of(self, commit: str) -> str:
        return git(self.top, "cat-file", "commit", commit).partition("\n\n")[2]

    def tips(self) -> list[str]:
        return git(self.top, "for-each-ref", "--format=%(objectname)", "refs/heads").split()

    def has_merged(self, commit: str) -> bool:
        return git(self.top, "merge-base", commit, "HEAD", or_none=True).strip() == commit

    def require_free(self, branch: str) -> None:
        try:
            git(self.top, "check-ref-format", f"refs/heads/{branch}")
        except GitFailed:
            raise Refusal(f"{branch!r} cannot name a branch.", "Give --branch another.") from None
        if f"\nbranch refs/heads/{branch}\n" in git(self.top, "worktree", "list", "--porcelain"):
            cause = f"The branch {branch} is checked out, and a loop would move it."
            raise Refusal(cause, "Switch to another, or give --branch a new name.")
        names = git(self.top, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads").split()
        if clash := [n for n in names if n.startswith(f"{branch}/") or branch.startswith(f"{n}/")]:
            cause = f"Git cannot have a branch {branch} beside {clash[0]}."
            raise Refusal(cause, "Give --branch another name.")

    def submodules(self, commit: str) -> list[str]:
        listed = git(self.top, "ls-tree", "-rdz", commit)
        return [f"{path}/" for path in re.findall(r"160000 commit \w+\t([^\0]*)", listed)]

    def links(self, index: Path) -> set[str]:
        listed = git(self.top, "ls-files", "-sz", index=index)
        return {*re.findall(r"(?:^|\0)120000 \w+ \d\t([^\0]*)", listed)}

    def check_out(self, commit: str, to: Path, hidden: Iterable[str]) -> None:
        """As a repository of its own that borrows this one's objects. `hidden` are patterns."""
        git(to, "init", "--quiet", "--template=", f"--object-format={self._format}", alone=True)
        (to / ".git/info").mkdir()
        (to / ".git/objects/info/alternates").write_bytes(os.fsencode(self._objects) + b"\n")
        rules = "".join(["/*\n", *(f"!{pattern}\n" for pattern in hidden)])
        (to / ".git/info/sparse-checkout").write_bytes(os.fsencode(rules))
        with suppress(FileNotFoundError):
            (to / ".git/shallow").write_bytes((self._objects.parent / "shallow").read_bytes())
        with (to / ".git/config").open("a") as settings:
            settings.write("[core]\n\tsparseCheckout = true\n")
        git(to, "checkout", "--quiet", "--detach", commit, alone=True)

    def ignore_rules(self) -> bytes:
        """Return the rules by which this user ignores files, other than those in .gitignore."""
        named = git(self.top, "config", "--path", "core.excludesFile", or_none=True).strip()
        settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        files = self.top / (named or f"{settings}/git/ignore"), self._common / "info/exclude"
        return b"".join(file.read_bytes() + b"\n" for file in files if file.is_file())

    def add_all(self, checkout: Path, since: str) -> list[str]:
        """Stage all that a checkout holds and git does not ignore. Return the paths that changed.

        The checkout's settings are replaced first, since they could name programs for git to run.
        """
        (settings := checkout / ".git/config").unlink(missing_ok=True)
        git(
            checkout,
            "init",
            "--quiet",
            "--template=",
            f"--object-format={self._format}",
            alone=True,
        )
        with settings.open("a") as file:
            file.write(f"[core]\n\tsparseCheckout = true\n\thooksPath = {os.devnull}\n")
        git(checkout, "add", "--all", "--sparse", alone=True)
        words = "diff-index", "--cached", "--name-only", "-z", since
        return git(checkout, *words, alone=True).split("\0")[:-1]

    def apply(self, patch: bytes, index: Path, *, only_check: bool = False) -> bool:
        """Merge a patch into an index. Return False, and change nothing, if it conflicts."""
        evaluation = index.with_suffix(".trial")
        evaluation.write_bytes(index.read_bytes())
        words = "apply", "--cached", "--3way", "--whitespace=nowarn"
        try:
            git(self.top, *words, stdin=patch, index=evaluation)
        except GitFailed:
            return False
        if not only_check:
            evaluation.replace(index)
        return True

    def last_with(self, line: str, commit: str) -> str | None:
        """Return the latest commit with this line in its message, of those that HEAD lacks."""
        words = "rev-list", "-1", "--fixed-strings", f"--grep={line}", f"HEAD..{commit}"
        return git(self.top, *words).strip() or None

    def start_from(self, commit: str, index: Path) -> None:
        git(self.top, "read-tree", commit, index=index)

    def stage(self, paths: Collection[str], folder: Path, index: Path) -> None:
        """As they are in a folder that stands for the top. Those that it lacks are removed."""
        listed = b"\0".join(map(os.fsencode, paths))
        words = "update-index", "--add", "--remove", "--replace", "-z", "--stdin"
        where = f"--git-dir={self._own}", f"--work-tree={folder}"
        git(folder, *where, *words, stdin=listed, index=index)

    def commit(self, index: Path, parents: Sequence[str], message: str) -> str:
        tree = git(self.top, "write-tree", index=index).strip()
        words = ["commit-tree", "--no-gpg-sign", tree, *(f"-p{parent}" for parent in parents)]
        return git(self.top, *self._who, *words, stdin=message.encode(errors="replace")).strip()

    def move(self, branch: str, to: str, was: str | None) -> None:
        git(self.top, *self._who, "update-ref", f"refs/heads/{branch}", to, was or "")

    def listed(self, commit: str, folder: Path) -> set[str]:
        """The files under a folder, by their paths from it."""
        return {*git(folder, "ls-tree", "-rz", "--name-only", commit).split("\0")} - {""}


def uncommitted(folder: Path, workspace: Path) -> list[Path]:
    """Less the record. Outside git, that is everything."""
    if not in_repository(folder):
        return [folder]
    top = top_of(folder)
    words = "--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames", "."
    paths = (top / line[3:] for line in git(folder, *words).split("\0")[:-1])
    return [
        p for p in paths if "__pycache__" not in p.parts and not layout.is_in_a_store(p, workspace)
    ]


def patch_of(paths: Collection[str], since: str, checkout: Path) -> bytes:
    """Return what a checkout has staged for these paths."""
    words = "--literal-pathspecs", "diff-index", "--cached", "--binary", since, "--"
    return os.fsencode(git(checkout, *words, *paths, alone=True)) if paths else b""


def subject_since(commit: str | None, folder: Path) -> str:
    """That of a checkout's last commit, if that is a later one."""
    with suppress(Refusal):
        last, _, subject = git(folder, "log", "-1", "--format=%H %s", alone=True).partition(" ")
        return subject.strip() if last != commit else ""
    return ""


def merged(base: bytes, ours: bytes, theirs: bytes, folder: Path) -> bytes | None:
    """Both sides' edits to one file; None if they meet."""
    for name, data in (("ours", ours), ("base", base), ("theirs", theirs)):
        (folder / name).write_bytes(data)
    with suppress(GitFailed):
        return os.fsencode(git(folder, "merge-file", "-p", "ours", "base", "theirs", alone=True))
    return None
