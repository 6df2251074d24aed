"""Each test's identity, from the files of the snapshot and the notes that `observe` took."""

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
from typing import Any
from unittest import TestCase

from .data import Data
from .modules import Module, Sources, block_of, piece_of
from .reach import Reach
from .snapshots import Snapshots
from .syntax import ANY_MEMBER, DEFINITIONS, FUNCTIONS, Piece, chain_of, digest, simple_statements

OWN_DIGITS, OTHER_DIGITS = 8, 32
"""An identity starts with a digest of the test's own syntax, which only serves to word messages."""

_OF_TEST_CASES = frozenset(dir(TestCase))
_is_implicit = re.compile(r"__\w+__|pytest\w*|(async)?(set_?up|tear_?down)\w*", re.I).fullmatch


class Identities:
    def __init__(self, sources: Sources, facts: Any) -> None:
        self._sources = sources
        self._conftests = {path for path in sources.files if path.endswith("/conftest.py")}
        self._conftests |= sources.files & {"conftest.py"}
        plugins = self._conftests | (sources.files & {*facts["plugins"]})
        self._installed = set(facts["installed"]) - sources.derive
        self._data = Data(sources, plugins | {test["file"] or "" for test in facts["tests"]})
        self._snapshots = Snapshots(sources.files, facts["tests"])
        self._function = cache(self._reach_of)
        everything = {path: self._of_plugin(path) for path in sorted(plugins)}
        self.shared = {path: digest(_sorted(its))[:16] for path, its in everything.items() if its}
        """What bears on every test, by the file that it is in."""
        self.shared |= {path: "installed" for path in self._installed} | facts["settings"]
        union = {fact for its in everything.values() for fact in its}
        settings = sorted(facts["settings"].values())
        # Tests of two parts that say the same are two claims, each about its own part's source.
        part = [facts["folder"]] * bool(facts["folder"])
        self._everywhere = digest(_sorted(union), len(self._installed), settings, *part)

    def _of_plugin(self, path: str) -> set[tuple[object, ...]]:
        reach = Reach(self._sources)
        reach.take_plugin(self._sources.module(path))
        return reach.facts | self._data.facts(reach, set())

    def of(self, test: Any, *, by_place: bool = False) -> str:
        """`by_place` leaves out a case's computed values, and takes the code that computes them."""
        key = [test.get(part) for part in ("file", "function", "code", "classes", "fixtures")]
        own, reach, lists = self._function(json.dumps(key))
        path, function = test["file"] or "", test.get("function")
        own_names = {os.path.basename(path).partition(".")[0], function or ""}
        if "examples" in test:
            reach, own_names = reach.branch(), set()
            own = self._take_examples(test, reach)
        elif function is None:  # a plugin collected it from some other kind of file
            content = self._data.of_file(path) if path in self._sources.derive else None
            own = digest(test["name"].partition("::")[2], content)
        elif "case" in test:
            reach = reach.branch()
            self._take_case(test, lists, reach, by_place)
        snapshots = self._snapshots.of(test, by_place=by_place)
        facts = reach.facts | self._data.facts(reach, own_names, snapshots)
        return own[:OWN_DIGITS] + digest(own, _sorted(facts), self._everywhere)[:OTHER_DIGITS]

    def _reach_of(self, key: str) -> tuple[str, Reach, dict[str, list[tuple[Module, Any]]]]:
        """What all cases of one test share; and, set apart, the lists of their parameters."""
        path, function, code, classes, fixtures = json.loads(key)
        sources, reach, own = self._sources, Reach(self._sources), []
        module = sources.module(path or "")
        found = [(sources.module(file), name) for file, name in classes or () if file]
        family = [(home, node) for home, name in found if (node := home.find_class(name))]
        reach.piecemeal = {node for _, node in family}
        lists: dict[str, list[tuple[Module, Any]]] = {}

        def take(home: Module, node: Any, label: str = "") -> Piece:
            """A fixture has a label. The test and its classes have none."""
            piece, its = _without_lists(node, not label)
            for names, values in its:
                lists.setdefault(names or label, []).append((home, values))
            reach.take(home, piece, label)
            return piece

        if function:
            reach.enter_as_test(module)
            blocks = [(home, block_of(node)) for home, node in family] if classes else []
            holders = [
                pair for pair in blocks or [(module, module)] if function in pair[1].bindings
            ]
            for home, block in holders[:1]:
                own = [take(home, node).digest for node in block.bindings[function]]
            if not own:  # it is imported, inherited from the body, or made by code
                reach.look_up(module, (function,), "")
                own = [function]
                if code and code[0] in sources.derive:
                    take(*self._at(code, reach))
        for home, node in family:
            if home.path in sources.derive or home is module:
                take(home, node)
        for name, place in fixtures:
            if place[0] in self._installed:
                reach.facts.add((name, "installed"))
            else:
                take(*self._at(place, reach), name)
        family = [pair for pair in family if pair[0].path in sources.derive or pair[0] is module]
        is_open = len(family) < len(classes or ())
        reach.facts.update(("base", name) for file, name in classes or () if not file)
        known = -1
        while known != (known := len(reach.facts)):
            _take_members(family, is_open, reach)
            self._take_requested(module, reach)
        return digest(own), reach, lists

    def _at(self, place: Any, reach: Reach) -> tuple[Module, Any]:
        """The statement at a line: of the module, or of one of the test's own classes."""
        module = self._sources.module(place[0])
        node = module.at(place[1])
        while node in reach.piecemeal:
            node = block_of(node).at(place[1])
        return module, node

    def _take_requested(self, module: Module, reach: Reach) -> None:
        """Fixtures that are asked for by name while the test runs."""
        if "getfixturevalue" not in reach.attributes:
            return
        above = (p for p in self._conftests if module.path.startswith(p[: -len("conftest.py")]))
        for home in [module, *map(self._sources.module, above)]:
            for name in reach.strings & {*home.bindings, *home.imports}:
                reach.look_up(home, (name,), name)
                for node in home.bindings.get(name, ()):
                    if isinstance(node, FUNCTIONS):
                        reach.strings.update(each.arg for each in node.args.args)

    def _take_case(self, test: Any, lists: Any, reach: Reach, by_place: bool) -> None:
        """A case is its own row of each list, so that adding a row changes no other case."""
        for names, length, row, plain in test["parameters"]:
            reach.strings.update(plain[1] if plain and not by_place else ())
            written = lists.get(names, ())
            rows = _rows(*written[0]) if len(written) == 1 else None
            if by_place:
                for home, values in written:
                    reach.take(home, piece_of(values), names)
            elif rows and len(rows) == length and row is not None:
                reach.take(written[0][0], piece_of(rows[row]), names)
            elif plain:
                reach.facts.add((names, digest(plain[0])))
            else:
                reach.facts.add((names, row if row is not None else test["case"]))
                for home, values in written:
                    reach.take(home, piece_of(values), names)
        self._take_requested(self._sources.module(test["file"] or ""), reach)

    def _take_examples(self, test: Any, reach: Reach) -> str:
        path, examples = test["file"], []
        for source, wanted, options in test["examples"]:
            with suppress(SyntaxError, ValueError):
                piece = Piece(*ast.parse(source).body)
                source = piece.digest
                if path in self._sources.derive:
                    reach.take(self._sources.module(path), piece)
            examples.append((source, wanted, options))
        return digest(examples)


