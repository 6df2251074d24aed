"""Same bytes twice; overruns tried again; and what the cache may and may not serve."""

import shutil

import pytest
from environments import ANY_OUT, Venv
from project import RIGHT, Project, citations

from physics import Workspace

UNSTABLE = {("completes", "unstable")}


def with_scenarios(root, count):
    project = Project(root)
    project.settings()
    project.claims(ANY_OUT)
    project.body("return 0")
    Workspace.init(root)
    project.mint([{"n": number} for number in range(count)])
    return project


@pytest.mark.slow
@pytest.mark.parametrize(("count", "jobs"), [(1, 1), (1, 4), (2, 2), (3, 8), (70, 3)])
def test_a_body_that_counts_its_calls_is_unstable(tmp_path, count, jobs):
    project = with_scenarios(tmp_path, count)
    project.body("calls.append(1)\nreturn len(calls)", before="calls = []")
    assert set(citations(project.click(jobs=jobs))) == UNSTABLE


def test_state_is_found_when_contacts_are_slow_enough_to_spread_out(tmp_path):
    project = with_scenarios(tmp_path, 3)
    code = "time.sleep(0.15)\ncalls.append(1)\nreturn len(calls) > 1"
    project.body(code, before="import time\ncalls = []")
    assert set(citations(project.click(jobs=4))) == UNSTABLE


@pytest.mark.slow
@pytest.mark.parametrize("chance", ["random.random()", "os.getpid()", "time.time_ns()"])
def test_a_body_once_seen_unstable_stays_so(tmp_path, chance):
    project = with_scenarios(tmp_path, 1)
    project.body(f"return {chance}", before="import os, random, time")
    assert set(citations(project.click())) == UNSTABLE
    assert set(citations(project.press(cache=False))) == UNSTABLE  # which runs it only once
    assert project.click(message="again").sha is None


def test_the_order_of_a_set_is_not_chance(tmp_path):
    project = with_scenarios(tmp_path, 2)
    project.body("return list({str(number) for number in range(50)})")
    assert project.click().sha


SLOW_ONCE = """
    import os, pathlib, time
    def slow_once():
        mark = pathlib.Path(os.environ["XDG_CACHE_HOME"], "met")
        if not mark.exists():
            mark.touch()
            time.sleep(600)
"""


@pytest.mark.slow
def test_an_overrun_that_does_not_recur_does_not_count(unclicked):
    unclicked.settings("budgets: {wall_s: 1.5}")
    unclicked.body(f"slow_once()\n{RIGHT}", before=SLOW_ONCE)
    pressed = unclicked.press()
    assert pressed.is_settled and not pressed.deltas


@pytest.mark.slow
def test_a_slow_load_counts_only_if_it_recurs(unclicked):
    unclicked.settings("budgets: {load_s: 1.5}")
    unclicked.body(RIGHT, before=SLOW_ONCE + "    slow_once()")
    pressed = unclicked.press()
    assert pressed.is_settled and not pressed.deltas
    unclicked.body(RIGHT, before="import time; time.sleep(600)")
    assert citations(unclicked.press()) == [("budgets", "unloaded")]


@pytest.mark.slow
def test_an_overrun_is_not_cached(unclicked):
    unclicked.settings("budgets: {cpu_s: 0.1}")
    unclicked.body(f"while not given['xs']: pass\n{RIGHT}")
    first, again = unclicked.press(), unclicked.press()
    assert ("budgets", "overran") in citations(again)
    assert (first.cached, again.cached, again.contacts) == (0, 3, 4)


@pytest.mark.slow
def test_the_cache_key_is_everything_that_ran(unclicked, monkeypatch):
    needs = "needs: {env: [FLAVOUR], reads: [data]}"
    unclicked.settings(needs)
    unclicked.write("data/table.txt", "one")
    changes = [
        lambda: None,
        lambda: unclicked.write("bundle/body/notes.txt", "anything"),
        lambda: unclicked.settings(f"{needs}\nbudgets: {{cpu_s: 5}}"),
        lambda: monkeypatch.setenv("FLAVOUR", "mint"),
        lambda: unclicked.write("data/table.txt", "two"),
    ]
    for change in changes:
        change()
        assert unclicked.press().cached == 0
    unclicked.claims(ANY_OUT)
    monkeypatch.setenv("UNDECLARED", "anything")
    assert unclicked.press().cached == 4


