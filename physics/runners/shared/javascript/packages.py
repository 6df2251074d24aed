"""What a project's packages say of how their tests run."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from physics.data.encoding import Json
from physics.data.errors import Refusal
from physics.runners import Choice, Listing, anchored
from physics.runners.shared.choosing import choice_of, homes, text_in
from physics.runners.shared.commands import THEN
from physics.runners.shared.javascript.scripts import Scripted, commands_in

if TYPE_CHECKING:
    from physics.runners.shared.javascript import NodeTool

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")

_SETTINGS = ["vitest.*", "vite.config.*", "jest.*", "node.config.json"]
_DERIVE = [
    *("test/", "tests/", "__tests__/", "__mocks__/", "__snapshots__/", "__fixtures__/"),
    *("*.test.*", "*.spec.*", "*.test-d.*", "fixtures/", "setupTests.*", *_SETTINGS),
]
_BODY = ["package.json", "tsconfig*.json", "jsconfig.json", "babel.config.*", ".babelrc*", ".swcrc"]
_NO_SCRIPT = "no test specified"

is_a_setting = re.compile(
    r"(.*/)?((vitest|vite|jest)\.(config|workspace|projects)\b[^/]*|node\.config\.json)"
).fullmatch
_lies_as_a_test = re.compile(
    r"(.*/)?(tests?/|__tests__/|[^/]*\.(test|spec)\.|vitest\.|jest\.)"
).match
_is_named_a_test = re.compile(r"(.*/)?(test|test-[^/]+|[^/]+[-_]test)\.[cm]?[jt]s").fullmatch
_imports_a_runner = re.compile(
    rb"""(?m)(^import\b[^;'"]*|^[^/\n]*\brequire\()["'](vitest|@jest/globals|node:test)["']"""
).search
_is_of_a_build = re.compile(r'"(\./)?(dist|build|lib|out)/').search
_set_ups_in = re.compile(rb"""(?:setupFiles|globalSetup)\w*["']?\s*:\s*(\[[^]]*|\S+)""").findall


def manifest_in(path: str, data: bytes) -> Json:
    try:
        found = json.loads(data or "{}")
    except ValueError as error:
        raise Refusal(f"{path} cannot be read: {error}.", "Mend it.") from None
    return found if isinstance(found, dict) else {}


def packages_choice(tool: "NodeTool", project: Listing, arguments: Sequence[str]) -> Choice | None:
    """A package whose script runs the tool does so for those inside it too."""
    folders = homes(project, "package.json") or [""]
    manifests = {folder: _manifest_of(folder, project) for folder in folders}
    scripted, using, idle = list[Scripted](), list[str](), list[str]()
    for folder in folders:
        if any(folder.startswith(each.folder) for each in scripted):
            continue
        manifest = manifests[folder]
        scripts = manifest["scripts"] if isinstance(manifest.get("scripts"), dict) else {}
        if found := commands_in(scripts, folder, tool.in_script):
            scripted += found
        elif tool.is_used_by(project, folder, manifest):
            (using if _NO_SCRIPT in str(scripts.get("test", _NO_SCRIPT)) else idle).append(folder)
    unscripted = using or idle or [""] * project.is_asked
    if not (parts := scripted or [Scripted(each, [], [*tool.program]) for each in unscripted[:1]]):
        return None
    code = [path for path in project.files if path.endswith((*SUFFIXES, ".vue", ".svelte"))]
    tests = [p for p in code if _is_named_a_test(p) or _imports_a_runner(text_in(project, p))]
    tests = sorted({*tests, *_set_up_by(project, code)})
    builds = len(folders) > 1 or _uses_a_build(project, filter(_lies_as_a_test, code), parts)
    return choice_of(
        tool.program[0],
        project,
        [
            (
                e.folder,
                [*_built_first(e.folder, manifests), *e.builds * builds, *e.words, *arguments],
            )
            for e in parts
        ],
        code=code,
        body=[*(f"*{s}" for s in SUFFIXES if any(p.endswith(s) for p in code)), *_BODY],
        derive=[*_DERIVE, *(anchored(path) for path in tests if not _lies_as_a_test(path))],
        named=(os.fsencode(w.rpartition("=")[2]) for e in parts for w in (*e.builds, *e.words)),
        has_tests=bool(scripted or using),
    )


def _built_first(folder: str, manifests: Mapping[str, Json]) -> list[str]:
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
    for path in (p for p in project.files if is_a_setting(p) or p.endswith("package.json")):
        for names in _set_ups_in(text_in(project, path)):
            for name in re.findall(rb"[\w@.][\w@./-]+", names.replace(b"<rootDir>", b".")):
                place = os.path.normpath(os.path.join(os.path.dirname(path), os.fsdecode(name)))
                yield from (place + ending for ending in ("", *SUFFIXES) if place + ending in code)


def _manifest_of(folder: str, project: Listing) -> Json:
    """One that cannot be read may be no concern of a project in another language."""
    with suppress(*[] if project.is_asked else [Refusal]):
        return manifest_in(f"{folder}package.json", text_in(project, f"{folder}package.json"))
    return {}


def _uses_a_build(project: Listing, tests: Iterable[str], parts: Sequence[Scripted]) -> bool:
    """Whether the tests or the tool's arguments name a folder that builds make, or the package."""
    words = " ".join(word for each in parts for word in each.words)
    texts = [f" {words} ".encode(), *(text_in(project, path) for path in tests)]
    names = [re.escape(str(_manifest_of(each.folder, project).get("name", "."))) for each in parts]
    own = os.fsencode("|".join([*names, r"\.\./?"]))
    is_built = re.compile(rb"""[ /"'](dist|build|lib|out)[ /"']|["'](%s)["']""" % own).search
    return any(map(is_built, texts))
