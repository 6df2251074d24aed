"""Putting a trial on the record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from physics.core.delta import Delta, Departure, by_claim
from physics.core.encoding import Json, encode
from physics.core.ids import short
from physics.core.results import MOST_CLAIMS_SHOWN, SHOWN_FOR_EACH_CLAIM, Pressed
from physics.core.scenario import unfrozen
from physics.core.state import Entry, Kind
from physics.core.words import count
from physics.engine.attempt import Attempt
from physics.engine.claim_workers import GREEN
from physics.engine.evaluation import Evaluation
from physics.engine.session import Session
from physics.ledger import append
from physics.residue import queue

MOST_UNCITABLE = 100
"""Distinct uncitable deltas of one press that go to residue. All of them are in the ledger."""


def record(evaluation: Evaluation) -> Pressed:
    session = evaluation.session
    record_contacts(evaluation)
    deltas = _with_printed(evaluation, session)
    _record_deltas(
        evaluation.candidate.id, deltas, session, evaluation.runnable.key, evaluation.marks
    )
    first, last = evaluation.attempts[0], evaluation.attempts[-1]
    unknown = first.unknown | last.unknown
    repeated = last is not first and last.traces == first.traces and not deltas
    return Pressed(
        candidate=evaluation.candidate,
        subjects=len(evaluation.scenarios),
        contacts=len(first.traces) + len(first.unknown),
        cached=first.cached,
        unknown=len(unknown) + evaluation.undiffed,
        undecided=tuple(sorted(unknown)),
        cpu_s=round(first.cpu_s, 6),
        load_s=round(first.load_s, 6),
        deltas=tuple(deltas),
        table=first.store_table() if repeated else None,
        notes=tuple(
            dict.fromkeys(
                [*evaluation.notes, *_reasons(unknown), *_idle(evaluation), *_gaps(session)]
            )
        ),
        usage={
            key: sum(attempt.usage[key] for attempt in evaluation.attempts)
            for key in sorted(first.usage.keys() | last.usage.keys())
        },
    )


def with_deltas(pressed: Pressed, deltas: Sequence[Delta], session: Session) -> Pressed:
    """For what is found wrong with a candidate after its trial."""
    _record_deltas(pressed.candidate.id, deltas, session, None, {})
    return replace(pressed, deltas=(*pressed.deltas, *deltas), table=None) if deltas else pressed


def _reasons(unknown: Mapping[str, str]) -> list[str]:
    ids: dict[str, list[str]] = {}
    for subject, reason in sorted(unknown.items()):
        ids.setdefault(reason, []).append(short(subject))
    return [f"Unknown: {reason}. On: {' '.join(some[:5])}" for reason, some in ids.items()]


def _gaps(session: Session) -> list[str]:
    """Say once in a workspace what the kernel does not enforce. Every contact entry records it."""
    gaps, index = session.workers.pool.unenforced, session.store.index
    if not gaps or index.recall("unenforced") == gaps:
        return []
    index.remember("unenforced", gaps)
    return [f"This system cannot confine workers in: {'; '.join(gaps)}. See docs/trust.md."]


def _idle(evaluation: Evaluation) -> list[str]:
    """Say which claims have nothing to watch: a slip in `watches` must not pass in silence."""
    cache, claims = evaluation.claims, evaluation.candidate.bundle.claims
    if not evaluation.whole or not any(claim.watches for claim in claims) or evaluation.deltas:
        return []
    selecting = 0
    for scenario in evaluation.scenarios:
        selecting |= cache.selecting(
            cache.workers.selection.mask(scenario), evaluation.findings.get(scenario.id, GREEN)
        )
    idle = [claim.id for number, claim in enumerate(claims) if not selecting >> 2 * number & 1]
    return [f"{count(len(idle), 'claim')} selected no scenario: {', '.join(idle)}."] if idle else []


def record_contacts(evaluation: Evaluation) -> None:
    session = evaluation.session
    for attempt in evaluation.attempts:
        if not attempt.traces and not attempt.unknown:
            continue
        table = attempt.store_table()
        if attempt.cached == len(attempt.traces) and not (attempt.unknown or attempt.uncached):
            said = (
                evaluation.candidate.id,
                attempt.spec.attempt,
                table,
                _ad_hoc(evaluation, session),
            )
            keys = ("candidate", "attempt", "table", "ad_hoc")
            earlier = session.store.about(Kind.CONTACT, evaluation.run, limit=20)
            if any(tuple(entry[key] for key in keys) == said for entry in earlier):
                continue
        append(
            Entry(Kind.CONTACT, _contact_fields(evaluation, attempt, table, session)),
            store=session.store,
        )


def record_so_far(
    evaluation: Evaluation, attempt: Attempt, traces: dict[str, str], session: Session
) -> None:
    """An entry for the cache alone. The attempt's own entry will count these contacts again."""
    fields = _contact_fields(evaluation, attempt, session.store.put_table(traces), session)
    fields |= {"contacts": len(traces), "unknown": 0, "partial": True}
    fields.pop("usage", None)
    append(Entry(Kind.CONTACT, fields), store=session.store)


