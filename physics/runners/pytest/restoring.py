"""Puts back the parts of the source that earlier tests need in their earlier form.

Those are the tests and doctests that lie among the source, and the files that configure pytest.
"""

import ast
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TypeAlias

from physics.core.test_results import function_of
from physics.runners.imports import CODE
from physics.runners.pytest.inprocess.unittest_files import is_for_unittest
from physics.runners.pytest.manifests import is_compiled
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES, settings_of
from physics.runners.pytest.splicing import Splice, apply_splices, replacement, start_of, text_of
from physics.runners.pytest.statements import Function, parsed
from physics.runners.versions import Read, Restored

Documented: TypeAlias = ast.Module | ast.ClassDef | Function

_STARTUP_MODULES = {"sitecustomize", "usercustomize"}
_is_a_snapshot = re.compile(r"(.*[/.])?(test_[^/]*|[^/]*_test)[/.].*").fullmatch
"""Snapshot plugins name their files after a test or its module. Some lie among the source."""
_is_named_a_test = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py").fullmatch


class Restorer:
    """Works out which of the `changed` source files to replace, and with what."""

    def __init__(self, changed: Collection[str], then: Read, now: Read) -> None:
        self._changed = changed
        self._then = then
        self._now = now
        self._splices: dict[str, list[Splice]] = {}
        self._restored = Restored({}, {})

    def restore(self, names: Collection[str]) -> Restored:
        """Return the changes to the current source that let the named earlier tests run."""
        paths = {name.partition("::")[0] for name in names}
        above = {folder for path in paths for folder in PurePosixPath(path).parents}
        for name in dict.fromkeys(map(function_of, names)):
            if name.partition("::")[0] in self._changed:
                self._restore_test(name)
        files = self._restored.files
        for path, splices in self._splices.items():
            files.setdefault(path, apply_splices(self._now(path) or b"", splices))
        files.update(
            {p: self._then(p) for p in self._changed if self._is_used_implicitly(p, above)}
        )
        return self._restored

    def _is_used_implicitly(self, path: str, above: Collection[PurePosixPath]) -> bool:
        """Return whether a changed file affects the tests just by its name and location.

        `above` has the folders that contain the tests.
        """
        place, is_new = PurePosixPath(path), self._then(path) is None
        if place.name == "__init__.py" and place.parent in above:
            return is_new
        if _is_a_snapshot(path) and not (is_new or is_compiled(path) or path.endswith(CODE)):
            return True
        if place.name in (*OWN_FILES, *SHARED_FILES):
            # Those at the top are restored with `-c`.
            is_read = place.parent in above and "/" in path
            is_alike = settings_of(path, self._then) == settings_of(path, self._now)
            return is_read and (is_new or not is_alike)
        return place.name == "conftest.py" or (is_new and _module_of(path)[-1] in _STARTUP_MODULES)

    def _restore_test(self, name: str) -> None:
        """Restore an earlier test in a changed file: the whole file, a doctest or a definition.

        The change is only noted here, for `restore` to return.
        """
        path, _, inside = name.partition("::")
        is_for_tests = _is_named_a_test(path) or is_for_unittest(path, self._then(path) or b"")
        if is_for_tests or not path.endswith(".py"):
            self._restored.files[path] = self._then(path)
        elif old := parsed(self._then(path) or b""):
            parts = _module_of(path)
            for start in range(len(parts)):
                if f"{inside}.".startswith((module := ".".join(parts[start:])) + "."):
                    return self._restore_doctest(name, inside.removeprefix(module), parts[start])
            self._restore_definition(path, old, inside.partition("::")[0])
        return None

    def _restore_definition(self, path: str, old: ast.Module, name: str) -> None:
        """Note a splice that puts the top-level definition `name` back as the `old` tree has it.

        It replaces the current one, or else goes at the file's end. Nothing is noted if the current
        file is missing or does not parse.
        """
        if not (tree := self._current_tree(path)):
            return
        earlier = [node for node in old.body if getattr(node, "name", "") == name]
        current = [node for node in tree.body if getattr(node, "name", "") == name]
        if earlier:
            text = text_of(earlier[-1:], self._then(path) or b"")
            end = (self._now(path) or b"").count(b"\n") + 2, 0
            splice = replacement(current[-1:], text) if current else Splice(end, end, f"\n{text}\n")
            self._splices.setdefault(path, []).append(splice)

    def _restore_doctest(self, name: str, owner: str, package: str) -> None:
        """Note a splice that gives a definition the docstring, and doctest, that it once had.

        `name` is the doctest's, `owner` is the definition's name after its module's, as in `.A.f`,
        and `package` is the first part of the module's. If the definition has moved to another
        module, the doctest follows it and gets a new name.
        """
        path = name.partition("::")[0]
        if not (earlier := _docstring_owners_in(self._then(path)).get(owner)):
            return
        text = ast.get_docstring(earlier, clean=False) or ""
        current = _docstring_owners_in(self._now(path)).get(owner)
        if current and ast.get_docstring(current, clean=False) == text:
            return
        modules = [path] if current else self._moved_to(path, owner, text)
        if not (modules and self._current_tree(modules[0])):
            return
        node = _docstring_owners_in(self._now(modules[0]))[owner]
        written = text_of(earlier.body[:1], self._then(path) or b"") if text else '""'
        self._splices.setdefault(modules[0], []).append(_docstring_splice(node, written))
        if modules[0] != path:
            parts = _module_of(modules[0])
            module = ".".join(parts[parts.index(package) if package in parts else -1 :])
            self._restored.places[name] = f"{modules[0]}::{module}{owner}", 0

    def _moved_to(self, path: str, owner: str, text: str) -> list[str]:
        """Return the changed modules that have gained the definition `owner`, the likeliest first.

        Those with its old docstring `text` come first, and then those named like its old file
        `path`.
        """
        ranks = {}
        for other in (module for module in self._changed if module.endswith(".py")):
            node = _docstring_owners_in(self._now(other)).get(owner)
            if node and owner not in _docstring_owners_in(self._then(other)):
                is_same = ast.get_docstring(node, clean=False) == text
                is_namesake = _module_of(other)[-1] == _module_of(path)[-1]
                if owner or is_same or is_namesake:
                    ranks[other] = not is_same, not is_namesake, other
        return sorted(ranks, key=ranks.__getitem__)

    def _current_tree(self, path: str) -> ast.Module | None:
        """Return the syntax tree of a current file, or None if it is missing, empty or broken."""
        file = self._now(path)
        return parsed(file) if file else None


