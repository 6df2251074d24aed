"""The example in the docstring of `Tool` is a runner that works."""

import os
import re
import shlex
import sys
from textwrap import dedent

from physics.execution.interpreters import Interpreter
from physics.runners import Listing, requests
from physics.runners.shared import tool
from physics.runners.timeouts import Timeouts


def documented_runner():
    """Run the docstring's module as it stands, and return its runner."""
    names = {}
    exec(dedent(re.search(r"(?ms)^ +import os$.*?RUNNER = Toy\(\)$", tool.Tool.__doc__)[0]), names)
    return names["RUNNER"]


def test_the_documented_runner_detects_a_project_and_reports_its_tests(tmp_path, monkeypatch):
    for folder in ("bin", "home", "project", "cache"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/toy").write_text("#!/bin/sh\ncat sums.toy; exit 1\n")
    (tmp_path / "bin/toy").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    project = tmp_path / "project"
    (project / "toy.cfg").touch()
    (project / "sums.toy").write_text("ok sums.toy adds\nFAIL sums.toy halves: 1 != 2\n")

    runner = documented_runner()
    choice = runner.detect(Listing(project, ["sums.toy", "toy.cfg"], ()), [])
    words = runner.arguments(shlex.split(choice.entry))
    tools = runner.tools(words, Interpreter.named("", str(project)))
    cache = str(tmp_path / "cache")
    machine = requests.Machine(sys.executable, Timeouts({}, 60), 60, tools.machine, None, cache)
    source = requests.Source(project, ["toy.cfg"], machine)
    report = runner.run(source, requests.TestFiles(["sums.toy"], words), requests.RunRequest())

    assert report.results.having("passed") == ["sums.toy::adds"]
    assert report.results.having("failed") == ["sums.toy::halves"]
    assert report.explanations == {"sums.toy::halves": "1 != 2"}
