"""A program that works out each test's identity, from the snapshot's files and a run's `Facts`.

An identity is a digest of all the test code and data that a test reaches. Ids depend on it, so
nothing that is hashed here may change.
"""

from __future__ import annotations

import ast
import gc
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import cache
from typing import TYPE_CHECKING, Any
from unittest import TestCase

from .data_files import DataFiles
from .modules import Module, Sources, block_of, fragment_of
from .reachable import ReachableCode
from .snapshots import Snapshots
from .syntax import (
    ANY_MEMBER,
    DEFINITIONS,
    FUNCTIONS,
    Fragment,
    chain_of,
    digest,
    simple_statements,
)

if TYPE_CHECKING:
    from physics.runners.pytest.messages import CollectedTest, Facts

OWN_DIGITS, OTHER_DIGITS = 8, 32
"""An identity starts with a digest of the test's own syntax, which is used only in messages."""

_OF_TEST_CASES = frozenset(dir(TestCase))
_is_implicit = re.compile(r"__\w+__|pytest\w*|(async)?(set_?up|tear_?down)\w*", re.I).fullmatch


class Identities:
    """The identities of the tests that one run collected."""

    def __init__(self, sources: Sources, facts: Facts, settings: dict[str, str]) -> None:
        """Digest what all the tests share. `settings` has a digest of pytest's settings file."""
        self._sources = sources
        self._conftests = {path for path in sources.files if path.endswith("/conftest.py")}
        self._conftests |= sources.files & {"conftest.py"}
        plugins = self._conftests | (sources.files & {*facts["plugins"]})
        self._installed = set(facts["installed_plugins"]) - sources.test_paths
        self._data = DataFiles(sources, plugins | {test["file"] or "" for test in facts["tests"]})
        self._snapshots = Snapshots(sources.files, facts["tests"])
        self._function = cache(self._analyse_function)
        by_plugin = {path: self._of_plugin(path) for path in sorted(plugins)}
        self.shared = {path: digest(_sorted(own))[:16] for path, own in by_plugin.items() if own}
        """This has a digest for each file whose hooks or settings affect every test."""
        self.shared |= {path: "installed" for path in self._installed} | settings
        union = {fact for own in by_plugin.values() for fact in own}
        # Identical tests of two sub-projects are two claims, each about its own source.
        folder = [facts["folder"]] if facts["folder"] else []
        self._everywhere = digest(
            _sorted(union), len(self._installed), sorted(settings.values()), *folder
        )

    def _of_plugin(self, path: str) -> set[tuple[object, ...]]:
        """Return the facts about a plugin's hooks, its side effects and the data they read."""
        reached = ReachableCode(self._sources)
        reached.take_plugin(self._sources.module(path))
        return reached.facts | self._data.facts(reached, set())

    def of(self, test: CollectedTest, *, by_place: bool = False) -> str:
        """Return a test's identity: a digest of its syntax and of the test code and data it uses.

        With `by_place`, a case's own values are left out, and the code that computes all its
        function's cases is taken instead.
        """
        key = [test.get(part) for part in ("file", "function", "code", "classes", "fixtures")]
        own, reached, lists = self._function(json.dumps(key))
        path = test["file"] or ""
        function = test.get("function")
        own_names = {os.path.basename(path).partition(".")[0], function or ""}
        if "examples" in test:
            reached = reached.branch()
            own_names = set()
            own = self._take_examples(test, reached)
        elif function is None:  # A plugin collected it from some other kind of file.
            content = self._data.of_file(path) if path in self._sources.test_paths else None
            own = digest(test["name"].partition("::")[2], content)
        elif "case" in test:
            reached = reached.branch()
            self._take_case(test, lists, reached, by_place)
        snapshots = self._snapshots.of(test, by_place=by_place)
        facts = reached.facts | self._data.facts(reached, own_names, snapshots)
        return own[:OWN_DIGITS] + digest(own, _sorted(facts), self._everywhere)[:OTHER_DIGITS]

    def _analyse_function(
        self, key: str
    ) -> tuple[str, ReachableCode, dict[str, list[tuple[Module, Any]]]]:
        """Analyse what all the cases of one test function share. `key` is its description as JSON.

        Return the digest of its own syntax, the code that it reaches, and its lists of parameters.
        """
        path, function, code, classes, fixtures = json.loads(key)
        sources = self._sources
        reached = ReachableCode(sources)
        own = []
        module = sources.module(path or "")
        found = [(sources.module(file), name) for file, name in classes or () if file]
        family = [(home, node) for home, name in found if (node := home.find_class(name))]
        reached.own_classes = {node for _, node in family}
        lists: dict[str, list[tuple[Module, Any]]] = {}

        def take(home: Module, node: Any, label: str = "") -> Fragment:
            """Add a definition to the reached code, and set its lists of parameters aside.

            A fixture has a label. The test and its classes have none. Return the definition as it
            was added, without those lists.
            """
            fragment, own_lists = _without_lists(node, not label)
            for names, values in own_lists:
                lists.setdefault(names or label, []).append((home, values))
            reached.take(home, fragment, label)
            return fragment

        if function:
            reached.enter_as_test(module)
            blocks = [(home, block_of(node)) for home, node in family] if classes else []
            holders = [
                pair for pair in blocks or [(module, module)] if function in pair[1].bindings
            ]
            for home, block in holders[:1]:
                own = [take(home, node).digest for node in block.bindings[function]]
            if not own:  # The test is imported, inherited from the source, or made by code.
                reached.look_up(module, (function,), "")
                own = [function]
                if code and code[0] in sources.test_paths:
                    take(*self._statement_at(code, reached))
        for home, node in family:
            if home.path in sources.test_paths or home is module:
                take(home, node)
        for name, place in fixtures:
            if place[0] in self._installed:
                reached.facts.add((name, "installed"))
            else:
                take(*self._statement_at(place, reached), name)
        family = [
            pair for pair in family if pair[0].path in sources.test_paths or pair[0] is module
        ]
        is_open = len(family) < len(classes or ())
        reached.facts.update(("base", name) for file, name in classes or () if not file)
        while True:  # Each member or fixture that is added may name more.
            known = len(reached.facts)
            _take_members(family, is_open, reached)
            self._take_requested(module, reached)
            if len(reached.facts) == known:
                break
        return digest(own), reached, lists

    def _statement_at(self, place: Any, reached: ReachableCode) -> tuple[Module, Any]:
        """Return the module and statement at a path and line, which may be in the test's class."""
        module = self._sources.module(place[0])
        node = module.at(place[1])
        while node in reached.own_classes:
            node = block_of(node).at(place[1])
        return module, node

    def _take_requested(self, module: Module, reached: ReachableCode) -> None:
        """Add to `reached` the fixtures that a test may ask for through `getfixturevalue`."""
        if "getfixturevalue" not in reached.attributes:
            return
        above = (p for p in self._conftests if module.path.startswith(p[: -len("conftest.py")]))
        for home in [module, *map(self._sources.module, above)]:
            for name in reached.strings & {*home.bindings, *home.imports}:
                reached.look_up(home, (name,), name)
                for node in home.bindings.get(name, ()):
                    if isinstance(node, FUNCTIONS):
                        reached.strings.update(parameter.arg for parameter in node.args.args)

    def _take_case(
        self, test: CollectedTest, lists: Any, reached: ReachableCode, by_place: bool
    ) -> None:
        """Add a case's own row of each parameter list to `reached`.

        A new row then changes no other case. A row that is not written out counts by its plain
        values, or else by its position and the whole list. With `by_place`, every list is added
        whole. `lists` has the lists' syntax, by their names.
        """
        for names, length, row, plain in test["parameters"]:
            reached.strings.update(plain[1] if plain and not by_place else ())
            written = lists.get(names, ())
            rows = _rows(*written[0]) if len(written) == 1 else None
            if by_place:
                for home, values in written:
                    reached.take(home, fragment_of(values), names)
            elif rows and len(rows) == length and row is not None:
                reached.take(written[0][0], fragment_of(rows[row]), names)
            elif plain:
                reached.facts.add((names, digest(plain[0])))
            else:
                reached.facts.add((names, row if row is not None else test["case"]))
                for home, values in written:
                    reached.take(home, fragment_of(values), names)
        self._take_requested(self._sources.module(test["file"] or ""), reached)

    def _take_examples(self, test: CollectedTest, reached: ReachableCode) -> str:
        """Add the code that a doctest uses to `reached`, and return the digest of its examples."""
        path = test["file"] or ""
        examples = []
        for source, wanted, options in test["examples"]:
            with suppress(SyntaxError, ValueError):
                fragment = Fragment(*ast.parse(source).body)
                source = fragment.digest
                if path in self._sources.test_paths:
                    reached.take(self._sources.module(path), fragment)
            examples.append((source, wanted, options))
        return digest(examples)


