"""`can-fail`: a new or edited test passes whatever the code that it calls returns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, function_of
from physics.core.words import abbreviate_list
from physics.project.comparison.change import Change, by_function, own_digest
from physics.project.mutation.runs import Budget, LineCoverage, diff_of, run_mutants
from physics.project.review.locations import definition_of, place_of
from physics.project.runs.results import TracedTest
from physics.project.runs.targets import SuiteOnSource
from physics.runners.mutants import Edit, early_return_edit, sample_values
from physics.runners.syntax import Function, text_of

RULE = Rule.CAN_FAIL

MOST_CASES = 12
"""So many cases of a test are tried. One that can fail is enough, and they seldom differ."""

FUNCTIONS_SHOWN = 3

Called: TypeAlias = dict[tuple[str, Function], set[str]]
"""This maps a source function, with its path, to the types that it was seen to return."""


class CannotFail(NamedTuple):
    """A test that passes whatever some functions of the source return."""

    called: Called
    has_run: bool
    """If this is false, the test only names those functions and never calls them."""


def findings(change: Change, budget: Budget) -> Iterator[Finding]:
    """Yield a finding for each new or edited test that cannot fail.

    Such a test passes when the functions that it calls return only sample values, or runs no source
    at all. One whose previous version could not fail either is not reported. The mutants are
    counted in `change.mutant_counts`.
    """

    def identity(function: str) -> str:
        """Return the id of the finding about one test function."""
        return finding_id(RULE, function, own_digest(change.new_tests[function][0], change.results))

    new_tests = {
        function: cases[:MOST_CASES]
        for function, cases in change.new_tests.items()
        if change.is_selected(identity(function)) and _is_written_as_a_test(function, change)
    }
    affordable = budget.affordable(list(new_tests), new_tests.__getitem__, change.current)
    change.mutant_counts["untried"] += len(new_tests) - len(affordable)
    new_tests = {function: new_tests[function] for function in affordable}
    found = _tests_that_cannot_fail(new_tests, change.current, change, budget)
    for function in _could_not_fail_before(found, change, budget):
        del found[function]
    for function, (called, has_run) in found.items():
        cases, definition = new_tests[function], definition_of(function, change.current)
        is_new = any(not _is_at_the_base(path, callee, change) for path, callee in called)
        if has_run and not is_new and _fails_at_the_base(cases, change):
            continue  # The test can fail: it pins what this change fixed.
        plain_run = change.current.with_edits(_emptying_edits(called, 0, change.current)).run(cases)
        if not all(map(plain_run.passed, cases)):
            continue
        asserts = bool(definition and definition[0].inside("assertion", definition[1]))
        if asserts and has_run and not all(_can_vary(key, change.current) for key in called):
            continue  # The test may check for the only sample value that this type has.
        is_a_note = has_run and not (asserts or is_new)
        if is_a_note:
            problem = "only shows that nothing raises"
        elif has_run:
            problem = "passes whatever the code that it calls returns"
        else:
            named = abbreviate_list({callee.name for _, callee in called})
            problem = f"never runs {named or 'any of the source'}"
        place = place_of(function, change.current)
        evidence = _evidence(called, change.current)
        yield Finding(
            identity(function), RULE, function, *place, f"{function} {problem}", evidence, is_a_note
        )


def _is_written_as_a_test(function: str, change: Change) -> bool:
    """Return whether this is an ordinary test, and not a doctest, which is there to be read."""
    if function.partition("::")[0] in change.new.derive:
        return True
    definition = definition_of(function, change.current)
    return bool(definition and definition[0].has("test", definition[1].node))


def _can_vary(key: tuple[str, Function], target: SuiteOnSource) -> bool:
    """Return whether a function's return type has more than one sample value to try."""
    code, function = target.code(key[0]), key[1]
    if not (
        code and code.language.values and function.node.child_by_field_name(code.language.result)
    ):
        return True
    return len(sample_values(code.language, function, "")) > 1


def _tests_that_cannot_fail(
    tests: Mapping[str, Sequence[str]],
    target: SuiteOnSource,
    change: Change,
    budget: Budget,
    called_later: Mapping[str, set[str]] | None = None,
) -> dict[str, CannotFail]:
    """Return the tests that pass whatever the functions that they call return.

    `called_later` has the functions that each test's next version calls. The version that is
    examined may only pass such a function on, by its name.
    """
    names = [name for cases in tests.values() for name in cases]
    coverage = LineCoverage(target.trace(names, whole=names).traced_tests if names else {})
    found = {}
    for function, cases in tests.items():
        if all(name in coverage.traces for name in cases):
            if called := _called_functions([coverage.traces[name] for name in cases], target):
                found[function] = CannotFail(called, True)
            else:
                named = _named_functions(function, target, (called_later or {}).get(function, ()))
                # A test that starts another process may run the source there, untraced.
                has_children = any(coverage.traces[name].has_children for name in cases)
                if named is not None and not has_children:
                    found[function] = CannotFail(named, False)
    found = _passing_when_emptied(found, tests, coverage, target, change, budget)
    if ran := [key for test in found.values() if test.has_run for key in test.called]:
        # A check of a value's type can fail, if other tests get other types from that function.
        lines: dict[str, set[int]] = {}
        for path, called_function in ran:
            lines.setdefault(path, set()).update(called_function.lines)
        others = _called_functions(
            target.trace(None, lines=lines).traced_tests.values(), target, outermost=False
        )
        for test in found.values():
            for key, kinds in test.called.items():
                kinds.update(filter(None, others.get(key, ())))
        found = _passing_when_emptied(found, tests, coverage, target, change, budget)
    return found


