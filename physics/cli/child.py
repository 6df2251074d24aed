"""The command line for a server's child: it is interrupted when its standard input closes.

So it does not outlive the server, however that ends.
"""

import os
import signal
import threading

from physics.cli import main


def _interrupt_when_dropped(command: int) -> None:
    os.read(0, 1)
    signal.pthread_kill(command, signal.SIGTERM)


if __name__ == "__main__":
    command = threading.get_ident()
    threading.Thread(target=_interrupt_when_dropped, args=[command], daemon=True).start()
    main()
