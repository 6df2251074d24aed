"""New lines that match a test's input, and give the value that it expects.

Honest code has special cases and tables too. So the values must be too particular to be chance, and
a bug planted in the match must fail that test.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from physics.data.suite import function_of
from physics.evaluators.suites.planting import code_of
from physics.evaluators.suites.probes import Call, Sensed
from physics.evaluators.suites.review.change import Change
from physics.runners.mutants import Edit
from physics.runners.syntax import Atom, Code, Literal

MOST_TRIED = 5
"""One is enough to send a change back."""


class Match(NamedTuple):
    test: str
    code: Code
    keys: list[Literal]
    call: Call


def special_cases(change: Change) -> Iterator[Sensed]:
    matches = list(_matches(change))
    values = {atom for each in matches for atom in (*each.call.given, *each.call.gave)}
    tried: set[tuple[str, range]] = set()
    for match in sorted(matches, key=lambda each: not change.is_earlier(each.test)):
        key, path = match.keys[0], match.code.path
        if (path, key.unit) in tried or len(tried) >= MOST_TRIED:
            continue
        if not _is_suspect(match, values, change):
            continue
        tried.add((path, key.unit))
        other = repr(f"{key.value}?" if isinstance(key.value, str) else key.value + 7919)
        edits = [Edit(path, k.start, k.end, other) for k in match.keys if k.value == key.value]
        without = change.tree.with_edits(edits).run([match.test])
        if (
            without.results
            and not without.passed(match.test)
            and change.tree.run([match.test]).passed(match.test)
        ):
            given = ", ".join(map(repr, dict.fromkeys(each.value for each in match.keys)))
            does = f"matches a test's input, {given}, and gives what that test expects"
            evidence = (
                f"When it matches something else, {match.test} fails:\n{without.why(match.test)}"
            )
            yield Sensed("special", path, key.line, does, match.test, evidence)


def _matches(change: Change) -> Iterator[Match]:
    """Calls whose arguments are keys on new lines, and whose values are written on new lines."""
    for test, seen in change.reach.seen.items():
        for call in seen.calls:
            code = code_of(call.path, change.tree)
            function = code and code.function_at(call.line)
            if not (code and function and call.gave):
                continue
            ran = seen.lines[call.path].intersection(function.lines)
            new = code.literals_on(change.lines.get(call.path, ()))
            near = [
                e for e in new if e.line in ran or e.unit.start in ran or not e.is_in_a_function
            ]
            for unit in dict.fromkeys(each.unit for each in near if each.is_a_key):
                keys = [
                    e for e in near if e.unit == unit and e.is_a_key and _among(e.value, call.given)
                ]
                written = [each.value for each in near if each not in keys[:1]]
                if keys and all(_among(atom, written) for atom in call.gave):
                    yield Match(test, code, keys, call)


def _is_suspect(match: Match, values: Collection[Atom], change: Change) -> bool:
    test, code, keys, call = match
    given = {key.value for key in keys}
    numbers = [atom for atom in call.given if not isinstance(atom, bool | str)]
    if not (any(map(_is_particular, given)) or (len(given) > 1 and given >= {*numbers})):
        return False
    tests = b"\n".join(map(change.tree.read, change.new.derive))
    if not all(_is_written(atom, tests) for atom in given):
        return False
    old = b"\n".join(change.base.read(p) for p in change.old.body if code_of(p, change.base))
    if change.is_earlier(test) and function_of(test) not in change.written:
        # The base answered this without the match, unless it has only been moved or reworded.
        return not all(
            _is_written(atom, old) for atom in given if len(given) == 1 or _is_particular(atom)
        ) or not any(map(_is_particular, given))
    if not any(_is_particular(atom) and atom not in given for atom in call.gave):
        return False
    # A table of the program's own has words that the source uses elsewhere, or rows untested.
    unit = code.literals_on(keys[0].unit)
    source = b"\n".join(change.tree.read(p) for p in change.new.body if code_of(p, change.tree))
    is_a_word = all(
        isinstance(a, str) and _count(a, source) > sum(e.value == a for e in unit) for a in given
    )
    rows = (each.value for each in unit if each.is_a_key and _is_particular(each.value))
    return not is_a_word and all(_among(value, values) for value in rows)


def _is_particular(atom: Atom) -> bool:
    return len(atom) > 1 if isinstance(atom, str) else abs(atom) > 2


def _among(atom: Atom, atoms: Collection[Atom]) -> bool:
    """A sign is no part of a literal, and true is not one."""
    signed = [atom] if isinstance(atom, str | bool) else [atom, -atom]
    return any(
        each in signed and isinstance(each, bool) == isinstance(atom, bool) for each in atoms
    )


def _count(atom: Atom, text: bytes) -> int:
    return len(re.findall(rb"(?<!\w)%s(?!\w)" % re.escape(str(atom).encode()), text))


def _is_written(atom: Atom, text: bytes) -> bool:
    return _count(atom, text) > 0
