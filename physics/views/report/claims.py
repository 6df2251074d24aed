"""Gather every claim that the record knows: its history, what it buried, and what it watches."""

from collections import Counter
from functools import cache

from physics.core.bundle import BUILT_IN, Claim
from physics.core.claims.selection import SELECTED, Selection, bits_of
from physics.core.encoding import Json, encode
from physics.core.ids import hash_value, short
from physics.core.scenario import Frame, Label, Scenario
from physics.core.state import Commitment, Entry, Kind, commitments_in
from physics.core.words import truncate
from physics.project.kept.versions import SOURCE_CHARACTERS, group_by_birth, kept_claims, text_of
from physics.views.lines import as_requirement
from physics.views.listings import ledger_position
from physics.views.report import wording
from physics.views.report.record import Record, byline

COLUMNS = 12
"""This many groups of scenarios are shown side by side. The last takes all that do not fit."""

EXAMPLES = 12
"""The page holds this many scenarios of each group."""

MOST_QUOTED = 500
"""The page quotes this many kept versions at most, since one new setting can make thousands."""


class Claims:
    """The claims of a record, arranged for the report."""

    def __init__(self, record: Record) -> None:
        """Collect each commitment's births and deaths, and the live claims' distinct selectors."""
        self._record = record
        self._lives: dict[str, list[tuple[Entry, Commitment]]] = {}
        self._prose: dict[tuple[str | None, str | None], str] = {}
        for entry in sorted([*record.clicks, *record.deaths], key=ledger_position):
            key = "terms" if entry.kind == Kind.DEATH else "births"
            for commitment in commitments_in(entry, key):
                self._lives.setdefault(commitment.label, []).append((entry, commitment))
                if wording.kind_of(commitment) == "claim":
                    digest = hash_value("claim", commitment.value)
                    self._prose[commitment.label, digest] = commitment.value.get("says", "")

        # Thousands of claims share a few selectors, and the work is done once for each of those.
        self._live = {commitment.label: commitment for commitment in record.state.claims}
        distinct = {
            encode(_watches(commitment)): _watches(commitment) for commitment in self._live.values()
        }
        self._selectors = {key: number for number, key in enumerate(distinct)}
        self._conditional = ["when" in watches for watches in distinct.values()]
        self._selection = Selection(
            [Claim("", "", watches=watches) for watches in distinct.values()]
        )
        self._selected = cache(self._selected_by)

    def says(self, cites: str | None, digest: str | None, candidate: str | None = None) -> str:
        """Return the prose of one version of a claim.

        A version that never clicked is found only in its candidate's bundle.
        """
        if (cites, digest) not in self._prose:
            hatch = self._record.hatches.get(candidate) or self._head()
            bundle = self._record.store.bundle(hatch["bundle"])
            self._prose[cites, digest] = bundle.says(cites)
        return as_requirement(self._prose[cites, digest])

    def _head(self) -> Entry:
        """Return the head's click."""
        return self._record.shas[self._record.state.head]

    def listing(self) -> list[Json]:
        """Return every commitment with its history, those that buried most first."""
        graves = self._record.newest(self._record.graves.values())
        killed = Counter(cites for grave in graves for cites in grave["cites"])
        alone = Counter(grave["cites"][0] for grave in graves if len(grave["cites"]) == 1)
        cited = {entry["cites"]: entry for entry in self._record.every(Kind.DELTA)}
        live = {commitment.label for commitment in self._record.state.live}
        kept = self._kept_versions()
        listed = []
        for label in {*cited, *killed, *self._lives}:
            life = self._lives.get(label, [])
            claim = {"id": label, "graves": killed[label], "alone": alone[label]}
            claim["life"] = [self._life_event(entry) for entry, _ in life]
            if life:
                commitment = self._live.get(label, life[-1][1])
                claim["standing"] = "live" if label in live else "dead"
                if label in kept:
                    claim["standing"] = "kept"
                claim |= {
                    "kind": wording.kind_of(commitment),
                    "statement": wording.statement(commitment),
                }
                says = commitment.value.get("says", "") if claim["kind"] == "claim" else ""
                claim["says"] = as_requirement(says)
            else:
                claim["standing"] = "built in" if label in (None, *BUILT_IN) else "never clicked"
                if entry := cited.get(label):
                    claim["says"] = self.says(label, entry["claim"], entry["candidate"])
            if label in kept:
                claim["kept"] = kept[label]
            if label in self._live:
                claim["selector"] = self._selectors[encode(_watches(self._live[label]))]
            listed.append(claim)
        return sorted(listed, key=lambda claim: (-claim["graves"], claim["id"] or ""))

    def _kept_versions(self) -> dict[str, list[Json]]:
        """Map each test to its kept versions, each with its source and the sha of its birth."""
        store = self._record.store
        kept: dict[str, list[Json]] = {}
        room = MOST_QUOTED
        for birth, commitments in reversed(group_by_birth(kept_claims(store), store)):
            bundle = store.bundle(birth["bundle"])
            for commitment in commitments:
                source = text_of(commitment.label, bundle, store) if room > 0 else ""
                room -= 1
                version = {
                    "born": short(birth["sha"]),
                    "source": truncate(source, SOURCE_CHARACTERS),
                }
                kept.setdefault(commitment.label, []).append(version)
        return kept

    def _life_event(self, entry: Entry) -> Json:
        """Describe the birth or the death of a claim: its sha, seat, time and any reason."""
        click = self._record.click_of(entry)
        why = {"why": entry["why"]} if entry.kind == Kind.DEATH else {}
        return {"sha": click and short(click["sha"]), **why, **byline(entry)}

    def selectors_of(self, scenario: Scenario) -> dict[int, bool]:
        """Map the number of each selector that may take a scenario to whether it surely does."""
        return self._selected(self._selection.mask(scenario))

    def _selected_by(self, mask: int) -> dict[int, bool]:
        """Decode a mask of selectors. One with `when` is uncertain, as the report runs no code."""
        return {
            number: bits == SELECTED and not conditional
            for number, conditional in enumerate(self._conditional)
            if (bits := bits_of(mask, number))
        }

    def scenario_groups(self) -> list[Json]:
        """Return the scenarios in groups, with how many of each group each selector takes."""
        groups: dict[tuple[Frame, tuple[Label, ...]], list[Scenario]] = {}
        for scenario in self._record.scenarios.values():
            groups.setdefault((scenario.frame, scenario.labels), []).append(scenario)
        named: dict[str, list[Scenario]] = {}
        for scenarios in groups.values():
            named.setdefault(_group_name(scenarios[0]), []).extend(scenarios)
        columns = sorted(named.items(), key=lambda column: (-len(column[1]), column[0]))
        if len(columns) > COLUMNS:
            rest = columns[COLUMNS - 1 :]
            others = [scenario for _, scenarios in rest for scenario in scenarios]
            columns[COLUMNS - 1 :] = [(f"{len(rest):,} other groups", others)]
        return [self._column(name, scenarios) for name, scenarios in columns]

    def _column(self, name: str, scenarios: list[Scenario]) -> Json:
        """Count the scenarios of one group that each selector takes, surely and at most."""
        certain, at_most = [0] * len(self._selectors), [0] * len(self._selectors)
        unselected = 0
        for mask, size in Counter(self._selection.masks(scenarios)).items():
            unselected += 0 if mask else size
            for number, is_certain in self._selected(mask).items():
                certain[number] += size if is_certain else 0
                at_most[number] += size
        counts = {"certain": certain, "at_most": at_most, "unselected": unselected}
        examples = [scenario.id for scenario in scenarios[:EXAMPLES]]
        return {"name": name, "size": len(scenarios), "examples": examples, **counts}


def _watches(commitment: Commitment) -> Json:
    """Return a claim's `watches`, which selects its scenarios. An empty one selects them all."""
    return commitment.value.get("watches", {})


def _group_name(scenario: Scenario) -> str:
    """Name a scenario's group after its world, and its tags or else its classes."""
    classes = sorted({label.cls for label in scenario.labels})
    return " · ".join(filter(None, [scenario.frame.world, *(scenario.tags or classes)]))
