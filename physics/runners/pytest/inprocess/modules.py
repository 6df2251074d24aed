"""The project's Python files, as names bound to statements; and which file an import means."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from .syntax import (
    DEFINITIONS,
    IMPORTS,
    Piece,
    chain_of,
    first_line,
    is_prose,
    simple_statements,
    targets_of,
)

piece_of = cache(Piece)


class Imported(NamedTuple):
    level: int
    """How many dots it starts with."""
    path: tuple[str, ...]
    """What the bound name stands for: a module, and perhaps a name in it."""
    loads: tuple[str, ...]


def imported_by(node: Any) -> Iterator[tuple[str, Imported]]:
    for alias in node.names:
        parts = tuple(alias.name.split("."))
        if isinstance(node, ast.Import):
            yield alias.asname or parts[0], Imported(0, parts if alias.asname else parts[:1], parts)
        elif node.module != "__future__":
            module = tuple(node.module.split(".")) if node.module else ()
            path = module if alias.name == "*" else module + parts
            yield alias.asname or alias.name, Imported(node.level, path, path)


class Block:
    """The body of a module or a class. A statement binds or alters names, or else is an effect."""

    def __init__(self, body: Sequence[Any]) -> None:
        self.body = [node for node in body if not is_prose(node) and not _is_for_scripts(node)]
        self.bindings: dict[str, list[Any]] = {}
        self.imports: dict[str, list[Imported]] = {}
        self.effects: list[Any] = []
        for node in self.body:
            names = {name for each in simple_statements([node]) for name in self._concerns(each)}
            if "" in names:
                self.effects.append(node)
            for name in names - {""}:
                self.bindings.setdefault(name, []).append(node)

    def _concerns(self, node: Any) -> Iterator[str]:
        """The names of this block that a statement binds or alters; and "" for anything else."""
        if isinstance(node, DEFINITIONS):
            yield node.name
        elif isinstance(node, IMPORTS):
            for name, imported in imported_by(node):
                self.imports.setdefault(name, []).append(imported)
        elif not isinstance(node, ast.Pass):
            called = [node.value.func] if isinstance(getattr(node, "value", 0), ast.Call) else []
            for target in list(targets_of(node)) or called or [None]:
                name = (*chain_of(target), "")[0]
                is_whole = isinstance(target, ast.Name)
                is_bound = is_whole and not isinstance(node, ast.Expr)
                is_altered = not is_whole and name in self.bindings and name not in self.imports
                yield name if is_bound or (is_altered and not _is_test(name)) else ""

    def at(self, line: int) -> Any:
        return next((n for n in self.body if first_line(n) <= line <= n.end_lineno), None)


def _is_test(name: str) -> bool:
    """A statement that alters a test class must not pass for a part of that class's name."""
    return "test" in name.lower() and not name.isupper()


def _is_for_scripts(node: Any) -> bool:
    if not isinstance(node, ast.If) or node.orelse:
        return False
    return ast.unparse(node.test) == "__name__ == '__main__'"


block_of = cache(lambda node: Block(node.body))


class Module(Block):
    def __init__(self, root: str, path: str) -> None:
        self.path = path
        self.folder = os.path.dirname(path)
        try:
            with open(f"{root}/{path}", "rb") as file:
                body = ast.parse(file.read()).body
        except (OSError, SyntaxError, ValueError):
            body = []  # pytest reports it, if it matters
        super().__init__(body)

    @cached_property
    def mentioned(self) -> set[str]:
        """The names that its definitions use."""
        nodes = (node for node in self.body if isinstance(node, DEFINITIONS))
        used = {name[0] for node in nodes for name in piece_of(node).names}
        for node in self.body[::-1]:
            if any(
                chain_of(target)[:1] in {(name,) for name in used} for target in targets_of(node)
            ):
                used.update(name[0] for name in piece_of(node).names)
        return used

    def find_class(self, qualified_name: str) -> Any:
        block: Block = self
        for name in qualified_name.split("."):
            nodes = simple_statements(block.bindings.get(name, ()))
            found = [n for n in nodes if isinstance(n, ast.ClassDef) and n.name == name]
            if not found:
                return None
            block = block_of(found[-1])
        return found[-1]


class Sources:
    def __init__(self, root: str, body: Sequence[str], derive: Sequence[str]) -> None:
        self.root = root
        self.derive = set(derive)
        self.files = {*body, *derive}
        self.module = cache(lambda path: Module(root, path))
        self.loaded: dict[str, str] = {}
        """The file of each module that collection imported."""
        self.path: list[str] = []
        self.locate = cache(self._locate)

    def _locate(self, folder: str, level: int, path: tuple[str, ...]) -> tuple[str | None, int]:
        """The file of the longest part of a dotted path that is a module here, and that length."""
        bases = (
            [os.path.normpath(os.path.join(folder, *[".."] * (level - 1)))] if level else self.path
        )
        for length in range(len(path), -1 if level else 0, -1):
            if not level and (file := self.loaded.get(".".join(path[:length]))) in self.files:
                return file, length
            for stem in (os.path.join(base, *path[:length]) for base in bases):
                for file in map(os.path.normpath, (f"{stem}/__init__.py", f"{stem}.py")):
                    if file in self.files:
                        return file, length
        return None, 0

    def absolute(self, folder: str, imported: Imported) -> tuple[str, ...]:
        """A relative import as an absolute one would be written."""
        if not imported.level:
            return imported.path
        package = folder.split("/")[: len(folder.split("/")) + 1 - imported.level]
        start = len(package)
        while start and "/".join([*package[:start], "__init__.py"]) in self.files:
            start -= 1
        return (*package[start:], *imported.path)
