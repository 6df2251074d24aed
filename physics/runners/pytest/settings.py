"""pytest's own settings, out of whichever file holds them."""

import tomllib
from configparser import ConfigParser
from pathlib import PurePosixPath

from physics.core.encoding import Json

OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")
"""pytest takes the first of all these that has settings for it."""

_HARMLESS = (
    *("testpaths", "norecursedirs", "python_files", "python_classes", "python_functions"),
    *("markers", "minversion", "cache_dir", "console_output_style", "junit_", "log_cli"),
)
"""These say how to report, or where to look; and a test that is no longer found is missed."""


def settings_in(path: str, data: bytes) -> dict[str, list[str]]:
    """Each as its words, so that the kind of file makes no difference."""
    text, name = data.decode("utf-8-sig"), PurePosixPath(path).name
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


def bearing_on_tests(settings: dict[str, list[str]]) -> dict[str, list[str]]:
    return {key: words for key, words in settings.items() if not key.startswith(_HARMLESS)}


def _words(value: Json) -> list[str]:
    if isinstance(value, list):
        return [word for item in value for word in _words(item)]
    return (str(value).lower() if isinstance(value, bool) else str(value)).split()
