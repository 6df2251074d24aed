"""Running only the tests that a change can reach. `docs/cache.md` gives the reasoning.

Whatever it cannot vouch for is left to plain runs of the whole suite.
"""

import re
from collections.abc import Collection, Sequence
from functools import cached_property, partial

from physics.data.bundle import Files
from physics.data.encoding import Json
from physics.data.ids import hash_value, short
from physics.data.suite import FAILED, LEFT_OUT, PASSED, UNRUN, Results, function_of
from physics.data.trace import Trace
from physics.data.words import some
from physics.engine.bodies import Body
from physics.evaluators.suites.memory import Known, Memory, file_of
from physics.evaluators.suites.parts import Joined, divided, likeliest
from physics.evaluators.suites.probes import side_by_side
from physics.evaluators.suites.reruns import MOST_RERUN, Reruns
from physics.evaluators.suites.tests import Suite, Tests
from physics.runners.footprints import ANYTHING, Altered, Footprints
from physics.sandbox.protocol import Fault, Reply

IN_ORDER_CLICKS = 20
"""A suite that needs its order is tried in another after so many clicks, in case it is mended."""

_MEMORY, _RED, _IN_ORDER = "tests: memory", "tests: red", "tests: in order"
_KEEPS_ORDER = (
    "The suite depends on its order, so each click runs all of it, as it is written. In another"
    " order, or alone, these act otherwise: {}."
)


