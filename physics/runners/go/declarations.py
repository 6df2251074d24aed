"""The top-level declarations of a Go package's test files, and the names that each one defines."""

import os
import re
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from physics.runners.go.language import GO
from physics.runners.shared.cutting import Declaration, free_names
from physics.runners.syntax import Code, span_of, text_of

_GROUPS = ("import_declaration", "import_spec_list", "var_declaration", "var_spec_list")
_BINDING_LISTS = ("short_var_declaration", "range_clause", "receive_statement")


def top_level(node: Node) -> Iterator[Node]:
    """Yield a file's functions, methods and constants, and each import, variable and type."""
    for child in node.named_children:
        if child.type in (*_GROUPS, "type_declaration"):
            yield from top_level(child)
        elif child.type == "const_declaration" and "iota" not in text_of(child):
            specs = [spec for spec in child.named_children if not spec.is_extra]
            repeats_a_value = not all(spec.child_by_field_name("value") for spec in specs)
            yield from [child] if repeats_a_value else specs
        elif child.type not in ("comment", "package_clause"):
            yield child


def names_of(node: Node) -> list[str]:
    """Return the names that a top-level declaration defines. A method defines none.

    An import with no name of its own is taken to have the one that its path suggests.
    """
    if node.type == "method_declaration":
        return []
    if node.type == "const_declaration":
        return [name for spec in node.named_children for name in names_of(spec)]
    names = [text_of(name) for name in node.children_by_field_name("name") if name.is_named]
    if node.type == "import_spec" and not names:
        path = re.sub(r"[/.]v\d+$|[-.]go$", "", text_of(node).strip('"`'))
        return re.findall(r"\w+", path)[-1:]
    return names


def receiver_of(method: Node) -> str:
    """Return the name of the type that a method belongs to."""
    receiver = text_of(method.child_by_field_name("receiver")).partition("[")[0]
    return "".join(re.findall(r"\w+", receiver)[-1:])


def package_of(code: Code) -> str:
    """Return the name in a file's package clause."""
    return "".join(text_of(node.named_children[0]) for node in code.captures.get("top", ()))


def affects_every_test(node: Node) -> bool:
    """Return whether a declaration takes effect though nothing names it, as `init` does.

    `var _ Interface = value` only asserts a type, and so has no effect.
    """
    names = set(names_of(node))
    if node.type == "function_declaration":
        return bool(names & {"init", "TestMain"})
    return names == {"_"} and not node.child_by_field_name("type")


def declarations_in(files: Mapping[str, bytes]) -> list[Declaration]:
    """Return the declarations of the test files among all the Go files of one folder."""
    source = b"\n".join(data for path, data in files.items() if not path.endswith("_test.go"))
    tests = [Code(path, data, GO) for path, data in files.items() if path.endswith("_test.go")]
    types = {
        name
        for code in tests
        for node in top_level(code.root)
        if node.type == "type_spec"
        for name in names_of(node)
    }
    return [_describe(n, code, types, source) for code in tests for n in top_level(code.root)]


def _describe(node: Node, code: Code, test_types: set[str], source: bytes) -> Declaration:
    """Return what a top-level node defines and uses, given the package's test types and source.

    A method that an interface might call takes its type with it when it is cut, since the type
    would otherwise behave differently with no error.
    """
    package = f"{package_of(code)}/"
    file_scope = f"{package}{os.path.basename(code.path)}/"
    names, span = set(names_of(node)) - {"_", "."}, span_of(node)
    if node.type == "import_spec":
        return Declaration(
            code.path,
            span,
            file_scope,
            frozenset(names),
            replacement='_ "testing"',
        )
    uses = free_names(node, code.data, _is_bound)
    if node.type == "method_declaration" and receiver_of(node) in test_types:
        method = node.child_by_field_name("name")
        if text_of(method)[:1].isupper() or re.search(
            rb"\b%b\(" % text_of(method).encode(), source
        ):
            names = {receiver_of(node)}
    parent = node.parent or node
    if parent.type.endswith("_declaration") and parent.children[1].type != "(":
        span = span_of(parent)  # The keyword cannot stay without its only declaration.
    return Declaration(
        code.path,
        span,
        package,
        frozenset(names),
        uses,
        f"{code.path}::{min(names)}" if code.has("test", node) else "",
        affects_every_test(node),
        file_scope=file_scope,
    )


def _is_bound(name: Node) -> bool:
    """Return whether an identifier is being declared where it stands."""
    parent = name.parent or name
    if parent.type == "expression_list" and (statement := parent.parent):
        lists = (statement.child_by_field_name(field) for field in ("left", "alias"))
        return parent in lists and statement.type in (*_BINDING_LISTS, "type_switch_statement")
    return parent.type != "qualified_type" and name in parent.children_by_field_name("name")
