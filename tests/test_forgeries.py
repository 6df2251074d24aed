"""A seat with a shell can write any file. `physics check` must see through it."""

import sqlite3
from contextlib import closing

import pytest
import records
from project import ASCENDING, DEDUPLICATING, RIGHT, SAME_ITEMS
from records import breaches, changing, dropping, repair

from physics.core.storage.store import Store
from physics.scenarios import frozen
from physics.stamp import Organs, stamp

SHORT = "- {id: short, says: Nothing is added., holds: 'len(out) <= len(given[\"xs\"])'}"
ANY_ID = "a" * 64


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "invariant"),
    [
        (changing("sha_transition", sha=ANY_ID), "lineage-extend-only"),
        (changing("sha_transition", parent=ANY_ID), "lineage-extend-only"),
        (dropping(kind="hatch"), "lineage-extend-only"),
        (dropping(kind="death"), "claims-die-whole"),
        (changing("sha_transition", births=[]), "claims-die-whole"),
        (lambda entries: [entries[-2], *entries], "claims-die-whole"),
        (changing("sha_transition", order="first"), "records-append-only"),
        (changing("hatch", kind="unheard-of"), "records-append-only"),
    ],
)
def test_an_unfair_click_is_named_and_can_be_removed(sorting, edit, invariant):
    head = sorting.workspace.status().head
    sorting.claims(ASCENDING, SHORT)
    assert sorting.click(kill={"same-items": "Too strict."}).sha
    path = records.rewrite_newest(sorting, edit)
    assert set(breaches(sorting)) == {(invariant, path)}
    repair(sorting)
    assert sorting.workspace.status().head == head


@pytest.mark.parametrize("edit", [changing("contact", packs=[]), dropping(attempt=2)])
def test_a_click_without_its_contacts_or_their_traces_is_a_breach(sorting, edit):
    path = records.rewrite_newest(sorting, edit)
    assert breaches(sorting) == [("contacts-recorded", path)]


def test_a_click_cannot_pass_off_other_files_as_its_bundle(sorting):
    sorting.body(DEDUPLICATING)
    wrong = sorting.workspace.hatch()
    sorting.body(f"{RIGHT}[:]")
    sorting.click()
    path = records.rewrite_newest(sorting, changing("sha_transition", tree=wrong.tree))
    assert breaches(sorting) == [("lineage-extend-only", path)]


def test_an_entry_that_names_the_wrong_sort_of_file_is_a_breach_and_no_crash(sorting):
    (_, mint), (_, hatch, contact, *_) = records.ledger(sorting).values()
    with Store(sorting.root) as store:
        not_json = store.put_pack([b"{"])
        sorting.write(f"stores/packs/{not_json}.zst", store.read(f"stores/packs/{not_json}.zst"))
    for entry in (
        hatch | {"bundle": contact["table"]},
        contact | {"table": hatch["bundle"]},
        mint | {"setups": [not_json]},
        mint | {"births": [{"label": "world:a.b", "value": "../x", "origin": ""}]},
        {"kind": "residue", "residue": ANY_ID, "item": {"kind": "unlanded"}},
    ):
        path = records.append(sorting, entry)
        assert breaches(sorting) == [("records-append-only", path)]
        repair(sorting)


def test_replay_reports_a_well_formed_click_of_a_wrong_body(sorting):
    sorting.body(DEDUPLICATING)
    wrong = sorting.workspace.hatch()
    with Store(sorting.root) as store:
        sha = stamp(Organs(wrong.bundle, frozen(store)))
    honest = next(e for lines in records.ledger(sorting).values() for e in lines if "sha" in e)
    names = {"candidate": wrong.id, "bundle": wrong.bundle.id, "tree": wrong.tree}
    records.append(sorting, honest | names | {"sha": sha, "parent": wrong.parent, "births": []})
    assert sorting.workspace.status().head == sha
    assert breaches(sorting, current=True) == []
    assert breaches(sorting, replay=True) == [("lineage-extend-only", "bundle")]


def test_replay_believes_no_cache_row(sorting):
    sorting.body(DEDUPLICATING)
    sorting.press()
    sorting.workspace.status()
    with closing(sqlite3.connect(sorting.root / ".physics/index.sqlite")) as index, index:
        (run,) = index.execute(
            "SELECT subject FROM entries WHERE kind = 'contact' ORDER BY -number LIMIT 1"
        )
        index.execute("DELETE FROM entries WHERE subject = ?", run)
        index.execute("UPDATE entries SET subject = ? WHERE kind = 'contact'", run)
    assert sorting.click().sha, "the cache was believed"
    assert ("lineage-extend-only", "bundle") in breaches(sorting, replay=True)


def test_an_older_bundle_fails_replay_and_current(sorting):
    first = sorting.workspace.status().head
    sorting.claims(ASCENDING, SAME_ITEMS, SHORT)
    sorting.click()
    sorting.workspace.checkout(first)
    for form in ("replay", "current"):
        assert breaches(sorting, **{form: True}) == [("claims-die-whole", "bundle/claims.yaml")]


def test_an_older_body_fails_replay_on_a_newer_scenario(unclicked):
    unclicked.body(f"{RIGHT}[:5]")
    assert unclicked.click().sha
    unclicked.mint([{"xs": [6, 5, 4, 3, 2, 1]}])
    stored = unclicked.stored()
    assert breaches(unclicked, replay=True) == [("lineage-extend-only", "bundle")]
    assert breaches(unclicked, current=True) == [("lineage-extend-only", "bundle")]
    assert unclicked.stored() == stored


def test_a_redirected_entry_or_bundle_fails_replay(sorting):
    sorting.write("bundle/body/copy_of_it.py", f"def solve(given):\n    {RIGHT}\n")
    sorting.body(DEDUPLICATING)
    sorting.settings(entry="copy_of_it:solve")
    assert breaches(sorting, replay=True) == [("claims-die-whole", "bundle/bundle.yaml")]
    sorting.workspace.checkout("head", to=sorting.root / "elsewhere")
    sorting.write("physics.yaml", "format: 1\nbundle: elsewhere\n")
    assert breaches(sorting, replay=True) == [("claims-die-whole", "physics.yaml")]


def test_replay_reports_a_scenario_that_no_claim_watches(unclicked):
    unclicked.claims("- {id: idle, says: It is what it is., holds: out == out}")
    assert breaches(unclicked, replay=True) == [("coverage", "bundle")]


@pytest.mark.slow
def test_the_repair_for_a_bundle_that_has_not_clicked_works(sorting):
    sorting.body(f"{RIGHT}[:]")
    assert breaches(sorting, replay=True) == []
    assert repair(sorting, current=True) == ["physics click"]
