"""Telling from a module's text whether unittest may find tests in it."""

from __future__ import annotations

import re

_derives_a_case = re.compile(rb"(?m)^\s*class\s+\w+\([^)]*Test\w*\s*[,)]").search
_derives_anything = re.compile(rb"(?m)^\s*class\s+\w+\(\s*(?!object\b)\w").search
_has_a_test_method = re.compile(rb"(?m)^\s+(async\s+)?def\s+(test\w*|runTest)\(\s*self\b").search
_is_named_for_unittest = re.compile(r"(.*/)?test[^/]*\.py").fullmatch


def has_cases(text: bytes) -> bool:
    return bool(_derives_a_case(text) or (_derives_anything(text) and _has_a_test_method(text)))


def is_for_unittest(path: str, text: bytes) -> bool:
    """Tell whether a file is one of tests. A module that only offers base classes is source."""
    is_plainly_so = path.rpartition("/")[2] in ("test.py", "tests.py") and b"\nclass Test" in text
    has_tests = is_plainly_so or _has_a_test_method(text)
    return bool(_is_named_for_unittest(path) and has_cases(text) and has_tests)
