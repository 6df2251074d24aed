"""The story that `physics demo desk` plays."""

import json
import re
import shutil
from pathlib import Path

from physics.cli.stories import OffScript, Stage

from . import local_model

HERE = Path(__file__).parent

NEW_ACT = "  resend: {says: send the parcel again}\n"
NEW_INTENT = """\
  missing:
    examples:
      - The courier never came. Write to [email]
      - Where is my parcel?
      - The delivery never came
      - I am still waiting for the package
      - The courier lost my parcel
"""
NEW_CLAIM = """
- id: lost-is-resent
  says: If the item is "lost", the act is "resend".
  watches: {when: setup.get("item") == "lost"}
  holds: '[act.name for act in trace.acts] == ["resend"]'
"""


def tell(stage: Stage) -> None:
    """Bury a prompt, click a better one, and learn from a caller whom nobody foresaw."""
    copy_files(stage)
    click_first_prompts(stage)
    learn_from_a_caller(stage)


def copy_files(stage: Stage) -> None:
    """Copy the bundle, a rival whose prompt lacks the rules, and the tickets into the folder."""
    name, url = local_model.require_model()
    bundle = stage.folder / "bundle"
    rival = stage.folder / "no-rules"
    shutil.copytree(HERE / "bundle", bundle, ignore=shutil.ignore_patterns("__pycache__"))
    _replace(bundle / "bundle.yaml", local_model.NAME, json.dumps(name))
    _replace(bundle / "bundle.yaml", local_model.URL, json.dumps(url))
    shutil.copytree(bundle, rival)
    _replace(rival / "body/prompt.md", "{{claims}}", "{{acts}}")
    shutil.copy(HERE / "tickets.csv", stage.folder)


def click_first_prompts(stage: Stage) -> None:
    """Mint the tickets, bury the prompt that lacks the rules, and click the one that has them."""
    stage.narrate(
        "A language model runs a returns desk. Its rules are claims: the model reads their prose,"
        " and their predicates check what it does. First, freeze some tickets as scenarios."
    )
    stage.run("physics init")
    stage.run("physics mint --setups tickets.csv --text message")
    stage.narrate(
        "This prompt lists the acts and leaves out the rules. It is buried, with what it got wrong."
    )
    stage.run('physics click --from no-rules -m "A prompt without the rules"', expect=1)
    stage.narrate("With {{claims}} in its template, it gets a sha. Every scenario runs twice.")
    stage.run('physics click -m "A prompt with the rules"')


def learn_from_a_caller(stage: Stage) -> None:
    """Take a turn that no intent foresaw, and then extend the bundle to handle it."""
    stage.narrate(
        "Now a real caller, with words that no intent foresaw. The address is redacted before"
        " anything is stored. The text goes to residue, and the turn has a delta."
    )
    words = "The courier never came. Write to ana@example.com"
    output = stage.run(f"""physics turn "{words}" --given '{{"item": "lost"}}'""", expect=1)
    if not (mint_command := re.search("physics mint [0-9a-f]+", output)):
        raise OffScript("The turn has no delta to mint.")
    stage.run("physics residue")

    stage.narrate(
        "So names.yaml gains the intent `missing` and the act `resend`, and claims.yaml a rule"
        " for lost items. Minting the delta freezes that very turn."
    )
    bundle = stage.folder / "bundle"
    _replace(bundle / "names.yaml", "intents:\n", f"{NEW_ACT}intents:\n{NEW_INTENT}")
    with (bundle / "claims.yaml").open("a") as claims:
        claims.write(NEW_CLAIM)
    stage.run(mint_command[0])
    stage.run('physics click -m "Resend lost parcels"')
    stage.narrate("The new sha lands those words. Nothing is deleted from residue.")
    stage.run("physics residue")
    stage.run("physics check --current")


def _replace(path: Path, old: str, new: str) -> None:
    path.write_text(path.read_text().replace(old, new))
