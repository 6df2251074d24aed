"""One version of a project's files, which are parsed as they are needed."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from importlib import import_module
from itertools import takewhile

from physics.core.bundle import Files
from physics.core.renames import Address
from physics.runners.renaming.names import Definition, Names, ParsedFile
from physics.runners.syntax import Language, is_vendored, language_among


@lru_cache(1024)
def parse(path: str, data: bytes, language: Language) -> ParsedFile:
    """Return a file parsed for its names. Many versions of a project share most of their files."""
    return names_of(language).parse(path, data, language)


@cache
def names_of(language: Language) -> Names:
    """Return a language's rules for names, which it must have."""
    names: Names = import_module(language.names).NAMES
    return names


def folder_of(path: str) -> str:
    """Return the folder that holds a file, which is `.` at the project's top."""
    return os.path.dirname(path) or "."


def shared_parts(one: str, other: str) -> list[str]:
    """Return the folder and file names that two paths start with in common."""
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    return [name for name, _ in takewhile(lambda pair: pair[0] == pair[1] != "", pairs)]


class Version:
    """The source and the tests of a project at one time."""

    def __init__(
        self,
        source: Files,
        tests: Files,
        read: Callable[[str], bytes],
        languages: Sequence[Language],
    ) -> None:
        """Hold some files. `read` returns the content that has a given id."""
        self.source, self.tests, self.files = source, tests, source | tests
        self.languages = [language for language in languages if language.names]
        self._read = read
        self._contents: dict[str, bytes] = {}
        self._modules: dict[str, dict[Address, Definition]] = {}
        self._namesakes: dict[str, list[Definition]] = {}

    def read(self, path: str) -> bytes:
        """Return a file's content, which is empty if the file is absent or is a link."""
        if path not in self._contents:
            file = self.files.get(path)
            self._contents[path] = self._read(file.id) if file and not file.link else b""
        return self._contents[path]

    def language(self, path: str) -> Language | None:
        """Return the language of a file of the project's own code, or None for any other."""
        return None if is_vendored(path) else language_among(self.languages, path)

    def parsed(self, path: str) -> ParsedFile | None:
        """Return a file parsed, or None if it is absent or is not code."""
        language = self.language(path) if path in self.files else None
        return parse(path, self.read(path), language) if language else None

    @cached_property
    def code(self) -> dict[str, str]:
        """Return the module of each source file that is code, by the file's path."""
        languages = ((path, self.language(path)) for path in sorted(self.source))
        return {path: names_of(known).module_of(path) for path, known in languages if known}

    @cached_property
    def modules(self) -> dict[str, list[str]]:
        """Return the paths of each module's source files."""
        modules: dict[str, list[str]] = {}
        for path, module in self.code.items():
            modules.setdefault(module, []).append(path)
        return modules

    @cached_property
    def packages(self) -> dict[str, str]:
        """Return the name of each of the project's packages, by the path of its manifest."""
        by_manifest = {names.manifest: names for names in map(names_of, self.languages)}
        return {
            path: by_manifest[os.path.basename(path)].package_name(self.read(path))
            for path in self.source
            if os.path.basename(path) in by_manifest and not is_vendored(path)
        }

    @cached_property
    def code_folders(self) -> set[str]:
        """Return the folders that have source code directly in them."""
        return set(map(folder_of, self.code))

    def files_of(self, module: str) -> Iterator[ParsedFile]:
        """Yield a module's source files, parsed."""
        return filter(None, map(self.parsed, self.modules.get(module, ())))

    def definitions_in(self, module: str) -> dict[Address, Definition]:
        """Return what a module defines. Where it defines a name twice, a public one is taken."""
        if module not in self._modules:
            found = [one for file in self.files_of(module) for one in file.definitions]
            ranked = sorted(found[::-1], key=lambda definition: definition.is_public)
            best = {definition.address: definition for definition in ranked}
            self._modules[module] = {one.address: best[one.address] for one in found}
        return self._modules[module]

    def definition_at(self, address: Address) -> Definition | None:
        """Return the definition that has an address, if there is one."""
        return self.definitions_in(address.module).get(address)

    def has(self, address: Address) -> bool:
        """Return whether there is a definition, a source file or a folder of code at an address."""
        if address.module in self.packages:
            return address.names in ((), (self.packages[address.module],))
        if address.names:
            return self.definition_at(address) is not None
        return address.module in self.source or address.module in self.code_folders

    def files_spelling(self, word: str) -> Iterator[ParsedFile]:
        """Yield the source files that have a word in them, parsed."""
        spelled = os.fsencode(word)
        is_in = re.compile(rb"(?<![\w$])%b(?![\w$])" % re.escape(spelled)).search
        paths = (
            path for path in self.code if spelled in self.read(path) and is_in(self.read(path))
        )
        return filter(None, map(self.parsed, paths))

    def definitions_named(self, name: str) -> list[Definition]:
        """Return all the source's definitions of a name."""
        if name not in self._namesakes:
            found = (one for file in self.files_spelling(name) for one in file.definitions)
            self._namesakes[name] = [one for one in found if one.address.name == name]
        return self._namesakes[name]
