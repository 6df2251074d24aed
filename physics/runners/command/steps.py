"""The steps of a package's `test` script that no other runner takes."""

import re
from collections.abc import Collection
from typing import NamedTuple

from physics.runners import find_runner
from physics.runners.shared.javascript import NodeTool
from physics.runners.shared.javascript.packages import NO_SCRIPT
from physics.runners.shared.javascript.scripts import ScriptStep, is_a_build, launched, steps_of
from physics.runners.shared.javascript.workspaces import (
    MANIFEST,
    ReadFile,
    manifest_of,
    package_folders,
    scripts_of,
)

NPM_TEST = ("npm", "test")

_KNOWN = ("vitest", "jest", "node")
_IDLE = ("echo", "true", ":", "printf")
_FANNING = ("npm", "pnpm", "yarn", "bun", "lerna", "turbo", "nx", "wsrun")
_CHECKERS = {
    *"tsc tsgo vue-tsc svelte-check flow eslint oxlint biome xo standard semistandard".split(),
    *"ts-standard prettier oxfmt dprint tslint jshint jscs stylelint markdownlint cspell".split(),
    *"knip publint attw size-limit remark rimraf rm mkdir del cp".split(),
}
_is_a_checking_script = re.compile(
    r"(^|:)(pre|post)?(lint|format|fmt|prettier|style|build|compile|clean|type-?check)"
).search
_needs_the_network = re.compile(
    r"((npm|pnpm|yarn) (i|install|ci|audit)|lerna bootstrap|codecov|coveralls)( [^|;&]*)?|yarn"
).fullmatch
"""Such a step installs or uploads, and tests nothing."""

_may_run_tests = re.compile(r"\b(mocha|ava|tape?|uvu|jasmine|karma)\b|\bnode\s.*(test|spec)").search
_goes_to_packages = re.compile(
    r"-(ws?|r|F|C)$|--(workspace|recursive|filter|prefix|cwd|dir)|workspaces?$|recursive$"
).match
_checks_coverage = re.compile(r"check-?[cC]overage|--100\b|--test-coverage-(lines|bra|fun)").search
_COVERAGE_SETTINGS = (MANIFEST, ".c8rc", ".c8rc.json", ".nycrc", ".nycrc.json")


class Claimed(NamedTuple):
    """A command whose exit code is one claim."""

    title: str
    text: str
    """A shell runs it."""
    is_a_check: bool = False
    """It judges the style, types or coverage of the tree as a whole, and holds no test."""
    script: str = ""


class Script(NamedTuple):
    claimed: list[Claimed]
    has_a_runner: bool
    """Another runner takes one of its steps."""


def script_in(folder: str, paths: Collection[str], read: ReadFile) -> Script:
    scripts = scripts_of(manifest_of(folder, read))
    if NO_SCRIPT in str(scripts.get("test", NO_SCRIPT)):
        return Script([], False)
    steps = [step for step in steps_of(scripts, "test") if not _is_idle(step)]
    claimed, has_a_runner = [], False
    for step in steps:
        is_known = any(_is_known(launched(words)[1]) for words in step.commands)
        has_a_runner |= is_known
        if is_known and _is_taken_whole(step, folder, read):
            continue
        if not _only_fans_out(step, folder, paths, read):
            title = " ".join(NPM_TEST) if len(steps) == 1 else step.whole
            claimed.append(Claimed(title, step.whole, is_known or _is_a_check(step), step.script))
    return Script(claimed, has_a_runner)


def _is_idle(step: ScriptStep) -> bool:
    does_nothing = all(words[0] in _IDLE or words == ["exit", "0"] for words in step.commands)
    if _needs_the_network(step.text):
        return True
    if step.commands == [[*NPM_TEST]] and not step.scene:
        return True  # a script that runs itself would never end
    return bool(step.commands) and does_nothing and not re.search(r"[>`]|\$\(", step.text)


def _is_known(words: list[str]) -> bool:
    tools = (find_runner(name) for name in _KNOWN)
    return any(isinstance(tool, NodeTool) and tool.in_script(words) for tool in tools)


def _is_taken_whole(step: ScriptStep, folder: str, read: ReadFile) -> bool:
    """Whether the step can fail only as its runner does, and not by what stands round that."""
    commands = [launched(words)[1] for words in step.commands]
    if not all(_is_known(words) or {*words[:1]} <= {"cd", *_IDLE} for words in commands):
        return False
    is_measured = any({"c8", "nyc"} & {*words} for words in commands)
    settings = b"".join(read(folder + name) for name in _COVERAGE_SETTINGS if is_measured)
    return not _checks_coverage(step.text + settings.decode(errors="replace"))


def _only_fans_out(step: ScriptStep, folder: str, paths: Collection[str], read: ReadFile) -> bool:
    """Whether it runs just the `test` scripts of other packages, which are found by themselves."""
    words = [word for word in step.commands[0] if word != "npx"] if len(step.commands) == 1 else []
    if not words or words[0] not in _FANNING:
        return False
    if not any(re.fullmatch(r"(--targets?=)?test", word) for word in words):
        return False
    if (here := step.folder_from(folder)) != folder:
        return here in package_folders(paths, read)
    if {"lerna", "turbo", "nx", "wsrun"} & {*words}:
        others = {"build", "lint", "typecheck", "check"} & {*words}
        inner = (each for each in package_folders(paths, read) if each != folder)
        return not others and any("test" in scripts_of(manifest_of(e, read)) for e in inner)
    named = [f"{folder}{word.rpartition('=')[2].removeprefix('./').rstrip('/')}/" for word in words]
    packages = [each for each in named if each + MANIFEST in paths]
    is_found = {*packages} <= {*package_folders(paths, read)}
    return is_found and any(map(_goes_to_packages, words))


def _is_a_check(step: ScriptStep) -> bool:
    commands = [launched(words)[1] for words in step.commands]
    is_named_so = _is_a_checking_script(step.script) and not _may_run_tests(step.text)
    return bool(is_named_so) or all(
        words and (words[0] in _CHECKERS or is_a_build(" ".join(words))) for words in commands
    )
