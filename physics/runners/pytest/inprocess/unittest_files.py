"""Tells from a module's text whether unittest may find tests in it."""

from __future__ import annotations

import re

_subclasses_a_test_case = re.compile(rb"(?m)^\s*class\s+\w+\([^)]*Test\w*\s*[,)]").search
_subclasses_anything = re.compile(rb"(?m)^\s*class\s+\w+\(\s*(?!object\b)\w").search
_has_a_test_method = re.compile(rb"(?m)^\s+(async\s+)?def\s+(test\w*|runTest)\(\s*self\b").search
_is_named_for_unittest = re.compile(r"(.*/)?test[^/]*\.py").fullmatch


def has_cases(text: bytes) -> bool:
    """Return whether a module seems to define a subclass of `TestCase`."""
    return bool(
        _subclasses_a_test_case(text) or (_subclasses_anything(text) and _has_a_test_method(text))
    )


def is_for_unittest(path: str, text: bytes) -> bool:
    """Return whether a file holds unittest's tests. One that only offers base classes does not."""
    if not _is_named_for_unittest(path):
        return False
    is_plainly_tests = (
        path.rpartition("/")[2] in ("test.py", "tests.py") and b"\nclass Test" in text
    )
    has_tests = is_plainly_tests or _has_a_test_method(text)
    return bool(has_cases(text) and has_tests)
