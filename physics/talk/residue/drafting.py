"""From a group of residue to a draft intent, with its examples and its scenarios."""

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
from physics.talk.residue.groups import listing
from physics.talk.residue.names_file import with_intent

PAGE, FOLDER = "names.yaml", "drafts"
ANSWER = "intent"
"""The key of a drafted scenario that holds the intent's name."""

MOST_EXAMPLES = 50
"""As many as someone will read before a click."""


def draft(
    item: str, name: str | None, store: Store, *, only_open: bool, dry_run: bool, progress: Progress
) -> Draft:
    """Only the working files change. A click and a mint make the draft a part of the record."""
    if (working := working_folder(store)).is_a_project:
        raise Refusal("An adopted project has no intents.", "Draft one in a bundle's workspace.")
    snapshot = dict(working.applied_to(dict))
    names = load_bundle(snapshot, working.name, index=store.index)[0].names
    texts = _texts(item, names, working, store, only_open, progress)
    name = _name_for(texts) if name is None else name
    setups = Path(FOLDER, f"{name}.jsonl")
    _require_free(name, names, store.root / setups)

    examples, scenarios = _shared_out(texts)
    path = f"{working.name}/{PAGE}"
    before = snapshot[PAGE].data if PAGE in snapshot else b""
    page = with_intent(before, path, name, examples)
    bundle, _ = load_bundle({**snapshot, PAGE: Content(page)}, working.name, index=store.index)
    landed = lander_for(bundle.names, index=store.index, progress=progress).land_all(scenarios)
    astray = [
        t for t, some in zip(scenarios, landed, strict=True) if [i.name for i in some] != [name]
    ]
    if not dry_run:
        rows = b"".join(encode({TEXT: text, ANSWER: name}) + b"\n" for text in scenarios)
        _save(working.path / PAGE, before, page, store.root / setups, rows)
    return Draft(name, path, tuple(examples), str(setups), tuple(scenarios), tuple(astray))


def _texts(
    item: str, names: Names, working: Folder, store: Store, only_open: bool, progress: Progress
) -> list[str]:
    """Those of the item's group that the working bundle does not land, one of each wording."""
    identity = lookup.resolve(item, ["residue"], store)[1]
    groups = listing(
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


def _shared_out(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Two thirds are examples, from the group's centre to its edge. The rest will test them."""
    count = min(MOST_EXAMPLES, len(texts) - len(texts) // 3)
    examples = [texts[step * len(texts) // count] for step in range(count)]
    return examples, [text for text in texts if text not in examples] or examples


def _name_for(texts: Sequence[str]) -> str:
    """The two most frequent words that tell something, in the order in which they are said."""
    bare = ([word.strip(string.punctuation) for word in t.lower().split()] for t in texts)
    said = [[w for w in words if w.isidentifier() and w not in FUNCTION_WORDS] for words in bare]
    counts = Counter(word for words in said for word in dict.fromkeys(words))
    frequent = {word for word, _ in counts.most_common(2)}
    fullest = max(said, key=lambda words: len(frequent & {*words}))
    return "_".join(word[:24] for word in dict.fromkeys(fullest) if word in frequent) or "draft"


def _require_free(name: str, names: Names, setups: Path) -> None:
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
    """Both files, or neither."""
    setups.parent.mkdir(exist_ok=True)
    with setups.open("xb") as file, ExitStack() as undo:
        undo.callback(setups.unlink)
        file.write(rows)
        file.flush()
        if not save_if_unchanged(page, before, after):
            raise Refusal(f"{PAGE} was changed while the draft was made.", "Draft it again.")
        undo.pop_all()
