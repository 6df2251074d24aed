"""What is taken for a rename, and how earlier tests are rewritten for it. Nothing runs here."""

import re

import pytest
from renames import Refactor

from physics.core.renames import Address, Named, Rename, compose, note_on

PYTHON = {
    "shop/__init__.py": "",
    "shop/calc.py": """\
RATE = 100


def total(cents, off=0):
    return cents - cents * off // RATE


def half(cents):
    return cents // 2


class Cart:
    def __init__(self, limit=9):
        self.lines = []

    def add(self, cents):
        self.lines.append(cents)
""",
    "tests/test_calc.py": """\
from unittest import mock

import shop.calc
from shop import calc
from shop.calc import (
    Cart,
    total,
)


class Counting(Cart):
    def add(self, **_):
        super().add(1)


def test_total():
    assert total(999, off=10) == calc.total(900) == shop.calc.total(900)
    assert f"{total(1)}" == "1"


def test_cart():
    cart = Cart(limit=1)
    cart.add(cents=3)
    assert cart.lines == [3]
    with mock.patch("shop.calc.RATE", 1), mock.patch.object(cart, "add"):
        assert calc.half(4) == 2
""",
}
SCRIPT = {
    "package.json": '{"name": "shop", "devDependencies": {"vitest": "1"}}',
    "src/calc.ts": """\
export interface Options { off: number }
export const total = (cents: number, options: Options) => cents - (cents * options.off) / 100;
export function half(cents: number) { return Math.floor(cents / 2); }
export class Cart {
  lines: number[] = [];
  add(cents: number) { this.lines.push(cents); }
}
""",
    "src/calc.test.ts": """\
import { expect, test, vi } from "vitest";
import * as all from "./calc.js";
import { Cart, total, type Options } from "./calc";
vi.mock("@/calc", { spy: true });

test("prices", () => {
  const options: Options = { off: 10 };
  const cart = new Cart();
  vi.spyOn(cart, "add");
  cart.add(total(1000, options));
  expect(cart.lines).toEqual([all.half(1800)]);
});
""",
}
GO = {
    "go.mod": "module example.com/shop\n",
    "calc/calc.go": """\
package calc

type Cart struct{ Lines []int }

func (c *Cart) Add(cents int) { c.Lines = append(c.Lines, cents) }

func Total(cents, off int) int { return cents - cents*off/100 }

func half(cents int) int { return cents / 2 }
""",
    "calc/calc_test.go": """\
package calc

import "testing"

func TestCart(t *testing.T) {
	cart := Cart{Lines: nil}
	cart.Add(Total(1000, 10))
	if cart.Lines[0] != half(1800) {
		t.Fatal(cart)
	}
}
""",
    "use_test.go": """\
package shop_test

import (
	"testing"

	"example.com/shop/calc"
)

func TestTotal(t *testing.T) {
	if calc.Total(1000, 10) != 900 {
		t.Fatal()
	}
}
""",
}
RUST = {
    "Cargo.toml": '[package]\nname = "shop"\n',
    "src/lib.rs": "pub mod calc;\n",
    "src/calc.rs": """\
pub struct Cart { pub lines: Vec<u32> }

impl Cart {
    pub fn add(&mut self, cents: u32) { self.lines.push(cents) }
}

/// ```
/// # use shop::calc::total;
/// assert_eq!(total(1000, 10), 900);
/// ```
pub fn total(cents: u32, off: u32) -> u32 { cents - cents * off / 100 }

#[cfg(test)]
mod checks {
    use super::*;
    #[test]
    fn adds() { assert_eq!(Cart { lines: vec![total(9, 0)] }.lines, [9]); }
}
""",
    "tests/use.rs": """\
use shop::calc::{total, Cart};

#[test]
fn adds() {
    let mut cart = Cart { lines: vec![] };
    cart.add(total(1000, 10));
    assert_eq!(cart.lines, [shop::calc::total(900, 0)]);
}
""",
}
PROJECTS = {"python": PYTHON, "script": SCRIPT, "go": GO, "rust": RUST}
WORDS = {
    "python": "total half RATE Cart add lines off limit cents calc shop",
    "script": "total half Cart add lines off Options calc",
    "go": "Total half Cart Add Lines calc",
    "rust": "total Cart add lines calc shop",
}


