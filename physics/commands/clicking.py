"""The click command, which the API, the hooks, the loop and `tighten` all go through."""

from collections.abc import Callable, Sequence
from functools import partial

from physics.click import click
from physics.commands.candidates import candidates_to_click, repeat_command_in_refusal
from physics.core.candidate import Candidate
from physics.core.encoding import Json, encode
from physics.core.results import Clicked
from physics.core.scenario import Frame, Label, ad_hoc
from physics.core.test_results import SUITE
from physics.engine.committed import CommittedResults
from physics.engine.session import Session
from physics.inputs.requests import Change
from physics.mint import mint
from physics.project.repeats import commit_unless_repeated
from physics.scenarios import frozen
from physics.views.graves import existing_graves


def click_change(
    names: Sequence[str],
    change: Change,
    session: Session,
    on_result: Callable[[Clicked], None] | None = None,
    on_buried: Callable[[dict[str, Json]], None] | None = None,
) -> list[Clicked]:
    """Click the named candidates, or hatch `change` and click that. Commit each result in turn.

    Before anything runs, `on_buried` receives the graves that already hold their bundles.
    `on_result` receives each result once it is committed.
    """
    with repeat_command_in_refusal(names, change):
        freeze_suite(session)
        candidates = candidates_to_click(names, change, session)
        if on_buried and not change.kill:  # A kill is the usual answer to a grave.
            on_buried(existing_graves(candidates, session.store, same=session.options.same))
        committed = CommittedResults(session, on_result)
        _click_all(candidates, session, partial(commit_unless_repeated, committed, session))
        return committed.results


def click_one(candidate: Candidate, session: Session) -> Clicked:
    """Click one candidate that is already hatched, and leave the commit to the caller."""
    results: list[Clicked] = []
    _click_all([candidate], session, results.extend)
    return results[0]


def _click_all(
    candidates: Sequence[Candidate], session: Session, settled: Callable[[list[Clicked]], None]
) -> None:
    """Click the candidates together, after any redaction check or hunt that they ask for."""
    candidates = after_reverts(candidates, session)
    hunts = {}
    if any(candidate.bundle.redact or candidate.bundle.fresh for candidate in candidates):
        from physics.bundles.hunt.hunting import hunt_before_click
        from physics.bundles.redaction import require_redaction

        require_redaction(candidates, session)
        hunts = hunt_before_click(candidates, session)
    if any(candidate.kills and candidate.bundle.project for candidate in candidates):
        from physics.views.deaths import with_dead_tests

        settled = with_dead_tests(settled, session)
    click(candidates[0], rivals=candidates[1:], hunts=hunts, settled=settled, session=session)


def after_reverts(candidates: Sequence[Candidate], session: Session) -> Sequence[Candidate]:
    """Return the candidates, each declaring the deaths that were accepted with a revert."""
    if not session.store.reverts:
        return candidates
    from physics.project.reverted import with_accepted_reverts

    return [with_accepted_reverts(candidate, session) for candidate in candidates]


def freeze_suite(session: Session, *, at_once: bool = True) -> None:
    """Mint an adopted project's one scenario, its test suite, if the record does not have it.

    So a project never needs `physics mint`, however its workspace was made. The mint is committed
    `at_once`, or else with whatever the command commits next. In any other workspace, or a session
    that cannot commit, this does nothing.
    """
    if session.commit and session.project_root and not frozen(session.store):
        (suite,) = ad_hoc([encode(SUITE)], Frame(), Label())
        minted = mint(None, suite, pins=lambda scenarios: [], session=session)
        if at_once:
            session.commit()
            session.store.catch_up()
        else:
            session.store.unindexed = minted
