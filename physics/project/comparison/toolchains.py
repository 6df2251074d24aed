"""Making sure that this machine has the tools of every suite, so that none is silently dropped."""

from physics.core.errors import Refusal, Unknown
from physics.inputs.projects.suites import commands_in
from physics.project.comparison.excuses import leave_out_step
from physics.project.runs.executor import Suite, SuiteExecutor


def require_tools(executor: SuiteExecutor) -> None:
    """Raise `Unknown`, naming the suite, if one of several suites lacks its tools here.

    A project with only one suite gets the runner's own refusal later, when that suite is run.
    """
    bundle = executor.candidate.bundle
    if len(commands := commands_in(bundle.entry)) < 2:
        return
    try:
        executor.body_of(bundle.body, Suite.of(bundle))
    except Refusal:
        for command in commands:
            try:
                executor.body_of(bundle.body, Suite.of(bundle)._replace(entry=command))
            except Refusal as refusal:
                cause = f"This suite cannot run here: {command}\n{refusal.cause}"
                other = leave_out_step((command,), executor)
                raise Unknown(cause, f"{refusal.hint}\nOr {other}") from None
        raise
