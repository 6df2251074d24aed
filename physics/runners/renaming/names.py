"""What a language must say about its names, and one file parsed for them."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from physics.core.renames import PATHS, Address, Named
from physics.runners.mutants import Edit
from physics.runners.syntax import Code, Language, span_of, text_of

if TYPE_CHECKING:
    from physics.runners.renaming.relocation import Relocation
    from physics.runners.renaming.versions import Version

_tokens_in = re.compile(rb"[\w$\x80-\xff]+|::|[^\s;,]").finditer
_AS_A_MEMBER = {Named.FUNCTION: Named.METHOD, Named.CONSTANT: Named.FIELD}


class Token(NamedTuple):
    """A word, a mark, or the whole content of a string."""

    start: int
    text: str
    is_a_string: bool = False

    @property
    def end(self) -> int:
        """Return the offset just after the token."""
        return self.start + len(self.text.encode(errors="surrogateescape"))


class Definition(NamedTuple):
    """Something that the source gives a name."""

    address: Address
    kind: Named
    is_public: bool
    file: "ParsedFile"
    node: Node
    """This is all of its code."""


class Names:
    """One language's rules for defining, importing and using names.

    The `query` captures:

    - each name that is defined, under its kind in `Named`, such as `function` or `field`;
    - each `owner` of members, such as a class; and each `local` scope, such as a function, with
      the names `bound` in it;
    - each `label`, which names a field or keyword where it is given a value; and each `shorthand`,
      which is a label and a variable at once; and each label that may be a `variable` instead;
    - the content of each `string`, each `comment`, and each `naming` string, whose content is the
      name of some code and not a value;
    - each string that is only `prose`, such as a docstring, each `specifier` of an import,
      and each `title` of a test;
    - each name that is `protected`, because it belongs to an assertion or is data.
    """

    query = ""
    manifest = ""
    """A file with this name gives the name by which a package is imported."""
    binds_in_order = False
    """If true, a variable hides a name only after its declaration, not in its whole function."""
    mappings: Collection[str] = ()
    """A keyword that is passed to one of these functions is a key, and so is a value."""
    unspoken: Collection[str] = ()
    """A definition can have these names, but code that uses it does not spell them."""

    def __init__(self) -> None:
        self._languages: dict[Language, Language] = {}

    def parse(self, path: str, data: bytes, language: Language) -> "ParsedFile":
        """Return a file parsed with the grammar of `language` and the query for names."""
        if language not in self._languages:
            query = self.query_for(language)
            self._languages[language] = replace(language, query=query, extra_captures=None)
        return ParsedFile(Code(path, data, self._languages[language]), self)

    def query_for(self, language: Language) -> str:
        """Return the query for one dialect of the language."""
        return self.query

    def package_name(self, manifest: bytes) -> str:
        """Return the name that the content of a `manifest` gives its package, or "" if none."""
        return ""

    def module_of(self, path: str) -> str:
        """Return the module that a file's definitions belong to: the file, or else its folder."""
        return path

    def import_stem(self, path: str) -> str:
        """Return the part of a path that an import spells. Files that share it are one module."""
        return os.path.splitext(path)[0]

    def owners(self, file: "ParsedFile", name: Node, kind: Named) -> list[str]:
        """Return the names of the types around a name that is defined, the outermost first."""
        around = (node.child_by_field_name("name") for node in file.code.around("owner", name))
        return [text_of(owner) for owner in around if owner != name][::-1]

    def definitions(self, file: "ParsedFile") -> Iterator[Definition]:
        """Yield what a file defines. In a function, only fields and keywords count."""
        code, module = file.code, self.module_of(file.code.path)
        for kind in (kind for kind in Named if kind not in PATHS):
            for name in code.captures.get(kind, ()):
                node = name.parent or name
                is_local = any(scope != node for scope in code.around("local", name))
                if is_local and kind not in (Named.FIELD, Named.KEYWORD):
                    continue
                owners = self.owners(file, name, kind)
                address = Address(module, (*owners, text_of(name)))
                own_kind = _AS_A_MEMBER.get(kind, kind) if owners else kind
                yield Definition(address, own_kind, self.is_public(address, node), file, node)

    def is_public(self, address: Address, node: Node) -> bool:
        """Return whether other people's code is meant to use the definition with this code."""
        return True

    def may_provide(self, file: "ParsedFile", name: str, new_module: str) -> bool:
        """Return whether a file may still offer a name that it does not define.

        It may do so by code that looks names up, or by taking all the names of `new_module`.
        """
        return False

    def are_built_in_together(self, language: Language, member: str, other: str) -> bool:
        """Return whether one of the language's own types may have members of both these names."""
        return member in language.common and other in language.common

    def supertypes(self, definition: Definition) -> Collection[str]:
        """Return the names of the types whose members a type inherits."""
        return ()

    def foreign_names(self, file: "ParsedFile", project: "Version") -> Collection[str]:
        """Return the names that a file imports from outside the project."""
        return ()

    def examples_in(self, path: str, data: bytes) -> bytes:
        """Return a file with all but its doctests' code blanked, or nothing if it has none."""
        return b""

    def has_inline_tests(self, data: bytes) -> bool:
        """Return whether a source file may hold code that the tests of other files use."""
        return False

    def import_edits(self, file: "ParsedFile", relocation: "Relocation") -> Iterable[Edit]:
        """Return the edits that lead a file's imports to where its modules and names now are."""
        return ()

    def test_name(self, name: str, relocation: "Relocation") -> str:
        """Return the part of a test's name after its path, as it is once its file is rewritten."""
        return relocation.with_new_words(name) if relocation.is_source else name


