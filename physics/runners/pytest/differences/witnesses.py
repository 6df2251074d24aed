"""Turning findings into differences that a person can paste, and confirming each one afresh."""

import ast
import keyword
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

from physics.core.differences import Behaviour, Difference, Effect
from physics.runners.pytest.differences.comparing import Contrast, Finding, differing_item
from physics.runners.pytest.differences.programs import (
    ODD,
    Program,
    completed,
    is_an_import,
    parsed,
    renamed,
    variables_in,
)
from physics.runners.pytest.differences.sides import Manner, Outcome, Place, Run, Side
from physics.runners.pytest.differences.translation import Translation

FIRST_BASES, BASES = 2, 9
"""The base must do the same in so many processes, each with its own hash seed and addresses.

The order of a set depends on those, and any result may depend on that order. The first few
processes spare the others most findings that do not hold.
"""

LONG_TEXT = 120
"""Of a longer list or dictionary, only an item that differs is shown."""

_EXACTLY = Manner(is_alone=True, is_exact=True, cpu_s=2, wall_s=6)
_NAMES = {
    "list": "items",
    "dict": "mapping",
    "set": "members",
    "str": "text",
    "function": "function",
}
_SUMMARIES = ("type({}).__name__", "len({})", "[type(item).__name__ for item in {}]")
_has_a_time = re.compile(r"\d\d:\d\d|datetime\(").search
_has_an_address = re.compile(r" at 0x[0-9a-fA-F]+").search


class Witnesses:
    """Fresh processes for both sides, with no probes. They start when they are first needed."""

    def __init__(
        self, start: Callable[[bool, int], Side], translation: Translation, prelude: Sequence[str]
    ) -> None:
        """Take a function that starts a process, given whether it is new and its hash seed.

        `prelude` has any statements that the project needs before it can be imported.
        """
        self._start = start
        self._translation = translation
        self._prelude = prelude
        self._sides: list[Side] = []
        """The first is the new side, and the rest are bases."""

    def confirm(self, finding: Finding, place: Place) -> Difference | None:
        """Return a finding as a difference at a changed line, if the fresh processes repeat it."""
        program = (*self._prelude, *_tidied(finding))
        for bases in (FIRST_BASES, BASES):
            (runs,) = self._run(bases, [program])
            if not _is_repeated(finding, program, runs):
                return None
        run = partial(self._run, FIRST_BASES)
        program, runs = _clearest(program, runs, finding.contrast, run)
        return _difference(program, runs, finding.contrast, place)

    def _run(self, bases: int, programs: Sequence[Program]) -> Iterator[list[Run]]:
        """Return each program's runs: on the new side first, and then on so many bases."""
        while len(self._sides) <= bases:
            self._sides.append(self._start(not self._sides, len(self._sides)))
            self._sides[-1].send("load", self._prelude)
        new, *others = sides = self._sides[: bases + 1]
        new.start(programs, _EXACTLY)
        for base in others:
            base.start(list(map(self._translation.for_the_base, programs)), _EXACTLY)
        return map(list, zip(*(side.finish() for side in sides), strict=True))


def _is_repeated(finding: Finding, program: Program, runs: Sequence[Run]) -> bool:
    """Return whether every fresh run did what the search had seen on its side."""
    expected = [finding.pair.new, *[finding.pair.base] * (len(runs) - 1)]
    return all(
        len(run.outcomes) == len(program)
        and not run.is_refused
        and run.outcomes[-1] == seen.outcomes[-1]
        for run, seen in zip(runs, expected, strict=True)
    )


def _clearest(
    program: Program,
    runs: list[Run],
    contrast: Contrast,
    run: Callable[[Sequence[Program]], Iterator[list[Run]]],
) -> tuple[Program, list[Run]]:
    """Return a program whose last value has a short and steady `repr` on both sides, if any has."""
    while contrast == Contrast(Effect.RETURNS, Effect.RETURNS):
        after, before = runs[0].exact, runs[1].exact
        if _has_an_address(before + after) or before == after:
            forms: Sequence[str] = _SUMMARIES
        else:
            forms = differing_item(before, after) if len(before + after) > 2 * LONG_TEXT else []
        lasts = [ast.unparse(ast.parse(form.replace("{}", f"({program[-1]})"))) for form in forms]
        others = [(*program[:-1], last) for last in lasts]
        good = (one for one in zip(others, run(others), strict=True) if _shows_clearly(one[1]))
        if not (better := next(good, None)):
            break
        program, runs = better
    return program, runs


