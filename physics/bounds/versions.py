"""One version of a bound, and whether a bundle meets it.

A version is a command with its settings. When either is edited, the earlier version is kept.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from statistics import median_high

from physics.bounds.matching import FindingPairs, SnapshotText
from physics.bounds.measuring import Measurer
from physics.bounds.output import Finding, Measurement
from physics.bounds.settings import WHOLE, files_in_patterns, files_of, with_earlier_settings
from physics.core.bounds import Bound, Step
from physics.core.bundle import Bundle, Files
from physics.core.state import Commitment, Kind
from physics.core.words import abbreviate_list
from physics.engine.session import Session

RUNS = 9
"""A noisy comparison runs each side so often. Of the 81 pairs of runs, so many may go either way.

So one wild run hides nothing, and two sides that are alike differ by chance 1 time in 500.
"""


@dataclass
class Version:
    """A version of a bound with its live commitments, measured on one bundle.

    Each commitment has a limit, and `since`, the bundle whose findings it allows.
    """

    stated: Bound
    """This is the bound as the bundle states it; or, if it is kept, as a commitment does."""
    commitments: list[Commitment]
    is_kept: bool
    bundle: Bundle
    parent: str | None
    session: Session
    pattern_scoped: Sequence[Commitment] = ()
    """These commitments of the same name measure only the files that their patterns match."""

    @cached_property
    def bound(self) -> Bound:
        """Return the bound with the tightest limit that the bundle or any commitment states."""
        if self.stated.findings:
            return self.stated
        limits = (commitment.value.get(self.stated.key) for commitment in self.commitments)
        return self.stated.limited_to(min([self.stated.limit, *limits], key=self.stated.badness))

    @cached_property
    def _measurer(self) -> Measurer:
        """Return what runs this version's command, in the bundle's environment."""
        return Measurer(self.stated, self.bundle, self.session)

    def _starting_bundle(self, commitment: Commitment) -> Bundle:
        """Return the bundle on which a commitment was made, whose findings it allows."""
        return self.session.store.bundle(commitment.value["since"])

    def _files_of(self, bundle: Bundle) -> Files:
        """Return the files of a bundle that this version measures, with this version's settings."""
        files = files_of(bundle)
        if not any(bound.version == self.stated.version for bound in bundle.bounds):
            owner = self._starting_bundle(self.commitments[0]) if self.is_kept else self.bundle
            files = with_earlier_settings(self.stated, files_of(owner), files)
        files = self.session.store.with_lost_files_replaced(files, files_of(self.bundle))
        if self.pattern_scoped:
            return files_in_patterns(
                files, [*map(self._starting_bundle, self.pattern_scoped), bundle]
            )
        return files

    @cached_property
    def _lost_settings(self) -> list[str]:
        """Return a kept version's settings that were never committed, and have changed since."""
        if not self.is_kept:
            return []
        files = files_of(self._starting_bundle(self.commitments[0]))
        settings = {path: files[path] for path in self.stated.settings if path in files}
        return sorted(settings.keys() - self.session.store.with_lost_files_replaced(settings, {}))

    def measure(self, bundle: Bundle, attempt: int = 1) -> Measurement:
        """Run this version's command on any bundle, or take its measurement from the cache.

        Another `attempt` number gives another run.
        """
        return self._measurer.measure(self._files_of(bundle), attempt)

    @cached_property
    def measurement(self) -> Measurement:
        """Return the bundle's measurement. If noisy and past its limit, it is a median of runs."""
        first = self.measure(self.bundle)
        if first.problem or not self.bound.noisy or self.bound.allows(first.number):
            return first
        numbers = _numbers(self._measurer, self._files_of(self.bundle))
        return first._replace(number=median_high(numbers))

    @cached_property
    def problem(self) -> str:
        """Return why the bundle cannot be checked against this version, or ""."""
        if lost := self._lost_settings:
            return f"needs {abbreviate_list(lost)} as before, and that version was never committed"
        if self.bound.findings and not self.measurement.problem:
            for commitment in self.commitments:
                if problem := self.measure(self._starting_bundle(commitment)).problem:
                    return f"fails on the files that the bound began with: it {problem}"
        return self.measurement.problem

    @property
    def is_past_limit(self) -> bool:
        """Return whether the number is past the limit because of the change, and not the machine.

        A number that is no worse than the base's is excused. A noisy one must be clearly worse than
        that of the files before it, or of those on which the limit was set.
        """
        bound, number = self.bound, self.measurement.number
        if bound.findings or bound.allows(number):
            return False
        setters = [
            commitment
            for commitment in self.commitments
            if commitment.value[bound.key] == bound.limit
        ]
        if base := next(filter(None, map(self._base_for, setters)), None):
            at_base = self.measure(base)
            is_no_worse = bound.badness(number) <= bound.badness(at_base.number)
            if is_no_worse and not (at_base.problem or bound.noisy):
                return False
        if not (bound.noisy and setters):
            return True
        files = self._files_of(self.bundle)
        earlier = [base or self._parent, self._starting_bundle(setters[0])]
        others = (self._files_of(bundle) for bundle in earlier if bundle)
        return any(
            other != files and _beats(bound, self._measurer, other, files) for other in others
        )

    @cached_property
    def added(self) -> list[Finding]:
        """Return the findings and silencing comments that some commitment does not allow."""
        found: dict[Finding, None] = {}
        for commitment in self.commitments:
            added = self._match_against(self._starting_bundle(commitment)).added
            # Many small moves can be followed one at a time, though not all at once.
            if added:
                control = self._base_for(commitment) or self._parent_held_to(commitment)
                if control:
                    added = min(added, self._match_against(control).added, key=len)
            found |= dict.fromkeys(added)
        return sorted(found)

    def _match_against(self, earlier: Bundle) -> FindingPairs:
        """Pair the findings of an earlier bundle with this bundle's."""
        read, has_findings = self.session.store.object, bool(self.bound.findings)
        old, new = (SnapshotText(self._files_of(bundle), read) for bundle in (earlier, self.bundle))
        old_findings = self.measure(earlier).findings if has_findings else ()
        return FindingPairs(self.bound, old, old_findings, new, self.measurement.findings)

    @cached_property
    def _parent(self) -> Bundle | None:
        """Return the parent click's bundle, if there is one."""
        click = self.session.store.click_of(self.parent)
        return self.session.store.bundle(click["bundle"]) if click else None

    def _base_for(self, commitment: Commitment) -> Bundle | None:
        """Return the base revision's bundle, if the commitment was live there already."""
        base = self.session.base
        return base.bundle if base and commitment.id in base.commitments else None

    def _parent_held_to(self, commitment: Commitment) -> Bundle | None:
        """Return the parent's bundle, if the commitment was born at the parent or an ancestor."""
        shas = [self.parent]
        for sha in shas:  # The list grows, as each click adds its parent.
            for click in self.session.store.entries_about(Kind.SHA_TRANSITION, sha or ""):
                if any(birth["origin"] == commitment.origin for birth in click["births"]):
                    return self._parent
                if click["parent"] not in shas:
                    shas.append(click["parent"])
        return None

    @property
    def has_fixed_findings(self) -> bool:
        """Return whether a finding or silencing comment that a commitment allows has gone."""
        return any(
            self._match_against(self._starting_bundle(commitment)).fixed
            for commitment in self.commitments
        )

    def step(self) -> Step:
        """Return how far the bundle's measurement lets the bound be tightened, or why not."""
        bound, number = self.bound, self.measurement.number
        limit = bound.limit or 0

        def unchanged(why: str) -> Step:
            """Return a step that leaves the limit where it is."""
            return Step(bound.id, self.stated.limit or 0, limit, why)

        if bound.findings:
            starts = map(self._starting_bundle, self.commitments)
            before = max([number, *(self.measure(start).number for start in starts)])
            why_not = "" if self.has_fixed_findings else "none was fixed"
            return Step(bound.id, before, number, why_not)
        if self.problem or bound.badness(number) >= bound.badness(limit):
            return unchanged("it did not improve")
        if not bound.noisy:
            again = self.measure(self.bundle, 2)
            if again.problem or again.number != number:
                return unchanged(
                    f"it gave {number:,} and then otherwise; if it varies, say `noisy`"
                )
            return Step(bound.id, limit, number)
        files = self._files_of(self.bundle)
        earlier = [
            self._files_of(self._starting_bundle(commitment)) for commitment in self.commitments
        ]
        if not earlier or not all(
            other != files and _beats(bound, self._measurer, files, other) for other in earlier
        ):
            return unchanged("no gain repeated, against the files that it was set on")
        all_but_one = sorted(_numbers(self._measurer, files), key=bound.badness)[-2]
        return Step(bound.id, limit, min(limit, all_but_one, key=bound.badness))


