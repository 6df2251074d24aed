"""Measure how well and how fast texts land. See docs/reference/measurements.md.

python -m benchmarks.landing accuracy data_full.json --examples 10
python -m benchmarks.landing near data_full.json --domains domains.json
"""

import json
import re
import resource
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory
from time import monotonic, process_time
from typing import Annotated

import typer

from benchmarks.intent_sets import (
    Data,
    Domains,
    Examples,
    Labelled,
    draw,
    draw_two_thirds,
    intents_by_domain,
    percent,
    read,
    with_intents,
)
from physics import Workspace
from physics.core.storage.database import Database
from physics.core.storage.index import Index
from physics.talk.landing import Lander, lander_for

CONNECTIVES = (
    " and ",
    " and ",
    ", and ",
    " and then ",
    " and also ",
    ", also ",
    ", ",
    " plus ",
    " but ",
)

app = typer.Typer(help=__doc__, rich_markup_mode=None)


@app.command()
def accuracy(
    data: Path,
    split: str = "val",
    intents: Annotated[int | None, typer.Option(help="Draw this many intents.")] = None,
    examples: Examples = None,
    draws: int = 1,
    cache: Annotated[Path | None, typer.Option(help="A folder to keep embeddings in.")] = None,
) -> None:
    """Measure in-scope accuracy and out-of-scope recall on CLINC150."""
    index = Index(Database(cache))
    rows = []
    for seed in range(draws):
        names = draw(read(data, "train"), intents, examples, Random(seed))
        inside, outside = (
            with_intents(read(data, split), {*names.intents}),
            read(data, f"oos_{split}"),
        )
        started = process_time()
        lander = lander_for(names, index=index)
        fitted = process_time()
        shares = _accuracy(lander, inside), _refusal_rate(lander, outside)
        text_ms = 1000 * (process_time() - fitted) / (len(inside) + len(outside))
        rows.append((*shares, text_ms, fitted - started))
    keys = "in_scope_accuracy", "out_of_scope_recall", "cpu_ms_a_text", "fit_cpu_s"
    columns = zip(keys, zip(*rows, strict=True), strict=True)
    print(json.dumps({key: round(mean(column), 1) for key, column in columns}))


@app.command()
def near(
    data: Data,
    only: Annotated[list[str] | None, typer.Argument(help="These domains.")] = None,
    domains: Domains = None,
    split: str = "test",
    examples: Examples = None,
    draws: int = 5,
) -> None:
    """Leave out a third of each domain's intents, and measure accuracy and refused near misses."""
    index = Index(Database(None))
    for domain, intents in intents_by_domain(data, domains, only or []).items():
        train = with_intents(read(data, "train"), intents)
        test = read(data, split)
        rows = []
        for seed in range(draws):
            names = draw_two_thirds(train, examples, Random(seed))
            lander = lander_for(names, index=index)
            kept = {*names.intents}
            inside, outside = with_intents(test, kept), with_intents(test, intents - kept)
            rows.append((_accuracy(lander, inside), _refusal_rate(lander, outside)))
        right, refused = zip(*rows, strict=True)
        means = {"accuracy": round(mean(right), 1), "refused": round(mean(refused), 1)}
        print(json.dumps({"domain": domain, **means, "draws": rows}), flush=True)


@app.command()
def pairs(data: Data, split: str = "test", examples: Examples = None, count: int = 500) -> None:
    """Measure how often two joined requests land as both, and how often a lone one is split."""
    random = Random(0)
    test = read(data, split)
    lander = lander_for(draw(read(data, "train"), None, examples, random), index=None)
    drawn = [random.sample(test, 2) for _ in range(count)]
    drawn = [[first, second] for first, second in drawn if first[1] != second[1]]
    joined = [
        random.choice(CONNECTIVES).join(text.rstrip(".?! ") for text, _ in two) for two in drawn
    ]
    started = process_time()
    meant = _landed_names(lander, joined)
    text_ms = round(1000 * (process_time() - started) / len(joined), 1)
    both = [names == [a[1], b[1]] for names, (a, b) in zip(meant, drawn, strict=True)]
    lone = [len(names) > 1 for names in _landed_names(lander, (text for text, _ in test))]
    print(json.dumps({"both": percent(both), "lone_split": percent(lone), "cpu_ms": text_ms}))


@app.command()
def languages(folder: Path, codes: list[str], examples: Examples = 10) -> None:
    """Measure accuracy in other languages on xSID, with English validation texts as examples."""

    def read_conll(file: str) -> Labelled:
        """Read the texts and their intents from one CoNLL file."""
        pattern = r"(?m)^# text = (.*)\n(?:#.*\n)*?# intent = (.*)$"
        return re.findall(pattern, (folder / file).read_text(encoding="utf-8"))

    names = draw(read_conll("en.valid.conll"), None, examples, Random(0))
    lander = lander_for(names, index=None)
    tests = {
        code: with_intents(read_conll(f"{code}.test.conll"), {*names.intents}) for code in codes
    }
    print(json.dumps({code: _accuracy(lander, test) for code, test in tests.items()}))


@app.command()
def residue(data: Path, items: int = 100_000) -> None:
    """Time `physics residue` on many distinct texts: the data's own, with made-up references."""
    texts = [text for pairs in json.loads(data.read_bytes()).values() for text, _ in pairs]
    random = Random(0)
    with TemporaryDirectory() as folder:
        references = ("".join(random.choices("bcdfgklmnprt", k=8)) for _ in range(items))
        Workspace.init(folder).land_all(
            [f"{random.choice(texts)} {suffix}" for suffix in references]
        )
        _run_command(
            folder, "status"
        )  # the first command after a write brings the index up to date
        (first, _), (second, printed) = (
            _run_command(folder, "residue", "--json") for _ in range(2)
        )
    listing = json.loads(printed)
    sizes = {"items": listing["count"], "groups": listing["group_count"]}
    print(json.dumps({**sizes, "first_cpu_s": first, "second_cpu_s": second}))


@app.command()
def start(data: Path) -> None:
    """Time the first and second runs of `physics land TEXT`, with every example in the data."""
    with TemporaryDirectory() as folder:
        Workspace.init(folder)
        intents = draw(read(data, "train"), None, None, Random(0)).intents
        Path(folder, "bundle/names.yaml").write_text(json.dumps({"intents": intents}))
        for run, (text, _) in zip(("first", "second"), read(data, "val"), strict=False):
            started = monotonic()
            cpu_s, _ = _run_command(folder, "land", text)
            print(json.dumps({"run": run, "s": round(monotonic() - started, 1), "cpu_s": cpu_s}))


def _landed_names(lander: Lander, texts: Iterable[str]) -> list[list[str]]:
    """Return the names of the intents that each text lands on."""
    return [[instance.name for instance in landed] for landed in lander.land_all(list(texts))]


def _accuracy(lander: Lander, labelled: Labelled) -> float:
    """Return the percentage of texts that land on their own intent and on no other."""
    meant = _landed_names(lander, (text for text, _ in labelled))
    return percent([names == [name] for names, (_, name) in zip(meant, labelled, strict=True)])


def _refusal_rate(lander: Lander, labelled: Labelled) -> float:
    """Return the percentage of texts that land on no intent."""
    return percent([not names for names in _landed_names(lander, (text for text, _ in labelled))])


def _run_command(folder: str, *arguments: str) -> tuple[float, bytes]:
    """Run a `physics` command, and return its CPU seconds and its output."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output([sys.executable, "-m", "physics", "-C", folder, *arguments])
    return round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, 2), printed


if __name__ == "__main__":
    app()
