"""The evaluator for bodies of code: it runs each scenario and diffs it against the claims."""

from collections.abc import Iterator, Sequence

from physics.bundles.worlds import Fixtures
from physics.core.candidate import Candidate
from physics.core.claims.commitments import Unmet
from physics.core.delta import Delta
from physics.core.errors import Unknown
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.engine.claim_cache import ClaimCaches
from physics.engine.coverage import unwatched_deltas
from physics.engine.evaluation import Evaluation
from physics.engine.recording import record
from physics.engine.session import Evaluator, Mode, NewCommitments, Session
from physics.engine.stability import differences_from_ledger
from physics.floor import work


class ScenarioEvaluation(Evaluation):
    """An evaluation that also checks a body against its earlier runs, and checks coverage."""

    def first_deltas(self) -> list[Delta]:
        """Return the first attempt's deltas, with those for instability and unwatched scenarios.

        This also stores the findings for later presses.
        """
        first = self.attempts[0]
        deltas = super().first_deltas() + self.instability()
        if not self.all_diffed:
            return deltas
        table = first.store_table()
        is_whole = self.whole and self.is_complete
        if not first.unknown:
            self.claims.store_findings(table, self.findings, whole=is_whole)
        if self.session.mode is Mode.LIVE:  # A live caller gets an answer even if no claim watches.
            return deltas
        try:
            return deltas + unwatched_deltas(
                self, green_table=table if is_whole and not deltas else None
            )
        except Unknown as unknown:
            self.leave_undiffed(1, unknown)
            return deltas

    def instability(self) -> list[Delta]:
        """Return deltas if the ledger shows this body as unstable, or has other traces for it."""
        session = self.session
        if seen := session.state.unstable.get(self.runnable.key):
            return [Delta.from_json(seen)]
        if session.options.cache or not self.scenarios[0].minted or self.body.needs.network:
            return []
        return differences_from_ledger(self.attempts[0], self.run, self.claims.worlds.keys, session)


class Scenarios:
    """The `Evaluator` for a bundle whose body runs on scenarios."""

    order = 0

    def unmet_commitments(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        """Build the candidate's worlds, and return the commitments whose fixtures have changed."""
        return Fixtures(candidate.bundle, scenarios, session).unmet(session.state.live)

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        """Press the candidates together on the floor, and yield their recorded outcomes."""
        caches = ClaimCaches(scenarios, session)
        evaluations = [
            ScenarioEvaluation(
                candidate,
                caches.for_bundle(candidate.bundle, Fixtures),
                session,
                whole=whole,
                twice=twice,
            )
            for candidate in candidates
        ]
        # Ctrl-C inside `record` leaves the transaction half made, so that is no `Interrupted`.
        for group in work(evaluations, session):
            yield list(map(record, group))

    def new_commitments(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> NewCommitments:
        """Return commitments to the new fixtures of the worlds whose old fixtures die."""
        return NewCommitments(Fixtures(pressed.candidate.bundle, scenarios, session).pins(dying))


SCENARIOS: Evaluator = Scenarios()
