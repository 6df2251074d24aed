"""The offered workflow's own shell, run on answers such as GitHub gives."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from project import ASCENDING, DEDUPLICATING, PHYSICS, SAME_ITEMS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("jq"), reason="it needs jq, which GitHub's runners have"),
]

GH = """\
#!/bin/sh
for word; do case $word in number=*) exec cat "$RUNNER_TEMP/pull-${word#*=}.json";; esac; done
"""
PIP = '#!/bin/sh\n[ "$2" != -r ] || { cat "$3" >&2; exit 1; }\n'


@pytest.fixture
def repository(sorting):
    for name, script in {"gh": GH, "pip": PIP}.items():
        sorting.write(f"../bin/{name}", script).chmod(0o755)
    sorting.commit()
    sorting.git("update-ref", "refs/remotes/origin/main", "HEAD")
    return sorting


def job(project, name, *, queued=None, maintainers="first-owner Owner"):
    """Run a job's scripts until one fails, for pull request 1 or a branch of the queue."""
    (offer,) = project.workspace.offer("github")
    environment = {
        "PATH": f"{project.root.parent}/bin:{Path(PHYSICS).parent}:{os.environ['PATH']}",
        "PHYSICS": "physics",
        "WORKSPACE": ".",
        "MAINTAINERS": maintainers,
        "NUMBER": "" if queued else "1",
        "GITHUB_EVENT_NAME": "merge_group" if queued else "pull_request",
        "GITHUB_BASE_REF": "" if queued else "main",
        "GITHUB_REF_NAME": queued or "1/merge",
        "GITHUB_STEP_SUMMARY": project.write("../summary.md", ""),
        "RUNNER_TEMP": project.root.parent,
    }
    if queued:
        project.git("checkout", "--detach", f"origin/{queued}")
    for step in yaml.safe_load(offer.text)["jobs"][name]["steps"]:
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step.get("run", "")],
            cwd=project.root,
            env=step.get("env", {}) | environment,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            break
    return result


def gate(project, **options):
    return job(project, "deaths", **options).returncode


def answer(project, *reviews, comments=(), number=1, author="agent"):
    pull = {
        "author": author and {"login": author},
        "latestOpinionatedReviews": {"nodes": reviews},
        "comments": {"nodes": comments},
    }
    data = {"data": {"repository": {"pullRequest": pull}}}
    project.write(f"../pull-{number}.json", json.dumps(data))


def message(body, state="APPROVED", login="owner", kind="User", edited=None):
    author = {"__typename": kind, "login": login}
    return {"state": state, "body": body, "lastEditedAt": edited, "author": author}


def kill(project, claim):
    project.claims(SAME_ITEMS if claim == "ascending" else ASCENDING)
    assert project.click(kill={claim: "It is too strict."}).sha
    project.commit()
    return project.workspace.check(since="refs/remotes/origin/main").deaths_digest


def from_others(body):
    return [
        message(body, login="agent"),
        message(body, login="own"),
        message(body, kind="Bot"),
        message(body, edited="2026-01-02T00:00:00Z"),
        {**message(body), "author": None},
    ]


def test_only_a_maintainers_approval_of_these_very_deaths_opens_the_gate(repository):
    answer(repository)
    assert gate(repository) == 0
    digest = kill(repository, "ascending")
    repository.git("tag", "origin/main")  # git prefers it to the branch of that short name
    not_enough = [
        message("Looks good"),
        message(digest, state="CHANGES_REQUESTED"),
        message(digest, state="DISMISSED"),
        *from_others(digest),
    ]
    answer(repository, *not_enough, author=None)
    assert gate(repository) == 1
    summary = (repository.root.parent / "summary.md").read_text()
    assert summary.count(f"Their digest: `{digest}`") == 1 and "To accept" in summary
    answer(repository, *not_enough, message(f"Yes: `{digest}`.\r\n"))
    assert gate(repository) == 0

    kill(repository, "same-items")
    assert gate(repository) == 1
    repository.git("update-ref", "-d", "refs/remotes/origin/main")
    assert gate(repository) == job(repository, "replay").returncode == 2


def test_a_sole_maintainer_accepts_the_deaths_of_their_own_pull_request_by_a_comment(repository):
    words = f"Accept deaths {kill(repository, 'ascending')}"
    not_enough = [
        *from_others(words),
        *map(message, [f"I do not {words}", f"> {words}\n\nNo.", words[:-1], "accept deaths"]),
    ]
    answer(repository, comments=not_enough, author="owner")
    assert gate(repository, maintainers="Owner") == 1
    answer(repository, comments=[*not_enough, message(f"{words}\r\nIt was wrong.")], author="owner")
    assert gate(repository, maintainers="Owner") == 0
    assert gate(repository, maintainers="Owner second") == 1
    answer(repository, comments=[message(words, login="agent")], author="agent")
    assert gate(repository, maintainers="Owner") == 1


def enqueue(project, number, onto):
    parent = project.git("rev-parse", f"origin/{onto}").stdout.strip()
    project.git("checkout", "--detach", parent)
    project.git("merge", "--squash", "-X", "theirs", f"pull-{number}")
    project.commit()
    entry = f"gh-readonly-queue/main/pr-{number}-{parent}"
    project.git("update-ref", f"refs/remotes/origin/{entry}", "HEAD")
    return entry


def test_a_queue_passes_only_if_each_pull_request_in_it_had_its_deaths_accepted(repository):
    digests = {}
    for number, claim in enumerate(["ascending", "same-items"], 1):
        repository.git("checkout", "-b", f"pull-{number}", "origin/main")
        digests[number] = kill(repository, claim)
        answer(repository, message(digests[number]), number=number)
    first = enqueue(repository, 1, "main")
    second = enqueue(repository, 2, first)
    assert gate(repository, queued=first) == gate(repository, queued=second) == 0
    for number in digests:
        answer(repository, number=number)
        assert gate(repository, queued=second) == 1
        assert digests[number] in (repository.root.parent / "summary.md").read_text()
        answer(repository, message(digests[number]), number=number)

    repository.git("update-ref", "-d", f"refs/remotes/origin/{first}")
    assert "Queue this one again" in job(repository, "deaths", queued=second).stderr
    repository.git("update-ref", "refs/remotes/origin/main", second.rpartition("-")[2])
    assert gate(repository, queued=second) == 0
    (repository.root.parent / "pull-2.json").unlink()
    assert gate(repository, queued=second) == 1


def test_a_queue_is_replayed_against_the_branch_that_it_merges_into(repository):
    repository.git("checkout", "-b", "pull-1")
    kill(repository, "ascending")
    first = enqueue(repository, 1, "main")
    assert job(repository, "replay", queued=first).returncode == 0
    repository.git("checkout", "-b", "pull-2")
    repository.body(DEDUPLICATING)
    repository.commit()
    assert job(repository, "replay", queued=enqueue(repository, 2, first)).returncode == 1
    repository.git("checkout", "-b", "pull-3", "origin/main")
    repository.git("rm", "-rq", "ledger", "scenarios", "stores")
    repository.commit()
    assert "is missing" in job(repository, "replay", queued=enqueue(repository, 3, "main")).stdout


def test_the_runner_obeys_nothing_that_pip_prints(repository):
    repository.write("requirements.txt", "##[error]x\n")
    result = job(repository, "replay")
    _, stop, printed, resume = result.stdout.splitlines()
    assert resume == f"::{stop.removeprefix('::stop-commands::')}::" and len(resume) > 32
    assert (result.returncode, printed, result.stderr) == (1, "##[error]x", "")
