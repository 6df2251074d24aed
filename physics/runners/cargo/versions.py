"""Running earlier Rust tests. Most lie in the source, so they are put back into today's."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from tree_sitter import Node

from physics.runners.cargo.conditions import names_of
from physics.runners.cargo.docs import DOC, DocComment, doc_comments
from physics.runners.cargo.lines import mark
from physics.runners.mutants import Edit, apply_edits
from physics.runners.shared.jobs import Selector
from physics.runners.shared.outline import Outline, Tokens
from physics.runners.shared.vendored import was_vendored
from physics.runners.shared.versions import OutlinedVersions
from physics.runners.versions import Read, Restored, VersionedTest


class CargoVersions(OutlinedVersions):
    """Restores earlier `#[cfg(test)]` items and doctests into today's source files."""

    def text(self, test: VersionedTest) -> str:
        """Return a test's source text, or the whole comment for a doctest."""
        path, titles = Selector.of(test.name)
        docs = doc_comments(path, test.file) if test.name.count(DOC) else ()
        return next((doc.text for doc in docs if (doc.title,) == titles), super().text(test))

    def restore(
        self, names: Collection[str], changed: Collection[str], then: Read, now: Read
    ) -> Restored:
        """Return today's source with the earlier tests in it, and the new names of moved tests.

        Today's tests are blanked out and the old ones are appended, so that no line of the source
        moves.
        """
        found = super().restore(names, changed, then, now)
        changed = [path for path in changed if not was_vendored(path, then)]
        outlines = {
            path: (old, new)
            for path in sorted(changed)
            if (old := self.outline(path, then(path) or b""))
            if (new := self.outline(path, now(path) or b""))
        }
        moved = _moved_tests(outlines)
        found.places.update({name: (moved[name], 0) for name in names if name in moved})
        destinations = {name.partition("::")[0] for name in moved.values()}
        for path, (old, new) in outlines.items():
            if (
                now(path) is not None
                and path not in destinations
                and _test_tokens(old) != _test_tokens(new)
            ):
                found.files[path] = _with_tests_of(old, new, moved)
        for path, titles in sorted(set(map(Selector.of, names))):
            if path in changed and titles and titles[-1].endswith(DOC):
                _restore_doctest(path, titles[-1], found, then, now)
        for path in (path for path in changed if os.path.basename(path) == "Cargo.toml"):
            found.files.update(dict.fromkeys(_missing_test_programs(path, now), b"fn main() {}\n"))
        return found


def _test_items(outline: Outline) -> list[Node]:
    """Return a file's outermost test-only items."""
    code = outline.code
    outermost = (n for n in code.captures.get("testing", ()) if [*code.around("testing", n)] == [n])
    return [node for node in outermost if node.parent and code.has("block", node.parent)]


def _test_tokens(outline: Outline) -> list[Tokens]:
    """Return the tokens of each of a file's outermost test-only items."""
    return [outline.tokens(outline.span(node)) for node in _test_items(outline)]


def _moved_tests(outlines: dict[str, tuple[Outline, Outline]]) -> dict[str, str]:
    """Map old names to new for the tests that moved, unedited, to a file that had no tests.

    `outlines` has the old and the new outline of each changed file.
    """
    arrived = {
        new.tokens(new.span(test.node)): "::".join([path, *test.titles])
        for path, (old, new) in outlines.items()
        if not _test_items(old)
        for test in new.tests
    }
    return {
        "::".join([path, *test.titles]): name
        for path, (old, new) in outlines.items()
        for test in old.tests
        if not new.tests_titled(test.titles)
        and (name := arrived.get(old.tokens(old.span(test.node))))
    }


