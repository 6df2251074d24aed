"""Works out which test dependencies a change to a Python project affects.

`inprocess/dependencies.py` records the dependencies. Besides its functions, a module has the parts
`<effects>`, if it was loaded before any test; `<module>`, if a test loaded it; `<plugin>`, if it
has hooks or fixtures for other files; and `<uncounted>`, if its functions could not be told apart.
"""

import ast
import os
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import NamedTuple

from physics.runners.dependencies import (
    ChangedDependencies,
    DependencyAnalysis,
    ProjectEdit,
    any_of,
    with_dependents,
)
from physics.runners.pytest.inprocess.functions import functions_in, take_bodies

CONSTANTS = "<constants>"
"""Every Hypothesis test has this dependency, since its examples come partly from the constants in
the project's modules."""

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_LOADS_ANYTHING = rb"import_module|__import__|_modules\(|walk_packages|spec_from_|runpy"
_is_named_a_test = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test)\.py").fullmatch
_is_harmless = re.compile(
    r"(pytest|mark|mock|unittest|typing|dataclasses|functools|abc|contextlib|hypothesis|st)\..*"
    r"|(re\.compile|patch|given|settings|example|fixture|param|range|len|list|tuple|set|dict|str"
    r"|frozenset|float|int|bytes|object|Path|Decimal|Fraction|TypeVar|namedtuple|dataclass|field"
    r"|property|staticmethod|classmethod|abstractmethod|overload|cache|lru_cache|cached_property"
    r"|contextmanager|skip\w*)(\..*)?|\w+\.setter"
).fullmatch
"""This matches the calls and decorators that have no effect outside their own statement."""

_mentions_pytest = re.compile(rb"pytest|fixture").search
_is_documentation = re.compile(
    r"(?i).*\.(md|markdown|rst|adoc|png|jpe?g|gif|svg|webp|pdf)"
    r"|(.*/)?(readme|licen[cs]e|copying|notice|authors|changes|changelog|news)(\.txt)?"
).fullmatch
_may_be_output = re.compile(r".*\.(txt|out|log|err|ambr|snap|raw|golden|expected|rst|md)").fullmatch
_asks_for_a_size = re.compile(rb"getsize|st_size").search
_LISTS_A_FOLDER = rb"glob\(|listdir|iterdir|scandir|walk\(|copytree"
_inspects_code = re.compile(rb"__code__|\bco_[a-z]+\b|\bdis\.").search
_reads_lines = re.compile(rb"lineno|linenumber|\bf_code\b|\.py\W{1,4}(line )?(\d|\\\\d)").search


class _Difference(NamedTuple):
    """What differs between two versions of a module."""

    functions: set[str]
    """These functions have other bodies."""
    at_the_top: Sequence[ast.stmt]
    """These old and new top-level statements differ, apart from the bodies of their functions."""
    new: Sequence[ast.stmt]
    """These are all the current top-level statements, also without their functions' bodies."""
    has_other_constants: bool
    has_lost_an_import: bool


class PytestDependencies(DependencyAnalysis):
    """Compares Python modules function by function, so that a change reruns few tests."""

    shares_a_process = True

    def changed_dependencies(self, edited: ProjectEdit) -> ChangedDependencies | None:
        """Return the dependencies that an edit has changed, or None if it may affect any test."""
        changes = ChangedDependencies()
        # The importers of the modules in these two sets are affected too.
        modules: set[str] = set()
        test_modules: set[str] = set()
        for path, then in edited.before.items():
            now = edited.files.get(path)
            is_for_tests = path in edited.test_paths
            changes.names |= {path, f"{path}::<uncounted>"}
            changes.must_list |= is_for_tests
            if then is None or now is None:
                if not (_is_named_a_test(path) or (_is_documentation(path) and not is_for_tests)):
                    return None
                changes.names.update(f"{folder}/" for folder in PurePosixPath(path).parents)
                changes.must_list = True
            if not path.endswith(".py"):
                changes.paths.add(path)
                if then is None or now is None:
                    _add_modules_that_look_for(path, changes, edited)
                elif len(then) != len(now):  # Code can see a file's size without opening it.
                    modules.update(p for p in _modules(edited) if _asks_for_a_size(edited.files[p]))
                continue
            if (difference := _compare_modules(then or b"", now or b"")) is None:
                return None
            changes.names.update(f"{path}::{name}" for name in difference.functions)
            if difference.has_other_constants and not is_for_tests:
                changes.names.add(CONSTANTS)
            changes.must_list |= bool(_mentions_pytest(now or b""))
            changes.must_list |= path in edited.with_tests and not _has_only_doctests(path, edited)
            is_a_test = is_for_tests and bool(_is_named_a_test(path))
            if not (_is_local(difference) if is_a_test else _only_adds_functions(difference)):
                changes.names.add(f"{path}::<effects>")
                if then is None:
                    return None
            if is_a_test:
                test_modules.add(path)
            elif difference.at_the_top or is_for_tests:
                modules.add(path)
        changes.paths |= _with_importers(modules, edited, _LOADS_ANYTHING)
        changes.paths |= _with_importers(test_modules, edited)
        for path in changes.paths:
            changes.names |= {f"{path}::<module>", f"{path}::<plugin>"}
        changes.must_list |= bool(changes.paths)
        _add_tests_that_inspect_code(changes, edited)
        return changes

    def mentions(
        self, path: str, words: Collection[str], edited: ProjectEdit
    ) -> dict[str, list[str]]:
        """Return the functions of a module that have some of these words, with those words.

        The functions of tests and their helpers are not told apart, so the file stands for them.
        """
        text = edited.files[path].decode(errors="replace") if path.endswith(".py") else ""
        if not (present := set(re.findall(r"\w+", text)).intersection(words)):
            return {}
        if path in edited.test_paths:
            return {path: sorted(present)}
        found: dict[str, set[str]] = {}
        for name, source in _function_sources(edited.files[path]):
            if own := present.intersection(re.findall(r"\w+", source)):
                assigned = own.intersection(re.findall(r"\.(\w+) *=(?!=)", source))
                found.setdefault(f"{path}::{name}", set()).update(own, (f"{w}=" for w in assigned))
        return {dependency: sorted(own) for dependency, own in found.items()}


