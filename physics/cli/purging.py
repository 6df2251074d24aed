"""The command `purge`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import physics
from physics.cli.app import AsJson, command
from physics.cli.options import argument, option
from physics.cli.terminal import say, say_json
from physics.data.words import count, some


@command
def purge(
    path: Annotated[Path, argument("PATH", "The file, whether or not it is still there.")],
    why: Annotated[str, option("TEXT", "The reason. A purge is a death.")] = "",
    as_json: AsJson = False,
) -> None:
    """Remove every version of a file from the record, for a secret that got in.

    \b
    physics purge settings.py --why "It held a token"
    """
    purged = physics.Workspace().purge(path.absolute(), why=why)
    if as_json:
        return say_json(asdict(purged))
    quoting = count(len(purged.rewritten), "stored file")
    say(f"purged {count(purged.versions, 'version')} of {purged.path}, and its lines in {quoting}")
    for label in purged.deaths:
        say(f"died on the record: {label}", "yellow")
    if purged.copies:
        say(f"The same content is still stored as {some(purged.copies)}. Purge that too.", "yellow")
    say("Commit the workspace. Earlier commits still hold what they held, so revoke the secret.")
    return None
