"""Two sides of a change, and the runs of them that several rules share. Each runs at most once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property, partial, reduce

from physics.core.bundle import Bundle
from physics.core.ids import short
from physics.core.review import Unchecked
from physics.core.test_results import FAILED, OWN_DIGITS, PASSED, Results, function_of, is_under
from physics.core.words import count
from physics.project.cache.entries import AffectedTests, CachedSuite
from physics.project.cache.plans import split_into_parts
from physics.project.cache.store import ResultCache
from physics.project.comparison.earlier import Earlier, readable
from physics.project.comparison.installs import changed_manifests
from physics.project.comparison.reruns import Reruns
from physics.project.mutation.runs import LineCoverage
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource
from physics.runners.syntax import Code, Function, language_of
from physics.runners.timeouts import STOPPED

_UNPASSED = {"skipped": "It was skipped.", "xfailed": "It was marked as an expected failure."}


class Change:
    def __init__(
        self,
        base: Bundle | None,
        tests: SuiteExecutor,
        only: str = "",
        *,
        listed: Results | None = None,
        ran: RunResult | None = None,
        out: Iterable[str] = (),
    ) -> None:
        """The new side is the candidate of `executor`. `only` starts the ids of what is sought.

        `base_listing` are the base's tests, and `current_run` is a run of the new side, if those are known.
        `killed` are the tests that are not to run. A project's first click has no base.
        """
        self._listed, self._ran, self.has_a_base = listed, ran, base is not None
        self.executor, self.only, self.new = tests, only, tests.candidate.bundle
        self.old = _as_far_as_known(base, tests) if base else self.new
        self.base_source = (base or self.new).body
        """The base's source as it was, whether or not all of it can still be read."""
        self.killed = sorted(out)
        self.base = SuiteOnSource(tests, self.old.body, Suite.of(self.old), killed=self.killed)
        self.current = SuiteOnSource(tests, self.new.body, Suite.of(self.new), killed=self.killed)
        self.affected: AffectedTests | None = None
        """The only tests that can run the changed lines, if that is known."""
        self.base_tests_on_new_source: RunResult | None = None
        """The base's tests on the new source, unless that is the same as another run."""
        self.messages: list[str] = []
        self.unknown: list[Unchecked] = []
        self.mutant_counts: Counter[str] = Counter()
        """How many were `tried` and left `untried`; and of those, how many were too `late`."""

    def use_cache(self, memory: CachedSuite, watched: RunResult | None) -> None:
        """Use what the cache knows. `traced` is a run that has watched the changed lines."""
        if watched:
            self.traced = watched
        if self.old.body != self.new.body or self.old.derive != self.new.derive:
            is_needed = not watched or self.old.derive != self.new.derive
            if is_needed and (reached := memory.affected_since(self.old, self.executor)):
                parts = split_into_parts(reached.tests, memory, self.executor.runs_at_once, ())
                self.affected = reached._replace(parts=parts)

    def is_selected(self, identity: str) -> bool:
        return identity.startswith(self.only)

    @cached_property
    def manifests(self) -> list[str]:
        return changed_manifests(self.old, self.executor)

    @cached_property
    def lines(self) -> dict[str, set[int]]:
        """Those of the source that are new, in files whose language is known."""
        old, new = self.old.body, self.new.body
        known = (path for path in new if language_of(path, self.new.carrier) and not new[path].link)
        gone = [self.base.read(path) for path in old.keys() - new.keys()]
        moved = {line.strip() for data in gone for line in data.splitlines()}
        found = {}
        for path in (path for path in known if old.get(path) != new[path]):
            now = [line.strip() for line in self.current.read(path).split(b"\n")]
            if path in old:
                then = [line.strip() for line in self.base.read(path).split(b"\n")]
                steps = SequenceMatcher(None, then, now, autojunk=len(now) > 2000).get_opcodes()
                added = {n for step, _, _, a, b in steps if step != "equal" for n in range(a, b)}
            else:
                added = {n for n, line in enumerate(now) if line not in moved}
            found[path] = {n + 1 for n in added if now[n]}
        return {path: lines for path, lines in sorted(found.items()) if lines}

    @cached_property
    def traced(self) -> RunResult:
        """The tree's suite, watched on the changed lines."""
        names, loading, parts = self.affected or (None, True, ())
        if names == []:
            return RunResult()
        lines, found = self.lines, dict[int, RunResult]()

        def watch(number: int, some: Iterable[str] | None) -> None:
            found[number] = self.current.trace(some, lines=lines, sense=True, loading=loading)

        self.executor.in_parallel([partial(watch, *each) for each in enumerate(parts or [names])])
        return reduce(RunResult.joined, map(found.__getitem__, sorted(found)))

    @cached_property
    def current_run(self) -> RunResult:
        """The same run; unless something failed, which the watching may have caused."""
        if self._ran:
            return self._ran
        results = self.traced.results
        is_judged = "needs_a_plain_run" not in self.traced.observations
        if results and is_judged and not (results.errors or results.having(FAILED)):
            return self.traced
        if stopped := [
            name for name, why in self.traced.explanations.items() if why.startswith(STOPPED)
        ]:
            self.base.run(stopped)  # which shows how long they usually take
        return self.current.run()

    @property
    def results(self) -> Results:
        return self.current_run.results or Results()

    @property
    def reruns(self) -> Reruns:
        salt = short(self.executor.candidate.id)
        return Reruns(self.executor, self.new.body, self.current.suite, self.results.places, salt)

    def why(self, name: str) -> str:
        """Say why a test of the new side did not pass, or why a file did not load."""
        unpassed = _UNPASSED.get(self.results.outcome(name), "It did not run.")
        return self.current_run.explanations.get(name) or unpassed

    @cached_property
    def coverage(self) -> LineCoverage:
        return LineCoverage(self.traced.traced_tests)

    @cached_property
    def base_listing(self) -> Results:
        """The base's tests, with none of them run."""
        return self._listed or self._collected or Results()

    @cached_property
    def _collected(self) -> Results | None:
        """An untracked file may be a new case of a test, so the base is first listed without."""
        for alone in (True, False):
            side = self._all_earlier.on(self.old.body, self.executor, alone=alone)
            if (
                listed := ResultCache(self.executor).list_tests(side.source, side.suite)
            ) and not listed.errors:
                break
        return listed

    @property
    def _all_earlier(self) -> Earlier:
        return Earlier(self.old, (), Results(), {})

    def why_the_base_does_not_run(self) -> str:
        """Return nothing if it does, if it has no tests, or if they pass on the new source."""
        if self._listed or (self.base_listing.tests and self.current_run.results):
            return ""
        base = self.base_run.results
        if base is None:
            why = (
                self.base_run.why("") if self.old.derive or self.current_run.results is None else ""
            )
        else:
            why = (
                self.base_run.why(base.errors[0]) if base.errors and not base.having(PASSED) else ""
            )
        return "" if not why or self.has_fixed("") else why

    def has_fixed(self, collector: str) -> bool:
        """Whether the base's tests in a file or folder all load and pass on the new source."""
        if (now := self._whole_base_on_the_new_source.results) is None:
            return False
        return not any(
            e == collector or is_under(e, collector) for e in (*now.errors, *now.having(FAILED))
        )

    @cached_property
    def _whole_base_on_the_new_source(self) -> RunResult:
        return replace(
            self._all_earlier.on(self.new.body, self.executor).probe, killed=self.killed
        ).run()

    @cached_property
    def base_run(self) -> RunResult:
        """The base's whole suite, on its own source."""
        return replace(
            self._all_earlier.on(self.old.body, self.executor).probe, killed=self.killed
        ).run()

    def earlier(self, names: Iterable[str], suite: Results | None = None) -> Earlier:
        suite = suite or self.base_listing
        return Earlier(self.old, sorted(names), suite, suite.places)

    @cached_property
    def new_tests(self) -> dict[str, list[str]]:
        """The tests that pass and whose own statements are new, each with its cases."""
        known = {identity[:OWN_DIGITS] for _, identity in self.base_listing.tests.values()}
        new = (n for n in self.results.having(PASSED) if own_digest(n, self.results) not in known)
        return by_function(new)

    def name_at_base(self, name: str) -> str | None:
        """The base's name for one of the tree's tests, if it has those statements and that case."""
        base, now = self.base_listing, self.results
        if name not in now.tests:
            return None
        is_alike = name in base.tests and own_digest(name, base) == own_digest(name, now)
        return base.names.get(now.tests[name][1]) or (name if is_alike else None)


