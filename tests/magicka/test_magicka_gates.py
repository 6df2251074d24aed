"""The real universe passes every gate, and each gate buries its negative control."""

import copy
import re

import pytest
from magicka_harness import Bench, bodies, derive, engine, faults, load_body, mutants, profiles

BENCH = Bench()
TINY = profiles.profile("tiny")
SHARD = TINY.shards[0]
ATTACKS = list(derive["resistance"].ATTACKS)


def test_the_gates_and_the_attacks_are_all_there():
    (setup,) = mutants.mutant_setups()
    assert [claim["id"] for claim in BENCH.watching(setup)] == [
        "runtime-equivalence",
        "compression-resistance",
        "domain-participation",
        "causal-depth",
        "perturbation-response",
        "executor-divergence",
        "replay",
    ]
    assert len(ATTACKS) == 11


@pytest.mark.parametrize("name", ["reference", "plain", "fast"])
def test_each_engine_passes_the_tiny_profile(name):
    assert BENCH.press(engine(name), TINY.setups + mutants.mutant_setups()) == {}


def test_the_fast_engine_passes_the_fast_profile_and_the_whole_corpus():
    setups = profiles.profile("fast").setups + profiles.profile("merge").replays
    assert BENCH.press(engine("fast"), setups) == {}


def test_statistical_gates_hold_on_the_sample_of_every_merge_shard():
    for setup in profiles.profile("merge").shards:
        executions = derive["generators"].sampled(**setup)
        out = {"sample": derive["reference"].sample(setup["seed"], executions)}
        assert max(derive["resistance"].measure(setup, out).values()) < 0.45, setup
        for gate in ("participation", "depth", "response", "divergence"):
            assert derive[gate].faults(out) == [], setup


@pytest.mark.parametrize(
    ("name", "symptom"),
    [
        ("dropped-causal-edge", "missing causal edge"),
        ("decorative-domain", "domain 7's share of reads is 0.0%"),
        ("no-scheduled-effects", "fewest turns reached by a cast: 0"),
        ("hidden-lanes-ignored", "hidden-lane changes the events of 0%"),
        ("salt-ignored", "two executors differ on 0% of the runes"),
    ],
)
def test_each_gate_buries_its_control(name, symptom):
    fault = faults.FAULTS[name]
    assert symptom in BENCH.press(load_body(fault.body()), [SHARD])[fault.gate][0]


@pytest.mark.parametrize("name", faults.FAULTS)
def test_a_fault_changes_one_line(name):
    before, after = (b["engine/rules.py"] for b in (bodies.plain(), faults.FAULTS[name].body()))
    lines = zip(before.splitlines(), after.splitlines(), strict=True)
    assert sum(old != new for old, new in lines) == 1


def test_the_delta_names_an_edge_that_the_reference_has():
    solve = load_body(faults.FAULTS["dropped-causal-edge"].body())
    line = BENCH.press(solve, [SHARD])["runtime-equivalence"][0]
    pattern = r"execution (\d+) \((.+)\): .* event (\d+) -> event (\d+) through lane (\d+)"
    execution, variant, cause, effect, lane = re.fullmatch(pattern, line).groups()
    (item,) = engine("reference")(profiles.shard(SHARD["seed"], int(execution), 1))["sample"]
    events = item["records"][derive["layout"].VARIANTS.index(variant)]["events"]
    assert events[int(cause) - 1][4] == events[int(effect) - 1][3] == int(lane)


def test_the_rare_fault_escapes_the_tiny_profile_but_not_fresh_setups():
    solve = load_body(faults.FAULTS["zero-never-written"].body())
    assert BENCH.press(solve, TINY.setups) == {}
    (line, *_) = BENCH.press(solve, faults.fresh_setups())["runtime-equivalence"]
    assert "value is 1, expected 0" in line


def explained_in(law):
    return derive["resistance"].measure(SHARD, load_body(faults.universe(law))(SHARD))


@pytest.mark.parametrize("attack", ATTACKS)
def test_each_attack_explains_its_universe(attack):
    assert explained_in(attack)[attack] > 0.9


def test_no_attack_explains_a_universe_without_a_law():
    assert max(explained_in("lawless").values()) < derive["resistance"].MOST_EXPLAINED


def test_a_rank_one_universe_is_buried():
    found = BENCH.press(load_body(faults.universe("rank-one")), [SHARD])
    assert "one-score explains 100% of held-out variance" in found["compression-resistance"]


def test_one_corrupted_expectation_fails_replay_alone(tmp_path):
    bodies.write_bundle(tmp_path / "bundle", bodies.plain())
    faults.corrupt_corpus(tmp_path / "bundle", case=2)
    found = Bench(tmp_path / "bundle").press(engine("plain"), TINY.replays)
    assert {gate: [line[:7] for line in lines] for gate, lines in found.items()} == {
        "replay": ["case 2 "]
    }


@pytest.mark.parametrize(
    "setup", [profiles.replay(9_999, 2), profiles.shard(1, 0, 2) | {"replay": True}]
)
def test_replay_does_not_pass_cases_that_the_corpus_lacks(setup):
    assert "does not hold" in BENCH.press(engine("plain"), [setup])["replay"][0]


def mangled(value):
    """Yield copies of a JSON value with one thing wrong, at each depth."""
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
    mismatches, expected = derive["equivalence"].mismatches, engine("reference")(setup)
    assert mismatches(setup, copy.deepcopy(expected), expected) == []
    for out in mangled(expected):
        assert mismatches(setup, out, expected), out
