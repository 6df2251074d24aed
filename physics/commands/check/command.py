"""The check command: run the parts of the check, each after those that it depends on."""

import shlex
from dataclasses import replace
from pathlib import Path

from physics.commands.check.inventory import Inventory, invariant_for
from physics.commands.check.lineage import Lineage
from physics.commands.check.losses import check_purged, check_still_purged, losses_since
from physics.commands.check.repairs import Repairs, check_ignored
from physics.commands.check.reverted import account_for_reverts
from physics.commands.check.working import (
    check_working,
    session_with_earlier_bounds,
    working_candidate,
)
from physics.commands.evaluators import evaluator_for
from physics.core.claims.deaths import digest_of
from physics.core.encoding import Json
from physics.core.errors import Damage, Refusal
from physics.core.ids import SHORT_DIGITS
from physics.core.invariants import CLAIMS, RECORDS
from physics.core.options import Options
from physics.core.results import Breach, Checked
from physics.core.storage import history, staging
from physics.core.storage.marker import bundle_place
from physics.core.storage.reverts import reverts_in
from physics.core.storage.store import Store
from physics.core.storage.temporary import temporary_folder
from physics.engine.session import Mode, Revision, open_session
from physics.inputs.changes import Folder
from physics.inputs.scaffold import write_git_rules


def check(
    root: Path,
    working: Folder,
    options: Options,
    *,
    since: str | None,
    replay: bool,
    live: bool,
    current: bool,
    allow_deaths: str | None,
    allow: str,
    rewrite: bool,
) -> Checked:
    """Check a workspace, and return its breaches, its deaths and any replay. This records nothing.

    The stores and the lineage are always checked. `since` adds a comparison with a git revision,
    whose deaths are breaches unless `allow_deaths` is their digest. If the stores are intact,
    `current` and `replay` add checks of the working bundle. In a replay, `live` lets a model be
    called, and `allow` is the digest of findings to accept. With `since`, the tests that a revert
    removed are run even without `replay`, since those that fail are deaths.

    `rewrite` first restores the pages that follow from the ledger, and the rules in `.gitignore`.
    """
    if allow_deaths and since is None:
        raise Refusal("--allow-deaths covers the deaths since a revision.", "Add --since REV.")
    before = None if since is None else history.stored_before(root, since)
    inventory = _take_inventory(root)
    if rewrite and inventory.pages:
        staging.replace(root, inventory.pages)
        inventory = _take_inventory(root)
    home = working.path if working.is_a_project else root
    if rewrite and any(check_ignored(inventory, home)):
        write_git_rules(root, bundle_place(root), anew=True)
    repairs = Repairs(inventory, before)
    breaches = list(repairs.breaches())
    are_stores_intact = not breaches
    if are_stores_intact:  # Nothing else can be checked on damaged stores.
        forgeries = Lineage(inventory.records, inventory).forgeries()
        breaches += map(repairs.for_forgery, forgeries)
        breaches += check_still_purged(inventory, working.path)
    breaches += check_ignored(inventory, home)

    deaths: list[Json] = []
    if since is not None and before is not None:
        breaches += _follow_moved_ledgers(root, since, before)
        lost = _lost_files(inventory, before, repairs)
        breaches = [*lost.values(), *(breach for breach in breaches if breach.path not in lost)]
        deaths, unfounded = losses_since(inventory, before)
        breaches += [*unfounded, *check_purged(inventory, before)]

    pressed = None
    found: list[Breach] = []
    reverts_matter = since and inventory.reverts and (deaths or _has_own_revert(inventory, since))
    if are_stores_intact and (replay or current or reverts_matter):
        mode = Mode.ORDINARY if live else Mode.OFFLINE
        with (
            temporary_folder() as scratch,
            Store(root, scratch=scratch) as store,
            open_session(store, options, mode, evaluator_for=evaluator_for) as session,
        ):
            try:
                if working.is_a_project and replay:
                    base = history.merge_bases(root, since)[0] if since else None
                    session = replace(session, revision=Revision(base, before or ()))
                if before is not None and replay:
                    session = session_with_earlier_bounds(before, session)
                candidate = working_candidate(working, session)
                if inventory.reverts:
                    candidate, deaths = account_for_reverts(candidate, deaths, since, session)
                if replay or current:
                    found, pressed = check_working(
                        candidate, working, session, allow, current=current, replay=replay
                    )
            except Damage:
                raise
            except Refusal as refusal:
                found = [Breach(CLAIMS, working.name, refusal.cause, refusal.hint)]
    digest = digest_of(deaths)
    breaches += [*_unapproved_deaths(deaths, digest or "", allow_deaths or ""), *found]
    return Checked(breaches, inventory.leftovers, deaths, digest, pressed)


def _has_own_revert(inventory: Inventory, since: str) -> bool:
    """Return whether the branch has a revert that its merge base with a revision does not have."""
    base = history.merge_bases(inventory.root, since)[0]
    earlier = {revert.commit for revert in reverts_in(inventory.root, base)}
    return any(revert.commit not in earlier for revert in inventory.reverts)


def _follow_moved_ledgers(root: Path, since: str, before: dict[str, str]) -> list[Breach]:
    """Return a breach for each ledger that the revision had in another folder, and that is gone.

    A ledger that was moved here whole is no breach, and its files are added to `before`.
    """
    breaches = []
    for commit, folder, records in history.displaced_workspaces(root, since):
        if all((root / path).is_file() for path in records):
            before.update(dict.fromkeys(records, commit))
        else:
            detail = f"It was a workspace's ledger in {commit}, and this one does not hold it."
            repair = f"git checkout {commit} -- {shlex.quote(f':/{folder}')}"
            breaches.append(Breach(RECORDS, f"{folder}/ledger", detail, repair))
    return breaches


def _lost_files(
    inventory: Inventory, before: dict[str, str], repairs: Repairs
) -> dict[str, Breach]:
    """Return, by path, a breach for each file that the revision stored and that is now missing."""
    required = {path: commit for path, commit in before.items() if path not in inventory.set_aside}
    breaches = {}
    for path, commit in history.lost_files(required, inventory.has_file).items():
        detail = f"It was in {commit}, and is missing."
        repair = repairs.restore_all_command(commit)
        breaches[path] = Breach(invariant_for(path), path, detail, repair)
    return breaches


def _take_inventory(root: Path) -> Inventory:
    """Finish any interrupted write, and then read the stores while no command changes them."""
    staging.recover(root)
    with staging.read_lock(root):
        return Inventory(root)


def _unapproved_deaths(deaths: list[Json], digest: str, allowed: str) -> list[Breach]:
    """Return a breach for each death, unless `allowed` is a long enough prefix of their digest.

    A short prefix could match by chance, or by trying reasons until one fits.
    """
    if len(allowed) >= 2 * SHORT_DIGITS and digest.startswith(allowed):
        return []
    repair = f"If a person accepts every death listed, add: --allow-deaths {digest}"
    return [
        Breach(CLAIMS, death["path"], f"{death['label']} died: {death['why']}", repair)
        for death in deaths
    ]
