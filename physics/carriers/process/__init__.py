"""The `process` carrier runs a program that speaks JSON Lines.

`docs/reference/carriers.md` describes those lines.
"""

import re
import shlex
from pathlib import Path

from physics.carriers.process.exchange import ProcessExchange
from physics.carriers.process.program import Program
from physics.core.bundle import Bundle, Claim, Runnable
from physics.core.encoding import Json
from physics.core.errors import Refusal

_SHELL_WORDS = ("|", "||", "&&", ";", "<", ">")


class ProcessCarrier:
    """The carrier for a program in any language, which is spoken to over pipes."""

    builds = True

    def claims(self, bundle: Bundle) -> list[Claim]:
        """Return the claims of `claims.yaml`, unchanged."""
        return list(bundle.claims)

    def compile(self, bundle: Bundle) -> Runnable:
        """Return a runnable whose command is the bundle's entry, split into words.

        Raise a `Refusal` if the entry cannot be split, or would need a shell.
        """
        try:
            command = shlex.split(bundle.entry)
        except ValueError as error:
            cause = f"the entry {bundle.entry!r} is no command: {str(error).lower()}."
            raise Refusal(cause, "Write it as for a shell, as in `entry: node main.js`.") from None
        if word := next((word for word in command if word in _SHELL_WORDS), None):
            cause = f"the entry has `{word}`, and is not run by a shell."
            raise Refusal(cause, "Put the preparation in `build`, or the whole in a script.")
        if command[0] in bundle.body and "/" not in command[0]:
            command[0] = f"./{command[0]}"
        config = {"command": command, "trace_mb": bundle.budgets.trace_mb}
        # Any word of `build` may name a program, and listing one that does not is harmless.
        words = sorted({command[0], *re.findall(r"[\w+./-]+", bundle.build)})
        return Runnable(
            bundle.carrier, bundle.entry, bundle.body, config, build=bundle.build, programs=words
        )

    def load(self, runnable: Runnable, folder: Path) -> None:
        """Start the program in the body's folder."""
        config = runnable.config
        self._program = Program(config["command"], folder, int(config["trace_mb"] * 2**20))

    def open(self, runnable: Runnable, given: Json) -> ProcessExchange:
        """Start a contact with the running program."""
        return ProcessExchange(self._program, given)
