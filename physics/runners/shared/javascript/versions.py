"""Earlier tests of JavaScript: a package's manifest may hold their settings."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress

from physics.data.errors import Refusal
from physics.runners.shared.javascript.imports import LENIENT
from physics.runners.shared.javascript.packages import SUFFIXES, TEST_KEYS
from physics.runners.shared.javascript.workspaces import MANIFEST, manifest_in
from physics.runners.shared.versions import OutlinedVersions
from physics.runners.versions import Read, Restored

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
                    mixed = {key: value for key, value in new.items() if key not in keys}
                    mixed |= {key: old[key] for key in sorted(keys) if key in old}
                    found.files[path] = json.dumps(mixed, indent=2).encode() + b"\n"
        for path in files.intersection(changed):
            if path.endswith(SUFFIXES) and b"import.meta.vitest" not in (then(path) or b""):
                found.files[path] = then(path)  # a file of tests that no pattern of derive has
        return found

    def lenient(self, path: str, file: bytes) -> bytes:
        """Mark the file. The run has the source, and takes out the imports that lead nowhere."""
        return file + LENIENT if path.endswith(SUFFIXES) and not file.endswith(LENIENT) else file

    def missing_packages(self, explanation: str) -> set[str]:
        return set(_packages_not_found(explanation))
