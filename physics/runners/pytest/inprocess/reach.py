"""All that some code reaches in derive, as a set of facts in which no path appears."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from copy import copy
from typing import Any

from .modules import Imported, Module, Sources, imported_by, piece_of
from .syntax import Piece

_IMPLICIT = (
    "pytestmark pytest_generate_tests setup_module teardown_module setup_function"
    " teardown_function setUpModule tearDownModule setup teardown"
).split()
"""What pytest looks up in a test's module, without the test naming it."""


class Reach:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.facts: set[tuple[object, ...]] = set()
        self.attributes: set[str] = set()
        self.strings: set[str] = set()
        self.names: set[str] = set()
        self.folders: set[str] = set()
        """Those of the modules that it reaches."""
        self.piecemeal: set[Any] = set()
        """The classes of the test itself, whose members count only if they are used."""
        self._seen: set[tuple[object, ...]] = set()

    def branch(self) -> Reach:
        other = copy(self)
        vars(other).update({k: set(v) for k, v in vars(self).items() if isinstance(v, set)})
        return other

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def take(self, module: Module, piece: Piece, label: object = "") -> None:
        self.facts.add((label, piece.digest))
        if not self._is_new(piece):
            return
        self.enter(module)
        self.attributes |= piece.attributes
        self.strings |= piece.strings
        local: dict[str, list[Imported]] = {}
        for name, imported in (pair for node in piece.imports for pair in imported_by(node)):
            local.setdefault(name, []).append(imported)
            self._load(module, imported)
        for chain in piece.names:
            self.names.add(chain[0])
            for imported in [*local.get(chain[0], ()), *local.get("*", ())]:
                self._follow(module, imported, chain[1:], chain[0])
            self.look_up(module, chain, chain[0])

    def enter(self, module: Module) -> None:
        """Importing a module runs its effects, and those of the helpers that it imports."""
        if self._is_new(module):
            self.folders.add(module.folder)
            for node in module.effects:
                self.take(module, piece_of(node))
            for imported in (each for some in module.imports.values() for each in some):
                self._load(module, imported)
            if module.folder:
                self._load(module, Imported(1 + module.path.endswith("__init__.py"), (), ()))

    def enter_as_test(self, module: Module) -> None:
        self.enter(module)
        for name in _IMPLICIT:
            self.look_up(module, (name,), name)

    def _load(self, module: Module, imported: Imported) -> None:
        file, _ = self.sources.locate(module.folder, imported.level, imported.loads)
        if file in self.sources.derive:
            self.enter(self.sources.module(file))

    def look_up(self, module: Module, chain: tuple[str, ...], label: str) -> None:
        """Take whatever a module binds to a name. `label` is what the user of it calls it."""
        name = chain[0]
        is_imported = name in module.imports or "*" in module.imports
        if not self._is_new(module, chain if is_imported else name, label):
            return
        for node in module.bindings.get(name, ()):
            if node not in self.piecemeal:
                self.take(module, piece_of(node), label)
        for imported in module.imports.get(name, ()):
            self._follow(module, imported, chain[1:], label)
        for star in module.imports.get("*", ()):
            self._follow(module, star, chain, label, is_star=True)

    def _follow(
        self,
        module: Module,
        imported: Imported,
        rest: tuple[str, ...],
        label: str,
        is_star: bool = False,
    ) -> None:
        """The trail ends at the body or a package, and notes which: a file may shadow a package."""
        sources, path = self.sources, imported.path + rest
        file, length = sources.locate(module.folder, imported.level, path)
        if file not in sources.derive:
            origin = sources.absolute(module.folder, imported)
            self.facts.add(("*" if is_star else label, origin, file is not None))
        elif path[length:]:
            self.look_up(sources.module(file), path[length:], label)
        else:
            self.take_whole(sources.module(file), label)

    def take_whole(self, module: Module, label: str) -> None:
        self.enter(module)
        self.look_up_all(module, [*module.bindings, *module.imports], label)

    def look_up_all(self, module: Module, names: Iterable[str], prefix: str = "") -> None:
        for name in names:
            self.look_up(module, (name,), prefix + name)

    def take_plugin(self, module: Module) -> None:
        """Its hooks, and whatever it does when it is imported."""
        self.enter(module)
        self.look_up_all(module, (n for n in self.exported(module) if _is_a_hook(n)))
        for node in module.body:
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and piece_of(node).calls:
                names = [name for name, nodes in module.bindings.items() if node in nodes]
                self.look_up_all(module, set(names) - module.mentioned - {"collect_ignore"})

    def exported(self, module: Module, above: tuple[Module, ...] = ()) -> set[str]:
        names = {*module.bindings, *module.imports}
        for star in module.imports.get("*", ()) if module not in above else ():
            if file := self.sources.locate(module.folder, star.level, star.path)[0]:
                names |= self.exported(self.sources.module(file), (*above, module))
        return names


def _is_a_hook(name: str) -> bool:
    """The plugins that `pytest_plugins` names count for themselves."""
    return name.startswith("pytest_") and name != "pytest_plugins"
