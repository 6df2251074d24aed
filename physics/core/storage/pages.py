"""The files that people read in `scenarios/`, `graveyard/` and `residue/`: pages and sheets.

A page is a YAML file that shows one item. A sheet is a JSON Lines file that lists the scenarios of
a large mint.

A YAML library may format a value differently in its next version, and then two branches that mint
one setup would conflict. So the layout is pinned here. It uses only forms that YAML 1.1 and 1.2
read alike: every string is quoted or a literal block, and every float has a point.
"""

import re
from collections.abc import Sequence

from physics.core.encoding import Json, decode, encode
from physics.core.ids import hash_bytes, short
from physics.core.scenario import Frame

MOST_PAGES = 1000
"""A mint of more setups than this writes a sheet for each of its packs, in place of pages."""

WIDTH = 100
"""A collection that fits in this many characters stays on one line."""

_LONGEST_SIMPLE_KEY = 1000
UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_escape = re.compile(f'[\ud800-\udbff][\udc00-\udfff]|["\\\\\t\n{UNPRINTABLE}]').sub
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_is_block = re.compile(f"[^\\s{UNPRINTABLE}][^{UNPRINTABLE}]*(?<!\n)\n").fullmatch
_is_word = re.compile("(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_][a-z0-9_]{0,99}").fullmatch
_INTEGERS = frozenset({int})
_FLOATS = {"nan": ".nan", "inf": ".inf", "-inf": "-.inf"}


def render(page: dict[str, Json]) -> bytes:
    """Return a page as a YAML block mapping, with its keys in the order given."""
    return "".join(_block(page, "")).encode()


def _block(value: Json, indent: str) -> list[str]:
    """Return the lines of a mapping or list in YAML's block style. Short parts stay on one line."""
    if isinstance(value, dict):
        heads = [f"{_key(key, chr(10) + indent)}:" for key in value]
        items = list(value.values())
    else:
        heads, items = ["-"] * len(value), value
    lines = []
    for head, item in zip(heads, items, strict=True):
        if isinstance(item, str) and _is_block(item):
            lines.append(f"{indent}{head} |\n")
            lines += [f"{indent}  {line}\n" if line else "\n" for line in item.split("\n")[:-1]]
        elif len(flow := _flow(item)) <= WIDTH or not _has_parts(item):
            lines.append(f"{indent}{head} {flow}\n")
        elif head == "-":
            first, *rest = _block(item, indent + "  ")
            lines += [f"{indent}- {first.lstrip(' ')}", *rest]
        else:
            lines += [f"{indent}{head}\n", *_block(item, indent + "  ")]
    return lines


def _has_parts(value: Json) -> bool:
    """Return whether a value is worth splitting over several lines.

    A list of numbers reads better on one long line than on a thousand short ones.
    """
    if isinstance(value, list):
        return any(isinstance(item, dict | list | str) for item in value)
    return isinstance(value, dict)


def _flow(value: Json) -> str:
    """Return a value on one line, in YAML's flow style."""
    if isinstance(value, str):
        return '"' + _escape(_escaped, value) + '"'
    if isinstance(value, list):
        # Lists of integers are common and a click may check every page, so they have a fast path.
        if _INTEGERS.issuperset(map(type, value)):
            return encode(value).decode().replace(",", ", ")
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, dict):
        pairs = (f"{_key(key, ' ')}: {_flow(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, float):
        text = repr(value)
        return _FLOATS.get(text) or (text if "." in text else text.replace("e", ".0e"))
    if type(value) is int and value.bit_length() < 64:
        return str(value)
    return encode(value).decode()


def _escaped(match: re.Match[str]) -> str:
    """Return the YAML escape for a matched character or pair of surrogates."""
    text = match[0]
    if len(text) == 2:  # Short escapes for two surrogates would be read as one character.
        return "".join(f"\\U{ord(half):08x}" for half in text)
    return _ESCAPES.get(text) or f"\\u{ord(text):04x}"


def _key(key: str, gap: str) -> str:
    """Return a mapping's key, quoted unless it is a plain word.

    A key that is too long for YAML's simple form gets the explicit `?` form, followed by `gap`.
    """
    text = key if _is_word(key) else _flow(key)
    return text if len(text.encode()) <= _LONGEST_SIMPLE_KEY else f"? {text}{gap}"


def sheet(frame: Frame, setups: Sequence[bytes]) -> tuple[str, bytes]:
    """Return the id and the bytes of a sheet, which depend only on the frame and the setups."""
    ids = frame.ids(setups)
    rows = zip(map(str.encode, map(short, ids)), setups, strict=True)
    lines = [encode(frame.to_json()), *(b'{"id":"%b","setup":%b}' % row for row in rows), b""]
    text = b"\n".join(lines).decode(errors="surrogatepass")
    text = re.sub(
        f"[{UNPRINTABLE}\u202a-\u202e\u2066-\u2069]", lambda found: f"\\u{ord(found[0]):04x}", text
    )
    return hash_bytes("sheet", "".join(ids).encode()), text.encode()


def read_sheet(data: bytes) -> tuple[Frame, list[bytes]]:
    """Return a sheet's frame and setups, or raise `ValueError`, `TypeError` or `KeyError`."""
    frame, *rows = map(decode, data.splitlines())
    return Frame.from_json(frame), [encode(row["setup"]) for row in rows]
