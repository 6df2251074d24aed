"""Finding the tests that do not pass only because of physics, and what would let each pass.

They run again, confined, while the runner notes what they ask for in vain. Then they run with
those things, and with ever fewer of them. No such run is cached, or goes on any record.
"""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from physics.core.advice import BODY, DERIVE, ENV, READS, Advice
from physics.core.bundle import Needs
from physics.core.errors import Refusal, Unknown
from physics.core.test_results import FAILED, PASSED, UNRUN, Results, function_of, is_under
from physics.project.adoption.missing_resources import (
    NO_GIT,
    UNOBSERVABLE,
    MissingResource,
    Remedies,
    resources_named_in,
)
from physics.project.runs.executor import Suite, SuiteExecutor, is_refused_the_network
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource

MOST_ROUNDS = 8
"""A test that is given one thing may go on to ask for the next."""

SEARCH_S = 60
"""For giving more, and again for taking away. What is not shown needless by then is advised."""

REPEATS, BEYOND_CHANCE = 5, 8
"""Advice that helps fewer than `BEYOND_CHANCE` tests is tried so many more times, with and
without what it gives. A test that passes half of the time survives that once in a thousand."""

_NOT_PASSED = (FAILED, UNRUN, "skipped")


def advise(tests: SuiteExecutor, results: Results | None, most_s: float) -> list[Advice]:
    """`results` are the whole suite's, if the tool got through. `most_s` is for each run."""
    if results and not _not_passed(results):
        return []
    with suppress(Unknown, Refusal):
        return _AdviceSearch(tests, results or Results(), most_s).advice()
    return []


def _not_passed(results: Results) -> list[str]:
    names = (name for outcome in _NOT_PASSED for name in results.having(outcome))
    return [*names, *results.errors, *results.uncollected]


