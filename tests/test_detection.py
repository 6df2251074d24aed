"""Which runners a project gets, and with what command. Nothing runs."""

import json

import pytest
from project import Project

from physics import Refusal
from physics.inputs.adoption import choose


def package(test, **scripts):
    return json.dumps({"name": "shop", "scripts": {"test": test, **scripts}})


def chosen(root, files, arguments=(), runners=()):
    for path, text in files.items():
        Project(root).write(path, text)
    return choose(root, arguments, None, runners)


@pytest.mark.parametrize(
    ("manifest", "entry"),
    [
        (package("eslint . && vitest run --coverage -u"), "vitest run"),
        (package("npm run -s unit -- --ci", unit="cross-env TZ=UTC jest src"), "TZ=UTC jest src"),
        (package("c8 node --test test/*.js"), "node --test 'test/*.js'"),
        (package("tsx --test a.ts"), "node --import tsx --test a.ts"),
        (package("node --test dist/test", pretest="tsc"), "tsc && node --test dist/test"),
        (package("tsc && jest --bail 1 --coverage false"), "jest"),
        (package("vitest --coverage.enabled a"), "vitest a"),
        (package("cd app && jest"), "cd app && jest"),
        (
            package("run-s t:*", **{"t:a": "jest a", "t:b": "jest b", "t:ui": "jest"}),
            "jest a ; jest b",
        ),
        (package("node --expose-gc node_modules/.bin/jest"), "NODE_OPTIONS=--expose-gc jest"),
        (package("npm test", **{"test:unit": "vitest"}), "vitest"),
        ('\ufeff{"scripts": {"test": "echo ok"}, "devDependencies": {"jest": "30"}}\r\n', "jest"),
    ],
)
def test_a_packages_script_gives_the_command(tmp_path, manifest, entry):
    assert chosen(tmp_path, {"package.json": manifest}).entry == entry


def test_beside_pytest_a_runner_that_is_not_installed_is_left_out_by_name(tmp_path):
    choice = chosen(tmp_path, {"test_a.py": "", "package.json": package("jest")})
    assert choice.entry == "pytest" and "Left out: jest" in choice.notes[0]


def test_each_language_module_and_package_has_its_command(tmp_path):
    files = {
        "test_a.py": "",
        "api/go.mod": "",
        "api/a_test.go": "",
        "api/testdata/go.mod": "",
        "tools/go.mod": "",
        "package.json": package("pnpm -r test"),
        "web/package.json": package("vitest"),
        "examples/package.json": package("jest"),
    }
    choice = chosen(tmp_path, files, [], ["pytest", "go", "vitest"])
    assert choice.carrier == "several"
    assert choice.entry == "pytest ; cd api && go test ./... ; cd web && vitest"
    (tmp_path / "test_a.py").rename(tmp_path / "a.py")
    assert chosen(tmp_path, {}).entry == "cd api && go test ./... ; cd web && vitest"
    (tmp_path / "a.py").rename(tmp_path / "test_a.py")
    assert chosen(tmp_path, {}, ["-k", "a"]).entry == "pytest -k a"
    assert chosen(tmp_path, {}, ["-race"], ["go"]).entry == "cd api && go test ./... -race"


def test_what_settings_run_before_the_tests_is_derive(tmp_path):
    settings = 'export default { setupFilesAfterEnv: ["<rootDir>/src/before"] }'
    files = {"package.json": package("jest"), "jest.config.js": settings, "src/before.ts": ""}
    assert "/src/before.ts" in chosen(tmp_path, files).project.derive


def test_a_script_in_python_does_not_make_a_project_pythons(tmp_path):
    files = {"go.mod": "", "a_test.go": "//go:embed *.txt", "a.txt": "", "b.md": "", "make.py": ""}
    choice = chosen(tmp_path, files)
    assert choice.carrier == "go"
    assert "/a.txt" in choice.project.body and "/b.md" not in choice.project.body


def test_a_link_among_what_is_read_in_place_opens_nothing(tmp_path):
    files = {
        "Cargo.toml": "",
        "src/lib.rs": "#[test]",
        ".gitignore": "vendor\n",
        ".cargo/config": "",
    }
    (tmp_path / "vendor").symlink_to(tmp_path.parent)
    assert chosen(tmp_path, files).reads == [".cargo/config"]


@pytest.mark.parametrize(
    ("arguments", "runners", "said"),
    [
        ([], ["vitset"], "vitest"),
        ([], ["go"], "no tests for go"),
        ([], ["jest"], "package.json cannot be read"),
        (["make", "check"], ["junit"], "needs a report and a command"),
        (["../out.xml", "make"], ["junit"], "not inside"),
        (["-x"], ["jest", "go"], "for one runner"),
    ],
)
def test_a_runner_that_cannot_be_used_is_refused(tmp_path, arguments, runners, said):
    with pytest.raises(Refusal) as refused:
        chosen(tmp_path, {"package.json": "{"}, arguments, runners)
    assert said in refused.value.cause + refused.value.hint
