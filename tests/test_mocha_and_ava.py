"""What Mocha and AVA need besides the contract of every runner."""

import json
import os
import subprocess

import pytest
from project import Project
from toolchains import MODULES, ran_once, require
from toolchains.javascript import AVA, MOCHA

from physics import Workspace
from physics.inputs.projects.suites import uncovered_commands
from physics.project.adoption.settings import choose_settings
from physics.runners import find_runner
from physics.runners.dependencies import ProjectEdit
from physics.runners.timeouts import Timeouts

ASSERT = 'const assert = require("assert");\n'


def takes_seconds(test):
    return pytest.mark.slow(pytest.mark.long(test))


def package(root, script, files, **more):
    require(script.split()[0])
    project = Project(root)
    project.write("package.json", json.dumps({"scripts": {"test": script}, **more}))
    project.write(".gitignore", "node_modules\n")
    (root / "node_modules").symlink_to(MODULES)
    for path, text in files.items():
        project.write(path, text)
    project.commit()
    return project


def outcomes_of(project):
    report = ran_once(project, Timeouts({}, 60))
    return {name: outcome for name, (outcome, _) in report.results.tests.items()}, report


@pytest.mark.slow
@pytest.mark.long
def test_mochas_hooks_retries_and_broken_files_cost_only_their_own_tests(tmp_path):
    files = {
        ".mocharc.yml": "bail: true\nretries: 3\nparallel: true\n",
        "test/a.js": 'describe("open", () => { it("lost", () => {}); throw Error("no load"); });',
        "test/b.js": """
            let tries = 0;
            it("retried", function () { this.retries(2); if (!tries++) throw Error("first"); });
            context("hooked", () => {
              before(() => { throw Error("no server"); });
              it("starved", () => {});
            });
            describe("plain", () => {
              specify("passes", () => { setInterval(() => {}, 1000); });
              it("ends twice", (done) => { done(); done(); });
            });
        """,
    }
    outcomes, report = outcomes_of(package(tmp_path, "mocha", files))
    assert outcomes == {
        "test/b.js::retried": "failed",
        "test/b.js::hooked::starved": "failed",
        "test/b.js::plain::passes": "passed",
        "test/b.js::plain::ends twice": "failed",
    }
    assert "no server" in report.explanations["test/b.js::hooked::starved"]
    assert report.results.errors == ["test/a.js"] and "no load" in report.explanations["test/a.js"]


@takes_seconds
@pytest.mark.parametrize("threads", [True, False], ids=["threads", "processes"])
def test_avas_hooks_and_crashes_cost_only_their_own_tests(tmp_path, threads):
    head = 'const test = require("ava");\n'
    files = {
        "test/a.js": head
        + """test.afterEach((t) => t.falsy(t.title.endsWith("dirty")));
        test("dirty", (t) => t.pass());
        test("fails", (t) => t.is(1, 2));
        test("clean", (t) => t.pass());
        test.todo("later");""",
        "test/b.js": head + 'test("rejects", (t) => { Promise.reject(Error("late")); t.pass(); });',
    }
    settings = {"failFast": True, "workerThreads": threads}
    outcomes, report = outcomes_of(package(tmp_path, "ava", files, ava=settings))
    assert outcomes == {
        "test/a.js::dirty": "failed",
        "test/a.js::fails": "failed",
        "test/a.js::clean": "passed",
        "test/a.js::later": "skipped",
        "test/b.js::rejects": "failed",
    }
    assert "late" in report.explanations["test/b.js"]


@takes_seconds
@pytest.mark.parametrize(
    ("glob", "files"),
    [("test/**/*.js", ["test/in/b.js"]), ("'test/**/*.js'", ["test/a.js", "test/in/b.js"])],
)
def test_a_glob_finds_the_files_that_it_does_in_the_script(tmp_path, glob, files):
    tests = dict.fromkeys(["test/a.js", "test/in/b.js"], 'it("runs", () => {});')
    outcomes, _ = outcomes_of(package(tmp_path, f"mocha {glob}", tests))
    assert sorted(outcomes) == [f"{path}::runs" for path in files]


@takes_seconds
def test_what_nyc_loads_for_mocha_is_loaded(tmp_path):
    files = {
        ".nycrc": '{"require": ["./setup.js"], "reporter": ["text"]}',
        "setup.js": "global.price = 900;",
        "test/a.js": ASSERT + 'it("costs", () => assert.equal(price, 900));',
    }
    project = package(tmp_path, "mocha", files)
    project.write("package.json", '{"scripts": {"test": "nyc mocha"}}')
    assert outcomes_of(project)[0] == {"test/a.js::costs": "passed"}


