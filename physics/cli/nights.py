"""The commands for work that nobody watches: tighten, loop and hook."""

import gc
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import physics
from physics.agents.loop.goals import ROUND_S, ROUNDS, Looped, Outcome
from physics.cli import options as takes
from physics.cli.app import AsJson, Exit, Jobs, command
from physics.cli.options import Text, Texts, argument, option
from physics.cli.terminal import complain, say, say_json, say_outcome
from physics.core.ids import short
from physics.core.words import count, first_few, nearest

if TYPE_CHECKING:
    from physics.agents.loop.goals import Round

PAYLOAD_BYTES = 64 << 20


@command
def tighten(
    bounds: Annotated[Texts, argument("[BOUND]...", "The default is all.", "claim")] = None,
    message: takes.Message = "",
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> Exit:
    """Set bounds to what they measure now, and click. None is ever loosened.

    \b
    physics tighten
    physics tighten type-errors -m "Annotate the parser"
    """
    from physics.cli.outcomes import exit_code, show_clicked

    options = physics.Options(jobs=jobs)
    tightened = physics.Workspace().tighten(*bounds or (), message=message, options=options)
    if as_json:
        say_json(tightened.to_json())
        return exit_code([tightened.clicked])
    show_clicked(tightened.clicked)
    for step in tightened.steps if tightened.clicked.sha else ():
        if step.why_not:
            say(f"{step.id} stays at {step.after:,}: {step.why_not}")
        else:
            say(f"{step.id} is tightened from {step.before:,} to {step.after:,}", "bold")
    return exit_code([tightened.clicked])


@command
def loop(
    seat: Annotated[list[str], option("COMMAND", "An agent, for a shell. Repeatable.")],
    goal: Annotated[str, option("TEXT", "What each round is to work towards.")],
    until: Annotated[Texts, option("TEST", "Failing tests to mend. Takes globs.")] = None,
    lower: Annotated[Texts, option("BOUND", "Tighten this bound at each sha.", "claim")] = None,
    higher: Annotated[
        Texts, Option("--raise", metavar="BOUND", help="The same, for one with `at_least`.")
    ] = None,
    rounds: Annotated[int | None, option("N", f"With no --hours, the default is {ROUNDS}.")] = None,
    hours: Annotated[float | None, option("H", "Stop after this long.")] = None,
    seats: Annotated[
        int | None, option("N", "Rounds at once; by default, one for each --seat.")
    ] = None,
    timeout: Annotated[
        float, option("SECONDS", f"For a seat's round; by default {ROUND_S:,}.")
    ] = ROUND_S,
    branch: Annotated[
        Text, option("NAME", "The default is loop/ and the goal's first words.")
    ] = None,
    out: Annotated[
        Path | None, option("FILE", "The report. By default it is in .physics/.")
    ] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> Exit:
    """Give copies of the head to an agent, and click what it leaves. It runs with your rights.

    \b
    physics loop --seat "claude -p" --goal "Mend the parser" --until tests/test_parser.py
    physics loop --seat ./agent.sh --seats 2 --goal "Add types" --lower type-errors --hours 8
    """
    gc.enable()  # unlike a command, a loop lasts
    workspace = physics.Workspace()
    wanted = physics.Goal(
        goal,
        seat,
        until=until or (),
        lower=lower or (),
        higher=higher or (),
        rounds=rounds,
        hours=hours,
        seats=seats,
        round_s=timeout,
        branch=branch,
    )
    tell = complain if as_json else say
    try:
        looped = workspace.loop(
            wanted, out=out, options=physics.Options(jobs=jobs), each=lambda done: tell(_line(done))
        )
    except KeyboardInterrupt:
        stopped = physics.PhysicsError("Interrupted.", "The same command goes on from here.")
        stopped.exit = Exit.INTERRUPTED
        raise stopped from None
    code = Exit.RED if looped.failing else Exit.DONE
    say_json(looped.to_json()) if as_json else _sum_up(looped, code)
    return code


def _line(done: "Round") -> str:
    what = " ".join(filter(None, [done.outcome, done.id and short(done.id)]))
    words = [done.detail.partition("\n")[0], done.seat and f"the seat {done.seat}"]
    return f"round {done.number}: {what}  {'; '.join(filter(None, words))}".rstrip()


def _sum_up(looped: Looped, code: Exit) -> None:
    from os.path import relpath

    counts = (count(looped.count(each), each) for each in (Outcome.SHA, Outcome.GRAVE))
    rounds, reached = (
        count(len(looped.history), "round"),
        "; the goal is reached" * bool(looped.reached),
    )
    say_outcome(f"{rounds}: {', '.join(counts)}; head {short(looped.head)}{reached}", code)
    if looped.failing:
        say(f"still failing: {first_few(looped.failing)}", "yellow")
    for gap in looped.unenforced:
        say(f"This system could not prevent {gap}. See docs/loop.md.", "yellow")
    say(f"report: {relpath(looped.report)}")
    if looped.branch:
        say(f"branch: {looped.branch}; to take it:")
        say(f"  {looped.take}", "cyan")
    elif looped.count(Outcome.SHA):
        say("There is no git commit here to branch from. To take the head: physics checkout head")


@command
def hook(
    agent: Annotated[
        str, argument("AGENT", "claude, codex, copilot, cursor, gemini or pre-commit.")
    ],
    as_json: AsJson = False,
) -> Exit:
    """Answer an agent's stop hook: click, or with no workspace review, and send it any delta.

    `physics offer hooks` sets these up. An agent's payload comes on standard input.
    """
    from physics.agents.hooks.agents import AGENTS, PRE_COMMIT
    from physics.agents.hooks.stopping import at_a_stop, before_a_commit

    if agent == PRE_COMMIT:
        seen = before_a_commit(Path())
        if as_json:
            say_json(seen._asdict())
        elif any(seen):
            say(seen.deltas or f"physics could not tell: {seen.doubt}")
        return Exit.RED if seen.deltas else Exit.UNKNOWN if seen.doubt else Exit.DONE
    # To an agent, 2 means "go on". With no payload to count by, that would never end.
    if agent not in AGENTS:
        raise physics.Unknown(
            f"There is no agent {agent!r}.", nearest(agent, [*AGENTS, PRE_COMMIT])
        )
    try:
        payload = json.loads("{}" if sys.stdin.isatty() else sys.stdin.buffer.read(PAYLOAD_BYTES))
        payload = {**payload}
    except (ValueError, TypeError) as error:
        cause = f"Standard input is not a hook's payload, which is a JSON object: {error}."
        raise physics.Unknown(cause, "To see the deltas yourself, click or review.") from None
    say_json(at_a_stop(agent, payload, Path()))
    return Exit.DONE
