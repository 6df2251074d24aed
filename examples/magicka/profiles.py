"""The sets of setups that Magicka is pressed on."""

import json
import random
from dataclasses import dataclass
from typing import Any

Setup = dict[str, Any]

SHARD_EXECUTIONS = 40_000
# The statistical gates judge no smaller sample. Its whole records make up most of a trace's size.
SAMPLE = 32
CORPUS_SEED, CORPUS_CASES = 0, 10_000
# The plain engine can still run a slice of this size within the budget of one contact.
CORPUS_SLICE = 1_000


@dataclass(frozen=True)
class Plan:
    """How a profile cuts its executions into shards. Seeds count up, so profiles share none."""

    executions: int
    shard_size: int
    first_seed: int
    corpus_cases: int
    mutants_for_each_gate: int
    advisory: bool
    matches: int = 8
    socket_matches: int = 4
    """This many matches are also searched for hidden values, and put through disconnects."""
    malformed_messages: int = 200


PLANS = {
    "tiny": Plan(120, 40, 1_000_000, corpus_cases=4, mutants_for_each_gate=1, advisory=True),
    "fast": Plan(600, 120, 2_000_000, corpus_cases=40, mutants_for_each_gate=10, advisory=True),
    "merge": Plan(
        1_000_000,
        SHARD_EXECUTIONS,
        3_000_000,
        corpus_cases=CORPUS_CASES,
        mutants_for_each_gate=100,
        advisory=False,
        matches=1_000,
        socket_matches=100,
        malformed_messages=10_000,
    ),
}


@dataclass(frozen=True)
class Profile:
    """A profile's setups. Only `shards` count towards its executions."""

    name: str
    plan: Plan
    shards: list[Setup]
    replays: list[Setup]
    casts: list[Setup]
    ignored_request: int | None
    """The number of executions asked for, if it was below the minimum. That fails provenance."""

    @property
    def setups(self) -> list[Setup]:
        """Return every setup of the profile."""
        return [*self.shards, *self.replays, *self.casts]


def profile(name: str, executions: int | None = None) -> Profile:
    """Return a profile. Asking for more executions adds whole shards; fewer is ignored."""
    if name not in PLANS:
        raise ValueError(f"no profile is called {name!r}; choose from {', '.join(PLANS)}")
    plan = PLANS[name]
    requested = plan.executions if executions is None else executions
    shard_count = -(-max(requested, plan.executions) // plan.shard_size)
    return Profile(
        name,
        plan,
        [shard(plan.first_seed + index, 0, plan.shard_size) for index in range(shard_count)],
        [
            replay(start, min(CORPUS_SLICE, plan.corpus_cases - start))
            for start in range(0, plan.corpus_cases, CORPUS_SLICE)
        ],
        casts(),
        ignored_request=requested if requested < plan.executions else None,
    )


def as_lines(setups: list[Setup]) -> str:
    """Return setups as the JSON Lines that `physics mint --setups` reads."""
    return "".join(f"{json.dumps(setup)}\n" for setup in setups)


def shard(seed: int, start: int, count: int, sample: int = SAMPLE) -> Setup:
    """Return the setup of a range of a shard."""
    return {"seed": seed, "start": start, "count": count, "sample": sample}


def replay(start: int, count: int, sample: int = 1) -> Setup:
    """Return the setup that replays a range of the corpus."""
    return shard(CORPUS_SEED, start, count, sample) | {"replay": True}


def casts() -> list[Setup]:
    """Return single casts that no shard holds: short and long horizons, and unusual programs."""
    rng = random.Random(0)

    def cast(program: list[int], effects: int, turns: int) -> Setup:
        """Return the setup of one cast in a random world that has `effects` queued effects."""
        bits = rng.getrandbits
        state = {
            "lanes": [bits(16) for _ in range(48)],
            "coupling": [[bits(8) or 1 for _ in range(8)] for _ in range(8)],
            "queue": [[1 + n % 3, bits(16) % 48, bits(3), bits(16)] for n in range(effects)],
        }
        return {"state": state, "program": program, "salt": bits(64), "turns": turns}

    return [
        cast([], effects=6, turns=1),
        cast([-1, 2**70 + 13, 64, 22], effects=0, turns=0),
        cast(list(range(64)), effects=3, turns=5),
    ]
