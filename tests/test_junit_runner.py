"""Any command that writes JUnit XML, and the reports that must never be green."""

import shutil
from textwrap import dedent

import pytest
from project import Project

from physics import Review, Workspace

SUITE = """
    mkdir -p out
    [ "$(sh greet.sh)" = hello ] || failure='<failure message="it is rude"/>'
    cat > out/report.xml <<END
    <testsuites><testsuite name="greetings">
      <testcase classname="tests.suite" name="greets">$failure</testcase>
      <testcase classname="tests.suite" name="waves"><skipped/></testcase>
    </testsuite></testsuites>
    END
"""
GREEN = '<testsuite><testcase classname="tests.suite" name="greets"/></testsuite>'


@pytest.fixture(scope="module")
def _once(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("junit"))
    project.write("greet.sh", "echo hello")
    project.write("run.sh", ". tests/suite.sh\n")
    project.write("tests/suite.sh", SUITE)
    adopted = Workspace.adopt(project.root, arguments=["out", "sh", "run.sh"], runner="junit")
    assert adopted.clicked.pressed.tests.joined == ["tests/suite.sh::greets"]
    return project.root


@pytest.fixture
def project(_once, tmp_path):
    return Project(shutil.copytree(_once, tmp_path / "project"))


def test_a_failure_is_told_in_the_reports_words(project):
    project.write("greet.sh", "echo go away")
    (delta,) = project.press().deltas
    assert (delta.cites, delta.detail) == ("tests/suite.sh::greets", "it is rude")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("true", "wrote no report at out"),
        ("mkdir out; : > out/report.xml", "is not whole XML"),
        (f"mkdir out; echo '{GREEN[:-5]}' > out/report.xml", "is not whole XML"),
        ("mkdir out; echo '<testsuites/>' > out/report.xml", "has no test"),
        (". tests/suite.sh; exit 3", "status 3, though its report has no failure"),
    ],
)
def test_a_report_that_is_missing_stale_empty_or_cut_off_is_not_green(project, script, message):
    assert not project.press(cache=False).deltas  # which leaves a green report behind
    project.write("out/report.xml", GREEN)
    project.write("run.sh", script)
    (delta,) = project.press().deltas
    assert message in delta.detail


def test_a_review_says_that_it_cannot_try_an_edited_test_on_bugs(project):
    project.commit()
    project.write("greet.sh", "echo hello # again")
    assert not any("cannot plant" in text for text in Review("HEAD").run(project.root).messages)
    project.write("tests/suite.sh", f"{dedent(SUITE)}# edited\n")
    assert any("cannot plant bugs" in text for text in Review("HEAD").run(project.root).messages)
