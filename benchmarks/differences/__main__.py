"""Run `physics` and its peers on changes that a suite misses: `python -m benchmarks.differences`.

It needs Linux with Landlock, which confines the code that it pastes into each project's Python.

The commits of a project's regressions share one `.venv`. If the source moved between them, such as
into `src`, name both folders in a `.pth` file there. `--verify` shows whether a clone is set up.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.differences.cases import Case, Kind, Project, Use, read_projects
from benchmarks.differences.copies import copy_with
from benchmarks.differences.results import Result, append_result, read_results, tables
from benchmarks.differences.tools import Tool, measure
from benchmarks.differences.verifying import fault_of

Chosen = Sequence[tuple[Project, Case]]


def main(
    folder: Annotated[
        Path,
        typer.Argument(
            help="This holds a clone for each file of cases, under that file's name. Each clone"
            " has a git-ignored .venv with the project, as editable, and its test dependencies."
        ),
    ],
    project: Annotated[list[str] | None, typer.Option(help="Take only this project.")] = None,
    case: Annotated[list[str] | None, typer.Option(help="Take only cases of this name.")] = None,
    use: Annotated[Use | None, typer.Option(help="Take only projects with this use.")] = None,
    kind: Annotated[list[Kind] | None, typer.Option(help="Take only this kind of case.")] = None,
    tool: Annotated[list[Tool] | None, typer.Option(help="Run only this tool.")] = None,
    results: Annotated[
        Path | None,
        typer.Option(help="Resume from this file. The default is FOLDER/results.jsonl."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Ignore earlier results.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="Check the cases themselves.")] = False,
) -> None:
    """Run each tool on each case, and print tables. Options that choose can be repeated."""
    projects = read_projects()
    if unknown := set(project or ()) - {each.name for each in projects}:
        raise typer.BadParameter(f"there is no file of cases for {', '.join(sorted(unknown))}.")
    chosen = [
        (owner, each)
        for owner in projects
        if (not project or owner.name in project) and use in (None, owner.use)
        for each in owner.cases
        if (not case or each.name in case) and (not kind or each.kind in kind)
    ]
    if not chosen:
        raise typer.BadParameter("no case matches these options.")
    for owner, _ in chosen:
        if not (folder / owner.name / ".venv").is_dir():
            clone = folder / owner.name
            raise typer.BadParameter(f"{clone} must be a clone of {owner.repository} with a .venv.")
    if verify:
        raise typer.Exit(0 if verify_cases(chosen, folder) else 1)
    file = results or folder / "results.jsonl"
    print(tables(run_tools(chosen, tool or list(Tool), folder, file, again)))


def run_tools(
    chosen: Chosen, tools: Sequence[Tool], clones: Path, file: Path, again: bool
) -> list[Result]:
    """Return each tool's result for each case. Only missing and failed runs are made anew."""
    earlier = {} if again else read_results(file)
    known = {key: result for key, result in earlier.items() if not result.error}
    for project, case in chosen:
        missing = [tool for tool in tools if (project.name, case.name, tool) not in known]
        if not missing:
            continue
        with copy_with(case, project, clones) as copy:
            for tool in missing:
                result = Result(
                    project=project.name,
                    case=case.name,
                    use=project.use,
                    kind=case.kind,
                    tool=tool,
                    **dict(measure(tool, case, copy)),
                )
                append_result(file, result)
                known[project.name, case.name, tool] = result
                verdict = result.error or ("shown" if result.is_shown else "nothing shown")
                title = f"{project.name} {case.name} ({case.kind}), {tool}"
                typer.echo(f"{title}: {result.seconds:.1f} s, {verdict}", err=True)
    return [known[project.name, case.name, tool] for project, case in chosen for tool in tools]


def verify_cases(chosen: Chosen, clones: Path) -> bool:
    """Print what is wrong with each case, and return whether all are sound."""
    faults = 0
    for project, case in chosen:
        with copy_with(case, project, clones) as copy:
            fault = fault_of(case, copy)
        faults += bool(fault)
        print(f"{project.name} {case.name}: {fault or 'sound'}", flush=True)
    print(f"{len(chosen) - faults} of {len(chosen)} cases are sound.")
    return not faults


if __name__ == "__main__":
    typer.run(main)
