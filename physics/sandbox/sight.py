"""What a worker may read. Landlock can only allow, so a folder with a secret in it is split up."""

import os
import re
import tempfile
from base64 import urlsafe_b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from physics.model.bundle import Needs
from physics.model.encoding import Json
from physics.model.ids import hash_bytes
from physics.sandbox.environment import Environment, Survey, is_within, survey

SYSTEM = (
    "/bin",
    "/etc",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc",
    "/sbin",
    "/sys",
    "/usr",
)

SMALLEST_SECRET_BYTES = 24
"""A shorter file, such as an empty `__init__.py`, is in every package and gives nothing away."""


class Sight:
    def __init__(self, root: Path, environment: Environment, read: Callable[[str], bytes]) -> None:
        self._root = root
        self._environment = environment
        self._read = read
        self.plan = cache(self._plan)
        self._copies = cache(self._copies_of)

    def declared(self, needs: Needs) -> list[str]:
        return [os.path.realpath(self._root / os.path.expanduser(path)) for path in needs.reads]

    def survey(self, needs: Needs) -> Survey:
        return survey(self.declared(needs), self._environment.hidden)

    def hidden_for(self, needs: Needs, forbidden: Iterable[str]) -> frozenset[str]:
        environment = self._environment
        hidden = environment.hidden | environment.survey.hidden | self._installed_bundles
        hidden = hidden.union(*map(self._copies, forbidden))
        if needs.reads:
            declared = self.survey(needs)
            copies = (self._among(declared, identity) for identity in forbidden)
            hidden = hidden.union(declared.hidden, *copies)
        return frozenset(hidden)

    def _plan(self, reads: tuple[str, ...], hidden: frozenset[str]) -> Json:
        environment = self._environment
        plan: Json = {"listed": [], "read_files": [], "read_folders": []}
        # A workspace under /usr/src is not part of the system, nor is anyone's scratch folder.
        elsewhere = {str(self._root), os.path.realpath(tempfile.gettempdir())}
        for root in sorted({os.path.realpath(path) for path in SYSTEM}):
            _allow(root, hidden | elsewhere, plan)
        for root in [*environment.roots, *environment.sources]:
            _allow(root, hidden, plan)
        for root in reads:  # a declaration opens what is merely not code, and nothing private
            if not is_within(root, environment.hidden):
                _allow(root, hidden - {root}, plan)
        open_below = [*plan["read_files"], *plan["read_folders"], *plan["listed"]]
        plan["covered"] = [
            path
            for path in sorted(hidden)
            if os.path.isdir(path)
            and is_within(path, plan["listed"])
            and not any(is_within(place, [path]) for place in open_below)
        ]
        return plan

    @cached_property
    def _records(self) -> list[tuple[str, str]]:
        return list(self._environment.records())

    @cached_property
    def _installed_bundles(self) -> set[str]:
        return {
            os.path.dirname(path)
            for path in self._recorded("/bundle.yaml,")
            if os.path.exists(os.path.dirname(path) + "/claims.yaml")
        }

    def _copies_of(self, identity: str) -> set[str]:
        """Installed files with the same bytes, and the compiled forms beside them."""
        from hashlib import sha256

        data = self._read(identity)
        if len(data) < SMALLEST_SECRET_BYTES:
            return set()
        digest = urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
        installed = _with_compiled(self._recorded(f",sha256={digest},"))
        return installed | self._among(self._environment.survey, identity)

    def _among(self, found: Survey, identity: str) -> set[str]:
        size = len(self._read(identity))
        return _with_compiled(
            path
            for path, status in found.files.items()
            if status.st_size == size >= SMALLEST_SECRET_BYTES
            and hash_bytes("object", Path(path).read_bytes()) == identity
        )

    def _recorded(self, text: str) -> Iterator[str]:
        for folder, record in self._records:
            if text in record:
                for line in re.findall(f"(?m)^.*{re.escape(text)}.*", record):
                    yield os.path.normpath(os.path.join(folder, line.rsplit(",", 2)[0]))


def _with_compiled(paths: Iterable[str]) -> set[str]:
    return {each for path in paths for each in (path, f"{os.path.dirname(path)}/__pycache__")}


def _allow(path: str, hidden: frozenset[str], plan: Json) -> None:
    if path in hidden or not os.path.exists(path):
        return
    below = frozenset(place for place in hidden if is_within(place, [path]))
    if not os.path.isdir(path):
        plan["read_files"].append(path)
    elif not below:
        plan["read_folders"].append(path)
    elif os.access(path, os.R_OK):
        plan["listed"].append(path)
        for entry in os.scandir(path):
            if not entry.is_symlink():  # a rule on a link would open whatever it points to
                _allow(entry.path, below, plan)
