"""The tests of a git revision, which count whether or not anyone clicked them."""

from contextlib import suppress
from pathlib import Path
from shutil import copyfile

from physics.data.bundle import Project
from physics.data.candidate import Candidate
from physics.data.errors import Refusal
from physics.data.suite import PASSED, Results
from physics.engine.recording import record_contacts
from physics.engine.session import Session
from physics.evaluators.suites.earlier import Earlier, entry_of
from physics.evaluators.suites.tests import Suite, Tests
from physics.hatch import hatch
from physics.inputs.changes import Folder
from physics.inputs.projects import SETTINGS, project_of
from physics.storage import history, layout
from physics.storage.git import GitFailed
from physics.storage.temporary import temporary_folder


def kept_tests_at(commit: str, home: Path) -> bool:
    """Whether its settings say `edits: keep`, so that a branch cannot escape by dropping that."""
    with temporary_folder() as folder, suppress(GitFailed):
        (folder / layout.ASIDE).mkdir()
        (folder / SETTINGS).write_bytes(history.content(home, commit, str(SETTINGS)))
        project = _readable_settings(folder)
        return project is None or project.edits == "keep"
    return False


def project_at(commit: str, home: Path, session: Session) -> Candidate:
    """By the settings that it had; or by today's, if it had none that can be read."""
    with temporary_folder() as folder:
        project = history.export(home, commit, folder)
        if not _readable_settings(project):
            (project / layout.ASIDE).mkdir(parents=True, exist_ok=True)
            copyfile(home / SETTINGS, project / SETTINGS)
        return hatch(None, Folder(project, layout.ASIDE), store=session.store)


def passing_at(base: Candidate, tests: Tests, out: list[str]) -> tuple[Earlier, Results | None]:
    """Its tests that pass on its own source, in today's environment; and what they all did."""
    its = Suite.of(base.bundle)._replace(entry=entry_of(base.bundle, tests))
    run = Tests(base, tests.session).run(base.bundle.body, its, out=out)
    record_contacts(run)
    suite = run.results or Results()
    return Earlier(base.bundle, suite.having(PASSED), suite, suite.places), run.results


def _readable_settings(folder: Path) -> Project | None:
    with suppress(Refusal):
        return project_of(folder)
    return None
