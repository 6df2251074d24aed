"""What the names in a Go test mean: its file's imports, and the declarations of its package."""

import os
from collections.abc import Collection, Sequence
from functools import cache

from tree_sitter import Node

from physics.runners.go.declarations import (
    affects_every_test,
    names_of,
    package_of,
    receiver_of,
    top_level,
)
from physics.runners.shared.identities import Snapshot
from physics.runners.shared.namespaces import Contents, Helper, Meaning, Namespaces, Scope
from physics.runners.syntax import span_of, text_of


class GoNamespaces(Namespaces):
    """Looks up the names in Go's tests. Each file is one scope."""

    def __init__(self, snapshot: Snapshot) -> None:
        """Prepare to look names up in a snapshot, and to read each package once."""
        super().__init__(snapshot)
        self._package = cache(self._read_package)

    def read_scope(self, scope: Scope) -> Contents:
        """Return a test file's imports and directives, with the effects of its whole program."""
        outline = self.outline(scope)
        package = self._package_of(scope)
        found = Contents(effects=[*package.effects], calls_on_load=package.calls_on_load)
        for node in top_level(scope.block):
            if node.type == "import_spec":
                imported = text_of(node.child_by_field_name("path")).encode()
                found.define(map(str.encode, names_of(node)), imported)
                if names_of(node) == ["."]:
                    found.effects.append(Helper(scope, (b".", imported)))
        for node in scope.block.named_children:
            if node.type == "comment" and (tokens := outline.tokens(span_of(node))):
                found.effects.append(Helper(scope, tokens))
        return found

    def unimported(self, scope: Scope, name: bytes) -> Sequence[Meaning]:
        """Return the declarations of a name in the file's package."""
        return self._package_of(scope).names.get(name, ())

    def followed_files(self, with_tests: Collection[str]) -> set[str]:
        """Return the files that Go compiles only for tests."""
        return {path for path in self.snapshot.derive if path.endswith("_test.go")}

    def _package_of(self, scope: Scope) -> Contents:
        """Return the declarations of the package that a file belongs to."""
        return self._package(os.path.dirname(scope.path), package_of(self.outline(scope).code))

    def _read_package(self, folder: str, package: str) -> Contents:
        """Return a package's names, and the effects of all the test files in its folder."""
        found = Contents()
        methods: list[tuple[bytes, Helper]] = []
        paths = (path for path in self.snapshot.files if os.path.dirname(path) == folder)
        for scope in filter(None, map(self.top_of, paths)):
            outline = self.outline(scope)
            is_in_package = package_of(outline.code) == package
            for node in top_level(scope.block):
                is_named = is_in_package and node.type != "import_spec"
                names = [name.encode() for name in names_of(node) if is_named and name != "_"]
                if not scope.path.endswith("_test.go"):
                    for name in names:
                        found.define([name], os.fsencode(folder) + b"." + name)
                    continue
                helper = Helper(scope, outline.tokens(span_of(node)))
                found.define(names, helper)
                if affects_every_test(node):
                    found.effects.append(helper)
                elif node.type == "method_declaration" and is_in_package:
                    methods.append((receiver_of(node).encode(), helper))
                elif node.type == "method_declaration" and package.endswith("_test"):
                    found.effects.append(helper)  # It may extend a type of the source.
                elif node.type == "var_spec" and _has_a_call(node):
                    found.calls_on_load.append(helper)
        for receiver, method in methods:
            if all(isinstance(meaning, Helper) for meaning in found.names.get(receiver, ())):
                found.define([receiver], method)
            else:
                found.effects.append(method)
        if package.endswith("_test"):  # Files such as `export_test.go` add to the imported package.
            inner = self._package(folder, package.removesuffix("_test")).names
            exported = (meanings for name, meanings in inner.items() if name[:1].isupper())
            helpers = (m for meanings in exported for m in meanings if isinstance(m, Helper))
            found.effects += [helper for helper in helpers if not self._is_a_test(helper)]
        return found

    def _is_a_test(self, helper: Helper) -> bool:
        """Return whether a declaration is one that `go test` itself calls."""
        prefixes = (b"Test", b"Example", b"Fuzz", b"Benchmark")
        return helper.tokens[0] == b"func" and helper.tokens[1].startswith(prefixes)


def _has_a_call(node: Node) -> bool:
    """Return whether evaluating a node calls a function. One that is only written out does not."""
    children = (child for child in node.named_children if child.type != "func_literal")
    return node.type == "call_expression" or any(map(_has_a_call, children))
