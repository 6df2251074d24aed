"""A suite whose tools this machine lacks is unknown, and never dropped."""

from dataclasses import replace

from physics.core.errors import Refusal, Unknown
from physics.engine.bodies import Body
from physics.inputs.projects.suites import commands_in
from physics.project.comparison.excuses import leaving_out
from physics.project.runs.executor import Tests


def require_tools(tests: Tests) -> None:
    """Where the project has only one suite, a lack of its tools stays a refusal."""
    candidate, bundle = tests.candidate, tests.candidate.bundle
    if len(commands := commands_in(bundle.entry)) < 2:
        return
    try:
        Body(candidate, tests.session)
    except Refusal:
        for command in commands:
            try:
                Body(replace(candidate, bundle=replace(bundle, entry=command)), tests.session)
            except Refusal as refusal:
                cause = f"This suite cannot run here: {command}\n{refusal.cause}"
                other = leaving_out((command,), tests)
                raise Unknown(cause, f"{refusal.hint}\nOr {other}") from None
        raise