@pytest.mark.parametrize("with_todays_tests", [True, False], ids=["witnessed", "kept"])
@pytest.mark.parametrize(
    ("language", "word"), [(key, word) for key, words in WORDS.items() for word in words.split()]
)
def test_earlier_tests_become_what_the_author_made_of_them(language, word, with_todays_tests):
    refactor = Refactor(PROJECTS[language], (word, "Other" if word[0].isupper() else "other"))
    inline = [path for path in (*refactor.before, *refactor.after) if path.endswith(".rs")]
    inline = [path for path in inline if "lib" not in path]
    found, wanted = refactor.rewritten(with_todays_tests, inline), refactor.todays_tests(inline)
    assert sorted(found.values()) == sorted(wanted.values())


def moved(project, path, start, end, new_path, heading="", **others):
    """Return a refactor that moves the text from `start` up to `end` to a new file."""
    text = project[path]
    part = text[text.index(start) : text.index(end) if end else None]
    return Refactor(project).then({path: text.replace(part, ""), new_path: heading + part})


def edited(refactor, *paths):
    """Return a refactor in which some test files were edited, so that they may need rewriting."""
    return refactor.then({path: f"\n{refactor.before[path]}" for path in paths})


def test_python_follows_a_function_to_another_module():
    refactor = moved(PYTHON, "shop/calc.py", "def total", "def half", "shop/sums.py")
    (text,) = edited(refactor, "tests/test_calc.py").rewritten().values()
    assert "from shop.calc import Cart; from shop.sums import total\n" in text
    assert "assert total(999, off=10) == total(900) == total(900)" in text
    assert "calc.half(4)" in text and '"shop.calc.RATE"' in text
    assert refactor.described() == ["total (shop/calc.py) → total (shop/sums.py)"]


def test_python_follows_a_module_into_a_package_and_keeps_relative_imports():
    before = {
        "shop/__init__.py": "",
        "shop/calc.py": PYTHON["shop/calc.py"],
        "shop/tests/__init__.py": "",
        "shop/tests/test_it.py": "from ..calc import *\nfrom .. import calc as c\nimport shop.calc",
    }
    moves = {"shop/calc.py": None, "shop/core/sums.py": before["shop/calc.py"]}
    refactor = edited(Refactor(before).then(moves), "shop/tests/test_it.py")
    assert refactor.rewritten()["shop/tests/test_it.py"] == (
        "from ..core.sums import *\nfrom ..core import sums as c\nimport shop.core.sums"
    )


def test_a_move_to_a_src_folder_changes_no_import():
    moves = {f"src/{path}": PYTHON[path] for path in PYTHON if path.startswith("shop")}
    refactor = Refactor(PYTHON).then(moves | {"shop/calc.py": None, "shop/__init__.py": None})
    assert edited(refactor, "tests/test_calc.py").rewritten() == {
        "tests/test_calc.py": PYTHON["tests/test_calc.py"]
    }


def test_doctests_follow_a_rename_and_get_new_names():
    text = 'def total(cents):\n    """\n    >>> total(cents=1)\n    1\n    """\n    return cents\n'
    before = {"calc.py": text, "README.md": "A total:\n>>> import calc\n>>> calc.total(1)\n1\n"}
    refactor = Refactor(before, ("total", "owed"), ("calc", "sums"))
    assert refactor.rewritten(run=list(before)) == {
        "sums.py": refactor.after["sums.py"],
        "README.md": "A total:\n>>> import sums\n>>> sums.owed(1)\n1\n",
    }
    assert refactor.rewriting().test_name("calc.py::calc.total") == "sums.py::sums.owed"


