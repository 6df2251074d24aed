"""The step of a comparison that searches for differences, and says what they count as."""

from collections.abc import Iterable
from dataclasses import replace

from physics.core.bundle import Bundle
from physics.core.differences import Effort
from physics.core.errors import Command, Refusal
from physics.core.ids import short
from physics.core.options import Options
from physics.core.review import IncompleteCheck, finding_of
from physics.core.test_results import FAILED
from physics.project.comparison.change import Change
from physics.project.comparison.record import Record
from physics.project.comparison.verdicts import Comparison
from physics.project.differences.recent import remember
from physics.project.differences.search import find_differences
from physics.runners import find_runner


def why_no_search(bundle: Bundle) -> str:
    """Say why differences cannot be sought in a bundle, or return "" if they can."""
    if not bundle.project:
        return "this workspace holds a bundle, which is not an adopted project"
    if not find_runner(bundle.carrier).finds_differences:
        is_mixed = bundle.carrier == "several"
        runner = "several runners" if is_mixed else f"the runner `{bundle.carrier}`"
        return f"this project uses {runner}"
    return ""


def require_search(bundles: Iterable[Bundle], options: Options) -> None:
    """Refuse `--same` and `--only` if differences cannot be sought in one of these bundles."""
    flag = "--same" if options.same else "--only" if options.only else ""
    for why in filter(None, map(why_no_search, bundles if flag else ())):
        cause = f"{flag} works only for a Python project that pytest alone tests, and {why}."
        raise Refusal(cause, f"Leave out {flag}.")


def add_differences(comparison: Comparison, change: Change, record: Record | None) -> None:
    """Search a change whose tests pass for differences, and add the outcome to its comparison.

    Under `--same` each difference is also a finding, and a search that fails is an unknown. With
    `--only`, the search is made unless some other rule has found that id.
    """
    session = change.executor.session
    effort, same = session.options.effort, session.options.same
    # `--only` hides other failures, so they must not make its difference seem to be gone.
    is_due = not comparison.findings if change.only else _may_pass(comparison, change, record)
    has_run = change.current_run.results is not None
    if effort == Effort.NONE or not (is_due and has_run) or why_no_search(change.new):
        return
    if not change.has_a_base or change.old.body == change.new.body:
        comparison.notes += [_nothing_to_compare(change, record)] if same else []
        return
    searched = find_differences(change, effort)
    selected = [found for found in searched.differences if change.is_selected(found.id)]
    if change.only and not selected:
        searched = replace(searched, tried=0, unreached={})  # They would deny other differences.
        comparison.notes.append(f"Nothing was found whose id starts with {change.only}.")
    comparison.searched = replace(searched, differences=selected)
    remember(selected, change)
    if same:
        comparison.findings += map(finding_of, selected)
    if searched.failure:
        cause = f"Behaviour was not compared in full. {searched.failure}"
        if same:
            remedy = "Fix the cause and try again. Without --same, only the tests decide."
            comparison.unknown.append(IncompleteCheck(cause, remedy))
        else:
            comparison.notes.append(cause)
    elif same and not (searched.tried or selected or change.only):
        comparison.notes.append("--same tried no use of the changed files, so it shows nothing.")


def _may_pass(comparison: Comparison, change: Change, record: Record | None) -> bool:
    """Return whether a change has no failures, or only such as a person may accept in a review.

    A change that updates tests on purpose fails their earlier versions. Whoever accepts that should
    see what else it altered.
    """
    results = change.results
    are_all_updated = all(
        failure.earlier
        and results.outcome(failure.name) != FAILED
        and not results.collection_error_for(failure.name)
        for failure in comparison.failures
    )
    return not comparison.failures or change.may_be_allowed or (are_all_updated and not record)


def _nothing_to_compare(change: Change, record: Record | None) -> str:
    """Return the note that no source has changed, with the ways to compare an earlier change."""
    if not change.has_a_base:
        return "--same compared nothing, because there is no earlier click."
    click = record.head.birth if record and record.head and not record.base_commit else None
    if click is None:
        return "--same compared nothing, because the source is the same as the base's."
    note = (
        f"--same compared nothing, because the source is that of the last click, sha"
        f" {short(click['sha'])}. It does not show that any earlier change kept behaviour the same."
    )
    if click["parent"]:
        press = Command("press", [short(click["candidate"])], {"same": True})
        note += f"\n  To compare that click with the one before it: {press}"
    return f"{note}\n  To compare the whole branch with its base: {Command('review')} --same"
