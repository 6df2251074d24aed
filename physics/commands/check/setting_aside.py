"""Giving up, on the record, the records that nothing can mend."""

from contextlib import closing
from functools import partial
from pathlib import Path

from physics.commands.check import aside
from physics.commands.check.files import KEPT_PAGES, Inventory
from physics.commands.check.repairs import Repairs
from physics.data.encoding import Json
from physics.data.errors import Refusal
from physics.data.scenario import Frame, Label, Scenario
from physics.data.state import Entry, Kind
from physics.scenarios import label_of
from physics.storage import layout, staging
from physics.storage.transaction import Transaction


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
        scenarios = aside.unminted(made)
        fields = {"why": why.strip(), **made.fields()} | {
            "pages": list(filter(layout.is_stored, pages)),
            "claims": sorted({term.label for term in aside.unborn(made)}),
            "scenarios": [scenario.id for scenario in scenarios],
        }
    frames: dict[Frame, list[Scenario]] = {}
    for scenario in scenarios:
        frames.setdefault(scenario.frame, []).append(scenario)
    with closing(Transaction(root, made.parents)) as adding:
        adding.entries.append(Entry(Kind.SET_ASIDE, fields))
        for frame, its in frames.items():
            label = _label_for(frame, len(its), made)
            mint = {"count": len(its), "class": label.cls, "tags": list(label.tags), "delta": None}
            setups = adding.put_packs(scenario.setup for scenario in its)
            mint |= {**frame.to_json(), "setups": setups, "births": []}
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
