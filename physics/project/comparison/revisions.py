"""Reading a project as a git commit has it. Its tests count whether or not anyone clicked them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from physics.core.bundle import Bundle
from physics.core.documents.text import read_input
from physics.core.errors import Refusal, Unknown
from physics.core.ids import hash_value, short
from physics.core.state import Kind
from physics.core.storage import history, layout
from physics.core.test_results import Results
from physics.core.words import abbreviate_list
from physics.engine.session import Revision, Session
from physics.inputs.folders import Snapshot
from physics.inputs.load import load_bundle
from physics.inputs.projects.snapshot import SETTINGS, project_of, snapshot_of
from physics.inputs.projects.trees import Tree, tree_at
from physics.project.cache.store import ResultCache
from physics.project.comparison.earlier import EarlierTests
from physics.project.runs.executor import SuiteExecutor
from physics.project.runs.recorded import results_of
from physics.project.runs.results import RunResult


def project_at(commit: str, session: Session) -> Bundle:
    """Return the project at a commit, read by the settings that it had, or else by today's."""
    assert session.project_root is not None, "Only a project has revisions."
    if ("project at", commit) not in session.memo:
        with tree_at(commit, session.project_root) as tree:
            require_submodules(tree, commit, session.project_root)
            settings = _settings_of(tree) or read_input(session.project_root / SETTINGS)
            snapshot = snapshot_of(tree, settings, session.store.index)
            session.memo["project at", commit] = temporary_bundle(snapshot, session)
    bundle: Bundle = session.memo["project at", commit]
    return bundle


def temporary_bundle(snapshot: Snapshot, session: Session) -> Bundle:
    """Return a snapshot's bundle, whose files this command can then read. Nothing is stored."""
    session.store.in_memory |= {content.file.id: content.data for content in snapshot.values()}
    return load_bundle(snapshot, layout.PROJECT_WORKSPACE, index=session.store.index)[0]


def _settings_of(tree: Tree) -> bytes | None:
    """Return a checkout's `bundle.yaml`, or None if it has no valid one."""
    with suppress(Refusal):
        project_of(tree.folder)
        return read_input(tree.folder / SETTINGS)
    return None


def require_submodules(tree: Tree, commit: str, home: Path) -> None:
    """Raise `Unknown` if a checked-out submodule lacks the version that a commit has for it.

    A submodule that the working tree lacks too is the same on both sides, and is let pass.
    """
    if missing := [path for path in tree.absent if (home / path / ".git").exists()]:
        names = abbreviate_list(missing)
        cause = f"The submodule {names} lacks the commit that {short(commit)} has for it."
        raise Unknown(cause, "Fetch its history: git submodule foreach --recursive git fetch")


def fork_point(
    executor: SuiteExecutor, *, even_if_alike: bool = False
) -> tuple[Revision, Results] | None:
    """Return where a click's branch left the default branch, and the test results there.

    Return None if there is no such commit, or, unless `even_if_alike`, if its source is the
    candidate's. The results come from a click of the same files or from the cache, or else that
    commit's suite is run now.
    """
    session, store = executor.session, executor.session.store
    if not (session.project_root and (commit := history.forked_at(session.project_root))):
        return None
    if not (known := store.index.recall(f"project at {commit}")):
        bundle = project_at(commit, session)
        store.index.remember(f"project at {commit}", known := [bundle.id, _source_digest(bundle)])
    if known[1] == _source_digest(executor.candidate.bundle) and not even_if_alike:
        return None
    revision = Revision(commit, history.ledger_files_in(store.root, commit))
    for click in store.entries_with(Kind.SHA_TRANSITION, "bundle", known[0], limit=1):
        return revision, results_of(click, store)
    cache = ResultCache(executor)
    if (result := cache.load_result(f"at {commit}")) is None:
        bundle = project_at(commit, session)
        reruns = EarlierTests(bundle, (), Results(), {}).on(bundle.body, executor)
        result = replace(reruns.target, killed=session.state.left_out).run()
        cache.save_result(f"at {commit}", RunResult(result.results))
    return revision, result.results or Results()


def _source_digest(bundle: Bundle) -> str:
    """Return a digest of the paths and contents of a bundle's source files."""
    return hash_value("source", {path: file.id for path, file in bundle.body.items()})
