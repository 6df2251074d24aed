"""The role that builds a body: a shell command in, the files that it leaves out."""

import os
import shutil
from base64 import b64encode
from pathlib import Path

from physics.core.encoding import Json, decode, encode
from physics.core.errors import Unknown
from physics.execution import inside
from physics.execution.protocol import FAILED
from physics.execution.serve import Answer

OUTPUT_BYTES = 4000
"""How much is kept of what a failed build printed: both its ends, where the causes are."""


def load(config: Json, folder: Path) -> Answer:
    import subprocess  # every other role starts sooner without it

    def answer(line: bytes) -> bytes:
        copy, log = shutil.copytree(folder, Path("body").resolve()), Path("build.log")
        inside.aliases = {str(copy): "body"} | inside.aliases
        with log.open("wb") as output:
            status = subprocess.call(
                decode(line), shell=True, cwd=copy, stdout=output, stderr=output
            )
        if status == 0:
            return encode(_files_in(copy))
        printed = inside.steady(_ends_of(log))
        if "No space left on device" in printed:
            raise Unknown("the disk filled during the build")
        return FAILED + encode(f"the build exited with status {status}\n{printed}".strip())

    return answer


def _files_in(folder: Path) -> Json:
    """A link to a file becomes that file."""
    return {
        str(path.relative_to(folder)): [
            os.access(path, os.X_OK),
            b64encode(path.read_bytes()).decode(),
        ]
        for path in folder.rglob("*")
        if path.is_file()
    }


def _ends_of(log: Path) -> str:
    with log.open("rb") as file:
        data = file.read(OUTPUT_BYTES + 1)
        if len(data) > OUTPUT_BYTES:
            file.seek(-OUTPUT_BYTES // 4, os.SEEK_END)
            data = data[: OUTPUT_BYTES * 3 // 4] + "\n…\n".encode() + file.read()
    return data.decode(errors="replace")
