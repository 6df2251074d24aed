"""Following the names in a test to the helpers and the source that they stand for.

An identity hashes a test's words together with its folder. Here each name is looked up instead, so
the result is the same wherever the test and its helpers lie, if they still mean the same code.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeAlias

from tree_sitter import Node

from physics.runners.shared.identities import Snapshot
from physics.runners.shared.outline import Outline, Tokens

is_a_name = re.compile(rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*").fullmatch


class Scope(NamedTuple):
    """A file, or a module or suite in it."""

    path: str
    block: Node


class Helper(NamedTuple):
    """A piece of test code, with the scope in which its names are looked up."""

    scope: Scope
    tokens: Tokens
    is_a_macro: bool = False
    """If true, its names are looked up where it is used instead."""


class Alias(NamedTuple):
    """A name that stands for a path of names in another scope, or for that scope itself."""

    scope: Scope
    names: Tokens = ()


Meaning: TypeAlias = Helper | Alias | bytes
"""A name means test code, or another name, or else the source or package that these bytes name."""


@dataclass
class Contents:
    """What is declared directly in one scope."""

    names: dict[bytes, list[Meaning]] = field(default_factory=dict)
    globs: list[Alias] = field(default_factory=list)
    """All the names of these scopes are imported."""
    effects: list[Helper] = field(default_factory=list)
    """These statements, such as hooks and mocks, bear on every test that uses the scope."""
    calls_on_load: list[Helper] = field(default_factory=list)
    """These declarations call something as the file loads, whether or not a test uses them."""
    loads: list[Scope] = field(default_factory=list)
    """These files of test code are loaded with this one."""

    def define(self, names: Iterable[bytes], meaning: Meaning) -> None:
        """Add a meaning to each of some names."""
        for name in names:
            self.names.setdefault(name, []).append(meaning)


class Namespaces:
    """One language's rules for finding what a name means in a snapshot. This is a base class."""

    separator: Tokens = (b".",)
    """These tokens stand between a module's name and that of its member."""

    def __init__(self, snapshot: Snapshot) -> None:
        """Prepare to look names up in a snapshot, whose files are parsed when first needed."""
        self.snapshot = snapshot
        self.contents = cache(self.read_scope)

    def read_scope(self, scope: Scope) -> Contents:
        """Return what a scope declares. `contents` is the same, but cached."""
        raise NotImplementedError

    def visible_from(self, scope: Scope) -> Iterable[Scope]:
        """Return the scopes whose names need no import in this one, the innermost first."""
        return [scope]

    def unimported(self, scope: Scope, name: bytes) -> Sequence[Meaning]:
        """Return what a name means by the language's own rules, if no visible scope declares it."""
        return ()

    def file_named(self, scope: Scope, token: bytes) -> Sequence[Meaning]:
        """Return the code that a token leads to, if it is a string that names a module."""
        return ()

    def context_of(self, outline: Outline, test: Node) -> Iterable[Tokens]:
        """Return the code around a test that bears on it, such as the header of its suite."""
        return ()

    def generated_test(self, outline: Outline, title: str) -> Node | None:
        """Return the one statement that generates a test which is not in the outline, or None."""
        return None

    def followed_files(self, with_tests: Collection[str]) -> set[str]:
        """Return the helpers' files whose names are looked up, given the files that have tests."""
        raise NotImplementedError

    def documented_test(self, path: str, title: str) -> Tokens:
        """Return what stands for a test that is written in a comment, or nothing for another."""
        return ()

    def outline(self, scope: Scope) -> Outline:
        """Return the outline of a scope's file."""
        outline = self.snapshot.outline(scope.path)
        assert outline is not None, "A scope is part of a parsed file."
        return outline

    def top_of(self, path: str) -> Scope | None:
        """Return the outermost scope of a file, or None if it is absent or is not code."""
        outline = self.snapshot.outline(path)
        return Scope(path, outline.code.root) if outline else None

    def look_up(self, scope: Scope, name: bytes) -> Sequence[Meaning]:
        """Return what a name that is written in a scope means. A local name may mean nothing."""
        found = (self.member(visible, name) for visible in self.visible_from(scope))
        return next(filter(None, found), None) or self.unimported(scope, name)

    def member(self, scope: Scope, name: bytes, seen: tuple[Scope, ...] = ()) -> Sequence[Meaning]:
        """Return what one scope declares or imports under a name. `seen` ends a cycle of globs."""
        contents = self.contents(scope)
        if name in contents.names or scope in seen:
            return contents.names.get(name, ())
        return [
            meaning
            for glob in contents.globs
            for meaning in self.member(glob.scope, name, (*seen, scope))
        ]


