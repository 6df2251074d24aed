"""Ids: BLAKE3 over a kind, a zero byte and the content, so that no two kinds share an id."""

import re
from collections.abc import Iterable

from blake3 import blake3

from physics.core.encoding import Json, encode

UNKNOWN = "0" * 64
"""Stands where a trace id would, for a contact whose outcome is not known."""

SHORT_DIGITS = 12
"""What is printed of an id. Among a million ids, two share this much once in 500 workspaces."""

is_id = re.compile("[0-9a-f]{64}").fullmatch


def hash_bytes(kind: str, content: bytes) -> str:
    return blake3(b"%b\0%b" % (kind.encode(), content)).hexdigest()


def hash_each(kind: str, contents: Iterable[bytes]) -> list[str]:
    prefix = kind.encode() + b"\0"
    return [blake3(prefix + content).hexdigest() for content in contents]


def hash_value(kind: str, value: Json) -> str:
    return hash_bytes(kind, encode(value))


def short(identity: str) -> str:
    return identity[:SHORT_DIGITS]