def test_script_follows_an_export_to_another_module():
    refactor = moved(SCRIPT, "src/calc.ts", "export const total", "export class", "src/a/sums.ts")
    (text,) = edited(refactor, "src/calc.test.ts").rewritten().values()
    assert 'import * as sums from "./a/sums.js"; import * as all from "./calc.js";' in text
    assert 'import { Cart, type Options } from "./calc"; import { total } from "./a/sums";' in text
    assert "sums.half(1800)" in text


def test_script_follows_require_and_a_default_export_that_gets_a_name():
    body = "function total(cents, off) { return cents - cents * off / 100 }\n"
    before = {
        "lib/a.js": body + "const half = (n) => n >> 1\nmodule.exports = { total, half }\n",
        "lib/b.mjs": "export default " + body,
        "test/a.js": "const { total, half: h } = require('../lib/a')\nuse({ total })\n",
        "test/b.mjs": "import price from '../lib/b.mjs'\n",
    }
    after = {
        "lib/a.js": body.replace("total", "owed") + "module.exports = { owed }\n",
        "lib/c.js": "const half = (n) => n >> 1\nexports.half = half\n",
        "lib/b.mjs": "export " + body.replace("total", "price"),
    }
    assert edited(Refactor(before).then(after), "test/a.js", "test/b.mjs").rewritten(False) == {
        "test/a.js": "const { owed } = require('../lib/a'), { half: h } = require('../lib/c')\n"
        "use({ total: owed })\n",
        "test/b.mjs": "import { price } from '../lib/b.mjs';\n",
    }


def test_a_shorthand_keeps_its_variable_when_the_field_is_renamed():
    test = "import { total } from './a'\ntest('x', () => { const off = 1; total({ off }) })\n"
    before = {"a.js": "export const total = ({ off }) => 100 - off\n", "a.test.js": test}
    today = test.replace("{ off }", "{ cut: off }")
    refactor = Refactor(before, ("off", "cut")).then({"a.test.js": today})
    assert refactor.rewritten() == refactor.rewritten(False) == {"a.test.js": today}


def test_go_follows_a_function_to_another_package():
    refactor = moved(GO, "calc/calc.go", "func Total", "func half", "sums/s.go", "package sums\n")
    found = edited(refactor, "calc/calc_test.go", "use_test.go").rewritten()
    assert found["calc/calc_test.go"].startswith('package calc; import "example.com/shop/sums"\n')
    assert "cart.Add(sums.Total(1000, 10))" in found["calc/calc_test.go"]
    assert "sums.Total(1000, 10) != 900" in found["use_test.go"]
    assert "shop/calc" not in found["use_test.go"], "Go refuses an import that is not used"


def test_go_follows_a_new_module_path_and_renames_examples():
    example = "package calc\n\nfunc ExampleCart_Add_twice() {}\n"
    refactor = Refactor(GO | {"calc/e_test.go": example}, ("Add", "Put"))
    refactor.then({"go.mod": "module example.com/shop/v2\n"})
    found = edited(refactor, "calc/e_test.go", "use_test.go").rewritten()
    assert '"example.com/shop/v2/calc"' in found["use_test.go"]
    assert found["calc/e_test.go"] == example.replace("Add", "Put")
    name = "calc/e_test.go::ExampleCart_Add_twice"
    assert refactor.rewriting().test_name(name) == name.replace("Add", "Put")


def test_rust_follows_a_function_to_another_module():
    refactor = moved(RUST, "src/calc.rs", "/// ```", "#[cfg", "src/sums.rs")
    found = edited(refactor, "tests/use.rs").rewritten(run=["src/calc.rs"])
    assert "use shop::calc::{ Cart}; use shop::sums::total;" in found["tests/use.rs"]
    assert "[shop::sums::total(900, 0)]" in found["tests/use.rs"]
    assert "use super::*; #[allow(unused_imports)] use crate::sums::total;" in found["src/calc.rs"]
    assert "/// # use shop::sums::total;" in found["src/calc.rs"]


