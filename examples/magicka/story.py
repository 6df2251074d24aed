"""The story that `physics demo` plays."""

from importlib.util import find_spec

from physics.cli.stories import Stage

from . import bodies
from .faults import FAULTS
from .profiles import as_lines, casts, profile, replay

RULES = "body/engine/rules.py"
ZERO_SALT = bodies.Edit("salt ^ (64 * position + rune)", "(salt or 1) ^ (64 * position + rune)")


def tell(stage: Stage) -> None:
    """Click an engine, bury one fault, learn of another, and end on the best engine there is."""
    copy_files(stage)
    click_plain_engine(stage)
    bury_a_fault(stage)
    learn_a_rare_fault(stage)
    finish(stage)


def copy_files(stage: Stage) -> None:
    """Copy the bundle, its rivals and some setups into the folder."""
    folder = stage.folder
    bodies.write_bundle(folder / "bundle", bodies.plain())
    bodies.write_bundle(folder / "dropped-edge", FAULTS["dropped-causal-edge"].body())
    bodies.write_bundle(folder / "rare-fault", ZERO_SALT.applied_to(bodies.plain()))
    bodies.write_bundle(folder / "numba-engine", bodies.fast())
    # These few setups are enough for every gate to watch at least one.
    first_setups = [profile("tiny").shards[0], replay(0, 1), *casts()]
    (folder / "setups.jsonl").write_text(as_lines(first_setups))


def click_plain_engine(stage: Stage) -> None:
    """Make the workspace, mint the first scenarios, and click the plain engine."""
    stage.narrate(
        "Magicka is a rune engine. bundle/ holds a plain Python engine, a reference, and claims"
        " about what any engine must do. First, mint some setups: freeze them as scenarios, for"
        " ever."
    )
    stage.run("physics init")
    stage.run("physics mint --setups setups.jsonl")
    stage.narrate("A change clicks, and gets a sha, only if no scenario contradicts any claim.")
    stage.run('physics click -m "A plain engine"')


def bury_a_fault(stage: Stage) -> None:
    """Show a faulty engine being buried by the scenarios that exist already."""
    stage.narrate(
        "This rival gets every value right, but drops one causal edge. It is buried with its"
        " deltas, the contradictions: replay sees a hash change, and equivalence names the edge."
    )
    stage.run(f"diff bundle/{RULES} dropped-edge/{RULES}", expect=1)
    stage.run('physics click --from dropped-edge -m "Track two causes"', expect=1)


def learn_a_rare_fault(stage: Stage) -> None:
    """Show a rare fault clicking, and then a hunt minting the scenario that buries it."""
    stage.narrate("This one mistakes a salt of 0 for none. No scenario has that, so it clicks.")
    stage.run(f"diff bundle/{RULES} rare-fault/{RULES}", expect=1)
    stage.run('physics click --from rare-fault -m "Give the salt a default"')
    if not find_spec("hypothesis"):
        stage.suggest("A hunt would find it, with an extra.", "hunt")
        return
    stage.narrate(
        "A hunt draws fresh casts, shrinks a red one to the smallest, and mints it. That fault can"
        " never click again."
    )
    stage.run("physics hunt head --strategy draws.casts --seed magicka", expect=1)
    stage.run("physics click head", expect=1)


def finish(stage: Stage) -> None:
    """Click the Numba engine, or the plain one if Numba is missing, and check the record."""
    if find_spec("numba"):
        stage.narrate("A rewrite in Numba, for speed, must pass the grown set too.")
        stage.run('physics click --from numba-engine -m "Compile with Numba"')
        stage.run("physics checkout head")
    else:
        stage.suggest(
            "Numba is not installed, so the story ends on an uncompiled engine: the plain one, on"
            " the grown set. The fast one needs an extra.",
            "magicka",
        )
        stage.run('physics click -m "Back to the plain engine"')
    stage.narrate("What failed is kept for whoever comes next, and the whole record checks out.")
    stage.run("physics graveyard")
    stage.run("physics check --current")
