"""A project's packages: where they lie, and whose tests an outer package's tool runs too."""

import json
import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from typing import TypeAlias

from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.runners.shared.choosing import folders_with, is_set_aside

MANIFEST = "package.json"

ReadFile: TypeAlias = Callable[[str], bytes]
"""It gives a project's file, or nothing if there is no such file."""

is_a_setting = re.compile(
    r"(.*/)?((vitest|vite|jest)\.(config|workspace|projects)\b[^/]*|node\.config\.json)"
).fullmatch
_items_of_a_list = re.compile(r"""(?m)^\s*-\s*["']?([^"'\s#]+)""").findall
_strings_in = re.compile(r"""["'`]([^"'`\n]+)["'`]""").findall
_projects_in = re.compile(r"""\b(?:projects|workspace)["']?\s*:\s*\[([^]]*)""").findall
_chooses_files = re.compile(
    r"""\b(include|exclude|dir|root|roots|rootDir|test(Match|Regex)|\w+IgnorePatterns|projects"""
    r"""|workspace)["']?\s*[:,]|\.\.\.|mergeConfig|require\("""
).search


def manifest_in(path: str, data: bytes) -> Json:
    try:
        found = json.loads(data or "{}")
    except ValueError as error:
        raise Refusal(f"{path} cannot be read: {error}.", "Mend it.") from None
    return found if isinstance(found, dict) else {}


def fault_in(path: str, data: bytes) -> str:
    """Return why npm cannot read a manifest that exists, or nothing if it can."""
    try:
        is_an_object = isinstance(json.loads(data), dict)
    except ValueError as error:
        return f"{path} cannot be read: {error}."
    return "" if is_an_object else f"{path} cannot be read: it holds no JSON object."


def manifest_of(folder: str, read: ReadFile) -> Json:
    """One that cannot be read is taken to be empty. The runner `command` reports it."""
    with suppress(Refusal):
        return manifest_in(folder + MANIFEST, read(folder + MANIFEST))
    return {}


def scripts_of(manifest: Json) -> Json:
    return manifest["scripts"] if isinstance(manifest.get("scripts"), dict) else {}


def package_folders(paths: Collection[str], read: ReadFile) -> list[str]:
    """A package among samples or tests counts only if a workspace lists it."""
    every = [each for each in folders_with(paths, MANIFEST) if "node_modules/" not in each]
    own = [folder for folder in every if not is_set_aside(folder)]
    members = [folder + each for folder in own for each in _members_of(folder, read)]
    return [folder for folder in every if folder in own or _is_listed(folder, members)]


def _members_of(folder: str, read: ReadFile) -> list[str]:
    listed = manifest_of(folder, read).get("workspaces")
    listed = listed.get("packages") if isinstance(listed, dict) else listed
    of_pnpm = _items_of_a_list(read(f"{folder}pnpm-workspace.yaml").decode(errors="replace"))
    return [*map(str, listed if isinstance(listed, list) else ()), *of_pnpm]


def _is_listed(folder: str, patterns: Collection[str]) -> bool:
    """A pattern with `**` reaches fixtures too, so only one that names each level counts."""
    path = folder.rstrip("/")
    plain = (os.path.normpath(each) for each in patterns if "**" not in each)
    return any(fnmatch(path, each) and each.count("/") == path.count("/") for each in plain)


def settings_in(folder: str, paths: Collection[str], read: ReadFile) -> str:
    """Return the text of the test tools' settings that lie directly in a folder."""
    inside = (path for path in paths if os.path.dirname(path) == folder.rstrip("/"))
    texts = [read(path).decode(errors="replace") for path in sorted(filter(is_a_setting, inside))]
    of_jest = manifest_of(folder, read).get("jest")
    return "\n".join([*texts, *([json.dumps(of_jest)] if of_jest else [])])


def runs_inner(
    outer: tuple[str, Sequence[str]],
    inner: tuple[str, Sequence[str]],
    paths: Collection[str],
    read: ReadFile,
) -> bool:
    """Whether a command surely runs the tests of one in a folder below. Each has its folder."""
    (top, words), (folder, inner_words) = outer, inner
    if top == folder or not folder.startswith(top) or _has_arguments(words):
        return False
    settings = settings_in(top, paths, read)
    lists = _projects_in(settings) or [settings] * any(
        path.startswith(f"{top}vitest.workspace") for path in paths
    )
    projects = [top + name.removeprefix("<rootDir>/") for name in _strings_in("".join(lists))]
    if _has_arguments(inner_words):
        return False
    if projects:
        return _is_listed(folder, projects)
    return not (_chooses_files(settings) or settings_in(folder, paths, read))


def _has_arguments(words: Sequence[str]) -> bool:
    return bool({*words} - {"vitest", "run", "jest", "node", "--test"})
