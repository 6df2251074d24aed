"""The tree-sitter query and the mutation tables for Python."""

import ast
import builtins
import warnings
from contextlib import suppress
from pathlib import Path

import tree_sitter_python

from physics.runners.syntax import Atom, Language

_QUERY = r"""
(function_definition) @function
(class_definition) @scope
[(expression_statement) (return_statement) (raise_statement)] @statement

(call function: [(identifier) @callee (attribute attribute: (identifier) @callee)])
(primary_expression/identifier) @name
[(import_statement) (import_from_statement)] @name
(assignment left: (identifier) @bound)
(for_statement left: (identifier) @bound)

[(integer) (float) (string) (true) (false)] @literal
[(dictionary) (list) (tuple) (set) (case_pattern)] @key
(comparison_operator operators: ["==" "!=" "in" "not in"]) @key
[(if_statement) (conditional_expression) (match_statement) (dictionary) (assignment)] @unit
(return_statement) @unit

(assert_statement) @assertion
(call
  function: [(identifier) @_name (attribute attribute: (identifier) @_name)]
  (#match? @_name "^_?(assert|check|verify|expect)|^(raises|warns|fail|deprecated_call)$")
) @assertion

; These are never mutated, since they are only for people to read or never run.
[(type) (decorator) (parameters) (comment) (assert_statement)] @alone
(expression_statement . [(string) (concatenated_string) (ellipsis)] .) @alone @prose
(pass_statement) @prose
(raise_statement (call arguments: (_) @alone))
(call
  function: (attribute attribute: (identifier) @_name)
  (#match? @_name "^(debug|info|warn|warning|error|exception|critical)$")
  arguments: (_) @alone)

(binary_operator operator: _ @token)
(boolean_operator operator: _ @token)
(comparison_operator operators: _ @token)
(augmented_assignment operator: _ @token)
[(true) (false) (break_statement) (continue_statement)] @token
[(integer) (float)] @number
(return_statement (_) @returned)

(string (string_content) @text)
(if_statement condition: (_) @condition)
(elif_clause condition: (_) @condition)
(conditional_expression . (_) . (_) @condition)
(if_clause (_) @condition)
[(raise_statement) (delete_statement)] @effect
(expression_statement [(call) (await) (augmented_assignment)]) @effect
(expression_statement (assignment left: [(attribute) (subscript)])) @effect
"""

_SWAPS = (
    *(("+", "-"), ("+=", "-="), ("*", "/"), ("*=", "/="), ("<<", ">>"), ("&", "|")),
    *(("<", "<="), (">", ">="), ("==", "!="), ("is", "is not"), ("in", "not in")),
    *(("and", "or"), ("True", "False"), ("break", "continue")),
)
_WRONG_SEQUENCES = ("({})[::-1]", "({})[:-1]")


def _value_of(literal: str) -> Atom | None:
    """Return the value of a string, number or boolean literal, or None for any other text."""
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        value = ast.literal_eval(literal)
        value = value.decode("latin-1") if isinstance(value, bytes) else value
        return value if isinstance(value, str | int | float) else None
    return None


PYTHON = Language(
    suffixes=(".py",),
    grammar=tree_sitter_python.language,
    query=_QUERY,
    value_of=_value_of,
    tokens={"//": "/", "**": "*", "^": "|", **dict(_SWAPS), **{b: a for a, b in _SWAPS}},
    rewrites={"text": "X{}", "condition": "not ({})", "effect": "pass"},
    raise_keyword="raise",
    return_template="return {}",
    samples={
        "": ["None"],
        "NoneType": ["None", "7919"],
        "bool": ["True", "False"],
        "int": ["0", "-7919", "7919"],
        "float": ["0.0", "-7919.5", "7919.5"],
        "str": ['""', '"?"'],
        "bytes": ['b""', 'b"?"'],
        "list": ["[]", "[None]"],
        "tuple": ["()", "(None,)"],
        "dict": ["dict()", "dict(_=None)"],
        "set": ["set()", "set([None])"],
        "*": ["object.__new__({})"],
    },
    wrong_results={
        "int": ["({}) + 1", "({}) - 1"],
        "float": ["({}) * 1.0001", "({}) * 1.01"],
        "str": ['({}) + " "', "({}).swapcase()"],
        "bytes": ['({}) + b" "'],
        "list": _WRONG_SEQUENCES,
        "tuple": _WRONG_SEQUENCES,
        "dict": ["dict(list(({}).items())[:-1])"],
    },
    constructors=("__init__",),
    names="physics.runners.pytest.names",
    common={name for kind in (builtins, str, bytes, list, dict, set, Path) for name in dir(kind)}
    - {"open", "__import__", "eval", "exec", "globals"},
)
