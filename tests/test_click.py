"""The main job: hatch, press, and then a sha or a grave."""

import pytest
import yaml
from project import ASCENDING, DEDUPLICATING, RIGHT, SAME_ITEMS, SETUPS, Project, citations

from physics import Change, Refusal, Setups
from physics.click import click
from physics.commands.evaluators import evaluator_for
from physics.core.storage.store import Store
from physics.core.trace import Event, Trace
from physics.engine.session import open_session
from physics.trace import Traces, store

FAILS_ON_13 = 'return [] if 13 in given["xs"] else sorted(given["xs"])'


def test_a_wrong_body_is_buried_with_its_diff_and_deltas(sorting):
    head = sorting.workspace.status().head
    sorting.body(DEDUPLICATING)
    clicked = sorting.click(message="drop duplicates")
    assert clicked.sha is None
    (delta,) = clicked.pressed.deltas
    assert (delta.cites, delta.cls) == ("same-items", "contradiction")
    assert delta.detail.splitlines() == [
        'sorted(out) == sorted(given["xs"])',
        "  left   [-2, 6, 8]",
        "  right  [-2, 6, 6, 6, 8]      first difference at [2]",
    ]
    grave = yaml.safe_load((sorting.root / clicked.grave).read_text())
    assert (grave["message"], grave["parent"]) == ("drop duplicates", head)
    assert f"+    {DEDUPLICATING}\n" in grave["diff"]
    assert grave["deltas"][0]["first"][0]["id"] == delta.id
    status = sorting.workspace.status()
    assert (status.head, status.graves, status.working) == (head, 1, "buried")
    assert sorting.workspace.check().breaches == []


def test_burying_the_same_candidate_again_adds_nothing(sorting):
    sorting.body(DEDUPLICATING)
    grave, stored = sorting.click().grave, sorting.stored()
    assert sorting.click().grave == grave
    assert sorting.stored() == stored


def test_a_good_change_moves_the_head_and_a_revert_moves_it_back(sorting):
    first = sorting.workspace.status().head
    sorting.body('return sorted(list(given["xs"]))')
    second = sorting.click()
    assert second.pressed.candidate.parent == first
    assert sorting.workspace.status().head == second.sha != first
    sorting.workspace.checkout(first[:8])
    assert sorting.click().sha == first == sorting.workspace.status().head
    assert len(sorting.workspace.log(kinds=["sha_transition"])) == 3
    assert sorting.workspace.check(current=True).breaches == []


def test_clicking_the_head_again_makes_no_transition(sorting):
    assert sorting.click().sha == sorting.workspace.status().head
    assert len(sorting.workspace.log(kinds=["sha_transition"])) == 1


def test_a_sha_depends_on_content_and_not_on_place_order_or_layout(sorting, tmp_path):
    other = Project(tmp_path / "elsewhere")
    other.write(
        "bundle/bundle.yaml",
        "# hi\n{entry: 'sorter:solve', carrier: python, budgets: {cpu_s: 10.0}}",
    )
    other.claims(SAME_ITEMS.replace("says: ", "says: >\n    ") + "# a note\n", ASCENDING)
    other.body(RIGHT)
    other.run("init")
    for setup in SETUPS[::-1]:
        other.mint([setup])
    assert other.click(message="another message").sha == sorting.workspace.status().head


@pytest.mark.parametrize("change", ["scenario", "tag", "claim", "derive"])
def test_a_sha_covers_everything(sorting, change):
    head = sorting.workspace.status().head
    if change == "scenario":
        sorting.mint([{"xs": [5]}])
    elif change == "tag":
        assert sorting.mint(SETUPS[:1], tags=["empty"]).minted == ()
    elif change == "claim":
        sorting.claims(ASCENDING, SAME_ITEMS, "- {id: list, says: A list., holds: 'out != 0'}")
    else:
        sorting.write("bundle/derive/unused.py", "x = 1")
    assert sorting.click().sha not in (None, head)


def test_a_scenario_minted_after_the_hatch_is_pressed(sorting):
    sorting.body(FAILS_ON_13)
    candidate = sorting.workspace.hatch()
    sorting.mint([{"xs": [13]}])
    assert citations(sorting.click(candidate.id)) == [("same-items", "contradiction")]


def test_a_fault_found_on_fresh_setups_is_minted_and_then_kills(sorting):
    sorting.body(FAILS_ON_13)
    assert sorting.click().sha
    (pressed,) = sorting.workspace.press(setups=Setups([{"xs": [12]}, {"xs": [13]}], tags=["new"]))
    (delta,) = pressed.deltas
    assert sorting.workspace.status().scenarios == 4
    assert sorting.workspace.mint_from(delta.id[:10]).minted == (delta.scenario,)
    assert sorting.workspace.mint_from(delta.id).minted == ()
    shown = sorting.workspace.show(delta.scenario)
    assert (shown["setup"], shown["class"], shown["tags"]) == (
        {"xs": [13]},
        "contradiction",
        ["new"],
    )
    assert sorting.click().sha is None


def test_dry_run_mints_nothing_and_passing_mints_only_the_green(sorting):
    sorting.body(FAILS_ON_13)
    sorting.click()
    sorting.body(RIGHT)  # it is the head that is asked, not the working bundle
    setups = Setups([{"xs": [12]}, {"xs": [13]}])
    dry = sorting.workspace.mint(setups, dry_run=True)
    assert (dry.minted, len(dry.pressed.deltas), sorting.workspace.status().scenarios) == ((), 1, 4)
    minted = sorting.workspace.mint(setups, passing=True)
    assert [sorting.workspace.show(key)["setup"] for key in minted.minted] == [{"xs": [12]}]
    assert [item["setup"] for item in sorting.workspace.residue()] == [{"xs": [13]}]
    assert sorting.workspace.check().breaches == []


