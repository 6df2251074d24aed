"""The JSON Schemas take what physics takes, and refuse the slips that a schema can see."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator
from project import Project

from physics import Refusal
from physics.core.documents.validate import validated
from physics.core.documents.yaml12 import read_one
from physics.inputs import schema

ROOT = Path(__file__).parents[1]
SCHEMAS = ROOT / "physics/schemas"
MODELS = {"bundle": schema.BundlePage, "claims": schema.ClaimsPage, "names": schema.NamesPage}
SHIPPED = [
    path
    for folder in ("examples", "physics", "benchmarks", "tests/released")
    for name in MODELS
    for path in sorted((ROOT / folder).rglob(f"{name}.yaml"))
]
PYTHON = "carrier: python\nentry: a:b\n"
GOOD = [
    ("bundle", "carrier: slot-prompt\nmodel: {name: m, url: $URL}\nsamples: 3"),
    ("bundle", PYTHON + "hunt: draws.setups\nneeds: {env: MODE, reads: [data]}"),
    ("bundle", PYTHON + "hunt: [a.b, {strategy: a.c, tags: t}]\nfresh: 5"),
    ("claims", ""),
    ("claims", "- {id: a, says: A., holds: True, watches: {except: {scenario: '9be2d1'}}}"),
    ("claims", "- {id: a, says: A., after: x, then: y, fails_on: {out: 1}}"),
    ("names", ""),
    ("names", "acts: [a, b]\nvalues: {c: , d: {type: [x, y], optional: true}}"),
    ("names", "acts: {a: {slots: {n: number, m: [x, y], k: {type: text}}}}"),
    ("names", "intents: {a: {slots: {n: number, m: [x], k: {values: {y: why, z: }}}}}"),
]
BAD = [
    ("bundle", "carrier: python"),
    ("bundle", PYTHON + "budget: {cpu_s: 1}"),
    ("bundle", PYTHON + "budgets: {cpu_s: 0}"),
    ("bundle", PYTHON + "hunt: {world: a.b}"),
    ("claims", "{id: a, says: A., holds: x}"),
    ("claims", "- {id: a, says: A., hold: x}"),
    ("claims", "- {id: a, says: A.}"),
    ("claims", "- {id: a, says: A., after: x}"),
    ("claims", "- {id: a, says: A., holds: x, watches: {scenario: 123456}}"),
    ("names", "act: [a]"),
    ("names", "acts: {a: {slots: {n: numeral}}}"),
    ("names", "intents: {a: {slots: {n: colour}}}"),
]


def fits(name, text):
    page = json.loads((SCHEMAS / f"{name}.json").read_text())
    Draft202012Validator.check_schema(page)
    return Draft202012Validator(page).is_valid(read_one(text, name).value)


@pytest.mark.slow
def test_every_bundle_in_the_repository_fits():
    assert len(SHIPPED) > 15
    assert not [path for path in SHIPPED if not fits(path.stem, path.read_text())]


@pytest.mark.parametrize(("name", "text"), GOOD)
def test_both_take_a_shorthand(name, text):
    validated(MODELS[name], read_one(text, name), name)
    assert fits(name, text)


@pytest.mark.parametrize(("name", "text"), BAD)
def test_both_refuse_a_slip(name, text):
    with pytest.raises(Refusal):
        validated(MODELS[name], read_one(text, name), name)
    assert not fits(name, text)


@pytest.mark.slow
def test_the_command_prints_what_the_models_give(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts/json_schemas.py", tmp_path], check=True)
    project = Project(tmp_path)
    for name in MODELS:
        assert project.json("schema", name) == json.loads((tmp_path / f"{name}.json").read_text())
    assert project.json("schema", "claim", exit=2)["hint"] == "Did you mean 'claims'?"
