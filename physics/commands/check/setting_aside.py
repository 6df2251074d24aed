"""Recording that some damaged records cannot be repaired, and count no more."""

from contextlib import closing
from functools import partial
from pathlib import Path

from physics.commands.check import aside
from physics.commands.check.files import KEPT_PAGES, Inventory
from physics.commands.check.repairs import Repairs
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.scenario import Frame, Label
from physics.core.state import Entry, Kind
from physics.core.storage import layout, staging
from physics.core.storage.transaction import Transaction
from physics.scenarios import label_of


def set_aside(root: Path, why: str, seat: str) -> Json:
    """This needs no index, which a damaged ledger cannot have."""
    if not why.strip():
        raise Refusal("Setting records aside needs a reason.", 'Add --why "…".')
    staging.recover(root)
    with staging.at_rest(root):
        made = aside.plan(partial(Inventory, root))
        repairs = Repairs(made.before)
        for path in sorted(made.before.damage):
            if command := repairs.mending(path):
                raise Refusal(f"{path} can be mended, which loses nothing.", f"Run:\n  {command}")
        if not made.files and not made.lines:
            raise Refusal("No record is damaged or forged.", "So none can be set aside.")
        pages = (p for p in made.after.strays if p.startswith(KEPT_PAGES))
        files = aside.unminted(made)
        fields = {"why": why.strip(), **made.fields()} | {
            "pages": list(filter(layout.is_stored, pages)),
            "claims": sorted({commitment.label for commitment in aside.unborn(made)}),
            "scenarios": [scenario.id for its in files.values() for scenario in its],
        }
    mints: dict[tuple[Frame, bool], list[str]] = {}
    for path, its in files.items():
        mints.setdefault((its[0].frame, path.endswith(".jsonl")), []).append(path)
    with closing(Transaction(root, made.parents)) as adding:
        adding.entries.append(Entry(Kind.SET_ASIDE, fields))
        for (frame, has_sheets), paths in mints.items():
            groups = [[scenario.setup for scenario in files[path]] for path in paths]
            label = _label_for(frame, count := sum(map(len, groups)), made)
            mint = {"count": count, "class": label.cls, "tags": list(label.tags), "delta": None}
            mint |= {**frame.to_json(), "births": []}
            if has_sheets:
                mint["setups"] = list(map(adding.put_pack, groups))
                mint["sheets"] = [Path(path).stem for path in paths]
            else:
                mint["setups"] = adding.put_packs(setup for (setup,) in groups)
            adding.entries.append(Entry(Kind.MINT, mint))
        adding.commit("check", seat)
    return fields


def _label_for(frame: Frame, count: int, made: aside.Plan) -> Label:
    """A page has no class or tags. They are known if one `mint` that went had all of these."""
    for entry in made.before.entries():
        went = entry.file in made.files or (entry.file, entry.line) in made.lines
        is_alike = entry.kind == Kind.MINT and Frame.from_json(entry.fields) == frame
        if went and is_alike and entry["count"] == count:
            return label_of(entry)
    return Label()
