"""The offered jobs set up what a project declares, on GitHub and on GitLab."""

import json
import os
import subprocess
import sys
from importlib.resources import files

import jsonschema
import pytest
import yaml
from project import PHYSICS, Project
from test_workflow import kill

from physics import Refusal, Review

GITLAB = ".gitlab-ci.yml"
TEST = "def test_a():\n    assert 1\n"
MIXED = {
    ".gitmodules": "",
    "api/.python-version": "3.10",
    "api/requirements.txt": "django",
    "api/manage.py": "import django",
    "api/test_a.py": TEST,
    "api/settings.py": "DATABASES = {'ENGINE': 'django.db.backends.postgresql',\n'USER': 'shop'}",
    "web/package.json": '{"scripts": {"test": "node --test"}, "engines": {"node": "^22"}}',
    "web/pnpm-lock.yaml": "lockfileVersion: '9.0'",
    "web/a.test.js": "import test from 'node:test'\ntest('a', () => {})",
    "tool/go.mod": "module a",
    "tool/a_test.go": "package a",
    "core/Cargo.toml": "[package]",
    "core/src/lib.rs": "#[test]\nfn a() {}",
}


def project_with(root, contents):
    project = Project(root)
    for path, text in contents.items():
        project.write(path, text)
    project.commit()
    return project


def offered(project, name, **options):
    (offer,) = Review.offers(name, path=project.root, **options)
    return offer


def adopted(root, python="", needs="{}"):
    own = json.dumps(
        {"body": ["*.py"], "derive": ["test_*"]} | ({"python": python} if python else {})
    )
    settings = f"carrier: pytest\nentry: pytest\nproject: {own}\nneeds: {needs}\n"
    contents = {"physics-workspace/bundle.yaml": settings, "test_a.py": TEST}
    return offered(project_with(root, contents), "github")


def follows(schema, text):
    data = (files("check_jsonschema") / f"builtin_schemas/vendor/{schema}.json").read_text()
    document = {"on" if key is True else key: value for key, value in yaml.safe_load(text).items()}
    return jsonschema.Draft7Validator(json.loads(data)).is_valid(document)


@pytest.mark.parametrize(
    ("lock", "strict"),
    [("package-lock.json", "npm ci"), ("yarn.lock", "--frozen-lockfile"), ("uv.lock", "--frozen")],
)
def test_a_workflow_relies_on_a_lock_file_only_if_git_tracks_it(tmp_path, lock, strict):
    contents = {"pyproject.toml": "[project]\nname = 'a'", "test_a.py": TEST}
    contents |= {name: MIXED[f"web/{name}"] for name in ("package.json", "a.test.js")}
    project = project_with(tmp_path, contents)
    project.write(lock, "")
    assert strict not in offered(project, "review").text
    project.commit()
    assert strict in offered(project, "review").text


def test_each_part_of_a_repository_gets_its_toolchain_its_packages_and_its_database(tmp_path):
    project = project_with(tmp_path, MIXED)
    text = offered(project, "review").text
    job = yaml.safe_load(text)["jobs"]["review"]
    checkout, *toolchains, rust, install, review = job["steps"]
    assert checkout["with"]["submodules"] == "recursive" and rust["run"] == "rustup default stable"
    assert [next(iter(step["with"].items())) for step in toolchains] == [
        ("python-version", "3.10"),
        ("python-version", "3.11"),
        ("node-version", "22"),
        ("go-version", "stable"),
    ]
    for lines in (
        "pushd ./api\npython3.10 -m venv .venv\n.venv/bin/python -m pip install -r requirements",
        "pnpm@10\npushd ./web\npnpm install --frozen-lockfile\npopd",
        "pushd ./tool\ngo mod download\npopd",
        "pushd ./core\ncargo fetch\npopd",
        "createuser -p 5432 --superuser shop",
    ):
        assert lines in install["run"]
    assert job["services"]["postgres-5432"]["ports"] == ["127.0.0.1:5432:5432"]
    assert job["env"]["PGHOST"] == "127.0.0.1" and "--env PGHOST" in review["run"]
    assert follows("github-workflows", text)

    text = offered(project, "gitlab").text
    for words in ("python@3.10", "node@22", "go@latest", "toolchain stable", "TCP:postgres-5432"):
        assert words in text
    assert follows("gitlab-ci", text) and not follows("gitlab-ci", text.replace("needs", "need"))


