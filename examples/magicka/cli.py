"""The `magicka` command."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import indent
from typing import Annotated, TypeAlias, TypeVar

import typer
from typer import Argument, Option

from physics import Options, Refusal, Unknown, Workspace
from physics.cli.app import Exit, Jobs
from physics.cli.terminal import complain, progress_bar, say
from physics.core.ids import short
from physics.core.words import did_you_mean
from physics.execution.extras import require_extra

from . import bodies, narrowing, profiles
from .faults import FAULTS, fresh_setups
from .game import SERVER_PACKAGES
from .gates import run_gates
from .gates.compliance import SUMMARY
from .gates.report import Report
from .gates.summary import FAULTS_SHOWN, number, verdict
from .speed import race
from .workspaces import bundle_to_judge, workspaces_to_serve

Choice = TypeVar("Choice")
Bundle: TypeAlias = Annotated[
    Path | None,
    Option(metavar="DIR", help="The default is this workspace's, or else the shipped one."),
]

ENGINES: dict[str, Callable[[], bodies.Body]] = {
    "plain": bodies.plain,
    "numba": bodies.fast,
    **{name: fault.body for name, fault in FAULTS.items()},
}

app = typer.Typer(
    help="Play Magicka, or put an engine to its gates.",
    epilog="Exit codes: 0 done; 1 a gate failed, or a mismatch; 2 refused; 3 unknown.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Print the cause of a refusal or an error, and exit with the code that `physics` would use."""
    try:
        yield
    except (Refusal, Unknown, OSError) as error:
        complain(str(error))
        raise typer.Exit(Exit.UNKNOWN if isinstance(error, Unknown) else Exit.REFUSED) from None


def choose(kind: str, name: str, choices: Mapping[str, Choice]) -> Choice:
    """Return the choice with this name, or refuse and suggest the nearest name."""
    if name not in choices:
        raise Refusal(f"There is no {kind} {name!r}.", did_you_mean(name, choices))
    return choices[name]


@app.command()
@exit_on_error()
def serve(
    host: Annotated[str, Option(metavar="ADDRESS", help="0.0.0.0 lets others in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 is any free one.")] = 8080,
    turn_s: Annotated[int, Option(min=1, max=3600, metavar="N", help="Seconds for a turn.")] = 45,
) -> None:
    """Play in a browser, on the body of the head sha. Ctrl-C stops it.

    \b
    magicka serve --port 8080
    """
    require_extra("game", "The game", *SERVER_PACKAGES)
    from .game import server
    from .game.engines import Engines
    from .game.hall import Hall
    from .game.rooms import RoomSettings

    with server.listen(host, port) as listener, suppress(KeyboardInterrupt):
        workspaces = workspaces_to_serve(say)
        say(f"loading the head of {workspaces[0].root}")
        with Engines(workspaces) as engines:
            say(f"engine {engines.head.sha}, clicked on {engines.head.scenarios} scenarios")
            say(f"play at {server.address(listener)}", "bold")
            server.server(Hall(RoomSettings(engines.head, turn_s)), engines, listener).run(
                [listener]
            )


@app.command()
@exit_on_error()
def gates(
    profile: Annotated[str, Option(metavar="NAME", help="tiny or fast (advisory), or merge.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or one of earlier reports.")],
    executions: Annotated[
        int | None, Option(metavar="N", help="More is honoured; fewer fails provenance.")
    ] = None,
    bundle: Bundle = None,
    mutants: Annotated[bool, Option(help="Run the mutants, which one gate needs.")] = True,
    game: Annotated[bool, Option(help="Play the game, which six gates need.")] = True,
    jobs: Jobs = None,
) -> None:
    """Press a profile afresh, and write a report on every gate.

    \b
    magicka gates --profile tiny --out reports
    """
    choose("profile", profile, profiles.PLANS)
    judged = bundle_to_judge(bundle)
    say(f"judging {judged}")
    with progress_bar("pressing") as progress:
        compliance = run_gates(
            judged,
            profiles.profile(profile, executions),
            out,
            with_mutants=mutants,
            with_game=game,
            options=Options(jobs=jobs, progress=progress),
            on_report=show_report,
            on_skip=lambda why: say(f"skipped  the rest of the game's gates: {why}", "yellow"),
        )
    for row in compliance["obligations"]:
        if not row["present"]:
            say(f"missing  {row['artifact']}: {row['obligation']}", "red")
        elif row["measured"] is not None and row["measured"] < row["floor"]:
            shortfall = f"{number(row['measured'])}, under {number(row['floor'])}"
            say(f"short    {row['obligation']}: {shortfall}", "red")
    say(f"{verdict(compliance)}\nsummary: {out / SUMMARY}", "bold")
    raise typer.Exit(Exit.DONE if compliance["passed"] else Exit.RED)


