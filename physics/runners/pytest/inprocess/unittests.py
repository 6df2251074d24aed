"""A plugin for pytest that also collects what unittest and Django find: TestCases in `test*.py`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any
from unittest import TestCase

import pytest

_names_the_settings = re.compile(
    r"""(?:DJANGO_SETTINGS_MODULE["'\]]*\s*[,=:]\s*["']?|--settings[= ])([\w.]+)"""
).search
_sets_django_up = re.compile(r"settings\.configure\(|django\.setup\(|setup_test_environment").search
_NAMING_SETTINGS = ("manage.py", "runtests.py", "tests/manage.py", "tox.ini", "Makefile")
_VARIABLE = "DJANGO_SETTINGS_MODULE"


class CasesOnly(pytest.Module):
    """As unittest does, it takes the TestCase classes of a module and none of its functions."""

    def _getobj(self) -> Any:
        """Outside a package, pytest would give every `tests.py` the one name `tests`."""
        folder, root = self.path.parent, self.config.rootpath
        if (folder / "__init__.py").exists() or root not in folder.parents:
            return super()._getobj()  # type: ignore[no-untyped-call]
        name = ".".join(self.path.relative_to(root).with_suffix("").parts)
        if name not in sys.modules:
            sys.path += [str(folder)] * (str(folder) not in sys.path)
            spec: Any = spec_from_file_location(name, self.path)
            module = sys.modules[name] = module_from_spec(spec)
            spec.loader.exec_module(module)
        return sys.modules[name]

    def collect(self) -> Any:
        classes = (each for each in super().collect() if isinstance(each, pytest.Class))
        return [each for each in classes if issubclass(each.obj, TestCase)]


class Unittests:
    def __init__(self, observer: Any) -> None:
        self._observer, self._is_django = observer, False
        self._failure: BaseException | None = None
        self._has_cases = observer.beside("cases")["has_cases"]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Iterator[None]:
        """Give Django the settings that the project's own test command would give it."""
        has_the_plugin = early_config.pluginmanager.has_plugin("django")
        options = early_config.known_args_namespace
        is_named = has_the_plugin and (options.ds or early_config.getini(_VARIABLE))
        if not is_named and (name := self._settings()):
            os.environ[_VARIABLE], self._is_django = name, not has_the_plugin
        yield

    def _settings(self) -> str:
        """Return nothing if the tests set Django up themselves, since pytest then runs as it is."""
        snapshot, folder = Path(self._observer.order["snapshot"]), self._observer.folder

        def text_of(path: str) -> str:
            place = snapshot / path
            return place.read_text(errors="replace") if place.is_file() else ""

        def sets_up(path: str) -> bool:
            is_named = path.endswith("conftest.py") and _VARIABLE in text_of(path)
            return is_named or bool(path.endswith(".py") and _sets_django_up(text_of(path)))

        found = filter(None, (_names_the_settings(text_of(folder + p)) for p in _NAMING_SETTINGS))
        name = os.environ.get(_VARIABLE) or next((match[1] for match in found), "")
        is_ours = (
            name and find_spec("django") and not any(map(sets_up, self._observer.order["derive"]))
        )
        return name if is_ours else ""

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self) -> None:
        if self._is_django:
            try:
                import_module("django").setup()
            except Exception as error:  # The tests that do not need Django still run.
                self._is_django, self._failure = False, error

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Iterator[None]:
        """Without pytest-django, make the test databases as Django's own runner does."""
        databases = None
        if self._is_django and any(map(_needs_a_database, session.items)):
            utilities = import_module("django.test.utils")
            try:
                databases = utilities.setup_databases(verbosity=0, interactive=False)
            except (Exception, SystemExit) as error:
                self._failure = error
        if self._is_django:
            import_module("django.test.utils").setup_test_environment(debug=False)
        yield
        if databases:
            utilities.teardown_databases(databases, verbosity=0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        """A test must never be given the real database for want of its own."""
        if self._failure and _needs_a_database(item):
            pytest.fail(f"Django could not be set up: {self._failure!r}", pytrace=False)

    def pytest_collect_file(self, file_path: Path, parent: Any) -> Any:
        if not fnmatchcase(file_path.name, "test*.py") or file_path.name.startswith("test_"):
            return None
        is_taken = file_path.name.endswith("_test.py") or parent.session.isinitpath(file_path)
        path = self._observer.inside(file_path)
        if is_taken or not path or _has_own_patterns(parent.config):
            return None
        if str(file_path) != self._observer.root + path:  # A link leads to a file a second time.
            return None
        original = Path(self._observer.order["snapshot"], path)  # Opening this is not noted.
        if not (original.is_file() and self._has_cases(original.read_bytes())):
            return None
        self._observer.facts.setdefault("unittests", []).append(path)
        return CasesOnly.from_parent(parent, path=file_path)


def _needs_a_database(item: Any) -> bool:
    return bool(getattr(getattr(item, "cls", None), "databases", None))


def _has_own_patterns(config: Any) -> bool:
    settings = vars(config).get("_inicfg") or vars(config).get("inicfg") or ()
    is_changed = config.getini("python_files") != ["test_*.py", "*_test.py"]
    return is_changed or "python_files" in settings
