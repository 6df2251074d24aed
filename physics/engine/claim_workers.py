"""The workers that evaluate one bundle's claims.

A claim that can only read its data shares a process with others like it. Any other has a process
of its own, in which only the modules of its identity exist. So no claim can alter another.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, TypeAlias

from physics.core.bundle import Bundle
from physics.core.claims import expressions
from physics.core.claims.selection import Selection, bits_of
from physics.core.delta import Delta, Departure
from physics.core.encoding import decode, plain
from physics.core.errors import Unknown
from physics.core.ids import hash_bytes
from physics.core.scenario import Scenario
from physics.engine.attempt import Worlds
from physics.engine.derived import derive_all, derive_limits, describe_failure, values_of
from physics.engine.session import Session
from physics.execution.protocol import Failure, Fault, Request, WorkerSpec

DIFF, FALSIFY = b"diff", b"probe"
"""A worker either diffs a trace, or tries to make a claim false on mutated copies of it."""


Question: TypeAlias = tuple[Scenario, bytes, bytes, int]
"""A question is a scenario, its fixtures, a trace and a mask of the claims to ask."""


class Finding(NamedTuple):
    """What the claims found on one trace."""

    unselected: int = 0
    """This mask has the claims whose `when` turned out not to select the scenario."""
    deltas: tuple[Delta, ...] = ()


GREEN = Finding()


class ClaimCrashed(Exception):
    """A claim crashed or overran on one trace. That stops its candidate, and no other."""

    def __init__(self, deltas: list[Delta]) -> None:
        """Carry a delta for each claim that is at fault."""
        self.deltas = deltas


@dataclass(frozen=True)
class WorkerGroup:
    """Some claims, and the kind of worker that evaluates them."""

    spec: WorkerSpec
    mask: int
    cites: list[tuple[str | None, str | None]]
    """This lists the id and the digest of each claim of the group."""
    built_in: bool
    expects: str | None
    """The values of the claim's `expects` are stored under this key."""


