"""What defines a name in Python, and where its doctests are."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from tree_sitter import Node

from physics.core.renames import Address, Named
from physics.runners.mutants import Edit
from physics.runners.pytest.imports import ImportRewriter, foreign_names
from physics.runners.pytest.module_names import absolute_name, stem_of
from physics.runners.renaming.names import Definition, Names, ParsedFile, blanked
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version
from physics.runners.syntax import Language, text_of

_QUERY = r"""
(function_definition name: (_) @function) @local
(lambda) @local
(decorated_definition definition: (function_definition)) @decorated
(class_definition name: (_) @type) @owner
(assignment left: (identifier) @constant @bound)
(assignment left: (pattern_list (identifier) @constant @bound))
(type_alias_statement left: (type (identifier) @type))
(assignment left: (attribute object: (identifier) @_self attribute: (_) @field)
  (#any-of? @_self "self" "cls"))
(pattern_list (attribute object: (identifier) @_self attribute: (_) @field) (#eq? @_self "self"))
(parameters [(identifier) @keyword @bound (typed_parameter (identifier) @keyword @bound)])
(parameters (_ name: (identifier) @keyword @bound))
(import_statement name: (dotted_name . (identifier) @import))
(import_from_statement name: (dotted_name (identifier) @import))
(aliased_import alias: (_) @import)
[(import_statement) (import_from_statement)] @statement

(lambda_parameters (identifier) @bound)
(for_statement left: [(identifier) @bound (_ (identifier) @bound)])
(for_in_clause left: [(identifier) @bound (_ (identifier) @bound)])
(as_pattern_target (identifier) @bound)
(named_expression name: (_) @bound)

(keyword_argument name: (_) @label)
(keyword_pattern . (identifier) @label)
(string_content) @string
(comment) @comment
[(expression_statement . (string) .) (type)] @prose
(assignment left: (_) @_name right: (_) @prose (#eq? @_name "__all__"))
(call function: (_) @_name arguments: (argument_list . (string) @naming)
  (#match? @_name "\\b(patch(\\.dict|\\.multiple)?|(set|del)attr|\\w+_module|importorskip)$"))
(call function: (_) @_name arguments: (argument_list . (_) @_target . (string) @naming)
  (#match? @_name "\\b(patch\\.object|(get|set|del|has)attr|spy)$") (#not-match? @_target "^[\"']"))
(attribute object: (identifier) @_self attribute: (_) @protected
  (#any-of? @_self "self" "cls") (#match? @protected "^(assert[A-Z_]|fail|skipTest$)"))
"""

_examples_in = re.compile(rb"(?m)^[ \t]*(?:>>>|\.\.\.) (.*)").finditer


class PythonNames(Names):
    """Python's rules for names. A module has all the names that it imports."""

    query = _QUERY
    mappings = ("dict", "OrderedDict", "defaultdict", "Counter", "format", "update")

    def import_stem(self, path: str) -> str:
        """Return a path without `.py`. A package's `__init__.py` stands for its folder."""
        return stem_of(path)

    def owners(self, file: ParsedFile, name: Node, kind: Named) -> list[str]:
        """Return the classes around a name, and then the function if the name is a keyword."""
        classes = super().owners(file, name, kind)
        if kind != Named.KEYWORD:
            return classes
        function = next(file.code.around("local", name), name)
        return [*classes, text_of(function.child_by_field_name("name"))]

    def definitions(self, file: ParsedFile) -> Iterator[Definition]:
        """Yield what a file defines. The parameters `self` and `cls` are no keywords."""
        for definition in super().definitions(file):
            if definition.address.name not in ("self", "cls"):
                yield definition

    def is_public(self, address: Address, node: Node) -> bool:
        """Return whether none of a definition's names has a leading underscore."""
        return not any(name.startswith("_") and not name.endswith("__") for name in address.names)

    def may_provide(self, file: ParsedFile, name: str, new_module: str) -> bool:
        """Return whether a `__getattr__` may answer for a name, or a `*` import may bring it."""
        data = file.code.data
        if b"__getattr__" in data and any(t.is_a_string and t.text == name for t in file.tokens):
            return True
        stem = re.escape(self.import_stem(new_module).rpartition("/")[2].encode(errors="replace"))
        is_starred = re.search(rb"(?m)^from\s+[\w.]*\b%b\s+import\s+\*" % stem, data)
        return bool(is_starred) and not name.startswith("_")

    def are_built_in_together(self, language: Language, member: str, other: str) -> bool:
        """Return whether a string, a collection or a path has members of both these names."""
        kinds = (str, bytes, list, dict, set, Path)
        return any(hasattr(kind, member) and hasattr(kind, other) for kind in kinds)

    def supertypes(self, definition: Definition) -> Collection[str]:
        """Return the words in a class's list of bases."""
        return re.findall(r"\w+", text_of(definition.node.child_by_field_name("superclasses")))

    def foreign_names(self, file: ParsedFile, project: Version) -> Collection[str]:
        """Return the names that a file imports from modules that the project does not have."""
        return foreign_names(file, project)

    def examples_in(self, path: str, data: bytes) -> bytes:
        """Return a file with only the code that follows each `>>>` or `...` prompt."""
        return blanked(data, (m.span(1) for m in _examples_in(data))) if b">>> " in data else b""

    def import_edits(self, file: ParsedFile, relocation: Relocation) -> Iterable[Edit]:
        """Return edits for a file's imports, dotted names, and strings that name a module."""
        return ImportRewriter(file, relocation).edits()

    def test_name(self, name: str, relocation: Relocation) -> str:
        """Return a test's new name. A doctest's starts with the dotted name of its module."""
        parts = self.import_stem(relocation.path).split("/")
        for start in range(len(parts)) if relocation.is_source else ():
            module = ".".join(parts[start:])
            if f"{name}.".startswith(f"{module}."):
                root = "/".join(parts[:start])
                owner = relocation.with_new_words(name.removeprefix(module))
                return absolute_name(relocation.new_path, root, relocation.new) + owner
        return name


NAMES = PythonNames()
