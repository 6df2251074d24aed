"""An adopted project's live claims, matched against the tests that a candidate has."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from physics.core.candidate import Candidate, Kill
from physics.core.claims.commitments import Unmet, kill_for, nearest_label
from physics.core.errors import Refusal
from physics.core.state import Commitment
from physics.core.test_results import OUT, OWN_DIGITS, PASSED, SAYS, Results, identity_of, is_under


class LiveTests:
    """Tells which test claims a candidate must pass, which die, and which are born.

    `results` lists the candidate's tests, if they are known. `before` lists the head's.
    """

    def __init__(
        self,
        candidate: Candidate,
        live: Sequence[Commitment],
        results: Results | None,
        before: Results,
        unborn: Mapping[str, str] | None = None,
    ) -> None:
        """Index the `live` test claims by identity.

        `results` lists the candidate's tests, if they are known, and `before` the head's. `unborn`
        has, by name, the identity of each test that is killed before it became a claim.
        """
        self._unborn = unborn or {}
        """This has, by name, the identity of each test that is killed before it became a claim."""
        self.reborn: Collection[str] = ()
        """These dying claims are born again, because their current tests pass."""
        self.claims: dict[str, list[Commitment]] = {}
        """The claims are keyed by identity. Two branches can each give birth to the same test."""
        for commitment in live:
            if identity := identity_of(commitment):
                self.claims.setdefault(identity, []).append(commitment)
        self._candidate = candidate
        self._marks = [commitment for commitment in live if commitment.label.startswith(OUT)]
        self._results = results
        self._before = before

    def name(self, identity: str) -> str:
        """Return the latest name that a claim's test is known by."""
        now = self._results.names if self._results else {}
        return now.get(identity) or self._before.names.get(identity, self.claims[identity][0].label)

    def matched_by(self, kill: Kill, among: Sequence[str]) -> dict[str, str]:
        """Return those of some claims that a kill matches, each with the name that matched."""
        return {
            identity: name
            for identity in among
            for name in (self.claims[identity][0].label, self.name(identity))
            if kill_for(name, [kill])
        }

    @cached_property
    def dying(self) -> dict[str, str]:
        """Return the name of each claim whose test is gone or killed, by identity.

        A glob that matches some changed test leaves the unchanged ones alive. A test in a file that
        fails to load is not gone: it is failing.
        """
        if (results := self._results) is None:
            return {}
        absent = [identity for identity in self.claims if identity not in results.names]
        dying = {
            identity: name
            for identity in absent
            if not results.collection_error_for(name := self.name(identity))
        }
        for kill in self._candidate.kills:
            dying |= self.matched_by(kill, absent) or self.matched_by(kill, list(self.claims))
        return dying

    @cached_property
    def held(self) -> dict[str, list[Commitment]]:
        """Return the claims that the candidate must pass, by identity."""
        return {
            identity: commitments
            for identity, commitments in self.claims.items()
            if identity not in self.dying
        }

    @cached_property
    def kept(self) -> dict[str, list[Commitment]]:
        """Return no claims, since under `edits: die` no earlier version of a test is kept."""
        return {}

    @cached_property
    def revived(self) -> list[Commitment]:
        """Return the marks of the killed tests that `--revive` lets run again.

        Refuse a pattern that matches no such test.
        """
        found = {}
        for pattern in self._candidate.revive:
            kills = [Kill(pattern, "")]
            marks = [mark for mark in self._marks if kill_for(mark.label.removeprefix(OUT), kills)]
            if not marks:
                hint = nearest_label(
                    pattern, [mark.label.removeprefix(OUT) for mark in self._marks]
                )
                cause = f"--revive {pattern} matches no test that is out."
                raise Refusal(cause, hint or "Drop --revive.")
            found.update({mark.id: mark for mark in marks})
        return list(found.values())

    @cached_property
    def killed(self) -> dict[str, str]:
        """Return the identity of each test that was killed and is still in the suite, by name.

        The tests that `leave_out` names are included, with an empty identity.
        """
        names = self._results.names if self._results else {}
        marks = (mark for mark in self._marks if mark not in self.revived)
        earlier = {mark.label.removeprefix(OUT): mark.value for mark in marks}
        dying = {
            names[identity]: identity
            for identity in self.dying
            if identity in names and identity not in self.reborn
        }
        project = self._candidate.bundle.project
        written = project.tests_left_out if project else []
        return dict.fromkeys(written, "") | earlier | dying | {**self._unborn}

    def unmet(self) -> list[Unmet]:
        """Return the dying claims, grouped by the name of their test."""
        by_name: dict[str, list[str]] = {}
        for identity, name in self.dying.items():
            by_name.setdefault(name, []).append(identity)
        unmet = []
        for name, identities in sorted(by_name.items()):
            claims = tuple(claim for identity in identities for claim in self.claims[identity])
            unmet.append(Unmet(name, claims, self._why_it_dies(identities[0])))
        return unmet

    def _why_it_dies(self, identity: str) -> str:
        """Say what happened to a claim's test that would make the claim die."""
        assert self._results is not None, "only test results show a claim to be dying"
        results, name, shared = self._results, self.name(identity), self._before.shared
        edited = [
            path
            for path in {*shared, *results.shared}
            if shared.get(path) != results.shared.get(path)
        ]
        if any(is_under(name, collector) for collector in results.uncollected):
            reason = "is skipped with its whole file or class"
        elif name not in results.tests:
            reason = "is gone or deselected"
        elif results.tests[name][1][:OWN_DIGITS] != identity[:OWN_DIGITS]:
            reason = "changed"
        elif edited:
            reason = f"runs under the hooks or settings of {min(edited)}, which changed"
        else:
            reason = "reaches a parameter, fixture, helper or data file that changed"
        return f"test {name.partition('::')[2] or name} {reason}, so its claim would die"

    def births(self, runs: Sequence[Results]) -> Iterator[Commitment]:
        """Yield the commitments that a click would add, given the results of its runs.

        Each new test that passed in every run gets a claim. Each test that this click kills, and
        that is still in the suite, gets a mark which keeps it from running.
        """
        known = {*self.claims, *self.killed.values()}.difference(self.reborn)
        first, *others = runs
        for name, (outcome, identity) in sorted(first.agreed_with(others).items()):
            if outcome == PASSED and known.isdisjoint(first.identities(name)):
                yield Commitment(name, {"says": SAYS, "test": identity})
        for name, identity in sorted(self.killed.items()):
            if identity in self.dying or name in self._unborn:
                yield Commitment(OUT + name, identity)


class KeptLiveTests(LiveTests):
    """The claims under `edits: keep`, where none dies unless killed. The caller sets `dying`."""

    edited: Collection[str] = ()
    """These test files differ from the head's."""

    @cached_property
    def kept(self) -> dict[str, list[Commitment]]:
        """Return the claims that no current test has, and that so must pass from the store."""
        if (results := self._results) is None:
            return {}

        def is_unloaded(identity: str) -> bool:
            """Return whether a test is absent only because its unchanged file fails to load."""
            name = self._before.names.get(identity)
            if name is None or name.partition("::")[0] in self.edited:
                return False
            return results.collection_error_for(name) is not None

        absent = (identity for identity in self.held if identity not in results.names)
        return {identity: self.held[identity] for identity in absent if not is_unloaded(identity)}

    def _why_it_dies(self, identity: str) -> str:
        """Say that a claim's test is killed, which is the only way for it to die here."""
        return f"test {self.name(identity)} is killed"
