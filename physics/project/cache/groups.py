"""Sparing a group of earlier tests, while nothing that any of them touched has changed.

A group runs in one process and one order, so all that it touched is known from one run.
"""

from collections.abc import Collection
from contextlib import suppress

from physics.core.ids import hash_value
from physics.core.test_results import Results
from physics.engine.bodies import Body
from physics.project.cache.entries import Known, Memory
from physics.project.runs.instrumentation import Probe, Probed
from physics.runners.dependencies import footprints_for

_AS_WRITTEN = {"skip": [], "files": [], "first": [], "backwards": False, "apart": []}


def spared_or_run(probe: Probe, names: Collection[str], group: str) -> Probed | None:
    """None leaves it to a plain run, as for a failure that the watching may have caused."""
    session, suite = probe.tests.session, probe.suite
    footprints, index = footprints_for(suite.carrier), session.store.index
    if not (footprints and session.commit and session.options.cache):
        return None
    surroundings = Body(probe.tests.candidate, session).surroundings
    key = hash_value("memory", [surroundings, suite.entry, sorted(names)])
    then, kept = index.recall(f"tests: {group}") or (None, None)
    if then == key:
        memory = Memory.from_json(kept)
        edited = memory.edited(probe.source, suite, probe.tests)
        altered = footprints.altered(edited) if edited else None
        if altered and memory.unreached(altered).issuperset(names):
            return Probed(memory.results)
    probed = probe.run(names, touch=_AS_WRITTEN)
    if (results := probed.results or Results()).errors:
        return probed  # a file does not load, however it is run
    if not all(map(probed.passed, names)):
        return None
    with suppress(KeyError, TypeError):  # a runner may not say
        touch, memory = probed.answers["touch"], Memory(probe.source, suite.files, results)
        memory.everywhere = set(map(str, touch.get("everywhere", ())))
        touched = sum(memory.bits_of(set(map(str, touch["things"]))))
        memory.tests = dict.fromkeys(touch["tests"], Known(0, touched, None))
        index.remember(f"tests: {group}", [key, memory.to_json()])
    return probed
