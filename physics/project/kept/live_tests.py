"""An adopted project's claims: the live ones, held against the tests that a candidate has."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from physics.core.candidate import Candidate, Kill
from physics.core.claims.commitments import Unmet, kill_for, nearest_label
from physics.core.errors import Refusal
from physics.core.state import Commitment
from physics.core.test_results import OUT, OWN_DIGITS, PASSED, SAYS, Results, identity_of, is_under


class LiveTests:
    """`results` lists the candidate's tests, if that is known. `before` is the head's."""

    def __init__(
        self,
        candidate: Candidate,
        live: Sequence[Commitment],
        results: Results | None,
        before: Results,
        unborn: Mapping[str, str] | None = None,
    ) -> None:
        self._unborn = unborn or {}
        """By name, the identities of tests that are killed before they became claims."""
        self.reborn: Collection[str] = ()
        """The identities of dying claims whose tests pass in the tree, and so are born again."""
        self.claims: dict[str, list[Commitment]] = {}
        """By identity. Two branches can each give birth to one test."""
        for commitment in live:
            if identity := identity_of(commitment):
                self.claims.setdefault(identity, []).append(commitment)
        self._candidate = candidate
        self._marks = [commitment for commitment in live if commitment.label.startswith(OUT)]
        self._results = results
        self._before = before

    def name(self, identity: str) -> str:
        """The latest that a claim is known by."""
        now = self._results.names if self._results else {}
        return now.get(identity) or self._before.names.get(identity, self.claims[identity][0].label)

    def matched_by(self, kill: Kill, among: Sequence[str]) -> dict[str, str]:
        """The name by which it hits each claim that it hits."""
        return {
            identity: name
            for identity in among
            for name in (self.claims[identity][0].label, self.name(identity))
            if kill_for(name, [kill])
        }

    @cached_property
    def dying(self) -> dict[str, str]:
        """The name of each claim that is gone or killed, by identity.

        A glob that covers some change spares the tests that are as they were. A test in a file
        that fails to load is not gone: it is red.
        """
        if (results := self._results) is None:
            return {}
        absent = [identity for identity in self.claims if identity not in results.names]
        dying = {i: name for i in absent if not results.error_over(name := self.name(i))}
        for kill in self._candidate.kills:
            dying |= self.matched_by(kill, absent) or self.matched_by(kill, list(self.claims))
        return dying

    @cached_property
    def held(self) -> dict[str, list[Commitment]]:
        """The claims that the candidate must pass."""
        return {i: commitments for i, commitments in self.claims.items() if i not in self.dying}

    @cached_property
    def kept(self) -> dict[str, list[Commitment]]:
        """Those of them that must pass from the store."""
        return {}

    @cached_property
    def revived(self) -> list[Commitment]:
        found = {}
        for pattern in self._candidate.revive:
            kills = [Kill(pattern, "")]
            marks = [m for m in self._marks if kill_for(m.label.removeprefix(OUT), kills)]
            if not marks:
                hint = nearest_label(pattern, [m.label.removeprefix(OUT) for m in self._marks])
                cause = f"--revive {pattern} matches no test that is out."
                raise Refusal(cause, hint or "Drop --revive.")
            found.update({mark.id: mark for mark in marks})
        return list(found.values())

    @cached_property
    def killed(self) -> dict[str, str]:
        """The identity of each test that was killed and is still in the suite, by its name."""
        names = self._results.names if self._results else {}
        marks = (mark for mark in self._marks if mark not in self.revived)
        earlier = {mark.label.removeprefix(OUT): mark.value for mark in marks}
        dying = {names[i]: i for i in self.dying if i in names and i not in self.reborn}
        project = self._candidate.bundle.project
        written = project.tests_left_out if project else []
        return dict.fromkeys(written, "") | earlier | dying | {**self._unborn}

    def unmet(self) -> list[Unmet]:
        by_name: dict[str, list[str]] = {}
        for identity, name in self.dying.items():
            by_name.setdefault(name, []).append(identity)
        return [
            Unmet(name, tuple(t for i in some for t in self.claims[i]), self._why_it_dies(some[0]))
            for name, some in sorted(by_name.items())
        ]

    def _why_it_dies(self, identity: str) -> str:
        assert self._results is not None, "only test results show a claim to be dying"
        results, name, shared = self._results, self.name(identity), self._before.shared
        edited = [p for p in {*shared, *results.shared} if shared.get(p) != results.shared.get(p)]
        if any(is_under(name, collector) for collector in results.uncollected):
            how = "is skipped with all that is round it"
        elif name not in results.tests:
            how = "is gone or deselected"
        elif results.tests[name][1][:OWN_DIGITS] != identity[:OWN_DIGITS]:
            how = "changed"
        elif edited:
            how = f"runs under the hooks or settings of {min(edited)}, which changed"
        else:
            how = "reaches a parameter, fixture, helper or data file that changed"
        return f"test {name.partition('::')[2] or name} {how}, so its claim would die"

    def births(self, runs: Sequence[Results]) -> Iterator[Commitment]:
        """A claim for each new test that passed every time, and a mark for each that goes out."""
        known = {*self.claims, *self.killed.values()}.difference(self.reborn)
        first, *others = runs
        for name, (outcome, identity) in sorted(first.agreed_with(others).items()):
            if outcome == PASSED and known.isdisjoint(first.identities(name)):
                yield Commitment(name, {"says": SAYS, "test": identity})
        for name, identity in sorted(self.killed.items()):
            if identity in self.dying or name in self._unborn:
                yield Commitment(OUT + name, identity)


class KeptLiveTests(LiveTests):
    """Under `edits: keep`, no claim dies unless it is killed, so the caller sets `dying`."""

    edited: Collection[str] = ()
    """The tests' files that differ from the head's."""

    @cached_property
    def kept(self) -> dict[str, list[Commitment]]:
        """A test whose file is as it was, and no longer loads, has not left: it is red."""
        if (results := self._results) is None:
            return {}

        def is_unloaded(identity: str) -> bool:
            name = self._before.names.get(identity)
            if name is None or name.partition("::")[0] in self.edited:
                return False
            return results.error_over(name) is not None

        absent = (identity for identity in self.held if identity not in results.names)
        return {identity: self.held[identity] for identity in absent if not is_unloaded(identity)}

    def _why_it_dies(self, identity: str) -> str:
        return f"test {self.name(identity)} is killed"
