"""Diff each pair of scenario and trace against the claims once, and cache it between presses."""

import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import compress

from physics.core.bundle import COMPLETES, Bundle
from physics.core.delta import Delta
from physics.core.encoding import plain
from physics.core.errors import Damage
from physics.core.ids import hash_value
from physics.core.scenario import Scenario, unfrozen
from physics.core.trace import End
from physics.engine.attempt import Worlds
from physics.engine.claim_workers import DIFF, GREEN, ClaimWorkers, Finding
from physics.engine.session import Session


class ClaimCache:
    """The findings of the claims, shared by candidates with the same claims, names and worlds."""

    def __init__(
        self,
        key: str,
        bundle: Bundle,
        subjects: Sequence[Scenario],
        worlds: Worlds,
        session: Session,
    ) -> None:
        """Set up the workers for a bundle's claims, which computes any uncached `expects`.

        Findings are stored in the index under `key`.
        """
        self.subjects = subjects
        self.worlds = worlds
        self.workers = ClaimWorkers(bundle, subjects, worlds, session)
        self.key = key
        self.findings: dict[tuple[str, str], Finding] = {}
        """The keys are the ids of a scenario and of a trace."""
        self._session = session
        self._lock = threading.Lock()
        self._in_progress: list[tuple[set[tuple[str, str]], threading.Event]] = []
        self._recalled: set[str] = set()
        self._every_claim = sum(1 << 2 * number for number in range(len(bundle.claims)))
        self._expect_endings = sum(
            1 << 2 * number for number, claim in enumerate(bundle.claims) if claim.expects_an_ending
        )

    @cached_property
    def by_mask(self) -> dict[int, list[Scenario]]:
        """Return the scenarios, grouped by the mask of the claims that may select them."""
        groups: defaultdict[int, list[Scenario]] = defaultdict(list)
        masks = self.workers.selection.masks(self.subjects)
        for scenario, mask in zip(self.subjects, masks, strict=True):
            groups[mask].append(scenario)
        return groups

    def diff(
        self,
        scenarios: Sequence[Scenario],
        given: Sequence[bytes],
        ids: Sequence[str],
        traces: Sequence[bytes],
    ) -> list[Finding]:
        """Return a finding for each trace, and ask the claims only about those that are not cached.

        If another thread is already diffing one of the traces, this waits for it. `ids` holds the
        traces' ids, and `given` each scenario's fixtures. Raise `ClaimCrashed` if a claim crashes
        or overruns.
        """
        pairs = list(zip([scenario.id for scenario in scenarios], ids, strict=True))
        with self._lock:
            new = {pair for pair in pairs if pair not in self.findings}
            others = [done for pending, done in self._in_progress if not pending.isdisjoint(new)]
            new = new.difference(*(pending for pending, _ in self._in_progress))
            finished = threading.Event()
            self._in_progress.append((new, finished))
        try:
            masks = self.workers.selection.masks(scenarios)
            all_questions = zip(scenarios, given, traces, masks, strict=True)
            is_new = list(map(new.__contains__, pairs))
            asked = list(compress(pairs, is_new))
            questions = list(compress(all_questions, is_new))
            found = self.workers.ask(DIFF, questions) if questions else {}
            results = dict.fromkeys(new, GREEN)
            for position, finding in found.items():
                pair = asked[position]
                mask = questions[position][-1]
                results[pair] = self._locate_deltas(finding, mask, *pair)
            with self._lock:
                self.findings.update(results)
        finally:
            with self._lock:
                self._in_progress.remove((new, finished))
            finished.set()
        for done in others:
            done.wait()
        if not all(map(self.findings.__contains__, pairs)):  # The other thread did not finish.
            return self.diff(scenarios, given, ids, traces)
        return list(map(self.findings.__getitem__, pairs))

    def _locate_deltas(self, finding: Finding, mask: int, scenario: str, trace: str) -> Finding:
        """Return a finding whose deltas name their scenario and trace, less any expected ending.

        A `completes` delta for a raise or an unbuilt world is dropped if some claims select the
        scenario, and all of them expect an ending.
        """
        selecting = self.selecting(mask, finding)
        excused = selecting and not selecting & ~self._expect_endings
        deltas = tuple(
            replace(delta, scenario=scenario, trace=trace)
            for delta in finding.deltas
            if not (excused and delta.cites == COMPLETES and delta.cls in (End.RAISED, End.UNBUILT))
        )
        return Finding(finding.unselected, deltas)

    def selecting(self, mask: int, finding: Finding) -> int:
        """Return a mask of the claims that select a scenario. Claim `n` has the bit `2 * n`."""
        return mask & ~finding.unselected & self._every_claim

    def load_findings(
        self, tables: Mapping[str, Mapping[str, str]], *, or_the_last_green: bool
    ) -> None:
        """Load the findings that were stored when these tables of contacts were last diffed.

        A new body mostly behaves as the last green one did, so `or_the_last_green` loads those too.
        """
        for table, rows in tables.items():
            self._recall(table, rows)
        if or_the_last_green and (table := self._session.store.index.recall(f"{self.key} last")):
            with suppress(Damage):  # The command that diffed it may never have been committed.
                self._recall(table)

    def _recall(self, table: str, rows: Mapping[str, str] | None = None) -> None:
        """Load the stored findings of one table of contacts, if the index has them."""
        store = self._session.store
        if table in self._recalled or not (stored := store.index.recall(f"{self.key} {table}")):
            return
        rows = store.table(table) if rows is None else rows
        # A scenario that has been minted again since may have other watchers now.
        current = [s.id for s in self.subjects if s.minted <= stored["horizon"] and s.id in rows]
        findings = dict.fromkeys(zip(current, map(rows.__getitem__, current), strict=True), GREEN)
        for scenario, (unselected, deltas) in stored["findings"].items():
            if (pair := (scenario, rows[scenario])) in findings:
                findings[pair] = Finding(unselected, tuple(map(Delta.from_json, deltas)))
        with self._lock:
            self.findings.update(findings)
            self._recalled.add(table)

    def store_findings(self, table: str, findings: Mapping[str, Finding], *, whole: bool) -> None:
        """Cache in the index the findings of a fully diffed table, unless a claim does not load.

        A contact that has no finding was green. A table with no deltas that covers the `whole` set
        is also noted as the last green one.
        """
        if self.workers.broken:
            return
        index = self._session.store.index
        stored = {
            scenario: [finding.unselected, [delta.to_json() for delta in finding.deltas]]
            for scenario, finding in findings.items()
        }
        index.remember(
            f"{self.key} {table}", {"horizon": self._session.store.horizon, "findings": stored}
        )
        if whole and not any(finding.deltas for finding in findings.values()):
            index.remember(f"{self.key} last", table)