def test_a_plain_project_gets_no_more_and_the_same_again_once_it_has_the_workflow(tmp_path):
    project = project_with(tmp_path, {"test_a.py": TEST})
    for name in ("review", "gitlab"):
        text = offered(project, name, write=True).text
        assert not [word for word in ("postgres", "recursive", "node", "go-") if word in text]
        assert offered(project, name).present and offered(project, name).text == text


@pytest.mark.parametrize(
    ("python", "words"),
    [
        ("env/bin/python", "env/bin/python -m pip install pytest\n      - name"),
        ("", 'pip --python .venv/bin/python install "$PHYSICS"'),
        ("python3", 'echo "$PWD"/.venv/bin >> "$GITHUB_PATH"'),
        ("/opt/mine/bin/python", "CI has no /opt/mine/bin/python"),
    ],
)
def test_an_adopted_project_gets_the_interpreter_that_its_settings_name(tmp_path, python, words):
    offer = adopted(tmp_path, python)
    assert words in offer.text + offer.todo


def test_what_the_workflow_cannot_supply_is_named(tmp_path):
    offer = adopted(tmp_path, needs="{network: [5432, 6379], env: [DATABASE_URL], secrets: [KEY]}")
    job = yaml.safe_load(offer.text)["jobs"]["replay"]
    assert list(job["services"]) == ["postgres-5432"] and "127.0.0.1" in job["env"]["DATABASE_URL"]
    assert "port 6379." in offer.todo and "read: KEY." in offer.todo and "KEY" not in offer.text


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ({"test_a.py": TEST, "pyproject.toml": "[project"}, "pyproject.toml cannot be read"),
        ({"a\nb/go.mod": "", "a\nb/a_test.go": ""}, "control character"),
        ({"notes.txt": ""}, "has no tests"),
    ],
)
def test_a_project_that_cannot_be_read_is_told_why_and_can_still_leave(tmp_path, contents, cause):
    offer = offered(project_with(tmp_path, contents), "review", write=True)
    assert cause in offer.todo and "# Install here" in offer.text
    assert Review.leave(tmp_path).removed == [offer.path]


@pytest.mark.parametrize("name", ["review", "gitlab"])
def test_a_folders_name_stays_text(tmp_path, name):
    folder = "-a ${{ secrets.K }} $[[ inputs.x ]] $(touch ran) 'é\": #"
    project = project_with(tmp_path / "repo", {f"{folder}/go.mod": "", f"{folder}/a_test.go": ""})
    text = offered(project, name).text
    assert "${{ secrets" not in text and "$[[" not in text
    document = yaml.safe_load(text)
    if name == "review":
        script = document["jobs"]["review"]["steps"][-2]["run"]
    else:
        script = document["physics-review"]["script"][-2]
    stand_ins = 'pip() { :; }; git() { :; }; go() { pwd > "$SEEN"; }\n'
    variables = {"PATH": os.environ["PATH"], "PHYSICS": "x", "SEEN": tmp_path / "seen"}
    subprocess.run(["bash", "-ec", stand_ins + script], cwd=project.root, env=variables, check=True)
    assert (tmp_path / "seen").read_text() == f"{project.root / folder}\n"
    assert not list(tmp_path.rglob("ran"))
    (inner,) = Review.offers(name, path=project.root / folder, write=True)
    assert "${{ secrets" not in inner.text
    assert Review.leave(project.root / folder).removed == [inner.path]


OWN_JOBS = b"""\xef\xbb\xbfspec:\r
  inputs: {}\r
---\r
stages: [.pre, lint, ship]\r
lint:\r
  script: !reference [.a, script]  # ours\r
"""


@pytest.mark.parametrize("own", [OWN_JOBS, b"# Nothing yet\n", b"a:\n  script: |\n    x\n"])
def test_gitlabs_file_is_added_to_and_given_back_whole(tmp_path, own):
    project = project_with(tmp_path, {"test_a.py": TEST, GITLAB: own})
    offer = offered(project, "gitlab", write=True)
    data = (tmp_path / GITLAB).read_bytes()
    assert data.startswith(own) and (b"\r" in own) == (b"\n" not in data.replace(b"\r\n", b""))
    assert yaml.safe_load(offer.text)["physics-review"]["stage"] == (
        "lint" if own == OWN_JOBS else "test"
    )
    later = b"later:\n  script: y\n"
    project.write(GITLAB, data + later)
    project.commit()
    assert Review.leave(tmp_path).edited == [GITLAB]
    assert (tmp_path / GITLAB).read_bytes() == own + later


