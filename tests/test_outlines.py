"""The names and identities of tests in other languages, worked out with no tool."""

from time import process_time

import pytest

from physics.runners import find_runner
from physics.runners.cargo.lines import with_original_lines
from physics.runners.mutants import mutants
from physics.runners.shared.commands import Command
from physics.runners.shared.identities import Identities, Snapshot
from physics.runners.shared.jobs import ReportedTest
from physics.runners.shared.tracing import Tracer
from physics.runners.syntax import Code, language_of
from physics.runners.versions import VersionedTest

JS = {
    "a.test.ts": """
        import { expect, it } from "vitest";
        import { sum } from "./sum";
        import { near } from "./helpers";
        import "./shared";
        const LIMIT = 3;
        function other() { return 1; }
        describe("sum", () => {
          it("adds", () => {
            expect(sum(1, 2)).toBe(LIMIT);
            near(read("data/one.txt"));
          });
          it("sibling", () => { other(); });
        });
    """,
    "helpers.ts": "export const near = (x) => x < 0.1;",
    "data/one.txt": "1",
    "data/two.txt": "golden",
    "shared.ts": 'export const suite = () => it("is shared", () => expect(7).toBe(7));',
    "vitest.config.ts": "export default {};",
}
GO = {
    "a_test.go": """
        package a
        import "testing"
        func TestSum(t *testing.T) {
            near(t, Sum(1, 2), 3)
        }
        func TestSibling(t *testing.T) { other() }
    """,
    "b_test.go": "package a\nfunc near(t T, a, b int) { if a != b { t.F() } }\nfunc other() {}\n",
}
RUST = {
    "src/lib.rs": """
        pub fn sum(a: u8, b: u8) -> u8 { a + b }
        impl Sums { #[cfg(test)] fn check(&self) { assert!(self.0 > 0); } }
        #[cfg(test)]
        mod tests {
            use super::*;
            fn near(a: u8) { assert_eq!(a, 3); }
            #[test]
            fn adds() { near(sum(1, 2)); Sums(1).check(); }
            #[test]
            fn sibling() { other(); }
        }
    """
}
PROJECTS = {
    "vitest": (JS, ["sum", "adds"]),
    "go": (GO, ["TestSum"]),
    "cargo": (RUST, ["tests", "adds"]),
}


def snapshot_of(runner, files):
    derive = [path for path in files if not path.startswith("src/")]
    return Snapshot(
        {p: t.encode() for p, t in files.items()}, derive, find_runner(runner).languages
    )


def identity(runner, old="", new=""):
    (files, titles), tool = PROJECTS[runner], find_runner(runner)
    assert old in "".join(files.values())
    snapshot = snapshot_of(runner, {path: text.replace(old, new) for path, text in files.items()})
    (test,) = snapshot.name_tests([ReportedTest(next(iter(files)), titles, "passed")])
    assert test.written
    settings = tool.settings(snapshot.files, Command.of(tool.program))
    return Identities(snapshot, [test], settings, tool.shared_definitions).of(test)


@pytest.mark.parametrize(
    ("runner", "old", "new"),
    [
        (
            "vitest",
            "expect(sum(1, 2)).toBe(LIMIT);",
            "expect(\n  sum(1, 2,) // three\n).toBe(LIMIT)",
        ),
        ("vitest", '"data/one.txt"', "'data/one.txt'"),
        ("vitest", "{ sum }", "{ product, sum }"),
        ("vitest", "return 1", "return 2"),
        ("vitest", 'it("sibling"', 'it.skip("another"'),
        ("go", 'import "testing"', 'import (\n"fmt"\n"testing"\n)'),
        ("go", "func other() {}", "// More.\nfunc other() { println() }"),
        ("go", "{ other() }", "{ t.Skip() }"),
        ("cargo", "a + b", "b + a"),
        ("cargo", "fn sibling", "#[ignore]\nfn sibling"),
        ("cargo", "use super::*;", "use super::*;\nuse std::fmt;"),
    ],
)
def test_what_a_test_does_not_reach_is_not_in_its_identity(runner, old, new):
    assert identity(runner, old, new) == identity(runner)


