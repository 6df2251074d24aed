"""The stores under git, and under commands that run at once."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from project import ASCENDING, DEDUPLICATING, PHYSICS, RIGHT, SAME_ITEMS, Project
from records import breaches, flip_a_bit, repair

from physics.core.errors import Refusal


@pytest.fixture(params=["", "tools/my sorter"])
def tracked(sorting, tmp_path, request):
    """A committed workspace, at the top of its repository or in a subfolder."""
    top = Project(tmp_path / "repository")
    project = Project(shutil.copytree(sorting.root, top.root / request.param))
    top.commit()
    project.top = top.root
    project.commit = top.commit
    return project


def grow(project, number):
    project.mint([{"xs": [number, 0]}])
    sha = project.click().sha
    assert sha
    project.commit()
    return sha


def test_two_branches_merge_with_both_histories_whole(tracked):
    tracked.git("branch", "side")
    shas, stored = set(), set()
    for number, branch in enumerate(["side", "main"]):
        tracked.git("checkout", branch)
        tracked.mint([{"xs": [99]}], tags=[branch])
        tracked.body(DEDUPLICATING)
        assert tracked.click().grave
        tracked.body(RIGHT)
        shas.add(grow(tracked, number))
        stored |= tracked.stored()
    tracked.git("merge", "side")
    assert tracked.stored() == stored
    assert shas < {entry["sha"] for entry in tracked.workspace.log(kinds=["sha_transition"])}
    assert tracked.workspace.status().scenarios == 7
    assert breaches(tracked, since="side", replay=True) == []
    assert [tracked.workspace.press(tags=[tag])[0].contacts for tag in ("main", "side")] == [1, 1]
    assert tracked.click().sha not in {None, *shas}
    assert breaches(tracked, current=True) == []


def test_a_branch_behind_main_is_clean(tracked):
    tracked.git("branch", "side")
    grow(tracked, 1)
    tracked.git("checkout", "side")
    assert breaches(tracked, since="main", current=True) == []
    assert tracked.workspace.status().scenarios == 4


def test_one_kill_settles_two_edits_of_a_claim(sorting):
    sorting.commit()
    sorting.git("branch", "side")
    for branch in ("side", "main"):
        sorting.git("checkout", branch)
        sorting.claims(ASCENDING, SAME_ITEMS.replace("went in", f"went in on {branch}"))
        assert sorting.click(kill={"same-items": "Reworded."}).sha
        sorting.commit()
    sorting.git("merge", "-X", "ours", "side")
    assert breaches(sorting) == []
    sorting.claims(ASCENDING, SAME_ITEMS.replace("went in", "went in at last"))
    with pytest.raises(Refusal, match="--kill same-items"):
        sorting.click()
    assert sorting.click(kill={"same-items": "Settled."}).deaths == ("same-items",)
    assert breaches(sorting, current=True) == []


def test_removing_the_newest_records_shows_only_against_git(tracked):
    grow(tracked, 1)
    stored = tracked.stored()
    tracked.git("checkout", "-b", "side")
    tracked.git("revert", "--no-edit", "HEAD")
    assert breaches(tracked) == []
    assert {path for _, path in breaches(tracked, since="main")} == stored - tracked.stored()
    assert len(repair(tracked, since="main", cwd=tracked.top)) == 1
    assert tracked.stored() == stored


@pytest.mark.slow
def test_a_revert_of_older_records_is_repaired_by_the_printed_command(tracked):
    grow(tracked, 1)
    head, stored = grow(tracked, 2), tracked.stored()
    tracked.git("revert", "--no-edit", "HEAD~")
    with pytest.raises(Refusal, match="physics check"):
        tracked.workspace.status()
    assert all(command.startswith("git ") for command in repair(tracked))
    assert (tracked.workspace.status().head, tracked.stored()) == (head, stored)


@pytest.mark.slow
def test_a_cherry_pick_is_repaired_by_the_printed_command(tracked):
    tracked.git("checkout", "-b", "side")
    grow(tracked, 1)
    head, stored = grow(tracked, 2), tracked.stored()
    tracked.git("checkout", "main")
    tracked.git("cherry-pick", "side")
    assert all(command.startswith("git ") for command in repair(tracked, cwd=tracked.top))
    assert (tracked.workspace.status().head, tracked.stored()) == (head, stored)


def test_a_branch_may_fix_what_main_committed_wrong(tracked):
    flip_a_bit(next((tracked.root / "stores/packs").iterdir()))
    tracked.write(f"scenarios/{'a' * 64}.yaml", "setup: {}\n")
    tracked.commit()
    tracked.git("checkout", "-b", "side")
    assert len(repair(tracked, since="main")) == 2


def test_since_works_in_a_git_hook(tracked, monkeypatch):
    shutil.rmtree(tracked.root / "ledger")
    outside_a_hook = breaches(tracked, since="main")
    monkeypatch.setenv("GIT_DIR", str(tracked.top / ".git"))
    assert breaches(tracked, since="main") == outside_a_hook != []


def test_a_digest_allows_exactly_the_deaths_that_it_covers(sorting):
    sorting.commit()
    sorting.claims(ASCENDING)
    sorting.click(kill={"same-items": "Too strict."})
    report = sorting.json("check", "--since", "main", exit=1)
    assert [(d["label"], d["why"]) for d in report["deaths"]] == [("same-items", "Too strict.")]
    digest = report["deaths_digest"]
    assert digest in report["breaches"][0]["repair"]
    assert breaches(sorting, since="main", allow_deaths=digest) == []
    assert breaches(sorting, since="main", allow_deaths=digest[:2]) != []

    sorting.settings("budgets: {cpu_s: 20}")
    sorting.click(kill={"setting:cpu_s": "Slow."})
    assert len(breaches(sorting, since="main", allow_deaths=digest)) == 2
    sorting.commit()
    assert breaches(sorting, since="main") == []


def test_since_refuses_what_git_cannot_answer(sorting, tmp_path):
    with pytest.raises(Refusal, match="needs git's history"):
        sorting.workspace.check(since="main")
    sorting.commit()
    with pytest.raises(Refusal, match="not a revision"):
        sorting.workspace.check(since="--all")
    sorting.commit()
    sorting.git("clone", "--depth=1", sorting.root.as_uri(), tmp_path / "shallow")
    shallow = Project(tmp_path / "shallow")
    with pytest.raises(Refusal, match=r"shallow(.|\n)*git fetch --unshallow"):
        shallow.workspace.check(since="origin/main")
    shallow.git("fetch", "--unshallow")
    assert breaches(shallow, since="origin/main") == []


def test_a_fresh_clone_has_the_same_ids(tracked, tmp_path):
    tracked.git("clone", "-c", "core.autocrlf=true", tracked.top, tmp_path / "clone")
    clone = Project(tmp_path / "clone" / tracked.root.relative_to(tracked.top))
    assert b"\r\n" in (clone.root / "physics.yaml").read_bytes()
    for path in clone.stored():
        os.utime(clone.root / path, (0, 0))
    assert breaches(clone, since="origin/main", current=True) == []
    assert clone.click().sha == tracked.workspace.status().head
    assert clone.git("diff").stdout == ""


def test_no_stored_file_is_lost_to_the_repositorys_ignore_rules(sorting, tmp_path):
    top = Project(tmp_path)
    top.write(".gitignore", "*.jsonl\n*.zst\n*.yaml\nledger/\nstores\n")
    top.commit()
    assert sorting.stored() <= set(sorting.git("ls-files").stdout.split())


@pytest.mark.slow
def test_eight_commands_write_while_a_ninth_reads(sorting):
    shutil.rmtree(sorting.root / ".physics")

    def write(number):
        setups = sorting.write(f"{number}.jsonl", f'{{"xs": [{number}, 0]}}\n{{"xs": [99]}}\n')
        command = ["click"] if number % 4 == 0 else ["mint", "--setups", setups]
        subprocess.run([PHYSICS, "-C", sorting.root, *command], check=True, timeout=300)

    sorting.body(f"{RIGHT}[:]")
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, number) for number in range(8)]
        while wait(writers, timeout=0.1).not_done:
            assert breaches(sorting) == []
            assert sorting.workspace.status().scenarios >= 4
        for writer in writers:
            writer.result()
    assert sorting.workspace.status().scenarios == 4 + 6 + 1
    assert len(sorting.workspace.log(kinds=["mint"])) == 1 + 6
    assert sorting.workspace.show("head")["parent"]
    assert breaches(sorting) == []