@takes_seconds
def test_a_mocha_test_that_follows_another_can_be_edited_and_is_still_kept(tmp_path):
    tests = (
        ASSERT
        + """const { add } = require("../cart.js");
        describe("a cart", () => {
          let cart;
          it("starts", () => assert.equal((cart = add([], 1)).length, 1));
          it("grows", () => assert.deepEqual(add(cart, 2), [1, 2]));
        });"""
    )
    source = "exports.add = (cart, item) => [...cart, item];"
    project = package(tmp_path, "mocha", {"cart.js": source, "test/cart.js": tests})
    assert Workspace.adopt(tmp_path).clicked.sha
    project.write("test/cart.js", tests.replace("add(cart, 2), [1, 2]", "add(cart, 2).length, 2"))
    assert project.click().sha
    project.write("cart.js", source.replace("...cart, item", "item, ...cart"))
    assert [(d.cites, d.kept) for d in project.press().deltas] == [
        ("test/cart.js::a cart::grows", True)
    ]


@takes_seconds
def test_a_test_that_a_hook_adds_is_a_claim_that_can_run_again(tmp_path):
    tests = """describe("rows", function () {
      before(() => this.addTest(new (require("mocha").Test)("added", require("../check.js"))));
      it("loads", () => {});
    });"""
    project = package(
        tmp_path, "mocha", {"test/a.js": tests, "check.js": "module.exports = () => {};"}
    )
    assert "test/a.js::rows::added" in Workspace.adopt(tmp_path).clicked.pressed.tests.joined
    project.write("check.js", 'module.exports = () => { throw Error("wrong row"); };')
    (delta,) = project.press().deltas
    assert delta.cites == "test/a.js::rows::added" and "wrong row" in delta.detail


@takes_seconds
@pytest.mark.parametrize("tool", ["mocha", "ava"])
def test_a_test_that_is_left_out_does_not_run(tmp_path, tool):
    tests = """
        test("exits", () => process.exit(3));
        test("stays", (t) => (t.pass ? t.pass() : t()));
    """
    head = 'const test = require("ava");' if tool == "ava" else "const test = it;"
    project = package(tmp_path, tool, {"test/a.js": head + tests})
    assert project.run("adopt").returncode == 2
    adopted = project.json("adopt", "--leave-out", "test/a.js::exits")
    assert adopted["tests"]["joined"] == 1


@takes_seconds
def test_a_regenerated_snapshot_of_avas_leaves_the_earlier_one_running(tmp_path):
    def regenerate():
        subprocess.run(
            [*AVA.command, "--", "-u"],
            cwd=tmp_path,
            capture_output=True,
            check=True,
            env={**os.environ, "CI": "false"},
        )

    require("ava")
    project, test = AVA.project(tmp_path), AVA.passing[0]
    project.apply([("test/prices.test.js", "is(total(999, 10), 900)", "snapshot(total(999, 10))")])
    regenerate()
    assert Workspace.adopt(tmp_path).clicked.sha
    project.apply("broken")
    regenerate()
    assert [(delta.cites, delta.kept) for delta in project.press().deltas] == [(test, True)]


@takes_seconds
def test_a_script_that_is_one_claim_stays_one_and_can_get_mochas_claims_beside_it(tmp_path):
    require("mocha")
    project, name = MOCHA.project(tmp_path), "package.json::npm test"
    project.commit()
    project.json("adopt", "--runner", "command")
    settings = tmp_path / "physics-workspace/bundle.yaml"
    assert 'entry: "command npm test"' in settings.read_text()
    assert "leave_out: []" in settings.read_text()
    assert project.press(cache=False).tests.passed == (name,)
    text = settings.read_text().replace("carrier: command", "carrier: several")
    settings.write_text(
        text.replace("command npm test", "command npm test ; mocha 'test/*.test.js'")
    )
    clicked = project.click(kill=dict.fromkeys(["setting:carrier", "setting:entry"], "More claims"))
    assert clicked.sha and len(clicked.deaths) == 2
    assert sorted(clicked.pressed.tests.passed) == sorted([name, *MOCHA.passing])
    cited = {delta.cites for delta in project.apply("broken").press().deltas}
    assert cited == {name, MOCHA.passing[0]}


@pytest.mark.parametrize(
    ("known", "new"),
    [
        ("command npm test", []),
        ("junit out.xml npm test", []),
        ("command --other-steps npm test", ["mocha", "ava"]),
        ("cd web && command npm test", ["mocha", "ava", "command --other-steps npm test"]),
    ],
)
def test_a_command_that_runs_the_whole_script_gets_no_new_suite_beside_it(known, new):
    assert uncovered_commands(["mocha", "ava", "command --other-steps npm test"], [known]) == new


