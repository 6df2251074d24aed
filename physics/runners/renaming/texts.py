"""Following a rename into the strings, snapshots and expected output of earlier tests.

A text is a value, so as a rule it never changes. But a type's name shows in its `repr`, and a
file's in a path, though no code spells it. Such a name is replaced where today's tests have the
very same line with the new one. A field's or a function's name is not, since a program may
store it or dispatch on it.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from physics.core.renames import Named, Rename
from physics.runners.renaming.names import ParsedFile
from physics.runners.renaming.versions import Version
from physics.runners.syntax import span_of

_SNAPSHOT_TITLE = b"exports["
"""A line of a snapshot file that starts so has the title of a test, which must stay as it is."""


def spellings_of(renames: Sequence[Rename], new: Version) -> dict[bytes, bytes]:
    """Return the new form of each name or path that can show in a text only by being renamed.

    A string that is nothing but a type's name may be a tag in stored data, so it maps to itself.
    """
    found = {}
    for rename in renames:
        if rename.kind in (Named.FILE, Named.FOLDER):
            old, now = _differing_ends(rename.old.module, rename.new.module)
            if rename.kind == Named.FILE:
                found[old] = now
            if rename.kind == Named.FOLDER or new.language(rename.new.module):
                found[_dotted(old)] = _dotted(now)
        elif rename.kind in (Named.TYPE, Named.MODULE):
            found[rename.old.name] = rename.new.name
    found = {old: now for old, now in found.items() if old.strip(".") and old != now}
    found = {old: now for old, now in found.items() if not _is_spelled(now, new)}
    for rename in renames:
        if rename.kind == Named.TYPE and rename.old.name in found:
            tags = [quote + rename.old.name + quote for quote in "'\""]
            found |= dict(zip(tags, tags, strict=True))
    return {os.fsencode(old): os.fsencode(now) for old, now in found.items()}


def _differing_ends(old: str, new: str) -> tuple[str, str]:
    """Return two paths without the folders that they start with in common."""
    common = os.path.commonpath([os.path.dirname(old), os.path.dirname(new)])
    return old[len(common) :].lstrip("/"), new[len(common) :].lstrip("/")


def _dotted(path: str) -> str:
    """Return a path as a dotted name, without its suffix."""
    return os.path.splitext(path)[0].replace("/", ".")


def _is_spelled(name: str, version: Version) -> bool:
    """Return whether some string that the source computes with has a name in it."""
    for file in version.files_spelling(name):
        code = file.code
        strings = (
            node
            for node in code.captures.get("string", ())
            if os.fsencode(name) in (node.text or b"")
        )
        for node in strings:
            if not any(any(code.around(key, node)) for key in ("prose", "specifier", "naming")):
                return True
    return False


def with_spellings(
    data: bytes, today: bytes, spellings: Mapping[bytes, bytes], code: ParsedFile | None
) -> bytes:
    """Return a file with new spellings in each line that then equals a line of `today`'s.

    If the file is `code`, only its strings and comments are changed.
    """
    present = sorted((old for old in spellings if old in data), key=len, reverse=True)
    if not present:
        return data
    pattern = re.compile(rb"(?<![\w$])(?:%b)(?![\w$])" % b"|".join(map(re.escape, present)))
    texts = sorted(_text_spans(code)) if code else [(0, len(data))]
    lines_today = {line.strip() for line in today.split(b"\n")}
    lines, offset = [], 0
    for line in data.split(b"\n"):

        def respelled(match: re.Match[bytes], start: int = offset) -> bytes:
            """Return the new form of a match that is in a text, and any other as it is."""
            at = start + match.start()
            before = bisect_right(texts, (at, len(data)))
            return spellings[match[0]] if before and at < texts[before - 1][1] else match[0]

        is_settled = line.strip() in lines_today or line.startswith(_SNAPSHOT_TITLE)
        new_line = line if is_settled else pattern.sub(respelled, line)
        lines.append(new_line if new_line.strip() in lines_today else line)
        offset += len(line) + 1
    return b"\n".join(lines)


def _text_spans(file: ParsedFile) -> Iterator[tuple[int, int]]:
    """Yield the byte ranges of a file's comments, and of its strings but for tests' titles."""
    code = file.code
    for node in (*code.captures.get("string", ()), *code.captures.get("comment", ())):
        if not any(code.around("title", node)):
            yield span_of(node)
