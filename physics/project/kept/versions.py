"""Which claims are kept, by the record alone; and the click whose snapshot holds each."""

from collections.abc import Iterable
from difflib import unified_diff
from textwrap import indent

from physics.core.bundle import Bundle
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Commitment, Entry, Kind
from physics.core.storage.reader import StoreReader
from physics.core.storage.store import Store
from physics.core.storage.withheld import Unavailable
from physics.core.test_results import identity_of
from physics.core.words import cut
from physics.ledger import state_of
from physics.project.comparison.earlier import Earlier
from physics.project.runs.recorded import places_that_vary, results_of
from physics.runners import find_runner
from physics.runners.versions import VersionedTest


def by_birth(
    commitments: Iterable[Commitment], store: Store
) -> list[tuple[Entry, list[Commitment]]]:
    """Test claims, under the clicks that bore them.

    A kept claim runs from that snapshot and no other. A later click may well hold the same test,
    but only its trace says so, and a seat can write any trace.
    """
    wanted: dict[str, list[Commitment]] = {}
    for commitment in filter(identity_of, commitments):
        wanted.setdefault(commitment.origin, []).append(commitment)
    found = []
    # Oldest first, so that no later entry can pose as the birth of a claim that was live already.
    for click in sorted(store.every(Kind.SHA_TRANSITION), key=lambda click: click.depth):
        for origin in {birth["origin"] for birth in click["births"]} & wanted.keys():
            found.append((click, wanted.pop(origin)))
    return found


SOURCE_CHARACTERS = 1500


def group_by_snapshot(commitments: Iterable[Commitment], store: Store) -> list[Earlier]:
    """Group some claims by the snapshots that they were born in, which is where each runs from."""
    return [
        Earlier(
            store.bundle(click["bundle"]),
            list(claims := {commitment.label: commitment for commitment in born}),
            results_of(click, store),
            places_that_vary(click, store),
            claims,
            click,
        )
        for click, born in by_birth(commitments, store)
    ]


def describe_kept_claim(
    commitment: Commitment, birth: Entry, name: str, now: Bundle, store: Store
) -> str:
    """Say when and why a claim left the tree, what it says, and how the tree's version differs."""
    then = text_of(commitment.label, store.bundle(birth["bundle"]), store)
    mine, left = text_of(name, now, store), "in this change"
    if click := click_that_replaced(commitment, birth, store):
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


def versioned_test(name: str, bundle: Bundle, store: StoreReader) -> VersionedTest:
    file = bundle.derive.get(path := name.partition("::")[0]) or bundle.body.get(path)
    try:
        return VersionedTest(name, store.object(file.id) if file else b"")
    except Unavailable:
        return VersionedTest(name, b"")


def text_of(name: str, bundle: Bundle, store: Store) -> str:
    return find_runner(bundle.carrier).versions.text(versioned_test(name, bundle, store))


def click_that_replaced(commitment: Commitment, birth: Entry, store: Store) -> Entry | None:
    """The first of the head's line of clicks, since its birth, from which on it has been absent."""
    left, click = None, store.click_of(state_of(store).head)
    earlier = [c for c in store.every(Kind.SHA_TRANSITION) if c.depth > birth.depth]
    while (
        click and click in earlier and identity_of(commitment) not in results_of(click, store).names
    ):
        earlier.remove(left := click)
        click = next((each for each in earlier if each["sha"] == left["parent"]), None)
    return left


def _block(text: str) -> str:
    return indent(cut(text, SOURCE_CHARACTERS), "    ")


def kept_claims(store: Store) -> list[Commitment]:
    """The live tests that the head's tree does not have."""
    state = state_of(store)
    tests = [commitment for commitment in state.live if identity_of(commitment)]
    if not (
        tests and (head := store.click_of(state.head)) and store.bundle(head["bundle"]).keeps_tests
    ):
        return []
    in_tree = results_of(head, store).names
    return [commitment for commitment in tests if identity_of(commitment) not in in_tree]


def kept_versions(label: str, store: Store) -> list[Json]:
    """Those of one test: what each says, and when and why it left the tree."""

    return [
        {
            "test": identity_of(commitment),
            "born": birth["sha"],
            "left": left and {"sha": left["sha"], "time": left.time, "message": left["message"]},
            "source": text_of(label, store.bundle(birth["bundle"]), store),
        }
        for birth, commitments in by_birth(
            (t for t in kept_claims(store) if t.label == label), store
        )
        for commitment in commitments
        for left in [click_that_replaced(commitment, birth, store)]
    ]
