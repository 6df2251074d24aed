"""`can-fail`: a new or edited test passes whatever the code that it calls returns."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from physics.core.review import Finding, Rule, finding_id
from physics.core.test_results import FAILED, function_of
from physics.core.words import first_few
from physics.project.comparison.change import (
    Change,
    by_function,
    definition_of,
    lines_in,
    own_digest,
    place_of,
)
from physics.project.mutation.runs import Budget, LineCoverage, diff_of, run_mutants
from physics.project.runs.results import TracedTest
from physics.project.runs.targets import SuiteOnSource
from physics.runners.mutants import Edit, early_return_edit, sample_values
from physics.runners.syntax import Function, text_of

RULE = Rule.CAN_FAIL

MOST_CASES = 12
"""Of one function. One that can fail is enough, and they seldom differ in that."""

FUNCTIONS_SHOWN = 3

Called: TypeAlias = dict[tuple[str, Function], set[str]]
"""Functions of the source, by path, with the types that each was seen to return."""


class CannotFail(NamedTuple):
    called: Called
    has_run: bool
    """If not, the test only names these."""


def findings(change: Change, budget: Budget) -> Iterator[Finding]:
    def identity(function: str) -> str:
        return finding_id(RULE, function, own_digest(change.new_tests[function][0], change.results))

    written = {
        function: cases[:MOST_CASES]
        for function, cases in change.new_tests.items()
        if change.is_selected(identity(function)) and _is_written_as_a_test(function, change)
    }
    afforded = budget.affordable(list(written), written.__getitem__, change.current)
    change.mutant_counts["untried"] += len(written) - len(afforded)
    written = {function: written[function] for function in afforded}
    found = _tests_that_cannot_fail(written, change.current, change, budget)
    for function in _could_not_fail_before(found, change, budget):
        del found[function]
    for function, (called, has_run) in found.items():
        cases, where = written[function], definition_of(function, change.current)
        is_new = any(not _is_at_the_base(path, each, change) for path, each in called)
        if has_run and not is_new and _fails_at_the_base(cases, change):
            continue  # so it pins what this change mended
        in_earnest = change.current.with_edits(_emptying_edits(called, 0, change.current)).run(
            cases
        )
        if not all(map(in_earnest.passed, cases)):
            continue
        asserts = bool(where and where[0].inside("assertion", where[1]))
        if asserts and has_run and not all(_can_vary(key, change.current) for key in called):
            continue  # it may check for just the one value that the table has
        is_a_note = has_run and not (asserts or is_new)
        how = "passes whatever the code that it calls returns"
        if is_a_note:
            how = "only shows that nothing raises"
        elif not has_run:
            how = (
                f"never runs {first_few({each.name for _, each in called}) or 'any of the source'}"
            )
        place, witness = place_of(function, change.current), _evidence(called, change.current)
        yield Finding(
            identity(function), RULE, function, *place, f"{function} {how}", witness, is_a_note
        )


def _is_written_as_a_test(function: str, change: Change) -> bool:
    """Not a doctest, which is there to be read."""
    if function.partition("::")[0] in change.new.derive:
        return True
    where = definition_of(function, change.current)
    return bool(where and where[0].has("test", where[1].node))


def _can_vary(key: tuple[str, Function], side: SuiteOnSource) -> bool:
    code, function = side.code(key[0]), key[1]
    if not (
        code and code.language.values and function.node.child_by_field_name(code.language.result)
    ):
        return True
    return len(sample_values(code.language, function, "")) > 1


def _tests_that_cannot_fail(
    tests: Mapping[str, Sequence[str]],
    side: SuiteOnSource,
    change: Change,
    budget: Budget,
    later: Mapping[str, set[str]] | None = None,
) -> dict[str, CannotFail]:
    """`later` has what a test's next version calls. This one may only hand that on, by name."""
    names = [name for cases in tests.values() for name in cases]
    reach = LineCoverage(side.trace(names, whole=names).traced_tests if names else {})
    found = {}
    for function, cases in tests.items():
        if all(name in reach.traces for name in cases):
            if called := _called_functions([reach.traces[name] for name in cases], side):
                found[function] = CannotFail(called, True)
            elif (
                named := _named_functions(function, side, (later or {}).get(function, ()))
            ) is not None:
                is_apart = any(reach.traces[name].has_children for name in cases)
                found |= {} if is_apart else {function: CannotFail(named, False)}
    found = _passing_when_emptied(found, tests, reach, side, change, budget)
    if ran := [key for each in found.values() if each.has_run for key in each.called]:
        # The type of a value says something, if other tests get others from the same function.
        lines = lines_in({path: [f for p, f in ran if p == path] for path, _ in ran})
        others = _called_functions(
            side.trace(None, lines=lines).traced_tests.values(), side, outermost=False
        )
        for each in found.values():
            for key, kinds in each.called.items():
                kinds.update(filter(None, others.get(key, ())))
        found = _passing_when_emptied(found, tests, reach, side, change, budget)
    return found


