"""Letting a file of earlier tests load, although the source has dropped something that it imports.

Only the imports that no longer resolve are removed, and their names are left undefined. So the
tests that use those names fail, and the others run as they did. Every test stays on its line.
"""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache

from tree_sitter import Node

from physics.execution.working_copy import Content, Link
from physics.runners.mutants import Edit, apply_edits
from physics.runners.shared.javascript.guards import load_guards
from physics.runners.shared.javascript.packages import SUFFIXES
from physics.runners.syntax import Code, language_among, span_of, text_of

LENIENT = b"\n// This earlier version may load without what the source has dropped.\n"
"""A file that ends with this comment is one whose broken imports are to be removed."""

_TYPED = (".ts", ".mts", ".cts", ".tsx")
_COMMENTS = ("comment", "hash_bang_line")
_loading_calls = re.compile(
    rb"""\b(?:require|await\s+import|(?P<mock>(?:jest|vi)\.mock))"""
    rb"""\s*\(\s*["'](?P<to>\.[^"'\n]*)["']\s*\)"""
).finditer
_is_named_for_types = re.compile(r"\.(test|spec)-d\.|(^|/)test-d/|\.tst\.").search
_asserts_types = re.compile(rb"\b(expectTypeOf|assertType)\b").search
_package_in = re.compile(r"(@[^/]+/)?[^/]*").match


def without_lost_imports(files: Mapping[str, Content | Link]) -> dict[str, bytes]:
    """Return each file that is marked as `LENIENT`, without the imports that do not resolve."""
    texts = {path: file.data for path, file in files.items() if isinstance(file, Content)}
    modules = _Modules(texts, files)
    return {path: modules.rewrite(path) for path in texts if texts[path].endswith(LENIENT)}


def without_type_checks(files: Mapping[str, Content | Link]) -> dict[str, bytes]:
    """Return each file that is marked as `LENIENT`, with only the check of its types turned off."""
    texts = {path: file.data for path, file in files.items() if isinstance(file, Content)}
    modules = _Modules(texts, files)
    marked = (path for path in texts if texts[path].endswith(LENIENT))
    return {path: modules.rewrite(path, only_types=True) for path in marked}


