"""The loop that runs programs on both sides of a change, and varies the promising ones."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

from physics.core.differences import Difference
from physics.runners.pytest.differences.comparing import Comparer, Finding
from physics.runners.pytest.differences.corpus import Corpus, Origin
from physics.runners.pytest.differences.findings import Findings
from physics.runners.pytest.differences.knowledge import Clues, Knowledge, values_for
from physics.runners.pytest.differences.patterns import matching_texts
from physics.runners.pytest.differences.programs import Program, mentions, size
from physics.runners.pytest.differences.seeds import chosen_seeds, cores
from physics.runners.pytest.differences.sides import Manner, Pair, Place, Sides
from physics.runners.pytest.differences.variation import Variation
from physics.runners.pytest.differences.witnesses import Witnesses

MOST_WORK = 300
"""A slow program, or one that a timer must stop, counts for as much work as so many small ones."""

MANY_STEPS = 50_000
"""A program that was stopped after passing so many probes has taken only a tenth as long."""

COUNTED, CALLS_PER_WORK = 12, 2000
"""One program in so many has its calls counted, and so many count as much as a small program."""

SEEDS_AT_ONCE = 8
"""The work of the tests' own programs is added up after so many."""

MOST_IDLE_ROUNDS = 3
"""The search ends once so many batches in a row have had no new program."""


class Limits(NamedTuple):
    """How much a search does. Work is counted in small programs, so that no clock affects it."""

    tests: int
    """This many tests are recorded."""
    seeds: int
    """This many of their programs run."""
    seed_work: int
    """No more of those start once they have taken this much work."""
    work: int
    batch: int
    """This many varied programs run in one fork."""
    patience: int
    """After a finding, the search goes on for so much work for each changed line."""
    findings: int
    matches: int
    """This many texts are drawn for a changed regular expression, and a third for another."""


