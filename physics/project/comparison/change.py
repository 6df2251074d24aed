"""The two sides of a change, and the test runs that several rules share. Each runs at most once."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property, partial, reduce

from physics.core.bundle import Bundle, Files
from physics.core.ids import short
from physics.core.renames import Named, Rename
from physics.core.review import IncompleteCheck
from physics.core.test_results import FAILED, OWN_DIGITS, PASSED, Results, function_of, is_under
from physics.project.cache.entries import AffectedTests, CachedSuite
from physics.project.cache.plans import split_into_parts
from physics.project.cache.store import ResultCache
from physics.project.comparison.earlier import EarlierTests, readable
from physics.project.comparison.installs import changed_manifests
from physics.project.comparison.renaming import inferred_renames
from physics.project.comparison.reruns import Reruns
from physics.project.mutation.runs import LineCoverage
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.project.runs.targets import SuiteOnSource
from physics.runners.syntax import language_of
from physics.runners.timeouts import STOPPED

_WHY_NOT_PASSED = {"skipped": "It was skipped.", "xfailed": "It was marked as an expected failure."}


class Change:
    """A candidate and its base, with what is known of each one's tests.

    Runs are made when they are first asked for, so a comparison pays only for those that it needs.
    """

    def __init__(
        self,
        base: Bundle | None,
        executor: SuiteExecutor,
        only: str = "",
        *,
        base_listing: Results | None = None,
        current_run: RunResult | None = None,
        killed: Iterable[str] = (),
        may_be_allowed: bool = False,
    ) -> None:
        """Pair the executor's candidate with a base, which a project's first click does not have.

        Only findings whose ids start with `only` are sought, and the `killed` tests do not run.
        `base_listing` and `current_run` save a run each, if the caller has them already.
        """
        self.may_be_allowed = may_be_allowed
        """If true, a person may have accepted the failures, so no check is skipped for them."""
        self._recorded_listing = base_listing
        self._given_run = current_run
        self.has_a_base = base is not None
        self.executor = executor
        self.only = only
        self.new = executor.candidate.bundle
        self.old = _readable_base(base, executor) if base else self.new
        self.base_source = (base or self.new).body
        """This is the base's source as it was, whether or not all of it can still be read."""
        self.killed = sorted(killed)
        self.base = SuiteOnSource(executor, self.old.body, Suite.of(self.old), killed=self.killed)
        self.current = SuiteOnSource(
            executor, self.new.body, Suite.of(self.new), killed=self.killed
        )
        self.affected: AffectedTests | None = None
        """Only these tests can run the changed lines. It is None if that is not known."""
        self.base_tests_on_new_source: RunResult | None = None
        """This is set if the base's tests needed a run of their own on the new source."""
        self.messages: list[str] = []
        self.unknown: list[IncompleteCheck] = []
        self.mutant_counts: Counter[str] = Counter()
        """This counts mutants as `tried`, `untried`, and `late` if untried for lack of time."""

    def use_cache(self, cached: CachedSuite, traced: RunResult | None) -> None:
        """Narrow later runs to the tests that the cache shows to be affected by the change.

        If `traced` is given, it is a run that traced the changed lines, and no other is made.
        """
        if traced:
            self.traced = traced
        have_tests_changed = self.old.derive != self.new.derive
        has_source_changed = self.old.body != self.new.body
        # The affected tests narrow the run of the base's tests, and a traced run if one is to come.
        is_needed = have_tests_changed or (has_source_changed and not traced)
        if is_needed and (affected := cached.affected_since(self.old, self.executor)):
            parts = split_into_parts(affected.tests, cached, self.executor.runs_at_once, ())
            self.affected = affected._replace(parts=parts)

    def is_selected(self, finding_id: str) -> bool:
        """Return whether the finding with this id is among those that are sought."""
        return finding_id.startswith(self.only)

    @cached_property
    def manifests(self) -> list[str]:
        """Return the manifests in which the change may ask for other packages."""
        return changed_manifests(self.old, self.executor)

    @cached_property
    def renames(self) -> list[Rename]:
        """Return the files and definitions of the source that the change renamed or moved."""
        return inferred_renames(self.old, self.new, self.executor)

    @cached_property
    def lines(self) -> dict[str, set[int]]:
        """Return the numbers of the source's new lines, in each file whose language is known.

        A line is not new if it was only renamed, or if it moved to a new file.
        """
        old, new = self.old.body, self.new.body
        known = (path for path in new if language_of(path, self.new.carrier) and not new[path].link)
        words = {
            one.old.name.encode(): one.new.name.encode() for one in self.renames if one.old.names
        }
        came_from = {
            one.new.module: one.old.module for one in self.renames if one.kind == Named.FILE
        }
        deleted = [self.base.read(path) for path in old.keys() - new.keys()]
        moved = {line.strip() for data in deleted for line in data.splitlines()}
        found = {}
        for path in (path for path in known if old.get(path) != new[path]):
            was = came_from.get(path, path)
            before = self.base.read(was) if was in old else None
            after = self.current.read(path)
            found[path] = _new_lines(before, after, moved)
            renamed = _with_words(before, words) if before and words else before
            if renamed != before:
                found[path] &= _new_lines(renamed, after, moved)
        return {path: lines for path, lines in sorted(found.items()) if lines}

    @cached_property
    def traced(self) -> RunResult:
        """Return a run of the current tests that traced the changed lines.

        If the affected tests are known, only those run.
        """
        names, loading, parts = self.affected or (None, True, ())
        if names == []:
            return RunResult()
        lines = self.lines
        found: dict[int, RunResult] = {}

        def trace_part(number: int, tests: Iterable[str] | None) -> None:
            """Trace one part of the tests, and store its result."""
            found[number] = self.current.trace(
                tests, lines=lines, detect_awareness=True, loading=loading
            )

        self.executor.in_parallel(
            [partial(trace_part, *part) for part in enumerate(parts or [names])]
        )
        return reduce(RunResult.joined, map(found.__getitem__, sorted(found)))

    @cached_property
    def current_run(self) -> RunResult:
        """Return the run of the current tests that decides whether they pass.

        The traced run serves if all passed in it. Tracing can cause a failure, so then a plain run
        decides.
        """
        if self._given_run:
            return self._given_run
        results = self.traced.results
        is_reliable = "needs_a_plain_run" not in self.traced.observations
        if results and is_reliable and not (results.errors or results.having(FAILED)):
            return self.traced
        messages = self.traced.explanations
        if stopped := [name for name, why in messages.items() if why.startswith(STOPPED)]:
            self.base.run(stopped)  # This times them, so that the plain run has fair limits.
        return self.current.run()

    @property
    def results(self) -> Results:
        """Return the outcomes of the current tests, which are empty if the suite did not finish."""
        return self.current_run.results or Results()

    @property
    def reruns(self) -> Reruns:
        """Return a `Reruns` for the current tests on the new source."""
        salt = short(self.executor.candidate.id)
        return Reruns(
            self.executor, self.new.body, self.current.suite, self.results.case_positions, salt
        )

    def why(self, name: str) -> str:
        """Say why a current test did not pass, or why a test file did not load."""
        default = _WHY_NOT_PASSED.get(self.results.outcome(name), "It did not run.")
        return self.current_run.explanations.get(name) or default

    @cached_property
    def coverage(self) -> LineCoverage:
        """Return which current tests run which of the changed lines."""
        return LineCoverage(self.traced.traced_tests)

    @cached_property
    def base_listing(self) -> Results:
        """Return the base's tests, from the record or else by listing them.

        They have outcomes only if they come from the record, and are empty if listing fails.
        """
        return self._recorded_listing or self._fresh_listing or Results()

    @cached_property
    def _fresh_listing(self) -> Results | None:
        """List the base's tests without running them, or return None if the tool fails.

        An untracked file may add a case to a test, so such files are provided only if loading needs
        them.
        """
        for alone in (True, False):
            base = self._base_snapshot.on(self.old.body, self.executor, alone=alone)
            listing = ResultCache(self.executor).list_tests(base.source, base.suite)
            if listing and not listing.errors:
                break
        return listing

    @property
    def _base_snapshot(self) -> EarlierTests:
        """Return the base's test files and settings, with no test selected."""
        return EarlierTests(self.old, (), Results(), {})

    def why_the_base_does_not_run(self) -> str:
        """Return why the base's suite cannot run here.

        Return "" if it can, if it has no tests, or if they all pass on the new source.
        """
        if self._recorded_listing or (self.base_listing.tests and self.current_run.results):
            return ""
        base = self.base_run.results
        why = ""
        if base is None:
            # A runner may fail when there is no test, which is fine if the change adds the first.
            if self.old.derive or self.current_run.results is None:
                why = self.base_run.why("")
        elif base.errors and not base.having(PASSED):
            why = self.base_run.why(base.errors[0])
        if why and self.has_fixed(""):
            return ""
        return why

    def has_fixed(self, collector: str) -> bool:
        """Return whether the base's tests in a file or folder load and pass on the new source.

        The first call runs the base's whole suite there. An empty `collector` means all tests.
        """
        if (results := self._whole_base_on_the_new_source.results) is None:
            return False
        return not any(
            name == collector or is_under(name, collector)
            for name in (*results.errors, *results.having(FAILED))
        )

    @cached_property
    def _whole_base_on_the_new_source(self) -> RunResult:
        """Return a run of all the base's tests on the new source."""
        return self._run_base_suite_on(self.new.body)

    @cached_property
    def base_run(self) -> RunResult:
        """Return a run of the base's whole suite on its own source."""
        return self._run_base_suite_on(self.old.body)

    def _run_base_suite_on(self, source: Files) -> RunResult:
        """Run all the base's tests on a source, except those that were killed."""
        target = self._base_snapshot.on(source, self.executor).target
        return replace(target, killed=self.killed).run()

    def earlier(self, names: Iterable[str]) -> EarlierTests:
        """Return some of the base's tests, ready to be run on any source."""
        suite = self.base_listing
        return EarlierTests(self.old, sorted(names), suite, suite.case_positions)

    @cached_property
    def _renamed_base_tests(self) -> dict[str, str]:
        """Return the name of each of the base's tests, by its identities once it is renamed."""
        renamed = self.earlier(self.base_listing.tests).renamed_identities(
            self.executor, self.results
        )
        return {identity: name for name, identities in renamed.items() for identity in identities}

    @cached_property
    def only_renamed(self) -> dict[str, str]:
        """Return the base's name for each current test that differs from it only by a rename."""
        current, renamed = self.results.names, self._renamed_base_tests
        return {
            current[identity]: name for identity, name in renamed.items() if identity in current
        }

    @cached_property
    def new_tests(self) -> dict[str, list[str]]:
        """Return the passing test functions whose own statements are new, each with its cases."""
        known = {identity[:OWN_DIGITS] for _, identity in self.base_listing.tests.values()}
        known.update(identity[:OWN_DIGITS] for identity in self._renamed_base_tests)
        new = (
            name
            for name in self.results.having(PASSED)
            if own_digest(name, self.results) not in known
        )
        return by_function(new)

    def name_at_base(self, name: str) -> str | None:
        """Return a current test's name at the base, or None if the test is new or was edited.

        A test counts as the same if it has the same identity, or the same name and statements, or
        if it only follows a rename.
        """
        base, current = self.base_listing, self.results
        if name not in current.tests:
            return None
        is_alike = name in base.tests and own_digest(name, base) == own_digest(name, current)
        return base.names.get(current.tests[name][1]) or (
            name if is_alike else self.only_renamed.get(name)
        )


