"""What a change to a Python project alters. `inprocess/dependencies.py` notes what its tests touch.

Besides its functions, a module has the parts `<effects>`, if it was loaded before any test;
`<module>`, if a test loaded it; `<plugin>`, if it has hooks or fixtures for other files; and
`<uncounted>`, if its functions could not be told apart.
"""

import ast
import os
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import NamedTuple

from physics.runners.dependencies import (
    ChangedDependencies,
    DependencyAnalysis,
    Edited,
    any_of,
    spread,
)
from physics.runners.pytest.inprocess.functions import functions_in, take_bodies

CONSTANTS = "<constants>"
"""The thing that each of Hypothesis's tests touches: see `inprocess/dependencies.py`."""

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
"""Calls and decorators that change nothing but what they are part of."""

_is_pytests = re.compile(rb"pytest|fixture").search
_is_for_people = re.compile(
    r"(?i).*\.(md|markdown|rst|adoc|png|jpe?g|gif|svg|webp|pdf)"
    r"|(.*/)?(readme|licen[cs]e|copying|notice|authors|changes|changelog|news)(\.txt)?"
).fullmatch
_may_be_output = re.compile(r".*\.(txt|out|log|err|ambr|snap|raw|golden|expected|rst|md)").fullmatch
_asks_for_a_size = re.compile(rb"getsize|st_size").search
_LISTS_A_FOLDER = rb"glob\(|listdir|iterdir|scandir|walk\(|copytree"
_inspects_code = re.compile(
    rb"lineno|linenumber|__code__|\b(f_code|co_[a-z]+)\b|\bdis\.|\.py\W{1,4}(line )?(\d|\\\\d)"
).search


class _Difference(NamedTuple):
    functions: set[str]
    at_the_top: Sequence[ast.stmt]
    """Old and new statements, less the bodies of their functions."""
    new: Sequence[ast.stmt]
    """All the statements at the top of the module as it is now, in the same form."""
    has_other_constants: bool
    has_lost_an_import: bool


class PytestFootprints(DependencyAnalysis):
    shares_a_process = watches_in_passing = True

    def altered(self, edited: Edited) -> ChangedDependencies | None:
        altered, tops, tests = ChangedDependencies(), set[str](), set[str]()
        for path, then in edited.before.items():
            now, is_derive = edited.files.get(path), path in edited.derive
            altered.things |= {path, f"{path}::<uncounted>"}
            altered.must_list |= is_derive or path in edited.with_tests
            if then is None or now is None:
                if not (_is_named_a_test(path) or (_is_for_people(path) and not is_derive)):
                    return None
                altered.things.update(f"{folder}/" for folder in PurePosixPath(path).parents)
                altered.must_list = True
            if not path.endswith(".py"):
                altered.paths.add(path)
                if then is None or now is None:
                    _add_those_that_look_for(path, altered, edited)
                elif len(then) != len(now):  # which shows without opening it
                    tops.update(p for p in _modules(edited) if _asks_for_a_size(edited.files[p]))
                continue
            if (difference := _difference(then or b"", now or b"")) is None:
                return None
            altered.things.update(f"{path}::{name}" for name in difference.functions)
            altered.things.update([CONSTANTS] * (difference.has_other_constants and not is_derive))
            altered.must_list |= bool(_is_pytests(now or b""))
            is_a_test = is_derive and bool(_is_named_a_test(path))
            if not (_is_local(difference) if is_a_test else _only_adds_functions(difference)):
                altered.things.add(f"{path}::<effects>")
                if then is None:
                    return None
            if difference.at_the_top or is_derive:
                (tests if is_a_test else tops).add(path)
        altered.paths |= _importing(tops, edited, _LOADS_ANYTHING) | _importing(tests, edited)
        altered.things.update(
            f"{p}::<{part}>" for p in altered.paths for part in ("module", "plugin")
        )
        altered.must_list |= bool(altered.paths)
        _add_those_that_inspect(altered, edited)
        return altered

    def naming(self, things: Iterable[str], words: Collection[str], edited: Edited) -> bool:
        has_one = re.compile(rb"\b(?:%b)\b" % any_of(words)).search
        names: dict[str, set[str]] = {}
        for path, _, name in (thing.partition("::") for thing in things):
            if path.endswith(".py") and name[:1] != "<" and (name or path in edited.derive):
                names.setdefault(path, set()).add(name)
        return any(
            has_one(code)
            for path, its in names.items()
            for text in {edited.files.get(path), edited.before.get(path)}
            if text and has_one(text)
            for code in ([text] if "" in its else _texts_of(its, text))
        )


def _modules(edited: Edited) -> Iterator[str]:
    return (path for path in edited.files if path.endswith(".py"))


def _add_those_that_look_for(path: str, altered: ChangedDependencies, edited: Edited) -> None:
    """A module can notice that a file has come or gone without opening it."""
    place = PurePosixPath(path)
    words = any_of(filter(None, [place.stem, place.suffix]))
    may_notice = re.compile(rb"(%b)\b|%b" % (words, _LISTS_A_FOLDER)).search
    for module in (each for each in _modules(edited) if may_notice(edited.files[each])):
        if module in edited.derive and _is_named_a_test(module):
            altered.paths |= _importing({module}, edited)
        else:
            altered.paths.add(module)
            altered.things |= {module, f"{module}::<effects>"}