class ClaimWorkers:
    """The workers for one bundle's claims.

    Creating it computes every `expects` that is not cached.
    """

    def __init__(
        self, bundle: Bundle, subjects: Sequence[Scenario], worlds: Worlds, session: Session
    ) -> None:
        """Group a bundle's claims by worker, and compute each `expects` that is not cached."""
        self.bundle = bundle
        self.selection = Selection(bundle.claims)
        self.broken: dict[int, Delta] = {}
        """These claims, by number, do not load. Each gives one delta, and is not asked again."""
        self._session = session
        self._limits = derive_limits(bundle)
        numbers = range(len(bundle.claims))
        claims = bundle.claims
        shared = [
            n for n in numbers if not claims[n].expects and expressions.is_harmless(claims[n])
        ]
        self._groups = [self._group(shared, built_in=True)]
        for number in (n for n in numbers if n not in shared):
            expects = (
                self._compute_expects(number, subjects, worlds) if claims[number].expects else None
            )
            self._groups.append(self._group([number], expects=expects))

    def _group(
        self, numbers: list[int], *, built_in: bool = False, expects: str | None = None
    ) -> WorkerGroup:
        """Return a group for the claims with these numbers, whose worker has only their files."""
        bundle = self.bundle
        claims = [bundle.claims[number] for number in numbers]
        config = {
            "claims": [
                [number, claim.statement] for number, claim in zip(numbers, claims, strict=True)
            ],
            "names": plain(bundle.names),
            "built_in": built_in,
        }
        files = {path: bundle.derive[path] for claim in claims for path in claim.derive}
        spec = self._session.executor.derive_spec("claims", config, files, bundle)
        mask = sum(3 << 2 * number for number in numbers)
        return WorkerGroup(
            spec, mask, [(claim.id, claim.digest) for claim in claims], built_in, expects
        )

    def _compute_expects(self, number: int, subjects: Sequence[Scenario], worlds: Worlds) -> str:
        """Compute a claim's `expects` for each scenario that it may select.

        Return the key under which the values are stored. If its code does not load or fails too
        often, the claim is marked as broken.
        """
        claim = self.bundle.claims[number]
        mask = self.selection.mask
        when, _ = expressions.conditions(claim)
        modules = {
            name
            for form, source in (("expects", claim.expects), ("when", when))
            for name in expressions.free_names(source or "0") - expressions.bound_in(form)
        }
        files = self.bundle.reached_by(modules)
        config = {"expects": claim.expects, "when": when, "files": sorted(files)}
        spec = self._session.executor.derive_spec(
            "expects", {**config, "worlds": worlds.keys}, files, self.bundle
        )

        def lines_for(batch: Sequence[Scenario]) -> list[bytes]:
            """Return a line with the setup and the fixtures of each scenario."""
            pairs = zip(batch, worlds.given(batch), strict=True)
            return [b"%b\t%b" % (scenario.setup, given) for scenario, given in pairs]

        selected = [scenario for scenario in subjects if bits_of(mask(scenario), number)]
        if failure := derive_all(spec, selected, lines_for, self._limits, self._session):
            self._mark_broken(number, failure)
        return spec.key

    def ask(self, verb: bytes, questions: Sequence[Question]) -> dict[int, Finding]:
        """Ask the claims about some traces, and return the findings by the question's position.

        With the verb `DIFF`, green findings are left out, and `ClaimCrashed` is raised if a claim
        crashes its worker or overruns. With `FALSIFY`, a position is present, with an empty
        finding, only if the claim was false on the trace or on a mutated copy of it.
        """
        findings: dict[int, Finding] = {}
        for group in self._groups:
            for position, found in self._findings(group, verb, questions):
                old = findings.get(position, GREEN)
                findings[position] = Finding(
                    old.unselected | found.unselected, old.deltas + found.deltas
                )
        return findings

    def _findings(
        self, group: WorkerGroup, verb: bytes, questions: Sequence[Question]
    ) -> Iterator[tuple[int, Finding]]:
        """Ask one group's worker, and yield each finding with the position of its question.

        A claim that does not load is marked as broken. Any other failure in a diff raises
        `ClaimCrashed`, or `Unknown` if no claim is at fault.
        """
        usable = group.mask & ~sum(3 << 2 * number for number in list(self.broken))
        everything = group.built_in and verb == DIFF
        asked = [n for n, question in enumerate(questions) if everything or question[-1] & usable]
        lines = self._lines(group, verb, [questions[n] for n in asked], usable)
        answers, failure = self._session.executor.run_to_the_end(
            Request(group.spec, lines, self._limits)
        )
        for position, answer in compress(zip(asked, answers, strict=False), answers):
            try:
                yield position, GREEN if verb == FALSIFY else self._decode_finding(group, answer)
            except (ValueError, TypeError):
                failure = Failure(Fault.GARBLED, "its worker's answer")
                raise self._blame(group, questions[position], usable, failure) from None
        if failure is None or verb == FALSIFY:  # A crash does not show that a claim can be false.
            return
        if failure.fault != Fault.UNLOADED or group.built_in:
            raise self._blame(group, questions[asked[len(answers)]], usable, failure)
        self._mark_broken(group.mask.bit_length() // 2 - 1, failure)

    def _decode_finding(self, group: WorkerGroup, answer: bytes) -> Finding:
        """Decode a worker's answer, and raise `ValueError` if it cites another worker's claim.

        A claim's code can write any answer, so a worker is trusted only about its own claims.
        """
        unselected, rows = decode(answer)
        deltas = tuple(Delta(*fields) for fields in rows)
        for delta in deltas:
            are_texts = isinstance(delta.cls, str) and isinstance(delta.detail, str)
            if not group.built_in and not (are_texts and (delta.cites, delta.claim) in group.cites):
                raise ValueError("not a delta of this worker's claims")
        return Finding(unselected & group.mask, deltas)

    def _lines(
        self, group: WorkerGroup, verb: bytes, questions: Sequence[Question], usable: int
    ) -> list[bytes]:
        """Encode questions for a group's worker, asking only the claims in the mask `usable`."""
        expected = {}
        if group.expects:
            expected = values_of(
                group.expects, [scenario for scenario, *_ in questions], self._session
            )
        return [
            b"%b\t%x\t%b\t%b\t%b\t%b"
            % (
                verb,
                mask & usable,
                scenario.setup,
                b"" if given is scenario.setup else given,
                expected.get(scenario.id, b"") if expected else b"",
                trace,
            )
            for scenario, given, trace, mask in questions
        ]

    def _blame(
        self, group: WorkerGroup, question: Question, usable: int, failure: Failure
    ) -> Exception:
        """Return the exception for a worker's failure, after asking each of its claims alone.

        It is `ClaimCrashed` if some claim is at fault, and `Unknown` if none is.
        """

        def fails_alone(number: int) -> bool:
            """Return whether the worker fails when only this claim is asked."""
            lines = self._lines(group, DIFF, [question], 3 << 2 * number)
            request = Request(group.spec, lines, self._limits)
            _, own_failure = self._session.executor.run_to_the_end(request)
            return own_failure is not None

        scenario, _, trace, mask = question
        guilty = [n for n in range(len(self.bundle.claims)) if bits_of(mask & usable, n)]
        if failure.fault == Fault.UNLOADED:
            guilty = []  # The worker of the built-in claims loads none of the bundle's code.
        elif len(guilty) > 1:
            guilty = list(filter(fails_alone, guilty))
        if not guilty:
            cause = f"The claims' worker failed: {describe_failure(failure)}."
            return Unknown(cause, "Raise that budget, or try again.")
        deltas = [self._failure_delta(number, failure) for number in guilty]
        identity = hash_bytes("trace", trace)
        return ClaimCrashed(
            [replace(delta, scenario=scenario.id, trace=identity) for delta in deltas]
        )

    def _mark_broken(self, number: int, failure: Failure) -> None:
        """Record the delta for a claim that cannot be evaluated, so that it is not asked again."""
        self.broken.setdefault(number, self._failure_delta(number, failure))

    def _failure_delta(self, number: int, failure: Failure) -> Delta:
        """Return the delta that says why a claim cannot be evaluated."""
        claim = self.bundle.claims[number]
        detail = f"the claim cannot be evaluated: {describe_failure(failure)}"
        return Delta(claim.id, Departure.CLAIM_FAILED, detail, claim.digest)
