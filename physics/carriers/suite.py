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
"""The start of the blob that says how long the tests took. It goes on no record."""


class SuiteCarrier:
    """One worker can run many snapshots, so `given` says where the files of each are."""

    def claims(self, bundle: Bundle) -> list[Claim]:
        """None yet: finding tests runs the project's code, so the trace is what supplies them."""
        return []

    def compile(self, bundle: Bundle) -> Runnable:
        if bundle.project is None:
            raise Refusal("this carrier needs a `project`.", "To write one: ", Command("adopt"))
        try:
            entry = shlex.split(bundle.entry)
        except ValueError as error:
            raise Refusal(f"the entry is not a command: {error}.", "Mend its quotes.") from None
        arguments = find_runner(bundle.carrier).arguments(entry)
        config = {"arguments": arguments, "derive": sorted(bundle.derive)}
        files, needs = bundle.body | bundle.derive, Needs(python=bundle.project.python)
        runnable = Runnable(bundle.carrier, bundle.entry, files, config, needs, calls_the_roll=True)
        # A test may start any program, and naming one covers all that are installed beside it.
        return replace(runnable, programs=["sh"])

    def load(self, runnable: Runnable, folder: Path) -> None:
        self._runner, self._folder = find_runner(runnable.carrier), folder

    def open(self, runnable: Runnable, given: Json) -> Exchange:
        snapshot, machine = given["snapshot"], Machine.from_json(given["machine"])
        self._tests = TestFiles(snapshot["derive"], snapshot["arguments"])
        paths = sorted(set(snapshot["paths"]).difference(self._tests.paths))
        self._source = Source(self._folder / snapshot["folder"], paths, machine)
        self._request = RunRequest.from_json(given)
        return self

    def step(self, stimulus: Json) -> list[Event]:
        return []

    def close(self) -> tuple[Json, Ending]:
        try:
            if self._request.only_lists:
                ran = self._runner.collect(self._source, self._tests)
            else:
                ran = self._runner.run(self._source, self._tests, self._request)
        except Ended as ended:
            return None, ended.ending
        explain(ran.explanations)
        if ran.seconds:
            recorder.blobs.append(TIMED + encode(dict(ran.seconds)))
        observed = {"observations": ran.observations} if ran.observations else {}
        return ran.results.to_json() | observed, RETURNED
