"""The floor does no work twice, and treats every candidate fairly."""

import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest
from project import ASCENDING, DEDUPLICATING, PHYSICS, RIGHT, SAME_ITEMS, citations

from physics import Change, Options
from physics.engine import schedule
from physics.execution.pool import Pool

MANY = [{"xs": [n, n % 7, 3]} for n in range(10, 1510)]


@pytest.fixture
def work(monkeypatch):
    """How many lines the workers of each role have answered, probes apart."""
    answered, ask = Counter(), Pool.run_batch

    def counting(pool, spec, lines, limits):
        reply = ask(pool, spec, lines, limits)
        answered["probe" if lines[0].startswith(b"probe") else spec.role] += len(reply.answers)
        return reply

    monkeypatch.setattr(Pool, "run_batch", counting)
    return answered


def population(project, *codes):
    changes = (Change(files={"body/sorter.py": f"def solve(given):\n    {c}\n"}) for c in codes)
    return [candidate.id for candidate in project.workspace.hatch_all(changes)]


def test_with_nothing_changed_no_process_starts_and_nothing_is_stored(sorting, monkeypatch):
    first = sorting.press(cache=False)
    stored = sorting.stored()
    monkeypatch.setattr(subprocess, "Popen", None)
    again = sorting.press()
    assert (again.contacts, again.cached, again.cpu_s) == (4, 4, first.cpu_s)
    assert sorting.stored() == stored


def test_a_red_press_is_cached_with_what_it_printed(sorting, work):
    sorting.body(f"print('thinking')\n{DEDUPLICATING}")
    first = sorting.press()
    work.clear()
    assert sorting.press().deltas == first.deltas
    assert first.deltas[0].printed == "thinking\n"
    assert not work


def test_after_one_new_scenario_only_that_contact_runs(sorting, work):
    sorting.press()
    sorting.mint([{"xs": [0, 0]}])
    work.clear()
    pressed = sorting.press()
    assert (pressed.contacts, pressed.cached, work["body"], work["claims"]) == (5, 4, 1, 1)
    assert sorting.click().sha
    assert 3 <= work["body"] <= 3 + 4  # the second run warms up on quick old ones


def test_after_a_change_of_claims_no_body_runs(sorting, work):
    sorting.press()
    sorting.claims(ASCENDING, SAME_ITEMS, "- {id: short, says: Short., holds: len(out) < 4}")
    work.clear()
    assert citations(sorting.press()) == [("short", "contradiction")]
    assert (work["body"], work["claims"]) == (0, 4)


def test_no_cache_runs_everything(sorting, work):
    assert sorting.click(cache=False).pressed.cached == 0
    assert (work["body"], work["claims"]) == (2 * 4 + 1, 4)


@pytest.mark.slow
def test_a_population_shares_fixtures_expectations_and_equal_traces(unclicked, work):
    unclicked.write("bundle/derive/worlds.py", "def up(setup, _): return {'xs': [setup['n'], 1]}")
    unclicked.claims(
        "- {id: it, says: Hm., expects: \"sorted(given['xs'])\", holds: out == expected}"
    )
    unclicked.mint([{"n": n} for n in range(96)], world="worlds.up")
    assert unclicked.click().sha
    candidates = population(unclicked, *(f"{RIGHT}  # {n}" for n in range(5)), DEDUPLICATING)
    work.clear()
    results = unclicked.workspace.press(*candidates, options=Options(jobs=3, cache=False))
    assert [len(pressed.deltas) for pressed in results] == [0, 0, 0, 0, 0, 2]
    # 96 worlds and 100 expectations; 102 distinct traces, for the built-in claims and for ours.
    assert (work["body"], work["world"] + work["expects"], work["claims"]) == (600, 196, 2 * 102)
    work.clear()
    assert not unclicked.press(*population(unclicked, f"{RIGHT}  # later")).deltas
    assert work == {"body": 100}


def test_equal_behaviour_costs_almost_no_space(sorting):
    def size():
        return sum((sorting.root / path).stat().st_size for path in sorting.stored())

    sorting.mint(MANY)
    assert sorting.click().sha
    before = size()
    sorting.body(RIGHT + "  # the same")
    assert sorting.click().sha
    assert size() - before < 5000 < before / 20


