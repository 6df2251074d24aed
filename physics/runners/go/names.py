"""What defines a name in Go."""

import os
import re
from collections.abc import Collection, Iterable, Iterator

from tree_sitter import Node

from physics.core.renames import MEMBERS, Address, Named
from physics.runners.go.dependencies import modules_in
from physics.runners.go.imports import ImportRewriter, example_name, foreign_names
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
(field_declaration name: (_) @protected (#match? @protected "^[A-Z]")) ; It may be decoded by name.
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


class GoNames(Names):
    """Go's rules for names. A module here is a package, which is a folder."""

    query = _QUERY
    manifest = "go.mod"
    binds_in_order = True

    def package_name(self, manifest: bytes) -> str:
        """Return the path of the module that a `go.mod` declares."""
        return os.fsdecode(next(iter(modules_in(manifest)), b""))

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
            return re.findall(r"\w+", text_of(receiver).partition("[")[0])[-1:]
        owners = super().owners(file, name, kind)
        return owners or ["struct"] if kind in MEMBERS else owners

    def is_public(self, address: Address, node: Node) -> bool:
        """Return whether a definition and its type are exported."""
        return all(name[:1].isupper() for name in address.names)

    def supertypes(self, definition: Definition) -> Collection[str]:
        """Return the types that a struct or an interface embeds."""
        lines = text_of(definition.node).partition("{")[2].replace(";", "\n")
        return re.findall(r"(?m)^\s*\*?(?:\w+\.)?(\w+)(?:\[.*\])?\s*(?:$|}|//|`)", lines)

    def foreign_names(self, file: ParsedFile, project: Version) -> Collection[str]:
        """Return the names of the packages that a file imports from other modules."""
        return foreign_names(file, project)

    def import_edits(self, file: ParsedFile, relocation: Relocation) -> Iterable[Edit]:
        """Return edits for a file's package clause, imports, qualified names and examples."""
        return ImportRewriter(file, relocation).edits() if "package" in file.code.captures else ()

    def test_name(self, name: str, relocation: Relocation) -> str:
        """Return a test's new name. Only an example's changes, with what it is named for."""
        return example_name(name, relocation)


NAMES = GoNames()
