"""What a project asks of its suite as a whole: thresholds of coverage, and tests of types."""

import re
from collections.abc import Collection
from typing import NamedTuple

from physics.runners.shared.javascript.scripts import steps_of
from physics.runners.shared.javascript.workspaces import (
    ReadFile,
    manifest_of,
    scripts_of,
    settings_in,
)

_has_thresholds = re.compile(
    r"[tT]hreshold|\b(lines|branches|functions|statements)\s*:\s*\d|coverage\.(100|lines)"
).search
_asks_for_coverage = re.compile(
    r"--(coverage|collectCoverage)(\.enabled)?(=true|\s(?!false))"
).search
_asks_for_types = re.compile(r"--typecheck(\.enabled|\.only)?(=true|\s(?!false))").search
_turns_coverage_on = re.compile(r"""collectCoverage["']?\s*:(?!\s*false)|\benabled\s*:""").search
_checkers_in = re.compile(r"""(?:\bchecker\s*:\s*["']|typecheck\.checker[ =])([\w./-]+)""").findall
_configs_in = re.compile(r"\s(?:-c|--config)[ =](\S+)").findall


class Totals(NamedTuple):
    coverage: bool = False
    """The project's own run may fail by a threshold of coverage."""
    coverage_flag: bool = False
    """Its script turns coverage on."""
    types: bool = False
    types_flag: bool = False
    checker: str = "tsc"
    """The program that checks the types."""


def totals_of(tool: str, folder: str, paths: Collection[str], read: ReadFile) -> Totals:
    """An entry has none of these flags, so they are read from the package's script as it is."""
    steps = steps_of(scripts_of(manifest_of(folder, read)), "test")
    flags = "".join(f"{step.text} " for step in steps if tool in step.text)
    named = (read(folder + name.removeprefix("./")) for name in _configs_in(flags))
    settings = settings_in(folder, paths, read) + b"".join(named).decode(errors="replace")
    is_asked, types_flag = bool(_asks_for_coverage(flags)), bool(_asks_for_types(flags))
    is_on = is_asked or bool(_turns_coverage_on(settings))
    may_be_shared = bool(re.search(r"""(from|require\()\s*["']\.|\bpreset\b""", settings))
    coverage = is_on and bool(_has_thresholds(flags + settings) or may_be_shared)
    types = tool == "vitest" and (types_flag or "typecheck" in settings)
    checker = [*_checkers_in(flags + settings), "tsc"][0]
    return Totals(coverage, coverage and is_asked, types, types and types_flag, checker)
