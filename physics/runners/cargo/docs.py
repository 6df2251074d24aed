"""The comments that hold doctests. A doctest is named for its item, and not for its line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from physics.runners.cargo.language import RUST
from physics.runners.syntax import Code, lines_of, text_of

DOC = "(doc)"
"""A doctest's title ends with this."""

_restored_item = re.compile(r"PhysicsEarlier\w*_([0-9a-f]+)").fullmatch


class DocComment(NamedTuple):
    """The documentation comment of one item, which may hold doctests."""

    path: str
    title: str
    lines: range
    text: str
    """This is the whole comment."""
    is_earlier: bool = False
    """If true, `as_item` has put this earlier version of the comment into today's source."""
    line: int = 0
    """This is the line of the doctest that is meant, if one is."""

    def as_item(self) -> str:
        """Return Rust code for a dummy item with this comment, named for its path and title.

        The item can go in any file of the crate, because a doctest uses only the public interface.
        """
        own = re.sub(r"\W", "", self.title.removesuffix(DOC).rpartition(".")[2])
        name = f"PhysicsEarlier{own}_{f'{self.path}::{self.title}'.encode().hex()}"
        text = re.sub(r"(?m)^(\s*/[/*])!", lambda found: found[1] + found[1][-1], self.text)
        return f"\n{text}\n#[cfg(doctest)]\nstruct {name};\n"


def doc_comments(path: str, file: bytes) -> list[DocComment]:
    """Return the documentation comments of a Rust file, one for each item that has any."""
    if not path.endswith(".rs"):
        return []
    comments: dict[tuple[Node | None, bool], list[Node]] = {}
    for node in Code(path, file, RUST).captures.get("doc", ()):
        is_inner = text_of(node)[2:3] == "!"
        item = node.parent if is_inner else _item_after(node)
        comments.setdefault((item, is_inner), []).append(node)
    found = []
    for (item, _), nodes in comments.items():
        names = [*filter(None, _enclosing_names(item))][::-1]
        lines = range(
            lines_of(nodes[0]).start,
            nodes[-1].start_point.row + 2 + text_of(nodes[-1]).rstrip().count("\n"),
        )
        text = "\n".join(text_of(node).rstrip() for node in nodes)
        if earlier := _restored_item("".join(names[-1:])):
            old_path, _, title = bytes.fromhex(earlier[1]).decode().partition("::")
            found.append(DocComment(old_path, title, lines, text, True))
        else:
            found.append(DocComment(path, f"{'.'.join(names)} {DOC}".strip(), lines, text))
    return found


def _item_after(node: Node) -> Node | None:
    """Return the item that a comment documents, past any attributes and other comments."""
    after = node.next_named_sibling
    while after and (after.is_extra or after.type == "attribute_item"):
        after = after.next_named_sibling
    return after


def _enclosing_names(node: Node | None) -> Iterator[str]:
    """Yield the name of a node and of each node around it, or "" for one that has none."""
    while node:
        field = "type" if node.type == "impl_item" else "name"
        yield "".join(re.findall(r"^\W*(\w+)", text_of(node.child_by_field_name(field))))
        node = node.parent
