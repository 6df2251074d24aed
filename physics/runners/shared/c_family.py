"""The operators and number literals that Go, Rust and JavaScript have in common."""

import re

_PAIRS = (
    *(("+", "-"), ("+=", "-="), ("*", "/"), ("*=", "/="), ("<<", ">>"), ("&", "|"), ("++", "--")),
    *(("<", "<="), (">", ">="), ("==", "!="), ("===", "!=="), ("&&", "||"), ("true", "false")),
)

OPERATORS = {"%": "/", "^": "|", **dict(_PAIRS), **{b: a for a, b in _PAIRS}}
"""A mutant replaces each key with its value."""


def parse_number(literal: str) -> int | float:
    """Return the value of a number literal, or raise `ValueError` if it is not one."""
    return float(literal) if re.fullmatch(r"[\d_]*\.[\d_]*", literal) else int(literal, 0)
