"""However a command or a worker ends, nothing is left behind and nothing false is recorded."""

import json
import os
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
from environments import ANY_OUT, wait_until
from project import PHYSICS, RIGHT

UNTIDY = """
    import os, subprocess, time
    def litter():
        for alone in (False, True):
            subprocess.Popen(["sleep", "200"], start_new_session=alone)
        subprocess.run("sleep 200 &", shell=True, start_new_session=True)
        os.makedirs("locked/in", exist_ok=True)
        os.chmod("locked", 0)
    litter()
"""


class Command:
    """A running command, with a temporary folder by which all of its workers can be told."""

    def __init__(self, project, *arguments):
        self.temporary = project.root.with_name("temporary")
        self.temporary.mkdir()
        self.process = subprocess.Popen(
            [PHYSICS, "-C", project.root, *arguments, "--json"],
            env={**os.environ, "TMPDIR": str(self.temporary)},
            stdout=subprocess.PIPE,
        )

    def descendants(self):
        """Found by their arguments and folders, since an orphan has no way back to the command."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if str(self.temporary) in " ".join([*process.cmdline(), process.cwd()]):
                    found.append(process)
        return found

    def worker(self):
        """The body's worker, once it has started its three sleepers."""
        with suppress(psutil.Error):
            sleepers = [each for each in self.descendants() if each.name() == "sleep"]
            if len(sleepers) == 3:
                return max((each.parent() for each in sleepers), key=lambda p: len(p.parents()))
        return None

    def is_tidy(self):
        return not self.descendants() and not any(self.temporary.iterdir())

    def result(self):
        output = self.process.communicate(timeout=120)[0]
        return self.process.returncode, json.loads(output)


def test_a_finished_command_leaves_nothing(sorting):
    sorting.body(RIGHT, before=UNTIDY)
    command = Command(sorting, "click")
    assert command.result()[1]["sha"]
    assert command.is_tidy()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "variant"),
    [
        ("click", "SIGINT"),
        ("click", "SIGTERM"),
        ("click", "SIGKILL"),
        ("check --replay", "SIGKILL"),
    ],
)
def test_a_command_that_is_ended_leaves_nothing(sorting, arguments, variant):
    sorting.body("time.sleep(200)", before=UNTIDY)
    command = Command(sorting, *arguments.split(), "-j1")
    wait_until(command.worker)
    assert not command.is_tidy()
    command.process.send_signal(signal.Signals[variant])
    command.process.communicate(timeout=120)
    assert wait_until(command.is_tidy)
    assert sorting.workspace.graveyard() == []


def test_nothing_is_left_when_every_process_is_told_to_end(sorting):
    sorting.body("time.sleep(200)", before=UNTIDY)
    command = Command(sorting, "click", "-j1")
    worker = wait_until(command.worker)
    supervisor, fork_server = worker.parents()[:2]
    for process in (fork_server, supervisor, command.process):
        process.terminate()
    command.process.kill()
    command.process.communicate(timeout=120)
    assert wait_until(command.is_tidy)


@pytest.mark.slow
def test_workers_killed_from_outside_decide_nothing(sorting):
    sorting.body("time.sleep(200)", before=UNTIDY)
    command = Command(sorting, "click", "-j1")

    def killed_to_the_end():
        if worker := command.worker():
            with suppress(psutil.Error):
                worker.kill()
        return command.process.poll() is not None

    wait_until(killed_to_the_end)
    code, result = command.result()
    assert (code, result["sha"], result["grave"], result["deltas"]) == (3, None, None, [])
    assert result["unknown"] == 4 and command.is_tidy()
    assert sorting.workspace.log(kinds=["contact"])[0]["unknown"] == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("whom", "variant"), [("worker", "SIGKILL"), ("worker", "SIGTERM"), ("supervisor", "SIGKILL")]
)
def test_a_worker_that_is_lost_once_is_replaced(sorting, whom, variant):
    code = f"""
        mark = os.environ["XDG_CACHE_HOME"] + "/met"
        if not os.path.exists(mark):
            os.mkdir(mark)
            litter()
            time.sleep(200)
        {RIGHT}
    """
    sorting.body(code, before=UNTIDY.removesuffix("    litter()\n"))
    command = Command(sorting, "press", "-j1")
    worker = wait_until(command.worker)
    (worker if whom == "worker" else worker.parent()).send_signal(signal.Signals[variant])
    code, result = command.result()
    assert (code, result["contacts"], result["unknown"]) == (0, 4, 0)
    assert command.is_tidy()


def test_a_full_disk_is_unknown_and_is_not_cached(sorting):
    sorting.body("raise OSError(errno.ENOSPC, 'No space left on device')", before="import errno")
    for _ in range(2):
        clicked = sorting.click()
        assert (clicked.sha, clicked.grave) == (None, None)
        assert (clicked.pressed.unknown, clicked.pressed.cached) == (4, 0)


@pytest.mark.slow
def test_processes_that_short_contacts_leave_do_not_pile_up(unclicked):
    unclicked.claims(ANY_OUT)
    unclicked.mint([{"xs": [number, 0]} for number in range(250)])
    code = """
        left.append(subprocess.Popen(["sleep", "200"]))
        time.sleep(0.01)
        assert len(left) < 200
        return 0
    """
    unclicked.body(code, before="import subprocess, time\nleft = []")
    pressed = unclicked.press(jobs=1)
    assert pressed.is_settled and not pressed.deltas