class ClaimCaches:
    """The claim caches of one press, which candidates with the same claims share."""

    def __init__(self, subjects: Sequence[Scenario], session: Session) -> None:
        """Take the press's scenarios, and note their worlds and labels for the caches' keys."""
        self._subjects = subjects
        self._session = session
        self._caches: dict[str, ClaimCache] = {}
        self._worlds = sorted(filter(None, {scenario.frame.world for scenario in subjects}))
        # Which claims watch a setup depends on labels that are no part of its id.
        groups = unfrozen(subjects)
        self._labels = [[plain(group[0].labels), [s.id for s in group]] for group in groups[1:]]
        self._labels += [plain(group[0].labels) for group in groups[:1]]

    def for_bundle(
        self, bundle: Bundle, worlds: Callable[[Bundle, Sequence[Scenario], Session], Worlds]
    ) -> ClaimCache:
        """Return the cache for a bundle's claims, and create it if no equivalent bundle has one."""
        subjects, budgets = self._subjects, bundle.budgets
        facts = [
            [claim.digest for claim in bundle.claims],
            plain(bundle.names),
            [plain(bundle.files_needed_by(world)) for world in self._worlds],
            [budgets.load_s, budgets.derive_s, budgets.derive_mb],
            self._session.executor.environment_key(bundle.needs),
            self._labels,
        ]
        key = hash_value("claims", facts)
        if key not in self._caches:
            self._caches[key] = ClaimCache(
                key, bundle, subjects, worlds(bundle, subjects, self._session), self._session
            )
        return self._caches[key]
