"""The tighten command: set the limits of bounds to what they measure now."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from physics.bounds.evaluator import measure_in_parallel
from physics.bounds.schema import with_limits
from physics.bounds.versions import versions_of
from physics.commands.clicking import click_one, freeze_suite
from physics.core.bounds import Step
from physics.core.bundle import Bundle
from physics.core.candidate import Candidate
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.results import Clicked
from physics.core.storage.user_files import save_if_unchanged
from physics.core.words import did_you_mean
from physics.engine.session import Session
from physics.hatch import hatch
from physics.inputs.changes import Stored
from physics.inputs.folders import Content, Snapshot, put_snapshot
from physics.inputs.load import load_bundle
from physics.inputs.scaffold import merge_by_union
from physics.inputs.working import working_folder

PAGE = "bundle.yaml"
_EXAMPLE = '  bounds:\n    - {id: lint, run: "ruff check --output-format sarif .", findings: sarif}'


@dataclass(frozen=True)
class Tightened:
    """The result of `tighten`: its click, and the step that each bound took."""

    clicked: Clicked
    """Nothing is tightened unless this has a sha."""
    steps: tuple[Step, ...]

    def to_json(self) -> Json:
        """Return the click's JSON, with the bounds that moved under `tightened`."""
        moved = [step for step in self.steps if self.clicked.sha and not step.why_not]
        rows = [{"id": step.id, "from": step.before, "to": step.after} for step in moved]
        return {**self.clicked.to_json(), "tightened": rows}


def tighten(ids: Sequence[str], message: str, session: Session) -> Tightened:
    """Click the working bundle with tighter limits, and on a sha write them to bundle.yaml.

    `ids` names the bounds, and an empty list means all. The caller commits the click.
    """
    store, working = session.store, working_folder(session.store)
    freeze_suite(session)
    change = Stored(working.applied_to(dict), working.name)
    bundle, _ = load_bundle(change.snapshot, change.name, index=store.index)
    bounds = select_bounds(ids, bundle)
    candidate, steps = hatch_tighter(session.state.head, change, bounds, message, session)
    clicked = click_one(candidate, session)
    before = change.snapshot[PAGE].data
    after = store.object(store.tree(candidate.tree)[PAGE].id)
    page = (store.root if working.is_a_project else working.path) / PAGE
    if clicked.sha and after != before:
        merge_by_union(store.root, page)
        # A file that was edited meanwhile is left alone, and the next click will say so.
        save_if_unchanged(page, before, after)
    return Tightened(clicked, tuple(steps))


def select_bounds(ids: Sequence[str], bundle: Bundle) -> Sequence[str]:
    """Return the given ids of bounds, or all if none is given. Refuse unknown ids."""
    known = [bound.id for bound in bundle.bounds]
    if not known:
        raise Refusal("There is no bound.", f"Add one to {PAGE}, such as:\n{_EXAMPLE}")
    if unknown := [name for name in ids if name not in known]:
        raise Refusal(f"There is no bound {unknown[0]!r}.", did_you_mean(unknown[0], known))
    return ids or known


def hatch_tighter(
    parent: str | None, change: Stored, ids: Collection[str], message: str, session: Session
) -> tuple[Candidate, list[Step]]:
    """Hatch `change` with each named bound set to its measurement. Return the steps too."""
    store, state = session.store, session.state
    steps = _measure_steps(parent, change, ids, session) if ids else []
    snapshot: Snapshot = dict(change.snapshot)
    if limits := {step.id: step.after for step in steps if step.after != step.before}:
        snapshot[PAGE] = Content(with_limits(snapshot[PAGE].data, limits))
    moved = [f"{step.id} to {step.after:,}" for step in steps if not step.why_not]
    if moved and not message:
        message = f"Tighten {', '.join(moved)}"
    tighter = replace(change, snapshot=snapshot)
    candidate = hatch(parent, tighter, store=store, live=state.live, message=message)
    return replace(candidate, tighten=tuple(ids)), steps


def _measure_steps(
    parent: str | None, change: Stored, ids: Collection[str], session: Session
) -> list[Step]:
    """Measure the named bounds on these files, and return how far each limit can move."""
    store, state = session.store, session.state
    bundle, _ = load_bundle(change.snapshot, change.name, index=store.index)
    put_snapshot(change.snapshot, store)
    versions = versions_of(bundle, parent, state.live, session)
    versions = [version for version in versions if version.bound.id in ids and not version.is_kept]
    measure_in_parallel(versions, session)
    return [version.step() for version in versions]
