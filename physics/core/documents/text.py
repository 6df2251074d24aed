"""Reading a file that a person saved."""

import re
from pathlib import Path

from physics.core.errors import Refusal

MAX_INPUT_MB = 512
"""A file of setups or a patch is read whole, so its size is bounded."""


def read_input(path: Path) -> bytes:
    """Return the bytes of a file or pipe. Refuse one that is unreadable or over `MAX_INPUT_MB`."""
    limit = MAX_INPUT_MB << 20
    try:
        with path.open("rb") as file:
            # A pipe has no size, and is measured by reading it.
            if path.stat().st_size <= limit and len(data := file.read(limit + 1)) <= limit:
                return data
    except OSError as error:
        raise Refusal(f"{path}: {error.strerror}.", "Check the path.") from None
    raise Refusal(f"{path} is over the limit of {MAX_INPUT_MB} MB.", "Split it.")


def require_unfenced(text: str, name: str) -> None:
    """Refuse text that starts with a Markdown fence, as data copied from a chat often does."""
    if fence := re.match(r"\s*```", text):
        cause = f"{name}:{fence[0].count(chr(10)) + 1}: this line is a Markdown fence."
        raise Refusal(cause, "Remove it, and the one at the end.")


def as_text(data: bytes, name: str) -> str:
    """Decode UTF-8, dropping any byte order mark. Refuse other bytes, and name the line."""
    try:
        text = data.decode("utf-8-sig")
        where = text.find("\0")
        if where < 0:
            return text
        line = text.count("\n", 0, where) + 1
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    raise Refusal(f"{name}:{line}: this is not UTF-8 text.", "Save the file as UTF-8.")