def show_report(report: Report) -> None:
    """Print whether a gate passed, its first faults, and any timing or narrowed mismatch."""
    word, style = ("FAILED", "red") if report.faults else ("passed", "green")
    say(f"{word}   {report.name}", style)
    lines = report.faults[:FAULTS_SHOWN]
    if time := report.details.get("time"):
        lines.append("; ".join(f"{name}: {number(n)}" for name, n in report.figures.items()))
        lines.append(f"pressed with nothing cached in {time['wall_s']} s, {time['cpu_s']} s of CPU")
    if narrowed := report.details.get("narrowed"):
        lines.append(f"narrowed to {narrowed['place']}\nfreeze: {narrowed['mint']}")
    for line in lines:
        say(indent(line, " " * 9))


@app.command()
@exit_on_error()
def narrow(delta: Annotated[str, Argument(help="A delta on a range, in this workspace.")]) -> None:
    """Narrow a delta to one execution, and show it field by field.

    \b
    physics log --kind delta
    magicka narrow 7c01d2
    """
    workspace = Workspace()
    shown = workspace.show(delta)
    if shown["kind"] != "delta" or not {"seed", "start", "count"} <= set(shown["setup"] or ()):
        raise Refusal(
            f"{delta} is not a delta on a range.", "To list some: physics log --kind delta"
        )
    mismatch = narrowing.narrow(workspace, shown["candidates"][0], shown["setup"])
    if mismatch is None:
        say("No execution of this range differs from the reference when it is run alone.")
        return
    say(f"seed {mismatch.setup['seed']}, {mismatch.place}", "bold red")
    if mismatch.fields:
        say(f"  {'field':18}{'engine':>8}{'reference':>11}", "dim")
    for name, value, right in mismatch.fields:
        say(f"  {name!s:18}{value!s:>8}{right!s:>11}{'' if value == right else '   differs'}")
    say(f"freeze: physics mint {short(mismatch.delta.id)}", "cyan")
    raise typer.Exit(Exit.RED)


@app.command()
@exit_on_error()
def speed(
    bundle: Bundle = None,
    ranges: Annotated[int, Option(min=1, metavar="N", help="Each has 2,000 executions.")] = 3,
) -> None:
    """Time an engine against the plain one, on the same executions."""
    judged = bundle_to_judge(bundle)
    say(f"timing {judged}")
    result = race(judged, ranges)
    for name, cpu_s in (("plain", result.plain_s), ("engine", result.engine_s)):
        per_record = f"{cpu_s / result.records * 1e6:.2f} µs each"
        say(f"{name:7}{result.records:,} records in {cpu_s:.3f} s of CPU, {per_record}")
    say(f"the engine is {result.plain_s / result.engine_s:.0f} times as fast", "bold")


@app.command()
@exit_on_error()
def setups(name: Annotated[str, Argument(help="A profile, or fresh.")]) -> None:
    """Print setups, for `physics mint --setups` or `physics press --setups`."""
    sets = {plan: profiles.profile(plan).setups for plan in profiles.PLANS}
    say(profiles.as_lines(choose("set", name, sets | {"fresh": fresh_setups()})).rstrip())


@app.command("bundle")
@exit_on_error()
def copy_bundle(
    engine: Annotated[str, Argument(help=f"One of: {', '.join(ENGINES)}.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder.")],
) -> None:
    """Copy the shipped bundle, with one of the engines or named faults as its body."""
    body = choose("engine", engine, ENGINES)()
    if folder.exists():
        raise Refusal(f"{folder} exists already.", "Name a new folder.")
    bodies.write_bundle(folder, body)
