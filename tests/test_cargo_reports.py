"""Reading Cargo's messages and the events of its test programs, with no Rust installed."""

import json

import pytest
from scripted_jobs import OVERDUE, explanations, outcomes, scripted_job

from physics.core.trace import Ended
from physics.runners.cargo.report import CargoRun
from physics.runners.timeouts import Timeouts

FILES = {
    "src/lib.rs": "mod tax;\n/// ```\n/// assert!(shop::total());\n/// ```\npub fn total() {}\n",
    "src/tax.rs": "#[test]\nfn rate() {}\n",
    "tests/cli.rs": "#[test]\nfn runs() {}\n",
}
LIBRARY = {"name": "shop", "kind": ["lib"], "src_path": "src/lib.rs", "test": True}
PROGRAM = {"name": "cli", "kind": ["test"], "src_path": "tests/cli.rs", "test": True}


def built(*targets):
    """Return the reply of `cargo test --no-run`."""
    artifacts = (
        {"reason": "compiler-artifact", "target": target, "executable": f"/t/{target['name']}-1f"}
        for target in targets
    )
    return 0, "".join(json.dumps(artifact) + "\n" for artifact in artifacts)


def event(kind, what, **fields):
    """Return a line as libtest writes it, with a space inside each brace."""
    return "{ " + json.dumps({"type": kind, "event": what, **fields})[1:-1] + " }\n"


def ran(name, outcome, **fields):
    return event("test", "started", name=name) + event("test", outcome, name=name, **fields)


def heading(target):
    return f"     Running {target['src_path']} (target/debug/deps/{target['name']}-1f)\n"


def suite(*tests, finishes=True):
    return event("suite", "started") + "".join(tests) + (event("suite", "ok") if finishes else "")


def cargo_job(folder, *replies, **fields):
    return scripted_job(folder, "cargo test", FILES, *replies, **fields)


def test_each_test_is_named_for_its_file_and_a_failure_has_its_panic(tmp_path):
    panic = "thread 'rate' (41) panicked at src/tax.rs:2:1:\nwrong\n"
    noise = "note: run with `RUST_BACKTRACE=1` to display a backtrace\n"
    units = suite(ran("tax::rate", "failed", stdout=panic + noise), ran("tests::slow", "ignored"))
    output = heading(LIBRARY) + units + heading(PROGRAM) + suite(ran("runs", "ok", exec_time=0.5))
    report = CargoRun(cargo_job(tmp_path, built(LIBRARY, PROGRAM), (101, output))).report()
    assert outcomes(report) == {
        "src/tax.rs::rate": "failed",
        "src/lib.rs::tests::slow": "skipped",
        "tests/cli.rs::runs": "passed",
    }
    assert explanations(report) == {"rate": "thread 'rate' panicked at src/tax.rs:2:1:\nwrong"}
    assert report.tests[-1].seconds == 0.5


def test_a_doctest_is_named_for_its_item_and_carries_its_code(tmp_path):
    output = "   Doc-tests shop\n" + suite(ran("src/lib.rs - total (line 2)", "ok"))
    report = CargoRun(cargo_job(tmp_path, built(LIBRARY), (0, output))).report()
    assert outcomes(report) == {"src/lib.rs::total (doc)": "passed"}
    assert report.tests[0].text == " ```\n assert!(shop::total());\n ```\n"


def test_a_target_that_does_not_compile_is_an_error_and_the_others_run(tmp_path):
    diagnostic = {"level": "error", "rendered": "error[E0425]: cannot find `sum`"}
    broken = 101, json.dumps({"reason": "compiler-message", "message": diagnostic})
    targets = [target | {"doctest": False} for target in (LIBRARY, PROGRAM)]
    metadata = 0, json.dumps({"packages": [{"name": "shop", "targets": targets}]})
    units = 0, heading(LIBRARY) + suite(ran("tax::rate", "ok"))
    report = CargoRun(cargo_job(tmp_path, broken, metadata, built(LIBRARY), units, broken)).report()
    assert report.errors == {"tests/cli.rs": "error[E0425]: cannot find `sum`"}
    assert outcomes(report) == {"src/tax.rs::rate": "passed"}


def test_a_program_that_exits_with_zero_in_a_test_is_an_error(tmp_path):
    output = heading(PROGRAM) + suite(event("test", "started", name="runs"), finishes=False)
    report = CargoRun(cargo_job(tmp_path, built(PROGRAM), (0, output))).report()
    assert report.errors == {"tests/cli.rs": "Its program ended before its tests had."}


def test_a_program_that_prints_no_events_runs_again_as_one_test(tmp_path):
    rejected = 101, heading(PROGRAM) + "error: test failed, to rerun pass `--test cli`\n"
    job = cargo_job(tmp_path, built(PROGRAM), rejected, (0, "all is well\n"))
    assert outcomes(CargoRun(job).report()) == {"tests/cli.rs::main": "passed"}
    assert job.calls[-1] == ["cargo", "test", "--test=cli"]


def test_a_test_that_hangs_fails_and_cargo_runs_again_without_it(tmp_path):
    hanging = heading(LIBRARY) + suite(event("test", "started", name="tax::rate"), finishes=False)
    again = heading(LIBRARY) + suite(ran("tests::sums", "ok"))
    timeouts = Timeouts({"src/tax.rs::rate": OVERDUE}, 600)
    job = cargo_job(tmp_path, built(LIBRARY), (0, hanging), (0, again), timeouts=timeouts)
    report = CargoRun(job).report()
    assert outcomes(report) == {"src/tax.rs::rate": "failed", "src/lib.rs::tests::sums": "passed"}
    assert explanations(report)["rate"].startswith("It was stopped")
    assert job.calls[-1][-2:] == ["--exact", "--skip=tax::rate"]


def test_a_failing_status_with_no_failing_test_is_not_green(tmp_path):
    output = heading(LIBRARY) + suite(ran("tax::rate", "ok")) + "error: signal 6\n"
    with pytest.raises(Ended) as raised:
        CargoRun(cargo_job(tmp_path, built(LIBRARY), (101, output))).report()
    assert raised.value.ending.detail == "with status 101, though no test failed\nerror: signal 6"
