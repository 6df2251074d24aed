"""Which test files a change affects where a tool records no dependencies, and Python's hooks."""

import pytest

from physics.runners import find_runner
from physics.runners.dependencies import ProjectEdit
from physics.runners.pytest.inprocess.entry_hooks import ENTERED, with_entry_hooks

EVERYTHING = None

JS = {
    "package.json": '{"name": "shop", "main": "src/index.js"}',
    "src/index.js": 'export * from "./prices.js";',
    "src/prices.js": 'import { round } from "./maths";',
    "src/maths.js": "",
    "src/words.js": "",
    "src/rates.json": "{}",
    "test/prices.test.js": 'import { total } from "../src/prices.js";',
    "test/package.test.js": 'import { total } from "shop";',
    "test/words.test.js": 'import { label } from "@/words";',
    "test/__snapshots__/words.test.js.snap": "",
}
GO = {
    "go.mod": "module example.test/shop/v2\n",
    "shop.go": 'import "example.test/shop/v2/prices"',
    "shop_test.go": "",
    "prices/prices.go": "",
    "prices/prices_test.go": "",
    "prices/rates.csv": "",
    "words/words.go": "",
    "words/words_test.go": "",
    "cli/cli_test.go": 'import shop "example.test/shop/v2"',
}
RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["prices", "shop", "words"]\n',
    "prices/Cargo.toml": '[package]\nname = "prices"\n',
    "prices/src/lib.rs": "#[test]",
    "shop/Cargo.toml": '[package]\nname = "shop"\n[dependencies]\nprices.workspace = true\n',
    "shop/src/lib.rs": "#[test]",
    "words/Cargo.toml": '[package]\nname = "words"\n',
    "words/src/lib.rs": "#[test]",
    "words/tests/labels.rs": "#[test]",
}


def affected_tests(entry, files, changed):
    """Return the test files that a change to one file affects, or None if it may affect all."""
    tests = {
        p for p, text in files.items() if p.endswith((".test.js", "_test.go")) or "#[test" in text
    }
    contents = {path: text.encode() for path, text in files.items()}
    derive = {path for path in files if "test" in path}
    edited = ProjectEdit(contents, {changed: b"// as it was"}, derive, tests, entry)
    runner = find_runner("several" if ";" in entry else entry.split()[0])
    changes = runner.dependency_analysis.changed_dependencies(edited)
    return changes and " ".join(sorted(changes.paths & tests))


@pytest.mark.parametrize(
    "changed, more, tests",
    [
        ("src/maths.js", {}, "package prices"),
        ("src/words.js", {}, "package words"),
        ("test/words.test.js", {}, "words"),
        ("test/__snapshots__/words.test.js.snap", {}, "words"),
        ("src/words.js", {"test/a.test.js": 'import fs from "node:fs";'}, "a package words"),
        ("src/words.js", {"test/a.test.js": "await import(name);"}, "a package words"),
        ("src/words.js", {"test/a.test.js": 'import x from "..";'}, "a package words"),
        ("src/words.js", {"test/a.test.js": 'import x from "../src";'}, "a package words"),
        ("src/words.js", {"vitest.config.js": 'setupFiles: ["src/words.js"]'}, EVERYTHING),
        ("src/words.js", {"tsconfig.json": '"paths": {"w": ["src/words"]}'}, EVERYTHING),
        ("src/rates.json", {}, EVERYTHING),
    ],
)
def test_a_javascript_change_affects_the_tests_that_may_import_it(changed, more, tests):
    names = tests and " ".join(f"test/{name}.test.js" for name in tests.split())
    assert affected_tests("vitest run", JS | more, changed) == names


def test_a_build_may_give_any_file_any_name():
    assert affected_tests("node", JS, "src/words.js")
    built = ProjectEdit({"a.js": b""}, {"a.js": b"1"}, (), (), "tsc && node --test dist")
    assert not find_runner("node").dependency_analysis.changed_dependencies(built)


@pytest.mark.parametrize(
    "changed, more, tests",
    [
        ("prices/prices.go", {}, "cli/cli_test.go prices/prices_test.go shop_test.go"),
        ("prices/prices_test.go", {}, "prices/prices_test.go"),
        ("words/words.go", {}, "words/words_test.go"),
        ("words/words.go", {"a/a_test.go": 'import "os/exec"'}, "a/a_test.go words/words_test.go"),
        ("prices/rates.csv", {}, EVERYTHING),
        ("go.mod", {}, EVERYTHING),
    ],
)
def test_a_go_change_affects_the_packages_that_import_it(changed, more, tests):
    assert affected_tests("go test ./...", GO | more, changed) == tests


@pytest.mark.parametrize(
    "changed, more, tests",
    [
        ("prices/src/lib.rs", {}, "prices/src/lib.rs shop/src/lib.rs"),
        ("shop/src/lib.rs", {}, "shop/src/lib.rs"),
        ("words/tests/labels.rs", {}, "words/tests/labels.rs"),
        (
            "shop/src/lib.rs",
            {"prices/src/lib.rs": '#[test] include!("../../shop/src/lib.rs");'},
            "prices/src/lib.rs shop/src/lib.rs",
        ),
        ("shop/Cargo.toml", {}, EVERYTHING),
    ],
)
def test_a_rust_change_affects_the_crates_that_depend_on_it(changed, more, tests):
    assert affected_tests("cargo test", RUST | more, changed) == tests


def test_a_change_for_one_runner_affects_no_test_of_another():
    files = JS | {"rates.py": "RATE = 1"}
    assert (
        affected_tests("go test ./... ; vitest run", files | GO, "words/words.go")
        == "words/words_test.go"
    )


TRACED = b"""\
LIMIT = 3
def plain(n):
    "It says."
    # more
    return [n for _ in range(LIMIT)]
def later(n):
    yield n
def lazy(n):
    return lambda: n
def short(n): return n
def resumed(n):
    n = [(yield n),
         n + 1]
    try: yield n
    except KeyError:
        pass
    yield n
"""


@pytest.mark.parametrize("line", [1, 2, 9, 10, 13, 15])
def test_a_line_that_can_run_with_no_entry_needs_the_whole_tracer(line):
    assert with_entry_hooks(TRACED, {5, line}) is None


def test_only_the_function_with_a_traced_line_calls_the_hook():
    entries = []
    namespace = {ENTERED: lambda: entries.append(1)}
    exec(compile(with_entry_hooks(TRACED, {4, 5}), "", "exec"), namespace)
    assert (namespace["plain"](1), namespace["short"](2)) == ([1, 1, 1], 2)
    assert entries == [1, 1] and namespace["plain"].__doc__ == "It says."


def test_a_generator_calls_the_hook_again_before_a_traced_statement():
    entries = []
    namespace = {ENTERED: lambda: entries.append(1)}
    exec(compile(with_entry_hooks(TRACED, {17}), "", "exec"), namespace)
    steps = namespace["resumed"](1)
    assert [(next(steps), len(entries)) for _ in range(3)] == [
        (1, 1),
        ([None, 2], 1),
        ([None, 2], 2),
    ]
