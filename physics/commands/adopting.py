"""Making a workspace beside a project's own files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from pathlib import Path

from physics.commands.candidates import named
from physics.data.errors import Refusal, Unknown
from physics.data.suite import PASSED, SUITE, Results
from physics.engine.claim_cache import ClaimCaches
from physics.engine.recording import record
from physics.engine.session import Session
from physics.evaluators.suites.runs import SuiteTrial
from physics.inputs.projects import SETTINGS
from physics.inputs.requests import Setups
from physics.inputs.scaffold import protect
from physics.mint import mint_all
from physics.runners.pytest.detect import Choice
from physics.storage import ignoring, layout

FIRST_RUN_S = 6 * 3600
"""For the run that times the suite."""

LEAST_CPU_S, LEAST_WALL_S, HEADROOM = 30, 120, 10
"""Raising a budget is a death, so there is room to grow; and an endless loop still ends soon."""

_HINT = (
    "Nothing was adopted. Name the interpreter that has the project's packages with --python,"
    " or give pytest arguments, as in:\n  physics adopt -- tests --doctest-modules"
)
_CONFINED = (
    "Some tests were refused a socket or a file. If they should have it, set `needs` in"
    f" {SETTINGS}; or delete {layout.ASIDE}/ and run: physics adopt --network"
)


@contextmanager
def adopting(folder: Path, choice: Choice) -> Iterator[None]:
    """Lay the workspace out. If the block fails, the project is left as it was."""
    root = folder / layout.ASIDE
    for taken in (root, folder / layout.MARKER):
        if taken.exists() or taken.is_symlink():
            raise Refusal(f"{taken} is there already.", "To see where it stands: physics status")
    root.mkdir()
    try:
        if (rule := ignoring.rule_for(folder, layout.ASIDE)) and ignoring.is_kept(folder):
            hint = f"Add this line at the end of {folder / '.gitignore'}:\n  {ignoring.LET_IN}"
            if ignoring.rule_for(folder, "."):
                hint = f"It ignores all that is new in {folder}. Narrow it, and adopt again."
            cause = f"Git would ignore {layout.ASIDE}/, so no clone would have the record."
            raise Refusal(f"{cause} The rule is {rule}.", hint)
        (root / layout.MARKER).write_text(f"format: {layout.FORMAT}\nbundle: {layout.PROJECT}\n")
        (folder / SETTINGS).write_text(choice.page(FIRST_RUN_S, FIRST_RUN_S), encoding="utf-8")
        protect(root)
        yield
    except BaseException:
        shutil.rmtree(root)
        raise


def measure(choice: Choice, session: Session) -> list[str]:
    """Freeze the suite, run it once, and set its budgets by that. Return any advice."""
    scenarios = mint_all(Setups([SUITE]).subjects(), bundle=None, session=session)
    (candidate,) = named([], session.store)
    trial = SuiteTrial(
        candidate, ClaimCaches(scenarios, session).of(candidate.bundle), session, attempt=1
    )
    pressed, said = record(trial, session), trial.explanations()
    if pressed.unknown:
        raise Unknown("\n".join(pressed.notes), "Nothing was adopted. Try again.")
    for delta in pressed.deltas:
        raise Refusal(f"pytest {delta.detail}\n{delta.printed}".strip(), _HINT)
    if not next(iter(trial.runs()), Results()).having(PASSED):
        first = "".join(f"\n{name}\n{text}" for name, text in sorted(said.items())[:1])
        raise Refusal(f"No test passes, so there would be no claim.{first}", _HINT)
    cpu_s = max(LEAST_CPU_S, ceil(HEADROOM * pressed.cpu_s))
    wall_s = max(LEAST_WALL_S, 2 * cpu_s, ceil(HEADROOM * trial.attempts[0].wall_s))
    (session.store.root.parent / SETTINGS).write_text(choice.page(cpu_s, wall_s), encoding="utf-8")
    return [_CONFINED] * any("PermissionError" in text for text in said.values())
