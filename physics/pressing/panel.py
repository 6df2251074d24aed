"""The workers that evaluate one bundle's claims.

A claim that can only read its data shares a process with others like it. Any other has a process
of its own, in which only the modules of its identity exist. So no claim can alter another.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from physics.claims import expressions
from physics.claims.selection import Selection, bits_of
from physics.model.bundle import Bundle, Claim
from physics.model.delta import Delta, Departure
from physics.model.encoding import decode, plain
from physics.model.errors import Unknown
from physics.model.scenario import Scenario
from physics.pressing.batches import answer_all
from physics.pressing.derived import derive_all, explain, values_of
from physics.pressing.fixtures import Fixtures
from physics.pressing.rig import Rig, derive_limits
from physics.sandbox.protocol import Failure, Fault, WorkerSpec

DIFF, PROBE = b"diff", b"probe"


Question: TypeAlias = tuple[Scenario, bytes, bytes, int]
"""A scenario, its fixtures, a trace, and the mask of the claims to ask. There is one a contact."""


class Finding(NamedTuple):
    aloof: int = 0
    """The claims whose `when` turned out not to select the scenario."""
    deltas: tuple[Delta, ...] = ()


GREEN = Finding()


@dataclass(frozen=True)
class Bench:
    """Some claims, and the kind of worker that evaluates them."""

    spec: WorkerSpec
    mask: int
    built_in: bool
    expects: str | None
    """The key under which the values of its `expects` are kept."""


class Panel:
    def __init__(
        self, bundle: Bundle, subjects: Sequence[Scenario], fixtures: Fixtures, rig: Rig
    ) -> None:
        self.bundle = bundle
        self.selection = Selection(bundle.claims)
        self.broken: dict[int, Delta] = {}
        """Claims that cannot be evaluated, by number. Each is one delta, and is asked no more."""
        self._rig = rig
        numbers = range(len(bundle.claims))
        claims = bundle.claims
        shared = [
            n for n in numbers if not claims[n].expects and expressions.is_harmless(claims[n])
        ]
        self._benches = [self._bench(shared, built_in=True)]
        for number in (n for n in numbers if n not in shared):
            expects = self._expect(number, subjects, fixtures) if claims[number].expects else None
            self._benches.append(self._bench([number], expects=expects))

    def _bench(
        self, numbers: list[int], *, built_in: bool = False, expects: str | None = None
    ) -> Bench:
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
        spec = self._rig.derive_spec("claims", config, files, bundle)
        return Bench(spec, sum(3 << 2 * number for number in numbers), built_in, expects)

    def _expect(self, number: int, subjects: Sequence[Scenario], fixtures: Fixtures) -> str:
        """Compute a claim's `expects` for each scenario that it may select."""
        claim, mask = self.bundle.claims[number], self.selection.mask
        when, _ = expressions.conditions(claim)
        modules = {
            name
            for form, source in (("expects", claim.expects), ("when", when))
            for name in expressions.free_names(source or "0") - expressions.bound_in(form)
        }
        files = self.bundle.reached_by(modules)
        config = {"expects": claim.expects, "when": when, "files": sorted(files)}
        spec = self._rig.derive_spec(
            "derive", {**config, "worlds": fixtures.keys}, files, self.bundle
        )

        def lines_for(batch: Sequence[Scenario]) -> list[bytes]:
            pairs = zip(batch, fixtures.given(batch), strict=True)
            return [b"%b\t%b" % (scenario.setup, given) for scenario, given in pairs]

        selected = [subject for subject in subjects if bits_of(mask(subject), number)]
        if failure := derive_all(spec, selected, lines_for, derive_limits(self.bundle), self._rig):
            self._break(number, failure, None)
        return spec.key

    def ask(self, verb: bytes, questions: Sequence[Question]) -> dict[int, Finding]:
        """What the claims find, by the number of the question. Most find nothing."""
        findings: dict[int, Finding] = {}
        for bench in self._benches:
            for position, answer in self._answers(bench, verb, questions):
                aloof, deltas = decode(answer)
                old = findings.get(position, GREEN)
                new = tuple(Delta(*fields) for fields in deltas)
                findings[position] = Finding(old.aloof | aloof, old.deltas + new)
        return findings

    def _answers(
        self, bench: Bench, verb: bytes, questions: Sequence[Question]
    ) -> list[tuple[int, bytes]]:
        found: list[tuple[int, bytes]] = []
        start = 0
        while True:
            able = bench.mask & ~sum(3 << 2 * number for number in list(self.broken))
            everything = bench.built_in and verb == DIFF
            asked = [
                n for n in range(start, len(questions)) if everything or questions[n][-1] & able
            ]
            lines = self._lines(bench, verb, [questions[n] for n in asked], able)
            answers, failure = answer_all(
                self._rig.crew, bench.spec, lines, derive_limits(self.bundle)
            )
            found += [pair for pair in zip(asked, answers, strict=False) if pair[1]]
            if failure is None or verb == PROBE:  # failing on a mangled trace shows no teeth
                return found
            start = asked[len(answers)]
            self._blame(bench, questions[start], able, failure)

    def _lines(
        self, bench: Bench, verb: bytes, questions: Sequence[Question], able: int
    ) -> list[bytes]:
        expected = {}
        if bench.expects:
            expected = values_of(bench.expects, [scenario for scenario, *_ in questions], self._rig)
        return [
            b"%b\t%x\t%b\t%b\t%b\t%b"
            % (
                verb,
                mask & able,
                scenario.setup,
                b"" if given is scenario.setup else given,
                expected.get(scenario.id, b"") if expected else b"",
                trace,
            )
            for scenario, given, trace, mask in questions
        ]

    def _blame(self, bench: Bench, question: Question, able: int, failure: Failure) -> None:
        """Find the claims that a worker failed on, by asking each alone."""
        scenario, *_, mask = question
        asked = [n for n in range(len(self.bundle.claims)) if bits_of(mask & able, n)]
        guilty = dict.fromkeys(asked, failure)
        if len(asked) > 1:
            limits = derive_limits(self.bundle)
            for number in asked:
                lines = self._lines(bench, DIFF, [question], 3 << 2 * number)
                if not answer_all(self._rig.crew, bench.spec, lines, limits)[1]:
                    del guilty[number]
        if not guilty:
            raise Unknown(
                f"The claims' worker {explain(failure)}.", "Raise that budget, or try again."
            )
        for number in guilty:
            self._break(number, failure, scenario)

    def _break(self, number: int, failure: Failure, scenario: Scenario | None) -> None:
        claim: Claim = self.bundle.claims[number]
        where = scenario.id if scenario and failure.fault != Fault.UNLOADED else None
        detail = f"the claim cannot be evaluated: {explain(failure)}"
        delta = Delta(claim.id, Departure.CLAIM_FAILED, detail, claim.digest, where)
        self.broken.setdefault(number, delta)
