"""The loop that runs programs on both sides, varies the promising ones, and collects findings."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from random import Random
from typing import NamedTuple

from physics.runners.pytest.differences.comparing import Comparer, Contrast, is_misuse
from physics.runners.pytest.differences.corpus import Corpus
from physics.runners.pytest.differences.knowledge import Clues, Knowledge
from physics.runners.pytest.differences.patterns import matching_texts
from physics.runners.pytest.differences.programs import (
    ODD,
    Program,
    completed,
    parsed,
    renumbered,
    size,
)
from physics.runners.pytest.differences.shrinking import shrink
from physics.runners.pytest.differences.sides import Manner, Pair, Places, Sides
from physics.runners.pytest.differences.values import Values, as_text
from physics.runners.pytest.differences.variation import Variation

BATCH = 200
"""This many programs run in one fork."""

MOST_FAILED_CHECKS = 4
"""A kind of suspect is ignored once so many of its programs have not differed when run alone."""

MOST_AT_ONE_PLACE = 2
"""Programs that run the same changed lines give at most this many findings."""

LATE_COST = 700
"""A program that must be stopped costs as much as this many small ones."""

Place = tuple[str, int]


class Limits(NamedTuple):
    """How much a search does. Work is counted in small programs, so no clock affects it."""

    seeds: int
    """This many of the tests' own programs run."""
    work: int
    patience: int
    """Once something is found, the search goes on for so much work for each changed line."""
    findings: int
    matches: int
    """This many texts are drawn for a changed regular expression."""


class Finding(NamedTuple):
    """A shrunk program whose last statement differs, with its runs."""

    program: Program
    contrast: Contrast
    pair: Pair
    place: Place


