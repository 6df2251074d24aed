"""One version of a bound, held against one bundle."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_high

from physics.bounds import measuring
from physics.bounds.matching import Matching, Side
from physics.bounds.measuring import Measurer
from physics.bounds.output import Finding, Measurement
from physics.bounds.settings import WHOLE, by_patterns, files_of, with_earlier_settings
from physics.core.bounds import Bound, Step
from physics.core.bundle import Bundle, Files
from physics.core.state import Commitment, Kind
from physics.core.words import first_few
from physics.engine.session import Session


@dataclass
class Version:
    """Each of its `terms` has a limit, and `since`, the bundle whose findings it allows."""

    stated: Bound
    """As the bundle has it; or, if it is kept, as one of its terms does."""
    commitments: list[Commitment]
    is_kept: bool
    bundle: Bundle
    parent: str | None
    session: Session
    pattern_scoped: Sequence[Commitment] = ()
    """The terms of its name that measure only the files of their project's patterns."""

    @cached_property
    def bound(self) -> Bound:
        """With the tightest limit."""
        limits = (
            commitment.value.get(self.stated.key)
            for commitment in self.commitments
            if not self.stated.findings
        )
        return self.stated.limited_to(min([self.stated.limit, *limits], key=self.stated.badness))

    @cached_property
    def _measurer(self) -> Measurer:
        return Measurer(self.stated, self.bundle, self.session)

    def _starting_bundle(self, commitment: Commitment) -> Bundle:
        return self.session.store.bundle(commitment.value["since"])

    def _files_of(self, bundle: Bundle) -> Files:
        """With this version's settings."""
        files = files_of(bundle)
        if not any(each.version == self.stated.version for each in bundle.bounds):
            owner = self._starting_bundle(self.commitments[0]) if self.is_kept else self.bundle
            files = with_earlier_settings(self.stated, files_of(owner), files)
        files = self.session.store.readable(files, files_of(self.bundle))
        if self.pattern_scoped:
            return by_patterns(files, [*map(self._starting_bundle, self.pattern_scoped), bundle])
        return files

    @cached_property
    def _lost_settings(self) -> list[str]:
        """The settings of a kept version that were never committed, and have changed since."""
        if not self.is_kept:
            return []
        then = files_of(self._starting_bundle(self.commitments[0]))
        settings = {path: then[path] for path in self.stated.settings if path in then}
        return sorted(settings.keys() - self.session.store.readable(settings, {}))

    def measure(self, bundle: Bundle, attempt: int = 1) -> Measurement:
        return self._measurer.measure(self._files_of(bundle), attempt)

    @cached_property
    def reading(self) -> Measurement:
        """A noisy number that passes its limit is taken again."""
        first = self.measure(self.bundle)
        if first.problem or not self.bound.noisy or self.bound.allows(first.number):
            return first
        numbers = measuring.numbers(self._measurer, self._files_of(self.bundle))
        return first._replace(number=median_high(numbers))

    @cached_property
    def problem(self) -> str:
        """Why it could not be measured, if so."""
        if lost := self._lost_settings:
            return f"needs {first_few(lost)} as before, and that version was never committed"
        for commitment in (
            self.commitments if self.bound.findings and not self.reading.problem else ()
        ):
            if problem := self.measure(self._starting_bundle(commitment)).problem:
                return f"fails on the files that the bound began with: it {problem}"
        return self.reading.problem

    @property
    def is_past_limit(self) -> bool:
        """Whether its number passes the limit, and whatever the machine does to both."""
        bound, number = self.bound, self.reading.number
        if bound.findings or bound.allows(number):
            return False
        setters = [
            commitment
            for commitment in self.commitments
            if commitment.value[bound.key] == bound.limit
        ]
        if base := next(filter(None, map(self._base_for, setters)), None):
            there = self.measure(base)
            is_no_worse = not there.problem and bound.badness(number) <= bound.badness(there.number)
            if is_no_worse and not bound.noisy:
                return False
        if not (bound.noisy and setters):
            return True
        mine, earlier = (
            self._files_of(self.bundle),
            [base or self._parent, self._starting_bundle(setters[0])],
        )
        others = (self._files_of(each) for each in earlier if each)
        return any(
            its != mine and measuring.beats(bound, self._measurer, its, mine) for its in others
        )

    @cached_property
    def added(self) -> list[Finding]:
        """The findings that some term does not allow, and the comments that silence any."""
        found: dict[Finding, None] = {}
        for commitment in self.commitments:
            added = self._match_against(self._starting_bundle(commitment)).added
            # Many small moves can be told one at a time, and not all at once.
            if added and (
                control := self._base_for(commitment) or self._parent_held_to(commitment)
            ):
                added = min(added, self._match_against(control).added, key=len)
            found |= dict.fromkeys(added)
        return sorted(found)

    def _match_against(self, earlier: Bundle) -> Matching:
        read, has_findings = self.session.store.object, bool(self.bound.findings)
        old, new = (Side(self._files_of(each), read) for each in (earlier, self.bundle))
        then = self.measure(earlier).findings if has_findings else ()
        return Matching(self.bound, old, then, new, self.reading.findings)

    @cached_property
    def _parent(self) -> Bundle | None:
        click = self.session.store.click_of(self.parent)
        return self.session.store.bundle(click["bundle"]) if click else None

    def _base_for(self, commitment: Commitment) -> Bundle | None:
        base = self.session.base
        return base.bundle if base and commitment.id in base.commitments else None

    def _parent_held_to(self, commitment: Commitment) -> Bundle | None:
        shas = [self.parent]
        for sha in shas:  # which grows
            for click in self.session.store.about(Kind.SHA_TRANSITION, sha or ""):
                if any(birth["origin"] == commitment.origin for birth in click["births"]):
                    return self._parent
                shas += [click["parent"]] * (click["parent"] not in shas)
        return None

    @property
    def has_fixed_findings(self) -> bool:
        """Whether it has lost a finding or a comment that some term still allows."""
        return any(
            self._match_against(self._starting_bundle(commitment)).fixed
            for commitment in self.commitments
        )

    def step(self) -> Step:
        """How far it can be tightened. It is not, if anything is wrong."""
        bound, number = self.bound, self.reading.number
        limit = bound.limit or 0

        def staying(why: str) -> Step:
            return Step(bound.id, self.stated.limit or 0, limit, why)

        if bound.findings:
            before = max(
                [number, *(self.measure(self._starting_bundle(t)).number for t in self.commitments)]
            )
            return Step(
                bound.id, before, number, "" if self.has_fixed_findings else "none was mended"
            )
        if self.problem or bound.badness(number) >= bound.badness(limit):
            return staying("it did not improve")
        if not bound.noisy:
            again = self.measure(self.bundle, 2)
            if again.problem or again.number != number:
                return staying(f"it gave {number:,} and then otherwise; if it varies, say `noisy`")
            return Step(bound.id, limit, number)
        mine = self._files_of(self.bundle)
        theirs = [
            self._files_of(self._starting_bundle(commitment)) for commitment in self.commitments
        ]
        if not theirs or not all(
            its != mine and measuring.beats(bound, self._measurer, mine, its) for its in theirs
        ):
            return staying("no gain repeated, against the files that it was set on")
        all_but_one = sorted(measuring.numbers(self._measurer, mine), key=bound.badness)[-2]
        return Step(bound.id, limit, min(limit, all_but_one, key=bound.badness))


def versions_of(
    bundle: Bundle, parent: str | None, live: Iterable[Commitment], session: Session
) -> Sequence[Version]:
    """Those that the bundle states, and the earlier ones of the same names."""
    stated = {each.version: each for each in bundle.bounds}
    found = {key: Version(each, [], False, bundle, parent, session) for key, each in stated.items()}
    narrow: list[Commitment] = []
    for commitment, bound in _bounds_in(live, {each.id for each in bundle.bounds}):
        kept = Version(bound, [], True, bundle, parent, session)
        found.setdefault(bound.version, kept).commitments.append(commitment)
        if bundle.project and not commitment.value.get(WHOLE):
            narrow.append(commitment)
    for version in found.values():
        if not any(commitment.value.get(WHOLE) for commitment in version.commitments):
            version.pattern_scoped = [
                commitment for commitment in narrow if commitment.label == version.stated.id
            ]
    return list(found.values())


def _bounds_in(
    commitments: Iterable[Commitment], labels: set[str]
) -> Iterator[tuple[Commitment, Bound]]:
    for commitment in commitments:
        if commitment.label in labels and (bound := Bound.of(commitment.value)):
            yield commitment, bound