def _has_only_doctests(path: str, edited: ProjectEdit) -> bool:
    """Return whether a module's tests are all doctests, which no change to a function's body edits.

    A doctest is named as its module is, or with dots.
    """
    titles = (
        name.removeprefix(f"{path}::") for name in edited.tests if name.startswith(f"{path}::")
    )
    module = PurePosixPath(path.removesuffix("/__init__.py")).stem
    return all(title == module or re.fullmatch(r"\w+(\.\w+)+", title) for title in titles)


def _modules(edited: ProjectEdit) -> Iterator[str]:
    """Yield the paths of the project's current Python files."""
    return (path for path in edited.files if path.endswith(".py"))


def _add_modules_that_look_for(
    path: str, changes: ChangedDependencies, edited: ProjectEdit
) -> None:
    """Add to `changes` the modules that may notice that the file at `path` has come or gone.

    They need not open it: it is enough to mention its stem or suffix, or to list a folder.
    """
    place = PurePosixPath(path)
    words = any_of(filter(None, [place.stem, place.suffix]))
    may_notice = re.compile(rb"(%b)\b|%b" % (words, _LISTS_A_FOLDER)).search
    for module in (
        candidate for candidate in _modules(edited) if may_notice(edited.files[candidate])
    ):
        if module in edited.test_paths and _is_named_a_test(module):
            changes.paths |= _with_importers({module}, edited)
        else:
            changes.paths.add(module)
            changes.names |= {module, f"{module}::<effects>"}


def _add_tests_that_inspect_code(changes: ChangedDependencies, edited: ProjectEdit) -> None:
    """Add to `changes` the tests and expected output that pin line numbers or inspect code.

    Those can fail without calling what changed. Nothing is added unless Python source changed.
    """
    changed = [path for path in edited.before if path.endswith(".py")]
    if not (source := [path for path in changed if path not in edited.test_paths]):
        return
    changes.moved.update(source)
    names = any_of(os.path.basename(path) for path in source)
    has_a_line = re.compile(rb"(%b)\W{1,4}(line )?\d" % names).search
    for path in (path for path in edited.test_paths if path in edited.files):
        if _may_be_output(path):
            if has_a_line(edited.files[path]):
                changes.names.add(path)
        elif path.endswith(".py"):
            inspects = _inspects_code(edited.files[path])
            if inspects or _reads_lines(edited.files[path]):
                users = {path} if path in edited.with_tests else _with_importers({path}, edited)
                (changes.paths if inspects else changes.reading_lines).update(users)
                changes.names.add(f"{path}::<plugin>")


def _only_adds_functions(difference: _Difference) -> bool:
    """Return whether the only change at a module's top level is new, undecorated functions.

    Any other statement may act on another module as this one loads, or feed one that does.
    """
    names = [getattr(node, "name", None) for node in difference.new]
    return all(
        isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node in difference.new
        and names.count(node.name) == 1
        and not node.decorator_list
        and _has_no_side_effects(node)
        for node in difference.at_the_top
    )


def _is_local(difference: _Difference) -> bool:
    """Return whether a change to a test file's top level cannot affect tests in other files."""
    changed = difference.at_the_top
    if difference.has_lost_an_import or not all(map(_has_no_side_effects, changed)):
        return False
    only_defines = all(isinstance(node, _DEFINITIONS) for node in changed)
    return only_defines or all(map(_has_no_side_effects, difference.new))


