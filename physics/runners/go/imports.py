"""Leading the imports of an earlier Go file to where packages and their names are today."""

import os
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from tree_sitter import Node

from physics.core.renames import Address
from physics.runners.mutants import Edit
from physics.runners.renaming.names import ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version, folder_of
from physics.runners.syntax import text_of

_package_in = re.compile(rb"(?m)^package\s+(\w+)").search
_BLANK, _DOT = "_", "."
"""An import with one of these aliases binds no name."""


class Import(NamedTuple):
    """A file's import of one of the project's own packages."""

    folder: str
    alias: str
    node: Node


def _path_of(specifier: Node) -> str:
    """Return the path that an import names."""
    return text_of(specifier.child_by_field_name("path"))[1:-1]


@lru_cache(16)
def _folders(version: Version) -> dict[str, str]:
    """Return the folder of each of the project's packages, by its import path."""
    found = {}
    for folder in {folder_of(path) for path in version.files if path.endswith(".go")}:
        top = folder
        while os.path.normpath(f"{top}/go.mod") not in version.files and top != ".":
            top = folder_of(top)
        if module := version.packages.get(os.path.normpath(f"{top}/go.mod")):
            found[os.path.normpath(f"{module}/{os.path.relpath(folder, top)}")] = folder
    return found


def _package_name(folder: str, version: Version) -> str:
    """Return the name of the package in a folder of source, or "" if there is none.

    A generator that lies among a library's files is `main`, so any other name comes first.
    """
    clauses = (_package_in(version.read(path)) for path in version.modules.get(folder, ()))
    return min((clause[1].decode() for clause in clauses if clause), key="main".__eq__, default="")


def foreign_names(file: ParsedFile, project: Version) -> set[str]:
    """Return the names of the packages that a file imports from other modules."""
    found = set()
    for node in file.code.captures.get("specifier", ()):
        if (path := _path_of(node)) not in _folders(project):
            usual = re.sub(r"[./]v\d+$", "", path).rpartition("/")[2].removeprefix("go-")
            found.add(text_of(node.child_by_field_name("name")) or usual)
    return found


def example_name(name: str, relocation: Relocation) -> str:
    """Return a function's name, with the new names in it if it is like `ExampleCart_Total`.

    `go test` refuses an example that is named for something which its package lacks.
    """
    old = Address(folder_of(relocation.path), tuple(name.removeprefix("Example").split("_")))
    if not name.startswith("Example") or not relocation.old.has(old._replace(names=old.names[:1])):
        return name
    new = relocation.moves.follow(old)
    if new.module == folder_of(relocation.new_path) and new.names[0][:1].isupper():
        return "Example" + "_".join(new.names)
    return "Example_moved" + "".join(new.names)


