"""The tests of a git revision, which count whether or not anyone clicked them."""

from pathlib import Path
from shutil import copyfile

from physics.data.candidate import Candidate
from physics.data.suite import PASSED, Results
from physics.engine.recording import record_contacts
from physics.engine.session import Session
from physics.evaluators.suites.earlier import Earlier
from physics.evaluators.suites.tests import Suite, Tests
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.inputs.projects import SETTINGS
from physics.storage import history, layout
from physics.storage.git import git
from physics.storage.temporary import temporary_folder


def kept_tests_at(commit: str, home: Path) -> bool:
    """Whether its settings say `edits: keep`, so that a branch cannot escape by dropping that."""
    pattern = "^[^#]*edits.?: *.?keep"
    return bool(git(home, "grep", "-lE", pattern, commit, "--", str(SETTINGS), or_none=True))


def project_at(commit: str, home: Path, session: Session) -> Candidate:
    """By the settings that it had; or, from before the project was adopted, by today's."""
    with temporary_folder() as folder:
        project = history.export(home, commit, folder)
        if not (project / SETTINGS).is_file():
            (project / layout.ASIDE).mkdir(parents=True, exist_ok=True)
            copyfile(home / SETTINGS, project / SETTINGS)
        return hatch(None, Folder(project, layout.ASIDE), store=session.store)


def passing_at(base: Candidate, tests: Tests, out: list[str]) -> tuple[Earlier, Results | None]:
    """Its tests that pass on its own source, in today's environment; and what they all did."""
    run = Tests(base, tests.session).run(base.bundle.body, Suite.of(base.bundle), out=out)
    record_contacts(run)
    suite = run.results or Results()
    return Earlier(base.bundle, suite.having(PASSED), suite, suite.places), run.results
