"""Putting a branch on the record: its steps, and for a closed one its contact and deltas."""

from collections.abc import Sequence
from dataclasses import replace

from physics.bundles.evaluator import ScenarioEvaluation
from physics.bundles.play.branch import Branch
from physics.bundles.play.results import Fate, Recording, setup_of
from physics.bundles.worlds import Fixtures, code_of
from physics.core.encoding import Json, encode
from physics.core.ids import hash_value
from physics.core.scenario import Frame, Label, Scenario, ad_hoc
from physics.core.state import Entry, Kind
from physics.core.storage import layout
from physics.core.storage.journal import Journal
from physics.core.storage.store import Store
from physics.engine.attempt import Attempt
from physics.engine.claim_cache import ClaimCache, ClaimCaches
from physics.engine.recording import record
from physics.engine.session import Session
from physics.execution.protocol import Notes, Reply
from physics.floor import work
from physics.ledger import append


def keep_checkpoint(branch: Branch, store: Store) -> str:
    return _keep("checkpoint", branch, store, delta=None)


def keep_recording(branch: Branch, session: Session) -> Recording:
    """The branch must be closed. Claims meet the trace that the seat saw; nothing runs again."""
    setup = encode(setup_of(branch.steps, whole=True))
    subjects = ad_hoc([setup], Frame(branch.world), Label())
    claims = ClaimCaches(subjects, session).of(branch.candidate.bundle, Fixtures)
    ((evaluation,),) = work([_Played(branch, claims, session)], session)
    pressed = record(evaluation)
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


class _Played(ScenarioEvaluation):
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


REWRITTEN_BYTES = 64 << 10
"""The last pack is written again with each step until it is this large, and then another begins."""


class Progress:
    def __init__(self, store: Store, seat: str) -> None:
        self._store, self._seat = store, seat
        self._journal = Journal(store.root)
        self._forget()

    def _forget(self) -> None:
        self._count = 0
        self._packs: list[str] = []
        self._last: list[bytes] = []
        self._blobs: set[str] = set()

    def save(self, branch: Branch) -> None:
        """When this returns, every step so far is on the disk."""
        if not (new := branch.steps[self._count :]):
            return
        journal, replaced = self._journal, self._packs[-1:] if self._last else []
        lines = [*self._last, *(encode(step.to_json()) for step in new)]
        packs = [*(p for p in self._packs if p not in replaced), journal.put_pack(lines)]
        for identity in branch.blobs.keys() - self._blobs:
            journal.put_object(branch.blobs[identity])
        journal.parents = self._store.parents
        journal.entries = [entry_of("checkpoint", branch, packs, packs)]
        journal.save("play", self._seat, without=list(map(layout.pack_path, replaced)))
        self._count, self._packs, self._blobs = len(branch.steps), packs, set(branch.blobs)
        self._last = lines if sum(map(len, lines)) < REWRITTEN_BYTES else []

    def withdraw(self) -> None:
        """The ledger has these steps now."""
        self._journal.withdraw()
        self._forget()

    def close(self) -> None:
        """The next command records whatever was not withdrawn."""
        self._journal.close()
