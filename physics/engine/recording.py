"""Write an evaluation's contacts and deltas to the ledger, and sum up its outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from physics.core.candidate import Candidate
from physics.core.delta import Delta, Departure, by_claim
from physics.core.encoding import Json, encode
from physics.core.ids import short
from physics.core.results import MOST_CLAIMS_SHOWN, SHOWN_FOR_EACH_CLAIM, Pressed
from physics.core.scenario import unfrozen
from physics.core.state import Entry, Kind
from physics.core.words import pluralize
from physics.engine.attempt import Attempt
from physics.engine.claim_workers import GREEN
from physics.engine.contacts import Contacts
from physics.engine.evaluation import Evaluation
from physics.engine.session import Session
from physics.ledger import append
from physics.residue import queue

MOST_UNCITABLE = 100
"""At most this many distinct uncitable deltas of a press go to residue. The ledger has them all."""


def record(evaluation: Evaluation) -> Pressed:
    """Put a finished evaluation's contacts and deltas on the record, and return its outcome."""
    session, candidate = evaluation.session, evaluation.candidate
    record_contacts(evaluation)
    deltas = with_printed(evaluation.deltas, evaluation.printed, evaluation.run, session)
    record_deltas(candidate.id, deltas, session, evaluation.runnable.key, evaluation.delta_fields)
    pressed = outcome_of(candidate, evaluation.attempts, deltas, len(evaluation.scenarios))
    notes = [
        *evaluation.notes,
        *pressed.notes,
        *_idle_claim_notes(evaluation),
        *confinement_notes(session),
    ]
    unknown = pressed.unknown + evaluation.undiffed
    return replace(pressed, notes=tuple(dict.fromkeys(notes)), unknown=unknown)


def outcome_of(
    candidate: Candidate, attempts: Sequence[Contacts], deltas: Sequence[Delta], scenarios: int
) -> Pressed:
    """Return the result of a press, from a candidate's attempts on some number of scenarios.

    If a second attempt repeated the first and there are no deltas, their table is stored.
    """
    first, last = attempts[0], attempts[-1]
    unknown = first.unknown | last.unknown
    repeated = last is not first and last.traces == first.traces and not deltas
    return Pressed(
        candidate=candidate,
        subjects=scenarios,
        contacts=len(first.traces) + len(first.unknown),
        cached=first.cached,
        unknown=len(unknown),
        undecided=tuple(sorted(unknown)),
        cpu_s=round(first.cpu_s, 6),
        load_s=round(first.load_s, 6),
        deltas=tuple(deltas),
        table=first.store_table() if repeated else None,
        notes=tuple(_unknown_notes(unknown)),
        usage={
            key: sum(attempt.usage[key] for attempt in attempts)
            for key in sorted(first.usage.keys() | last.usage.keys())
        },
    )


def with_deltas(pressed: Pressed, deltas: Sequence[Delta], session: Session) -> Pressed:
    """Record deltas that were found after an evaluation, and return its outcome with them added."""
    record_deltas(pressed.candidate.id, deltas, session, None, {})
    return replace(pressed, deltas=(*pressed.deltas, *deltas), table=None) if deltas else pressed


def _unknown_notes(unknown: Mapping[str, str]) -> list[str]:
    """Return a note for each distinct reason why contacts are unknown, with a few of their ids."""
    ids: dict[str, list[str]] = {}
    for scenario, reason in sorted(unknown.items()):
        ids.setdefault(reason, []).append(short(scenario))
    return [f"Unknown: {reason}. On: {' '.join(group[:5])}" for reason, group in ids.items()]


def confinement_notes(session: Session) -> list[str]:
    """Return a note on what the kernel does not enforce, unless this workspace has been told.

    Every contact entry records the same list. The index remembers that the note was given.
    """
    gaps = session.executor.pool.unenforced
    index = session.store.index
    if not gaps or index.recall("unenforced") == gaps:
        return []
    index.remember("unenforced", gaps)
    return [
        f"This system cannot confine workers in: {'; '.join(gaps)}. See docs/reference/trust.md."
    ]


