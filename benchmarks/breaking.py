"""Small random edits that may break any kind of tracked file, with no knowledge of the checks."""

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
    """Classify a file by its path: as source, a test, a lock file, a manifest and so on."""
    found = next((kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, path)), "data")
    if found not in ("vendored", "lock") and is_a_manifest(path):
        return "manifest"
    return "settings" if found != "script" and is_a_setting(path) else found


def damage_file(path: Path, rng: random.Random) -> str:
    """Edit a file in one random place, or delete it. Return the name of the kind of damage."""
    data = path.read_bytes()

    def change_one_match(pattern: bytes, change: Callable[[bytes], bytes]) -> bytes:
        """Return the file's bytes with one random match of the pattern changed, if any matches."""
        if not (matches := list(re.finditer(pattern, data))):
            return data
        match = rng.choice(matches)
        return data[: match.start()] + change(match[0]) + data[match.end() :]

    damages: dict[str, Callable[[], bytes]] = {
        "operator": lambda: change_one_match(b"|".join(map(re.escape, _SWAPS)), _SWAPS.__getitem__),
        "number": lambda: change_one_match(rb"\b\d{1,9}\b", lambda old: b"%d" % (int(old) + 1)),
        "text": lambda: change_one_match(
            rb"""(?<=["'])\w[^"'\n]*(?=["'])""", lambda old: b"x" + old
        ),
        "word": lambda: change_one_match(rb"[A-Za-z]{4,}", lambda old: old[::-1]),
        "line dropped": lambda: change_one_match(rb"(?m)^.*\w.*\n", lambda old: b""),
        "cut short": lambda: data[: rng.randrange(len(data) + 1)],
    }
    damage = rng.choices([*damages, "deleted"], [4, 3, 3, 2, 2, 1, 1])[0]
    if damage == "deleted":
        path.unlink()
    else:
        path.write_bytes(damages[damage]())
    return damage