def _take_members(family: list[tuple[Module, Any]], is_open: bool, reached: ReachableCode) -> None:
    """Add to `reached` the members of a test's classes that it names, or that a runner calls.

    `family` has the module and node of each class. If `is_open`, some base class is outside the
    test code, and may use any member.
    """
    is_open = is_open or ANY_MEMBER in reached.attributes
    for depth, (home, node) in enumerate(family):
        block = block_of(node)
        for effect in block.effects:
            reached.take(home, fragment_of(effect), depth)
        for name, nodes in block.bindings.items():
            is_named = (
                name in reached.attributes or name in reached.strings or name in reached.names
            )
            is_called = name in _OF_TEST_CASES or _is_implicit(name)
            if is_named or is_called or (is_open and not name.lower().startswith("test")):
                for member in nodes:
                    reached.take(home, fragment_of(member), (depth, name))


@cache
def _without_lists(node: Any, is_a_test: bool) -> tuple[Fragment, list[tuple[str, Any]]]:
    """Return a definition without its lists of parameters, and those lists with their names.

    A test also loses its name, and a test class its body.
    """
    if not isinstance(node, DEFINITIONS) or (isinstance(node, ast.ClassDef) and not is_a_test):
        return fragment_of(node), []
    bare = copy(node)
    lists = []
    bare.decorator_list = list(map(copy, node.decorator_list))
    for call in bare.decorator_list:
        if not isinstance(call, ast.Call):
            continue
        kind = chain_of(call)[-1:]
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        if kind == ("fixture",) and "params" in keywords:
            lists.append(("", keywords["params"]))
        elif kind == ("parametrize",) and len(call.args) == 2 and _names_in(call.args[0]):
            lists.append((_names_in(call.args[0]), call.args[1]))
            call.args = [ast.Constant(lists[-1][0])]
        else:
            continue
        call.keywords = [
            keyword for keyword in call.keywords if keyword.arg not in ("ids", "params")
        ]
    if is_a_test:
        bare.name = ""
        if isinstance(bare, ast.ClassDef):
            bare.body = []
        else:
            bare.returns = None
    return Fragment(bare), lists


