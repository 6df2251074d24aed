"""What the gates measure, on outputs that need no press."""

import copy
import re

import pytest
from magicka_engines import derive, engine, load
from physics_examples.magicka import faults, profiles


def test_the_edge_that_is_named_is_one_that_the_reference_has():
    setup = profiles.shard(1, 0, 2)
    out = load(faults.FAULTS["dropped-causal-edge"].body())(setup)
    line = derive.equivalence.mismatches(setup, out, engine("reference")(setup))[0]
    pattern = r"execution (\d+) \((.+)\): .* event (\d+) -> event (\d+) through lane (\d+)"
    execution, variant, cause, effect, lane = re.fullmatch(pattern, line).groups()
    (item,) = engine("reference")(profiles.shard(1, int(execution), 1))["sample"]
    events = item["records"][derive.layout.VARIANTS.index(variant)]["events"]
    assert events[int(cause) - 1][4] == events[int(effect) - 1][3] == int(lane)


@pytest.mark.parametrize("setup", [profiles.replay(9_999, 2), profiles.shard(1, 0, 2)])
def test_replay_does_not_pass_cases_that_the_corpus_lacks(setup):
    out = engine("reference")(setup | {"replay": True})
    assert "does not hold" in derive.replay.faults(setup, out)[0]


def mangled(value):
    """Yield copies of a JSON value that each have one defect, at every depth."""
    yield None
    if isinstance(value, int):
        yield from (value + 1, float(value))
    elif isinstance(value, list) and value:
        yield from (value[1:], value + value[-1:])
        for index in range(len(value)) if len(value) == 11 else [len(value) - 1]:
            for wrong in mangled(value[index]):
                yield [*value[:index], wrong, *value[index + 1 :]]
    elif isinstance(value, dict):
        for key in value:
            yield {other: value[other] for other in value if other != key}
            yield from (value | {key: wrong} for wrong in mangled(value[key]))


@pytest.mark.parametrize("setup", [profiles.replay(0, 3), profiles.casts()[0]])
def test_equivalence_reports_any_damage_without_raising(setup):
    mismatches, expected = derive.equivalence.mismatches, engine("reference")(setup)
    assert mismatches(setup, copy.deepcopy(expected), expected) == []
    for out in mangled(expected):
        assert mismatches(setup, out, expected), out
