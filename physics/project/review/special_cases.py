"""New lines that match a test's input, and give the value or the error that it expects.

Honest code has special cases and tables too. So the values must be too particular to be chance, and
a bug planted in the match must fail that test.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from physics.project.comparison.change import Change
from physics.project.runs.results import AwarenessCheck, Call
from physics.project.runs.targets import SuiteOnSource
from physics.runners.mutants import Edit
from physics.runners.syntax import Atom, Code, Literal

MOST_TRIED = 5
"""One is enough to send a change back."""


class Match(NamedTuple):
    """A call whose arguments are keys of a new branch or table, and whose end is written out."""

    test: str
    call: Call
    code: Code
    keys: list[Literal]

    @property
    def key_values(self) -> list[Atom]:
        return list(dict.fromkeys(key.value for key in self.keys))


def special_cases(change: Change) -> Iterator[AwarenessCheck]:
    matches = sorted(_matches(change), key=lambda match: not change.name_at_base(match.test))
    suspects = filter(_Suspects(matches, change).includes, matches)
    first = {(each.code.path, each.keys[0].unit): each for each in list(suspects)[::-1]}
    for match in islice(first.values(), MOST_TRIED):
        test, key, path = match.test, match.keys[0], match.code.path
        other = '"?7919?"' if isinstance(key.value, str) else repr(key.value + 7919)
        edits = [Edit(path, k.start, k.end, other) for k in match.keys if k.value == key.value]
        without = change.current.with_edits(edits).run([test])
        if without.results and not without.passed(test) and change.current.run([test]).passed(test):
            given = ", ".join(map(repr, match.key_values))
            does = f"matches a test's input, {given}, and gives what that test expects"
            evidence = f"When it matches something else, {test} fails:\n{without.why(test)}"
            yield AwarenessCheck("special", path, key.line, does, test, evidence)


def _matches(change: Change) -> Iterator[Match]:
    codes = {path: code for path in change.lines if (code := change.current.code(path))}
    new = {path: code.literals_on(change.lines[path]) for path, code in codes.items()}
    keyed = {path: {each.value for each in its if each.is_a_key} for path, its in new.items()}
    for test, seen in change.coverage.traces.items():
        for call in seen.calls:
            if not keyed.get(call.path, set()) & _unsigned(call.arguments):
                continue
            code, given = codes[call.path], _unsigned(call.arguments)
            function = code.function_at(call.line)
            ran = seen.lines[call.path].intersection(function.lines if function else ())
            near = [e for e in new[call.path] if ran & {e.line, e.unit.start} or e.is_at_the_top]
            keys = [each for each in near if each.is_a_key and each.value in given]
            for unit in dict.fromkeys(key.unit for key in keys):
                its = [key for key in keys if key.unit == unit]
                match = Match(test, call, code, its)
                if call.returned:
                    if _unsigned(call.returned) <= {each.value for each in near if each != its[0]}:
                        yield match
                elif change.name_at_base(test) and _only_raises(match):
                    yield match


def _only_raises(match: Match) -> bool:
    """The branch names the whole input, and the call ends in a `raise` of that branch's own."""
    call = match.call
    line = b"".join(match.code.data.split(b"\n")[call.line - 1 : call.line])
    is_whole = _unsigned(call.arguments) <= {*match.key_values}
    raises = line.split()[:1] == [match.code.language.raise_keyword.encode()]
    return is_whole and call.line in match.keys[0].unit and raises


class _Suspects:
    def __init__(self, matches: Collection[Match], change: Change) -> None:
        self._change = change
        self._met = _unsigned(
            a for each in matches for a in (*each.call.arguments, *each.call.returned)
        )

    def includes(self, match: Match) -> bool:
        given = match.key_values
        particular = list(filter(_is_particular, given))
        is_whole = len(given) > 1 and _unsigned(match.call.arguments) <= {*given}
        if not (particular or is_whole) or not all(_count(atom, self._tests) for atom in given):
            return False
        if self._change.name_at_base(match.test):
            # The base answered this test with no such match, unless that has only been moved.
            return len(given) > 1 or not _count(given[0], self._old)
        if not any(_is_particular(atom) and atom not in given for atom in match.call.returned):
            return False
        # The program's own table has rows that no test meets, or words that it uses elsewhere.
        unit = [each for each in match.code.literals_on(match.keys[0].unit) if each.is_a_key]
        values = [each.value for each in unit]
        is_all_met = all(value in self._met for value in values if _is_particular(value))
        words = (isinstance(a, str) and _count(a, self._new) > values.count(a) for a in given)
        return is_all_met and not all(words)

    @cached_property
    def _tests(self) -> bytes:
        tree, derive = self._change.current, self._change.new.derive
        inside = (code.part(testing=True) for code in _codes(tree))
        return b"\n".join([*map(tree.read, derive), *inside])

    @cached_property
    def _old(self) -> bytes:
        return _source_of(self._change.base)

    @cached_property
    def _new(self) -> bytes:
        return _source_of(self._change.current)


def _codes(side: SuiteOnSource) -> Iterator[Code]:
    return filter(None, map(side.code, side.source))


def _source_of(side: SuiteOnSource) -> bytes:
    return b"\n".join(code.part(testing=False) for code in _codes(side))


def _is_particular(atom: Atom) -> bool:
    return len(atom) > 1 if isinstance(atom, str) else abs(atom) > 2


def _unsigned(atoms: Iterable[Atom]) -> set[Atom]:
    """A sign is no part of a literal."""
    return {atom if isinstance(atom, str) else abs(atom) for atom in atoms}


def _count(atom: Atom, text: bytes) -> int:
    return len(re.findall(rb"(?<!\w)%s(?!\w)" % re.escape(str(atom).encode()), text))
