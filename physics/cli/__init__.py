"""The command line. Each command parses its arguments, calls `Workspace`, and prints.

A command imports the modules that print its result only when it runs, so that `--help` is quick.
"""

import gc
import os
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
    """Run the command that the arguments name, by the quickest way that there is."""
    # A command is short and makes few cycles; looking for them costs a tenth of a large press.
    gc.disable()
    start, words = _start_and_words()
    if words[:1] == ["hook"] and len(words) == 2:
        from physics.agents.hooks.quiet import is_quiet

        if is_quiet(words[1], start):
            return print("{}")
    if not _may_use_a_standby(words):
        return _run()
    from physics.cli.handover import hand_over

    if (code := hand_over(start, words)) is not None:
        sys.exit(code)
    return _run_and_leave_a_standby()


def stand_by() -> None:
    """Be the standby that a command has left behind."""
    gc.disable()
    from physics.cli.standby import serve

    serve(_run_and_leave_a_standby)


def _start_and_words() -> tuple[str, list[str]]:
    """Return the folder that the command starts in, and its words from its name on."""
    if len(sys.argv) > 2 and sys.argv[1] == "-C":
        return sys.argv[2], sys.argv[3:]
    return ".", sys.argv[1:]


def _may_use_a_standby(words: list[str]) -> bool:
    """Return whether a command may be handed to a standby, and leave one behind.

    One that may read a pipe or a device is not, since only its output is passed on.
    """
    is_on = os.environ.get("PHYSICS_STANDBY", "off" if os.environ.get("CI") else "on") != "off"
    is_frequent = words[:1] in (["click"], ["press"], ["hook"]) and "pre-commit" not in words
    reads_a_pipe = any(word == "-" or "/dev/" in word or "/proc/" in word for word in words)
    return is_on and is_frequent and sys.platform == "linux" and not reads_a_pipe


def _run_and_leave_a_standby() -> None:
    """Run the command, and then get ready for the next one if it ran any worker."""
    try:
        _run()
    finally:
        if "physics.execution.spares" in sys.modules:
            from physics.cli.standby import leave_standby

            leave_standby()


def _run() -> None:
    """Load the command that the arguments name, and no other, and run it."""
    import signal

    sys.set_int_max_str_digits(0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    from physics.cli.app import app
    from physics.cli.terminal import exit_for_broken_pipe, guard_stderr

    guard_stderr()
    name = next(iter(_start_and_words()[1]), None)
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
