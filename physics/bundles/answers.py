"""Find the keys of a setup that claims take for the right answer, which a body should not see.

Syntax cannot tell every answer from an input: `out == given["title"].lower()` is an honest claim.
So the looser the comparison, the more else must speak for an answer: that the key is read from
`setup`, as a hidden one has to be, or that it is named as answers are.
"""

import ast
import re
from collections.abc import Iterator, Sequence

from physics.core.bundle import Claim
from physics.core.claims.expressions import TEMPORAL, parse
from physics.core.claims.selection import Selection, bits_of
from physics.core.conversation import HISTORY, TEXT, TURNS
from physics.core.encoding import decode
from physics.core.scenario import Scenario

_TIDYING = frozenset(
    "bool casefold dict float int list lower lstrip round rstrip str strip tuple upper".split()
)
_is_named_like_an_answer = re.compile(
    r"(?<![a-z])(answer|correct|expect(ed)?|gold(en)?|label|solution|truth|want(ed)?)s?(?![a-z])",
    re.IGNORECASE,
).search


def leaked_answer_warnings(
    claims: Sequence[Claim], scenarios: Sequence[Scenario]
) -> tuple[str, ...]:
    """Return a warning for each key that a claim takes for the answer and the body is given.

    The scenarios must all have the same frame. There is no warning if that frame has a world, or if
    the body is given only one key.
    """
    suspects = [(claim, keys) for claim in claims if (keys := answers_in(claim))]
    if not (suspects and scenarios) or scenarios[0].frame.world:
        return ()
    shown = {key for scenario in scenarios for key in decode(scenario.setup)} - {
        *scenarios[0].frame.hide
    }
    masks = set(Selection([claim for claim, _ in suspects]).masks(scenarios))
    found: dict[str, str] = {}
    for number, (claim, keys) in enumerate(suspects):
        if any(bits_of(mask, number) for mask in masks):
            for key in keys & shown - {TEXT, TURNS, HISTORY}:
                found.setdefault(key, claim.id)
    # A body's only input is no answer.
    if len(shown) <= 1:
        return ()
    return tuple(_warning(key, claim) for key, claim in sorted(found.items()))


def _warning(key: str, claim: str) -> str:
    """Return the warning that a body could copy its answer from a key, and how to hide it."""
    import shlex

    return (
        f"claim {claim!r} takes the key {key!r} for the right answer, and the body is given that"
        " key, so it could copy it. Once frozen, that cannot be undone. Unless it is an input, add"
        f" --hide {shlex.quote(key)}, and let claims read it from `setup`."
    )


def answers_in(claim: Claim) -> set[str]:
    """Return the keys of a setup that a claim seems to take for the right answer."""
    expected = parse(claim.expects) if claim.expects else None
    keys = set()
    if expected and (read := _key_read_by(expected)):
        keys.add(read[1])
    for form, source in claim.predicates.items():
        if form == "after":  # This is a condition, which asserts nothing.
            continue
        outputs = {"out", "trace", *(["event", *claim.values] if form in TEMPORAL else ())}
        tree = parse(source)
        for test, is_exact in _required_tests(tree, form != "never", form == "holds"):
            for sides in _equated_pairs(test):
                for output, other in (sides, sides[::-1]):
                    if _mentions(output, outputs) and not _mentions(other, outputs):
                        is_expected = isinstance(other, ast.Name) and other.id == "expected"
                        other = expected if is_expected and expected else other
                        keys.update(_copyable_keys(output, other, outputs, is_exact))
        if _mentions(tree, outputs):
            reads = [*_keys_read_in(tree), *(_keys_read_in(expected) if expected else ())]
            keys.update(
                key for root, key in reads if root == "setup" and _is_named_like_an_answer(key)
            )
    return keys


def _copyable_keys(
    output: ast.expr, other: ast.expr, outputs: set[str], is_exact: bool
) -> Iterator[str]:
    """Yield the keys in `other` that a body need only copy to make `output` equal to it.

    `outputs` names the body's outputs, and `is_exact` says that the equality must hold on its own.
    """
    yield from (key for _, key in _keys_read_in(other) if _is_named_like_an_answer(key))
    if is_exact and _is_output(output, outputs) and (read := _key_read_by(other)):
        yield read[1]
    if any(_is_output(inner, outputs) for inner in _unwrap(output)):
        reads = filter(None, map(_key_read_by, _unwrap(other)))
        yield from (key for root, key in reads if root == "setup")