class ImportRewriter:
    """Finds the edits for one test file, which may itself move to another package."""

    def __init__(self, file: ParsedFile, relocation: Relocation) -> None:
        """Read the file's package clause and its imports of the project's own packages."""
        self._file, self._relocation = file, relocation
        self._clause = file.code.captures["package"][0]
        self._is_inside = not text_of(self._clause).endswith("_test")
        self._imports: list[Import] = []
        for node in file.code.captures.get("specifier", ()):
            if folder := _folders(relocation.old).get(_path_of(node)):
                self._imports.append(
                    Import(folder, text_of(node.child_by_field_name("name")), node)
                )
        self._needed: dict[str, None] = {}
        """The rewritten code qualifies some name by each of these folders' packages."""

    def edits(self) -> Iterator[Edit]:
        """Yield all the edits."""
        yield from self._use_edits()  # These show which imports are needed.
        changes = [*self._import_texts(), (self._clause, self._clause_text())]
        functions = self._file.code.captures.get("function", ())
        changes += [(node, example_name(text_of(node), self._relocation)) for node in functions]
        yield from (self._file.edit(node, text) for node, text in changes if text != text_of(node))

    def _import_texts(self) -> Iterator[tuple[Node, str]]:
        """Yield each import's node with its new text. Go refuses an unused one, so that goes."""
        for old in self._imports:
            folder, declaration = self._relocation.module(old.folder), old.node.parent
            if old.alias in (_BLANK, _DOT):
                yield old.node, f"{old.alias} {self._quoted_path(folder)}"
            elif folder in self._needed:
                yield old.node, self._specifier(folder)
            elif declaration and declaration.type == "import_declaration":
                yield declaration, ""
            else:
                yield old.node, ""

    def _clause_text(self) -> str:
        """Return the name of the file's package today, followed by any imports that it lacks."""
        relocation = self._relocation
        name = _package_name(folder_of(relocation.new_path), relocation.new)
        clause = name if self._is_inside else f"{name}_test"
        added = (folder for folder in self._needed if not self._import_of(folder))
        imports = [f"import {self._specifier(folder)}" for folder in added]
        return "; ".join([clause if name else text_of(self._clause), *imports])

    def _use_edits(self) -> Iterator[Edit]:
        """Yield an edit for each name whose package, or whose need of a qualifier, has changed."""
        file, tokens, texts = self._file, self._file.tokens, self._file.texts
        old = self._relocation.old
        qualifiers = {one.alias or _package_name(one.folder, old): one for one in self._imports}
        for at, token in enumerate(tokens[:-2]):
            is_a_qualifier = token.text in qualifiers and texts[at + 1] == "."
            if token.is_a_string or not (is_a_qualifier or token.text in self._unqualified):
                continue
            node = file.node_at(token)
            is_a_member = node.type == "field_identifier" or file.code.has("label", node)
            is_qualified = texts[at - 1] == "." != texts[at - 2]
            is_the_files_own = node == self._clause or file.is_bound_at(token.text, node)
            if is_a_member or is_qualified or is_the_files_own:
                continue
            name = tokens[at + 2] if is_a_qualifier else token
            home = qualifiers[token.text].folder if is_a_qualifier else self._unqualified[name.text]
            prefix = self._prefix_for(self._relocation.destination(home, name.text).module)
            if prefix != (f"{token.text}." if is_a_qualifier else ""):
                yield Edit(file.code.path, token.start, name.start, prefix)

    @cached_property
    def _unqualified(self) -> dict[str, str]:
        """Return the old folder of each of the source's names that the file can use bare."""
        relocation = self._relocation
        folders = [one.folder for one in self._imports if one.alias == _DOT]
        if self._is_inside:
            folders.append(folder_of(relocation.path))
        return {
            relocation.destination(folder, address.name).name: folder
            for folder in folders
            for address in relocation.old.definitions_in(folder)
            if len(address.names) == 1 and address.name not in (_BLANK, "init", "main")
        }

    def _prefix_for(self, folder: str) -> str:
        """Return what goes before a name of today's package in a folder, and note its import."""
        relocation = self._relocation
        dotted = (relocation.module(one.folder) for one in self._imports if one.alias == _DOT)
        if (self._is_inside and folder == folder_of(relocation.new_path)) or folder in dotted:
            return ""
        self._needed[folder] = None
        return f"{self._alias(folder) or _package_name(folder, relocation.new)}."

    def _import_of(self, folder: str) -> Import | None:
        """Return the file's import that binds a name to what is today the package in a folder."""
        named = (one for one in self._imports if one.alias not in (_BLANK, _DOT))
        return next((one for one in named if self._relocation.module(one.folder) == folder), None)

    def _alias(self, folder: str) -> str:
        """Return the alias for today's package in a folder, or "" if its own name will do."""
        relocation, written = self._relocation, self._import_of(folder)
        name = _package_name(folder, relocation.new)
        if written and written.alias:
            return written.alias
        old_name = _package_name(written.folder, relocation.old) if written else f"{name}_moved"
        is_usable = name == old_name or (name and name not in self._file.bound_names)
        return "" if is_usable else old_name

    def _specifier(self, folder: str) -> str:
        """Return the text that imports today's package in a folder."""
        return f"{self._alias(folder)} {self._quoted_path(folder)}".lstrip()

    def _quoted_path(self, folder: str) -> str:
        """Return the import path of a folder in quotes: today's, or else the one that it had."""
        versions = (self._relocation.new, self._relocation.old)
        paths = (path for one in versions for path, home in _folders(one).items() if home == folder)
        return f'"{next(paths, folder)}"'
