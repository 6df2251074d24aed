"""Measure how well intents are drafted from the residue of live turns.

For example: `python -m benchmarks.drafts banking_train.csv`. The figures are in
docs/reference/measurements.md.
"""

import json
from collections import Counter
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Annotated

import typer

from benchmarks.intent_sets import (
    Data,
    Domains,
    Examples,
    Labelled,
    draw_two_thirds,
    intents_by_domain,
    percent,
    read,
    with_intents,
)
from benchmarks.turns import clicked_workspace
from physics import Workspace
from physics.core.encoding import Json

MIN_GROUP_SIZE = 10
"""A clean group has at least this many texts, and nine in ten of them mean one intent."""

OUT_OF_SCOPE_SHARE = 0.025
"""This share of the turns means no intent at all, if the data set has such texts."""


def main(
    data: Data,
    only: Annotated[list[str] | None, typer.Argument(help="Merge these domains.")] = None,
    domains: Domains = None,
    examples: Examples = 20,
    turns: int = 10_000,
    seed: int = 0,
) -> None:
    """Leave out a third of the intents, take turns, and draft each intent's largest clean group."""
    random = Random(seed)
    intents = set().union(*intents_by_domain(data, domains, only or []).values())
    kept = draw_two_thirds(with_intents(read(data, "train"), intents), examples, random).intents
    known = {text for intent in kept.values() for text in intent["examples"]}
    requests = _draw_requests(data, intents, known, turns, random)
    with TemporaryDirectory() as folder:
        Path(folder, "bundle").mkdir()
        Path(folder, "bundle/names.yaml").write_text(json.dumps({"intents": kept}))
        workspace = clicked_workspace(Path(folder))
        clock = [monotonic()]
        with workspace.door() as door:
            refused = [door.turn(text).residue is not None for text, _ in requests]
        clock.append(monotonic())
        groups = [group.items for group in workspace.residue_groups().groups]
        clock.append(monotonic())
        left_out = intents - {*kept}
        clean = _clean_groups(groups, dict(requests), left_out)
        for name, item in clean.items():
            known.update(workspace.draft(item, name).examples)
        clock.append(monotonic())
        unseen = [(text, name) for text, name in requests if text not in known]
        figures = {
            "turns": len(requests),
            "in_residue": sum(refused),
            "groups_of_ten": sum(len(items) >= MIN_GROUP_SIZE for items in groups),
            "left_out": len(left_out),
            "clean": len(clean),
            "then_drafted_right": _accuracy(workspace, with_intents(unseen, {*clean})),
            "then_kept_right": _accuracy(workspace, with_intents(unseen, {*kept})),
            "turns_groups_drafts_s": [round(b - a, 1) for a, b in pairwise(clock)],
        }
    print(json.dumps(figures))


def _draw_requests(
    data: Path, intents: set[str], known: set[str], turns: int, random: Random
) -> Labelled:
    """Draw the callers' texts in random order, leaving out those that are known examples."""
    is_clinc = data.suffix == ".json"
    splits = ("train", "val", "test") if is_clinc else ("train", "test")
    out_of_scope = (
        random.sample(read(data, "oos_test"), int(OUT_OF_SCOPE_SHARE * turns)) if is_clinc else []
    )
    in_scope = [
        pair
        for split in splits
        for pair in with_intents(read(data, split), intents)
        if pair[0] not in known
    ]
    requests = random.sample(in_scope, min(len(in_scope), turns - len(out_of_scope))) + out_of_scope
    return random.sample(requests, len(requests))


def _clean_groups(
    groups: list[list[Json]], intent_of: dict[str, str], left_out: set[str]
) -> dict[str, str]:
    """Return, for each left-out intent that has a clean group, the id of an item in its largest."""
    item_ids: dict[str, str] = {}
    for items in groups:
        ((name, count),) = Counter(intent_of.get(item["text"]) for item in items).most_common(1)
        if name in left_out and len(items) >= MIN_GROUP_SIZE and count >= 0.9 * len(items):
            item_ids.setdefault(name, items[0]["id"])
    return item_ids


def _accuracy(workspace: Workspace, labelled: Labelled) -> float | None:
    """Return the percentage of texts that land on just their own intent, or None if empty."""
    landings = zip(workspace.land_all([text for text, _ in labelled]), labelled, strict=True)
    right = [
        [intent.name for intent in landing.landed] == [name] for landing, (_, name) in landings
    ]
    return percent(right) if right else None


if __name__ == "__main__":
    typer.run(main)