def _names_in(node: Any) -> str:
    """Return the names in a literal first argument of `parametrize`, joined by commas."""
    with suppress(ValueError, TypeError):
        return ",".join(re.findall(r"\w+", str(ast.literal_eval(node))))
    return ""


@cache
def _rows(module: Module, values: Any) -> Any:
    """Return the rows of a list that is written out in place or under a constant name, or None."""
    nodes = module.bindings.get(values.id, ()) if isinstance(values, ast.Name) else ()
    if len(nodes) == 1 and isinstance(nodes[0], (ast.Assign, ast.AnnAssign)):
        values = nodes[0].value
    is_literal = isinstance(values, (ast.List, ast.Tuple))
    if is_literal and not any(isinstance(row, ast.Starred) for row in values.elts):
        return values.elts
    return None


def _sorted(facts: set[tuple[object, ...]]) -> list[str]:
    """Return the facts as ASCII texts in sorted order, so that they can be hashed."""
    return sorted(map(ascii, facts))


def _made_distinct(identities: list[str]) -> Iterator[str]:
    """Yield the identities with repeats made distinct, so that no two tests share a claim."""
    seen: dict[str, int] = {}
    for identity in identities:
        seen[identity] = number = seen.get(identity, -1) + 1
        other = digest(identity, number)[:OTHER_DIGITS]
        yield identity[:OWN_DIGITS] + other if number else identity


def _function_of(name: str) -> str:
    """Return a test's name without the id of its case."""
    file, colons, rest = name.partition("::")
    return file + colons + rest.partition("[")[0]


def main() -> None:
    """Read two lines of JSON from standard input, and print the identities as `Identified`.

    The first line names the snapshot's files, which are parsed while pytest runs. The second has
    the run's facts and the digests of its settings.
    """
    gc.disable()
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)
    sources = Sources(**json.loads(sys.stdin.readline()))
    for path in sources.test_paths:
        if re.fullmatch(r"test_.*\.py|.*_test\.py", os.path.basename(path)):
            for node in simple_statements(sources.module(path).body):
                for definition in node.body if isinstance(node, ast.ClassDef) else [node]:
                    _without_lists(definition, True)
    facts, settings = json.loads(sys.stdin.readline())
    sources.loaded = facts["modules"]
    sources.path = facts["import_path"]
    sources.test_paths.update(facts.get("unittest_files", ()))
    identities = Identities(sources, facts, settings)
    tests = sorted(facts["tests"], key=lambda t: facts["outcomes"].get(t["name"]) != "passed")
    distinct = _made_distinct(list(map(identities.of, tests)))
    names = {test["name"]: next(distinct) for test in tests}
    firsts = {_function_of(t["name"]): t for t in facts["tests"][::-1] if "case" in t}
    functions = _made_distinct([identities.of(test, by_place=True) for test in firsts.values()])
    found = {"tests": names, "shared": identities.shared, "functions": dict(zip(firsts, functions))}
    print(json.dumps(found), flush=True)
    os._exit(0)  # Freeing the trees would take a tenth of the time.
