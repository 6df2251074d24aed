"""Source that the project's install compiles. Every snapshot runs with the same, latest build."""

import os

from physics.data.bundle import Bundle
from physics.data.candidate import Candidate
from physics.data.words import some
from physics.engine.session import Session
from physics.runners.versions import versions_for

_COMPILED = (".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90")


def compiled_changes(then: Bundle, now: Bundle) -> list[str]:
    """If there are any, that a test fails on the earlier source too excuses nothing."""
    if versions_for(now.carrier).are_built_afresh:
        return []
    paths = (path for path in {*then.body, *now.body} if path.endswith(_COMPILED))
    return sorted(path for path in paths if then.body.get(path) != now.body.get(path))


def unbuilt(candidate: Candidate, session: Session) -> list[str]:
    """A note, if such source has changed since the parent, and since the latest build."""
    bundle, parent = candidate.bundle, session.store.click_of(candidate.parent)
    if not (parent and bundle.project and any(path.endswith(_COMPILED) for path in bundle.body)):
        return []
    interpreter = session.workers.pool.read_policy.interpreter(bundle.project.python)

    def written(path: str) -> float:
        place = os.path.join(interpreter.home, path)
        return os.path.getmtime(place) if os.path.exists(place) else 0

    modules = [path for path in bundle.needs.reads if path.endswith(".so")]
    modules += [path for copy in interpreter.copies for path in copy.compiled.values()]
    built = max(map(written, modules), default=0)
    changed = compiled_changes(session.store.bundle(parent["bundle"]), bundle)
    if not (newer := [path for path in changed if 0 < built < written(path)]):
        return []
    return [
        f"Not tested, since the compiled modules are older: {some(newer)}.\n"
        "Install the project again, and run: physics press"
    ]
