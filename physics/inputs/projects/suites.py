"""The suites that a project declares. They are found anew each time that it is read."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from physics.core.bundle import Files, Project
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.ids import hash_value
from physics.core.storage.index import Index
from physics.core.storage.temporary import temporary_folder
from physics.inputs.folders import Content, Snapshot, write_folder
from physics.inputs.projects.trees import Tree
from physics.runners import RUNNERS, Choice, Listing, find_runner
from physics.runners.imports import CODE
from physics.runners.shared.commands import BESIDE, Command, entry_text, split

SEVERAL = "several"
MOST_REMEMBERED = 8


class Found(NamedTuple):
    """The suites that a project's settings neither run nor leave out."""

    commands: Sequence[str] = ()
    derive: Sequence[str] = ()
    """Patterns for their tests and helpers."""


_remembered: dict[str, Found] = {}


def commands_in(entry: str) -> list[str]:
    """An entry that cannot be read has none. Its carrier says what is wrong with it."""
    try:
        return [entry_text(words) for words in split(shlex.split(entry), BESIDE)]
    except ValueError:
        return []


def declared(listing: Listing) -> list[Choice]:
    runners = (find_runner(name) for name in RUNNERS if name != SEVERAL)
    return [c for runner in runners if (c := runner.detect(listing, ())) and c.has_tests]


def listing_of(tree: Tree, paths: Iterable[str], *, is_asked: bool = False) -> Listing:
    """A submodule's tests are its own project's."""
    foreign = tuple(f"{path}/" for path in tree.submodules)
    files = sorted(path for path in paths if not path.startswith(foreign))
    return Listing(tree.folder, files, sorted(tree.ignored), is_asked)


def found_in(
    files: Snapshot, entry: str, project: Project, index: Index | None, tree: Tree | None = None
) -> Found:
    """`files` are the project's, by their own paths. `tree` has them on disk, if anything does."""
    # An edit of plain source declares no suite, and is by far the commonest change.
    plain = [p for p in files if p.endswith(CODE) and not p.endswith(".rs") and "test" not in p]
    told = {path: content.file.id for path, content in files.items()} | dict.fromkeys(plain, "")
    key = hash_value("suites", [told, entry, project.leave_out])
    if index and index.recall(key):
        return Found()
    whole = hash_value("suites", [key, [files[path].file.id for path in sorted(plain)]])
    if (found := _remembered.get(whole)) is None:
        if len(_remembered) >= MOST_REMEMBERED:
            _remembered.clear()
        found = _remembered[whole] = _look_for(files, entry, project, tree)
    if index and not found.commands:
        index.remember(key, True)
    return found


def _look_for(files: Snapshot, entry: str, project: Project, tree: Tree | None) -> Found:
    with ExitStack() as stack:
        if tree is None or tree.skipped:
            tree = Tree(
                stack.enter_context(temporary_folder()),
                submodules=submodules_in(files.get(".gitmodules", Content(b"")).data),
            )
            write_folder(tree.folder, files)
        choices = declared(listing_of(tree, files))
    commands, derive = list[str](), list[str]()
    for choice in choices:
        if new := lacking(commands_in(choice.entry), [*commands_in(entry), *project.leave_out]):
            commands += new
            derive += choice.project.derive
    return Found(commands, derive)


def submodules_of(files: Files, read: Callable[[str], bytes]) -> list[str]:
    return submodules_in(read(files[".gitmodules"].id)) if ".gitmodules" in files else []


def submodules_in(gitmodules: bytes) -> list[str]:
    pairs = (line.partition("=") for line in gitmodules.decode(errors="replace").splitlines())
    return [value.strip() for key, _, value in pairs if key.strip() == "path"]


def lacking(commands: Iterable[str], known: Sequence[str]) -> list[str]:
    """Return the commands that none of the known ones stands for, with or without more words."""
    others = list(filter(None, map(_essence, known)))
    # A command that writes JUnit XML stands for the one that its folder declares.
    reported = {(folder, "command") for folder, tool, _ in others if tool == "junit"}
    return [
        command
        for command in commands
        if (its := _essence(command)) and its[:2] not in reported
        if not any(its[:2] == other[:2] and its[2] <= other[2] for other in others)
    ]


def _essence(command: str) -> Json:
    """Its folder, its tool and its words, less those for PYTHONPATH and for other parts."""
    try:
        parsed = Command.of(words := shlex.split(command))
    except (Refusal, ValueError):
        return None
    own = {
        word for word in words if word != "-o" and not word.startswith(("pythonpath=", "--ignore="))
    }
    return parsed.folder, parsed.last.words[0], own
