"""`physics check` on damaged stores: it names the file, and its repair works."""

import os
import shutil

import pytest
import records
from project import DEDUPLICATING, Project
from records import breaches, flip_a_bit, repair

from physics.commands.check.repairs import RESTORED_ONE_BY_ONE
from physics.core.errors import Refusal

INVARIANTS = {
    "scenarios": "scenarios-append-only",
    "stores": "traces-immutable",
    "ledger": "records-append-only",
    "graveyard": "records-append-only",
    "residue": "records-append-only",
}


@pytest.fixture
def full(sorting):
    """A committed workspace with a file in every store."""
    sorting.body(DEDUPLICATING)
    sorting.click()
    sorting.workspace.land("something unforeseen")
    sorting.workspace.checkout("head")
    sorting.commit()
    return sorting


def flip_all(folder):
    for path in folder.iterdir():
        flip_a_bit(path)


def one_of(project, folder):
    return min(path for path in project.stored() if path.startswith(folder))


@pytest.mark.slow
@pytest.mark.parametrize("damage", [flip_a_bit, os.unlink])
def test_damage_to_any_file_is_named_and_git_restores_it(full, damage):
    stored = full.stored()
    assert {path.partition("/")[0] for path in stored} == INVARIANTS.keys()
    newest = f"ledger/{[*records.ledger(full)][-1]}.jsonl"
    for path in sorted(stored):
        damage(full.root / path)
        # Nothing names the newest ledger file. Its loss shows in what it named.
        named = one_of(full, "residue") if (damage, path) == (os.unlink, newest) else path
        assert breaches(full) == [(INVARIANTS[path.partition("/")[0]], named)]
        assert full.workspace.check().leftovers == []
        (command,) = repair(full)
        assert command.startswith("git checkout ")
        assert full.git("status", "--porcelain").stdout == ""


@pytest.mark.parametrize("damage", [flip_a_bit, os.unlink])
def test_a_click_refuses_a_scenario_file_that_the_ledger_can_rewrite(sorting, damage):
    path = one_of(sorting, "scenarios")
    sorting.click()
    damage(sorting.root / path)
    with pytest.raises(Refusal, match=path):
        sorting.click()
    assert repair(sorting) == ["physics check --rewrite"]
    assert sorting.click().sha


def test_an_edit_that_keeps_size_and_time_is_refused(sorting):
    sorting.click()
    place = sorting.root / one_of(sorting, "scenarios")
    before = place.stat()
    flip_a_bit(place)
    os.utime(place, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(Refusal, match="has changed"):
        sorting.click()


@pytest.mark.parametrize("name", ["mine.yaml", "a" * 64 + ".yaml", "it's new.yml", "more/x.yaml"])
def test_a_scenario_file_written_by_hand_is_refused_and_named(sorting, name):
    sorting.write(f"scenarios/{name}", "setup: {xs: [1]}\n")
    stray = f"scenarios/{name.partition('/')[0]}"
    with pytest.raises(Refusal, match="never minted"):
        sorting.click()
    assert breaches(sorting) == [("scenarios-append-only", stray)]
    repair(sorting)
    assert sorting.click().sha


def test_a_mint_replaces_a_wrong_file_that_has_its_name(sorting, tmp_path):
    (scenario,) = Project.sorting(tmp_path / "other").mint([{"xs": [7]}]).minted
    sorting.write(f"scenarios/{scenario}.yaml", "setup: {xs: [8]}\n")
    sorting.mint([{"xs": [7]}])
    assert breaches(sorting) == []


@pytest.mark.parametrize("damage", [shutil.rmtree, flip_all])
def test_many_damaged_scenarios_take_one_command(sorting, damage):
    sorting.mint([{"xs": [n, 0]} for n in range(RESTORED_ONE_BY_ONE)])
    sorting.commit()
    damage(sorting.root / "scenarios")
    assert len(repair(sorting)) == 1
    assert sorting.git("status", "--porcelain").stdout == ""


def test_git_is_not_trusted_for_a_file_that_was_committed_damaged(sorting):
    flip_a_bit(sorting.root / one_of(sorting, "scenarios"))
    sorting.commit()
    assert repair(sorting, since="main") == ["physics check --rewrite"]


def test_a_file_with_no_copy_costs_only_the_records_that_rest_on_it(sorting):
    head, earlier = sorting.workspace.status().head, sorting.stored()
    sorting.body(DEDUPLICATING)
    sorting.click()
    os.unlink(sorting.root / min(p for p in sorting.stored() - earlier if "packs" in p))
    repair(sorting)
    assert earlier <= sorting.stored()
    assert sorting.workspace.status().head == head


def test_litter_is_ignored_and_leftovers_are_told_from_damage(full):
    head = full.workspace.status().head
    for folder in (*INVARIANTS, "stores/packs", "stores/.pending", "bundle", "bundle/body"):
        for name in (".DS_Store", ".a.yaml.swp", "a.yaml~", "__pycache__/a.pyc", "#a.yaml#"):
            full.write(f"{folder}/{name}", "litter")
    leftovers = ["graveyard/notes.txt", f"stores/packs/{'a' * 64}.zst"]
    for path in leftovers:
        full.write(path, "harmless")
    checked = full.workspace.check(current=True)
    assert (checked.breaches, checked.leftovers) == ([], leftovers)
    assert full.click().sha == head


@pytest.mark.parametrize("path", ["graveyard/a.yaml", "residue/a.yaml", "ledger/copy.jsonl"])
def test_a_file_that_poses_as_a_record_is_a_breach(sorting, path):
    sorting.write(path, "{}")
    assert breaches(sorting) == [("records-append-only", path)]
    repair(sorting)


def test_the_command_prints_invariant_file_and_repair(full):
    path = one_of(full, "stores/packs")
    flip_a_bit(full.root / path)
    (breach,) = full.json("check", exit=1)["breaches"]
    assert (breach["invariant"], breach["path"]) == ("traces-immutable", path)
    printed = full.run("check").stdout
    assert all(breach[key] in printed for key in ("invariant", "path", "detail", "repair"))


@pytest.mark.parametrize("where", ["physics.yaml", "ledger"])
def test_a_newer_format_is_refused_by_every_command(sorting, where):
    if where == "ledger":
        records.append(sorting, {"kind": "unheard-of"}, format=3)
    else:
        sorting.write("physics.yaml", "format: 3\nunheard_of: 1\n")
    stored, workspace = sorting.stored(), sorting.workspace
    for command in (workspace.status, workspace.check, workspace.click, workspace.log):
        with pytest.raises(Refusal, match=r"of format 3(.|\n)*Upgrade physics"):
            command()
    assert sorting.stored() == stored


def test_a_damaged_index_is_rebuilt(sorting):
    head = sorting.workspace.status().head
    sorting.write(".physics/index.sqlite", b"not a database" * 100)
    assert sorting.workspace.status().head == head