def test_edited_jobs_are_not_lost_unasked(tmp_path):
    project = project_with(tmp_path, {"test_a.py": TEST})
    project.write(GITLAB, offered(project, "gitlab").text.replace("needs: []", "tags: [ours]"))
    with pytest.raises(Refusal, match="not committed"):
        Review.leave(tmp_path)
    assert Review.leave(tmp_path, force=True).removed == [GITLAB]


@pytest.mark.parametrize("own", ["{a: {script: x}}", "a: [", "- a", "a: {script: x}\n...\n"])
def test_a_file_that_more_jobs_would_break_is_left_as_it_is(tmp_path, own):
    project = project_with(tmp_path, {"test_a.py": TEST, GITLAB: own})
    with pytest.raises(Refusal, match="cannot be added to"):
        offered(project, "gitlab", write=True)
    assert (tmp_path / GITLAB).read_text() == own


@pytest.mark.parametrize(
    ("own", "has_them"),
    [
        ("a: {script: x}", False),
        ("a: {except: {refs: [merge_requests]}}", False),
        (
            "a: {rules: [{if: '$CI_PIPELINE_SOURCE == \"merge_request_event\"', when: never}]}",
            False,
        ),
        ("workflow: {rules: [{if: '$CI_PIPELINE_SOURCE == \"merge_request_event\"'}]}", True),
        ("a: &a {rules: [{if: $CI_MERGE_REQUEST_IID}, *a]}", True),
        ("a: {only: [merge_requests]}", True),
    ],
)
def test_merge_request_pipelines_are_used_only_if_the_project_has_them(tmp_path, own, has_them):
    text = offered(project_with(tmp_path, {"test_a.py": TEST, GITLAB: own}), "gitlab").text
    assert ("merge_request_event" in text) == has_them


@pytest.mark.slow
@pytest.mark.long
def test_on_gitlab_only_the_digest_of_these_very_deaths_opens_the_gate(sorting):
    def job(name, allowed=""):
        script = "\n".join(["pip() { :; }", *yaml.safe_load(offer.text)[name]["script"]])
        variables = {
            "PATH": os.pathsep.join([os.path.dirname(PHYSICS), os.environ["PATH"]]),
            "PHYSICS": "physics",
            "CI_DEFAULT_BRANCH": "main",
            "PHYSICS_ALLOW_DEATHS": allowed,
        }
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, cwd=sorting.root, env=variables).returncode

    (offer,) = sorting.workspace.offer("gitlab")
    assert follows("gitlab-ci", offer.text)
    sorting.commit()
    sorting.git("remote", "add", "origin", ".")
    sorting.git("checkout", "-b", "change")
    assert job("physics-deaths") == 0
    digest = kill(sorting, "ascending")
    assert job("physics-replay") == 0
    assert job("physics-deaths") == job("physics-deaths", digest[:-1]) == 1
    assert job("physics-deaths", f"other {digest}") == 0
    sorting.body("return []")
    assert job("physics-replay", digest) == 1


@pytest.mark.slow
@pytest.mark.long
def test_the_benchmark_reports_a_failed_step_and_runs_none_after_it(tmp_path):
    version = ".".join(map(str, sys.version_info[:2]))
    project = project_with(tmp_path / "repo", {"test_a.py": TEST, ".python-version": version})
    options = ["--json", "--physics", tmp_path / "missing"]
    command = [sys.executable, "-m", "benchmarks.first_run.workflows", project.root, *options]
    top = os.path.dirname(os.path.dirname(__file__))
    done = subprocess.run(command, cwd=top, capture_output=True, text=True)
    run = json.loads(done.stdout)
    assert [step["outcome"] for step in run["steps"]] == [*["stood in"] * 2, "failed", "not run"]
    assert (done.returncode, run["outcome"], run["tests_passed"]) == (1, "failed", None)
    assert not project.git("status", "--porcelain").stdout
