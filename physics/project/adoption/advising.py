"""Finding the tests that fail only because they are confined, and the settings that would help.

They run again, confined, while the runner records the resources that they miss. Then they run with
those resources, and with ever fewer of them. No such run is cached or recorded.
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
"""A test that is given one resource may go on to ask for the next."""

SEARCH_S = 60
"""Adding resources may take this long, and so may removing them. Whatever has not been shown to be
needless by then is advised.
"""

REPEATS, BEYOND_CHANCE = 5, 8
"""Advice that helps fewer than `BEYOND_CHANCE` tests is tried so many more times, with and
without what it gives. A test that passes half of the time survives that once in a thousand."""

_NOT_PASSED = (FAILED, UNRUN, "skipped")


def advise(executor: SuiteExecutor, results: Results | None, most_s: float) -> list[Advice]:
    """Return the settings that would let more of a project's tests pass.

    `results` are the whole suite's, or None if the tool did not finish. `most_s` limits each run.
    Finding them reruns the tests that did not pass, often many times. The list is empty if all
    passed, or if those runs could not be made.
    """
    if results and not _not_passed(results):
        return []
    with suppress(Unknown, Refusal):
        return _AdviceSearch(executor, results or Results(), most_s).advice()
    return []


def _not_passed(results: Results) -> list[str]:
    """Return the tests that failed, were skipped or did not run, and the files not collected."""
    names = (name for outcome in _NOT_PASSED for name in results.having(outcome))
    return [*names, *results.errors, *results.uncollected]


class _AdviceSearch:
    """One search for the least that confinement must let through for more tests to pass."""

    def __init__(self, executor: SuiteExecutor, results: Results, most_s: float) -> None:
        """Prepare a search for the tests that did not pass in `results`.

        This lists the project's working tree. `most_s` limits each run.
        """
        self._executor = executor
        self._most_s = most_s
        self._bundle = executor.candidate.bundle
        folder = executor.session.project_root
        assert folder is not None, "Only a project has tests."
        self._remedies = Remedies(folder, self._bundle)
        self._passing_anyway = [
            name for name in results.tests if results.outcome(name) not in _NOT_PASSED
        ]
        is_open = (
            self._bundle.needs.network or "the network" in executor.session.executor.pool.unenforced
        )
        self._is_offline = not is_open

    def advice(self) -> list[Advice]:
        """Provide missing resources round by round, and return the advice that proves necessary.

        Advice that may not be tried without the user's consent comes last.
        """
        given, useful = list[Advice](), list[Advice]()
        control = best = last = self._run(given)
        missing, deadline = self._missing_in(last), time.monotonic() + SEARCH_S
        for _ in range(MOST_ROUNDS):
            is_late = given and time.monotonic() > deadline
            if is_late or not (last.results and _not_passed(last.results)):
                break
            if not (more := self._to_try(missing, given)):
                break
            given = [*given, *more]
            last = self._run(given)
            for name, resources in self._missing_in(last).items():
                missing.setdefault(name, set()).update(resources)
            if _newly_passing(best, last):
                best, useful = last, given
        tried = sorted(self._necessary_advice(useful, _newly_passing(control, best), missing))
        return [*self._without_flaky_tests(tried), *self._untried_advice(last, missing)]

    def _without_flaky_tests(self, tried: Sequence[Advice]) -> list[Advice]:
        """Return the advice, less the tests that passed with it only by chance.

        Advice that helps only a few tests is run again, with and without its resources. Advice that
        is left with no test is dropped.
        """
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
        """Run the tests that did not pass, with some advice applied, and record what they miss."""

        def values(*keys: str) -> list[str]:
            """Return the values that the advice gives for these settings."""
            return [str(advice.value) for advice in given if advice.key in keys]

        needs = self._bundle.needs | Needs(values(READS), values(ENV))
        candidate = replace(self._executor.candidate, bundle=replace(self._bundle, needs=needs))
        executor = replace(self._executor, candidate=candidate)
        paths = [path for value in values(BODY, DERIVE) for path in self._remedies.files[value]]
        read = self._remedies.working_tree.read(paths)
        files = {
            path: replace(
                executor.temporary_file(content.data),
                executable=content.executable,
                link=content.link,
            )
            for path, content in read.items()
        }
        target = SuiteOnSource(
            executor, self._bundle.body | files, Suite.of(self._bundle), killed=self._passing_anyway
        )
        return target.run(None, self._most_s, missing_resources=True)

    def _missing_in(self, result: RunResult) -> dict[str, set[MissingResource]]:
        """Return the resources that each test or file missed. The empty name has the rest."""
        missing: dict[str, set[MissingResource]] = {}
        with suppress(TypeError, ValueError):
            for name, kind, what, by_source in result.observations.get("missing_resources", ()):
                missing.setdefault(str(name), set()).add(
                    MissingResource(str(kind), str(what), bool(by_source))
                )
        for name, text in result.explanations.items():
            recorded = {resource.what for resource in missing.setdefault(name, set())}
            missing[name].update(
                resource for resource in resources_named_in(text) if resource.what not in recorded
            )
        return missing

    def _to_try(
        self, missing: dict[str, set[MissingResource]], given: Sequence[Advice]
    ) -> list[Advice]:
        """Return the advice to try next: what is safe to try, and is not `given` yet.

        Resources that were asked for by name come first. Only if they bring nothing new are the
        contents of listed folders and the unobservable variables tried. A file that both the source
        and a test ask for is advised as source.
        """
        resources = sorted(
            set().union(*missing.values()), key=lambda resource: (resource.by_source, resource)
        )
        known = {advice.value for advice in given}
        for group in (
            [resource for resource in resources if resource.kind != "listing"],
            [*resources, *UNOBSERVABLE],
        ):
            found = {
                advice.value: advice
                for resource in group
                for advice in self._remedies.advice_for(resource)
            }
            if new := [
                advice
                for value, advice in found.items()
                if value not in known and self._may_try(advice)
            ]:
                return new
        return []

    def _may_try(self, advice: Advice) -> bool:
        """Return whether it is safe to apply some advice without asking the user."""
        return self._remedies.may_be_tried(advice, is_offline=self._is_offline)

    def _necessary_advice(
        self, given: list[Advice], gained: set[str], missing: dict[str, set[MissingResource]]
    ) -> Iterator[Advice]:
        """Yield the `given` advice that is needed, each with the tests that fail without it.

        `gained` are the tests that the advice made pass, and they are rerun with parts of it taken
        away. What they asked for by name is likely to stay, so it is removed singly, and the rest
        by halves. If time runs out, needless advice may be yielded too.
        """
        named = {
            resource
            for name in gained
            for resource in missing.get(name, ())
            if resource.kind != "listing"
        }
        likely = {
            advice.value for resource in named for advice in self._remedies.advice_for(resource)
        }
        groups = [[advice] for advice in given if advice.value in likely]
        groups += filter(None, [[advice for advice in given if advice.value not in likely]])
        kept, deadline = given, time.monotonic() + SEARCH_S
        passing = cache(lambda rest: _passing(self._run(rest)) if rest else set())
        while groups:
            is_late = time.monotonic() > deadline
            group = groups.pop()
            while is_late and groups:  # With no time left, all the rest is tried as one group.
                group = [*group, *groups.pop()]
            rest = [advice for advice in kept if advice not in group]
            if not (lost := gained - passing(tuple(rest))):
                kept = rest
            elif len(group) > 1 and not is_late:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
            else:
                yield from (
                    replace(advice, tests=tuple(sorted(lost)), tried=True) for advice in group
                )

    def _untried_advice(
        self, last: RunResult, missing: dict[str, set[MissingResource]]
    ) -> Iterator[Advice]:
        """Yield advice that was not safe to try, for the tests that still do not pass."""
        found: dict[Advice, list[str]] = {}
        for name in _not_passed(last.results) if last.results else ():
            resources = _likely_missing(name, last, missing)
            advice = {
                item for resource in resources for item in self._remedies.advice_for(resource)
            }
            if NO_GIT in advice:
                variables = {
                    resource.what
                    for group in (resources, missing.get("", ()))
                    for resource in group
                }
                advice ^= {NO_GIT, self._remedies.without_git(variables)}
            withheld = {item for item in advice if not self._may_try(item)}
            for item in advice if any(item.key for item in withheld) else withheld:
                found.setdefault(item, []).extend([name] if name else [])
        return (replace(item, tests=tuple(sorted(names))) for item, names in sorted(found.items()))


def _likely_missing(
    name: str, last: RunResult, missing: dict[str, set[MissingResource]]
) -> set[MissingResource]:
    """Return the missing resources that probably explain why a test did not pass.

    Those are what the test missed itself, and what was missed earlier if its failure message names
    it. A skipped test has no such message, and was most likely marked as its file loaded, so it
    gets all that the file missed.
    """
    assert last.results is not None, "The run finished, since it has this test."
    text = last.explanations.get(name, "")
    words = set(re.findall(r"\w+", text.lower()))
    is_skipped = last.results.outcome(name) == "skipped"
    resources = {MissingResource("host", "")} if is_refused_the_network(text) else set()
    for asker, requested in missing.items():
        if asker and (asker == name or (is_skipped and asker == name.partition("::")[0])):
            resources |= requested
        elif is_under(name, asker):
            resources |= {
                resource
                for resource in requested
                if {*re.findall(r"\w+", resource.what.lower())[-1:]} & words
            }
    if any(resource.kind in ("host", "port") and resource.what for resource in resources):
        resources.discard(MissingResource("host", ""))
    is_denied = re.search("Read-only file system|Permission denied|readonly|unable to open", text)
    return {
        resource
        for resource in resources
        if resource.kind != "mention" and (resource.kind != "write" or is_denied)
    }


def _passing(result: RunResult) -> set[str]:
    """Return the names of the tests that passed in a run."""
    return set(result.results.having(PASSED)) if result.results else set()


def _newly_passing(before: RunResult, after: RunResult) -> set[str]:
    """Return the tests that pass only in the second run, except cases whose names vary."""
    gone = _passing(before).difference(after.results.tests if after.results else ())
    renamed = set(map(function_of, gone))
    return {name for name in _passing(after) - _passing(before) if function_of(name) not in renamed}
