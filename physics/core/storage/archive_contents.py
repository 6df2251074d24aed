"""The inner layer of an archive: the texts of its main frame and of its frame of quotes.

The main text has one item a line. Hashes do not compress, so an id that follows from an earlier
line is written as a reference to that line. Whatever is invalid raises `ValueError`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from physics.core.encoding import Json, decode, encode
from physics.core.ids import hash_bytes
from physics.core.state import Kind
from physics.core.storage.archive_frames import LONGEST_CHAIN, MOST_FRAME_BYTES

VALUE, CHUNK, LINE, PACK, FILE, QUOTE, ENTRY = (bytes([tag]) for tag in b"vclpfqe")
"""Each line of the main text starts with one of these tags."""

MOST_LINES = 1_000_000

_REFERENCE = b"\x01"
"""Two of these surround a reference. Encoded JSON never holds this byte."""

_replace_ids = re.compile(rb"[0-9a-f]{64}").sub
_file_line = re.compile(rb"([0-9a-f]{64})(?: ([0-9a-f]{64}) ([1-9][0-9]?))?").fullmatch
_has_text_to_purge = re.compile(rb'"(?:detail|printed|diff)":').search


class ArchivedFile(NamedTuple):
    """A version of a file that has a frame of its own."""

    id: str
    base: str = ""
    """The frame is compressed against the object with this id, unless it is empty."""
    depth: int = 0
    """This is the length of its chain of bases."""


@dataclass
class Contents:
    """What an archive holds, apart from the bytes of its files. Objects are keyed by id."""

    objects: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)
    """Each object of the main text has its tag, `VALUE`, `CHUNK` or `PACK`, and its bytes."""
    quotes: dict[str, bytes] = field(default_factory=dict)
    files: list[ArchivedFile] = field(default_factory=list)
    entries: list[Json] = field(default_factory=list)
    """Each entry is a mapping of its `kind` and its fields."""


def may_quote(pack: bytes) -> bool:
    """Return whether a pack's values have any of the fields that a purge rewrites."""
    return _has_text_to_purge(pack) is not None


def main_text(contents: Contents) -> bytes:
    """Return the text of an archive's main frame."""
    references: dict[bytes, bytes] = {}
    lines = []
    for number, (tag, rest, identity) in enumerate(_main_lines(contents)):
        lines.append(tag + _replace_ids(lambda found: references.get(found[0], found[0]), rest))
        if identity:
            references.setdefault(identity.encode(), b"%b%d%b" % (_REFERENCE, number, _REFERENCE))
    return b"\n".join(lines)


def _main_lines(contents: Contents) -> Iterator[tuple[bytes, bytes, str]]:
    """Yield each line of the main text as its tag, its rest, and the id that it gives or ""."""
    for identity, (tag, data) in contents.objects.items():
        if tag == PACK:
            yield from ((LINE, line, hash_bytes("trace", line)) for line in data.split(b"\n")[:-1])
            yield PACK, b"", identity
        else:
            yield tag, data.hex().encode() if tag == CHUNK else data, identity
    for entry in contents.entries:
        yield ENTRY, encode(entry | {"first": []} if entry["kind"] == Kind.DELTA else entry), ""
    for identity in contents.quotes:
        yield QUOTE, identity.encode(), ""
    for file in contents.files:
        yield FILE, (f"{file.id} {file.base} {file.depth}" if file.base else file.id).encode(), ""


def quotes_text(contents: Contents) -> bytes:
    """Return the text of an archive's frame of quotes, which is empty if there are none."""
    first = [entry["first"] for entry in contents.entries if entry["kind"] == Kind.DELTA]
    if not first and not contents.quotes:
        return b""
    head = {"first": first, "sizes": [len(data) for data in contents.quotes.values()]}
    return b"".join([encode(head), b"\n", *contents.quotes.values()])


def parse(main: bytes, quotes: bytes) -> Contents:
    """Return the contents that these two texts describe. The quotes are not held to their ids."""
    references = main.count(_REFERENCE) // 2
    if main.count(b"\n") > MOST_LINES or len(main) + 64 * references > MOST_FRAME_BYTES:
        raise ValueError("its main text is too long")
    contents = Contents()
    ids: dict[bytes, bytes] = {}
    pack: list[bytes] = []
    quoted = []
    for number, line in enumerate(main.split(b"\n")):
        tag, data = line[:1], _with_ids(line[1:], ids)
        if tag == LINE:
            pack += [data, b"\n"]
            ids[b"%d" % number] = hash_bytes("trace", data).encode()
        elif tag in (VALUE, CHUNK, PACK):
            if tag == CHUNK:
                data = bytes.fromhex(data.decode())
            elif tag == PACK:
                data, pack = b"".join(pack), []
            identity = hash_bytes("object", data)
            contents.objects[identity] = tag, data
            ids[b"%d" % number] = identity.encode()
        elif tag == ENTRY and isinstance(entry := decode(data), dict) and "kind" in entry:
            contents.entries.append(entry)
        elif tag == QUOTE:
            quoted.append(data.decode())
        elif tag == FILE and (found := _file_line(data)) and int(found[3] or 0) <= LONGEST_CHAIN:
            base = (found[2] or b"").decode()
            contents.files.append(ArchivedFile(found[1].decode(), base, int(found[3] or 0)))
        else:
            raise ValueError(f"line {number} of its main text is not valid")
    _add_quotes(contents, quoted, quotes)
    return contents


def _with_ids(text: bytes, ids: Mapping[bytes, bytes]) -> bytes:
    """Return a text with each reference replaced by the id that `ids` has for its line."""
    pieces = text.split(_REFERENCE)
    if len(pieces) % 2 == 0 or not all(number in ids for number in pieces[1::2]):
        raise ValueError("a reference is not to an earlier line that gives an id")
    pieces[1::2] = [ids[number] for number in pieces[1::2]]
    return b"".join(pieces)


def _add_quotes(contents: Contents, ids: Sequence[str], text: bytes) -> None:
    """Add to the contents the objects with these ids, and the deltas, from a text of quotes."""
    line, _, data = text.partition(b"\n")
    head = decode(line) if text else {"first": [], "sizes": []}
    deltas = [entry for entry in contents.entries if entry["kind"] == Kind.DELTA]
    start = 0
    try:
        for entry, first in zip(deltas, head["first"], strict=True):
            entry["first"] = first
        for identity, size in zip(ids, head["sizes"], strict=True):
            if size < 0:
                raise ValueError("a quote has a negative size")
            contents.quotes[identity] = data[start : start + size]
            start += size
    except (TypeError, KeyError):
        raise ValueError("its quotes are not valid") from None
    if start != len(data):
        raise ValueError("its quotes do not have their sizes")
