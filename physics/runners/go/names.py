"""What defines a name in Go, and how a test file follows a package or a name that has moved."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache

from tree_sitter import Node

from physics.core.renames import Address, Named
from physics.runners.mutants import Edit
from physics.runners.renaming.names import Definition, Names, ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version, folder_of
from physics.runners.syntax import text_of

_QUERY = r"""
(function_declaration name: (_) @function) @local
(method_declaration name: (_) @method) @local
(func_literal) @local
[(type_spec name: (_) @type) (type_alias name: (_) @type)] @owner
(const_spec name: (identifier) @constant @bound)
(var_spec name: (identifier) @constant @bound)
(field_declaration name: (_) @field)
(method_elem name: (_) @method)
(package_clause (_) @package)
(import_spec) @specifier

(short_var_declaration left: (_ (identifier) @bound))
(range_clause left: (_ (identifier) @bound))
[(parameter_declaration name: (_) @bound) (variadic_parameter_declaration name: (_) @bound)]

(keyed_element . (literal_element (identifier) @label @variable))
[(interpreted_string_literal_content) (raw_string_literal_content)] @string
(comment) @comment
"""

_module_in = re.compile(rb'(?m)^module\s+"?([^\s"]+)').search
_package_in = re.compile(rb"(?m)^package\s+(\w+)").search


class GoNames(Names):
    """Go's rules for names. A module here is a package, which is a folder."""

    query = _QUERY
    manifest = "go.mod"

    def package_name(self, manifest: bytes) -> str:
        """Return the path of the module that a `go.mod` declares."""
        module = _module_in(manifest)
        return os.fsdecode(module[1]) if module else ""

    def definitions(self, file: ParsedFile) -> Iterator[Definition]:
        """Yield what a file defines, and its package clause under a name that no code spells."""
        for name in file.code.captures.get("package", ()):
            address = Address(folder_of(file.code.path), (f"package {text_of(name)}",))
            yield Definition(address, Named.MODULE, False, file, name)
        yield from super().definitions(file)

    def module_of(self, path: str) -> str:
        """Return the folder of a file's package."""
        return folder_of(path)

    def owners(self, file: ParsedFile, name: Node, kind: Named) -> list[str]:
        """Return the type that has a field or a method. A method names it as its receiver."""
        if receiver := name.parent and name.parent.child_by_field_name("receiver"):
            kind_of_receiver = receiver.named_children[0].child_by_field_name("type")
            return re.findall(r"\w+", text_of(kind_of_receiver))[:1]
        if kind == Named.FIELD:
            return super().owners(file, name, kind) or ["struct"]
        return super().owners(file, name, kind)

    def is_public(self, address: Address, node: Node) -> bool:
        """Return whether a definition and its type are exported."""
        return all(name[:1].isupper() for name in address.names)

    def supertypes(self, definition: Definition) -> Collection[str]:
        """Return the types that a struct embeds."""
        struct = definition.node.child_by_field_name("type")
        fields = (
            struct.named_children[0].named_children
            if struct and struct.type == "struct_type"
            else []
        )
        embedded = (field for field in fields if not field.child_by_field_name("name"))
        return [
            word
            for f in embedded
            for word in re.findall(r"\w+", text_of(f.child_by_field_name("type")))
        ]

    def foreign_names(self, file: ParsedFile, project: Version) -> Collection[str]:
        """Return the names of the packages that a file imports from other modules."""
        specifiers = file.code.captures.get("specifier", ())
        foreign = (node for node in specifiers if _path_of(node) not in _packages(project))
        return {
            text_of(node.child_by_field_name("name")) or _guess_name(_path_of(node))
            for node in foreign
        }

    def import_edits(self, file: ParsedFile, relocation: Relocation) -> Iterable[Edit]:
        """Return edits for a file's package clause, its imports, and the names that they qualify."""
        return _ImportRewriter(file, relocation).edits() if "package" in file.code.captures else ()

    def test_name(self, name: str, relocation: Relocation) -> str:
        """Return a test's new name. An example is named for what it shows, which `go vet` checks."""
        return _example_name(name, relocation)


def _example_name(name: str, relocation: Relocation) -> str:
    """Return a function's name, with the new names in it if it is like `ExampleCart_Total`."""
    if not name.startswith("Example"):
        return name
    old = tuple(name.removeprefix("Example").split("_"))
    folder = folder_of(relocation.path)
    moved = relocation.moves.follow(Address(folder, old))
    if moved.module != folder_of(relocation.new_path) and not relocation.old.has(
        Address(folder, old[:1])
    ):
        return name
    is_shown = moved.module == folder_of(relocation.new_path) and all(
        n[:1].isupper() for n in moved.names[:1]
    )
    return "Example" + (
        "_".join(moved.names) if is_shown or not old[0] else "_moved" + "".join(moved.names)
    )


def _path_of(specifier: Node) -> str:
    """Return the path that an import names."""
    return text_of(specifier.child_by_field_name("path"))[1:-1]


def _guess_name(import_path: str) -> str:
    """Return the usual name of the package that has an import path."""
    return re.sub(r"[./]v\d+$", "", import_path).rpartition("/")[2].removeprefix("go-")


