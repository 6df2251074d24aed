"""A static model of the project's modules: what each name is bound to, and what imports mean."""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from .syntax import (
    DEFINITIONS,
    IMPORTS,
    Fragment,
    chain_of,
    first_line,
    is_prose,
    simple_statements,
    targets_of,
)

fragment_of = cache(Fragment)


class Imported(NamedTuple):
    """One name that an import statement binds."""

    level: int
    """This is the number of dots that a relative import starts with."""
    path: tuple[str, ...]
    """The bound name stands for this dotted path: a module, and perhaps a name in it."""
    loads: tuple[str, ...]
    """The statement loads this dotted path, which is longer than `path` in `import a.b`."""


def imported_by(node: Any) -> Iterator[tuple[str, Imported]]:
    """Yield each name that an import statement binds, with what it stands for."""
    for alias in node.names:
        parts = tuple(alias.name.split("."))
        if isinstance(node, ast.Import):
            yield alias.asname or parts[0], Imported(0, parts if alias.asname else parts[:1], parts)
        elif node.module != "__future__":
            module = tuple(node.module.split(".")) if node.module else ()
            path = module if alias.name == "*" else module + parts
            yield alias.asname or alias.name, Imported(node.level, path, path)


class Block:
    """The body of a module or a class, sorted into bindings of names, imports and side effects."""

    def __init__(self, body: Sequence[Any]) -> None:
        """Sort statements into bindings, imports and side effects.

        Docstrings and `if __name__ == "__main__":` are left out.
        """
        self.body = [node for node in body if not is_prose(node) and not _is_for_scripts(node)]
        self.bindings: dict[str, list[Any]] = {}
        self.imports: dict[str, list[Imported]] = {}
        self.effects: list[Any] = []
        for node in self.body:
            names = {
                name
                for statement in simple_statements([node])
                for name in self._names_affected(statement)
            }
            if "" in names:
                self.effects.append(node)
            for name in names - {""}:
                self.bindings.setdefault(name, []).append(node)

    def _names_affected(self, node: Any) -> Iterator[str]:
        """Yield the block's names that a statement binds or alters, and `""` for any other effect.

        An import yields nothing, and is added to `imports`.
        """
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
        """Return the block's statement that covers a line, or None."""
        return next((n for n in self.body if first_line(n) <= line <= n.end_lineno), None)


def _is_test(name: str) -> bool:
    """Return whether a name looks like a test's. Altering a test counts as a side effect."""
    return "test" in name.lower() and not name.isupper()


def _is_for_scripts(node: Any) -> bool:
    """Return whether a statement is `if __name__ == "__main__":` with no `else`."""
    if not isinstance(node, ast.If) or node.orelse:
        return False
    return ast.unparse(node.test) == "__name__ == '__main__'"


block_of = cache(lambda node: Block(node.body))


class Module(Block):
    """One parsed Python file of the project. It is empty if the file cannot be parsed."""

    def __init__(self, root: str, path: str) -> None:
        """Read and parse the file at `path` under `root`. One that cannot be parsed is empty."""
        self.path = path
        self.folder = os.path.dirname(path)
        try:
            with open(f"{root}/{path}", "rb") as file:
                body = ast.parse(file.read()).body
        except (OSError, SyntaxError, ValueError):
            body = []  # pytest reports the error, if it matters.
        super().__init__(body)

    @cached_property
    def mentioned(self) -> set[str]:
        """Return the names that the module's functions and classes use, also through variables."""
        nodes = (node for node in self.body if isinstance(node, DEFINITIONS))
        used = {name[0] for node in nodes for name in fragment_of(node).names}
        for node in self.body[::-1]:
            if any(chain_of(target)[:1] in {(n,) for n in used} for target in targets_of(node)):
                used.update(name[0] for name in fragment_of(node).names)
        return used

    def find_class(self, qualified_name: str) -> Any:
        """Return the last definition of the class with this dotted name, or None."""
        block: Block = self
        for name in qualified_name.split("."):
            nodes = simple_statements(block.bindings.get(name, ()))
            found = [n for n in nodes if isinstance(n, ast.ClassDef) and n.name == name]
            if not found:
                return None
            block = block_of(found[-1])
        return found[-1]


class Sources:
    """The project's files, which are parsed on demand, and the way that imports find them."""

    def __init__(self, root: str, source_paths: Sequence[str], test_paths: Sequence[str]) -> None:
        self.root = root
        self.test_paths = set(test_paths)
        self.files = {*source_paths, *test_paths}
        self.module = cache(lambda path: Module(root, path))
        self.loaded: dict[str, str] = {}
        """This has the path of each module that was imported during collection, by name."""
        self.path: list[str] = []
        self.locate = cache(self._locate)

    def _locate(self, folder: str, level: int, path: tuple[str, ...]) -> tuple[str | None, int]:
        """Return the file and length of the longest prefix of a dotted path that is a module.

        The path is imported from `folder` with `level` leading dots. Return None and 0 if no prefix
        is a module of the project.
        """
        bases = self.path
        if level:
            bases = [os.path.normpath(os.path.join(folder, *[".."] * (level - 1)))]
        for length in range(len(path), -1 if level else 0, -1):
            if not level and (file := self.loaded.get(".".join(path[:length]))) in self.files:
                return file, length
            for stem in (os.path.join(base, *path[:length]) for base in bases):
                for file in map(os.path.normpath, (f"{stem}/__init__.py", f"{stem}.py")):
                    if file in self.files:
                        return file, length
        return None, 0

    def absolute(self, folder: str, imported: Imported) -> tuple[str, ...]:
        """Return the dotted path of an import in a folder, as an absolute import would write it."""
        if not imported.level:
            return imported.path
        package = folder.split("/")[: len(folder.split("/")) + 1 - imported.level]
        start = len(package)
        while start and "/".join([*package[:start], "__init__.py"]) in self.files:
            start -= 1
        return (*package[start:], *imported.path)
