"""Earlier tests of Rust, most of which lie in the source: they are put back into today's."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from tree_sitter import Node

from physics.runners.cargo.conditions import names_of
from physics.runners.cargo.docs import DOC, Documented, documented_in
from physics.runners.cargo.lines import mark
from physics.runners.mutants import Edit, edited
from physics.runners.shared.jobs import Wanted
from physics.runners.shared.outline import Outline, Tokens
from physics.runners.shared.vendored import was_vendored
from physics.runners.shared.versions import OutlinedVersions
from physics.runners.versions import Read, Restored, Written


class CargoVersions(OutlinedVersions):
    def text(self, test: Written) -> str:
        path, titles = Wanted.of(test.name)
        docs = documented_in(path, test.file) if test.name.count(DOC) else ()
        return next((doc.text for doc in docs if (doc.title,) == titles), super().text(test))

    def restored(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        """Today's tests are blanked, and the old ones go last, so that no source changes place."""
        found = super().restored(names, changed, then, now)
        changed = [path for path in changed if not was_vendored(path, then)]
        sides = {
            path: (old, new)
            for path in sorted(changed)
            if (old := self.outline(path, then(path) or b""))
            if (new := self.outline(path, now(path) or b""))
        }
        moved = _moved(sides)
        found.places.update({name: (moved[name], 0) for name in names if name in moved})
        homes = {name.partition("::")[0] for name in moved.values()}
        for path, (old, new) in sides.items():
            if now(path) is not None and path not in homes and _tokens(old) != _tokens(new):
                found.files[path] = _with_tests_of(old, new, moved)
        for path, titles in sorted(set(map(Wanted.of, names))):
            if path in changed and titles and titles[-1].endswith(DOC):
                _put_doctest(path, titles[-1], found, then, now)
        for path in (path for path in changed if os.path.basename(path) == "Cargo.toml"):
            found.files.update(dict.fromkeys(_declared_and_absent(path, now), b"fn main() {}\n"))
        return found


def _items(outline: Outline) -> list[Node]:
    """The outermost of those in modules that are only for tests."""
    code = outline.code
    outermost = (n for n in code.found.get("testing", ()) if [*code.around("testing", n)] == [n])
    return [node for node in outermost if node.parent and code.has("block", node.parent)]


def _tokens(outline: Outline) -> list[Tokens]:
    return [outline.tokens(outline.span(node)) for node in _items(outline)]


def _moved(sides: dict[str, tuple[Outline, Outline]]) -> dict[str, str]:
    """The new name of each test that went, as it was, to a file that had none."""
    arrived = {
        new.tokens(new.span(test.node)): "::".join([path, *test.titles])
        for path, (old, new) in sides.items()
        if not _items(old)
        for test in new.tests
    }
    return {
        "::".join([path, *test.titles]): name
        for path, (old, new) in sides.items()
        for test in old.tests
        if not new.written_as(test.titles)
        and (name := arrived.get(old.tokens(old.span(test.node))))
    }


def _with_tests_of(old: Outline, new: Outline, moved: Collection[str]) -> bytes:
    """An item that is as it was stays where it is. A macro must come before its first use."""
    gone = [t.node for t in old.tests if "::".join([old.code.path, *t.titles]) in moved]
    olds = _items(old) if len(gone) < len(old.tests) or not gone else []
    staying = {_key(old, n) for n in olds} & {_key(new, n) for n in _items(new)}
    replaced = {name for node in olds for name in names_of(node)}
    leaving = [
        node
        for node in _items(new)
        if _key(new, node) not in staying
        if not new.code.has("stand_in", node) or replaced & names_of(node)
    ]
    was, data = _blanked(old, gone), _blanked(new, leaving)
    blocks = {_module_of(new, n): n for n in (new.code.root, *new.code.found.get("module", ()))}
    added: dict[int, str] = {}
    for node in (node for node in olds if _key(old, node) not in staying):
        if (block := blocks.get(_module_of(old, node))) is None:
            continue
        start, end = old.span(node)
        text = mark(was.count(b"\n", 0, start) + 1) + was[start:end].decode(errors="replace")
        if node.parent and (above := node.parent.parent) and above.type == "impl_item":
            header = was[above.start_byte : node.parent.start_byte].decode(errors="replace")
            text = f"{header}{{\n{text}\n}}"
        at = block.end_byte - 1 if block.parent else len(data)
        if node.type == "macro_definition" or b"macro_use" in was[start : node.start_byte]:
            at = _place_for_macros(new, block, leaving, at)
        added[at] = f"{added.get(at, '')}\n{text}\n"
    edits = [
        Edit("", at, at, text + mark(data.count(b"\n", 0, at) + 1)) for at, text in added.items()
    ]
    return edited(data, edits)


def _key(outline: Outline, node: Node) -> tuple[tuple[str, ...], Tokens]:
    return _module_of(outline, node), outline.tokens(outline.span(node))


def _module_of(outline: Outline, node: Node) -> tuple[str, ...]:
    scopes = outline.scopes_round(node.parent or node)
    return tuple(map(outline.code.language.name_of, scopes))


def _blanked(outline: Outline, nodes: Collection[Node]) -> bytes:
    data = bytearray(outline.code.data)
    for start, end in map(outline.span, nodes):
        data[start:end] = re.sub(rb"[^\n]", b" ", data[start:end])
    return bytes(data)


def _place_for_macros(outline: Outline, block: Node, leaving: Collection[Node], end: int) -> int:
    """Return the offset before the first item of a block that may use a macro for tests."""
    before = end
    for node in block.named_children:
        is_kept_test = outline.code.has("testing", node) and node not in leaving
        if is_kept_test or (node.type == "mod_item" and node not in leaving):
            earlier = node.prev_named_sibling
            while earlier and (earlier.is_extra or earlier.type == "attribute_item"):
                is_inner = earlier.is_extra and (earlier.text or b"")[2:3] == b"!"
                node, earlier = (node, None) if is_inner else (earlier, earlier.prev_named_sibling)
            before = min(before, node.start_byte)
    return before


def _put_doctest(path: str, title: str, found: Restored, then: Read, now: Read) -> None:
    if not path.endswith(".rs"):
        found.files[path] = then(path)
        return
    old, new = _comments(path, title, then), _comments(path, title, now)
    roots = (str(folder / "lib.rs") for folder in PurePosixPath(path).parents)
    home = next((each for each in (path, *roots) if now(each) is not None), None)
    if home and [doc.text for doc in old] != [doc.text for doc in new]:
        text = old[0]._replace(text="\n".join(doc.text for doc in old)).as_earlier() if old else ""
        found.files[home] = (found.files.get(home) or now(home) or b"") + text.encode()


def _comments(path: str, title: str, read: Read) -> list[Documented]:
    return [doc for doc in documented_in(path, read(path) or b"") if doc.title == title]


def _declared_and_absent(manifest: str, now: Read) -> Iterator[str]:
    """Test programs that came later. Cargo refuses a manifest whose files are not there."""
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        for test in tomllib.loads((now(manifest) or b"").decode()).get("test", ()):
            own, folder = f"tests/{test['name']}", os.path.dirname(manifest)
            places = [test["path"]] if "path" in test else [f"{own}.rs", f"{own}/main.rs"]
            paths = [os.path.normpath(os.path.join(folder, each)) for each in places]
            if all(now(path) is None for path in paths) and not paths[0].startswith(("/", "..")):
                yield paths[0]
