"""Digests of what code says, whatever its layout, comments, docstrings and Python version.

The identities of tests depend on these digests, so nothing that is hashed here may change.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
ANY_MEMBER = "*"
"""This is among the attributes of code that computes the name of one of its own members."""
_SCOPES = (*FUNCTIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_INSIDE = ("body", "elt", "key", "value", "generators")
_LAYOUT = ("ctx", "kind", "type_comment")


def digest(*parts: object) -> str:
    """Return the SHA-256 of some plain values, as hexadecimal digits."""
    return sha256(ascii(parts).encode()).hexdigest()


class Fragment:
    """A fragment of syntax, with its digest and the names, strings and imports that it mentions."""

    def __init__(self, *nodes: Any) -> None:
        """Compute the digest of these syntax nodes, and collect what they mention."""
        self.names: set[tuple[str, ...]] = set()
        """These are the names that it uses and does not bind, each with its chain of attributes."""
        self.attributes: set[str] = set()
        self.strings: set[str] = set()
        self.imports: list[Any] = []
        self.calls = False
        self._bound: set[str] = set()
        self._words: list[str] = []
        self._read(list(nodes))
        self.digest = digest(" ".join(self._words))

    def _read(self, node: Any) -> None:
        """Add a node, a list of nodes or a plain value to the words of the digest.

        The names, strings, calls and imports in it are recorded too.
        """
        add_word = self._words.append
        kind = type(node)
        if kind is ast.Constant:
            value = node.value
            add_word(hex(value) if type(value) is int else ascii(value))
            if type(value) is str:
                self.strings.add(value)
        elif kind is ast.Name or kind is ast.Attribute:
            self._read_name(node)
        elif kind is list:
            add_word("[")
            for item in node:
                if not is_prose(item):
                    self._read(item)
            add_word("]")
        elif kind in _SCOPES:
            self._read_scope(node)
        elif issubclass(kind, ast.AST):
            if kind is ast.Call:
                self.calls = True
                if _picks_a_member(node):
                    self.attributes.add(ANY_MEMBER)
            elif kind in IMPORTS:
                self.imports.append(node)
            elif kind is ast.arg:
                self._bound.add(node.arg)
            self._read_fields(node)
        else:
            add_word(ascii(node))

    def _read_fields(self, node: Any, later: Sequence[str] = ()) -> None:
        """Add a node's type and fields, except those in `later`, to the words of the digest.

        Empty fields are left out, since each version of Python adds some.
        """
        self._words.append(type(node).__name__)
        for field in node._fields:
            value: Any = getattr(node, field, None)
            if type(node) is ast.JoinedStr:
                value = [part for part in value if getattr(part, "value", None) != ""]
            if value and field not in _LAYOUT and field not in later:
                self._words.append(field)
                self._read(value)
        self._words.append(")")

    def _read_name(self, node: Any) -> None:
        """Add a name or chain of attributes to the digest's words, and record what it mentions."""
        chain: list[str] = []
        while type(node) is ast.Attribute:
            chain.insert(0, node.attr)
            node = node.value
        self.attributes.update(chain)
        if type(node) is ast.Name:
            self.names.add((node.id, *chain))
            self._words.append(node.id)
            if type(node.ctx) is ast.Store:
                self._bound.add(node.id)
        else:
            self._read(node)
        self._words += [f".{attribute}" for attribute in chain]

    def _read_scope(self, node: Any) -> None:
        """Add a function, lambda or comprehension to the digest's words, and record its free names.

        Its local names hide outer ones only inside it, and not in its decorators, its defaults or
        its first iterable.
        """
        outer = self._bound
        self._bound = set()
        self._read_fields(node, later=_INSIDE)
        self._read([loop.iter for loop in getattr(node, "generators", ())[:1]])
        around = self.names
        self.names = set()
        self._read([getattr(node, field, None) for field in _INSIDE])
        if isinstance(node, FUNCTIONS):
            self._bound -= {n for s in node.body if isinstance(s, ast.Global) for n in s.names}
        self.names = around | {name for name in self.names if name[0] not in self._bound}
        self._bound = outer


def _picks_a_member(call: ast.Call) -> bool:
    """Return whether a call is `getattr` on `self` or `cls` with a computed name."""
    if getattr(call.func, "id", None) != "getattr" or len(call.args) < 2:
        return False
    return (
        chain_of(call.args[0]) in (("self",), ("cls",)) and type(call.args[1]) is not ast.Constant
    )


def is_prose(node: Any) -> bool:
    """Return whether a statement is a bare constant, such as a docstring."""
    return type(node) is ast.Expr and type(node.value) is ast.Constant


def chain_of(node: Any) -> tuple[str, ...]:
    """Return the names in an expression: `a`, `b` and `c` for `a.b[0].c(…)`."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute):
        return (*(chain_of(node.value) or [""]), node.attr)
    if isinstance(node, (ast.Subscript, ast.Call)):
        return chain_of(node.func if isinstance(node, ast.Call) else node.value)
    return ()


def simple_statements(body: Sequence[Any]) -> Iterator[Any]:
    """Yield the statements that run with a block, at any depth of `if`, `try`, `for` and `with`."""
    for node in body:
        blocks = [getattr(node, key, None) for key in ("body", "handlers", "orelse", "finalbody")]
        if isinstance(node, DEFINITIONS) or not any(blocks):
            yield node
        else:
            yield from simple_statements([inner for block in blocks for inner in block or ()])


def targets_of(node: Any) -> Iterator[Any]:
    """Yield each expression that a simple statement assigns to or deletes."""
    waiting = list(getattr(node, "targets", None) or [getattr(node, "target", None)])
    while waiting:
        target = waiting.pop()
        if isinstance(target, (ast.Tuple, ast.List)):
            waiting += target.elts
        elif target is not None:
            yield target.value if isinstance(target, ast.Starred) else target


def first_line(node: Any) -> int:
    """Return the line on which a statement starts, counting its decorators."""
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]))
