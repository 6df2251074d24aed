"""Hunting and minting what is found: on request, and before a click."""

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
from physics.core.words import nearest
from physics.engine.session import Session
from physics.floor import press
from physics.hatch import named
from physics.inputs.lookup import HEAD
from physics.mint import mint

DEFAULT_COUNT = 100
"""For a bundle with no `fresh`. It is as many as Hypothesis gives a test."""


def hunt_candidate(
    name: str | None,
    strategies: Sequence[str],
    count: int | None,
    seed: str | None,
    session: Session,
    *,
    dry_run: bool,
) -> Hunted:
    from physics.bundles.hunt.search import hunt, new_seed

    if count is not None and not 1 <= count <= MOST_FRESH:
        cause = f"A hunt draws from 1 to {MOST_FRESH:,} setups, and not {count:,}."
        raise Refusal(cause, "For more, hunt again with another seed.")
    (candidate,) = named([name] if name else [], session.store)
    bundle = candidate.bundle
    most = count or bundle.fresh or DEFAULT_COUNT
    hunted = hunt(candidate, _chosen(strategies, bundle), seed or new_seed(), most, session)
    if dry_run:
        return hunted
    return _with_minted(hunted, _mint_finds(((find, bundle) for find in hunted.found), session))


def hunt_first(candidates: Sequence[Candidate], session: Session) -> dict[str, Hunted]:
    """Before a click, each one with `fresh` is hunted. What any finds is a scenario for all."""
    if not (hunting := [candidate for candidate in candidates if candidate.bundle.fresh]):
        return {}
    from physics.bundles.hunt.search import hunt

    admit(candidates, session)
    hunts, fit = {}, []
    for candidate in hunting:
        bundle = candidate.bundle
        hunted = hunt(candidate, bundle.hunt, short(candidate.id), bundle.fresh, session)
        for find in hunted.found:
            if _suits_the_others(find, bundle, candidates, session):
                fit.append((find, bundle))
            else:
                hunted = replace(hunted, notes=(*hunted.notes, _left_unminted(find)))
        hunts[candidate.id] = hunted
    minted = _mint_finds(fit, session)
    if session.commit and any(entry.kind == Kind.MINT for entry in session.store.entries):
        session.commit()  # the full set is read from the ledger
        session.store.catch_up()
    return {key: _with_minted(hunted, minted) for key, hunted in hunts.items()}


def _chosen(names: Sequence[str], bundle: Bundle) -> list[Strategy]:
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
        raise Refusal(f"This bundle has no strategy {absent[0]!r}.", nearest(absent[0], known))
    return [strategy for strategy in bundle.hunt if not names or strategy.name in names]


def _mint_finds(finds: Iterable[tuple[Find, Bundle]], session: Session) -> set[str]:
    distinct = {(find.setup.id, find.setup.labels): (find, bundle) for find, bundle in finds}
    return {
        find.setup.id
        for find, bundle in distinct.values()
        if mint(
            find.delta, find.setup, pins=partial(pin_fixtures, bundle, session), session=session
        )
    }


def _with_minted(hunted: Hunted, minted: set[str]) -> Hunted:
    return replace(hunted, minted=tuple(sorted(minted & {find.setup.id for find in hunted.found})))


def _suits_the_others(
    find: Find, bundle: Bundle, rivals: Sequence[Candidate], session: Session
) -> bool:
    """A dead candidate must not leave a scenario that only its own claims or world make sense of.

    No other candidate could click until it had copied them.
    """
    setups, heads = [find.setup], named([HEAD], session.store) if session.state.head else []
    session.executor.hide_bodies_from_derive([each.bundle for each in heads])
    if len({Fixtures(c.bundle, setups, session).given(setups)[0] for c in (*heads, *rivals)}) > 1:
        return False
    if not heads or heads[0].bundle.claims == bundle.claims:
        return True
    ((pressed,),) = press(heads, setups, session=session)
    return all(delta.cites != COVERAGE for delta in pressed.deltas)


def _left_unminted(find: Find) -> str:
    return (
        f"Setup {short(find.setup.id)} is not minted: the head has no claim for it, or it or"
        " a rival builds other fixtures.\n"
        f"To freeze it all the same: physics mint {short(find.delta.id)}"
    )
