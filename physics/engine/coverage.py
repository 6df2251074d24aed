"""Check that some claim watches every scenario: one that selects it, and that can be false."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from physics.core.bundle import COVERAGE, Bundle, Claim
from physics.core.claims.expressions import can_tell_traces_apart
from physics.core.delta import Delta, Departure
from physics.core.encoding import encode
from physics.core.ids import hash_value
from physics.core.scenario import Scenario
from physics.core.state import Kind
from physics.core.trace import Event, Trace
from physics.engine.claim_workers import FALSIFY, GREEN, Question
from physics.engine.evaluation import Evaluation

ROUNDS = (1, 7, 56, 192)
"""While any scenario is unwatched, each claim is tried on this many more traces in each round."""

MOST_TRIED_BYTES = 1 << 20
"""A claim that has not been false on this many bytes of real traces counts as unable to fail."""

EARLIER_DELTAS = 3
"""A claim is tried again on the traces of this many of its earlier deltas."""

_EVERY_CLAIM = -1


def unwatched_deltas(evaluation: Evaluation, *, green_table: str | None) -> list[Delta]:
    """Return a delta for each scenario that ran, and that no claim which can fail selects.

    Claims are tested for whether they can fail only if `green_table`, the table of a green press of
    the full set, is given. Otherwise every claim that selects a scenario is taken to watch it.
    """
    bundle, claims, findings = evaluation.candidate.bundle, evaluation.claims, evaluation.findings
    traces = evaluation.attempts[0].traces
    groups: dict[int, list[Scenario]] = {}
    for mask, scenarios in claims.by_mask.items():
        if len(traces) < len(claims.subjects):
            scenarios = [scenario for scenario in scenarios if scenario.id in traces]
        if findings:
            for scenario in scenarios:
                selecting = claims.selecting(mask, findings.get(scenario.id, GREEN))
                groups.setdefault(selecting, []).append(scenario)
        elif scenarios:
            groups.setdefault(claims.selecting(mask, GREEN), []).extend(scenarios)
    can_fail = (
        _claims_that_can_fail(evaluation, groups, green_table) if green_table else _EVERY_CLAIM
    )
    return [
        Delta(
            COVERAGE,
            Departure.UNWATCHED,
            _explain_unwatched(bundle, selecting),
            None,
            s.id,
            traces[s.id],
        )
        for selecting, scenarios in groups.items()
        if not selecting & can_fail
        for s in scenarios
    ]


def _explain_unwatched(bundle: Bundle, selecting: int) -> str:
    """Explain why a scenario is unwatched, given the mask of the claims that select it."""
    names = [claim.id for n, claim in enumerate(bundle.claims) if selecting >> 2 * n & 1]
    if not names:
        return "no claim selects it\n  add one that does"
    return (
        f"only {', '.join(names)} selects it, and that has never been false\n"
        "  add a claim that can fail, or show how one does with `fails_on: {out: …}`"
    )


def _claims_that_can_fail(
    evaluation: Evaluation, groups: Mapping[int, Sequence[Scenario]], table: str
) -> int:
    """Return a mask of the claims that are shown to be able to fail, by trying them on traces.

    `groups` lists the scenarios by the mask of the claims that select them. The search stops once
    each group has such a claim, and that result is cached.
    """
    bundle, claims, session = evaluation.candidate.bundle, evaluation.claims, evaluation.session
    examples = [claim.fails_on for claim in bundle.claims]
    key = hash_value("teeth", [claims.key, table, examples, sorted(groups)])
    if session.options.cache and (stored := session.store.index.recall(key)):
        return int(stored)
    can_fail = 0
    witnesses = {}
    for number, claim in enumerate(bundle.claims):
        bit = 1 << 2 * number
        selected = [
            scenario for selecting, group in groups.items() if selecting & bit for scenario in group
        ]
        if selected and can_tell_traces_apart(claim):
            witnesses[bit] = _witnesses(claim, bit, selected, evaluation)
    for size in ROUNDS:
        for bit, questions in witnesses.items():
            needed = any(selecting & bit and not selecting & can_fail for selecting in groups)
            if needed and claims.workers.ask(FALSIFY, list(islice(questions, size))):
                can_fail |= bit
    if all(selecting & can_fail for selecting in groups):
        session.store.index.remember(key, can_fail)
    return can_fail


def _witnesses(
    claim: Claim, bit: int, scenarios: Sequence[Scenario], evaluation: Evaluation
) -> Iterator[Question]:
    """Yield questions on whose traces, or on mutated copies of them, a claim may be false.

    The claim's `fails_on` example comes first, and real traces follow.
    """
    traces, claims, session = evaluation.attempts[0].traces, evaluation.claims, evaluation.session

    def question(scenario: Scenario, trace: str) -> Question:
        """Return the question that asks this claim about one stored trace."""
        (given,) = claims.worlds.given([scenario])
        return scenario, given, session.traces.encoded([trace])[0], bit

    if (example := claim.fails_on) is not None:
        scenario = scenarios[0]
        (given,) = claims.worlds.given([scenario])
        if "setup" in example:
            given = encode(example["setup"])
            scenario = scenario._replace(setup=given)
        events = tuple(Event(**event) for event in example.get("events", ()))
        trace = Trace(events, example.get("out")).encode()
        if "given" in example:
            given = encode(example["given"])
        yield scenario, given, trace, bit
    yield question(scenarios[0], traces[scenarios[0].id])

    # A real trace that once contradicted the claim is tried again, not taken on trust.
    by_id = {scenario.id: scenario for scenario in scenarios}
    for entry in session.store.entries_with(
        Kind.DELTA, "claim", claim.digest, limit=EARLIER_DELTAS
    ):
        for delta in entry["first"][:1]:
            if delta["scenario"] in by_id and delta["trace"]:
                yield question(by_id[delta["scenario"]], delta["trace"])
    size = 0
    for scenario in scenarios[1:]:
        asked = question(scenario, traces[scenario.id])
        yield asked
        size += len(asked[2])
        if size > MOST_TRIED_BYTES:
            return
