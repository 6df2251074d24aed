"""Generators, profiles, and the parts of a range."""

import numpy as np
import pytest
from magicka_engines import derive
from physics_examples.magicka import narrowing, profiles
from physics_examples.magicka.gates.compliance import ACCEPTANCE_WORK

generators = derive.generators


@pytest.mark.parametrize(
    ("name", "executions", "advisory"),
    [("tiny", 120, True), ("fast", 600, True), ("merge", 1_000_000, False)],
)
def test_profile_sizes(name, executions, advisory):
    profile = profiles.profile(name)
    assert sum(setup["count"] for setup in profile.shards) == executions
    assert (profile.plan.advisory, profile.ignored_request) == (advisory, None)


@pytest.mark.slow
def test_merge_meets_its_floors_with_distinct_work():
    counts = derive.census.count_distinct(profiles.profile("merge").shards)
    assert all(counts[name] >= floor for name, floor in ACCEPTANCE_WORK.items()), counts
    assert counts["executors"] >= 3


def test_repeated_work_is_counted_once():
    overlapping = [profiles.shard(1, 0, 3_000), profiles.shard(1, 1_000, 3_000)]
    counts = derive.census.count_distinct(overlapping)
    assert counts == {"worlds": 2_000, "programs": 4_000, "executors": 4, "executions": 4_000}


def test_more_is_honoured_and_less_is_ignored():
    floor = profiles.profile("merge")
    more, less = profiles.profile("merge", 1_000_001), profiles.profile("merge", 10)
    assert (more.shards[:-1], more.ignored_request) == (floor.shards, None)
    assert (less.shards, less.ignored_request) == (floor.shards, 10)


def test_merge_replays_the_whole_corpus():
    ranges = profiles.profile("merge").replays
    cases = [n for setup in ranges for n in range(setup["start"], setup["start"] + setup["count"])]
    assert cases == list(range(len(derive.replay.recorded(0, 10**6)))) == list(range(10_000))


def test_flat_programs_are_rejected():
    deep, no_horizon, two_domains = [0, 15, 16], [0, 9, 16], [0, 15, 8]
    never_crosses = [7, 8, 16]
    runes = np.array([deep, no_horizon, two_domains, never_crosses]).T
    assert generators.flat_among(runes).tolist() == [1, 2, 3]
    assert len(generators.flat_among(generators.programs(1, np.arange(10_000)))) == 0


def test_every_perturbation_changes_exactly_one_input():
    base, *perturbed = generators.variants(1, np.arange(2_000))
    for cases in perturbed:
        changed = [
            (value != getattr(base, field)).reshape(-1, 2_000).any(axis=0)
            for field, value in vars(cases).items()
        ]
        assert (np.sum(changed, axis=0) == 1).all()


def test_the_root_depends_on_the_order_and_every_bit_of_the_leaves():
    def root(leaves):
        """Return the Merkle root of the leaves."""
        return derive.reference.level_within(leaves, 1).item()

    leaves = derive.reference.leaves(1, 0, 5)
    flips = [np.eye(5, dtype=np.int64)[leaf] << bit for leaf in range(5) for bit in range(64)]
    others = [leaves[[1, 0, 2, 3, 4]], leaves[[2, 3, 0, 1, 4]], leaves[:4]]
    others += [leaves ^ flip for flip in flips]
    assert len({root(leaves), *map(root, others)}) == 1 + len(others)


@pytest.mark.parametrize("count", [1, 2, 16, 17, 40_000])
def test_parts_cover_a_range(count):
    parts = narrowing.parts(profiles.shard(1, 0, count))
    covered = [n for part in parts for n in range(part["start"], part["start"] + part["count"])]
    assert covered == list(range(count))
