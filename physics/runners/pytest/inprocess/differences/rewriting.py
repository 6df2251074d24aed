"""Rewrites a test module so that it tells the journal of each thing that it does to an object.

`cart.add(pen)` becomes `JOURNAL.method(cart, "add")(pen)`, and `cart["pen"]` becomes
`JOURNAL.apply("{0}[{1}]", cart, "pen")`. The test then does what it did, but checks nothing.
"""

from __future__ import annotations

import ast
from typing import Any

JOURNAL = "__physics_journal__"
"""Rewritten code finds the journal under this built-in name."""

_NEED_THEIR_FRAME = frozenset("super locals globals vars dir eval exec".split())
_OPERATORS = dict(
    zip(
        "Add Sub Mult Div FloorDiv Mod Pow LShift RShift BitOr BitXor BitAnd MatMult".split()
        + "Eq NotEq Lt LtE Gt GtE In NotIn".split(),
        [*"+ - * / // % ** << >> | ^ & @ == != < <= > >= in".split(), "not in"],
    )
)
_UNARY = {"USub": "-{0}", "UAdd": "+{0}", "Invert": "~{0}", "Not": "not {0}"}
_UNTOUCHED = ("annotation", "returns", "pattern", "type_params", "decorator_list", "bases")


class Rewriter(ast.NodeTransformer):
    """Rewrites one module. Each function, class and lambda in it is also added to `definitions`."""

    def __init__(self, definitions: list[str]) -> None:
        """Take the list to which the text of each definition is appended."""
        self._definitions = definitions
        self._is_in_a_class = False

    def generic_visit(self, node: Any) -> Any:
        """Rewrite a node's children, except those where only some expressions are allowed."""
        kept = {name: vars(node).pop(name) for name in _UNTOUCHED if name in vars(node)}
        vars(node).update({name: [] for name in kept if isinstance(kept[name], list)})
        super().generic_visit(node)
        vars(node).update(kept)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Have the journal wrap the function or method that is called."""
        callee = node.func
        if isinstance(callee, ast.Name) and callee.id in _NEED_THEIR_FRAME:
            return node
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        if isinstance(callee, ast.Attribute) and not callee.attr.startswith("_"):
            node.func = _tell("method", self.visit(callee.value), ast.Constant(callee.attr))
        else:
            node.func = _tell("function", self.visit(callee))
        return node

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        """Tell the journal of a public attribute that is read."""
        return self._read(node)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        """Tell the journal of an item that is read."""
        return self._read(node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        """Tell the journal of an assignment to one public attribute or item."""
        if len(node.targets) == 1 and (place := self._place(node.targets[0])):
            form, operands = place
            form += f" = {{{len(operands)}}}"
            return _at(ast.Expr(_apply(form, *operands, self.visit(node.value))), node)
        return self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        """Evaluate an assertion but let it pass, since a stopped clock may make it false."""
        return _at(ast.Expr(self.visit(node.test)), node)

    def visit_Delete(self, node: ast.Delete) -> Any:
        """Tell the journal of the deletion of one public attribute or item."""
        if len(node.targets) == 1 and (place := self._place(node.targets[0])):
            return _at(ast.Expr(_apply(f"del {place[0]}", *place[1])), node)
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """Tell the journal of an arithmetic operation."""
        return self._operation(node.left, node.op, node.right)

    def visit_Compare(self, node: ast.Compare) -> Any:
        """Tell the journal of a comparison of two values."""
        if len(node.ops) == 1 and type(node.ops[0]).__name__ in _OPERATORS:
            return self._operation(node.left, node.ops[0], node.comparators[0])
        return self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        """Tell the journal of an operation on one value that is no literal."""
        if isinstance(node.operand, ast.Constant):
            return node
        return _apply(_UNARY[type(node.op).__name__], self.visit(node.operand))

    def visit_Await(self, node: ast.Await) -> ast.AST:
        """Tell the journal of what is awaited."""
        return ast.Await(_tell("awaited", self.visit(node.value)))

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        """Tell the journal when a context manager is entered and left."""
        node.context_expr = _tell("manager", self.visit(node.context_expr))
        return node

    def visit_For(self, node: Any) -> Any:
        """Tell the journal of each item that a loop takes."""
        self.generic_visit(node)
        node.iter = _tell("items", node.iter)
        return node

    visit_AsyncFor = visit_comprehension = visit_For

    def visit_Lambda(self, node: Any) -> ast.AST:
        """Tell the journal the text of a lambda or a generator expression."""
        described = self._describe(node)
        return _tell("defined", self.generic_visit(node), *described)

    visit_GeneratorExp = visit_Lambda

    def visit_FunctionDef(self, node: Any) -> Any:
        """Tell the journal the text of a function or class, unless it is a test or a member."""
        is_a_member = self._is_in_a_class
        is_a_test = node.name.lower().startswith("test") and node.col_offset == 0
        described = None if is_a_member or is_a_test else self._describe(node)
        self._is_in_a_class = isinstance(node, ast.ClassDef)
        self.generic_visit(node)
        self._is_in_a_class = is_a_member
        if not described:
            return node
        told = _tell("defined", ast.Name(node.name, ast.Load()), *described)
        return [node, _at(ast.Expr(told), node)]

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def _describe(self, node: ast.AST) -> list[ast.expr]:
        """Store a definition's text. Return its number, and a getter of each outer name it uses."""
        text = ast.unparse(node)
        self._definitions.append(text)
        getters = ", ".join(f"{name!r}: lambda: {name}" for name in _outer_names(node))
        table = ast.parse(f"{{{getters}}}", mode="eval").body
        return [ast.Constant(len(self._definitions) - 1), table]

    def _read(self, node: Any) -> Any:
        """Return the rewritten form of an attribute or a subscript."""
        if isinstance(node.ctx, ast.Load) and (place := self._place(node)):
            return _apply(place[0], *place[1])
        return self.generic_visit(node)

    def _place(self, node: ast.AST) -> tuple[str, list[ast.expr]] | None:
        """Return the form and the operands of a public attribute, an item or a slice, or None."""
        if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
            return f"{{0}}.{node.attr}", [self.visit(node.value)]
        if not isinstance(node, ast.Subscript):
            return None
        index = node.slice
        if isinstance(index, ast.Slice):
            bounds = [part or ast.Constant(None) for part in (index.lower, index.upper, index.step)]
            return "{0}[{1}:{2}:{3}]", [self.visit(part) for part in (node.value, *bounds)]
        if any(isinstance(part, ast.Slice) for part in getattr(index, "elts", ())):
            return None
        return "{0}[{1}]", [self.visit(node.value), self.visit(index)]

    def _operation(self, left: ast.expr, operator: ast.AST, right: ast.expr) -> ast.AST:
        """Return the rewritten form of an operation on two values."""
        form = f"{{0}} {_OPERATORS[type(operator).__name__]} {{1}}"
        return _apply(form, self.visit(left), self.visit(right))


def rewritten(tree: Any, definitions: list[str]) -> Any:
    """Rewrite a module's tree in place, append its definitions to the list, and return it."""
    return ast.fix_missing_locations(Rewriter(definitions).visit(tree))


def _outer_names(definition: ast.AST) -> list[str]:
    """Return the names that a definition reads and does not bind."""
    read, bound, shared = set[str](), set[str](), set[str]()
    for node in ast.walk(definition):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, (ast.Nonlocal, ast.Global)):
            shared.update(node.names)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(name := getattr(node, "name", None), str):
            bound.add(name)
    return sorted((read - bound - {"__class__"}) | shared)


def _tell(member: str, *arguments: ast.expr) -> ast.expr:
    """Return a call of one of the journal's methods."""
    method = ast.Attribute(ast.Name(JOURNAL, ast.Load()), member, ast.Load())
    return ast.Call(method, list(arguments), [])


def _apply(form: str, *operands: ast.expr) -> ast.expr:
    """Return a call that has the journal carry out an operation."""
    return _tell("apply", ast.Constant(form), *operands)


def _at(new: ast.stmt, old: ast.stmt) -> ast.stmt:
    """Return a statement that has been given another's place in the file."""
    return ast.copy_location(new, old)
