"""Keeping seats at work, and clicking what each leaves, one at a time."""

import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from physics.agents.loop import briefs, copies, rounds
from physics.agents.loop.aims import Aims, start_of
from physics.agents.loop.branch import copies_for
from physics.agents.loop.copies import Copies
from physics.agents.loop.goals import (
    ROUND_VARIABLE,
    ROUNDS,
    UNCONFINED,
    Goal,
    Looped,
    Outcome,
    Round,
)
from physics.agents.loop.journal import Journal, journal_for
from physics.agents.loop.seats import Sat, Walls, sit
from physics.agents.loop.until import awaited_by, guarding
from physics.commands.opened import Opened
from physics.core.bundle import Files
from physics.core.errors import Refusal
from physics.core.ids import short
from physics.core.options import Options
from physics.core.storage.branches import subject_since
from physics.core.storage.store import machine_faults
from physics.core.storage.temporary import temporary_folder
from physics.core.storage.user_files import Output
from physics.core.words import cut
from physics.execution.folders import remove_tree
from physics.inputs.changes import Folder, Stored
from physics.inputs.folders import Snapshot
from physics.inputs.working import working_folder
from physics.views.report.page import page_of

MOST_SEATS = 64
LONGEST_PAUSE_S = 60
"""With only hours for a limit, a seat that keeps failing at once is tried ever more slowly."""


class _UnderWay(NamedTuple):
    number: int
    top: Path
    folder: Path
    given: Files
    commit: str | None
    own_s: float


def loop(
    goal: Goal, workspace: Opened, out: Path | None, options: Options, each: Callable[[Round], None]
) -> Looped:
    _require_sound(goal)
    if out:
        Output.REPORT.require_free(out)
    root = workspace.root
    with machine_faults(root), journal_for(goal, root) as journal, temporary_folder() as scratch:
        with workspace._store() as store:
            working = replace(working_folder(store), index=None)
            journal.catch_up(store)
        copies = copies_for(goal.branch or _branch_for(goal.text), working, root, scratch)
        with workspace._session("click", options) as session:
            earlier = session.store.click_of(journal.begun)
            copies.require_its_record(session.store)
            aims = Aims(goal, earlier or start_of(goal, working, copies, session), session.store)
            copies.set_apart(aims.start, session.store)
        if not earlier:
            journal.begin(aims.head["sha"])
        out = out or journal.folder / "report.html"
        walls = Walls([root, *copies.closed], scratch)
        running = _Loop(goal, aims, journal, copies, walls, workspace, options, scratch)
        try:
            running.run(each)
        finally:
            with workspace._store() as store:
                copies.complete(store)
                page, _ = page_of(working, store, copies.base and short(copies.base))
            Output.REPORT.write(out, page)
        journal.end()
        branch = copies.name if copies.tip != copies.base else None
        return Looped(
            tuple(journal.rounds),
            aims.head["sha"],
            aims.reached,
            aims.failing,
            branch,
            str(out),
            branch and copies.how_to_take(),
            () if walls.stand else (UNCONFINED,),
        )


def _branch_for(goal: str) -> str:
    return "loop/" + ("-".join(re.findall(r"\w+", goal.lower())[:6])[:50] or "goal")


def _require_sound(goal: Goal) -> None:
    if isinstance(goal.commands, str) or not (goal.commands and all(map(str.strip, goal.commands))):
        raise Refusal("A loop needs a list of seats, each a command.", 'Add: --seat "COMMAND"')
    if not goal.text.strip():
        raise Refusal("A loop needs a goal.", 'Add: --goal "TEXT"')
    limits = {
        "rounds": goal.rounds,
        "hours": goal.hours,
        "timeout": goal.round_s,
        "seats": goal.seats,
    }
    for name, limit in limits.items():
        if limit is not None and not 0 < limit <= (MOST_SEATS if name == "seats" else 1e9):
            most = f", and at most {MOST_SEATS}" * (name == "seats")
            raise Refusal(f"--{name} is {limit}.", f"It must be more than 0{most}.")


