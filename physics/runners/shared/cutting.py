"""Cutting the code that no longer compiles out of earlier tests, so that the other tests can run.

Go and Rust compile many tests as one program, so one error would stop them all. Here the
compiler's errors say which declarations to blank out. A test that is cut is not in the program, and
so cannot be reported as passed or skipped. No line or column moves.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from physics.runners.mutants import Edit, apply_edits
from physics.runners.shared.jobs import LAST_LINES, Job, Report
from physics.runners.shared.outline import Span
from physics.runners.syntax import text_of

MOST_BUILDS = 12
"""A compiler reports some errors only once others are gone. Any that outlast this many builds fail
their whole program."""

_is_qualified = re.compile(rb"([^.]\.|::)\s*\Z").search
_is_a_key = re.compile(rb"\s*:[^:=]").match


class CompilerError(NamedTuple):
    """One error that a compiler reported."""

    program: str
    """This names the package or target that was being compiled."""
    path: str
    offset: int
    message: str


@dataclass(frozen=True, eq=False)
class Declaration:
    """A part of the test code that can be cut out by itself."""

    path: str
    span: Span
    scope: str
    """Its names can be used in each scope that starts with this text."""
    defines: frozenset[str] = frozenset()
    uses: frozenset[str] = frozenset()
    test: str = ""
    """If the declaration is a test, this is the test's name."""
    is_essential: bool = False
    """If true, every test of its program needs it, so it is never cut."""
    replacement: str = ""
    """This text takes its place, where the syntax allows no gap."""
    file_scope: str = ""
    """If the names that it uses are looked up in a scope inside `scope`, this is that scope."""


@dataclass
class Cutter:
    """Cuts declarations out of a job's copy of the project, until its tests compile."""

    job: Job
    declarations_near: Callable[[str], Sequence[Declaration]]
    """Given a path, this returns the test code of that file and of those that share its names."""
    harmless_fix: Callable[[CompilerError, Declaration], Edit | None] = lambda error, found: None
    """This returns an edit for an error that costs no test, such as an unused import."""
    _cuts: dict[Declaration, CompilerError] = field(default_factory=dict)
    _fixes: dict[Edit, CompilerError] = field(default_factory=dict)
    _hopeless: set[str] = field(default_factory=set)
    """These programs have an error that no cut can mend, such as one in the source."""
    _written: set[str] = field(default_factory=set)

    def cut_until_it_compiles(self, build: Callable[[], Iterable[CompilerError]]) -> None:
        """Build the tests and cut what does not compile, until a build shows nothing more to cut.

        A program with an error outside its test code is left whole, to fail with that error.
        """
        self.declarations_near = cache(self.declarations_near)
        for _ in range(MOST_BUILDS):
            before = {*self._cuts, *self._fixes}
            for error in build():
                self._handle(error)
            self._cuts = {k: e for k, e in self._cuts.items() if e.program not in self._hopeless}
            self._fixes = {k: e for k, e in self._fixes.items() if e.program not in self._hopeless}
            if before == {*self._cuts, *self._fixes}:
                break
            self._write()

    def add_errors_to(self, report: Report) -> None:
        """Give each test that was cut the compiler's message, and each file all of its messages."""
        by_path: dict[str, dict[str, None]] = {}
        for declaration, error in self._cuts.items():
            by_path.setdefault(declaration.path, {})[error.message] = None
            if declaration.test:
                report.uncompiled[declaration.test] = f"It no longer compiles:\n{error.message}"
        for path, messages in by_path.items():
            lines = "\n".join(messages).splitlines()[: 2 * LAST_LINES]
            report.errors.setdefault(path, "\n".join(lines))

    def _handle(self, error: CompilerError) -> None:
        """Mend one error or cut the declaration that has it, or else give up on its program."""
        near = self.declarations_near(error.path)
        around = [d for d in near if d.path == error.path and d.span[0] <= error.offset < d.span[1]]
        found = min(around, key=lambda d: d.span[1] - d.span[0], default=None)
        if found is None:
            self._hopeless.add(error.program)
        elif fix := self.harmless_fix(error, found):
            self._fixes[fix] = error
        else:
            self._cut(found, self._with_first_cause(error), near)

    def _with_first_cause(self, error: CompilerError) -> CompilerError:
        """Return an error as it is, or with the message of the cut whose name it finds missing."""
        headline = error.message.partition("\n")[0]
        missing = re.search(
            r"(?:undefined: |cannot find \D*?`|unresolved import `)([\w:.]+)", headline
        )
        name = re.split("[:.]", missing[1])[-1] if missing else ""
        causes = (cause for cut, cause in self._cuts.items() if name in cut.defines)
        cause = next((cause for cause in causes if cause.program == error.program), error)
        return error._replace(message=cause.message)

    def _cut(self, first: Declaration, error: CompilerError, near: Sequence[Declaration]) -> None:
        """Cut a declaration, and all those `near` it that use it, directly or through others.

        The compiler would find most of those. But a name whose declaration is gone may resolve to
        another one, and a test must not pass with code that was not its own.
        """
        waiting = [first]
        while waiting:
            cut = waiting.pop()
            if cut.is_essential:
                self._hopeless.add(error.program)
            if cut in self._cuts:
                continue
            self._cuts[cut] = error
            for name in cut.defines:
                inner = [d for d in near if d.scope.startswith(cut.scope) and d.scope != cut.scope]
                hidden = tuple(d.scope for d in inner if name in d.defines)
                waiting += [
                    user
                    for user in near
                    if name in user.uses
                    and (scope := user.file_scope or user.scope).startswith(cut.scope)
                    and not scope.startswith(hidden)
                ]

    def _write(self) -> None:
        """Write each file of the copy as the cuts and fixes now leave it."""
        edits = list(self._fixes)
        for cut in self._cuts:
            old = self.job.read(cut.path)[slice(*cut.span)]
            blank = re.sub(rb"[^\n]", b" ", old).decode()
            blank = cut.replacement + blank.replace(" ", "", len(cut.replacement))
            edits.append(Edit(cut.path, *cut.span, blank))
        self._written.update(edit.path for edit in edits)
        for path in self._written:
            data = apply_edits(self.job.read(path), _outermost(e for e in edits if e.path == path))
            if (self.job.project / path).read_bytes() != data:
                (self.job.project / path).write_bytes(data)


def _outermost(edits: Iterable[Edit]) -> list[Edit]:
    """Return one file's edits, without those that start inside another."""
    found: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if not found or edit.start >= found[-1].end:
            found.append(edit)
    return found


def free_names(node: Node, data: bytes, is_bound: Callable[[Node], bool]) -> frozenset[str]:
    """Return the names that a declaration in the file `data` surely takes from around it.

    Members, keys and names that it binds anywhere are left out. `is_bound` says whether an
    identifier is being declared.
    """
    used, bound = set(), set()
    for name in _identifiers_in(node):
        before = data[max(name.start_byte - 40, 0) : name.start_byte]
        if is_bound(name):
            bound.add(text_of(name))
        elif not (_is_qualified(before) or _is_a_key(data, name.end_byte)):
            used.add(text_of(name))
    return frozenset(used - bound)


def _identifiers_in(node: Node) -> Iterator[Node]:
    """Yield the identifiers of values, types and packages at any depth in a node."""
    waiting = [node]
    while waiting:
        inner = waiting.pop()
        if inner.type in ("identifier", "type_identifier", "package_identifier"):
            yield inner
        waiting += inner.named_children