@pytest.mark.parametrize(
    "shim",
    [
        "total = owed\n",
        "def total(cents, off=0):\n    return 0\n",
        "from shop.other import total\n",
        "def __getattr__(name):\n    return {'total': half}[name]\n",
    ],
)
def test_a_name_that_still_exists_is_never_redirected(shim):
    refactor = Refactor(PYTHON, ("total", "owed"))
    refactor.then({"shop/calc.py": refactor.after["shop/calc.py"] + shim})
    assert refactor.renames() == []


def test_a_function_that_is_replaced_by_an_unlike_one_is_not_renamed():
    other = "def label(name):\n    return ', '.join(sorted(name.split())).title()\n"
    source = PYTHON["shop/calc.py"].replace("def half(cents):\n    return cents // 2\n", other)
    assert Refactor(PYTHON).then({"shop/calc.py": source}).renames() == []


def test_a_module_that_is_deleted_is_still_imported():
    before = PYTHON | {"shop/old.py": "X = 1\n", "tests/test_old.py": "import shop.old\n"}
    refactor = Refactor(before, ("total", "owed"))
    refactor.then({"shop/old.py": None, "tests/test_old.py": None})
    assert refactor.rewritten()["tests/test_old.py"] == "import shop.old\n"


def test_tests_follow_the_callers_and_not_a_faithful_copy():
    function = "def {}(cents, off):\n    return cents - cents * off // {}\n"
    caller = "def bill(lines):\n    return {0}(sum(lines), 0) + {0}(1, 2)\n"
    before = {
        "a.py": function.format("total", 100) + caller.format("total"),
        "test_a.py": "from a import total\nassert total(1, 0) == total(1, 1) == total(2, 99)",
    }
    source = function.format("copy", 100) + function.format("owed", 101) + caller.format("owed")
    refactor = Refactor(before, ("total", "copy")).then({"a.py": source})
    assert refactor.described() == ["total → owed (a.py)"]


def test_a_file_that_is_not_utf_8_is_rewritten_with_its_other_bytes_intact():
    test = "import { total } from './a'\nexpect('caf\udce9').toBe(total())\n"
    refactor = Refactor(
        {"a.js": "export function total() {}", "a.test.js": test}, ("total", "owed")
    )
    assert refactor.rewritten() == {"a.test.js": test.replace("total", "owed")}


@pytest.mark.parametrize(
    ("path", "source", "test"),
    [
        ("a.py", "class R(Enum):\n    {0} = 0\n    {1} = 9\ndef role(): return R.{2}", "R.{2}"),
        ("a.py", "{0} = 0\n{1} = 9\ndef role(): return {2}", "from a import {2}\n{2}, {2}"),
        (
            "src/a.rs",
            "pub enum R {{ {0}, {1} }}\nfn role() -> R {{ R::{2} }}",
            "fn t() {{ R::{2} }}",
        ),
    ],
    ids=["enum", "constants", "variants"],
)
def test_uses_that_are_swapped_inside_a_rename_are_not_followed(path, source, test):
    texts = {path: source, f"test{path[-3:]}": test}
    before = {name: text.format("GUEST", "ADMIN", "GUEST") for name, text in texts.items()}
    after = {name: text.format("Guest", "Admin", "Admin") for name, text in texts.items()}
    assert [*Refactor(before).then(after).rewritten().values()] == [test.format(0, 0, "Guest")]


@pytest.mark.parametrize(
    ("path", "source", "test"),
    [
        ("a.js", "export const body = (old) => JSON.stringify({ old })", "is(body(1), { old: 1 })"),
        ("a.js", "export const RATES = { old: 2 }", "is(RATES, { old: 2 })"),
        ("a.py", "def old(): return 1\ndef run(name): return globals()[name]()", "run('old')"),
        ("a.py", "class old: pass", "assert event() == {'type': 'old'}"),
        ("old.json", "{}", "write(home / 'old.json')"),
    ],
    ids=["JSON", "table", "command", "tag", "file"],
)
def test_data_that_is_spelled_like_a_name_is_not_rewritten(path, source, test):
    before = {path: source, "test.js" if path.endswith("js") else "test.py": test}
    before["b.py"] = "def load(home): return open(home / 'old.json')"
    assert [*Refactor(before, ("old", "new")).rewritten().values()] == [test]


