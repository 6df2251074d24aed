"""scenarios: keep the frozen set, and refuse edits and removals."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from physics.core.bundle import Bundle
from physics.core.encoding import Json, decode
from physics.core.errors import Command, Damage, Refusal
from physics.core.scenario import Frame, Label, Scenario
from physics.core.state import Entry, Kind
from physics.core.storage import layout, packs, pages, staging
from physics.core.storage.indexing import setups_of
from physics.core.storage.store import Store
from physics.core.storage.transaction import Transaction
from physics.core.words import nearest


def hold(bundle: Bundle, *, store: Store) -> list[Scenario]:
    """The full set, by id, which this bundle must meet. The files must show just that set."""
    scenarios = frozen(store)
    if damage := _damage_since_last_look(scenarios, store):
        repair = "Scenarios come only through `physics mint`, and never change or go."
        raise Refusal(damage.cause, f"{repair} ", *damage.way_out)
    _require_some(scenarios)
    for claim in bundle.claims:
        for prefix in claim.watches.get("except", {}).get("scenario", ()):
            if sum(scenario.id.startswith(prefix) for scenario in scenarios) > 1:
                cause = f"Claim {claim.id!r} excepts {prefix}, which several scenarios start with."
                raise Refusal(cause, "Write more digits of the one that is meant.")
    return scenarios


def select(store: Store, *, tags: Sequence[str] = (), ids: Sequence[str] = ()) -> list[Scenario]:
    """The frozen scenarios that have one of the tags and one of the ids, where any are given."""
    scenarios = frozen(store, sorted(set(ids)) or None)
    _require_some(scenarios)
    if tags:
        known = {tag for labels in {s.labels for s in scenarios} for x in labels for tag in x.tags}
        if absent := sorted(set(tags) - known):
            cause = f"None of these scenarios has the tag {absent[0]!r}."
            if hint := nearest(absent[0], known):
                raise Refusal(cause, hint)
            mint = Command("mint", options={"setups": "FILE", "tag": "TAG"})
            raise Refusal(cause, "Tag some with: ", mint)
        scenarios = [s for s in scenarios if not set(tags).isdisjoint(s.tags)]
    return scenarios


def _require_some(scenarios: Sequence[Scenario]) -> None:
    if not scenarios:
        cause = "There are no scenarios, so nothing could contradict a claim."
        raise Refusal(
            cause, "Freeze some:\n  ", Command("mint", options={"setups": "setups.jsonl"})
        )


def frozen(store: Store, ids: Sequence[str] | None = None) -> list[Scenario]:
    """What the ledger says is frozen, or those of `ids` that are. No scenario file is read."""
    mints = {entry.number: entry for entry in store.every(Kind.MINT)}

    @cache
    def minting(numbers: str) -> tuple[Frame, tuple[Label, ...], int] | None:
        seen = [mints[number] for number in map(int, numbers.split()) if number in mints]
        if not seen:
            return None
        return Frame.from_json(seen[0].fields), tuple(map(label_of, seen)), seen[-1].number

    make, rows = partial(tuple.__new__, Scenario), store.minted(ids)  # `_make` costs a call more
    return [make((key, setup, *how)) for key, setup, numbers in rows if (how := minting(numbers))]


def label_of(mint: Entry) -> Label:
    return Label(mint["class"], tuple(mint["tags"]))


def page(scenario: Scenario) -> bytes:
    """A scenario's file. It holds only its identity, so every branch writes the same bytes."""
    frame = {key: value for key, value in scenario.frame.to_json().items() if value}
    return pages.render({**frame, "setup": decode(scenario.setup)})


def put(scenarios: Sequence[Scenario], store: Transaction) -> Json:
    """Add the files for a mint of scenarios of one frame. Return the fields that name them."""
    packfuls = list(packs.packfuls(scenario.setup for scenario in sorted(scenarios)))
    fields: Json = {"setups": list(map(store.put_pack, packfuls))}
    if len(scenarios) <= pages.MOST_PAGES:
        for scenario in scenarios:
            store.put(layout.scenario_path(scenario.id), page(scenario))
        return fields
    fields["sheets"] = []
    for setups in packfuls:
        identity, data = pages.sheet(scenarios[0].frame, setups)
        store.put(layout.sheet_path(identity), data)
        fields["sheets"].append(identity)
    return fields


def _files(
    scenarios: Sequence[Scenario], store: Store
) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """The path of each file that shows them, and what gives its right bytes."""
    mints = store.every(Kind.MINT)
    if large := [entry for entry in mints if "sheets" in entry.fields]:
        small = (entry.fields for entry in mints if "sheets" not in entry.fields)
        scenarios = frozen(store, sorted({key for its in small for key in setups_of(its, store)}))
    for scenario in scenarios:
        yield f"scenarios/{scenario.id}.yaml", partial(page, scenario)

    def sheet(entry: Entry, pack: str) -> bytes:
        return pages.sheet(Frame.from_json(entry.fields), store.pack(pack))[1]

    for entry in large:
        for identity, pack in zip(entry["sheets"], entry["setups"], strict=False):
            yield layout.sheet_path(identity), partial(sheet, entry, pack)


def _damage_since_last_look(scenarios: Sequence[Scenario], store: Store) -> Damage | None:
    """Read only the files whose inode has changed since they were last found whole."""
    folder = store.root / "scenarios"
    with staging.at_rest(store.root):
        now, inode = _file_system_time(store), folder.is_dir() and folder.stat().st_ino
        last = store.index.recall("scenarios seen") or {}
        since = last["time"] if last.get("folder") == inode else 0
        changed = {
            f"scenarios/{entry.name}": entry.stat(follow_symlinks=False).st_ctime_ns >= since
            for entry in (os.scandir(folder) if inode else ())
        }
        suspect = [pair for pair in _files(scenarios, store) if changed.pop(pair[0], True)]
        for path, right in suspect:
            if not (store.root / path).is_file():
                return Damage(path, "is missing")
            if store.read(path) != right():
                return Damage(path, "has changed since it was minted")
    if strays := {path for path in changed if not layout.is_litter(os.path.basename(path))}:
        with Store(store.root) as later:  # another command may just have minted them
            strays.difference_update(path for path, _ in _files(frozen(later), later))
        return Damage(min(strays), "was never minted") if strays else None
    if suspect:
        store.index.remember("scenarios seen", {"time": now, "folder": inode})
    return None


def _file_system_time(store: Store) -> int:
    """Now, by the clock that stamps files, which need not be this process's."""
    try:
        with tempfile.TemporaryFile(dir=store.root / layout.LOCAL) as file:
            return os.fstat(file.fileno()).st_ctime_ns
    except OSError:
        return 0