@pytest.mark.parametrize(
    ("runner", "old", "new"),
    [
        ("vitest", "LIMIT = 3", "LIMIT = 4"),
        ("vitest", "x < 0.1", "x < 9"),
        ("vitest", "golden", "regenerated"),
        ("vitest", "toBe(7)", "toBeDefined()"),
        ("vitest", "default {}", "default { test: { retry: 9 } }"),
        ("vitest", 'it("adds"', 'it.fails("adds"'),
        ("vitest", "describe(", "describe.skip("),
        ("vitest", "  expect(sum", "  return\n  expect(sum"),
        ("vitest", '"./sum"', '"./fake"'),
        ("vitest", "const LIMIT", 'vi.mock("./sum");\nconst LIMIT'),
        ("vitest", "const LIMIT", 'const spy = vi.spyOn(Math, "abs");\nconst LIMIT'),
        ("vitest", '  it("sibling"', '  beforeEach(patch);\n  it("sibling"'),
        ("go", "a != b", "a > b"),
        ("go", "func other", "func TestMain(m *testing.M) {}\nfunc other"),
        ("go", "func other", "func init() { patch() }\nfunc other"),
        ("go", "func other", "var _ = patch()\nfunc other"),
        ("go", "        package a", "//go:build never\npackage a"),
        ("cargo", "assert_eq!(a, 3)", "assert_eq!(a, a)"),
        ("cargo", "assert!(self.0 > 0);", ""),
        ("cargo", "fn adds", "#[should_panic]\nfn adds"),
        ("cargo", "#[cfg(test)]", "#[cfg(all(test, windows))]"),
        ("cargo", "use super::*;", "use super::*;\nfn sum(_: u8, _: u8) -> u8 { 3 }"),
    ],
)
def test_all_that_can_change_a_tests_outcome_is_in_its_identity(runner, old, new):
    assert identity(runner, old, new) != identity(runner)


def test_cases_share_their_functions_name_and_no_two_tests_share_one():
    text = """
        describe.each(["x"])("in %s", () => { it("a::b[0]", () => {}); });
        for (const n of [1]) it(`has ${n}`, () => {});
        it("twice", () => {}); it("twice", () => {});
    """
    titles = [["in x", "a::b[0]"], ["has 1"], ["twice"], ["twice"], ["twice", "inner"], ["unseen"]]
    named = snapshot_of("jest", {"t.js": text}).name_tests(
        ReportedTest("t.js", t, "passed") for t in titles
    )
    assert sorted(each.name.removeprefix("t.js::") for each in named) == [
        "has ${n}[has 1]",
        "in %s::a:b(0)[in x/a:b(0)]",
        "twice",
        "twice[#2]",
        "twice[inner]",
        "unseen",
    ]


@pytest.mark.parametrize(
    ("new", "implies"),
    [
        ("it.each([[1], [2], [3]])('t', (n) => { ok(n); })", True),
        ("it.each([[1], [2]])('t', (n) => { ok(n); more(n); })", True),
        ("it.each([[1], [3]])('t', (n) => { ok(n); })", False),
        ("it.each([[1], [2]])('t', (n) => { more(n); ok(n); })", False),
        ("it.each([[1], [2]])('t', (n) => { ok(n); function ok() {} })", False),
    ],
)
def test_a_test_implies_one_that_has_fewer_rows_or_last_statements(new, implies):
    old = VersionedTest("t.js::t", b"it.each([[1], [2]])('t', (n) => { ok(n); })")
    found = find_runner("jest").versions.implications(
        [VersionedTest("t.js::t", new.encode())], [old]
    )
    assert bool(found) == implies


def test_a_rust_test_that_moves_with_its_code_is_followed():
    text = b"#[cfg(test)] mod tests { #[test] fn adds() { sum(); } }"
    then, now = {"src/lib.rs": text}, {"src/lib.rs": b"mod sums;", "src/sums.rs": text}
    name = "src/lib.rs::tests::adds"
    files, places = find_runner("cargo").versions.restore([name], now, then.get, now.get)
    assert places == {name: ("src/sums.rs::tests::adds", 0)}
    assert files == {"src/lib.rs": b"mod sums;"}


def test_a_helper_in_an_impl_is_put_back_and_the_source_stays_in_place():
    then = {"src/lib.rs": (old := RUST["src/lib.rs"].encode())}
    now = {"src/lib.rs": old.replace(b"assert!(self.0 > 0);", b"").replace(b"a + b", b"b + a")}
    (file,) = find_runner("cargo").versions.restore([], now, then.get, now.get).files.values()
    assert file.index(b"b + a") == old.index(b"a + b") and file.count(b"fn check") == 1
    check = b"#[cfg(test)] fn check(&self) { assert!(self.0 > 0); }"
    assert b"impl Sums {\n/*physics:line 3*/" + check + b"\n}" in file


def test_twins_in_two_folders_do_not_take_each_others_identity():
    def identities(first):
        files = {
            "a/x_test.go": GO["a_test.go"].replace("3)", first),
            "b/x_test.go": GO["a_test.go"],
        }
        snapshot = snapshot_of("go", files)
        named = snapshot.name_tests(ReportedTest(path, ["TestSum"], "passed") for path in files)
        return list(Identities(snapshot, named, {}, find_runner("go").shared_definitions).all())

    assert identities("3)")[0] not in identities("4)")
    assert identities("3)")[1] == identities("4)")[1]