@pytest.mark.parametrize(
    ("patch", "moved"),
    [('patch("shop.pay")', 'patch("till.pay")'), ('setattr(shop, "pay")', 'setattr(till, "pay")')],
)
def test_a_patch_follows_the_function_that_calls_what_is_patched(patch, moved):
    pay, checkout = "def pay(): pass\n", "def checkout(n):\n    return n and pay()\n"
    test = "import shop\ndef test_it():\n    {}\n    shop.checkout(0)\ndef test_pay():\n    {}\n"
    refactor = Refactor({"shop.py": pay + checkout, "test_a.py": test.format(patch, patch)})
    refactor.then({"shop.py": pay, "till.py": "from shop import pay\n" + checkout})
    (text,) = edited(refactor, "test_a.py").rewritten().values()
    assert re.findall(r"\w+\(.*pay.*", text) == [moved, patch]


@pytest.mark.parametrize(
    ("path", "source", "test", "wanted"),
    [
        ("a.py", "class A:\n    name = ''", "A().name", "A().title"),
        ("a.py", "def f(name): pass", "partial(f, name=1)", "partial(f, title=1)"),
        ("a.py", "class A:\n def __init__(s, name): 1\nclass B(A): 2", "B(name=1)", "B(title=1)"),
        (
            "a.py",
            "def name(): pass",
            "def test():\n title = name()\n assert title",
            "def test():\n title_own = title()\n assert title_own",
        ),
        ("a.js", "export const f = (opts) => opts.name", "f({ name: 1 })", "f({ title: 1 })"),
        ("a.rs", "const name: u8 = 1;", 'fn t() { m!("{name}") }', 'fn t() { m!("{title}") }'),
    ],
    ids=["like a built-in", "partial", "subclass", "hidden", "option", "format"],
)
def test_a_kept_test_follows_a_name_in_other_forms(path, source, test, wanted):
    refactor = Refactor({path: source, f"test{path[1:]}": test}, ("name", "title"))
    assert [*refactor.rewritten(False).values()] == [wanted]


def test_a_field_of_one_variant_is_renamed_though_another_variant_has_it():
    source = "pub enum Token {{ Start {{ id: u8 }}, Empty {{ {}: u8 }} }}"
    test = "fn t() {{ match x {{ Token::Start {{ id }} => id, Token::Empty {{ {} }} => id }} }}"
    refactor = Refactor({"src/lib.rs": source.format("id"), "tests/a.rs": test.format("id")})
    refactor.then({"src/lib.rs": source.format("key"), "tests/a.rs": test.format("key: id")})
    assert refactor.rewritten() == refactor.todays_tests()


def test_a_go_variable_hides_a_package_only_after_its_declaration():
    test = (
        'package a\nimport "example.com/shop/{0}"\nfunc f() {{ calc := {0}.Cart{{}}; calc.Add(1) }}'
    )
    refactor = Refactor(GO | {"use_test.go": test.format("calc")}, ("calc", "sums"))
    assert refactor.rewritten(False)["use_test.go"] == test.format("sums")


def test_only_names_change_when_a_value_changes_with_them():
    refactor = Refactor(PYTHON, ("total", "owed"), ("900", "899"))
    assert refactor.rewritten() == Refactor(PYTHON, ("total", "owed")).todays_tests()


def test_the_author_decides_between_two_uses_of_one_word():
    test = "def test(cart, seen):\n    seen.add(1)\n    cart.add(1)\n"
    kept = test + "    seen.add(2)\n    cart.add(2)\n"
    refactor = Refactor(PYTHON | {"tests/test_calc.py": kept}, ("add", "put"))
    refactor.then({"tests/test_calc.py": test.replace("cart.add", "cart.put")})
    assert refactor.rewritten() == {"tests/test_calc.py": kept.replace("cart.add", "cart.put")}


