"""In a worker: running each claimed command in one copy of the project, in order."""

from pathlib import Path
from time import monotonic

from physics.core.test_results import FAILED, PASSED, UNRUN
from physics.runners.command import CommandTools
from physics.runners.command.claims import (
    NPM_TEST,
    ShellClaim,
    manifest_for,
    script_for,
    titles_of,
    words_of,
)
from physics.runners.shared.commands import folder_and_parents
from physics.runners.shared.hangs import CommandMonitor
from physics.runners.shared.javascript.installed import MODULES
from physics.runners.shared.javascript.scripts import VARIABLES
from physics.runners.shared.javascript.workspaces import manifest_error, manifest_of
from physics.runners.shared.jobs import Job, Report, ReportedTest
from physics.runners.shared.outline import clean_title
from physics.runners.shared.toolchains import path_with
from physics.runners.timeouts import stopped_message

SHOWN_LINES = 40


def run_claims(job: Job) -> Report:
    """Run the command's claims in order, and report each as one test.

    A step may use what an earlier one made, so every step runs up to the last that is selected. If
    the job only lists tests or selects none, nothing runs and each claim is `UNRUN`. An invalid
    `package.json` is reported as one failed test.
    """
    path = manifest_for(job.command, job.files)
    is_a_package = words_of(job.command) == NPM_TEST and path in job.files
    if is_a_package and (error := manifest_error(path, job.read(path))):
        return Report([ReportedTest(path, [" ".join(NPM_TEST)], FAILED, error)])
    claimed = script_for(job.command, job.files, job.read).claimed
    selected = [number for number, claim in enumerate(claimed) if _is_selected(claim, path, job)]
    if job.only_lists or not selected:
        return Report([ReportedTest(path, titles_of(claim), UNRUN) for claim in claimed])
    _set_up(job)
    report = Report()
    for claim in claimed[: selected[-1] + 1]:
        name = "::".join([path, *map(clean_title, titles_of(claim))])
        if claim.script:
            job.variables["npm_lifecycle_event"] = claim.script
        started = monotonic()
        completed = job.call(["sh", "-c", claim.text], monitor=CommandMonitor(name, job.timeouts))
        ending = f"`{claim.text}` ended with status {completed.status}."
        first = stopped_message(completed.hung[0].seconds) if completed.hung else ending
        explanation = (
            "\n".join([first, *job.last_lines(completed, SHOWN_LINES)]) if completed.status else ""
        )
        failed_before = [test.explanation for test in report.tests if test.outcome == FAILED]
        if explanation and failed_before:  # This step may lack what that one should have built.
            explanation += f"\nBefore that, {failed_before[0]}"
        outcome = FAILED if completed.status else PASSED
        report.tests.append(
            ReportedTest(path, titles_of(claim), outcome, explanation, monotonic() - started)
        )
    return report


def _is_selected(claimed: ShellClaim, path: str, job: Job) -> bool:
    """Return whether the job selects a claim, by its name or by its manifest."""
    names = {(path, ()), (path, tuple(map(clean_title, titles_of(claimed))))}
    return job.selected is None or not names.isdisjoint(job.selected)


def _set_up(job: Job) -> None:
    """Set the variables that npm, Maven or Gradle need, and run the entry's earlier steps."""
    tools: CommandTools = job.machine
    above = folder_and_parents(job.command.folder)
    programs = [job.project / folder / MODULES / ".bin" for folder in above]
    node = tools["node"]["programs"] if tools["node"] else []
    manifest = manifest_of(job.command.folder, job.read)
    config = manifest["config"] if isinstance(manifest.get("config"), dict) else {}
    fields = {key: manifest[key] for key in ("name", "version") if key in manifest}
    fields |= {f"config_{key}": value for key, value in config.items()}
    job.variables |= {f"npm_package_{key}": str(value) for key, value in fields.items()}
    job.variables |= {
        "PATH": path_with(*programs, *node, *tools["folders"]),
        **VARIABLES,
        "INIT_CWD": str(job.folder),
        "npm_config_update_notifier": "false",
    }
    stores = tools["stores"]
    if repository := stores.get(".m2/repository"):
        job.variables["MAVEN_OPTS"] = f"-Dmaven.repo.local={repository}"
    if caches := stores.get(".gradle/caches"):
        own = str(Path.home() / ".gradle")
        job.variables |= {"GRADLE_RO_DEP_CACHE": caches, "GRADLE_USER_HOME": own}
    job.run_earlier_steps()
