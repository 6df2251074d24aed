"""The shapes of the JSON that passes between the command, a worker and pytest's process.

The modules of `inprocess/` import these only for type checking, since physics may not be installed
under the project's interpreter.
"""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from physics.core.encoding import Json
from physics.runners.requests import Instruments, Observations


class BuildSettings(TypedDict):
    """What a worker needs to compile the project's extension modules."""

    path: list[str]
    """The compilers are in these folders."""
    variables: dict[str, str]
    """These are the user's compiler settings, such as `CFLAGS`."""
    crates: str
    """This is the folder of Cargo's downloaded packages."""
    roots: list[str]
    """These folders of the project may each have a build."""
    declared: bool
    """This is true if a manifest in one of the roots declares extension modules."""
    packages: list[str]
    """These are the names and versions of the environment's packages."""
    installer: str
    installed: dict[str, str]
    """This locates the modules that the user's own install compiled, by path in the project."""
    made_from: list[str]
    """These are fingerprints of the source that those modules were compiled from, if known."""


class Installation(TypedDict, total=False):
    """How the project is installed on this machine.

    `Runner.locate` gives the first six keys. `Runner.tools` gives the others where they apply, and
    all six again for a sub-project with its own environment. A worker merges the two.
    """

    folders: list[str]
    """The install puts these folders of the project on the import path."""
    modules: dict[str, str]
    """The install's import hooks map these modules to paths in the project."""
    compiled: dict[str, str]
    """This locates the compiled modules of a non-editable install, by path in the project."""
    trees: list[str]
    """The project may have been installed from its own folder, or from git's main working tree."""
    sites: Sequence[str]
    """These are the environment's `site-packages` folders."""
    lends_pytest: bool
    """This is true if the environment has no pytest, so that of physics is used."""
    python: str
    """This is a sub-project's own interpreter."""
    borrowed: dict[str, str]
    """This locates the generated files that only the main working tree has, by path."""
    build: BuildSettings


class BuildRequest(TypedDict):
    """What `inprocess/build.py` is asked to compile."""

    project: str
    """This is a writable copy of the project."""
    root: str
    """This folder of the project has the manifest."""
    paths: Sequence[str]
    """These are all of the project's files."""
    sources: Sequence[str]
    """These are the files that any build is assumed to depend on."""
    backend: str
    backend_path: Sequence[str]
    fallback_setuptools: list[str]
    """These are the folders of our own setuptools, for an environment that has none."""


class SideRequest(TypedDict):
    """What `inprocess/differences/side.py` is told of the version of the project that it loads."""

    project: str
    other: str
    """This is the copy of the other side."""
    temporary: str
    """Programs may write only in this folder."""
    import_folders: list[str]
    bytecode: str
    """Compiled modules are kept under this folder."""
    hidden: list[str]
    """These folders of an editable install are taken off the import path."""
    source_paths: Sequence[str]
    changed: Sequence[str]
    """The sides differ in these files. If none is given, the side has no probes."""


class LaunchRequest(Instruments):
    """What `inprocess/launch.py` is sent for one run of pytest."""

    project: str
    """The tests run in this writable copy of the snapshot."""
    folder: str
    """pytest starts in this folder of the project. It is empty or ends with a slash."""
    snapshot: str
    """This is the original snapshot, whose files can be read without becoming dependencies."""
    arguments: list[str]
    """These are for pytest."""
    command: Sequence[str]
    command_plugins: list[str]
    """If there are any, these files define a plugin `Command`, which runs `command`."""
    import_folders: list[str]
    """These folders go first on the import path."""
    installed_folders: list[str]
    """A child process can import from these folders even if a test replaces its environment."""
    names: Sequence[str] | None
    """These tests are wanted. None stands for all of them."""
    places: Mapping[str, tuple[str, int]]
    """A case whose name may differ in this run is found here by its function and position."""
    killed: Sequence[str]
    """These tests are listed, but their outcomes do not count."""
    only_lists: bool
    is_plain_run: bool
    """This is true if all the tests run with no instruments, as in the project's own command."""
    timeouts: tuple[Mapping[str, float], float]
    """These are the fields of `Timeouts`."""
    most_s: float
    """The whole run has this many seconds. If it is 0, the worker's own limit applies."""
    stopped: Mapping[str, tuple[float, str]]
    """Earlier attempts were killed in these tests. Each has its time limit and its stack."""
    scratch: str
    facts_file: str
    missing_resources_file: str
    source_paths: Sequence[str]
    test_paths: Sequence[str]
    bytecode: str
    """Compiled Python is cached in this folder."""
    announces_failures: bool


class CollectedTest(TypedDict):
    """Where one test is defined and what it uses, from which its identity is worked out."""

    name: str
    file: str | None
    """This is None for a file outside the project."""
    fixtures: list[tuple[str, tuple[str, int]]]
    """Each fixture that the project defines has its name, and its path and first line."""
    examples: NotRequired[list[Json]]
    """Each example of a doctest has its source, its expected output and its options."""
    function: NotRequired[str]
    code: NotRequired[tuple[str, int] | None]
    """This is the path and first line of the function's code."""
    classes: NotRequired[list[tuple[str | None, str]]]
    """The test's classes and their bases each have a path and a qualified name."""
    case: NotRequired[str]
    """This is the id of a parametrized case."""
    parameters: NotRequired[list[Json]]
    """Each list of parameters has its names, its length, this case's row and its plain values."""


class Facts(TypedDict, total=False):
    """What pytest's process reports of one run. A run that ends early has only some of the keys."""

    tests: list[CollectedTest]
    """This is empty unless all the tests were asked for."""
    outcomes: dict[str, str]
    explanations: dict[str, str]
    errors: list[str]
    """These files and classes could not be collected."""
    uncollected: list[str]
    """These files and classes skipped themselves whole."""
    seconds: dict[str, float]
    stopped: dict[str, tuple[float, str]]
    """These tests ran out of time. Each has its limit and its stack. `""` stands for start-up."""
    broken: str
    """This says how the project's own command failed, other than by a test."""
    interrupted: str
    """This is the exception that interrupted pytest."""
    observations: Observations
    has_coverage_floor: bool
    coverage_shortfall: str
    """This gives the coverage and its floor, if the coverage was too low."""
    folder: str
    settings_file: str | None
    plugins: list[str]
    """pytest loaded these files of the project as plugins, such as `conftest.py`."""
    installed_plugins: list[str]
    """pytest loaded these files of the project through entry points."""
    modules: dict[str, str]
    """This has the path of each of the project's modules that was imported during collection."""
    import_path: list[str]
    """These folders of the project were on `sys.path`."""
    unittest_files: list[str]
    """Only unittest's rules find tests in these files."""
    uses: list[tuple[str, list[str]]]
    """Each recorded program has the name of its test, and its statements."""
    texts: list[str]
    """The tests passed these strings to private functions."""
    prelude: list[str]
    """These statements must run before the project can be imported."""
    status: int
    status_name: str
    """This is the status as a member of `pytest.ExitCode`, or empty if it is not one."""


class Kill(TypedDict, total=False):
    """Why the launcher killed pytest: the whole run `overran`, or the named test would not stop."""

    overran: bool
    name: str
    seconds: float
    where: str


class Identified(TypedDict, total=False):
    """What `inprocess/identify.py` answers. `Results` has the same three fields."""

    tests: dict[str, str]
    shared: dict[str, str]
    functions: dict[str, str]
