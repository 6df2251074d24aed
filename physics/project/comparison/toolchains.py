"""A suite whose tools this machine lacks is unknown, and never dropped."""

from physics.core.errors import Refusal, Unknown
from physics.inputs.projects.suites import commands_in
from physics.project.comparison.excuses import leave_out_step
from physics.project.runs.executor import Suite, SuiteExecutor


def require_tools(tests: SuiteExecutor) -> None:
    """Where the project has only one suite, a lack of its tools stays a refusal."""
    bundle = tests.candidate.bundle
    if len(commands := commands_in(bundle.entry)) < 2:
        return
    try:
        tests.body_of(bundle.body, Suite.of(bundle))
    except Refusal:
        for command in commands:
            try:
                tests.body_of(bundle.body, Suite.of(bundle)._replace(entry=command))
            except Refusal as refusal:
                cause = f"This suite cannot run here: {command}\n{refusal.cause}"
                other = leave_out_step((command,), tests)
                raise Unknown(cause, f"{refusal.hint}\nOr {other}") from None
        raise
