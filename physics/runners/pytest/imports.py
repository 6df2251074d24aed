"""Leading the imports of an earlier Python file to where modules and their names are today."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from physics.core.renames import Address
from physics.runners.mutants import Edit
from physics.runners.pytest.module_names import (
    Module,
    absolute_name,
    find_module,
    join,
    relative_name,
    split,
    stem_of,
)
from physics.runners.renaming.names import ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version
from physics.runners.syntax import span_of, text_of

_words_in = re.compile(r"\w+").findall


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

    @property
    def spelling(self) -> str:
        """Return how the code after the import refers to what was imported."""
        return self.local if self.is_from or self.alias else self.dotted

    def __str__(self) -> str:
        """Return a statement that makes only this import."""
        alias = f" as {self.alias}" if self.alias else ""
        if self.is_from and "." in self.dotted:
            module, name = split(self.dotted)
            return f"from {module} import {name}{alias}"
        return f"import {self.dotted}{alias}"


class Target(NamedTuple):
    """What an old dotted name leads to today: a module, and the names that follow it."""

    module: str
    names: Sequence[str]

    def __str__(self) -> str:
        return join(self.module, *self.names)


def _imports_in(statement: Node) -> Iterator[tuple[Import, Node]]:
    """Yield each import of a statement, with the node that names it."""
    module = text_of(statement.child_by_field_name("module_name"))
    stars = [node for node in statement.children if node.type == "wildcard_import"]
    for node in (*statement.children_by_field_name("name"), *stars):
        name, alias = node.child_by_field_name("name") or node, node.child_by_field_name("alias")
        yield Import(join(module, text_of(name)), text_of(alias), bool(module)), node


def foreign_names(file: ParsedFile, project: Version) -> set[str]:
    """Return the names that a file imports from modules that the project does not have."""
    statements = file.code.captures.get("statement", ())
    imports = (one for statement in statements for one, _ in _imports_in(statement))
    return {one.local for one in imports if not find_module(one.dotted, file.code.path, project)}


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

    def _old_module(self, dotted: str) -> Module | None:
        """Return the old module of the project that a dotted name in this file starts with."""
        return find_module(dotted, self._relocation.path, self._relocation.old)

    def _target(self, dotted: str, patch: Node | None = None) -> Target | None:
        """Return what an old dotted name leads to today, or None if it needs no change.

        The module is relative if the name was, and a relative import can still reach it. `patch` is
        the string that names it, if it is to be patched.
        """
        relocation, is_relative = self._relocation, dotted.startswith(".")
        if not (old := self._old_module(dotted)):
            return None
        path, names = relocation.module(old.path), list(old.rest)
        if names:
            moved = relocation.destination(old.path, names[0])
            path, names[0] = moved.module, moved.name
            path = (patch and self._home_of_callers(old.path, moved.name, patch)) or path
        if path == old.path and not (is_relative and relocation.new_path != relocation.path):
            return None
        module = relative_name(path, relocation.new_path) if is_relative else None
        return Target(module or absolute_name(path, old.root, relocation.new), names)

    def _home_of_callers(self, module: str, name: str, patch: Node) -> str | None:
        """Return the module in which a name must now be patched, if its callers have left `module`.

        A function looks a name up in its own module. So the patch follows a function that the test
        names; or any function, if today's file patches the name there and no longer here.
        """
        relocation, code = self._relocation, self._file.code
        test = next(code.around("decorated", patch), None) or next(
            code.around("local", patch), patch
        )
        for address in relocation.departures(module):
            caller = relocation.new.definition_at(address)
            if not (caller and relocation.new.has(Address(address.module, (name,)))):
                continue
            if address.name == name or name not in _words_in(text_of(caller.node)):
                continue
            here, there = (
                f"{stem_of(at).rpartition('/')[2]}.{name}" for at in (module, address.module)
            )
            is_so_today = self._is_spelled_today(there) and not self._is_spelled_today(here)
            if is_so_today or address.name in _words_in(text_of(test)):
                return address.module
        return None

    def _rewritten(self, old: Import) -> Import:
        """Return an import as it is today. A module that is renamed is bound by its new name."""
        new = old._replace(dotted=str(self._target(old.dotted) or old.dotted))
        if new.local == old.local or old.spelling != old.local:
            return new
        if not self._is_spelled_today(f"{new.dotted}."):
            new = new._replace(is_from=True)
        return new._replace(alias=old.local) if new.local in self._file.bound_names else new

    def _is_spelled_today(self, text: str) -> bool:
        """Return whether today's version of the file has a text."""
        return text.encode(errors="replace") in self._relocation.today

    @cached_property
    def _imports(self) -> dict[str, list[Import]]:
        """Return the file's imports, by the name that they bind."""
        found: dict[str, list[Import]] = {}
        for statement in self._statements:
            for one, _ in _imports_in(statement):
                found.setdefault(one.local, []).append(one)
        return found

    def _use_edits(self) -> Iterator[Edit]:
        """Yield an edit for each dotted name in the code that leads to something that moved."""
        file = self._file
        for token in (token for token in file.tokens if token.text in self._imports):
            node = file.node_at(token)
            is_a_member = node.parent and node.parent.child_by_field_name("attribute") == node
            if node.type != "identifier" or is_a_member or any(file.code.around("statement", node)):
                continue
            if file.code.has("label", node) or file.is_bound_at(token.text, node):
                continue
            parts = [token.text]
            while node.parent and node.parent.type == "attribute":
                node = node.parent
                parts.append(text_of(node.child_by_field_name("attribute")))
            if (text := self._use_today(parts, self._attribute_after(node))) != ".".join(parts):
                yield file.edit(node, text)

    def _attribute_after(self, node: Node) -> Node | None:
        """Return the string that names an attribute of a node, as in `patch.object(node, "f")`."""
        after = node.next_named_sibling
        parts = after.named_children if after and self._file.code.has("naming", after) else []
        return next((part for part in parts if part.type == "string_content"), None)

    def _use_today(self, parts: Sequence[str], attribute: Node | None) -> str:
        """Return today's text for a dotted name in the code, and note any import that it needs.

        If an `attribute` of it is being patched, the text leads to wherever that must be patched.
        """
        imports = self._imports[parts[0]]
        last = imports[-1]
        dotted = ".".join([parts[0] if last.spelling == last.dotted else last.dotted, *parts[1:]])
        if attribute is None:
            target = self._target(dotted)
        elif target := self._target(f"{dotted}.{text_of(attribute)}", attribute):
            target = target._replace(names=target.names[:-1])
        if target is None:
            return ".".join(parts)
        for new in map(self._rewritten, imports):
            if new.dotted in (target.module, join(target.module, *target.names[:1])):
                return new.spelling + str(target).removeprefix(new.dotted)
        needed = self._import_for(target)
        self._added.setdefault(last, {})[needed] = None
        return needed.spelling + str(target).removeprefix(needed.dotted)

    def _import_for(self, target: Target) -> Import:
        """Return an import that reaches a target, in the style that today's file has."""
        module, names = target
        if names and not self._is_spelled_today(join(split(module)[1], names[0])):
            needed = Import(join(module, names[0]), is_from=True)
        else:
            is_in_full = not module.startswith(".") and self._is_spelled_today(f"{module}.")
            needed = Import(module, is_from=not is_in_full)
        is_taken = needed.local in self._file.bound_names
        return needed._replace(alias=f"{needed.local}_moved") if is_taken else needed

    def _statement_edits(self, statement: Node) -> Iterator[Edit]:
        """Yield the edits for one statement. It is split only if its names have parted."""
        file, written = self._file, dict(_imports_in(statement))
        new, added = list[Import](), list[Import]()
        for old in written:
            further = [*self._added.get(old, ()), *self._unstarred(old)]
            added += further
            if not (further and self._is_dissolved(old)):
                new.append(self._rewritten(old))
        if new == list(written) and not added:
            return
        modules = {split(one.dotted)[0] if one.is_from else "" for one in new}
        module_node = statement.child_by_field_name("module_name")
        if added or module_node is None or len(modules) != 1 or "" in modules:
            yield file.edit(statement, "; ".join(map(str, [*new, *added])))
            return
        yield file.edit(module_node, modules.pop())
        for node, one in zip(written.values(), new, strict=True):
            yield file.edit(node, str(one).partition(" import ")[2])

    def _is_dissolved(self, old: Import) -> bool:
        """Return whether an import is of a module that is gone, and that no file took over."""
        relocation, found = self._relocation, self._old_module(old.dotted.removesuffix("*"))
        if not found or found.rest or found.path not in relocation.old.source:
            return False
        return relocation.module(found.path) not in relocation.new.files

    def _unstarred(self, star: Import) -> Iterator[Import]:
        """Yield an import for each used name that a `*` import brought, and has left its module."""
        module, name = split(star.dotted)
        found = self._old_module(module) if name == "*" else None
        for address in self._relocation.departures(found.path) if found else ():
            if address.name in self._file.texts:
                yield Import(str(self._target(join(module, address.name))), is_from=True)

    def _string_edits(self) -> Iterator[Edit]:
        """Yield an edit for each string that names a module or a name in it, as `patch` takes."""
        code = self._file.code
        for node in filter(self._file.is_naming, code.captures.get("string", ())):
            is_first = node.parent and not node.parent.prev_named_sibling
            is_absolute = is_first and not text_of(node).startswith(".")
            if is_absolute and (target := self._target(text_of(node), node)):
                yield Edit(code.path, *span_of(node), str(target))
