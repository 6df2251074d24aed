"""Building earlier Go tests without the declarations that no longer compile."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache

from physics.runners.go.declarations import declarations_in
from physics.runners.mutants import Edit
from physics.runners.shared.cutting import CompilerError, Cutter, Declaration
from physics.runners.shared.jobs import Job

_errors_in = re.compile(r"(?m)^(\S.*?\.go):(\d+):(?:(\d+):)? .*(?:\n\t.*)*").finditer
_is_an_unused_import = re.compile(r'.*" imported (as \w+ )?and not used').match


def cut_broken_tests(job: Job, command: Sequence[str]) -> Cutter:
    """Cut what does not compile from the tests of a `go test` command, and return the cuts.

    The command is run only to build. Its flag `-e` lifts the compiler's limit of ten errors.
    """
    end = command.index("-args") if "-args" in command else len(command)
    words = [word for word in command[:end] if word != "-json"]
    words += ["-c", f"-o={os.devnull}", "-gcflags=-e"]

    @cache
    def declarations_of(folder: str) -> list[Declaration]:
        """Return the declarations of the test files in a folder."""
        paths = (p for p in job.files if p.endswith(".go") and os.path.dirname(p) == folder)
        return declarations_in({path: job.read(path) for path in paths})

    def fix_unused_import(error: CompilerError, declaration: Declaration) -> Edit | None:
        """Return an edit that keeps an import which a cut has left unused, for its side effects."""
        if not _is_an_unused_import(error.message):
            return None
        spec = job.read(error.path)[slice(*declaration.span)].decode(errors="replace")
        return Edit(error.path, *declaration.span, re.sub(r'^[^"`]*', "_ ", spec))

    cutter = Cutter(job, lambda path: declarations_of(os.path.dirname(path)), fix_unused_import)
    cutter.cut_until_it_compiles(lambda: _errors(job, job.call(words, builds=True).output))
    return cutter


def _errors(job: Job, output: str) -> Iterator[CompilerError]:
    """Yield the errors in the output of a build, each at its offset in the uncut file."""
    for found in _errors_in(output):
        path = job.project_path(found[1])
        *before, line = job.read(path).split(b"\n")[: int(found[2])] or [b""]
        column = int(found[3]) - 1 if found[3] else len(line) - len(line.lstrip())
        offset = sum(map(len, before)) + len(before) + column
        message = job.tidy(path + found[0].removeprefix(found[1]))
        yield CompilerError(os.path.dirname(path), path, offset, message)
