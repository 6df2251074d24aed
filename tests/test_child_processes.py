"""A test that starts a process is run again for what that process used, and for nothing else."""

import shutil

import pytest
from adopted import Calc

pytestmark = pytest.mark.slow

NAMES = "killed", "served", "isolated", "forked", "idle"
TESTS = r"""
    import subprocess
    import sys
    from pathlib import Path

    import pytest
    import words

    SERVE = "import sys, words\nfor name in sys.stdin: print(eval(name), flush=True)"

    def start(*options, code=SERVE):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return subprocess.Popen([sys.executable, *options, "-c", code], **pipes)

    def ask(child, what):
        print(what, file=child.stdin, flush=True)
        return child.stdout.readline().strip()

    def ask_and_kill(child, what):
        with child:
            answer = ask(child, what)
            child.kill()
        return answer

    @pytest.fixture(scope="class")
    def server():
        with start() as child:
            assert ask(child, "1") == "1"
            yield child

    class TestServer:
        def test_first(self, server):
            assert ask(server, "words.served()")

        def test_served(self, server):
            assert ask(server, "words.served()") == "served"

        def test_last(self, server):
            assert ask(server, "words.served()")

    def test_forked(tmp_path):
        assert words.forked() == "forked"

    def test_last_words():
        said = subprocess.check_output([sys.executable, "-c", "import parting"])
        assert said == b"bye"

    def test_killed():
        assert ask_and_kill(start(), "words.killed()") == "killed"

    def test_isolated():
        child = start("-I", code="import sys; sys.path.append('.')\n" + SERVE)
        assert ask_and_kill(child, "words.isolated()") == "isolated"

    def test_a_child_meets_a_module_as_the_test_left_it():
        file = Path("rewritten.py")
        before = file.read_text()
        file.write_text("N = 22")
        try:
            assert ask_and_kill(start(), "__import__('rewritten').N") == "22"
        finally:
            file.write_text(before)

    def test_a_child_starts_as_it_would():
        found = "[m for m in ('ast', 'hashlib') if m in sys.modules]"
        assert ask_and_kill(start(), found) == "[]"
"""
PARTING = """
    import os

    class Parting:
        def __del__(self, write=os.write):
            write(1, b"bye")

    PARTING = Parting()
"""
FORKING = """
    import os

    import pytest
    from _pytest.runner import runtestprotocol

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(item, nextitem):
        if item.name != "test_forked":
            return None
        if not (child := os.fork()):
            os._exit(any(report.failed for report in runtestprotocol(item, log=False)))
        outcome = "failed" if os.waitpid(child, 0)[1] else "passed"
        report = pytest.TestReport(item.nodeid, item.location, {}, outcome, None, "call")
        item.ihook.pytest_runtest_logreport(report=report)
        item.session._setupstate.teardown_exact(nextitem)
        return True
"""


@pytest.fixture(scope="module")
def _adopted(tmp_path_factory):
    """Return the folder of an adopted project whose tests start processes in several ways."""
    project = Calc(tmp_path_factory.mktemp("children"))
    project.write("pytest.ini", "[pytest]\naddopts = --disable-plugin-autoload\n")
    project.write("words.py", "".join(f"def {name}():\n    return '{name}'\n" for name in NAMES))
    project.write("rewritten.py", "N = 1\n")
    project.write("parting.py", PARTING)
    project.write("conftest.py", FORKING)
    project.write("test_children.py", TESTS)
    pressed = project.adopt().clicked.pressed
    assert (len(pressed.tests.joined), pressed.notes) == (9, ())
    project.commit()
    return project.root


@pytest.fixture
def project(_adopted, tmp_path):
    """Return a fresh copy of the adopted project."""
    return Calc(shutil.copytree(_adopted, tmp_path / "children"))


@pytest.mark.parametrize("name", NAMES[:4])
def test_what_a_child_ran_is_not_missed(project, name):
    project.edit("words.py", f"'{name}'", "'other'")
    assert [delta.cites.rpartition("::")[2] for delta in project.click().pressed.deltas] == [
        f"test_{name}"
    ]


def test_what_runs_as_a_child_shuts_down_is_not_missed(project):
    project.edit("parting.py", "bye", "so long")
    (delta,) = project.click().pressed.deltas
    assert delta.cites.endswith("::test_last_words")


def test_only_a_child_that_does_not_say_what_it_ran_counts_as_using_all_of_a_module(project):
    project.edit("words.py", "'idle'", "'other'")
    clicked = project.click()
    assert clicked.sha and clicked.pressed.tests_run == 1
