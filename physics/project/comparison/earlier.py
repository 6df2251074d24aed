"""Running earlier tests on another source, with the helpers, data and settings that they had."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from physics.core.bundle import Bundle, Files
from physics.core.ids import short
from physics.core.state import Commitment, Entry
from physics.core.storage.store import Store
from physics.core.test_results import PASSED, Results, function_of
from physics.inputs.projects.snapshot import patterns
from physics.project.cache.store import ResultCache, run_group
from physics.project.comparison.diagnosis import Control, Diagnosis, diagnose
from physics.project.comparison.renaming import Renamed, follow_renames
from physics.project.comparison.reruns import Reruns
from physics.project.kept.versions import group_by_birth
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.recorded import places_that_vary, results_of
from physics.project.runs.results import RunResult
from physics.runners import find_runner
from physics.runners.imports import is_named_a_test
from physics.runners.manifests import is_a_manifest
from physics.runners.renaming.failures import misses_a_new_name
from physics.runners.versions import Read


@dataclass(frozen=True)
class EarlierTests:
    """Some of the tests of an earlier snapshot."""

    bundle: Bundle
    names: Sequence[str]
    suite: Results
    """This lists all of the snapshot's tests."""
    places: Mapping[str, tuple[str, int]]
    """This has the function and position of each case whose name may differ in another run."""
    claims: Mapping[str, Commitment] = field(default_factory=dict)
    """If the tests run as claims, this has those claims by name."""
    birth: Entry | None = None
    """This is the click at which these tests passed, if the record has one."""
    as_written: bool = False
    """If true, the tests follow no rename."""

    def renamed(self, source: Files, executor: SuiteExecutor) -> Renamed:
        """Return the tests' snapshot with the names and places that a source has."""
        snapshot = readable(self.bundle, executor)
        if self.as_written:
            return Renamed(snapshot, {}, {})
        return follow_renames(snapshot, self.birth, self.suite, source, executor)

    def follows_a_rename(self, source: Files, executor: SuiteExecutor) -> bool:
        """Return whether any of the snapshot's test code is rewritten or moved for a source."""
        return self.renamed(source, executor).bundle != readable(self.bundle, executor)

    def on(
        self, source: Files, executor: SuiteExecutor, *, lenient: bool = False, alone: bool = False
    ) -> Reruns:
        """Return these tests set up to run on a source, with the names that it has.

        With `lenient`, their files load even without names that the source has since dropped. They
        get today's untracked files too, such as local settings, unless they are to run `alone`.
        """
        snapshot, new_names, new_places, _ = self.renamed(source, executor)
        source = _source_for(snapshot, source, executor, alone=alone)
        test_files = snapshot.derive
        if not alone:
            test_files = _untracked(executor.candidate.bundle.derive, executor) | test_files
        old_bundle = replace(snapshot, derive=test_files)
        old = _reader(old_bundle.body | test_files, executor)
        new = _reader(source | test_files, executor)
        # Some languages keep tests inside source files, and those are put back as they were.
        versions = find_runner(old_bundle.carrier).versions
        names = {name: new_names.get(name, name) for name in self.names}
        restored = versions.restore(
            list(names.values()), changed_paths(old_bundle.body, source), old, new
        )
        source = {path: file for path, file in source.items() if path not in restored.files} | {
            path: executor.temporary_file(data, like=source.get(path))
            for path, data in restored.files.items()
            if data is not None
        }
        entry, overrides = versions.settings(_entry_of(old_bundle, executor), old, new)
        for path, file in old_bundle.derive.items():
            if lenient and not file.link:
                data = old(path) or b""
                if (loosened := versions.make_lenient(path, data)) != data:
                    overrides.setdefault(path, loosened)
        files = old_bundle.derive | {
            path: executor.temporary_file(data, like=test_files.get(path))
            for path, data in overrides.items()
        }
        places = {**self.places, **new_places}
        places |= {
            name: restored.places[now] for name, now in names.items() if now in restored.places
        }
        suite = Suite(files, entry, old_bundle.carrier, lenient)
        return Reruns(executor, source, suite, places, short(executor.candidate.id))

    def control(
        self,
        source: Files,
        names: Mapping[str, str],
        executor: SuiteExecutor,
        *,
        lenient: bool = False,
    ) -> Control | None:
        """Return these tests on a source on which they should pass, or None if it is unreadable."""
        if _readable(source, executor) != source:
            return None
        forms = [self]
        if self.follows_a_rename(source, executor):
            forms.append(replace(self, as_written=True))
        variants: list[Reruns] = []
        for form, alone in product(forms, (True, False)):
            if (variant := form.on(source, executor, lenient=lenient, alone=alone)) not in variants:
                variants.append(variant)
        return Control(variants, names)

    def renamed_identities(
        self, executor: SuiteExecutor, current: Results | None = None
    ) -> dict[str, list[str]]:
        """Return the identities that each test has once it follows the candidate's renames.

        There are none if no rename touches the snapshot. Otherwise the rewritten tests are listed,
        unless they are the candidate's own, and `current` lists those.
        """
        own = executor.candidate.bundle
        if not self.follows_a_rename(own.body, executor):
            return {}
        for lenient in (False, True):
            reruns = self.on(own.body, executor, lenient=lenient)
            is_current = (reruns.source, reruns.suite) == (own.body, Suite.of(own))
            listed = current if is_current else None
            listed = listed or ResultCache(executor).list_tests(reruns.source, reruns.suite)
            if listed and not listed.errors:
                break
        found = _found_in(listed or Results(), self.names, reruns.places)
        return {name: listed.identities(now) for name, now in found.items() if listed}