def _as_far_as_known(base: Bundle, tests: SuiteExecutor) -> Bundle:
    """Code of which only the hash is left is dropped, so that all of today's lines count as new."""
    old = readable(base, tests)
    lost = {p for p in old.body if old.body[p] != base.body[p] and language_of(p, base.carrier)}
    return replace(old, body={p: f for p, f in old.body.items() if p not in lost}) if lost else old


def more_cases(cases: Sequence[str]) -> str:
    return f", with {count(len(cases) - 1, 'more case')}" * (len(cases) > 1)


def own_digest(name: str, results: Results) -> str:
    return results.tests[name][1][:OWN_DIGITS]


def by_function(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        groups.setdefault(function_of(name), []).append(name)
    return groups


def definition_of(name: str, side: SuiteOnSource) -> tuple[Code, Function] | None:
    """A test's own function, where its file has one."""
    path, *scopes = function_of(name).split("::")
    if not (scopes and (code := side.code(path))):
        return None
    named = [each for each in code.functions if each.name == scopes[-1]]
    named = [each for each in named if code.scopes_of(each) == scopes[:-1]] or named
    return (code, named[-1]) if named else None


def place_of(name: str, side: SuiteOnSource) -> tuple[str, int]:
    found = definition_of(name, side)
    return name.partition("::")[0], found[1].lines.start if found else 1


def lines_in(paths: Mapping[str, Iterable[Function]]) -> dict[str, set[int]]:
    return {path: {n for each in its for n in each.lines} for path, its in paths.items()}
