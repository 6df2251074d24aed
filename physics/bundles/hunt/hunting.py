"""Hunt for red setups and mint them, on request or before a click."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from physics.bundles.worlds import Fixtures, pin_fixtures
from physics.click import admit
from physics.core.bundle import COVERAGE, Bundle
from physics.core.candidate import Candidate
from physics.core.errors import Refusal
from physics.core.hunt import MOST_FRESH, Find, Hunted, Strategy
from physics.core.ids import short
from physics.core.state import Kind
from physics.core.words import did_you_mean
from physics.engine.session import Session
from physics.floor import press
from physics.hatch import candidates_named
from physics.inputs.lookup import HEAD
from physics.mint import mint

DEFAULT_COUNT = 100
"""A bundle with no `fresh` draws this many setups, as many as Hypothesis gives a test."""


def hunt_candidate(
    name: str | None,
    strategies: Sequence[str],
    count: int | None,
    seed: str | None,
    session: Session,
    *,
    dry_run: bool,
) -> Hunted:
    """Hunt for setups that one candidate fails, and mint them unless this is a dry run.

    With no `name`, the working bundle is hatched and hunted, and with no `strategies`, all of its
    own are used. Up to `count` setups are drawn from each. With no `seed`, a random one is chosen.
    """
    from physics.bundles.hunt.search import hunt, new_seed

    if count is not None and not 1 <= count <= MOST_FRESH:
        cause = f"A hunt draws from 1 to {MOST_FRESH:,} setups, and not {count:,}."
        raise Refusal(cause, "For more, hunt again with another seed.")
    (candidate,) = candidates_named([name] if name else [], session.store)
    bundle = candidate.bundle
    most = count or bundle.fresh or DEFAULT_COUNT
    hunted = hunt(
        candidate, _choose_strategies(strategies, bundle), seed or new_seed(), most, session
    )
    if dry_run:
        return hunted
    return _with_minted(hunted, _mint_finds(((find, bundle) for find in hunted.found), session))


def hunt_before_click(candidates: Sequence[Candidate], session: Session) -> dict[str, Hunted]:
    """Hunt each candidate that sets `fresh` before a click, and return the hunts by candidate id.

    A find is minted, and so becomes a scenario for every candidate, only if the head and all the
    candidates build the same fixtures for it and the head has a claim that watches it. Any other
    find gets a note. If anything was minted, the ledger is committed, where the session allows
    that. Candidates that could not be clicked are refused before any hunt.
    """
    if not (hunting := [candidate for candidate in candidates if candidate.bundle.fresh]):
        return {}
    from physics.bundles.hunt.search import hunt

    admit(candidates, session)
    hunts, to_mint = {}, []
    for candidate in hunting:
        bundle = candidate.bundle
        hunted = hunt(candidate, bundle.hunt, short(candidate.id), bundle.fresh, session)
        for find in hunted.found:
            if _is_fair_to_rivals(find, bundle, candidates, session):
                to_mint.append((find, bundle))
            else:
                hunted = replace(hunted, notes=(*hunted.notes, _unminted_note(find)))
        hunts[candidate.id] = hunted
    minted = _mint_finds(to_mint, session)
    if session.commit and any(entry.kind == Kind.MINT for entry in session.store.entries):
        session.commit()  # The full set is read from the ledger.
        session.store.catch_up()
    return {key: _with_minted(hunted, minted) for key, hunted in hunts.items()}


def _choose_strategies(names: Sequence[str], bundle: Bundle) -> list[Strategy]:
    """Return the bundle's strategies with these names, or all of them if no name is given.

    Refuse an unknown name, and a bundle that has no strategy.
    """
    if not bundle.hunt:
        hint = (
            "Write one in derive/draws.py:\n"
            "  from hypothesis import strategies as st\n"
            '  setups = st.fixed_dictionaries({"xs": st.lists(st.integers())})\n'
            "and name it in bundle.yaml:\n  hunt: draws.setups"
        )
        raise Refusal("This bundle names no strategy to draw setups with.", hint)
    known = {strategy.name for strategy in bundle.hunt}
    if absent := sorted(set(names) - known):
        raise Refusal(f"This bundle has no strategy {absent[0]!r}.", did_you_mean(absent[0], known))
    return [strategy for strategy in bundle.hunt if not names or strategy.name in names]


def _mint_finds(finds: Iterable[tuple[Find, Bundle]], session: Session) -> set[str]:
    """Mint each distinct find with the bundle that found it, and return the new scenarios' ids."""
    distinct = {(find.setup.id, find.setup.labels): (find, bundle) for find, bundle in finds}
    return {
        find.setup.id
        for find, bundle in distinct.values()
        if mint(
            find.delta, find.setup, pins=partial(pin_fixtures, bundle, session), session=session
        )
    }


def _with_minted(hunted: Hunted, minted: set[str]) -> Hunted:
    """Return a copy of `hunted` that lists those of its finds' setup ids that are in `minted`."""
    return replace(hunted, minted=tuple(sorted(minted & {find.setup.id for find in hunted.found})))


def _is_fair_to_rivals(
    find: Find, bundle: Bundle, rivals: Sequence[Candidate], session: Session
) -> bool:
    """Return whether the head and every rival build a find alike, and the head has a claim for it.

    A dead candidate must not leave a scenario that only its own claims or world make sense of. No
    other candidate could click until it had copied them. To learn whether the head has a claim,
    this may press the head on the find, which is recorded.
    """
    setups = [find.setup]
    heads = candidates_named([HEAD], session.store) if session.state.head else []
    session.executor.hide_bodies_from_derive([head.bundle for head in heads])
    if len({Fixtures(c.bundle, setups, session).given(setups)[0] for c in (*heads, *rivals)}) > 1:
        return False
    if not heads or heads[0].bundle.claims == bundle.claims:
        return True
    ((pressed,),) = press(heads, setups, session=session)
    return all(delta.cites != COVERAGE for delta in pressed.deltas)


def _unminted_note(find: Find) -> str:
    """Return the note that explains why a find was not minted, and how to mint it anyway."""
    return (
        f"Setup {short(find.setup.id)} is not minted: the head has no claim for it, or it or"
        " a rival builds other fixtures.\n"
        f"To freeze it all the same: physics mint {short(find.delta.id)}"
    )
