"""Reads a folder's manifests, whose values may be missing or of any type."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from configparser import ConfigParser
from configparser import Error as BadIni
from dataclasses import dataclass
from pathlib import Path

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.storage.git import git, in_repository
from physics.runners.pytest.builds import reader


@dataclass(frozen=True)
class Folder:
    """A folder of a repository. No file above `top` is read."""

    path: Path
    top: Path

    def has(self, *names: str) -> bool:
        """Return whether any of these files or folders is there."""
        return any(os.path.exists(self.path / name) for name in names)

    def tracks(self, *names: str) -> bool:
        """Return whether a clone would have any of these files. An install may leave others."""
        present = [name for name in names if self.has(name)]
        if not (present and in_repository(self.path)):
            return bool(present)
        return bool(git(self.path, "ls-files", "--", *present))

    def text(self, name: str) -> str:
        """Return a file's text with plain line ends, or nothing if it is not there."""
        data = reader(self.path)(name) or b""
        encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        return data.decode(encoding, errors="replace").replace("\r\n", "\n")

    def toml(self, name: str) -> Json:
        """Return a TOML file, or an empty table if it is not there. Refuse a malformed one."""
        return self._parsed(name, tomllib.loads)

    def json(self, name: str) -> Json:
        """Return a JSON file, or an empty table if it is not there. Refuse a malformed one."""
        return self._parsed(name, json.loads)

    def ini(self, name: str) -> Json:
        """Return an INI file's sections, or none if it is not there. Refuse a malformed one."""
        return self._parsed(name, sections_of)

    def _parsed(self, name: str, parse: Callable[[str], Json]) -> Json:
        """Return the table that a file holds, or raise a `Refusal` that says why it has none."""
        try:
            return table(parse(text)) if (text := self.text(name)).strip() else {}
        except (ValueError, BadIni, RecursionError) as error:
            path = (self.path / name).relative_to(self.top)
            raise Refusal(f"{path} cannot be read: {error}.", "Fix its syntax.") from None

    def upwards(self) -> Iterator["Folder"]:
        """Yield this folder, and then each one above it in the repository."""
        paths = (self.path, *self.path.parents)
        return (Folder(path, self.top) for path in paths if path.is_relative_to(self.top))

    def pins(self, files: tuple[str, ...], tools: tuple[str, ...]) -> Iterator[str]:
        """Yield the versions that version managers' files name, from the nearest folder upwards.

        Each of `files` holds only a version. asdf and mise know the toolchain as one of `tools`.
        """
        for folder in self.upwards():
            for name in files:
                yield from re.sub(r"#.*", "", folder.text(name)).split()
            for tool in tools:
                yield from re.findall(rf"(?m)^{tool}[ \t]+(\S+)", folder.text(".tool-versions"))
                for name in ("mise.toml", ".mise.toml"):
                    yield from texts(folder.toml(name), "tools", tool)


def sections_of(text: str) -> Json:
    """Return the sections of an INI text, each as a table."""
    parser = ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def table(value: Json, *keys: str) -> dict[str, Json]:
    """Return the table that some keys lead to, or an empty one if they lead to none."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def texts(value: Json, *keys: str) -> list[str]:
    """Return the string, or the strings of the list, that one or more keys lead to."""
    found = table(value, *keys[:-1]).get(keys[-1])
    items = found if isinstance(found, list) else [found]
    return [item for item in items if isinstance(item, str)]
