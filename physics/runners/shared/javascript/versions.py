"""Earlier tests of JavaScript: a package's manifest may hold their settings."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress

from tree_sitter import Node

from physics.core.errors import Refusal
from physics.runners.shared.javascript.imports import LENIENT
from physics.runners.shared.javascript.packages import SUFFIXES, TEST_KEYS
from physics.runners.shared.javascript.workspaces import MANIFEST, manifest_in
from physics.runners.shared.versions import OutlinedVersions
from physics.runners.syntax import span_of
from physics.runners.versions import Read, Restored

_GUARD = b"import.meta.vitest"
_packages_not_found = re.compile(
    r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)"
).findall


class NodeVersions(OutlinedVersions):
    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        found, files = (
            super().restored(names, changed, then, now),
            {n.partition("::")[0] for n in names},
        )
        for path in (p for p in changed if os.path.basename(p) == MANIFEST and now(p)):
            with suppress(Refusal):
                old, new = (manifest_in(path, read(path) or b"") for read in (then, now))
                keys = {"jest", *(("scripts", *TEST_KEYS) if path in files else ())}
                if "node_modules/" not in path and any(old.get(k) != new.get(k) for k in keys):
                    mixed = new | {key: old[key] for key in sorted(keys) if key in old}
                    mixed = {k: value for k, value in mixed.items() if k in old or k not in keys}
                    indent = "\t" if b"\n\t" in (now(path) or b"") else 2
                    text = json.dumps(mixed, indent=indent, ensure_ascii=False)
                    found.files[path] = f"{text}\n".encode(errors="replace")
        for path in files.intersection(changed):
            if not path.endswith(SUFFIXES):
                continue
            if _GUARD not in (then(path) or b""):
                found.files[path] = then(path)  # a file of tests that no pattern of derive has
            elif now(path) is not None:
                found.files.update(self._with_tests_of(path, then(path) or b"", now(path) or b""))
        return found

    def _with_tests_of(self, path: str, old: bytes, new: bytes) -> dict[str, bytes]:
        """Return today's source with the tests that it had inside it, if those were others."""
        olds, news = (self._guarded(path, data) for data in (old, new))
        if [node.text for node in olds] == [node.text for node in news]:
            return {}
        data = bytearray(new)
        for start, end in map(span_of, news):
            data[start:end] = re.sub(rb"[^\n]", b" ", data[start:end])
        data = data.rstrip() + b"\n"
        for node in olds:
            data += b"\n" * (node.start_point.row - data.count(b"\n")) + (node.text or b"") + b"\n"
        return {path: bytes(data)}

    def _guarded(self, path: str, data: bytes) -> list[Node]:
        outline = self.outline(path, data)
        nodes = outline.code.root.named_children if outline else []
        conditions = ((node, node.child_by_field_name("condition")) for node in nodes)
        return [node for node, test in conditions if test and _GUARD in (test.text or b"")]

    def lenient(self, path: str, file: bytes) -> bytes:
        """Mark the file. The run has the source, and takes out the imports that lead nowhere."""
        return file + LENIENT if path.endswith(SUFFIXES) and not file.endswith(LENIENT) else file

    def missing_packages(self, explanation: str) -> set[str]:
        return set(_packages_not_found(explanation))
