"""Mutation operators: each sweeps one flaw over the plain engine's domains, lanes or opcodes."""

from collections.abc import Callable, Iterator
from itertools import combinations, product

from ..bodies import Edit
from .arithmetic import nudge_operand, swap_operator

Operator = Callable[[], Iterator[Edit]]

DOMAINS, OPCODES, LANES = range(8), range(8), range(48)
# Nearest neighbours come first, so that any prefix of a sweep covers every domain.
DOMAIN_PAIRS = [(domain, (domain + step) % 8) for step in range(1, 8) for domain in DOMAINS]

READS = "[anchor, *others]"
CAUSES = "[self.writers[lane] for lane in reads]"
WRITE = "PLACES * domain + pick(surge, 1, PLACES)"
KEY = "salt ^ (64 * position + rune)"
PROGRAM = "enumerate(program)"
LANES_AT_START = "list(state.lanes)"


def moved(lane: str, source: int, target: int) -> str:
    """Return an expression for `lane`, moved to the same place of `target` if it is in `source`."""
    return f"{lane} + {6 * (target - source)} * (domain_of({lane}) == {source})"


def sort_program() -> Iterator[Edit]:
    """Yield edits that run the runes in a fixed order, whatever order they were given in."""
    for mask in range(64):
        yield Edit(PROGRAM, f"enumerate(sorted(program, key=lambda token: token ^ {mask}))")


def fix_addresses() -> Iterator[Edit]:
    """Yield edits that read lanes at fixed distances from the anchor, whatever the values."""
    for near, far in combinations(range(0, 37, 6), 2):
        yield Edit("pick(surge, quarter, 37)", f"({near}, {far})[quarter]")


def repeat_one_rune() -> Iterator[Edit]:
    """Yield edits that repeat one rune in place of the whole program."""
    for times, position in product((6, 7, 8, 9), range(6)):
        yield Edit(PROGRAM, f"enumerate([program[{position}]] * {times})")


def never_read() -> Iterator[Edit]:
    """Yield edits that send the reads of one domain to another."""
    for source, target in DOMAIN_PAIRS:
        yield Edit(READS, f"[{moved('lane', source, target)} for lane in {{}}]")


def never_written() -> Iterator[Edit]:
    """Yield edits that send the writes to one domain to another."""
    for source, target in DOMAIN_PAIRS:
        yield Edit(WRITE, f"{{}} + {6 * (target - source)} * (domain == {source})")


def never_a_cause() -> Iterator[Edit]:
    """Yield edits that never record one domain as a cause."""
    for muted in DOMAINS:
        yield Edit(CAUSES, f"[self.writers[n] * (domain_of(n) != {muted}) for n in reads]")


def mirror_domain() -> Iterator[Edit]:
    """Yield edits that make one domain a copy of another on each turn."""
    for copy, original in DOMAIN_PAIRS:
        source = moved("n", copy, original)
        yield Edit("self.diffuse()", f"[new[{source}] for new in [{{}}] for n in range(LANES)]")


def shorten_delays() -> Iterator[Edit]:
    """Yield edits that stop every opcode from scheduling as far as the horizon."""
    for delays in product((1, 2), repeat=3):
        yield Edit("opcode - 4", f"{delays}[opcode - 5]")


def silence_domains() -> Iterator[Edit]:
    """Yield edits that stop the runes of two domains from scheduling anything."""
    for pair in combinations(DOMAINS, 2):
        yield Edit("opcode >= 5", f"{{}} and domain not in {pair}")


def hasten_domains() -> Iterator[Edit]:
    """Yield edits that make the runes of two domains schedule only for the next turn."""
    for pair in combinations(DOMAINS, 2):
        yield Edit("opcode - 4", f"1 if domain in {pair} else {{}}")


def orphan_effects() -> Iterator[Edit]:
    """Yield edits that fire the effects on two domains with no temporal edge."""
    for pair in combinations(DOMAINS, 2):
        yield Edit("effect.scheduler", f"NO_EVENT if effect.domain in {pair} else {{}}")


def confine_causes() -> Iterator[Edit]:
    """Yield edits that let causal edges cross into only one domain, so chains stop there."""
    for sink in DOMAINS:
        yield Edit(CAUSES, f"[self.writers[n] * (domain in (domain_of(n), {sink})) for n in reads]")


def overwrite_hidden_lanes() -> Iterator[Edit]:
    """Yield edits that start the hidden lanes as copies of an observed lane."""
    for domain, place in product(DOMAINS, range(4)):
        source = f"n if n % PLACES < 4 else {6 * domain + place}"
        yield Edit(LANES_AT_START, f"[state.lanes[{source}] for n in range(LANES)]")


def overwrite_observed_lanes() -> Iterator[Edit]:
    """Yield edits that start the observed lanes as copies of a hidden lane."""
    for domain, place in product(DOMAINS, (4, 5)):
        source = f"n if n % PLACES >= 4 else {6 * domain + place}"
        yield Edit(LANES_AT_START, f"[state.lanes[{source}] for n in range(LANES)]")


def flatten_coupling() -> Iterator[Edit]:
    """Yield edits that use one lane's value for every weight of the coupling."""
    for lane in LANES:
        yield Edit("state.coupling", f"[[1 + state.lanes[{lane}] % 255] * DOMAINS] * DOMAINS")


def lose_payloads() -> Iterator[Edit]:
    """Yield edits that use a lane's value as the payload of every queued effect."""
    for lane in LANES:
        yield Edit("list(state.queue)", f"[replace(e, payload=state.lanes[{lane}]) for e in {{}}]")


def lose_delays() -> Iterator[Edit]:
    """Yield edits that fire all the queued effects in one turn."""
    for delay in (1, 2, 3):
        yield Edit("list(state.queue)", f"[replace(e, delay={delay}) for e in {{}}]")


def salt_from_lane() -> Iterator[Edit]:
    """Yield edits that use a lane's value in place of the salt."""
    for lane in LANES:
        yield Edit(KEY, f"self.lanes[{lane}] ^ (64 * position + rune)")


def salt_from_coupling() -> Iterator[Edit]:
    """Yield edits that use a weight of the coupling in place of the salt."""
    for domain, source in DOMAIN_PAIRS:
        yield Edit(KEY, f"self.coupling[{domain}][{source}] ^ (64 * position + rune)")


def salt_few_runes() -> Iterator[Edit]:
    """Yield edits that salt only the runes of one opcode, domain or late position."""
    conditions = [*product(["opcode"], OPCODES), *product(["domain"], DOMAINS)]
    for name, value in [*conditions, *product(["position"], range(5, 10))]:
        yield Edit(KEY, f"salt * ({name} == {value}) ^ (64 * position + rune)")


OPERATORS: dict[str, list[Operator]] = {
    "compression-resistance": [sort_program, fix_addresses, repeat_one_rune],
    "domain-participation": [never_read, never_written, never_a_cause, mirror_domain],
    "causal-depth": [
        shorten_delays,
        silence_domains,
        hasten_domains,
        orphan_effects,
        confine_causes,
    ],
    "perturbation-response": [
        overwrite_hidden_lanes,
        overwrite_observed_lanes,
        flatten_coupling,
        lose_payloads,
        lose_delays,
    ],
    "executor-divergence": [salt_from_lane, salt_from_coupling, salt_few_runes],
    "replay": [swap_operator, nudge_operand],
}
