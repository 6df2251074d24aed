"""When "it fails at the base too" excuses a test, and when it only leaves the outcome unknown."""

import re
from collections.abc import Iterator, Mapping

from physics.data.advice import Advice
from physics.data.bundle import Bundle
from physics.data.errors import BLANK, Command
from physics.data.review import Unchecked
from physics.data.suite import FAILED, Results
from physics.data.words import count, cut, some
from physics.evaluators.suites.advising import advise
from physics.evaluators.suites.earlier import changed
from physics.evaluators.suites.tests import Tests, is_refused_the_network
from physics.inputs.projects import SETTINGS, is_project
from physics.runners.manifests import is_a_manifest
from physics.runners.patience import STOPPED

_is_denied = re.compile(
    r"Permission denied|Operation not permitted|Read-only file system|not a git repository"
    r"|\b(EACCES|EPERM|EROFS)\b"
).search
_is_offline = re.compile(
    r"\b(ENETUNREACH|EAI_AGAIN)\b|network is unreachable|failed to lookup address"
).search


def changed_manifests(old: Bundle, new: Bundle) -> list[str]:
    return sorted(filter(is_a_manifest, changed(old.body | old.derive, new.body | new.derive)))


def unexcused(
    failing: Mapping[str, str], base: Bundle, results: Results, tests: Tests, *, skips: bool
) -> Iterator[Unchecked]:
    """`failing` has the explanation of each test or file that fails on both sides.

    With `skips`, so is a test unchecked that is skipped only because it is confined.
    """
    left = dict(failing)

    def taken(names: list[str]) -> tuple[str, ...]:
        for name in names:
            left.pop(name, None)
        return tuple(sorted(names))

    if names := taken([name for name, why in left.items() if why.startswith(STOPPED)]):
        yield never_ending(names, tests)
    if names := taken([name for name in left if is_a_manifest(name.partition("::")[0])]):
        cause = f"This suite fails at the base too, and so shows nothing: {some(names)}."
        yield Unchecked(
            f"{cause}\n{_end_of(failing[names[0]])}", _or_leave_out(names, tests), names
        )
    asked = {n: r for n, r in results.tests.items() if n in left or r[0] != FAILED}
    if left or (skips and (results.having("skipped") or results.uncollected)):
        lacking = Results(asked, results.errors, results.uncollected)
        for advice in advise(tests, lacking, tests.candidate.bundle.budgets.wall_s):
            is_shown = skips and advice.tried
            if names := taken([name for name in advice.tests if name in left or is_shown]):
                yield _confined(advice, names, tests)
    offline = [n for n, why in left.items() if is_refused_the_network(why) or _is_offline(why)]
    if offline and not tests.candidate.bundle.needs.network:
        advice = Advice("Tests cannot reach other machines.", "needs.network", True)
        yield _confined(advice, taken(offline), tests)
    if names := taken([name for name, why in left.items() if _is_denied(why)]):
        yield _confined(
            Advice(f"Something was denied:\n{_end_of(failing[names[0]])}"), names, tests
        )
    if left and (manifests := changed_manifests(base, tests.candidate.bundle)):
        cause = (
            f"{count(len(left), 'test')} failed on both sides, but {some(manifests)} changed, and"
            f" the base ran with today's packages. So the change may be the cause: {some(left)}."
        )
        names = taken(list(left))
        yield Unchecked(
            f"{cause}\n{_end_of(failing[names[0]])}", _or_leave_out(names, tests), names
        )


def never_ending(names: tuple[str, ...], tests: Tests) -> Unchecked:
    cause = f"These were stopped, and have never been seen to end: {some(names)}."
    if _is_adopted(tests):
        remedy = (
            f"If they are only slow, raise `budgets.wall_s` in {SETTINGS}. Otherwise mend them."
        )
    else:
        remedy = "If they are only slow, add: --test-seconds 600. Otherwise mend them."
    return Unchecked(cause, remedy, names)


def _confined(advice: Advice, names: tuple[str, ...], tests: Tests) -> Unchecked:
    cause = f"These do not pass while they are confined: {some(names)}. {advice.cause}"
    if not advice.key:
        return Unchecked(cause, _or_leave_out(names, tests), names)
    if _is_adopted(tests):
        change = "be true" if advice.value is True else f"have {advice.value!r}"
        remedy = f"On the default branch, let `{advice.key}` in {SETTINGS} {change}."
    elif advice.key.startswith("project."):
        remedy = f"Track it: git add {str(advice.value).lstrip('/')}"
    else:
        remedy = f"Add: {_flags({advice.key.partition('.')[2]: advice.value})}"
    return Unchecked(cause, remedy, names)


def _or_leave_out(names: tuple[str, ...], tests: Tests) -> str:
    return f"Make {'it' if len(names) == 1 else 'them'} pass. Or {leaving_out(names, tests)}"


def leaving_out(names: tuple[str, ...], tests: Tests) -> str:
    """Return the step that leaves out these tests, files or suites."""
    if not _is_adopted(tests):
        return f"leave that out, by adding: {_flags({'leave-out': names})}"
    click = Command("click", options={"kill": ["setting:project.leave_out"], "why": BLANK})
    return f"add {some(map(repr, names))} to `project.leave_out` in {SETTINGS}, and run: {click}"


def _flags(options: Mapping[str, "str | bool | tuple[str, ...]"]) -> str:
    return str(Command("review", options=options)).removeprefix("physics review ")


def _is_adopted(tests: Tests) -> bool:
    return tests.session.project_root is not None and is_project(tests.session.project_root)


def _end_of(explanation: str) -> str:
    return "\n".join(f"  {cut(line, 200)}" for line in explanation.strip().splitlines()[-4:])
