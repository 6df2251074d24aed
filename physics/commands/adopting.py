"""Making a workspace beside a project's own files."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import TypeAlias

from physics.claims.terms import kill_flags
from physics.commands.advising import advise
from physics.commands.candidates import named
from physics.data.advice import Advice, worded
from physics.data.errors import Command, Refusal, Unknown
from physics.data.suite import PASSED, Results
from physics.engine.bodies import Body
from physics.engine.recording import record
from physics.engine.session import Session
from physics.evaluators.suites.probes import Probe
from physics.evaluators.suites.tests import WHOLE, Suite, Tests
from physics.inputs.adoption import Asked
from physics.inputs.projects import SETTINGS
from physics.inputs.scaffold import protect
from physics.mint import mint
from physics.storage import ignoring, layout

Page: TypeAlias = Callable[..., str]
"""The text of `bundle.yaml`, given `cpu_s` and `wall_s`."""

FIRST_RUN_S = 6 * 3600
"""For the run that times the suite."""

LEAST_CPU_S, LEAST_WALL_S, HEADROOM = 30, 120, 10
"""Raising a budget is a death, so there is room to grow; and an endless loop still ends soon."""

_HINT = (
    "Nothing was adopted. Install the project's dependencies. For Python, name the interpreter that"
    " has them with --python. Or give the runner arguments, as in:\n"
    "  physics adopt -- tests --doctest-modules"
)


@contextmanager
def adopting(folder: Path, page: Page) -> Iterator[None]:
    """Lay the workspace out. If the block fails, the project is left as it was."""
    root = folder / layout.ASIDE
    for taken in (root, folder / layout.MARKER):
        if taken.exists() or taken.is_symlink():
            raise Refusal(
                f"{taken} is there already.", "To see where it stands: ", Command("status")
            )
    root.mkdir()
    try:
        if (rule := ignoring.rule_for(folder, layout.ASIDE)) and ignoring.is_kept(folder):
            hint = f"Add this line at the end of {folder / '.gitignore'}:\n  {ignoring.LET_IN}"
            if ignoring.rule_for(folder, "."):
                hint = f"It ignores all that is new in {folder}. Narrow it, and adopt again."
            cause = f"Git would ignore {layout.ASIDE}/, so no clone would have the record."
            raise Refusal(f"{cause} The rule is {rule}.", hint)
        (root / layout.MARKER).write_text(f"format: {layout.FORMAT}\nbundle: {layout.PROJECT}\n")
        (folder / SETTINGS).write_text(
            page(cpu_s=FIRST_RUN_S, wall_s=FIRST_RUN_S), encoding="utf-8"
        )
        protect(root)
        yield
    except BaseException:
        shutil.rmtree(root)
        raise


def measure(page: Page, asked: Asked, session: Session) -> list[Advice]:
    """Freeze the suite, run it once, and set its budgets by that. Return any advice."""
    mint(None, WHOLE, bundle=None, session=session)
    (candidate,) = named([], session.store)
    tests = Tests(candidate, session)
    if Body(candidate, session).toolchain.build_s:  # so that compiling is in no budget
        Probe(tests, candidate.bundle.body, Suite.of(candidate.bundle)).run([])
    run = tests.run(candidate.bundle.body, Suite.of(candidate.bundle))
    pressed, said = record(run), run.explanations()
    if pressed.unknown:
        raise Unknown("\n".join(pressed.notes), "Nothing was adopted. Try again.")
    cpu_s = max(LEAST_CPU_S, ceil(HEADROOM * pressed.cpu_s))
    wall_s = max(LEAST_WALL_S, 2 * cpu_s, ceil(HEADROOM * run.attempts[0].wall_s))
    advice = advise(tests, run.results, most_s=wall_s)
    for delta in pressed.deltas:
        cause = f"{candidate.bundle.carrier} {delta.detail}\n{delta.printed}".strip()
        raise _refusal(cause, advice, asked)
    if not (run.results or Results()).having(PASSED):
        first = "".join(f"\n{name}\n{text}" for name, text in sorted(said.items())[:1])
        raise _refusal(f"No test passes, so there would be no claim.{first}", advice, asked)
    (session.store.root.parent / SETTINGS).write_text(
        page(cpu_s=cpu_s, wall_s=wall_s), encoding="utf-8"
    )
    return advice


def note_on(advice: Sequence[Advice], asked: Asked) -> Iterator[str]:
    """For a project that was adopted. Its needs have clicked, so to widen them is a death."""
    if advice:
        yield worded(advice)
    if keys := sorted({each.key for each in advice if each.key}):
        command, rest = asked.again(advice)
        kills = kill_flags([f"setting:{key}" for key in keys if key.startswith("needs.")])
        click = f'physics click {kills} --why "…"' if kills else "physics click"
        yield (
            f"To start again with all of that:\n  rm -r {layout.ASIDE} && {command}{rest}\n"
            f"Or set it in {SETTINGS}, and run:\n  {click}"
        )


def _refusal(cause: str, advice: Sequence[Advice], asked: Asked) -> Refusal:
    cause += f"\n{worded(advice)}" if advice else ""
    if any(each.key for each in advice):
        return Refusal(cause, "Nothing was adopted. To set all of that:\n  ", *asked.again(advice))
    return Refusal(cause, "Nothing was adopted." if advice else _HINT)
