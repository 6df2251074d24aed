"""The role that builds a body. It runs a shell command, and answers with the resulting files."""

import os
from base64 import b64encode
from pathlib import Path
from typing import IO

from physics.core.encoding import Json, decode, encode
from physics.core.errors import Unknown
from physics.execution import inside
from physics.execution.protocol import FAILED
from physics.execution.serve import Answer

OUTPUT_BYTES = 4000
"""This much of a failed build's output is kept, from both ends, where the causes usually are."""


def load(config: Json, folder: Path) -> Answer:
    """Return the function that runs a build command on a copy of the body's files."""
    from physics.execution.processes import start_process  # Other roles start sooner without it.
    from physics.execution.working_copy import copy_snapshot

    def answer(line: bytes) -> bytes:
        """Run a build command, and return the files that it leaves or the reason why it failed."""
        copy = Path("body").resolve()
        copy_snapshot(folder, copy)
        inside.aliases = {str(copy): "body"} | inside.aliases
        with start_process(["/bin/sh", "-c", decode(line)], copy) as process:
            status = process.finish()
            printed = inside.normalize_text(_ends_of(process.stdout))
        if status == 0:
            return encode(_files_in(copy))
        if "No space left on device" in printed:
            raise Unknown("the disk filled during the build")
        return FAILED + encode(f"the build exited with status {status}\n{printed}".strip())

    return answer


def _files_in(folder: Path) -> Json:
    """Map each file's path to its executable bit and base64 content.

    Links to files are followed.
    """
    return {
        str(path.relative_to(folder)): [
            os.access(path, os.X_OK),
            b64encode(path.read_bytes()).decode(),
        ]
        for path in folder.rglob("*")
        if path.is_file()
    }


def _ends_of(log: IO[bytes]) -> str:
    """Return a log's text, or only its start and its end if it is long."""
    log.seek(0)
    data = log.read(OUTPUT_BYTES + 1)
    if len(data) > OUTPUT_BYTES:
        log.seek(-OUTPUT_BYTES // 4, os.SEEK_END)
        data = data[: OUTPUT_BYTES * 3 // 4] + "\n…\n".encode() + log.read()
    return data.decode(errors="replace")
