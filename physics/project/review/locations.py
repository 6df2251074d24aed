"""Finding where a test is defined, so that a finding can point at it."""

from physics.core.test_results import function_of
from physics.project.runs.targets import SuiteOnSource
from physics.runners.syntax import Code, Function


def definition_of(name: str, target: SuiteOnSource) -> tuple[Code, Function] | None:
    """Return a test's parsed file and its function there, or None if it has no such function."""
    path, *scopes = function_of(name).split("::")
    if not (scopes and (code := target.code(path))):
        return None
    named = [function for function in code.functions if function.name == scopes[-1]]
    in_scope = [function for function in named if code.scopes_of(function) == scopes[:-1]]
    return (code, (in_scope or named)[-1]) if named else None


def place_of(name: str, target: SuiteOnSource) -> tuple[str, int]:
    """Return the path and line at which a test is defined. The line is 1 if that is not known."""
    found = definition_of(name, target)
    return name.partition("::")[0], found[1].lines.start if found else 1
