"""Explain the deaths that a check lists, from the current files and from what a replay sees."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from physics.core.encoding import Json
from physics.core.errors import Damage, Refusal, Unknown
from physics.core.options import Options
from physics.core.results import Checked
from physics.core.state import Entry, Kind, commitments_in
from physics.core.storage import history, layout
from physics.core.storage.store import Store
from physics.core.storage.temporary import temporary_folder
from physics.engine.session import Revision, Session, open_session
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.ledger import state_of
from physics.project.cache.store import ResultCache
from physics.project.comparison.earlier import EarlierTests, group_by_snapshot
from physics.project.kept.deaths import failures_of
from physics.project.kept.edits import Side
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.views.deaths import base_at, explain_deaths, is_of_a_test, side_of


def with_deaths_explained(
    checked: Checked, root: Path, working: Folder, since: str, options: Options
) -> Checked:
    """Return a check in which each death of a test has its `versions`. No digest changes.

    Each test is compared with the current files, since those are what would be merged. If the check
    made a replay, the dead tests run too. Otherwise none of the project's code runs. A record that
    is too damaged to open leaves the deaths as they are, and has breaches that say so.
    """
    paths = {death["path"] for death in checked.deaths}
    explained: list[Json] = []
    with suppress(Damage), temporary_folder() as scratch, Store(root, scratch=scratch) as store:
        deaths = filter(is_of_a_test, store.entries_of_kind(Kind.DEATH))
        entries = [entry for entry in deaths if layout.ledger_path(entry.file) in paths]
        if entries := entries + _unrecorded(checked.deaths, store):
            with open_session(store, options) as session:
                commit = history.merge_bases(root, since)[0]
                revision = Revision(commit, history.stored_before(root, since))
                session = replace(session, revision=revision)
                explained = _explain(entries, working, commit, session, bool(checked.replay))
    by_key = {_key(death): death for death in explained}
    return replace(checked, deaths=[by_key.get(_key(death), death) for death in checked.deaths])


def _unrecorded(deaths: list[Json], store: Store) -> list[Entry]:
    """Return an entry for each listed death of a claim that is still live, as after a revert."""
    live = {claim.id: claim for claim in state_of(store).claims} if store.reverts else {}
    entries = []
    for death in deaths:
        if terms := [asdict(live[key]) for key in death["terms"] if key in live]:
            fields = {key: death[key] for key in ("label", "why", "survivors")}
            fields |= {"of": "claim", "candidate": "", "terms": terms}
            entries.append(Entry(Kind.DEATH, fields, Path(death["path"]).stem))
    return entries


def _key(death: Json) -> tuple[str, ...]:
    """Return what tells one listed death from every other."""
    return death["path"], death["label"], death["why"], *death["terms"]


def _explain(
    entries: list[Entry], working: Folder, commit: str, session: Session, is_a_replay: bool
) -> list[Json]:
    """Explain some deaths since a commit. If the current files do not load, the clicks' serve."""
    store = session.store
    try:
        candidate = hatch(None, working, store=store)
    except Refusal:
        return explain_deaths(entries, store)
    head = store.click_of(session.state.head)
    now = Side(candidate.bundle, side_of(head, store).names if head else ())
    base, replayed = base_at(commit, entries, session), {}
    if is_a_replay:
        with suppress(Unknown):  # The recorded failures then stand, and are marked as such.
            replayed = _run_dead_tests(entries, base, SuiteExecutor(candidate, session))
    return explain_deaths(entries, store, now=now, base=base, replayed=replayed)


def _run_dead_tests(
    entries: list[Entry], base: Side | None, executor: SuiteExecutor
) -> dict[str, str]:
    """Run dead tests on the current source, and return each one's failure, or "" if it passes.

    A test that never became a claim runs as the base has it, or else as the current files do.
    """
    dead = [commitment for entry in entries for commitment in commitments_in(entry, "terms")]
    groups = group_by_snapshot(dead, executor.session.store)
    waiting = {entry["label"] for entry in entries if not entry["terms"]}
    for bundle in filter(None, (base and base.bundle, executor.candidate.bundle)):
        if waiting and (listed := ResultCache(executor).list_tests(bundle.body, Suite.of(bundle))):
            names = sorted(waiting & listed.tests.keys())
            groups.append(EarlierTests(bundle, names, listed, listed.case_positions))
            waiting.difference_update(names)
    return failures_of(groups, executor)
