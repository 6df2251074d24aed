"""A pytest plugin for a bound's command, so that `pytest && …` goes on past failing tests.

It lists the tests that failed, and the bound is red unless the suite itself knows them to fail,
as it does for the goal of a loop. It runs in the project's Python, and imports only from that.
"""

from __future__ import annotations

import os
from typing import Any

MODULE = "physics_failing_tests"
VARIABLE = "PHYSICS_FAILING_TESTS"
"""This environment variable holds the path of the list."""

LOADER = f"""\
import os, sys
if {VARIABLE!r} in os.environ and "pytest" in " ".join(getattr(sys, "orig_argv", ["pytest"])):
    if "PYTEST_PLUGINS" not in os.environ:
        os.environ["PYTEST_PLUGINS"] = {MODULE!r}
        os.unsetenv("PYTEST_PLUGINS")
"""
"""This goes in `sitecustomize`. Child processes do not inherit the plugin, as they may have another
path.
"""


class _Lister:
    """Writes the name of each failing test to a file, and then lets pytest exit with 0."""

    def __init__(self, root: str, file: str) -> None:
        """Prepare to append failing tests to `file`, with their paths joined to `root`."""
        self._root, self._file, self._reports = root, file, 0

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Append a failed test, or a file that did not load, to the list."""
        if report.failed:
            path, colons, rest = report.nodeid.partition("::")
            self._reports += 1
            with open(self._file, "a", encoding="utf-8", errors="replace") as file:
                file.write(os.path.normpath(os.path.join(self._root, path)) + colons + rest + "\n")

    pytest_collectreport = pytest_runtest_logreport

    def pytest_sessionfinish(self, session: Any) -> None:
        """Turn the exit status to 0 if the listed failures are its only cause.

        Plugins add to `testsfailed` for reasons of their own, such as too little coverage.
        """
        if session.exitstatus == 1 and 0 < self._reports == session.testsfailed:
            session.exitstatus = 0


def pytest_configure(config: Any) -> None:
    """Register the plugin, and have pytest run every test whatever fails.

    This is done only if `VARIABLE` names the list. The variable is removed, so that it is done
    once.
    """
    if file := os.environ.pop(VARIABLE, ""):  # A pytest that the tests start is left alone.
        if os.environ.get("PYTEST_PLUGINS") == MODULE:
            del os.environ["PYTEST_PLUGINS"]
        config.option.continue_on_collection_errors, config.option.maxfail = True, 0
        config.pluginmanager.register(_Lister(str(config.rootdir), file))
