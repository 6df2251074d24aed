"""Laying out a graph in lanes, one node a row, as `git log --graph` does."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


@dataclass(frozen=True)
class Row:
    lane: int
    """The one that the node is in."""
    continues: bool
    """Whether a line comes into the node from above."""
    edges: list[tuple[int, int]]
    """Each line that leaves the row: its lane here, and its lane in the next."""


def lay_out(nodes: Iterable[tuple[_Node, Sequence[_Node]]]) -> Iterator[Row]:
    """A row for each node, given with its parents. A node must come before its parents."""
    awaited: list[_Node] = []
    for node, parents in nodes:
        continues = node in awaited
        lanes = awaited if continues else [*awaited, node]
        lines = [
            (lane, target)
            for lane, held in enumerate(lanes)
            for target in (parents if held == node else [held])
        ]
        awaited = list(dict.fromkeys(target for _, target in lines))
        edges = [(lane, awaited.index(target)) for lane, target in lines]
        yield Row(lanes.index(node), continues, edges)


def among(shown: Collection[str], parents: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """For each shown node, its nearest shown ancestors. `parents` lists parents first."""
    nearest: dict[str, list[str]] = {}
    places: dict[str, int] = {}
    ancestors: dict[str, int] = {}  # a bit for each shown one, at its place
    for node, its in parents.items():
        found = dict.fromkeys(n for p in its for n in ([p] if p in shown else nearest[p]))
        behind = 0
        for each in found:
            behind |= ancestors[each]
        nearest[node] = [each for each in found if not behind >> places[each] & 1]
        if node in shown:
            places[node] = len(places)
            ancestors[node] = behind | sum(1 << places[each] for each in nearest[node])
    return {node: nearest[node] for node in shown}
