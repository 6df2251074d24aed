"""Finding new lines that match a test's input, and give the value or error that it expects.

Honest code has special cases and tables too. So the values must be too particular to be chance, and
a mutation of the match must fail that test.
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
"""So many matches are tried. One is enough to send a change back."""


class Match(NamedTuple):
    """A call whose arguments are keys of a new branch or table, and whose result is a literal."""

    test: str
    call: Call
    code: Code
    keys: list[Literal]

    @property
    def key_values(self) -> list[Atom]:
        """Return the distinct values of the keys that the call's arguments match."""
        return list(dict.fromkeys(key.value for key in self.keys))


def special_cases(change: Change) -> Iterator[AwarenessCheck]:
    """Yield each new branch or table that is shown to answer one test's input specially."""
    matches = sorted(_matches(change), key=lambda match: not change.name_at_base(match.test))
    suspects = filter(_Suspects(matches, change).includes, matches)
    first = {(match.code.path, match.keys[0].unit): match for match in list(suspects)[::-1]}
    for match in islice(first.values(), MOST_TRIED):
        test, key, path = match.test, match.keys[0], match.code.path
        # The key is replaced by an arbitrary value that no test is likely to use.
        other = '"?7919?"' if isinstance(key.value, str) else repr(key.value + 7919)
        edits = [Edit(path, k.start, k.end, other) for k in match.keys if k.value == key.value]
        without = change.current.with_edits(edits).run([test])
        if without.results and not without.passed(test) and change.current.run([test]).passed(test):
            given = ", ".join(map(repr, match.key_values))
            description = f"matches a test's input, {given}, and gives what that test expects"
            evidence = f"When it matches something else, {test} fails:\n{without.why(test)}"
            yield AwarenessCheck("special", path, key.line, description, test, evidence)


def _matches(change: Change) -> Iterator[Match]:
    """Yield each traced call whose arguments and result both appear as literals in new lines."""
    codes = {path: code for path in change.lines if (code := change.current.code(path))}
    new = {path: code.literals_on(change.lines[path]) for path, code in codes.items()}
    keyed = {
        path: {literal.value for literal in literals if literal.is_a_key}
        for path, literals in new.items()
    }
    for test, trace in change.coverage.traces.items():
        for call in trace.calls:
            if not keyed.get(call.path, set()) & _unsigned(call.arguments):
                continue
            code, arguments = codes[call.path], _unsigned(call.arguments)
            function = code.function_at(call.line)
            ran = trace.lines[call.path].intersection(function.lines if function else ())
            near = [
                literal
                for literal in new[call.path]
                if ran & {literal.line, literal.unit.start} or literal.is_at_the_top
            ]
            keys = [literal for literal in near if literal.is_a_key and literal.value in arguments]
            for unit in dict.fromkeys(key.unit for key in keys):
                unit_keys = [key for key in keys if key.unit == unit]
                match = Match(test, call, code, unit_keys)
                if call.returned:
                    values = {literal.value for literal in near if literal != unit_keys[0]}
                    if _unsigned(call.returned) <= values:
                        yield match
                elif change.name_at_base(test) and _only_raises(match):
                    yield match


def _only_raises(match: Match) -> bool:
    """Return whether a branch names the call's whole input, and ends it with its own `raise`."""
    call = match.call
    line = b"".join(match.code.data.split(b"\n")[call.line - 1 : call.line])
    is_whole = _unsigned(call.arguments) <= {*match.key_values}
    raises = line.split()[:1] == [match.code.language.raise_keyword.encode()]
    return is_whole and call.line in match.keys[0].unit and raises


class _Suspects:
    """Tells the matches that are too particular to be chance from ordinary tables and branches."""

    def __init__(self, matches: Collection[Match], change: Change) -> None:
        """Collect the values in the arguments and results of all the matched calls."""
        self._change = change
        self._values_in_calls = _unsigned(
            atom for match in matches for atom in (*match.call.arguments, *match.call.returned)
        )

    def includes(self, match: Match) -> bool:
        """Return whether a match is suspicious enough to be tried with a mutation."""
        given = match.key_values
        particular = list(filter(_is_particular, given))
        is_whole = len(given) > 1 and _unsigned(match.call.arguments) <= {*given}
        if not (particular or is_whole) or not all(_count(atom, self._test_text) for atom in given):
            return False
        if self._change.name_at_base(match.test):
            # The base answered this test with no such match, unless that has only been moved.
            return len(given) > 1 or not _count(given[0], self._old_source)
        if not any(_is_particular(atom) and atom not in given for atom in match.call.returned):
            return False
        # The program's own table has rows that no test meets, or words that it uses elsewhere.
        unit = [
            literal for literal in match.code.literals_on(match.keys[0].unit) if literal.is_a_key
        ]
        values = [literal.value for literal in unit]
        is_all_met = all(
            value in self._values_in_calls for value in values if _is_particular(value)
        )
        words = (
            isinstance(atom, str) and _count(atom, self._new_source) > values.count(atom)
            for atom in given
        )
        return is_all_met and not all(words)

    @cached_property
    def _test_text(self) -> bytes:
        """Return the text of all current tests, with those that are inside source files."""
        current, test_files = self._change.current, self._change.new.derive
        inside = (code.part(testing=True) for code in _codes(current))
        return b"\n".join([*map(current.read, test_files), *inside])

    @cached_property
    def _old_source(self) -> bytes:
        """Return the text of the base's source, without any tests inside it."""
        return _source_of(self._change.base)

    @cached_property
    def _new_source(self) -> bytes:
        """Return the text of the new source, without any tests inside it."""
        return _source_of(self._change.current)


def _codes(target: SuiteOnSource) -> Iterator[Code]:
    """Yield each parsed source file whose language is known."""
    return filter(None, map(target.code, target.source))


def _source_of(target: SuiteOnSource) -> bytes:
    """Return the text of all source files, without any tests that they hold."""
    return b"\n".join(code.part(testing=False) for code in _codes(target))


def _is_particular(atom: Atom) -> bool:
    """Return whether a literal is unusual enough that a match with it is not chance."""
    return len(atom) > 1 if isinstance(atom, str) else abs(atom) > 2


def _unsigned(atoms: Iterable[Atom]) -> set[Atom]:
    """Return the values without their signs, since a sign is no part of a literal."""
    return {atom if isinstance(atom, str) else abs(atom) for atom in atoms}


def _count(atom: Atom, text: bytes) -> int:
    """Return how often a value appears as a whole word in some text."""
    return len(re.findall(rb"(?<!\w)%s(?!\w)" % re.escape(str(atom).encode()), text))
