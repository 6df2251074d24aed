"""The settings that `adopt` writes for a project, on the advice of the runner that knows it."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pathspec import GitIgnoreSpec

from physics.data.advice import Advice
from physics.data.bundle import Project
from physics.data.errors import Command, Refusal
from physics.data.words import nearest
from physics.inputs.projects import ProjectFiles
from physics.runners import Choice, Listing, anchored, find_runner, own_runners, runner_names
from physics.runners.several import NAME as SEVERAL
from physics.runners.several import join
from physics.sandbox.interpreters import Interpreter

_FIRST = "pytest"
_ELSEWHERE = "Nothing was adopted. Run this in the project's own folder."
_EDIT_THE_ENTRY = "Or adopt with none, and then edit `entry` in bundle.yaml."

_PAGE = """\
# What `physics adopt` chose. Edit it freely: whatever would weaken a claim is refused at a click.
carrier: {carrier}
entry: {entry}
project:
  # Patterns as in .gitignore. A file that both lists match is derive. The rest do not exist.
  derive: {derive}
  body: {body}
{python}\
  # A test that is edited or deleted goes on running as it was. With `die`, that needs a person.
  edits: keep
# For the whole suite. `reads` are files outside the snapshot, such as those that a build leaves.
budgets: {{cpu_s: {cpu_s}, wall_s: {wall_s}, memory_mb: 8192, trace_mb: 64}}
needs: {{reads: {reads}, env: {env}, network: {network}}}
"""


@dataclass(frozen=True)
class Asked:
    """What `adopt` was told. Each list is added to what it chooses for the key of that name."""

    arguments: Sequence[str] = ()
    python: str | None = None
    network: bool = False
    body: Sequence[str] = ()
    derive: Sequence[str] = ()
    reads: Sequence[str] = ()
    env: Sequence[str] = ()
    runner: Sequence[str] = ()

    def choice(self, folder: Path) -> Choice:
        guess = choose(folder, self.arguments, self.python, self.runner)
        body, derive = [*guess.project.body, *self.body], [*guess.project.derive, *self.derive]
        project = replace(guess.project, body=body, derive=derive)
        return replace(guess, project=project, reads=[*guess.reads, *self.reads])

    def again(self, advice: Sequence[Advice]) -> tuple[Command, str]:
        """The same command, with a flag for each piece of advice."""
        options = {key: value for key, value in vars(self).items() if key != "arguments"}
        for each in (each for each in advice if each.key):
            flag = each.key.partition(".")[2]
            options[flag] = each.value is True or list(dict.fromkeys([*options[flag], each.value]))
        rest = f" -- {shlex.join(self.arguments)}" if self.arguments else ""
        return Command("adopt", options=options), rest


def choose(
    folder: Path,
    arguments: Sequence[str],
    python: str | None,
    runners: Sequence[str] = (),
    home: Path | None = None,
) -> Choice:
    """With no `runners`, each that has tests here. Dependencies are in `home`, if that is apart."""
    listed = ProjectFiles(folder)
    unwanted = listed.yet_to_be_ignored()
    left_out = [path for path in listed.paths if _is_among(path, unwanted)]
    files = sorted({*listed.paths} - {*left_out})
    listing = Listing(folder, files, [*listed.ignored, *left_out], bool(runners))
    arguments = [word.replace(f"{folder}/", "") for word in arguments]  # tests run in a copy
    found = _asked(listing, arguments, runners) if runners else _found(listing, arguments)
    notes = []
    if not runners and found[0].carrier == _FIRST:  # it is adopted whatever else cannot be
        lacks = {each.entry: _lack_of(each, home or folder) for each in found[1:]}
        notes = [f"Left out: {entry}\n  {lack}" for entry, lack in lacks.items() if lack]
        found = [each for each in found if not lacks.get(each.entry)]
    guess = (choice := join(found)).project
    body, derive = _sparing(guess.body, left_out), _sparing(guess.derive, left_out)
    named = guess.python if python is None else _interpreter(python, folder)
    return replace(choice, project=Project(body, derive, named, "keep"), notes=notes)


def _lack_of(choice: Choice, home: Path) -> str:
    runner = find_runner(choice.carrier)
    try:
        if find := getattr(runner, "tools", None):
            find(runner.arguments(shlex.split(choice.entry)), Interpreter.named("", home))
    except Refusal as refusal:
        return f"{refusal.cause} {refusal.hint}"
    return ""


def _asked(listing: Listing, arguments: Sequence[str], runners: Sequence[str]) -> list[Choice]:
    known, found = _choosable(), []
    for name in dict.fromkeys(runners):
        if name not in known:
            raise Refusal(f"There is no runner {name!r}.", nearest(name, known))
        if arguments and len(set(runners)) > 1:
            raise Refusal("Arguments are for one runner.", _EDIT_THE_ENTRY)
        if (choice := find_runner(name).detect(listing, arguments)) is None:
            raise Refusal(f"{listing.folder} has no tests for {name}.", _ELSEWHERE)
        found.append(choice)
    return found


def _found(listing: Listing, arguments: Sequence[str]) -> list[Choice]:
    """Arguments are pytest's, where it has tests or nothing else is found."""
    detected = {name: find_runner(name).detect(listing, arguments) for name in _choosable()}
    found = {name: choice for name, choice in detected.items() if choice}
    tested = {name: choice for name, choice in found.items() if choice.has_tests}
    if arguments and (_FIRST in tested or not (tested or found.keys() - {_FIRST})):
        return _asked(listing._replace(is_asked=True), arguments, [_FIRST])
    if not found:
        names = ", ".join(name for name in _choosable() if name != "junit")
        raise Refusal(f"{listing.folder} has no tests for any of: {names}.", _ELSEWHERE)
    if arguments and len(tested) > 1:
        cause = f"Arguments are for one runner, and there are tests for: {', '.join(tested)}."
        raise Refusal(cause, f"Name one with --runner. {_EDIT_THE_ENTRY}")
    first, *others = (tested or found).values()
    return [first, *(c for c in others if tested and c.carrier in own_runners())]


def _choosable() -> list[str]:
    return sorted((name for name in runner_names() if name != SEVERAL), key=_FIRST.__ne__)


def page_for(choice: Choice, asked: Asked, *, cpu_s: int, wall_s: int) -> str:
    """As `bundle.yaml`."""
    values = {"entry": choice.entry, "reads": choice.reads, "network": asked.network}
    values["env"] = list(asked.env)
    texts = {
        k: json.dumps(v, ensure_ascii=False) for k, v in (values | vars(choice.project)).items()
    }
    texts["python"] = f"  python: {texts['python']}\n" if choice.project.python else ""
    return _PAGE.format(carrier=choice.carrier, cpu_s=cpu_s, wall_s=wall_s, **texts)


def _interpreter(given: str, folder: Path) -> str:
    """An environment's folder will do. One in the project is named as it is in any clone."""
    if given and (folder / os.path.expanduser(given) / "bin/python").exists():
        given = os.path.join(given, "bin/python")
    return given.removeprefix(f"{folder}/")


def _is_among(path: str, places: Sequence[str]) -> bool:
    return any(path.startswith(each) if each[-1] == "/" else path == each for each in places)


def _sparing(patterns: list[str], paths: Sequence[str]) -> list[str]:
    """The patterns, and an exception for each of the paths that they match."""
    matched = GitIgnoreSpec.from_lines(patterns).match_files(paths)
    return [*patterns, *(f"!{anchored(str(path))}" for path in matched)]