def _take_members(family: list[tuple[Module, Any]], is_open: bool, reach: Reach) -> None:
    """Those that are named, or that run unasked. A base from outside derive may use any."""
    is_open = is_open or ANY_MEMBER in reach.attributes
    for depth, (home, node) in enumerate(family):
        block = block_of(node)
        for effect in block.effects:
            reach.take(home, piece_of(effect), depth)
        for name, nodes in block.bindings.items():
            is_named = name in reach.attributes or name in reach.strings or name in reach.names
            is_called = name in _OF_TEST_CASES or _is_implicit(name)
            if is_named or is_called or (is_open and not name.lower().startswith("test")):
                for each in nodes:
                    reach.take(home, piece_of(each), (depth, name))


@cache
def _without_lists(node: Any, is_a_test: bool) -> tuple[Piece, list[tuple[str, Any]]]:
    """A definition less its parameters' lists. A test also loses its name, and a class its body."""
    if not isinstance(node, DEFINITIONS) or (isinstance(node, ast.ClassDef) and not is_a_test):
        return piece_of(node), []
    bare, lists = copy(node), []
    bare.decorator_list = list(map(copy, node.decorator_list))
    for call in (each for each in bare.decorator_list if isinstance(each, ast.Call)):
        kind, keywords = chain_of(call)[-1:], {each.arg: each.value for each in call.keywords}
        if kind == ("fixture",) and "params" in keywords:
            lists.append(("", keywords["params"]))
        elif kind == ("parametrize",) and len(call.args) == 2 and _names_in(call.args[0]):
            lists.append((_names_in(call.args[0]), call.args[1]))
            call.args = [ast.Constant(lists[-1][0])]
        else:
            continue
        call.keywords = [each for each in call.keywords if each.arg not in ("ids", "params")]
    if is_a_test:
        bare.name = ""
        if isinstance(bare, ast.ClassDef):
            bare.body = []
        else:
            bare.returns = None
    return Piece(bare), lists


