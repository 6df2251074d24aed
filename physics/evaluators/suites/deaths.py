"""What a kill hits, where tests are kept and so have several versions under one name."""

from dataclasses import replace
from typing import NamedTuple

from physics.claims.live_tests import LiveTests
from physics.claims.terms import kill_for
from physics.data.candidate import Kill
from physics.data.review import names_a_finding
from physics.data.suite import Results, identity_of
from physics.evaluators.suites.earlier import EarlierRun, finish
from physics.evaluators.suites.kept import KeptRun
from physics.evaluators.suites.merge_base import passing_at, project_at
from physics.evaluators.suites.tests import Tests
from physics.storage import history


class Killed(NamedTuple):
    claims: dict[str, str]
    """Their names, by identity."""
    unclicked: list[str]
    """The names of tests that the main branch has, and that never became claims."""


def killed(live: LiveTests, listed: Results, tests: Tests) -> Killed:
    """Each kill takes the least that it can have meant.

    That is the versions that fail; or else the main branch's, if that fails; or else those that
    have left the tree; or else the tree's own.
    """
    found, source = Killed({}, []), tests.candidate.bundle.body
    if retired := tests.candidate.retire:
        return Killed({identity: live.claims[identity][0].label for identity in retired}, [])
    for kill in (kill for kill in tests.candidate.kills if not names_a_finding(kill.pattern)):
        hit = live.aim(kill, list(live.claims))
        terms = (term for identity in hit for term in live.claims[identity])
        if failing := KeptRun(terms, source, tests).finish().failing():
            red = set(map(identity_of, failing))
            found.claims.update({identity: hit[identity] for identity in hit if identity in red})
        elif unclicked := _failing_from_the_main_branch(kill, live, tests):
            found.unclicked.extend(unclicked)
        else:
            found.claims.update({i: hit[i] for i in hit if i not in listed.names} or hit)
    return found


def _failing_from_the_main_branch(kill: Kill, live: LiveTests, tests: Tests) -> list[str]:
    session, source = tests.session, tests.candidate.bundle.body
    home = session.project_root
    if (
        home is None
        or kill.pattern.startswith("setting:")
        or not (commit := history.forked_at(home))
    ):
        return []
    base = project_at(commit, home, session)
    if base.bundle.body == source:
        return []
    earlier, _ = passing_at(base, tests, list(live.out))
    if not (names := [name for name in earlier.names if kill_for(name, [kill])]):
        return []
    finish([run := EarlierRun(replace(earlier, names=names), source, tests)], tests)
    return list(run.outcome(base.bundle.body, is_settled=True).red)