class Search:
    """One search of a change, which starts by running the tests' own programs."""

    def __init__(
        self,
        sides: Sides,
        witnesses: Witnesses,
        limits: Limits,
        uses: Iterable[tuple[str, Sequence[str]]],
        texts: Sequence[str],
    ) -> None:
        """Run some recorded programs, each given with its test, and read the clues of both sides.

        The clues come second, since the programs' imports are what loads the project. `texts`
        are more strings of the tests, which no program has.
        """
        self.tried = self.refused = 0
        self._sides = sides
        self._witnesses = witnesses
        self._limits = limits
        self._places = places = sides.new.places
        self._random = Random(0)
        self._corpus = Corpus(self._random, sides.base.places, places)
        self._reached = Counter[Place]()
        self._seen: set[Program] = set()
        self._work = self._work_at_last_finding = self._seed_work = 0.0
        self._seeds = chosen_seeds(uses, set(places.names), limits.seeds)
        sides.new.load(self._seeds)
        sides.base.load(map(sides.translation.for_the_base, self._seeds))
        self._reached.update(sides.new.reached_on_load())
        in_functions = [*sides.base.places.lines.values(), *places.lines.values()]
        self._manner = Manner(
            looks=True, looks_from_afar=bool(self._reached) or not all(in_functions)
        )
        self._seed_runs = self._run_seeds(self._seeds)
        statements = list(dict.fromkeys(one for program in self._seeds for one in program))
        self._clues = base, new = self._ask_for_clues(statements)
        self._knowledge = Knowledge(sides, base, new)
        one_sided = set(base.private_names) ^ set(new.private_names)
        self._comparer = Comparer(
            sides.translation, one_sided, [*base.changed_private_names, *new.changed_private_names]
        )
        self._findings = Findings(
            sides, self._comparer, self._knowledge, self._confirm, limits.findings
        )
        self._values = values_for(self._random, base, new, statements, texts)
        self._variation = Variation(self._random, self._knowledge, self._values)

    def run(self, pinning: Collection[str]) -> list[Difference]:
        """Search, and return the differences. What the tests in `pinning` show is left out."""
        for program, pair in self._seed_runs.items():
            if self._seeds[program] in pinning:
                self._findings.pin(program, pair)
        shorter = (core for one, pair in self._seed_runs.items() for core in cores(one, pair.new))
        more = [
            *sorted(dict.fromkeys(shorter), key=size)[: self._limits.seeds // 4],
            *self._examples(),
        ]
        self._take_seeds(self._seed_runs | self._run_seeds(more, are_all_near=True))
        if not self._is_done():
            self._values.matches = self._matches()
            self._vary()
        return self._findings.found

    def unreached(self) -> dict[str, list[int]]:
        """Return the changed lines of the new source that no program ran or relied on."""
        has_a_site = set(self._places.sites.values())
        lines: dict[str, list[int]] = {}
        for place, is_in_a_function in sorted(self._places.lines.items()):
            if not self._reached[place] and (is_in_a_function or place in has_a_site):
                lines.setdefault(place[0], []).append(place[1])
        return lines

    def _confirm(self, finding: Finding) -> Difference | None:
        """Return a finding as a difference, if it holds. The rarest line that it ran is blamed."""
        lines, base_lines = self._places.lines, self._sides.base.places.lines
        reached: Iterable[Place] = (
            self._sides.new.reached(finding.pair.new)
            or self._places.named_in(finding.program)
            or self._sides.base.places.named_in(finding.program)
            or [place for place, is_in_a_function in lines.items() if not is_in_a_function]
            or lines
            or base_lines
        )
        place = min(reached, key=lambda one: (self._reached[one], one))
        if difference := self._witnesses.confirm(finding, place):
            self._corpus.settle(finding.pair.new)
        return difference

    def _run_seeds(
        self, seeds: Iterable[Program], *, are_all_near: bool = False
    ) -> dict[Program, Pair]:
        """Run those of some programs that have not run yet, for as long as their work allows."""
        waiting = (program for program in dict.fromkeys(seeds) if program not in self._seen)
        manner, new = self._manner._replace(cpu_s=1, wall_s=3), self._sides.new
        runs: dict[Program, Pair] = {}
        while self._seed_work < self._limits.seed_work and (
            some := list(islice(waiting, SEEDS_AT_ONCE))
        ):
            new.start(some, manner._replace(counted=1))
            for program, run in zip(some, new.finish(), strict=True):
                runs[program] = Pair(run, run)
                self._seed_work += MOST_WORK if run.is_late else run.calls / CALLS_PER_WORK
        self._seen.update(runs)
        # Most pass no probe. The base would do just the same, unless more than functions changed.
        are_all_near |= manner.looks_from_afar
        near = [one for one in runs if are_all_near or runs[one].new.steps]
        for program, run in zip(near, self._sides.run_on_the_base(near, manner), strict=True):
            runs[program] = runs[program]._replace(base=run)
        return runs

    def _ask_for_clues(self, statements: Sequence[str]) -> tuple[Clues, Clues]:
        """Return the clues of the base and the new side, and tell them what the tests look at."""
        attributes = re.findall(r"(?m)^v\d+ = \w+\.(\w+)$", "\n".join(statements))
        base, new, _ = self._sides
        for side in (base, new):
            side.send("clues", sorted(set(attributes)))
        return Clues(**base.receive("clues")), Clues(**new.receive("clues"))

    def _examples(self) -> Iterable[Program]:
        """Return the documents' examples, and a read of each changed constant and export."""
        names = sorted({*self._places.names, *self._knowledge.distances})
        programs = self._sides.new.ask("examples", names)
        for module, name in self._clues[1].constants:
            programs.insert(0, [f"from {module} import {name}", f"v1 = {name}"])
        for module, name, member in self._clues[0].exports:
            if not self._sides.translation.touches(module, name, member):
                statement = f"from {module} import {name}" if name else f"import {module}"
                read = f"v1 = hasattr({name}, {member!r})"
                programs.insert(0, [statement, *[read] * bool(member)])
        return chosen_seeds([("", one) for one in programs], names, self._limits.seeds // 4)

    def _matches(self) -> list[str]:
        """Return texts for the regular expressions near the change."""
        base, new = self._clues
        return matching_texts(base.patterns, new.patterns, self._values, self._limits.matches)

    def _take_seeds(self, runs: Mapping[Program, Pair]) -> None:
        """Learn from the programs that people wrote, keep them, and follow up on them."""
        names = self._knowledge.words.union(self._places.names)
        nearest_first = sorted(runs, key=lambda one: -max(runs[one].new.nearness, default=0))
        noisy = self._noisy(runs)
        for program in sorted(nearest_first, key=noisy.__contains__):
            pair = runs[program]
            self._count(program, pair)
            if self._comparer.uses_what_is_private(program):
                continue
            if program not in noisy or len(noisy) > len(runs) / 10:
                self._knowledge.learn(program, pair.new)
            origin = Origin(pair.new.calls, program in noisy)
            self._corpus.consider(program, pair, origin, 0.5 if mentions(program, names) else 0.1)
        self._work = 0
        self._follow_up(list(runs), list(runs.values()))

    def _noisy(self, runs: Mapping[Program, Pair]) -> set[Program]:
        """Return the programs on which the sides disagree, and two runs of the base do too."""
        doubtful = [one for one, pair in runs.items() if not pair.is_alike]
        again = zip(doubtful, self._sides.run_on_the_base(doubtful, self._manner), strict=True)
        return {one for one, run in again if not Pair(run, runs[one].base).is_alike}

    def _vary(self) -> None:
        """Run batches of new programs until the search is done. One is made while another runs."""
        batch, idle_rounds = self._next_batch(), 0
        while not self._is_done() and idle_rounds < MOST_IDLE_ROUNDS:
            idle_rounds = 0 if batch else idle_rounds + 1
            self._sides.start(list(batch), self._manner._replace(counted=COUNTED))
            following = self._next_batch()
            pairs = self._sides.finish()
            for (program, origin), pair in zip(batch.items(), pairs, strict=True):
                self._count(program, pair)
                self._corpus.consider(program, pair, origin)
                self._knowledge.learn_from_misuse(program, pair.base)
            self._follow_up(list(batch), pairs)
            batch = following

    def _next_batch(self) -> dict[Program, Origin]:
        """Return programs that have not run yet, each with its origin."""
        count = self._limits.batch
        invented = count // (4 if self.unreached() else 16) if self._corpus else count
        batch = {self._variation.invent(): Origin() for _ in range(invented)}
        calls_left = 4 * count * CALLS_PER_WORK
        for entry in self._corpus.choose(count - invented):
            batch[self._variation.vary(entry)] = entry.origin
            if (calls_left := calls_left - entry.origin.calls) < 0:
                break
        fresh = {one: origin for one, origin in batch.items() if one and one not in self._seen}
        self._seen.update(fresh)
        self._work += (count - len(fresh)) / 6
        return fresh

    def _count(self, program: Program, pair: Pair) -> None:
        """Count a program's work, and the changed lines that it reached."""
        base, new = pair
        self._work += min(
            0.5 + size(program) / 1000 + COUNTED * new.calls / CALLS_PER_WORK, MOST_WORK
        )
        if base.is_late or new.is_late:
            was_stopped_early = all(run.steps > MANY_STEPS for run in pair if run.is_late)
            self._work += MOST_WORK / (10 if was_stopped_early else 1)
        if base.is_late:
            self._corpus.settle(new)
        if base.is_refused or new.is_refused:
            self.refused += 1
        else:
            self.tried += 1
            self._reached.update(self._sides.new.reached(new))

    def _follow_up(self, programs: Sequence[Program], pairs: Sequence[Pair]) -> None:
        """Look for findings among some runs, and count the work that this takes."""
        findings = self._findings
        found, runs = len(findings.found), findings.runs
        findings.follow_up(programs, pairs)
        self._work += (findings.runs - runs) / 3
        if len(findings.found) > found:
            self._work_at_last_finding = self._work

    def _is_done(self) -> bool:
        """Return whether the work is spent, or enough has been found."""
        limits, findings = self._limits, self._findings
        patience = limits.patience * max(1, len(self._places.lines))
        if findings.found and self._work > self._work_at_last_finding + patience:
            return True
        return self._work >= limits.work or findings.is_full
