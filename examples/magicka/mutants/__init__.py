"""Mutants of the plain engine, aimed at each gate but equivalence, which kills them all."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest

from ..bodies import Body, Edit, plain
from ..profiles import SAMPLE, Setup, replay
from .operators import OPERATORS, Operator


@dataclass(frozen=True)
class Mutant:
    """One change to the plain engine, and the gate that must be cited when it dies."""

    name: str
    gate: str
    edit: Edit

    def body(self) -> Body:
        """Return the changed engine."""
        return self.edit.applied_to(plain())


def mutants(for_each_gate: int) -> list[Mutant]:
    """Return the population, the same every time. A gate's operators take turns to fill it."""
    return [
        mutant
        for gate, operators in OPERATORS.items()
        for mutant in islice(interleave_mutants(gate, operators), for_each_gate)
    ]


def interleave_mutants(gate: str, operators: list[Operator]) -> Iterator[Mutant]:
    """Yield each operator's first mutant, then each one's second, until none is left."""
    for number, edits in enumerate(zip_longest(*(operator() for operator in operators))):
        for operator, edit in zip(operators, edits, strict=True):
            if edit is not None:
                yield Mutant(f"{operator.__name__.replace('_', '-')}-{number}", gate, edit)


def mutant_setups() -> list[Setup]:
    """Return the cheapest set that all seven gates watch: 32 cases of the corpus, all sampled."""
    return [replay(0, SAMPLE, sample=SAMPLE)]
