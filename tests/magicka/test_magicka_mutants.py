"""The population of mutants. `magicka gates` presses all of it in the merge profile."""

from collections import Counter

import pytest
import yaml
from physics_examples.magicka import bodies, faults, mutants, profiles


def test_600_distinct_mutants_target_every_gate_but_equivalence():
    population = mutants.mutants(profiles.PLANS["merge"].mutants_for_each_gate)
    gates = [claim["id"] for claim in yaml.safe_load(bodies.claims_without("runtime-equivalence"))]
    assert Counter(mutant.gate for mutant in population) == dict.fromkeys(gates, 100)
    sources = {mutant.body()["engine/rules.py"] for mutant in population}
    assert len(sources - {bodies.plain()["engine/rules.py"]}) == 600
    assert len({mutant.name for mutant in population}) == 600


@pytest.mark.parametrize("name", faults.FAULTS)
def test_a_fault_changes_one_line(name):
    before, after = (b["engine/rules.py"] for b in (bodies.plain(), faults.FAULTS[name].body()))
    lines = zip(before.splitlines(), after.splitlines(), strict=True)
    assert sum(old != new for old, new in lines) == 1


@pytest.mark.parametrize("expression", ["no_such_name", "surge"])
def test_an_edit_must_find_exactly_one_place(expression):
    with pytest.raises(LookupError, match="not once"):
        bodies.Edit(expression, "0").applied_to(bodies.plain())
