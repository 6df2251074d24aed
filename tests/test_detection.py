"""Which runners a project gets, and with what command. Nothing runs."""

import json

import pytest
from project import Project

from physics import Refusal
from physics.project.adoption.settings import choose_settings


def package(test, **scripts):
    return json.dumps({"name": "shop", "scripts": {"test": test, **scripts}})


def chosen(root, files, arguments=(), runners=()):
    for path, text in files.items():
        Project(root).write(path, text)
    return choose_settings(root, arguments, None, runners)


@pytest.mark.parametrize(
    ("manifest", "entry"),
    [
        (package("eslint . && vitest run --coverage -u"), "command npm test ; vitest run"),
        (package("npm run -s unit -- --ci", unit="cross-env TZ=UTC jest src"), "TZ=UTC jest src"),
        (package("c8 node --test test/*.js"), "node --test 'test/*.js'"),
        (package("tsx --test a.ts"), "node --import tsx --test a.ts"),
        (
            package("node --test dist/test", pretest="tsc"),
            "command npm test ; tsc && node --test dist/test",
        ),
        (
            package("npm run build && node --test dist/test", build="node make.mjs"),
            "command npm test ; node make.mjs && node --test dist/test",
        ),
        (package("tsc && jest --bail 1 --coverage false"), "command npm test ; jest"),
        (package("vitest --coverage.enabled a"), "vitest a"),
        (package("cd app && jest"), "cd app && jest"),
        (
            package("run-s t:*", **{"t:a": "jest a", "t:ui": "jest b", "t:a:watch": "jest"}),
            "jest a ; jest b",
        ),
        (
            package('pnpm run "/^t:.*/"', **{"t:lint": "eslint .", "t:spec": "vitest run"}),
            "command npm test ; vitest run",
        ),
        (package("run-s t:**", **{"t:a": "jest a", "t:a:b": "jest b"}), "jest a ; jest b"),
        (
            package("run-s t:*", **{"t:node": "mocha", "t:browser": "karma start"}),
            "command --other-steps npm test ; mocha",
        ),
        (package("run-s t:a u:*", **{"t:a": "jest a"}), "command npm test"),
        (package("run-s 't:{a,b}'", **{"t:a": "jest a", "t:b": "jest b"}), "command npm test"),
        (
            package("node --test dist/test", pretest="node make.js > dist/a.js"),
            "command npm test ; sh -c 'node make.js > dist/a.js' && node --test dist/test",
        ),
        (package("node --expose-gc node_modules/.bin/jest"), "NODE_OPTIONS=--expose-gc jest"),
        (package("npm test", **{"test:unit": "vitest"}), "vitest"),
        (package("jest 2>&1 > log"), "jest"),
        (package("jest", posttest="tsd"), "command npm test ; jest"),
        (package("c8 --100 node --test"), "command npm test ; node --test"),
        (package("npm ci && jest && codecov -f a"), "jest"),
        (package("tap"), "command npm test"),
        (package("nyc --reporter text mocha -R dot -b test/"), "mocha test/"),
        (package("nyc --all cross-env TZ=UTC _mocha", **{"test:x": "mocha x"}), "TZ=UTC mocha"),
        (package("nyc npm run unit", unit="mocha --recursive"), "mocha --recursive"),
        (package("cross-env A=1 npm run unit", unit="mocha"), "A=1 mocha"),
        (package("istanbul cover _mocha --report lcovonly -- a.js"), "mocha a.js"),
        (
            package("node --import tsx node_modules/mocha/bin/mocha.js a.ts"),
            "'NODE_OPTIONS=--import tsx' mocha a.ts",
        ),
        (package("c8 ava --tap -u"), "ava"),
        (package("xo && ava && tsd"), "ava ; command --other-steps npm test"),
        (package("c8 --100 ava"), "ava ; command --other-steps npm test"),
        (package("nyc mocha && nyc check-coverage"), "command --other-steps npm test ; mocha"),
        (package("tsc && mocha"), "command --other-steps npm test ; tsc && mocha"),
        (
            package("tsc && mocha --import=tsx"),
            "command --other-steps npm test ; mocha --import=tsx",
        ),
        (
            package("mocha", pretest="rimraf out && eslint . && node gen.js > a.js"),
            "command --other-steps npm test ; sh -c 'node gen.js > a.js' && mocha",
        ),
        (package("mocha", pretest="standard | snazzy"), "command --other-steps npm test ; mocha"),
        (package("mocha dist/test", build="tsc"), "npm run build && mocha dist/test"),
        (
            package("run-p build:* && mocha", **{"build:browser": "node bundle.js"}),
            "command --other-steps npm test ; node bundle.js && mocha",
        ),
        (
            package(
                "mocha",
                pretest="npm run build && npm run lint",
                build="node bundle.js && npm run shrink",
                shrink="uglifyjs a.js",
                lint="node style.js",
            ),
            "command --other-steps npm test ; node bundle.js && uglifyjs a.js && mocha",
        ),
        (package("mocha test", build="tsc"), "mocha test"),
        (package("mocha $(cat list)"), "command npm test"),
        (package("find test | xargs mocha"), "command npm test"),
        (package("nyc node run.js mocha"), "command npm test"),
        (package("node run.js", **{"test:one": "mocha a.js"}), "command npm test"),
        ("{", "command npm test"),
        ('\ufeff{"scripts": {"test": "echo ok"}, "devDependencies": {"jest": "30"}}\r\n', "jest"),
    ],
)
def test_a_packages_script_gives_the_command(tmp_path, manifest, entry):
    assert chosen(tmp_path, {"package.json": manifest}).entry == entry


