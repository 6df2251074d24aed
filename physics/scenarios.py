"""scenarios: keep the frozen set, and refuse edits and removals."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from physics.data.bundle import Bundle
from physics.data.encoding import decode
from physics.data.errors import Command, Damage, Refusal
from physics.data.scenario import Frame, Label, Scenario
from physics.data.state import Entry, Kind
from physics.data.words import nearest
from physics.storage import layout, pages, staging
from physics.storage.reader import StoreReader
from physics.storage.store import Store


def hold(bundle: Bundle, *, store: Store) -> list[Scenario]:
    """The full set, by id, which this bundle must meet. The files must show just that set."""
    scenarios = frozen(store)
    for damage in _damage_since_last_look(scenarios, store):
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

    make, rows = Scenario._make, store.minted(ids)
    return [make((key, setup, *how)) for key, setup, numbers in rows if (how := minting(numbers))]


def label_of(mint: Entry) -> Label:
    return Label(mint["class"], tuple(mint["tags"]))


def page(scenario: Scenario) -> bytes:
    """A scenario's file. It holds only its identity, so every branch writes the same bytes."""
    frame = {key: value for key, value in scenario.frame.to_json().items() if value}
    return pages.render({**frame, "setup": decode(scenario.setup)})


def _damage_in(scenarios: Iterable[Scenario], reader: StoreReader) -> Iterator[Damage]:
    for scenario in scenarios:
        path = layout.scenario_path(scenario.id)
        try:
            if reader.read(path) != page(scenario):
                yield Damage(path, "has changed since it was minted")
        except Damage as missing:
            yield missing


def _damage_since_last_look(scenarios: Sequence[Scenario], store: Store) -> list[Damage]:
    """Read only the files whose inode has changed since they were last found whole."""
    folder = store.root / "scenarios"
    with staging.at_rest(store.root):
        if not folder.is_dir():
            return list(_damage_in(scenarios[:1], store))
        now = _file_system_time(store)
        last = store.index.recall("scenarios seen") or {}
        since = last["time"] if last.get("folder") == folder.stat().st_ino else 0
        changed = {
            entry.name: entry.stat(follow_symlinks=False).st_ctime_ns >= since
            for entry in os.scandir(folder)
        }
        suspect = [scenario for scenario in scenarios if changed.pop(f"{scenario.id}.yaml", True)]
        damage = list(_damage_in(suspect, store))
    if strays := sorted(name for name in changed if not layout.is_litter(name)):
        with Store(store.root) as later:  # another command may just have minted them
            minted = {f"{s.id}.yaml" for s in frozen(later, [name[:64] for name in strays])}
        damage += [
            Damage(f"scenarios/{name}", "was never minted") for name in strays if name not in minted
        ]
    if suspect and not damage and not strays:
        store.index.remember("scenarios seen", {"time": now, "folder": folder.stat().st_ino})
    return damage


def _file_system_time(store: Store) -> int:
    """Now, by the clock that stamps files, which need not be this process's."""
    try:
        with tempfile.TemporaryFile(dir=store.root / layout.LOCAL) as file:
            return os.fstat(file.fileno()).st_ctime_ns
    except OSError:
        return 0
