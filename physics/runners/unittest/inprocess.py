"""A pytest plugin that runs the project's own test command, and takes over the suite it loads.

The command runs in place of pytest's collection. When it starts its `TestSuite`, each `TestCase` of
that becomes an item of pytest, and pytest's loop runs there and then. So whatever the command set
up, such as a database, is in place. This runs under the project's interpreter.
"""

from __future__ import annotations

import runpy
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from doctest import DocTestCase
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest import SkipTest, TestLoader, TestSuite

import pytest

if TYPE_CHECKING:
    from physics.runners.pytest.inprocess.observer import Observer

_UNITTEST_FRAMES = 10
"""At least this many frames are on the stack when `python -m unittest` starts a test."""


class Command:
    """The plugin. It stands in for parts of `unittest` while the command runs."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._modules: dict[int, tuple[object, Any]] = {}
        """This has each test and the module that the loader found it in, by the test's id."""
        self._is_loading = self._has_run = False
        files = {name.partition("::")[0] for name in observer.request["names"] or ()}
        self._wants_doctests = not files.isdisjoint(observer.request["source_paths"])
        """Any module of tests may be the one that loads the doctests of the source."""

    def execute(self, arguments: list[str]) -> None:
        """Run the command to its end, given the entry's words after the runner's name."""
        self.set_argv(["python -m unittest", *arguments])
        unittest.main(module=None)

    def set_argv(self, words: list[str]) -> None:
        """Give the process a command line, which the source must not take for a sign of tests."""
        sys.argv[:] = self._observer.argv = words

    def run_script(self, arguments: list[str]) -> None:
        """Run a script with its arguments, as Python would."""
        self.set_argv(arguments)
        sys.path.insert(0, str(Path(arguments[0]).resolve().parent))
        runpy.run_path(arguments[0], run_name="__main__")

    def prepare_tests(self) -> None:
        """Do what is needed once the command has set everything up, and before any test runs."""

    def pytest_collection(self, session: Any) -> bool:
        """Run the command, and with it the tests. If it fails by itself, the suite has ended."""
        self._session = session
        self._watch_the_loader()
        failure = "The command ran no suite."
        try:
            with self._taking_suites():
                self.execute(list(self._observer.request["command"]))
        except SystemExit as ending:
            code = ending.code
            failure = code if isinstance(code, str) else f"The command exited with {code}."
        except (pytest.exit.Exception, session.Interrupted, session.Failed):
            raise
        except Exception as error:
            self._has_run, failure = False, self._describe(error)
        if not self._has_run:
            self._observer.facts["broken"] = self._observer.steady(str(failure))
        # pytest would now start its loop, and with it every other plugin's part in that, again.
        session.config.hook.pytest_runtestloop = lambda session: True
        return True

    @pytest.fixture(scope="module", autouse=True)
    def unittest_module(self, request: Any) -> Iterator[None]:
        """Set a module up for its tests, and tear it down after them."""
        with ExitStack() as stack:
            stack.callback(unittest.case.doModuleCleanups)
            getattr(request.module, "setUpModule", lambda: None)()
            stack.callback(getattr(request.module, "tearDownModule", lambda: None))
            yield

    @pytest.fixture(scope="class", autouse=True)
    def unittest_class(self, request: Any) -> Iterator[None]:
        """Set a class up for its tests, and tear it down after them."""
        with ExitStack() as stack:
            if request.cls and not getattr(request.cls, "__unittest_skip__", False):
                stack.callback(_clean_up, request.cls)
                request.cls.setUpClass()
                stack.callback(request.cls.tearDownClass)
            yield

    def _describe(self, error: BaseException) -> str:
        """Return an error with the project's own frames of its traceback."""
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if self._observer.project_path(frame.filename)]
        lines = traceback.format_exception_only(type(error), error)
        return "".join([*traceback.format_list(own[-2:]), *lines]).rstrip()

    def _watch_the_loader(self) -> None:
        """Have unittest's loader note each test's module, and load files as pytest would."""
        load_module, load_path = TestLoader.loadTestsFromModule, vars(TestLoader)["_find_test_path"]

        def from_module(loader: TestLoader, module: Any, *more: Any, **named: Any) -> TestSuite:
            """Return a module's tests. One that an inner module gave keeps that module."""
            suite = load_module(loader, module, *more, **named)
            for case in _cases_in(suite):
                self._modules.setdefault(id(case), (case, module))
            return suite

        def from_path(loader: Any, place: str, pattern: str, *more: Any, **named: Any) -> Any:
            """Return the tests of a file or package, and whether to look inside it."""
            path = Path(place)
            is_a_module = path.suffix == ".py" and loader._match_path(path.name, place, pattern)
            if not (is_a_module or (path / "__init__.py").is_file()):
                return load_path(loader, place, pattern, *more, **named)
            if is_a_module and not (self._wants_doctests or self._observer.is_wanted(path)):
                return None, False
            return self._load(path, lambda: load_path(loader, place, pattern, *more, **named))

        loaders: Any = TestLoader
        loaders.loadTestsFromModule, loaders._find_test_path = from_module, from_path

    def _load(self, path: Path, load: Callable[[], Any]) -> Any:
        """Load a path inside pytest's hooks, which limit its time and report any failure."""
        node = _Loading.from_parent(self._session, path=path)
        node.load, was_loading, self._is_loading = load, self._is_loading, True
        report = node.ihook.pytest_make_collect_report(collector=node)
        self._is_loading = was_loading
        if self._observer.is_wanted(path):
            node.ihook.pytest_collectreport(report=report)
        return node.loaded if report.passed else (None, False)

    def _taking_suites(self) -> ExitStack:
        """Return a context in which the suite that the command starts is run by pytest."""
        run = TestSuite.run
        suites: Any = TestSuite

        def take(suite: TestSuite, result: Any, debug: bool = False) -> Any:
            """Run a suite's tests as pytest's items. One that a test starts runs as usual."""
            if self._is_loading:
                return run(suite, result, debug)
            if self._has_run:  # The files of a later suite are reported as not run.
                return result
            suites.run = run
            self._run(suite)
            suites.run = take
            return result

        suites.run = take
        stack = ExitStack()
        stack.callback(setattr, TestSuite, "run", run)
        return stack

    def _run(self, suite: TestSuite) -> None:
        """Make a suite's tests the items of pytest's session, and run them."""
        session = self._session
        session.items = list(self._items(suite))
        session.testscollected = len(session.items)
        session.config.hook.pytest_collection_finish(session=session)
        self.prepare_tests()
        session.config.hook.pytest_runtestloop(session=session)
        self._has_run = True

    def _items(self, suite: TestSuite) -> Iterator[Case]:
        """Yield an item for each test, named as pytest would name it."""
        nodes: dict[object, Any] = {}
        taken: set[tuple[object, str]] = set()
        for case in _cases_in(suite):
            module = self._module_of(case)
            if failure := _failure_in(case):
                self._fail_to_load(case._testMethodName, failure)
                continue
            if module not in nodes:
                path = Path(getattr(module, "__file__", None) or module.__name__).absolute()
                nodes[module] = pytest.Module.from_parent(self._session, path=path)
                nodes[module].obj = module
            parent, name = nodes[module], case._testMethodName
            if isinstance(case, DocTestCase):
                name = case.id()
            else:
                if (module, type(case)) not in nodes:
                    node = pytest.Class.from_parent(parent, name=_name_in(module, type(case)))
                    nodes[module, type(case)], node.obj = node, type(case)
                parent = nodes[module, type(case)]
            names = (f"{name}[{number}]" if number > 1 else name for number in count(1))
            taken.add((parent, unique := next(one for one in names if (parent, one) not in taken)))
            yield Case.of(case, parent, unique)

    def _module_of(self, case: Any) -> Any:
        """Return the module that a test is named for. A doctest has the one that it is in."""
        module = self._modules.get(id(case), (case, sys.modules[type(case).__module__]))[1]
        if isinstance(case, DocTestCase):
            return sys.modules.get(vars(case)["_dt_test"].globs.get("__name__"), module)
        return module

    def _fail_to_load(self, name: str, failure: BaseException) -> None:
        """Record that a module which the command names could not be imported."""
        ending = f"/{name.rpartition('.')[2]}.py"
        paths = (one for one in self._observer.request["test_paths"] if f"/{one}".endswith(ending))

        def load() -> None:
            """Raise the loader's error."""
            raise failure

        self._load(Path(self._observer.root, next(paths, self._observer.folder + name)), load)