def _docstring_splice(node: Documented, docstring: str) -> Splice:
    """Return a splice that gives a definition this docstring, in place of any that it has."""
    if ast.get_docstring(node) is not None:
        return replacement(node.body[:1], docstring)
    start = start_of(node.body[0]) if node.body else (1, 0)
    is_simple = node.body and not hasattr(node.body[0], "body")
    return Splice(start, start, docstring + ("; " if is_simple else "\n" + " " * start[1]))


def _module_of(path: str) -> list[str]:
    """Return the parts of the dotted name that a path would have as a module."""
    return path.removesuffix(".py").removesuffix("/__init__").split("/")


@lru_cache(64)
def _docstring_owners_in(file: bytes | None) -> dict[str, Documented]:
    """Map the name of each definition in a file, as in `.A.f`, to its node. `""` is the module."""
    tree = None if file is None else parsed(file)
    return dict(_docstring_owners(tree)) if tree else {}


def _docstring_owners(node: ast.AST, name: str = "") -> Iterator[tuple[str, Documented]]:
    """Yield each node that can have a docstring, with its name after the module's, as in `.A.f`."""
    if isinstance(node, ast.ClassDef | Function):
        name += f".{node.name}"
    if isinstance(node, Documented):
        is_an_accessor = any(  # A property's docstring is that of its getter.
            getattr(decorator, "attr", "") in ("setter", "deleter")
            for decorator in getattr(node, "decorator_list", ())
        )
        if not is_an_accessor:
            yield name, node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _docstring_owners(child, name)
