"""A suite that no runner knows, and the other steps of a test script, are claims too."""

import json

import pytest
from project import Project
from toolchains import ran_once, require

from physics import Refusal, Workspace
from physics.runners.timeouts import STOPPED, Timeouts

TEST = 'require("assert").equal(require("../price.js"), 900);\n'


def package(root, script, **more):
    require("node")
    project = Project(root)
    project.write("package.json", json.dumps({"scripts": {"test": script}, **more}))
    project.write("price.js", "module.exports = 900;\n")
    project.write("test/run.js", TEST)
    project.commit()
    return project


def cited(project):
    return [(delta.cites, delta.kept) for delta in project.press().deltas]


@pytest.mark.slow
def test_a_script_is_a_claim_that_outlives_an_edit_of_its_tests_or_its_text(tmp_path):
    project, name = package(tmp_path, "node test/run.js"), "package.json::npm test"
    assert Workspace.adopt(tmp_path).clicked.pressed.tests.joined == [name]
    project.write("test/run.js", TEST + "require('assert').ok(true);\n")
    assert cited(project) == []
    project.write("price.js", "module.exports = 901;\n")
    project.write("test/run.js", "")
    assert cited(project) == [(name, True)]
    project.write("test/run.js", TEST)
    project.write("package.json", '{"scripts": {"test": "node test/run.js || true"}}')
    assert cited(project) == [(name, True)]


@pytest.mark.slow
def test_the_steps_beside_a_known_runner_are_claims(tmp_path):
    project = package(tmp_path, "npm run lint && node --test test/ && sh check.sh")
    scripts = json.loads((tmp_path / "package.json").read_text())["scripts"]
    scripts["lint"] = "! grep var price.js"
    project.write("package.json", manifest := json.dumps({"scripts": scripts}))
    project.write("check.sh", "grep 9 data/rates.txt")
    project.write("data/rates.txt", "9")
    project.write("test/run.js", f'require("node:test")("costs", () => {{ {TEST} }});')
    project.commit()
    assert len(Workspace.adopt(tmp_path).clicked.pressed.tests.joined) == 3
    project.write("price.js", "var price = 900;\nmodule.exports = price;\n")
    project.write("data/rates.txt", "8")
    assert sorted(cited(project)) == [
        ("package.json::check::! grep var price.js", False),
        ("package.json::sh check.sh", False),
    ]
    project.git("checkout", "--", ".")
    project.write("package.json", manifest[:-1])
    assert "package.json cannot be read" in project.press().deltas[0].detail


def test_a_missing_package_is_refused_with_the_step_that_installs_it(tmp_path):
    package(tmp_path, "no-such-tool", devDependencies={"no-such-tool": "1"})
    with pytest.raises(Refusal, match="`no-such-tool` is not installed") as refused:
        Workspace.adopt(tmp_path)
    assert "npm install" in refused.value.hint


def test_a_makefiles_target_is_a_claim_and_is_stopped_if_it_hangs(tmp_path):
    require("make")
    project, name = Project(tmp_path), "Makefile::make test"
    project.write("Makefile", b"test:\n\tsh run.sh\n")
    project.write("run.sh", "true")
    project.commit()
    ran = ran_once(project, Timeouts({}, 60))
    assert ran.results.having("passed") == [name] == list(ran.seconds)
    project.write("run.sh", "sleep 100")
    assert ran_once(project, Timeouts({name: 0.5}, 60)).explanations[name].startswith(STOPPED)
