"""Lay out a graph in lanes, with one node in each row, as `git log --graph` does."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


@dataclass(frozen=True)
class Row:
    """One row of a graph: the lane of its node, and the lines that pass through it."""

    lane: int
    """This is the lane that the node is in."""
    continues: bool
    """This says whether a line comes into the node from above."""
    edges: list[tuple[int, int]]
    """For each line that leaves the row, this gives its lane here and in the next row."""


def lay_out(nodes: Iterable[tuple[_Node, Sequence[_Node]]]) -> Iterator[Row]:
    """Yield a row for each node, given with its parents. A node must come before its parents."""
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


def nearest_shown_ancestors(
    shown: Collection[str], parents: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """Map each shown node to its nearest shown ancestors. `parents` must list parents first."""
    nearest: dict[str, list[str]] = {}
    places: dict[str, int] = {}
    ancestors: dict[str, int] = {}  # Each is a mask, with a bit for each shown node.
    for node, node_parents in parents.items():
        found = dict.fromkeys(n for p in node_parents for n in ([p] if p in shown else nearest[p]))
        behind = 0
        for ancestor in found:
            behind |= ancestors[ancestor]
        nearest[node] = [ancestor for ancestor in found if not behind >> places[ancestor] & 1]
        if node in shown:
            places[node] = len(places)
            ancestors[node] = behind | sum(1 << places[ancestor] for ancestor in nearest[node])
    return {node: nearest[node] for node in shown}
