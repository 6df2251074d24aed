"""Landing on CLINC150, and `physics residue` at scale. docs/landing.md has the figures.

    python -m benchmarks.landing accuracy data_full.json --examples 10
    python -m benchmarks.landing residue data_full.json

The data is that of Larson et al., "An Evaluation Dataset for Intent Classification and
Out-of-Scope Prediction", EMNLP 2019 (github.com/clinc/oos-eval, CC BY 3.0). Any JSON file with
lists of `[text, intent]` under `train`, `val`, `test`, `oos_val` and `oos_test` will do.
"""

import json
import resource
import subprocess
import sys
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory
from time import process_time
from typing import Annotated

import typer

from physics import Workspace
from physics.data.bundle import Names
from physics.landing import lander_for
from physics.storage.database import Database
from physics.storage.index import Index

app = typer.Typer(help=__doc__, rich_markup_mode=None)


@app.command()
def accuracy(
    data: Path,
    split: str = "val",
    intents: Annotated[int | None, typer.Option(help="Draw this many intents.")] = None,
    examples: Annotated[int | None, typer.Option(help="Draw this many for each.")] = None,
    draws: int = 1,
    cache: Annotated[Path | None, typer.Option(help="A folder to keep embeddings in.")] = None,
) -> None:
    """In-scope accuracy, in which a refusal is an error, and out-of-scope recall."""
    splits, index, rows = json.loads(data.read_bytes()), Index(Database(cache)), []
    for seed in range(draws):
        names = _draw(splits["train"], intents, examples, Random(seed))
        inside = [(text, name) for text, name in splits[split] if name in names.intents]
        outside = [text for text, _ in splits[f"oos_{split}"]]
        started = process_time()
        lander = lander_for(names, index=index)
        fitted = process_time()
        landed = lander.land_all([text for text, _ in inside])
        refused = [not instances for instances in lander.land_all(outside)]
        text_ms = 1000 * (process_time() - fitted) / (len(inside) + len(outside))
        right = [
            [instance.name for instance in instances] == [name]
            for instances, (_, name) in zip(landed, inside, strict=True)
        ]
        rows.append((100 * mean(right), 100 * mean(refused), text_ms, fitted - started))
    keys = "in_scope_accuracy", "out_of_scope_recall", "cpu_ms_a_text", "fit_cpu_s"
    columns = zip(keys, zip(*rows, strict=True), strict=True)
    print(json.dumps({key: round(mean(column), 1) for key, column in columns}))


@app.command()
def residue(data: Path, items: int = 100_000) -> None:
    """List that many distinct unlanded texts: the data's own, each with a made-up reference."""
    texts = [text for pairs in json.loads(data.read_bytes()).values() for text, _ in pairs]
    random = Random(0)
    with TemporaryDirectory() as folder:
        references = ("".join(random.choices("bcdfgklmnprt", k=8)) for _ in range(items))
        Workspace.init(folder).land_all([f"{random.choice(texts)} {each}" for each in references])
        _command(folder, "status")  # the first command after a write brings the index up to date
        (first, _), (second, printed) = (_command(folder, "residue", "--json") for _ in range(2))
    listing = json.loads(printed)
    sizes = {"items": listing["count"], "groups": listing["group_count"]}
    print(json.dumps({**sizes, "first_cpu_s": first, "second_cpu_s": second}))


@app.command()
def start(data: Path) -> None:
    """The whole of `physics land TEXT` with every example: the first time, and the second."""
    splits = json.loads(data.read_bytes())
    with TemporaryDirectory() as folder:
        Workspace.init(folder)
        intents = _draw(splits["train"], None, None, Random(0)).intents
        Path(folder, "bundle/names.yaml").write_text(json.dumps({"intents": intents}))
        first, second = (_command(folder, "land", text)[0] for text, _ in splits["val"][:2])
    print(json.dumps({"first_cpu_s": first, "second_cpu_s": second}))


def _draw(
    train: list[list[str]], intents: int | None, examples: int | None, random: Random
) -> Names:
    texts: dict[str, list[str]] = {}
    for text, name in train:
        texts.setdefault(name, []).append(text)
    return Names(
        {
            name: {"examples": random.sample(texts[name], len(texts[name]))[:examples]}
            for name in random.sample(sorted(texts), len(texts))[:intents]
        }
    )


def _command(folder: str, *arguments: str) -> tuple[float, bytes]:
    """The CPU seconds of one command, and what it printed."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output([sys.executable, "-m", "physics", "-C", folder, *arguments])
    return round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, 2), printed


if __name__ == "__main__":
    app()
