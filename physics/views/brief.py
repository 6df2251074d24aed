"""Write what an agent should know before it starts, within a given number of characters."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import indent

from physics import graveyard
from physics.core.bundle import Bundle
from physics.core.causes import others_line
from physics.core.encoding import Json
from physics.core.errors import Refusal
from physics.core.ids import hash_value, short
from physics.core.results import Status
from physics.core.state import Kind
from physics.core.storage.store import Store
from physics.core.test_results import SAYS
from physics.core.words import escape_controls, pluralize, printable, truncate
from physics.inputs.changes import Folder
from physics.inputs.working import working_bundle
from physics.ledger import state_of
from physics.project.kept.versions import kept_claims
from physics.talk.residue import groups as residue_groups
from physics.views import graves
from physics.views.deltas import NAMED_OF_A_CLAIM, OpenDelta, open_deltas, with_one_cause
from physics.views.lines import LINE_CHARACTERS, one_line, with_project_paths
from physics.views.listings import ledger_position
from physics.views.status import STANDINGS_IN_A_PROJECT, status

FEWEST_CHARACTERS = 600
"""This leaves room for the head and for every heading, which says what was left out."""

DETAIL_CHARACTERS = 400
DEATH_CHARACTERS = 1000
DIFFS_IN_A_BRIEF = 6
"""No diff takes more than one part in this many, so that there is room for several."""

MOST_GROUPS = 100
RULES = """\
`physics click -m "why"` gives a change a sha, or buries it with its deltas.
Add claims and scenarios freely. Ending a claim is a death, for a person to accept.
"""
PROJECT_RULES = """\
`physics click -m "why"` gives a change a sha if the tests below pass, and otherwise buries it.
Add and edit tests freely. Their earlier versions still run, unless a person accepts their end.
"""


@dataclass
class _Section:
    """One titled part of the brief, with the items that it shows and those that are waiting."""

    title: str
    total: int
    more: str
    """This command lists what is left out."""
    waiting: Iterator[str]
    share: int = 1
    shown: list[str] = field(default_factory=list)
    used: int = 0

    def heading(self, shown: int) -> str:
        """Return the heading, which says how many items are left out and how to list them."""
        part = f"{shown:,} of {self.total:,}; {self.more}" if shown < self.total else f"{shown:,}"
        return f"\n## {self.title} ({part})\n"


def brief(characters: int, working: Folder, store: Store) -> str:
    """Return the brief as whole lines, at most `characters` long. Headings count the rest."""
    if characters < FEWEST_CHARACTERS:
        cause = f"A brief does not fit in {pluralize(characters, 'character')}."
        raise Refusal(cause, f"Give it at least {FEWEST_CHARACTERS}.")
    now = status(working, store)
    bundle = None if now.problem else working_bundle(working, store)[0]
    sections = [
        _claims_section(store),
        _deltas_section(bundle, working.is_a_project, store),
        _residue_section(store),
        *([_deaths_section(store)] if working.is_a_project else []),
        _graves_section(
            now.graves, bundle, characters // DIFFS_IN_A_BRIEF, working.is_a_project, store
        ),
    ]
    sections = [section for section in sections if section.total]
    head = printable(_head(now, working, store))
    room = characters - len(head) - sum(len(s.heading(s.total - 1)) for s in sections)
    rules = PROJECT_RULES if working.is_a_project else RULES
    if room > 2 * len(rules):
        head += rules
        room -= len(rules)
    _fill(sections, room)
    return head + "".join(s.heading(len(s.shown)) + "".join(s.shown) for s in sections)


def _fill(sections: Iterable[_Section], room: int) -> None:
    """Fill the sections with items until `room` runs out.

    The section that has had least goes next, so a thousand claims still leave room for a grave.
    """
    unfinished = list(sections)
    while unfinished:
        section = min(unfinished, key=lambda candidate: candidate.used / candidate.share)
        item = printable(next(section.waiting, ""))
        if 0 < len(item) <= room:
            section.shown.append(item)
            section.used += len(item)
            room -= len(item)
        else:
            unfinished.remove(section)


def _head(now: Status, working: Folder, store: Store) -> str:
    """Return the opening lines: the head, how the working bundle stands, and the next step."""
    head = "No sha yet"
    if click := store.click_of(now.head):
        head = f"Head {short(click['sha'])}  {_line(click.fields.get('message', ''), 80)}".rstrip()
    if working.is_a_project:
        standing = STANDINGS_IN_A_PROJECT[now.working]
    else:
        place = f"{_line(working.name, 30)}/"
        scenarios = pluralize(now.scenarios, "scenario")
        standing = f"{scenarios}. The working bundle, {place}, is {now.working}."
    return f"# {head}\n{standing}\nNext: {_line(now.next, 70)}\n"


def _claims_section(store: Store) -> _Section:
    """Return the section of live claims."""
    lines = live_claims(store)
    return _Section("Live claims", len(lines), "physics show head", iter(lines), share=2)


def live_claims(store: Store) -> list[str]:
    """Return a line for each live claim. Those that were broken most often are first."""
    burials = Counter(cites for grave in graveyard.graves(store) for cites in grave["cites"])
    says = {claim.label: claim.value.get("says", "") for claim in state_of(store).claims}
    kept = Counter(claim.label for claim in kept_claims(store))
    lines = []
    for label in sorted(says, key=lambda label: (-burials[label], label not in kept)):
        line = f"- {_line(label)}"
        if label in burials:
            line += f" (buried {burials[label]:,})"
        if says[label] != SAYS:  # A test's name says all that its claim does.
            line += f": {_line(says[label])}"
        if label in kept:
            line += f", with {pluralize(kept[label], 'earlier version')} kept"
        lines.append(line + "\n")
    return lines


def _deltas_section(working: Bundle | None, is_project: bool, store: Store) -> _Section:
    """Return the section of open deltas, in which every claim has one before any has two."""
    groups = with_one_cause(open_deltas(working, store))
    in_turn = (group[n] for n in range(NAMED_OF_A_CLAIM) for group in groups if n < len(group))

    def line(found: OpenDelta) -> str:
        """Describe one open delta."""
        start = f"- {short(found.delta.id)} in {found.where}, "
        return _delta(found.delta.to_json(), start, is_project)

    def with_others(group: list[OpenDelta]) -> str:
        """Describe the first of some open deltas that have one cause, and count the others."""
        others = others_line([found.delta.cites or "" for found in group])
        return line(group[0]) + _block(others, DETAIL_CHARACTERS)

    if is_project:
        lines = map(with_others, groups)
        return _Section("Open deltas", len(groups), "physics log --kind delta", lines, share=2)

    total = sum(map(len, groups))
    return _Section("Open deltas", total, "physics log --kind delta", map(line, in_turn), share=2)


def _deaths_section(store: Store) -> _Section:
    """Return the section of the tests that the latest click with a death killed, by cause."""
    deaths = store.entries_with(Kind.DEATH, "of", "claim")
    groups = []
    if deaths:
        from physics.views.deaths import by_cause, explain_deaths

        latest = max(deaths, key=ledger_position).file
        groups = by_cause(explain_deaths((one for one in deaths if one.file == latest), store))
    texts = (group.text(most_edits=0).partition("\n") for group in groups)
    lines = (f"- {_line(title)}\n{_block(rest, DEATH_CHARACTERS)}" for title, _, rest in texts)
    return _Section("Latest deaths", len(groups), "physics log --kind death", lines, share=2)


def _residue_section(store: Store) -> _Section:
    """Return the section of open residue, with one item for each group."""
    listing = residue_groups.list_groups(
        store, only_open=True, most_groups=MOST_GROUPS, most_items=1
    )
    lines = (
        f"- {short(item['id'])} {item['kind']}, met {group.count:,}x: {_line(_item_text(item))}\n"
        for group in listing.groups
        for item in group.items
    )
    return _Section("Residue, by group", listing.group_count, "physics residue --open", lines)


def _item_text(item: Json) -> str:
    """Return the text of an item of residue, or its setup as JSON."""
    return item["text"] if "text" in item else json.dumps(item["setup"], ensure_ascii=False)


def _graves_section(
    total: int, working: Bundle | None, longest: int, is_project: bool, store: Store
) -> _Section:
    """Return the section of graves, with the most instructive first."""
    claims = {hash_value("claim", commitment.value) for commitment in state_of(store).claims}
    claims.update(claim.digest for claim in (working.claims if working else ()))
    pages = (
        grave_page(grave, longest, is_project) for grave in graves.most_instructive(claims, store)
    )
    return _Section("Graves", total, "physics graveyard", pages, share=4)


def grave_page(grave: Json, longest: int, is_project: bool) -> str:
    """Describe a grave by its message, its first delta, and `longest` characters of its diff."""
    deltas = pluralize(grave["delta_count"], "delta")
    title = f"### {short(grave['candidate'])}, {deltas}  {_line(grave['message'])}".rstrip()
    cause = "".join(_delta(delta, "- ", is_project) for delta in grave["deltas"][:1])
    diff = with_project_paths(grave["diff"]) if is_project else grave["diff"]
    return f"{title}\n{cause}" + _block(_without_old_names(diff.split("\n")), longest)


def _without_old_names(lines: Sequence[str]) -> str:
    """Join a diff's lines without its `---` headers, since it names each file twice."""
    pairs = zip(lines, [*lines[1:], ""], strict=True)
    return "\n".join(a for a, b in pairs if not (a.startswith("--- ") and b.startswith("+++ b/")))


def _delta(delta: Json, start: str, is_project: bool) -> str:
    """Describe a delta by what it cites and its detail, on a line that begins with `start`."""
    where = f" on {short(delta['scenario'])}" if delta["scenario"] and not is_project else ""
    cites = _line(delta["cites"] or "no claim")
    return f"{start}citing {cites}{where}:\n{_block(delta['detail'], DETAIL_CHARACTERS)}"


def _block(text: str, limit: int) -> str:
    """Cut and indent a text, so that none of its lines can pass for a line of the brief."""
    return (
        indent(truncate(escape_controls(text.rstrip()), limit) + "\n", "    ")
        if text.strip()
        else ""
    )


def _line(text: str, limit: int = LINE_CHARACTERS) -> str:
    """Return a text as one short, printable line."""
    return truncate(escape_controls(one_line(text)), limit)
