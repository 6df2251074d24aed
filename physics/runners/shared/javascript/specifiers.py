"""Leading the imports of an earlier JavaScript file to where modules and exports are today."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from physics.core.errors import Refusal
from physics.runners.mutants import Edit
from physics.runners.renaming.names import ParsedFile
from physics.runners.renaming.relocation import Relocation
from physics.runners.renaming.versions import Version, folder_of, shared_parts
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


@lru_cache(16)
def _source_by_ending(version: Version) -> dict[str, str]:
    """Return, for each way in which a stem can end, the source file with the shortest such path."""
    found: dict[str, str] = {}
    for path in sorted(version.code, key=len, reverse=True):
        parts = stem_of(path).split("/") if path.endswith(SUFFIXES) else []
        found |= {"/".join(parts[start:]): path for start in range(len(parts))}
    return found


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
        """Return the old file that a specifier leads to, or None if it leaves the project.

        One that goes through an alias or a build's output is matched by its end.
        """
        old, written = self._relocation.old, specifier.partition("?")[0]
        paths = _paths_by_stem(old)
        if written.startswith("."):
            place = os.path.normpath(f"{folder_of(self._relocation.path)}/{written}")
            if place in old.files:
                return place
            if found := paths.get(stem_of(place)) or paths.get(f"{place}.json"):
                return found
        elif _is_foreign(written, old) or written in old.packages.values():
            return None
        parts = stem_of(written).lstrip("./#~$").split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next(filter(None, map(_source_by_ending(old).get, endings)), None)

    def _spelled(self, specifier: str, old: str, new: str) -> str:
        """Return a specifier for the file `new`, in the style of one that led to the file `old`."""
        importer, new_importer = self._relocation.path, self._relocation.new_path
        written, mark, query = specifier.partition("?")
        is_relative = written.startswith(".")
        if old == new and not (is_relative and new_importer != importer):
            return specifier
        bare, suffix = _split_suffix(written, old, new)
        is_short = not suffix and os.path.basename(bare) != "index"
        before, after = (stem_of(p) if is_short else os.path.splitext(p)[0] for p in (old, new))
        if not (is_relative and os.path.normpath(f"{folder_of(importer)}/{bare}") == before):
            # The alias or the build's folder stays, and the end that names the file changes.
            end = "/".join(shared_parts(_backwards(bare), _backwards(before))[::-1])
            base = before.removesuffix(end)
            if end and after.startswith(base):
                return bare.removesuffix(end) + after.removeprefix(base) + suffix + mark + query
        relative = os.path.relpath(after, folder_of(new_importer))
        start = "" if relative.split("/")[0] in (".", "..") else "./"
        return start + relative + suffix + mark + query

    def _edits_for(self, node: Node, target: str) -> Iterator[Edit]:
        """Yield the edits for a specifier that led to `target`, and for the names taken from it."""
        file, relocation, written = self._file, self._relocation, text_of(node)
        home = relocation.module(target)

        def quoted(module: str) -> str:
            """Return the string that leads to one of today's files."""
            specifier = self._in_new_package(self._spelled(written[1:-1], target, module))
            return written[0] + specifier + written[0]

        statement, bindings = _statement_of(node) or (node, [])
        by_module: dict[str, list[Binding]] = {}
        for binding in bindings:
            if binding.exported == WHOLE:
                yield from self._member_edits(binding, target, by_module)
                if home in relocation.new.files or not by_module:
                    by_module.setdefault(home, []).append(binding)
                continue
            moved = relocation.destination(target, binding.exported)
            if DEFAULT in (moved.name, binding.exported):
                binding = binding._replace(exported=moved.name)
            by_module.setdefault(moved.module, []).append(binding)
        if list(by_module.values()) in ([bindings], []):
            yield file.edit(node, quoted(next(iter(by_module), home)))
        else:
            parts = {quoted(module): taken for module, taken in by_module.items()}
            yield file.edit(statement, _statements(statement, written, parts))

    def _member_edits(
        self, whole: Binding, target: str, by_module: dict[str, list[Binding]]
    ) -> Iterator[Edit]:
        """Yield an edit for each use, through a whole module, of a name that has left it.

        Each new module that is then needed is added to `by_module`.
        """
        relocation, tokens, texts = self._relocation, self._file.tokens, self._file.texts
        for at, text in enumerate(texts[:-2] if relocation.departures(target) else ()):
            if text != whole.local or texts[at + 1] != "." or texts[at - 1] == ".":
                continue
            module = relocation.destination(target, texts[at + 2]).module
            if module == relocation.module(target):
                continue
            if module not in by_module:
                name = re.sub(r"\W|^(?=\d)", "_", os.path.basename(stem_of(module)))
                by_module[module] = [Binding(WHOLE, f"{name}Moved" if name in texts else name)]
            name = by_module[module][0].local
            yield Edit(self._file.code.path, tokens[at].start, tokens[at].end, name)


def _backwards(path: str) -> str:
    """Return a path with its parts in the opposite order."""
    return "/".join(path.split("/")[::-1])


def _split_suffix(written: str, old: str, new: str) -> tuple[str, str]:
    """Return a specifier without its suffix, and the suffix that it needs for the file `new`.

    `old` is the file that it led to. TypeScript's files may be imported as `.js`.
    """
    bare, suffix = os.path.splitext(written)
    if not suffix or suffix not in (*SUFFIXES, os.path.splitext(old)[1]):
        return written.rstrip("/"), ""
    stands_for_typescript = "js" in suffix and "ts" in os.path.splitext(new)[1]
    return bare, suffix if stands_for_typescript else os.path.splitext(new)[1]


def _statements(statement: Node, specifier: str, parts: Mapping[str, list[Binding]]) -> str:
    """Return code in the style of a statement that takes some names from each of some modules.

    `specifier` is the statement's own, and `parts` has the new ones. All are in quotes.
    """
    found = []
    if statement.type == "import_statement":
        keyword = "import type" if statement.children[1].type == "type" else "import"
        for module, bindings in parts.items():
            found += [f"{keyword} {clause} from {module};" for clause in _clauses(bindings)]
        return " ".join(found)
    call = text_of(statement.child_by_field_name("value"))
    for module, bindings in parts.items():
        found += [f"{names} = {call.replace(specifier, module)}" for names in _patterns(bindings)]
    return ", ".join(found)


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
