"""Letting a claim live on under new names, and verifying the renames that a click recorded.

If a test changed only by following a rename, its new version takes the old one's place. So a
refactor leaves no kept version behind.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from physics.core.invariants import CLAIMS
from physics.core.renames import Rename
from physics.core.results import Breach
from physics.core.state import Commitment, Entry, Kind
from physics.core.storage import layout
from physics.core.test_results import Results, identity_of
from physics.engine.session import Revision, Session
from physics.inputs.lookup import recorded_candidate
from physics.project.cache.store import ResultCache
from physics.project.comparison.earlier import EarlierTests
from physics.project.comparison.renaming import inferred_renames, is_true_of, version_of
from physics.project.kept.versions import group_by_birth, versioned_test
from physics.project.runs.executor import Suite, SuiteExecutor
from physics.project.runs.recorded import results_of
from physics.runners import find_runner
from physics.runners.versions import VersionedTest, Versions

_tokens_in = re.compile(r"[\w$]+|[-+*%<>=!&|^~]").findall
"""This finds words and operators. A move may add or drop dots, slashes, colons and brackets."""


def renamed_claims(
    kept: Collection[Commitment], births: Mapping[str, str], executor: SuiteExecutor
) -> list[tuple[Commitment, str]]:
    """Return each kept claim that a new one equals but for a rename, with the new one's identity.

    `births` has the new claims' identities by name. The tests of the candidate's parent are
    rewritten and listed. A replay does not believe the parent's recorded identities, and lists
    those tests as they were too.
    """
    session, bundle, store = executor.session, executor.candidate.bundle, executor.session.store
    parent = store.click_of(executor.candidate.parent) if kept and births else None
    old = store.bundle(parent["bundle"]) if parent else bundle
    if not (parent and old.project and (renames := inferred_renames(old, bundle, executor))):
        return []
    before = results_of(parent, store)
    if session.revision:
        before = ResultCache(executor).list_tests(old.body, Suite.of(old)) or Results()
        executor = SuiteExecutor(executor.candidate, replace(session, revision=None))
    earlier = EarlierTests(old, list(before.tests), before, {}, birth=parent)
    identities = earlier.renamed_identities(executor)
    born = {identity: name for name, identity in births.items()}
    versions, found = find_runner(bundle.carrier).versions, []
    for click, claims in group_by_birth(kept, store):
        snapshot = store.bundle(click["bundle"])
        for claim in claims:
            name = before.names.get(identity_of(claim) or "", "")
            if identity := next(filter(born.__contains__, identities.get(name, ())), None):
                then = versioned_test(claim.label, snapshot, store)
                now = versioned_test(born[identity], bundle, store)
                if differ_only_in_names(then, now, renames, versions):
                    found.append((claim, identity))
    return found


def differ_only_in_names(
    old: VersionedTest, new: VersionedTest, renames: Sequence[Rename], versions: Versions
) -> bool:
    """Return whether two tests have the same words and operators, apart from the renamed words.

    Words of their own names do not count either. This is all that a plain `check` asks of such a
    successor, so a later release may accept more here, and never less.
    """
    addresses = (str(address) for rename in renames for address in (rename.old, rename.new))
    named = " ".join([*addresses, *(test.name.partition("[")[0] for test in (old, new))])
    ignored = set(re.findall(r"[A-Za-z_$][\w$]*", named))
    then, now = ([w for w in _tokens_in(versions.text(t)) if w not in ignored] for t in (old, new))
    return bool(renames) and then == now


def check_renames(revision: Revision, session: Session) -> Iterator[Breach]:
    """Yield a breach for each click since the revision that records a rename it did not make."""
    for click in filter(revision.is_new, session.store.entries_of_kind(Kind.SHA_TRANSITION)):
        if "renamed" in click.fields and (untrue := _untrue_rename(click, session)):
            yield Breach(
                CLAIMS,
                layout.ledger_path(click.file),
                f"Line {click.line} records a rename that its files do not show: {untrue}.",
                "Remove this file and those after it from the branch, and click again.",
            )


def _untrue_rename(click: Entry, session: Session) -> str:
    """Describe a click's first rename that is not from a name it dropped to one it has, if any."""
    store = session.store
    try:
        renames = list(map(Rename.from_json, click["renamed"]))
    except (ValueError, TypeError):
        return "it cannot be read"
    executor = SuiteExecutor(recorded_candidate(click["candidate"], store=store), session)
    parent = store.click_of(click["parent"]) or click
    old, new = (version_of(store.bundle(one["bundle"]), executor) for one in (parent, click))
    return next((one.describe() for one in renames if not is_true_of(one, old, new)), "")
