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
from physics.core.words import did_you_mean


def hold(bundle: Bundle, *, store: Store) -> list[Scenario]:
    """Return the full set of scenarios that the bundle must meet, sorted by id.

    Refuse if the files in `scenarios/` do not show exactly that set, if the set is empty, or if a
    claim excepts a scenario by an ambiguous prefix.
    """
    scenarios = frozen(store)
    if damage := _find_damage(scenarios, store):
        repair = "Scenarios come only through `physics mint`, and never change or go."
        raise Refusal(damage.cause, f"{repair} ", *damage.way_out)
    _require_nonempty(scenarios)
    for claim in bundle.claims:
        for prefix in claim.watches.get("except", {}).get("scenario", ()):
            if sum(scenario.id.startswith(prefix) for scenario in scenarios) > 1:
                cause = f"Claim {claim.id!r} excepts {prefix}, which several scenarios start with."
                raise Refusal(cause, "Write more digits of the one that is meant.")
    return scenarios


def select(store: Store, *, tags: Sequence[str] = (), ids: Sequence[str] = ()) -> list[Scenario]:
    """Return the frozen scenarios that have one of the tags and one of the ids.

    An empty list of tags or of ids selects all. Refuse if there are no such scenarios, or if none
    of them has one of the tags.
    """
    scenarios = frozen(store, sorted(set(ids)) or None)
    _require_nonempty(scenarios)
    if tags:
        distinct_labels = {scenario.labels for scenario in scenarios}
        known = {tag for labels in distinct_labels for label in labels for tag in label.tags}
        if absent := sorted(set(tags) - known):
            cause = f"None of these scenarios has the tag {absent[0]!r}."
            if hint := did_you_mean(absent[0], known):
                raise Refusal(cause, hint)
            mint = Command("mint", options={"setups": "FILE", "tag": "TAG"})
            raise Refusal(cause, "Tag some with: ", mint)
        scenarios = [scenario for scenario in scenarios if not set(tags).isdisjoint(scenario.tags)]
    return scenarios


def _require_nonempty(scenarios: Sequence[Scenario]) -> None:
    """Refuse an empty set of scenarios."""
    if not scenarios:
        cause = "There are no scenarios, so nothing could contradict a claim."
        mint = Command("mint", options={"setups": "setups.jsonl"})
        raise Refusal(cause, "Freeze some:\n  ", mint)


def frozen(store: Store, ids: Sequence[str] | None = None) -> list[Scenario]:
    """Return the scenarios that the ledger has minted: all of them, or those among `ids`.

    No file in `scenarios/` is read.
    """
    mints = {entry.number: entry for entry in store.entries_of_kind(Kind.MINT)}
    if not mints:
        return [scenario for scenario in store.unindexed if ids is None or scenario.id in ids]

    @cache
    def mint_fields(numbers: str) -> tuple[Frame, tuple[Label, ...], int] | None:
        """Return the frame, labels and latest mint for a space-separated list of mint numbers.

        Return None if this command sees none of those mints.
        """
        seen = [mints[number] for number in map(int, numbers.split()) if number in mints]
        if not seen:
            return None
        return Frame.from_json(seen[0].fields), tuple(map(label_of, seen)), seen[-1].number

    make = partial(tuple.__new__, Scenario)  # `Scenario._make` would cost one more call for each.
    return [
        make((identity, setup, *fields))
        for identity, setup, numbers in store.scenario_rows(ids)
        if (fields := mint_fields(numbers))
    ]


def label_of(mint: Entry) -> Label:
    """Return the class and tags that a mint entry gives its scenarios."""
    return Label(mint["class"], tuple(mint["tags"]))


def page(scenario: Scenario) -> bytes:
    """Return the bytes of a scenario's file.

    The file holds only what identifies the scenario, so every branch writes the same bytes.
    """
    frame = {key: value for key, value in scenario.frame.to_json().items() if value}
    return pages.render({**frame, "setup": decode(scenario.setup)})


def put(scenarios: Sequence[Scenario], store: Transaction) -> Json:
    """Stage the files for a mint of scenarios of one frame, and return the fields that name them.

    The setups go into packs. Each also gets a YAML page or, in a large mint, a line of a sheet.
    An adopted project's suite needs neither.
    """
    packfuls = list(packs.split_into_packs(scenario.setup for scenario in sorted(scenarios)))
    fields: Json = {"setups": list(map(store.put_pack, packfuls))}
    if store.writes_archives:
        return fields | {"pages": False}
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


def _expected_files(
    scenarios: Sequence[Scenario], store: Store
) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Yield the path of each file that shows the scenarios, and a function for its right bytes."""
    mints = store.entries_of_kind(Kind.MINT)
    large = [entry for entry in mints if "sheets" in entry.fields]
    small = [e for e in mints if "sheets" not in e.fields and e.fields.get("pages", True)]
    if store.unindexed or len(small) < len(mints):
        ids = {identity for entry in small for identity in setups_of(entry.fields, store)}
        scenarios = frozen(store, sorted(ids))
    for scenario in scenarios:
        yield f"scenarios/{scenario.id}.yaml", partial(page, scenario)

    def sheet(entry: Entry, pack: str) -> bytes:
        """Return the bytes of the file that lists one pack of a large mint."""
        return pages.sheet(Frame.from_json(entry.fields), store.pack(pack))[1]

    for entry in large:
        for identity, pack in zip(entry["sheets"], entry["setups"], strict=False):
            yield layout.sheet_path(identity), partial(sheet, entry, pack)


def _find_damage(scenarios: Sequence[Scenario], store: Store) -> Damage | None:
    """Return the first missing, changed or stray file in `scenarios/`, or None.

    Only the files whose inode has changed since they were last found intact are read.
    """
    folder = store.root / "scenarios"
    with staging.read_lock(store.root):
        now = _file_system_time(store)
        inode = folder.is_dir() and folder.stat().st_ino
        last = store.index.recall("scenarios seen") or {}
        since = last["time"] if last.get("folder") == inode else 0
        changed = {
            f"scenarios/{entry.name}": entry.stat(follow_symlinks=False).st_ctime_ns >= since
            for entry in (os.scandir(folder) if inode else ())
        }
        suspect = [pair for pair in _expected_files(scenarios, store) if changed.pop(pair[0], True)]
        for path, expected_bytes in suspect:
            if not (store.root / path).is_file():
                return Damage(path, "is missing")
            if store.read(path) != expected_bytes():
                return Damage(path, "has changed since it was minted")
    if strays := {path for path in changed if not layout.is_litter(os.path.basename(path))}:
        with Store(store.root) as later:  # Another command may just have minted them.
            strays.difference_update(path for path, _ in _expected_files(frozen(later), later))
        return Damage(min(strays), "was never minted") if strays else None
    if suspect:
        store.index.remember("scenarios seen", {"time": now, "folder": inode})
    return None


def _file_system_time(store: Store) -> int:
    """Return the time by the file system's clock, which may differ from this process's.

    Return 0 if no file can be written, so that every file counts as changed.
    """
    try:
        with tempfile.TemporaryFile(dir=store.root / layout.LOCAL) as file:
            return os.fstat(file.fileno()).st_ctime_ns
    except OSError:
        return 0
