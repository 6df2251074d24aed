"""Tests as they once were, with the helpers, data and settings that they had, on another source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pathspec import GitIgnoreSpec

from physics.data.bundle import Bundle, Files
from physics.data.ids import short
from physics.data.suite import FAILED, PASSED, Results
from physics.evaluators.suites.probes import Probed, side_by_side
from physics.evaluators.suites.reruns import MOST_RERUN, Reruns, Runs
from physics.evaluators.suites.tests import Suite, SuiteRun, Tests
from physics.evaluators.suites.unreached import spared_or_run
from physics.runners.versions import Read, versions_for


@dataclass(frozen=True)
class Earlier:
    """Some of the tests of one snapshot."""

    bundle: Bundle
    names: Sequence[str]
    suite: Results
    """What its whole suite did, on its own source."""
    places: Mapping[str, tuple[str, int]]
    """Where to find the cases whose names may differ in another run."""

    def on(self, source: Files, tests: Tests, *, lenient: bool = False) -> Reruns:
        """`lenient` lets their files load without what the source has since dropped."""
        then, versions = self.bundle, versions_for(self.bundle.carrier)
        assert then.project is not None, "it has tests"
        was_derive = GitIgnoreSpec.from_lines(then.project.derive).match_file
        source = {path: file for path, file in source.items() if not was_derive(path)}
        old, new = _reading(then.body | then.derive, tests), _reading(source | then.derive, tests)
        restored = versions.restored(self.names, _changed(then.body, source), old, new)
        source = {path: file for path, file in source.items() if path not in restored.files}
        for path, data in restored.files.items():
            if data is not None:
                source[path] = tests.transient(data)
        entry, more = versions.settings(entry_of(then, tests), old, new)
        for path in (path for path in then.derive if lenient and not then.derive[path].link):
            if (changed := versions.lenient(path, data := old(path) or b"")) != data:
                more.setdefault(path, changed)
        files = then.derive | {path: tests.transient(data) for path, data in more.items()}
        places = {**self.places, **restored.places}
        suite = Suite(files, entry, then.carrier)
        return Reruns(tests, source, suite, places, short(tests.candidate.id))


def entry_of(then: Bundle, tests: Tests) -> str:
    """Its command, for an environment in which it is the candidate that is installed."""
    now = tests.candidate.bundle
    old, new = then.body | then.derive, now.body | now.derive
    return versions_for(then.carrier).without_new_plugins(
        then.entry, _changed(old, new), _reading(old, tests), _reading(new, tests)
    )


@dataclass
class Outcome:
    """Of those that did not pass, by name."""

    red: dict[str, str] = field(default_factory=dict)
    """With the explanation of each."""
    flaky: list[str] = field(default_factory=list)
    inherited: list[str] = field(default_factory=list)
    """Those of `red` that fail on the control too."""


class EarlierRun:
    """Several can `finish` side by side, before each is asked."""

    def __init__(self, earlier: Earlier, source: Files, tests: Tests) -> None:
        self.earlier, self._source, self._tests = earlier, source, tests
        self._is_lenient, self._load_errors = False, dict[str, str]()
        self._ran = Probed()

    def _on(self, source: Files) -> Reruns:
        return self.earlier.on(source, self._tests, lenient=self._is_lenient)

    def covers(self, other: Earlier) -> bool:
        """Whether it runs all those tests, among the very same files."""
        if other.bundle.derive != self.earlier.bundle.derive:
            return False
        mine, theirs = (each.on(self._source, self._tests) for each in (self.earlier, other))
        is_alike = (mine.source, mine.suite) == (theirs.source, theirs.suite)
        return is_alike and set(other.names) <= set(self.earlier.names)

    def has_failed(self, name: str) -> bool:
        """Not if it was never reached."""
        return (self._ran.results or Results()).outcome(name) == FAILED

    def run(self) -> None:
        """One name that has gone must not fail every test of the files that import it."""
        for self._is_lenient in (False, True):
            self._reruns, self._load_errors = self._on(self._source), dict(self._ran.said)
            probe, names = self._reruns.probe, self.earlier.names
            group = f"{self.earlier.bundle.id} {self._is_lenient}"
            self._ran = spared_or_run(probe, names, group) or probe.recalled_or_run(
                "", names, if_green=True
            )
            if self._ran.results and not self._ran.results.errors:
                break

    def outcome(self, control: Files, *, is_settled: bool = False) -> Outcome:
        """`control` is a source on which they should pass.

        Once something `is_settled` as red, no time is spent in asking whether more is flaky.
        """
        red = _failing(Runs([self._ran]), self.earlier.names)
        inherited = _failing(self._on(control).run("control", red, red), red) if red else []
        if inherited:  # these may only need the tests that ran before them
            everything = self.earlier.suite.having(PASSED)
            passing = set(inherited) - {*_failing(self._reruns.run("all", everything), inherited)}
            red, inherited = ([n for n in each if n not in passing] for each in (red, inherited))
            if inherited:
                inherited = _failing(self._on(control).run("all", everything), inherited)
        tried = {name: name for name in red if name not in inherited and not is_settled}
        tried = dict(list(tried.items())[:MOST_RERUN])
        ran = set(self.earlier.names)
        among = Results(
            {name: row for name, row in self.earlier.suite.tests.items() if name in ran}
        )
        varying, after = self._reruns.study(tried, among) if tried else (set(), {})
        if varying and len(varying) == len(tried):
            varying = set(red).difference(inherited)
        flaky = sorted(varying)
        return Outcome(
            {name: self._why(name, after) for name in red if name not in varying},
            flaky,
            inherited,
        )

    def _why(self, name: str, after: Mapping[str, str]) -> str:
        path = name.partition("::")[0]
        why = self._ran.why(name)
        unloaded = self._load_errors.get(path) or self._load_errors.get("", "")
        cause = f"Its file no longer loads whole: {unloaded.splitlines()[-1]}" if unloaded else ""
        return "\n".join(filter(None, [why, cause, after.get(name)]))


def finish(runs: Sequence[EarlierRun], tests: Tests, beside: Sequence[SuiteRun] = ()) -> None:
    first = [lambda: tests.finish(*beside)] if beside else []
    side_by_side([*first, *(each.run for each in runs)], tests)


def _failing(run: Runs, names: Iterable[str]) -> list[str]:
    return [name for name in names if not all(run.passes(name))]


def _changed(old: Files, new: Files) -> set[str]:
    return {path for path in old.keys() | new.keys() if old.get(path) != new.get(path)}


def _reading(files: Files, tests: Tests) -> Read:
    return lambda path: tests.session.store.object(files[path].id) if path in files else None