def test_beside_pytest_a_runner_that_is_not_installed_is_still_chosen(tmp_path):
    choice = chosen(tmp_path, {"test_a.py": "", "package.json": package("jest")})
    assert choice.entry == "pytest ; jest"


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


@pytest.mark.parametrize(
    ("files", "entry"),
    [
        (
            {
                "package.json": json.dumps(
                    {"workspaces": ["p/*", "examples/*"], "scripts": {"test": "npm test -ws"}}
                ),
                "p/a/package.json": package("uvu"),
                "p/b/package.json": package("jest"),
                "p/c/package.json": package('echo "Error: no test specified" && exit 1'),
                "examples/d/package.json": package("tap"),
                "test/fixtures/package.json": package("mocha"),
            },
            "cd p/a && command npm test ; cd examples/d && command npm test ; cd p/b && jest",
        ),
        ({"package.json": package("jest"), "a/package.json": package("jest")}, "jest"),
        (
            {"package.json": package("jest src"), "a/package.json": package("jest")},
            "jest src ; cd a && jest",
        ),
        (
            {
                **{f"{p}/package.json": '{"devDependencies": {"jest": "30"}}' for p in "abc"},
                **{f"{p}/x.test.js": "" for p in "ab"},
            },
            "cd a && jest ; cd b && jest",
        ),
        (
            {
                "Cargo.toml": '[workspace]\nmembers = ["in"]\nexclude = ["out", "fuzz"]',
                **{f"{crate}/Cargo.toml": "" for crate in ("in", "out", "fuzz")},
                **{f"{crate}/src/lib.rs": "#[test]" for crate in ("in", "out")},
            },
            "cargo test --workspace ; cd out && cargo test",
        ),
        (
            {
                **{f"{m}{name}": "" for m in ("", "tests/") for name in ("go.mod", "a_test.go")},
                "Makefile": "test:\n\t./run",
            },
            "go test ./... ; cd tests && go test ./...",
        ),
        (
            {"Makefile": "all:\ncheck: all", "lib/Makefile": "test:", "docs/Makefile": "test:"},
            "command make check",
        ),
        (
            {"c/CMakeLists.txt": "enable_testing()", "j/pom.xml": "", "j/src/test/A.java": ""},
            "cd c && command ctest ; cd j && command mvn --offline test",
        ),
    ],
)
def test_every_suite_is_found_once(tmp_path, files, entry):
    assert chosen(tmp_path, files).entry == entry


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
    ("arguments", "runners", "message"),
    [
        ([], ["vitset"], "vitest"),
        ([], ["go"], "no tests for go"),
        ([], ["jest"], "package.json cannot be read"),
        (["make", "check"], ["junit"], "needs a report and a command"),
        (["../out.xml", "make"], ["junit"], "not inside"),
        (["-x"], ["jest", "go"], "for one runner"),
    ],
)
def test_a_runner_that_cannot_be_used_is_refused(tmp_path, arguments, runners, message):
    with pytest.raises(Refusal) as refused:
        chosen(tmp_path, {"package.json": "{"}, arguments, runners)
    assert message in refused.value.cause + refused.value.hint
