"""Jobs whose tool is a list of prepared outputs, so that a runner's reader needs no toolchain."""

import shlex
from dataclasses import dataclass, field

from physics.execution.working_copy import Content, update_copy
from physics.runners.shared.commands import Command
from physics.runners.shared.jobs import Completed, Job
from physics.runners.timeouts import Timeouts

PATIENT = Timeouts({}, 600)
OVERDUE = -1
"""A limit that has passed as soon as a test begins."""


@dataclass
class ScriptedJob(Job):
    """Each call takes the next reply: a status and an output, or a function that returns them.

    The call's monitor reads that output, so whatever it finds overdue has hung.
    """

    replies: list = field(default_factory=list)
    calls: list = field(default_factory=list)

    def call(self, words, most_s=None, *, builds=False, monitor=None):
        self.calls.append(list(words))
        reply = self.replies.pop(0)
        status, output = reply() if callable(reply) else reply
        hung = monitor.poll(output.encode()) if monitor else []
        return Completed(-9 if hung else status, output, hung)


def scripted_job(folder, entry, texts, *replies, machine=None, timeouts=PATIENT, **fields):
    """Return a job for the whole suite, on a copy of these files in `folder/project`."""
    files = {path: Content(text.encode()) for path, text in texts.items()}
    update_copy(folder / "project", files)
    defaults = {"selected": None, "killed": [], "stands_for_all": True}
    return ScriptedJob(
        command=Command.of(shlex.split(entry)),
        machine=machine,
        files=files,
        project=folder / "project",
        shared_cache=folder,
        most_s=60,
        timeouts=timeouts,
        replies=list(replies),
        **defaults | fields,
    )


def outcomes(report):
    """Return each test's outcome, by its path and titles."""
    return {"::".join([test.path, *test.titles]): test.outcome for test in report.tests}


def explanations(report):
    """Return why each failed test failed, by its last title."""
    return {test.titles[-1]: test.explanation for test in report.tests if test.outcome == "failed"}
