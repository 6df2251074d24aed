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
from physics.project.comparison.earlier import Earlier
from physics.project.comparison.revisions import fork_point, project_at
from physics.project.kept.live_tests import LiveTests
from physics.project.runs.executor import SuiteExecutor
from physics.project.runs.recorded import places_that_vary, results_of


@dataclass
class Record:
    live: LiveTests
    executor: SuiteExecutor
    excused: Collection[str] = ()
    """The names of tests that this click's kills take, and that are no claims."""
    contradicted: Collection[str] = ()
    """The identities of the claims that the suite's own trace contradicts."""

    @property
    def replayed_since(self) -> Revision | None:
        """This is set in a replay, which believes nothing that the branch's own clicks say."""
        return self.executor.session.revision

    @cached_property
    def _last_click(self) -> Entry | None:
        session = self.executor.session
        sha = session.state.head if self.replayed_since else self.executor.candidate.parent
        click = session.store.click_of(sha)
        return click if click and session.store.bundle(click["bundle"]).project else None

    @cached_property
    def head(self) -> Earlier | None:
        """The tests that passed at the last click."""
        if (click := self._last_click) is None:
            return None
        store = self.executor.session.store
        results, places = results_of(click, store), places_that_vary(click, store)
        bundle = store.bundle(click["bundle"])
        return Earlier(bundle, results.having(PASSED), results, places, birth=click)

    @cached_property
    def base_commit(self) -> str | None:
        """The commit that the change is compared with, unless that is the last click.

        A click that held only some of the project's files cannot say what is new in the others.
        """
        session, click = self.executor.session, self._last_click
        if self.replayed_since and self.replayed_since.commit:
            return self.replayed_since.commit
        if click is None or any(t.label == WHOLE_PROJECT for t in session.state.live):
            return None
        return history.commit_with(session.store.root, layout.ledger_path(click.file))

    def base(self) -> tuple[Bundle, Results | None] | None:
        """Return what the change is compared with, and its tests if they are on the record."""
        if self.base_commit:
            return project_at(self.base_commit, self.executor.session), None
        return (self.head.bundle, self.head.suite) if self.head else None

    def unclicked_tests(self) -> Earlier | None:
        """Return the tests of the default branch that never became claims. CI will hold these."""
        if self.replayed_since or not (self.head and (found := fork_point(self.executor))):
            return None
        revision, results = found
        claims, gone = self.live.claims.keys(), self.killed_among(results, revision)
        names = [n for n in results.having(PASSED) if claims.isdisjoint(results.identities(n))]
        if not (names := [name for name in names if name not in gone]):
            return None
        bundle = project_at(revision.commit or "", self.executor.session)
        return Earlier(bundle, names, results, results.places)

    def failing_on_the_default_branch(self, names: Collection[str]) -> list[str]:
        """Return those of some tests and files that a click's branch has only inherited."""
        home = self.executor.session.project_root
        if self.base_commit or not (names and home and history.is_off_the_default_branch(home)):
            return []
        _, there = fork_point(self.executor, even_if_alike=True) or (None, Results())
        return [name for name in names if name in there.errors or there.outcome(name) == FAILED]

    def killed_among(self, results: Results, since: Revision | None = None) -> set[str]:
        """Return the names of those of some tests that were killed, and need pass no more."""
        deaths = self._deaths(since or self.replayed_since)
        dead = [commitment for death in deaths for commitment in commitments_in(death, "terms")]
        identities = {*map(identity_of, dead), *self.live.dying}
        # A death's own label counts only where it is listed, which is where it ends no term.
        names = {death["label"] for death in deaths if not death["terms"]}
        names |= {commitment.label for commitment in dead} | {
            *self.live.dying.values(),
            *self.live.killed,
        }
        return names | {*self.excused} | {n for i, n in results.names.items() if i in identities}

    def _deaths(self, since: Revision | None) -> list[Entry]:
        deaths = self.executor.session.store.every(Kind.DEATH) if since and since.commit else []
        return [e for e in deaths if e["of"] == "claim" and since and since.is_new(e)]

    @property
    def accepted(self) -> list[Kill]:
        """Kills that may name findings: the candidate's own, and those recorded on its branch."""
        deaths = (each for each in self._deaths(self.replayed_since) if not each["terms"])
        return [*self.executor.candidate.kills, *(Kill(e["label"], e["why"]) for e in deaths)]

    @cached_property
    def failing(self) -> set[str]:
        """The tests and files that a click which can be believed saw fail."""
        store, since = self.executor.session.store, self.replayed_since
        click = self._last_click
        if since and since.commit:
            clicks = sorted(store.every(Kind.SHA_TRANSITION), key=lambda c: (c.depth, c["order"]))
            click = next((c for c in reversed(clicks) if not since.is_new(c)), None)
            click = click or next(iter(clicks), None)  # this branch adopts the project
        results = results_of(click, store) if click else Results()
        return {*results.having(FAILED), *results.errors}

    def is_awaited(self, name: str) -> bool:
        """Whether it is one of the failing tests that a loop is to make pass."""
        goals = [Kill(pattern, "") for pattern in self.executor.candidate.awaited]
        files = (goal.pattern.partition("::")[0] for goal in goals)
        return bool(kill_for(name, goals)) or name in files

    def current_claims(self) -> Iterable[Commitment]:
        return (
            t
            for i, commitments in self.live.held.items()
            if i not in self.live.kept
            for t in commitments
        )
