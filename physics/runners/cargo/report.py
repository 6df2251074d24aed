"""Running `cargo test`, and reading the events of each test program into a report.

Test programs print JSON only if `RUSTC_BOOTSTRAP` is set. It is set to a name that no crate has,
so that it does not change what is compiled.
"""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import PurePosixPath
from time import monotonic
from typing import TypeAlias, cast

from physics.core.test_results import FAILED, PASSED
from physics.runners.cargo.cutting import cut_broken_tests
from physics.runners.cargo.docs import DOC, DocComment, doc_comments
from physics.runners.cargo.lines import with_original_lines
from physics.runners.cargo.output import (
    CargoMonitor,
    compiler_errors,
    json_messages,
    program_heading,
    readable,
)
from physics.runners.shared.commands import without_options
from physics.runners.shared.hangs import GAVE_UP, MOST_STOPS, CommandMonitor
from physics.runners.shared.jobs import LAST_LINES, Completed, Job, Report, ReportedTest
from physics.runners.timeouts import stopped_message

MOST_SKIPPED = 5000
"""At most this many cached tests are skipped, since a command line is limited to 2 MB."""

_JSON = ("-Zunstable-options", "--format=json", "--report-time")
_OUTCOMES = {"ok": PASSED, "failed": FAILED, "ignored": "skipped"}
_TARGETS = ("--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc")
_ONE_TARGET = ("--bin", "--test", "--example", "--bench")
_failed_programs = re.compile(r"error: (?:doc)?test failed, to rerun").findall
_doctest_name = re.compile(r"(.*?) - .*\(line (\d+)\)").match
_noise = re.compile(r"(?m)^note: run with `RUST_BACKTRACE.*\n?|(?<=') \(\d+\)(?= panicked)")

_Key: TypeAlias = tuple[str | None, str]
"""This is a program's name, or None for doctests, and the name of a test in it."""


