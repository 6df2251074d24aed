"""The statements of a test that passes on one side of a difference, and fails on the other."""

import ast
import re
import sys
from contextlib import suppress
from pprint import pformat
from textwrap import indent

from physics.core.differences import Behaviour, Effect
from physics.runners.pins import PinRequest

WIDTH = 76
"""With a method's indentation, a statement of this length fits in the usual 88 columns."""

SHORTEST_CUT = 2000
"""A message or an output of this length may be only the start of one."""

_NO_LITERAL = object()


class Checks:
    """The body of one test, with the imports that it needs. Indentation is by four spaces."""

    def __init__(self, request: PinRequest, *, is_a_method: bool) -> None:
        """Write the statements, with the assertions of `unittest` if the test `is_a_method`."""
        self._request = request
        self._is_a_method = is_a_method
        tree = ast.parse(request.difference.code)
        self._taken = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        self._taken |= {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        *earlier, last = tree.body
        self.imports: list[str] = []
        """These statements belong at the top of the file."""
        self.local_imports: list[str] = []
        """These may fail on the current source, so they belong inside the test."""
        while earlier and isinstance(earlier[0], ast.Import | ast.ImportFrom):
            self.imports.append(ast.unparse(earlier.pop(0)))
        statements = [*(_as_statement(node, tree) for node in earlier), *self._check(last, tree)]
        self.lines = "\n".join(statements).split("\n")

    def _check(self, last: ast.stmt, tree: ast.Module) -> list[str]:
        """Return the statements that run the last one and assert the expected behaviour."""
        expected, statement = self._request.expected, _as_statement(last, tree)
        if expected.effect == Effect.RAISES:
            return self._raises(statement)
        if expected.effect == Effect.PRINTS:
            return self._prints(statement)
        if expected.effect == Effect.WARNS:
            return self._warns(statement)
        if isinstance(last, ast.Expr):
            return self._returns(last.value)
        return [f"{statement}\n".replace("\n", "  # This must not raise.\n", 1).rstrip()]

    def _returns(self, value: ast.expr) -> list[str]:
        """Return an assertion about a value: by `==` where that is enough, or else by `repr`."""
        expected, other, code = self._request.expected, self._request.other, ast.unparse(value)
        if found := re.fullmatch(r"<([\w.]+) object>", expected.text):
            return self._equal(f"type({code}).__name__", found[1].rpartition(".")[2])
        literal = _literal(expected.text)
        if not isinstance(value, ast.Call | ast.Attribute | ast.Subscript | ast.Name | ast.List):
            code = code if isinstance(value, ast.Tuple) else f"({code})"
        if literal is None or isinstance(literal, bool):
            method = f"self.assertIs({code}, {literal})"
            return [method if self._is_a_method else f"assert {code} is {literal}"]
        others = _literal(other.text) if other.effect == Effect.RETURNS else None
        if literal is _NO_LITERAL or others is _NO_LITERAL or others == literal:
            return self._equal(f"repr({ast.unparse(value)})", expected.text)
        return self._equal(code, literal)

    def _raises(self, statement: str) -> list[str]:
        """Return statements that expect an exception.

        If the other side raises too, they check its exact class or, if that is alike, its message.
        """
        expected, other = self._request.expected, self._request.other
        error, caught = self._imported(expected), self._unused("caught")
        if self._is_a_method:
            manager, exception = f"self.assertRaises({error})", f"{caught}.exception"
        else:
            self.imports.append("import pytest")
            manager, exception = f"pytest.raises({error})", f"{caught}.value"
        if other.effect != Effect.RAISES and error not in ("Exception", "BaseException"):
            return [_within(manager, statement)]
        block = _within(f"{manager} as {caught}", statement)
        if (other.effect, other.error) == (Effect.RAISES, expected.error):
            return [block, *self._same_text(f"str({exception})", expected.text)]
        if self._is_a_method:
            return [block, f"self.assertIs(type({exception}), {error})"]
        return [block, f"assert {caught}.type is {error}"]

    def _prints(self, statement: str) -> list[str]:
        """Return statements that expect one text on standard output and standard error together."""
        self.imports += ["import io", "from contextlib import redirect_stderr, redirect_stdout"]
        printed = self._unused("printed")
        return [
            f"{printed} = io.StringIO()",
            _within(f"redirect_stdout({printed}), redirect_stderr({printed})", statement),
            *self._same_text(f"{printed}.getvalue()", self._request.expected.text),
        ]

    def _warns(self, statement: str) -> list[str]:
        """Return statements that expect a warning, or that the other side's is not given.

        Where one side gives none, other warnings are ignored, since a library may give some.
        """
        expected, other = self._request.expected, self._request.other
        caught, seen = self._unused("caught"), self._unused("seen")
        self.imports.append("import warnings")
        recording = f"warnings.catch_warnings(record=True) as {caught}"
        statements = [
            _within(recording, f"warnings.simplefilter('always')\n{statement}"),
            f"{seen} = [(w.category.__name__, str(w.message)) for w in {caught}]",
        ]
        wanted, unwanted = (
            (re.split("[:.]", side.error)[-1], side.text) for side in (expected, other)
        )
        if expected.error and other.error:  # Either side may go on to give the other's warning.
            return [*statements, *self._equal(f"{seen}[0]", wanted)]
        method, operator = ("In", "in") if expected.error else ("NotIn", "not in")
        warning = wanted if expected.error else unwanted
        if self._is_a_method:
            return [*statements, f"self.assert{method}({warning}, {seen})"]
        return [*statements, f"assert {warning} {operator} {seen}"]

    def _same_text(self, code: str, text: str) -> list[str]:
        """Return an assertion that some code gives a message or an output.

        The search cuts a long text, and puts `…` for an address or a temporary folder. Anything may
        stand in those places.
        """
        parts = re.split("<…>|…", text) + ([""] if len(text) >= SHORTEST_CUT else [])
        if len(parts) == 1:
            return self._equal(code, text)
        self.imports.append("import re")
        pattern = ".*".join(map(re.escape, parts))
        found = f"re.fullmatch({pattern!r}, {code}, re.DOTALL)"
        return [f"self.assertTrue({found})" if self._is_a_method else f"assert {found}"]

    def _equal(self, code: str, value: object) -> list[str]:
        """Return an assertion that some code equals a literal. Long parts get names first."""
        form = "self.assertEqual({}, {})" if self._is_a_method else "assert {} == {}"
        statements, text = [], pformat(value, width=sys.maxsize, sort_dicts=False)
        if len(form.format(code, text)) > WIDTH:
            name = self._unused("expected")
            wrapped = pformat(
                value, width=WIDTH - len(f"{name} = "), compact=True, sort_dicts=False
            )
            statements.append(f"{name} = " + wrapped.replace("\n", "\n" + " " * len(f"{name} = ")))
            text = name
        if len(form.format(code, text)) > WIDTH:
            name = self._unused("result")
            statements.insert(0, f"{name} = {code}")
            code = name
        return [*statements, form.format(code, text)]

    def _imported(self, behaviour: Behaviour) -> str:
        """Return the name of an exception's class, and note how to import it.

        The change may have removed a class that only the base raises. So that is imported inside
        the test, unless its module still defines it.
        """
        module, _, name = behaviour.error.rpartition(":")
        if module != "builtins":
            outer = name.partition(".")[0]
            is_standard = module.partition(".")[0] in sys.stdlib_module_names
            is_there = self._request.is_new or is_standard or self._defines(module, outer)
            imports = self.imports if is_there else self.local_imports
            imports.append(f"from {module} import {outer}")
        return name

    def _defines(self, module: str, name: str) -> bool:
        """Return whether a module of the project defines a class now."""
        stem = "/" + module.replace(".", "/")
        endings = f"{stem}.py", f"{stem}/__init__.py"
        paths = (path for path in self._request.paths if f"/{path}".endswith(endings))
        pattern = re.compile(rb"^class %b\b" % re.escape(name.encode()), re.MULTILINE)
        return any(pattern.search(self._request.read(path) or b"") for path in paths)

    def _unused(self, name: str) -> str:
        """Return a name for a variable, changed if the difference's code has that name already."""
        while name in self._taken:
            name += "_"
        return name


def _as_statement(node: ast.stmt, tree: ast.Module) -> str:
    """Return a statement's code, in a form that a linter does not call useless."""
    read = {
        name.id
        for name in ast.walk(tree)
        if isinstance(name, ast.Name) and not isinstance(name.ctx, ast.Store)
    }
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) if name not in read and name[0] != "_":
            return f"_{ast.unparse(node)}"
        case ast.Expr(value=value) if not isinstance(value, ast.Call):
            return f"_ = {ast.unparse(value)}"
    return ast.unparse(node)


def _within(manager: str, statement: str) -> str:
    """Return a `with` block around a statement."""
    return f"with {manager}:\n{indent(statement, '    ')}"


def _literal(text: str) -> object:
    """Return the value that a `repr` spells out, or `_NO_LITERAL` if it spells out none."""
    with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        tree = ast.parse(text, mode="eval")
        # A list that holds itself is shown with `...`, which is also a literal.
        if not any(getattr(node, "value", None) is ... for node in ast.walk(tree)):
            return ast.literal_eval(tree)
    return _NO_LITERAL
