"""Reading the events of `go test -json`, with no Go installed."""

import json

import pytest
from scripted_jobs import OVERDUE, explanations, outcomes, scripted_job

from physics.core.trace import Ended
from physics.runners.go.report import run_go_test
from physics.runners.shared.jobs import Selector
from physics.runners.timeouts import Timeouts

FILES = {
    "go.mod": "module shop\n",
    "a_test.go": "package shop\nfunc TestTotal(t *testing.T) {}\nfunc TestLabel(t *testing.T) {}\n",
    "tax/tax_test.go": "package tax\nfunc TestRate(t *testing.T) {}\n",
}


def event(action, test=None, package="shop", **fields):
    named = {"Test": test} if test else {}
    line = {"Action": action, "Package": package, **named, **fields}
    return json.dumps(line, separators=(",", ":")) + "\n"


def ran(test, action, *lines, package="shop"):
    """Return the events of a test that prints some lines and then ends."""
    printed = [f"=== RUN   {test}", *lines, f"--- {action.upper()}: {test} (0.25s)"]
    output = "".join(event("output", test, package, Output=f"{line}\n") for line in printed)
    return event("run", test, package) + output + event(action, test, package, Elapsed=0.25)


def package(action, *tests, name="shop"):
    return event("start", package=name) + "".join(tests) + event(action, package=name, Elapsed=2)


def go_job(folder, *replies, entry="go test ./...", **fields):
    return scripted_job(folder, entry, FILES, *replies, machine={"GOROOT": "/opt/go"}, **fields)


def test_each_test_is_named_for_its_file_and_a_failure_has_its_own_output(tmp_path):
    failing = ran("TestTotal", "fail", "    a_test.go:9: got 899")
    output = package("fail", failing, ran("TestLabel", "skip"))
    output += package("pass", ran("TestRate", "pass", package="shop/tax"), name="shop/tax")
    report = run_go_test(go_job(tmp_path, (1, "go: not an event\n" + output)))
    assert outcomes(report) == {
        "a_test.go::TestTotal": "failed",
        "a_test.go::TestLabel": "skipped",
        "tax/tax_test.go::TestRate": "passed",
    }
    assert explanations(report) == {"TestTotal": "a_test.go:9: got 899"}
    assert (report.errors, report.seconds) == ({}, {"shop/tax": 2})


def test_a_test_that_fails_only_by_a_subtest_names_that_subtest(tmp_path):
    rows = ran("TestTotal/zero", "pass") + ran("TestTotal/negative", "fail", "  got -1")
    output = package("fail", event("run", "TestTotal"), rows, event("fail", "TestTotal"))
    report = run_go_test(go_job(tmp_path, (1, output)))
    assert outcomes(report)["a_test.go::TestTotal::zero"] == "passed"
    assert explanations(report) == {"TestTotal": "TestTotal/negative fails.", "negative": "got -1"}


def test_a_package_that_does_not_compile_is_an_error_and_the_others_run(tmp_path):
    error = "./a_test.go:3:2: undefined: Total"
    built = {"ImportPath": "shop [shop.test]", "Action": "build-output", "Output": f"{error}\n"}
    output = json.dumps(built) + "\n" + event("fail", FailedBuild="shop [shop.test]")
    output += package("pass", ran("TestRate", "pass", package="shop/tax"), name="shop/tax")
    report = run_go_test(go_job(tmp_path, (1, output)))
    assert report.errors == {"a_test.go": error}
    assert outcomes(report) == {"tax/tax_test.go::TestRate": "passed"}


def test_a_panic_is_told_without_addresses_and_explains_the_tests_that_never_ran(tmp_path):
    crash = ran("TestTotal", "fail", "panic: boom", "/opt/go/src/testing/testing.go:9 +0x1f")
    report = run_go_test(go_job(tmp_path, (1, package("fail", crash))))
    assert explanations(report) == {"TestTotal": "panic: boom\ngo/src/testing/testing.go:9"}
    assert report.errors == {"a_test.go": explanations(report)["TestTotal"]}


def test_a_package_that_fails_after_its_tests_have_passed_fails_them(tmp_path):
    output = package("fail", ran("TestTotal", "pass"), event("output", Output="a leak\n"))
    assert explanations(run_go_test(go_job(tmp_path, (1, output)))) == {"TestTotal": "a leak"}


def test_a_test_that_hangs_fails_and_go_runs_again_without_it(tmp_path):
    hanging = event("start") + event("run", "TestTotal")
    timeouts = Timeouts({"a_test.go::TestTotal": OVERDUE}, 600)
    again = package("pass", ran("TestLabel", "pass"))
    job = go_job(tmp_path, (0, hanging), (0, again), timeouts=timeouts)
    report = run_go_test(job)
    assert outcomes(report) == {"a_test.go::TestTotal": "failed", "a_test.go::TestLabel": "passed"}
    assert explanations(report)["TestTotal"].startswith("It was stopped")
    assert "-skip=^(TestTotal)$" in job.calls[1]


def test_a_failing_status_with_no_failing_test_is_not_green(tmp_path):
    with pytest.raises(Ended) as raised:
        run_go_test(go_job(tmp_path, (2, "go: bad flag\n")))
    assert raised.value.ending.detail == "with status 2, though no test failed\ngo: bad flag"


def test_only_the_selected_tests_and_packages_are_asked_for(tmp_path):
    selected = [Selector.of("tax/tax_test.go::TestRate[zero]")]
    entry = "go test ./... -timeout=5s -args -x"
    job = go_job(tmp_path, (0, ""), entry=entry, selected=selected, stands_for_all=False)
    run_go_test(job)
    flags = "-json -count=1 -failfast=false -run=^(TestRate)$"
    assert " ".join(job.calls[0]) == f"go test ./tax -timeout=5s {flags} -args -x"
