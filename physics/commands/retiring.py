"""Letting kept claims die, and seeing first what would be lost with each."""

from collections.abc import Sequence
from dataclasses import replace

from physics.claims.terms import kill_for, nearest_label
from physics.click import click
from physics.commands.check.losses import deaths_in, digest_of
from physics.data.bugs import KeptClaim, Planted, Retired
from physics.data.candidate import Candidate, Kill
from physics.data.errors import BLANK, Command, Refusal
from physics.data.ids import SHORT_DIGITS
from physics.data.results import Clicked
from physics.data.state import Term
from physics.data.suite import identity_of
from physics.engine.session import Session
from physics.evaluators.suites.clicked import results_of
from physics.evaluators.suites.kept import as_born
from physics.evaluators.suites.planting import Budget, shown
from physics.evaluators.suites.probes import Probe
from physics.evaluators.suites.teeth import Former, LostTeeth
from physics.evaluators.suites.tests import Suite, Tests
from physics.hatch import hatch
from physics.inputs.changes import Stored
from physics.inputs.folders import stored_snapshot
from physics.inputs.requests import Change
from physics.storage.store import Store
from physics.views import lookup
from physics.views.kept import kept_claims


def chosen(patterns: Sequence[str], store: Store) -> list[Term]:
    """The kept claims that have these names, globs or ids; or all, if none is given."""
    if not _head(store).bundle.project:
        kill = Command("click", options={"kill": ["ID"], "why": BLANK})
        raise Refusal("Only an adopted project has kept claims.", "To let a claim die: ", kill)
    kept, found = kept_claims(store), dict[str, Term]()
    for pattern in patterns:
        is_an_id = len(pattern) >= SHORT_DIGITS
        hit = [term for term in kept if kill_for(term.label, [Kill(pattern, "")])]
        hit = hit or [term for term in kept if is_an_id and _id(term).startswith(pattern)]
        if not hit:
            hint = nearest_label(pattern, (term.label for term in kept)) or "There is none."
            raise Refusal(f"{pattern} matches no kept claim.", hint)
        found |= {term.id: term for term in hit}
    return list(found.values()) if patterns else kept


def weighed(terms: Sequence[Term], seconds: float, session: Session) -> list[KeptClaim]:
    """Plant bugs in the head's source, wherever these claims run it."""
    store, head, budget = session.store, _head(session.store), Budget(seconds)
    last = store.click_of(session.state.head)
    assert last is not None, "there is a head"
    results = results_of(last, store)
    tests, suite = Tests(head, session), Suite.of(head.bundle)
    tree = Probe(tests, head.bundle.body, suite, results.places, results.left_out)
    formers: dict[str, Former] = {}
    for earlier in as_born(terms, store):
        if not budget.is_spent:
            formers |= dict.fromkeys(map(_id, earlier.claims.values()), Former.of(earlier, tree))
    catches: dict[tuple[Former, str], Planted] = {}
    for lost in LostTeeth(list(dict.fromkeys(formers.values())), tree, results, budget).search():
        catches |= {(lost.former, name): shown(lost.edit, tree) for name in lost.caught_by}

    def row(identity: str, name: str) -> KeptClaim:
        if (its := formers.get(identity)) is None:
            return KeptClaim(identity, name, None, 0, 0)
        return KeptClaim(
            identity, name, catches.get((its, name)), its.tried[name], its.untried[name]
        )

    names = {_id(term): term.label for term in terms}
    return sorted((row(*pair) for pair in names.items()), key=lambda each: (each.name, each.id))


def retire(terms: Sequence[Term], why: str, session: Session) -> Retired:
    """Click the head again, without these."""
    store, head, results = session.store, _head(session.store), list[Clicked]()
    kills = Change(kill=dict.fromkeys(sorted({term.label for term in terms}), why)).kills()
    same = Stored(stored_snapshot(head.tree, store))
    candidate = hatch(session.state.head, same, store=store, message=why, kills=kills)
    ids = tuple(sorted({_id(term) for term in terms}))
    sha = click(replace(candidate, retire=ids), session=session, settled=results.extend)
    return Retired(results[0], ids if sha else (), digest_of(deaths_in(store.entries)))


def _head(store: Store) -> Candidate:
    return lookup.candidate_for("head", store)


def _id(term: Term) -> str:
    return identity_of(term) or ""