class Reach:
    """All the test code that one test uses, with each name replaced by what it means."""

    def __init__(self, namespaces: Namespaces) -> None:
        """Start with nothing reached."""
        self._namespaces = namespaces
        self.code: set[Tokens] = set()
        self.calls_on_load: set[Tokens] = set()
        self.paths: set[str] = set()
        """These files have some of the code."""
        self.strings: set[bytes] = set()
        """These are the strings in the code, and the paths that it imports."""
        self._seen: set[Helper | Scope] = set()
        self._waiting: list[Helper] = []

    def take(self, first: Helper) -> Tokens:
        """Add all that some code uses, and return that code with its names resolved."""
        own = self._resolved(first)
        while self._waiting:
            self.code.add(self._resolved(self._waiting.pop()))
        return own

    def _add(self, helper: Helper) -> None:
        """Queue a piece of test code, unless it has been reached already."""
        if helper not in self._seen:
            self._seen.add(helper)
            self._waiting.append(helper)

    def _enter(self, scope: Scope) -> None:
        """Add the effects of a scope and of those around it, and note what they call on loading."""
        if scope in self._seen:
            return
        self._seen.add(scope)
        self.paths.add(scope.path)
        contents = self._namespaces.contents(scope)
        self.calls_on_load.update(helper.tokens for helper in contents.calls_on_load)
        for effect in contents.effects:
            self._add(effect)
        for other in (*self._namespaces.visible_from(scope), *contents.loads):
            self._enter(other)

    def _resolved(self, helper: Helper) -> Tokens:
        """Return a helper's tokens with each path of names replaced, and queue what they name."""
        namespaces, (scope, tokens, _) = self._namespaces, helper
        self._enter(scope)
        found: list[bytes] = []
        for path in _paths_in(tokens, namespaces.separator):
            first = path[0]
            before = b"".join(found[-2:-1])
            is_a_member = found[-1:] == [b"."] and before != b"." and not before[:1].isdigit()
            if is_a_name(first) or len(path) > 1:
                meanings = () if is_a_member else namespaces.look_up(scope, first)
                if not meanings and len(path) > 1:  # A keyword may stand before `::name`.
                    for root in namespaces.look_up(scope, b"".join(namespaces.separator)):
                        if isinstance(root, Alias):
                            self._label(namespaces.member(root.scope, path[1]), path[1:], scope)
            else:
                meanings = namespaces.file_named(scope, first)
            if first[-1:] in b'"`#':
                self.strings.add(first)
                # A template or a format may name test code, which labelling it queues.
                for name in re.findall(rb"[\w$]+", first.partition(b"{")[2]):
                    self._label(namespaces.look_up(scope, name), (name,), scope)
            found.append(self._label(meanings, path, scope))
        return tuple(found)

    def _label(
        self, meanings: Sequence[Meaning], path: Tokens, user: Scope, via: tuple[Alias, ...] = ()
    ) -> bytes:
        """Return a text for what a path of names means, given the meanings of its first name.

        Test code is queued, and goes by its own name. The path is written in the scope `user`, and
        `via` has the aliases that led here.
        """
        labels = set()
        for meaning in meanings:
            if isinstance(meaning, bytes):
                self.strings.add(meaning.partition(b" ")[0])
                labels.add(b" ".join([meaning, *path[1:]]))
            elif isinstance(meaning, Helper):
                self._add(meaning._replace(scope=user) if meaning.is_a_macro else meaning)
                labels.add(b" ".join([b"helper", *path]))
            elif meaning not in via:
                labels.add(self._label_in(meaning, path[1:], user, (*via, meaning)))
        return b"|".join(sorted(labels)) or b" ".join(path)

    def _label_in(self, alias: Alias, rest: Tokens, user: Scope, via: tuple[Alias, ...]) -> bytes:
        """Return a text for what an alias, and then the names in `rest`, lead to."""
        namespaces, path = self._namespaces, (*alias.names, *rest)
        is_test_code = alias.scope.path in namespaces.snapshot.derive
        if is_test_code:
            self._enter(alias.scope)
        if path and (meanings := namespaces.member(alias.scope, path[0])):
            return self._label(meanings, path, user, via)
        if path and (meanings := namespaces.unimported(alias.scope, path[0])):
            return self._label(meanings, path, user, via)
        if is_test_code:  # Any part of the module may be meant.
            for name, meanings in namespaces.contents(alias.scope).names.items():
                self.code.add((name, self._label(meanings, (name,), user, via)))
        return b" ".join([b"module" if is_test_code else alias.scope.path.encode(), *path])


def _paths_in(tokens: Tokens, separator: Tokens) -> Iterator[Tokens]:
    """Yield each token by itself, except that names joined by the separator come as one path.

    A path that starts with a separator of two tokens, as `::a` does, has that as its first name.
    """
    at, width = 0, len(separator)
    while at < len(tokens):
        is_absolute = width > 1 and tokens[at : at + width] == separator
        if is_absolute and tokens[at - 1 : at] != (b">",):
            path = [b"".join(separator)]
        else:
            path = [tokens[at]]
            at += 1
        while (is_absolute or is_a_name(path[0])) and tokens[at : at + width] == separator:
            if not is_a_name(b"".join(tokens[at + width : at + width + 1])):
                break
            path.append(tokens[at + width])
            at += width + 1
        if path == [b"::"]:
            at += width
        yield tuple(path)
