"""Tables: from scenario ids to other ids, in chunks that equal tables share.

A chunk ends after each scenario whose id has a certain ending, so the boundaries depend on the
scenarios alone. One new or different row makes one new chunk.
"""

from collections.abc import Iterator, Mapping
from itertools import chain

ROW_BYTES = 64
CHUNK_ENDINGS = ("000", "400", "800", "c00")
"""One id in 1,024 ends so, which makes a chunk about 64 kB."""


def chunks(rows: Mapping[str, str]) -> Iterator[bytes]:
    ordered = sorted(rows)
    ends = [n for n, key in enumerate(ordered, 1) if key.endswith(CHUNK_ENDINGS)]
    for start, end in zip([0, *ends], [*ends, len(ordered)], strict=True):
        if keys := ordered[start:end]:
            pairs = zip(keys, map(rows.__getitem__, keys), strict=True)
            yield bytes.fromhex("".join(chain.from_iterable(pairs)))


def rows_of(chunk: bytes) -> Iterator[tuple[str, str]]:
    if not chunk or len(chunk) % ROW_BYTES:
        raise ValueError("it does not hold whole rows")
    ids = chunk.hex(" ", ROW_BYTES // 2).split()
    return zip(ids[::2], ids[1::2], strict=True)
