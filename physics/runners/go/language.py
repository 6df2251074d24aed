"""The description of Go's syntax: its tests, its mutants and the code that traces its lines."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest

import tree_sitter_go
from tree_sitter import Node

from physics.runners.shared.c_family import OPERATORS, parse_number
from physics.runners.syntax import Atom, Language, TracingTemplates, text_of

_QUERY = r"""
[(function_declaration) (method_declaration)] @function
[(expression_statement) (return_statement) (assignment_statement)] @statement
(short_var_declaration) @statement
(statement_list (_) @step)
[(interpreted_string_literal) (raw_string_literal)] @string

(source_file) @block
(package_clause) @comment @top
((comment) @comment (#not-match? @comment "^//(go:| ?\\+build)"))
(function_declaration name: (_) @_name (#match? @_name "^(Test|Example|Fuzz)")
  (#not-eq? @_name "TestMain") parameters: (_) @_takes
  (#match? @_takes "^\\(\\s*(\\w*\\s*\\*(\\w+\\.)?[TF],?)?\\s*\\)$") !result) @test
(function_declaration name: (_) @defined (#not-match? @defined "^(init|TestMain)$")) @definition
(method_declaration receiver: (_ (_ type: (_) @defined)) name: (_) @defined) @definition
(type_declaration (_ name: (_) @defined)) @definition
(const_declaration (const_spec name: (_) @defined)) @definition
((var_declaration (var_spec name: (identifier) @defined)) @definition (#not-match? @defined "^_$"))
((import_spec) @imported (#not-match? @imported "^[_.]\\s"))
(composite_literal type: [(slice_type element: (struct_type)) (map_type value: (struct_type))]
  body: (literal_value (_) @row))
(defer_statement) @shadowing

(call_expression function: [(identifier) @callee (selector_expression field: (_) @callee)])
[(identifier) (type_identifier)] @name
(short_var_declaration left: (_ (identifier) @bound))
(parameter_declaration name: (identifier) @bound)
(call_expression function: (selector_expression) @_name
  (#match? @_name "(\\.(Error|Fatal|Fail)(f|Now)?$)|^(assert|require|is|qt|c)\\.")) @assertion
(call_expression arguments: (argument_list . (identifier) @_first) (#eq? @_first "t")) @assertion

[(int_literal) (float_literal) (interpreted_string_literal) (raw_string_literal)] @literal
[(true) (false)] @literal
(binary_expression operator: ["==" "!="]) @key
(expression_case value: (_) @key)
(literal_value) @key
[(if_statement) (expression_switch_statement) (var_declaration) (return_statement)] @unit

[(comment) (parameter_list) (import_declaration) (struct_type) (array_type)] @alone
(call_expression function: (_) @_name
  (#match? @_name "^(panic|errors\\.New|fmt\\.Errorf|s?log\\.\\w+)$") arguments: (_) @alone)

(binary_expression operator: _ @token)
(assignment_statement operator: _ @token)
[(true) (false) "++" "--"] @token
[(int_literal) (float_literal)] @number
(return_statement (expression_list . (_) @returned .))
(interpreted_string_literal (interpreted_string_literal_content) @text)
(if_statement condition: (_) @condition)
(statement_list [(expression_statement) (inc_statement) (dec_statement)] @effect)

((selector_expression) @testing_is (#match? @testing_is "^\\w+\\.Testing$"))
((comment) @constraint (#match? @constraint "^//go:build .*(test|mock|fake|stub|unit)"))
((call_expression function: (_) @_name arguments: (_) @_given) @flag
  (#match? @_name "^flag\\.(CommandLine\\.)?Lookup$") (#match? @_given "test"))
((selector_expression) @arguments (#eq? @arguments "os.Args"))
((call_expression function: (_) @_name) @caller (#eq? @_name "runtime.Caller"))
((call_expression function: (_) @_name) @stack (#eq? @_name "debug.Stack"))
((call_expression function: (_) @_name) @executable (#eq? @_name "os.Executable"))
"""

_STEPPING = TracingTemplates(
    head='; import (physicsOs "os"; physicsNumbers "strconv"; physicsSync "sync")',
    tail="""
var physicsSeen<file> [<count>]string
var physicsLock<file> physicsSync.Mutex

func physicsStep<file>(n int) {
	physicsLock<file>.Lock()
	defer physicsLock<file>.Unlock()
	test, word := "#"+physicsOs.Getenv("PHYSICS_TEST"), physicsNumbers.Itoa(n)
	if test == "#"+word || n > 0 && physicsSeen<file>[n] == test {
		return
	} else if n > 0 {
		physicsSeen<file>[n] = test
	} else {
		physicsOs.Setenv("PHYSICS_TEST", word)
	}
	if log, err := physicsOs.OpenFile(<log>, physicsOs.O_APPEND|physicsOs.O_WRONLY, 0); err == nil {
		log.WriteString(physicsNumbers.Itoa(physicsOs.Getpid()) + " " + word + "\\n")
		log.Close()
	}
}

func physicsArguments<file>() []string {
	all := physicsOs.Args
	if len(all) > 1 && len(all[1]) > 6 && all[1][:6] == "-test." {
		return []string{"program"}
	}
	return all
}
""",
    step="physicsStep<file>(<n>); ",
)

_test_tags = re.compile(r"\w*(?:test|mock|fake|stub|unit)\w*")

_NUMBERS = "int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 byte rune float32 float64"
_AN_ERROR = "func() (e error) { defer func() { e = recover().(error) }(); panic(*(*int)(nil)) }()"
"""This expression gives an error that is not nil, and needs no import."""
_VALUES = {
    "bool": ["false", "true"],
    "string": ['""', '"?"'],
    "error": ["nil", _AN_ERROR],
    **{name: ["0", "79"] for name in _NUMBERS.split()},
}


def _return_values(result: Node | None) -> Sequence[str]:
    """Return Go expressions that a function with this declared result could return.

    Each has a value for every result, joined by commas. With no result, the only one is "".
    """
    if result is None:
        return [""]
    if result.type != "parameter_list":
        return _values_of(text_of(result))
    columns = [
        _values_of(text_of(kind))
        for node in result.named_children
        if (kind := node.child_by_field_name("type"))
        for _ in node.children_by_field_name("name") or [node]
    ]
    if all(len(values) > 1 for values in columns):
        return [", ".join(row) for row in zip_longest(*columns)]
    return [", ".join(values[0] for values in columns)]


def _values_of(kind: str) -> Sequence[str]:
    """Return a type's zero value as code, and a second value if one is known."""
    if kind.startswith("[]"):
        return ["nil", f"make({kind}, 1)"]
    return _VALUES.get(kind) or ["nil" if kind.startswith(("*", "map[")) else f"*new({kind})"]


def _parse_literal(literal: str) -> Atom | None:
    """Return the value of a Go literal, or None if it cannot be read."""
    if literal.startswith("`"):
        return literal[1:-1]
    with suppress(ValueError):
        return json.loads(literal) if re.match('["tf]', literal) else parse_number(literal)
    return None


def _disable_test_tags(constraint: str) -> str:
    """Return a build constraint with each tag for tests replaced by one that is never set."""
    return _test_tags.sub("physics_never", constraint)


def _is_from_testing(selector: Node) -> bool:
    """Return whether a selector is from the package `testing`, under any import name."""
    root, name = selector, text_of(selector).partition(".")[0]
    while root.parent:
        root = root.parent
    return name == "testing" or bool(re.search(rf'\b{name}\s+"testing"', text_of(root)))


def _refine_captures(found: Mapping[str, Collection[Node]]) -> dict[str, list[Node]]:
    """Return the captures that replace some of those that the Go query `found`.

    A comment in an example is its expected output, so it counts as a string and an assertion.
    """
    examples = [test for test in found.get("test", ()) if text_of(test).startswith("func Example")]
    expected = [
        node
        for node in found.get("comment", ())
        if any(test.start_byte < node.start_byte < test.end_byte for test in examples)
    ]
    return {
        "comment": list(set(found.get("comment", ())).difference(expected)),
        "testing_is": [n for n in found.get("testing_is", ()) if _is_from_testing(n)],
        "string": [*found.get("string", ()), *expected],
        "assertion": [*found.get("assertion", ()), *expected],
        "step": [node for node in found.get("step", ()) if not node.is_extra],
        "row": [node for node in found.get("row", ()) if not node.is_extra],
    }


GO = Language(
    suffixes=(".go",),
    grammar=tree_sitter_go.language,
    query=_QUERY,
    value_of=_parse_literal,
    tokens=OPERATORS,
    rewrites={"text": "X{}", "condition": "!({})", "effect": "if false { {} }"},
    return_template="return {}",
    samples={},
    wrong_results={
        **{name: ["({}) + 1", "({}) - 1"] for name in ("int", "int32", "int64")},
        "float64": ["({}) * 1.0001", "({}) * 1.01"],
        "string": ['({}) + " "'],
    },
    constructors=("init",),
    names="physics.runners.go.names",
    common={
        *_NUMBERS.split(),
        *"bool string error len cap make new append copy delete panic min max print".split(),
        *"T Run Error Errorf Fatal Fatalf Fail FailNow Log Logf Skip Helper Parallel".split(),
    },
    extra_captures=_refine_captures,
    result="result",
    values=_return_values,
    tracing=_STEPPING,
    labels=lambda node: _test_tags.findall(text_of(node)) if node.is_extra else (),
    hides={
        "testing_is": "func() bool { _ = {}; return false }",
        "constraint": _disable_test_tags,
        "flag": "map[bool]*flag.Flag{false: {}}[true]",
        "arguments": "func() []string { _ = {}; return physicsArguments<file>() }()",
        "caller": 'func() (uintptr, string, int, bool) { {}; return 0, "main.go", 1, true }()',
        "stack": "{}[:0]",
        "executable": 'func() (string, error) { {}; return "/program", nil }()',
    },
)
