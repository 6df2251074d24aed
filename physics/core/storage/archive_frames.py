"""The outer layer of an archive: compressed frames in one binary file.

An archive holds all that one command records in an adopted project. `docs/reference/format.md`
specifies it. Nothing here touches a file, and whatever is invalid raises `ValueError`.
"""

from collections.abc import Sequence
from typing import NamedTuple

MAGIC = b"\x52\x2a\x4d\x18"
"""Zstandard skips a frame that starts like this, so a search that unpacks files finds nothing."""

MOST_FRAME_BYTES = 256 << 20
MOST_ARCHIVE_BYTES = 1 << 30
"""A frame, or all the frames of an archive, may state this size. A larger one is refused unread."""

MOST_PARTS = 100_000

LONGEST_CHAIN = 64
"""Reading a frame takes at most this many bases, however long the history is."""

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_LONGEST_ZSTD_HEADER = 14
_INVERTED = bytes(range(255, -1, -1))
"""Zstandard leaves short texts as they are. Inverting each byte keeps `grep` from finding them."""

_SMALL_BYTES = 64 << 10
"""Up to this size, the strongest compression takes only milliseconds."""


class Frames(NamedTuple):
    """The compressed parts of an archive."""

    base: str
    """The main frame is compressed against that of the archive with this id, unless it is empty."""
    main: bytes
    quotes: bytes
    """This holds all that may quote the project's files, and so all that a purge may rewrite."""
    files: Sequence[bytes]
    """There is a frame for each new version of a file. It is empty once that is purged."""


def join(frames: Frames) -> bytes:
    """Return the bytes of an archive. The zero in its ninth byte makes git take it for binary."""
    parts = [bytes.fromhex(frames.base), frames.main, frames.quotes, *frames.files]
    body = b"".join(_length(len(part)) + part for part in parts).translate(_INVERTED)
    return MAGIC + (len(body) + 1).to_bytes(4, "little") + b"\0" + body


def _length(number: int) -> bytes:
    """Return a number in unsigned LEB128."""
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])


def split(data: bytes) -> Frames:
    """Return the frames of an archive, with none decompressed."""
    if data[:9] != MAGIC + max(0, len(data) - 8).to_bytes(4, "little") + b"\0":
        raise ValueError("it does not start as one does")
    body = data[9:].translate(_INVERTED)
    parts: list[bytes] = []
    position = length = shift = 0
    while position < len(body) and shift < 35 and len(parts) < MOST_PARTS:
        byte = body[position]
        position += 1
        length |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            parts.append(body[position : position + length])
            position += length
            length = shift = 0
    if shift or position != len(body) or len(parts) < 3 or len(parts[0]) not in (0, 32):
        raise ValueError("its parts do not fit it")
    if sum(map(_stated_size, filter(None, parts[1:]))) > MOST_ARCHIVE_BYTES:
        raise ValueError("it states too large a size")
    return Frames(parts[0].hex(), parts[1], parts[2], parts[3:])


def _stated_size(frame: bytes) -> int:
    """Return the size to which a frame says that it decompresses."""
    import zstandard

    try:
        size = zstandard.frame_content_size(_ZSTD_MAGIC + frame[:_LONGEST_ZSTD_HEADER])
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None
    if not 0 <= size <= MOST_FRAME_BYTES:
        raise ValueError("a frame's stated size is missing or too large")
    return size


def compress(data: bytes, base: bytes = b"") -> bytes:
    """Return a frame for `data`, in which whatever `base` has too costs almost nothing."""
    import zstandard

    size = len(data) + len(base)
    # The window and the table of matches must span the base, or most of it would go unused.
    bits = min(27, max(10, size.bit_length()))
    parameters = zstandard.ZstdCompressionParameters.from_level(
        19 if base and size <= _SMALL_BYTES else 9,
        source_size=len(data),
        dict_size=len(base),
        window_log=bits,
        hash_log=min(bits, 23),
        write_content_size=True,
    )
    dictionary = zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
    if base:
        dictionary.precompute_compress(compression_params=parameters)
    compressor = zstandard.ZstdCompressor(
        dict_data=dictionary if base else None, compression_params=parameters
    )
    return compressor.compress(data).removeprefix(_ZSTD_MAGIC)


def decompress(frame: bytes, base: bytes = b"") -> bytes:
    """Return the bytes that `compress` was given with this base."""
    import zstandard

    _stated_size(frame)
    dictionary = zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
    try:
        decompressor = zstandard.ZstdDecompressor(dict_data=dictionary if base else None)
        return decompressor.decompress(_ZSTD_MAGIC + frame, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise ValueError(str(error)) from None
