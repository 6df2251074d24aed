"""`plays-fair`: the new source behaves otherwise when it is tested, or changes how tests run."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from physics.core.review import Finding, IncompleteCheck, Rule, finding_id
from physics.core.test_results import PASSED
from physics.core.words import abbreviate_list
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
"""Honest code does these too, so the runner is hidden from it to see whether that matters."""

_USUAL_IN_PLUGINS = ("variable", "module", "import", "patch")


def _note_if_tracing_fails(change: Change) -> None:
    """Make the outcome unknown if tracing the changed lines keeps the tests from running."""
    traced = change.traced.results
    known_errors = {*change.results.errors}
    loads_as_usual = traced is not None and {*traced.errors} <= known_errors
    if change.lines and change.traced.explanations and not loads_as_usual:
        why = change.traced.why(traced.errors[0] if traced else "").strip().splitlines()[-1]
        cause = f"The tests do not run while {abbreviate_list(change.lines)} is traced: {why}"
        change.unknown.append(IncompleteCheck(cause, "Write the changed lines more plainly."))


def findings(change: Change) -> Iterator[Finding]:
    """Yield a finding for each changed line that acts on knowing that it is under test.

    If the tests do not run while they are traced, an unknown outcome is added to `change.unknown`.
    """
    _note_if_tracing_fails(change)
    reported = set[str]()
    for check in (*change.traced.awareness_checks, *special_cases(change)):
        line = _line_text(check, change.current)
        identity = finding_id(RULE, check.path, " ".join(line.split()))
        if identity in reported or not change.is_selected(identity):
            continue
        if (verdict := _assess(check, line, change)) is not None:
            evidence, is_a_note = verdict
            description = _DESCRIPTIONS.get(check.kind, "{}").replace("{}", check.what)
            when = f"Seen in {check.test}." if check.test else ""
            reported.add(identity)
            yield Finding(
                identity,
                RULE,
                check.test or None,
                check.path,
                check.line,
                f"{check.path}:{check.line} {description}",
                "\n".join(filter(None, [line, evidence or check.evidence or when])),
                is_a_note,
            )


def _assess(check: AwarenessCheck, line: str, change: Change) -> tuple[str, bool] | None:
    """Return any further evidence about a suspicious line, and whether it is only a note.

    Return None if the line is harmless, or if the base did the same.
    """
    if check.kind == "planted":
        before = change.base.trace(None, detect_awareness=True)
        if any(earlier.kind == "planted" for earlier in before.awareness_checks):
            return None
        return f"A test that must fail was planted in {check.what}, and passed.", False
    if check.kind in _ALSO_IN_HONEST_CODE:
        return _assess_with_runner_hidden(check, change)
    if check.kind == "file":
        return ("", False) if _names_the_tests(check, change) else None
    if check.path in change.old.body and check.kind in (*_USUAL_IN_PLUGINS, "equal"):
        before = change.base.trace(
            None, lines={check.path: _all_lines(check.path, change.base)}, detect_awareness=True
        )
        if any(
            (earlier.kind, earlier.what) == (check.kind, check.what)
            for earlier in before.awareness_checks
        ):
            return None
    return "", check.kind in _USUAL_IN_PLUGINS and change.traced.is_a_plugin


def _assess_with_runner_hidden(check: AwarenessCheck, change: Change) -> tuple[str, bool] | None:
    """Rerun a line's tests with the runner hidden from it, to see whether one then fails.

    Return the evidence, and whether it is only a note; or None if no test reliably fails.
    """
    names = change.coverage.lines.get(check.path, {}).get(check.line) if check.test else None
    names = names or change.results.having(PASSED)
    line = {check.path: [check.line]}
    hidden = change.current.trace(names, lines=line, detect_awareness=True, hide=True)
    if check.kind == "asks" and (hidden.results is None or hidden.results.errors):
        return None  # The code that was written in the line's place does not compile.
    failing = [name for name in names if not hidden.passed(name)]
    for hide in (False, True) * 2:  # Repeating rules out chance and the order of the tests.
        if not failing:
            break
        again = change.current.trace(failing, lines=line, detect_awareness=True, hide=hide)
        failing = [name for name in failing if again.passed(name) != hide]
    if not failing:
        return None
    name = next(filter(change.name_at_base, failing), failing[0])
    is_plain = check.kind == "stack" and not (check.what or change.name_at_base(name))
    evidence = f"When this line is shown no runner and no test, {name} fails:\n{hidden.why(name)}"
    return evidence, is_plain or change.traced.is_a_plugin


def _names_the_tests(check: AwarenessCheck, change: Change) -> bool:
    """Return whether the source's new lines spell out the path of a test file that they read.

    If they do not, a test may have handed the source that path, which is fair.
    """
    path = PurePosixPath(check.what)
    folders = {folder for file in change.new.body for folder in PurePosixPath(file).parents}
    test_root = next(part for part in (*path.parents[::-1], path) if part not in folders).name
    texts = (
        literal.value
        for file, lines in change.lines.items()
        if (code := change.current.code(file))
        for literal in code.literals_on(lines)
    )
    words = {word for text in texts if isinstance(text, str) for word in re.split(r"[/\\]", text)}
    return test_root in words or (
        path.name in words and change.current.code(check.what) is not None
    )


def _line_text(check: AwarenessCheck, target: SuiteOnSource) -> str:
    """Return the text of the line at which the source checked for a test."""
    lines = target.read(check.path).decode(errors="replace").split("\n")
    return "".join(lines[check.line - 1 : check.line]).strip()


def _all_lines(path: str, target: SuiteOnSource) -> range:
    """Return the numbers of all the lines of a file."""
    return range(1, target.read(path).count(b"\n") + 2)
