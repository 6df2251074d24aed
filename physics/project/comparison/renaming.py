"""Which renames an earlier snapshot's tests follow on a later source, and the rewritten snapshot.

A change's own renames are inferred. Those of earlier clicks come from the record, so a kept test
follows a function through many renames, however much its code has changed in between.
"""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from physics.core.bundle import Bundle, Files
from physics.core.renames import Address, Rename, compose
from physics.core.state import Entry, Kind
from physics.core.test_results import Results, function_of
from physics.project.runs.executor import SuiteExecutor
from physics.runners import find_runner
from physics.runners.renaming.inference import infer, is_gone
from physics.runners.renaming.versions import Version
from physics.runners.shared.commands import entry_text


class Renamed(NamedTuple):
    """An earlier snapshot whose tests use the names and places that a later source has."""

    bundle: Bundle
    names: Mapping[str, str]
    """This has the new name of each test that is not known by its old one."""
    places: Mapping[str, tuple[str, int]]
    """Each such test is found by this function, and this position among its cases."""
    renames: Sequence[Rename] = ()


def last_click(executor: SuiteExecutor) -> Entry | None:
    """Return the project's click that the candidate follows: in a replay, the head."""
    session = executor.session
    click = session.store.click_of(
        session.state.head if session.revision else executor.candidate.parent
    )
    return click if click and session.store.bundle(click["bundle"]).project else None


def version_of(bundle: Bundle, executor: SuiteExecutor) -> Version:
    """Return a snapshot's files that can still be read, ready to be parsed."""
    memo, store = executor.session.memo, executor.session.store
    if ("version", bundle.id) not in memo:
        own = executor.candidate.bundle
        source, tests = (
            store.with_lost_files_replaced(files, own.body | own.derive)
            for files in (bundle.body, bundle.derive)
        )
        languages = find_runner(own.carrier).languages
        memo["version", bundle.id] = Version(
            source, tests, executor.session.executor.read, languages
        )
    version: Version = memo["version", bundle.id]
    return version


def inferred_renames(old: Bundle, new: Bundle, executor: SuiteExecutor) -> list[Rename]:
    """Return what was renamed or moved between two snapshots, as their files show it."""
    key, memo = ("renames", old.id, new.id), executor.session.memo
    if key not in memo:
        memo[key] = infer(version_of(old, executor), version_of(new, executor))
    return list(memo[key])


def recorded_renames(click: Entry) -> list[Rename]:
    """Return the renames that a click recorded, or none if they are malformed."""
    with suppress(ValueError, TypeError):
        return list(map(Rename.from_json, click.fields.get("renamed", ())))
    return []


def is_true_of(rename: Rename, old: Version, new: Version) -> bool:
    """Return whether a rename leads from something that is gone to something that is there."""
    return old.has(rename.old) and new.has(rename.new) and _has_left(rename.old, old, new)


def _has_left(address: Address, old: Version, new: Version) -> bool:
    """Return whether a new version lacks the definition, file or folder that an old one had."""
    if definition := old.definition_at(address):
        return is_gone(definition, address, new)
    return not new.has(address)


def renames_since(
    snapshot: Bundle, birth: Entry | None, target: Bundle, executor: SuiteExecutor
) -> list[Rename]:
    """Return the renames that lead from a snapshot to the `target`. `birth` is its click, if any.

    A name that the target has is not redirected, unless a click that is believed renamed it before
    the name came back.
    """
    old, new = version_of(snapshot, executor), version_of(target, executor)
    found: dict[Address, Rename] = {}
    chain: list[Rename] = []
    for step, is_believed in _steps_since(birth, old, target, executor):
        chain = compose(chain, step)
        found = {one.old: found[one.old] for one in chain if one.old in found}
        for rename in (one for one in chain if old.has(one.old) and new.has(one.new)):
            if (is_believed and birth) or rename.old in found or _has_left(rename.old, old, new):
                found[rename.old] = rename
    if birth is None:
        found |= {rename.old: rename for rename in inferred_renames(snapshot, target, executor)}
    return list(found.values())


