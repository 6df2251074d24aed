"""Public data sets of labelled requests, and the intents that are drawn from them.

docs/reference/measurements.md credits each set.
"""

import csv
import json
from pathlib import Path
from random import Random
from statistics import mean
from typing import Annotated, TypeAlias

import typer

from physics.core.bundle import Names

Labelled: TypeAlias = list[tuple[str, str]]
"""Each pair is a text and the name of its intent."""

Data: TypeAlias = Annotated[
    Path,
    typer.Argument(help="CLINC150's data_full.json; or NAME_train.csv, beside NAME_test.csv."),
]
Domains: TypeAlias = Annotated[Path | None, typer.Option(help="CLINC150's domains.json.")]
Examples: TypeAlias = Annotated[int | None, typer.Option(help="Draw this many for each intent.")]

NO_INTENT = "NO_NODES_DETECTED"
"""HINT3 gives this label to a text that is out of scope."""


def read(data: Path, split: str) -> Labelled:
    """Return the labelled texts of one split of a data set, such as "train" or "test"."""
    if data.suffix == ".json":
        return [(text, name) for text, name in json.loads(data.read_bytes())[split]]
    with data.with_name(data.name.replace("train", split)).open(encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    return [(text, name) for text, name, *_ in rows if name != NO_INTENT]


def intents_by_domain(data: Path, domains: Path | None, only: list[str]) -> dict[str, set[str]]:
    """Return the intents of each domain. With no file of domains, the set is one domain."""
    if domains is None:
        return {data.stem: {name for _, name in read(data, "train")}}
    listed = json.loads(domains.read_bytes())
    return {domain: set(listed[domain]) for domain in only or listed}


def with_intents(labelled: Labelled, intents: set[str]) -> Labelled:
    """Return the labelled texts that mean one of these intents."""
    return [(text, name) for text, name in labelled if name in intents]


def draw(train: Labelled, intents: int | None, examples: int | None, random: Random) -> Names:
    """Draw random intents, each with random examples. A count of None means all of them."""
    texts: dict[str, list[str]] = {}
    for text, name in train:
        texts.setdefault(name, []).append(text)
    return Names(
        {
            name: {"examples": random.sample(texts[name], len(texts[name]))[:examples]}
            for name in random.sample(sorted(texts), len(texts))[:intents]
        }
    )


def draw_two_thirds(train: Labelled, examples: int | None, random: Random) -> Names:
    """Draw two thirds of the intents, so that the texts of the rest are near misses."""
    count = len({name for _, name in train})
    return draw(train, count - count // 3, examples, random)


def percent(truths: list[bool]) -> float:
    """Return the percentage of the values that are true, to one decimal place."""
    return round(100 * mean(truths), 1)
