"""What the names in a Rust test mean, by the modules and `use` declarations of its crate."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

from tree_sitter import Node

from physics.runners.cargo.docs import DOC, doc_comments
from physics.runners.shared.identities import Snapshot
from physics.runners.shared.namespaces import Alias, Contents, Helper, Meaning, Namespaces, Scope
from physics.runners.shared.outline import Outline, Tokens
from physics.runners.syntax import span_of, text_of

_ROOTS = ("lib.rs", "main.rs")
_is_a_plain_header = re.compile(rb"(#\[cfg\(test\)\]|#\[allow\([\w:]*\)\]|pub|mod)*").fullmatch
_module_files_in = re.compile(rb"\bmod\s+(\w+)\s*;").findall
_declared_in_a_macro = re.compile(r"\b(?:static(?: ref| mut)?|const|fn|struct|enum) (\w+)").findall


class RustNamespaces(Namespaces):
    """Looks up the names in Rust's tests. Each module is one scope."""

    separator = (b":", b":")

    def __init__(self, snapshot: Snapshot) -> None:
        """Prepare to look names up in a snapshot, and to find each module's parent once."""
        super().__init__(snapshot)
        self._parent = cache(self._find_parent)
        self._library = cache(self._find_library)
        self._is_for_tests = cache(self._find_if_for_tests)
        self._declared = cache(self._read_items)
        self._docs = cache(lambda path: doc_comments(path, snapshot.files.get(path, b"")))

    def read_scope(self, scope: Scope) -> Contents:
        """Return a module's items and imports. Those of the source have no effects."""
        items = self._declared(scope)
        found = Contents({k: [*v] for k, v in items.names.items()}, effects=[*items.effects])
        for node in (n for n in scope.block.named_children if n.type == "use_declaration"):
            for path, name in _imports(node.child_by_field_name("argument"), ()):
                target = self._target(scope, path)
                if name != b"*":
                    found.define([name], target)
                elif isinstance(target, Alias) and (module := self._module(target)):
                    found.globs.append(Alias(module))
                    found.loads += [module] if self._is_test_code(module, module.block) else []
                elif self._is_test_code(scope, node) and path[:1] != (b"std",):
                    found.effects.append(Helper(scope, (b"use", b"::".join(path), b"*")))
        return found

    def unimported(self, scope: Scope, name: bytes) -> Sequence[Meaning]:
        """Return the module that a keyword or the crate's own name means, or else a macro."""
        if module := self._start(scope, name):
            return [Alias(module)]
        for module in self._with_parents(scope):
            if macros := self._declared(module).names.get(name + b"!"):
                return macros
        return ()

    def context_of(self, outline: Outline, test: Node) -> Iterable[Tokens]:
        """Return the attributes of the modules around a test, unless they are the usual ones."""
        for module in outline.enclosing_scopes(test):
            name = module.child_by_field_name("name") or module
            header = outline.tokens((outline.span(module)[0], name.start_byte))
            if not _is_a_plain_header(b"".join(header)):
                yield header

    def generated_test(self, outline: Outline, title: str) -> Node | None:
        """Return the one call of a macro, among a file's items, that has a test's name in it."""
        items = (node for block in outline.code.captures["block"] for node in block.named_children)
        calls = [
            node
            for node in items
            if _is_a_macro_call(node) and title.encode() in outline.tokens(span_of(node))
        ]
        return calls[0] if len(calls) == 1 else None

    def followed_files(self, with_tests: Collection[str]) -> set[str]:
        """Return the test files that some `mod` item may declare."""
        files = self.snapshot.files
        code = (path for path in files if path.endswith(".rs") and "vendor/" not in path)
        names = {os.fsdecode(name) for path in code for name in _module_files_in(files[path])}
        endings = tuple(f"/{name}{ending}" for name in names for ending in (".rs", "/mod.rs"))
        return {path for path in self.snapshot.derive if path.endswith(endings)}

    def documented_test(self, path: str, title: str) -> Tokens:
        """Return a doctest's crate and its whole comment, or nothing for another test."""
        docs = self._docs(path) if title.endswith(DOC) else ()
        texts = [re.sub(r"(?m)^\s+", "", doc.text).encode() for doc in docs if doc.title == title]
        return (self._library(os.path.dirname(path))[0], *texts) if texts else ()

    def _read_items(self, scope: Scope) -> Contents:
        """Return what a module declares, without its imports. A macro is also there as `name!`."""
        outline, found = self.outline(scope), Contents()
        modules = outline.enclosing_scopes(scope.block)
        place = "::".join([scope.path, *map(outline.code.language.name_of, modules[::-1])])
        impls = []
        for node in scope.block.named_children:
            name = text_of(node.child_by_field_name("name")).encode()
            names = [name, name + b"!"] if node.type == "macro_definition" else [name]
            is_test_code = self._is_test_code(scope, node)
            if node.type == "mod_item":
                if module := self._child(scope, node):
                    found.define(names, Alias(module))
                    if b"macro_use" in outline.tokens((outline.span(node)[0], node.start_byte)):
                        inner = self._declared(module).names
                        found.names |= {k: v for k, v in inner.items() if k.endswith(b"!")}
            elif node.type == "extern_crate_declaration":
                tokens = _without_visibility(outline, node)
                is_foreign = name not in (b"std", self._library(os.path.dirname(scope.path))[0])
                if is_test_code and is_foreign and {b"macro_use", b"as"} & {*tokens}:
                    found.effects.append(Helper(scope, tokens))
            elif outline.code.has("test", node):
                continue
            elif name and not is_test_code:
                found.define(names, f"{place}::".encode() + name)
            elif is_test_code and not (node.is_extra or node.type == "attribute_item"):
                is_a_macro = node.type == "macro_definition"
                helper = Helper(scope, _without_visibility(outline, node), is_a_macro)
                if name:
                    found.define(names, helper)
                elif _is_a_macro_call(node) and not text_of(node).startswith("include"):
                    found.define(map(str.encode, _declared_in_a_macro(text_of(node))), helper)
                elif node.type == "impl_item":
                    impls.append((node, helper))
                elif node.type not in ("use_declaration", "empty_statement"):
                    is_a_lint = re.match(r"#!\[(allow|warn|deny|cfg\(test\))", text_of(node))
                    found.effects += [] if is_a_lint else [helper]
        for node, helper in impls:
            owner = re.findall(rb"\w+", text_of(node.child_by_field_name("type")).encode())[:1]
            meanings = found.names.get(b"".join(owner), ())
            if any(isinstance(meaning, Helper) for meaning in meanings):
                found.define(owner, helper)
            else:
                found.effects.append(helper)
        return found

    def _is_test_code(self, scope: Scope, node: Node) -> bool:
        """Return whether an item is in a file of tests, or is compiled only for tests."""
        code = self.outline(scope).code
        return any(code.around("testing", node)) or self._is_for_tests(Scope(scope.path, code.root))

    def _find_if_for_tests(self, top: Scope) -> bool:
        """Return whether a file is among the tests, or is a module that only tests have."""
        if top.path in self.snapshot.derive or (parent := self._parent(top)) is None:
            return top.path in self.snapshot.derive
        modules = (item for item in parent.block.named_children if item.type == "mod_item")
        return any(self._is_test_code(parent, m) and self._child(parent, m) == top for m in modules)

    def _target(self, scope: Scope, path: Tokens) -> Meaning:
        """Return what the path of a `use` leads to: a place in the project, or another crate."""
        if path and (start := self._start(scope, path[0])):
            return Alias(start, path[1:])
        for module in (scope, self._with_parents(scope)[-1]):  # Edition 2015 starts at the root.
            if path and path[0] in self._declared(module).names:
                return Alias(module, path)
        return b" ".join(path)

    def _module(self, alias: Alias) -> Scope | None:
        """Return the module that a path of modules leads to, or None if it leads to no module."""
        scope: Scope | None = alias.scope
        for name in alias.names:
            meanings = self._declared(scope).names.get(name, ()) if scope else ()
            modules = (meaning.scope for meaning in meanings if isinstance(meaning, Alias))
            scope = next(modules, None) or (scope and self._start(scope, name))
        return scope

    def _start(self, scope: Scope, name: bytes) -> Scope | None:
        """Return the module that a path starts at, if its first name is a keyword or the crate."""
        if name in (b"crate", b"$crate", b"::"):
            return self._with_parents(scope)[-1]
        if name in (b"self", b"super"):
            return scope if name == b"self" else self._parent(scope)
        library, root = self._library(os.path.dirname(scope.path))
        return root if name == library else None

    def _with_parents(self, scope: Scope) -> list[Scope]:
        """Return a module and those that contain it, up to the root of its crate."""
        parent = self._parent(scope)
        return [scope, *(self._with_parents(parent) if parent else ())]

    def _find_parent(self, scope: Scope) -> Scope | None:
        """Return the module that contains another, or None for the root of a crate."""
        if module := scope.block.parent:
            return Scope(scope.path, module.parent or module)
        path = PurePosixPath(scope.path)
        folder = path.parent.parent if path.name == "mod.rs" else path.parent
        places = (f"{folder}.rs", *(str(folder / name) for name in ("mod.rs", *_ROOTS)))
        parents = (self.top_of(place) for place in places if path.name not in _ROOTS)
        return next(filter(None, parents), None)

    def _child(self, scope: Scope, module: Node) -> Scope | None:
        """Return the scope of a `mod` item: its body, or the file that has it."""
        if body := module.child_by_field_name("body"):
            return Scope(scope.path, body)
        outline, path = self.outline(scope), PurePosixPath(scope.path)
        attributes = outline.code.data[outline.span(module)[0] : module.start_byte]
        if given := re.search(rb'\bpath\s*=\s*"(.*?)"', attributes):
            return self.top_of(os.path.normpath(path.parent / os.fsdecode(given[1])))
        is_a_root = path.name == "mod.rs" or not self._parent(Scope(scope.path, outline.code.root))
        names = map(outline.code.language.name_of, [module, *outline.enclosing_scopes(module)])
        place = (path.parent if is_a_root else path.with_suffix("")).joinpath(*[*names][::-1])
        return self.top_of(f"{place}.rs") or self.top_of(f"{place}/mod.rs")

    def _find_library(self, folder: str) -> tuple[bytes, Scope | None]:
        """Return the name and root module of the library whose package has this folder."""
        for above in (PurePosixPath(folder), *PurePosixPath(folder).parents):
            with suppress(KeyError, ValueError, TypeError, AttributeError):
                manifest = tomllib.loads(self.snapshot.files[str(above / "Cargo.toml")].decode())
                library = manifest.get("lib", {})
                name = library.get("name", manifest["package"]["name"]).replace("-", "_")
                return name.encode(), self.top_of(str(above / library.get("path", "src/lib.rs")))
        return b"", None


