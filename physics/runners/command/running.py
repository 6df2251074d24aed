"""In a worker: running each claimed command in one copy of the project, in order."""

import os
from pathlib import Path, PurePosixPath
from time import monotonic

from physics.core.test_results import FAILED, PASSED, UNRUN
from physics.runners.command.claims import manifest_for, script_for, titles_of, words_of
from physics.runners.command.steps import NPM_TEST, Claimed
from physics.runners.shared.finding import path_with
from physics.runners.shared.hangs import CommandWatch
from physics.runners.shared.javascript import MODULES
from physics.runners.shared.javascript.workspaces import fault_in, manifest_of
from physics.runners.shared.jobs import Job, Report, Reported
from physics.runners.shared.outline import clean
from physics.runners.timeouts import stopped

SHOWN_LINES = 40


def run_claims(job: Job) -> Report:
    """A step may use what an earlier one made, so all run up to the last that is wanted."""
    path, report = manifest_for(job.command, job.files), Report()
    is_a_package = words_of(job.command) == NPM_TEST and path in job.files
    if is_a_package and (fault := fault_in(path, job.read(path))):
        return Report([Reported(path, [" ".join(NPM_TEST)], FAILED, fault)])
    claimed = script_for(job.command, job.files, job.read).claimed
    wanted = [number for number, each in enumerate(claimed) if _is_wanted(each, path, job)]
    if job.only_lists or not wanted:
        return Report([Reported(path, titles_of(each), UNRUN) for each in claimed])
    _set_up(job)
    for each in claimed[: wanted[-1] + 1]:
        name = "::".join([path, *map(clean, titles_of(each))])
        job.variables |= {"npm_lifecycle_event": each.script} if each.script else {}
        started = monotonic()
        done = job.call(["sh", "-c", each.text], watch=CommandWatch(name, job.timeouts))
        ending = f"`{each.text}` ended with status {done.status}."
        first = stopped(done.hung[0].seconds) if done.hung else ending
        said = "\n".join([first, *job.last_lines(done, SHOWN_LINES)]) if done.status else ""
        outcome = FAILED if done.status else PASSED
        report.tests.append(Reported(path, titles_of(each), outcome, said, monotonic() - started))
    return report


def _is_wanted(claimed: Claimed, path: str, job: Job) -> bool:
    names = {(path, ()), (path, tuple(map(clean, titles_of(claimed))))}
    return job.wanted is None or not names.isdisjoint(job.wanted)


def _set_up(job: Job) -> None:
    """Give the commands what npm would, and the dependencies that their tool has downloaded."""
    above = PurePosixPath(job.command.folder, "_").parents
    programs = [job.project / folder / MODULES / ".bin" for folder in above]
    node = [os.path.dirname(job.machine["node"])] if "node" in job.machine else []
    manifest = manifest_of(job.command.folder, job.read)
    config = manifest["config"] if isinstance(manifest.get("config"), dict) else {}
    fields = {key: manifest[key] for key in ("name", "version") if key in manifest}
    fields |= {f"config_{key}": value for key, value in config.items()}
    job.variables |= {f"npm_package_{key}": str(value) for key, value in fields.items()}
    job.variables |= {
        "PATH": path_with(*programs, *node, *job.machine["folders"]),
        "CI": "true",
        "NO_COLOR": "1",
        "INIT_CWD": str(job.folder),
        "npm_config_update_notifier": "false",
    }
    stores = job.machine["stores"]
    if repository := stores.get(".m2/repository"):
        job.variables["MAVEN_OPTS"] = f"-Dmaven.repo.local={repository}"
    if caches := stores.get(".gradle/caches"):
        own = str(Path.home() / ".gradle")
        job.variables |= {"GRADLE_RO_DEP_CACHE": caches, "GRADLE_USER_HOME": own}
    job.prepare()
