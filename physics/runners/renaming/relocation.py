"""Where the files and definitions that one earlier file imports have gone."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from physics.core.renames import MEMBERS, PATHS, Address, Moves, Named, Rename
from physics.runners.renaming.versions import Version


@dataclass(frozen=True)
class Relocation:
    """What a language needs to know, to fix the imports of the earlier file at `path`.

    By then the file's words have been renamed, so a definition is asked for by its new name.
    """

    old: Version
    new: Version
    renames: Sequence[Rename]
    paths: Mapping[str, str]
    """This has the new path of each source file and earlier test file that moves."""
    path: str
    today: bytes
    """This is the current version of the file, which shows its author's style. It may be empty."""
    is_in_examples: bool = False
    """If true, it is the file's doctests that are being rewritten, and not its code."""

    @property
    def new_path(self) -> str:
        """Return the path at which the rewritten file will lie."""
        return self.paths.get(self.path, self.path)

    @property
    def is_source(self) -> bool:
        """Return whether the file is part of the source, and holds tests besides."""
        return self.path in self.old.source

    def module(self, module: str) -> str:
        """Return the path today of a module that was this file or folder."""
        return self.paths.get(module) or self.moves.follow(Address(module)).module

    def destination(self, module: str, name: str) -> Address:
        """Return where the definition that an old module had under this name is today."""
        return self._destinations.get((module, name)) or Address(self.module(module), (name,))

    def departures(self, module: str) -> list[Address]:
        """Return today's address of each definition that has left an old module for another."""
        found = (new for (home, _), new in self._destinations.items() if home == module)
        return sorted({new for new in found if new.module != self.module(module)})

    def packages(self, manifest: str) -> dict[str, str]:
        """Return the new name of each renamed package that a file called `manifest` declares."""
        renames = (one for one in self.renames if os.path.basename(one.old.module) == manifest)
        return {one.old.name: one.new.name for one in renames if one.old.names}

    def with_new_words(self, text: str) -> str:
        """Return a text with the new name in place of each that the file defined and is renamed."""
        home = self.old.code.get(self.path, "")
        renames = (one for one in self.renames if not self.is_source or one.old.module == home)
        words = {one.old.name: one.new.name for one in renames if one.kind != Named.KEYWORD}
        return re.sub(r"[\w$]+", lambda word: words.get(word[0], word[0]), text)

    @cached_property
    def moves(self) -> Moves:
        """Return the table of all the renames."""
        return Moves.of(self.renames)

    @cached_property
    def _destinations(self) -> dict[tuple[str, str], Address]:
        """Return the new address of each top-level definition, by old module and either name."""
        moved = [one for one in self.renames if one.kind not in (*PATHS, *MEMBERS, Named.KEYWORD)]
        found = {(one.old.module, one.old.name): one.new for one in moved}
        for one in moved:
            if not self.old.has(Address(one.old.module, (one.new.name,))):
                found[one.old.module, one.new.name] = one.new
        return found
