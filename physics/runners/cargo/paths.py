"""Leading the paths in an earlier Rust file to where crates and their items are today.

A module is an item with a name, so a path through a renamed one needs only a new word.
"""

import os
import re
from collections.abc import Iterator

from tree_sitter import Node

from physics.core.renames import Address, Named
from physics.runners.mutants import Edit
from physics.runners.renaming.names import ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.syntax import text_of

MANIFEST = "Cargo.toml"


def path_edits(file: ParsedFile, relocation: Relocation) -> Iterator[Edit]:
    """Yield edits for the paths that start with a renamed crate, or lead to a moved item."""
    crates, texts = relocation.packages(MANIFEST), ["", *file.texts, ""]
    for before, token, after in zip(texts, file.tokens, texts[2:], strict=False):
        is_a_root = before == "crate" or (after == "::" and before != "::")
        if token.text in crates and is_a_root:
            yield Edit(file.code.path, token.start, token.end, crates[token.text])
    yield from _format_edits(file, relocation)
    modules = {rename.old.module for rename in relocation.renames}
    for module in sorted(module for module in modules if module.endswith(".rs")):
        for item in relocation.departures(module):
            yield from _MovedItem(file, relocation, relocation.module(module), item).edits()


def _format_edits(file: ParsedFile, relocation: Relocation) -> Iterator[Edit]:
    """Yield an edit for each renamed constant that a macro's format captures, as `"{MAX}"` does."""
    constants = {r.old.name: r.new.name for r in relocation.renames if r.kind == Named.CONSTANT}
    for node in file.code.captures.get("string", ()) if constants else ():
        for match in re.finditer(rb"(?<!\{)\{(\w+)[}:]", node.text or b""):
            if name := constants.get(match[1].decode()):
                start, end = (node.start_byte + offset for offset in match.span(1))
                yield Edit(file.code.path, start, end, name)


def _module_path(path: str) -> list[str]:
    """Return the names of the modules that lead from a crate's root to a file."""
    parts = f"/{path}".rpartition("/src/")[2].strip("/").removesuffix(".rs").split("/")
    return parts[:-1] if parts[-1] == "mod" or parts in (["lib"], ["main"]) else parts


class _MovedItem:
    """Finds the edits in one file for an item that has left its module."""

    def __init__(self, file: ParsedFile, relocation: Relocation, home: str, item: Address) -> None:
        """Work out the new path of an `item` that was in the file which is now `home`."""
        self._file, self._name, self._is_source = file, item.name, relocation.is_source
        package = f"/{item.module}".rpartition("/src/")[0].lstrip("/")
        crate = relocation.new.packages.get(os.path.join(package, MANIFEST)) or "crate"
        is_in_the_crate = "/src/" in f"/{relocation.path}" and not relocation.is_in_examples
        root = "crate" if is_in_the_crate else crate
        self._path = "::".join([root, *_module_path(item.module), item.name])
        old = _module_path(home)
        self._old_parents = set(old[-1:] or ["crate", crate])
        """A path led to the item if it had one of these words before the item's name."""
        if _module_path(relocation.new_path)[: len(old)] == old:
            self._old_parents.add("super")

    def edits(self) -> Iterator[Edit]:
        """Yield an edit for each path to the item, and an import if the file uses it bare."""
        file, tokens, texts = self._file, self._file.tokens, self._file.texts
        is_bare = is_imported = False
        for at, token in enumerate(tokens):
            if token.text != self._name or token.is_a_string:
                continue
            node, first = file.node_at(token), self._start_of_path(at)
            statement = next(file.code.around("statement", node), None)
            entry = _entry_around(node) if statement else None
            is_imported = is_imported or statement is not None
            parent = texts[at - 2] if first < at else _module_of_list(entry)
            if parent not in self._old_parents:
                is_bare = is_bare or (first == at and texts[at - 1] != ".")
            elif statement and entry:
                rest = " ".join(
                    file.code.data[token.end : entry.end_byte].decode(errors="replace").split()
                )
                yield from self._without(entry)
                yield self._after(statement, f"use {self._path} {rest}".rstrip() + ";")
            else:
                yield Edit(file.code.path, tokens[first].start, token.end, self._path)
        # The source may import the item for itself, which says nothing about its tests.
        if is_bare and (self._is_source or not is_imported):
            for statement in self._wildcard_imports():
                yield self._after(statement, f"#[allow(unused_imports)] use {self._path};")

    def _start_of_path(self, at: int) -> int:
        """Return the position of the first name of the path that ends at a position."""
        texts = self._file.texts
        while at > 1 and texts[at - 1] == "::" and re.fullmatch(r"(?!use$)\w+", texts[at - 2]):
            at -= 2
        return at

    def _wildcard_imports(self) -> Iterator[Node]:
        """Yield the statements that import all the names of the item's old module."""
        for statement in self._file.code.captures.get("statement", ()):
            if not self._old_parents.isdisjoint(re.findall(r"(\w+)::\*", text_of(statement))):
                yield statement

    def _without(self, entry: Node) -> Iterator[Edit]:
        """Yield edits that take an entry and its comma out of a list of imports."""
        yield self._file.edit(entry, "")
        if entry.next_sibling and entry.next_sibling.type == ",":
            yield self._file.edit(entry.next_sibling, "")

    def _after(self, statement: Node, text: str) -> Edit:
        """Return an edit that adds code after a statement, on the same line."""
        return Edit(self._file.code.path, statement.end_byte, statement.end_byte, f" {text}")


def _entry_around(node: Node) -> Node | None:
    """Return the entry of the innermost `a::{…}` that holds a name in a `use`, if any does."""
    while node.parent and node.parent.type != "use_declaration":
        if node.parent.type == "use_list":
            return node
        node = node.parent
    return None


def _module_of_list(entry: Node | None) -> str:
    """Return the last name before the list that has an entry, as `b` is in `a::b::{c}`."""
    scoped = entry and entry.parent and entry.parent.parent
    return text_of(scoped and scoped.child_by_field_name("path")).rpartition("::")[2]
