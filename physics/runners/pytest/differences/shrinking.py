"""Making a program as short and plain as it can be while its last statement still differs."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from physics.runners.pytest.differences.programs import (
    ODD,
    Literal,
    Program,
    needed_for,
    parsed,
    renamed,
    size,
    split,
)
from physics.runners.pytest.differences.values import as_text, display, spell_text

MOST_ROUNDS, MOST_CANDIDATES = 30, 60

_Items = TypeVar("_Items", str, list[str])

LONGEST_LINE = 88
"""A variable is written out in place only if the statement is then no longer than this."""


def shrink(program: Program, holds: Callable[[Sequence[Program]], Sequence[bool]]) -> Program:
    """Return the smallest program that was found for which `holds` is true.

    `holds` is asked about many programs at once, since that is quicker than asking about each.
    """
    tried = {program}
    for _ in range(MOST_ROUNDS):
        candidates = dict.fromkeys(map(_without_unused_imports, _smaller(program)))
        smaller = [one for one in candidates if one not in tried and size(one) < size(program)]
        if not (batch := sorted(smaller, key=size)[:MOST_CANDIDATES]):
            break
        results = holds(batch)
        good = [one for one, has_held in zip(batch, results, strict=True) if has_held]
        tried.update(one for one in batch if one not in good)
        if good:
            merged = _merged(program, good)
            program = merged if merged != good[0] and holds([merged])[0] else good[0]
    return program


def _merged(program: Program, good: Sequence[Program]) -> Program:
    """Return the smallest of some programs, less each statement that another does without."""
    shorter = [one for one in good if set(one) < set(program)]
    kept = [one for one in good[0] if one not in program or all(one in other for other in shorter)]
    return (*kept[:-1], good[0][-1])


def _without_unused_imports(program: Program) -> Program:
    """Return a program less the imports of names that it does not use."""
    used = {name for statement in program for name in parsed(statement).uses}
    return tuple(
        statement
        for statement in program
        if not re.match(r"import |from \S+ import \w", statement)
        or statement == program[-1]
        or used.intersection(parsed(statement).defines)
    )


def _smaller(program: Program) -> Iterator[Program]:
    """Yield programs that each differ from one by a single simplification."""
    *body, last = program
    yield program
    for with_state in (False, True):
        yield (*needed_for(parsed(last).uses, body, with_state=with_state), last)
    for number, statement in enumerate(program):
        before, after = program[:number], program[number + 1 :]
        if after:
            yield from _without(before, statement, after)
        for simpler in _simpler(statement):
            yield (*before, simpler, *after)
    if "event_loop" in (text := "\0".join(program)):
        direct = text.replace("event_loop.run_until_complete", "asyncio.run").split("\0")
        yield tuple(statement for statement in direct if "event_loop" not in statement)


def _without(before: Program, statement: str, after: Program) -> Iterator[Program]:
    """Yield programs that do without one statement, or without its variable."""
    variable, expression = split(statement)
    users = [one for one in after if parsed(one).uses.intersection(parsed(statement).defines)]
    if not users:
        yield (*before, *after)
        if variable:
            yield (*before, expression, *after)
    elif re.fullmatch(r"v\d+", variable):
        is_an_atom = re.fullmatch(r"[\w.]*(\(.*\)|\[.*\]|\{.*\})?|'.*'", expression)
        inline = tuple(
            renamed(one, {variable: expression if is_an_atom else f"({expression})"})
            for one in after
        )
        if len(users) == 1 and all(len(one) <= LONGEST_LINE for one in set(inline) - set(after)):
            yield (*before, *inline)
        for name in sorted(parsed(statement).uses):
            yield (*before, *(renamed(one, {variable: name}) for one in after))


def _simpler(statement: str) -> Iterator[str]:
    """Yield a statement with one argument less, one literal simpler, or one line less."""
    parts = parsed(statement)
    for call in parts.calls:
        arguments = call.texts(statement)
        if call.owner == ODD:
            continue
        if call.member == "islice" or call.owner in ("iter", "str"):
            yield from (call.span.replace(statement, text) for _, text in arguments[:1])
        if statement[: call.span.start].endswith(("(", "=", ", ")):  # It is another's argument.
            yield from (call.span.replace(statement, text) for text in ("0", "''", "False"))
        for number in range(len(arguments)):
            yield call.rewritten(statement, arguments[:number] + arguments[number + 1 :])
    for literal in parts.literals:
        yield from (literal.span.replace(statement, text) for text in _simpler_literals(literal))
    lines = statement.split("\n")
    for number in range(len(lines)) if len(lines) > 2 else ():
        end, depth = number + 1, _indent(lines[number])
        while end < len(lines) and (not lines[end] or _indent(lines[end]) > depth):
            end += 1
        if parsed(shorter := "\n".join(lines[:number] + lines[end:])).is_valid:
            yield shorter


def _indent(line: str) -> int:
    """Return the number of spaces at the start of a line."""
    return len(line) - len(line.lstrip())


def _simpler_literals(literal: Literal) -> Iterator[str]:
    """Yield shorter literals of the same type."""
    kind, value = literal.kind, literal.value
    if kind in (int, float) and abs(value) < 1e300:
        yield from (repr(kind(one)) for one in (0, 1, 2, -1, 10, value // 10, round(value, 1)))
    elif kind in (str, bytes):
        text = as_text(value)
        for shorter in ["a", *_cuts(text), re.sub(r"([A-Za-z])[A-Za-z]+", r"\1", text)]:
            yield spell_text(shorter, kind)
    elif kind in (list, tuple, set, dict):
        yield from (display(kind, items) for items in _cuts(value))


def _cuts(items: _Items) -> Iterator[_Items]:
    """Yield a sequence with all of it, a half, a quarter and so on left out."""
    length = len(items)
    while length and len(items) // length <= 16:
        yield from (
            items[:start] + items[start + length :] for start in range(0, len(items), length)
        )
        length //= 2
