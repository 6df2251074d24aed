"""The one way to run earlier tests: with the helpers, data and settings that they had."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from physics.core.bundle import Bundle, Files
from physics.core.ids import short
from physics.core.state import Commitment, Entry
from physics.core.test_results import Results
from physics.inputs.projects.snapshot import patterns
from physics.project.cache.groups import run_group
from physics.project.cache.store import ResultCache
from physics.project.comparison.diagnosis import Control, Diagnosis, diagnose
from physics.project.comparison.reruns import Reruns
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.results import RunResult
from physics.runners import find_runner
from physics.runners.imports import is_named_a_test
from physics.runners.manifests import is_a_manifest
from physics.runners.versions import Read


@dataclass(frozen=True)
class Earlier:
    """Some of the tests of one snapshot."""

    bundle: Bundle
    names: Sequence[str]
    suite: Results
    """All of its tests."""
    places: Mapping[str, tuple[str, int]]
    """Where to find the cases whose names may differ in another run."""
    claims: Mapping[str, Commitment] = field(default_factory=dict)
    """By name, the claims that were born in this snapshot, if it is run for their sake."""
    birth: Entry | None = None

    def on(
        self, source: Files, tests: SuiteExecutor, *, lenient: bool = False, alone: bool = False
    ) -> Reruns:
        """`make_lenient` lets their files load without what the source has since dropped.

        They have today's untracked files too, such as local settings, unless they are `alone`.
        """
        then, now = readable(self.bundle, tests), tests.candidate.bundle
        assert then.project is not None, "it has tests"
        if source == now.body:  # what was source is still source, whatever it is called now
            source = source | {path: now.derive[path] for path in then.body if path in now.derive}
        else:
            source = _readable(source, tests)
        versions, was_derive = (
            find_runner(then.carrier).versions,
            patterns(then.project.derive).match_file,
        )
        if not alone:
            source = _untracked(now.body, tests) | source
            then = replace(then, derive=_untracked(now.derive, tests) | then.derive)
        # A file that today's patterns match too is source because the source imports it.
        is_derive = patterns(now.project.derive if now.project else []).match_file
        source = {p: file for p, file in source.items() if not was_derive(p) or is_derive(p)}
        old, new = _reader(then.body | then.derive, tests), _reader(source | then.derive, tests)
        restored = versions.restore(self.names, changed_paths(then.body, source), old, new)
        source = {path: file for path, file in source.items() if path not in restored.files}
        for path, data in restored.files.items():
            if data is not None:
                source[path] = tests.temporary_file(data)
        entry, more = versions.settings(_entry_of(then, tests), old, new)
        for path in (path for path in then.derive if lenient and not then.derive[path].link):
            if (loosened := versions.make_lenient(path, data := old(path) or b"")) != data:
                more.setdefault(path, loosened)
        files = then.derive | {path: tests.temporary_file(data) for path, data in more.items()}
        places = {**self.places, **restored.places}
        suite = Suite(files, entry, then.carrier)
        return Reruns(tests, source, suite, places, short(tests.candidate.id))

    def control(
        self,
        source: Files,
        names: Mapping[str, str],
        tests: SuiteExecutor,
        *,
        lenient: bool = False,
    ) -> Control | None:
        """Return these tests on a source on which they should pass, if all of that can be read."""
        if _readable(source, tests) != source:
            return None
        alone, both = (self.on(source, tests, lenient=lenient, alone=way) for way in (True, False))
        return Control([alone, *[both] * (both != alone)], names)


def _untracked(files: Files, tests: SuiteExecutor) -> Files:
    private = tests.session.store.private
    return {
        path: file
        for path, file in files.items()
        if file.id in private and not (is_named_a_test(path) or is_a_manifest(path))
    }


def readable(bundle: Bundle, tests: SuiteExecutor) -> Bundle:
    body, derive = _readable(bundle.body, tests), _readable(bundle.derive, tests)
    is_whole = (body, derive) == (bundle.body, bundle.derive)
    return bundle if is_whole else replace(bundle, body=body, derive=derive)


def _readable(files: Files, tests: SuiteExecutor) -> Files:
    return tests.session.store.readable(
        files, tests.candidate.bundle.body | tests.candidate.bundle.derive
    )


def _entry_of(then: Bundle, tests: SuiteExecutor) -> str:
    """Return its command, for an environment in which it is the candidate that is installed."""
    now = tests.candidate.bundle
    old, new = then.body | then.derive, now.body | now.derive
    return find_runner(then.carrier).versions.without_new_plugins(
        then.entry, changed_paths(old, new), _reader(old, tests), _reader(new, tests)
    )


class EarlierRun:
    """Some earlier tests on the candidate's source. Several can `run_all` side by side."""

    def __init__(self, earlier: Earlier, tests: SuiteExecutor) -> None:
        self.earlier, self._tests = earlier, tests
        self._is_lenient, self._load_errors = False, dict[str, str]()
        self.reruns = self._on(tests.candidate.bundle.body)
        self.result = RunResult()

    def _on(self, source: Files) -> Reruns:
        return self.earlier.on(source, self._tests, lenient=self._is_lenient)

    @property
    def has_current_files(self) -> bool:
        """Whether a run of the candidate's own suite has the very same files."""
        now = self._tests.candidate.bundle
        return (self.reruns.source, self.reruns.suite) == (now.body, Suite.of(now))

    def covers(self, other: "EarlierRun") -> bool:
        """Whether it runs all those tests, among the very same files."""
        is_alike = (self.reruns.source, self.reruns.suite) == (
            other.reruns.source,
            other.reruns.suite,
        )
        return is_alike and set(other.earlier.names) <= set(self.earlier.names)

    def run(self) -> None:
        """One name that has gone must not fail every test of the files that import it."""
        self._run()
        if self.result.results is None or self.result.results.errors:
            strict, self._is_lenient = self.reruns, True
            self.reruns = self._on(self._tests.candidate.bundle.body)
            if self.reruns.suite != strict.suite:
                self._load_errors = dict(self.result.explanations)
                self._run()

    def reuse(self, ran: RunResult) -> None:
        """Take a run of the tree's own suite for this one. Some cases have other names in each."""
        results, explanations = ran.results or Results(), dict(ran.explanations)
        by_place, tests = {place: n for n, place in results.places.items()}, dict(results.tests)
        for name in (name for name in self.earlier.names if name not in results.tests):
            if now := by_place.get(self.earlier.places.get(name, ("", 0))):
                tests[name], explanations[name] = results.tests[now], explanations.get(now, "")
        self.result = replace(
            ran, results=ran.results and replace(results, tests=tests), explanations=explanations
        )

    def _run(self) -> None:
        probe, names = self.reruns.probe, self.earlier.names
        group = f"{self.earlier.bundle.id} {self._is_lenient} {bool(self.earlier.claims)}"
        spared = run_group(probe, names, group)
        self.result = spared or ResultCache(self._tests).run(probe, names)

    def not_passed(self) -> list[str]:
        return [name for name in self.earlier.names if not self.result.passed(name)]

    def diagnose(
        self, names: Iterable[str], control: Files, *, is_settled: bool = False
    ) -> dict[str, Diagnosis]:
        """`control` is a source on which these tests should pass."""
        if not (red := {name: name for name in names}):
            return {}
        ran, rows = set(self.earlier.names), self.earlier.suite.tests
        among = Results({name: row for name, row in rows.items() if name in ran})
        there = self.earlier.control(control, red, self._tests, lenient=self._is_lenient)
        return diagnose(red, self.result, self.reruns, among, there, is_settled=is_settled)

    def why(self, name: str) -> str:
        why, path = self.result.why(name), name.partition("::")[0]
        unloaded = self._load_errors.get(path) or self._load_errors.get("", "")
        if unloaded and unloaded not in why:
            why += f"\nIts file no longer loads whole: {_error_in(unloaded)}"
        return why


def _error_in(text: str) -> str:
    """Return the last line that names an error; or else the first line."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return next((line for line in reversed(lines) if "Error:" in line), lines[0])


def run_all(runs: Sequence[EarlierRun], tests: SuiteExecutor) -> None:
    tests.in_parallel([each.run for each in runs])


def changed_paths(old: Files, new: Files) -> set[str]:
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


def _reader(files: Files, tests: SuiteExecutor) -> Read:
    return tests.session.executor.contents(files).get
