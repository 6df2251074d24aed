"""Workspaces, installed dependencies and several languages, with the real tools."""

import json
import subprocess

import pytest
from project import Project
from toolchains import require

from physics import Workspace

pytestmark = pytest.mark.slow

NODE_TEST = """
    import assert from "node:assert";
    import { readFileSync } from "node:fs";
    import { test } from "node:test";
    import { rate } from "@shop/rates";
    import { one } from "outside";

    test("rate", () => assert.equal(rate * one, 5));
    test("confined", () => assert.throws(() => readFileSync(SECRET), /EACCES|ENOENT/));
"""


def written(root, files):
    project = Project(root)
    for path, text in files.items():
        project.write(path, text if isinstance(text, str) else json.dumps(text))
    return project


def cited(project):
    return [delta.cites for delta in project.press().deltas]


def test_python_and_a_workspace_of_packages_are_one_project(tmp_path):
    require("node")
    (secret := tmp_path / "secret").write_text("hidden")
    module = {"type": "module", "main": "index.js"}
    store = "node_modules/.pnpm/outside@1/node_modules/outside"
    project = written(
        tmp_path / "shop",
        {
            "rates.py": "RATE = 5\n",
            "test_rates.py": "import rates\ndef test_rate(): assert rates.RATE == 5\n",
            "packages/rates/package.json": module,
            "packages/rates/index.js": "export const rate = 5;",
            "packages/web/package.json": {**module, "scripts": {"test": "node --test"}},
            "packages/web/web.test.js": NODE_TEST.replace("SECRET", json.dumps(str(secret))),
            f"{store}/package.json": module,
            f"{store}/index.js": "export const one = 1;",
        },
    )
    (links := project.root / "packages/web/node_modules/@shop").mkdir(parents=True)
    (links / "rates").symlink_to("../../../rates")
    (links.parent / "outside").symlink_to(f"../../../{store}")
    assert len(Workspace.adopt(project.root).clicked.pressed.tests.joined) == 3

    project.write(f"{store}/index.js", "export const one = 10;")
    assert cited(project) == ["packages/web/web.test.js::rate"]
    project.write(f"{store}/index.js", "export const one = 1;")
    project.write("packages/rates/index.js", "export const rate = 6;")
    project.write("rates.py", "RATE = 6\n")
    assert sorted(cited(project)) == ["packages/web/web.test.js::rate", "test_rates.py::test_rate"]


def test_vendored_crates_are_in_the_snapshot_and_built_once(tmp_path):
    require("cargo")
    once = f"""
        fn main() {{
            println!("cargo:rerun-if-changed=build.rs");
            let mark = std::env::var("CARGO_HOME").unwrap() + "/../../{tmp_path.name}";
            let out = std::env::var("CARGO_TARGET_DIR").unwrap().replace('/', "-");
            std::fs::create_dir(mark + &out).expect("it is built again");
        }}
    """
    source = "/// ```\n/// assert_eq!(shop::rate(), 5);\n/// ```\n"
    source += "pub fn rate() -> u8 { outside::ONE * 5 }"
    project = written(
        tmp_path / "shop",
        {
            "Cargo.toml": '[package]\nname="shop"\nedition="2024"\n[dependencies]\noutside="1"\n',
            "src/lib.rs": source,
            ".cargo/config.toml": '[source]\ncrates-io.replace-with="v"\nv.directory="vendor"\n',
            "vendor/outside/Cargo.toml": '[package]\nname="outside"\nversion="1.0.0"\n',
            "vendor/outside/.cargo-checksum.json": {"files": {}, "package": "0" * 64},
            "vendor/outside/build.rs": once,
            "vendor/outside/src/lib.rs": "pub const ONE: u8 = 1;",
        },
    )
    subprocess.run(["cargo", "generate-lockfile", "--offline"], cwd=project.root, check=True)
    adopted = Workspace.adopt(project.root)
    assert adopted.clicked.pressed.tests.joined == ["src/lib.rs::rate (doc)"]
    assert "vendor/outside/src/lib.rs" in adopted.clicked.pressed.candidate.bundle.body

    project.write("src/lib.rs", source.replace("5", "6"))
    (delta,) = project.press().deltas
    assert delta.kept and "left: 6" in delta.detail


def test_a_package_is_tested_with_a_new_build_of_those_that_it_needs(tmp_path):
    require("node")
    build = "mkdir dist && cp rate.js dist/index.js"
    project = written(
        tmp_path,
        {
            "rates/package.json": {
                "name": "rates",
                "main": "dist/index.js",
                "scripts": {"build": build},
            },
            "rates/rate.js": "exports.rate = 5;",
            "web/package.json": {
                "dependencies": {"rates": "*"},
                "scripts": {"test": "node --test"},
            },
            "web/web.test.js": """
                const { test } = require("node:test");
                test("rate", () => require("node:assert").equal(require("rates").rate, 5));
            """,
        },
    )
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/rates").symlink_to("../rates")
    assert Workspace.adopt(tmp_path).clicked.sha
    project.write("rates/rate.js", "exports.rate = 6;")
    assert cited(project) == ["web/web.test.js::rate"]
