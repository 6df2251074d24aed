"""The stored form of a difference: one flat mapping, in which a purge can rewrite every text."""

from physics.core.differences import Behaviour, Difference, Effect
from physics.core.encoding import decode, encode

DIFFERENCE = "difference"
"""This is the kind of the item of residue that names a stored difference."""

_SIDES = ("before", "after")
_PARTS = ("effect", "text", "error")


def encode_difference(difference: Difference) -> bytes:
    """Return the bytes of the object that holds a difference."""
    fields = difference.to_fields()
    sides = {side: fields.pop(side) for side in _SIDES}
    parts = {f"{side}_{part}": str(sides[side][part]) for side in _SIDES for part in _PARTS}
    return encode(fields | parts)


def decode_difference(data: bytes) -> Difference:
    """Return the difference that some bytes hold, or raise `ValueError` if they hold none."""
    fields = decode(data)
    texts = ["code", "path", *(f"{side}_{part}" for side in _SIDES for part in _PARTS)]
    types = dict.fromkeys(texts, str) | {"line": int}
    if not isinstance(fields, dict) or any(
        type(fields.get(key)) is not types[key] for key in types
    ):
        raise ValueError("the object is not a difference")
    before, after = (
        Behaviour(Effect(fields[f"{side}_effect"]), fields[f"{side}_text"], fields[f"{side}_error"])
        for side in _SIDES
    )
    return Difference(fields["code"], before, after, fields["path"], fields["line"])
