"""Leading the imports of an earlier JavaScript file to where modules and exports are today."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from physics.core.errors import Refusal
from physics.runners.mutants import Edit
from physics.runners.renaming.names import ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version, folder_of
from physics.runners.shared.javascript.packages import SUFFIXES
from physics.runners.shared.javascript.workspaces import MANIFEST, parse_manifest
from physics.runners.syntax import text_of

DEFAULT, WHOLE = "default", "*"

_NODE_MODULES = "assert buffer child_process crypto events fs http os path stream url util".split()


class Binding(NamedTuple):
    """One name that a file takes from a module."""

    exported: str
    """This is the module's name for it, or `WHOLE` for the module itself."""
    local: str
    is_a_type: bool = False


def stem_of(path: str) -> str:
    """Return a path without the suffix and the `/index` that an import may leave out."""
    stem = os.path.splitext(path)[0].removesuffix(".d") if path.endswith(SUFFIXES) else path
    return folder_of(stem) if os.path.basename(stem) == "index" else stem


@lru_cache(16)
def _paths_by_stem(version: Version) -> dict[str, str]:
    """Return the file that each stem leads to. A file of types counts only if it is alone."""
    paths = sorted(version.files, key=lambda path: (not path.endswith(".d.ts"), -len(path)))
    return {stem_of(path): path for path in paths}


def package_name(manifest: bytes) -> str:
    """Return the name in a `package.json`, or "" if it has none."""
    with suppress(Refusal):
        return str(parse_manifest(MANIFEST, manifest).get("name", ""))
    return ""


@lru_cache(16)
def _installed_packages(version: Version) -> set[str]:
    """Return the names of Node's modules and the packages that the project depends on."""
    needed, own = set(_NODE_MODULES), set()
    for path in (path for path in version.files if os.path.basename(path) == MANIFEST):
        with suppress(Refusal, TypeError):
            manifest = parse_manifest(path, version.read(path))
            own.add(str(manifest.get("name")))
            for key in ("dependencies", "devDependencies", "peerDependencies"):
                needed.update(manifest.get(key, ()))
    return needed - own


def _is_foreign(specifier: str, version: Version) -> bool:
    """Return whether a specifier leads to Node or to an installed package."""
    package = "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
    return specifier.startswith("node:") or package in _installed_packages(version)


def _statement_of(specifier: Node) -> tuple[Node, list[Binding]] | None:
    """Return the `import` or the declarator that takes names from a specifier, with those names."""
    node = specifier.parent
    if node and node.type == "import_statement":
        clauses = (child for child in node.named_children if child.type == "import_clause")
        return node, [one for clause in clauses for one in _imported(clause)]
    while node and node.type in ("arguments", "call_expression", "await_expression"):
        node = node.parent
    if not (node and node.type == "variable_declarator"):
        return None
    pattern = node.child_by_field_name("name")
    if pattern is None or pattern.type != "object_pattern":
        return node, [Binding(WHOLE, text_of(pattern))]
    entries = [
        text_of(entry).partition(":") for entry in pattern.named_children if not entry.is_extra
    ]
    return node, [Binding(key.strip(), (value or key).strip()) for key, _, value in entries]


def _imported(clause: Node) -> Iterator[Binding]:
    """Yield the names that the clause of an `import` takes."""
    for node in clause.named_children:
        if node.type == "identifier":
            yield Binding(DEFAULT, text_of(node))
        elif node.type == "namespace_import":
            yield Binding(WHOLE, text_of(node.named_children[-1]))
        for entry in (entry for entry in node.named_children if entry.type == "import_specifier"):
            names = entry.named_children
            yield Binding(text_of(names[0]), text_of(names[-1]), entry.children[0].type == "type")


def foreign_names(file: ParsedFile, project: Version) -> set[str]:
    """Return the names that a file imports from Node and from installed packages."""
    specifiers = file.code.captures.get("specifier", ())
    foreign = (
        _statement_of(node) for node in specifiers if _is_foreign(text_of(node)[1:-1], project)
    )
    return {binding.local for found in foreign if found for binding in found[1]}