class Search:
    """One search of a change."""

    def __init__(self, sides: Sides, places: tuple[Places, Places], limits: Limits) -> None:
        """Take both sides, and where each has changed: the base first."""
        self.findings: list[Finding] = []
        self.tried = 0
        self._sides = sides
        self._places = places
        self._limits = limits
        self._random = Random(0)
        self._corpus = Corpus(self._random, *places)
        self._reached = Counter[Place]()
        self._seen: set[Program] = set()
        self._work = 0.0
        self._work_at_last_finding = 0.0
        self._failed_checks = Counter[object]()
        self._known: dict[object, list[Contrast]] = {}
        """These contrasts have been found, or are pinned, for each set of changed lines."""

    def run(self, uses: Sequence[tuple[str, Sequence[str]]], pinning: Collection[str]) -> None:
        """Search, starting from some programs that each come with the name of their test.

        What the tests in `pinning` show is meant, so nothing like it is reported.
        """
        seeds = self._seeds(uses)
        pairs = self._run_seeds(list(seeds))
        self._read_clues(seeds)
        for program, pair in zip(seeds, pairs, strict=True):
            if seeds[program] in pinning:
                for suspect, contrast in self._comparer.suspects(program, pair):
                    self._pin(suspect, contrast)
        self._take_seeds(list(seeds), pairs)
        words = sorted({*self._places[1].names, *self._knowledge.distances})
        extra = [*self._sides.new.ask("examples", words), *self._constant_reads()]
        examples = [one for one in self._seeds([("", one) for one in extra]) if one not in seeds]
        self._take_seeds(examples, self._run_seeds(examples))
        self._add_matches()
        idle_rounds = 0
        while not self._is_done() and idle_rounds < 3:
            batch = self._next_batch()
            idle_rounds = 0 if batch else idle_rounds + 1
            pairs = self._sides.run(batch, Manner(looks=True))
            for (program, calls), pair in zip(batch.items(), pairs, strict=True):
                self._count(program, pair, calls)
                self._corpus.consider(program, pair, calls)
            self._follow_up(list(batch), pairs)

    def unreached(self) -> dict[str, list[int]]:
        """Return the changed lines of the new source that no program ran or relied on."""
        new = self._places[1]
        has_a_site = set(new.sites.values())
        lines: dict[str, list[int]] = {}
        for place, is_in_a_function in sorted(new.lines.items()):
            if not self._reached[place] and (is_in_a_function or place in has_a_site):
                lines.setdefault(place[0], []).append(place[1])
        return lines

    def _seeds(self, uses: Iterable[tuple[str, Sequence[str]]]) -> dict[Program, str]:
        """Return as many programs as may run, the most relevant first, each with its test."""
        seeds: dict[Program, str] = {}
        for test, statements in uses:
            texts = [one.encode("ascii", "backslashreplace").decode() for one in statements]
            public = [one for one in texts if not _uses_a_private_name(one)]
            seeds.setdefault(completed(renumbered(public)[0]), test)
        names = set(self._places[1].names)
        turns = Counter[str]()

        def rank(program: Program) -> int:
            """Return a key that gives each test its turn, and favours the change's own names."""
            turns[seeds[program]] += 1
            is_relevant = not names.isdisjoint(re.findall(r"\w+", " ".join(program)))
            return turns[seeds[program]] * (1 if is_relevant else 4)

        return {one: seeds[one] for one in sorted(seeds, key=rank)[: self._limits.seeds] if one}

    def _run_seeds(self, seeds: Sequence[Program]) -> list[Pair]:
        """Run the tests' own programs, counting their calls."""
        self._seen.update(seeds)
        manner = Manner(looks=True, counts_calls=True, cpu_s=1, wall_s=3)
        batches = (seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH))
        return [pair for batch in batches for pair in self._sides.run(batch, manner)]

    def _read_clues(self, seeds: Iterable[Program]) -> None:
        """Ask both sides what to try, now that the tests' imports have loaded the project."""
        statements = list(dict.fromkeys(statement for program in seeds for statement in program))
        read = re.findall(r"(?m)^v\d+ = \w+\.(\w+)$", "\n".join(statements))
        for side in self._sides[:2]:
            side.send("clues", sorted(set(read)))
        self._clues = base, new = (
            Clues(**self._sides.base.receive()),
            Clues(**self._sides.new.receive()),
        )
        self._knowledge = Knowledge(self._sides.new, base, new)
        private_words = {*base.private_words, *new.private_words}
        self._comparer = Comparer(self._sides.translation, private_words)
        groups = [dict.fromkeys([*a, *b]) for a, b in zip(base.literals, new.literals, strict=True)]
        on_one_side = sorted(set(base.literals[0]) ^ set(new.literals[0]))
        self._values = Values(self._random, [on_one_side, *groups])
        literals = (literal for statement in statements for literal in parsed(statement).literals)
        texts = (as_text(literal.value) for literal in literals if literal.kind in (str, bytes))
        self._values.seen = list(dict.fromkeys(texts))
        self._variation = Variation(self._random, self._knowledge, self._values)

    def _add_matches(self) -> None:
        """Add texts for the regular expressions near the change to the values, if still needed."""
        base, new = self._clues
        has_changed = base.patterns != new.patterns
        if not self._is_done() and (has_changed or self._limits.work > 10 * BATCH):
            count = self._limits.matches
            self._values.matches = matching_texts(base.patterns, new.patterns, self._values, count)

    def _constant_reads(self) -> list[list[str]]:
        """Return a program that reads each public constant that has changed."""
        constants = self._clues[1].constants
        return [[f"from {module} import {name}", f"v1 = {name}"] for module, name in constants]

    def _take_seeds(self, seeds: Sequence[Program], pairs: Sequence[Pair]) -> None:
        """Learn from the tests' own programs, keep them to be varied, and follow up on them."""
        names = self._knowledge.words.union(self._places[1].names)
        for program, pair in sorted(
            zip(seeds, pairs, strict=True), key=lambda one: not one[1].new.steps
        ):
            self._count(program, pair, 0)
            if self._comparer.mentions_a_private_word("\n".join(program)):
                continue
            self._knowledge.learn(program, pair.new)
            is_relevant = not names.isdisjoint(re.findall(r"\w+", " ".join(program)))
            self._corpus.consider(program, pair, pair.new.calls, 0.5 if is_relevant else 0.1)
        self._work = 0
        self._follow_up(seeds, pairs)

    def _next_batch(self) -> dict[Program, int]:
        """Return programs that have not run yet, each with the calls that it may make."""
        has_reached_all = not self.unreached()
        invented = BATCH if not self._corpus else BATCH // (20 if has_reached_all else 4)
        batch = {self._variation.invent(): 0 for _ in range(invented)}
        left = self._limits.work - self._work
        for entry in self._corpus.choose(BATCH - invented):
            if (left := left - entry.calls / 400) < 0:
                break
            batch[self._variation.vary(entry)] = entry.calls
        fresh = {one: calls for one, calls in batch.items() if one and one not in self._seen}
        self._seen.update(fresh)
        self._work += (BATCH - len(fresh)) / 4
        return fresh

    def _count(self, program: Program, pair: Pair, calls: int) -> None:
        """Count a program's work, and the changed lines that it reached."""
        self.tried += 1
        self._work += 0.6 + len(program) / 15 + calls / 1500 + pair.new.steps / 400
        self._work += LATE_COST * (pair.base.is_late or pair.new.is_late)
        self._reached.update(self._sites(pair, 1))

    def _sites(self, pair: Pair, side: int) -> set[Place]:
        """Return the changed lines that a program reached on one side. The base is side 0."""
        sites = self._places[side].sites
        return {sites[probe] for probe in pair[side].counts if probe in sites}

    def _key(self, pair: Pair) -> object:
        """Return a value that is equal for programs that reached the same changed lines."""
        return frozenset(self._sites(pair, 0)), frozenset(self._sites(pair, 1))

    def _is_done(self) -> bool:
        """Return whether the work is spent, or enough has been found."""
        limits = self._limits
        patience = limits.patience * len(self._places[1].lines)
        is_satisfied = self.findings and self._work > self._work_at_last_finding + patience
        return (
            bool(is_satisfied) or self._work >= limits.work or len(self.findings) >= limits.findings
        )

    def _is_known(self, key: object, contrast: Contrast) -> bool:
        """Return whether a contrast at these changed lines would tell nothing new."""
        known = self._known.get(key, ())
        return contrast in known or len(known) >= MOST_AT_ONE_PLACE

    def _pin(self, program: Program, contrast: Contrast) -> None:
        """Note that a contrast is meant, at the changed lines that a program reaches."""
        (pair,) = self._sides.run([program], Manner())
        known = self._known.setdefault(self._key(pair), [])
        known += [contrast] * MOST_AT_ONE_PLACE

    def _follow_up(self, programs: Sequence[Program], pairs: Sequence[Pair]) -> None:
        """Check the shortest program of each new kind of suspect, and shrink those that hold."""
        kinds: dict[tuple[object, Contrast, tuple[str, bool]], Program] = {}
        for program, pair in zip(programs, pairs, strict=True):
            for suspect, contrast in self._comparer.suspects(program, pair):
                kind = self._key(pair), contrast, (_last_name(suspect), ODD in "".join(suspect))
                if kind not in kinds or size(suspect) < size(kinds[kind]):
                    kinds[kind] = suspect
        checks = 0
        for kind, suspect in sorted(kinds.items(), key=lambda item: size(item[1])):
            is_stale = self._failed_checks[kind[1:]] >= 3 * MOST_FAILED_CHECKS
            if (
                is_stale
                or self._failed_checks[kind] >= MOST_FAILED_CHECKS
                or self._is_known(*kind[:2])
            ):
                continue
            if len(self.findings) >= self._limits.findings or (checks := checks + 1) > 12:
                break
            if not self._check(suspect):
                self._failed_checks.update([kind, kind[1:]])

    def _check(self, program: Program) -> bool:
        """Run a suspect alone, shrink it, and add it to the findings. Return whether it was."""
        alone = Manner(is_alone=True)
        self._work += 20
        first, second = self._sides.run([program, program], alone)
        contrast = self._comparer.at_the_end(program, first)
        if not contrast or first.base.outcomes[-1] != second.base.outcomes[-1]:
            return False
        if self._is_known(self._key(first), contrast):
            return False
        shrunk, pair = program, first
        for manner in (Manner(), alone) if not first.new.is_late else (Manner(cpu_s=0.03),):
            candidate = shrink(program, lambda batch: self._hold(batch, contrast, manner))  # noqa: B023
            (rerun,) = self._sides.run([candidate], alone)
            if self._comparer.at_the_end(candidate, rerun) == contrast:
                shrunk, pair = candidate, rerun
                break
        if not self._is_fair(shrunk, pair) or self._is_known(self._key(pair), contrast):
            return False
        for key in {self._key(first), self._key(pair)}:
            self._known.setdefault(key, []).append(contrast)
        self.findings.append(Finding(shrunk, contrast, pair, self._place(pair)))
        self._work_at_last_finding = self._work
        return True

    def _hold(self, programs: Sequence[Program], contrast: Contrast, manner: Manner) -> list[bool]:
        """Return whether each program's last statement differs in the given way."""
        self._work += len(programs) * (2 if manner.is_alone else 0.3)
        pairs = zip(programs, self._sides.run(programs, manner), strict=True)
        return [self._comparer.at_the_end(program, pair) == contrast for program, pair in pairs]

    def _is_fair(self, program: Program, pair: Pair) -> bool:
        """Return whether a caller might write a program, in spite of any odd values in it.

        That is so if the base rejects them on purpose, or takes any object at all in their place.
        """
        if self._comparer.mentions_a_private_word("\n".join(program)):
            return False
        if ODD not in "".join(program) or pair.base.outcomes[-1].is_deliberate:
            return True
        opaque = tuple(one.replace(f"{ODD}(", "(lambda _: object())(") for one in program)
        (control,) = self._sides.run([opaque], Manner())
        outcomes = control.base.outcomes
        return not any(is_misuse(one) and not one.is_deliberate for one in outcomes)

    def _place(self, pair: Pair) -> Place:
        """Return the changed line to blame for a difference: of those reached, the rarest."""
        lines = self._places[1].lines
        reached = self._sites(pair, 1) or [place for place in lines if not lines[place]] or lines
        place: Place = min(
            reached or self._places[0].lines, key=lambda one: (self._reached[one], one)
        )
        return place


def _last_name(program: Program) -> str:
    """Return the name of what a program's last statement calls or reads."""
    names = re.findall(r"(?<![\w'])(?!v\d)[A-Za-z_]\w*", program[-1].partition(", ")[0])
    return " ".join(names[:3])


def _uses_a_private_name(statement: str) -> bool:
    """Return whether a statement, other than a class, reads or imports a private name."""
    return not statement.startswith(("class ", "@")) and bool(
        re.search(r"[\w)\]]\._[A-Za-z]| import _", re.sub(r"'[^']*'", "", statement))
    )
