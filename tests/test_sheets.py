"""A large mint writes a few files, and is the same set as one that wrote a page for each setup."""

import json

import pytest
import records
import verifier
from project import Project

from physics import Refusal
from physics.core.storage import pages

ODD = {"xs": [2, 1], "note": "\x7f\u202e\u2028\udc00é"}
MANY = [ODD, *({"xs": [n, 7]} for n in range(pages.MOST_PAGES))]


def sheets_of(project):
    return list((project.root / "scenarios").glob("*.jsonl"))


@pytest.fixture
def large(sorting):
    sorting.mint(MANY, tags=["many"])
    return sorting


def test_it_can_be_read_and_has_the_same_ids_and_sha(large, tmp_path, monkeypatch):
    (sheet,) = sheets_of(large)
    frame, *rows = map(json.loads, sheet.read_text().splitlines())
    assert frame == {"hide": [], "world": None} and len(rows) == len(MANY)
    assert len(list(sheet.parent.iterdir())) == 1 + 4 and "\u202e" not in sheet.read_text()
    (odd,) = (row for row in rows if row["setup"] == ODD)
    assert large.workspace.show(odd["id"])["setup"] == ODD
    sha = large.click().sha
    assert not large.workspace.check().breaches and verifier.Verifier(large.root).head == sha

    monkeypatch.setattr(pages, "MOST_PAGES", len(MANY))
    paged = Project.sorting(tmp_path / "paged")
    paged.mint(MANY, tags=["many"])
    assert not sheets_of(paged) and paged.click().sha == sha


@pytest.mark.parametrize("damage", [lambda data: data.replace(b",7]", b",8]", 1), None])
def test_an_edit_or_a_loss_stops_a_click_and_is_repaired(large, damage):
    (sheet,) = sheets_of(large)
    sheet.write_bytes(damage(sheet.read_bytes())) if damage else sheet.unlink()
    with pytest.raises(Refusal, match=sheet.name):
        large.click()
    assert [each.path for each in large.workspace.check().breaches] == [f"scenarios/{sheet.name}"]
    assert not large.workspace.check(rewrite=True).breaches


def test_a_new_tag_for_one_of_them_gives_that_one_a_page(large):
    assert large.mint([ODD], tags=["odd"]).tagged == 1
    assert large.click().sha and not large.workspace.check().breaches


def test_its_scenarios_outlive_the_loss_of_their_mint(large):
    (lost,) = (key for key, lines in records.ledger(large).items() if "sheets" in lines[1])
    large.write(f"ledger/{lost}.jsonl", "nothing is left")
    assert len(large.workspace.set_aside("A bad disk.")["scenarios"]) == len(MANY)
    assert large.click().pressed.contacts == len(MANY) + 4
    assert not large.workspace.check().breaches
