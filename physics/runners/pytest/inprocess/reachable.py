"""Collects all the test code that a test reaches, as a set of facts.

No fact has a path in it, so moving a test to another file keeps its identity.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from copy import copy
from typing import Any

from .modules import Imported, Module, Sources, fragment_of, imported_by
from .syntax import Fragment

_IMPLICIT = (
    "pytestmark pytest_generate_tests setup_module teardown_module setup_function"
    " teardown_function setUpModule tearDownModule setup teardown"
).split()
"""pytest looks up these names in a test's module, though the test does not mention them."""


class ReachableCode:
    """The definitions in tests and helpers that some code uses, and the words in them."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.facts: set[tuple[object, ...]] = set()
        self.attributes: set[str] = set()
        self.strings: set[str] = set()
        self.names: set[str] = set()
        self.folders: set[str] = set()
        """These are the folders of the modules that have been reached."""
        self.own_classes: set[Any] = set()
        """These are the test's own classes, whose members count only if they are used."""
        self._seen: set[tuple[object, ...]] = set()

    def branch(self) -> ReachableCode:
        """Return a copy that can be extended without changing this one."""
        other = copy(self)
        vars(other).update({k: set(v) for k, v in vars(self).items() if isinstance(v, set)})
        return other

    def _is_new(self, *key: object) -> bool:
        """Return whether a key is seen for the first time, and remember it."""
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def take(self, module: Module, fragment: Fragment, label: object = "") -> None:
        """Record a fragment of a module as reached, and then all the test code that it refers to.

        `label` is the name by which it was reached, and is part of its fact.
        """
        self.facts.add((label, fragment.digest))
        if not self._is_new(fragment):
            return
        self.enter(module)
        self.attributes |= fragment.attributes
        self.strings |= fragment.strings
        local: dict[str, list[Imported]] = {}
        for name, imported in (pair for node in fragment.imports for pair in imported_by(node)):
            local.setdefault(name, []).append(imported)
            self._load(module, imported)
        for chain in fragment.names:
            self.names.add(chain[0])
            for imported in [*local.get(chain[0], ()), *local.get("*", ())]:
                self._follow(module, imported, chain[1:], chain[0])
            self.look_up(module, chain, chain[0])

    def enter(self, module: Module) -> None:
        """Record as reached what importing a module does, with the helpers that it imports."""
        if self._is_new(module):
            self.folders.add(module.folder)
            for node in module.effects:
                self.take(module, fragment_of(node))
            for imported in (
                binding for bindings in module.imports.values() for binding in bindings
            ):
                self._load(module, imported)
            if module.folder:
                level = 2 if module.path.endswith("__init__.py") else 1
                self._load(module, Imported(level, (), ()))  # This is the enclosing package.

    def enter_as_test(self, module: Module) -> None:
        """Record as reached what importing a test's module does, and what pytest looks up in it."""
        self.enter(module)
        for name in _IMPLICIT:
            self.look_up(module, (name,), name)

    def _load(self, module: Module, imported: Imported) -> None:
        """Record as reached the side effects of an imported module, if it is test code."""
        file, _ = self.sources.locate(module.folder, imported.level, imported.loads)
        if file in self.sources.test_paths:
            self.enter(self.sources.module(file))

    def look_up(self, module: Module, chain: tuple[str, ...], label: str) -> None:
        """Record as reached whatever a module defines or imports under the dotted name `chain`.

        `label` is the name by which the code that uses it knows it.
        """
        name = chain[0]
        is_imported = name in module.imports or "*" in module.imports
        if not self._is_new(module, chain if is_imported else name, label):
            return
        for node in module.bindings.get(name, ()):
            if node not in self.own_classes:
                self.take(module, fragment_of(node), label)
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
        """Follow an import, and the attributes `rest`, to test code, and record that as reached.

        An import that leaves the test code is recorded by name, with whether it leads to the source
        or to a package, since a file may shadow a package.
        """
        sources = self.sources
        path = imported.path + rest
        file, length = sources.locate(module.folder, imported.level, path)
        if file not in sources.test_paths:
            origin = sources.absolute(module.folder, imported)
            self.facts.add(("*" if is_star else label, origin, file is not None))
        elif path[length:]:
            self.look_up(sources.module(file), path[length:], label)
        else:
            self.take_whole(sources.module(file), label)

    def take_whole(self, module: Module, label: str) -> None:
        """Record as reached a module's side effects, and everything that it defines or imports."""
        self.enter(module)
        self.look_up_all(module, [*module.bindings, *module.imports], label)

    def look_up_all(self, module: Module, names: Iterable[str], prefix: str = "") -> None:
        """Record as reached whatever a module binds to each name. `prefix` starts each label."""
        for name in names:
            self.look_up(module, (name,), prefix + name)

    def take_plugin(self, module: Module) -> None:
        """Record as reached a plugin's hooks, and whatever it does when it is imported."""
        self.enter(module)
        self.look_up_all(module, (n for n in self.exported(module) if _is_a_hook(n)))
        for node in module.body:
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and fragment_of(node).calls:
                names = [name for name, nodes in module.bindings.items() if node in nodes]
                self.look_up_all(module, set(names) - module.mentioned - {"collect_ignore"})

    def exported(self, module: Module, above: tuple[Module, ...] = ()) -> set[str]:
        """Return the names that a module has, including those that it gets by `import *`.

        `above` has the modules that led here, so that a cycle of imports ends.
        """
        names = {*module.bindings, *module.imports}
        for star in module.imports.get("*", ()) if module not in above else ():
            if file := self.sources.locate(module.folder, star.level, star.path)[0]:
                names |= self.exported(self.sources.module(file), (*above, module))
        return names


def _is_a_hook(name: str) -> bool:
    """Return whether a name is a hook's. The plugins in `pytest_plugins` count separately."""
    return name.startswith("pytest_") and name != "pytest_plugins"
