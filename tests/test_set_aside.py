"""A bad record on the protected branch can be set aside, and doing so hides nothing."""

import shutil

import pytest
import records
from adopted import FILE, HALF
from project import ASCENDING, DEDUPLICATING, RIGHT, SAME_ITEMS, Project
from records import breaches, changing, flip_a_bit, repair
from test_own_ci import SINCE
from test_readme import shell
from verifier import Verifier

from physics import Refusal

COMMAND = 'physics check --set-aside --why "…"'
SHORT = "- {id: short, says: Nothing is added., holds: 'len(out) <= len(given[\"xs\"])'}"
EMPTY = {"lines": [], "lost": [], "packs": [], "pages": [], "claims": [], "scenarios": []}


def path_of(project, number):
    return f"ledger/{[*records.ledger(project)][number]}.jsonl"


def named_by_the_click(project, kind, field):
    (entry, *_) = (e for e in [*records.ledger(project).values()][1] if e["kind"] == kind)
    if field == "packs":
        return project.root / f"stores/packs/{entry[field][0]}.zst"
    return project.root / f"stores/objects/{entry[field][:2]}/{entry[field]}"


HARMS = {
    "changed": lambda p: flip_a_bit(p.root / path_of(p, 1)),
    "founding": lambda p: p.write(path_of(p, 0), ""),
    "missing": lambda p: (p.root / path_of(p, 1)).unlink(),
    "unparsable": lambda p: records.append(p, {"kind": "unheard-of"}),
    "pack": lambda p: named_by_the_click(p, "contact", "packs").unlink(),
    "tree": lambda p: flip_a_bit(named_by_the_click(p, "hatch", "tree")),
    "grave": lambda p: flip_a_bit(next((p.root / "graveyard").iterdir())),
}


def live_on(project):
    """Honest history: a grave, a scenario and a claim."""
    project.body(DEDUPLICATING)
    project.click()
    project.body(RIGHT)
    project.mint([{"xs": [2, 1]}], tags=["later"])
    project.claims(ASCENDING, SAME_ITEMS, SHORT)
    assert project.click().sha


@pytest.fixture(scope="module")
def _lived(_clicked_once, tmp_path_factory):
    project = Project(shutil.copytree(_clicked_once, tmp_path_factory.mktemp("lived") / "it"))
    live_on(project)
    return project.root


@pytest.fixture
def lived(_lived, tmp_path):
    return Project(shutil.copytree(_lived, tmp_path / "lived"))


def on_a_branch(project):
    project.commit()
    project.git("checkout", "-b", "mend")


def labels(project):
    return [
        death["label"].partition(":")[0] for death in project.workspace.check(since="main").deaths
    ]


def land(project):
    """As a pull request would: red without the digest, and green with it."""
    project.commit()
    refused = project.workspace.check(since="main")
    assert refused.breaches
    assert breaches(project, since="main", allow_deaths=refused.deaths_digest) == []
    project.git("checkout", "main")
    project.git("merge", "mend")
    return refused.deaths


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARMS)
def test_the_printed_command_leads_back_to_green(lived, tmp_path, harm):
    HARMS[harm](lived)
    on_a_branch(lived)
    stored = lived.stored()
    assert {b.repair.splitlines()[-1].strip() for b in lived.workspace.check().breaches} == {
        COMMAND
    }
    lived.workspace.set_aside("A bad disk.")
    assert breaches(lived) == [] and stored <= lived.stored()
    assert lived.workspace.report(tmp_path / "report.html") and lived.workspace.brief(4000)
    sha = lived.click().sha
    (death,) = land(lived)
    assert death["why"] == "A bad disk."
    if harm in ("changed", "missing", "pack", "tree"):
        assert {"ascending", "same-items"} <= set(death["set_aside"]["claims"])
    shutil.rmtree(lived.root / ".physics")
    status = lived.workspace.status()
    assert (status.head, status.scenarios, len(status.claims)) == (sha, 5, 3)
    assert status.graves == (harm != "grave")
    assert breaches(lived, since="main", current=True) == []
    assert Verifier(lived.root).head == sha


