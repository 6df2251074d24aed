"""List residue in groups of similar items, and mark the items that are resolved."""

import re
from collections.abc import Iterator, Sequence

from physics.core import causes
from physics.core.bundle import Names
from physics.core.encoding import Json, encode, strings_in
from physics.core.errors import Refusal
from physics.core.ids import hash_bytes, hash_value
from physics.core.options import Progress
from physics.core.results import ResidueGroup, ResidueListing
from physics.core.scenario import Frame
from physics.core.storage.index import Index
from physics.core.storage.store import Store
from physics.core.storage.stored_differences import DIFFERENCE
from physics.core.words import did_you_mean
from physics.engine.waiting_differences import waiting_differences
from physics.inputs import lookup
from physics.inputs.changes import Folder
from physics.inputs.working import working_bundle
from physics.ledger import state_of
from physics.residue import FAILING, KINDS, UNCITABLE, UNLANDED, items
from physics.talk.landing import Lander, lander_for
from physics.talk.landing.grouping import group

_unnamed_in = re.compile(r"(?:: |, )((?:act|value) ['\"].*?)(?=, (?:act|value) ['\"]|$)").findall


def list_groups(
    store: Store,
    kind: str | None = None,
    like: str | None = None,
    only_open: bool = False,
    most_groups: int | None = None,
    most_items: int | None = None,
    *,
    working: Folder | None = None,
    progress: Progress = None,
) -> ResidueListing:
    """Return the groups of residue, the most often met first.

    `kind` keeps one kind of item, `like` the group of one item, and `only_open` the items that the
    head has not resolved. Without that, only the items that are listed are landed again. Texts are
    grouped by meaning only if `working` is given, since all of them must then be encoded.
    """
    if kind is not None and kind not in KINDS:
        raise Refusal(f"Residue has no kind {kind!r}.", did_you_mean(kind, KINDS))
    chosen = [item for item in items(store) if kind in (None, item["kind"])]
    has_a_head = state_of(store).head
    names = lookup.candidate_for(lookup.HEAD, store).bundle.names if has_a_head else Names()
    lander = None
    if any(item["kind"] == UNLANDED for item in chosen):
        lander = _lander(names, working, store, progress)
    heads_lander = lander if names.intents else None
    if only_open:
        _mark_resolved(chosen, names, heads_lander, store)
        chosen = [item for item in chosen if not item["resolved"]]
    by_meaning = lander if working and lander and lander.groups_by_meaning else None
    grouped = _group_items(chosen, by_meaning, store.index, progress)
    groups = sorted(grouped, key=lambda members: -_times_met(members))
    if like is not None:
        _, identity = lookup.resolve(like, ["residue"], store)
        groups = [members for members in groups if any(m["id"] == identity for m in members)]
    shown = [
        ResidueGroup(members[:most_items], len(members), _times_met(members))
        for members in groups[:most_groups]
    ]
    if not only_open:
        _mark_resolved(
            [item for shown_group in shown for item in shown_group.items],
            names,
            heads_lander,
            store,
        )
    return ResidueListing(shown, len(groups), sum(map(len, groups)))


def _lander(head: Names, working: Folder | None, store: Store, progress: Progress) -> Lander | None:
    """Return the head's lander, or the working bundle's while the head has no intents, or None."""
    if head.intents:
        return lander_for(head, index=store.index, progress=progress)
    if working is None or working.is_a_project:
        return None
    bundle, problem = working_bundle(working, store)
    if bundle is None:
        cause = (
            f"Texts are grouped by the working bundle's intents, and it cannot be read:\n{problem}"
        )
        raise Refusal(cause, "Fix it. `physics report` groups them by their words.")
    return lander_for(bundle.names, index=store.index, progress=progress)


def _times_met(members: Sequence[Json]) -> int:
    """Return how many times these residue items were met, in all."""
    return sum(item["count"] for item in members)


def _group_items(
    chosen: Sequence[Json], by_meaning: Lander | None, index: Index, progress: Progress
) -> Iterator[list[Json]]:
    """Yield groups of similar items of one kind. The index caches them until the items change.

    Differences are grouped by their file.
    """
    for kind in sorted({item["kind"] for item in chosen}):
        alike = [item for item in chosen if item["kind"] == kind]
        if kind == DIFFERENCE:
            yield from causes.grouped(alike, lambda item: item["path"])
            continue
        lander = by_meaning if kind == UNLANDED else None
        made_of = [lander.key if lander else "", *(item["id"] for item in alike)]
        digest = hash_bytes("items", "".join(made_of).encode())
        key = f"groups {kind} by meaning" if lander else f"groups {kind}"
        cached_digest, groups = index.recall(key) or (None, [])
        if cached_digest != digest:
            texts = [_wording(item) for item in alike]
            groups = lander.group(texts, index, progress) if lander else group(texts)
            index.remember(key, [digest, groups])
        for positions in groups:
            yield sorted((alike[position] for position in positions), key=lambda i: -i["count"])


def _wording(item: Json) -> str:
    """Return the text that tells an item from others of its kind."""
    if item["kind"] == UNCITABLE:
        return " ".join(name.partition(" ")[2] for name in _unnamed_in(item["text"]))
    return " ".join(strings_in(item.get("text", item.get("setup"))))


def _mark_resolved(
    chosen: Sequence[Json], names: Names, lander: Lander | None, store: Store
) -> None:
    """Set `resolved` on each item.

    It is worked out from the head's `names`, and is never recorded.
    """
    of_kind = {kind: [item for item in chosen if item["kind"] == kind] for kind in KINDS}
    resolved = {
        *(_now_landed(of_kind[UNLANDED], lander, store) if lander else ()),
        *_now_named(of_kind[UNCITABLE], names),
        *_now_minted(of_kind[FAILING], store),
    }
    if of_kind[DIFFERENCE]:
        resolved |= {item["id"] for item in of_kind[DIFFERENCE]} - {*waiting_differences(store)}
    for item in chosen:
        item["resolved"] = item["id"] in resolved


def _now_landed(unlanded: Sequence[Json], lander: Lander, store: Store) -> list[str]:
    """Return the ids of the unlanded texts that this lander now lands."""
    key = hash_value("landed", lander.key)
    lands: dict[str, bool] = store.index.recall(key) or {}
    if new := [item for item in unlanded if item["id"] not in lands]:
        lands.update((item["id"], bool(lander.read(item["text"]).landed)) for item in new)
        store.index.remember(key, lands)
    return [item["id"] for item in unlanded if lands[item["id"]]]


def _now_named(uncitable: Sequence[Json], names: Names) -> Iterator[str]:
    """Yield the ids of the uncitable items whose acts and values all have names now."""
    known = {f"act {name!r:.80}" for name in names.acts}
    known |= {f"value {name!r:.80}" for name in names.values}
    for item in uncitable:
        if (unnamed := _unnamed_in(item["text"])) and known.issuperset(unnamed):
            yield item["id"]


def _now_minted(failing: Sequence[Json], store: Store) -> list[str]:
    """Return the ids of the failing setups that have since been minted."""
    by_scenario = {Frame.from_json(i).ids([encode(i["setup"])])[0]: i["id"] for i in failing}
    return [by_scenario[scenario] for scenario, _, _ in store.scenario_rows(list(by_scenario))]
