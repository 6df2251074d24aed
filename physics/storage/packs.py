"""Packs: many encoded values in one compressed file. `zstd -dc` reads one as JSON Lines."""

from collections.abc import Iterable, Iterator, Sequence

PACK_BYTES = 2 << 20
"""A pack is closed at this size, so that reading one value never unpacks much more."""

MAX_PACK_BYTES = 1 << 30
"""A pack that claims to unpack to more is refused unread."""


def pack(lines: Sequence[bytes]) -> bytes:
    import zstandard

    return zstandard.compress(b"\n".join([*lines, b""]))


def unpack(data: bytes) -> list[bytes]:
    """Invert `pack`, or raise `ValueError`."""
    import zstandard

    try:
        if not 0 < zstandard.frame_content_size(data) <= MAX_PACK_BYTES:
            raise ValueError("its stated size is missing, zero or too large")
        text = zstandard.ZstdDecompressor().decompress(data, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None
    *lines, rest = text.split(b"\n")
    if rest:
        raise ValueError("its last line is cut off")
    return lines


def packfuls(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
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