def _contact_fields(evaluation: Evaluation, attempt: Attempt, table: str, session: Session) -> Json:
    return {
        "candidate": evaluation.candidate.id,
        "attempt": attempt.spec.attempt,
        "contacts": len(attempt.traces) + len(attempt.unknown),
        "cached": attempt.cached,
        "unknown": len(attempt.unknown),
        "lost": attempt.lost,
        "cpu_s": round(attempt.cpu_s, 6),
        "wall_s": round(attempt.wall_s, 6),
        "load_s": round(attempt.load_s, 6),
        **({"usage": dict(sorted(attempt.usage.items()))} if attempt.usage else {}),
        "unenforced": sorted(attempt.unenforced.union(session.workers.pool.unenforced)),
        "run": evaluation.run,
        "packages": session.cache.installed.to_json(),
        "worlds": evaluation.claims.worlds.keys,
        "table": table,
        "uncached": sorted({*attempt.overran, *attempt.uncached}),
        "packs": session.traces.flush(),
        "blobs": sorted(attempt.blobs),
        "ad_hoc": _ad_hoc(evaluation, session),
    }


def _ad_hoc(evaluation: Evaluation, session: Session) -> list[Json]:
    """Setups that are not frozen are kept with their contacts, so that a red one can be minted."""
    return [
        {
            **group[0].frame.to_json(),
            "tags": group[0].tags,
            "setups": session.store.put_packs(subject.setup for subject in group),
        }
        for group in unfrozen(evaluation.claims.subjects)
    ]


def _with_printed(evaluation: Evaluation, session: Session) -> list[Delta]:
    """Add what the body printed, now or when the contact last ran."""
    if not evaluation.deltas:
        return []
    key, index = f"printed {evaluation.run}", session.store.index
    printed = (index.recall(key) or {}) | evaluation.printed
    if evaluation.printed:
        index.remember(key, printed)
    return [
        replace(delta, printed=printed[delta.scenario]) if delta.scenario in printed else delta
        for delta in evaluation.deltas
    ]


def _record_deltas(
    candidate: str, deltas: Sequence[Delta], session: Session, body: str | None, marks: Json
) -> None:
    """Past `MOST_CLAIMS_SHOWN`, deltas are in the packs of the last entry, and have none."""
    store, groups = session.store, list(by_claim(deltas).items())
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
            "deltas": store.put_packs(encode(delta.to_json()) for delta in packed),
        }
        append(Entry(Kind.DELTA, fields), store=store, once=True)
        if cites is None:
            distinct = {delta.detail: delta for delta in group[::-1]}
            for delta in islice(distinct.values(), MOST_UNCITABLE):
                queue(delta, store=store, candidate=candidate)