class _Modules:
    """A project's modules, with a rough idea of what an import resolves to and what it exports."""

    def __init__(self, texts: Mapping[str, bytes], files: Mapping[str, Content | Link]) -> None:
        self._texts, self._files = texts, files
        self._code = cache(self._parse)

    def _parse(self, path: str) -> Code | None:
        """Parse a file, or return None if it is not JavaScript or TypeScript."""
        from physics.runners.shared.javascript.language import LANGUAGES

        language = language_among(LANGUAGES, path)
        return Code(path, self._texts[path], language) if language else None

    def rewrite(self, path: str, *, only_types: bool = False) -> bytes:
        """Return a marked file without its mark, or the imports and mocks that do not resolve.

        Its types are not checked. So a file that tests types is left as it was, since its tests
        could then not fail. With `only_types`, nothing else changes.
        """
        data = self._texts[path].removesuffix(LENIENT)
        has_type_tests = _is_named_for_types(path) or (b"vitest" in data and _asserts_types(data))
        if has_type_tests or not (code := self._code(path)):
            return data
        is_typed = path.endswith(_TYPED) and not path.endswith(".d.ts")
        edits = _disable_type_check(code) if is_typed else []
        if only_types:
            return apply_edits(data, edits)
        imports = [node for node in code.root.named_children if node.type == "import_statement"]
        edits += [edit for node in imports for edit in self._edits_of(node, path)]
        edits += [edit for node in code.root.named_children for edit in self._reexport(node, path)]
        edits += load_guards(code)
        edits += [
            Edit("", *call.span(), "void 0" if call["mock"] else "Object()" + _breaks_in(call[0]))
            for call in _loading_calls(data)
            if self._targets(os.fsdecode(call["to"]), path) == []
        ]
        return apply_edits(data, edits)

    def _edits_of(self, statement: Node, path: str) -> Iterator[Edit]:
        """Yield an edit that turns an import's missing names into undefined variables, if any."""
        source = statement.child_by_field_name("source")
        clause = next((n for n in statement.named_children if n.type == "import_clause"), None)
        if not (source and clause) or text_of(statement).startswith("import type "):
            return
        if (targets := self._targets(text_of(source)[1:-1], path)) is None:
            return
        names = list(_names_in(clause))
        lost = [pair for pair in names if not any(self._exports(t, pair[0]) for t in targets)]
        if not lost:
            return
        kept = [pair for pair in names if pair not in lost]
        module = text_of(source)
        whole = [f"import * as {local} from {module};" for name, local in kept if name == "*"]
        parts = ", ".join(f"{name} as {local}" for name, local in kept if name != "*")
        imports = [f"import {{ {parts} }} from {module};"] if targets else []
        declared = [
            f"var {local} = {{}};" if name == "*" else f"var {local};" for name, local in lost
        ]
        text = " ".join([*whole, *imports, *declared]) + _breaks_in(statement.text or b"")
        yield Edit("", *span_of(statement), text)

    def _reexport(self, statement: Node, path: str) -> Iterator[Edit]:
        """Yield an edit that makes the missing names of an `export … from` undefined, if any."""
        source = statement.child_by_field_name("source")
        if statement.type != "export_statement" or not source:
            return
        targets = self._targets(text_of(source)[1:-1], path)
        if targets is None or text_of(statement).startswith("export type "):
            return
        clauses = (node for node in statement.named_children if node.type == "export_clause")
        parts = [part for clause in clauses for part in clause.named_children if not part.is_extra]
        names = {part: text_of(part.child_by_field_name("name")) for part in parts}
        values = (part for part in parts if part.children[0].type != "type")
        lost = [part for part in values if not any(self._exports(t, names[part]) for t in targets)]
        if targets and not lost:
            return
        kept = ", ".join(text_of(part) for part in parts if part not in lost)
        lines = [f"export {{ {kept} }} from {text_of(source)};"] if targets else []
        for part in lost:
            local, exported = f"missing{part.start_byte}", text_of(part.named_children[-1])
            lines.append(f"var {local}; export {{ {local} as {exported} }};")
        yield Edit("", *span_of(statement), " ".join(lines) + _breaks_in(statement.text or b""))

    def _targets(self, specifier: str, path: str) -> list[str] | None:
        """Return the files that an import may lead to, or None if it leads out of the project.

        The list is empty if the import does not resolve. For an alias or a build's output it has
        all the source files.
        """
        if not specifier.startswith("."):
            return self._targets_of_bare_name(specifier)
        place = os.path.normpath(os.path.join(os.path.dirname(path), specifier.partition("?")[0]))
        stem = os.path.splitext(place)[0] if place.endswith(SUFFIXES) else place
        endings = (*SUFFIXES, ".json", ".d.ts", ".vue", ".svelte")
        starts = (stem, os.path.normpath(f"{place}/index"))
        places = [place, *(start + ending for start in starts for ending in endings)]
        found = [file for file in places if file in self._texts]
        is_built = re.match(r"(.*/)?(dist|build|out|node_modules)(/|$)", place)
        is_a_package = os.path.normpath(f"{place}/package.json") in self._texts
        if not found and (is_built or is_a_package or place in self._files):
            return self._source
        return found[:1] if place in found else found

    def _targets_of_bare_name(self, specifier: str) -> list[str] | None:
        """Return all source files for an alias or a package of the project's, or else None."""
        package = (_package_in(specifier) or [""])[0]
        named = re.compile(rb'"name"\s*:\s*"%b"' % re.escape(os.fsencode(package))).search
        manifests = (p for p in self._texts if p.endswith("package.json") and "node_mod" not in p)
        is_own = specifier.startswith(("#", "@/", "~", "$", "src/"))
        return self._source if is_own or any(named(self._texts[p]) for p in manifests) else None

    @property
    def _source(self) -> list[str]:
        """Return the paths of the project's own code, except the tests marked as `LENIENT`."""
        code = (path for path in self._texts if path.endswith(SUFFIXES) and "node_mod" not in path)
        return [path for path in code if not self._texts[path].endswith(LENIENT)]

    def _exports(self, path: str, name: str, seen: frozenset[str] = frozenset()) -> bool:
        """Return whether a file may export a name. If that cannot be told, return true."""
        if name == "*" or not path.endswith(SUFFIXES):
            return True
        data = self._texts[path]
        if not re.search(rb"(?m)(^|;)\s*export\b(?!\s*=)", data):
            word = rb"(?<![\w$])%b(?![\w$])" % re.escape(name.encode())
            spreads = re.search(rb"(exports\s*=\s*|\.\.\.)require\(|__exportStar", data)
            return name == "default" or bool(spreads or re.search(word, data))
        if name.encode() not in data and b"*" not in data:
            return False
        code = self._code(path)
        for statement in code.root.named_children if code else ():
            if statement.type != "export_statement":
                continue
            if name in _exported_by(statement):
                return True
            source = statement.child_by_field_name("source")
            if source and any(child.type == "*" for child in statement.children):
                targets = self._targets(text_of(source)[1:-1], path)
                unseen = (target for target in targets or () if target not in seen)
                if targets is None or any(self._exports(t, name, seen | {path}) for t in unseen):
                    return True
        return False


def _names_in(clause: Node) -> Iterator[tuple[str, str]]:
    """Yield each value that an import takes, with its name in the importing file."""
    for node in clause.named_children:
        if node.type == "identifier":
            yield "default", text_of(node)
        elif node.type == "namespace_import":
            yield "*", text_of(node.named_children[-1])
        for specifier in node.named_children if node.type == "named_imports" else ():
            name, alias = (
                specifier.child_by_field_name("name"),
                specifier.child_by_field_name("alias"),
            )
            if name and specifier.children[0].type != "type":
                yield text_of(name), text_of(alias or name)


def _exported_by(statement: Node) -> list[str]:
    """Return the names that an `export` statement exports, except by `export *`."""
    if any(child.type == "default" for child in statement.children):
        return ["default"]
    if declared := statement.child_by_field_name("declaration"):
        names = (node.child_by_field_name("name") for node in (declared, *declared.named_children))
        return re.findall(r"[\w$]+", " ".join(map(text_of, names)))
    clauses = [node for node in statement.named_children if node.type != "string"]
    parts = (part for clause in clauses for part in clause.named_children)
    return [text_of([part, *part.named_children][-1]) for part in parts]


def _disable_type_check(code: Code) -> list[Edit]:
    """Return edits that add `@ts-nocheck`, and join two lines so that the tests do not move."""
    statements = [node for node in code.root.named_children if node.type not in _COMMENTS]
    if not statements:
        return []
    start = statements[0].start_byte
    rest = re.compile(rb"[ \t]*(//[^\n]*)?\r?\n").match(code.data, statements[0].end_byte)
    joined = [Edit("", *rest.span(), ";")] if rest else []
    return [Edit("", start, start, "// @ts-nocheck\n"), *joined]


def _breaks_in(text: bytes) -> str:
    """Return as many line breaks as the text has, so that what replaces it moves no line."""
    return "\n" * text.count(b"\n")
