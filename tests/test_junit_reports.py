"""Reading JUnit XML, with no command run."""

import pytest
from scripted_jobs import OVERDUE, explanations, outcomes, scripted_job

from physics.core.trace import Ended
from physics.runners import find_runner
from physics.runners.timeouts import Timeouts

JAVA = "src/test/java/shop/PriceTest.java"
FILES = {JAVA: "", "spec/tax_spec.rb": "", "out/stale.xml": '<a><testcase name="old"/></a>'}
PASSING = '<testsuite><testcase classname="shop.PriceTest" name="total"/></testsuite>'


def read(folder, xml, status=0, **fields):
    """Return the report of a command that writes this XML, or writes nothing if it is None."""

    def reply():
        if xml is not None:
            (folder / "project/out/new.xml").write_text(xml)
        return status, ""

    job = scripted_job(
        folder, "junit out mvn test", FILES, reply, machine={"folders": []}, **fields
    )
    return find_runner("junit").test(job)


def test_outcomes_are_read_and_a_pass_on_a_retry_is_a_failure(tmp_path):
    xml = """<testsuites><testsuite name="shop.PriceTest">
      <testcase name="total" time="0.5"/>
      <testcase name="halves"><failure message="unused">expected 2
        at org.junit.Assert.fail(Assert.java:89)</failure></testcase>
      <testcase name="throws"><error message="boom"/></testcase>
      <testcase name="varies"><flakyFailure message="once"/></testcase>
      <testcase name="later"><skipped/></testcase>
      <testcase name="disabled" status="notrun" time="?"/>
    </testsuite></testsuites>"""
    report = read(tmp_path, xml, status=1)
    assert explanations(report) == {"halves": "expected 2", "throws": "boom", "varies": "once"}
    others = {name: outcome for name, outcome in outcomes(report).items() if outcome != "failed"}
    assert others == {
        f"{JAVA}::total": "passed",
        f"{JAVA}::later": "skipped",
        f"{JAVA}::disabled": "skipped",
    }
    assert report.tests[0].seconds == 0.5


@pytest.mark.parametrize(
    ("attributes", "name"),
    [
        ('classname="shop.PriceTest"', f"{JAVA}::t"),
        ('classname="shop.PriceTest$Inner"', f"{JAVA}::shop.PriceTest$Inner::t"),
        ('file="./spec/tax_spec.rb" classname="Rates"', "spec/tax_spec.rb::Rates::t"),
        ('classname="Unknown"', "Unknown::t"),
        ("", "tests::t"),
    ],
)
def test_a_test_is_named_for_its_file_or_else_for_its_class(tmp_path, attributes, name):
    report = read(tmp_path, f'<testsuite><testcase {attributes} name="t"/></testsuite>')
    assert outcomes(report) == {name: "passed"}


@pytest.mark.parametrize(
    ("xml", "status", "cause"),
    [
        (None, 0, "and wrote no report at out"),
        (PASSING[:-5], 0, "and out/new.xml is not whole XML"),
        ("<testsuite/>", 0, "and its report has no test"),
        (PASSING, 1, "though its report has no failure"),
    ],
)
def test_a_report_that_does_not_show_success_is_not_green(tmp_path, xml, status, cause):
    with pytest.raises(Ended) as raised:
        read(tmp_path, xml, status)
    assert raised.value.ending.detail.startswith(f"with status {status}, {cause}")


def test_a_command_that_hangs_is_named_whatever_it_has_reported(tmp_path):
    with pytest.raises(Ended) as raised:
        read(tmp_path, PASSING, timeouts=Timeouts({"mvn test": OVERDUE}, 600))
    assert raised.value.ending.detail.startswith("in `mvn test`. It was stopped")