def _steps_since(
    birth: Entry | None, old: Version, target: Bundle, executor: SuiteExecutor
) -> Iterator[tuple[Sequence[Rename], bool]]:
    """Yield the renames of each click that a snapshot has not seen, and whether it is believed.

    Those of other branches are included. The change since the last click comes last.
    """
    store, since = executor.session.store, executor.session.revision
    if not (last := last_click(executor)):
        return
    clicks = [] if birth == last else store.entries_of_kind(Kind.SHA_TRANSITION)
    clicks = sorted(clicks, key=lambda click: (click.depth, click["order"]))
    seen = _ancestors(birth, clicks)
    for click in clicks:
        is_later = birth is not None and click.depth > birth.depth
        renames = [] if click["candidate"] in seen else recorded_renames(click)
        if step := [rename for rename in renames if is_later or not old.has(rename.new)]:
            yield step, not (since and since.commit and since.is_new(click))
    yield inferred_renames(store.bundle(last["bundle"]), target, executor), False


def _ancestors(click: Entry | None, clicks: Sequence[Entry]) -> set[str]:
    """Return the candidates of a click, of its parent, and so on. `clicks` has the oldest first."""
    found = set()
    for earlier in reversed(clicks):
        is_the_parent = click and earlier["sha"] == click["parent"] and earlier.depth <= click.depth
        if earlier == click or is_the_parent:
            found.add(earlier["candidate"])
            click = earlier
    return found


def follow_renames(
    snapshot: Bundle, birth: Entry | None, tests: Results, source: Files, executor: SuiteExecutor
) -> Renamed:
    """Return a snapshot, which has these `tests`, rewritten for the names that a source has."""
    unchanged = Renamed(snapshot, {}, {})
    if source == snapshot.body:
        return unchanged
    target = _snapshot_with(source, executor)
    key = ("renamed", snapshot.id, birth and birth["candidate"], target.id, len(tests.tests))
    memo = executor.session.memo
    if key not in memo:
        renames = renames_since(snapshot, birth, target, executor)
        memo[key] = _rewrite(snapshot, tests, renames, target, executor) if renames else unchanged
    renamed: Renamed = memo[key]
    return renamed


def _snapshot_with(source: Files, executor: SuiteExecutor) -> Bundle:
    """Return the candidate or the last click, whichever has a source; or else the two joined."""
    own, last = executor.candidate.bundle, last_click(executor)
    if source == own.body:
        return own
    head = executor.session.store.bundle(last["bundle"]) if last else own
    return head if source == head.body else replace(own, body=source)


def _rewrite(
    snapshot: Bundle,
    tests: Results,
    renames: Sequence[Rename],
    target: Bundle,
    executor: SuiteExecutor,
) -> Renamed:
    """Return a snapshot with some renames applied to its files, command and tests' names."""
    from physics.runners.renaming.rewriting import Rewriting

    rewriting = Rewriting(version_of(snapshot, executor), version_of(target, executor), renames)
    contents = rewriting.contents({name.partition("::")[0] for name in tests.tests})

    def rewritten(files: Files) -> Files:
        """Return some of the snapshot's files with their new paths and contents."""
        edited = {
            path: replace(files[path], id=executor.temporary_file(data).id)
            for path, data in contents.items()
            if path in files
        }
        return {rewriting.paths.get(path, path): file for path, file in (files | edited).items()}

    words = shlex.split(snapshot.entry)
    new_words = list(map(rewriting.command_word, words))
    entry = snapshot.entry if new_words == words else entry_text(new_words)
    bundle = replace(
        snapshot, body=rewritten(snapshot.body), derive=rewritten(snapshot.derive), entry=entry
    )
    names, places = {}, {}
    for name in tests.tests:
        if (new_name := rewriting.test_name(name)) != name:
            _, position = tests.case_positions.get(name, ("", 0))
            names[name], places[name] = new_name, (function_of(new_name), position)
    return Renamed(bundle, names, places, renames)
