"""From live turns to drafted intents. docs/residue.md has the figures.

python -m benchmarks.drafts banking_train.csv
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
    intents_by_domain,
    percent,
    read,
    two_thirds,
    within,
)
from benchmarks.turns import clicked_workspace
from physics import Workspace
from physics.core.encoding import Json

LEAST_SIZE = 10
"""A clean group has this many texts, and nine in ten of them mean one intent."""

FAR_SHARE = 0.025
"""Of the turns, in a set that has texts which mean no intent at all."""


def main(
    data: Data,
    only: Annotated[list[str] | None, typer.Argument(help="These domains, as one.")] = None,
    domains: Domains = None,
    examples: Examples = 20,
    turns: int = 10_000,
    seed: int = 0,
) -> None:
    """Leave out a third of the intents, take turns, and draft each intent's largest clean group."""
    random, intents = (
        Random(seed),
        set().union(*intents_by_domain(data, domains, only or []).values()),
    )
    kept = two_thirds(within(read(data, "train"), intents), examples, random).intents
    known = {text for intent in kept.values() for text in intent["examples"]}
    said = _callers(data, intents, known, turns, random)
    with TemporaryDirectory() as folder:
        Path(folder, "bundle").mkdir()
        Path(folder, "bundle/names.yaml").write_text(json.dumps({"intents": kept}))
        workspace, clock = clicked_workspace(Path(folder)), [monotonic()]
        with workspace.door() as door:
            refused = [door.turn(text).residue is not None for text, _ in said]
        clock.append(monotonic())
        groups = [each.items for each in workspace.residue_groups().groups]
        clock.append(monotonic())
        left_out = intents - {*kept}
        clean = _clean(groups, dict(said), left_out)
        for name, item in clean.items():
            known.update(workspace.draft(item, name).examples)
        clock.append(monotonic())
        unseen = [(text, name) for text, name in said if text not in known]
        figures = {
            "turns": len(said),
            "in_residue": sum(refused),
            "groups_of_ten": sum(len(items) >= LEAST_SIZE for items in groups),
            "left_out": len(left_out),
            "clean": len(clean),
            "then_drafted_right": _right(workspace, within(unseen, {*clean})),
            "then_kept_right": _right(workspace, within(unseen, {*kept})),
            "turns_groups_drafts_s": [round(b - a, 1) for a, b in pairwise(clock)],
        }
    print(json.dumps(figures))


def _callers(
    data: Path, intents: set[str], known: set[str], turns: int, random: Random
) -> Labelled:
    is_clinc = data.suffix == ".json"
    splits = ("train", "val", "test") if is_clinc else ("train", "test")
    far = random.sample(read(data, "oos_test"), int(FAR_SHARE * turns)) if is_clinc else []
    near = [p for split in splits for p in within(read(data, split), intents) if p[0] not in known]
    said = random.sample(near, min(len(near), turns - len(far))) + far
    return random.sample(said, len(said))


def _clean(groups: list[list[Json]], meant: dict[str, str], left_out: set[str]) -> dict[str, str]:
    """For each intent that has a clean group, an item of its largest."""
    found: dict[str, str] = {}
    for items in groups:
        ((name, most),) = Counter(meant.get(item["text"]) for item in items).most_common(1)
        if name in left_out and len(items) >= LEAST_SIZE and most >= 0.9 * len(items):
            found.setdefault(name, items[0]["id"])
    return found


def _right(workspace: Workspace, labelled: Labelled) -> float | None:
    landings = zip(workspace.land_all([text for text, _ in labelled]), labelled, strict=True)
    right = [[i.name for i in each.landed] == [name] for each, (_, name) in landings]
    return percent(right) if right else None


if __name__ == "__main__":
    typer.run(main)
