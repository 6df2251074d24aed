"""The parts of the search for differences that need no process."""

import ast
import re
from random import Random
from types import SimpleNamespace

import pytest

from physics.core.renames import Address, Named, Rename
from physics.runners.pytest.differences.annotations import admits
from physics.runners.pytest.differences.comparing import Comparer, Contrast, Finding
from physics.runners.pytest.differences.fairness import Fairness
from physics.runners.pytest.differences.patterns import matching_texts
from physics.runners.pytest.differences.programs import completed, parsed
from physics.runners.pytest.differences.shrinking import shrink
from physics.runners.pytest.differences.sides import Outcome, Pair, Run
from physics.runners.pytest.differences.translation import Translation
from physics.runners.pytest.differences.values import Values
from physics.runners.pytest.differences.witnesses import Witnesses
from physics.runners.pytest.inprocess.differences.focus import Focus
from physics.runners.pytest.inprocess.differences.public_names import PublicNames
from physics.runners.pytest.inprocess.differences.temporary_paths import TemporaryPaths
from physics.runners.pytest.inprocess.differences.views import Viewer


def returns(text, **more):
    return Outcome("returns", text, **more)


def fails(name, text=""):
    return Outcome("raises", text, f"builtins:{name}")


def rejects(name, text=""):
    return Outcome("raises", text, f"builtins:{name}", is_deliberate=True)


def exits(code, printed):
    return rejects("SystemExit", code)._replace(printed=printed)


@pytest.mark.parametrize(
    "before, after, differs",
    [
        (returns("1"), returns("2"), True),
        (returns("1"), fails("TypeError"), True),
        (returns("1"), Outcome("hangs"), True),
        (returns("1"), returns("1", printed="hello"), True),
        (returns("1", warned="builtins:UserWarning old"), returns("1"), True),
        (fails("IndexError"), returns("None"), True),
        (rejects("ValueError"), returns("None"), True),
        (rejects("ValueError"), fails("ZeroDivisionError"), True),
        (rejects("ValueError", "too big"), rejects("ValueError", "too small"), True),
        (rejects("TypeError"), rejects("ValueError"), True),
        (exits("0", "usage: a"), exits("0", "usage: b"), True),
        (exits("0", "usage: a"), exits("2", "usage: a"), True),
        (returns("1"), fails("MemoryError"), False),
        (fails("TypeError"), returns("None"), False),
        (fails("IndexError"), fails("StopIteration"), False),
        (fails("ValueError"), returns("<Parser>"), False),
        (rejects("TypeError", "need text"), rejects("TypeError", "expected str"), False),
        (rejects("TypeError"), fails("AttributeError"), False),
        (Outcome("hangs"), returns("1"), False),
        (returns("'Cart(_items=[])'"), returns("'Cart(_lines=[])'"), False),
        (returns("list(0.3, 1)"), returns("list(0.30000000000000004, 1)"), False),
        (returns("-5555.69999955"), returns("-5555.699999549999"), False),
        (returns("0.3"), returns("0.3000001"), True),
        (returns("'1.0'"), returns("'1.00'"), True),
        (returns("dict('_id': 'a')"), returns("dict('_id': 'a ')"), True),
        (returns("<Result StopIteration()>"), returns("<Result RuntimeError('x')>"), False),
        (returns("<Result okay>"), returns("<Result RuntimeError('x')>"), True),
        (returns("<function>"), returns("<Converter>"), False),
        (returns("'frozenset({1, 2})'"), returns("'frozenset({2, 1})'"), False),
        (returns("list(1, 2)"), returns("list(2, 1)"), True),
    ],
)
def test_what_counts_as_a_difference(before, after, differs):
    comparer = Comparer(Translation([]), ["_items", "_lines"], [])
    assert bool(comparer.contrast(before, after)) == differs


