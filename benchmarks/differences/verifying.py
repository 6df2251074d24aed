"""Check the cases themselves: the suite must miss each change, and the witness must expose it."""

from xml.etree import ElementTree

from benchmarks.differences.cases import Case, Kind
from benchmarks.differences.copies import Copy
from benchmarks.differences.pasting import paste
from benchmarks.differences.tools import PYTEST
from benchmarks.gates import run_own_tests


def fault_of(case: Case, copy: Copy) -> str:
    """Return what is wrong with the case that a copy holds, or nothing if it is sound."""
    failing = _failing_tests(copy, copy.changed)
    if failing is None:
        return "the suite does not run to its end"
    if failing and case.kind == Kind.REGRESSION:
        failing -= _failing_tests(copy, copy.base) or set()  # Old tests may need an older Python.
    if failing:
        return f"the suite notices it: {', '.join(sorted(failing)[:3])}"
    if case.kind == Kind.REFACTOR:
        return ""
    (witness,) = paste([case.witness], copy, case.mended_by)
    if not witness.differs:
        return f"the witness shows no difference: {witness}"
    if case.mended_by and not witness.was_mended:
        return f"the mending commit does not restore the witness: {witness}"
    return ""


def _failing_tests(copy: Copy, revision: str) -> set[str] | None:
    """Return the names of the tests that fail at a commit, or None if pytest stops early."""
    copy.check_out(revision)
    if run_own_tests(f"{PYTEST} --junitxml=../tests.xml", copy.folder) not in (0, 1):
        return None
    report = copy.folder.with_name("tests.xml")
    if not report.exists():  # Python also exits with 1 if it cannot import pytest.
        return None
    tests = ElementTree.fromstring(report.read_bytes()).iter("testcase")
    report.unlink()
    return {
        f"{test.get('classname')}.{test.get('name')}"
        for test in tests
        if any(child.tag in ("failure", "error") for child in test)
    }
