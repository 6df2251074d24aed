"""What a change to a Python project alters. `guest/touch.py` notes what its tests touch.

Besides its functions, a module has the parts `<effects>`, if it was loaded before any test;
`<module>`, if a test loaded it; `<plugin>`, if it has hooks or fixtures for other files; and
`<uncounted>`, if its functions could not be told apart.
"""

import ast
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import NamedTuple

from physics.runners.footprints import Altered, Edited, Footprints, any_of, spread
from physics.runners.pytest.guest.functions import functions_in, take_bodies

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
_asks_for_a_size = re.compile(rb"getsize|st_size").search


class _Difference(NamedTuple):
    functions: set[str]
    at_the_top: Sequence[ast.stmt]
    """Old and new statements, less the bodies of their functions."""


class PytestFootprints(Footprints):
    shares_a_process = watches_in_passing = True

    def altered(self, edited: Edited) -> Altered | None:
        altered, tops, tests = Altered(), set[str](), set[str]()
        for path, then in edited.before.items():
            now, is_derive = edited.files.get(path), path in edited.derive
            altered.things |= {path, f"{path}::<uncounted>"}
            altered.must_list |= is_derive or path in edited.with_tests
            if then is None or now is None:
                if not _is_named_a_test(path):
                    return None
                altered.things.add(f"{PurePosixPath(path).parent}/")
                altered.must_list = True
            if not path.endswith(".py"):
                altered.paths.add(path)
                if len(then or b"") != len(now or b""):  # which shows without opening it
                    tops.update(p for p in _modules(edited) if _asks_for_a_size(edited.files[p]))
                continue
            if (difference := _difference(then or b"", now or b"")) is None:
                return None
            altered.things.update(f"{path}::{name}" for name in difference.functions)
            altered.must_list |= bool(_is_pytests(now or b""))
            if not all(map(_is_inert, difference.at_the_top)):
                altered.things.add(f"{path}::<effects>")
                if then is None:
                    return None
            if difference.at_the_top or is_derive:
                (tests if is_derive and _is_named_a_test(path) else tops).add(path)
        altered.paths |= _importing(tops, edited, _LOADS_ANYTHING) | _importing(tests, edited)
        altered.things.update(
            f"{p}::<{part}>" for p in altered.paths for part in ("module", "plugin")
        )
        altered.must_list |= bool(altered.paths)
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
        old, new = map(take_bodies, changed)
        tops = [[(t if t in same else ast.dump(node), node) for t, node in its] for its in sides]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    functions = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    first, second = ([key for key, _ in its] for its in tops)
    both = {*first} & {*second}
    if [key for key in first if key in both] != [key for key in second if key in both]:
        both = set()  # some have changed places
    return _Difference(functions, [node for its in tops for key, node in its if key not in both])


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
    return True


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
