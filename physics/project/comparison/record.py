"""What the record adds to a comparison: the claims, the last click, and what has died."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from physics.core.bundle import Bundle
from physics.core.candidate import Kill
from physics.core.claims.commitments import kill_for
from physics.core.claims.kinds import WHOLE_PROJECT
from physics.core.state import Commitment, Entry, Kind, commitments_in
from physics.core.storage import history, layout
from physics.core.test_results import FAILED, PASSED, Results, identity_of
from physics.engine.session import Revision
from physics.project.comparison.earlier import EarlierTests
from physics.project.comparison.renaming import last_click
from physics.project.comparison.revisions import fork_point, project_at
from physics.project.kept.live_tests import LiveTests
from physics.project.runs.executor import SuiteExecutor
from physics.project.runs.recorded import places_that_vary, results_of


@dataclass
class Record:
    """The ledger's view of a candidate, for the comparison that a click or a check makes."""

    live: LiveTests
    executor: SuiteExecutor
    excused: Collection[str] = ()
    """This click's kills apply to these tests, which are not claims."""
    contradicted: Collection[str] = ()
    """The suite's own trace contradicts the claims with these identities."""

    @property
    def replayed_since(self) -> Revision | None:
        """Return the revision of a replay, which does not believe the branch's own clicks."""
        return self.executor.session.revision

    @cached_property
    def _last_click(self) -> Entry | None:
        """Return the project's click that the candidate follows: in a replay, the head."""
        return last_click(self.executor)

    @cached_property
    def head(self) -> EarlierTests | None:
        """Return the tests that passed at the last click, or None if there was none."""
        if (click := self._last_click) is None:
            return None
        store = self.executor.session.store
        results, places = results_of(click, store), places_that_vary(click, store)
        bundle = store.bundle(click["bundle"])
        return EarlierTests(bundle, results.having(PASSED), results, places, birth=click)

    @cached_property
    def base_commit(self) -> str | None:
        """Return the commit that the change is compared with, or None to use the last click.

        In a replay against a revision, that is the merge base. Otherwise a commit is needed only if
        the last click held just some of the project's files, and so cannot say what is new in the
        others. Then it is the commit that holds that click.
        """
        session, click = self.executor.session, self._last_click
        if self.replayed_since and self.replayed_since.commit:
            return self.replayed_since.commit
        if click is None or any(
            commitment.label == WHOLE_PROJECT for commitment in session.state.live
        ):
            return None
        return history.commit_with(session.store.root, layout.ledger_path(click.file))

    def base(self) -> tuple[Bundle, Results | None] | None:
        """Return the base's bundle with its recorded test results, or None if there is no base.

        The results are None if the base is a commit.
        """
        if self.base_commit:
            return project_at(self.base_commit, self.executor.session), None
        return (self.head.bundle, self.head.suite) if self.head else None

    def unclicked_tests(self) -> EarlierTests | None:
        """Return the default branch's passing tests that never became claims, which CI will run.

        Finding them may run that branch's suite. Return None if there are none, and in a replay.
        """
        if self.replayed_since or not self.head:
            return None
        if (found := fork_point(self.executor)) is None:
            return None
        revision, results = found
        claims, killed = self.live.claims.keys(), self.killed_among(results, revision)
        names = [
            name for name in results.having(PASSED) if claims.isdisjoint(results.identities(name))
        ]
        if not (names := [name for name in names if name not in killed]):
            return None
        bundle = project_at(revision.commit or "", self.executor.session)
        return EarlierTests(bundle, names, results, results.case_positions)

    def failing_on_the_default_branch(self, names: Collection[str]) -> list[str]:
        """Return those of some tests and files that failed already where the branch forked.

        Finding that out may run the suite of that commit. None are returned on the default branch
        itself, or if the base is a commit.
        """
        home = self.executor.session.project_root
        if self.base_commit or not (names and home and history.is_off_the_default_branch(home)):
            return []
        _, at_fork = fork_point(self.executor, even_if_alike=True) or (None, Results())
        return [name for name in names if name in at_fork.errors or at_fork.outcome(name) == FAILED]

    def killed_among(self, results: Results, since: Revision | None = None) -> set[str]:
        """Return the names of all killed tests, whether or not `results` has them.

        They were killed by this candidate, by a death after the revision `since`, or earlier and
        are still left out. A test that `results` lists under another name appears under both.
        """
        deaths = self._deaths(since or self.replayed_since)
        dead = [commitment for death in deaths for commitment in commitments_in(death, "terms")]
        identities = {*map(identity_of, dead), *self.live.dying}
        # A death's own label is shown to people, and so counts, only if it ends no commitment.
        names = {death["label"] for death in deaths if not death["terms"]}
        names |= {commitment.label for commitment in dead} | {
            *self.live.dying.values(),
            *self.live.killed,
        }
        return (
            names
            | {*self.excused}
            | {name for identity, name in results.names.items() if identity in identities}
        )

    def _deaths(self, since: Revision | None) -> list[Entry]:
        """Return the deaths of claims that were recorded since a revision."""
        deaths = (
            self.executor.session.store.entries_of_kind(Kind.DEATH)
            if since and since.commit
            else []
        )
        return [
            death for death in deaths if death["of"] == "claim" and since and since.is_new(death)
        ]

    @property
    def accepted(self) -> list[Kill]:
        """Return the kills that may accept findings: the candidate's, and those on its branch."""
        deaths = (death for death in self._deaths(self.replayed_since) if not death["terms"])
        return [
            *self.executor.candidate.kills,
            *(Kill(death["label"], death["why"]) for death in deaths),
        ]

    @cached_property
    def failing(self) -> set[str]:
        """Return the tests that failed, and the files that did not load, at the last click.

        A replay against a revision does not believe the branch's own clicks, so it takes the last
        click before them. If the branch itself adopted the project, it takes the first click.
        """
        store, since = self.executor.session.store, self.replayed_since
        click = self._last_click
        if since and since.commit:
            clicks = sorted(
                store.entries_of_kind(Kind.SHA_TRANSITION),
                key=lambda entry: (entry.depth, entry["order"]),
            )
            click = next((entry for entry in reversed(clicks) if not since.is_new(entry)), None)
            # If every click is new, the branch itself adopts the project, and its first one counts.
            click = click or next(iter(clicks), None)
        results = results_of(click, store) if click else Results()
        return {*results.having(FAILED), *results.errors}

    def expects_to_fail(self, name: str) -> bool:
        """Return whether a test or file failed already, or is one that a loop is to make pass."""
        return name in self.failing or self._is_awaited(name)

    def _is_awaited(self, name: str) -> bool:
        """Return whether a test or file is among the failing ones that a loop is to make pass."""
        goals = [Kill(pattern, "") for pattern in self.executor.candidate.awaited]
        files = (goal.pattern.partition("::")[0] for goal in goals)
        return bool(kill_for(name, goals)) or name in files

    def current_claims(self) -> Iterable[Commitment]:
        """Return the claims that the candidate must pass and that are not kept versions."""
        return (
            claim
            for identity, commitments in self.live.held.items()
            if identity not in self.live.kept
            for claim in commitments
        )
