"""Earlier versions of pytest's tests: their settings, their doctests and their syntax."""

import ast
import os
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from pathlib import PurePosixPath
from textwrap import dedent, indent

from physics.core.test_results import function_of
from physics.runners.pytest.entries import Entry
from physics.runners.pytest.inprocess.lenience import MARK
from physics.runners.pytest.plugins import AT_THE_TOP, LISTING, new_plugins
from physics.runners.pytest.restoring import Restoring, settings_of
from physics.runners.pytest.settings import OWN_FILES, SHARED_FILES
from physics.runners.pytest.splicing import Splice, over, spliced, text_of
from physics.runners.pytest.statements import Function, function_in, implies, parsed, statements_of
from physics.runners.shared.commands import joined
from physics.runners.versions import Read, Restored, Versions, Written

EARLIER = ".physics-earlier"
"""The name, less its ending, of a copy of the settings that some tests had."""

_modules_not_found = re.compile(r"No module named '(\w+)").findall


class PytestVersions(Versions):
    def settings(self, entry: str, then: Read, now: Read) -> tuple[str, dict[str, bytes]]:
        """The old file goes beside today's, since a test may read that for, say, the version."""
        then, now = _inside(entry, then), _inside(entry, now)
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
        files = {_folder_of(entry) + str(copied): (path and then(path)) or b"[pytest]\n"}
        return _with_options(entry, ["-c", str(copied)]), files

    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        return Restoring(changed, then, now).for_tests(names)

    def without_new_plugins(
        self, entry: str, changed: Collection[str], then: Read, now: Read
    ) -> str:
        changed = [path.removeprefix(_folder_of(entry)) for path in changed]
        plugins = new_plugins(changed, _inside(entry, then), _inside(entry, now))
        options = [word for name in plugins for word in ("-p", f"no:{name}")]
        return _with_options(entry, options) if options else entry

    def is_code(self, path: str) -> bool:
        is_installed = "/site-packages/" in path
        return not is_installed and (path.endswith((".py", LISTING)) or path in AT_THE_TOP)

    def missing_packages(self, explanation: str) -> set[str]:
        return set(_modules_not_found(explanation))

    def lenient(self, path: str, file: bytes) -> bytes:
        """The file is only marked, so that its lines keep their numbers."""
        return file + MARK if path.endswith(".py") and not file.endswith(MARK) else file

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
        splices = {}
        for name, test in old.items():
            mine, theirs = (
                function_in(parsed(file), name),
                function_in(parsed(test.file), test.name),
            )
            if mine and theirs:
                splices[mine] = _with_body_of(mine, theirs, test.file)
        return spliced(file, splices.values()) if splices else file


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
    return joined([*words[:end], *options, *words[end:]])


def _inside(entry: str, read: Read) -> Read:
    """Return a reader for paths from the folder that pytest runs in."""
    folder = _folder_of(entry)
    return lambda path: read(os.path.normpath(folder + path))


def _folder_of(entry: str) -> str:
    return Entry.of(shlex.split(entry)).folder


def _with_body_of(mine: Function, theirs: Function, file: bytes) -> Splice:
    """The statements are copied as they are, unless they need another indentation."""
    column, start = mine.body[0].col_offset, theirs.body[0]
    is_on_its_own_line = mine.body[0].lineno > mine.lineno and start.lineno > theirs.lineno
    if is_on_its_own_line and column == start.col_offset:
        return over(mine.body, text_of(theirs.body, file))
    text = indent("\n".join(map(ast.unparse, theirs.body)), " " * column)
    return over(mine.body, text.lstrip() if mine.body[0].lineno > mine.lineno else f"\n{text}")
