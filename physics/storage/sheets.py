"""Sheets: what people read of a large mint, in place of a page for each scenario.

A sheet is JSON Lines: the frame, and then each setup with the start of its id.
"""

import re
from collections.abc import Sequence

from physics.data.encoding import decode, encode
from physics.data.ids import hash_bytes, short
from physics.data.scenario import Frame
from physics.storage.pages import UNPRINTABLE

MOST_PAGES = 1000
"""A mint of more setups than this writes a sheet for each of its packs."""


def sheet(frame: Frame, setups: Sequence[bytes]) -> tuple[str, bytes]:
    """Its id and its bytes, which follow from the setups alone."""
    ids = frame.ids(setups)
    rows = zip(map(str.encode, map(short, ids)), setups, strict=True)
    lines = [encode(frame.to_json()), *(b'{"id":"%b","setup":%b}' % row for row in rows), b""]
    text = b"\n".join(lines).decode(errors="surrogatepass")
    text = re.sub(
        f"[{UNPRINTABLE}\u202a-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text
    )
    return hash_bytes("sheet", "".join(ids).encode()), text.encode()


def read(data: bytes) -> tuple[Frame, list[bytes]]:
    """Invert `sheet`, or raise `ValueError`, `TypeError` or `KeyError`."""
    frame, *rows = map(decode, data.splitlines())
    return Frame.from_json(frame), [encode(row["setup"]) for row in rows]
