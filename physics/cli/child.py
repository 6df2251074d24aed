"""Run a command for the MCP server, and interrupt it when its standard input closes.

So a command never outlives the server, however the server ends.
"""

import os
import signal
import threading

from physics.cli import main


def _interrupt_when_stdin_closes(thread: int) -> None:
    """Wait until standard input closes, and then interrupt the command's thread."""
    os.read(0, 1)
    signal.pthread_kill(thread, signal.SIGTERM)


if __name__ == "__main__":
    command = threading.get_ident()
    threading.Thread(target=_interrupt_when_stdin_closes, args=[command], daemon=True).start()
    main()