def _idle_claim_notes(evaluation: Evaluation) -> list[str]:
    """Return a note naming the claims that selected no scenario, perhaps by a slip in `watches`.

    There is a note only after a press of the full set that has no deltas.
    """
    cache, claims = evaluation.claims, evaluation.candidate.bundle.claims
    if not evaluation.whole or not any(claim.watches for claim in claims) or evaluation.deltas:
        return []
    selecting = 0
    for scenario in evaluation.scenarios:
        selecting |= cache.selecting(
            cache.workers.selection.mask(scenario), evaluation.findings.get(scenario.id, GREEN)
        )
    idle = [claim.id for number, claim in enumerate(claims) if not selecting >> 2 * number & 1]
    return (
        [f"{pluralize(len(idle), 'claim')} selected no scenario: {', '.join(idle)}."]
        if idle
        else []
    )


def record_contacts(evaluation: Evaluation) -> None:
    """Add an entry to the ledger for each attempt that has any contact."""
    for attempt in evaluation.attempts:
        if attempt.traces or attempt.unknown:
            ad_hoc = _store_ad_hoc_setups(evaluation, evaluation.session)
            attempt.record(evaluation.candidate.id, evaluation.run, ad_hoc)


def record_so_far(
    evaluation: Evaluation, attempt: Attempt, traces: dict[str, str], session: Session
) -> None:
    """Add a partial entry for a running attempt, so that its contacts so far are cached.

    The attempt's final entry counts these contacts again.
    """
    table = session.store.put_table(traces)
    ad_hoc = _store_ad_hoc_setups(evaluation, session)
    fields = attempt.entry_fields(evaluation.candidate.id, evaluation.run, table, ad_hoc)
    fields |= {"contacts": len(traces), "unknown": 0, "partial": True}
    fields.pop("usage", None)
    append(Entry(Kind.CONTACT, fields), store=session.store)


def _store_ad_hoc_setups(evaluation: Evaluation, session: Session) -> list[Json]:
    """Store the setups that are not frozen, and return their description for a contact entry.

    They are kept so that a red one can be minted later.
    """
    return [
        {
            **group[0].frame.to_json(),
            "tags": group[0].tags,
            "setups": session.store.put_packs(scenario.setup for scenario in group),
        }
        for group in unfrozen(evaluation.claims.subjects)
    ]


def with_printed(
    deltas: Sequence[Delta], printed: Mapping[str, str], run: str, session: Session
) -> list[Delta]:
    """Return the deltas, each with what the body printed on its scenario now or when it last ran.

    New output is cached in the index under the key `run`.
    """
    if not deltas:
        return []
    key = f"printed {run}"
    index = session.store.index
    known = {**(index.recall(key) or {}), **printed}
    if printed:
        index.remember(key, known)
    return [
        replace(delta, printed=known[delta.scenario]) if delta.scenario in known else delta
        for delta in deltas
    ]


def record_deltas(
    candidate: str, deltas: Sequence[Delta], session: Session, body: str | None, marks: Json
) -> None:
    """Add a ledger entry for each claim that these deltas cite, and queue the uncitable ones.

    Only the first `MOST_CLAIMS_SHOWN` claims get an entry. The other deltas go in the last one's
    packs. `body` is the runnable's key, which is recorded if it was unstable, and `marks` are
    further fields for each entry.
    """
    store = session.store
    groups = list(by_claim(deltas).items())
    rest = [delta for _, group in groups[MOST_CLAIMS_SHOWN:] for delta in group]
    for number, (cites, group) in enumerate(groups[:MOST_CLAIMS_SHOWN], 1):
        packed = group + rest if number == MOST_CLAIMS_SHOWN else group
        unstable = [delta for delta in group if delta.cls == Departure.UNSTABLE]
        fields = {
            "candidate": candidate,
            "cites": cites,
            "count": len(group),
            "first": [delta.to_json() for delta in (unstable or group)[:SHOWN_FOR_EACH_CLAIM]],
            "claim": group[0].claim,
            "unstable": body if unstable else None,
            **marks,
            "deltas": store.put_packs([encode(delta.to_json()) for delta in packed]),
        }
        append(Entry(Kind.DELTA, fields), store=store, once=True)
        if cites is None:
            distinct = {delta.detail: delta for delta in group[::-1]}
            for delta in islice(distinct.values(), MOST_UNCITABLE):
                queue(delta, store=store, candidate=candidate)