@pytest.mark.slow
def test_a_forged_click_goes_and_a_branch_that_rested_on_it_merges(sorting):
    sorting.write("tests/released/format-1/mark", "")
    sorting.commit()
    first = sorting.workspace.status().head
    sorting.body(f"{RIGHT}[:]")
    sorting.click()
    forged = records.rewrite_newest(sorting, changing("sha_transition", sha="a" * 64))
    sorting.commit()
    sorting.git("checkout", "-b", "side")
    live_on(sorting)
    sorting.commit()
    sorting.git("checkout", "main")
    on_a_branch(sorting)
    assert repair(sorting, since=None) == [COMMAND]
    assert sorting.workspace.status().head == first
    assert forged[7:13] in sorting.run("check", "--since", "main").stdout
    assert "1 ledger file: …" in sorting.run("log").stdout
    land(sorting)
    sorting.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert shell(SINCE, sorting.root).returncode == 0

    sorting.workspace.status()
    sorting.git("checkout", "side")
    sorting.git("merge", "main")
    status = sorting.workspace.status()
    assert (status.head, status.next, status.graves) == (first, "physics click", 1)
    assert "short" in status.claims
    assert breaches(sorting, since="main", replay=True) == []
    assert sorting.click().sha == Verifier(sorting.root).head
    assert breaches(sorting, since="main", current=True) == []

    records.rewrite_newest(sorting, changing("sha_transition", sha="b" * 64))
    (breach,) = sorting.workspace.check(since="main").breaches
    assert "rm -f" in breach.repair


def test_a_loss_is_listed_whatever_the_entry_says_and_whatever_is_deleted(sorting):
    bundle, bad = named_by_the_click(sorting, "hatch", "bundle"), list(records.ledger(sorting))
    for identity in bad:
        sorting.write(f"ledger/{identity}.jsonl", "nothing is left")
    on_a_branch(sorting)
    bundle.unlink()
    page = min((sorting.root / "scenarios").iterdir())
    page.unlink()
    assert "same-items" not in sorting.workspace.set_aside("A bad disk.")["claims"]
    sorting.claims(ASCENDING)
    assert sorting.click().sha
    assert labels(sorting) == ["ledger", "same-items", f"scenarios/{page.name}"]


@pytest.mark.slow
def test_a_projects_lost_test_is_listed(calc):
    inner = Project(calc.workspace.root)
    shutil.rmtree(calc.root / ".git")
    for path in (inner.root / "ledger").iterdir():
        path.write_text("")
    on_a_branch(calc)
    calc.workspace.set_aside("A bad disk.")
    calc.edit(FILE, "def test_half(", "def half_of(")
    assert calc.click().sha
    assert [death["label"] for death in land(calc) if "::" in death["label"]] == [HALF]
    assert breaches(calc, since="main", replay=True) == []


def test_a_click_hung_on_what_was_set_aside_cannot_pass_for_the_head(sorting):
    _, (header, *entries) = records.ledger(sorting).values()
    head, bad = sorting.workspace.status().head, records.append(sorting, {"kind": "unheard-of"})
    sorting.workspace.set_aside("Unreadable.")
    sorting.body(DEDUPLICATING)
    wrong = sorting.workspace.hatch()
    (hatch,) = sorting.workspace.log(kinds=["hatch"], limit=1)
    names = {"candidate": wrong.id, "bundle": wrong.bundle.id, "tree": wrong.tree, "parent": head}
    lines = [header | {"parents": [bad[7:-6]]}, hatch.to_json()]
    records.write_ledger_file(sorting, [*lines, entries[-1] | names | {"sha": "f" * 64}])
    assert (sorting.workspace.status().head, breaches(sorting)) == (head, [])
    path = records.write_ledger_file(sorting, [*lines, entries[-1] | names])
    assert breaches(sorting) == [("lineage-extend-only", path)]


def test_nothing_sound_or_repairable_is_set_aside(sorting):
    sorting.commit()
    stored, path = sorting.stored(), path_of(sorting, 1)
    with pytest.raises(Refusal, match="No record is damaged"):
        sorting.workspace.set_aside("In the way.")
    flip_a_bit(sorting.root / path)
    sorting.commit()
    with pytest.raises(Refusal, match=r"can be repaired(.|\n)*git checkout"):
        sorting.workspace.set_aside("In the way.")
    assert "needs a reason" in sorting.run("check", "--set-aside").stderr
    assert sorting.stored() == stored


def test_a_whole_copy_in_a_later_commit_is_found(sorting):
    path = sorting.root / path_of(sorting, 1)
    for _ in range(3):
        flip_a_bit(path)
        sorting.commit()
    (command,) = repair(sorting)
    assert command.startswith("git checkout")


@pytest.mark.parametrize("when", ["never", "on the branch", "on main"])
def test_no_digest_allows_an_entry_written_by_hand_for_a_sound_file(sorting, when):
    path, header = path_of(sorting, 1), [*records.ledger(sorting).values()][1][0]
    sorting.commit()
    if when == "on main":
        flip_a_bit(sorting.root / path)
    on_a_branch(sorting)
    if when == "on the branch":
        flip_a_bit(sorting.root / path)
    entry = {"kind": "set_aside", "why": "No.", **EMPTY, "files": [path[7:-6]], "lost": [path]}
    written = records.write_ledger_file(sorting, [header | {"parents": [path[7:-6]]}, entry])
    digest = sorting.workspace.check(since="main").deaths_digest
    assert breaches(sorting, since="main", allow_deaths=digest) == [
        ("records-append-only", written)
    ]
