"""A cache of the project's compiled modules, keyed by their content.

Each run has a new copy of the project, so Python's own `__pycache__` would never help.
"""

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
"""At most this many versions of one module are cached."""


class BytecodeCache:
    """Loads the project's modules through the cache, from the moment that it is made."""

    def __init__(self, folder: str, project_path: Callable[[object], str | None]) -> None:
        """Patch Python's source loader to keep the project's compiled modules in `folder`.

        `project_path` gives a file's path in the project, or None for a file that is not to be
        cached.
        """
        self.transform: Callable[[str, Any], Any] = lambda path, module: module
        """This takes a module's path and its text or tree, and returns what to compile."""
        self.transformed: set[str] = set()
        """Only the modules at these paths are transformed."""
        self.trees: dict[str, Callable[[], Any]] = {}
        """These functions give trees to compile in place of some modules, which are not cached."""
        self.lenient_loading: Any = None
        """This holds the globals of `lenient_loading.py`, if earlier tests may be loaded."""
        self._listeners: list[Callable[[str, bool], None]] = []
        self.before_reading: Callable[[str], None] = lambda path: None
        """This is called just before the loader opens a module, which is then no dependency."""
        self.read: Callable[[str, str], bytes] = self._read
        self._loaded: list[str] = []
        self._folder = folder
        self.project_path = project_path
        self._pending_keys: dict[object, tuple[str, bytes]] = {}
        self._get_code = SourceFileLoader.get_code
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
        SourceFileLoader.get_code = lambda loader, name: self._get_plain_code(loader, name)  # type: ignore[assignment,method-assign]

    def patch_pytest(self) -> None:
        """Patch pytest so that the modules whose assertions it rewrites use this cache too.

        The patch also makes such a module skip its failing statements, if it is marked for that.
        """
        from _pytest import __version__
        from _pytest.assertion import rewrite

        self._version = __version__
        self._read_pyc, self._write_pyc = rewrite._read_pyc, rewrite._write_pyc
        vars(rewrite).update(
            _read_pyc=self._get_rewritten_code, _write_pyc=self._store_rewritten_code
        )
        rewrite_asserts = rewrite.rewrite_asserts

        def rewrite_and_guard(tree: Any, text: bytes, *more: Any, **named: Any) -> None:
            """Rewrite a module's assertions and, if it is marked, guard its statements.

            A guarded statement that fails for a missing name is skipped.
            """
            rewrite_asserts(tree, text, *more, **named)
            if self._is_lenient(text):
                self.lenient_loading["guard"](tree)

        vars(rewrite).update(rewrite_asserts=rewrite_and_guard)

    def _is_lenient(self, text: bytes) -> bool:
        """Return whether a module's text is marked to load without its failing statements."""
        return bool(self.lenient_loading) and text.endswith(self.lenient_loading["MARK"])

    def listen(self, listener: Callable[[str, bool], None]) -> None:
        """Call `listener` for each module that has loaded or will load.

        It gets the module's path, and whether pytest compiles the module itself.
        """
        self._listeners.append(listener)
        for path in self._loaded:
            listener(path, False)

    def _read(self, path: str, file: str) -> bytes:
        """Return a module's text, after announcing that its file is about to be opened."""
        self.before_reading(path)
        with _open(file, "rb") as module:
            return module.read()

    def _get_plain_code(self, loader: Any, name: str) -> CodeType | None:
        """Return the code of a module that Python imports. The project's modules are cached.

        The listeners are told of each of those, and it is compiled with any instrumentation.
        """
        if type(loader) is not SourceFileLoader or not (path := self.project_path(loader.path)):
            return self._get_code(loader, name)
        self._loaded.append(path)
        for listener in self._listeners:
            listener(path, False)
        is_transformed = path in self.transformed
        text = self.read(path, loader.path)

        def compile_module(module: Any) -> CodeType:
            """Compile a module's text or tree, with any guards and instrumentation added."""
            if self._is_lenient(text):
                module = self.lenient_loading["guard"](
                    self.lenient_loading["ast"].parse(module, loader.path)
                )
            module = self.transform(path, module) if is_transformed else module
            with _room_for_a_tree(isinstance(module, bytes)):
                return loader.source_to_code(module, loader.path)

        if path in self.trees:
            return compile_module(self.trees[path]())
        form = "counting" if is_transformed else "plain"
        if self._is_lenient(text):
            form += " and lenient"
        key = self._key(path, text, form)
        code = _load_code(*key, loader.path)
        if not code:
            code = compile_module(text)
            _store_code(*key, code)
        return code

    def _get_rewritten_code(self, source: Any, pyc: Any, *more: Any) -> CodeType | None:
        """Return the cached code of a module whose assertions pytest has rewritten.

        If this returns None, pytest reads the module again and rewrites it. The listeners are told
        that the module is loading. A module outside the project is looked up in pytest's own cache.
        """
        if not (path := self.project_path(source)):
            return self._read_pyc(source, pyc, *more)
        for listener in self._listeners:
            listener(path, True)
        key = self._pending_keys[pyc] = self._key(path, self.read(path, source), self._version)
        if not (code := _load_code(*key, str(source))):
            self.before_reading(path)
        return code

    def _store_rewritten_code(self, state: Any, code: CodeType, stamp: Any, pyc: Any) -> bool:
        """Store code that pytest has rewritten in the cache, in place of pytest's `.pyc`.

        A module outside the project gets the usual `.pyc`. Return whether pytest may take the code
        as stored.
        """
        if pyc not in self._pending_keys:
            return self._write_pyc(state, code, stamp, pyc)
        _store_code(*self._pending_keys.pop(pyc), code)
        return True

    def _key(self, path: str, text: bytes, form: str) -> tuple[str, bytes]:
        """Return the cache file for one form of a module, and the digest of its text."""
        name = ascii([path, form, MAGIC_NUMBER, sys.flags.optimize]).encode()
        content = blake2b(text, digest_size=16).digest()
        stem = blake2b(name, digest_size=12).hexdigest()
        return f"{self._folder}/{stem}.{content[0] % VERSIONS}", content


