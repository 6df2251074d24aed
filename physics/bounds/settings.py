"""Finding the files that configure a bound's command.

An earlier version of the bound runs with them as they were.
"""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from physics.bounds.checkers import CHECKERS, SHARED, checkers_of, own_paths_in, paths_in
from physics.core.bounds import Bound
from physics.core.bundle import Bundle, Files
from physics.core.encoding import Json
from physics.core.ids import hash_bytes
from physics.runners import anchored_pattern

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


DIGITS = 16
_bases_in = re.compile(rb"""\bextends?["']?\s*[:=][\s[]*["']([^"']+)""").findall
_words_in = re.compile(r"(?<![\w.])[a-z][a-z\d]+(?!\w|[/.]\w)").findall


def files_of(bundle: Bundle) -> Files:
    """Return a bundle's files, by the paths at which a bound's command finds them."""
    if bundle.project:
        return bundle.body | bundle.derive
    parts = {"body": bundle.body, "derive": bundle.derive}
    return {f"{part}/{path}": file for part, files in parts.items() for path, file in files.items()}


def patterns_read_by(bounds: Iterable[tuple[str, Collection[str]]]) -> list[str]:
    """Return patterns for the files that some commands, each with its `derive`, may read."""
    named = [
        pattern
        for run, own in bounds
        for pattern in (*own, *map(anchored_pattern, paths_in(run)), *SHARED)
    ]
    known = [pattern for checker in CHECKERS.values() for pattern in checker.files]
    return list(dict.fromkeys([*known, *named])) if named else []


def with_settings(bound: Bound, bundle: Bundle, files: Mapping[str, bytes]) -> Bound:
    """Return a bound with the tools that it runs, and the digests of their settings files.

    `files` has the bundle's contents, by the paths at which the command finds them.
    """
    own = {path for path in own_paths_in(bound.run) if path in files}
    if not bundle.project:
        named = (path for path in paths_in(bound.run) if path.startswith("derive/"))
        modules = [path.split("/")[1].removesuffix(".py") for path in named]
        own |= {f"derive/{path}" for path in bundle.reached_by(modules)}
    scripts = (files[path] for path in sorted(own) if os.path.basename(path) not in SHARED)
    text = "\n".join([bound.run, *(data.decode(errors="replace") for data in scripts)])
    names = sorted(CHECKERS.keys() & _words_in(_with_called_scripts(text, files)))
    checkers = checkers_of(names)
    sections = {section for checker in checkers for section in checker.sections}
    pins = [pattern for checker in checkers for pattern in checker.files]
    if sections:
        pins += SHARED
    pins = [*dict.fromkeys([*pins, *map(anchored_pattern, sorted(own))]), *bound.pins]
    paths = list(filter(matcher(*pins).match_file, files))
    for path in paths:  # The list grows, as settings files extend others.
        beside = (
            os.path.join(os.path.dirname(path), os.fsdecode(name))
            for name in _bases_in(files[path])
        )
        bases = [p for p in map(os.path.normpath, beside) if p in files and p not in paths]
        paths += bases
        pins += map(anchored_pattern, bases)
    digests = {path: _digest(path, files[path], sections) for path in paths}
    settings = {path: digest for path, digest in digests.items() if digest}
    return replace(bound, checkers=names, pins=pins, settings=settings)


def with_earlier_settings(earlier: Bound, then: Files, now: Files) -> Files:
    """Return today's files with the settings of an earlier version, and none that came later."""
    is_pinned = matcher(*earlier.pins).match_file
    return {
        **{path: file for path, file in now.items() if not is_pinned(path)},
        **{path: file for path, file in then.items() if is_pinned(path)},
    }


@cache
def matcher(*patterns: str) -> "GitIgnoreSpec":
    """Return a matcher for some patterns as in .gitignore."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


def _with_called_scripts(text: str, files: Mapping[str, bytes]) -> str:
    """Return a command's text with that of the package scripts and Makefile recipes it calls."""
    called: dict[str, str] = {}
    if re.search(r"\b(p?npm|yarn)\b", text):
        with suppress(KeyError, ValueError, TypeError):
            called |= json.loads(files["package.json"])["scripts"]
    if re.search(r"\bmake\b", text):
        makefile = files.get("Makefile", b"").decode(errors="replace")
        called |= dict(re.findall(r"(?m)^([\w-]+):(.*(?:\n\t.*)*)", makefile))
    while named := sorted(called.keys() & re.findall(r"[\w:.-]+", text)):
        text += "".join(f"\n{called.pop(name)}" for name in named)
    return text


def _digest(path: str, data: bytes, sections: Collection[str]) -> str:
    """Return a digest of a settings file, or of only these sections if the file is shared.

    Return "" for a shared file that has none of the sections.
    """
    name, data = os.path.basename(path), data.replace(b"\r\n", b"\n")
    if name in SHARED and sections:
        with suppress(ValueError, TypeError, AttributeError):
            parts = _sections_of(name, data.decode("utf-8-sig"))
            own = {
                key: value for key, value in parts.items() if re.split("[:.-]", key)[0] in sections
            }
            data = json.dumps(own, sort_keys=True, default=str).encode()
            if not own:
                return ""
    return hash_bytes("settings", data)[:DIGITS]


def _sections_of(name: str, text: str) -> Json:
    """Parse a JSON, TOML or INI file into its sections, by name."""
    if name.endswith(".json"):
        return json.loads(text)
    if name.endswith(".toml"):
        from tomllib import loads

        page = loads(text)
        return page | page.get("workspace", {}) | page.get("tool", {})
    _, *parts = re.split(r"(?m)^\[(.*)\].*", text)
    sections: dict[str, list[str]] = {}
    for heading, lines in zip(parts[::2], parts[1::2], strict=True):
        sections.setdefault(heading, []).append(lines.strip())
    return sections


WHOLE = "whole"
"""This key marks a commitment whose bound measures every file of its project."""

_LEFT_OUT = ("/.*/", "/build/", "/dist/", "node_modules/", "*.egg-info/")


def files_in_patterns(files: Files, bundles: Iterable[Bundle]) -> Files:
    """Return those of the files that any of these bundles names by a pattern."""
    named: set[str] = set()
    for bundle in bundles:
        if bundle.project is None:
            return files
        wanted = patterns_read_by((bound.run, bound.pins) for bound in bundle.bounds)
        for patterns in (bundle.project.derive, [*wanted, *bundle.project.body]):
            named.update(matcher(*patterns).match_files(files))
    named.difference_update(matcher(*_LEFT_OUT).match_files(files))
    return {path: file for path, file in files.items() if path in named}
