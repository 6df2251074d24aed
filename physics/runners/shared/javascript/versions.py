"""Earlier tests of JavaScript: a package's manifest may hold their settings."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress

from physics.data.errors import Refusal
from physics.runners.shared.javascript.packages import SUFFIXES, manifest_in
from physics.runners.shared.versions import OutlinedVersions
from physics.runners.versions import Read, Restored

_packages_not_found = re.compile(
    r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)"
).findall


class NodeVersions(OutlinedVersions):
    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        found = Restored({}, {})
        for path in (p for p in changed if os.path.basename(p) == "package.json" and now(p)):
            with suppress(Refusal):
                old, new = (manifest_in(path, read(path) or b"") for read in (then, now))
                if old.get("jest") != new.pop("jest", None):
                    new |= {"jest": old["jest"]} if "jest" in old else {}
                    found.files[path] = json.dumps(new).encode()
        for path in {name.partition("::")[0] for name in names}.intersection(changed):
            if path.endswith(SUFFIXES) and b"import.meta.vitest" not in (then(path) or b""):
                found.files[path] = then(path)  # a file of tests that no pattern of derive has
        return found

    def missing_packages(self, explanation: str) -> set[str]:
        return set(_packages_not_found(explanation))
