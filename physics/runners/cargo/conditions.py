"""Rust's `cfg(test)` conditions: which mark test helpers, and which change the code under test."""

import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from physics.runners.syntax import text_of

_ITEM_CONTAINERS = ("source_file", "declaration_list")
_OWNERS = ("match_arm", "field_initializer", "shorthand_field_initializer", "field_pattern")
"""An attribute is a child of these nodes. For any other node, it is a sibling before it."""
_only_adds = re.compile(r"\(\s*test\s*,\s*(derive|allow|warn|deny|doc|feature|(\w+::)*automock)\b")
_only_affects_lints = re.compile(
    r",\s*(allow|warn|deny|forbid|doc|no_std|no_main|inline|coverage)\b"
).search


def annotated_item(attribute: Node) -> Node | None:
    """Return the node that an attribute applies to."""
    if attribute.parent and attribute.parent.type in _OWNERS:
        return attribute.parent
    item = attribute.next_named_sibling
    while item and (item.is_extra or item.type in ("attribute_item", "visibility_modifier")):
        item = item.next_named_sibling
    return item


def names_of(item: Node) -> set[str]:
    """Return the names that an item defines, imports or gives methods to."""
    if item.type == "use_declaration":
        text = text_of(item.child_by_field_name("argument"))
        return set(re.findall(r"(\w+)\s*(?=[,}]|$)", text)) - {"self", "_"}
    if item.type == "impl_item":
        return set(re.findall(r"^\W*(\w+)", text_of(item.child_by_field_name("type"))))
    fields = (item.child_by_field_name(field) for field in ("alias", "name", "field"))
    return {text_of(node) for node in fields if node}


def is_on_for_tests(attribute: str) -> bool:
    """Return whether an attribute's condition names `test`, other than inside `not(…)`."""
    names_test = re.match(r'#\[\s*cfg\(.*(?<![\w"-])test(?![\w"-])', attribute, re.S)
    return bool(names_test) and not re.search(r"not\([^)]*\btest\b", attribute)


def stand_ins(testing: Collection[Node], found: Mapping[str, Collection[Node]]) -> set[Node]:
    """Return the test-only items that take the place of something in the rest of the file.

    An item does so if the rest uses its name, or has another item of that name. An implementation
    of `Drop` takes effect without being named. `testing` has the file's test-only items, and
    `found` has the captures of its query.
    """
    candidates = [item for item in testing if not _is_a_module_of_tests(item)]
    if not candidates:
        return set()
    root = candidates[0]
    while root.parent:
        root = root.parent
    rest = bytearray(b" " * root.start_byte + (root.text or b""))
    for node in (*testing, *found.get("comment", ()), *found.get("string", ())):
        rest[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
    words = set(re.findall(r"\w+", rest.decode(errors="replace")))

    def is_a_stand_in(item: Node) -> bool:
        """Return whether the code outside tests may use a test-only item."""
        if item.type == "mod_item":
            name = text_of(item.child_by_field_name("name"))
            return bool(re.search(rf"\b{name}::|\bmod\s+{name}\b".encode(), rest))
        if item.type != "impl_item":
            return bool(words & names_of(item)) or bool(re.search(r"\*\s*;$", text_of(item)))
        body = item.child_by_field_name("body")
        methods = {
            name for member in (body.named_children if body else ()) for name in names_of(member)
        }
        return bool(methods & {"drop", *words}) and bool(words & names_of(item))

    return set(filter(is_a_stand_in, candidates))


def _is_a_module_of_tests(item: Node) -> bool:
    """Return whether a Rust item is a module with a test in it."""
    return bool(re.search(r"#\[[\w:]*test\b", text_of(item))) and item.type == "mod_item"


def test_conditions(conditions: Collection[Node], helpers: Collection[Node]) -> list[Node]:
    """Return the word `test` in each condition that can change what the source does.

    A condition on a test helper cannot, and nor can one that only adds lints or derived traits.
    """
    found = []
    for condition in conditions:
        attribute = _attribute_of(condition)
        text = text_of(condition)
        if attribute and annotated_item(attribute) in helpers:
            continue
        is_harmless = (
            attribute
            and "cfg_attr" in text_of(attribute)
            and (_only_adds.match(text) or _only_affects_lints(text))
        )
        if not is_harmless:
            found += [leaf for leaf in _leaves(condition) if leaf.text == b"test"]
    return found


def labels_of(word: Node) -> set[str]:
    """Return labels for the condition around a word `test`, such as the names that it guards.

    Conditions that share a label must change together, or the code would not compile.
    """
    condition = word
    while condition.parent and condition.parent.type == "token_tree":
        condition = condition.parent
    attribute = _attribute_of(condition)
    item = annotated_item(attribute) if attribute else None
    labels = names_of(item) if item else set()
    above = (item or word).parent
    if item and item.type == "impl_item" and (body := item.child_by_field_name("body")):
        labels.update(name for member in body.named_children for name in names_of(member))
    while above and above.type not in (*_ITEM_CONTAINERS, "function_item"):
        above = above.parent
    if above and above.type == "function_item":
        labels.add(f"in {text_of(above.child_by_field_name('name'))}")
    if (item and text_of(item).endswith("*;")) or (
        not item and above and above.type in _ITEM_CONTAINERS
    ):
        labels.add(f"at {above.id if above else 0}")
    return labels


def _attribute_of(condition: Node) -> Node | None:
    """Return the attribute whose arguments are a condition, or None for one in a macro call."""
    above = condition.parent
    return above.parent if above and above.type == "attribute" else None


def _leaves(node: Node) -> Iterator[Node]:
    """Yield the named nodes at or under a node that have no named children."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if children := node.named_children:
            waiting += children
        else:
            yield node
