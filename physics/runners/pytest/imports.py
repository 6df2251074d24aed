"""Leading the imports of an earlier Python file to where modules and their names are today."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from tree_sitter import Node

from physics.runners.mutants import Edit
from physics.runners.renaming.names import ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version
from physics.runners.syntax import span_of, text_of

_LAYOUT_FOLDERS = ("src", "lib")
"""A project keeps its packages in such a folder, which is in no dotted name."""


class Import(NamedTuple):
    """One module or name that a statement imports."""

    dotted: str
    """This is its full name. A relative import's starts with dots."""
    alias: str = ""
    is_from: bool = False

    @property
    def local(self) -> str:
        """Return the name that the import binds."""
        return self.alias or self.dotted.split(".")[-1 if self.is_from else 0]

    def __str__(self) -> str:
        """Return a statement that makes only this import."""
        alias = f" as {self.alias}" if self.alias else ""
        if self.is_from and "." in self.dotted:
            return "from {} import {}".format(*_split(self.dotted)) + alias
        return f"import {self.dotted}{alias}"


def _split(dotted: str) -> tuple[str, str]:
    """Return a dotted name's module and its last part. A relative module keeps all its dots."""
    module, dot, name = dotted.rpartition(".")
    return module if module.strip(".") else module + dot, name


def _imports_in(statement: Node) -> Iterator[tuple[Import, Node]]:
    """Yield each import of a statement, with the node that names it."""
    module = text_of(statement.child_by_field_name("module_name"))
    prefix = f"{module}." if module.strip(".") else module
    stars = [node for node in statement.children if node.type == "wildcard_import"]
    for node in (*statement.children_by_field_name("name"), *stars):
        name, alias = node.child_by_field_name("name") or node, node.child_by_field_name("alias")
        yield Import(prefix + text_of(name), text_of(alias), bool(module)), node


@lru_cache(16)
def _module_paths(version: Version) -> dict[str, list[tuple[str, str]]]:
    """Return, by dotted name, each import root with the file or folder that has that name there."""
    paths = {
        p.removesuffix(".py").removesuffix("/__init__"): p
        for p in version.files
        if p.endswith(".py")
    }
    for stem in list(paths):
        while (stem := os.path.dirname(stem)) and stem not in paths:
            paths[stem] = stem  # This is a namespace package.
    found: dict[str, list[tuple[str, str]]] = {}
    for stem, path in sorted(paths.items()):
        parts = stem.split("/")
        for start in range(len(parts)):
            root = "/".join(parts[:start])
            if not start or f"{root}/__init__.py" not in version.files:
                found.setdefault(".".join(parts[start:]), []).append((root, path))
    return found


class Module(NamedTuple):
    """The module of the project that a dotted name starts with."""

    root: str
    path: str
    rest: Sequence[str]
    """These parts of the dotted name follow the module's."""


def _find_module(dotted: str, importer: str, version: Version) -> Module | None:
    """Return the longest module that a name in the file `importer` starts with, or None."""
    parts = list(filter(None, dotted.split(".")))
    if dots := len(dotted) - len(dotted.lstrip(".")):
        parts = [*importer.split("/")[:-dots], *parts]
    for length in range(len(parts), 0, -1):
        places = _module_paths(version).get(".".join(parts[:length]), [])
        if places := [place for place in places if not (dots and place[0])]:
            root, path = max(places, key=lambda at: len(os.path.commonprefix([at[0], importer])))
            return Module(root, path, parts[length:])
    return None


