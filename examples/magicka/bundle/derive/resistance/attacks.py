"""Eleven ways to say that the universe is simpler than it looks.

An attack that discards something is scored on what it discards. Scored on everything, it would be
credited for copying what it kept. Where a law would be the same in every domain, each domain of
each record is a row of its own, which gives the attacker eight times the data.
"""

from collections.abc import Callable
from itertools import permutations

import numpy as np
from generators import FEWEST_RUNES
from layout import DOMAINS, LANES, OBSERVED_PLACES, VARIANTS
from structure import Reals

from .fitting import by_columns, by_one_axis, by_regression
from .study import Study

OPCODES = 8


def whole(by_domain: Reals) -> Reals:
    """Put the features of all of a record's domains side by side in one row."""
    return by_domain.reshape(*by_domain.shape[:2], -1)


def domain_columns(study: Study) -> list[range]:
    """Return the columns that each domain has in the whole behaviour."""
    width = study.behaviour.shape[3]
    return [range(width * domain, width * (domain + 1)) for domain in range(DOMAINS)]


def one_score(study: Study) -> float:
    """Everything that happens is one number, seen in different lights."""
    return by_one_axis(whole(study.behaviour))


def one_resource(study: Study) -> float:
    """Everything follows from one stock: a lane, a domain's total, or the world's total."""
    lanes, domains = whole(study.initial), study.initial.sum(axis=3)
    stocks = np.concatenate([lanes, domains, domains.sum(axis=2, keepdims=True)], axis=2)
    return by_regression(np.split(stocks, LANES + DOMAINS + 1, axis=2), whole(study.behaviour))


def one_effect_axis(study: Study) -> float:
    """Every cast moves the state along the same line."""
    return by_one_axis(whole(study.change))


def from_base(study: Study, axis: str) -> float:
    """Predict the behaviour of a perturbed record from that of its base."""
    return by_regression([study.behaviour[:, 0]], study.behaviour[:, VARIANTS.index(axis)])


def one_executor(study: Study) -> float:
    """What one executor does tells what any other would do."""
    return from_base(study, "executor")


def one_rune(study: Study) -> float:
    """One position of the program decides: its opcode, and whether it names the domain."""
    runes = study.runes[..., None, None, :]
    names_domain = runes // OPCODES == np.arange(DOMAINS)[:, None, None]
    has_opcode = runes % OPCODES == np.arange(OPCODES)[:, None]
    terms = np.concatenate([names_domain & has_opcode, ~names_domain & has_opcode], axis=3)
    rivals = (terms[..., position].astype(np.float64) for position in range(FEWEST_RUNES))
    return max(by_regression([rival], study.behaviour) for rival in rivals)


def linear_formula(study: Study) -> float:
    """A domain's behaviour is a weighted sum of its lanes, its coupled inflow and the runes."""
    is_rune = study.runes[..., None] == np.arange(DOMAINS * OPCODES)
    own_runes = is_rune.sum(axis=2).reshape(*study.runes.shape[:2], DOMAINS, OPCODES)
    all_runes = np.broadcast_to(own_runes.sum(axis=2, keepdims=True), own_runes.shape)
    terms = [study.initial, study.coupling @ study.initial, own_runes, all_runes]
    return by_regression([np.concatenate(terms, axis=3)], study.behaviour)


def drop_a_domain(study: Study) -> float:
    """Some domain can be worked out from the other seven."""
    table = whole(study.behaviour)
    every = range(table.shape[2])
    rivals = [([n for n in every if n not in own], own) for own in domain_columns(study)]
    return by_columns(table, rivals)


def merge_two_domains(study: Study) -> float:
    """Some two domains are really one: either can be worked out from the other."""
    return by_columns(whole(study.behaviour), list(permutations(domain_columns(study), 2)))


def observed_lanes_only(study: Study) -> float:
    """What happens to a domain's hidden lanes can be worked out from its observed lanes."""
    observed, hidden = slice(None, OBSERVED_PLACES), slice(OBSERVED_PLACES, None)
    return by_regression([study.behaviour_at(observed)], study.behaviour_at(hidden))


def ignore_time(study: Study) -> float:
    """What happens in each later turn can be worked out from totals that carry no time."""
    by_turn = np.moveaxis(study.activity.sum(axis=4), 2, 3)
    later = by_turn[:, :, :, 1:].reshape(*by_turn.shape[:3], -1)
    return by_regression([by_turn.sum(axis=3)], later)


def ignore_rune_order(study: Study) -> float:
    """What a program does tells what its runes would do in another order."""
    return from_base(study, "rune-order")


ATTACKS: dict[str, Callable[[Study], float]] = {
    attack.__name__.replace("_", "-"): attack
    for attack in (
        one_score,
        one_resource,
        one_effect_axis,
        one_executor,
        one_rune,
        linear_formula,
        drop_a_domain,
        merge_two_domains,
        observed_lanes_only,
        ignore_time,
        ignore_rune_order,
    )
}
