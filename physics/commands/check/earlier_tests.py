"""For an adopted project: the tests of an earlier revision, run against today's source.

No identity can cover all that one test file may do to the others. This needs none.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from physics.claims.kept import by_birth
from physics.claims.terms import kill_flags
from physics.commands.check import CLAIMS
from physics.commands.check.unlisted import with_unlisted_code
from physics.data.candidate import Candidate
from physics.data.ids import hash_value
from physics.data.results import Breach, Pressed
from physics.data.state import Entry, Kind, Term
from physics.data.suite import OUT, identity_of
from physics.data.words import count, some
from physics.engine.session import Session
from physics.evaluators.suites.clicked import places_that_vary, results_of
from physics.evaluators.suites.compiled import compiled_changes
from physics.evaluators.suites.earlier import Earlier, EarlierRun, finish
from physics.evaluators.suites.kept import KeptRun, earlier_of
from physics.evaluators.suites.merge_base import passing_at
from physics.evaluators.suites.tests import Tests
from physics.ledger import terms_in
from physics.runners.versions import versions_for
from physics.storage import layout

_EARLIER = "in the earlier revision"
_DISARMED = "It passes at a click, so some other file disarms it or is left out."


class Revision:
    """What `--since` compares with. `base` is its project, if either side keeps its tests."""

    def __init__(self, stored: Collection[str], base: Candidate | None, session: Session) -> None:
        self._stored, self._base, self._session = stored, base, session

    @property
    def base(self) -> Candidate | None:
        return self._base

    def is_new(self, entry: Entry) -> bool:
        return layout.ledger_path(entry.file) not in self._stored

    def _live_then(self) -> list[Term]:
        """The claims that were live then, and still are."""
        clicks = (c for c in self._session.store.every(Kind.SHA_TRANSITION) if not self.is_new(c))
        origins = {birth["origin"] for click in clicks for birth in click["births"]}
        return [t for t in self._session.state.live if identity_of(t) and t.origin in origins]

    def false_already(self, replayed: Pressed) -> list[Term]:
        """The claims that a replay contradicts, and that the revision's own source does too."""
        if self._base is None or compiled_changes(self._base.bundle, replayed.candidate.bundle):
            return []
        said = {delta.claim: delta.detail for delta in replayed.deltas}
        terms = [term for term in self._live_then() if hash_value("claim", term.value) in said]
        # Neither tighter settings nor a dropped dependency may be what makes it false there.
        mine, theirs = replayed.candidate.bundle, self._base.bundle
        allowed = replace(mine, needs=theirs.needs, budgets=theirs.budgets)
        tests = Tests(replace(replayed.candidate, bundle=allowed), self._session)
        missing = versions_for(mine.carrier).missing_packages
        return [
            term
            for _, term, there in KeptRun(terms, theirs.body, tests)
            .finish()
            .outcomes(is_settled=True)
            if term.label in there.red
            if missing(there.red[term.label]) <= missing(said[hash_value("claim", term.value)])
        ]

    def check(self, replayed: Pressed) -> tuple[list[Breach], Pressed]:
        """The breaches, and the replay with a note of what ran."""
        tests = Tests(replayed.candidate, self._session)
        if self._base and (home := self._session.project_root):
            tests = with_unlisted_code(tests, home)
        source = tests.candidate.bundle.body
        notes, breaches, flaky = list[str](), list[Breach](), list[str]()
        groups = self._of_the_tree(self._base, tests, notes) if self._base else self._as_clicked()
        finish(runs := [EarlierRun(each, source, tests) for each in groups if each.names], tests)
        for run in runs:
            outcome = run.outcome(run.earlier.bundle.body)
            flaky += outcome.flaky
            breaches += [_breach(name, why, _EARLIER) for name, why in sorted(outcome.red.items())]
        if self._base and self._base.bundle.body != source and not breaches:
            breaches += self._as_born(self._base, replayed, tests, runs)
        if ran := sum(len(run.earlier.names) for run in runs):
            notes.append(f"{count(ran, 'earlier test')} ran against this source.")
        if flaky:
            notes.append(f"Flaky: {some(flaky)}.")
            replayed = replace(replayed, table=None, unknown=replayed.unknown + 1)
        return breaches, replace(replayed, notes=(*replayed.notes, *notes))

    def _as_born(
        self, base: Candidate, replayed: Pressed, tests: Tests, done: Sequence[EarlierRun]
    ) -> Iterator[Breach]:
        """The claims that are still in the tree, each among the files that it was born with.

        The revision may hold a file that disarms a test without changing its identity. It does no
        harm until a later change breaks the source, and by then it is among the earlier tests.
        """
        store, source = self._session.store, tests.candidate.bundle.body
        has_run = replayed.tests.kept if replayed.tests else ()
        kept = {term.id for term in has_run if source == replayed.candidate.bundle.body}
        runs = []
        for click, terms in by_birth((t for t in self._live_then() if t.id not in kept), store):
            earlier = earlier_of(click, terms, store)
            if not any(run.covers(earlier) for run in done):
                runs.append(EarlierRun(earlier, source, tests))
        finish(runs, tests)
        for run in runs:
            outcome = run.outcome(base.bundle.body)
            for name, why in sorted(outcome.red.items()):
                if name not in outcome.inherited and run.has_failed(name):
                    yield _breach(name, f"{why}\n{_DISARMED}", "when it became a claim")

    def _of_the_tree(self, base: Candidate, tests: Tests, notes: list[str]) -> Iterator[Earlier]:
        """All that passed in git's revision, clicked or not, less what has died since."""
        session = self._session
        if base.bundle.body == tests.candidate.bundle.body:
            return
        out = [t.label.removeprefix(OUT) for t in session.state.live if t.label.startswith(OUT)]
        earlier, results = passing_at(base, tests, out)
        if results is None:
            notes.append("The earlier revision's suite does not run here, even on its own source.")
        elif results.errors:
            notes.append(f"These do not load here on the earlier source: {some(results.errors)}.")
        deaths = [
            e for e in session.store.every(Kind.DEATH) if e["of"] == "claim" and self.is_new(e)
        ]
        dead = [term for death in deaths for term in terms_in(death, "terms")]
        # A death's own label counts only where it is listed, which is where it ends no term.
        gone = {death["label"] for death in deaths if not death["terms"]}
        gone |= {term.label for term in dead}
        gone |= {earlier.suite.names.get(identity_of(term) or "") for term in dead}
        yield replace(earlier, names=[name for name in earlier.names if name not in gone])

    def _as_clicked(self) -> Iterator[Earlier]:
        """The latest clicks that between them have each claim that was live then, and still is."""
        store, wanted = self._session.store, set(map(identity_of, self._live_then()))
        clicks = [click for click in store.every(Kind.SHA_TRANSITION) if not self.is_new(click)]
        for click in sorted(clicks, key=lambda c: (c.depth, c["order"]), reverse=True):
            if wanted and (bundle := store.bundle(click["bundle"])).project:
                suite, places = results_of(click, store), places_that_vary(click, store)
                names = dict.fromkeys(name for i, name in suite.names.items() if i in wanted)
                wanted -= suite.names.keys()
                in_derive = [name for name in names if name.partition("::")[0] in bundle.derive]
                yield Earlier(bundle, in_derive, suite, places)


def repair_for(names: Sequence[str]) -> str:
    command = f'physics click {kill_flags(names)} --why "…"'
    return f"Mend the source, or let the test die on the record:\n  {command}"


def _breach(name: str, why: str, when: str) -> Breach:
    detail = f"As it was {when}, {name} does not pass on this source.\n{why}"
    return Breach(CLAIMS, name.partition("::")[0], detail, repair_for([name]))