def dotted_name(path: str, root: str, version: Version) -> str:
    """Return the name by which a file or folder is imported, if possible from the folder `root`."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")

    def is_a_package(length: int) -> bool:
        """Return whether the folder that the first parts lead to has an `__init__.py`."""
        return "/".join([*parts[:length], "__init__.py"]) in version.files

    start = len(root.split("/")) if root and path.startswith(f"{root}/") else 0
    if parts[start] in _LAYOUT_FOLDERS and parts[start + 1 :] and not is_a_package(start + 1):
        start += 1
    while start and is_a_package(start):
        start -= 1
    return ".".join(parts[start:])


def foreign_names(file: ParsedFile, project: Version) -> set[str]:
    """Return the names that a file imports from modules that the project does not have."""
    statements = file.code.captures.get("statement", ())
    imports = (one for statement in statements for one, _ in _imports_in(statement))
    return {one.local for one in imports if not _find_module(one.dotted, file.code.path, project)}


class ImportRewriter:
    """Finds the edits for one file. They keep the style of its imports, and all its lines."""

    def __init__(self, file: ParsedFile, relocation: Relocation) -> None:
        self._file, self._relocation = file, relocation
        self._statements = file.code.captures.get("statement", [])
        self._added: dict[Import, dict[Import, None]] = {}
        """Each import has the further ones that the uses of its name now need."""

    def edits(self) -> list[Edit]:
        """Return the edits for dotted names, for import statements, and for naming strings."""
        uses = list(self._use_edits())  # These may add imports.
        statements = (edit for node in self._statements for edit in self._statement_edits(node))
        return [*uses, *statements, *self._string_edits()]

    def _locate(self, dotted: str) -> tuple[str, list[str]] | None:
        """Return today's module and further names for an old dotted name, if it is the project's.

        The module is relative if the name was, and a relative import can still reach it.
        """
        relocation = self._relocation
        if not (found := _find_module(dotted, relocation.path, relocation.old)):
            return None
        path, rest = relocation.module(found.path), list(found.rest)
        if rest:
            path, (rest[0], *_) = relocation.destination(found.path, rest[0])
        here = relocation.new_path.split("/")[:-1]
        there = path.removesuffix(".py").removesuffix("/__init__").split("/")
        shared = len(os.path.commonprefix([here, there]))
        if dotted.startswith(".") and shared and here[shared - 1] not in _LAYOUT_FOLDERS:
            return "." * (len(here) - shared + 1) + ".".join(there[shared:]), rest
        return dotted_name(path, found.root, relocation.new), rest

    def _moved(self, dotted: str) -> str:
        """Return a dotted name as it must be written today."""
        if not (found := self._locate(dotted)) or not self._has_moved(dotted):
            return dotted
        module, rest = found
        return module + ("." if rest and module.strip(".") else "") + ".".join(rest)

    def _has_moved(self, dotted: str) -> bool:
        """Return whether what a dotted name leads to has moved, or the name is relative to that."""
        relocation = self._relocation
        if not (found := _find_module(dotted, relocation.path, relocation.old)):
            return False
        path = relocation.module(found.path)
        now = relocation.destination(found.path, found.rest[0]).module if found.rest else path
        return now != found.path or (dotted[0] == "." and relocation.new_path != relocation.path)

    def _is_lost(self, dotted: str) -> bool:
        """Return whether a dotted name is of a module that is gone, and has no successor."""
        relocation = self._relocation
        found = _find_module(dotted, relocation.path, relocation.old)
        if not found or found.rest or found.path not in relocation.old.source:
            return False
        return relocation.module(found.path) not in relocation.new.files

    def _rewritten(self, old: Import) -> Import:
        """Return an import as it is today. A module that is renamed is bound by its new name."""
        new = old._replace(dotted=self._moved(old.dotted))
        if new.local == old.local or not (old.is_from or "." not in old.dotted):
            return new
        if not old.is_from and not self._is_spelled_today(f"{new.dotted}."):
            new = new._replace(is_from=True)
        return new._replace(alias=old.local) if self._is_taken(new.local) else new

    def _is_spelled_today(self, text: str) -> bool:
        """Return whether today's version of the file has a text."""
        return text.encode(errors="replace") in self._relocation.today

    def _is_taken(self, name: str) -> bool:
        """Return whether the file binds a name other than by an import."""
        return any(text_of(node) == name for node in self._file.code.captures.get("bound", ()))

    @cached_property
    def _bound(self) -> dict[str, list[Import]]:
        """Return the file's imports, by the name that they bind."""
        found: dict[str, list[Import]] = {}
        for one, _ in (pair for node in self._statements for pair in _imports_in(node)):
            found.setdefault(one.local, []).append(one)
        return found

    def _use_edits(self) -> Iterator[Edit]:
        """Yield an edit for each dotted name in the code that starts with a module that moved."""
        file = self._file
        for token in (token for token in file.tokens if token.text in self._bound):
            node = file.node_at(token)
            is_a_member = node.parent and node.parent.child_by_field_name("attribute") == node
            is_imported = any(file.code.around("statement", node))
            if node.type != "identifier" or is_a_member or is_imported:
                continue
            if file.code.has("label", node) or file.is_bound_at(token.text, node):
                continue
            parts = [token.text]
            while node.parent and node.parent.type == "attribute":
                node = node.parent
                parts.append(text_of(node.child_by_field_name("attribute")))
            if (text := self._use_today(parts)) != ".".join(parts):
                yield file.edit(node, text)

    def _use_today(self, parts: Sequence[str]) -> str:
        """Return today's text for a dotted name in the code, and note any import that it needs."""
        old = self._bound[parts[0]][-1]
        is_whole = not (old.is_from or old.alias)
        dotted = ".".join(parts if is_whole else [old.dotted, *parts[1:]])
        if (moved := self._moved(dotted)) == dotted or not (found := self._locate(dotted)):
            return ".".join(parts)
        for new in map(self._rewritten, self._bound[parts[0]]):
            spelled = new.local if new.is_from or new.alias else new.dotted
            is_its_own = len(found[0]) <= len(new.dotted) or self._locate(old.dotted) != (
                new.dotted,
                [],
            )
            if f"{moved}.".startswith(f"{new.dotted}.") and (is_its_own or not found[1]):
                return spelled + moved.removeprefix(new.dotted)
        module, rest = found
        is_from = module.startswith(".") or not self._is_spelled_today(f"{module}.")
        needed = Import(module, is_from=is_from)
        if len(rest) and not self._is_spelled_today(f"{_split(module)[1]}.{rest[0]}"):
            needed, rest = Import(self._joined(module, rest[0]), is_from=True), rest[1:]
        if self._is_taken(needed.local):
            needed = needed._replace(alias=f"{needed.local}_moved")
        self._added.setdefault(old, {})[needed] = None
        return ".".join([needed.local if needed.is_from or needed.alias else module, *rest])

    @staticmethod
    def _joined(module: str, name: str) -> str:
        """Return the dotted name of a name in a module."""
        return f"{module}.{name}" if module.strip(".") else module + name

    def _statement_edits(self, statement: Node) -> Iterator[Edit]:
        """Yield the edits for one statement. It is split only if its names have parted."""
        old = [one for one, _ in _imports_in(statement)]
        new = [self._rewritten(one) for one in old if not self._is_lost(one.dotted)]
        added = [more for one in old for more in (*self._added.get(one, ()), *self._unstarred(one))]
        if new == old and not added:
            return
        modules = {_split(one.dotted)[0] if one.is_from else "" for one in new}
        written = statement.child_by_field_name("module_name")
        if added or len(modules) != 1 or len(new) != len(old) or not (written and all(modules)):
            yield self._file.edit(statement, "; ".join(map(str, [*new, *added])) or "pass")
            return
        yield self._file.edit(written, modules.pop())
        for (before, node), after in zip(_imports_in(statement), new, strict=True):
            if (_split(before.dotted)[1], before.alias) != (_split(after.dotted)[1], after.alias):
                yield self._file.edit(node, str(after).partition(" import ")[2])

    def _unstarred(self, star: Import) -> Iterator[Import]:
        """Yield an import for each used name that a `*` import brought, and has left its module."""
        relocation, (module, name) = self._relocation, _split(star.dotted)
        found = _find_module(module, relocation.path, relocation.old) if name == "*" else None
        for address in relocation.departures(found.path) if found else ():
            if address.name in self._file.texts:
                yield Import(self._moved(self._joined(module, address.name)), is_from=True)

    def _string_edits(self) -> Iterator[Edit]:
        """Yield an edit for each string that names a module or a name in it, as `patch` takes."""
        code = self._file.code
        for node in filter(self._file.is_naming, code.captures.get("string", ())):
            dotted = text_of(node)
            is_first = node.parent and not node.parent.prev_named_sibling
            if is_first and not dotted.startswith(".") and self._moved(dotted) != dotted:
                yield Edit(code.path, *span_of(node), self._moved(dotted))
