"""Running `cargo test`, and reading its messages and the events of each test program.

Those programs give JSON only if `RUSTC_BOOTSTRAP` is set. Set to a name that no crate has, it
changes nothing that is compiled.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath
from time import monotonic
from typing import TypeAlias, cast

from physics.core.encoding import Json
from physics.core.test_results import FAILED, PASSED
from physics.runners.cargo.docs import DOC, Documented, documented_in
from physics.runners.cargo.hangs import CargoWatch, running
from physics.runners.cargo.lines import as_written
from physics.runners.shared.commands import without
from physics.runners.shared.hangs import GAVE_UP, MOST_STOPS, CommandWatch
from physics.runners.shared.jobs import LAST_LINES, Done, Job, Report, Reported
from physics.runners.timeouts import stopped

MOST_SKIPPED = 5000
"""A command's arguments have 2 MB between them."""

_JSON = ("-Zunstable-options", "--format=json", "--report-time")
_OUTCOMES = {"ok": PASSED, "failed": FAILED, "ignored": "skipped"}
_TARGETS = ("--lib", "--bins", "--tests", "--examples", "--benches", "--all-targets", "--doc")
_ONE_TARGET = ("--bin", "--test", "--example", "--bench")
_a_failed_program = re.compile(r"error: (?:doc)?test failed, to rerun").findall
_a_doctest = re.compile(r"(.*?) - .*\(line (\d+)\)").match
_noise = re.compile(r"(?m)^note: run with `RUST_BACKTRACE.*\n?|(?<=') \(\d+\)(?= panicked)")

_Key: TypeAlias = tuple[str | None, str]
"""A program's name, or None for doctests, and the name of a test in it."""


