"""Time each command in an adopted project of any runner, through each interface that users call.

The project must have clicked, and its files must be committed. Its record is restored afterwards.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Annotated

import typer
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.cache import restore_afterwards
from benchmarks.timing import timed, wait_until_idle
from benchmarks.workspaces import PHYSICS
from physics import Workspace
from physics.core.storage.layout import PROJECT_WORKSPACE

Action = Callable[[], object]


@contextmanager
def mcp_click(project: Path) -> Iterator[Action]:
    """Yield a function that clicks through a running MCP server."""
    server = StdioServerParameters(command=PHYSICS, args=["-C", str(project), "mcp"])
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def click() -> None:
            """Call the tool, and raise if it fails, since that would measure nothing."""
            if (result := portal.call(client.call_tool, "click", {})).is_error:
                raise RuntimeError(result.content)

        yield click


def api_click(project: Path) -> None:
    """Click through the Python API, in this process."""
    if not Workspace(project).click()[0].sha:
        raise RuntimeError("the edit got no sha")


def seconds_of(action: Action, prepare: Action, rounds: int) -> float:
    """Return an action's median time on an idle machine, after one round of warming up."""
    samples = []
    for _ in range(1 + rounds):
        prepare()
        wait_until_idle()
        started = perf_counter()
        action()
        samples.append(perf_counter() - started)
    return median(samples[1:])


def main(
    project: Path,
    source: Annotated[Path, typer.Argument(help="A source file of the project.")],
    before: Annotated[str, typer.Option(help="Edits go before this text in the file.")],
    insert: Annotated[str, typer.Option(help="A harmless edit, in which {} stands for a number.")],
    suite: Annotated[str, typer.Option(help="The project's own command for all of its tests.")],
    incremental: Annotated[str, typer.Option(help="Its command for only the affected tests.")],
    rounds: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    """Print the median seconds of each way to check an edit, and of each command without one."""
    project = project.resolve()
    file, numbers = project / source, count(1)
    original = file.read_text()
    if before not in original:
        raise typer.BadParameter(f"{source} does not have the text that --before gives.")

    def edit() -> None:
        """Make an edit that no cache has seen."""
        inserted = insert.replace("{}", str(next(numbers)))
        file.write_text(original.replace(before, inserted + before, 1))

    def shell(command: str) -> Action:
        """Return a function that runs a shell command in the project."""
        return partial(timed, project, ["sh", "-c", command])

    hook = shell(f"echo {{}} | {PHYSICS} hook claude")
    with restore_afterwards(project / PROJECT_WORKSPACE, file), mcp_click(project) as by_mcp:
        with_an_edit: dict[str, Action] = {
            "suite": shell(suite),
            "incremental": shell(incremental),
            "review": shell(f"{PHYSICS} review HEAD --no-differences"),
            "click": shell(f"{PHYSICS} click"),
            "click, no search": shell(f"{PHYSICS} click --no-differences"),
            "hook": hook,
            "MCP": by_mcp,
            "API": partial(api_click, project),
        }
        unchanged = {
            "bare Python": shell(f"echo {{}} | {sys.executable} -c pass"),
            "quiet hook": hook,
            **{name: shell(f"{PHYSICS} {name}") for name in ("status", "brief", "log", "check")},
        }
        times = {name: seconds_of(one, edit, rounds) for name, one in with_an_edit.items()}
        times |= {name: seconds_of(one, lambda: None, rounds) for name, one in unchanged.items()}
    print(f"| Project | {' | '.join(times)} |")
    print(f"| {project.name} | {' | '.join(f'{seconds:.2f}' for seconds in times.values())} |")


if __name__ == "__main__":
    typer.run(main)
