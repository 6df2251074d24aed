"""Deciding which words of an earlier test stand for a renamed definition.

Types are not known here, so `x.size` may or may not mean the method that was renamed. The change
itself is the best witness: its author, or their tool, renamed some uses in today's tests and left
others. A use with no such witness is renamed if it fits. Two rules keep that safe. A word that
belongs to the test or to another package is never renamed. And neither is one whose old and new
names could both be valid in the same place, so a wrong choice makes the test fail.
"""

import os
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property

from tree_sitter import Node

from physics.core.renames import MEMBERS, Address, Moves, Named, Rename
from physics.runners.mutants import Edit
from physics.runners.renaming.matching import align
from physics.runners.renaming.names import Definition, ParsedFile
from physics.runners.renaming.versions import Version
from physics.runners.syntax import span_of, text_of

_QUALIFIES = (".", "::")

NEARBY = 200
"""The owner of a name is looked for among so many tokens before its use."""


def is_unambiguous(rename: Rename, moves: Moves, new: Version) -> bool:
    """Return whether no use of an old name could be valid under both it and the new name.

    That can happen if another module or type has both, or if a type shares its members with one
    that still has the old name. A keyword's function is known at each use, so it is always safe.
    """
    if rename.kind == Named.KEYWORD:
        return True
    home, is_a_member = moves.follow(rename.old.owner), rename.kind in MEMBERS
    for other in new.definitions_named(rename.old.name):
        owner = other.address.owner
        if other.kind == Named.KEYWORD or (other.kind in MEMBERS) != is_a_member or owner == home:
            continue
        twin = Address(owner.module, (*owner.names, rename.new.name))
        if new.has(twin) or (is_a_member and _are_related(owner, home, new)):
            return False
    return True


def _are_related(one: Address, other: Address, version: Version) -> bool:
    """Return whether either of two types inherits from the other, directly or not."""

    def ancestors(name: str) -> set[str]:
        """Return the names of all the types that those of this name inherit from."""
        found, waiting = set[str](), [name]
        while waiting:
            types = [d for d in version.definitions_named(waiting.pop()) if d.kind == Named.TYPE]
            above = {parent for d in types for parent in d.file.names.supertypes(d)} - found
            found |= above
            waiting += above
        return found

    return one.name in ancestors(other.name) or other.name in ancestors(one.name)


