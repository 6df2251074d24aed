"""Coverage has teeth: a claim watches a scenario only if it selects it and can be false."""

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
from physics.engine.claim_workers import GREEN, PROBE, Question
from physics.engine.evaluation import Evaluation

ROUNDS = (1, 7, 56, 192)
"""How many more traces each claim is tried on, round by round, while any scenario is unwatched."""

PROBED_BYTES = 1 << 20
"""Past this much of real traces, a claim that has not been false is taken to have no teeth."""

EARLIER_DELTAS = 3


def unwatched(evaluation: Evaluation, *, green_table: str | None) -> list[Delta]:
    """A delta for each scenario that nothing watches.

    Teeth are tried only given the table of a green press of the full set. Otherwise every claim
    that selects a scenario is taken to watch it.
    """
    bundle, claims, findings = evaluation.candidate.bundle, evaluation.claims, evaluation.findings
    traces, groups = evaluation.attempts[0].traces, dict[int, list[Scenario]]()
    for mask, scenarios in claims.by_mask.items():
        if len(traces) < len(claims.subjects):
            scenarios = [scenario for scenario in scenarios if scenario.id in traces]
        if findings:
            for scenario in scenarios:
                selecting = claims.selecting(mask, findings.get(scenario.id, GREEN))
                groups.setdefault(selecting, []).append(scenario)
        elif scenarios:
            groups.setdefault(claims.selecting(mask, GREEN), []).extend(scenarios)
    toothed = _teeth(evaluation, groups, green_table) if green_table else -1
    return [
        Delta(COVERAGE, Departure.UNWATCHED, _why(bundle, selecting), None, s.id, traces[s.id])
        for selecting, scenarios in groups.items()
        if not selecting & toothed
        for s in scenarios
    ]


def _why(bundle: Bundle, selecting: int) -> str:
    names = [claim.id for n, claim in enumerate(bundle.claims) if selecting >> 2 * n & 1]
    if not names:
        return "no claim selects it\n  add one that does"
    return (
        f"only {', '.join(names)} selects it, and that has never been false\n"
        "  add a claim that can fail, or show how one does with `fails_on: {out: …}`"
    )


def _teeth(evaluation: Evaluation, groups: Mapping[int, Sequence[Scenario]], table: str) -> int:
    """The bits of enough claims that can be false to watch everything, if there are enough."""
    bundle, claims, session = evaluation.candidate.bundle, evaluation.claims, evaluation.session
    examples = [claim.fails_on for claim in bundle.claims]
    key = hash_value("teeth", [claims.key, table, examples, sorted(groups)])
    if session.options.cache and (kept := session.store.index.recall(key)):
        return int(kept)
    toothed = 0
    witnesses = {}
    for number, claim in enumerate(bundle.claims):
        bit = 1 << 2 * number
        its = [
            scenario for selecting, some in groups.items() if selecting & bit for scenario in some
        ]
        if its and can_tell_traces_apart(claim):
            witnesses[bit] = _witnesses(claim, bit, its, evaluation)
    for size in ROUNDS:
        for bit, questions in witnesses.items():
            needed = any(selecting & bit and not selecting & toothed for selecting in groups)
            if needed and claims.workers.ask(PROBE, list(islice(questions, size))):
                toothed |= bit
    if all(selecting & toothed for selecting in groups):
        session.store.index.remember(key, toothed)
    return toothed


def _witnesses(
    claim: Claim, bit: int, scenarios: Sequence[Scenario], evaluation: Evaluation
) -> Iterator[Question]:
    """Traces on which, or on mangled copies of which, a claim may be false."""
    traces, claims, session = evaluation.attempts[0].traces, evaluation.claims, evaluation.session

    def question(scenario: Scenario, trace: str) -> Question:
        (given,) = claims.worlds.given([scenario])
        return scenario, given, session.traces.encoded([trace])[0], bit

    if (example := claim.fails_on) is not None:
        scenario, (given,) = scenarios[0], claims.worlds.given(scenarios[:1])
        if "setup" in example:
            scenario = scenario._replace(setup=(given := encode(example["setup"])))
        events = tuple(Event(**event) for event in example.get("events", ()))
        trace = Trace(events, example.get("out")).encode()
        yield scenario, encode(example["given"]) if "given" in example else given, trace, bit
    yield question(scenarios[0], traces[scenarios[0].id])

    # A real trace that it once contradicted is tried again, not taken on trust.
    by_id = {scenario.id: scenario for scenario in scenarios}
    for entry in session.store.having(Kind.DELTA, "claim", claim.digest, limit=EARLIER_DELTAS):
        for delta in entry["first"][:1]:
            if delta["scenario"] in by_id and delta["trace"]:
                yield question(by_id[delta["scenario"]], delta["trace"])
    size = 0
    for scenario in scenarios[1:]:
        yield (asked := question(scenario, traces[scenario.id]))
        if (size := size + len(asked[2])) > PROBED_BYTES:
            return
