"""The command `retire`."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from typer import Option

import physics
from physics.cli.app import AsJson, Exit, Jobs, command
from physics.cli.options import Text, Texts, argument, option
from physics.cli.terminal import say, say_json
from physics.core.words import pluralize

if TYPE_CHECKING:
    from physics.project.kept.results import KeptClaim

BUDGET_S = 120
CASES_SHOWN = 2
ID_DIGITS = 14
"""An id needs this many digits, since versions that differ only in helpers share the first 8."""


@command
def retire(
    tests: Annotated[
        Texts, argument("[TEST]...", "Names, globs, or the ids of single versions.", "claim")
    ] = None,
    why: Annotated[Text, option("TEXT", "Let them die, for this reason.")] = None,
    covered: Annotated[
        bool, Option("--covered", help="Only those that catch no bug that the current tests miss.")
    ] = False,
    budget: Annotated[
        float, Option(metavar="SECONDS", min=0, help="Plant no more bugs after this long.")
    ] = BUDGET_S,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> Exit:
    """List the earlier versions of tests that still run, and what they catch; or retire some.

    \b
    physics retire
    physics retire --covered --why "The current tests catch all that these do"
    physics retire 'tests/test_export.py::*' --why "Rewritten"
    """
    from physics.cli.outcomes import exit_code, show_clicked

    workspace = physics.Workspace()
    options = physics.Options(jobs=jobs)
    names = tests or []
    if why is None or covered:
        kept = workspace.kept(*names, seconds=budget, options=options)
        kept = [claim for claim in kept if claim.is_covered or not covered]
        names = [claim.id for claim in kept]
        if why is None or not kept:
            if as_json:
                say_json({"kept": [claim.to_json() for claim in kept]})
            else:
                _show_kept(kept)
            return Exit.DONE
    retired = workspace.retire(*names, why=why, options=options)
    if as_json:
        say_json(retired.to_json())
    else:
        show_clicked(retired.clicked)
    if retired.digest and not as_json:
        versions = pluralize(len(retired.ids), "kept version")
        say(f"\n{versions} retired, digest {retired.digest}", "bold")
        say("If the branch has no other death, that is the digest for a person to approve.")
    return exit_code([retired.clicked])


def _show_kept(kept: Sequence["KeptClaim"]) -> None:
    """Print kept versions in three groups: still useful, not judged, and redundant."""
    from physics.core.test_results import function_of

    covered = [claim for claim in kept if claim.is_covered]
    catching = [claim for claim in kept if claim.catches]
    unknown = [claim for claim in kept if not (claim.is_covered or claim.catches)]
    say(pluralize(len(kept), "kept version of a test", "kept versions of tests"), "bold")
    for title, claims in (
        ("catch a bug that no current test does", catching),
        ("could not be judged", unknown),
        ("catch no planted bug that the current tests miss", covered),
    ):
        if claims:
            say(f"\nThese {title}:", "bold")
        for _, alike in groupby(claims, lambda claim: (function_of(claim.name), claim.catches)):
            say(_row(list(alike)))
    if any(claim.untried for claim in unknown):
        say("\nTo try more bugs: physics retire --budget SECONDS", "cyan")
    if covered:
        say('\nTo retire the last group: physics retire --covered --why "…"', "cyan")


def _row(claims: Sequence["KeptClaim"]) -> str:
    """Describe the kept versions of one function. Many cases share a row and a name."""
    from physics.core.test_results import function_of

    if len({claim.name for claim in claims}) > CASES_SHOWN:
        what = f"{pluralize(len(claims), 'case'):{ID_DIGITS}}  {function_of(claims[0].name)}"
        return f"  {what}   {_evidence(max(claims, key=lambda claim: claim.untried))}"
    return "\n".join(
        f"  {claim.id[:ID_DIGITS]}  {claim.name}   {_evidence(claim)}" for claim in claims
    )


def _evidence(claim: "KeptClaim") -> str:
    """Return the mutant that only this version catches, or say how many were tried."""
    if bug := claim.catches:
        return f"{bug.path}:{bug.line}\n{indent(bug.diff, ' ' * 6)}"
    if claim.untried:
        return f"{pluralize(claim.untried, 'bug')} untried"
    return f"{pluralize(claim.tried, 'bug')} tried" if claim.tried else "no bug was tried on it"
