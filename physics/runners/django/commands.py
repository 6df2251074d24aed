"""Guesses the command that runs a folder's tests with Django, and the ports of its databases."""

import os
import re
from collections.abc import Sequence

from physics.runners.pytest.declared import Part
from physics.runners.pytest.manifests import is_auxiliary
from physics.runners.shared.commands import without_options

POSTGRESQL = 5432

_is_a_script = re.compile(r"(tests?/)?run_?tests\.py").fullmatch
_has_settings = re.compile(r"(.*/)?([^/]*(settings|conf)[^/]*(/[^/]*){0,2})\.py").fullmatch
_is_for_tests = re.compile(
    r"tests?/settings\.py|(tests?/)?test_settings\.py|\w+/settings[/_]test(s|ing)?\.py"
).fullmatch
_names_the_settings = re.compile(r"""DJANGO_SETTINGS_MODULE\s*[=:]\s*["']?([\w.]+)""").search
_uses_postgresql = re.compile(r"backends\.postg(resql|is)|\bpostg(res|resql|is)://").search
_ports_in = re.compile(
    r"""(?m)(?:^\s*["']|[{,]\s*["'])PORT["']\s*:[^\n}]*?\b(\d{4,5})\b"""
    r"""|\bpostg\w+://[^\s"']*(?:localhost|127\.0\.0\.1):(\d{4,5})\b"""
).findall
_OTHER_DATABASE = re.compile(r"backends\.(mysql|oracle)\b(?:[^{}]|\{[^{}]*\})*")
"""This matches the rest of another database's settings, whose port must stay closed."""
_NEEDLESS = ("--parallel", "--keepdb", "--noinput", "--no-input", "--failfast", "--shuffle", "auto")


def commands_for(part: Part, arguments: Sequence[str]) -> list[list[str]]:
    """Return the command that runs a part's tests with Django, or none if it has no such way."""
    scripts = sorted(filter(_is_a_script, part.paths), key=len)
    scripts = [path for path in scripts if "django" in part.text(path)]
    manages = sorted((path for path in part.paths if _is_a_manage(path, part)), key=len)
    if scripts and "manage.py" not in manages:
        return [["django", scripts[0], *arguments]]
    if manages:
        pattern = rf"(?<![\w/])(\./)?{re.escape(manages[0])}\s+test\b"
        declared = without_options(arguments or part.declared(pattern), _NEEDLESS)
        folder = os.path.dirname(manages[0])
        if folder and not declared and f"{folder}/__init__.py" not in part.paths:
            declared = [folder] * all(path.startswith(f"{folder}/") for path in part.case_files)
        names_them = re.search("SETTINGS|--settings|settings\\.configure", part.text(manages[0]))
        if not (names_them or "--settings" in " ".join(declared)):
            declared = [*filter(None, [_settings_option(part, pattern)]), *declared]
        return [["django", manages[0], "test", *declared]]
    pattern = r"(django-admin|-m\s+django)\s+test\b"
    declared = without_options(arguments or part.declared(pattern), _NEEDLESS)
    if "--settings" in " ".join(arguments):
        return [["django", "test", *declared]]
    if settings := _settings_option(part, pattern):
        return [["django", "test", settings, *without_options(declared, options=["--settings"])]]
    return []


def is_declared(part: Part) -> bool:
    """Return whether the part's own scripts or workflows run its tests with Django's command."""
    return bool(re.search(r"(manage\.py|django-admin|-m\s+django)\s+test\b", part.instructions))


def _is_a_manage(path: str, part: Part) -> bool:
    """Return whether a path is the `manage.py` of the project or of its tests."""
    is_near = os.path.basename(path) == "manage.py" and path.count("/") < 2
    return is_near and not is_auxiliary(path) and "django" in part.text(path).lower()


def _settings_option(part: Part, pattern: str) -> str:
    """Return the `--settings` that Django's command needs, or "" if no file says which."""
    named = re.search(r"--settings[= ]([\w.]+)", " ".join(part.declared(pattern)))
    if named := named or _names_the_settings(part.instructions):
        return f"--settings={named[1]}"
    for path in sorted(filter(_is_for_tests, part.paths), key=len):
        text = part.text(path)
        is_derived = "/settings" in path and "import *" in text and "manage.py" in part.paths
        if is_derived or re.search(r"(?m)^INSTALLED_APPS\b", text):
            return f"--settings={path.removesuffix('.py').replace('/', '.')}"
    return ""


def ports_for(part: Part) -> list[int]:
    """Return the ports of any PostgreSQL server that the part's Django settings name."""
    paths = (path for path in part.paths if _has_settings(path) or _is_a_script(path))
    texts = (part.text(path) for path in paths if not is_auxiliary(path))
    texts = (re.sub(r"(?m)^\s*#.*", "", text) for text in texts if "DATABASE" in text)
    ports = set()
    for text in filter(_uses_postgresql, texts):
        found = _ports_in(_OTHER_DATABASE.sub("", text))
        named = (int(port or in_a_url) for port, in_a_url in found)
        ports |= {port for port in named if port < 1 << 16} or {POSTGRESQL}
    return sorted(ports)
