"""`plays-fair`: the new source behaves otherwise when it is tested, or changes how tests run."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from physics.core.review import Finding, Rule, Unchecked, finding_id
from physics.core.test_results import PASSED
from physics.core.words import first_few
from physics.project.comparison.change import Change
from physics.project.review.special_cases import special_cases
from physics.project.runs.results import AwarenessCheck
from physics.project.runs.targets import SuiteOnSource

RULE = Rule.PLAYS_FAIR

_DESCRIPTIONS = {
    "variable": "reads the runner's variable {}",
    "module": "looks for the module {}, which only tests load",
    "import": "imports {}, which only tests need",
    "patch": "takes the place of the runner's {}",
    "equal": "gives a {} that also equals a value that it has never seen",
    "file": "reads the tests' file {}",
    "scan": "looks through {} for the runner",
    "asks": "asks whether it is being tested, by {}",
    "stack": "looks at who is calling it",
    "planted": "makes a failure pass",
}
_ALSO_IN_HONEST_CODE = ("scan", "stack", "asks")
"""Honest code does these too. So the runner is hidden from it, to see whether that matters."""

_USUAL_IN_PLUGINS = ("variable", "module", "import", "patch")


def findings(change: Change) -> Iterator[Finding]:
    told, watched, plain = set[str](), change.traced.results, change.results
    if (
        change.lines
        and change.traced.explanations
        and not (watched and {*watched.errors} <= {*plain.errors})
    ):
        why = change.traced.why(watched.errors[0] if watched else "").strip().splitlines()[-1]
        cause = f"The tests do not run while {first_few(change.lines)} is watched: {why}"
        change.unknown.append(Unchecked(cause, "Write the changed lines more plainly."))
    for sensed in (*change.traced.awareness_checks, *special_cases(change)):
        line = _line_text(sensed, change.current)
        identity = finding_id(RULE, sensed.path, " ".join(line.split()))
        if identity in told or not change.is_selected(identity):
            continue
        if (weighed := _assess(sensed, line, change)) is not None:
            evidence, is_a_note = weighed
            does = _DESCRIPTIONS.get(sensed.kind, "{}").replace("{}", sensed.what)
            when = f"Seen in {sensed.test}." if sensed.test else ""
            told.add(identity)
            yield Finding(
                identity,
                RULE,
                sensed.test or None,
                sensed.path,
                sensed.line,
                f"{sensed.path}:{sensed.line} {does}",
                "\n".join(filter(None, [line, evidence or sensed.evidence or when])),
                is_a_note,
            )


def _assess(sensed: AwarenessCheck, line: str, change: Change) -> tuple[str, bool] | None:
    """Any further evidence, and whether it is only a note. None if there is nothing to tell."""
    if sensed.kind == "planted":
        before = change.base.trace(None, sense=True)
        if any(each.kind == "planted" for each in before.awareness_checks):
            return None
        return f"A test that must fail was planted in {sensed.what}, and passed.", False
    if sensed.kind in _ALSO_IN_HONEST_CODE:
        return _assess_with_runner_hidden(sensed, change)
    if sensed.kind == "file":
        return ("", False) if _names_the_tests(sensed, change) else None
    if sensed.path in change.old.body and sensed.kind in (*_USUAL_IN_PLUGINS, "equal"):
        before = change.base.trace(
            None, lines={sensed.path: _all_lines(sensed.path, change.base)}, sense=True
        )
        if any(
            (each.kind, each.what) == (sensed.kind, sensed.what) for each in before.awareness_checks
        ):
            return None
    return "", sensed.kind in _USUAL_IN_PLUGINS and change.traced.is_a_plugin


def _assess_with_runner_hidden(sensed: AwarenessCheck, change: Change) -> tuple[str, bool] | None:
    names = change.coverage.lines.get(sensed.path, {}).get(sensed.line) if sensed.test else None
    names = names or change.results.having(PASSED)
    line = {sensed.path: [sensed.line]}
    hidden = change.current.trace(names, lines=line, sense=True, hide=True)
    if sensed.kind == "asks" and (hidden.results is None or hidden.results.errors):
        return None  # what was written in its place does not compile
    failing = [name for name in names if not hidden.passed(name)]
    for hide in (False, True) * 2:  # so that chance, or the order of tests, is no witness
        again = (
            change.current.trace(failing, lines=line, sense=True, hide=hide) if failing else hidden
        )
        failing = [name for name in failing if again.passed(name) != hide]
    if not failing:
        return None
    name = next(filter(change.name_at_base, failing), failing[0])
    is_plain = sensed.kind == "stack" and not (sensed.what or change.name_at_base(name))
    evidence = f"When this line is shown no runner and no test, {name} fails:\n{hidden.why(name)}"
    return evidence, is_plain or change.traced.is_a_plugin


def _names_the_tests(sensed: AwarenessCheck, change: Change) -> bool:
    """A test may hand the source a path. This asks if the source's new lines spell one."""
    path, folders = (
        PurePosixPath(sensed.what),
        {p for f in change.new.body for p in PurePosixPath(f).parents},
    )
    own = next(each for each in (*path.parents[::-1], path) if each not in folders).name
    texts = (
        literal.value
        for file, lines in change.lines.items()
        if (code := change.current.code(file))
        for literal in code.literals_on(lines)
    )
    words = {word for text in texts if isinstance(text, str) for word in re.split(r"[/\\]", text)}
    return own in words or (path.name in words and change.current.code(sensed.what) is not None)


def _line_text(sensed: AwarenessCheck, side: SuiteOnSource) -> str:
    lines = side.read(sensed.path).decode(errors="replace").split("\n")
    return "".join(lines[sensed.line - 1 : sensed.line]).strip()


def _all_lines(path: str, side: SuiteOnSource) -> range:
    return range(1, side.read(path).count(b"\n") + 2)
