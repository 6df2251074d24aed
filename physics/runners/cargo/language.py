"""The description of Rust's syntax: its tests, its mutants and the code that traces its lines."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import tree_sitter_rust
from tree_sitter import Node

from physics.runners.cargo.conditions import (
    annotated_item,
    is_on_for_tests,
    labels_of,
    stand_ins,
    test_conditions,
)
from physics.runners.shared.c_family import OPERATORS, parse_number
from physics.runners.syntax import Atom, Language, TracingTemplates, text_of

_QUERY = r"""
(function_item) @function
(mod_item body: (_) @block @module) @scope
[(expression_statement) (let_declaration)] @statement
(block (_) @step)
[(string_literal) (raw_string_literal) (char_literal)] @string
[(const_item) (static_item) (const_block) (array_type) (type_arguments)] @constant
(function_item (function_modifiers "const")) @constant

(source_file) @block
(impl_item !trait body: (_) @block)
[(line_comment) (block_comment)] @comment
([(line_comment) (block_comment)] @doc (#match? @doc "^/([/*]!|//([^/]|$)|\\*\\*[^*/])"))
(attribute_item) @attribute
[(function_item name: (_) @defined) (struct_item name: (_) @defined) (enum_item name: (_) @defined)
  (const_item name: (_) @defined) (static_item name: (_) @defined) (type_item name: (_) @defined)
  (macro_definition name: (_) @defined) (impl_item type: (_) @defined !trait)] @definition
(use_declaration argument: [(identifier) (scoped_identifier) (use_as_clause)] @imported)
(use_list [(identifier) (scoped_identifier) (use_as_clause)] @imported)
(block [(function_item) (use_declaration) (const_item) (static_item) (struct_item)] @shadowing)

(call_expression function: [(identifier) @callee (field_expression field: (_) @callee)
  (scoped_identifier name: (_) @callee)])
(token_tree (identifier) @callee . (token_tree "("))
[(identifier) (type_identifier)] @name
(let_declaration pattern: (identifier) @bound)
(function_item name: (_) @bound)
(macro_invocation macro: (_) @_name (#match? @_name "assert|panic|unreachable")) @assertion
(field_expression field: (_) @_name (#match? @_name "^(unwrap|expect)")) @assertion
(try_expression) @assertion

[(integer_literal) (float_literal) (string_literal) (boolean_literal)] @literal
(binary_expression operator: ["==" "!="]) @key
[(match_pattern) (array_expression)] @key
[(if_expression) (match_expression) (let_declaration) (const_item) (static_item)] @unit

[(attribute_item) (parameters) (macro_invocation) (array_type) (type_arguments)] @alone
(call_expression function: (field_expression field: (_) @_name (#eq? @_name "expect"))
  arguments: (_) @alone)
(field_expression field: (integer_literal) @alone)

(binary_expression operator: _ @token)
(compound_assignment_expr operator: _ @token)
(boolean_literal) @token
[(integer_literal) (float_literal)] @number
(return_expression (_) @returned)
(function_item body: (block (_expression) @returned .))
(string_literal (string_content) @text)
(if_expression condition: (_expression) @condition)
(expression_statement
  [(call_expression) (assignment_expression) (compound_assignment_expr)] @effect)

(macro_invocation macro: (_) @_name (#eq? @_name "cfg") (token_tree) @configured)
(attribute (identifier) @_name (#match? @_name "^cfg(_attr)?$") arguments: (token_tree) @configured)
(token_tree (identifier) @_name . (token_tree) @configured (#match? @_name "^cfg(_attr)?$"))
((call_expression function: (_) @_name) @executable (#match? @_name "\\bcurrent_exe$"))
((call_expression function: (_) @_name) @thread (#match? @_name "\\bthread::current$"))
(call_expression function: (_) @_name arguments: (arguments . (_) @variable)
  (#match? @_name "\\benv::var(_os)?$") (#match? @variable "CARGO_MANIFEST|RUST_TEST|RUSTC_BOOT"))
"""

# Each test has a thread of its own, and so starts with nothing seen.
_STEPPING = TracingTemplates(
    head="",
    tail="""
#[allow(dead_code, unused_extern_crates, unused_qualifications)]
fn physics_step<file>(n: isize) {
    extern crate std;
    std::thread_local!(static SEEN: std::cell::RefCell<std::vec::Vec<bool>> =
        std::cell::RefCell::new(std::vec![false; <count>]));
    let at = if n < 0 { 0 } else { n as usize };
    if let Ok(false) = SEEN.try_with(|seen| std::mem::replace(&mut seen.borrow_mut()[at], true)) {
        if let Ok(mut log) = std::fs::OpenOptions::new().append(true).open(<log>) {
            let thread = std::thread::current().id();
            let line = std::format!("{}{:?} {}\\n", std::process::id(), thread, n);
            let _ = std::io::Write::write_all(&mut log, line.as_bytes());
        }
    }
}
""",
    step="physics_step<file>(<n>); ",
)

_INTEGER_TYPES = "i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize".split()
_VALUES = {
    **{name: ["0", "79"] for name in _INTEGER_TYPES},
    **{name: ["0.0", "7919.5"] for name in ("f32", "f64")},
    "": ["()"],
    "()": ["()"],
    "bool": ["false", "true"],
    "char": ["' '", "'?'"],
    "&str": ['""', '"?"'],
    "String": ["String::new()", 'String::from("?")'],
}

_is_a_test = re.compile(r"#\[\s*(\w+::)*(test|rstest|test_case)\b").match
_is_for_tests = re.compile(r"#\[\s*cfg\(\s*(all\(\s*)?test\s*[,)]").match


def _values_of(kind: str) -> Sequence[str]:
    """Return Rust expressions for different values of the type named `kind`.

    An unknown type gets only `Default::default()`. If that does not compile, the mutant counts as
    caught.
    """
    generic = re.fullmatch(r"(?:\w+::)*(Option|Result|Vec)<\s*([^,]+).*>", kind, re.S)
    if not generic:
        return _VALUES.get(re.sub(r"'\w+\s+", "", kind)) or ["Default::default()"]
    inner = _values_of(generic[2].strip())
    if generic[1] == "Result":
        return [f"Ok({value})" for value in inner]
    if generic[1] == "Option":
        return ["None", f"Some({inner[-1]})"]
    return ["Vec::new()", f"vec![{inner[-1]}]"]


def _parse_literal(literal: str) -> Atom | None:
    """Return the value of a Rust literal, or None if it cannot be read."""
    with suppress(ValueError):
        return json.loads(literal) if literal[:1] in '"tf' else parse_number(literal)
    return None


def _refine_captures(found: Mapping[str, Collection[Node]]) -> dict[str, list[Node]]:
    """Return the captures to add to or replace those that the Rust query `found`.

    They depend on attributes: tests, test-only items, conditions, steps and assertions.
    """
    tests, testing, optional = set(), set(), set()
    for attribute in found.get("attribute", ()):
        if not (item := annotated_item(attribute)):
            continue
        is_an_item = (item.parent or item).type in ("source_file", "declaration_list")
        if _is_a_test(text_of(attribute)):
            tests.add(item)
        elif is_an_item and _is_for_tests(text_of(attribute)):
            testing.add(item)
        elif is_an_item and is_on_for_tests(text_of(attribute)):
            optional.add(item)
    standing_in = stand_ins(tests | testing | optional, found) - tests
    helpers = (tests | testing | optional) - standing_in
    steps = (n for n in found.get("step", ()) if not n.is_extra and "attribute" not in n.type)
    return {
        "test": list(tests),
        "testing": list(tests | testing),
        "stand_in": list(standing_in),
        "configured": test_conditions(found.get("configured", ()), helpers),
        "step": [node for node in steps if node.type != "label"],
        "assertion": [*found.get("assertion", ()), *(t for t in tests if _should_panic(t))],
    }


def _should_panic(test: Node) -> bool:
    """Return whether one of the two attributes before a test is `should_panic`."""
    before = test.prev_named_sibling
    return any("should_panic" in text_of(n) for n in (before, before and before.prev_named_sibling))


RUST = Language(
    suffixes=(".rs",),
    grammar=tree_sitter_rust.language,
    query=_QUERY,
    value_of=_parse_literal,
    tokens=OPERATORS,
    rewrites={"text": "X{}", "condition": "!({})", "effect": "if false { {}; }"},
    return_template="if true { return {}; }",
    samples={},
    wrong_results={
        **{name: ["({}) + 1"] for name in _INTEGER_TYPES},
        "f64": ["({}) * 1.0001", "({}) * 1.01"],
        "String": ['({}) + " "'],
    },
    common=set("assert assert_eq assert_ne vec Some None Ok Err String Vec from len new".split()),
    extra_captures=_refine_captures,
    result="return_type",
    names="physics.runners.cargo.names",
    values=lambda result: _values_of(text_of(result)),
    tracing=_STEPPING,
    labels=lambda node: labels_of(node) if node.text == b"test" else (),
    hides={
        "configured": "any()",
        "executable": '{}.map(|_| std::path::PathBuf::from("/program"))',
        "thread": "std::thread::spawn(|| {}).join().unwrap()",
        "variable": '""',
    },
)
