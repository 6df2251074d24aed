"""A standby makes a click quicker, and changes nothing else."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from adopted import CODE, FILE
from project import PHYSICS

from physics.cli.handover import KEY_BYTES, keys_file, split_keys

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")]

FAILING = """
def test_shows_its_process():
    import os
    assert not f"launcher {os.getppid()}"
"""


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Watched:
    """A project whose standbys are told apart from other tests' by a variable."""

    def __init__(self, project):
        self.project = project
        self.variables = os.environ | {"PHYSICS_STANDBY": "on", "MARK": str(project.root)}
        self.edits = 0

    def standbys(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if "stand_by" in " ".join(process.cmdline()):
                    found += [process] * (process.environ().get("MARK") == str(self.project.root))
        return found

    def ready(self):
        """Wait for the one standby to have its workers, and return it and their launchers."""

        def launchers():
            with suppress(psutil.Error, ValueError):
                (standby,) = self.standbys()
                found = [p for p in standby.children(True) if "launch.py" in " ".join(p.cmdline())]
                return len(found) == 2 and (standby, found)

        return until(launchers)

    def start(self, *words, wrapper=(), **variables):
        self.edits += 1
        with (self.project.root / CODE).open("a") as file:
            file.write(f"EDIT = {self.edits}\n")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = [*wrapper, PHYSICS, *words]
        variables = self.variables | variables
        return subprocess.Popen(command, cwd=self.project.root, env=variables, **pipes)

    def run(self, *words, **options):
        """Return a command's exit code and output, and whether its own process ran the tests."""
        with self.start(*words, **options) as process:
            is_cold = False
            while process.poll() is None:
                with suppress(psutil.Error):
                    is_cold |= bool(psutil.Process(process.pid).children())
                time.sleep(0.02)
            return process.returncode, process.stdout.read(), is_cold

    def add_test(self, text):
        with (self.project.root / FILE).open("a") as file:
            file.write(text)


@pytest.fixture
def watched(keeping):
    watched = Watched(keeping)
    code, _, is_cold = watched.run("click")
    assert (code, is_cold) == (0, True)
    yield watched
    Path(keys_file(str(keeping.root))).unlink(missing_ok=True)
    until(lambda: not watched.standbys())


def test_a_standby_runs_one_command_in_its_waiting_workers_and_leaves_the_next(watched):
    first, launchers = watched.ready()
    watched.add_test(FAILING)
    code, output, is_cold = watched.run("click", PHYSICS_SEAT="another")
    assert (code, is_cold) == (1, False)
    assert any(f"launcher {launcher.pid}" in output for launcher in launchers)
    assert watched.ready()[0] != first and not any(one.is_running() for one in launchers)
    assert "another" in watched.project.run("log", "--json").stdout


def test_a_waiting_worker_is_not_used_with_other_needs(watched):
    _, launchers = watched.ready()
    watched.add_test(FAILING)
    settings = watched.project.root / "physics-workspace/bundle.yaml"
    settings.write_text(settings.read_text().replace("env: []", "env: [MARK]"))
    code, output, is_cold = watched.run("press")
    assert (code, is_cold) == (1, False) and "launcher " in output
    assert not any(f"launcher {launcher.pid}" in output for launcher in launchers)


@pytest.mark.long
@pytest.mark.parametrize("victim", ["standby", "fork server", "worker", "launcher"])
def test_any_of_its_processes_may_be_killed(watched, victim):
    standby, (launcher, _) = watched.ready()
    victims = {"standby": standby, "launcher": launcher, "worker": launcher.parent()}
    victims.get(victim, standby.children()[0]).kill()
    code, output, _ = watched.run("click")
    assert code == 0 and "5 tests passed" in output


@pytest.mark.long
@pytest.mark.parametrize(
    "other", [{"wrapper": ["setpriv", "--no-new-privs"]}, {"PYTHONWARNINGS": "ignore"}]
)
def test_a_caller_with_other_powers_or_another_python_runs_its_own_command(watched, other):
    watched.ready()
    code, _, is_cold = watched.run("click", **other)
    assert (code, is_cold) == (0, True)


def test_a_caller_without_the_key_is_sent_away(watched):
    standby, _ = watched.ready()
    file = Path(keys_file(str(watched.project.root)))
    assert file.stat().st_mode & 0o077 == 0
    with socket.socket(socket.AF_UNIX) as caller:
        caller.connect(split_keys(file.read_bytes())[0])
        caller.recv(KEY_BYTES)
        socket.send_fds(caller, [b"0" * KEY_BYTES + (100).to_bytes(8)], [1, 2])
        caller.settimeout(1)  # A rightful caller would be given longer for its command.
        assert caller.recv(1) == b""
    assert watched.ready()[0] == standby


@pytest.mark.long
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_command_ends_with_its_caller(watched, number):
    standby, launchers = watched.ready()
    watched.add_test("def test_waits():\n    import time\n    time.sleep(600)\n")
    with watched.start("click") as caller:
        until(lambda: any(launcher.children() for launcher in launchers))
        caller.send_signal(number)
        assert caller.wait() == (130 if number == signal.SIGINT else -number)
    psutil.wait_procs(launchers, 30)
    assert not any(one.is_running() for one in launchers)
    until(lambda: standby not in watched.standbys())


@pytest.mark.parametrize(("words", "variables"), [(["click"], {"CI": "1"}), (["check"], {})])
def test_ci_and_check_leave_none(keeping, words, variables):
    watched = Watched(keeping)
    if variables:
        del watched.variables["PHYSICS_STANDBY"]
    watched.run(*words, *(() if variables else ["--replay"]), **variables)
    assert not watched.standbys() and not os.path.exists(keys_file(str(keeping.root)))
