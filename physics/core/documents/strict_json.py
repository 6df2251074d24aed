"""A decoder for JSON that people write. It refuses repeated keys and numbers that overflow."""

import json
import math

from physics.core.encoding import Json


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    """Return the pairs of a JSON object as a dict, or raise `ValueError` if a key repeats."""
    mapping: dict[str, Json] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is there twice")
        mapping[key] = value
    return mapping


def _finite(text: str) -> float:
    """Parse a float, or raise `ValueError` if it would silently become infinity."""
    if math.isinf(number := float(text)):
        raise ValueError(f"{text} is too large for a number; quote it if it is text")
    return number


decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_float=_finite)
