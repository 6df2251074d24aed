"""Two sides of a change, and the runs of them that several rules share. Each runs at most once."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property, partial, reduce

from physics.data.bundle import Bundle
from physics.data.suite import FAILED, OWN_DIGITS, PASSED, Results, function_of
from physics.data.words import count
from physics.evaluators.suites.earlier import Earlier
from physics.evaluators.suites.memory import Reached
from physics.evaluators.suites.planting import Reach
from physics.evaluators.suites.probes import Probe, Probed, side_by_side
from physics.evaluators.suites.tests import Suite, Tests
from physics.runners.syntax import Code, Function, language_of


class Change:
    def __init__(
        self,
        base: Bundle,
        tests: Tests,
        only: str = "",
        *,
        listed: Results | None = None,
        results: Results | None = None,
        reached: Reached | None = None,
    ) -> None:
        """The new side is the candidate of `tests`. `only` starts the ids of what is sought.

        `reached` has the only tests that can run its changed lines, if that is known.
        """
        self._listed, self._results, self._reached = listed, results, reached
        self.tests, self.only, self.old, self.new = tests, only, base, tests.candidate.bundle
        self.base = Probe(tests, base.body, Suite.of(base))
        self.tree = Probe(
            tests, self.new.body, Suite.of(self.new), out=results.left_out if results else ()
        )
        self.messages: list[str] = []
        self.flaky: set[str] = set()
        self.is_unknown = False
        self.bugs: Counter[str] = Counter()
        """How many were `tried`, and left `untried`."""

    def wants(self, identity: str) -> bool:
        return identity.startswith(self.only)

    @cached_property
    def lines(self) -> dict[str, set[int]]:
        """Those of the source that are new, in files whose language is known."""
        old, new = self.old.body, self.new.body
        known = (path for path in new if language_of(path, self.new.carrier) and not new[path].link)
        gone = [self.base.read(path) for path in old.keys() - new.keys()]
        moved = {line.strip() for data in gone for line in data.splitlines()}
        found = {}
        for path in (path for path in known if old.get(path) != new[path]):
            now = [line.strip() for line in self.tree.read(path).split(b"\n")]
            if path in old:
                then = [line.strip() for line in self.base.read(path).split(b"\n")]
                steps = SequenceMatcher(None, then, now, autojunk=len(now) > 2000).get_opcodes()
                added = {n for step, _, _, a, b in steps if step != "equal" for n in range(a, b)}
            else:
                added = {n for n, line in enumerate(now) if line not in moved}
            found[path] = {n + 1 for n in added if now[n]}
        return {path: lines for path, lines in sorted(found.items()) if lines}

    @cached_property
    def watched(self) -> Probed:
        """The tree's suite, watched on the changed lines."""
        names, loading, parts = self._reached or (None, True, ())
        if names == []:
            return Probed()
        lines, found = self.lines, dict[int, Probed]()

        def watch(number: int, some: Iterable[str] | None) -> None:
            found[number] = self.tree.watch(some, lines=lines, sense=True, loading=loading)

        side_by_side([partial(watch, *each) for each in enumerate(parts or [names])], self.tests)
        return reduce(Probed.joined, map(found.__getitem__, sorted(found)))

    @cached_property
    def ran(self) -> Probed:
        """The same run; unless something failed, which the watching may have caused."""
        results = self.watched.results
        is_green = results and not (results.errors or results.having(FAILED))
        return self.watched if is_green else self.tree.run()

    @property
    def results(self) -> Results:
        return self._results or self.ran.results or Results()

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.watched.seen)

    @cached_property
    def listed(self) -> Results:
        """The base's tests, with none of them run."""
        return self._listed or self.tests.collect(self.old.body, self.base.suite) or Results()

    @cached_property
    def at_base(self) -> Probed:
        """The base's whole suite, on its own source."""
        return self.base.run()

    def earlier(self, names: Iterable[str], suite: Results | None = None) -> Earlier:
        suite = suite or self.listed
        return Earlier(self.old, sorted(names), suite, suite.places)

    @cached_property
    def crossed(self) -> Probed | None:
        """The base's whole suite on the new source; None if that is one of the other two runs."""
        on = self.earlier(self.listed.tests).on(self.new.body, self.tests)
        if self.old.body == self.new.body or (on.source, on.suite) == (
            self.new.body,
            self.tree.suite,
        ):
            return None
        return on.probe.run()

    def start(self) -> None:
        """Make the runs that a whole review needs in any case, side by side."""
        side_by_side([lambda: self.ran, lambda: self.crossed], self.tests)

    @cached_property
    def written(self) -> dict[str, list[str]]:
        """The tests that pass and whose own statements are new, each with its cases."""
        known = {identity[:OWN_DIGITS] for _, identity in self.listed.tests.values()}
        new = (n for n in self.results.having(PASSED) if own_of(n, self.results) not in known)
        return by_function(new)

    def as_it_was(self, name: str) -> str | None:
        """The base's name for one of the tree's tests, if it has those statements and that case."""
        base, now = self.listed, self.results
        if name not in now.tests:
            return None
        is_alike = name in base.tests and own_of(name, base) == own_of(name, now)
        return base.names.get(now.tests[name][1]) or (name if is_alike else None)


def more(cases: Sequence[str]) -> str:
    return f", with {count(len(cases) - 1, 'more case')}" * (len(cases) > 1)


def own_of(name: str, results: Results) -> str:
    return results.tests[name][1][:OWN_DIGITS]


def by_function(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in sorted(names):
        groups.setdefault(function_of(name), []).append(name)
    return groups


def definition_of(name: str, side: Probe) -> tuple[Code, Function] | None:
    """A test's own function, where its file has one."""
    path, *scopes = function_of(name).split("::")
    if not (scopes and (code := side.code(path))):
        return None
    named = [each for each in code.functions if each.name == scopes[-1]]
    named = [each for each in named if code.scopes_of(each) == scopes[:-1]] or named
    return (code, named[-1]) if named else None


def place_of(name: str, side: Probe) -> tuple[str, int]:
    found = definition_of(name, side)
    return name.partition("::")[0], found[1].lines.start if found else 1


def lines_in(paths: Mapping[str, Iterable[Function]]) -> dict[str, set[int]]:
    return {path: {n for each in its for n in each.lines} for path, its in paths.items()}
