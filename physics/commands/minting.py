"""The mint command: freeze setups that a caller gives, or setups that the record has seen."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeAlias

from physics.bundles.answers import leaked_answer_warnings
from physics.bundles.play import checkpoints
from physics.bundles.redaction import redact_setups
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
from physics.engine.session import Session
from physics.floor import press
from physics.hatch import candidates_named
from physics.inputs import lookup
from physics.inputs.load import load_bundle
from physics.inputs.working import working_folder
from physics.mint import mint
from physics.residue import queue
from physics.scenarios import frozen

Warn: TypeAlias = Callable[[Sequence[str]], None] | None
"""A callback that receives warnings before anything is frozen. It can raise to prevent that."""


def checked_setups(
    setups: Setups, candidates: Sequence[Candidate], session: Session
) -> list[Scenario]:
    """Read and redact the setups, and refuse them unless every candidate can build their world.

    An adopted project takes no setups, so there they are always refused.
    """
    if (working := working_folder(session.store)).is_a_project:
        raise Refusal("An adopted project runs only its own test suite.", "Add a test to it.")
    subjects = redact_setups(setups.subjects(), working, session.store)
    session.executor.hide_bodies_from_derive([candidate.bundle for candidate in candidates])
    hint = "Fix the setup or the world. The head knows a new world only after a click."
    if setups.world:
        for candidate in candidates:
            Fixtures(candidate.bundle, subjects, session).require_built(hint)
    return subjects


def warn_of_visible_answers(
    claims: Sequence[Claim], subjects: Sequence[Scenario], warn: Warn
) -> tuple[str, ...]:
    """Return warnings about setups that show the body its answer, after passing them to `warn`."""
    if (warnings := leaked_answer_warnings(claims, subjects)) and warn:
        warn(warnings)
    return warnings


def _head_and_working_claims(session: Session) -> list[Claim]:
    """Return the claims of the head and of the working bundle, if they exist. Hatch nothing."""
    claims: list[Claim] = []
    if session.state.head:
        claims += candidates_named([lookup.HEAD], session.store)[0].bundle.claims
    working = working_folder(session.store)
    with suppress(Refusal, OSError):
        bundle, _ = load_bundle(working.applied_to(dict), working.name, index=session.store.index)
        claims += bundle.claims
    return claims


def mint_setups(
    setups: Setups, session: Session, *, dry_run: bool, passing: bool, warn: Warn
) -> Minted:
    """Freeze setups as founding scenarios.

    With `dry_run` or `passing`, first press the head on them, or the working bundle if there is no
    sha yet. `dry_run` stops there. `passing` freezes the green ones, and queues the red in residue.
    """
    store = session.store
    candidates = []
    if dry_run or passing:
        candidates = candidates_named([lookup.HEAD] if session.state.head else [], store)
    subjects = checked_setups(setups, candidates, session)
    warnings = warn_of_visible_answers(_head_and_working_claims(session), subjects, warn)
    known = {scenario.id: scenario for scenario in frozen(store, [s.id for s in subjects])}
    pressed = None
    if candidates:
        ((pressed,),) = press(candidates, subjects, session=session)
        if dry_run or not pressed.is_complete:
            return Minted(known=len(known), pressed=pressed, warnings=warnings)
    red = {delta.scenario for delta in pressed.deltas} - known.keys() if pressed else set()
    # Hatching puts the code that built the pinned fixtures on the record too.
    bundle = candidates_named([], store)[0].bundle if setups.world else None
    left_out = red.union(pressed.undecided if pressed else ())
    to_freeze = [subject for subject in subjects if subject.id not in left_out]
    new = []
    if to_freeze:
        pins = partial(pin_fixtures, bundle, session)
        new = mint(None, to_freeze[0], more=to_freeze[1:], pins=pins, session=session)
    return Minted(
        minted=tuple(scenario.id for scenario in new),
        known=len(known),
        tagged=sum(not set(setups.tags) <= set(scenario.tags) for scenario in known.values()),
        residue=tuple(queue(subject, store=store) for subject in subjects if subject.id in red),
        pressed=pressed,
        warnings=warnings,
    )


def mint_from(prefixes: Sequence[str], tags: Sequence[str], session: Session, warn: Warn) -> Minted:
    """Freeze the setups behind some deltas, recordings or items of residue, given their ids.

    Each gets `tags` beside its own. `warn` is given any warnings, and can raise to prevent the
    mint.
    """
    seen: set[str] = set()
    minted: list[str] = []
    warnings: list[str] = []
    tagged = 0
    for prefix in prefixes:
        before, delta, seen_by = _setup_behind(prefix, session)
        if before.id in seen:
            continue
        seen.add(before.id)
        setup = before._replace(labels=(Label.tagged([*before.tags, *tags]),))
        bundle = candidates_named(seen_by, session.store)[0].bundle
        warnings += (
            new for new in leaked_answer_warnings(bundle.claims, [setup]) if new not in warnings
        )
        if mint(delta, setup, pins=partial(pin_fixtures, bundle, session), session=session):
            minted.append(setup.id)
        elif setup.tags != before.tags:
            tagged += 1
    if warnings and warn:
        warn(warnings)  # This is in time, since nothing is recorded until the command ends.
    return Minted(tuple(minted), len(seen) - len(minted), tagged, warnings=tuple(warnings))


def _setup_behind(prefix: str, session: Session) -> tuple[Scenario, Delta | None, list[str]]:
    """Return the setup that an id stands for, any delta on it, and the candidate that ran it."""
    store = session.store
    kind, identity = lookup.resolve(prefix, ["delta", "play", "residue"], store)
    if kind == "residue":
        return _setup_in_residue(store.entries_about(Kind.RESIDUE, identity, limit=1)[0]), None, []
    if kind == "play":
        entry = checkpoints.entry_for(identity, store)
        subject = checkpoints.scenario_of(entry, store)
        (subject,) = frozen(store, [subject.id]) or [subject]
        seen = lookup.delta_for(entry["delta"], store)[0] if entry["delta"] else None
        return subject, seen, [entry["candidate"]]
    delta, candidates = lookup.delta_for(identity, store)
    if delta.scenario is None:
        cause = f"Delta {prefix} is about the whole bundle, and has no setup to freeze."
        raise Refusal(cause, "Fix its cause: ", Command("show", [prefix]))
    return lookup.subject_for(delta.scenario, store), delta, candidates[:1]


def _setup_in_residue(residue: Entry) -> Scenario:
    """Return the setup that an item of residue holds, or refuse if it holds none."""
    if "setup" not in (item := residue["item"]):
        cause = (
            f"Residue {short(residue['residue'])} is {item['kind']}, and has no setup to freeze."
        )
        raise Refusal(cause, "Add what it lacks to names.yaml.")
    label = Label.tagged(residue.fields.get("tags", []))
    return ad_hoc([encode(item["setup"])], Frame.from_json(item), label)[0]
