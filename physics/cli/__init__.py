"""The command line. Each command parses its arguments, calls `Workspace`, and prints.

A command imports the modules that print its result only when it runs, so that `--help` is quick.
"""

import gc
import sys
from importlib import import_module

COMMANDS = {
    "review": ("review",),
    "pin": ("pin",),
    "adopt": ("init", "adopt", "offer", "leave", "schema"),
    "click": ("hatch", "press", "click"),
    "status": ("status", "brief"),
    "retire": ("retire",),
    "check": ("check", "purge"),
    "show": ("show", "compare", "checkout"),
    "log": ("log", "graveyard", "report"),
    "loop": ("tighten", "loop"),
    "hook": ("hook",),
    "mcp": ("mcp",),
    "mint": ("mint",),
    "hunt": ("hunt",),
    "land": ("land", "residue", "draft"),
    "turn": ("turn",),
    "demo": ("demo",),
}
"""This lists each module of commands with the commands in it, in the order of `--help`."""


def main() -> None:
    """Run the command that the arguments name, loading no other, so that it starts quickly."""
    # A command is short and makes few cycles; looking for them costs a tenth of a large press.
    gc.disable()
    has_a_folder = sys.argv[1:2] == ["-C"]
    words = sys.argv[3:] if has_a_folder else sys.argv[1:]
    if words[:1] == ["hook"] and len(words) == 2:
        from physics.agents.hooks.quiet import is_quiet

        if is_quiet(words[1], sys.argv[2] if has_a_folder else "."):
            return print("{}")
    return _run(words)


def _run(words: list[str]) -> None:
    """Load the command that the words begin with, and run it."""
    import signal

    sys.set_int_max_str_digits(0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    from physics.cli.app import app
    from physics.cli.terminal import exit_for_broken_pipe, guard_stderr

    guard_stderr()
    name = words[0] if words else None
    modules = [module for module, names in COMMANDS.items() if name in names]
    for module in modules or COMMANDS:
        import_module(f"physics.cli.{module}")
    if modules:
        app.registered_commands = [info for info in app.registered_commands if info.name == name]

    try:
        app(prog_name="physics")
    except BrokenPipeError:
        exit_for_broken_pipe(sys.stdout)
    finally:
        gc.freeze()  # Otherwise Python would look for cycles as it exits.
