"""Decide what a worker may read.

Landlock can only allow paths, so a folder that holds something private is allowed entry by entry.
"""

import os
import re
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from physics.core.bundle import Needs
from physics.core.ids import hash_bytes
from physics.execution.environment import Environment
from physics.execution.folders import name_server_folder, temporary_root
from physics.execution.interpreters import Interpreter
from physics.execution.protocol import ReadRules
from physics.execution.survey import Survey, is_server_folder, is_within, survey

SYSTEM = "/bin /etc /lib /lib32 /lib64 /nix/store /proc /sbin /sys /usr".split()

SMALLEST_SECRET_BYTES = 24
"""A shorter file, such as an empty `__init__.py`, is in every package and gives nothing away."""


class Declared(NamedTuple):
    """What a worker's spec asks to read: paths, a Python environment and toolchains."""

    reads: tuple[str, ...]
    python: str
    tools: tuple[str, ...] = ()


class ReadPolicy:
    """The rules on what one workspace's workers may read.

    Its results are cached for the command.
    """

    def __init__(self, root: Path, environment: Environment, read: Callable[[str], bytes]) -> None:
        """Set up the rules for the workspace at `root`. `read` returns a file's content by id."""
        self._root = root
        self._home = environment.project or root
        self._environment = environment
        self._read = read
        self.plan = cache(self._plan)
        self._copies = cache(self._copies_of)
        self._surveys = cache(lambda reads: survey(reads, environment.hidden))
        self.interpreter = cache(lambda name: Interpreter.named(name, self._home))
        self._packages = cache(lambda name: self.interpreter(name).survey(environment.hidden))

    def declared(self, needs: Needs, tools: Iterable[str] = ()) -> Declared:
        """Return what a bundle's needs ask to read, with real paths, together with these tools."""
        paths = (self._home / os.path.expanduser(path) for path in needs.reads)
        return Declared(tuple(map(os.path.realpath, paths)), needs.python, tuple(tools))

    def survey(self, needs: Needs) -> Survey:
        """Return a survey of the files and the Python environment that a bundle's needs declare."""
        found = self._surveys(self.declared(needs).reads)
        if needs.python:
            packages = self._packages(needs.python)
            return replace(found, files=found.files | packages.files, installed=packages.installed)
        return found

    def hidden_for(self, needs: Needs, forbidden: Iterable[str]) -> frozenset[str]:
        """Return the paths that a worker may not read, whatever its bundle declares.

        They are stores, bundles and git histories, and any copy of a file whose id is `forbidden`.
        """
        environment = self._environment
        hidden = environment.hidden | environment.survey.private | self._installed_bundles
        hidden |= {str(git) for folder in self._root.parents if (git := folder / ".git").exists()}
        hidden = hidden.union(*map(self._copies, forbidden))
        if needs.reads:
            declared = self.survey(needs)
            copies = (self._copies_in(declared, identity) for identity in forbidden)
            hidden = hidden.union(declared.private, *copies)
        return frozenset(hidden)

    def _plan(self, declared: Declared, private: frozenset[str]) -> ReadRules:
        """Return rules that allow the system, Python and the declared paths, if not private."""
        environment, code = self._environment, self._environment.survey
        reads, python, tools = declared
        plan = ReadRules(listed=[], read_files=[], read_folders=[], covered=[])
        # Hiding a made-up server folder makes its parent allowed only entry by entry, so the
        # folders of later servers stay closed too.
        private |= {str(name_server_folder())}
        hidden = private | code.not_code
        # A workspace under /usr/src is not part of the system, nor is anyone's scratch folder.
        elsewhere = {str(self._home), temporary_root()}
        roots, sources = [*environment.roots], [*environment.sources, *code.linked]
        if python:
            interpreter = self.interpreter(python)
            project_code = self._packages(python)
            roots += interpreter.folders
            sources += [*interpreter.sources, *project_code.linked]
            hidden |= project_code.private | project_code.not_code
        for root in sorted({*map(os.path.realpath, SYSTEM), *roots}):
            _allow(root, (hidden | elsewhere) - {root}, plan)
        for root in sources:
            if not is_within(root, private):
                _allow(root, hidden - {root}, plan)
        for root in [*reads, *self._surveys(reads).linked, *map(os.path.realpath, tools)]:
            if not is_within(root, private):
                _allow(root, private, plan)
        open_below = [*plan["read_files"], *plan["read_folders"], *plan["listed"], temporary_root()]
        plan["covered"] = [
            path
            for path in sorted(hidden)
            if os.path.isdir(path)
            and is_within(path, plan["listed"])
            and not is_within(path, plan["read_folders"])
            and not is_server_folder(os.path.basename(path))
            and not any(is_within(place, [path]) for place in open_below)
        ]
        return plan

    @cached_property
    def _records(self) -> list[tuple[str, str]]:
        """List each installed package's site folder and the text of its RECORD."""
        return list(self._environment.records())

    @cached_property
    def _installed_bundles(self) -> set[str]:
        """Return the folders of the bundles that installed packages contain."""
        return {
            os.path.dirname(path)
            for path in self._recorded_paths("/bundle.yaml,")
            if os.path.exists(os.path.dirname(path) + "/claims.yaml")
        }

    def _copies_of(self, identity: str) -> set[str]:
        """Return the installed files with the same bytes as a stored file, and their bytecode."""
        from hashlib import sha256

        data = self._read(identity)
        if len(data) < SMALLEST_SECRET_BYTES:
            return set()
        digest = urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
        installed = _with_bytecode(self._recorded_paths(f",sha256={digest},"))
        return installed | self._copies_in(self._environment.survey, identity)

    def _copies_in(self, found: Survey, identity: str) -> set[str]:
        """Return the surveyed files with the same bytes as a stored file, and their bytecode."""
        size = len(self._read(identity))
        return _with_bytecode(
            path
            for path, status in found.files.items()
            if status.st_size == size >= SMALLEST_SECRET_BYTES
            and os.access(path, os.R_OK)
            and hash_bytes("object", Path(path).read_bytes()) == identity
        )

    def _recorded_paths(self, text: str) -> Iterator[str]:
        """Yield the path of each installed file whose line in a RECORD contains this text."""
        for folder, record in self._records:
            if text in record:
                for line in re.findall(f"(?m)^.*{re.escape(text)}.*", record):
                    yield os.path.normpath(os.path.join(folder, line.rsplit(",", 2)[0]))


def _with_bytecode(paths: Iterable[str]) -> set[str]:
    """Return these paths together with the `__pycache__` folder beside each."""
    return {place for path in paths for place in (path, f"{os.path.dirname(path)}/__pycache__")}


def _allow(path: str, hidden: frozenset[str], plan: ReadRules) -> None:
    """Add rules to `plan` that allow reading all under a path, except the hidden paths."""
    if path in hidden or not os.path.exists(path):
        return
    below = frozenset(place for place in hidden if is_within(place, [path]))
    if not os.path.isdir(path):
        plan["read_files"].append(path)
    elif not below:
        plan["read_folders"].append(path)
    elif os.access(path, os.R_OK):
        plan["listed"].append(path)
        for entry in os.scandir(path):
            # A rule on a link would open whatever it points to.
            if not entry.is_symlink() and not is_server_folder(entry.name):
                _allow(entry.path, below, plan)