@contextmanager
def _room_for_a_tree(is_text: bool) -> Iterator[None]:
    """Raise the recursion limit for a block that compiles a syntax tree, unless `is_text`.

    Python accepts deeper nesting in text than in a tree, and a long sum is nested deeply.
    """
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit if is_text else limit + 10_000)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def path_finder(root: str) -> Callable[[object], str | None]:
    """Return a function that gives a file's path from `root`, or None for a file outside it."""
    real = cache(_real)
    start = f"{root}/"

    def project_path(path: object) -> str | None:
        """Return a file's path from the root, with links resolved, or None if it is outside."""
        folder, name = os.path.split(str(path))
        full = os.path.join(real(folder) if folder[:1] == "/" else _real(folder), name)
        full = _real(full) if name in ("", ".", "..") or os.path.islink(full) else full
        return full.removeprefix(start) if full.startswith(start) else None

    return project_path


def _load_code(place: str, content: bytes, file: str) -> CodeType | None:
    """Return the code in a cache file, or None unless it was compiled from this content.

    `place` is the cache file, and `content` is the digest of the module's text. The code gets
    `file` as its file name.
    """
    with suppress(OSError, ValueError, EOFError, TypeError), _open(place, "rb") as cache_file:
        if cache_file.read(len(content)) == content:
            code: CodeType = marshal.loads(cache_file.read())
            _imp._fix_co_filename(code, file)  # type: ignore[attr-defined]
            return code
    return None


def _store_code(place: str, content: bytes, code: CodeType) -> None:
    """Write code to a cache file atomically. A failure to write is ignored.

    `place` is the cache file. It starts with `content`, the digest of the module's text.
    """
    with suppress(OSError):
        with _open(partial := f"{place}.{_random(8).hex()}", "wb") as cache_file:
            cache_file.write(content + marshal.dumps(code))
        _replace(partial, place)


_open, _random, _replace, _real = open, os.urandom, os.replace, os.path.realpath
"""These are saved now, since a test may import a module while it has them patched."""