def _imports(node: Node | None, prefix: Tokens) -> Iterator[tuple[Tokens, bytes]]:
    """Yield the path and the given name of each import in a `use`. A glob has the name `*`."""
    if node is None or node.is_extra:
        return
    if node.type == "use_list":
        for child in node.named_children:
            yield from _imports(child, prefix)
        return
    written = node.child_by_field_name("path") if "use_" in node.type else node
    path = (*prefix, *re.findall(rb"\w+", text_of(written or node).encode()))
    if node.type == "scoped_use_list":
        yield from _imports(node.child_by_field_name("list"), path if written else prefix)
    elif node.type == "use_wildcard":
        yield path, b"*"
    elif path:
        path = path[:-1] if prefix and path[-1] == b"self" else path
        yield path, text_of(node.child_by_field_name("alias")).encode() or path[-1]


def _is_a_macro_call(node: Node) -> bool:
    """Return whether an item is the call of a macro, with or without a semicolon."""
    return "macro_invocation" in (node.type, *(child.type for child in node.named_children[:1]))


def _without_visibility(outline: Outline, item: Node) -> Tokens:
    """Return an item's tokens without its `pub` or `#[cfg(test)]`, which a move may change."""
    holes = [span_of(child) for child in item.children if child.type == "visibility_modifier"]
    before = item.prev_named_sibling
    while before and (before.is_extra or before.type == "attribute_item"):
        holes += [span_of(before)] if text_of(before) == "#[cfg(test)]" else []
        before = before.prev_named_sibling
    return outline.tokens(outline.span(item), holes)
