"""Undoing the changes that give a pytest test a new identity, though it checks what it did.

Those are data that was added for other tests, and a move into or out of a class that does nothing
but group tests. With them undone, a listing shows whether the test has its earlier identity.
"""

import ast
import re
from collections.abc import Collection, Iterator
from copy import deepcopy

from physics.core.test_results import function_of
from physics.runners.additions import is_for_other_tests, names_in_strings, stem_of
from physics.runners.imports import is_named_a_test
from physics.runners.pytest.statements import Function, function_in, parsed
from physics.runners.versions import ProjectFiles, Undone

_ambr_entries_in = re.compile(rb"(?ms)^# name: (.*?)\r?$(.*?)^# ---").findall


def undo_changes(
    pairs: Collection[tuple[str, str]], then: ProjectFiles, now: ProjectFiles
) -> Undone:
    """Return the files that undo such changes, for some pairs of an earlier and a later name."""
    found = Undone(dict(_earlier_data({old for old, _ in pairs}, then, now)), {})
    for old, new in sorted({(function_of(old), function_of(new)) for old, new in pairs}):
        (_, *old_classes, _), (path, *classes, name) = (n.split("::", 2) for n in (old, new))
        if len(old_classes) == len(classes) or path not in now.test_paths:
            continue
        if not (function := _without_class(now.files[path], new)):
            continue
        text, listed = ast.unparse(function), f"{path}::{name}"
        if old_classes:
            function.args.args.insert(0, ast.arg("self"))
            (group,) = ast.parse(f"class {old_classes[0]}: pass").body
            vars(group)["body"] = [function]
            vars(group)["name"] = f"{old_classes[0]}{len(found.functions)}"
            text, listed = ast.unparse(group), f"{path}::{vars(group)['name']}::{name}"
        if listed not in found.functions:
            found.functions[listed] = new
            found.files[path] = (found.files.get(path) or now.files[path]) + f"\n{text}\n".encode()
    return found


def ungrouped(file: bytes, name: str) -> str | None:
    """Return a test's syntax without its name or its `self`, or None if it needs its class."""
    if not (function := _without_class(file, name)):
        return None
    function.name = ""
    return ast.dump(function)


def _without_class(file: bytes, name: str) -> Function | None:
    """Return a copy of a test as a plain function, or None if it is absent or needs its class."""
    tree = parsed(file)
    if not (tree and (function := function_in(tree, name))):
        return None
    copy = deepcopy(function)
    if function in tree.body:
        return copy
    groups = (
        node for node in tree.body if isinstance(node, ast.ClassDef) and function in node.body
    )
    uses_self = any(isinstance(node, ast.Name) and node.id == "self" for node in ast.walk(function))
    parameters = [parameter.arg for parameter in function.args.args]
    if uses_self or parameters[:1] != ["self"] or not any(map(_only_groups_tests, groups)):
        return None
    del copy.args.args[0]
    return copy


def _only_groups_tests(group: ast.ClassDef) -> bool:
    """Return whether a class has nothing but tests, and perhaps a docstring."""
    members = group.body[ast.get_docstring(group) is not None :]
    return not (group.bases or group.keywords or group.decorator_list) and all(
        isinstance(member, Function)
        and member.name.startswith("test")
        and not any("fixture" in ast.dump(decorator) for decorator in member.decorator_list)
        for member in members
    )


def _earlier_data(
    tests: Collection[str], then: ProjectFiles, now: ProjectFiles
) -> Iterator[tuple[str, bytes | None]]:
    """Yield each data file that was added or extended only for others than some earlier tests.

    It comes with its earlier contents, or with None if it is new.
    """
    changed = [
        path
        for path in now.test_paths
        if not path.endswith((".py", ".pyc")) and then.digests.get(path) != now.digests[path]
    ]
    names = _names_used_by(tests, then) if changed else set()
    for path in changed:
        if path not in then.digests:
            if all(is_for_other_tests(path, test, names) for test in tests):
                yield path, None
        elif path.endswith(".ambr"):
            old, new = (_ambr_entries_in(side.files[path]) for side in (then, now))
            if old and [entry for entry in new if entry[0] in dict(old)] == old:
                yield path, then.files[path]


def _names_used_by(tests: Collection[str], then: ProjectFiles) -> set[str]:
    """Return the names in the strings of some tests and all helpers, and those of the files."""
    own = {name.partition("::")[0] for name in tests}
    modules = [
        parsed(then.files[path])
        for path in then.test_paths
        if path.endswith(".py") and (path in own or not is_named_a_test(path))
    ]
    constants = (n for m in modules if m for n in ast.walk(m) if isinstance(n, ast.Constant))
    strings = (node.value for node in constants if isinstance(node.value, str))
    return names_in_strings(strings) | set(map(stem_of, then.test_paths))
