"""Refactoring Python with rope."""

import ast
import os
import random
from collections.abc import Iterator
from pathlib import Path

from rope.base.project import Project
from rope.refactor.move import create_move
from rope.refactor.rename import Rename

from benchmarks.refactoring import is_a_test_file, new_name, tracked_files, words_in_tests

KINDS = ("function", "type", "method", "field", "keyword", "module", "move name", "move module")


def refactor(root: Path, kind: str, rng: random.Random) -> str:
    """Make one refactor of a kind to something that the tests name, and return what it was."""
    project = Project(
        str(root),
        ropefolder=None,
        source_folders=["src"] if (root / "src").is_dir() else [],
        ignored_resources=[".*", "docs", "physics-*"],
    )
    used = words_in_tests(root, ".py")
    paths = [p for p in tracked_files(root, ".py") if not is_a_test_file(p) and "doc" not in p]
    if kind in ("module", "move module"):
        stems = {path: path.removesuffix("/__init__.py") for path in paths}
        path = rng.choice([stem for stem in stems.values() if Path(stem).stem in used])
        resource = project.get_resource(path)
        if kind == "module":
            project.do(Rename(project, resource).get_changes(new_name(Path(path).stem), docs=True))
        else:
            package = resource.parent.create_folder("quince")
            package.create_file("__init__.py")
            project.do(create_move(project, resource).get_changes(package))
        return path
    wanted = ("function", "type") if kind == "move name" else (kind,)
    path, name, offset = rng.choice(
        [
            (path, name, offset)
            for path in paths
            for found, name, offset in _definitions((root / path).read_text())
            if found in wanted and name in used and not name.endswith("__")
        ]
    )
    resource = project.get_resource(path)
    if kind == "move name":
        home = project.get_resource(os.path.dirname(path)).create_file("quince.py")
        project.do(create_move(project, resource, offset).get_changes(home))
    else:
        rename = Rename(project, resource, offset)
        project.do(rename.get_changes(new_name(name), docs=True, in_hierarchy=True))
    return f"{path}: {name}"


def _definitions(text: str) -> Iterator[tuple[str, str, int]]:
    """Yield the kind, name and offset of each definition in a module."""
    lines = text.splitlines(keepends=True)

    def found(kind: str, name: str, node: ast.stmt | ast.expr | ast.arg) -> tuple[str, str, int]:
        """Return a definition whose name is the first such word in a node's first line."""
        line = lines[node.lineno - 1]
        start = line.index(" ", node.col_offset) if isinstance(node, ast.stmt) else node.col_offset
        return kind, name, sum(map(len, lines[: node.lineno - 1])) + line.index(name, start)

    for top in ast.parse(text).body:
        if isinstance(top, ast.ClassDef):
            yield found("type", top.name, top)
        for node in top.body if isinstance(top, ast.ClassDef) else [top]:
            if not isinstance(node, ast.FunctionDef):
                continue
            yield found("function" if node is top else "method", node.name, node)
            parameters = [*node.args.args[node is not top :], *node.args.kwonlyargs]
            yield from (found("keyword", parameter.arg, parameter) for parameter in parameters)
            for inner in ast.walk(node) if node.name == "__init__" else ():
                if isinstance(inner, ast.Attribute) and isinstance(inner.ctx, ast.Store):
                    yield found("field", inner.attr, inner)
