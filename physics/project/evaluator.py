"""The evaluator for adopted projects, through which the organs reach a project's tests."""

from collections.abc import Iterator, Sequence

from physics.core.candidate import Candidate
from physics.core.claims.commitments import Unmet
from physics.core.errors import Refusal
from physics.core.results import Pressed
from physics.core.scenario import Scenario
from physics.engine.session import Evaluator, NewCommitments, Session
from physics.project.kept.implied import implied_claims
from physics.project.live_claims import kill_targets, list_tests, live_tests
from physics.project.press import (
    Press,
    accepted_findings,
)
from physics.project.runs.executor import SuiteExecutor
from physics.project.runs.suite_run import SUITE_SCENARIO


class SuiteEvaluator:
    """The evaluator for projects, whose one scenario is the suite and whose claims are tests."""

    order = 2

    def unmet_commitments(
        self, candidate: Candidate, scenarios: Sequence[Scenario], session: Session
    ) -> list[Unmet]:
        """Return the test claims that would die, and all else that the kills apply to.

        The rest are tests that are not claims, and findings. They come with no commitments.
        """
        if candidate.bundle.keeps_tests and not candidate.kills:
            return []
        live = live_tests(candidate, list_tests(candidate, session), session)
        targets = kill_targets(candidate, session)
        accepted = accepted_findings(live, SuiteExecutor(candidate, session))
        unmet = {entry.label: entry for entry in live.unmet()}
        for label in (*targets.unclicked, *targets.unborn, *accepted):
            unmet.setdefault(label, Unmet(label, (), ""))  # A kill may name these too.
        return [targets.with_failures(entry) for entry in unmet.values()]

    def evaluate(
        self,
        candidates: Sequence[Candidate],
        scenarios: Sequence[Scenario],
        session: Session,
        *,
        whole: bool,
        twice: bool,
    ) -> Iterator[list[Pressed]]:
        """Press each candidate in turn, and yield its outcome. A click asks to run it `twice`."""
        if [scenario.id for scenario in scenarios] != [SUITE_SCENARIO.id]:
            raise Refusal("An adopted project has one scenario: its suite.", "Add a test to it.")
        for candidate in candidates:
            yield [Press(SuiteExecutor(candidate, session), twice=twice).run()]

    def new_commitments(
        self,
        pressed: Pressed,
        dying: Sequence[Unmet],
        scenarios: Sequence[Scenario],
        session: Session,
    ) -> NewCommitments:
        """Return the claims that a click adds or implies, and the tests that it revives."""
        if (summary := pressed.tests) is None:
            return NewCommitments()
        executor, births = SuiteExecutor(pressed.candidate, session), summary.births
        return NewCommitments(
            births,
            summary.revived,
            implied_claims(summary.kept, births, executor.candidate.bundle, executor),
        )


SUITE_EVALUATOR: Evaluator = SuiteEvaluator()
