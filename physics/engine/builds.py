"""Building a body once, in a confined worker, and keeping what that leaves in `.physics/`."""

import os
from base64 import b64decode
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from physics.data.bundle import File, Files
from physics.data.encoding import decode, encode
from physics.data.errors import Unknown
from physics.data.ids import hash_bytes, hash_value
from physics.engine.batches import answer_all
from physics.engine.session import Session
from physics.sandbox.protocol import FAILED, Failure, Fault, Limits, WorkerSpec
from physics.storage import layout

BUILT_MB = 256
"""The most that a body and what it builds may come to, in base64."""

KEPT_BUILDS = 64


def built(command: str, body: WorkerSpec, key: str, session: Session) -> Files | Failure:
    """The files that the body's workers get. `key` covers all that the build can see.

    Only a build that succeeds is kept, so installing a missing tool is enough to mend one.
    """
    kept = session.store.root / layout.LOCAL / "built" / key
    if session.options.cache:
        with suppress(OSError, ValueError):
            digest, _, answer = kept.read_bytes().partition(b" ")
            if digest.decode() == hash_bytes("built", answer):
                return _files(answer, session)
    name = hash_value("worker", [body.key, "build"])
    spec = replace(body, key=name, role="build", config=encode(None))
    limits = Limits(float("inf"), body.load_s, BUILT_MB)
    try:
        answers, failure = answer_all(session.workers.pool, spec, [encode(command)], limits)
    except Unknown:
        return Failure(Fault.LOST, "the body's build was cut short")
    finally:
        session.workers.pool.dismiss(spec)
    if failure:
        return _unloaded(failure)
    try:
        if answers[0].startswith(FAILED):
            return Failure(Fault.UNLOADED, str(decode(answers[0][1:])))
        files = _files(answers[0], session)
    except (ValueError, TypeError, AttributeError):
        return Failure(Fault.UNLOADED, "the build wrote over its worker's answer")
    with suppress(OSError):
        _keep(answers[0], kept)
    return files


def _unloaded(failure: Failure) -> Failure:
    budget = {"wall_s": "load_s", "memory_mb": "derive_mb", "trace_mb": f"{BUILT_MB} MB of files"}
    detail = f"the build {failure.fault} {budget.get(failure.detail, failure.detail)}"
    return Failure(Fault.UNLOADED, detail, failure.printed)


def _files(answer: bytes, session: Session) -> Files:
    files = {}
    for path, (executable, content) in decode(answer).items():
        if os.path.isabs(path) or ".." in path.split("/"):
            raise ValueError("not a path in the body")
        data = b64decode(content)
        files[path] = File(hash_bytes("object", data), bool(executable))
        session.cache.built[files[path].id] = data
    return files


def _keep(answer: bytes, path: Path) -> None:
    """A torn file does not match its digest, and is built again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"%b %b" % (hash_bytes("built", answer).encode(), answer))
    for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-KEPT_BUILDS]:
        old.unlink()
