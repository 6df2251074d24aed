"""The two ways to mint: from setups, and from what the record has seen."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from physics.bundles.answers import given_away
from physics.bundles.play import checkpoints
from physics.bundles.redaction import admit_setups
from physics.bundles.setups.request import Setups
from physics.bundles.worlds import Fixtures, pin_fixtures
from physics.core.bundle import Claim
from physics.core.candidate import Candidate
from physics.core.delta import Delta
from physics.core.encoding import encode
from physics.core.errors import Command, Refusal
from physics.core.ids import short
from physics.core.results import Minted
from physics.core.scenario import Frame, Label, Scenario, ad_hoc
from physics.core.state import Entry, Kind
from physics.core.test_results import SUITE
from physics.engine.session import Session
from physics.floor import press
from physics.hatch import named
from physics.inputs import lookup
from physics.inputs.load import load_bundle
from physics.inputs.working import working_folder
from physics.mint import mint
from physics.residue import queue
from physics.scenarios import frozen

Warn: TypeAlias = Callable[[Sequence[str]], None] | None


def subjects_for(
    setups: Setups, candidates: Sequence[Candidate], session: Session
) -> list[Scenario]:
    """Setups that are fit to store, and whose world each of the candidates builds."""
    if (working := working_folder(session.store)).is_a_project:
        raise Refusal("An adopted project has one scenario: its suite.", "Add a test to it.")
    subjects = admit_setups(setups.subjects(), working, session.store)
    session.executor.hide_bodies_from_derive([each.bundle for each in candidates])
    hint = "Mend the setup or the world. The head knows a new world only after a click."
    for candidate in candidates if setups.world else ():
        Fixtures(candidate.bundle, subjects, session).require_built(hint)
    return subjects


def warned(claims: Sequence[Claim], subjects: Sequence[Scenario], warn: Warn) -> tuple[str, ...]:
    if (warnings := given_away(claims, subjects)) and warn:
        warn(warnings)
    return warnings


def _claims_to_come(session: Session) -> list[Claim]:
    """The head's and the working bundle's. A mint needs neither, and hatches nothing for them."""
    claims = (
        list(named([lookup.HEAD], session.store)[0].bundle.claims) if session.state.head else []
    )
    working = working_folder(session.store)
    with suppress(Refusal, OSError):
        bundle, _ = load_bundle(working.applied_to(dict), working.name, index=session.store.index)
        claims += bundle.claims
    return claims


def mint_setups(
    setups: Setups, session: Session, *, dry_run: bool, passing: bool, warn: Warn
) -> Minted:
    store, pressed = session.store, None
    asked = named([lookup.HEAD] if session.state.head else [], store) if dry_run or passing else []
    subjects = subjects_for(setups, asked, session)
    warnings = warned(_claims_to_come(session), subjects, warn)
    known = {scenario.id: scenario for scenario in frozen(store, [s.id for s in subjects])}
    if asked:
        ((pressed,),) = press(asked, subjects, session=session)
        if dry_run or not pressed.is_complete:
            return Minted(known=len(known), pressed=pressed, warnings=warnings)
    red = {delta.scenario for delta in pressed.deltas} - known.keys() if pressed else set()
    # Hatching puts the code that built the pinned fixtures on the record too.
    bundle = named([], store)[0].bundle if setups.world else None
    left_out = red.union(pressed.undecided if pressed else ())
    kept = [subject for subject in subjects if subject.id not in left_out]
    new = (
        mint(
            None,
            kept[0],
            more=kept[1:],
            pins=partial(pin_fixtures, bundle, session),
            session=session,
        )
        if kept
        else []
    )
    return Minted(
        minted=tuple(scenario.id for scenario in new),
        known=len(known),
        tagged=sum(not set(setups.tags) <= set(scenario.tags) for scenario in known.values()),
        residue=tuple(queue(subject, store=store) for subject in subjects if subject.id in red),
        pressed=pressed,
        warnings=warnings,
    )


def freeze_suite(session: Session) -> None:
    """A project's one scenario needs no command of its own, however its workspace was made."""
    if session.commit and session.project_root and not frozen(session.store):
        mint(None, *Setups([SUITE]).subjects(), pins=lambda new: [], session=session)
        session.commit()
        session.store.catch_up()


def mint_from(prefixes: Sequence[str], tags: Sequence[str], session: Session, warn: Warn) -> Minted:
    seen, minted, tagged = set[str](), list[str](), 0
    warnings = list[str]()
    for prefix in prefixes:
        before, delta, seen_by = _source(prefix, session)
        if before.id in seen:
            continue
        seen.add(before.id)
        setup = before._replace(labels=(Label.tagged([*before.tags, *tags]),))
        bundle = named(seen_by, session.store)[0].bundle
        warnings += (new for new in given_away(bundle.claims, [setup]) if new not in warnings)
        if mint(delta, setup, pins=partial(pin_fixtures, bundle, session), session=session):
            minted.append(setup.id)
        else:
            tagged += setup.tags != before.tags
    if warnings and warn:
        warn(warnings)  # in time: nothing is on the record until the command ends
    return Minted(tuple(minted), len(seen) - len(minted), tagged, warnings=tuple(warnings))


def _source(prefix: str, session: Session) -> tuple[Scenario, Delta | None, list[str]]:
    """The setup that an id stands for, the delta seen on it, and the candidate that saw it."""
    store = session.store
    kind, identity = lookup.resolve(prefix, ["delta", "play", "residue"], store)
    if kind == "residue":
        return _waiting(store.about(Kind.RESIDUE, identity, limit=1)[0]), None, []
    if kind == "play":
        entry = checkpoints.entry_for(identity, store)
        subject = checkpoints.subject_of(entry, store)
        (subject,) = frozen(store, [subject.id]) or [subject]
        seen = lookup.delta_for(entry["delta"], store)[0] if entry["delta"] else None
        return subject, seen, [entry["candidate"]]
    delta, candidates = lookup.delta_for(identity, store)
    if delta.scenario is None:
        cause = f"Delta {prefix} is about the whole bundle, and has no setup to freeze."
        raise Refusal(cause, "Mend its cause: ", Command("show", [prefix]))
    return lookup.subject_for(delta.scenario, store), delta, candidates[:1]


def _waiting(residue: Entry) -> Scenario:
    if "setup" not in (item := residue["item"]):
        cause = (
            f"Residue {short(residue['residue'])} is {item['kind']}, and has no setup to freeze."
        )
        raise Refusal(cause, "Add what it lacks to names.yaml.")
    label = Label.tagged(residue.fields.get("tags", []))
    return ad_hoc([encode(item["setup"])], Frame.from_json(item), label)[0]