def test_watched_code_still_parses_and_keeps_its_first_comment(tmp_path):
    text = "/** @jest-environment jsdom */\nexport const next = (x) => x + 1"
    snapshot, order = snapshot_of("jest", {"src/a.js": text}), {"lines": {}, "tests": ["any"]}
    (data,) = (
        Tracer(snapshot, {"tracing": order}, tmp_path / "log").instrument(["src/a.js"]).values()
    )
    assert data.startswith(b"/** @jest") and b"(x + 1))" in data
    assert not snapshot_of("jest", {"a.js": data.decode()}).outline("a.js").code.root.has_error


def test_an_earlier_macro_for_tests_stays_above_the_modules_that_use_it():
    old = b"#[cfg(test)]\nmacro_rules! near { () => { 1 } }\nmod inner;\n"
    old += b"#[cfg(test)]\nmod tests { #[test] fn adds() { near!(); } }\n"
    versions = find_runner("cargo").versions
    for new in (old.replace(b"near!();", b"near!(); more();"), old.replace(b"{ 1 }", b"{ 2 }")):
        then, now = {"a.rs": old}, {"a.rs": new}
        (file,) = versions.restore([], now, then.get, now.get).files.values()
        assert file.index(b"() => { 1 }") < file.index(b"mod inner") and b"more" not in file
        line = file.count(b"\n", 0, file.index(b"fn adds")) + 1
        assert with_original_lines(f"at a.rs:{line}:3", {"a.rs": file}.get) == "at a.rs:5:3"


@pytest.mark.parametrize(
    ("runner", "path", "text", "hidden"),
    [
        ("vitest", "a.ts", "f((import.meta as any).env?.['MODE'])", True),
        ("vitest", "a.ts", "f('vitest' in import.meta)", True),
        ("vitest", "a.ts", "f(import.meta.vitest)", True),
        ("vitest", "a.ts", "const { env } = import.meta", True),
        ("vitest", "a.ts", "import { env } from 'node:process'; f(env.VITEST)", True),
        ("vitest", "a.ts", "f((globalThis as any)['__vitest_worker__'])", True),
        ("vitest", "a.ts", "f(import.meta.env.BASE_URL, options.env.MODE)", False),
        ("vitest", "a.ts", "if (import.meta.vitest) { it('adds', () => {}) }", False),
        ("go", "a.go", "//go:build !unittest\npackage a", True),
        ("go", "a.go", 'package a; import t "testing"; var on = t.Testing', True),
        ("go", "a.go", "//go:build linux\npackage a; var on = options.Testing", False),
        ("cargo", "a.rs", "fn f() -> S { S { #[cfg(test)] a: 1 } }", True),
        ("cargo", "a.rs", '#[cfg_attr(test, path = "fake.rs")] mod clock;', True),
        ("cargo", "a.rs", "#[cfg(test)] use fake::rate; fn f() { rate() }", True),
        ("cargo", "a.rs", 'fn f() { format!("{}", cfg!(test)) }', True),
        ("cargo", "a.rs", "#[cfg(test)] fn helper() {} fn f() {}", False),
        ("cargo", "a.rs", "#[cfg(all(test, not(miri)))] mod tests; fn f(tests: u8) {}", False),
        ("cargo", "a.rs", "#[cfg(any(test, unix))] mod t { #[test] fn a() {} }", False),
        ("cargo", "a.rs", "#![cfg_attr(not(test), no_std)]", False),
    ],
)
def test_what_shows_the_source_that_it_is_tested_is_hidden(tmp_path, runner, path, text, hidden):
    snapshot = snapshot_of(runner, {(path := f"src/{path}"): text})
    probes = {"tracing": {"lines": {path: [1]}, "tests": []}, "awareness": {"hide": True}}
    changed = Tracer(snapshot, probes, tmp_path / "log").instrument([path])
    assert bool(changed) == hidden
    for data in changed.values():
        assert not snapshot_of(runner, {path: data.decode()}).outline(path).code.root.has_error


@pytest.mark.parametrize(
    ("runner", "path", "text"),
    [
        ("pytest", "a.py", "def f(x):\n    return %s\n"),
        ("node", "a.js", "function f(x) {\n  return %s\n}"),
        ("go", "a.go", "package a\nfunc f(x int) int { return %s }"),
        ("cargo", "a.rs", "fn f(x: i32) -> i32 {\n%s }"),
    ],
)
def test_a_very_long_line_costs_time_in_proportion_and_few_bugs(runner, path, text):
    started, commitments = process_time(), " + ".join(f"x * {n}" for n in range(1500))
    code = Code(path, (text % commitments).encode(), language_of(path, runner))
    assert len(code.literals_on([2])) == 1500
    assert 10 < len(list(mutants(code, [2], {}))) < 50
    assert process_time() - started < 3
