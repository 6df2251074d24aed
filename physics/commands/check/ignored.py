"""A file that git ignores is whole here, and missing from every clone."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from physics.commands.check import invariant_for
from physics.commands.check.files import Inventory
from physics.commands.check.repairs import REWRITE, spelled
from physics.data.results import Breach
from physics.data.words import count
from physics.inputs.scaffold import OWN_FILES
from physics.storage import ignoring, layout


def check_ignored(inventory: Inventory, home: Path) -> Iterator[Breach]:
    """At most one breach. `home` is an adopted project's folder, or else the workspace's."""
    root = inventory.root
    own = [name for name in OWN_FILES if (root / name).exists()]
    found = ignoring.ignored(root, [*layout.STORES, *own])
    paths = [path for path in found if path in inventory.named] + [p for p in own if p in found]
    if not paths or not ignoring.is_kept(home):
        return
    rule = ignoring.rule_for(root, paths[0])
    others = f" and {count(len(paths) - 1, 'other file')}" * (len(paths) > 1)
    detail = f"Git ignores it{others}, so no clone would be whole. The rule is {rule}."
    inner = (root / folder / ".gitignore" for folder in Path(paths[0]).parents[:-1])
    if ignoring.rule_for(home, ".") or any(map(Path.exists, inner)):
        places = {"/".join(path.split("/")[:-1][:2]) or path for path in paths}
        advice = "Narrow that rule. Until then, add such files by force:"
        command = f"git add -f -- {spelled(root, sorted(places))}"
    elif ignoring.rule_for(root, "."):
        advice = "Let the workspace's folder in:"
        line = shlex.quote(ignoring.LET_IN)
        command = f"printf '\\n%s\\n' {line} >> {spelled(root, ['../.gitignore'])} && {REWRITE}"
    else:
        advice, command = "Let them in through the workspace's .gitignore, then commit:", REWRITE
    yield Breach(invariant_for(paths[0]), paths[0], detail, f"{advice}\n  {command}")