class _AdviceSearch:
    def __init__(self, tests: SuiteExecutor, results: Results, most_s: float) -> None:
        self._tests, self._most_s = tests, most_s
        self._bundle, folder = tests.candidate.bundle, tests.session.project_root
        assert folder is not None, "these are a project's tests"
        self._remedies = Remedies(folder, self._bundle)
        self._out = [name for name in results.tests if results.outcome(name) not in _NOT_PASSED]
        is_open = (
            self._bundle.needs.network or "the network" in tests.session.executor.pool.unenforced
        )
        self._is_offline = not is_open

    def advice(self) -> list[Advice]:
        given, useful = list[Advice](), list[Advice]()
        control = best = last = self._run(given)
        asked, deadline = self._missing_in(last), time.monotonic() + SEARCH_S
        for _ in range(MOST_ROUNDS):
            is_late = given and time.monotonic() > deadline
            if is_late or not (last.results and _not_passed(last.results)):
                break
            if not (more := self._to_try(asked, given)):
                break
            given = [*given, *more]
            last = self._run(given)
            for name, wants in self._missing_in(last).items():
                asked.setdefault(name, set()).update(wants)
            if _newly_passing(best, last):
                best, useful = last, given
        tried = sorted(self._necessary_advice(useful, _newly_passing(control, best), asked))
        return [*self._without_flaky_tests(tried), *self._untried_advice(last, asked)]

    def _without_flaky_tests(self, tried: Sequence[Advice]) -> list[Advice]:
        """Return the advice, less the tests that passed with it only by chance."""
        suspects = {name for one in tried if len(one.tests) < BEYOND_CHANCE for name in one.tests}
        steady = set(suspects)
        for _ in range(REPEATS):
            if steady:
                steady -= _passing(self._run(()))
            if steady:
                steady &= _passing(self._run(tried))
        flaky = suspects - steady
        kept = (replace(one, tests=tuple(sorted({*one.tests} - flaky))) for one in tried)
        return [advice for advice in kept if advice.tests]

    def _run(self, given: Sequence[Advice]) -> RunResult:
        """All but the tests that pass anyway."""

        def values(*keys: str) -> list[str]:
            return [str(each.value) for each in given if each.key in keys]

        needs = self._bundle.needs | Needs(values(READS), values(ENV))
        candidate = replace(self._tests.candidate, bundle=replace(self._bundle, needs=needs))
        tests = replace(self._tests, candidate=candidate)
        paths = [path for value in values(BODY, DERIVE) for path in self._remedies.files[value]]
        read = self._remedies.working_tree.read(paths)
        files = {
            path: replace(tests.temporary_file(its.data), executable=its.executable, link=its.link)
            for path, its in read.items()
        }
        probe = SuiteOnSource(
            tests, self._bundle.body | files, Suite.of(self._bundle), killed=self._out
        )
        return probe.run(None, self._most_s, missing_resources=True)

    def _missing_in(self, probed: RunResult) -> dict[str, set[MissingResource]]:
        """By test or by file; and under the empty name, what was asked for outside any."""
        asked: dict[str, set[MissingResource]] = {}
        with suppress(TypeError, ValueError):
            for name, kind, what, by_source in probed.observations.get("missing_resources", ()):
                asked.setdefault(str(name), set()).add(
                    MissingResource(str(kind), str(what), bool(by_source))
                )
        for name, text in probed.explanations.items():
            heard = {want.what for want in asked.setdefault(name, set())}
            asked[name].update(want for want in resources_named_in(text) if want.what not in heard)
        return asked

    def _to_try(
        self, asked: dict[str, set[MissingResource]], given: Sequence[Advice]
    ) -> list[Advice]:
        """What was asked for by name, or else the rest. What the source asks for is the body's."""
        wants = sorted(set().union(*asked.values()), key=lambda want: (want.by_source, want))
        known = {each.value for each in given}
        for some in ([want for want in wants if want.kind != "listing"], [*wants, *UNOBSERVABLE]):
            found = {each.value: each for want in some for each in self._remedies.advice_for(want)}
            if new := [a for value, a in found.items() if value not in known and self._may_try(a)]:
                return new
        return []

    def _may_try(self, advice: Advice) -> bool:
        return self._remedies.may_be_tried(advice, is_offline=self._is_offline)

    def _necessary_advice(
        self, given: list[Advice], gained: set[str], asked: dict[str, set[MissingResource]]
    ) -> Iterator[Advice]:
        """What cannot be taken away, with the tests that fail without it.

        What those tests asked for by name is likely to stay, so it goes singly; the rest by halves.
        """
        named = {w for name in gained for w in asked.get(name, ()) if w.kind != "listing"}
        likely = {each.value for want in named for each in self._remedies.advice_for(want)}
        groups = [[each] for each in given if each.value in likely]
        groups += filter(None, [[each for each in given if each.value not in likely]])
        kept, deadline = given, time.monotonic() + SEARCH_S
        passing = cache(lambda rest: _passing(self._run(rest)) if rest else set())
        while groups:
            is_late = time.monotonic() > deadline
            group = [each for _ in range(len(groups) if is_late else 1) for each in groups.pop()]
            rest = [each for each in kept if each not in group]
            if not (lost := gained - passing(tuple(rest))):
                kept = rest
            elif len(group) > 1 and not is_late:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
            else:
                yield from (replace(each, tests=tuple(sorted(lost)), tried=True) for each in group)

    def _untried_advice(
        self, last: RunResult, asked: dict[str, set[MissingResource]]
    ) -> Iterator[Advice]:
        """For tests that still do not pass, and that asked for what they were not given."""
        found: dict[Advice, list[str]] = {}
        for name in _not_passed(last.results) if last.results else ():
            wants = _likely_missing(name, last, asked)
            advice = {each for want in wants for each in self._remedies.advice_for(want)}
            if NO_GIT in advice:
                variables = {want.what for its in (wants, asked.get("", ())) for want in its}
                advice ^= {NO_GIT, self._remedies.without_git(variables)}
            withheld = {each for each in advice if not self._may_try(each)}
            for each in advice if any(each.key for each in withheld) else withheld:
                found.setdefault(each, []).extend([name] * bool(name))
        return (replace(each, tests=tuple(sorted(names))) for each, names in sorted(found.items()))


def _likely_missing(
    name: str, last: RunResult, asked: dict[str, set[MissingResource]]
) -> set[MissingResource]:
    """What a test asked for itself, and what was asked for before it that its failure names.

    A test that is skipped has no failure, and was most likely marked as its file loaded.
    """
    assert last.results is not None, "it has a test"
    text = last.explanations.get(name, "")
    words = set(re.findall(r"\w+", text.lower()))
    is_skipped = last.results.outcome(name) == "skipped"
    wants = {MissingResource("host", "")} if is_refused_the_network(text) else set()
    for asker, its in asked.items():
        if asker and (asker == name or (is_skipped and asker == name.partition("::")[0])):
            wants |= its
        elif is_under(name, asker):
            wants |= {w for w in its if {*re.findall(r"\w+", w.what.lower())[-1:]} & words}
    if any(want.kind in ("host", "port") and want.what for want in wants):
        wants.discard(MissingResource("host", ""))
    is_denied = re.search("Read-only file system|Permission denied|readonly|unable to open", text)
    return {w for w in wants if w.kind != "mention" and (w.kind != "write" or is_denied)}


def _passing(probed: RunResult) -> set[str]:
    return set(probed.results.having(PASSED)) if probed.results else set()


def _newly_passing(before: RunResult, after: RunResult) -> set[str]:
    """But for the cases whose names differ in each run."""
    gone = _passing(before).difference(after.results.tests if after.results else ())
    renamed = set(map(function_of, gone))
    return {name for name in _passing(after) - _passing(before) if function_of(name) not in renamed}
