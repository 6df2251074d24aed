"""The kept claims, as the head's click left them."""

from physics.claims.kept import by_birth
from physics.data.encoding import Json
from physics.data.state import Term
from physics.data.suite import identity_of
from physics.evaluators.suites.clicked import results_of
from physics.ledger import state_of
from physics.storage.store import Store


def kept_claims(store: Store) -> list[Term]:
    """The live tests that the head's tree does not have."""
    state = state_of(store)
    tests = [term for term in state.live if identity_of(term)]
    if not (
        tests and (head := store.click_of(state.head)) and store.bundle(head["bundle"]).keeps_tests
    ):
        return []
    in_tree = results_of(head, store).names
    return [term for term in tests if identity_of(term) not in in_tree]


def kept_versions(label: str, store: Store) -> list[Json]:
    """Those of one test: what each says, and when and why it left the tree."""
    from physics.evaluators.suites.kept import left_the_tree, text_of

    return [
        {
            "test": identity_of(term),
            "born": birth["sha"],
            "left": left and {"sha": left["sha"], "time": left.time, "message": left["message"]},
            "source": text_of(label, store.bundle(birth["bundle"]), store),
        }
        for birth, terms in by_birth((t for t in kept_claims(store) if t.label == label), store)
        for term in terms
        for left in [left_the_tree(term, birth, store)]
    ]