@pytest.mark.parametrize(
    ("source", "old", "new", "test"),
    [
        ("want = 1", "want", "got", "def test(got):\n    want = 3\n    assert got == {}"),
        ("def same(a, b): pass", "same", "true", "from lib import same, true\n{}(1, 2)"),
        ("class A:\n def same(s): pass", "same", "true", "import lib\nlib.{}(1, 2)"),
        ("class A:\n def count(s): pass", "count", "find", "assert 'a'.{}('b')"),
        ("def total(): pass", "total", "owed", "assert out == dict({}=1)"),
        ("class A:\n def assertIs(s): pass", "assertIs", "assertTrue", "self.{}(1, 2)"),
        (
            "class A:\n def size(s): pass\nclass B:\n def  size(s): 1\n def cached(s): 2",
            "def size",
            "def cached",
            "assert B().{}() == 1",
        ),
        (
            "class A:\n def size(s): pass\nclass B(A):\n def  size(s): 1",
            "def size",
            "def length",
            "assert B().{}() == 1",
        ),
    ],
    ids=["variable", "imported", "package", "built in", "key", "assertion", "both", "inherited"],
)
def test_a_rename_cannot_weaken_a_test_that_uses_the_word_for_something_else(
    source, old, new, test
):
    before = {"a.py": source, "test_a.py": test.format(old.split()[-1])}
    after = {"a.py": source.replace(old, new), "test_a.py": test.format(new.split()[-1])}
    refactor = Refactor(before).then(after)
    assert refactor.renames(), "the source itself has the rename"
    assert refactor.rewritten() == {"test_a.py": before["test_a.py"]}


@pytest.mark.parametrize(
    ("shown", "old", "new", "is_followed"),
    [
        ("type(self).__name__", "Cart", "Basket", True),
        ("'Cart'", "Cart", "Basket", False),
        ("str(vars(self))", "lines", "rows", False),
    ],
    ids=["reflected", "spelled by the source", "field"],
)
def test_a_text_changes_only_where_a_name_shows_through(shown, old, new, is_followed):
    source = f"class Cart:\n    lines = ()\n    def __repr__(self):\n        return {shown}\n"
    before = {
        "a.py": source,
        "test_a.py": f"assert shown == '{old}()'\n",
        "test.snap": f"{old} 1\n",
    }
    refactor = Refactor(before, (old, new))
    unchanged = {path: text for path, text in before.items() if "test" in path}
    assert refactor.rewritten() == (refactor.todays_tests() if is_followed else unchanged)


def rename(old, new, kind=Named.FUNCTION):
    return Rename(kind, Address.parse(old), Address.parse(new))


def test_renames_compose_through_moved_files_and_renamed_owners():
    first = [rename("a.py", "b.py", Named.FILE), rename("a.py::Cart", "b.py::Basket")]
    second = [rename("b.py::Basket::add", "b.py::Basket::put"), rename("b.py", "c.py", Named.FILE)]
    assert {(str(one.old), str(one.new)) for one in compose(first, second[:1])} == {
        ("a.py", "b.py"),
        ("a.py::Cart", "b.py::Basket"),
        ("a.py::Cart::add", "b.py::Basket::put"),
    }
    assert str(compose(first, second[1:])[1].new) == "c.py::Basket"
    assert compose([rename("a::f", "a::g")], [rename("a::g", "a::f")]) == []


def test_the_note_lists_public_names_and_a_moved_folder_once():
    assert note_on(Refactor(GO, ("half", "halve")).renames()) == []
    (note,) = note_on(Refactor(PYTHON, ("shop", "store"), ("off", "cut")).renames())
    assert note.split("\n  ")[1:] == [
        "shop/ → store/",
        "total(off=…) (shop/calc.py) → total(cut=…) (store/calc.py)",
    ]