@pytest.mark.parametrize(
    "one, other, look_alike",
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, True),
        (iter([1]), map(abs, [1]), True),
        (re.compile("a+"), re.compile("aa*"), True),
        (1, 1.0, False),
        (1, True, False),
        ([1], (1,), False),
        ([1], iter([1]), False),
        ("a" * 2000 + "b", "a" * 2000 + "c", False),
    ],
)
def test_what_a_caller_sees_of_a_value(one, other, look_alike):
    viewer = Viewer(PublicNames(lambda file: None, ()), set())
    assert (viewer.show(one) == viewer.show(other)) == look_alike


@pytest.mark.parametrize(
    "annotation, value, is_admitted",
    [
        ("", "None", True),
        ("Any", "[1]", True),
        ("Optional[int]", "None", True),
        ("float", "-1", True),
        ("Iterable[str]", "iter(['a'])", True),
        ("dict[str, list[int]]", "{'a': [1, x]}", True),
        ("tuple[int, ...]", "(1, 2, 3)", True),
        ("int | str", "None", False),
        ("list[int]", "iter([1])", False),
        ("list[int]", "[1, '']", False),
        ("tuple[int, int]", "(1,)", False),
        ("Literal['a', 'b']", "'c'", False),
        ("Cart", "0", False),
    ],
)
def test_what_an_annotation_admits(annotation, value, is_admitted):
    assert admits(annotation, ast.parse(value, mode="eval").body, ["Cart"]) == is_admitted


@pytest.mark.parametrize(
    ("annotation", "argument", "is_out_of_place"),
    [
        ("str | bytes", "StringIO()", True),
        ("Optional[int]", "v1", True),
        ("str | IO", "v1", False),
        ("", "StringIO()", False),
        ("str", "Own()", False),
        ("float", "Decimal()", False),
    ],
)
def test_an_object_is_out_of_place_for_a_scalar(annotation, argument, is_out_of_place):
    parameter = SimpleNamespace(annotation=annotation)
    member = SimpleNamespace(bind=lambda given: [parameter] * len(given))
    knowledge = SimpleNamespace(member_called=lambda call, kinds: member)
    knowledge.clues = SimpleNamespace(classes=["Own"])
    program = ("v1 = StringIO()", f"v3 = loads({argument})")
    fairness = Fairness(knowledge, program, {"v1": "io:StringIO()"})
    assert fairness.is_ill_typed() == is_out_of_place


def test_two_checks_that_both_sides_make_may_change_places():
    name, age = rejects("ValueError", "no name: ''"), rejects("ValueError", "bad age: -1")
    comparer = Comparer(Translation([]), [], [])
    assert comparer.contrast(name, age)
    comparer.note_errors(Pair(Run([name, age]), Run([name, age])))
    assert not comparer.contrast(name, age)


def test_a_pickle_may_be_loaded_but_not_looked_at():
    is_private = Comparer(Translation([]), [], []).uses_what_is_private
    assert not is_private(("import pickle", "pickle.loads(pickle.dumps(v1))"))
    assert not is_private(("from pickle import dumps", "v2 = loads(dumps(v1))"))
    assert is_private(("from pickle import dumps", "wrap(dumps(v1))"))


def test_a_varied_literal_keeps_its_type():
    values = Values(Random(0), [["'key'", "7", "2.5"]], ["a b"], ["--all"])
    for text in ("3", "-1.5", "'a-1'", "b'\\xff'", "[1, 'a']", "(1,)", "{'a': [1]}", "{1}", "True"):
        literal = parsed(text).literals[0]
        varied = [eval(values.vary(literal, text)) for _ in range(300)]
        assert {type(value) for value in varied} == {type(eval(text))}
        assert any(value != eval(text) for value in varied)


def test_texts_are_drawn_that_only_one_version_of_a_pattern_matches():
    old, new = r"^v(\d{1,3})(?:-(a|rc)\w*)?$", r"^v(\d{1,4})(?:-(a|rc)\w*)?$"
    texts = matching_texts([(old, 0)], [(new, 0)], Values(Random(0), [], [], []), 60)
    assert any(re.match(new, text) and not re.match(old, text) for text in texts)
    assert any(re.match(old, text) and "-rc" in text for text in texts)