class _Loading(pytest.File):
    """A file or package while unittest loads it. It has no items of its own."""

    load: Callable[[], Any]
    loaded: Any = None

    def collect(self) -> list[Any]:
        """Load the tests. Raise the error, or the skip, that unittest would make a test of."""
        self.loaded = self.load()
        for case in _cases_in(self.loaded[0] or ()):
            if failure := _failure_in(case):
                raise failure
        return []

    def repr_failure(self, excinfo: Any, style: object = None) -> str:
        """Return the loader's message, which has the traceback, without the loader's own frames."""
        text = str(excinfo.value)
        start = text.find(f'  File "{self.config.rootpath}/')
        return text[max(0, start) :].rstrip()


class Case(pytest.Function):
    """One test, which runs just as unittest would run it."""

    nofuncargs = True
    case: Any

    @classmethod
    def of(cls, case: Any, parent: Any, name: str) -> Case:
        """Return the item for a test."""
        item = cls.from_parent(parent, name=name, callobj=getattr(case, case._testMethodName))
        item.case, item.originalname = case, case._testMethodName
        if isinstance(case, DocTestCase):
            vars(item)["dtest"] = vars(case)["_dt_test"]
        return item

    @property
    def instance(self) -> Any:
        """Return the test's own instance, so that pytest makes no other."""
        return vars(self).get("case")

    def runtest(self) -> None:
        """Run the test, and raise what pytest takes for its outcome."""
        with _as_deep_as_in_unittest():
            self.case(result := _Result())
        if result.raised:
            raise result.raised[0]
        if result.unexpectedSuccesses:
            pytest.fail("It passed, though it is marked as an expected failure.", pytrace=False)
        if result.expectedFailures:
            pytest.xfail()
        if not result.has_passed:
            pytest.skip(result.skipped[0][1] if result.skipped else "It did not run.")

    def _traceback_filter(self, excinfo: Any) -> Any:
        """Return a traceback without unittest's own frames."""
        frames = excinfo.traceback.cut(path=self.path).filter(excinfo)
        own = frames.filter(lambda entry: "__unittest" not in entry.frame.f_globals)
        return own.filter(lambda entry: entry.frame.f_globals.get("__file__") != __file__) or frames


