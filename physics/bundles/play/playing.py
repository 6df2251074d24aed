"""A seat's play, which has one branch open at a time and records every branch."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from physics.bundles.play import checkpoints
from physics.bundles.play.branch import Branch
from physics.bundles.play.recording import StepJournal, record_branch, record_checkpoint
from physics.bundles.play.results import Fate, Observation, Recording, Step, setup_of
from physics.bundles.redaction import bundles_that_redact, redact_with_all
from physics.bundles.setups.files import read_setups
from physics.bundles.setups.request import Setups
from physics.bundles.worlds import world_code_hash
from physics.core.encoding import Json, decode, encode
from physics.core.errors import Refusal
from physics.core.ids import short
from physics.core.options import Options
from physics.core.storage.store import Store, explain_machine_faults
from physics.engine.session import Mode, open_session
from physics.hatch import candidates_named
from physics.inputs.working import working_folder


class Play:
    """A stepped contact that waits for its next stimulus. Threads may share one."""

    def __init__(
        self, root: Path, seat: str, world: str, setup: Json, candidate: str | None
    ) -> None:
        """Open a workspace, start a candidate in a stepped world, and play the setup's stimuli.

        With no `candidate`, the working bundle is hatched, and that is committed to the ledger.
        `seat` names who plays. The workers run until `close`.
        """
        self.recordings: list[Recording] = []
        """This has a recording for each branch that has been closed, the earliest first."""
        self._root, self._seat = root, seat
        self._lock = threading.RLock()
        self._is_closed = False
        Setups([setup], world=world).subjects()  # This refuses a bad setup or world name.
        with explain_machine_faults(root), ExitStack() as opened:
            store = opened.enter_context(Store(root))
            self._session = session = opened.enter_context(
                open_session(store, Options(jobs=1), Mode.LIVE)
            )
            (self.candidate,) = candidates_named([candidate] if candidate else [], store)
            if self.candidate.bundle.project:
                raise Refusal("An adopted project has no world to step.", "Add a test to it.")
            self._redactors = bundles_that_redact(working_folder(store), store)
            self._branch = Branch(self.candidate, world, self._redact(setup), session)
            self._branch.start()
            store.commit("play", seat)
            self._progress = opened.enter_context(closing(StepJournal(store, seat)))
            self._progress.save(self._branch)
            self._opened = opened.pop_all()

    @property
    def steps(self) -> list[Step]:
        """Return the steps of the latest branch. The first is its start."""
        return list(self._branch.steps)

    def step(self, stimulus: Json, *, number: int | None = None) -> Step:
        """Send one stimulus to the world, redacted, and return the step that it made.

        If `number` is that of an earlier step with the same stimulus, that step is returned and
        nothing is sent, so a caller who did not hear the answer can ask again. Any other `number`
        must be the next. The step is saved against a crash.
        """
        with self._operation():
            stimulus = self._redact(stimulus)
            steps = self._branch.steps
            if number is None or number == len(steps):
                step = self._branch.step(stimulus)
            elif 0 < number < len(steps) and encode(steps[number].stimulus) == encode(stimulus):
                step = steps[number]
            else:
                problem = "had another stimulus" if 0 < number < len(steps) else "is not the next"
                raise Refusal(f"Step {number} {problem}.", f"The next is {len(steps)}.")
            self._progress.save(self._branch)
            return step

    def observe(self, query: Json = None) -> Observation:
        """Return the world's answer to a query. Nothing changes, and nothing is recorded."""
        with self._operation():
            return self._branch.observe(_copy_json(query))

    def checkpoint(self) -> str:
        """Commit the steps so far to the ledger, and return an id that `restore` takes.

        The id also works in a later play.
        """
        with self._operation(recording=True):
            self._branch.require_open()
            checkpoint = record_checkpoint(self._branch, self._session.store)
            self._session.store.commit("play", self._seat)
            self._progress.withdraw()
            return checkpoint

    def restore(self, checkpoint: str) -> Step:
        """Record and close this branch, replay a checkpoint in a new one, and return its last step.

        Refuse a checkpoint that was played on another body or in another world. If the replay
        raises, the whole play is closed.
        """
        with self._operation(recording=True):
            session, bundle = self._session, self.candidate.bundle
            entry = checkpoints.entry_for(checkpoint, session.store)
            hint = f"To play it: start with the candidate {short(entry['candidate'])}."
            if entry["body"] != self._branch.body.runnable.key:
                raise Refusal(f"{short(entry['play'])} was played on another body.", hint)
            if entry["code"] != world_code_hash(entry["world"], bundle):
                raise Refusal(f"{short(entry['play'])} was played in another world.", hint)
            taken = checkpoints.steps_of(entry, session.store)
            taken[1:] = [step for step in taken[1:] if step.fate == Fate.TAKEN]
            branch = Branch(self.candidate, entry["world"], setup_of(taken), session)
            branch.origin = entry["play"]
            self._record_branch()
            self._branch = branch
            try:
                last = branch.start()
                self._progress.save(branch)
            except BaseException:
                self._release()
                raise
            replayed = [step.events for step in branch.steps]
            if not last.note and replayed != [step.events for step in taken]:
                return replace(last, note="the same stimuli gave other events this time")
            return last

    def close(self) -> Recording:
        """Record the open branch with its deltas, end every process, and return the recording.

        A second call returns the same recording.
        """
        with self._lock:
            if not self._is_closed:
                try:
                    with self._operation(recording=True):
                        self._record_branch()
                finally:
                    self._release()
            if not self.recordings:
                raise Refusal("This play could not be recorded.", "Start another.")
            return self.recordings[-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Close the play, which records its open branch, unless it is closed already."""
        if not self._is_closed:
            self.close()

    def _record_branch(self) -> None:
        """Close the current branch, and commit its recording."""
        self._branch.close()
        recording = record_branch(self._branch, self._session)
        self._session.store.commit("play", self._seat)
        self.recordings.append(recording)
        self._progress.withdraw()

    def _release(self) -> None:
        """Mark the play as closed, end its workers, and close its journal and its store."""
        self._is_closed = True
        self._opened.close()

    def _redact(self, value: Json) -> Json:
        """Return a copy of a JSON value, redacted by the head and by the working bundle."""
        return redact_with_all(_copy_json(value), self._redactors, self._session)

    @contextmanager
    def _operation(self, *, recording: bool = False) -> Iterator[None]:
        """Hold the lock for one operation, and refuse if the play is closed.

        With `recording`, first read what other commands have added to the ledger.
        """
        with self._lock, explain_machine_faults(self._root):
            if self._is_closed:
                raise Refusal("This play is closed.", "Start another, and restore a checkpoint.")
            if recording:
                self._session.store.catch_up()
            yield


def _copy_json(value: Json) -> Json:
    """Return a copy of a value that the caller cannot change afterwards.

    Refuse if it is not JSON.
    """
    return decode(read_setups([{"stimulus": value}])[0])["stimulus"]
