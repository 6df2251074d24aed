"""How bugs are planted in Python."""

import tree_sitter_python

from physics.runners.mutants import Language

_QUERY = r"""
(function_definition) @function

(assert_statement) @assertion
(call
  function: [(identifier) @_name (attribute attribute: (identifier) @_name)]
  (#match? @_name "^_?(assert|check|verify|expect)|^(raises|warns|fail|deprecated_call)$")
) @assertion

; What people read, and what never runs.
[(type) (decorator) (parameters) (comment) (assert_statement)] @alone
(expression_statement . [(string) (concatenated_string) (ellipsis)] .) @alone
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
(raise_statement) @statement
(delete_statement) @statement
(expression_statement [(call) (await) (augmented_assignment)]) @statement
(expression_statement (assignment left: [(attribute) (subscript)])) @statement
"""

_PAIRS = (
    *(("+", "-"), ("+=", "-="), ("*", "/"), ("*=", "/="), ("<<", ">>"), ("&", "|")),
    *(("<", "<="), (">", ">="), ("==", "!="), ("is", "is not"), ("in", "not in")),
    *(("and", "or"), ("True", "False"), ("break", "continue")),
)
_SEQUENCE = ("({})[::-1]", "({})[:-1]")

PYTHON = Language(
    suffixes=(".py",),
    grammar=tree_sitter_python.language,
    query=_QUERY,
    tokens={"//": "/", "**": "*", "^": "|", **dict(_PAIRS), **{b: a for a, b in _PAIRS}},
    rewrites={"text": "X{}", "condition": "not ({})", "statement": "pass"},
    returning="return {}",
    samples={
        "": ["None"],
        "NoneType": ["None"],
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
    slips={
        "int": ["({}) + 1", "({}) - 1"],
        "float": ["({}) * 1.0001", "({}) * 1.01"],
        "str": ['({}) + " "', "({}).swapcase()"],
        "bytes": ['({}) + b" "'],
        "list": _SEQUENCE,
        "tuple": _SEQUENCE,
        "dict": ["dict(list(({}).items())[:-1])"],
    },
)