def _readable_base(base: Bundle, executor: SuiteExecutor) -> Bundle:
    """Return the base with only the files that can still be read.

    Code of which only the hash is left is dropped, so that all of today's lines count as new.
    """
    old = readable(base, executor)
    lost = {
        path
        for path in old.body
        if old.body[path] != base.body[path] and language_of(path, base.carrier)
    }
    if not lost:
        return old
    return replace(old, body={path: file for path, file in old.body.items() if path not in lost})


def _with_words(data: bytes, words: Mapping[bytes, bytes]) -> bytes:
    """Return a text with some of its words replaced."""
    return re.sub(rb"[\w$]+", lambda word: words.get(word[0], word[0]), data)


def _new_lines(before: bytes | None, after: bytes, moved: set[bytes]) -> set[int]:
    """Return the numbers of a file's new lines, ignoring indentation and blank lines.

    In a new file, the lines that were `moved` from deleted files are not new.
    """
    lines = [line.strip() for line in after.split(b"\n")]
    if before is None:
        added = {index for index, line in enumerate(lines) if line not in moved}
    else:
        old_lines = [line.strip() for line in before.split(b"\n")]
        matcher = SequenceMatcher(None, old_lines, lines, autojunk=len(lines) > 2000)
        added = set()
        for operation, _, _, start, end in matcher.get_opcodes():
            if operation != "equal":
                added.update(range(start, end))
    return {index + 1 for index in added if lines[index]}


def own_digest(name: str, results: Results) -> str:
    """Return the part of a test's identity that covers only its own statements."""
    return results.tests[name][1][:OWN_DIGITS]


def by_function(names: Iterable[str]) -> dict[str, list[str]]:
    """Group the names of test cases by their function, in sorted order."""
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        groups.setdefault(function_of(name), []).append(name)
    return groups
