"""Kept claims: versions of tests that have left the tree, and still run from the store."""

from collections.abc import Iterable
from difflib import unified_diff
from textwrap import indent

from physics.claims.kept import by_birth
from physics.data.bundle import Bundle
from physics.data.ids import short
from physics.data.state import Entry, Kind, Term
from physics.data.suite import identity_of
from physics.data.words import cut
from physics.evaluators.suites.clicked import places_that_vary, results_of
from physics.evaluators.suites.earlier import Earlier
from physics.ledger import state_of
from physics.runners.versions import Written, versions_for
from physics.storage.reader import StoreReader
from physics.storage.store import Store
from physics.storage.withheld import Unavailable

SOURCE_CHARACTERS = 1500


def as_born(terms: Iterable[Term], store: Store) -> list[Earlier]:
    """Group some claims by the snapshots that they were born in, which is where each runs from."""
    return [
        Earlier(
            store.bundle(click["bundle"]),
            list(claims := {term.label: term for term in born}),
            results_of(click, store),
            places_that_vary(click, store),
            claims,
            click,
        )
        for click, born in by_birth(terms, store)
    ]


def story_of(term: Term, birth: Entry, name: str, now: Bundle, store: Store) -> str:
    """Say when and why a claim left the tree, what it says, and how the tree's version differs."""
    then = text_of(term.label, store.bundle(birth["bundle"]), store)
    mine, left = text_of(name, now, store), "in this change"
    if click := left_the_tree(term, birth, store):
        left = f"at {short(click['sha'])}, on {click.time[:10]}"
        left += f": {cut(' '.join(click['message'].split()), 100)}" * bool(click["message"])
    lines = [f"This is a kept version, which left the tree {left}"]
    if then and mine and mine != then:
        changes = list(unified_diff(then.split("\n"), mine.split("\n"), n=1000, lineterm=""))
        lines += ["Its lines (-) and the tree's (+):", _block("\n".join(changes[3:]))]
    elif then:
        how = "The tree has other helpers, data, rows or settings for it"
        lines += [f"{how if mine else 'The tree has no test of this name'}. It says:", _block(then)]
    return "\n".join(lines)


def written(name: str, bundle: Bundle, store: StoreReader) -> Written:
    file = bundle.derive.get(path := name.partition("::")[0]) or bundle.body.get(path)
    try:
        return Written(name, store.object(file.id) if file else b"")
    except Unavailable:
        return Written(name, b"")


def text_of(name: str, bundle: Bundle, store: Store) -> str:
    return versions_for(bundle.carrier).text(written(name, bundle, store))


def left_the_tree(term: Term, birth: Entry, store: Store) -> Entry | None:
    """The first of the head's line of clicks, since its birth, from which on it has been absent."""
    left, click = None, store.click_of(state_of(store).head)
    earlier = [c for c in store.every(Kind.SHA_TRANSITION) if c.depth > birth.depth]
    while click and click in earlier and identity_of(term) not in results_of(click, store).names:
        earlier.remove(left := click)
        click = next((each for each in earlier if each["sha"] == left["parent"]), None)
    return left


def _block(text: str) -> str:
    return indent(cut(text, SOURCE_CHARACTERS), "    ")