def _numbers(measurer: Measurer, files: Files, runs: int = RUNS) -> list[float]:
    """Measure some files several times, and return the numbers of the runs that gave one."""
    measurements = (measurer.measure(files, attempt) for attempt in range(1, runs + 1))
    return [measurement.number for measurement in measurements if not measurement.problem]


def _beats(bound: Bound, measurer: Measurer, one: Files, other: Files) -> bool:
    """Return whether `one` measures clearly better than `other`, for a noisy bound.

    The two take turns to go first, and the runs stop as soon as the answer is no.
    """
    for attempt in range(1, RUNS + 1):
        for files in (one, other) if attempt % 2 else (other, one):
            measurer.measure(files, attempt)
        pairs = product(_numbers(measurer, one, attempt), _numbers(measurer, other, attempt))
        upsets = sum(bound.badness(first) >= bound.badness(second) for first, second in pairs)
        if upsets > RUNS:
            return False
    return len(_numbers(measurer, one)) == len(_numbers(measurer, other)) == RUNS


def versions_of(
    bundle: Bundle, parent: str | None, live: Iterable[Commitment], session: Session
) -> Sequence[Version]:
    """Return the versions that a bundle states, and then the kept versions of the same bounds."""
    stated = {bound.version: bound for bound in bundle.bounds}
    found = {
        key: Version(bound, [], False, bundle, parent, session) for key, bound in stated.items()
    }
    pattern_scoped: list[Commitment] = []
    for commitment, bound in _bounds_in(live, {bound.id for bound in bundle.bounds}):
        kept = Version(bound, [], True, bundle, parent, session)
        found.setdefault(bound.version, kept).commitments.append(commitment)
        if bundle.project and not commitment.value.get(WHOLE):
            pattern_scoped.append(commitment)
    for version in found.values():
        if not any(commitment.value.get(WHOLE) for commitment in version.commitments):
            version.pattern_scoped = [
                commitment for commitment in pattern_scoped if commitment.label == version.stated.id
            ]
    return list(found.values())


def _bounds_in(
    commitments: Iterable[Commitment], labels: set[str]
) -> Iterator[tuple[Commitment, Bound]]:
    """Yield each commitment that is a bound with one of these ids, with that bound."""
    for commitment in commitments:
        if commitment.label in labels and (bound := Bound.of(commitment.value)):
            yield commitment, bound
