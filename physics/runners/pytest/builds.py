"""In a worker: the compiled modules of a snapshot, which are built from it and kept by content.

The modules of the user's own install stand in only if this machine cannot build, and only for the
very source that they were made from.
"""

import fcntl
import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from physics.core.encoding import Json
from physics.core.errors import Unknown
from physics.core.ids import hash_bytes, hash_value
from physics.core.trace import End, Ended, Ending
from physics.core.words import first_few
from physics.execution.announcements import announce
from physics.execution.folders import remove_tree
from physics.execution.inside import steady
from physics.execution.processes import start_process
from physics.execution.working_copy import copy_snapshot
from physics.runners.pytest import manifests
from physics.runners.requests import Source
from physics.runners.versions import Read

MOST_KEPT = 40
"""The number of builds that are kept for one project. The least recently used go first."""

_SCRIPT = str(Path(__file__).parent / "inprocess/build.py")
_blames_the_source = re.compile(
    r"(?m)^(?!.*(No such file|file not found))\S+:\d+(:\d+)?: (fatal )?error\b"
    r"|^Error compiling Cython file|^error(\[E\d+\]|: could not compile)|multiple definition of"
).search
_missing_module = re.compile(r"No module named '(\w+)").search
_lacks_a_tool = re.compile(
    r"(?i)(command '.*' failed|fatal error: .*): No such file|file not found|cannot find -l"
    r"|(cargo|rust compiler|ninja|cmake).* not (found|installed)|find (cargo|rust|ninja|cmake)"
).search
_is_a_test = re.compile(r"(.*/)?(tests?|testing)/.*").fullmatch


class Built(NamedTuple):
    modules: Mapping[str, str]
    """The place where each product lies, by the path that it has in the project."""
    inputs: Sequence[str]
    """The files of the project that the build depends on."""


def reader(folder: Path) -> Read:
    def read(path: str) -> bytes | None:
        with suppress(OSError):
            return (folder / path).read_bytes()
        return None

    return read


def compiled_sources(roots: Sequence[str], paths: Iterable[str]) -> list[str]:
    """Return the files which any build of these folders is taken to depend on."""
    inside = (path for path in paths if path.startswith(tuple(roots)) and not _is_a_test(path))
    return sorted({p for p in inside if manifests.is_compiled(p) or manifests.steers_a_build(p)})


def fingerprint(roots: Sequence[str], sources: Sequence[str], read: Read) -> str:
    settings = [
        manifests.build_settings(manifests.page_in(root, read)) for root in sorted({*roots})
    ]
    return hash_value("build", [_digests(sources, read), repr(settings)])


def _digests(paths: Iterable[str], read: Read) -> dict[str, str]:
    return {path: hash_bytes("object", read(path) or b"") for path in paths}