def _found_in(
    results: Results, names: Iterable[str], places: Mapping[str, tuple[str, int]]
) -> dict[str, str]:
    """Return the name under which each of some tests is in the results, or else at its place."""
    by_place = {(name, 0): name for name in results.tests if name == function_of(name)}
    by_place |= {place: name for name, place in results.case_positions.items()}
    found = {
        name: name if name in results.tests else by_place.get(places.get(name, ("", 0)), "")
        for name in names
    }
    return {name: now for name, now in found.items() if now}


def _source_for(snapshot: Bundle, source: Files, executor: SuiteExecutor, *, alone: bool) -> Files:
    """Return the files of a source that a snapshot's tests get, which excludes other tests."""
    own = executor.candidate.bundle
    assert snapshot.project is not None, "Only a project has tests."
    if source == own.body:  # What was source is still source, whatever the settings call it now.
        source = source | {path: own.derive[path] for path in snapshot.body if path in own.derive}
    else:
        source = _readable(source, executor)
    if not alone:
        source = _untracked(own.body, executor) | source
    was_a_test_file = patterns(snapshot.project.derive).match_file
    # A file that today's patterns match too is source because the source imports it.
    is_a_test_file = patterns(own.project.derive if own.project else []).match_file
    return {
        path: file
        for path, file in source.items()
        if not was_a_test_file(path) or is_a_test_file(path)
    }


def _untracked(files: Files, executor: SuiteExecutor) -> Files:
    """Return the files that git does not track, other than tests and manifests."""
    private = executor.session.store.private
    return {
        path: file
        for path, file in files.items()
        if file.id in private and not (is_named_a_test(path) or is_a_manifest(path))
    }


def readable(bundle: Bundle, executor: SuiteExecutor) -> Bundle:
    """Return a bundle in which each file whose content is lost is replaced or dropped.

    The candidate's file at the same path takes its place, if there is one.
    """
    source, test_files = _readable(bundle.body, executor), _readable(bundle.derive, executor)
    is_whole = (source, test_files) == (bundle.body, bundle.derive)
    return bundle if is_whole else replace(bundle, body=source, derive=test_files)


def _readable(files: Files, executor: SuiteExecutor) -> Files:
    """Return some files, with the candidate's version in place of any whose content is lost."""
    return executor.session.store.with_lost_files_replaced(
        files, executor.candidate.bundle.body | executor.candidate.bundle.derive
    )


def _entry_of(old_bundle: Bundle, executor: SuiteExecutor) -> str:
    """Return a snapshot's test command, adjusted for plugins that only the candidate installs."""
    new_bundle = executor.candidate.bundle
    old, new = old_bundle.body | old_bundle.derive, new_bundle.body | new_bundle.derive
    return find_runner(old_bundle.carrier).versions.without_new_plugins(
        old_bundle.entry, changed_paths(old, new), _reader(old, executor), _reader(new, executor)
    )


