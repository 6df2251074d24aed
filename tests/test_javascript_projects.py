"""What projects in JavaScript need besides the contract of every runner."""

import json

import pytest
from project import Project
from toolchains import ran_once, require
from toolchains.javascript import JEST

from physics import Review, Workspace
from physics.core.trace import Ended
from physics.execution.working_copy import Content
from physics.runners import find_runner
from physics.runners.dependencies import ProjectEdit
from physics.runners.timeouts import Timeouts

TESTS = """import assert from "node:assert";
import { it } from "node:test";
import {
  half,
  twice,
} from "../sums.js";
import gone from "../gone.js";

it("halves", () => assert.equal(half(4), gone));
it("doubles", () => assert.equal(twice(4), 8));
"""
HALF, TWICE = "export const half = (n) => n / 2;\n", "export const twice = (n) => n * 2;\n"


@pytest.mark.slow
def test_only_the_test_of_a_deleted_function_is_a_delta_and_it_tells_the_cause(tmp_path):
    require("node")
    project = Project(tmp_path)
    project.write("package.json", '{"type": "module", "scripts": {"test": "node --test"}}')
    project.write("sums.js", HALF + TWICE)
    gone = project.write("gone.js", "export default 2;\n")
    project.write("test/sums.js", TESTS)
    project.commit()
    gone.unlink()
    project.write("sums.js", TWICE)
    lines = (line for line in TESTS.splitlines(True) if "half" not in line and "gone" not in line)
    project.write("test/sums.js", "".join(lines))
    (delta,) = Review("HEAD").run(tmp_path).deltas
    assert delta.test == "test/sums.js::halves"
    assert "test/sums.js:9" in delta.witness and "Cannot find module" in delta.witness
    assert "Node.js v" not in delta.witness


def test_a_lenient_file_of_typescript_keeps_its_lines_and_the_imports_that_still_work():
    tool = find_runner("jest")
    marked = tool.versions.make_lenient("test/sums.ts", TESTS.encode())
    files = {"test/sums.ts": marked, "sums.ts": b'export * from "./b"', "b.ts": TWICE.encode()}
    (text,) = tool.rewrite_lenient_files(
        {path: Content(data) for path, data in files.items()}
    ).values()
    assert text.startswith(b"// @ts-nocheck\n") and b"var half;" in text and b"var gone;" in text
    assert b'import { twice as twice } from "../sums.js"' in text
    assert text.decode().splitlines()[8:] == TESTS.splitlines()[8:]


def test_vitests_earlier_tests_are_put_back_into_todays_source():
    old = HALF + "if (import.meta.vitest) {\n  it('halves', () => expect(half(4)).toBe(2));\n}\n"
    broken = old.replace("n / 2", "n / 4")
    then, now = {"a.ts": old.encode()}, {"a.ts": broken.replace("toBe(2)", "toBe(1)").encode()}
    restored = find_runner("vitest").versions.restore(["a.ts::halves"], now, then.get, now.get)
    assert restored.files == {"a.ts": broken.encode()}


@pytest.mark.slow
def test_a_threshold_of_coverage_holds(tmp_path):
    require("jest")
    project = JEST.project(tmp_path)
    project.apply([("package.json", 'modules jest"', 'modules jest --coverage"')])
    project.write("jest.config.json", '{"coverageThreshold": {"global": {"functions": 100}}}')
    project.commit()
    assert ran_once(project, Timeouts({}, 60)).results.having("passed")
    project.apply([("src/prices.js", "", "export const untested = () => 1;\n")])
    with pytest.raises(Ended) as ended:
        ran_once(project, Timeouts({}, 60))
    assert "threshold" in ended.value.ending.detail


@pytest.mark.slow
def test_a_package_that_finds_the_project_by_its_own_place_finds_the_copy(tmp_path):
    require("node")
    project = Project(tmp_path)
    manifest = {"scripts": {"test": "node --test"}, "dependencies": {"rooted": "1"}}
    project.write("package.json", json.dumps(manifest))
    project.write(".gitignore", "node_modules\n")
    finding = 'module.exports = require(require("path").join(__dirname, "../..", "lib/price"))'
    project.write("node_modules/rooted/index.js", finding)
    project.write("lib/price.js", "module.exports = 900")
    test = 'require("node:test")("costs", () => require("assert").equal(require("rooted"), 900))'
    project.write("test/price.js", test)
    project.commit()
    assert Workspace.adopt(tmp_path).clicked.sha
    project.write("lib/price.js", "module.exports = 901")
    (delta,) = project.press().deltas
    assert "901" in delta.detail


@pytest.mark.parametrize(
    ("runner", "entry", "source", "test", "imports"),
    [
        ("jest", "jest", "routes/a.js", "b.test.js", 'import load from "%s"'),
        ("go", "go test ./...", "a/a.go", "b/b_test.go", 'import "%s"'),
    ],
)
def test_a_test_with_a_dependency_that_may_find_files_is_never_cached(
    runner, entry, source, test, imports
):
    def is_run(dependency):
        files = {source: b"new", test: (imports % dependency).encode()}
        edited = ProjectEdit(files, {source: b"old"}, {test}, {test}, entry)
        return test in find_runner(runner).dependency_analysis.changed_dependencies(edited).paths

    assert is_run("example.test/autoload") and not is_run("path")
