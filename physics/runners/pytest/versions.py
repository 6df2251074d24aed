"""Earlier versions of pytest's tests: their settings, their doctests and their syntax."""

import ast
import shlex
from collections.abc import Collection, Iterator, Mapping
from configparser import Error as BadIni
from contextlib import suppress
from copy import copy, deepcopy
from itertools import pairwise
from pathlib import PurePosixPath
from textwrap import dedent

from physics.data.suite import function_of
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES, settings_in
from physics.runners.pytest.statements import Function, function_in, implies, parsed, statements_of
from physics.runners.versions import Read, Versions, Written

EARLIER = ".physics-earlier"
"""The name, less its ending, of a copy of the settings that some tests had."""

_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class PytestVersions(Versions):
    def settings(self, entry: str, then: Read, now: Read) -> tuple[str, dict[str, bytes]]:
        """The old file goes beside today's, since a test may read that for, say, the version."""
        words = shlex.split(entry)
        named = [after for word, after in pairwise(words) if word == "-c"]
        paths = named[-1:] or [*OWN_FILES, *SHARED_FILES]
        if all(_settings(path, then) == _settings(path, now) for path in paths):
            return entry, {}
        path = next((p for p in paths if _settings(p, then) or (p in OWN_FILES and then(p))), None)
        copied = PurePosixPath(path or "empty.ini")
        if not copied.name.lstrip(".").startswith("pytest.toml"):  # only its name makes it pytest's
            copied = copied.with_stem(EARLIER)
        end = words.index("--") if "--" in words else len(words)
        words[end:end] = ["-c", str(copied)]
        return shlex.join(words), {str(copied): (path and then(path)) or b"[pytest]\n"}

    def with_tests_of(self, path: str, then: bytes, now: bytes) -> bytes:
        """The tests in a module are its docstrings; any other file is all doctest."""
        if not path.endswith(".py"):
            return then
        if not (old := parsed(then)) or not (new := deepcopy(parsed(now))):
            return now
        texts = {name: ast.get_docstring(node, clean=False) for name, node in _documented(old)}
        for name, node in _documented(new):
            if ">>>" in (text := texts.get(name) or ""):
                is_documented = ast.get_docstring(node) is not None
                node.body[:is_documented] = [ast.Expr(ast.Constant(text))]
        return ast.unparse(new).encode()

    def lenient(self, path: str, file: bytes) -> bytes:
        if path.endswith(".py") and (tree := deepcopy(parsed(file))):
            tree.body = _guarded(tree.body)
            return ast.unparse(tree).encode()
        return file

    def text(self, test: Written) -> str:
        if (node := function_in(parsed(test.file), test.name)) is None:
            return ""
        first = min(each.lineno for each in (node, *node.decorator_list))
        lines = test.file.decode(errors="replace").splitlines()[first - 1 : node.end_lineno]
        return dedent("\n".join(lines))

    def implications(
        self, new: Collection[Written], old: Collection[Written]
    ) -> dict[str, Written]:
        by_first_statement: dict[str, list[tuple[Written, Function]]] = {}
        for test, node in _functions(old):
            by_first_statement.setdefault(statements_of(node)[0], []).append((test, node))
        found = {}
        for test, node in _functions(new):
            alike = by_first_statement.get(statements_of(node)[0], [])
            if implied := [(each, its) for each, its in alike if implies(node, its)]:
                ranks = [(each.name == test.name, len(its.body)) for each, its in implied]
                found[test.name] = implied[ranks.index(max(ranks))][0]
        return found

    def with_statements_of(self, file: bytes, old: Mapping[str, Written]) -> bytes:
        tree = deepcopy(parsed(file))
        for name, test in old.items():
            mine, theirs = function_in(tree, name), function_in(parsed(test.file), test.name)
            if mine and theirs:
                mine.body = theirs.body
        return ast.unparse(tree).encode() if tree else file


def _functions(tests: Collection[Written]) -> Iterator[tuple[Written, Function]]:
    """Each function once, however many cases it has."""
    for test in dict.fromkeys(each._replace(name=function_of(each.name)) for each in tests):
        if (node := function_in(parsed(test.file), test.name)) and statements_of(node):
            yield test, node


def _settings(path: str, read: Read) -> dict[str, list[str]] | None:
    with suppress(ValueError, BadIni):
        return settings_in(path, read(path) or b"")
    return None


def _documented(
    node: ast.AST, name: str = ""
) -> Iterator[tuple[str, ast.Module | ast.ClassDef | Function]]:
    if isinstance(node, _DOCUMENTED):
        name += "." + getattr(node, "name", "")
        yield name, node
    for child in ast.iter_child_nodes(node):
        yield from _documented(child, name)


def _guarded(body: list[ast.stmt]) -> list[ast.stmt]:
    guarded: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.ClassDef):
            node.body = _guarded(node.body)
        parts = [node]
        if isinstance(node, ast.Import | ast.ImportFrom):
            if getattr(node, "module", None) == "__future__":
                guarded = [each for each in guarded if isinstance(each, ast.ImportFrom)] + parts
                continue
            parts = [copy(node) for _ in node.names]
            for part, alias in zip(parts, node.names, strict=True):
                vars(part)["names"] = [alias]
        for part in parts:
            (guard,) = ast.parse("try: 0\nexcept (ImportError, NameError, AttributeError): 0").body
            vars(guard)["body"] = [part]
            guarded.append(guard)
    return guarded