class SpecifierRewriter:
    """Finds the edits for one file. They keep the style of its specifiers, and all its lines."""

    def __init__(self, file: ParsedFile, relocation: Relocation) -> None:
        self._file, self._relocation = file, relocation

    def edits(self) -> Iterator[Edit]:
        """Yield the edits for each specifier that leads to one of the project's old files."""
        for node in self._file.code.captures.get("specifier", ()):
            if target := self._resolve(text_of(node)[1:-1]):
                yield from self._edits_for(node, target)
            elif (specifier := self._in_new_package(text_of(node)[1:-1])) != text_of(node)[1:-1]:
                yield self._file.edit(node, f'"{specifier}"')

    def _in_new_package(self, specifier: str) -> str:
        """Return a specifier with the new name of the project's package that it starts with."""
        for old, new in self._relocation.packages(MANIFEST).items():
            if f"{specifier}/".startswith(f"{old}/"):
                return new + specifier.removeprefix(old)
        return specifier

    def _resolve(self, specifier: str) -> str | None:
        """Return the old file that a specifier leads to.

        One that goes through an alias or a build's output is matched by its end.
        """
        old, written = self._relocation.old, specifier.partition("?")[0]
        paths = _paths_by_stem(old)
        if written.startswith("."):
            place = os.path.normpath(f"{folder_of(self._relocation.path)}/{written}")
            if (
                found := place
                if place in old.files
                else paths.get(stem_of(place)) or paths.get(f"{place}.json")
            ):
                return found
        elif _is_foreign(written, old) or written in old.packages.values():
            return None
        parts = stem_of(written).lstrip("./#~$").split("/")
        for start in range(len(parts)):
            end = "/".join(["", *parts[start:]])
            matches = [
                path
                for stem, path in paths.items()
                if f"/{stem}".endswith(end) and path in old.code
            ]
            if matches:
                return min(matches, key=len)
        return None

    def _spelled(self, specifier: str, old: str, new: str) -> str:
        """Return a specifier for the file `new`, in the style of one that led to the file `old`."""
        relocation = self._relocation
        written, mark, query = specifier.partition("?")
        if old == new and not (written.startswith(".") and relocation.new_path != relocation.path):
            return specifier
        suffix = (
            os.path.splitext(written)[1]
            if written.endswith((*SUFFIXES, os.path.splitext(old)[1]))
            else ""
        )
        if suffix == os.path.splitext(old)[1] and not (
            suffix in SUFFIXES[:4] and new.endswith(SUFFIXES[4:])
        ):
            suffix = os.path.splitext(new)[1]
        is_short = not suffix and os.path.basename(written) != "index"
        before, after = (stem_of(p) if is_short else os.path.splitext(p)[0] for p in (old, new))
        bare = os.path.splitext(written)[0] if suffix else written.rstrip("/")
        is_direct = os.path.normpath(f"{folder_of(relocation.path)}/{bare}") == before
        if not (written.startswith(".") and is_direct):
            shared = os.path.commonprefix([bare.split("/")[::-1], before.split("/")[::-1]])
            end = "/".join(shared[::-1])
            base = before.removesuffix(end)
            if end and after.startswith(base):
                return bare.removesuffix(end) + after.removeprefix(base) + suffix + mark + query
        relative = os.path.relpath(after, folder_of(relocation.new_path))
        start = "" if relative == "." or relative.split("/")[0] == ".." else "./"
        return start + relative + suffix + mark + query

    def _edits_for(self, node: Node, target: str) -> Iterator[Edit]:
        """Yield the edits for a specifier that led to `target`, and for the names taken from it."""
        file, relocation, quote = self._file, self._relocation, text_of(node)[0]
        home = relocation.module(target)

        def quoted(module: str) -> str:
            """Return the string that leads to one of today's files."""
            return (
                quote
                + self._in_new_package(self._spelled(text_of(node)[1:-1], target, module))
                + quote
            )

        statement, bindings = _statement_of(node) or (node, [])
        by_module: dict[str, list[Binding]] = {}
        for binding in bindings:
            if binding.exported == WHOLE:
                yield from self._member_edits(binding, target, by_module)
                if home in relocation.new.files or not by_module:
                    by_module.setdefault(home, []).append(binding)
            else:
                module, (name, *_) = relocation.destination(target, binding.exported)
                is_unspoken = DEFAULT in (name, binding.exported)
                by_module.setdefault(module, []).append(
                    binding._replace(exported=name) if is_unspoken else binding
                )
        if list(by_module.values()) in ([bindings], []):
            if (text := quoted(next(iter(by_module), home))) != text_of(node):
                yield file.edit(node, text)
        elif statement.type == "import_statement":
            keyword = "import type" if statement.children[1].type == "type" else "import"
            clauses = (
                (clause, module)
                for module, taken in by_module.items()
                for clause in _clauses(taken)
            )
            yield file.edit(
                statement, " ".join(f"{keyword} {c} from {quoted(m)};" for c, m in clauses)
            )
        else:
            call = text_of(statement.child_by_field_name("value"))
            patterns = (
                (pattern, module)
                for module, taken in by_module.items()
                for pattern in _patterns(taken)
            )
            yield file.edit(
                statement,
                ", ".join(f"{p} = {call.replace(text_of(node), quoted(m))}" for p, m in patterns),
            )

    def _member_edits(
        self, whole: Binding, target: str, by_module: dict[str, list[Binding]]
    ) -> Iterator[Edit]:
        """Yield an edit for each use, through a whole module, of a name that has left it.

        Each new module that is then needed is added to `by_module`.
        """
        relocation, tokens, texts = self._relocation, self._file.tokens, self._file.texts
        for at in (at for at, text in enumerate(texts[:-2]) if text == whole.local):
            module = relocation.destination(target, texts[at + 2]).module
            if (
                texts[at + 1] == "."
                and texts[at - 1] != "."
                and module != relocation.module(target)
            ):
                name = re.sub(r"\W|^(?=\d)", "_", os.path.basename(stem_of(module)))
                name += "Moved" if name in texts else ""
                by_module[module] = [Binding(WHOLE, name)]
                yield Edit(self._file.code.path, tokens[at].start, tokens[at].end, name)


def _clauses(bindings: list[Binding]) -> Iterator[str]:
    """Yield the clauses of the `import` statements that take some names from one module."""
    named = []
    for exported, local, is_a_type in bindings:
        if exported in (WHOLE, DEFAULT):
            yield f"* as {local}" if exported == WHOLE else local
        else:
            entry = local if local == exported else f"{exported} as {local}"
            named.append(f"type {entry}" if is_a_type else entry)
    if named:
        yield f"{{ {', '.join(named)} }}"


def _patterns(bindings: list[Binding]) -> Iterator[str]:
    """Yield the patterns of the declarators that take some names from one required module."""
    yield from (one.local for one in bindings if one.exported == WHOLE)
    named = [one for one in bindings if one.exported != WHOLE]
    if entries := [o.local if o.local == o.exported else f"{o.exported}: {o.local}" for o in named]:
        yield f"{{ {', '.join(entries)} }}"
