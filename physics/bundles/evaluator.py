"""The evaluator of code: each scenario runs, and the bundle's own claims are held against it."""

from collections.abc import Iterator, Sequence

from physics.bundles.worlds import Fixtures
from physics.core.candidate import Candidate
from physics.core.claims.commitments import Unmet
from physics.core.delta import Delta
from physics.core.errors import Unknown
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.engine.claim_cache import ClaimCaches
from physics.engine.coverage import unwatched
from physics.engine.evaluation import Evaluation
from physics.engine.recording import record
from physics.engine.session import Born, Mode, Session
from physics.engine.stability import against_the_record
from physics.floor import work


class ScenarioEvaluation(Evaluation):
    """Besides the claims, it holds a body to its earlier runs, and the claims to coverage."""

    def first_deltas(self) -> list[Delta]:
        first, deltas = self.attempts[0], super().first_deltas() + self.instability()
        if not self.all_diffed:
            return deltas
        table, is_whole = first.store_table(), self.whole and self.is_complete
        if not first.unknown:
            self.claims.remember(table, self.findings, whole=is_whole)
        if self.session.mode is Mode.LIVE:  # a caller is owed an answer, foreseen or not
            return deltas
        try:
            return deltas + unwatched(self, green_table=table if is_whole and not deltas else None)
        except Unknown as unknown:
            self.leave_undiffed(1, unknown)
            return deltas

    def instability(self) -> list[Delta]:
        session = self.session
        if seen := session.state.unstable.get(self.runnable.key):
            return [Delta.from_json(seen)]
        if session.options.cache or not self.scenarios[0].minted or self.body.needs.network:
            return []
        return against_the_record(self.attempts[0], self.run, self.claims.worlds.keys, session)


class Scenarios:
    order = 0

    def lacking(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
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
        caches = ClaimCaches(scenarios, session)
        evaluations = [
            ScenarioEvaluation(
                each, caches.of(each.bundle, Fixtures), session, whole=whole, twice=twice
            )
            for each in candidates
        ]
        # Ctrl-C inside `record` leaves the transaction half made, so that is no `Interrupted`.
        for group in work(evaluations, session):
            yield list(map(record, group))

    def born(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> Born:
        return Born(Fixtures(pressed.candidate.bundle, scenarios, session).pins(dying))


SCENARIOS = Scenarios()