class CargoRun:
    def __init__(self, job: Job) -> None:
        self._job, self._report, words = job, Report(), list(job.words)
        end = words.index("--") if "--" in words else len(words)
        self._cargo = without(words[:end], ("-q", "--quiet", "-v", "--verbose", "--no-fail-fast"))
        self._theirs = without(words[end + 1 :], ("--nocapture", "--no-capture", "-q", "--quiet"))
        self._roots: dict[str, str] = {}
        self._programs: dict[str, str] = {}
        """The name of each target in `tests/`, by its first file."""
        self._docs = cache(lambda path: documented_in(path, job.read(path)))
        self._doctests: list[tuple[Documented, Reported]] = []

    def report(self) -> Report:
        job = self._job
        job.variables |= {
            "CARGO_TERM_COLOR": "never",
            "CARGO_TERM_QUIET": "false",
            "CARGO_TERM_VERBOSE": "false",
            "RUSTC_BOOTSTRAP": "physics_report",
            "INSTA_UPDATE": "no",
            "INSTA_WORKSPACE_ROOT": str(job.folder),
        }
        job.prepare()
        if failed := self._test([*self._cargo, *self._narrowed()]):
            self._each_target(failed)
        restored = {(doc.path, doc.title) for doc, _ in self._doctests if doc.is_earlier}
        self._report.tests += [
            test
            for doc, test in sorted(self._doctests, key=lambda pair: (pair[0].path, pair[0].line))
            if doc.is_earlier or (doc.path, doc.title) not in restored
        ]
        report = self._report
        report.tests = [test._replace(said=self._as_written(test.said)) for test in report.tests]
        report.errors = {path: self._as_written(why) for path, why in report.errors.items()}
        return report

    def _as_written(self, said: str) -> str:
        return as_written(said, lambda path: self._job.read(self._job.inside(path)))

    def _narrowed(self) -> list[str]:
        """Not by package, since that changes which features are on, and so what must be built."""
        kinds = {
            each.titles[-1].endswith(DOC) if each.titles else None
            for each in self._job.wanted or ()
        }
        if any(word.partition("=")[0] in (*_TARGETS, *_ONE_TARGET) for word in self._cargo):
            return []
        return ["--doc"] if kinds == {True} else ["--tests"] if kinds == {False} else []

    def _test(self, cargo: Sequence[str]) -> Done | None:
        """Return the build, if that fails."""
        job = self._job
        if "--doc" not in cargo:
            built = job.call([*cargo, "--no-run", "--message-format=json"], builds=True)
            if built.status:
                return built
            for message in _messages(built.printed):
                if message.get("executable"):
                    name = os.path.basename(message["executable"])
                    self._roots[name] = job.inside(message["target"]["src_path"])
                    if message["target"]["kind"] == ["test"]:
                        self._programs[self._roots[name]] = message["target"]["name"]
        if job.wanted == []:
            return None
        options = ["--no-fail-fast", "--message-format=json", "--", *_JSON, *self._theirs]
        done, hung = self._patiently([*cargo, *options])
        if any(message.get("success") is False for message in _messages(done.printed)):
            return done
        silent = self._read(done, hung)
        for root in silent:
            self._run_plainly(root, cargo)
        has_failed = len(_a_failed_program(done.printed)) > sum(silent.values()) or not silent
        is_green = self._report.is_green and all(t.outcome != FAILED for _, t in self._doctests)
        if done.status and has_failed and is_green and job.stands_for_all:
            raise job.ended(_for_people(done), "though no test failed")
        return None

    def _run_plainly(self, root: str, cargo: Sequence[str]) -> None:
        """A program with a harness of its own gets none of our flags, and is one claim."""
        job, started = self._job, monotonic()
        if job.wanted is not None and all(each.path != root for each in job.wanted):
            return
        words = [*without(cargo, _TARGETS, _ONE_TARGET), f"--test={self._programs[root]}"]
        done = job.call(words, job.most_s, watch=CommandWatch(f"{root}::main", job.timeouts))
        lines = [*(stopped(each.seconds) for each in done.hung), *job.last_lines(_for_people(done))]
        outcome, said = (FAILED, "\n".join(lines)) if done.status else (PASSED, "")
        self._report.tests.append(Reported(root, ["main"], outcome, said, monotonic() - started))

    def _patiently(self, words: Sequence[str]) -> tuple[Done, dict[_Key, str]]:
        """Run again without each test that hangs. Return the last run, and why each was stopped."""
        job, filters, hung = self._job, self._filters(), dict[_Key, str]()
        for _ in range(MOST_STOPS):
            watch = CargoWatch(job.timeouts, self._name_of)
            done = job.call([*words, *filters], job.most_s, watch=watch)
            hung |= {cast(_Key, each.key): stopped(each.seconds) for each in done.hung}
            if not done.hung:
                break
            if not all(test for _, test in hung):
                raise job.stopped(_for_people(done))
            filters = self._filters_without(hung)
        return done, hung

    def _filters_without(self, hung: Collection[_Key]) -> list[str]:
        """Filters are exact only if all are. Rustdoc splits each at its spaces."""
        doctests = [test.split()[-1] for program, test in hung if program is None]
        is_exact = not doctests and all(word.startswith("-") for word in self._theirs)
        tests = [test for program, test in hung if program is not None]
        kept = [each for each in self._filters() if not is_exact or "--test-threads" in each]
        exact = ["--exact"] * (is_exact and "--exact" not in self._theirs)
        return [*kept, *exact, *(f"--skip={name}" for name in [*tests, *doctests])]

    def _name_of(self, program: str | None, test: str) -> str:
        """Return the name that a test, or with none its program, is timed by."""
        if program is None:
            found = self._doctest(test)
            return f"{found.path}::{found.title}" if found else test
        path, titles = self._place(self._roots.get(program, program), test.split("::"))
        return "::".join([path, *filter(None, titles)])

    def _filters(self) -> list[str]:
        job, words = self._job, ["--test-threads=1"] * self._job.is_watched
        if job.is_watched and any(word.startswith("--test-threads") for word in self._theirs):
            words = []
        if job.wanted and all(each.titles for each in job.wanted):
            for path, titles in job.wanted:
                own = titles[-1].removesuffix(DOC).strip().rpartition(".")[2]
                words += [own] if own else [os.path.basename(path), "PhysicsEarlier"]
        # A filter matches any part of a name, and one word may be that of a module or a doctest.
        skipped = ("::".join(each.titles) for each in job.unwanted if len(each.titles) > 1)
        return [*dict.fromkeys(words), *(f"--skip={name}" for name in [*skipped, *self._spared()])]

    def _spared(self) -> list[str]:
        """Filters for what need not run, where no test of another file could match them too."""
        job, files = self._job, {each.path for each in self._job.spared}
        others = [path for path in job.files if path.endswith(".rs") and path not in files]
        text = b"\n".join([*map(os.fsencode, others), *map(job.read, others)]) if files else b""
        if re.search(
            rb"paste!|test_case|rstest", text
        ):  # these make names that are written nowhere
            return []
        words = {
            os.path.relpath(job.project / path, job.folder)
            if titles[-1].endswith(DOC)
            else titles[-1]
            for path, titles in job.spared
        }
        return sorted(word for word in words if os.fsencode(word) not in text)[:MOST_SKIPPED]

    def _each_target(self, failed: Done) -> None:
        """So that one which does not compile keeps no other from running."""
        job = self._job
        listed = job.call(["cargo", "metadata", "--no-deps", "--format-version=1"])
        packages = [p for each in _messages(listed.printed) for p in each.get("packages", ())]
        has_compiled = any(m.get("reason") == "compiler-message" for m in _messages(failed.printed))
        if job.bug_s is not None or not (packages and has_compiled):
            raise job.ended(_for_people(failed), "before cargo had built the tests")
        common = without(
            self._cargo,
            (*_TARGETS, "--workspace", "--all"),
            (*_ONE_TARGET, "-p", "--package", "--exclude"),
        )
        for package in packages:
            for target in package["targets"]:
                kind, root = target["kind"][0], job.inside(target["src_path"])
                own = [f"--{kind}={target['name']}" if f"--{kind}" in _ONE_TARGET else "--lib"]
                for choice in [own] * target["test"] + [["--doc"]] * target["doctest"]:
                    built = self._test([*common, f"--package={package['name']}", *choice])
                    if built and (said := _for_people(built, errors_only=True).printed):
                        self._blame(root, job.tidy(said))
        if not self._report.errors:
            raise job.ended(_for_people(failed), "before cargo had built the tests")

    def _blame(self, root: str, why: str) -> None:
        """Each file of a program that has tests."""
        folder, name = os.path.split(root)
        inside = f"{folder}/" if name in ("lib.rs", "main.rs") else f"{root.removesuffix('.rs')}/"
        files = (
            path for path in self._job.files if path.startswith(inside) and path.endswith(".rs")
        )
        paths = [path for path in files if re.search(rb"#\[[\w:]*test|```", self._job.read(path))]
        why = "\n".join(why.splitlines()[: 2 * LAST_LINES])
        for path in paths or [root]:
            self._report.errors.setdefault(path, why)

    def _read(self, done: Done, hung: Mapping[_Key, str]) -> dict[str, bool]:
        """Return the programs that told of no test, and whether each failed under our flags."""
        silent = {}
        for (program, name), why in hung.items():
            self._add(program and self._roots.get(program, ""), name, Reported("", (), FAILED, why))
        parts: list[tuple[str | None, list[str]]] = []
        for line in done.printed.split("\n"):
            if found := running(line):
                parts.append((found[1] and self._roots.get(os.path.basename(found[1]), ""), []))
            elif parts:
                parts[-1][1].append(line)
        for root, lines in parts:
            events, text = list(_messages("\n".join(lines))), "\n".join(lines)
            for event in events:
                if event.get("type") == "test" and (outcome := _OUTCOMES.get(event["event"])):
                    said = event.get("stdout", "") + event.get("message", "")
                    said = self._job.tidy(_noise.sub("", said)) if outcome == FAILED else ""
                    self._add(
                        root,
                        event["name"],
                        Reported("", (), outcome, said, event.get("exec_time", 0)),
                    )
            suites = [
                event["event"] == "started" for event in events if event.get("type") == "suite"
            ]
            if root in self._programs and not suites and not done.hung:
                silent[root] = bool(_a_failed_program(text))
            if root and suites and suites[-1]:
                why = self._job.tidy(_for_people(Done(0, text)).printed)
                why = f"Its program ended before its tests had.\n{why}".strip()
                self._blame(root, GAVE_UP if done.hung else why)
        return silent

    def _add(self, root: str | None, name: str, test: Reported) -> None:
        if root is not None:
            path, titles = self._place(root, name.split("::"))
            self._report.tests.append(test._replace(path=path, titles=titles))
        elif (found := _a_doctest(name)) and (doc := self._doctest(name)):
            data = self._job.read(self._job.inside(found[1]))
            lines = data.decode(errors="replace").split("\n")[doc.line - 1 :]
            end = next((n for n, each in enumerate(lines) if n and "```" in each), len(lines))
            text = "\n".join(each.strip().lstrip("/!") for each in lines[: end + 1]) + "\n"
            self._doctests.append(
                (doc, test._replace(path=doc.path, titles=[doc.title], text=text))
            )

    def _doctest(self, name: str) -> Documented | None:
        if not (found := _a_doctest(name)):
            return None
        path, line = self._job.inside(found[1]), int(found[2])
        near = (doc for doc in self._docs(path) if line in doc.lines)
        return next(near, Documented(path, DOC, range(line, line + 1), ""))._replace(line=line)

    def _place(self, root: str, titles: list[str]) -> tuple[str, list[str]]:
        """The file that the longest start of a test's path leads to, and the rest of the path."""
        for end in range(len(titles) - 1, 0, -1):
            module = PurePosixPath(root).parent.joinpath(*titles[:end])
            for path in (f"{module}.rs", f"{module}/mod.rs"):
                if path in self._job.files and path != root:
                    return path, titles[end:]
        return root, titles


def _messages(printed: str) -> Iterator[Json]:
    """What a test's child prints can come before one on its line."""
    for line in printed.split("\n"):
        with suppress(ValueError):
            start = max(line.find('{ "type": '), 0) if not line.startswith("{") else 0
            if isinstance(message := json.loads(line[start:]), dict):
                yield message


def _for_people(done: Done, *, errors_only: bool = False) -> Done:
    said = (m["message"] for m in _messages(done.printed) if m.get("reason") == "compiler-message")
    errors = dict.fromkeys(each["rendered"] for each in said if each["level"] == "error")
    is_plain = re.compile(r"(?!\{| +(Compiling|Finished|Running|Executable|Locking) )").match
    plain = [] if errors or errors_only else filter(is_plain, done.printed.split("\n"))
    return done._replace(printed="\n".join([*errors, *plain]))