def _called_functions(
    seen: Collection[TracedTest], side: SuiteOnSource, *, outermost: bool = True
) -> Called:
    called: Called = {}
    for path, line, kind, is_outermost in {each for its in seen for each in its.returns}:
        code = side.code(path)
        if (is_outermost or not outermost) and code and (function := code.function_at(line)):
            called.setdefault((path, function), set()).add(kind)
    return called


def _named_functions(test: str, side: SuiteOnSource, later: Collection[str]) -> Called | None:
    """For a test that ran none of the source. None if it may be about constants, say, or files."""
    if not (where := definition_of(test, side)):
        return None
    mentioned = set(re.findall(r"\w+", text_of(where[1].node))).intersection(later)
    wanted = where[0].callees_in(where[1]) | mentioned
    codes = filter(None, (side.code(path) for path in side.source)) if wanted else ()
    named = {(c.path, f): {""} for c in codes for f in c.functions if f.name in wanted}
    return named or ({} if where[0].is_self_contained(where[1]) else None)


def _passing_when_emptied(
    found: Mapping[str, CannotFail],
    tests: Mapping[str, Sequence[str]],
    reach: LineCoverage,
    side: SuiteOnSource,
    change: Change,
    budget: Budget,
) -> dict[str, CannotFail]:
    """Those that pass with each sample in turn as the value of all that they call."""
    evaluations = [
        (function, reach.task(_emptying_edits(each.called, turn, side), tests[function]))
        for function, each in found.items()
        if each.has_run
        for turn in range(max(len(_samples(key, each.called, side)) for key in each.called))
    ]
    outcomes = run_mutants([bug for _, bug in evaluations], side, budget)
    late = outcomes.count(None)
    change.mutant_counts.update(tried=len(outcomes) - late, untried=late, late=late)
    failed = {
        function for (function, _), its in zip(evaluations, outcomes, strict=True) if its != {}
    }
    return {function: each for function, each in found.items() if function not in failed}


def _samples(key: tuple[str, Function], called: Called, side: SuiteOnSource) -> list[str]:
    code = side.code(key[0])
    assert code is not None, "the function was found in it"
    values = (v for kind in sorted(called[key]) for v in sample_values(code.language, key[1], kind))
    return list(dict.fromkeys(values))


def _emptying_edits(called: Called, turn: int, side: SuiteOnSource) -> list[Edit]:
    edits = []
    for key in sorted(called, key=lambda key: (key[0], key[1].lines.start)):
        values, code = _samples(key, called, side), side.code(key[0])
        edits.append(early_return_edit(code, key[1], values[turn % len(values)]) if code else None)
    return list(filter(None, edits))


def _could_not_fail_before(
    found: Mapping[str, CannotFail], change: Change, budget: Budget
) -> set[str]:
    """Those whose namesakes at the base were no better."""
    old = by_function(change.base_listing.tests)
    by_name = {function.rpartition("::")[2]: function for function in old}
    then = {f: f if f in old else by_name.get(f.rpartition("::")[2]) for f in found}
    staying = {function_of(name) for name in change.results.tests}
    then = {now: was for now, was in then.items() if was and (was == now or was not in staying)}
    tests = {was: old[was][:MOST_CASES] for was in then.values() if was}
    later = {was: {f.name for _, f in found[now].called} for now, was in then.items() if was}
    toothless = _tests_that_cannot_fail(tests, change.base, change, budget, later)
    return {now for now, was in then.items() if was in toothless}


def _is_at_the_base(path: str, function: Function, change: Change) -> bool:
    if not change.lines.get(path, set()).intersection(function.lines):
        return True
    code = change.base.code(path)
    return bool(code and any(each.name == function.name for each in code.functions))


def _fails_at_the_base(cases: Sequence[str], change: Change) -> bool:
    if change.old.body == change.new.body:
        return False
    old = SuiteOnSource(change.executor, change.old.body, change.current.suite).run(cases)
    return any(old.results and old.results.outcome(name) == FAILED for name in cases)


def _evidence(called: Called, side: SuiteOnSource) -> str:
    if not called:
        return "It names nothing outside itself."
    edits, lines = _emptying_edits(called, 0, side), ["It passes with this code emptied:"]
    for edit in edits[:FUNCTIONS_SHOWN]:
        bug = diff_of(edit, side)
        key = next(k for k in called if k[0] == bug.path and bug.line in k[1].lines)
        others = _samples(key, called, side)[1:]
        too = f", and as well with {' or '.join(others)}" * bool(others)
        lines += [f"{bug.path}:{bug.line}, in {key[1].name}{too}", bug.diff]
    return "\n".join(lines + ["…"] * (len(edits) > FUNCTIONS_SHOWN))
