"""The vectors in docs/reference/format.md hold, and a verifier written from that page agrees."""

import json
import re
import shutil
from pathlib import Path

import pytest
import records
import verifier
from project import ASCENDING, DEDUPLICATING, RIGHT, Project
from records import changing, dropping, flip_a_bit
from verifier import Invalid, Verifier

from physics.core import encoding, ids
from physics.core.bundle import Bundle
from physics.core.scenario import Frame, Label, ad_hoc
from physics.core.storage.ledger_files import SHAPES
from physics.core.trace import Trace
from physics.stamp import Organs, stamp

ROOT = Path(__file__).parents[1]
OVEN = ROOT / "tests/released/format-1/oven"
PAGE = (ROOT / "docs/reference/format.md").read_text(encoding="utf-8")
VECTORS = re.findall(r"^\| `(\w+)` \| `(.+)` \| `(\w+)` \| `(\w{64})` \|$", PAGE, re.MULTILINE)


@pytest.fixture(scope="module")
def _storied(tmp_path_factory):
    project = Project.sorting(tmp_path_factory.mktemp("storied"))
    project.write(
        "bundle/derive/worlds.py", "def up_to(setup, random):\n    return {'xs': [setup['n'], 0]}\n"
    )
    project.mint([{"n": 3}], world="worlds.up_to")
    project.mint([{"xs": [2, 1], "label": "\udc00 é"}], hide=["label"], tags=["hidden"])
    project.mint([{"xs": [9]}], tags=["again"])
    project.click()
    project.body(DEDUPLICATING)
    project.click()
    project.workspace.land("unforeseen")
    project.body(RIGHT)
    project.claims(ASCENDING)
    project.write("bundle/names.yaml", "acts: [wave]\n")
    assert project.click(kill={"same-items": "Too strict."}).sha
    return project.root


@pytest.fixture
def storied(_storied, tmp_path):
    """A workspace with every kind of entry and file."""
    return Project(shutil.copytree(_storied, tmp_path / "storied"))


def test_the_golden_vectors_hold():
    assert len(VECTORS) == 8
    for kind, text, encoded, identity in VECTORS:
        value = json.loads(text)
        assert encoding.encode(value).hex() == verifier.encode(value).hex() == encoded
        assert ids.hash_value(kind, value) == verifier.hash_value(kind, value) == identity


def test_scenarios_traces_and_shas_have_the_ids_on_the_page():
    golden = {kind: identity for kind, _, _, identity in VECTORS}
    (scenario,) = ad_hoc([b'{"xs":[9]}'], Frame(), Label(tags=("small",)))
    assert scenario.id == golden["scenario"]
    assert ids.hash_bytes("trace", Trace(out=[9]).encode()) == golden["trace"]
    sha = stamp(Organs(Bundle("python", "sorter:solve"), [scenario]))
    assert f"has the sha\n`{sha}`" in PAGE


@pytest.mark.slow
def test_the_page_lists_every_field_of_every_entry(storied):
    records.rewrite_newest(storied, changing("sha_transition", births=[]))
    storied.workspace.set_aside("Forged.")
    files = [*records.ledger(storied).values(), *records.ledger(Project(OVEN)).values()]
    lines = [line for lines in files for line in lines[1:]]
    assert {line["kind"] for line in lines} == SHAPES.keys()
    for line in lines:
        rows = "".join(re.findall(rf"^\| `{line['kind']}`.*", PAGE, re.MULTILINE))
        assert [key for key in line if key != "kind" and f"`{key}" not in rows] == []


def test_the_verifier_agrees_with_physics(storied):
    verified, status = Verifier(storied.root), storied.workspace.status()
    assert (verified.head, len(verified.scenarios)) == (status.head, status.scenarios)
    assert not re.search(r"^\s*(from|import) physics", Path(verifier.__file__).read_text(), re.M)


def test_the_verifier_and_check_both_name_any_flipped_file(storied):
    for path in sorted(storied.stored()):
        flip_a_bit(storied.root / path)
        with pytest.raises(Invalid, match=path):
            Verifier(storied.root)
        assert [named for _, named in records.breaches(storied)] == [path]
        flip_a_bit(storied.root / path)


@pytest.mark.parametrize(
    ("edit", "problem"),
    [
        (changing("sha_transition", sha="a" * 64), "not its sha"),
        (changing("sha_transition", births=[]), "no birth"),
        (changing("hatch", kills=[]), "not that candidate"),
        (dropping(kind="hatch"), "never hatched"),
        (dropping(kind="death"), "lacks a live commitment"),
        (lambda entries: [entries[-2], *entries], "not live"),
    ],
)
def test_the_verifier_rejects_an_unfair_click(storied, edit, problem):
    records.rewrite_newest(storied, edit)
    with pytest.raises(Invalid, match=problem):
        Verifier(storied.root)


@pytest.mark.parametrize(
    ("edit", "problem"),
    [(dropping(attempt=2), "not run twice"), (changing("contact", packs=[]), "in no pack")],
)
def test_the_verifier_rejects_a_click_without_its_contacts(sorting, edit, problem):
    records.rewrite_newest(sorting, edit)
    with pytest.raises(Invalid, match=problem):
        Verifier(sorting.root)


def test_the_verifier_rejects_a_scenario_written_by_hand(sorting):
    sorting.write("scenarios/mine.yaml", "setup: {}\n")
    with pytest.raises(Invalid, match="poses as a record"):
        Verifier(sorting.root)


def test_the_repositorys_own_stores_verify():
    verified = Verifier(ROOT)
    assert verified.head
    assert verified.scenarios