def _add_those_that_inspect(altered: ChangedDependencies, edited: Edited) -> None:
    """A test can pin a line number or look at a function's code, and never call what changed."""
    changed = [path for path in edited.before if path.endswith(".py")]
    if not (source := [path for path in changed if path not in edited.derive]):
        return
    names = any_of(os.path.basename(path) for path in source)
    has_a_line = re.compile(rb"(%b)\W{1,4}(line )?\d" % names).search
    for path in (path for path in edited.derive if path in edited.files):
        if _may_be_output(path):
            altered.things.update([path] * bool(has_a_line(edited.files[path])))
        elif path.endswith(".py") and _inspects_code(edited.files[path]):
            is_a_helper = path not in edited.with_tests
            altered.paths |= _importing({path}, edited) if is_a_helper else {path}
            altered.things.add(f"{path}::<plugin>")


def _only_adds_functions(difference: _Difference) -> bool:
    """Any other statement may act on another module as this one loads, or feed one that does."""
    names = [getattr(node, "name", None) for node in difference.new]
    return all(
        isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node in difference.new
        and names.count(node.name) == 1
        and not node.decorator_list
        and _is_inert(node)
        for node in difference.at_the_top
    )


def _is_local(difference: _Difference) -> bool:
    """Tell whether a change to the top of a file of tests can bear on no other file's tests."""
    changed = difference.at_the_top
    if difference.has_lost_an_import or not all(map(_is_inert, changed)):
        return False
    only_defines = all(isinstance(node, _DEFINITIONS) for node in changed)
    return only_defines or all(map(_is_inert, difference.new))


def _importing(paths: set[str], edited: Edited, *more: bytes) -> set[str]:
    """A file with doctests can import too."""

    def naming(some: Collection[str]) -> re.Pattern[bytes]:
        files = map(PurePosixPath, some)
        names = any_of(each.parent.name if each.stem == "__init__" else each.stem for each in files)
        return re.compile(b"|".join([rb"\b(?:%b)\b" % names, *more]))

    def inside(path: str, other: str) -> bool:
        return other.endswith("__init__.py") and path.startswith(other[: -len("__init__.py")])

    code = {*_modules(edited), *edited.with_tests} & edited.files.keys() if paths else ()
    return spread(paths, {path: edited.files[path] for path in code}, naming, inside)


def _statements(text: bytes) -> list[tuple[str, ast.stmt]]:
    """Each with the text of its lines."""
    with warnings.catch_warnings(action="ignore"):
        body, lines = ast.parse(text).body, decode_source(text).split("\n")
    return [("\n".join(lines[_first_line(node) - 1 : node.end_lineno]), node) for node in body]


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])


def _difference(then: bytes, now: bytes) -> _Difference | None:
    """None if either does not compile here. A large module has few statements that differ."""
    try:
        sides = _statements(then), _statements(now)
        same = {text for text, _ in sides[0]} & {text for text, _ in sides[1]}
        changed = [[node for text, node in side if text not in same] for side in sides]
        with warnings.catch_warnings(action="ignore"):
            compile(ast.Module(changed[1], []), "", "exec", dont_inherit=True)
        constants = [_constants_in(its) for its in changed]
        old, new = map(take_bodies, changed)
        tops = [[(t if t in same else ast.dump(node), node) for t, node in its] for its in sides]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    functions = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    first, second = ([key for key, _ in its] for its in tops)
    both = {*first} & {*second}
    if [key for key in first if key in both] != [key for key in second if key in both]:
        both = set()  # some have changed places
    at_the_top = [node for its in tops for key, node in its if key not in both]
    imported = [_imported_by(node for _, node in its) for its in tops]
    has_other_constants, statements = constants[0] != constants[1], [node for _, node in tops[1]]
    return _Difference(
        functions, at_the_top, statements, has_other_constants, bool(imported[0] - imported[1])
    )


def _constants_in(statements: Iterable[ast.stmt]) -> set[object]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {(type(node.value), node.value) for node in nodes if isinstance(node, ast.Constant)}


def _imported_by(statements: Iterable[ast.stmt]) -> set[tuple[str | None, str]]:
    imports = (node for node in statements if isinstance(node, ast.Import | ast.ImportFrom))
    return {(getattr(node, "module", None), each.name) for node in imports for each in node.names}


def _is_inert(statement: ast.stmt) -> bool:
    """Whether it only binds a name of its own module."""
    for node in ast.walk(statement):
        called = [node.func] if isinstance(node, ast.Call) else getattr(node, "decorator_list", ())
        if not all(_is_harmless(ast.unparse(each).partition("(")[0]) for each in called):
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
    """A base class may keep a list of its subclasses, as Django's models do."""
    is_a_test = any("Test" in name for name in (node.name, *map(ast.unparse, node.bases)))
    return bool(node.bases or node.keywords) and not is_a_test


def _texts_of(functions: Collection[str], text: bytes) -> Iterator[bytes]:
    try:
        found = functions_in(node for _, node in _statements(text))
    except (SyntaxError, ValueError):
        yield text
        return
    lines = text.splitlines()
    for name, node in found:
        if name in functions:
            yield b"\n".join(lines[node.lineno - 1 : node.end_lineno])