@lru_cache(16)
def _packages(version: Version) -> dict[str, str]:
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
    """Return the name of the package in a folder of source, or "" if there is none."""
    clauses = (_package_in(version.read(path)) for path in version.modules.get(folder, ()))
    names = [clause[1].decode() for clause in clauses if clause]
    return next((name for name in names if name != "main"), "".join(names[:1]))


class _ImportRewriter:
    """Finds the edits for one test file, which may itself move to another package."""

    def __init__(self, file: ParsedFile, relocation: Relocation) -> None:
        """Read the file's package clause and its imports of the project's own packages."""
        self._file, self._relocation = file, relocation
        self._old, self._new = relocation.old, relocation.new
        self._clause = file.code.captures["package"][0]
        self._is_inside = not text_of(self._clause).endswith("_test")
        self._folder, self._new_folder = folder_of(relocation.path), folder_of(relocation.new_path)
        self._imports: dict[str, tuple[str, Node]] = {}
        """This has the old folder and the node of each import, by the name that it binds."""
        for node in file.code.captures.get("specifier", ()):
            if folder := _packages(self._old).get(_path_of(node)):
                alias = text_of(node.child_by_field_name("name"))
                self._imports[alias or _package_name(folder, self._old)] = folder, node
        self._needed: dict[str, str] = {}
        """The rewritten code uses these folders' packages, each by this name."""

    def edits(self) -> Iterator[Edit]:
        """Yield all the edits."""
        file = self._file
        yield from self._use_edits()
        for node in file.code.captures.get("function", ()):
            if (name := _example_name(text_of(node), self._relocation)) != text_of(node):
                yield file.edit(node, name)
        for name, (folder, node) in self._imports.items():
            now = self._relocation.module(folder)
            if name not in ("_", ".") and self._needed.pop(now, None) is None:
                is_alone = node.parent and node.parent.type == "import_declaration"
                yield file.edit(node.parent if is_alone and node.parent else node, "")
            elif (
                text := self._specifier(now, self._qualifier(now) if name not in "_." else name)
            ) != text_of(node):
                yield file.edit(node, text)
        name = _package_name(self._new_folder, self._new)
        clause = name + ("" if self._is_inside else "_test") if name else text_of(self._clause)
        clause += "".join(f"; import {self._specifier(*pair)}" for pair in self._needed.items())
        if clause != text_of(self._clause):
            yield file.edit(self._clause, clause)

    def _use_edits(self) -> Iterator[Edit]:
        """Yield an edit for each name whose package, or whose need of a qualifier, has changed."""
        file, tokens, texts = self._file, self._file.tokens, self._file.texts
        for at, token in enumerate(tokens):
            is_a_qualifier = token.text in self._imports and texts[at + 1 : at + 2] == ["."]
            if token.is_a_string or not (is_a_qualifier or token.text in self._unqualified):
                continue
            node = file.node_at(token)
            is_bare = texts[at - 1] != "." or texts[at - 2] == "."
            if not is_bare or node.type == "field_identifier" or file.is_bound_at(token.text, node):
                continue
            if is_a_qualifier:
                folder, name, end = (
                    self._imports[token.text][0],
                    texts[at + 2],
                    tokens[at + 2].start,
                )
            elif node == self._clause or file.code.has("label", node):
                continue
            else:
                folder, name, end = self._unqualified[token.text], token.text, token.start
            prefix = self._prefix_for(self._relocation.destination(folder, name).module)
            if prefix != (f"{token.text}." if is_a_qualifier else ""):
                yield Edit(file.code.path, token.start, end, prefix)

    @cached_property
    def _unqualified(self) -> dict[str, str]:
        """Return the old folder of each of the source's names that the file can use bare."""
        folders = [folder for name, (folder, _) in self._imports.items() if name == "."]
        found = {}
        for folder in [*folders, self._folder] if self._is_inside else folders:
            for address in self._old.definitions_in(folder):
                if len(address.names) == 1 and address.name not in ("_", "init", "main"):
                    found[self._relocation.destination(folder, address.name).name] = folder
        return found

    def _prefix_for(self, folder: str) -> str:
        """Return what goes before a name of today's package in a folder, and note its import."""
        dotted = (
            self._relocation.module(old) for name, (old, _) in self._imports.items() if name == "."
        )
        if (folder == self._new_folder and self._is_inside) or folder in dotted:
            return ""
        self._needed[folder] = self._qualifier(folder)
        return f"{self._needed[folder]}."

    def _qualifier(self, folder: str) -> str:
        """Return the name by which the file is to call today's package in a folder."""
        name = _package_name(folder, self._new)
        is_taken = any(text_of(node) == name for node in self._file.code.captures.get("bound", ()))
        for written, (old, node) in self._imports.items():
            if self._relocation.module(old) == folder and written != "_":
                return written if node.child_by_field_name("name") or is_taken or not name else name
        return f"{name}_moved" if is_taken else name

    def _specifier(self, folder: str, name: str) -> str:
        """Return the text that imports today's package in a folder under a name."""
        paths = [path for path, home in _packages(self._new).items() if home == folder]
        paths += [path for path, home in _packages(self._old).items() if home == folder]
        written = (
            node for old, node in self._imports.values() if self._relocation.module(old) == folder
        )
        has_an_alias = any(node.child_by_field_name("name") for node in written)
        is_plain = name == _package_name(folder, self._new) and not has_an_alias
        return ("" if is_plain else f"{name} ") + f'"{"".join(paths[:1])}"'


NAMES = GoNames()