def _required_tests(
    node: ast.expr, is_true: bool, is_exact: bool
) -> Iterator[tuple[ast.expr, bool]]:
    """Yield the subexpressions that must be true for `node` to have the truth value `is_true`.

    Each comes with whether it must be true on its own, and is not one of several alternatives.
    """
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            yield from _required_tests(operand, not is_true, is_exact)
        case ast.BoolOp(operator, parts):
            for part in parts:
                each_must = isinstance(operator, ast.And) == is_true
                yield from _required_tests(part, is_true, is_exact and each_must)
        case ast.IfExp(_, first, second):
            for part in (first, second):
                yield from _required_tests(part, is_true, False)
        case ast.Call(ast.Name("all" | "any"), [ast.GeneratorExp(part) | ast.ListComp(part)]):
            yield from _required_tests(part, is_true, False)
        case ast.Compare(left, [ast.NotEq() | ast.IsNot()], right) if not is_true:
            yield ast.Compare(left, [ast.Eq()], right), is_exact
        case _ if is_true:
            yield node, is_exact


def _equated_pairs(test: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yield the pairs of expressions that a test requires to be equal, or nearly equal."""
    match test:
        case ast.Call(ast.Attribute(attr="isclose"), [left, right, *_]):
            yield left, right
        case ast.Compare(first, operators, rest):
            for left, operator, right in zip([first, *rest], operators, rest, strict=False):
                if isinstance(operator, ast.Eq | ast.Is):
                    yield left, right
                match left if isinstance(operator, ast.Lt | ast.LtE) else right, operator:
                    case (
                        ast.Call(ast.Name("abs"), [ast.BinOp(one, ast.Sub(), another)]),
                        ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(),
                    ):
                        yield one, another


def _key_read_by(node: ast.AST) -> tuple[str, str] | None:
    """Return `setup` or `given` and the key, if a node does nothing but read one key from it."""
    match node:
        case ast.Subscript(ast.Name("setup" | "given" as root), ast.Constant(str(key))):
            return root, key
        case ast.Call(
            ast.Attribute(ast.Name("setup" | "given" as root), "get"), [ast.Constant(str(key)), *_]
        ):
            return root, key
    return None


def _keys_read_in(tree: ast.expr) -> Iterator[tuple[str, str]]:
    """Yield `setup` or `given` with the key, for each key that an expression reads from either."""
    return filter(None, map(_key_read_by, ast.walk(tree)))


def _mentions(tree: ast.expr, names: set[str]) -> bool:
    """Return whether an expression uses any of these names."""
    return any(isinstance(node, ast.Name) and node.id in names for node in ast.walk(tree))


def _is_output(node: ast.expr, outputs: set[str]) -> bool:
    """Return whether an expression is the body's output, or one unchanged item of it."""
    match node:
        case ast.Subscript(_, ast.Slice()):
            return False
        case ast.Subscript(whole) | ast.Attribute(whole) | ast.Call(ast.Attribute(whole, "get")):
            return _is_output(whole, outputs)
    return isinstance(node, ast.Name) and node.id in outputs


def _unwrap(node: ast.expr) -> Iterator[ast.expr]:
    """Yield an expression, and those that it only tidies, wraps or picks a field from."""
    yield node
    match node:
        case ast.List(parts) | ast.Tuple(parts) | ast.Dict(_, parts):
            pass
        case ast.Call(ast.Name(name), arguments, keywords) if name in _TIDYING:
            parts = [*arguments[:1], *(keyword.value for keyword in keywords)]
        case ast.Call(ast.Attribute(whole, name)) if name in _TIDYING:
            parts = [whole]
        case ast.Subscript(whole, ast.Constant(str())):
            parts = [whole]
        case _:
            parts = []
    for part in parts:
        yield from _unwrap(part)
