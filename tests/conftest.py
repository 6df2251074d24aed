import os
import shutil
import signal

import pytest
import weekend
from adopted import Calc
from gates import Shop
from hypothesis import settings
from project import Project

# A shell's background job ignores Ctrl-C, and so would each command that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

collect_ignore = ["released"]

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
os.environ.pop("GITHUB_STEP_SUMMARY", None)  # the tests' own failures are no news to CI
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command would compile physics afresh
os.environ["PHYSICS_ENCODER"] = "none"  # the same landings with the extra and without it
os.environ["PHYSICS_STANDBY"] = "off"  # the tests of the standby turn it on
os.environ["PHYSICS_DIFFERENCES"] = "off"  # the tests of that search turn it on


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `--dist loadgroup`, give one process all the tests that share a module's fixture."""
    for item in items:
        fixtures = item._fixtureinfo.name2fixturedefs.values()
        shares = any(fixture[-1].scope == "module" for fixture in fixtures)
        if (
            shares
            and item.get_closest_marker("slow")
            and not item.get_closest_marker("xdist_group")
        ):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def _builds_of_their_own(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("caches"))


@pytest.fixture
def with_encoder(monkeypatch):
    pytest.importorskip("onnxruntime")
    monkeypatch.delenv("PHYSICS_ENCODER")


@pytest.fixture
def searching(monkeypatch):
    monkeypatch.delenv("PHYSICS_DIFFERENCES")


@pytest.fixture(params=["spelling", "encoder"])
def either(request):
    if request.param == "encoder":
        request.getfixturevalue("with_encoder")


@pytest.fixture(scope="session")
def _clicked_once(tmp_path_factory):
    project = Project.sorting(tmp_path_factory.mktemp("sorting"))
    assert project.click(message="first").sha
    return project.root


@pytest.fixture
def sorting(_clicked_once, tmp_path):
    """A sorter that has clicked on four scenarios."""
    return Project(shutil.copytree(_clicked_once, tmp_path / "sorting"))


@pytest.fixture
def unclicked(tmp_path):
    """The same before its first click, so that claims and settings can change freely."""
    return Project.sorting(tmp_path / "unclicked")


@pytest.fixture(scope="session")
def _adopted_once(tmp_path_factory):
    project = Calc.new(tmp_path_factory.mktemp("calc"))
    assert project.adopt().clicked.sha
    project.commit()
    return project.root


@pytest.fixture
def keeping(_adopted_once, tmp_path):
    """An adopted project with five claims, in git."""
    return Calc(shutil.copytree(_adopted_once, tmp_path / "keeping"))


@pytest.fixture(scope="session")
def _strict_once(_adopted_once, tmp_path_factory):
    project = Calc(shutil.copytree(_adopted_once, tmp_path_factory.mktemp("strict") / "calc"))
    assert project.letting_edits_die().click().sha
    project.commit()
    return project.root


@pytest.fixture
def calc(_strict_once, tmp_path):
    """The same under `edits: die`."""
    return Calc(shutil.copytree(_strict_once, tmp_path / "calc"))


@pytest.fixture(scope="session")
def lift(tmp_path_factory):
    """A weekend's record. No test may change it."""
    return weekend.play(tmp_path_factory.mktemp("weekend") / "lift")


@pytest.fixture(scope="session")
def _shop_once(tmp_path_factory):
    return Shop.new(tmp_path_factory.mktemp("shop") / "shop").adopted()


@pytest.fixture
def shop(_shop_once, tmp_path):
    """An adopted project with one claim, on a new branch."""
    return _shop_once.copy(tmp_path / "shop")
