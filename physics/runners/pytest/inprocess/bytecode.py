"""Compiled modules, kept by their content. Each run has a new copy of the project, with none."""

from __future__ import annotations

import _imp
import marshal
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from types import CodeType
from typing import Any

VERSIONS = 4
"""Of one module, at most so many are kept."""


class Bytecode:
    """From now on, it loads the modules of the project."""

    def __init__(self, folder: str, inside: Callable[[object], str | None]) -> None:
        self.transform: Callable[[str, Any], Any] = lambda path, module: module
        """Given a module's path, and its text or tree, it gives what is to be compiled."""
        self.transformed: set[str] = set()
        self.trees: dict[str, Callable[[], Any]] = {}
        """What these give stands for a module's text, and is never kept."""
        self.lenience: Any = None
        """The contents of `lenience.py`, in a process that may load earlier tests."""
        self._listeners: list[Callable[[str, bool], None]] = []
        self.reading: Callable[[str], None] = lambda path: None
        self.read: Callable[[str, str], bytes] = self._read
        self._loaded: list[str] = []
        self._folder, self.inside = folder, inside
        self._awaited: dict[object, tuple[str, bytes]] = {}
        self._get_code = SourceFileLoader.get_code
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
        SourceFileLoader.get_code = lambda loader, name: self._plain(loader, name)  # type: ignore[assignment,method-assign]

    def serve_pytest(self) -> None:
        """Also those whose assertions it rewrites."""
        from _pytest import __version__
        from _pytest.assertion import rewrite

        self._version = __version__
        self._read_pyc, self._write_pyc = rewrite._read_pyc, rewrite._write_pyc
        vars(rewrite).update(_read_pyc=self._rewritten, _write_pyc=self._keep_rewritten)
        rewrite_asserts = rewrite.rewrite_asserts

        def rewriting(tree: Any, text: bytes, *more: Any, **named: Any) -> None:
            rewrite_asserts(tree, text, *more, **named)
            if self._is_lenient(text):
                self.lenience["guard"](tree)

        vars(rewrite).update(rewrite_asserts=rewriting)

    def _is_lenient(self, text: bytes) -> bool:
        return bool(self.lenience) and text.endswith(self.lenience["MARK"])

    def listen(self, listener: Callable[[str, bool], None]) -> None:
        """It is told of each module, past or to come, and whether pytest compiles it."""
        self._listeners.append(listener)
        for path in self._loaded:
            listener(path, False)

    def _read(self, path: str, file: str) -> bytes:
        self.reading(path)
        with _open(file, "rb") as module:
            return module.read()

    def _plain(self, loader: Any, name: str) -> CodeType | None:
        if type(loader) is not SourceFileLoader or not (path := self.inside(loader.path)):
            return self._get_code(loader, name)
        self._loaded.append(path)
        for listener in self._listeners:
            listener(path, False)
        is_transformed, text = path in self.transformed, self.read(path, loader.path)

        def compiled(module: Any) -> CodeType:
            if self._is_lenient(text):
                module = self.lenience["guard"](self.lenience["ast"].parse(module, loader.path))
            module = self.transform(path, module) if is_transformed else module
            with _room_for_a_tree(isinstance(module, bytes)):
                return loader.source_to_code(module, loader.path)

        if path in self.trees:
            return compiled(self.trees[path]())
        form = "counting" if is_transformed else "plain"
        key = self._key(path, text, form + " and lenient" * self._is_lenient(text))
        if not (code := _recalled(*key, loader.path)):
            _keep(*key, code := compiled(text))
        return code

    def _rewritten(self, source: Any, pyc: Any, *more: Any) -> CodeType | None:
        """If there is none, pytest reads the module again, and rewrites its assertions."""
        if not (path := self.inside(source)):
            return self._read_pyc(source, pyc, *more)
        for listener in self._listeners:
            listener(path, True)
        key = self._awaited[pyc] = self._key(path, self.read(path, source), self._version)
        if not (code := _recalled(*key, str(source))):
            self.reading(path)
        return code

    def _keep_rewritten(self, state: Any, code: CodeType, stamp: Any, pyc: Any) -> bool:
        if pyc not in self._awaited:
            return self._write_pyc(state, code, stamp, pyc)
        _keep(*self._awaited.pop(pyc), code)
        return True

    def _key(self, path: str, text: bytes, form: str) -> tuple[str, bytes]:
        """Where it is kept, and what that file then starts with."""
        name = ascii([path, form, MAGIC_NUMBER, sys.flags.optimize]).encode()
        content = blake2b(text, digest_size=16).digest()
        stem = blake2b(name, digest_size=12).hexdigest()
        return f"{self._folder}/{stem}.{content[0] % VERSIONS}", content


@contextmanager
def _room_for_a_tree(is_text: bool) -> Iterator[None]:
    """Python takes deeper nesting in text than in a tree, and a long sum is nested deeply."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit if is_text else limit + 10_000)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def paths_in(root: str) -> Callable[[object], str | None]:
    """What gives a file's path in a folder, or None if it is outside."""
    real, start = cache(_real), f"{root}/"

    def inside(path: object) -> str | None:
        folder, name = os.path.split(str(path))
        full = os.path.join(real(folder) if folder[:1] == "/" else _real(folder), name)
        full = _real(full) if name in ("", ".", "..") or os.path.islink(full) else full
        return full.removeprefix(start) if full.startswith(start) else None

    return inside


def _recalled(place: str, content: bytes, file: str) -> CodeType | None:
    with suppress(OSError, ValueError, EOFError, TypeError), _open(place, "rb") as kept:
        if kept.read(len(content)) == content:
            code: CodeType = marshal.loads(kept.read())
            _imp._fix_co_filename(code, file)  # type: ignore[attr-defined]
            return code
    return None


def _keep(place: str, content: bytes, code: CodeType) -> None:
    with suppress(OSError):
        with _open(partial := f"{place}.{_random(8).hex()}", "wb") as kept:
            kept.write(content + marshal.dumps(code))
        _replace(partial, place)


_open, _random, _replace, _real = open, os.urandom, os.replace, os.path.realpath
"""A test may import a module while it has these patched."""