@pytest.mark.slow
@pytest.mark.parametrize("install", ["hook", "flat", "src", "links"])
def test_breaking_an_editable_helper_gives_no_stale_result(unclicked, install):
    """The workspace is the project's root, and the environment is inside it."""
    root, venv = unclicked.root, Venv.layered(unclicked.root / ".venv")
    helper = unclicked.write(f"{'src/' * (install == 'src')}aid/__init__.py", "order = sorted\n")
    if install == "hook":
        venv.install_by_hook("aid", helper.parent)
    elif install == "links":
        (root / "build/aid").mkdir(parents=True)
        (root / "build/aid/__init__.py").symlink_to(helper)
        venv.install_by_path(root / "build")
    else:
        venv.install_by_path(helper.parents[1])
    unclicked.body('return aid.order(given["xs"])', before="import aid")
    unclicked.write("bundle/derive/reference.py", "import aid\nordered = sorted\n")
    unclicked.claims(
        "- {id: same, says: As derived., holds: 'out == reference.ordered(given[\"xs\"])'}"
    )
    assert venv.json(unclicked, "click")["sha"]
    assert venv.json(unclicked, "press")["cached"] == 4
    helper.write_text("order = list  \n")
    broken = venv.json(unclicked, "press", exit=1)
    assert (broken["cached"], broken["delta_count"]) == (0, 2)


def test_a_scenario_minted_alone_meets_the_state_that_others_leave(sorting):
    sorting.body(
        'return memo.setdefault(len(given["xs"]), sorted(given["xs"]))', before="memo = {}"
    )
    assert sorting.click().sha
    sorting.mint([{"xs": [9, 8, 7]}])
    assert citations(sorting.click()) == [("completes", "unstable")]


def test_pressing_afresh_until_lucky_is_seen(sorting):
    sorting.write("bundle/names.yaml", "values: [luck]")
    sorting.body(
        f"emit.value('luck', os.urandom(8).hex())\n{RIGHT}",
        before="import os\nfrom physics import emit",
    )
    assert not sorting.press().deltas
    assert set(citations(sorting.press(cache=False))) == {("completes", "unstable")}


CHILD = "subprocess.check_output([sys.executable, '-c', 'import aid; print(aid.order([2, 1]))'])"
USES = {
    "an import": 'import aid\nreturn aid.order(given["xs"])',
    "a child": f'import subprocess, sys\nreturn sorted(given["xs"], reverse=b"[2" in {CHILD})',
}


@pytest.mark.slow
@pytest.mark.parametrize("use", USES)
def test_a_hand_edit_inside_an_installed_package_is_pressed_afresh(unclicked, tmp_path, use):
    venv = Venv.layered(tmp_path / "venv")
    unclicked.write(venv.site / "aid/__init__.py", "from aid.deep.how import order\n")
    deep = unclicked.write(venv.site / "aid/deep/how.py", "order = sorted\n")
    unused = unclicked.write(venv.site / "unused/__init__.py", "")
    unclicked.body(USES[use])
    assert venv.json(unclicked, "press")["cached"] == 0
    if use == "an import":
        unused.write_text("# An edit that no worker can have read\n")
    shutil.rmtree(unclicked.root / ".physics")
    assert venv.json(unclicked, "press")["cached"] == 4
    deep.write_text("order = list\n")
    for flags in (["--no-cache"], []) if use == "a child" else ([],):
        broken = venv.json(unclicked, "press", *flags, exit=1)
        assert {delta["cites"] for delta in broken["deltas"]} == {"ascending"}


@pytest.mark.slow
def test_a_hand_edit_of_what_a_claim_imports_is_evaluated_afresh(unclicked, tmp_path):
    venv = Venv.layered(tmp_path / "venv")
    helper = unclicked.write(venv.site / "aid/__init__.py", "order = sorted\n")
    unclicked.write("bundle/derive/reference.py", "from aid import order\n")
    claim = "id: same, says: As derived., holds: out == expected"
    unclicked.claims(f"- {{{claim}, expects: 'reference.order(given[\"xs\"])'}}")
    assert not venv.json(unclicked, "press")["deltas"]
    helper.write_text("order = list\n")
    assert venv.json(unclicked, "press", exit=1)["delta_count"] == 2
