"""Some of a suite's tests, run in parts side by side, and joined with what is remembered."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from heapq import nsmallest
from typing import Self

from physics.data.encoding import Json
from physics.data.suite import UNRUN, Results
from physics.data.trace import Trace
from physics.evaluators.suites.memory import Memory, file_of
from physics.sandbox.protocol import Notes, Reply

LEAST_PART_S = 1
"""Each part loads the project again, so none is made for less work than this."""

MOST_FIRST = 20
"""Tests that are taken out of their turn. Each may set up its file's fixtures once more."""


@dataclass
class Footprint:
    seconds: float
    things: list[str]
    note: Json = None


@dataclass
class Joined:
    """One run of the suite, as its parts and the memory tell it."""

    results: Results
    replies: Sequence[Reply] = ()
    tests: dict[str, Footprint] = field(default_factory=dict)
    """Of those that ran."""
    everywhere: set[str] = field(default_factory=set)
    sums: Counter[str] = field(default_factory=Counter)
    left: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, replies: Sequence[Reply], memory: Memory, lists: bool) -> Self | None:
        """None unless each has a whole answer. They come from workers, and can hold anything."""
        joined, outcomes = cls(memory.results, replies), dict[str, str]()
        try:
            for reply in replies:
                trace = Trace.decode(reply.answers[0])
                if (results := Results.of(trace)) is None:
                    return None
                if lists and reply is replies[0]:
                    joined.results = results
                elif results.errors:
                    return None
                outcomes |= {n: its for n, (its, _) in results.tests.items() if its != UNRUN}
                joined._add(trace.out["probed"]["touch"])
        except (TypeError, KeyError, IndexError, ValueError, AttributeError):
            return None
        tests = joined.results.tests.items()
        joined.results = replace(
            joined.results, tests={n: (outcomes.get(n, UNRUN), row[1]) for n, row in tests}
        )
        return joined

    def _add(self, touch: Json) -> None:
        things = list(map(str, touch["things"]))
        for name, (seconds, numbers, *note) in touch["tests"].items():
            self.tests[name] = Footprint(float(seconds), [things[n] for n in numbers], *note)
        self.everywhere.update(map(str, touch.get("everywhere", ())))
        self.sums.update(touch.get("sums", {}))
        self.left.update(map(str, touch.get("left", ())))

    def fill_in(self, spared: Collection[str], memory: Memory) -> None:
        for name, (outcome, identity) in self.results.tests.items():
            if outcome == UNRUN and name in spared:
                self.results.tests[name] = memory.results.outcome(name), identity

    def as_a_reply(self) -> Reply:
        """What one worker would have said of the whole suite."""
        blobs = [blob for each in self.replies for blob in each.notes.get(0, Notes()).blobs]
        return Reply(
            [Trace(out=self.results.to_json()).encode()],
            {0: Notes(blobs=blobs)},
            cpu_s=sum(each.cpu_s for each in self.replies),
            wall_s=max((each.wall_s for each in self.replies), default=0),
            load_s=max((each.load_s for each in self.replies), default=0),
        )


def divided(
    names: Sequence[str], memory: Memory, most: int, staying: Collection[str]
) -> list[list[str]]:
    """By whole files, into parts that take about as long. The first has the files `staying`."""
    seconds = Counter[str]()
    for name in names:
        seconds[file_of(name)] += memory.tests[name].seconds if name in memory.tests else 0  # type: ignore[assignment]
    loads = [0.0] * max(1, min(most, int(seconds.total() / LEAST_PART_S)))
    homes = {}
    for file in sorted(seconds, key=lambda each: (each not in staying, -seconds[each])):
        homes[file] = 0 if file in staying else loads.index(min(loads))
        loads[homes[file]] += seconds[file]
    parts = [[name for name in names if homes[file_of(name)] == n] for n in range(len(loads))]
    return [parts[0], *filter(None, parts[1:])]


def likeliest(
    names: Sequence[str], memory: Memory, red: Collection[str], altered: int
) -> list[str]:
    """To fail: those that did last time, then those that do least besides what was `altered`."""

    def rank(name: str) -> tuple[bool, bool, int, float]:
        seconds, touched, _ = memory.tests[name]
        return name not in red, not touched & altered, touched.bit_count(), seconds

    free = (name for name in names if name in memory.tests and file_of(name) not in memory.apart)
    return nsmallest(MOST_FIRST, free, key=rank)