def _names_in(node: Any) -> str:
    with suppress(ValueError, TypeError):
        return ",".join(re.findall(r"\w+", str(ast.literal_eval(node))))
    return ""


@cache
def _rows(module: Module, values: Any) -> Any:
    """The rows of a list that is written out, in place or under a name that nothing alters."""
    nodes = module.bindings.get(values.id, ()) if isinstance(values, ast.Name) else ()
    if len(nodes) == 1 and isinstance(nodes[0], (ast.Assign, ast.AnnAssign)):
        values = nodes[0].value
    is_literal = isinstance(values, (ast.List, ast.Tuple))
    if is_literal and not any(isinstance(row, ast.Starred) for row in values.elts):
        return values.elts
    return None


def _sorted(facts: set[tuple[object, ...]]) -> list[str]:
    return sorted(map(ascii, facts))


def _told_apart(identities: list[str]) -> Iterator[str]:
    """Two tests that say the same are two claims, so that neither goes unnoticed."""
    seen: dict[str, int] = {}
    for identity in identities:
        seen[identity] = number = seen.get(identity, -1) + 1
        other = digest(identity, number)[:OTHER_DIGITS]
        yield identity[:OWN_DIGITS] + other if number else identity


def _function_of(name: str) -> str:
    file, colons, rest = name.partition("::")
    return file + colons + rest.partition("[")[0]


def main() -> None:
    """The first line of input is the snapshot, parsed while pytest runs. The next, the notes."""
    gc.disable()
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)
    sources = Sources(**json.loads(sys.stdin.readline()))
    for path in sources.derive:
        if re.fullmatch(r"test_.*\.py|.*_test\.py", os.path.basename(path)):
            for node in simple_statements(sources.module(path).body):
                for each in node.body if isinstance(node, ast.ClassDef) else [node]:
                    _without_lists(each, True)
    facts = json.loads(sys.stdin.readline())
    sources.loaded, sources.path = facts["modules"], facts["path"]
    sources.derive.update(facts.get("unittests", ()))
    identities = Identities(sources, facts)
    tests = sorted(facts["tests"], key=lambda t: facts["outcomes"].get(t["name"]) != "passed")
    told = _told_apart(list(map(identities.of, tests)))
    names = {test["name"]: next(told) for test in tests}
    firsts = {_function_of(t["name"]): t for t in facts["tests"][::-1] if "case" in t}
    functions = _told_apart([identities.of(test, by_place=True) for test in firsts.values()])
    found = {"tests": names, "shared": identities.shared, "functions": dict(zip(firsts, functions))}
    print(json.dumps(found), flush=True)
    os._exit(0)  # freeing the trees would take a tenth of the time