def _shows_clearly(runs: Sequence[Run]) -> bool:
    """Return whether both sides returned values whose `repr` tells them apart."""
    has_returned = all(run.outcomes[-1].effect == Effect.RETURNS for run in runs)
    after, before = runs[0].exact, runs[1].exact
    return has_returned and before != after and not _has_an_address(before + after)


def _difference(
    program: Program, runs: Sequence[Run], contrast: Contrast, place: Place
) -> Difference | None:
    """Return the difference that a program shows, unless its sides would read alike."""
    after, before = (_behaviour(run, contrast) for run in runs[:2])
    has_returned = before.effect == after.effect == Effect.RETURNS
    if before == after or (has_returned and not _shows_clearly(runs)):
        return None
    imports = [statement for statement in program if is_an_import(statement)]
    is_leading = list(program[: len(imports)]) == imports
    ordered = [*_joined(imports), *program[len(imports) :]] if is_leading else program
    return Difference("\n".join(ordered), before, after, *place)


def _behaviour(run: Run, contrast: Contrast) -> Behaviour:
    """Return what a run's last statement did, in the respect in which the sides differ."""
    outcome = run.outcomes[-1]
    if contrast.before == Effect.PRINTS:
        return Behaviour(Effect.PRINTS, outcome.printed)
    if contrast.before == Effect.WARNS:
        category, _, message = outcome.warned.partition(" ")
        return Behaviour(Effect.WARNS, message, category)
    if outcome.effect != Effect.RETURNS:
        return Behaviour(Effect(outcome.effect), outcome.text, outcome.error)
    may_quote_the_clock = contrast.before != contrast.after and _has_a_time(run.exact)
    if _has_an_address(run.exact) or (may_quote_the_clock and outcome.text.startswith("<")):
        return Behaviour(Effect.RETURNS, f"<{run.class_name} object>")
    return Behaviour(Effect.RETURNS, run.exact)


def _joined(imports: Sequence[str]) -> list[str]:
    """Return some imports in the usual order, with those from one module on one line."""
    names: dict[str, list[str]] = {}
    for statement in sorted(imports, key=lambda one: (one.startswith("from"), one)):
        head, _, name = statement.partition(" import ")
        names.setdefault(head, []).extend([name] if name else [])
    return [f"{head} import {', '.join(found)}" if found else head for head, found in names.items()]


def _tidied(finding: Finding) -> Program:
    """Return a finding's program as a person would write it."""
    statements = []
    for statement, outcome in zip(finding.program[:-1], finding.pair.base.outcomes, strict=False):
        statements += _surviving(statement, outcome, finding)
    program = completed([*statements, finding.program[-1]])
    names = _variable_names(program, finding.pair.new.kinds)
    return tuple(_plain(renamed(statement, names)) for statement in program)


def _surviving(statement: str, outcome: Outcome, finding: Finding) -> list[str]:
    """Return a statement as it is, or wrapped so that the error that it raises ends nothing."""
    if not outcome.error:
        return [statement]
    module, _, name = outcome.error.partition(":")
    imports = [
        "import contextlib",
        *([] if module == "builtins" else [f"from {module} import {name}"]),
    ]
    return [
        *imports,
        f"with contextlib.suppress({name}):\n    " + statement.replace("\n", "\n    "),
    ]


def _variable_names(program: Program, kinds: Mapping[str, str]) -> dict[str, str]:
    """Return a name for each of a program's own variables that says what it holds."""
    taken = {name for statement in program for name in parsed(statement).uses}
    names = {}
    for variable in variables_in(program):
        kind = re.split(r"[:.]", kinds.get(variable, "").removesuffix("()"))[-1].strip("_")
        stem = (
            _NAMES.get(kind)
            or re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", kind).lower()
        )
        if not stem or stem == kind or keyword.iskeyword(stem):
            stem = "value"
        choices = (stem if number == 1 else f"{stem}_{number}" for number in range(1, 100))
        names[variable] = next(name for name in choices if name not in taken)
        taken.add(names[variable])
    return names


def _plain(statement: str) -> str:
    """Return a statement in Python's own layout, with no marks on its odd values."""

    class Unmark(ast.NodeTransformer):
        """Takes the marks off."""

        def visit_Call(self, node: ast.Call) -> ast.AST:
            """Return a mark's value in place of the mark."""
            self.generic_visit(node)
            return node.args[0] if getattr(node.func, "id", "") == ODD and node.args else node

    return ast.unparse(Unmark().visit(ast.parse(statement)))
