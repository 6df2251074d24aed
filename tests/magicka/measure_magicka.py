"""Measure what takes too long for a test.

    python tests/magicka/measure_magicka.py merge|mutants|speed

Exits with 1 if a gate fails on the merge set, or if a mutant survives or repeats another.
"""

import json
import lzma
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager
from time import process_time

from magicka_harness import Bench, derive, engine, load_body, mutants, profiles

cpu_s = Counter()


@contextmanager
def timed(name):
    started = process_time()
    yield
    cpu_s[name] += process_time() - started


def statistics(setup, out):
    participation = derive["participation"].measure(out)
    return {
        **derive["resistance"].measure(setup, out),
        "least share of a role": min(participation["shares"].values()),
        "greatest likeness": max(participation["likeness"].values()),
        **derive["depth"].measure(out),
        "least response": min(derive["response"].measure(out).values()),
        "least divergence": min(derive["divergence"].measure(out).values()),
    }


def merge():
    bench, profile = Bench(), profiles.profile("merge")
    with timed("loading"):
        solve = engine("fast")
    failures, packed_bytes, measured = [], 0, defaultdict(list)
    for setup in profile.setups:
        with timed("body"):
            out = solve(setup)
        with timed("reference and gates"):
            failures += bench.deltas(setup, out).items()
        packed_bytes += len(lzma.compress(json.dumps(out, separators=(",", ":")).encode()))
        if setup in profile.shards:
            for name, value in statistics(setup, out).items():
                measured[name].append(value)
    for name, values in measured.items():
        print(f"{name:40} {min(values):.3f} to {max(values):.3f}")
    print(derive["census"].count_distinct(profile.shards))
    print(f"traces: {packed_bytes / 1e6:.2f} MB as xz")
    return failures


def population():
    bench, (setup,) = Bench(), mutants.mutant_setups()
    failures, roots, killed = [], {}, Counter()
    for mutant in mutants.mutants():
        with timed("bodies"):
            out = load_body(mutant.body())(setup)
        with timed("gates"):
            cited = bench.deltas(setup, out)
        killed[mutant.gate] += mutant.gate in cited
        if mutant.gate not in cited:
            failures.append(f"{mutant.name} survives {mutant.gate}")
        if (twin := roots.setdefault(out["root"], mutant.name)) != mutant.name:
            failures.append(f"{mutant.name} behaves as {twin}")
    print(dict(killed), f"{len(roots)} distinct behaviours")
    return failures


def speed():
    setup = profiles.shard(1, 0, 2_000, sample=0)
    for name in ("plain", "reference", "fast"):
        solve = engine(name)
        with timed(name):
            records = solve(setup)["records"]
        print(f"{name}: {cpu_s[name] / records * 1e6:.2f} µs a record")
    print(f"fast is {cpu_s['plain'] / cpu_s['fast']:.0f} times plain")
    return []


if __name__ == "__main__":
    failed = {"merge": merge, "mutants": population, "speed": speed}[sys.argv[1]]()
    print("CPU seconds:", {name: round(seconds, 2) for name, seconds in cpu_s.items()})
    print(*failed, sep="\n")
    sys.exit(bool(failed))
