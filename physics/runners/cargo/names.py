"""What defines a name in Rust, and where its doctests are."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from tree_sitter import Node

from physics.core.renames import Address, Named
from physics.runners.cargo.paths import MANIFEST, path_edits
from physics.runners.mutants import Edit
from physics.runners.renaming.names import Definition, Names, ParsedFile, blanked
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version
from physics.runners.syntax import text_of

_QUERY = r"""
(function_item name: (_) @function) @local
[(function_signature_item name: (_) @function) (macro_definition name: (_) @function)]
(closure_expression) @local
[(struct_item name: (_) @type) (enum_item name: (_) @type) (union_item name: (_) @type)
  (trait_item name: (_) @type)] @owner
[(type_item name: (_) @type) (associated_type name: (_) @type)]
[(impl_item) (enum_variant)] @owner
(mod_item name: (_) @module)
(mod_item body: (_)) @scope
[(const_item name: (_) @constant) (static_item name: (_) @constant)]
[(field_declaration name: (_) @field) (enum_variant name: (_) @field)]
(use_declaration) @statement
(use_declaration argument: [(identifier) @import (scoped_identifier name: (_) @import)])
(use_list [(identifier) @import (scoped_identifier name: (_) @import)])
(use_as_clause alias: (_) @import)

(let_declaration pattern: [(identifier) @bound (tuple_pattern (identifier) @bound)])
(for_expression pattern: [(identifier) @bound (tuple_pattern (identifier) @bound)])
[(parameter pattern: (identifier) @bound) (closure_parameters (identifier) @bound)]

[(field_initializer field: (_) @label) (field_pattern name: (field_identifier) @label)]
(token_tree (identifier) @label @variable . ":")
[(shorthand_field_initializer (identifier) @shorthand) (shorthand_field_identifier) @shorthand]
(string_content) @string
[(line_comment) (block_comment)] @comment
(macro_invocation macro: (_) @protected (#match? @protected "^(debug_)?assert(_eq|_ne)?$"))
"""

_is_for_tests = re.compile(r"#\[\s*(cfg\(\s*(all\(\s*)?test\s*[,)]|(\w+::)*(test|rstest)\b)").match
_doc_lines = re.compile(rb"(?m)^[ \t]*//[/!] ?(.*)").finditer
_all_lines = re.compile(rb"(?m)^(.*)").finditer
_PARTS_OF_A_USE = ("use_list", "scoped_use_list", "scoped_identifier", "use_as_clause")
_STANDARD = ("std", "core", "alloc")


class RustNames(Names):
    """Rust's rules for names. The items of a file's inline modules count as the file's."""

    query = _QUERY
    manifest = MANIFEST
    binds_in_order = True

    def package_name(self, manifest: bytes) -> str:
        """Return the name by which other crates know the library of a `Cargo.toml`."""
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            tables = tomllib.loads(manifest.decode())
            name = tables.get("lib", {}).get("name") or tables["package"]["name"]
            return str(name).replace("-", "_")
        return ""

    def import_stem(self, path: str) -> str:
        """Return a path without `.rs`. A `mod.rs` stands for its folder."""
        return path.removesuffix(".rs").removesuffix("/mod")

    def owners(self, file: ParsedFile, name: Node, kind: Named) -> list[str]:
        """Return the type or trait that has a member, and any variant. An `impl` means its type."""
        owners: list[str] = []
        for owner in file.code.around("owner", name):
            named = owner.child_by_field_name("name") or owner.child_by_field_name("type")
            if named != name:
                without_arguments = text_of(named).partition("<")[0]
                owners.insert(0, "".join(re.findall(r"\w+", without_arguments)[-1:]))
                if owner.type != "enum_variant":
                    break
        return owners

    def definitions(self, file: ParsedFile) -> Iterator[Definition]:
        """Yield what a file defines, except in code that only tests have."""
        for found in super().definitions(file):
            if not any(map(_is_test_code, [found.node, *file.code.around("scope", found.node)])):
                is_a_type_member = found.kind == Named.TYPE and found.address.names[1:]
                yield found._replace(kind=Named.FIELD) if is_a_type_member else found

    def is_public(self, address: Address, node: Node) -> bool:
        """Return whether an item is `pub`, or is a variant or part of a trait."""
        item: Node | None = node
        while item and item.type in _PARTS_OF_A_USE:
            item = item.parent
        if item and any(child.text == b"pub" for child in item.children[:1]):
            return True
        above = node.parent and node.parent.parent
        is_of_a_trait = above and (above.type == "trait_item" or above.child_by_field_name("trait"))
        return node.type == "enum_variant" or bool(is_of_a_trait)

    def may_provide(self, file: ParsedFile, name: str, new_module: str) -> bool:
        """Return whether a file has `pub use` of all the names of `new_module`."""
        stem = re.escape(os.path.basename(self.import_stem(new_module)).encode(errors="replace"))
        return bool(re.search(rb"\bpub\b[^;]*\buse\b[^;]*\b%b::\*" % stem, file.code.data))

    def foreign_names(self, file: ParsedFile, project: Version) -> Collection[str]:
        """Return the standard library's crates, and the names that a file imports from them."""
        code, found = file.code, set(_STANDARD)
        for name in code.captures.get("import", ()):
            path = text_of(
                next(code.around("statement", name), name).child_by_field_name("argument")
            )
            if path.lstrip(":").partition("::")[0] in _STANDARD:
                found.add(text_of(name))
        return found

    def examples_in(self, path: str, data: bytes) -> bytes:
        """Return a file with only the code between the fences of its documentation."""
        lines = _doc_lines(data) if path.endswith(".rs") else _all_lines(data)
        return blanked(data, _fenced(lines))

    def has_inline_tests(self, data: bytes) -> bool:
        """Return whether a file may have tests, or items that only tests have."""
        return b"test" in data

    def import_edits(self, file: ParsedFile, relocation: Relocation) -> Iterable[Edit]:
        """Return edits for the paths that start with a renamed crate, or lead to a moved item."""
        return path_edits(file, relocation)

    def test_name(self, name: str, relocation: Relocation) -> str:
        """Return a test's name with the new names of the modules or the item that it is under."""
        if name.partition("[")[0].endswith("(doc)"):
            return relocation.with_new_words(name)
        modules, colons, own = name.rpartition("::")
        return relocation.with_new_words(modules) + colons + own


def _is_test_code(item: Node) -> bool:
    """Return whether an item has an attribute that keeps it for tests."""
    before = item.prev_named_sibling
    while before and (before.is_extra or before.type == "attribute_item"):
        if _is_for_tests(text_of(before)):
            return True
        before = before.prev_named_sibling
    return False


def _fenced(lines: Iterable[re.Match[bytes]]) -> Iterator[tuple[int, int]]:
    """Yield the range of each line of Markdown that is in a fence, after any `#` that hides it."""
    is_inside = False
    for line in lines:
        if line[1].lstrip().startswith((b"```", b"~~~")):
            is_inside = not is_inside
        elif is_inside:
            hidden = re.match(rb"\s*#( |$)", line[1])
            yield line.start(1) + (hidden.end() if hidden else 0), line.end(1)


NAMES = RustNames()