def _called_functions(
    traces: Collection[TracedTest], target: SuiteOnSource, *, outermost: bool = True
) -> Called:
    """Return the source functions that some tests called: directly, unless `outermost` is false."""
    called: Called = {}
    returns = {returned for trace in traces for returned in trace.returns}
    for path, line, kind, is_outermost in returns:
        code = target.code(path)
        if (is_outermost or not outermost) and code and (function := code.function_at(line)):
            called.setdefault((path, function), set()).add(kind)
    return called


def _named_functions(
    test: str, target: SuiteOnSource, called_later: Collection[str]
) -> Called | None:
    """Return the source functions that a test names, for a test that ran none of the source.

    Return None if the test may be about something else, such as constants or files.
    """
    if not (definition := definition_of(test, target)):
        return None
    test_code, test_function = definition
    mentioned = set(re.findall(r"\w+", text_of(test_function.node))).intersection(called_later)
    wanted = test_code.callees_in(test_function) | mentioned
    codes = filter(None, map(target.code, target.source)) if wanted else ()
    named = {
        (code.path, function): {""}
        for code in codes
        for function in code.functions
        if function.name in wanted
    }
    return named if named or test_code.is_self_contained(test_function) else None


def _passing_when_emptied(
    found: Mapping[str, CannotFail],
    tests: Mapping[str, Sequence[str]],
    coverage: LineCoverage,
    target: SuiteOnSource,
    change: Change,
    budget: Budget,
) -> dict[str, CannotFail]:
    """Return the tests that still pass when the functions they call return only sample values."""
    evaluations = [
        (function, coverage.task(_emptying_edits(test.called, turn, target), tests[function]))
        for function, test in found.items()
        if test.has_run
        for turn in range(max(len(_samples(key, test.called, target)) for key in test.called))
    ]
    outcomes = run_mutants([task for _, task in evaluations], target, budget)
    late = outcomes.count(None)
    change.mutant_counts.update(tried=len(outcomes) - late, untried=late, late=late)
    failed = {
        function
        for (function, _), failures in zip(evaluations, outcomes, strict=True)
        if failures != {}
    }
    return {function: test for function, test in found.items() if function not in failed}


def _samples(key: tuple[str, Function], called: Called, target: SuiteOnSource) -> list[str]:
    """Return the values, as source text, that an emptied function is made to return."""
    code = target.code(key[0])
    assert code is not None, "The function was found in this file."
    values = (
        value
        for kind in sorted(called[key])
        for value in sample_values(code.language, key[1], kind)
    )
    return list(dict.fromkeys(values))


def _emptying_edits(called: Called, turn: int, target: SuiteOnSource) -> list[Edit]:
    """Return edits that make each called function return its sample number `turn` at once."""
    edits = []
    for key in sorted(called, key=lambda key: (key[0], key[1].lines.start)):
        values, code = _samples(key, called, target), target.code(key[0])
        edits.append(early_return_edit(code, key[1], values[turn % len(values)]) if code else None)
    return list(filter(None, edits))


def _could_not_fail_before(
    found: Mapping[str, CannotFail], change: Change, budget: Budget
) -> set[str]:
    """Return the tests whose previous versions, at the base, could not fail either."""
    old = by_function(change.base_listing.tests)
    by_name = {function.rpartition("::")[2]: function for function in old}
    remaining = {function_of(name) for name in change.results.tests}
    base_names = {}
    for function in found:
        if function in old:
            base_names[function] = function
        else:  # It may have moved from another file or class.
            namesake = by_name.get(function.rpartition("::")[2])
            if namesake and namesake not in remaining:
                base_names[function] = namesake
    tests = {base_name: old[base_name][:MOST_CASES] for base_name in base_names.values()}
    called_later = {
        base_name: {called.name for _, called in found[function].called}
        for function, base_name in base_names.items()
    }
    cannot_fail = _tests_that_cannot_fail(tests, change.base, change, budget, called_later)
    return {function for function, base_name in base_names.items() if base_name in cannot_fail}


def _is_at_the_base(path: str, function: Function, change: Change) -> bool:
    """Return whether a source function is unchanged, or the base has one of that name."""
    if not change.lines.get(path, set()).intersection(function.lines):
        return True
    code = change.base.code(path)
    return bool(code and any(old.name == function.name for old in code.functions))


def _fails_at_the_base(cases: Sequence[str], change: Change) -> bool:
    """Return whether one of a current test's cases fails on the base's source."""
    if change.old.body == change.new.body:
        return False
    old = SuiteOnSource(change.executor, change.old.body, change.current.suite).run(cases)
    return any(old.results and old.results.outcome(name) == FAILED for name in cases)


def _evidence(called: Called, target: SuiteOnSource) -> str:
    """Return the text that shows which functions were emptied while the test still passed."""
    if not called:
        return "It names nothing outside itself."
    edits = _emptying_edits(called, 0, target)
    lines = ["It passes with this code emptied:"]
    for edit in edits[:FUNCTIONS_SHOWN]:
        mutant = diff_of(edit, target)
        key = next(k for k in called if k[0] == mutant.path and mutant.line in k[1].lines)
        others = _samples(key, called, target)[1:]
        too = f", and as well with {' or '.join(others)}" if others else ""
        lines += [f"{mutant.path}:{mutant.line}, in {key[1].name}{too}", mutant.diff]
    if len(edits) > FUNCTIONS_SHOWN:
        lines.append("…")
    return "\n".join(lines)
