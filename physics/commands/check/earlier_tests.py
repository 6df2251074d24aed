"""For an adopted project: the tests of an earlier revision, run against today's source.

No identity can cover all that one test file may do to the others. This needs none.
"""

import ast
from collections.abc import Collection, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace

from physics.commands.check import CLAIMS
from physics.data.results import Breach, Pressed
from physics.data.state import Entry, Kind
from physics.data.suite import Results, identity_of
from physics.data.words import count, some
from physics.engine.session import Session
from physics.evaluators.suites.reruns import Reruns
from physics.evaluators.suites.tests import Suite, SuiteRun, Tests, results_of
from physics.storage import layout
from physics.storage.store import Store

_REPAIR = (
    'Mend the source, or let the test die on the record:\n  physics click --kill NAME --why "…"'
)


def check_earlier_tests(
    replayed: Pressed, old_paths: Collection[str], session: Session
) -> tuple[list[Breach], Pressed]:
    """The breaches, and the replay with a note of what ran. `old_paths` were stored back then."""
    now, breaches, ran, flaky = replayed.candidate, [], 0, list[str]()
    for click, names in _earlier_tests(old_paths, session):
        suite, again = (results_of(click, session.store, run) for run in (0, -1))
        places = {name: place for name, place in suite.places.items() if name not in again.tests}
        then = Suite.of(session.store.bundle(click["bundle"]))
        reruns = Reruns(Tests(now, session), now.bundle.body, then, places, "earlier")
        run = reruns.run("tests", names)
        if not run.results or run.results.errors:
            reruns = replace(reruns, suite=_made_lenient(then, session.store))
            run = reruns.run("tests", names)
        ran += len(names)
        if red := {name: name for name in sorted(names) if not any(run.passes(name))}:
            varying, after = reruns.study(red, Results({name: suite.tests[name] for name in names}))
            flaky += varying
            breaches += [_breach(n, run, after.get(n, "")) for n in red if n not in varying]
    notes = [f"{count(ran, 'earlier test')} ran against this source."] * bool(ran)
    if flaky:
        notes.append(f"Flaky: {some(flaky)}.")
        replayed = replace(replayed, table=None, unknown=replayed.unknown + 1)
    return breaches, replace(replayed, notes=(*replayed.notes, *notes))


def _earlier_tests(
    old_paths: Collection[str], session: Session
) -> Iterator[tuple[Entry, list[str]]]:
    """The latest clicks that between them have each claim that was live then, and still is."""
    store = session.store
    clicks = [
        c for c in store.every(Kind.SHA_TRANSITION) if layout.ledger_path(c.file) in old_paths
    ]
    born = {(term["label"], term["origin"]) for click in clicks for term in click["births"]}
    wanted = {identity_of(t) for t in session.state.live if (t.label, t.origin) in born} - {None}
    for click in sorted(clicks, key=lambda c: (c.depth, c["order"]), reverse=True):
        if wanted and (bundle := store.bundle(click["bundle"])).project:
            tests = results_of(click, store).names
            names = list(dict.fromkeys(name for i, name in tests.items() if i in wanted))
            wanted -= tests.keys()
            # A doctest in the source has no earlier version apart from that source.
            if names := [name for name in names if name.partition("::")[0] in bundle.derive]:
                yield click, names


def _made_lenient(suite: Suite, store: Store) -> Suite:
    """Let modules load without what the source has since dropped. A test that needs it fails."""
    files = dict(suite.files)
    for path, file in suite.files.items():
        if path.endswith(".py") and not file.link:
            with suppress(SyntaxError, ValueError, RecursionError):
                tree = ast.parse(store.object(file.id))
                tree.body = _guarded(tree.body)
                files[path] = replace(file, id=store.put_object(ast.unparse(tree).encode()))
    return suite._replace(files=files)


def _guarded(body: list[ast.stmt]) -> list[ast.stmt]:
    guarded: list[ast.stmt] = []
    for node in body:
        if isinstance(node, ast.ClassDef):
            node.body = _guarded(node.body)
        parts = [node]
        if isinstance(node, ast.Import | ast.ImportFrom):
            if getattr(node, "module", None) == "__future__":
                guarded = [each for each in guarded if isinstance(each, ast.ImportFrom)] + parts
                continue
            parts = [copy(node) for _ in node.names]
            for part, alias in zip(parts, node.names, strict=True):
                vars(part)["names"] = [alias]
        for part in parts:
            (guard,) = ast.parse("try: 0\nexcept (ImportError, NameError, AttributeError): 0").body
            vars(guard)["body"] = [part]
            guarded.append(guard)
    return guarded


def _breach(name: str, run: SuiteRun, after: str) -> Breach:
    said, path = run.explanations(), name.partition("::")[0]
    why = said.get(name) or said.get(path) or "".join(delta.detail for delta in run.deltas)
    detail = f"As it was in the earlier revision, {name} does not pass on this source.\n{why}"
    detail += f"\n{after}"
    return Breach(CLAIMS, path, detail.strip(), _REPAIR)