def _with_importers(paths: set[str], edited: ProjectEdit, *extra_patterns: bytes) -> set[str]:
    """Return these paths and the modules and doctest files that may import them.

    A file that matches one of `extra_patterns` is assumed to import any module.
    """

    def importer_pattern(modules: Collection[str]) -> re.Pattern[bytes]:
        """Return a pattern for the text of a file that may import one of these modules."""
        files = map(PurePosixPath, modules)
        names = any_of(file.parent.name if file.stem == "__init__" else file.stem for file in files)
        return re.compile(b"|".join([rb"\b(?:%b)\b" % names, *extra_patterns]))

    def is_in_package(path: str, other: str) -> bool:
        """Return whether a file is in the package of `other`, and so loads it without naming it."""
        return other.endswith("__init__.py") and path.startswith(other[: -len("__init__.py")])

    code = {*_modules(edited), *edited.with_tests} & edited.files.keys() if paths else ()
    return with_dependents(
        paths, {path: edited.files[path] for path in code}, importer_pattern, is_in_package
    )


def _statements(text: bytes) -> list[tuple[str, ast.stmt]]:
    """Return each top-level statement of a module, as the text of its lines and as a node."""
    with warnings.catch_warnings(action="ignore"):
        body = ast.parse(text).body
        lines = decode_source(text).split("\n")
    return [("\n".join(lines[_first_line(node) - 1 : node.end_lineno]), node) for node in body]


def _first_line(node: ast.stmt) -> int:
    """Return the line on which a statement starts, counting its decorators."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])


def _compare_modules(then: bytes, now: bytes) -> _Difference | None:
    """Compare two versions of a module. Return None if either does not compile here.

    Only the statements whose text differs are examined, since a large module has few of those.
    """
    try:
        old, new = _statements(then), _statements(now)
        unchanged = {text for text, _ in old} & {text for text, _ in new}
        removed = [node for text, node in old if text not in unchanged]
        added = [node for text, node in new if text not in unchanged]
        with warnings.catch_warnings(action="ignore"):
            compile(ast.Module(added, []), "", "exec", dont_inherit=True)
        has_other_constants = _constants_in(removed) != _constants_in(added)
        old_bodies, new_bodies = take_bodies(removed), take_bodies(added)
        # With the bodies taken out, a dump differs only if the top level does.
        old = [(text if text in unchanged else ast.dump(node), node) for text, node in old]
        new = [(text if text in unchanged else ast.dump(node), node) for text, node in new]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    common = {key for key, _ in old} & {key for key, _ in new}
    if [key for key, _ in old if key in common] != [key for key, _ in new if key in common]:
        common = set()  # Some statements have changed places.
    names = {*old_bodies, *new_bodies}
    statements = [node for _, node in new]
    return _Difference(
        functions={name for name in names if old_bodies.get(name) != new_bodies.get(name)},
        at_the_top=[node for key, node in [*old, *new] if key not in common],
        new=statements,
        has_other_constants=has_other_constants,
        has_lost_an_import=bool(_imported_by(node for _, node in old) - _imported_by(statements)),
    )


def _constants_in(statements: Iterable[ast.stmt]) -> set[object]:
    """Return the type and value of every constant in these statements."""
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {(type(node.value), node.value) for node in nodes if isinstance(node, ast.Constant)}


def _imported_by(statements: Iterable[ast.stmt]) -> set[tuple[str | None, str]]:
    """Return what these statements import, each as the module after any `from`, and a name."""
    imports = (node for node in statements if isinstance(node, ast.Import | ast.ImportFrom))
    return {(getattr(node, "module", None), alias.name) for node in imports for alias in node.names}


def _has_no_side_effects(statement: ast.stmt) -> bool:
    """Return whether running a statement can do nothing but bind names in its own module."""
    for node in ast.walk(statement):
        called = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", ())
        if not all(_is_harmless(ast.unparse(callee).partition("(")[0]) for callee in called):
            return False
        is_a_part = isinstance(node, ast.Attribute | ast.Subscript)
        if isinstance(node, ast.AugAssign) or (is_a_part and not isinstance(node.ctx, ast.Load)):  # type: ignore[attr-defined]
            return False
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            return False
        if isinstance(node, ast.Name) and node.id == "pytest_plugins":
            return False
        if isinstance(node, ast.ClassDef) and _may_be_registered(node):
            return False
    return True


def _may_be_registered(node: ast.ClassDef) -> bool:
    """Return whether a class has a base that may record its subclasses, as Django's models do."""
    is_a_test = any("Test" in name for name in (node.name, *map(ast.unparse, node.bases)))
    return bool(node.bases or node.keywords) and not is_a_test


def _function_sources(text: bytes) -> Iterator[tuple[str, str]]:
    """Yield the name and the source of each function in a module, if that parses."""
    with suppress(SyntaxError, ValueError, RecursionError):
        lines = decode_source(text).split("\n")
        for name, node in functions_in(node for _, node in _statements(text)):
            yield name, "\n".join(lines[_first_line(node) - 1 : node.end_lineno])
