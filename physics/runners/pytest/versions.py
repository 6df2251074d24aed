"""Earlier versions of pytest's tests: their settings, their doctests and their syntax."""

import ast
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from copy import copy, deepcopy
from itertools import pairwise
from pathlib import PurePosixPath
from textwrap import dedent

from physics.data.suite import function_of
from physics.runners.pytest.plugins import AT_THE_TOP, LISTING, new_plugins
from physics.runners.pytest.restoring import Restoring, settings_of
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES
from physics.runners.pytest.statements import Function, function_in, implies, parsed, statements_of
from physics.runners.versions import Read, Restored, Versions, Written

EARLIER = ".physics-earlier"
"""The name, less its ending, of a copy of the settings that some tests had."""

_GUARD = "try: 0\nexcept (ImportError, NameError, AttributeError, TypeError): 0"
_modules_not_found = re.compile(r"No module named '(\w+)").findall


class PytestVersions(Versions):
    def settings(self, entry: str, then: Read, now: Read) -> tuple[str, dict[str, bytes]]:
        """The old file goes beside today's, since a test may read that for, say, the version."""
        words = [part for word in shlex.split(entry) for part in word.split("=", 1)]
        named = [after for word, after in pairwise(words) if word in ("-c", "--config-file")]
        paths = named[-1:] or [*OWN_FILES, *SHARED_FILES]
        path = next((p for p in paths if settings_of(p, then) or _is_own(p, then)), None)
        # Even an empty section hides the settings of the files that pytest tries later.
        is_hidden = path and any(then(p) != now(p) for p in paths[: paths.index(path)])
        if not is_hidden and all(settings_of(p, then) == settings_of(p, now) for p in paths):
            return entry, {}
        copied = PurePosixPath(path or "empty.ini")
        if not copied.name.lstrip(".").startswith("pytest.toml"):  # only its name makes it pytest's
            copied = copied.with_stem(EARLIER)
        files = {str(copied): (path and then(path)) or b"[pytest]\n"}
        return _with_options(entry, ["-c", str(copied)]), files

    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        return Restoring(changed, then, now).for_tests(names)

    def without_new_plugins(
        self, entry: str, changed: Collection[str], then: Read, now: Read
    ) -> str:
        options = [
            word for name in new_plugins(changed, then, now) for word in ("-p", f"no:{name}")
        ]
        return _with_options(entry, options) if options else entry

    def is_code(self, path: str) -> bool:
        is_installed = "/site-packages/" in path
        return not is_installed and (path.endswith((".py", LISTING)) or path in AT_THE_TOP)

    def missing_packages(self, explanation: str) -> set[str]:
        return set(_modules_not_found(explanation))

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


def _is_own(path: str, read: Read) -> bool:
    return path in OWN_FILES and read(path) is not None


def _with_options(entry: str, options: list[str]) -> str:
    words = shlex.split(entry)
    end = words.index("--") if "--" in words else len(words)
    return shlex.join([*words[:end], *options, *words[end:]])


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
            (guard,) = ast.parse(_GUARD).body
            vars(guard)["body"] = [part]
            guarded.append(guard)
    return guarded
