"""What a project's packages say of how their tests run."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from physics.core.encoding import Json
from physics.runners import Choice, Listing, anchored
from physics.runners.shared.choosing import choice_of, nearest_of, text_in
from physics.runners.shared.commands import THEN
from physics.runners.shared.javascript.scripts import Scripted, commands_in
from physics.runners.shared.javascript.workspaces import (
    is_a_setting,
    manifest_in,
    manifest_of,
    package_folders,
    runs_inner,
    scripts_of,
)

if TYPE_CHECKING:
    from physics.runners.shared.javascript import NodeTool

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")

_SETTINGS = ["vitest.*", "vite.config.*", "jest.*", "node.config.json"]
_DERIVE = [
    *("test/", "tests/", "__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/"),
    *("*.test.*", "*.spec.*", "*.test-d.*", "fixtures/", "setupTests.*", *_SETTINGS),
]
_BODY = ["package.json", "tsconfig*.json", "jsconfig.json", "babel.config.*", ".babelrc*", ".swcrc"]
NO_SCRIPT = "no test specified"
TEST_KEYS = ("ava", "mocha", "tap", "jasmine", "tsd")
"""Where a manifest holds the settings of tools that have no runner of their own."""

_lies_as_a_test = re.compile(
    r"(.*/)?(tests?/|__tests__/|[^/]*\.(test|spec)\.|vitest\.|jest\.)"
).match
_is_named_a_test = re.compile(r"(.*/)?(test|test-[^/]+|[^/]+[-_]test)\.[cm]?[jt]s").fullmatch
_imports_a_runner = re.compile(
    rb"""(?m)(^import\b[^;'"]*|^[^/\n]*\brequire\()["'](vitest|@jest/globals|node:test)["']"""
).search
_modules_round = re.compile(r"(.*?/)??node_modules(?=/)").match
_is_of_a_build = re.compile(r'"(\./)?(dist|build|lib|out)/').search
_set_ups_in = re.compile(rb"""(?:setupFiles|globalSetup)\w*["']?\s*:\s*(\[[^]]*|\S+)""").findall


def packages_choice(tool: "NodeTool", project: Listing, arguments: Sequence[str]) -> Choice | None:
    """Each package that uses the tool has a command, unless an outer one runs its tests."""
    read = partial(text_in, project)
    folders = package_folders(project.files, read) or [""]
    manifests = {folder: _manifest_of(folder, project) for folder in folders}
    code = [path for path in project.files if path.endswith((*SUFFIXES, ".vue", ".svelte"))]
    code = [path for path in code if "node_modules/" not in path]
    parts, unscripted, idle = list[Scripted](), list[Scripted](), list[Scripted]()
    for folder, manifest in manifests.items():
        scripts, plain = scripts_of(manifest), Scripted(folder, [], [*tool.program])
        if found := commands_in(scripts, folder, tool.in_script):
            parts += found
            continue
        own = [path for path in code if nearest_of(folders, path) == folder]
        if not tool.is_used_by(project._replace(files=own), folder, manifest):
            continue
        if NO_SCRIPT not in str(scripts.get("test", NO_SCRIPT)):
            idle.append(plain)
        elif any(_is_named_a_test(path) or _lies_as_a_test(path[len(folder) :]) for path in own):
            parts.append(plain)
        else:
            unscripted.append(plain)
    has_tests = bool(parts or unscripted)
    asked = [Scripted("", [], [*tool.program])] * project.is_asked
    if not (parts := _outermost(parts, project) or (unscripted or idle or asked)[:1]):
        return None
    tests = [p for p in code if _is_named_a_test(p) or _imports_a_runner(text_in(project, p))]
    tests = sorted({*tests, *_set_up_by(project, code)})
    builds = len(folders) > 1 or _uses_a_build(project, filter(_lies_as_a_test, code), parts)
    return choice_of(
        tool.program[0],
        project,
        [
            (
                e.folder,
                [*built_first(e.folder, manifests), *e.builds * builds, *e.words, *arguments],
            )
            for e in parts
        ],
        code=code,
        body=[*(f"*{s}" for s in SUFFIXES if any(p.endswith(s) for p in code)), *_BODY],
        derive=[*_DERIVE, *(anchored(path) for path in tests if not _lies_as_a_test(path))],
        named=(os.fsencode(w.rpartition("=")[2]) for e in parts for w in (*e.builds, *e.words)),
        vendored=sorted({found[0] for found in map(_modules_round, project.files) if found}),
        has_tests=has_tests,
    )


def _outermost(parts: Sequence[Scripted], project: Listing) -> list[Scripted]:
    """Leave out each command whose tests another one runs."""
    found, read = list[Scripted](), partial(text_in, project)
    for part in parts:
        inner = (part.folder, part.words)
        is_run = any(runs_inner((e.folder, e.words), inner, project.files, read) for e in found)
        found += [] if is_run or part in found else [part]
    return found


def built_first(folder: str, manifests: Mapping[str, Json]) -> list[str]:
    """Steps for the packages of a workspace that this one needs, and that export a build."""
    named = {str(its.get("name")): place for place, its in manifests.items() if "name" in its}
    seen, steps = {folder}, list[str]()

    def visit(manifest: Json) -> None:
        for name in sorted(named.keys() & _keys_of(manifest, "dependencies", "devDependencies")):
            if (place := named[name]) not in seen:
                seen.add(place)
                visit(its := manifests[place])
                exported = json.dumps([its.get(key) for key in ("exports", "main", "module")])
                if "build" in _keys_of(its, "scripts") and _is_of_a_build(exported):
                    there = os.path.relpath(place or ".", folder or ".")
                    steps.extend(["npm", "--prefix", there, "run", "build", THEN])

    visit(manifests.get(folder, {}))
    return steps


def _keys_of(manifest: Json, *parts: str) -> set[str]:
    return {key for part in parts if isinstance(manifest.get(part), dict) for key in manifest[part]}


def _set_up_by(project: Listing, code: Collection[str]) -> Iterator[str]:
    """The files that settings name to run before the tests."""
    own = (path for path in project.files if "node_modules/" not in path)
    for path in (path for path in own if is_a_setting(path) or path.endswith("package.json")):
        for names in _set_ups_in(text_in(project, path)):
            for name in re.findall(rb"[\w@.][\w@./-]+", names.replace(b"<rootDir>", b".")):
                place = os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(name)))
                yield from (place + ending for ending in ("", *SUFFIXES) if place + ending in code)


def _manifest_of(folder: str, project: Listing) -> Json:
    """One that cannot be read is refused only if the user named this runner."""
    if project.is_asked:
        return manifest_in(f"{folder}package.json", text_in(project, f"{folder}package.json"))
    return manifest_of(folder, partial(text_in, project))


def _uses_a_build(project: Listing, tests: Iterable[str], parts: Sequence[Scripted]) -> bool:
    """Whether the tests or the tool's arguments name a folder that builds make, or the package."""
    words = " ".join(word for each in parts for word in each.words)
    texts = [f" {words} ".encode(), *(text_in(project, path) for path in tests)]
    names = [re.escape(str(_manifest_of(each.folder, project).get("name", "."))) for each in parts]
    own = os.fsencode("|".join([*names, r"\.\./?"]))
    is_built = re.compile(rb"""[ /"'](dist|build|lib|out)[ /"']|["'](%s)["']""" % own).search
    return any(map(is_built, texts))
