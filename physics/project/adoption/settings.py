"""The settings that `adopt` writes for a project, on the advice of the runner that knows it."""

import json
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from physics.core.advice import Advice
from physics.core.bundle import Project
from physics.core.errors import Command, Refusal
from physics.core.words import nearest
from physics.inputs.projects.suites import commands_in, declared, lacking, listing_of
from physics.inputs.projects.trees import Tree, working_tree
from physics.runners import RUNNERS, Choice, Listing, find_runner, runner_names
from physics.runners.several import NAME as SEVERAL
from physics.runners.several import join_choices

_DEFAULT_RUNNER = "pytest"
_ELSEWHERE = "Nothing was adopted. Run this in the project's own folder."
_EDIT_THE_ENTRY = "Or adopt with none, and then edit `entry` in bundle.yaml."

_TEMPLATE = """\
# What `physics adopt` chose. Edit it freely: whatever would weaken a claim is refused at a click.
carrier: {carrier}
entry: {entry}
project:
  # Patterns as in .gitignore. Every file that git tracks belongs to the project.
  # These are the tests, with their helpers and data:
  derive: {derive}
  # These are stored outside git too, and count even where git does not track them:
  body: {body}
  # Suites, files and tests that need not run. Any other suite is found and run.
  leave_out: {leave_out}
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
    leave_out: Sequence[str] = ()

    def choice(self, tree: Tree) -> Choice:
        """With no `runner`, every suite is taken. Otherwise the rest are left out by name."""
        listing = listing_of(tree, tree.paths, is_asked=bool(self.runner))
        folder = tree.folder  # the tests run in a copy, so their arguments must not lead here
        arguments = [word.replace(f"{folder}/", "") for word in self.arguments]
        found = (
            _named_suites(listing, arguments, self.runner)
            if self.runner
            else _detected_suites(listing, arguments)
        )
        choice = join_choices(_without(found, self.leave_out))
        commands, others = commands_in(choice.entry), list[str]()
        for each in declared(listing._replace(is_asked=False)) if self.runner or arguments else ():
            if self.runner or any(each.carrier == chosen.carrier for chosen in found):
                others += lacking(commands_in(each.entry), commands)
        guess = choice.project
        project = Project(
            [*guess.body, *self.body],
            [*guess.derive, *self.derive],
            guess.python if self.python is None else _interpreter(self.python, folder),
            "keep",
            list(dict.fromkeys([*others, *self.leave_out])),
        )
        return replace(choice, project=project, reads=[*choice.reads, *self.reads])

    def again(self, advice: Sequence[Advice]) -> tuple[Command, str]:
        """The same command, with a flag for each piece of advice."""
        options = {
            key.replace("_", "-"): value for key, value in vars(self).items() if key != "arguments"
        }
        for each in (each for each in advice if each.key):
            flag = each.key.partition(".")[2]
            options[flag] = each.value is True or list(dict.fromkeys([*options[flag], each.value]))
        rest = f" -- {shlex.join(self.arguments)}" if self.arguments else ""
        return Command("adopt", options=options), rest


def choose(
    folder: Path, arguments: Sequence[str], python: str | None, runners: Sequence[str] = ()
) -> Choice:
    """Return the settings for the project in a folder, as it lies."""
    return Asked(arguments, python, runner=runners).choice(working_tree(folder))


def _without(choices: Sequence[Choice], leave_out: Sequence[str]) -> list[Choice]:
    commands = ((each, lacking(commands_in(each.entry), leave_out)) for each in choices)
    left = [replace(each, entry=" ; ".join(its)) for each, its in commands if its]
    if leave_out and not left:
        raise Refusal("Every suite would be left out.", "Leave out fewer.")
    return left if leave_out else list(choices)


def _named_suites(
    listing: Listing, arguments: Sequence[str], runners: Sequence[str]
) -> list[Choice]:
    known, found = _runner_names(), []
    for name in dict.fromkeys(runners):
        if name not in known:
            raise Refusal(f"There is no runner {name!r}.", nearest(name, known))
        if arguments and len(set(runners)) > 1:
            raise Refusal("Arguments are for one runner.", _EDIT_THE_ENTRY)
        if (choice := find_runner(name).detect(listing, arguments)) is None:
            raise Refusal(f"{listing.folder} has no tests for {name}.", _ELSEWHERE)
        found.append(choice)
    return found


def _detected_suites(listing: Listing, arguments: Sequence[str]) -> list[Choice]:
    """Arguments are pytest's, where it has tests or nothing else is found."""
    detected = {name: find_runner(name).detect(listing, arguments) for name in _runner_names()}
    found = {name: choice for name, choice in detected.items() if choice}
    tested = {name: choice for name, choice in found.items() if choice.has_tests}
    if arguments and (
        _DEFAULT_RUNNER in tested or not (tested or found.keys() - {_DEFAULT_RUNNER})
    ):
        return _named_suites(listing._replace(is_asked=True), arguments, [_DEFAULT_RUNNER])
    if not found:
        names = ", ".join(name for name in _runner_names() if name != "junit")
        raise Refusal(f"{listing.folder} has no tests for any of: {names}.", _ELSEWHERE)
    if arguments and len(tested) > 1:
        cause = f"Arguments are for one runner, and there are tests for: {', '.join(tested)}."
        raise Refusal(cause, f"Name one with --runner. {_EDIT_THE_ENTRY}")
    first, *others = (tested or found).values()
    return [first, *(c for c in others if tested and c.carrier in RUNNERS)]


def _runner_names() -> list[str]:
    return sorted((name for name in runner_names() if name != SEVERAL), key=_DEFAULT_RUNNER.__ne__)


def settings_text(choice: Choice, asked: Asked, *, cpu_s: int, wall_s: int) -> str:
    """As `bundle.yaml`."""
    values = {"entry": choice.entry, "reads": choice.reads, "network": asked.network}
    values["env"] = list(asked.env)
    texts = {
        k: json.dumps(v, ensure_ascii=False) for k, v in (values | vars(choice.project)).items()
    }
    texts["python"] = f"  python: {texts['python']}\n" if choice.project.python else ""
    return _TEMPLATE.format(carrier=choice.carrier, cpu_s=cpu_s, wall_s=wall_s, **texts)


def _interpreter(given: str, folder: Path) -> str:
    """An environment's folder will do. One in the project is named as it is in any clone."""
    if given and (folder / os.path.expanduser(given) / "bin/python").exists():
        given = os.path.join(given, "bin/python")
    return given.removeprefix(f"{folder}/")
