"""A suite's run for the record is isolated, limited and free of secrets, however it ends."""

import re
import threading
import time
from contextlib import suppress

import psutil
import pytest
from adopted import CODE, FILE
from gates import Shop

from physics import PhysicsError
from physics.core.bundle import Needs
from physics.core.options import Options
from physics.core.trace import End, Ending, Event, Trace
from physics.execution.announcements import Announcements, without_announcements
from physics.execution.executor import Executor
from physics.execution.processes import start_process
from physics.execution.protocol import Reply
from physics.project.runs.suite_run import SuiteRun
from physics.runners.requests import Machine

MARKING = """
import os, pathlib
MARK = pathlib.Path(os.environ["XDG_CACHE_HOME"], "mark")
WAS_THERE = MARK.exists()
MARK.touch()

def test_nothing_ran_here_before():
    assert add(1, 1) == 2 and not WAS_THERE
"""


def answer_with(trace, monkeypatch):
    monkeypatch.setattr(Executor, "run", lambda *_: Reply([trace.encode()]))


def test_a_run_that_does_not_finish_hides_secrets_in_its_whole_trace(shop, monkeypatch):
    shop.write("tests/.env", "TOKEN=madeupvalue12345\n")
    quoting = Event("utterance", value="TOKEN=madeupvalue12345")
    answer_with(Trace((quoting,), None, Ending(End.EXITED, "with status 1")), monkeypatch)
    assert shop.press().deltas
    assert shop.holds("[from tests/.env]") and not shop.holds("madeupvalue12345")


@pytest.mark.parametrize(("size_mb", "cites"), [(0.5, "completes"), (1.5, "budgets")])
def test_a_run_that_does_not_finish_is_held_to_the_size_limit(shop, monkeypatch, size_mb, cites):
    settings = shop.root / "physics-workspace/bundle.yaml"
    settings.write_text(re.sub(r"trace_mb: \d+", "trace_mb: 1", settings.read_text()))
    assert "trace_mb: 1" in settings.read_text()
    answer_with(Trace(out="x" * int(size_mb * 2**20), ending=Ending(End.EXITED, "")), monkeypatch)
    assert [delta.cites for delta in shop.press(cache=False).deltas] == [cites]


def test_listing_the_tests_leaves_nothing_for_the_run(calc):
    calc.append(FILE, MARKING)
    joined = calc.click(cache=False).pressed.tests.joined
    assert f"{FILE}::test_nothing_ran_here_before" in joined


def test_ctrl_c_keeps_the_run_that_had_ended_and_progress_is_told(keeping, monkeypatch):
    execute, ended = SuiteRun.execute, threading.Event()

    def interrupted_in_the_second(run):
        if run.contacts.number == 2:
            ended.wait(60)
            raise KeyboardInterrupt
        execute(run)
        ended.set()

    keeping.edit(CODE, "a + b", "b + a")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SuiteRun, "execute", interrupted_in_the_second)
        keeping.click(cache=False, jobs=2)
    told = []
    assert keeping.press(progress=lambda *counts: told.append(counts)).cached == 1
    assert told[-1] == (1, 1)


def test_nothing_writes_to_a_processs_output_once_it_has_been_waited_for(tmp_path):
    script = "echo first; (while :; do echo more; sleep 0.01; done) & echo $! > pid"
    with start_process(["sh", "-c", script], tmp_path) as process:
        assert process.wait("the script") == 0
        with suppress(psutil.NoSuchProcess):
            left = psutil.Process(int((tmp_path / "pid").read_text()))
            deadline = time.monotonic() + 10
            while left.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
        assert process.output().startswith(b"first\n")


def test_a_password_in_a_variables_url_stays_off_the_record(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_URL", "postgres://shop:madeup9@db/shop")
    shop = Shop.new(tmp_path / "shop").adopted(env=["SHOP_URL"])
    test = "import os\ndef test_url():\n    raise ValueError(os.environ['SHOP_URL'])\n"
    shop.write("tests/test_url.py", test)
    (delta,) = shop.click().pressed.deltas
    assert "postgres://shop:[secret SHOP_URL]@db/shop" in delta.detail
    assert not shop.holds("madeup9")


def test_the_first_failure_is_announced_without_its_secret(monkeypatch):
    monkeypatch.setenv("LOGIN", "madeupvalue99")
    told = []
    announcements = Announcements(Options(failing=lambda *failure: told.append(failure)), {"t"})
    announcements.hide_secrets_of(Needs(secrets=["LOGIN"]))
    announcements.read_line(b'failed ["t","AssertionError: madeupvalue99"]')
    assert told == [("t", "AssertionError: [secret LOGIN]")]


def test_announcements_are_left_out_of_what_a_worker_printed():
    printed = 'running a\nhello\nfailed ["a","why"]\nstill running \n'
    assert without_announcements(printed) == "hello\nstill running \n"


@pytest.mark.slow
def test_a_worker_that_crashes_says_where(tmp_path, monkeypatch):
    shop = Shop.new(tmp_path)
    monkeypatch.setattr(Machine, "to_json", lambda machine: {})
    with pytest.raises(PhysicsError, match=r"(?s)Traceback.*requests\.py.*KeyError"):
        shop.adopt()
