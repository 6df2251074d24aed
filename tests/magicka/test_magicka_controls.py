"""The runtime buries the negative control of each gate."""

import pytest
from magicka_engines import derive
from physics_examples.magicka import bodies, faults, mutants
from physics_examples.magicka.workspaces import make_workspace

from physics import Change, Refusal

pytestmark = pytest.mark.slow

SYMPTOMS = {
    "dropped-causal-edge": "missing causal edge",
    "decorative-domain": "domain 7's share of reads is 0.0%",
    "no-scheduled-effects": "fewest turns reached by a cast: 0",
    "hidden-lanes-ignored": "hidden-lane changes the events of 0%",
    "salt-ignored": "two executors differ on 0% of the runes",
}
ATTACKS = list(derive.resistance.ATTACKS)
(SETUP,) = mutants.mutant_setups()


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """Return a workspace in which the plain engine has clicked."""
    workspace = make_workspace(
        tmp_path_factory.mktemp("controls"), bodies.BUNDLE, [SETUP], bodies.plain()
    )
    assert workspace.click()[0].sha
    return workspace


@pytest.fixture(scope="module")
def clicks(workspace):
    """Click every fault and fake universe as one population, and return the outcomes by name."""
    rivals = {name: faults.FAULTS[name].body() for name in SYMPTOMS}
    rivals |= {law: faults.universe(law) for law in (*ATTACKS, "rank-one", "lawless")}
    hatched = workspace.hatch_all(
        Change(name, files=bodies.file_changes(bodies.plain(), body))
        for name, body in rivals.items()
    )
    results = workspace.click(*(candidate.id for candidate in hatched))
    return {clicked.pressed.candidate.message: clicked for clicked in results}


def buried_by(clicked):
    """Require a grave, and return the detail of each contradiction by the claim that it cites."""
    assert clicked.sha is None and clicked.grave
    return {d.cites: d.detail for d in clicked.pressed.deltas if d.cls == "contradiction"}


@pytest.mark.parametrize("name", SYMPTOMS)
def test_each_gate_buries_its_fault(name, clicks):
    assert SYMPTOMS[name] in buried_by(clicks[name])[faults.FAULTS[name].gate]


@pytest.mark.parametrize("attack", ATTACKS)
def test_each_attack_explains_its_universe_and_buries_it(attack, clicks, workspace):
    assert "compression-resistance" in buried_by(clicks[attack])
    out = workspace.show(clicks[attack].pressed.deltas[0].trace)["out"]
    assert derive.resistance.measure(SETUP, out)[attack] > 0.9


def test_a_rank_one_universe_is_buried(clicks):
    assert "explains 100% of held-out" in buried_by(clicks["rank-one"])["compression-resistance"]


def test_no_attack_explains_a_universe_without_a_law(clicks):
    assert "compression-resistance" not in buried_by(clicks["lawless"])


def test_a_corrupted_corpus_kills_replay_on_the_record_and_is_buried(workspace, tmp_path):
    bundle = tmp_path / "bundle"
    bodies.write_bundle(bundle, bodies.plain())
    faults.corrupt_corpus(bundle, case=2)
    with pytest.raises(Refusal, match="--kill replay"):
        workspace.click(change=Change(folder=bundle))
    (clicked,) = workspace.click(change=Change(folder=bundle, kill={"replay": "A new corpus."}))
    ((gate, detail),) = buried_by(clicked).items()
    assert gate == "replay" and "case 2 hashes to" in detail
