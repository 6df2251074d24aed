"""`physics pin`, which writes a difference as one of the project's own tests."""

from pathlib import Path

from physics.core.difference_text import pin_mark
from physics.core.differences import Effect
from physics.core.errors import Command, Refusal
from physics.core.ids import short
from physics.core.results import Pinned
from physics.core.storage.store import Store
from physics.core.storage.user_files import save_if_unchanged
from physics.inputs import lookup
from physics.inputs.projects.trees import working_tree
from physics.ledger import state_of
from physics.project.differences.recent import Shown, files_of, recall
from physics.residue import differences_in
from physics.runners import find_runner
from physics.runners.pins import PinRequest


def pin(prefix: str, home: Path, store: Store | None, *, new: bool) -> Pinned:
    """Write the difference that a prefix names as a test, unless that test is there already.

    The test expects the base's behaviour, or with `new` the change's. `store` is the record of an
    adopted project. Nothing runs, and nothing is recorded.
    """
    identity, (difference, runner, test_files) = _find(prefix, home, store)
    sides = difference.before, difference.after
    expected, other = sides[::-1] if new else sides
    if expected.effect in (Effect.HANGS, Effect.CRASHES):
        cause = f"A test cannot expect that the code {expected}."
        other_side = Command("pin", [short(identity)], {"new": not new})
        raise Refusal(cause, "To expect the other side's behaviour: ", other_side)

    def read(path: str) -> bytes | None:
        """Return a file of the project as it is on disk, or None if there is none."""
        return (home / path).read_bytes() if (home / path).is_file() else None

    paths = working_tree(home).paths
    present = sorted(set(test_files).intersection(paths))
    request = PinRequest(difference, expected, other, new, pin_mark(identity), present, paths, read)
    test = find_runner(runner).pin(request)
    if test.before != test.after:
        file = home / test.path
        if not file.resolve().is_relative_to(home.resolve()):
            cause = f"The test belongs in {test.path}, which leads out of the project."
            raise Refusal(cause, "Write the test yourself, from the difference's code.")
        if not (file.parent.is_dir() and save_if_unchanged(file, test.before, test.after)):
            raise Refusal(f"{test.path} changed while the test was being written.", "Try again.")
    return Pinned(identity, test.path, test.name, str(expected), test.before != test.after)


def _find(prefix: str, home: Path, store: Store | None) -> tuple[str, Shown]:
    """Return the one difference whose id starts with a prefix, from residue or a recent search."""
    digits = prefix.lower().rstrip("….")
    found = recall(digits, home) if digits else {}
    recorded = differences_in(store) if store and digits else {}
    for identity in (identity for identity in recorded if identity.startswith(digits)):
        assert store is not None, "It holds the difference."
        bundle = lookup.candidate_for(lookup.HEAD, store).bundle
        files = files_of((claim.label for claim in state_of(store).claims), bundle.derive)
        found[identity] = Shown(recorded[identity].difference, bundle.carrier, files)
    if len(found) > 1:
        choices = "\n".join(f"  {identity[: len(digits) + 12]}" for identity in sorted(found)[:8])
        raise Refusal(f"Several differences start with {digits}.", f"Give more of one:\n{choices}")
    if not found:
        raise Refusal(
            f"No difference in residue, or shown here lately, starts with {prefix!r:.70}.",
            "Run the `again:` command that was printed with it, and then pin it. To search: ",
            Command("review"),
        )
    return found.popitem()