def _with_tests_of(old: Outline, new: Outline, moved: Collection[str]) -> bytes:
    """Return today's file with its test-only items replaced by the old file's.

    An unchanged item stays where it is, and a test that has moved is not put back. A macro goes
    before its first use.
    """
    gone = [t.node for t in old.tests if "::".join([old.code.path, *t.titles]) in moved]
    old_items = _test_items(old) if len(gone) < len(old.tests) or not gone else []
    staying = {_key(old, n) for n in old_items} & {_key(new, n) for n in _test_items(new)}
    replaced = {name for node in old_items for name in names_of(node)}
    leaving = [
        node
        for node in _test_items(new)
        if _key(new, node) not in staying
        if not new.code.has("stand_in", node) or replaced & names_of(node)
    ]
    old_data = _blanked(old, gone)
    data = _blanked(new, leaving)
    blocks = {_module_of(new, n): n for n in (new.code.root, *new.code.captures.get("module", ()))}
    added: dict[int, str] = {}
    for node in (node for node in old_items if _key(old, node) not in staying):
        if (block := blocks.get(_module_of(old, node))) is None:
            continue
        start, end = old.span(node)
        text = mark(old_data.count(b"\n", 0, start) + 1) + old_data[start:end].decode(
            errors="replace"
        )
        if node.parent and (above := node.parent.parent) and above.type == "impl_item":
            header = old_data[above.start_byte : node.parent.start_byte].decode(errors="replace")
            text = f"{header}{{\n{text}\n}}"
        at = block.end_byte - 1 if block.parent else len(data)
        if node.type == "macro_definition" or b"macro_use" in old_data[start : node.start_byte]:
            at = _place_for_macros(new, block, leaving, at)
        added[at] = f"{added.get(at, '')}\n{text}\n"
    edits = [
        Edit("", at, at, text + mark(data.count(b"\n", 0, at) + 1)) for at, text in added.items()
    ]
    return apply_edits(data, edits)


def _key(outline: Outline, node: Node) -> tuple[tuple[str, ...], Tokens]:
    """Return an item's module and tokens, which are equal for an item that has not changed."""
    return _module_of(outline, node), outline.tokens(outline.span(node))


def _module_of(outline: Outline, node: Node) -> tuple[str, ...]:
    """Return the names of the modules that contain a node, the innermost first."""
    scopes = outline.enclosing_scopes(node.parent or node)
    return tuple(map(outline.code.language.name_of, scopes))


def _blanked(outline: Outline, nodes: Collection[Node]) -> bytes:
    """Return a file's contents with these nodes turned to spaces, so that nothing else moves."""
    data = bytearray(outline.code.data)
    for start, end in map(outline.span, nodes):
        data[start:end] = re.sub(rb"[^\n]", b" ", data[start:end])
    return bytes(data)


def _place_for_macros(outline: Outline, block: Node, leaving: Collection[Node], end: int) -> int:
    """Return the offset before the first item of a block that may use a macro for tests.

    The nodes in `leaving` are being removed, and do not count. If there is no such item, return
    `end`.
    """
    before = end
    for node in block.named_children:
        is_kept_test = outline.code.has("testing", node) and node not in leaving
        if is_kept_test or (node.type == "mod_item" and node not in leaving):
            earlier = node.prev_named_sibling
            while earlier and (earlier.is_extra or earlier.type == "attribute_item"):
                is_inner = earlier.is_extra and (earlier.text or b"")[2:3] == b"!"
                if is_inner:  # A `//!` comment must stay first in its module.
                    break
                node, earlier = earlier, earlier.prev_named_sibling
            before = min(before, node.start_byte)
    return before


def _restore_doctest(path: str, title: str, found: Restored, then: Read, now: Read) -> None:
    """Add the earlier version of a doctest to `found.files`, if its comment has changed.

    It is appended to its own file or, if that is gone, to the crate's `lib.rs`. A file that is not
    Rust is restored whole.
    """
    if not path.endswith(".rs"):
        found.files[path] = then(path)
        return
    old, new = _comments(path, title, then), _comments(path, title, now)
    roots = (str(folder / "lib.rs") for folder in PurePosixPath(path).parents)
    home = next((file for file in (path, *roots) if now(file) is not None), None)
    if home and [doc.text for doc in old] != [doc.text for doc in new]:
        text = old[0]._replace(text="\n".join(doc.text for doc in old)).as_item() if old else ""
        text = mark(old[0].lines.start - 1) + text if old else ""
        found.files[home] = (found.files.get(home) or now(home) or b"") + text.encode()


def _comments(path: str, title: str, read: Read) -> list[DocComment]:
    """Return the documentation comments with this title in one version of a file."""
    return [doc for doc in doc_comments(path, read(path) or b"") if doc.title == title]


def _missing_test_programs(manifest: str, now: Read) -> Iterator[str]:
    """Yield the test files that a manifest declares but the earlier tests do not have.

    Cargo refuses such a manifest, so each needs a placeholder.
    """
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        for test in tomllib.loads((now(manifest) or b"").decode()).get("test", ()):
            own, folder = f"tests/{test['name']}", os.path.dirname(manifest)
            places = [test["path"]] if "path" in test else [f"{own}.rs", f"{own}/main.rs"]
            paths = [os.path.normpath(os.path.join(folder, place)) for place in places]
            if all(now(path) is None for path in paths) and not paths[0].startswith(("/", "..")):
                yield paths[0]