class _Result(unittest.TestResult):
    """The result of one test, which keeps its errors as they were raised."""

    def __init__(self) -> None:
        super().__init__()
        self.raised: list[BaseException] = []
        self.has_passed = False

    def addSuccess(self, test: Any) -> None:
        """Note that the test passed."""
        self.has_passed = True

    def addError(self, test: Any, err: Any) -> None:
        """Keep an error."""
        self.raised.append(err[1])

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        """Keep a subtest's error, with its parameters. One that passes makes the test count."""
        self.has_passed = True
        if err:
            with suppress(AttributeError):  # Python 3.11 added notes.
                err[1].add_note(f"in the subtest {subtest._subDescription()}")
            self.raised.append(err[1])

    def addDuration(self, test: Any, elapsed: float) -> None:
        """Do nothing."""


@contextmanager
def _as_deep_as_in_unittest() -> Iterator[None]:
    """Keep pytest's frames from counting against any limit of recursion that a test sets."""
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit
    extra = max(0, sum(1 for _ in traceback.walk_stack(sys._getframe())) - _UNITTEST_FRAMES)
    set_limit(get_limit() + extra)
    vars(sys).update(
        getrecursionlimit=lambda: get_limit() - extra,
        setrecursionlimit=lambda limit: set_limit(limit + extra if limit > 0 else limit),
    )
    try:
        yield
    finally:
        vars(sys).update(getrecursionlimit=get_limit, setrecursionlimit=set_limit)
        set_limit(get_limit() - extra)


def _cases_in(suite: Any) -> Iterator[Any]:
    """Yield the tests of a suite and of those inside it, in order."""
    for test in [suite] if isinstance(suite, unittest.TestCase) else suite:
        yield from [test] if test is suite else _cases_in(test)


def _failure_in(case: Any) -> BaseException | None:
    """Return the error or skip that a test stands for, if the loader made it for a whole module."""
    if type(case).__module__ != "unittest.loader":
        return None
    failure: BaseException | None = getattr(case, "_exception", None)
    return failure or SkipTest("The module skips itself.")


def _name_in(module: Any, test_class: type) -> str:
    """Return the name that a module has for a class."""
    own: str = test_class.__name__
    if getattr(module, own, None) is test_class:
        return own
    names = (name for name, value in vars(module).items() if value is test_class)
    return next(names, own)


def _clean_up(test_class: Any) -> None:
    """Call a class's clean-ups, and raise the first error among them."""
    test_class.doClassCleanups()
    for _, error, _ in test_class.tearDown_exceptions:
        raise error
