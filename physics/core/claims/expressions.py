"""The Python expressions in claims: the names that they use, and what they could do."""

import ast
import builtins
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from physics.core.bundle import Claim

TEMPORAL = ("always", "never", "eventually", "after", "then")
FORMS = ("holds", *TEMPORAL)

LIBRARIES = ("collections", "itertools", "json", "math", "re", "statistics")
"""An expression can use these standard modules by name."""

AMBIENT = frozenset(LIBRARIES) | vars(builtins).keys() - {"exit", "quit", "help", "_"}

_HARMLESS_NAMES = frozenset(
    """abs all any bool chr dict divmod enumerate filter float frozenset int isinstance len list
    map max min ord pow range repr reversed round set sorted str sum tuple zip""".split()
)
_HARMLESS_ATTRIBUTES = frozenset(
    """acts blob count detail ending endswith events find get index isalnum isalpha isdigit
    isdisjoint issubset issuperset items join keys kind lower name out replace split splitlines
    startswith strip types upper utterances value values""".split()
)


def bound_in(form: str, *, expects: bool = True) -> set[str]:
    """Return the names that an expression of this form can use, besides values and modules."""
    if form == "when":
        return {"setup"}
    if form == "expects":
        return {"setup", "given"}
    names = {"setup", "given", "out", "trace"}
    if expects:
        names.add("expected")
    if form in TEMPORAL:
        names.add("event")
    if form == "then":
        names.add("trigger")
    return names


def parse(source: str) -> ast.expr:
    """Parse an expression, or raise `SyntaxError`.

    It may span lines and end in a comment, as it could inside brackets.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"({source.strip()}\n)", mode="eval")
            compile(tree, "<claim>", "eval")
    except (RecursionError, MemoryError, ValueError):
        raise SyntaxError("it is nested too deeply, or holds a null") from None
    return tree.body


def is_always_true(source: str) -> bool:
    """Return whether an expression is a tuple, generator or lambda, which is truthy by mistake."""
    return isinstance(parse(source), ast.Tuple | ast.GeneratorExp | ast.Lambda)


def free_names(source: str) -> set[str]:
    """Return the names that an expression uses and does not bind itself."""
    import symtable

    def names_in(table: symtable.SymbolTable) -> Iterator[str]:
        """Yield the global names of a scope, and of every scope inside it."""
        yield from (symbol.get_name() for symbol in table.get_symbols() if symbol.is_global())
        for child in table.get_children():
            yield from names_in(child)

    return set(names_in(symtable.symtable(f"lambda: ({ast.unparse(parse(source))})", "", "eval")))


def compile_function(
    body: ast.expr, parameters: Sequence[str], scope: dict[str, Any]
) -> Callable[..., Any]:
    """Compile an expression to a function of these `parameters`, with `scope` as its globals.

    What `:=` binds stays inside one call.
    """
    tree = ast.parse(f"lambda {', '.join(parameters)}: None", mode="eval")
    assert isinstance(tree.body, ast.Lambda)
    tree.body.body = body
    with warnings.catch_warnings(action="ignore"):
        compiled: Callable[..., Any] = eval(
            compile(ast.fix_missing_locations(tree), "<claim>", "eval"), scope
        )
    return compiled


def conditions(claim: Claim) -> tuple[str | None, str | None]:
    """Return the `when` of a claim's `watches`, and that of its `except`. Either may be None."""
    return claim.watches.get("when"), claim.watches.get("except", {}).get("when")


def sources(claim: Claim) -> Iterator[tuple[str, str]]:
    """Yield the form and the text of each of a claim's predicates and `when` conditions."""
    yield from claim.predicates.items()
    yield from (("when", source) for source in conditions(claim) if source)


def is_harmless(claim: Claim) -> bool:
    """Return whether a claim can only read its data, and so may share a process with others."""
    for form, source in sources(claim):
        values = claim.values if form in TEMPORAL else ()  # Other forms do not bind these names.
        if not free_names(source) <= {*_HARMLESS_NAMES, *bound_in(form), *values}:
            return False
        for node in ast.walk(parse(source)):
            if isinstance(node, ast.Attribute) and node.attr not in _HARMLESS_ATTRIBUTES:
                return False
            if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
                return False  # A comprehension can assign, as in `[0 for out[0] in [1]]`.
    return not claim.derive


def can_tell_traces_apart(claim: Claim) -> bool:
    """Return whether a claim expects an ending, or has a predicate that reads the trace."""

    def reads_the_trace(source: str) -> bool:
        """Return whether an expression reads the trace. One such as `out == out` does not count."""
        match parse(source):
            case ast.Compare(left, _, [right]) if ast.dump(left) == ast.dump(right):
                return False
        return not free_names(source).isdisjoint({"out", "trace", "event", *claim.values})

    return claim.expects_an_ending or any(map(reads_the_trace, claim.predicates.values()))