class WordRewriter:
    """Finds the edits that give one earlier file the new names."""

    def __init__(
        self,
        file: ParsedFile,
        today: ParsedFile,
        renames: Mapping[str, Sequence[Rename]],
        old: Version,
        new: Version,
        *,
        is_source: bool,
    ) -> None:
        """Prepare to rewrite `file`, of which `today` is the current version, which may be empty.

        `renames` are listed by their old names. If the file `is_source`, what it defines is the
        project's, and is renamed too.
        """
        self._file, self._renames, self._old, self._new = file, renames, old, new
        self._texts, self._today = file.texts, today.texts
        self._own = set() if is_source else _names_defined(file.definitions)
        self._members = {one.node for one in file.definitions if one.kind in MEMBERS}

    @cached_property
    def _aligned(self) -> dict[int, int]:
        """Return the position in today's file of each token that has a counterpart there."""
        return align(self._texts, self._today)

    @cached_property
    def _foreign(self) -> Collection[str]:
        """Return the names that the file imports from other people's packages."""
        return self._file.names.foreign_names(self._file, self._old)

    def edits(self) -> Iterator[Edit]:
        """Yield an edit for each use of a renamed definition."""
        tokens = self._file.tokens
        uses = [at for at, t in enumerate(tokens) if t.text in self._renames and not t.is_a_string]
        witnessed = {at: text for at in uses if (text := self._as_today(at))}
        by_context = {self._context(at): text for at, text in witnessed.items()}
        hiding: dict[tuple[Node, str], None] = {}
        for at in uses:
            token = tokens[at]
            text = witnessed.get(at) or by_context.get(self._context(at)) or self._guess(at)
            if text and text != token.text and self._is_allowed(at, text):
                yield Edit(self._file.code.path, token.start, token.end, text)
                if self._is_bare(at) and (scope := self._file.scope_binding(text, self._node(at))):
                    hiding[scope, text] = None
        for scope, name in hiding:
            yield from self._variable_edits(scope, name)

    def _variable_edits(self, scope: Node, name: str) -> Iterator[Edit]:
        """Yield edits that give a function's variable another name, so that it hides no new one."""
        tokens, (start, end) = self._file.tokens, span_of(scope)
        for at in range(bisect_left(tokens, (start,)), bisect_left(tokens, (end,))):
            token = tokens[at]
            if token.text == name and not token.is_a_string and self._is_bare(at):
                is_shorthand = self._file.code.has("shorthand", self._node(at))
                text = f"{name}: {name}_own" if is_shorthand else f"{name}_own"
                yield Edit(self._file.code.path, token.start, token.end, text)

    def _is_bare(self, at: int) -> bool:
        """Return whether a word is looked up by itself, and is not a member, label or string."""
        node = self._node(at)
        is_a_label = self._file.code.has("label", node) or self._file.is_naming(node)
        return not (self._qualifier(at) or is_a_label or node.parent in self._members)

    def _node(self, at: int) -> Node:
        """Return the node of the token at a position."""
        return self._file.node_at(self._file.tokens[at])

    def _qualifier(self, at: int) -> str:
        """Return the token before the dot that precedes a word, or "" if there is no dot."""
        is_qualified = at > 1 and self._texts[at - 1] in _QUALIFIES and self._texts[at - 2] != "."
        return self._texts[at - 2] if is_qualified else ""

    def _context(self, at: int) -> tuple[str, str, str]:
        """Return a key that is equal for uses of a word that probably mean the same thing."""
        node = self._node(at)
        is_a_label = self._file.code.has("label", node)
        return self._texts[at], node.type, _callee(node) if is_a_label else self._qualifier(at)

    def _as_today(self, at: int) -> str | None:
        """Return what today's file has for a word, if that is the word or one of its new names."""
        if (now := self._aligned.get(at)) is None:
            return None
        word, today = self._texts[at], self._today
        names = [rename.new.name for rename in self._renames[word]]
        longer = []  # Each of these forms keeps the old word as the name of a variable.
        if self._file.code.has("shorthand", self._node(at)):
            longer += [(name, ":", word) for name in names] + [(word, ":", name) for name in names]
        if "as" not in self._texts[max(at - 1, 0) : at + 2]:
            longer += [(name, "as", word) for name in names]
        for form in longer:
            if list(form) in (today[now : now + 3], today[max(now - 2, 0) : now + 1]):
                return " ".join(form).replace(" :", ":")
        return today[now] if today[now] in (word, *names) else None

    def _guess(self, at: int) -> str | None:
        """Return the likeliest new text for a use that today's file says nothing about."""
        node, word = self._node(at), self._texts[at]
        fitting = [rename for rename in self._renames[word] if self._fits(rename, at)]
        if not fitting:
            return None
        rename = max(
            fitting, key=lambda one: (one.is_public, self._last_mention(one.old.owner, at))
        )
        if self._file.code.has("shorthand", node):
            is_the_label = rename.kind in MEMBERS and self._is_a_variable(word, node)
            if is_the_label:
                return f"{rename.new.name}: {word}"
            if node.parent and "pattern" not in node.parent.type:
                return f"{word}: {rename.new.name}"
        return rename.new.name

    def _fits(self, rename: Rename, at: int) -> bool:
        """Return whether a word stands where a definition of the renamed kind could be used."""
        code, node = self._file.code, self._node(at)
        if rename.kind == Named.KEYWORD:
            return code.has("label", node) and self._is_passed_to(rename, node)
        if rename.kind not in MEMBERS:
            return not code.has("label", node) or code.has("variable", node)
        is_defined = node.parent in self._members
        is_labelled = code.has("label", node) or code.has("shorthand", node)
        return is_defined or is_labelled or bool(self._qualifier(at)) or self._file.is_naming(node)

    def _is_passed_to(self, keyword: Rename, label: Node) -> bool:
        """Return whether a call names a keyword's function or class, as `partial(f, …)` does too.

        A class that inherits from the keyword's counts as well.
        """
        *owners, _ = keyword.old.names
        arguments = (
            label.parent.parent.named_children if label.parent and label.parent.parent else []
        )
        passed = {text_of(argument).rpartition(".")[2] for argument in arguments[:2]}
        if _callee(label) in owners or not passed.isdisjoint(owners):
            return True
        return _are_related(Address("", (_callee(label),)), Address("", (owners[0],)), self._old)

    def _last_mention(self, owner: Address, at: int) -> int:
        """Return the last position shortly before `at` that names a type or module, or else -1."""
        name = owner.name or os.path.splitext(os.path.basename(owner.module))[0]
        nearby = range(at, max(at - NEARBY, 0) - 1, -1)
        return next((before for before in nearby if self._texts[before] == name), -1)

    def _is_a_variable(self, word: str, node: Node) -> bool:
        """Return whether a bare word is the test's own variable, function or type."""
        return word in self._own or self._file.is_bound_at(word, node)

    def _is_allowed(self, at: int, text: str) -> bool:
        """Return whether a word may be replaced, since it cannot belong to anything else."""
        code, node, word = self._file.code, self._node(at), self._texts[at]
        if code.has("protected", node):
            return False
        if qualifier := self._qualifier(at):
            is_built_in = self._file.names.are_built_in_together(code.language, word, text)
            is_foreign = qualifier in self._foreign and not self._qualifier(at - 2)
            return not (is_built_in or is_foreign)
        if code.has("label", node):
            is_a_key = _callee(node) in self._file.names.mappings
            return not (is_a_key or self._is_still_a_keyword(word, _callee(node)))
        if text.endswith((f": {word}", f" as {word}")) or not self._is_bare(at):
            return True
        if word in self._foreign or self._is_a_variable(word, node):
            return False
        name = text.rpartition(" ")[2]  # A function's variable of this name gets another one.
        is_hidden = name != text and self._file.is_bound_at(name, node)
        return not (is_hidden or name in self._foreign or name in self._own)

    def _is_still_a_keyword(self, word: str, callee: str) -> bool:
        """Return whether `callee` is one of the project's functions that still takes `word`."""
        if not callee or any(callee in one.old.names[:-1] for one in self._renames[word]):
            return False
        keywords = (one for one in self._new.definitions_named(word) if one.kind == Named.KEYWORD)
        return any(callee in keyword.address.names[:-1] for keyword in keywords)


def _names_defined(definitions: Sequence[Definition]) -> set[str]:
    """Return the names that a file defines at its top, other than by importing them."""
    at_the_top = (one for one in definitions if len(one.address.names) == 1)
    return {one.address.name for one in at_the_top if one.kind != Named.IMPORT}


def _callee(label: Node) -> str:
    """Return the last name of the function that a keyword is passed to, or "" if it is not."""
    arguments = label.parent and label.parent.parent
    call = arguments and arguments.parent
    return text_of(call and call.child_by_field_name("function")).rpartition(".")[2]