class ParsedFile:
    """A file with its tokens, its definitions and the names that are bound in its functions."""

    def __init__(self, code: Code, names: Names) -> None:
        self.code, self.names = code, names

    @cached_property
    def definitions(self) -> list[Definition]:
        """Return what the file defines, in the order in which it is written."""
        return sorted(self.names.definitions(self), key=lambda found: found.node.start_byte)

    @cached_property
    def tokens(self) -> list[Token]:
        """Return the file's tokens, without comments, commas and semicolons.

        A string that names some code is split into words, as code is.
        """
        code, rest = self.code, bytearray(self.code.data)
        strings = [node for node in code.captures.get("string", ()) if not self.is_naming(node)]
        for start, end in map(span_of, [*strings, *code.captures.get("comment", ())]):
            rest[start:end] = b" " * (end - start)
        found = [Token(node.start_byte, _decode(node.text or b""), True) for node in strings]
        found += [Token(match.start(), _decode(match[0])) for match in _tokens_in(rest)]
        return sorted(found)

    @cached_property
    def texts(self) -> list[str]:
        """Return the text of each token. Single quotes become double, as a formatter may do."""
        return ['"' if token.text == "'" else token.text for token in self.tokens]

    def is_naming(self, node: Node) -> bool:
        """Return whether a node is inside a string that names some code."""
        return any(self.code.around("naming", node))

    def node_at(self, token: Token) -> Node:
        """Return the smallest node that covers a token."""
        root = self.code.root
        return root.descendant_for_byte_range(token.start, token.end) or root

    def scope_binding(self, name: str, node: Node) -> Node | None:
        """Return the outermost function around a node with a variable or parameter of this name."""
        is_the_binding = self.code.has("bound", node)
        for scope in reversed(list(self.code.around("local", node))):
            start = self._bindings.get((scope, name))
            if start is not None and (is_the_binding or start <= node.start_byte):
                return scope
        return None

    def is_bound_at(self, name: str, node: Node) -> bool:
        """Return whether a function around a node has a variable or parameter of this name."""
        return self.scope_binding(name, node) is not None

    @cached_property
    def bound_names(self) -> set[str]:
        """Return the names of all the file's variables and parameters."""
        return {name for _, name in self._bindings}

    @cached_property
    def positions(self) -> dict[Address, int]:
        """Return, for each definition, how many others of its owner's come before it."""
        counts, found = Counter[Address](), {}
        for address in dict.fromkeys(definition.address for definition in self.definitions):
            found[address] = counts[address.owner]
            counts[address.owner] += 1
        return found

    @cached_property
    def _bindings(self) -> dict[tuple[Node | None, str], int]:
        """Return the offset from which each name is bound, by its innermost function and itself."""
        code, found = self.code, dict[tuple[Node | None, str], int]()
        for node in code.captures.get("bound", ()):
            start = _end_of_declaration(node) if self.names.binds_in_order else 0
            found.setdefault((next(code.around("local", node), None), text_of(node)), start)
        return found

    def edit(self, node: Node, text: str) -> Edit:
        """Return an edit that replaces a node, and keeps all later code on its line."""
        breaks = (node.text or b"").count(b"\n") - text.count("\n")
        return Edit(self.code.path, *span_of(node), text + "\n" * breaks)


def _end_of_declaration(name: Node) -> int:
    """Return the offset after the value that a variable is declared with, or after its name."""
    for node in (name.parent, name.parent and name.parent.parent):
        value = node and (node.child_by_field_name("value") or node.child_by_field_name("right"))
        if value and value.start_byte > name.start_byte:
            return value.end_byte
    return name.end_byte


def _decode(data: bytes | bytearray) -> str:
    """Return source text as a string, in a way that keeps its length in bytes."""
    return data.decode(errors="surrogateescape")


def blanked(data: bytes, kept: Iterable[tuple[int, int]]) -> bytes:
    """Return a text with spaces in place of all but its line breaks and some ranges.

    Return nothing if there is no range.
    """
    if not (spans := list(kept)):
        return b""
    blank = bytearray(re.sub(rb"[^\n]", b" ", data))
    for start, end in spans:
        blank[start:end] = data[start:end]
    return bytes(blank)