def test_a_package_with_no_script_is_found_by_its_dependency_and_its_tests(tmp_path):
    project = Project(tmp_path)
    for tool, test in (("ava", "test.js"), ("mocha", "test/a.js")):
        project.write(f"{tool}/package.json", json.dumps({"devDependencies": {tool: "*"}}))
        project.write(f"{tool}/{test}", "")
    project.write("idle/package.json", '{"devDependencies": {"mocha": "*"}}')
    assert choose_settings(tmp_path, (), None).entry == "cd ava && ava ; cd mocha && mocha"


@pytest.mark.parametrize(
    ("imported", "entry"), [("../../", "npm run build && mocha"), ("../../src/a", "mocha")]
)
def test_a_test_that_loads_its_own_package_gets_the_build_that_makes_it(tmp_path, imported, entry):
    manifest = {"main": "dist/a.js", "scripts": {"test": "mocha", "build": "tsc"}}
    project = Project(tmp_path)
    project.write("package.json", json.dumps(manifest))
    project.write("test/unit/a.js", f'require("{imported}");')
    assert choose_settings(tmp_path, (), None).entry == entry


def test_what_mochas_settings_load_is_a_helper_unless_it_is_source(tmp_path):
    project = Project(tmp_path)
    project.write("package.json", '{"scripts": {"test": "mocha"}}')
    project.write(".mocharc.json", '{"require": ["./tools/setup", "./index.js"]}')
    for path in ("tools/setup.js", "index.js"):
        project.write(path, "")
    derive = choose_settings(tmp_path, (), None).project.derive
    assert "/tools/setup.js" in derive and "/index.js" not in derive


@pytest.mark.parametrize(
    ("loader", "affects_all"),
    [
        ('const a = require("../a.js");', False),
        ('global.a = require("../a.js");', True),
        ('const a = require("../a.js");\nbeforeEach(a.reset);', True),
    ],
)
def test_no_mocha_test_is_cached_if_a_change_reaches_a_global_or_a_root_hook(loader, affects_all):
    files = {"a.js": b"new", "test/one.js": loader.encode(), "test/two.js": b""}
    tests = {"test/one.js", "test/two.js"}
    edited = ProjectEdit(files, {"a.js": b"old"}, tests, tests, "mocha")
    changed = find_runner("mocha").dependency_analysis.changed_dependencies(edited)
    assert changed is None if affects_all else changed.paths == {"a.js", "test/one.js"}


@pytest.mark.slow
@pytest.mark.long
def test_no_hidden_folder_leads_to_the_copy_and_it_leaves_with_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    (root := tmp_path / "served").mkdir()
    test = ASSERT + 'it("is visible", () => assert(!__dirname.includes("/."), __dirname));'
    project = package(root, "mocha", {"test/a.js": test})
    project.run("adopt")
    assert project.json("status")["claims"] == ["test/a.js::is visible"]
    (link,) = tmp_path.glob(".cache/physics/*.copies")
    copies = link.resolve()
    assert list(copies.rglob("a.js"))
    project.run("leave", "--force")
    assert not copies.exists() and not list(tmp_path.glob(".cache/physics/*"))


@pytest.mark.slow
@pytest.mark.long
def test_a_link_among_the_tests_is_part_of_the_test_that_names_it(tmp_path):
    test = ASSERT + 'it("reads", () => assert(require("./data/chosen.json").size > 0));'
    files = {"test/a.js": test, "test/data/one.json": '{"size": 1}', "test/data/two.json": "{}"}
    project = package(tmp_path, "mocha", files)

    def identity_with(target):
        (link := tmp_path / "test/data/chosen.json").unlink(missing_ok=True)
        link.symlink_to(target)
        project.commit()
        return ran_once(project, Timeouts({}, 60)).results.tests["test/a.js::reads"]

    first, second = identity_with("one.json"), identity_with("two.json")
    assert (first[0], second[0]) == ("passed", "failed") and first[1] != second[1]


@pytest.mark.slow
def test_tests_may_use_colours_and_their_failures_have_none(tmp_path):
    test = """
        it("is free", () => assert.equal(process.env.NO_COLOR, undefined));
        it("fails", () => assert.fail("\\x1b[31mred\\x1b[39m alert"));
    """
    outcomes, report = outcomes_of(package(tmp_path, "mocha", {"test/a.js": ASSERT + test}))
    assert outcomes == {"test/a.js::is free": "passed", "test/a.js::fails": "failed"}
    assert "red alert" in report.explanations["test/a.js::fails"]
