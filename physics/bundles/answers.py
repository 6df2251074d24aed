"""Keys of a setup that claims take for the right answer, which a body should not be given.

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
_is_named_as_one = re.compile(
    r"(?<![a-z])(answer|correct|expect(ed)?|gold(en)?|label|solution|truth|want(ed)?)s?(?![a-z])",
    re.IGNORECASE,
).search


def given_away(claims: Sequence[Claim], subjects: Sequence[Scenario]) -> tuple[str, ...]:
    """A warning for each answer that the body would be given. The subjects have one frame."""
    suspects = [(claim, keys) for claim in claims if (keys := answers_in(claim))]
    if not (suspects and subjects) or subjects[0].frame.world:
        return ()
    shown = {key for each in subjects for key in decode(each.setup)} - {*subjects[0].frame.hide}
    masks = set(Selection([claim for claim, _ in suspects]).masks(subjects))
    found: dict[str, str] = {}
    for number, (claim, keys) in enumerate(suspects):
        if any(bits_of(mask, number) for mask in masks):
            for key in keys & shown - {TEXT, TURNS, HISTORY}:
                found.setdefault(key, claim.id)
    # A body's only input is no answer.
    return tuple(_warning(*each) for each in sorted(found.items()) if len(shown) > 1)


def _warning(key: str, claim: str) -> str:
    import shlex

    return (
        f"claim {claim!r} takes the key {key!r} for the right answer, and the body is given that"
        " key, so it could copy it. Once frozen, that cannot be undone. Unless it is an input, add"
        f" --hide {shlex.quote(key)}, and let claims read it from `setup`."
    )


def answers_in(claim: Claim) -> set[str]:
    expected = parse(claim.expects) if claim.expects else None
    keys = {read[1]} if expected and (read := _read(expected)) else set()
    for form, source in claim.predicates.items():
        if form == "after":  # a condition, which asserts nothing
            continue
        outputs = {"out", "trace", *(["event", *claim.values] if form in TEMPORAL else ())}
        tree = parse(source)
        for test, is_exact in _asserted(tree, form != "never", form == "holds"):
            for sides in _equated(test):
                for output, other in (sides, sides[::-1]):
                    if _mentions(output, outputs) and not _mentions(other, outputs):
                        is_expected = isinstance(other, ast.Name) and other.id == "expected"
                        other = expected if is_expected and expected else other
                        keys.update(_answers(output, other, outputs, is_exact))
        if _mentions(tree, outputs):
            reads = [*_reads(tree), *(_reads(expected) if expected else ())]
            keys.update(key for root, key in reads if root == "setup" and _is_named_as_one(key))
    return keys


def _answers(output: ast.expr, other: ast.expr, outputs: set[str], is_exact: bool) -> Iterator[str]:
    """Of two sides that are to be equal, the keys in `other` that a body need only copy."""
    yield from (key for _, key in _reads(other) if _is_named_as_one(key))
    if is_exact and _is_a_part(output, outputs) and (read := _read(other)):
        yield read[1]
    if any(_is_a_part(each, outputs) for each in _within(output)):
        reads = filter(None, map(_read, _within(other)))
        yield from (key for root, key in reads if root == "setup")


def _asserted(node: ast.expr, is_true: bool, is_exact: bool) -> Iterator[tuple[ast.expr, bool]]:
    """The tests that are to be true, each with whether it must be so whatever else is."""
    match node:
        case ast.UnaryOp(ast.Not(), operand):
            yield from _asserted(operand, not is_true, is_exact)
        case ast.BoolOp(operator, parts):
            for part in parts:
                each_must = isinstance(operator, ast.And) == is_true
                yield from _asserted(part, is_true, is_exact and each_must)
        case ast.IfExp(_, first, second):
            for part in (first, second):
                yield from _asserted(part, is_true, False)
        case ast.Call(ast.Name("all" | "any"), [ast.GeneratorExp(part) | ast.ListComp(part)]):
            yield from _asserted(part, is_true, False)
        case ast.Compare(left, [ast.NotEq() | ast.IsNot()], right) if not is_true:
            yield ast.Compare(left, [ast.Eq()], right), is_exact
        case _ if is_true:
            yield node, is_exact


def _equated(test: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The pairs that a test holds to be equal, or nearly."""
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


def _read(node: ast.AST) -> tuple[str, str] | None:
    """Where this reads one key, and which, if that is all that it does."""
    match node:
        case ast.Subscript(ast.Name("setup" | "given" as root), ast.Constant(str(key))):
            return root, key
        case ast.Call(
            ast.Attribute(ast.Name("setup" | "given" as root), "get"), [ast.Constant(str(key)), *_]
        ):
            return root, key
    return None


def _reads(tree: ast.expr) -> Iterator[tuple[str, str]]:
    return filter(None, map(_read, ast.walk(tree)))


def _mentions(tree: ast.expr, names: set[str]) -> bool:
    return any(isinstance(node, ast.Name) and node.id in names for node in ast.walk(tree))


def _is_a_part(node: ast.expr, outputs: set[str]) -> bool:
    """Whether it is what the body made, or one item of that, as it is."""
    match node:
        case ast.Subscript(_, ast.Slice()):
            return False
        case ast.Subscript(whole) | ast.Attribute(whole) | ast.Call(ast.Attribute(whole, "get")):
            return _is_a_part(whole, outputs)
    return isinstance(node, ast.Name) and node.id in outputs


def _within(node: ast.expr) -> Iterator[ast.expr]:
    """A value, and those that it only tidies, wraps or picks a field from."""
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
        yield from _within(part)
