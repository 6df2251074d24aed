"""Measure what the record adds to a real history, if each commit had come with its click.

The main line is made again twice, with and without the workspace, and git packs both. The
difference is the record's cost, which is set against the growth of the project's real history.
"""

import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.gates import Test, run_own_tests
from benchmarks.history import click
from physics import Clicked, Workspace
from physics.core.storage.git import git
from physics.core.storage.layout import PROJECT_WORKSPACE

_GIT_IDENTITY = ("-c", "user.name=record", "-c", "user.email=record@localhost")


class History:
    """A line of commits that is made beside a clone's own, and that no branch names."""

    def __init__(self, clone: Path, index: Path, *, with_record: bool) -> None:
        """Start with no commits. `index` is a new file for git to stage them in."""
        self._clone, self._index, self._with_record = clone, index, with_record
        self.commits: list[str] = []

    def add(self, original: str) -> None:
        """Add a commit with the files and the message of the original, and perhaps the record."""
        clone, index = self._clone, self._index
        git(clone, "read-tree", original, index=index)
        if self._with_record:
            git(clone, "add", PROJECT_WORKSPACE, index=index)
        tree = git(clone, "write-tree", index=index).strip()
        message = git(clone, "log", "-1", "--format=%B", original).encode(errors="replace")
        parents = [f"-p{parent}" for parent in self.commits[-1:]]
        made = git(clone, *_GIT_IDENTITY, "commit-tree", tree, *parents, stdin=message)
        self.commits.append(made.strip())


def packed_bytes(clone: Path, commit: str) -> int:
    """Return the size of a pack of the whole history up to a commit."""
    options = ["-q", "--revs", "--stdout", "--no-reuse-object", "--delta-base-offset"]
    options.append("--threads=1")  # Several threads give another size each time.
    listed = f"{commit}\n".encode()
    return len(subprocess.check_output(["git", "pack-objects", *options], input=listed, cwd=clone))


def growth(clone: Path, commits: list[str]) -> int:
    """Return the bytes by which the packed history grows from the first commit to the last."""
    return packed_bytes(clone, commits[-1]) - packed_bytes(clone, commits[0])


def added_by_the_record(clone: Path, before: str, after: str) -> tuple[int, int]:
    """Return how many files and lines of text the workspace gains between two commits."""
    stats = git(clone, "diff", "--numstat", "--no-renames", before, after, "--", PROJECT_WORKSPACE)
    added = [row.split()[0] for row in stats.splitlines()]
    return len(added), sum(int(lines) for lines in added if lines != "-")


def main(
    clone: Annotated[
        Path, typer.Argument(help="A throwaway clone with its dependencies. It is reset often.")
    ],
    test: Test,
    commits: Annotated[int, typer.Option(min=1)] = 40,
) -> None:
    """Adopt the clone at an old commit, click each later one, and print what that added."""
    clone = clone.resolve()
    line = git(clone, "rev-list", "--first-parent", "--reverse", f"-{commits + 1}", "HEAD").split()
    outcomes, sizes = Counter[str](), []
    with tempfile.TemporaryDirectory() as folder:
        own = History(clone, Path(folder, "own"), with_record=False)
        both = History(clone, Path(folder, "both"), with_record=True)
        for commit in line:
            git(clone, "checkout", "--quiet", "--force", commit)
            if not own.commits:
                if run_own_tests(test, clone) != 0:  # The first commit that passes is adopted.
                    continue
                Workspace.adopt(clone)
                outcome, red = "adopted", list[Clicked]()
            else:
                outcome, _, red = click(Workspace(clone))
            own.add(commit)
            both.add(commit)
            outcomes[outcome] += 1
            if len(both.commits) > 1 and not red:
                sizes.append(added_by_the_record(clone, *both.commits[-2:]))
    if not sizes:
        raise SystemExit("No commit clicked after one on which the project's own tests pass.")

    files, lines = added_by_the_record(clone, own.commits[0], both.commits[0])
    first, first_with_record = (packed_bytes(clone, made.commits[0]) for made in (own, both))
    print(f"{len(own.commits)} commits: {dict(outcomes)}")
    print(
        f"adopt: {files} files and {lines} lines;"
        f" {first_with_record - first:,} bytes on the project's {first:,}"
    )
    for name, counts in zip(("files", "lines"), zip(*sizes, strict=True), strict=True):
        print(f"{name} for a green click: median {median(counts):g}, most {max(counts)}")
    project = growth(clone, line[-len(own.commits) :])
    record = growth(clone, both.commits) - growth(clone, own.commits)
    print(
        f"growth as git packs it: the record {record:,} bytes, the project {project:,} bytes,"
        f" ratio {record / project:.2f}"
    )
    print(f"the history with the record ends at {both.commits[-1]}")


if __name__ == "__main__":
    typer.run(main)
