"""The carrier of every runner: a project is the body, and its tests are the claims."""

import shlex
from dataclasses import replace
from pathlib import Path

from physics.carriers import Exchange, explain
from physics.carriers.emit import recorder
from physics.core.bundle import Bundle, Claim, Needs, Runnable
from physics.core.encoding import Json, encode
from physics.core.errors import Command, Refusal
from physics.core.trace import RETURNED, Ended, Ending, Event
from physics.runners import find_runner
from physics.runners.requests import Machine, RunRequest, Source, TestFiles

TIMED = b"seconds "
"""The blob that says how long the tests took starts with this. That blob is never recorded."""


class SuiteCarrier:
    """The carrier that runs a project's tests through its runner.

    One worker can run many snapshots, so `given` says where the files of each are.
    """

    def claims(self, bundle: Bundle) -> list[Claim]:
        """Return no claims. Finding tests runs the project's code, so the trace supplies them."""
        return []

    def compile(self, bundle: Bundle) -> Runnable:
        """Return a runnable with all of the project's files and the runner's arguments.

        Raise a `Refusal` if the bundle has no `project`, or its entry is not a command of the
        runner.
        """
        if bundle.project is None:
            raise Refusal("this carrier needs a `project`.", "To write one: ", Command("adopt"))
        try:
            entry = shlex.split(bundle.entry)
        except ValueError as error:
            raise Refusal(f"the entry is not a command: {error}.", "Fix its quotes.") from None
        arguments = find_runner(bundle.carrier).arguments(entry)
        config = {"arguments": arguments, "derive": sorted(bundle.derive)}
        files = bundle.body | bundle.derive
        needs = Needs(python=bundle.project.python)
        runnable = Runnable(bundle.carrier, bundle.entry, files, config, needs, calls_the_roll=True)
        # A test may start any program, and naming one covers all that are installed beside it.
        return replace(runnable, programs=["sh"])

    def load(self, runnable: Runnable, folder: Path) -> None:
        """Find the runner, and remember the folder that holds the snapshots."""
        self._runner, self._folder = find_runner(runnable.carrier), folder

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        """Read from `given` which snapshot to test and what to run. Nothing runs until `close`."""
        snapshot, machine = given["snapshot"], Machine.from_json(given["machine"])
        self._tests = TestFiles(snapshot["derive"], snapshot["arguments"])
        paths = sorted(set(snapshot["paths"]).difference(self._tests.paths))
        self._source = Source(self._folder / snapshot["folder"], paths, machine)
        self._request = RunRequest.from_json(given)
        self._copies_to_prepare = given.get("ready", 0)
        return self

    def step(self, stimulus: Json) -> list[Event]:
        """Return no events, since a suite has only results."""
        return []

    def close(self) -> tuple[Json, Ending]:
        """Run or list the tests, and return their results as `out`, with the contact's ending.

        The failure messages and the timings are recorded as blobs. If the runner does not finish,
        `out` is None and the ending says why.
        """
        if self._copies_to_prepare:
            self._runner.get_ready(self._source, self._tests, self._copies_to_prepare)
            return None, RETURNED
        try:
            if self._request.only_lists:
                report = self._runner.collect(self._source, self._tests)
            else:
                report = self._runner.run(self._source, self._tests, self._request)
        except Ended as ended:
            return None, ended.ending
        explain(report.explanations)
        if report.seconds:
            recorder.blobs.append(TIMED + encode(dict(report.seconds)))
        observed = {"observations": report.observations} if report.observations else {}
        return report.results.to_json() | observed, RETURNED