@pytest.mark.slow
def test_results_do_not_depend_on_jobs(sorting):
    sorting.mint(MANY)
    sorting.body(DEDUPLICATING)
    results = [sorting.press(jobs=jobs, cache=False) for jobs in (1, 2, 5)]
    assert len(results[0].deltas) > 200
    assert results[0].deltas == results[1].deltas == results[2].deltas
    assert len({entry["table"] for entry in sorting.workspace.log(kinds=["contact"], limit=3)}) == 1


@pytest.mark.slow
def test_recent_killers_run_first_so_fail_fast_stops_early(sorting):
    minted = sorting.mint(MANY).minted
    last = sorting.workspace.show(max(minted))["setup"]
    sorting.body(f"return [] if given == {last} else sorted(given['xs'])")
    assert sorting.click(fail_fast=True, jobs=1).pressed.contacts == 1504
    sorting.body(f"return [0] if given == {last} else sorted(given['xs'])")
    clicked = sorting.click(fail_fast=True, jobs=1)
    assert clicked.grave and clicked.pressed.contacts <= 32
    assert clicked.pressed.unpressed == 1504 - clicked.pressed.contacts
    sorting.body(RIGHT)
    assert sorting.click(fail_fast=True).pressed.contacts == 1504


@pytest.mark.slow
def test_an_honest_result_is_recorded_before_a_spinner_is_tried_again(unclicked):
    unclicked.settings("budgets: {cpu_s: 0.2}")
    unclicked.click()
    spinner, honest = population(unclicked, "while True: pass", RIGHT + "  # honest")
    arrivals = []

    def note(pressed):
        graves = unclicked.workspace.log(kinds=["delta"])
        arrivals.append((pressed.candidate.id, citations(pressed), len(graves)))

    unclicked.workspace.press(spinner, honest, options=Options(jobs=1), each=note)
    assert arrivals == [(honest, [], 0), (spinner, [("budgets", "overran")], 1)]


def test_measured_time_tells_bodies_apart_and_is_in_no_identity(sorting):
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    sorting.body(RIGHT, before=burn)
    loads = sorting.press()
    sorting.body(f"{burn}\n{RIGHT}")
    works = sorting.press()
    assert loads.cpu_s < 0.1 < loads.load_s
    assert works.load_s < 0.1 < works.cpu_s
    logged = sorting.workspace.log(kinds=["contact"], limit=2)
    assert [entry["cpu_s"] for entry in logged] == [works.cpu_s, loads.cpu_s]
    assert logged[0]["table"] == logged[1]["table"]


@pytest.mark.slow
@pytest.mark.parametrize("variant", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_press_keeps_the_contacts_that_it_finished(sorting, variant):
    scenarios = sorted(sorting.mint(MANY[:50]).minted)
    slow = sorting.workspace.show(scenarios[25])["setup"]
    sorting.body(f"if given == {slow}: os.system('sleep 2')\n{RIGHT}", before="import os")
    command = [PHYSICS, "-C", sorting.root, "press", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not is_sleeping(process):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(variant)
        assert process.wait() == 130
    (entry,) = sorting.workspace.log(kinds=["contact"], limit=1)
    assert 25 <= entry["contacts"] < 54
    assert sorting.press(fail_fast=True).cached == entry["contacts"]
    assert sorting.workspace.check().breaches == []


def is_sleeping(process):
    with suppress(psutil.NoSuchProcess):
        return "sleep" in [child.name() for child in psutil.Process(process.pid).children(True)]


def test_a_claim_that_one_candidate_takes_down_still_judges_the_next(unclicked):
    fragile = "- {id: fragile, says: Hm., holds: \"out != [0] or __import__('os')._exit(1)\"}"
    unclicked.claims(ASCENDING, fragile)
    unclicked.click()
    candidates = population(unclicked, "return [0]", RIGHT + "  # honest")
    deadly, honest = unclicked.workspace.click(*candidates, options=Options(jobs=1))
    assert citations(deadly) == [("fragile", "claim-failed")]
    assert honest.sha


@pytest.mark.slow
def test_a_long_press_is_recorded_as_it_goes(sorting, monkeypatch):
    def die(done, expected):
        if 300 < done < expected:
            raise SystemExit  # like SIGKILL, this commits nothing more

    sorting.mint(MANY)
    sorting.body(RIGHT + "  # new")
    monkeypatch.setattr(schedule, "EVERY_S", 0)
    with pytest.raises(SystemExit):
        sorting.click(progress=die)
    assert sorting.workspace.check().breaches == []
    clicked = sorting.click()
    assert clicked.sha and clicked.pressed.cached > 300
    assert sorting.workspace.check(current=True).breaches == []
