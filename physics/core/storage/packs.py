"""The two containers for many small values: packs, and the chunks of tables.

A pack holds encoded values in one compressed file, which `zstd -dc` reads as JSON Lines. A table
maps ids to ids. It is split into chunks at points that its keys decide, so that two similar tables
share most of their chunks.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

PACK_BYTES = 2 << 20
"""A pack is closed at this size, so that reading one value never unpacks much more."""

MAX_PACK_BYTES = 1 << 30
"""A pack that claims to unpack to more is refused unread."""

ROW_BYTES = 64
"""A row of a table is two ids of 32 bytes each."""

CHUNK_ENDINGS = ("000", "400", "800", "c00")
"""A chunk ends after a key that ends like this. One id in 1,024 does, so a chunk is about 64 kB."""


def pack(lines: Sequence[bytes]) -> bytes:
    """Return encoded values as one compressed file, with a line for each."""
    import zstandard

    return zstandard.compress(join_lines(lines))


def join_lines(lines: Sequence[bytes]) -> bytes:
    """Return the text of a pack of these encoded values."""
    return b"\n".join([*lines, b""])


def unpack(data: bytes) -> list[bytes]:
    """Decompress a pack and return its encoded values, or raise `ValueError` if it is invalid."""
    import zstandard

    try:
        if not 0 < zstandard.frame_content_size(data) <= MAX_PACK_BYTES:
            raise ValueError("its stated size is missing, zero or too large")
        text = zstandard.ZstdDecompressor().decompress(data, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None
    return split_lines(text)


def split_lines(text: bytes) -> list[bytes]:
    """Return the encoded values in the text of a pack, or raise `ValueError`."""
    *lines, rest = text.split(b"\n")
    if rest:
        raise ValueError("its last line is cut off")
    return lines


def split_into_packs(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield the lines in groups of about `PACK_BYTES`, one group for each pack."""
    packful: list[bytes] = []
    size = 0
    for line in lines:
        packful.append(line)
        size += len(line)
        if size >= PACK_BYTES:
            yield packful
            packful, size = [], 0
    if packful:
        yield packful


def chunks(rows: Mapping[str, str]) -> Iterator[bytes]:
    """Yield the binary chunks of a table, with its rows sorted by key."""
    ordered = sorted(rows)
    ends = [end for end, key in enumerate(ordered, 1) if key.endswith(CHUNK_ENDINGS)]
    for start, end in zip([0, *ends], [*ends, len(ordered)], strict=True):
        if keys := ordered[start:end]:
            pairs = zip(keys, map(rows.__getitem__, keys), strict=True)
            yield bytes.fromhex("".join(chain.from_iterable(pairs)))


def rows_of(chunk: bytes) -> Iterator[tuple[str, str]]:
    """Return the key and value of each row in a chunk, or raise `ValueError`."""
    if not chunk or len(chunk) % ROW_BYTES:
        raise ValueError("it does not hold whole rows")
    ids = chunk.hex(" ", ROW_BYTES // 2).split()
    return zip(ids[::2], ids[1::2], strict=True)
