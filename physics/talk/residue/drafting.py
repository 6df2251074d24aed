"""Draft an intent, with its examples and its scenarios, from a group of residue."""

import os
import re
import string
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from physics.core.bundle import Names
from physics.core.conversation import TEXT
from physics.core.encoding import encode
from physics.core.errors import Command, Refusal
from physics.core.ids import short
from physics.core.options import Progress
from physics.core.results import Draft
from physics.core.storage.store import Store
from physics.core.storage.user_files import save_if_unchanged
from physics.inputs import lookup
from physics.inputs.changes import Folder
from physics.inputs.folders import Content
from physics.inputs.load import load_bundle
from physics.inputs.working import working_folder
from physics.residue import UNLANDED
from physics.talk.landing import lander_for
from physics.talk.landing.words import FUNCTION_WORDS, wording_of
from physics.talk.residue.groups import list_groups
from physics.talk.residue.names_file import with_intent

NAMES_FILE, FOLDER = "names.yaml", "drafts"
ANSWER = "intent"
"""This key of a drafted scenario holds the intent's name."""

MOST_EXAMPLES = 50
"""A draft has no more examples than someone will read before a click."""


def draft(
    item: str, name: str | None, store: Store, *, only_open: bool, dry_run: bool, progress: Progress
) -> Draft:
    """Add an intent for a residue item's group to names.yaml, and write setups that test it.

    The intent is returned as a draft, and with `dry_run` no file is written. With no `name`, one is
    made from the texts. Only the working files change. A click and a mint make the draft a part of
    the record.
    """
    if (working := working_folder(store)).is_a_project:
        raise Refusal("An adopted project has no intents.", "Draft one in a bundle's workspace.")
    snapshot = dict(working.applied_to(dict))
    names = load_bundle(snapshot, working.name, index=store.index)[0].names
    texts = _unlanded_texts(item, names, working, store, only_open, progress)
    name = _name_for(texts) if name is None else name
    setups = Path(FOLDER, f"{name}.jsonl")
    _require_usable_name(name, names, store.root / setups)

    examples, scenarios = _split_texts(texts)
    path = f"{working.name}/{NAMES_FILE}"
    before = snapshot[NAMES_FILE].data if NAMES_FILE in snapshot else b""
    page = with_intent(before, path, name, examples)
    bundle, _ = load_bundle(
        {**snapshot, NAMES_FILE: Content(page)}, working.name, index=store.index
    )
    landed = lander_for(bundle.names, index=store.index, progress=progress).land_all(scenarios)
    astray = [
        text
        for text, instances in zip(scenarios, landed, strict=True)
        if [instance.name for instance in instances] != [name]
    ]
    if not dry_run:
        rows = b"".join(encode({TEXT: text, ANSWER: name}) + b"\n" for text in scenarios)
        _save(working.path / NAMES_FILE, before, page, store.root / setups, rows)
    return Draft(name, path, tuple(examples), str(setups), tuple(scenarios), tuple(astray))


def _unlanded_texts(
    item: str, names: Names, working: Folder, store: Store, only_open: bool, progress: Progress
) -> list[str]:
    """Return the texts of an item's group that still do not land, one of each wording."""
    identity = lookup.resolve(item, ["residue"], store)[1]
    groups = list_groups(
        store, UNLANDED, identity, only_open, working=working, progress=progress
    ).groups
    lander = lander_for(names, index=store.index, progress=progress)
    texts: dict[str, str] = {}
    for text in (member["text"] for group in groups for member in group.items):
        if not lander.read(text).landed:
            texts.setdefault(wording_of(text), text.encode("utf-8", "replace").decode())
    if not texts:
        cause = f"The group of {short(identity)} has no text that the working bundle refuses."
        waiting = Command("residue", [], {"kind": UNLANDED, "open": True})
        raise Refusal(cause, "Click any drafts; then this lists what still waits: ", waiting)
    return list(texts.values())


def _split_texts(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split texts into examples and scenarios.

    Two thirds become examples, spread from the group's centre to its edge, and the rest test them.
    If none is left over, the examples are the scenarios too.
    """
    count = min(MOST_EXAMPLES, len(texts) - len(texts) // 3)
    examples = [texts[step * len(texts) // count] for step in range(count)]
    return examples, [text for text in texts if text not in examples] or examples


def _name_for(texts: Sequence[str]) -> str:
    """Make an intent's name from the two most frequent content words, in their spoken order."""
    bare = ([word.strip(string.punctuation) for word in t.lower().split()] for t in texts)
    content = [[w for w in words if w.isidentifier() and w not in FUNCTION_WORDS] for words in bare]
    counts = Counter(word for words in content for word in dict.fromkeys(words))
    frequent = {word for word, _ in counts.most_common(2)}
    fullest = max(content, key=lambda words: len(frequent & {*words}))
    return "_".join(word[:24] for word in dict.fromkeys(fullest) if word in frequent) or "draft"


def _require_usable_name(name: str, names: Names, setups: Path) -> None:
    """Refuse a name that is unfit for a file, or that an intent or a draft already has."""
    if not (0 < len(name) <= 60 and re.sub(r"\d|(?<=.)[.-]", "_", name).isidentifier()):
        cause = f"{name!r:.80} cannot name a draft, whose scenarios go in a file of that name."
        raise Refusal(cause, "Use up to 60 letters, digits, `_`, `-` and `.`")
    if name in names.intents:
        raise Refusal(f"There is already an intent {name!r}.", "Give the draft another name.")
    if os.path.lexists(setups):
        raise Refusal(
            f"{FOLDER}/{setups.name} is there already.", "Remove it, or use another name."
        )


def _save(page: Path, before: bytes, after: bytes, setups: Path, rows: bytes) -> None:
    """Write `rows` to the new file `setups` and `after` to `page`, or else neither of them.

    Refuse if `page`, which is names.yaml, no longer holds `before`.
    """
    setups.parent.mkdir(exist_ok=True)
    with setups.open("xb") as file, ExitStack() as undo:
        undo.callback(setups.unlink)
        file.write(rows)
        file.flush()
        if not save_if_unchanged(page, before, after):
            raise Refusal(f"{NAMES_FILE} was changed while the draft was made.", "Draft it again.")
        undo.pop_all()
