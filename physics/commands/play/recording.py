"""Putting a branch on the record: its steps, and for a closed one its contact and deltas."""

from collections.abc import Sequence
from dataclasses import replace

from physics.commands.play.branch import Branch
from physics.data.encoding import Json, encode
from physics.data.ids import hash_value
from physics.data.play import Fate, Recording, setup_of
from physics.data.scenario import Frame, Label, Scenario, ad_hoc
from physics.data.state import Entry, Kind
from physics.engine.attempt import Attempt
from physics.engine.claim_cache import ClaimCache, ClaimCaches
from physics.engine.recording import record
from physics.engine.session import Session
from physics.evaluators.scenarios import ScenarioTrial
from physics.evaluators.worlds import Fixtures, code_of
from physics.floor import work
from physics.ledger import append
from physics.sandbox.protocol import Notes, Reply
from physics.storage.store import Store


def keep_checkpoint(branch: Branch, store: Store) -> str:
    return _keep("checkpoint", branch, store, delta=None)


def keep_recording(branch: Branch, session: Session) -> Recording:
    """The branch must be closed. Claims meet the trace that the seat saw; nothing runs again."""
    setup = encode(setup_of(branch.steps, whole=True))
    subjects = ad_hoc([setup], Frame(branch.world), Label())
    claims = ClaimCaches(subjects, session).of(branch.candidate.bundle, Fixtures)
    ((trial,),) = work([_Played(branch, claims, session)], session)
    pressed = record(trial)
    repeatable = (d.id for d in pressed.deltas if d.scenario and branch.fate != Fate.FULL)
    identity = _keep("recording", branch, session.store, delta=next(repeatable, None))
    return Recording(identity, len(branch.steps) - 1, branch.fate, pressed)


def _keep(of: str, branch: Branch, store: Store, *, delta: str | None) -> str:
    steps = [step.to_json() for step in branch.steps]
    entry = entry_of(of, branch, steps, store.put_packs(map(encode, steps)), delta)
    for blob in branch.blobs.values():
        store.put_object(blob)
    append(entry, store=store, once=True)
    return str(entry["play"])


def entry_of(
    of: str, branch: Branch, content: Json, packs: list[str], delta: str | None = None
) -> Entry:
    """`content` stands for the steps in the entry's id."""
    facts = {
        "of": of,
        "candidate": branch.candidate.id,
        "world": branch.world,
        "from": branch.origin,
        "fate": branch.fate.value,
    }
    fields = {
        "play": hash_value("play", [facts, content]),
        **facts,
        "count": len(branch.steps) - 1,
        "delta": delta,
        "body": branch.body.runnable.key,
        "code": code_of(branch.world, branch.candidate.bundle),
        "steps": packs,
        "blobs": sorted(branch.blobs),
    }
    return Entry(Kind.PLAY, fields)


class _Played(ScenarioTrial):
    def __init__(self, branch: Branch, claims: ClaimCache, session: Session) -> None:
        super().__init__(branch.candidate, claims, session)
        self._branch = branch

    def attempt(self, number: int) -> Attempt:
        attempt = _Told(self.body.spec(number), self.body.limits, self.claims.worlds, self.session)
        attempt.branch = self._branch
        return attempt


class _Told(Attempt):
    """Each step had budgets of its own, so no press may take this contact from the cache."""

    branch: Branch

    def recall(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        self.backlog.give_back(scenarios)
        self.uncached.update(scenario.id for scenario in scenarios)
        self.usage.update(self.branch.usage)
        return {}

    def ask(self, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json) -> Reply:
        branch = self.branch
        unknown = branch.note if branch.fate == Fate.UNKNOWN else None
        notes = Notes(branch.printed, list(branch.blobs.values()), unknown)
        return replace(branch.spent, answers=[branch.trace.encode()], notes={0: notes})
