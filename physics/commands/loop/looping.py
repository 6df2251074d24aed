"""Keeping seats at work, and clicking what each leaves, one at a time."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from physics.commands.candidates import working_folder
from physics.commands.loop import briefs, furnishing, rounds
from physics.commands.loop.aims import Aims, start_of
from physics.commands.loop.branch import Copies, copies_for
from physics.commands.loop.journal import Journal, journal_for
from physics.commands.loop.seats import Sat, sit
from physics.commands.loop.until import guarding
from physics.commands.opened import Opened
from physics.data.bundle import Files
from physics.data.errors import Refusal
from physics.data.ids import short
from physics.data.loop import ROUND_VARIABLE, ROUNDS, Goal, Looped, Outcome, Round
from physics.data.options import Options
from physics.data.words import cut
from physics.inputs.changes import Folder, Stored
from physics.sandbox.folders import remove_tree
from physics.storage.branches import subject_since
from physics.storage.store import machine_faults
from physics.storage.temporary import temporary_folder
from physics.views.report.page import write as write_report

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
    root = workspace.root
    with machine_faults(root), journal_for(goal, root) as journal, temporary_folder() as scratch:
        with workspace._store() as store:
            working = replace(working_folder(store), index=None)
            journal.catch_up(store)
        copies = copies_for(goal.branch or _branch_for(goal.text), working, root, scratch)
        with workspace._session("click", options) as session:
            earlier = session.store.click_of(journal.begun)
            copies.require_its_record(session.store)
            aims = Aims(goal, earlier or start_of(working, copies, session), session.store)
        if not earlier:
            journal.begin(aims.head["sha"])
        out = out or journal.folder / "report.html"
        running = _Loop(goal, aims, journal, copies, workspace, options, scratch)
        try:
            running.run(each)
        finally:
            with workspace._store() as store:
                copies.complete(store)
                write_report(out, working, store, copies.base and short(copies.base))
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
        workspace: Opened,
        options: Options,
        scratch: Path,
    ) -> None:
        self._goal, self._aims, self._journal, self._copies = goal, aims, journal, copies
        self._workspace, self._options, self._scratch = workspace, options, scratch
        self._stop, self._click_s = threading.Event(), 0.0
        self._under_way: dict[Future[Sat], _UnderWay] = {}

    def run(self, each: Callable[[Round], None]) -> None:
        self._follow(*(done.id for done in self._journal.rounds if done.outcome == Outcome.SHA))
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
        places = furnishing.installed(bundle, self._copies.working.path) if self._copies.tip else {}
        made = furnishing.bring(furnishing.own_files(command) | places, folder, top)
        self._copies.exclude(made, top)
        variables = furnishing.variables(bundle, folder) | {ROUND_VARIABLE: str(number)}
        most_s = min(goal.round_s, self._left_s)
        future = threads.submit(sit, command, brief, folder, variables, most_s, self._stop)
        self._under_way[future] = _UnderWay(
            number, top, folder, given, self._copies.tip, monotonic() - started
        )

    def _finish(self, sitting: _UnderWay, sat: Sat) -> Round:
        started, number, self._click_s = monotonic(), sitting.number, 0.0
        (self._journal.folder / f"{number}.log").write_bytes(sat.printed)
        subject = subject_since(sitting.commit, sitting.top) if sitting.commit else ""
        message = cut(subject or f"Round {number}: {' '.join(self._goal.text.split())}", 200)
        try:
            outcome, identity, detail = self._click(number, self._left_by(sitting), message)
        except rounds.Lost as lost:
            outcome, identity, detail = lost.ending
        if outcome == Outcome.SHA:
            self._follow(identity)
        remove_tree(str(sitting.top))
        last = sat.printed.decode(errors="replace").strip().rpartition("\n")[2]
        seat = sat.ending + f": {cut(last, 200)}" * bool(sat.ending and last)
        own_s = sitting.own_s + monotonic() - started - self._click_s
        times = (round(seconds, 3) for seconds in (sat.seconds, self._click_s, own_s))
        self._journal.add(done := Round(number, outcome, identity, detail, seat, *times))
        return done

    def _follow(self, *shas: str | None) -> None:
        """Bring the branch and the brief up to these."""
        with self._workspace._session("loop", self._options) as session:
            clicks = list(filter(None, map(session.store.click_of, shas)))
            self._copies.catch_up(clicks, session.store)
            self._aims.look([self._aims.head, *clicks][-1], session)

    def _left_by(self, sitting: _UnderWay) -> Stored:
        name = self._copies.working.name
        with self._workspace._store() as store:
            try:
                left = Folder(sitting.folder, name, store.index).applied_to(dict)
            except (Refusal, OSError) as error:
                raise rounds.Lost(Outcome.REFUSED, getattr(error, "cause", str(error))) from None
            head = self._aims.head["sha"]
            return Stored(rounds.on_the_head(left, sitting.given, head, store, self._scratch), name)

    def _click(self, number: int, change: Stored, message: str) -> rounds.Ending:
        started, hatched = monotonic(), partial(self._journal.clicking, number)
        try:
            with self._workspace._session("loop", self._options) as session:
                guarded = guarding(self._aims.until, session)
                return rounds.clicked(
                    self._aims.head, change, message, self._aims.bounds, guarded, hatched
                )
        finally:
            self._click_s = monotonic() - started
