"""Ids: BLAKE3 over a kind, a zero byte and the content, so that no two kinds share an id."""

import re
from collections.abc import Iterable

from blake3 import blake3

from physics.core.encoding import Json, encode

UNKNOWN = "0" * 64
"""This takes the place of a trace id for a contact whose outcome is not known."""

SHORT_DIGITS = 12
"""This many digits of an id are printed.

Among a million ids, two share them once in 500 workspaces.
"""

is_id = re.compile("[0-9a-f]{64}").fullmatch


def hash_bytes(kind: str, content: bytes) -> str:
    """Return the id of some bytes of a given kind, as 64 hexadecimal digits."""
    return blake3(b"%b\0%b" % (kind.encode(), content)).hexdigest()


def hash_each(kind: str, contents: Iterable[bytes]) -> list[str]:
    """Return the id of each byte string, faster than `hash_bytes` in a loop."""
    prefix = kind.encode() + b"\0"
    return [blake3(prefix + content).hexdigest() for content in contents]


def hash_value(kind: str, value: Json) -> str:
    """Return the id of a JSON value of a given kind, by hashing its canonical encoding."""
    return hash_bytes(kind, encode(value))


def short(identity: str) -> str:
    """Return the prefix of an id that is shown to people."""
    return identity[:SHORT_DIGITS]