class Partial:
    def __init__(self, tests: Tests, footprints: Footprints, out: Collection[str]) -> None:
        self._tests, self._footprints, self._out = tests, footprints, sorted(out)
        self._bundle, self._index = tests.candidate.bundle, tests.session.store.index
        self._spared: set[str] = set()
        self._runs: list[Joined] = []
        self._doubted: dict[str, set[bool]] = {}
        """Whether each passed alone."""
        self._failed: Reply | None = None
        """A first run that did not get through, and that a plain one would only repeat."""
        self._is_whole = self._is_as_written = self._is_unwatchable = False

    @cached_property
    def _key(self) -> str:
        body = Body(self._tests.candidate, self._tests.session)
        return hash_value("memory", [body.surroundings, body.runnable.entry, self._out])

    def _recall(self, name: str) -> Json:
        key, value = self._index.recall(name) or (None, None)
        return value if key == self._key else None

    def _keep(self, name: str, value: Json) -> None:
        self._index.remember(name, [self._key, value])

    @cached_property
    def memory(self) -> Memory:
        kept = self._recall(_MEMORY)
        return Memory.from_json(kept) if kept else Memory()

    @property
    def spared(self) -> int:
        """How many results came from the memory."""
        is_used = self._runs and not self._doubted
        return len(self._spared & self._runs[0].results.tests.keys()) if is_used else 0

    def replies(self, times: int) -> list[Reply]:
        """One for each run; or none, or only a first that did not get through."""
        if left := self._recall(_IN_ORDER):
            self._keep(_IN_ORDER, left - (times > 1))
            return []
        if times == 1 and not self.memory.tests:
            return []  # it takes two runs to learn anything
        edited = self.memory.edited(self._bundle, self._tests.session.store)
        altered = self._footprints.altered(edited) if edited and self.memory.tests else None
        self._run(altered, times, as_written=not (edited and self.memory.tests))
        if altered and not (self._doubted or self._is_red) and self._may_spread(altered):
            self.memory.left.update(*(run.left for run in self._runs))
            self._run(None, times, as_written=True)
        if self._failed:
            return [self._failed]
        replies = [] if self._doubted else [run.as_a_reply() for run in self._runs]
        most_bytes = self._bundle.budgets.trace_mb * 2**20
        return replies if all(len(each.answers[0]) < most_bytes for each in replies) else []

    def _run(self, altered: Altered | None, times: int, *, as_written: bool = False) -> None:
        memory, red = self.memory, set(self._recall(_RED) or ())
        self._spared = spared = memory.unreached(altered, red) if altered else set()
        if not self._footprints.shares_a_process:
            unit_of, rest = self._footprints.unit_of, memory.results.tests.keys() - spared
            units = {unit_of(file_of(name)) for name in rest.difference(self._out)}
            spared -= {name for name in spared if unit_of(file_of(name)) in units}
            spared -= spared if memory.results.errors else set()
        names = [name for name in memory.results.tests if name not in spared]
        names = [name for name in names if name not in self._out]
        staying = memory.apart | {file_of(name) for name in names if name not in memory.tests}
        staying |= altered.paths if altered and spared else set()
        shares = self._footprints.shares_a_process
        most = self._tests.jobs // times if shares and not as_written else 1
        parts = divided(names, memory, most, staying)
        lists = not (altered and spared) or altered.must_list or memory.must_list(names)
        lists |= bool(names) and not shares
        bits = sum(memory.bits_of(memory.things.keys() & altered.things)) if altered else 0
        first = [] if as_written else likeliest(names, memory, red, bits)
        self._is_whole, self._is_as_written = not spared and len(parts) == 1, as_written
        skip = {name: memory.tests[name].note for name in spared.union(*parts[1:])}
        asked: list[Json] = [{"only": part, "skip": {}} for part in parts if part or lists]
        asked[:lists] = [{"only": None, "skip": skip}] * lists
        replies = self._ask(asked, {"first": first, "files": sorted({*map(file_of, names)})}, times)
        runs = [Joined.of(its, memory, lists) for its in replies]
        self._runs = [run for run in runs if run] if all(runs) else []
        self._is_unwatchable = not self._runs and any(map(_is_silent, replies[0]))
        for run in self._runs:
            run.fill_in(spared, memory)
        self._doubted = self._doubts() if self._runs and shares else {}

    def _ask(self, parts: Sequence[Json], order: Json, times: int) -> list[list[Reply]]:
        tests, bundle = self._tests, self._bundle
        replies = [[Reply()] * len(parts) for _ in range(times)]

        def ask(number: int, part: int) -> None:
            if self._failed:
                return
            touch = {"skip": parts[part]["skip"], "backwards": number > 0, **order}
            touch["apart"] = sorted(self.memory.apart)
            orders = {"only": parts[part]["only"], "out": self._out, "probes": {"touch": touch}}
            reply = tests.ask(bundle.body, Suite.of(bundle), orders, attempt=number + 1)
            replies[number][part] = reply
            is_plain = self._is_whole and not self._footprints.shares_a_process
            has_overrun = reply.failure and reply.failure.fault == Fault.OVERRAN
            if not number and (has_overrun or (is_plain and _has_ended(reply))):
                self._failed = reply

        tasks = [partial(ask, n, part) for part in range(len(parts)) for n in range(times)]
        side_by_side(tasks, tests, 0 if tests.can_run_twice_at_once else 1)
        return replies

    @property
    def _is_red(self) -> bool:
        failed = self._runs[0].results.having(FAILED) if self._runs else []
        return any(self.memory.results.outcome(name) == PASSED for name in failed)

    def _doubts(self) -> dict[str, set[bool]]:
        """The tests whose outcomes may be due to the order, to the watching, or to running few."""
        (first, *others), before = (run.results for run in self._runs), self.memory.results
        differing = {
            name
            for name, (outcome, identity) in first.tests.items()
            if any(its.outcome(its.names.get(identity, name)) != outcome for its in others)
            if all(identity in its.names for its in others)
        }
        if unrun := first.having(UNRUN):
            return {name: set() for name in unrun}
        failing = {name for name in first.having(FAILED) if before.outcome(name) != FAILED}
        broken = {name for name in failing if before.outcome(name) == PASSED}
        odd = sorted(differing | failing, key=lambda name: (name not in broken, name))
        reruns = self._reruns(self._bundle.body, Suite.of(self._bundle), first)
        tried = odd[: min(MOST_RERUN, len(broken) or MOST_RERUN)]
        alone = reruns.outcomes({name: name for name in tried})
        if rest := [] if broken else odd[MOST_RERUN:]:
            alone |= reruns.outcomes({name: name for name in rest}, rounds=1)
        doubted = {name for name, its in alone.items() if its == {True}}
        doubted |= {name for name in differing & alone.keys() if len(alone[name]) == 1}
        if broken and not (doubted or self._is_as_written):
            suite = Suite(self.memory.derive, self._bundle.entry, self._bundle.carrier)
            earlier = self._reruns(self.memory.source, suite, before)
            then = earlier.outcomes({name: name for name in tried})
            doubted = {name for name, its in then.items() if its == {False}}
        return {name: alone[name] for name in doubted}

    def _reruns(self, source: Files, suite: Suite, results: Results) -> Reruns:
        return Reruns(self._tests, source, suite, results.places, short(self._tests.candidate.id))

    def _may_spread(self, altered: Altered) -> bool:
        """Whether the change may reach, through shared state, tests that did not run beside it."""
        memory, edited = self.memory, self.memory.edited(self._bundle, self._tests.session.store)
        if self._is_whole or not (self._runs and edited):
            return False
        loaded = {thing for run in self._runs for thing in run.everywhere - memory.everywhere}
        if any(t.endswith("<effects>") and file_of(t) not in edited.before for t in loaded):
            return True
        if any(run.left - memory.left for run in self._runs):
            return True
        suspects = set(altered.things)
        for name, now in self._runs[0].tests.items():
            if known := memory.tests.get(name):
                suspects.update(memory.things_in(known.touched ^ sum(memory.bits_of(now.things))))
        own = (place.partition(":")[2] for place in memory.left)
        words = {word for place in own for word in re.findall(r"\w+", place)}
        return bool(words) and self._footprints.naming(suspects, words, edited)

    def note_red(self, names: Collection[str]) -> None:
        """These run first next time, whatever changes."""
        self._keep(_RED, sorted(names))

    def learn(self, runs: Sequence[Results]) -> list[str]:
        """From the two runs of a click in which every claim passed. Return any notes."""
        if self._is_unwatchable:
            self._keep(_IN_ORDER, IN_ORDER_CLICKS)
        if len(self._runs) < 2:
            return []
        memory, (first, second) = self.memory, self._runs
        agreed, files = runs[0].agreed_with(runs[1:]), set(map(file_of, self._doubted))
        is_spoiled = any(agreed.get(name, "_")[0] != PASSED for name in self._doubted)
        if is_spoiled or files & memory.apart:
            self._keep(_IN_ORDER, IN_ORDER_CLICKS)
            self._keep(_MEMORY, None)
            self.memory = Memory()
            return [_KEEPS_ORDER.format(some(self._doubted))]
        if self._is_whole:
            memory.things, memory.tests, memory.everywhere = {}, {}, set()
        memory.source, memory.derive = self._bundle.body, self._bundle.derive
        memory.results, memory.apart = runs[0], memory.apart | files
        memory.left |= first.left | second.left
        memory.everywhere |= first.everywhere | second.everywhere
        memory.everywhere |= {
            t for t in first.sums | second.sums if first.sums[t] != second.sums[t]
        }
        for name, its in first.tests.items():
            things = {*its.things, *[ANYTHING] * (self._doubted.get(name) == {False})}
            memory.tests[name] = Known(round(its.seconds, 4), sum(memory.bits_of(things)), its.note)
        varying = {function_of(n) for n, row in runs[0].tests.items() if agreed[n] != row}
        memory.tests = {
            name: known
            for name, known in memory.tests.items()
            if runs[0].outcome(name) not in (FAILED, UNRUN, LEFT_OUT)
            if function_of(name) not in varying
        }
        memory.varies = bool(varying)
        self._keep(_MEMORY, memory.to_json())
        self.note_red(())
        return [f"The tests of these files need their order, and keep it: {some(files)}."] * bool(
            files
        )


def _has_ended(reply: Reply) -> bool:
    return any(answer and not Results.of(Trace.decode(answer)) for answer in reply.answers)


def _is_silent(reply: Reply) -> bool:
    """The tests ran, and the runner does not say what they touched."""
    traces = map(Trace.decode, filter(None, reply.answers))
    return any(Results.of(trace) and "probed" not in trace.out for trace in traces)
