"""Paste code into a project's plain Python, to see whether a change really alters what it does."""

import json
import os
import re
import resource
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from landlockpy import AccessFS, Ruleset

from benchmarks.differences.copies import Copy

Seen = dict[str, str]
"""What a last line did, under the keys of `last_line.observe`, or else under `ends`."""

HANG_S = 10
"""Code that takes longer is taken to hang."""

MEMORY_MB = 2048
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")


@dataclass(frozen=True)
class Pasted:
    """What some code did on each side of a change."""

    before: Seen
    before_again: Seen
    after: Seen
    mended: Seen | None
    """This is what it did at the commit that mended a regression. Other cases have none."""

    @property
    def differs(self) -> bool:
        """Return whether the last line ran on both sides, and the change alone altered it."""
        is_reached = "fails earlier" not in self.before | self.after
        return is_reached and self.before == self.before_again != self.after

    @property
    def was_mended(self) -> bool:
        """Return whether the code differs, and does after the mend what it did at the base."""
        return self.differs and self.mended == self.before


def paste(codes: Sequence[str], copy: Copy, mended_by: str = "") -> list[Pasted]:
    """Run each piece of code twice at the base, after the change, and after any mend."""

    def run(code: str, revision: str) -> Seen:
        """Run the code in a clean checkout of a commit."""
        copy.check_out(revision)
        return _observe(code, copy.folder)

    return [
        Pasted(
            before=run(code, copy.base),
            before_again=run(code, copy.base),
            after=run(code, copy.changed),
            mended=run(code, mended_by) if mended_by else None,
        )
        for code in codes
    ]


def _observe(code: str, folder: Path) -> Seen:
    """Run code in a fresh, confined Python of the project in a folder, and return what it did."""
    with TemporaryDirectory(prefix="pasted-") as home:
        result = Path(home, ".seen.json")
        with subprocess.Popen(
            [folder / ".venv/bin/python", Path(__file__).with_name("last_line.py"), result],
            cwd=folder,
            env={"PATH": os.defpath, "HOME": home, "TMPDIR": home, "PYTHONHASHSEED": "0"},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=partial(_confine, [str(folder), home]),
        ) as process:
            try:
                process.communicate(code.encode(), HANG_S)
            except subprocess.TimeoutExpired:
                return {"ends": "never"}
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if not result.exists():
            return {"ends": f"with the exit code {process.returncode}"}
        seen: Seen = json.loads(_ADDRESS.sub("0x", result.read_text()).replace(home, "~"))
        return seen


def _confine(writable: Sequence[str]) -> None:
    """Limit this process's memory, and let it write only in some folders and use no TCP port."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20, MEMORY_MB << 20))
    with Ruleset() as rules:
        rules.allow_path("/", AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE)
        rules.allow_path(os.devnull, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        for folder in writable:
            rules.allow_path(folder, ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK))
        rules.restrict()
