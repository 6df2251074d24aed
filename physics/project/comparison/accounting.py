"""Accounting for every test file: a suite runs it, the settings leave it out, or it is unknown."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache

from physics.core.bundle import Bundle
from physics.core.review import IncompleteCheck
from physics.core.test_results import Results, is_under
from physics.core.words import abbreviate_list
from physics.inputs.projects.snapshot import patterns
from physics.inputs.projects.suites import submodules_of
from physics.project.comparison.excuses import leave_out_step
from physics.project.runs.executor import SuiteExecutor
from physics.runners.imports import has_tests, is_named_a_test, language_suffixes
from physics.runners.manifests import is_a_manifest, is_a_setting
from physics.runners.versions import is_a_check

_is_in_another_language = re.compile(
    r"(.*/)?([^/]*_(spec|test)\.(rb|exs|dart)|[^/]*\.bats|[^/]+Tests?\.(java|kt|cs|php|swift|scala))"
).fullmatch
_is_a_sample = re.compile(
    r"(^|/)_*(vendor|third_party|node_modules|testdata|data|examples?|fixtures?|templates?"
    r"|samples?|demos?|docs?|bench(es|marks?)?)_*/"
).search


def unrun_files(bundle: Bundle, results: Results, read: Callable[[str], bytes]) -> list[str]:
    """Return the files that hold tests, that no suite reported, and that are not left out."""
    files, reported = bundle.body | bundle.derive, _files_of(results)
    not_collected = [*results.errors, *results.uncollected]
    submodules = submodules_of(files, read)
    unrun = [
        path
        for path in files
        if is_named_a_test(path) or _is_in_another_language(path)
        if not (path in reported or _is_a_sample(path) or is_left_out(path, bundle))
        if not any(
            path == folder or is_under(path, folder) for folder in (*not_collected, *submodules)
        )
        if has_tests(path, read(files[path].id))
    ]
    suites = {name.partition("::")[0] for name in results.tests if not is_a_check(name)}
    return sorted(path for path in unrun if not _may_be_run(path, suites, files))


def _may_be_run(path: str, reported: Collection[str], files: Collection[str]) -> bool:
    """Return whether a suite that does not name its files may have run the test file `path`.

    Such a suite is run by its own command, or is known only by its report.
    """
    kind = language_suffixes(path)
    for suite in (p for p in reported if is_a_manifest(p) or is_a_setting(p) or p not in files):
        folder = os.path.dirname(suite) if suite in files else ""
        is_same_language = not suite.endswith("package.json") or kind == language_suffixes(".js")
        known = (
            p for p in reported if kind and language_suffixes(p) == kind and is_under(p, folder)
        )
        if is_under(path, folder) and is_same_language and not any(known):
            return True
    return False


def is_left_out(name: str, bundle: Bundle) -> bool:
    """Return whether the project's `leave_out` has this test, or a pattern for its file."""
    items = tuple(bundle.project.leave_out if bundle.project else ())
    return name in items or _leave_out_matcher(items)(name.partition("::")[0])


@cache
def _leave_out_matcher(items: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a matcher for the file patterns in `leave_out`, which has commands and tests too."""
    return patterns(
        [item for item in items if item[:1] == "/" or not (" " in item or "::" in item)]
    ).match_file


def _files_of(results: Results) -> set[str]:
    """Return the paths of the files that the tests in some results are in."""
    return {name.partition("::")[0] for name in results.tests}


def unaccounted_files(
    base: Bundle, results: Results, executor: SuiteExecutor, *, is_recorded: bool
) -> Iterator[IncompleteCheck]:
    """Yield an unknown outcome if the change has test files that no suite runs.

    A file that the base had too is excused. With no record, that holds only if some suite runs
    other tests in the same language.
    """
    old = {*base.body, *base.derive}
    new, untracked = executor.candidate.bundle, executor.session.store.private
    files = new.body | new.derive
    unrun = [
        path for path in unrun_files(new, results, executor.read) if files[path].id not in untracked
    ]
    reported, moved = _files_of(results), _moved_names(old, new)
    languages = set(map(language_suffixes, reported)) - {""}
    with_tests = set(map(os.path.dirname, reported))
    idle_folders = {os.path.dirname(path) for path in unrun if path in old} - with_tests

    def was_unrun_before(path: str) -> bool:
        """Return whether a file is excused because the base had it, or its idle folder, too."""
        is_old = (
            path in old or os.path.basename(path) in moved or os.path.dirname(path) in idle_folders
        )
        return is_old and (is_recorded or language_suffixes(path) in languages)

    if names := tuple(path for path in unrun if not was_unrun_before(path)):
        step = leave_out_step(tuple(f"/{name}" for name in names), executor)
        remedy = f"Put them where the project's test command finds them. Or {step}"
        yield IncompleteCheck(
            f"No suite runs the tests in: {abbreviate_list(names)}.", remedy, names
        )


def _moved_names(old: Collection[str], new: Bundle) -> set[str]:
    """Return the base names of the files that are no longer at their old paths."""
    return {os.path.basename(p) for p in old if p not in new.body and p not in new.derive}
