"""When "it fails at the base too" excuses a test, and when it only leaves the outcome unknown."""

import re
from collections.abc import Iterator, Mapping

from physics.core.advice import Advice
from physics.core.claims.kinds import WHOLE_PROJECT
from physics.core.errors import BLANK, Command
from physics.core.review import Unchecked
from physics.core.test_results import FAILED, Results, is_under
from physics.core.words import cut, first_few
from physics.inputs.projects.snapshot import SETTINGS, is_project
from physics.inputs.projects.suites import submodules_of
from physics.project.adoption.advising import advise
from physics.project.comparison.change import Change
from physics.project.runs.executor import SuiteExecutor, is_refused_the_network
from physics.runners.manifests import is_a_manifest
from physics.runners.timeouts import STOPPED

_is_denied = re.compile(
    r"Permission denied|Operation not permitted|Read-only file system|not a git repository"
    r"|\b(EACCES|EPERM|EROFS)\b"
).search
_is_offline = re.compile(
    r"\b(ENETUNREACH|EAI_AGAIN)\b|network is unreachable|failed to lookup address"
).search


def unexcused_failures(
    failing: Mapping[str, str], change: Change, *, is_recorded: bool
) -> Iterator[Unchecked]:
    """`failing` has the explanation of each test or file that fails on both sides.

    With no record to list it, a test is unchecked too if it is skipped only because it is confined.
    """
    tests, results, skips = change.executor, change.results, not is_recorded
    left = dict(failing)

    def taken(names: list[str]) -> tuple[str, ...]:
        for name in names:
            left.pop(name, None)
        return tuple(sorted(names))

    def shown(cause: str, names: tuple[str, ...]) -> Unchecked:
        first = _end_of(failing[names[0]])
        return Unchecked(f"{cause}\n{first}", _or_leave_out(names, tests), names)

    if names := taken([name for name, why in left.items() if why.startswith(STOPPED)]):
        yield unchecked_for_timeout(names, tests)
    if names := taken([name for name in left if is_a_manifest(name.partition("::")[0])]):
        cause = f"This suite fails at the base too, and so shows nothing: {first_few(names)}."
        yield shown(cause, names)
    asked = {n: r for n, r in results.tests.items() if n in left or r[0] != FAILED}
    if left or (skips and (results.having("skipped") or results.uncollected)):
        lacking = Results(asked, results.errors, results.uncollected)
        for advice in advise(tests, lacking, tests.candidate.bundle.budgets.wall_s):
            is_shown = skips and advice.tried
            if names := taken([name for name in advice.tests if name in left or is_shown]):
                yield _unchecked_for_confinement(advice, names, tests)
    offline = [n for n, why in left.items() if is_refused_the_network(why) or _is_offline(why)]
    if offline and not tests.candidate.bundle.needs.network:
        advice = Advice("Tests cannot reach other machines.", "needs.network", True)
        yield _unchecked_for_confinement(advice, taken(offline), tests)
    if names := taken([name for name, why in left.items() if _is_denied(why)]):
        yield _unchecked_for_confinement(
            Advice(f"Something was denied:\n{_end_of(failing[names[0]])}"), names, tests
        )
    if left and (absent := _absent_submodules(tests)):
        cause = f"These fail on both sides, and {first_few(absent)} is not checked out: "
        cause += f"{first_few(left)}."
        yield Unchecked(cause, "Run: git submodule update --init --recursive", taken(list(left)))
    if left and (manifests := change.manifests):
        cause = (
            f"These fail at the base too, but {first_few(manifests)} changed, and the base ran with"
            f" today's packages. So the change may be the cause: {first_few(left)}."
        )
        names = taken(list(left))
        yield shown(cause, names)


def unchecked_for_timeout(names: tuple[str, ...], tests: SuiteExecutor) -> Unchecked:
    cause = f"These were stopped, and have never been seen to end: {first_few(names)}."
    if _is_adopted(tests):
        remedy = (
            f"If they are only slow, raise `budgets.wall_s` in {SETTINGS}. Otherwise mend them."
        )
    else:
        remedy = "If they are only slow, add: --test-seconds 600. Otherwise mend them."
    return Unchecked(cause, remedy, names)


def _unchecked_for_confinement(
    advice: Advice, names: tuple[str, ...], tests: SuiteExecutor
) -> Unchecked:
    cause = f"These do not pass while they are confined: {first_few(names)}. {advice.cause}"
    if not advice.key:
        return Unchecked(cause, _or_leave_out(names, tests), names)
    if advice.key.startswith("project."):
        remedy = f"Track it: git add {str(advice.value).lstrip('/')}"
    elif tests.session.state.head:
        change = "be true" if advice.value is True else f"have {advice.value!r}"
        click = Command("click", options={"kill": [f"setting:{advice.key}"], "why": BLANK})
        remedy = f"Let `{advice.key}` in {SETTINGS} {change}, and run: {click}"
    else:
        remedy = f"Add: {_flags({advice.key.partition('.')[2]: advice.value})}"
    return Unchecked(cause, remedy, names)


def _absent_submodules(tests: SuiteExecutor) -> list[str]:
    files = tests.candidate.bundle.body | tests.candidate.bundle.derive
    named = submodules_of(files, tests.read)
    return [each for each in named if not any(is_under(path, each) for path in files)]


def _or_leave_out(names: tuple[str, ...], tests: SuiteExecutor) -> str:
    return f"Make {'it' if len(names) == 1 else 'them'} pass. Or {leave_out_step(names, tests)}"


def leave_out_step(names: tuple[str, ...], tests: SuiteExecutor) -> str:
    """Return the step that leaves out these tests, files or suites."""
    if not _is_adopted(tests):
        return f"leave that out, by adding: {_flags({'leave-out': names})}"
    step, live = (
        f"add {first_few(map(repr, names))} to `project.leave_out` in {SETTINGS}",
        tests.session.state.live,
    )
    click = Command("click", options={"kill": [WHOLE_PROJECT], "why": BLANK})
    return f"{step}, and run: {click}" if any(t.label == WHOLE_PROJECT for t in live) else step


def _flags(options: Mapping[str, "str | bool | tuple[str, ...]"]) -> str:
    return str(Command("review", options=options)).removeprefix("physics review ")


def _is_adopted(tests: SuiteExecutor) -> bool:
    return tests.session.project_root is not None and is_project(tests.session.project_root)


def _end_of(explanation: str) -> str:
    return "\n".join(f"  {cut(line, 200)}" for line in explanation.strip().splitlines()[-4:])
