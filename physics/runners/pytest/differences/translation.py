"""Following a change's public renames, so that one program can run on both of its sides."""

import re
from collections.abc import Sequence
from functools import lru_cache

from physics.core.renames import MEMBERS, Named, Rename
from physics.runners.pytest.differences.programs import STRINGS, Program


class Translation:
    """Rewrites a program with the base's names, and a text with today's."""

    def __init__(self, renames: Sequence[Rename]) -> None:
        """Take the renames of a change, of which only the public ones matter."""
        public = [rename for rename in renames if rename.is_public]
        self._moves = [one for one in public if one.kind not in (*MEMBERS, Named.KEYWORD)]
        named = [one for one in public if one.old.name != one.new.name]
        self._today = {one.old.name: one.new.name for one in named}
        self._keywords = {
            one.new.name: one.old.name for one in named if one.kind in (Named.KEYWORD, Named.FIELD)
        }
        self._members = {one.new.name: one.old.name for one in named if one.kind != Named.KEYWORD}
        self._statement = lru_cache(maxsize=4096)(self._translate)
        self._is_needed = bool(public)

    def for_the_base(self, program: Program) -> Program:
        """Return a program with the names that the base has."""
        return tuple(map(self._statement, program)) if self._is_needed else program

    def touches(self, module: str, *names: str) -> bool:
        """Return whether a module of the base, or any of some names, was renamed or moved."""
        moved = {one.old.name or _dotted(one.old.module)[-1] for one in self._moves}
        return not (moved | self._today.keys()).isdisjoint([*module.split("."), *names])

    def in_todays_words(self, text: str) -> str:
        """Return a text in which each renamed word is the new one."""
        if not self._today:
            return text
        return re.sub(r"\w+", lambda word: self._today.get(word[0], word[0]), text)

    def _translate(self, statement: str) -> str:
        """Return one statement with the base's names. Its variables keep theirs."""
        if imported := re.fullmatch(r"from ([\w.]+) import (\w+)", statement):
            return self._translate_import(*imported.groups()) or statement

        def old_word(match: re.Match[str]) -> str:
            """Return the base's form of an attribute or a keyword, or a string as it is."""
            names = self._members if match["member"] else self._keywords
            return names.get(match[0], match[0])

        return re.sub(rf"{STRINGS}|(?<=\.)(?P<member>\w+)|\w+(?==(?!=))", old_word, statement)

    def _translate_import(self, module: str, name: str) -> str:
        """Return an import of a name's old form from its old module, or "" if nothing moved."""
        old_module, old_name = module, name
        for rename in self._moves:
            old, new = _dotted(rename.old.module), _dotted(rename.new.module)
            if rename.new.names not in ((), (name,)):
                continue
            old_name = rename.old.name or old_name
            # A path may start with folders, such as `src`, that are no part of a module's name.
            for skipped in range(len(new)):
                start = new[skipped:]
                if module.split(".")[: len(start)] == start and old_module == module:
                    old_module = ".".join([*old[skipped:], *module.split(".")[len(start) :]])
        if (old_module, old_name) == (module, name):
            return ""
        return f"from {old_module} import {old_name} as {name}"


def _dotted(path: str) -> list[str]:
    """Return the parts of a module's or a package's path."""
    return path.removesuffix(".py").removesuffix("/__init__").split("/")
