"""What a new seat needs to know, in a stated number of characters."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import indent

from physics import graveyard
from physics.core.bundle import Bundle
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.ids import hash_value, short
from physics.core.results import Status
from physics.core.storage.store import Store
from physics.core.words import count, cut, printable, visible
from physics.inputs.changes import Folder
from physics.inputs.working import working_bundle
from physics.ledger import state_of
from physics.project.kept.versions import kept_claims
from physics.talk.residue import groups
from physics.views import graves
from physics.views.deltas import NAMED_OF_A_CLAIM, open_deltas
from physics.views.lines import LINE_CHARACTERS, one_line
from physics.views.status import status

FEWEST_CHARACTERS = 600
"""Room for the head and for every heading, which says what was left out."""

DETAIL_CHARACTERS = 400
DIFFS_IN_A_BRIEF = 6
"""No diff takes more than one part in this many, so that there is room for several."""

MOST_GROUPS = 100
RULES = """\
`physics click -m "why"` gives a change a sha, or buries it with its deltas.
Add claims and scenarios freely. Ending a claim is a death, for a person to accept.
"""


@dataclass
class _Section:
    title: str
    total: int
    more: str
    """The command that lists what is left out."""
    waiting: Iterator[str]
    share: int = 1
    shown: list[str] = field(default_factory=list)
    used: int = 0

    def heading(self, shown: int) -> str:
        part = f"{shown:,} of {self.total:,}; {self.more}" if shown < self.total else f"{shown:,}"
        return f"\n## {self.title} ({part})\n"


def brief(characters: int, working: Folder, store: Store) -> str:
    """Whole lines, at most `characters` long in all. A heading counts what did not fit."""
    if characters < FEWEST_CHARACTERS:
        cause = f"A brief does not fit in {count(characters, 'character')}."
        raise Refusal(cause, f"Give it at least {FEWEST_CHARACTERS}.")
    now = status(working, store)
    bundle = None if now.problem else working_bundle(working, store)[0]
    sections = [
        _claims(store),
        _deltas(bundle, store),
        _residue(store),
        _graves(now.graves, bundle, characters // DIFFS_IN_A_BRIEF, store),
    ]
    sections = [section for section in sections if section.total]
    head = printable(_head(now, working, store))
    room = characters - len(head) - sum(len(s.heading(s.total - 1)) for s in sections)
    if room > 2 * len(RULES):
        head, room = head + RULES, room - len(RULES)
    _fill(sections, room)
    return head + "".join(s.heading(len(s.shown)) + "".join(s.shown) for s in sections)


def _fill(sections: Iterable[_Section], room: int) -> None:
    """The section that has had least goes next, so a thousand claims leave room for a grave."""
    hungry = list(sections)
    while hungry:
        section = min(hungry, key=lambda each: each.used / each.share)
        item = printable(next(section.waiting, ""))
        if 0 < len(item) <= room:
            section.shown.append(item)
            section.used += len(item)
            room -= len(item)
        else:
            hungry.remove(section)


def _head(now: Status, working: Folder, store: Store) -> str:
    head = "No sha yet"
    if click := store.click_of(now.head):
        head = f"Head {short(click['sha'])}  {_line(click.fields.get('message', ''), 80)}".rstrip()
    place = "the project" if working.is_a_project else f"{_line(working.name, 30)}/"
    stands = f"{count(now.scenarios, 'scenario')}. The working bundle, {place}, is {now.working}."
    return f"# {head}\n{stands}\nNext: {_line(now.next, 70)}\n"


def _claims(store: Store) -> _Section:
    lines = live_claims(store)
    return _Section("Live claims", len(lines), "physics show head", iter(lines), share=2)


def live_claims(store: Store) -> list[str]:
    """Those that have buried most come first: they are the easiest to break."""
    toll = Counter(cites for grave in graveyard.graves(store) for cites in grave["cites"])
    says = {
        commitment.label: commitment.value.get("says", "") for commitment in state_of(store).claims
    }
    kept = Counter(commitment.label for commitment in kept_claims(store))
    for label, versions in kept.items():
        says[label] += f" With {count(versions, 'kept version')}, out of the tree."
    return [
        f"- {_line(label)}{f' (buried {toll[label]:,})' * (label in toll)}: {_line(says[label])}\n"
        for label in sorted(says, key=lambda label: (-toll[label], label not in kept))
    ]


def _deltas(working: Bundle | None, store: Store) -> _Section:
    """Every claim has one before any has two."""
    by_claim = open_deltas(working, store).values()
    fairly = (group[n] for n in range(NAMED_OF_A_CLAIM) for group in by_claim if n < len(group))
    lines = (_delta(o.delta.to_json(), f"- {short(o.delta.id)} in {o.where}, ") for o in fairly)
    total = sum(map(len, by_claim))
    return _Section("Open deltas", total, "physics log --kind delta", lines, share=2)


def _residue(store: Store) -> _Section:
    listing = groups.listing(store, only_open=True, most_groups=MOST_GROUPS, most_items=1)
    lines = (
        f"- {short(item['id'])} {item['kind']}, met {group.count:,}x: {_line(_wording(item))}\n"
        for group in listing.groups
        for item in group.items
    )
    return _Section("Residue, by group", listing.group_count, "physics residue --open", lines)


def _wording(item: Json) -> str:
    return item["text"] if "text" in item else json.dumps(item["setup"], ensure_ascii=False)


def _graves(total: int, working: Bundle | None, longest: int, store: Store) -> _Section:
    claims = {hash_value("claim", commitment.value) for commitment in state_of(store).claims}
    claims.update(claim.digest for claim in (working.claims if working else ()))
    pages = (grave_page(grave, longest) for grave in graves.instructive(claims, store))
    return _Section("Graves", total, "physics graveyard", pages, share=4)


def grave_page(grave: Json, longest: int) -> str:
    name, summary = short(grave["candidate"]), count(grave["delta_count"], "delta")
    title = f"### {name}, {summary}  {_line(grave['message'])}".rstrip()
    causes = "".join(_delta(delta, "- ") for delta in grave["deltas"][:1])
    diff = _block(_without_sources(grave["diff"].split("\n")), longest)
    return f"{title}\n{causes}{diff}"


def _without_sources(lines: Sequence[str]) -> str:
    """A diff names each file twice, and once is enough."""
    pairs = zip(lines, [*lines[1:], ""], strict=True)
    return "\n".join(a for a, b in pairs if not (a.startswith("--- ") and b.startswith("+++ b/")))


def _delta(delta: Json, start: str) -> str:
    where = f" on {short(delta['scenario'])}" if delta["scenario"] else ""
    cites = _line(delta["cites"] or "no claim")
    return f"{start}citing {cites}{where}:\n{_block(delta['detail'], DETAIL_CHARACTERS)}"


def _block(text: str, limit: int) -> str:
    """Indented, so that no line of a body's can pass for a line of the brief."""
    return indent(cut(visible(text.rstrip()), limit) + "\n", "    ") if text.strip() else ""


def _line(text: str, limit: int = LINE_CHARACTERS) -> str:
    return cut(visible(one_line(text)), limit)
