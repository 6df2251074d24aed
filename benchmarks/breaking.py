"""Small random breaks, for any kind of tracked file. Nothing here knows how physics works."""

import random
import re
from collections.abc import Callable
from pathlib import Path

from physics.runners.manifests import is_a_manifest, is_a_setting

_SWAPS = {b"==": b"!=", b"!=": b"==", b" + ": b" - ", b" - ": b" + ", b" < ": b" >= "}
_SWAPS |= {b" > ": b" <= ", b"&&": b"||", b" and ": b" or ", b"true": b"false", b"True": b"False"}

_KINDS = {
    "vendored": r"(.*/)?(vendor|third_party)/.*",
    "lock": r"(.*/)?([^/]*[.-]lock(\.\w+)?|go\.sum)",
    "script": r"(.*/)?(Makefile|[^/]*\.sh|(scripts?|bin)/[^/]*)",
    "test": r"(.*/)?(tests?/.*|test[^/]*|[^/]*[._](test|spec))\.(py|go|rs|[cm]?[jt]s)",
    "source": r".*\.(py|go|rs|c|h|pyx|[cm]?[jt]sx?)",
    "prose": r"\.git.*|(.*/)?(docs?/.*|LICEN[CS]E.*|CHANGE.*|HISTORY.*)",
    "settings": r"(.*/)?(\.[^/]*rc[^/]*|[^/]*\.(ini|cfg|toml))",
}


def kind_of(path: str) -> str:
    found = next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, path)), "data")
    if found not in ("vendored", "lock") and is_a_manifest(path):
        return "manifest"
    return "settings" if found != "script" and is_a_setting(path) else found


def spoil(path: Path, chance: random.Random) -> str:
    """Change a file in one place, and say how."""
    data = path.read_bytes()

    def somewhere(pattern: bytes, change: Callable[[bytes], bytes]) -> bytes:
        if not (found := list(re.finditer(pattern, data))):
            return data
        one = chance.choice(found)
        return data[: one.start()] + change(one[0]) + data[one.end() :]

    ways: dict[str, Callable[[], bytes]] = {
        "operator": lambda: somewhere(b"|".join(map(re.escape, _SWAPS)), _SWAPS.__getitem__),
        "number": lambda: somewhere(rb"\b\d{1,9}\b", lambda old: b"%d" % (int(old) + 1)),
        "text": lambda: somewhere(rb"""(?<=["'])\w[^"'\n]*(?=["'])""", lambda old: b"x" + old),
        "word": lambda: somewhere(rb"[A-Za-z]{4,}", lambda old: old[::-1]),
        "line dropped": lambda: somewhere(rb"(?m)^.*\w.*\n", lambda old: b""),
        "cut short": lambda: data[: chance.randrange(len(data) + 1)],
    }
    way = chance.choices([*ways, "deleted"], [4, 3, 3, 2, 2, 1, 1])[0]
    if way == "deleted":
        path.unlink()
    else:
        path.write_bytes(ways[way]())
    return way
