"""Kept claims: versions of tests that have left the tree, and still run from the store."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from textwrap import indent

from physics.claims.kept import by_birth
from physics.claims.live_tests import LiveTests
from physics.data.bundle import Bundle, Files
from physics.data.delta import Delta, Departure
from physics.data.ids import hash_value, short
from physics.data.state import Entry, Kind, Term
from physics.data.suite import identity_of
from physics.data.words import cut
from physics.evaluators.suites.clicked import places_that_vary, results_of
from physics.evaluators.suites.compiled import compiled_changes
from physics.evaluators.suites.earlier import Earlier, EarlierRun, Outcome, finish
from physics.evaluators.suites.tests import SuiteRun, Tests
from physics.ledger import state_of
from physics.runners.versions import Written, versions_for
from physics.storage.reader import StoreReader
from physics.storage.store import Store

MOST_TOLD = 50
"""Red kept claims whose history is looked up. One change can contradict thousands."""

SOURCE_CHARACTERS = 1500


class KeptRun:
    """Some claims, each run from the snapshot that it was born in."""

    def __init__(self, terms: Iterable[Term], source: Files, tests: Tests) -> None:
        self._tests, store = tests, tests.session.store
        self._groups = [
            (click, its, EarlierRun(earlier_of(click, its, store), source, tests))
            for click, its in by_birth(terms, store)
        ]

    def finish(self, beside: Sequence[SuiteRun] = ()) -> "KeptRun":
        finish([run for _, _, run in self._groups], self._tests, beside)
        return self

    def outcomes(
        self, control: Files | None = None, *, is_settled: bool = False
    ) -> Iterator[tuple[Entry, Term, Outcome]]:
        """For each claim: its birth, and the outcome of its snapshot's tests.

        With no `control`, each is held against the source that it was born on.
        """
        for click, terms, run in self._groups:
            outcome = run.outcome(control or run.earlier.bundle.body, is_settled=is_settled)
            is_settled |= bool(outcome.red.keys() - outcome.inherited)
            yield from ((click, term, outcome) for term in terms)

    def failing(self) -> list[Term]:
        return [t for _, t, outcome in self.outcomes(is_settled=True) if t.label in outcome.red]

    def add_deltas(self, to: SuiteRun, live: LiveTests, parent: Bundle | None) -> list[str]:
        """Return the names of those that are flaky, or red on the parent too."""
        ((scenario, trace),), undecided = to.attempts[0].traces.items(), []
        deltas: dict[str, Delta] = {}
        if parent and compiled_changes(parent, to.candidate.bundle):
            parent = None
        control = parent.body if parent else None
        for click, term, outcome in self.outcomes(control, is_settled=bool(to.deltas)):
            name, digest = live.name(identity_of(term) or ""), hash_value("claim", term.value)
            if term.label in outcome.flaky or (parent and term.label in outcome.inherited):
                undecided.append(name)
            elif (why := outcome.red.get(term.label)) and digest not in deltas:
                story = self._story(click, term, name) if len(deltas) < MOST_TOLD else ""
                detail = indent(f"{why}\n{story}".rstrip(), "  ").lstrip()
                deltas[digest] = Delta(
                    name, Departure.CONTRADICTION, detail, digest, scenario, trace, kept=True
                )
        to.deltas += deltas.values()
        return undecided

    def _story(self, birth: Entry, term: Term, name: str) -> str:
        """When and why it left the tree, what it says, and how the tree's version differs."""
        store, now = self._tests.session.store, self._tests.candidate.bundle
        then, mine = (
            text_of(term.label, store.bundle(birth["bundle"]), store),
            text_of(name, now, store),
        )
        left = "in this change"
        if click := left_the_tree(term, birth, store):
            left = f"at {short(click['sha'])}, on {click.time[:10]}"
            left += f": {cut(' '.join(click['message'].split()), 100)}" * bool(click["message"])
        lines = [f"This is a kept version, which left the tree {left}"]
        if then and mine and mine != then:
            changes = list(unified_diff(then.split("\n"), mine.split("\n"), n=1000, lineterm=""))
            lines += ["Its lines (-) and the tree's (+):", _block("\n".join(changes[3:]))]
        elif then:
            how = "The tree has other helpers, data, rows or settings for it"
            lines += [
                f"{how if mine else 'The tree has no test of this name'}. It says:",
                _block(then),
            ]
        return "\n".join(lines)


def written(name: str, bundle: Bundle, store: StoreReader) -> Written:
    file = bundle.derive.get(path := name.partition("::")[0]) or bundle.body.get(path)
    return Written(name, store.object(file.id) if file else b"")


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


def earlier_of(click: Entry, terms: Sequence[Term], store: Store) -> Earlier:
    names, places = [term.label for term in terms], places_that_vary(click, store)
    return Earlier(store.bundle(click["bundle"]), names, results_of(click, store), places)


def _block(text: str) -> str:
    return indent(cut(text, SOURCE_CHARACTERS), "    ")
