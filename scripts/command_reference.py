"""Print docs/reference/commands.md, from the commands' help. A test fails if it is out of date."""

from importlib import import_module
from inspect import cleandoc
from pkgutil import iter_modules
from typing import Any

from typer.main import get_command

import physics.cli
from physics.cli.app import app

INTRODUCTION = """\
# Commands

`python scripts/command_reference.py > docs/reference/commands.md` writes this page.

Every command takes `-C DIR` before its name and `--json` after it. An id can be any unique prefix,
and `head` names the head sha. The ledger records `PHYSICS_SEAT`, or else `USER`, as who did it.
To give an option several values, repeat it, as in `--tag large --tag slow`.

| Exit code | Means |
| --- | --- |
| 0 | Done: a sha, no delta, no breach, or a text that did not land |
| 1 | Deltas or breaches |
| 2 | Refused. Nothing was recorded |
| 3 | Unknown: [a test did not run](comparison.md), or a worker, a disk or a model failed |
| 130 | Interrupted. The results that had finished are kept |

## JSON

With `--json`, standard output is one object, or one a line for several candidates. A refusal is
`{"error", "hint", "exit", "way_out"}`. `way_out` is the hint in pieces, each a text or a command:
`{"name": "click", "ids": [], "options": {"kill": ["same-items"], "why": "…"}}`. A refusal of
undeclared deaths also has `unmet_count`, and `unmet`: the `label`, `place` and `how` of the
first 20. A trace's `NaN` and `Infinity` are printed as those bare words.

| Command | Keys |
| --- | --- |
| `mint` | `minted` (the new ids), `known`, `tagged`, `residue`, `warnings` |
| | Those of `press`, if it pressed |
| `adopt` | `workspace`, `body`, `derive`, `leave_out`, `python`, `advice`, `offers` |
| | Those of `click` |
| `hatch` | `candidate`, `parent`, `buried` (the grave that holds its bundle, or null) |
| `press` | `candidate`, `contacts`, `cached`, `unknown`, `unpressed`, `cpu_s`, `load_s`, `notes` |
| | `delta_count`, and `deltas`: at most five for each of 50 claims |
| | With `--setups`, `warnings` |
| | For an adopted project, `tests`: the counts `passed` and `joined`, and `waiting` |
| | With it, `tests_run` and `tests_cached`: see [Which tests run](cache.md) |
| | And `unknowns`, each with `cause`, `remedy`, `tests`; `unknown` stays a count |
| | And `renamed`: see [Renaming and moving code](../guides/refactoring.md) |
| | And `differences`, `uses_tried`, `unreached`: [these](../guides/differences.md#output) |
| | With bounds, `bounds`, each with `id`, `measured`, `kept`, and its limit or `findings` |
| `click` | Those of `press`; `sha`, `grave` (each may be null), `deaths`, `buried`; any `implied` |
| | If tests died, `dead_tests`: the first 50, each [like a death](../guides/ci.md#read-a-death) |
| `leave` | `dry_run`; the paths `removed` and `edited`; `kept` and `unsaved`, each a text by path |
| `review` | [These](../guides/review.md#output), and `base`, `commit`, `unknown`, `allowed` |
| `pin` | `id`, `path`, `test`, `expects`, `written` (false if the test was there already) |
| `purge` | `path`, `versions`, `rewritten`, `deaths`, `deaths_digest`, `copies`, `named_in` |
| `retire` | `kept`, each with `id`, `name`, `catches`, `tried`, `untried`, `covered` |
| | With `--why`: those of `click`, `retired`, `deaths_digest` |
| `tighten` | Those of `click`; `tightened`, each with `id`, `from`, `to` |
| `loop` | Counts: `rounds`, `shas`, `graves`; `head`, `reached`, `failing`, `branch`, `report` |
| | `take`; `history`, each with `number`, `outcome`, `id`, `detail`, `seat` and its times |
| `hook` | The agent's own: see [Hooks](../guides/hooks.md). For pre-commit, `deltas` and `doubt` |
| | With those, `differences` |
| `hunt` | `candidate`, `seed`, `contacts`, `tries`, `unknown`, `deltas`, `found`, `minted` |
| `draft` | `name`, `names_file`, `examples`, `setups_file`, `scenarios`, `astray` |
| `compare` | `files`, `claims`, `traces`, each with a count; `compared`, `unpressed`, `diff` |
| `checkout` | `path`; `changes`, with `added`, `rewritten` or `removed` for a project's files |
| `brief`; `report` | `brief`; `path`, `headline` |
| `status` | `head`; counts: `scenarios`, `graves`, `residue`, `kept`; `claims`, `working`, `next` |
| | `differences` counts those that wait in residue |
| `log`, `graveyard` | `entries` or `graves`, and `count`, the total |
| | If tests died in those entries, `dead_tests` |
| `check` | `breaches`, `unknown`, `leftovers`, `deaths`, `deaths_digest`, `replay` |

A delta has `id`, `scenario`, `cites`, `class`, `trace` and `detail`. Those of failing tests
also have `cause`, which is equal where they have one cause. A breach has `invariant`,
`path`, `detail` and `repair`. [Landing](../guides/landing.md),
[Residue](../guides/residue.md) and [Models](../guides/models.md)
give the keys of `land`, `residue` and `turn`.
"""


def section(name: str, command: Any) -> str:
    """Return the Markdown for one command: its help, its examples and a table of its parameters."""
    about, _, examples = cleandoc(command.help).partition("\b")
    lines = [f"## {name}", "", about.strip(), ""]
    if examples:
        lines += ["```sh", examples.strip(), "```", ""]
    rows = [row(parameter) for parameter in command.params if parameter.name != "as_json"]
    return "\n".join(lines + (["| Takes | Which is |", "| --- | --- |", *rows, ""] if rows else []))


def row(parameter: Any) -> str:
    """Return the table's row for one parameter. Every parameter must have help."""
    spellings = (*parameter.opts, *parameter.secondary_opts)
    flags = ", ".join(flag for flag in spellings if flag.startswith("-"))
    takes = f"{flags} {parameter.metavar or ''}".strip() or parameter.name.upper()
    assert parameter.help, f"{takes} is not documented"
    return f"| `{takes}` | {parameter.help} |"


def main() -> None:
    """Import every command, and print the whole page."""
    for module in iter_modules(physics.cli.__path__):
        import_module(f"physics.cli.{module.name}")
    commands = get_command(app).commands  # type: ignore[attr-defined]
    sections = [section(name, commands[name]) for name in sorted(commands)]
    print("\n".join([INTRODUCTION, *sections]), end="")


main()
