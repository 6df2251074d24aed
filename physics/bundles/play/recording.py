"""Write a play's branches to the ledger, and keep the open one safe from a crash.

A checkpoint records only steps. A closed branch also records its contact and deltas. Until either
is made, `StepJournal` keeps the steps in a journal.
"""

from collections.abc import Sequence
from dataclasses import replace

from physics.bundles.evaluator import ScenarioEvaluation
from physics.bundles.play.branch import Branch
from physics.bundles.play.results import Fate, Recording, setup_of
from physics.bundles.worlds import Fixtures, world_code_hash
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

REWRITTEN_BYTES = 64 << 10
"""The last pack is written again with each step until it is this large, and then another begins."""


def record_checkpoint(branch: Branch, store: Store) -> str:
    """Add a checkpoint of a branch's steps to the transaction, and return its id."""
    return _store_branch("checkpoint", branch, store, delta=None)


def record_branch(branch: Branch, session: Session) -> Recording:
    """Diff a closed branch against the claims, and add its steps, contact and deltas to the ledger.

    The claims are checked on the trace that the seat saw, and nothing runs again.
    """
    setup = encode(setup_of(branch.steps, whole=True))
    scenarios = ad_hoc([setup], Frame(branch.world), Label())
    claims = ClaimCaches(scenarios, session).for_bundle(branch.candidate.bundle, Fixtures)
    ((evaluation,),) = work([_PlayedEvaluation(branch, claims, session)], session)
    pressed = record(evaluation)
    repeatable = (d.id for d in pressed.deltas if d.scenario and branch.fate != Fate.FULL)
    identity = _store_branch("recording", branch, session.store, delta=next(repeatable, None))
    return Recording(identity, len(branch.steps) - 1, branch.fate, pressed)


def _store_branch(of: str, branch: Branch, store: Store, *, delta: str | None) -> str:
    """Store a branch's steps and blobs as a checkpoint or a recording, and return its id."""
    steps = [step.to_json() for step in branch.steps]
    entry = entry_of(of, branch, steps, store.put_packs(map(encode, steps)), delta)
    for blob in branch.blobs.values():
        store.put_object(blob)
    append(entry, store=store, once=True)
    return str(entry["play"])


def entry_of(
    of: str, branch: Branch, content: Json, packs: list[str], delta: str | None = None
) -> Entry:
    """Return the ledger entry for a branch, as a `checkpoint` or a `recording` as `of` says.

    `packs` hold its steps. Its id hashes `content`, which is either the steps or those packs.
    """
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
        "code": world_code_hash(branch.world, branch.candidate.bundle),
        "steps": packs,
        "blobs": sorted(branch.blobs),
    }
    return Entry(Kind.PLAY, fields)


class _PlayedEvaluation(ScenarioEvaluation):
    """The evaluation of a branch that has already been played."""

    def __init__(self, branch: Branch, claims: ClaimCache, session: Session) -> None:
        """Set up the evaluation of a played branch's candidate against these claims."""
        super().__init__(branch.candidate, claims, session)
        self._branch = branch

    def attempt(self, number: int) -> Attempt:
        """Create an attempt that answers with the branch's trace."""
        attempt = _PlayedAttempt(
            self.body.spec(number), self.body.limits, self.claims.worlds, self.session
        )
        attempt.branch = self._branch
        return attempt


class _PlayedAttempt(Attempt):
    """An attempt that reports a played branch's trace, and runs nothing."""

    branch: Branch

    def load_cached(self, run: str, scenarios: Sequence[Scenario]) -> dict[str, dict[str, str]]:
        """Queue the scenario without consulting the cache, and keep its contact out of the cache.

        Each step had budgets of its own, so no press may reuse this contact.
        """
        self.backlog.push_front(scenarios)
        self.uncached.update(scenario.id for scenario in scenarios)
        self.usage.update(self.branch.usage)
        return {}

    def send_batch(
        self, batch: Sequence[Scenario], given: Sequence[bytes], **bounds: Json
    ) -> Reply:
        """Return the branch's trace, output and blobs as if a worker had just replied with them."""
        branch = self.branch
        unknown = branch.note if branch.fate == Fate.UNKNOWN else None
        notes = Notes(branch.printed, list(branch.blobs.values()), unknown)
        return replace(branch.spent, answers=[branch.trace.encode()], notes={0: notes})


class StepJournal:
    """A journal of the open branch's steps, which the next command records if this one crashes."""

    def __init__(self, store: Store, seat: str) -> None:
        """Start an empty journal in a store's workspace, for the steps that `seat` takes."""
        self._store, self._seat = store, seat
        self._journal = Journal(store.root)
        self._reset()

    def _reset(self) -> None:
        """Forget which steps and blobs have been saved, without touching the journal's files."""
        self._count = 0
        self._packs: list[str] = []
        self._last_pack_lines: list[bytes] = []
        self._blobs: set[str] = set()

    def save(self, branch: Branch) -> None:
        """Write the branch's new steps to the journal, and return once they are on the disk."""
        if not (new := branch.steps[self._count :]):
            return
        journal = self._journal
        replaced = self._packs[-1:] if self._last_pack_lines else []
        lines = [*self._last_pack_lines, *(encode(step.to_json()) for step in new)]
        packs = [*(p for p in self._packs if p not in replaced), journal.put_pack(lines)]
        for identity in branch.blobs.keys() - self._blobs:
            journal.put_object(branch.blobs[identity])
        journal.parents = self._store.parents
        journal.entries = [entry_of("checkpoint", branch, packs, packs)]
        journal.save("play", self._seat, without=list(map(layout.pack_path, replaced)))
        self._count = len(branch.steps)
        self._packs = packs
        self._blobs = set(branch.blobs)
        self._last_pack_lines = lines if sum(map(len, lines)) < REWRITTEN_BYTES else []

    def withdraw(self) -> None:
        """Discard the journal's steps, because the ledger has them now."""
        self._journal.withdraw()
        self._reset()

    def close(self) -> None:
        """Release the journal. The next command records whatever was not withdrawn."""
        self._journal.close()
