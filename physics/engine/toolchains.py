"""What a project's runner needs of this machine, found once in a command."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from physics.carriers import find_carrier
from physics.core.bundle import Runnable
from physics.core.encoding import Json
from physics.core.ids import hash_value
from physics.engine.session import Session
from physics.execution.build_cache import build_cache_for
from physics.runners import Tools

BUILD_S = 3600
"""Added to the budgets of a suite that compiles. Those are set with its builds already made."""


class Toolchain(NamedTuple):
    machine: Json = None
    reads: tuple[str, ...] = ()
    kept: str = ""
    stamp: str = ""
    build_s: float = 0


def toolchain_for(runnable: Runnable, session: Session) -> Toolchain:
    def find() -> Toolchain:
        if not (ask := getattr(find_carrier(runnable.carrier), "tools", None)):
            return Toolchain()
        interpreter = session.workers.pool.read_policy.interpreter(runnable.needs.python)
        if not (tools := ask(runnable, interpreter)):
            return Toolchain()
        reads, kept = tuple(sorted(set(tools.reads))), build_cache_for(interpreter.home)
        return Toolchain(tools.machine, reads, kept, stamp_of(tools), BUILD_S * tools.builds)

    key = ("toolchain", runnable.carrier, runnable.entry, runnable.needs.python)
    return session.cache.once(key, find)


def stamp_of(tools: Tools) -> str:
    return hash_value("tools", [tools.machine, *sorted(_stamps(sorted(set(tools.marks))))])


def _stamps(paths: list[str]) -> Iterator[str]:
    """Tools leave their own caches in hidden folders, of which only pnpm's holds packages."""
    for path in paths:  # which grows
        with suppress(OSError):
            if not os.path.isdir(path):
                yield _stamp(path, os.stat(path))
                continue
            for entry in os.scandir(path):
                if not entry.is_dir(follow_symlinks=False):
                    yield _stamp(entry.path, entry.stat(follow_symlinks=False))
                elif entry.name == ".pnpm" or not entry.name.startswith("."):
                    paths.append(entry.path)


def _stamp(path: str, status: os.stat_result) -> str:
    return f"{path!a} {status.st_size} {status.st_mtime_ns}"
