"""The mutants. These tests press some; `measure_magicka.py mutants` presses all."""

from collections import Counter

import pytest
from magicka_harness import Bench, bodies, load_body, mutants

BENCH = Bench()
POPULATION = mutants.mutants()
LAST_OF_EACH_OPERATOR = {mutant.name.rpartition("-")[0]: mutant for mutant in POPULATION}
FIRST_OF_EACH_GATE = {mutant.gate: mutant for mutant in reversed(POPULATION)}


def test_600_distinct_mutants_target_every_gate_but_equivalence():
    gates = [claim["id"] for claim in BENCH.claims if claim["id"] != "runtime-equivalence"]
    assert Counter(mutant.gate for mutant in POPULATION) == dict.fromkeys(gates, 100)
    sources = {mutant.body()["engine/rules.py"] for mutant in POPULATION}
    assert len(sources - {bodies.plain()["engine/rules.py"]}) == 600
    assert len({mutant.name for mutant in POPULATION}) == 600


@pytest.mark.parametrize("operator", LAST_OF_EACH_OPERATOR)
def test_a_mutant_dies_citing_its_gate(operator):
    mutant = LAST_OF_EACH_OPERATOR[operator]
    assert mutant.gate in BENCH.press(load_body(mutant.body()), mutants.mutant_setups())


@pytest.mark.parametrize("gate", FIRST_OF_EACH_GATE)
def test_a_gate_switched_off_is_no_longer_cited(gate, tmp_path):
    body, (setup,) = FIRST_OF_EACH_GATE[gate].body(), mutants.mutant_setups()
    bodies.write_bundle(tmp_path / "bundle", body, without_gate=gate)
    out = load_body(bodies.read_body(tmp_path / "bundle" / "body"))(setup)
    cited = set(BENCH.deltas(setup, out))
    assert gate in cited
    assert set(Bench(tmp_path / "bundle").deltas(setup, out)) == cited - {gate}


def test_an_unknown_gate_cannot_be_switched_off(tmp_path):
    with pytest.raises(ValueError, match="no gate is called 'depth'"):
        bodies.write_bundle(tmp_path / "bundle", bodies.plain(), without_gate="depth")


@pytest.mark.parametrize("expression", ["no_such_name", "surge"])
def test_an_edit_must_find_exactly_one_place(expression):
    with pytest.raises(LookupError, match="not once"):
        bodies.Edit(expression, "0").applied_to(bodies.plain())
