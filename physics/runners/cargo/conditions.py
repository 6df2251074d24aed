"""Rust that is compiled only for tests, or only outside them, and that is no test's helper."""

import re
from collections.abc import Collection, Iterator, Mapping

from tree_sitter import Node

from physics.runners.syntax import text_of

_OF_ITEMS = ("source_file", "declaration_list")
_OWNERS = ("match_arm", "field_initializer", "shorthand_field_initializer", "field_pattern")
_only_adds = re.compile(r"\(\s*test\s*,\s*(derive|allow|warn|deny|doc|feature|(\w+::)*automock)\b")
_is_of_lints = re.compile(
    r",\s*(allow|warn|deny|forbid|doc|no_std|no_main|inline|coverage)\b"
).search


def item_after(attribute: Node) -> Node | None:
    """Return what an attribute is on."""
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
    """Whether an attribute's condition names `test`, and not to exclude it."""
    names_it = re.match(r'#\[\s*cfg\(.*(?<![\w"-])test(?![\w"-])', attribute, re.S)
    return bool(names_it) and not re.search(r"not\([^)]*\btest\b", attribute)


def stand_ins(testing: Collection[Node], found: Mapping[str, Collection[Node]]) -> set[Node]:
    """Return the items for test builds that take the place of something for the rest of the file.

    The rest uses such an item's name, or has another item of that name. An implementation of `Drop`
    needs no name to take effect.
    """
    if not (candidates := [each for each in testing if not _is_a_module_of_tests(each)]):
        return set()
    root = candidates[0]
    while root.parent:
        root = root.parent
    rest = bytearray(b" " * root.start_byte + (root.text or b""))
    for node in (*testing, *found.get("comment", ()), *found.get("string", ())):
        rest[node.start_byte : node.end_byte] = b" " * (node.end_byte - node.start_byte)
    words = set(re.findall(r"\w+", rest.decode(errors="replace")))

    def takes_a_place(item: Node) -> bool:
        if item.type == "mod_item":
            name = text_of(item.child_by_field_name("name"))
            return bool(re.search(rf"\b{name}::|\bmod\s+{name}\b".encode(), rest))
        if item.type != "impl_item":
            return bool(words & names_of(item)) or bool(re.search(r"\*\s*;$", text_of(item)))
        body = item.child_by_field_name("body")
        methods = {
            name for each in (body.named_children if body else ()) for name in names_of(each)
        }
        return bool(methods & {"drop", *words}) and bool(words & names_of(item))

    return set(filter(takes_a_place, candidates))


def _is_a_module_of_tests(item: Node) -> bool:
    return bool(re.search(r"#\[[\w:]*test\b", text_of(item))) and item.type == "mod_item"


def sensing_words(conditions: Collection[Node], helpers: Collection[Node]) -> list[Node]:
    """Return the word `test` in each condition that is not on a test's helper."""
    found = []
    for condition in conditions:
        attribute, text = _attribute_of(condition), text_of(condition)
        if attribute and item_after(attribute) in helpers:
            continue
        is_idle = (
            attribute
            and "cfg_attr" in text_of(attribute)
            and (_only_adds.match(text) or _is_of_lints(text))
        )
        found += [] if is_idle else [each for each in _words_in(condition) if each.text == b"test"]
    return found


def labels_of(word: Node) -> set[str]:
    """Conditions that share a label must change together, or the code would not compile."""
    condition = word
    while condition.parent and condition.parent.type == "token_tree":
        condition = condition.parent
    attribute = _attribute_of(condition)
    item = item_after(attribute) if attribute else None
    labels, above = names_of(item) if item else set(), (item or word).parent
    if item and item.type == "impl_item" and (body := item.child_by_field_name("body")):
        labels.update(name for each in body.named_children for name in names_of(each))
    while above and above.type not in (*_OF_ITEMS, "function_item"):
        above = above.parent
    if above and above.type == "function_item":
        labels.add(f"in {text_of(above.child_by_field_name('name'))}")
    if (item and text_of(item).endswith("*;")) or (not item and above and above.type in _OF_ITEMS):
        labels.add(f"at {above.id if above else 0}")
    return labels


def _attribute_of(condition: Node) -> Node | None:
    above = condition.parent
    return above.parent if above and above.type == "attribute" else None


def _words_in(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        if children := (node := waiting.pop()).named_children:
            waiting += children
        else:
            yield node