def test_a_program_shrinks_to_what_matters():
    def holds(programs):
        return [bool(re.search(r"pad\('.*!.*'", "".join(program))) for program in programs]

    program = ("from m import pad", "import io", "v1 = 'hello! you'", "v2 = 3", "pad(v1, width=v2)")
    assert shrink(program, holds) == ("from m import pad", "pad('!')")


def test_a_program_gets_the_helpers_that_it_names_but_not_those_in_its_strings():
    assert completed(["v1 = copy.copy('tmp')"]) == ("import copy", "v1 = copy.copy('tmp')")


def test_a_program_is_given_the_names_of_the_base():
    def rename(kind, old, new):
        return Rename(kind, Address.parse(old), Address.parse(new))

    translation = Translation(
        [
            rename(Named.TYPE, "src/shop/cart.py::Cart", "src/shop/basket.py::Basket"),
            rename(Named.METHOD, "src/shop/cart.py::Cart::sum", "src/shop/cart.py::Cart::total"),
            rename(Named.KEYWORD, "src/shop/cart.py::f::tax", "src/shop/cart.py::f::vat"),
        ]
    )
    program = ("from shop.basket import Basket", "Basket().total('.total vat=', vat=1)")
    assert translation.for_the_base(program) == (
        "from shop.cart import Cart as Basket",
        "Basket().sum('.total vat=', tax=1)",
    )


@pytest.mark.parametrize(
    "old, new, lines",
    [
        ("return x + K", "return x + K  # A comment.", []),
        ('"""Adds."""', '"""Sums."""', []),
        ("return x + K", "return x - K", [8]),
        ("        x += 1\n", "    x += 1\n", [7]),
        ("        x += 1\n", "", [6, 7]),
        ("K = 1", "K = 2", [1]),
    ],
)
def test_the_changed_lines_are_those_that_change_the_code(tmp_path, old, new, lines):
    text = 'K = 1\n\ndef f(x):\n    """Adds."""\n    if x:\n        x *= 2\n        x += 1\n'
    text += "    return x + K\n"
    for side, source in (("old", text), ("new", text.replace(old, new))):
        (tmp_path / side).mkdir()
        (tmp_path / side / "m.py").write_text(source)
    focus = Focus(f"{tmp_path}/new", f"{tmp_path}/old", ["m.py"], ["m.py"])
    assert sorted(line for _, line in set(focus.sites.values())) == lines


def test_a_temporary_path_has_the_same_name_in_every_run(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    paths = TemporaryPaths(f"{tmp_path}/project", ["data/a.txt"])
    assert paths.name_of(f"{tmp_path}/pytest-of-me/pytest-7/test_a0/in/a.txt") == "in/a.txt"
    assert paths.name_of(f"{tmp_path}/tmpab_cdefg/settings.toml") == "temp1/settings.toml"
    for text in (f"{tmp_path}/project", f"{tmp_path}/project/data/a.txt", "a.txt"):
        assert paths.name_of(text) is None


@pytest.mark.parametrize("ending, differs", [("_items", False), ("items", True)])
def test_a_private_name_excuses_a_text_even_past_where_that_is_cut(ending, differs):
    show = Viewer(None, set()).show
    before, after = (returns(show(f"{'a ' * 600}{name}")) for name in (ending, "lines"))
    comparer = Comparer(Translation([]), ["_items"], [])
    assert bool(comparer.contrast(before, after)) == differs


@pytest.mark.parametrize("odd_one, is_shown", [(None, True), (2, False), (9, False)])
def test_a_finding_is_dropped_if_any_fresh_base_does_otherwise(odd_one, is_shown):
    base, new = (Run([returns(text)], exact=text) for text in "12")

    def start(is_new, seed):
        runs = []

        def begin(programs, manner):
            runs[:] = [new if is_new or seed == odd_one else base] * len(programs)

        return SimpleNamespace(send=print, start=begin, finish=lambda: runs)

    finding = Finding(("pick()",), Contrast("returns", "returns"), Pair(base, new))
    assert bool(Witnesses(start, Translation([]), []).confirm(finding, ("a.py", 1))) == is_shown
