"""Reads pytest's own settings from whichever file holds them."""

import tomllib
from configparser import ConfigParser
from configparser import Error as BadIni
from contextlib import suppress
from pathlib import PurePosixPath

from physics.core.encoding import Json
from physics.runners.versions import Read

OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")
"""pytest uses the first file that has settings for it, trying `OWN_FILES` before these."""

_HARMLESS = (
    *("testpaths", "norecursedirs", "python_files", "python_classes", "python_functions"),
    *("markers", "minversion", "cache_dir", "console_output_style", "junit_", "log_cli"),
)
"""Settings with these prefixes cannot change an outcome. They say how to report or where to look,
and a test that is no longer found is noticed anyway."""


def settings_in(path: str, data: bytes) -> dict[str, list[str]]:
    """Return pytest's settings in a file, each as a list of words, whatever the file's format.

    `data` is the file's contents. Raise `ValueError` or `configparser.Error` if it cannot be
    parsed.
    """
    text = data.decode("utf-8-sig")
    name = PurePosixPath(path).name
    found: Json
    if name.endswith(".toml"):
        found = tomllib.loads(text)
        found = found if name in OWN_FILES else found.get("tool", {})
        found = found.get("pytest", {})
        found = found.get("ini_options", found)
    else:
        parser = ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        parser.read_string(text)
        section = "tool:pytest" if name.endswith(".cfg") else "pytest"
        found = dict(parser[section]) if section in parser else {}
    return {key: _words(value) for key, value in found.items()}


def settings_of(path: str, read: Read) -> dict[str, list[str]] | None:
    """Return pytest's settings in a file of the project, or None if the file cannot be parsed."""
    with suppress(ValueError, BadIni):
        return settings_in(path, read(path) or b"")
    return None


def significant_settings(settings: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return those of pytest's settings that can change the outcome of a test."""
    return {key: words for key, words in settings.items() if not key.startswith(_HARMLESS)}


def _words(value: Json) -> list[str]:
    """Return a setting's value as the words that an INI file would give for it."""
    if isinstance(value, list):
        return [word for item in value for word in _words(item)]
    return (str(value).lower() if isinstance(value, bool) else str(value)).split()