def test_press_makes_no_sha_and_no_grave(sorting):
    before = sorting.workspace.status()
    sorting.body(DEDUPLICATING)
    assert sorting.press().deltas
    after = sorting.workspace.status()
    assert (after.head, after.graves) == (before.head, 0)


def test_an_empty_set_is_refused(tmp_path):
    project = Project(tmp_path)
    project.run("init")
    with pytest.raises(Refusal, match="physics mint --setups"):
        project.click()
    assert project.stored() == set()


def test_a_population_is_settled_in_one_ledger_file(sorting):
    bodies = [f"def solve(given):\n    {line}\n" for line in (DEDUPLICATING, RIGHT + "  # new")]
    candidates = sorting.workspace.hatch_all(Change(files={"body/sorter.py": b}) for b in bodies)
    files = len(list((sorting.root / "ledger").iterdir()))
    bad, good = sorting.workspace.click(*(candidate.id for candidate in candidates))
    assert (bad.sha, good.grave) == (None, None)
    assert bad.grave and good.sha == sorting.workspace.status().head
    assert len(list((sorting.root / "ledger").iterdir())) == files + 1
    assert sorting.workspace.check().breaches == []


def test_a_later_candidate_must_hold_what_an_earlier_one_bore(sorting):
    more = ASCENDING + SAME_ITEMS + "- {id: list, says: A list., holds: 'out != 0'}"
    changes = [Change(files={"claims.yaml": more}), Change(files={"body/note.txt": "hi"})]
    first, second = sorting.workspace.click(*(c.id for c in sorting.workspace.hatch_all(changes)))
    assert first.sha and (second.sha, second.grave) == (None, None)
    assert "--kill list" in second.refused
    assert sorting.workspace.check().breaches == []


@pytest.mark.parametrize("prefix", ["a/bundle/", "a/", ""])
def test_a_patch_applies_to_the_parent_and_leaves_the_working_bundle(sorting, prefix):
    lines = [f"--- {prefix}body/sorter.py", f"+++ {prefix}body/sorter.py", "@@ -2,2 +2,2 @@"]
    lines += [" def solve(given):", f"-    {RIGHT}", f"+    {DEDUPLICATING}"]
    patch = sorting.write("change.diff", "\n".join(lines).encode())
    candidate = sorting.workspace.hatch(Change(patch=patch))
    assert citations(sorting.click(candidate.id)) == [("same-items", "contradiction")]
    assert sorting.workspace.status().working == "clicked"


def test_checkout_restores_a_grave_and_never_overwrites_unhatched_work(sorting, tmp_path):
    sorting.body(DEDUPLICATING)
    sorting.write("bundle/body/extra/notes.txt", "only in the grave")
    dead = sorting.click().pressed.candidate.id
    sorting.workspace.checkout("head")
    assert not (sorting.root / "bundle/body/extra").exists()
    sorting.body("return 'precious'")
    with pytest.raises(Refusal, match="never hatched"):
        sorting.workspace.checkout(dead)
    assert "precious" in (sorting.root / "bundle/body/sorter.py").read_text()
    copy = sorting.workspace.checkout(dead, to=tmp_path / "copy")
    assert sorting.workspace.hatch(Change(folder=copy)).id == dead


def test_the_organs_work_one_at_a_time(sorting):
    sorting.body(RIGHT + "  # again")
    candidate = sorting.workspace.hatch()
    trace = Trace((Event("act", "ring", {"times": 2}),), [1.5, None])
    with (
        Store(sorting.root) as stores,
        open_session(stores, evaluator_for=evaluator_for) as session,
    ):
        traces = Traces(stores)
        assert traces.find(store(trace, traces=traces)) == trace
        sha = click(candidate, session=session)
    assert sha == sorting.click().sha


def test_status_knows_when_the_working_bundle_is_not_up_to_the_record(sorting):
    def standing():
        status = sorting.workspace.status()
        return status.working, status.next

    sorting.mint(SETUPS[:1], tags=["empty"])
    assert standing() == ("behind", "physics click")
    assert sorting.workspace.click(change=Change(files={"body/note.txt": "new"}))[0].sha
    assert standing() == ("older", "physics checkout head")
    sorting.workspace.checkout("head")
    assert standing()[0] == "clicked"
    sorting.mint([{"xs": None}])
    assert sorting.click("head").grave
    assert standing()[0] == "buried"


def test_passing_freezes_nothing_that_would_bury_the_head(unclicked):
    unclicked.claims(ASCENDING + "  watches: {when: \"'xs' in setup and 'new' not in setup\"}")
    assert unclicked.click().sha
    minted = unclicked.workspace.mint(Setups([{"xs": [1]}, {"xs": [1], "new": 1}]), passing=True)
    assert (len(minted.minted), len(minted.residue)) == (1, 1)
    unclicked.write("bundle/derive/worlds.py", "def same(setup, random): return setup")
    with pytest.raises(Refusal, match="only after a click"):
        unclicked.workspace.mint(Setups([{"xs": [2]}], world="worlds.same"), passing=True)
    assert unclicked.click().sha