class _Loop:
    def __init__(
        self,
        goal: Goal,
        aims: Aims,
        journal: Journal,
        copies: Copies,
        walls: Walls,
        workspace: Opened,
        options: Options,
        scratch: Path,
    ) -> None:
        self._goal, self._aims, self._journal, self._copies = goal, aims, journal, copies
        self._workspace, self._options, self._scratch = workspace, options, scratch
        self._walls, self._stop, self._click_s = walls, threading.Event(), 0.0
        self._under_way: dict[Future[Sat], _UnderWay] = {}

    def run(self, each: Callable[[Round], None]) -> None:
        self._follow({e.id: e.number for e in self._journal.rounds if e.outcome == Outcome.SHA})
        seats = self._goal.seats or len(self._goal.commands)
        with ThreadPoolExecutor(seats) as threads:
            try:
                while not self._aims.is_met:
                    while len(self._under_way) < seats and (number := self._next_number()):
                        self._begin(number, threads)
                    if not self._under_way:
                        break
                    done, _ = wait(self._under_way, return_when=FIRST_COMPLETED)
                    first = min(done, key=lambda future: self._under_way[future].number)
                    each(self._finish(self._under_way.pop(first), first.result()))
            finally:
                self._stop.set()

    @property
    def _left_s(self) -> float:
        return (self._goal.hours or 1e9) * 3600 - self._journal.seconds

    def _next_number(self) -> int:
        """A round that was cut short is played again. 0 if there is to be no other."""
        done = self._journal.rounds
        taken = {each.number for each in done} | {e.number for e in self._under_way.values()}
        most = self._goal.rounds or (None if self._goal.hours else ROUNDS)
        idle = len(list(takewhile(lambda each: each.outcome == Outcome.UNCHANGED, done[:-11:-1])))
        if most is None and idle and not self._under_way:
            self._stop.wait(min(2**idle / 16, LONGEST_PAUSE_S, self._left_s))
        if self._left_s <= 0 or (most and len(taken) >= most):
            return 0
        return next(number for number in count(1) if number not in taken)

    def _begin(self, number: int, threads: ThreadPoolExecutor) -> None:
        started, goal, top = monotonic(), self._goal, self._scratch / str(number)
        command = goal.commands[(number - 1) % len(goal.commands)]
        top.mkdir()
        with self._workspace._store() as store:
            head = self._aims.head
            folder = self._copies.copy(given := store.tree(head["tree"]), top, store).path
            bundle = store.bundle(head["bundle"])
            brief = briefs.brief(self._aims.told, self._aims.words, self._journal.rounds, store)
        places = copies.installed(bundle, self._copies.working.path) if self._copies.tip else {}
        made = copies.bring(copies.own_files(command) | places, folder, top)
        self._copies.exclude(made, top)
        variables = copies.variables(bundle, folder) | {ROUND_VARIABLE: str(number)}
        most_s = min(goal.round_s, self._left_s)

        def seated() -> Sat:
            with self._walls.around(number) as (prefix, more):
                return sit(command, brief, folder, variables | more, most_s, self._stop, prefix)

        self._under_way[threads.submit(seated)] = _UnderWay(
            number, top, folder, given, self._copies.tip, monotonic() - started
        )

    def _finish(self, sitting: _UnderWay, sat: Sat) -> Round:
        started, number, self._click_s = monotonic(), sitting.number, 0.0
        (self._journal.folder / f"{number}.log").write_bytes(sat.printed)
        subject = subject_since(sitting.commit, sitting.top) if sitting.commit else ""
        message = cut(subject or f"Round {number}: {' '.join(self._goal.text.split())}", 200)
        try:
            outcome, identity, detail = self._settle(sitting, message)
        except rounds.Lost as lost:
            outcome, identity, detail = lost.ending
        if outcome == Outcome.SHA:
            self._follow({identity: number})
        remove_tree(str(sitting.top))
        last = sat.printed.decode(errors="replace").strip().rpartition("\n")[2]
        seat = sat.ending + f": {cut(last, 200)}" * bool(sat.ending and last)
        own_s = sitting.own_s + monotonic() - started - self._click_s
        times = (round(seconds, 3) for seconds in (sat.seconds, self._click_s, own_s))
        self._journal.add(done := Round(number, outcome, identity, detail, seat, *times))
        return done

    def _follow(self, numbers: Mapping[str | None, int]) -> None:
        """Bring the branch and the brief up to these shas. Each comes with its round's number."""
        patches = {sha: self._journal.patch(number) for sha, number in numbers.items() if sha}
        with self._workspace._session("loop", self._options) as session:
            clicks = list(filter(None, map(session.store.click_of, numbers)))
            self._copies.catch_up(self._aims.start, clicks, patches, session.store)
            self._aims.look([self._aims.head, *clicks][-1], session)

    def _settle(self, sitting: _UnderWay, message: str) -> rounds.Ending:
        """Click the bundle that a seat left. Its other edits are kept, unless that goes wrong."""
        copies, aims = self._copies, self._aims
        left, patch = self._left_by(sitting)
        if not copies.can_take(patch):
            detail = "Another round has changed the same lines, outside the bundle."
            raise rounds.Lost(Outcome.CONFLICT, detail)
        self._journal.keep_patch(sitting.number, patch)
        try:
            with self._workspace._store() as store:
                head = aims.head["sha"]
                merged = rounds.on_the_head(left, sitting.given, head, store, self._scratch)
            change = Stored(merged | copies.apart, copies.working.name)
            return self._click(sitting.number, change, message)
        except rounds.Lost as lost:
            if lost.ending[0] != Outcome.UNCHANGED or not patch:
                raise
        with self._workspace._store() as store:
            copies.take(patch, message, aims.start, aims.head, store)
        return Outcome.UNCHANGED, None, "Its edits to other files are in the branch."

    def _left_by(self, sitting: _UnderWay) -> tuple[Snapshot, bytes]:
        """Return the bundle in a seat's copy, and a patch of all else that the seat changed."""
        copies, top, commit = self._copies, sitting.top, sitting.commit
        with self._workspace._store() as store:
            try:
                changed = copies.gather(top, commit)
                left = Folder(sitting.folder, copies.working.name, store.index).applied_to(dict)
                copies.require_whole_submodules(sitting.folder)
                left |= copies.apart
                return left, copies.patch_beside(changed, left, sitting.given, top, commit)
            except (Refusal, OSError) as error:
                raise rounds.Lost(Outcome.REFUSED, getattr(error, "cause", str(error))) from None

    def _click(self, number: int, change: Stored, message: str) -> rounds.Ending:
        started, hatched = monotonic(), partial(self._journal.clicking, number)
        try:
            with self._workspace._session("loop", self._options) as session:
                guarded = guarding(self._aims.until, session)
                aims, awaited = self._aims, awaited_by(self._aims.until.names)
                return rounds.clicked(
                    aims.head, change, message, aims.bounds, awaited, guarded, hatched
                )
        finally:
            self._click_s = monotonic() - started
