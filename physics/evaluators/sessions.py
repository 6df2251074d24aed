"""Opening a session: the one place that chooses an evaluator for a bundle."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from physics.data.bundle import Bundle
from physics.data.options import Options
from physics.engine.cache import Cache
from physics.engine.installed import Installed
from physics.engine.session import Evaluator, Mode, Session
from physics.engine.workers import Workers
from physics.evaluators.scenarios import SCENARIOS
from physics.inputs.load import bundle_place
from physics.sandbox.environment import Environment
from physics.storage import layout
from physics.storage.store import Store
from physics.trace import Traces


def evaluator_for(bundle: Bundle) -> Evaluator:
    if bundle.bounds:
        from physics.evaluators.bounds.evaluator import Bounded

        return Bounded(_for_its_body(bundle))
    return _for_its_body(bundle)


def _for_its_body(bundle: Bundle) -> Evaluator:
    if bundle.model:
        from physics.evaluators.models import MODELS

        return MODELS
    if bundle.project:
        from physics.evaluators.suites.evaluator import SUITES

        return SUITES
    return SCENARIOS


@contextmanager
def open_session(
    store: Store,
    options: Options = Options(),
    mode: Mode = Mode.ORDINARY,
    commit: Callable[[], None] | None = None,
    project: Path | None = None,
) -> Iterator[Session]:
    """When the block ends, no worker is left. `project` is for a store that lies elsewhere."""
    place = bundle_place(store.root, index=store.index)
    project = project or (store.root.parent if place == layout.PROJECT else None)
    private = [store.root / name for name in (*layout.STORES, layout.LOCAL, ".git")]
    if project:
        private += [up / ".git" for up in (project, *project.parents) if (up / ".git").exists()]
        private += [project / layout.ASIDE / name for name in (*layout.STORES, layout.LOCAL)]
    else:
        private += [store.root / place / name for name in ("body", "derive", "claims.yaml")]
    environment = Environment(map(os.path.realpath, private), project)
    cache = Cache(Installed(environment.sites, store))
    workers = Workers(store, environment, cache, options)
    with closing(workers.pool):
        if project and not options.on:
            workers.pool.prepare()  # it loads while the project's files are read
        yield Session(
            store, workers, cache, project, mode, options, Traces(store), evaluator_for, commit
        )
