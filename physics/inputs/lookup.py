"""Finding a stored candidate, delta, scenario or other item from any unique prefix of its id."""

import re
from collections.abc import Sequence

from physics.core.bundle import BUILT_IN
from physics.core.candidate import Candidate
from physics.core.delta import Delta
from physics.core.encoding import decode
from physics.core.errors import Command, Refusal
from physics.core.ids import SHORT_DIGITS, short
from physics.core.scenario import Frame, Label, Scenario
from physics.core.state import Kind
from physics.core.storage import indexing
from physics.core.storage.store import INDEXED, Store
from physics.ledger import state_of
from physics.scenarios import frozen

HEAD = "head"
MOST_OFFERED = 50
"""A shell is offered this many ids of a kind.

The last match is always among them, or the shell would complete too far.
"""

_STORED_PATH = re.compile(r"(?:.*/)?([0-9a-f]{6,64})(?:-[0-9a-f]+|…)?\.(?:yaml|jsonl)").fullmatch
KINDS = (*INDEXED, "object", "setup")
_WHERE_LISTED: dict[str, str | Command] = {
    "scenario": "ls scenarios/",
    "residue": Command("residue"),
    "play": Command("log", options={"kind": "play"}),
}


def resolve(prefix: str, kinds: Sequence[str], store: Store) -> tuple[str, str]:
    """Return the kind and the whole id that a prefix names, among these kinds.

    `head` names the head sha, and the path of a stored file names its id. Refuse a prefix that
    matches no id, or several.
    """
    if prefix.lower() == HEAD and "sha" in kinds:
        if (head := state_of(store).head) is None:
            cause = "Nothing has clicked yet, so there is no head."
            raise Refusal(cause, "Run: ", Command("click"))
        return "sha", head
    named = _STORED_PATH(prefix)
    digits = (named[1] if named else prefix).lower().rstrip("….")
    found = []
    if re.fullmatch("[0-9a-f]{1,64}", digits):
        found = [
            (kind, key) for kind in kinds if kind != "setup" for key in _ids(kind, digits, store)
        ]
        if not found and "setup" in kinds:  # This search is slow, so it comes last.
            found = [("setup", key) for key in ad_hoc_setups(store) if key.startswith(digits)]
    if len(found) == 1:
        return found[0]
    if found:
        choices = "\n".join(f"  {key[: len(digits) + 12]}  {kind}" for kind, key in found[:8])
        raise Refusal(f"Several ids start with {digits}.", f"Give more of one:\n{choices}")
    what = "id" if len(kinds) > 2 else " or ".join(kind for kind in kinds if kind != "setup")
    if kinds[0] == "delta" and "." in prefix:
        cause = f"No {what} starts with {prefix!r:.70}."
        raise Refusal(cause, "For a file of setups: ", Command("mint", options={"setups": prefix}))
    listing = _WHERE_LISTED.get(kinds[0], Command("log"))
    raise Refusal(f"No {what} starts with {prefix!r:.70}.", "To list them: ", listing)


def completions(prefix: str, kinds: Sequence[str], store: Store) -> list[str]:
    """Return the words that a shell may offer for a prefix.

    Each of `kinds` is one of `KINDS`, `id` for any indexed id, `claim`, `seat` or `kind`.
    """
    state = state_of(store)
    words: list[str] = []
    for kind in {*kinds, *(INDEXED if "id" in kinds else ())} - {"id"}:
        if kind == "claim":
            words += [*(commitment.label for commitment in state.claims), *BUILT_IN]
        elif kind == "seat":
            words += store.seats()
        elif kind == "kind":
            words += Kind
        else:
            words += [HEAD] if kind == "sha" and state.head else []
            ids = _ids(kind, prefix, store, MOST_OFFERED)
            words += ids if len(prefix) >= SHORT_DIGITS else map(short, ids)
    return sorted({str(word) for word in words if word.startswith(prefix)})


def _ids(kind: str, digits: str, store: Store, limit: int = 8) -> list[str]:
    """Return ids of one kind that start with these digits. `limit` does not apply to objects."""
    if kind == "object":
        return store.objects_starting(digits)
    return store.ids_starting(kind, digits, limit)


def candidate_for(prefix: str, store: Store) -> Candidate:
    """Return the candidate that a prefix names or, for a sha, the one that last clicked to it."""
    kind, identity = resolve(prefix, ["candidate", "sha"], store)
    if kind == "sha":
        identity = store.latest(Kind.SHA_TRANSITION, identity)["candidate"]
    return recorded_candidate(identity, store=store)


def delta_for(identity: str, store: Store) -> tuple[Delta, list[str]]:
    """Return a recorded delta, and the candidates that it was seen on, the latest first."""
    pack = store.packs_holding([identity], "deltas")[identity]
    line = next(line for line in store.pack(pack) if identity.encode() in line)
    delta = Delta.from_json(decode(line))
    entries = store.entries_mentioning(Kind.DELTA, pack)
    return delta, list(dict.fromkeys(entry["candidate"] for entry in entries))


def subject_for(identity: str, store: Store) -> Scenario:
    """Return the scenario with this id, or the setup that was pressed without being frozen.

    Refuse an id that is neither.
    """
    if scenarios := frozen(store, [identity]):
        return scenarios[0]
    if subject := ad_hoc_setups(store, until=identity).get(identity):
        return subject
    raise Refusal(f"The setup {short(identity)} is not in the stores.", "Run: ", Command("check"))


def ad_hoc_setups(store: Store, *, until: str = "") -> dict[str, Scenario]:
    """Return the setups that were pressed unfrozen, by id, with the tags of their latest press.

    The search stops early once it has found the id `until`.
    """
    found: dict[str, Scenario] = {}
    for entry in store.ad_hoc_contacts():
        for group in entry["ad_hoc"]:
            frame, labels = Frame.from_json(group), (Label(tags=tuple(group["tags"])),)
            for identity, setup in indexing.setups_of(group, store).items():
                found.setdefault(identity, Scenario(identity, setup, frame, labels))
        if until in found:
            break
    return found


def recorded_candidate(identity: str, *, store: Store) -> Candidate:
    """Return a recorded candidate, as it was last hatched."""
    entry = store.entries_about(Kind.HATCH, identity, limit=1)[0]
    return Candidate.from_entry(entry.fields, store.bundle(entry["bundle"]))
