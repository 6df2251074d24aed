"""The command line. It parses, calls `Workspace`, and prints."""

import gc
import signal
import sys
from importlib import import_module

COMMANDS = (
    *("reviewing", "beginning", "ratchet", "retiring", "hunting", "checking"),
    *("records", "seats", "nights", "callers", "live"),
)
"""The modules that register commands, in the order of `--help`."""


def main() -> None:
    # A command is short and makes few cycles; looking for them costs a tenth of a large press.
    gc.disable()
    sys.set_int_max_str_digits(0)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    from physics.cli.app import app
    from physics.cli.terminal import end_unread, guard_stderr

    guard_stderr()
    asked = next(iter(sys.argv[3:] if sys.argv[1:2] == ["-C"] else sys.argv[1:]), None)
    for module in COMMANDS:
        import_module(f"physics.cli.{module}")
        if found := [each for each in app.registered_commands if each.name == asked]:
            app.registered_commands = found  # building the others would slow every start
            break

    try:
        app(prog_name="physics")
    except BrokenPipeError:
        end_unread(sys.stdout)
    finally:
        gc.freeze()  # or Python would look for cycles as it exits
