"""Finding the kept claims in the record, and the snapshot from which each one runs."""

from collections.abc import Iterable

from physics.core.bundle import Bundle
from physics.core.encoding import Json
from physics.core.ids import short
from physics.core.state import Commitment, Entry, Kind
from physics.core.storage.reader import StoreReader
from physics.core.storage.store import Store
from physics.core.storage.withheld import Unavailable
from physics.core.test_results import identity_of
from physics.core.words import truncate
from physics.ledger import state_of
from physics.project.runs.recorded import results_of
from physics.runners import find_runner
from physics.runners.versions import VersionedTest


def group_by_birth(
    commitments: Iterable[Commitment], store: Store
) -> list[tuple[Entry, list[Commitment]]]:
    """Group test claims by the click at which each was born.

    A kept claim runs from that snapshot and no other. A later click may well hold the same test,
    but only its trace says so, and a seat can write any trace.
    """
    wanted: dict[str, list[Commitment]] = {}
    for commitment in filter(identity_of, commitments):
        wanted.setdefault(commitment.origin, []).append(commitment)
    found = []
    # Oldest first, so that no later entry can pose as the birth of a claim that was live already.
    for click in sorted(store.entries_of_kind(Kind.SHA_TRANSITION), key=lambda click: click.depth):
        for origin in {birth["origin"] for birth in click["births"]} & wanted.keys():
            found.append((click, wanted.pop(origin)))
    return found


SOURCE_CHARACTERS = 1500


def describe_kept_claim(commitment: Commitment, birth: Entry, store: Store) -> str:
    """Say when and why a kept claim's test was replaced."""
    when = "in this change"
    if click := click_that_replaced(commitment, birth, store):
        when = f"at {short(click['sha'])}, on {click.time[:10]}"
        if click["message"]:
            when += f": {truncate(' '.join(click['message'].split()), 100)}"
    return f"This is a kept version, which was edited or removed {when}"


def versioned_test(name: str, bundle: Bundle, store: StoreReader) -> VersionedTest:
    """Return a test with the content of its file in a bundle, which is empty if unreadable."""
    file = bundle.derive.get(path := name.partition("::")[0]) or bundle.body.get(path)
    try:
        return VersionedTest(name, store.object(file.id) if file else b"")
    except Unavailable:
        return VersionedTest(name, b"")


def text_of(name: str, bundle: Bundle, store: Store) -> str:
    """Return a test's own source text, as a bundle has it."""
    return find_runner(bundle.carrier).versions.text(versioned_test(name, bundle, store))


def click_that_replaced(commitment: Commitment, birth: Entry, store: Store) -> Entry | None:
    """Return the click at which a claim's test was edited or removed, on the way to the head.

    Return None if the head still has the test.
    """
    replacing, click = None, store.click_of(state_of(store).head)
    earlier = [
        entry for entry in store.entries_of_kind(Kind.SHA_TRANSITION) if entry.depth > birth.depth
    ]
    while (
        click and click in earlier and identity_of(commitment) not in results_of(click, store).names
    ):
        earlier.remove(replacing := click)
        click = next((entry for entry in earlier if entry["sha"] == replacing["parent"]), None)
    return replacing


def kept_claims(store: Store) -> list[Commitment]:
    """Return the live test claims that are not among the head's current tests."""
    state = state_of(store)
    tests = [commitment for commitment in state.live if identity_of(commitment)]
    if not (
        tests and (head := store.click_of(state.head)) and store.bundle(head["bundle"]).keeps_tests
    ):
        return []
    current = results_of(head, store).names
    return [commitment for commitment in tests if identity_of(commitment) not in current]


def kept_versions(label: str, store: Store) -> list[Json]:
    """Return the kept versions of one test as JSON: the text of each, and when it was replaced."""

    versions = []
    claims = (claim for claim in kept_claims(store) if claim.label == label)
    for birth, commitments in group_by_birth(claims, store):
        for commitment in commitments:
            click = click_that_replaced(commitment, birth, store)
            left = click and {"sha": click["sha"], "time": click.time, "message": click["message"]}
            source = text_of(label, store.bundle(birth["bundle"]), store)
            versions.append(
                {
                    "test": identity_of(commitment),
                    "born": birth["sha"],
                    "left": left,
                    "source": source,
                }
            )
    return versions
