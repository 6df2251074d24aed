"""Tamper with the stores as an agent with a shell could, and follow the repairs of `check`."""

import json
import os
import subprocess
from pathlib import Path

from project import PHYSICS
from verifier import Archives

from physics.core.ids import hash_bytes

MOST_REPAIRS = 10


def ledger(project):
    """Return the lines of each ledger file by id, in the order in which they were written.

    A file of format 2 is given as format 1 would have it, with the entries of its archive.
    """
    files = {}
    for path in (project.root / "ledger").glob("*.jsonl"):
        header, *entries = map(json.loads, path.read_bytes().splitlines())
        if header["format"] == 2:
            entries = Archives(project.root).entries[header.pop("archive")]
            header["format"] = 1
        files[path.stem] = [header, *entries]

    def depth(identity):
        return max((depth(parent) + 1 for parent in files[identity][0]["parents"]), default=0)

    return {identity: files[identity] for identity in sorted(files, key=depth)}


def write_ledger_file(project, lines):
    """Write lines as a ledger file with the right name, and return its path."""
    data = "".join(json.dumps(line) + "\n" for line in lines).encode()
    path = f"ledger/{hash_bytes('ledger', data)}.jsonl"
    project.write(path, data)
    return path


def append(project, *entries, **header):
    """Add a ledger file after the newest. Return its path."""
    *_, (newest, lines) = ledger(project).items()
    return write_ledger_file(project, [{**lines[0], "parents": [newest], **header}, *entries])


def rewrite_newest(project, edit):
    """Replace the entries of the newest ledger file with `edit(entries)`, under the right name."""
    *_, (newest, (header, *entries)) = ledger(project).items()
    (project.root / f"ledger/{newest}.jsonl").unlink()
    return write_ledger_file(project, [header, *edit(entries)])


def changing(kind, /, **fields):
    """Return an edit for `rewrite_newest` that sets fields on the entries of one kind."""
    return lambda entries: [e | fields if e["kind"] == kind else e for e in entries]


def dropping(**fields):
    """Return an edit for `rewrite_newest` that removes the entries with these fields."""
    return lambda entries: [e for e in entries if not fields.items() <= e.items()]


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def breaches(project, **options):
    """Return the invariant and the path of each breach that `check` finds."""
    return [
        (breach.invariant, breach.path) for breach in project.workspace.check(**options).breaches
    ]


def repair(project, *, cwd=None, **options):
    """Run the first repair that check prints until it is clean. Return the commands."""
    environment = {**os.environ, "PATH": f"{Path(PHYSICS).parent}{os.pathsep}{os.environ['PATH']}"}
    commands = []
    while found := project.workspace.check(**options).breaches:
        commands.append(found[0].repair.splitlines()[-1].strip())
        assert len(commands) <= MOST_REPAIRS, commands
        subprocess.run(
            commands[-1], shell=True, cwd=cwd or project.root, env=environment, check=True
        )
    return commands