class EarlierRun:
    """One run of some earlier tests on the candidate's source."""

    def __init__(self, earlier: EarlierTests, executor: SuiteExecutor) -> None:
        """Set the earlier tests up on the candidate's source. Nothing runs until `run`."""
        self.earlier = earlier
        self._executor = executor
        self._is_lenient = False
        self._load_errors: dict[str, str] = {}
        self.reruns = self._on(executor.candidate.bundle.body)
        self.result = RunResult()

    def _on(self, source: Files) -> Reruns:
        """Return the earlier tests set up on a source, leniently if that has proved necessary."""
        return self.earlier.on(source, self._executor, lenient=self._is_lenient)

    @property
    def has_current_files(self) -> bool:
        """Return whether a run of the candidate's own suite has the very same files."""
        new_bundle = self._executor.candidate.bundle
        return (self.reruns.source, self.reruns.suite) == (new_bundle.body, Suite.of(new_bundle))

    def covers(self, other: "EarlierRun") -> bool:
        """Return whether this runs all of another run's tests, among the very same files."""
        is_alike = (
            self.reruns.source == other.reruns.source and self.reruns.suite == other.reruns.suite
        )
        return is_alike and set(other.earlier.names) <= set(self.earlier.names)

    def run(self) -> None:
        """Run the tests and set `result`. If some file does not load, run them again leniently.

        Leniently, a test file loads even without the names that the source has dropped. One such
        name must not fail every test of the files that import it.
        """
        self._run()
        versions = find_runner(self.earlier.bundle.carrier).versions
        is_mistyped = any(versions.is_a_type_error(*p) for p in self.result.explanations.items())
        if self.result.results is None or self.result.results.errors or is_mistyped:
            strict = self.reruns
            self._is_lenient = True
            self.reruns = self._on(self._executor.candidate.bundle.body)
            if self.reruns.suite.files != strict.suite.files:
                self._load_errors = dict(self.result.explanations)
            self._run()
        self._retry_as_written()

    def _retry_as_written(self) -> None:
        """Run the tests that miss a new name as they were written, and count any pass.

        Such a test may have used another thing with the same name as the one that was renamed. No
        other failure is retried: a test that expects an error would get one from the old name.
        """
        source = self._executor.candidate.bundle.body
        renames = self.earlier.renamed(source, self._executor).renames
        failed = [name for name in self.not_passed() if misses_a_new_name(self.why(name), renames)]
        if not (failed and self.earlier.follows_a_rename(source, self._executor)):
            return
        plain = EarlierRun(replace(self.earlier, names=failed, as_written=True), self._executor)
        plain.run()
        if passed := {name: (PASSED, "") for name in failed if plain.result.passed(name)}:
            results = self.result.results or Results()
            self.result = replace(
                self.result, results=replace(results, tests=results.tests | passed)
            )

    def reuse(self, current_run: RunResult) -> None:
        """Take the result from a run of the current suite, finding renamed tests by place."""
        results, explanations = current_run.results or Results(), dict(current_run.explanations)
        tests = dict(results.tests)
        for name, now in _found_in(results, self.earlier.names, self.reruns.places).items():
            if now != name:
                tests[name], explanations[name] = results.tests[now], explanations.get(now, "")
        self.result = replace(
            current_run,
            results=current_run.results and replace(results, tests=tests),
            explanations=explanations,
        )

    def _run(self) -> None:
        """Run the tests as they are now set up, unless the cache has their result."""
        target, names = self.reruns.target, self.earlier.names
        group = f"{self.earlier.bundle.id} {self._is_lenient} {bool(self.earlier.claims)}"
        group += " as written" if self.earlier.as_written else ""
        result = run_group(target, names, group)
        self.result = result or ResultCache(self._executor).run(target, names)

    def not_passed(self) -> list[str]:
        """Return the names of the tests that did not pass."""
        return [name for name in self.earlier.names if not self.result.passed(name)]

    def diagnose(
        self, names: Iterable[str], control: Files, *, is_settled: bool = False
    ) -> dict[str, Diagnosis]:
        """Rerun some tests that did not pass, and return the cause of each failure.

        `control` is a source on which they should pass. A test that passes after all is left out.
        With `is_settled`, no time is spent on telling whether they are flaky.
        """
        if not (failed := {name: name for name in names}):
            return {}
        names_run, rows = set(self.earlier.names), self.earlier.suite.tests
        suite = Results({name: row for name, row in rows.items() if name in names_run})
        on_control = self.earlier.control(control, failed, self._executor, lenient=self._is_lenient)
        return diagnose(failed, self.result, self.reruns, suite, on_control, is_settled=is_settled)

    def why(self, name: str) -> str:
        """Return a test's failure message, with the error that made its file load leniently."""
        path = self.reruns.places.get(name, (name,))[0].partition("::")[0]
        why = self.result.explanations.get(name) or self.result.why(path)
        unloaded = self._load_errors.get(path) or self._load_errors.get("", "")
        if unloaded and unloaded not in why:
            why += f"\nIts file no longer loads whole: {_error_in(unloaded)}"
        return why


def _error_in(text: str) -> str:
    """Return the last line that names an error; or else the first line."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return next((line for line in reversed(lines) if "Error:" in line), lines[0])


def run_all(runs: Sequence[EarlierRun], executor: SuiteExecutor) -> None:
    """Make several runs of earlier tests side by side."""
    executor.in_parallel([run.run for run in runs])


def changed_paths(old: Files, new: Files) -> set[str]:
    """Return the paths that were added, removed or edited between two sets of files."""
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


def _reader(files: Files, executor: SuiteExecutor) -> Read:
    """Return a function that gives a file's content by its path, or None."""
    return executor.session.executor.contents(files).get


def group_by_snapshot(commitments: Iterable[Commitment], store: Store) -> list[EarlierTests]:
    """Group some claims by the snapshots that they were born in, which is where each runs from."""
    groups = []
    for click, born in group_by_birth(commitments, store):
        claims = {commitment.label: commitment for commitment in born}
        bundle = store.bundle(click["bundle"])
        results, places = results_of(click, store), places_that_vary(click, store)
        groups.append(EarlierTests(bundle, list(claims), results, places, claims, click))
    return groups
