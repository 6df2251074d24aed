"""The role that evaluates claims. It reads a scenario and a trace, and answers with a finding."""

from contextlib import suppress
from dataclasses import astuple, replace
from functools import cache
from itertools import chain, islice
from pathlib import Path

from physics.core.bundle import Claim, Names
from physics.core.claims.mangle import mangled
from physics.core.claims.measures import Measure, Measures
from physics.core.claims.selection import bits_of
from physics.core.delta import Departure
from physics.core.encoding import Json, decode, encode
from physics.core.trace import End, Ending, Trace
from physics.diff import cite, diff
from physics.execution.inside import describe_error, prepend_import_path
from physics.execution.protocol import FAILED
from physics.execution.serve import Answer

MOST_MANGLED = 500
MANGLED_BYTES = 4 << 20
"""A large trace is mangled fewer times, but at least `FEWEST_MANGLED`."""
FEWEST_MANGLED = 40
_UNBUILT = End.UNBUILT.value


def load(config: Json, folder: Path) -> Answer:
    """Compile the claims, and return the function that answers a question about one trace."""
    prepend_import_path(folder)
    measures = {number: Measure(Claim(**claim)) for number, claim in config["claims"]}
    names = Names(**config["names"])

    @cache
    def claims_in(mask: bytes) -> tuple[Measures, list[tuple[int, int]]]:
        """Return the claims of a mask, and the number and bits of each that has conditions."""
        bits = {n: bits_of(int(mask, 16), n) for n in measures if bits_of(int(mask, 16), n)}
        selected = Measures([measures[number] for number in bits], names, config["built_in"])
        return selected, [pair for pair in bits.items() if measures[pair[0]].conditions]

    def answer(line: bytes) -> bytes:
        """Answer one question: diff a trace, or try to make a claim false on mutated copies of it.

        A diff gives the encoded finding, and a try that succeeds gives `false`. The answer is empty
        if there is nothing to report.
        """
        verb, mask, setup_text, given_text, expected_text, trace_text = line.split(b"\t", 5)
        selected, conditional = claims_in(mask)
        setup = decode(setup_text)
        if not given_text:
            given = setup
        elif given_text == FAILED:
            given = None
        else:
            given = decode(given_text)
        failed = expected_text.startswith(FAILED)
        expected = decode(expected_text) if expected_text and not failed else None
        trace = Trace.decode(trace_text)
        if trace.ending.kind == _UNBUILT and given_text != FAILED:
            trace = Trace(ending=Ending(End.GARBLED, "by saying that its world had failed"))
        if verb == b"probe":
            most = min(MOST_MANGLED, max(FEWEST_MANGLED, MANGLED_BYTES // len(line)))
            for copy in islice(chain([trace], mangled(trace, names)), most):
                with suppress(BaseException):  # A claim that raises has not been false.
                    if selected.claims[0].objection(copy, setup, given, expected):
                        return b"false"
            return b""

        unselected = 0
        deltas = []
        for number, bits in conditional:
            measure = measures[number]
            try:
                if measure.conditions and measure.conditions.select(bits, setup):
                    continue
                unselected |= 1 << 2 * number
            except BaseException as error:
                deltas.append(
                    cite(measure, Departure.CLAIM_FAILED, f"`when` raised {describe_error(error)}")
                )
            selected = replace(
                selected, claims=[other for other in selected.claims if other is not measure]
            )
        if failed:
            reason = f"`expects` failed: {expected_text[1:].decode(errors='replace')}"
            deltas += [cite(measure, Departure.CLAIM_FAILED, reason) for measure in selected.claims]
        else:
            deltas += diff(trace, selected, setup=setup, given=given, expected=expected)
        return encode([unselected, list(map(astuple, deltas))]) if unselected or deltas else b""

    return answer