class Build:
    def __init__(self, source: Source, paths: Sequence[str], scratch: Path) -> None:
        self._source, self._paths, self._scratch = source, paths, scratch
        self._machine, self._read = source.machine.installation["build"], reader(source.folder)
        self._sources = compiled_sources(roots := self._machine["roots"], paths)
        self._roots = [root for root in roots if manifests.declares_a_build(root, self._read)]
        self._fingerprint = fingerprint(roots, self._sources, self._read)
        self._kept = Path(source.machine.build_cache, "modules", hash_value("build", roots)[:16])

    def finish(self) -> Built:
        """Raise `Ended` if the source does not compile, and `Unknown` if it cannot be tried."""
        if not self._roots and not any(map(manifests.is_compiled, self._sources)):
            is_as_installed = self._fingerprint in self._machine["made_from"]
            if is_as_installed or not self._machine["declared"]:
                return Built(self._machine["installed"], [])  # They come from elsewhere.
            return Built({}, [])
        self._kept.mkdir(parents=True, exist_ok=True)
        with (self._kept / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return self._recalled(self._key("built")) or self._built()

    def _key(self, kind: str) -> str:
        tools = [self._machine["path"], self._machine["variables"]] if kind == "built" else []
        python = self._source.machine.python
        versions = [os.path.realpath(python), *self._source.machine.installation["sites"]]
        packages = self._machine["packages"] if kind == "built" else ""
        return hash_value("build", [kind, self._fingerprint, versions, tools, packages])[:24]

    def _recalled(self, key: str) -> Built | None:
        for folder in self._kept.glob(f"{key}-*"):
            with suppress(OSError, ValueError):
                modules, opened = json.loads((folder / "list.json").read_bytes())
                if opened == _digests(opened, self._read):
                    os.utime(folder)
                    places = {path: f"{folder}/files/{path}" for path in modules}
                    return Built(places, [*self._sources, *opened])
        return None

    def _keep(self, key: str, modules: Mapping[str, str], opened: Iterable[str]) -> Built:
        digests = _digests(opened, self._read)
        folder = self._kept / f"{key}-{hash_value('build', digests)[:16]}"
        for old in sorted(self._kept.glob("*-*"), key=os.path.getmtime)[:-MOST_KEPT]:
            remove_tree(str(old))
        folder.mkdir(exist_ok=True)
        places = {path: f"{folder}/files/{path}" for path in modules}
        for path, place in places.items():
            os.makedirs(os.path.dirname(place), exist_ok=True)
            shutil.copy(modules[path], place)
        (folder / "list.json").write_text(json.dumps([sorted(modules), digests]))
        return Built(places, [*self._sources, *digests])

    def _built(self) -> Built:
        modules, opened, printed, is_done = dict[str, str](), set[str](), "", bool(self._roots)
        for root in self._roots:
            answer, said = self._run(root)
            modules |= answer.get("modules", {})
            opened.update(answer.get("opened", ()))
            printed, is_done = printed + said, is_done and bool(answer)
        installed = self._needed(self._machine["installed"])
        made = set(map(_module_of, modules))
        lost = [path for path in installed if _module_of(path) not in made]
        has_errors = bool(_blames_the_source(printed))
        # A build of optional modules swallows its errors, and may not even try to make them.
        if is_done and (not lost or (not has_errors and all(map(self._is_dropped, lost)))):
            return self._keep(self._key("built"), self._needed(modules), opened)
        if found := self._as_installed(installed):
            return self._keep(self._key("built"), found.modules, opened)
        if has_errors:
            raise Ended(Ending(End.EXITED, f"in compiling its modules\n{_errors_in(printed)}"))
        raise Unknown(self._lack(printed))

    def _is_dropped(self, path: str) -> bool:
        """Tell whether the snapshot no longer has a module of the install. A library may stay."""
        name, _, tags = PurePosixPath(path).name.partition(".")
        texts = (source.encode() + (self._read(source) or b"") for source in self._sources)
        return tags != "so" and not any(name.encode() in text for text in texts)

    def _as_installed(self, installed: Mapping[str, str]) -> Built | None:
        """Return the modules that an install made from this same source, now or earlier."""
        key = self._key("installed")
        if found := self._recalled(key):
            return found
        # An install with no modules has no date, so only the source that is seen first counts.
        is_dated = installed or not any(self._kept.glob("*-*"))
        if is_dated and self._fingerprint in self._machine["made_from"]:
            return self._keep(key, installed, ())
        return None

    def _needed(self, modules: Mapping[str, str]) -> dict[str, str]:
        """Leave out modules that are only compiled Python, whose own source is tested instead."""
        sources = {_module_of(path) for path in self._sources}
        plain = {_module_of(path) for path in self._paths if path.endswith(".py")} - sources
        return {path: at for path, at in modules.items() if _module_of(path) not in plain}

    def _run(self, root: str) -> tuple[Json, str]:
        """Return what `inprocess/build.py` answers, or nothing if it fails; and what it printed."""
        announce(f"the build of {root or 'the project'}")
        place = self._scratch / f"build{self._roots.index(root)}"
        copy, python = place / "project", self._source.machine.python
        copy_snapshot(self._source.folder, copy)
        page = manifests.page_in(root, self._read)
        order = {
            "project": str(copy),
            "root": root,
            "paths": self._paths,
            "sources": self._sources,
            "backend": manifests.backend_of(page),
            "backend_path": page.get("build-system", {}).get("backend-path", []),
            "spare": list(_our_setuptools()),
        }
        (place / "cargo").mkdir()
        (place / "cargo/registry").symlink_to(self._machine["crates"])
        folders = [os.path.dirname(python), *self._machine["path"], os.environ["PATH"]]
        variables = {
            "PATH": os.pathsep.join(folders),
            "SETUPTOOLS_SCM_PRETEND_VERSION": "0",  # The copy has no history to take one from.
            "CARGO_HOME": str(place / "cargo"),
            "CARGO_NET_OFFLINE": "true",
            "CARGO_TARGET_DIR": str(self._kept / "target"),
            "PIP_NO_INDEX": "1",
        }
        words, request = [python, _SCRIPT, str(place)], json.dumps(order).encode()
        variables = self._machine["variables"] | variables
        with start_process(words, copy / root, variables, stdin=request) as process:
            status, output = process.child.wait(), process.output()
        printed = steady(output.decode(errors="replace").replace(f"{copy}/", ""))
        answer = None if status else reader(place)("answer.json")
        return json.loads(answer) if answer else {}, printed

    def _lack(self, printed: str) -> str:
        """Return the cause and the step that ends it. Only this one text leaves the worker."""
        sources = first_few(list(filter(manifests.is_compiled, self._sources)) or self._sources)
        cause = f"no module was built from this version of the compiled source ({sources})"
        if not self._roots:
            return f"{cause}.\nBuild the modules again, since no manifest says how to"
        machine, missing = self._source.machine, _missing_module(printed)
        pages = (manifests.page_in(root, self._read) for root in self._roots)
        wanted = [name for page in pages for name in manifests.needed_to_build(page)]
        backends = ("mesonpy", "poetry", "scikit_build_core", "setuptools")
        if missing and missing[1] not in backends:
            wanted.append(missing[1])
        installer = f"uv pip install --python {machine.python}"
        if self._machine["has_pip"]:
            installer = f"{machine.python} -m pip install"
        step = f"Run `{installer} {shlex.join(dict.fromkeys(wanted))}`, so that it can be built"
        if _lacks_a_tool(printed):
            step = "Install the compiler, library or headers that this names"
        last = "\n".join(printed.strip().splitlines()[-1 if missing else -6 :])
        return f"{cause}, and the build fails here:\n{last}\n{step}"


def _module_of(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.partition(".")[0]


def _errors_in(printed: str) -> str:
    first = _blames_the_source(printed)
    return "\n".join(printed[first.start() if first else 0 :].splitlines()[:14])


def _our_setuptools() -> Iterator[str]:
    """Yield the parts of our own setuptools, which serves an environment that has none."""
    if (spec := find_spec("setuptools")) and spec.origin:
        site = Path(spec.origin).parents[1]
        for pattern in ("setuptools", "setuptools-*-info", "_distutils_hack", "pkg_resources"):
            yield from map(str, site.glob(pattern))
