"""The comments that hold doctests. A doctest is named for its item, and not for its line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from physics.runners.cargo.language import RUST
from physics.runners.syntax import Code, lines_of, text_of

DOC = "(doc)"

_an_earlier = re.compile(r"PhysicsEarlier\w*_([0-9a-f]+)").fullmatch


class Documented(NamedTuple):
    path: str
    title: str
    lines: range
    text: str
    """The whole comment."""
    is_earlier: bool = False
    line: int = 0
    """That of one doctest in it."""

    def as_earlier(self) -> str:
        """An item that carries it in any file of its crate: a doctest uses only what is public."""
        own = re.sub(r"\W", "", self.title.removesuffix(DOC).rpartition(".")[2])
        name = f"PhysicsEarlier{own}_{f'{self.path}::{self.title}'.encode().hex()}"
        text = re.sub(r"(?m)^(\s*/[/*])!", lambda found: found[1] + found[1][-1], self.text)
        return f"\n{text}\n#[cfg(doctest)]\nstruct {name};\n"


def documented_in(path: str, file: bytes) -> list[Documented]:
    if not path.endswith(".rs"):
        return []
    comments: dict[tuple[Node | None, bool], list[Node]] = {}
    for node in Code(path, file, RUST).found.get("doc", ()):
        is_inner = text_of(node)[2:3] == "!"
        comments.setdefault((node.parent if is_inner else _item_after(node), is_inner), []).append(
            node
        )
    found = []
    for (item, _), nodes in comments.items():
        names = [*filter(None, _names(item))][::-1]
        lines = range(
            lines_of(nodes[0]).start,
            nodes[-1].start_point.row + 2 + text_of(nodes[-1]).rstrip().count("\n"),
        )
        text = "\n".join(text_of(node).rstrip() for node in nodes)
        if earlier := _an_earlier("".join(names[-1:])):
            old_path, _, title = bytes.fromhex(earlier[1]).decode().partition("::")
            found.append(Documented(old_path, title, lines, text, True))
        else:
            found.append(Documented(path, f"{'.'.join(names)} {DOC}".strip(), lines, text))
    return found


def _item_after(node: Node) -> Node | None:
    after = node.next_named_sibling
    while after and (after.is_extra or after.type == "attribute_item"):
        after = after.next_named_sibling
    return after


def _names(node: Node | None) -> Iterator[str]:
    while node:
        field = "type" if node.type == "impl_item" else "name"
        yield "".join(re.findall(r"^\W*(\w+)", text_of(node.child_by_field_name(field))))
        node = node.parent
