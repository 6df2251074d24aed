"""The press command: choose what candidates run on, run them, and record their deltas."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from physics.commands.candidates import require_search_for
from physics.commands.clicking import after_reverts, freeze_suite
from physics.core.errors import Refusal
from physics.core.results import Pressed
from physics.engine.committed import CommittedResults
from physics.engine.session import Session
from physics.floor import press
from physics.hatch import candidates_named
from physics.inputs import lookup
from physics.project.repeats import drop_repeat
from physics.scenarios import select

if TYPE_CHECKING:
    from physics.bundles.setups.request import Setups
    from physics.commands.minting import Warn


def press_candidates(
    names: Sequence[str],
    session: Session,
    *,
    tags: Sequence[str],
    scenarios: Sequence[str],
    setups: "Setups | None",
    seeds: Sequence[int] | None,
    on_result: Callable[[Pressed], None] | None,
    warn: "Warn",
) -> list[Pressed]:
    """Press the named candidates, or the working bundle, and commit each result in turn.

    They run on `setups` if given, and otherwise on the scenarios that `tags` and `scenarios`
    select, which by default are all of them.
    """
    if setups and (tags or scenarios or seeds is not None):
        raise Refusal("Press either some scenarios or a file of setups.", "Leave one out.")
    if not session.options.cache:
        session.executor.pool.prepare()  # The workers load while the scenarios are read.
    freeze_suite(session)
    candidates = after_reverts(candidates_named(names, session.store), session)
    require_search_for(candidates, session)
    ids = [lookup.resolve(name, ["scenario"], session.store)[1] for name in scenarios]
    if setups:
        from physics.commands.minting import checked_setups, warn_of_visible_answers

        subjects = checked_setups(setups, candidates, session)
        claims = [claim for candidate in candidates for claim in candidate.bundle.claims]
        warn_of_visible_answers(claims, subjects, warn)
    else:
        subjects = select(session.store, tags=tags, ids=ids)
    if seeds is not None:
        from physics.bundles.setups.seeds import reseed_scenarios

        subjects = reseed_scenarios(subjects, seeds)
    is_whole_set = not (setups or tags or scenarios or seeds)
    committed = CommittedResults(session, on_result)
    for group in press(candidates, subjects, session=session, whole=is_whole_set):
        committed.add([drop_repeat(pressed, session) for pressed in group])
    return committed.results
