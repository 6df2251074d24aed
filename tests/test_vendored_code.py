"""A vendored package that only tests use is a helper of theirs, and has its earlier version."""

import json
from functools import partial
from hashlib import sha256

import pytest
from project import Project
from toolchains import require

from physics import Review
from physics.execution.working_copy import Content
from physics.runners import find_runner
from physics.runners.shared.vendored import with_earlier_packages


def go_files(whole=100, guard="", version="v1.0.0", rate="Rate"):
    modules = [f"example.test/{name}" for name in ("is", "rates")]
    return {
        "go.mod": "module shop\ngo 1.23\n" + "".join(f"require {m} {version}\n" for m in modules),
        "vendor/modules.txt": "".join(f"# {m} {version}\n## explicit\n{m}\n" for m in modules),
        "vendor/example.test/rates/a.go": f"package rates\nconst {rate} = 10\n",
        "vendor/example.test/is/a.go": (
            f"package is\nfunc Equal(a, b int) {{ {guard}\nif a != b {{ panic(a) }} }}\n"
        ),
        "a.go": (
            'package shop\nimport "example.test/rates"\n'
            f"func Total(cents int) int {{ return cents - cents*rates.{rate}/{whole} }}\n"
        ),
        "a_test.go": (
            'package shop\nimport "testing"\nimport "example.test/is"\n'
            "func TestTotal(t *testing.T) { is.Equal(Total(999), 900) }\n"
        ),
    }


def cargo_files(whole=100, guard="", version="v1.0.0", rate="Rate"):
    crates = {
        "is": f"pub fn equal(a: i32, b: i32) {{ {guard}; assert_eq!(a, b) }}",
        "rates": f"pub const {rate.upper()}: i32 = 10;",
    }
    files = {
        ".cargo/config.toml": '[source]\ncrates-io.replace-with = "v"\nv.directory = "vendor"\n',
        "Cargo.toml": (
            '[package]\nname = "shop"\nedition = "2021"\n[lib]\ndoctest = false\ntest = false\n'
            '[dependencies]\nrates = "1"\n[dev-dependencies]\nis = "1"\n'
        ),
        "src/lib.rs": f"pub fn total(c: i32) -> i32 {{ c - c * rates::{rate.upper()} / {whole} }}",
        "tests/a.rs": "#[test]\nfn total() { is::equal(shop::total(999), 900) }",
    }
    for name, code in crates.items():
        sums = {"files": {"src/lib.rs": sha256(code.encode()).hexdigest()}, "package": None}
        files |= {
            f"vendor/{name}/Cargo.toml": f'[package]\nname = "{name}"\nversion = "{version[1:]}"',
            f"vendor/{name}/src/lib.rs": code,
            f"vendor/{name}/.cargo-checksum.json": json.dumps(sums),
        }
    return files


@pytest.mark.slow
def test_a_silenced_assertion_in_a_crate_is_a_delta_and_an_upgrade_is_not(tmp_path):
    def reviewed(**changes):
        for path, text in cargo_files(**changes).items():
            project.write(path, text)
        return [delta.cites for delta in Review("HEAD").run(tmp_path).deltas]

    require("cargo")
    project = Project(tmp_path)
    for path, text in cargo_files().items():
        project.write(path, text)
    project.commit()
    assert reviewed(whole=101, guard="if true { return }") == ["earlier-tests"]
    assert reviewed(version="v1.1.0", rate="Percent", guard="if false { return }") == []


def as_earlier_tests_see(runner, then, now, tests):
    tool, changed = find_runner(runner), [p for p in then | now if then.get(p) != now.get(p)]
    sent = tool.versions.restore([], changed, then.get, now.get).files
    files = {path: Content(data) for path, data in (now | sent).items()}
    files = with_earlier_packages(files, partial(tool.vendored, derive={tests}))
    return {path: file.data for path, file in files.items()}


def test_of_gos_packages_only_those_that_tests_alone_import_go_back():
    sides = (go_files(), go_files(101, "return", "v1.1.0", "Percent"))
    then, now = ({path: text.encode() for path, text in side.items()} for side in sides)
    helper = "vendor/example.test/is/a.go"
    assert as_earlier_tests_see("go", then, now, "a_test.go") == now | {helper: then[helper]}


def test_of_tracked_modules_only_those_that_tests_alone_import_go_back():
    names = ("is", "deep", "rates", "compiler")
    then = {f"node_modules/{name}/index.js": b"old" for name in names}
    then |= {
        "node_modules/is/package.json": b'{"dependencies": {"deep": "1", "rates": "1"}}',
        "a.js": b'require("rates")',
        "a.test.js": b'require("is")',
    }
    now = {path: data.replace(b"old", b"new") for path, data in then.items()}
    files = as_earlier_tests_see("node", then, now, "a.test.js")
    assert files.keys() == now.keys()
    versions = [files[f"node_modules/{name}/index.js"] for name in names]
    assert versions == [b"old", b"old", b"new", b"new"]