class CargoRun:
    """Builds and runs the tests of one job with Cargo, and collects their results."""

    def __init__(self, job: Job) -> None:
        """Split the job's command at `--`, and drop the flags that would change Cargo's output."""
        self._job = job
        self._report = Report()
        words = list(job.words)
        end = words.index("--") if "--" in words else len(words)
        self._cargo_words = without_options(
            words[:end], ("-q", "--quiet", "-v", "--verbose", "--no-fail-fast")
        )
        self._harness_words = without_options(
            words[end + 1 :], ("--nocapture", "--no-capture", "-q", "--quiet")
        )
        self._roots: dict[str, str] = {}
        """This maps the name of each test program to its target's root file."""
        self._integration_tests: dict[str, str] = {}
        """This maps the root file of each target in `tests/` to the target's name."""
        self._docs = cache(lambda path: doc_comments(path, job.read(path)))
        self._doctests: list[tuple[DocComment, ReportedTest]] = []

    def report(self) -> Report:
        """Run the job's earlier steps, build and run its tests, and return the report.

        If the build fails, each target is tried by itself. A restored doctest replaces the current
        version. Raise `Ended` if Cargo fails in a way that no test or file accounts for. A lenient
        job first cuts out the test code that does not compile.
        """
        job = self._job
        job.variables |= {
            "CARGO_TERM_COLOR": "never",
            "CARGO_TERM_QUIET": "false",
            "CARGO_TERM_VERBOSE": "false",
            "RUSTC_BOOTSTRAP": "physics_report",
            "INSTA_UPDATE": "no",
            "INSTA_WORKSPACE_ROOT": str(job.folder),
        }
        job.run_earlier_steps()
        cargo, cutter = [*self._cargo_words, *self._target_flags()], None
        if job.is_lenient and "--doc" not in cargo:
            cutter = cut_broken_tests(job, without_options(cargo[2:], _TARGETS, _ONE_TARGET))
        if failed := self._build_and_test(cargo):
            self._test_each_target(failed)
        if cutter:
            cutter.add_errors_to(self._report)
        restored = {(doc.path, doc.title) for doc, _ in self._doctests if doc.is_earlier}
        self._report.tests += [
            test
            for doc, test in sorted(self._doctests, key=lambda pair: (pair[0].path, pair[0].line))
            if doc.is_earlier or (doc.path, doc.title) not in restored
        ]
        report = self._report
        report.tests = [
            test._replace(explanation=self._with_original_lines(test.explanation))
            for test in report.tests
        ]
        for errors in (report.errors, report.uncompiled):
            errors.update({name: self._with_original_lines(why) for name, why in errors.items()})
        return report

    def _with_original_lines(self, explanation: str) -> str:
        """Return a message with the line numbers that restored tests once had."""
        return with_original_lines(
            explanation, lambda path: self._job.read(self._job.project_path(path))
        )

    def _target_flags(self) -> list[str]:
        """Return `--doc` if only doctests are selected, and `--tests` if only other tests are.

        Packages are never selected, since that changes which features are on, and so the build. The
        list is empty for a mixed selection, or if the command already names its targets.
        """
        if any(word.partition("=")[0] in (*_TARGETS, *_ONE_TARGET) for word in self._cargo_words):
            return []
        tests = self._job.selected
        if not tests or not all(test.titles for test in tests):
            return []
        are_doctests = [test.titles[-1].endswith(DOC) for test in tests]
        if all(are_doctests):
            return ["--doc"]
        return [] if any(are_doctests) else ["--tests"]

    def _build_and_test(self, cargo: Sequence[str]) -> Completed | None:
        """Build and run the tests of one Cargo command, and add their results to the report.

        Return the failed process if the build fails, and otherwise None. If the job selects no
        test, only build. Raise `Ended` if a run of the whole suite fails although no test does.
        """
        job = self._job
        if "--doc" not in cargo:
            built = job.call([*cargo, "--no-run", "--message-format=json"], builds=True)
            if built.status:
                return built
            for message in json_messages(built.output):
                if message.get("executable"):
                    name = os.path.basename(message["executable"])
                    self._roots[name] = job.project_path(message["target"]["src_path"])
                    if message["target"]["kind"] == ["test"]:
                        self._integration_tests[self._roots[name]] = message["target"]["name"]
        if job.selected == []:
            return None
        options = ["--no-fail-fast", "--message-format=json", "--", *_JSON, *self._harness_words]
        completed, hung = self._run_past_hangs([*cargo, *options])
        if any(message.get("success") is False for message in json_messages(completed.output)):
            return completed
        silent = self._read_results(completed, hung)
        for root in silent:
            self._run_custom_harness(root, cargo)
        # A program with its own harness may fail just by our flags, so that is not counted.
        has_failed = len(_failed_programs(completed.output)) > sum(silent.values()) or not silent
        is_green = self._report.is_green and all(t.outcome != FAILED for _, t in self._doctests)
        if completed.status and has_failed and is_green and job.stands_for_all:
            raise job.exit_error(readable(completed), "though no test failed")
        return None

    def _run_custom_harness(self, root: str, cargo: Sequence[str]) -> None:
        """Run a program that has its own harness without our flags, and report it as one test.

        `root` is the program's root file, and `cargo` is the command. A program that the job does
        not select is not run.
        """
        job = self._job
        started = monotonic()
        if job.selected is not None and all(test.path != root for test in job.selected):
            return
        words = [
            *without_options(cargo, _TARGETS, _ONE_TARGET),
            f"--test={self._integration_tests[root]}",
        ]
        monitor = CommandMonitor(f"{root}::main", job.timeouts)
        completed = job.call(words, job.most_s, monitor=monitor)
        lines = [
            *(stopped_message(hang.seconds) for hang in completed.hung),
            *job.last_lines(readable(completed)),
        ]
        outcome, explanation = (FAILED, "\n".join(lines)) if completed.status else (PASSED, "")
        self._report.tests.append(
            ReportedTest(root, ["main"], outcome, explanation, monotonic() - started)
        )

    def _run_past_hangs(self, words: Sequence[str]) -> tuple[Completed, dict[_Key, str]]:
        """Run the tests, and again without each that hangs.

        Return the last run, and the explanation of each test that was stopped. The tests run at
        most `MOST_STOPS` times. Raise `Ended` if a program hangs outside any test.
        """
        job = self._job
        filters = self._filters()
        hung: dict[_Key, str] = {}
        for _ in range(MOST_STOPS):
            monitor = CargoMonitor(job.timeouts, self._name_of)
            completed = job.call([*words, *filters], job.most_s, monitor=monitor)
            hung |= {cast(_Key, hang.key): stopped_message(hang.seconds) for hang in completed.hung}
            if not completed.hung:
                break
            if not all(test for _, test in hung):
                raise job.hang_error(readable(completed))
            filters = self._filters_without(hung)
        return completed, hung

    def _filters_without(self, hung: Collection[_Key]) -> list[str]:
        """Return filters that also skip the hung tests, by exact name where that is possible.

        `--exact` applies to every filter or to none, and rustdoc splits a filter at its spaces.
        """
        doctests = [test.split()[-1] for program, test in hung if program is None]
        is_exact = not doctests and all(word.startswith("-") for word in self._harness_words)
        tests = [test for program, test in hung if program is not None]
        kept = [word for word in self._filters() if not is_exact or "--test-threads" in word]
        exact = ["--exact"] if is_exact and "--exact" not in self._harness_words else []
        return [*kept, *exact, *(f"--skip={name}" for name in [*tests, *doctests])]

    def _name_of(self, program: str | None, test: str) -> str:
        """Return the name under which a test is timed, or the program's if `test` is empty."""
        if program is None:
            found = self._doctest(test)
            return f"{found.path}::{found.title}" if found else test
        path, titles = self._locate(self._roots.get(program, program), test.split("::"))
        return "::".join([path, *filter(None, titles)])

    def _filters(self) -> list[str]:
        """Return the test programs' arguments that select the job's tests and skip the others."""
        job = self._job
        words = []
        sets_threads = any(word.startswith("--test-threads") for word in self._harness_words)
        if job.is_traced and not sets_threads:
            words.append("--test-threads=1")
        if job.selected and all(test.titles for test in job.selected):
            for path, titles in job.selected:
                own = titles[-1].removesuffix(DOC).strip().rpartition(".")[2]
                words += [own] if own else [os.path.basename(path), "PhysicsEarlier"]
        # A filter matches any part of a name, and one word may be that of a module or a doctest.
        skipped = ("::".join(test.titles) for test in job.killed if len(test.titles) > 1)
        return [
            *dict.fromkeys(words),
            *(f"--skip={name}" for name in [*skipped, *self._cached_filters()]),
        ]

    def _cached_filters(self) -> list[str]:
        """Return the `--skip` values for cached tests, except any that may match another file's."""
        job = self._job
        files = {test.path for test in job.cached}
        others = [path for path in job.files if path.endswith(".rs") and path not in files]
        text = b"\n".join([*map(os.fsencode, others), *map(job.read, others)]) if files else b""
        if re.search(rb"paste!|test_case|rstest", text):
            return []  # These macros make names that are written nowhere.
        words = {
            os.path.relpath(job.project / path, job.folder)
            if titles[-1].endswith(DOC)
            else titles[-1]
            for path, titles in job.cached
        }
        return sorted(word for word in words if os.fsencode(word) not in text)[:MOST_SKIPPED]

    def _test_each_target(self, failed: Completed) -> None:
        """Test the targets one by one, so that one which does not compile stops no other.

        `failed` is the build of them all. The results and the compiler's errors go into the report.
        Raise `Ended` if the source is a mutant, or if no target's errors explain that failure.
        """
        job = self._job
        listed = job.call(["cargo", "metadata", "--no-deps", "--format-version=1"])
        packages = [
            package
            for message in json_messages(listed.output)
            for package in message.get("packages", ())
        ]
        has_compiled = any(
            m.get("reason") == "compiler-message" for m in json_messages(failed.output)
        )
        if job.mutant_s is not None or not (packages and has_compiled):
            raise job.exit_error(readable(failed), "before cargo had built the tests")
        common = without_options(
            self._cargo_words,
            (*_TARGETS, "--workspace", "--all"),
            (*_ONE_TARGET, "-p", "--package", "--exclude"),
        )
        for package in packages:
            for target in package["targets"]:
                kind = target["kind"][0]
                root = job.project_path(target["src_path"])
                own = [f"--{kind}={target['name']}" if f"--{kind}" in _ONE_TARGET else "--lib"]
                choices = [own] if target["test"] else []
                if target["doctest"]:
                    choices.append(["--doc"])
                for choice in choices:
                    built = self._build_and_test([*common, f"--package={package['name']}", *choice])
                    if built and (errors := "\n".join(compiler_errors(built.output))):
                        self._fail_target(root, job.tidy(errors))
        if not self._report.errors:
            raise job.exit_error(readable(failed), "before cargo had built the tests")

    def _fail_target(self, root: str, why: str) -> None:
        """Record an error for each file with tests in the target that has this root file."""
        folder, name = os.path.split(root)
        prefix = f"{folder}/" if name in ("lib.rs", "main.rs") else f"{root.removesuffix('.rs')}/"
        files = (
            path for path in self._job.files if path.startswith(prefix) and path.endswith(".rs")
        )
        paths = [path for path in files if re.search(rb"#\[[\w:]*test|```", self._job.read(path))]
        why = "\n".join(why.splitlines()[: 2 * LAST_LINES])
        for path in paths or [root]:
            self._report.errors.setdefault(path, why)

    def _read_results(self, completed: Completed, hung: Mapping[_Key, str]) -> dict[str, bool]:
        """Add a run's results, and its hung tests, to the report.

        Return the root file of each program that printed no events, with whether it failed.
        """
        for (program, name), why in hung.items():
            self._add_result(
                program and self._roots.get(program, ""), name, ReportedTest("", (), FAILED, why)
            )
        silent = {}
        for root, text in self._output_by_program(completed):
            events = list(json_messages(text))
            for event in events:
                if event.get("type") == "test" and (outcome := _OUTCOMES.get(event["event"])):
                    explanation = ""
                    if outcome == FAILED:
                        failure = event.get("stdout", "") + event.get("message", "")
                        explanation = self._job.tidy(_noise.sub("", failure))
                    result = ReportedTest("", (), outcome, explanation, event.get("exec_time", 0))
                    self._add_result(root, event["name"], result)
            suite_events = [event["event"] for event in events if event.get("type") == "suite"]
            if root in self._integration_tests and not suite_events and not completed.hung:
                silent[root] = bool(_failed_programs(text))
            if root and suite_events[-1:] == ["started"]:
                why = self._job.tidy(readable(Completed(0, text)).output)
                why = f"Its program ended before its tests had.\n{why}".strip()
                self._fail_target(root, GAVE_UP if completed.hung else why)
        return silent

    def _output_by_program(self, completed: Completed) -> list[tuple[str | None, str]]:
        """Return each test program's root file, or None for doctests, with what it printed."""
        parts: list[tuple[str | None, list[str]]] = []
        for line in completed.output.split("\n"):
            if found := program_heading(line):
                parts.append((found[1] and self._roots.get(os.path.basename(found[1]), ""), []))
            elif parts:
                parts[-1][1].append(line)
        return [(root, "\n".join(lines)) for root, lines in parts]

    def _add_result(self, root: str | None, name: str, test: ReportedTest) -> None:
        """Record a result under the file and titles of the named test. A doctest has no root.

        A doctest is set aside until `report` has chosen among its versions.
        """
        if root is not None:
            path, titles = self._locate(root, name.split("::"))
            self._report.tests.append(test._replace(path=path, titles=titles))
            return
        found = _doctest_name(name)
        doc = self._doctest(name)
        if found and doc:
            data = self._job.read(self._job.project_path(found[1]))
            lines = data.decode(errors="replace").split("\n")[doc.line - 1 :]
            end = next((n for n, line in enumerate(lines) if n and "```" in line), len(lines))
            text = "\n".join(line.strip().lstrip("/!") for line in lines[: end + 1]) + "\n"
            self._doctests.append(
                (doc, test._replace(path=doc.path, titles=[doc.title], text=text))
            )

    def _doctest(self, name: str) -> DocComment | None:
        """Return the comment that holds a doctest, given rustdoc's name for the doctest.

        If no comment is at that line, return an empty one there. Return None if the name is not a
        doctest's.
        """
        if not (found := _doctest_name(name)):
            return None
        path = self._job.project_path(found[1])
        line = int(found[2])
        near = (doc for doc in self._docs(path) if line in doc.lines)
        return next(near, DocComment(path, DOC, range(line, line + 1), ""))._replace(line=line)

    def _locate(self, root: str, titles: list[str]) -> tuple[str, list[str]]:
        """Split a test's module path into the file that defines it, and its titles in that file."""
        for end in range(len(titles) - 1, 0, -1):
            module = PurePosixPath(root).parent.joinpath(*titles[:end])
            for path in (f"{module}.rs", f"{module}/mod.rs"):
                if path in self._job.files and path != root:
                    return path, titles[end:]
        return root, titles
