"""What the tables of languages in the family of C have in common."""

import re

_PAIRS = (
    *(("+", "-"), ("+=", "-="), ("*", "/"), ("*=", "/="), ("<<", ">>"), ("&", "|"), ("++", "--")),
    *(("<", "<="), (">", ">="), ("==", "!="), ("===", "!=="), ("&&", "||"), ("true", "false")),
)

OPERATORS = {"%": "/", "^": "|", **dict(_PAIRS), **{b: a for a, b in _PAIRS}}


def number_in(literal: str) -> int | float:
    """Or `ValueError`."""
    return float(literal) if re.fullmatch(r"[\d_]*\.[\d_]*", literal) else int(literal, 0)
