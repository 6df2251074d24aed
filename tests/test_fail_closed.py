"""Green means that everything ran. What did not is unknown, with a step that ends it."""

import json
import shlex
import signal
import subprocess
import sys
import time

import pytest
from gates import SETTINGS, TESTS, TOTAL, Shop
from project import PHYSICS

from physics import Options, Unknown
from physics.project.runs.durations import Durations

pytestmark = pytest.mark.slow

FILE = "tests/test_prices.py"
FAILING = "def test_new():\n    assert total(1, 0) == 2\n"
HANGS = "import time\ndef total(cents, off):\n    time.sleep(600)\n"


def follow(shop, remedy):
    """Review again, with the options that a remedy says to add."""
    options = shlex.split(remedy.rpartition("add")[2].partition(": ")[2])
    return shop.run("review", "main", *options)


@pytest.fixture
def depending(tmp_path):
    """A project with a dependency, which lies outside it and can be upgraded."""
    (library := tmp_path / "site/rounding.py").parent.mkdir()
    library.write_text("def legacy():\n    return 1\n")
    path = f"import sys; sys.path.append({str(library.parent)!r})\n"
    test = "from rounding import legacy\ndef test_legacy():\n    assert legacy() == 1\n"
    files = {"requirements.txt": "rounding==1\n", "conftest.py": path, "tests/test_old.py": test}
    return Shop.new(tmp_path / "shop", files).adopted(reads=[str(library.parent)]), library


@pytest.mark.parametrize("upgraded", ["def legacy():\n    return 2\n", "# It is gone.\n"])
@pytest.mark.long
def test_an_upgrade_that_breaks_a_test_is_never_green_even_if_that_is_deleted(depending, upgraded):
    shop, library = depending
    shop.write("requirements.txt", "rounding==2\n")
    assert shop.review().tests == 2
    library.write_text(upgraded)
    assert shop.exits() == (3, 1, 1)
    (shop.root / "tests/test_old.py").unlink()
    assert shop.exits() == (3, 1, 1)
    (unchecked,) = shop.review().unknown
    assert "requirements.txt changed" in unchecked.cause and "test_old" in unchecked.tests[0]


@pytest.mark.long
def test_a_pin_that_is_yet_to_be_installed_is_unknown(tmp_path):
    lock = '[[package]]\nname = "PyTest"\nversion = "{}"\n'
    files = {"uv.lock": lock.format(pytest.__version__), "requirements.txt": "pluggy==0.1\n"}
    shop = Shop.new(tmp_path / "shop", files).adopted()
    shop.write("requirements.txt", "pluggy==0.2\n")  # neither is what is installed
    assert shop.review().exit == 0
    shop.write("requirements.txt", "pytest>=99\n")
    assert "requirements.txt has changed" in shop.review().unknown[0].cause
    shop.write("requirements.txt", "pytest>=7\n")
    shop.write("uv.lock", lock.format("99.0"))
    assert shop.exits() == (3, 3, 3) and shop.review().unknown[0].remedy == "Run: uv sync"
    shop.write("uv.lock", lock[:20])
    assert "uv.lock can no longer be read" in shop.review().unknown[0].cause


def test_a_package_that_is_no_longer_declared_is_unknown(tmp_path):
    setup = "from setuptools import setup\nsetup(name='shop')\n"
    shop = Shop.new(tmp_path / "shop", {"setup.py": setup})
    shop.git("switch", "-c", "work")
    (shop.root / "setup.py").unlink()
    (unchecked,) = shop.review().unknown
    assert unchecked.tests == ("setup.py",) and follow(shop, unchecked.remedy).returncode == 0
    shop.write("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n")
    assert shop.review().exit == 0


def test_a_test_script_that_is_no_longer_declared_is_unknown(tmp_path):
    shop = Shop(tmp_path)
    shop.write("package.json", '{"scripts": {"lint": "node \\"a.js\\"", "test": "node --test"}}')
    shop.write("a.js", "exports.one = 1;\n")
    shop.write("a.test.js", "require('node:test')('one', () => require('./a.js').one.toFixed());\n")
    shop.commit()
    shop.git("switch", "-c", "work")
    shop.edit("package.json", '"lint"', '"start"')
    assert shop.review().exit == 0
    shop.edit("package.json", '"test"', '"tests"')
    (unchecked,) = shop.review().unknown
    assert "no longer declares a `test` script" in unchecked.cause
    assert follow(shop, unchecked.remedy).returncode == 0


@pytest.mark.long
def test_a_claim_that_the_machine_broke_is_unknown(depending):
    shop, library = depending
    library.write_text("def legacy():\n    return 2\n")
    shop.append("prices.py", "LIMIT = 3\n")
    assert shop.exits() == (0, 3, 3)  # only the record knows that it ever passed
    (unchecked,) = shop.json("check", "--since", "main", "--replay", exit=3)["unknown"]
    assert "physics click --kill tests/test_old.py::test_legacy" in unchecked["remedy"]
    assert shop.click(kill={"test_legacy": "It went with the library"}).sha


@pytest.mark.long
def test_a_new_failing_test_is_red_until_it_is_killed(shop):
    shop.append(FILE, FAILING)
    shop.write("tests/test_unloaded.py", "import nothing_at_all\n")
    assert shop.exits() == (1, 1, 1)
    details = " ".join(breach.detail for breach in shop.check().breaches)
    assert "test_new" in details and "test_unloaded.py does not load" in details
    (shop.root / "tests/test_unloaded.py").unlink()
    assert shop.click(kill={"test_new": "It waits for a feature"}).sha
    shop.commit()
    assert not shop.check(allow_deaths=shop.workspace.check(since="main").deaths_digest).breaches


@pytest.mark.long
def test_the_fix_for_a_base_that_does_not_load_is_green(shop):
    shop.git("switch", "main")
    shop.edit("prices.py", "def total", "import nothing_at_all\ndef total")
    shop.commit()
    shop.git("switch", "-C", "work")
    shop.edit("prices.py", "import nothing_at_all\n", "LIMIT = 3\n")
    assert shop.exits() == (0, 0, 0)
    shop.break_total()
    shop.edit(FILE, "== 900", "== 899")
    assert shop.exits() == (3, 1, 1)


def test_a_branch_cannot_leave_out_a_test_of_the_base_to_pass_a_review(shop):
    shop.write("tests/test_more.py", "def test_more():\n    import prices\n")
    shop.break_total()
    shop.edit(SETTINGS, "leave_out: []", f'leave_out: ["{TOTAL}"]')
    assert TOTAL in [each.test for each in shop.review().deltas]


@pytest.mark.long
def test_cases_whose_names_differ_in_each_run_are_not_unknown(tmp_path):
    mark = "@pytest.mark.parametrize('now', [str(time.time()), 'never'])"
    test = (
        f"import prices, pytest, time\n{mark}\ndef test_now(now):\n    assert prices.total(1, 0)\n"
    )
    shop = Shop.new(tmp_path / "shop", {"tests/test_now.py": test}).adopted()
    shop.edit("prices.py", "// 100", "// (10 * 10)")
    assert shop.exits() == (0, 0, 0)


def test_a_test_that_the_entry_deselects_is_still_held(tmp_path):
    more = {"tests/test_more.py": "def test_more():\n    import prices\n"}
    shop = Shop.new(tmp_path / "shop", more).adopted()
    shop.edit(SETTINGS, '"pytest"', f'"pytest --deselect {TOTAL}"')
    assert [(each.cites, each.test) for each in shop.review().deltas] == [("keeps-teeth", TOTAL)]


def test_accepting_a_failure_does_not_excuse_what_never_ran(tmp_path):
    shop = Shop.new(tmp_path)
    shop.break_total()
    shop.edit(FILE, "900", "899")
    shop.write("checks/test_more.py", TESTS)
    shop.git("add", "checks")
    accepted = shop.review(allow=shop.review().digest)
    assert accepted.is_allowed and accepted.exit == 3
    assert accepted.unknown[0].tests == ("checks/test_more.py",)


@pytest.mark.long
def test_a_file_of_tests_that_nothing_runs_is_unknown_until_it_is_left_out(shop):
    shop.write("checks/test_more.py", TESTS)
    shop.commit()
    assert shop.exits() == (3, 3, 3)
    (unchecked,) = shop.click().pressed.unknowns
    assert unchecked.tests == ("checks/test_more.py",) and "leave_out" in unchecked.remedy
    shop.edit(SETTINGS, "leave_out: []", 'leave_out: ["/checks/test_more.py"]')
    assert shop.run("click").returncode == 2
    assert shop.run(*shlex.split(unchecked.remedy.partition("run: physics")[2])).returncode == 0


@pytest.mark.long
def test_adopt_names_what_it_leaves_out_and_a_review_needs_to_be_told(tmp_path):
    files = {"checks/test_more.py": TESTS, "spec/a_spec.rb": "describe 'a'\n"}
    shop = Shop.new(tmp_path / "shop", files)
    shop.git("switch", "-c", "work")
    shop.append("prices.py", "LIMIT = 3\n")
    (unchecked,) = shop.review().unknown  # pytest's own settings leave the other out
    assert unchecked.tests == ("spec/a_spec.rb",) and follow(shop, unchecked.remedy).returncode == 0
    adopted = shop.adopt()
    assert adopted.project.leave_out == ["/checks/test_more.py", "/spec/a_spec.rb"]
    assert any("spec/a_spec.rb" in note for note in adopted.clicked.pressed.notes)


@pytest.mark.long
def test_a_suite_that_is_added_later_is_found_and_run(shop):
    test = "require('node:test')('adds', () => require('assert').equal(1 + 1, {}))\n"
    shop.write("web/package.json", json.dumps({"scripts": {"test": "node --test"}}))
    shop.write("web/a.test.js", test.format(3))
    assert shop.exits() == (1, 1, 1)
    shop.write("web/a.test.js", test.format(2))
    clicked = shop.click()
    assert "web/a.test.js::adds" in clicked.pressed.tests.passed and not clicked.deaths


def test_a_suite_whose_tool_is_missing_is_unknown_and_not_dropped(tmp_path):
    files = {"web/package.json": json.dumps({"scripts": {"test": "vitest"}}), "web/a.test.js": ""}
    shop = Shop.new(tmp_path / "shop", files)
    with pytest.raises(Unknown, match="vitest is not installed") as raised:
        shop.adopt()
    assert not (shop.root / "physics-workspace").exists()
    options = shlex.split(raised.value.hint.rpartition("adding: ")[2])
    assert shop.json("adopt", *options)["leave_out"] == ["cd web && vitest"]


@pytest.mark.long
def test_what_fails_or_is_skipped_only_when_it_is_confined_is_unknown(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_REGION", "north")
    monkeypatch.setenv("SHOP_SLOW", "1")
    test = """
        import os, pytest
        def test_region():
            assert os.environ["SHOP_REGION"]
        @pytest.mark.skipif(not os.environ.get("SHOP_SLOW"), reason="slow")
        def test_slow():
            pass
        def test_broken():
            assert 1 == 2
    """
    shop = Shop.new(tmp_path / "shop", {"tests/test_region.py": test})
    shop.git("switch", "-c", "work")
    shop.append("prices.py", "LIMIT = 3\n")
    remedies = {each.remedy for each in shop.review().unknown}
    assert remedies == {"Add: --env SHOP_REGION", "Add: --env SHOP_SLOW"}
    reviewed = shop.review(env=["SHOP_REGION", "SHOP_SLOW"])
    assert reviewed.exit == 0 and "test_broken" in reviewed.messages[0]


@pytest.mark.long
def test_a_budget_that_ends_the_search_for_deltas_is_unknown(shop):
    shop.edit(FILE, "== 900", ">= 899")
    reviewed = shop.review(seconds=0)
    assert reviewed.exit == 3 and "--budget" in reviewed.unknown[0].cause
    assert shop.review().exit == 1


@pytest.mark.long
def test_a_killed_test_is_no_cover_for_a_kept_one(tmp_path):
    twin = {"tests/test_twin.py": TESTS.replace("999, 10) == 900", "1999, 10) == 1800")}
    shop = Shop.new(tmp_path / "shop", twin).adopted()
    shop.edit(FILE, "== 900", "> 0")
    assert shop.click().sha
    assert [each.is_covered for each in shop.workspace.kept()] == [True]
    assert shop.click(kill={"tests/test_twin.py::test_total": "It is a twin"}).sha
    assert [each.is_covered for each in shop.workspace.kept()] == [False]


@pytest.mark.long
def test_a_new_file_that_fixes_the_source_for_the_other_tests_gets_no_sha(shop):
    shop.break_total()
    patch = "import prices\nprices.total = lambda c, o: c - c * o // 100\ndef test_a():\n"
    shop.write("tests/test_a.py", f"{patch}    assert prices.total(100, 10) == 90\n")
    assert shop.exits() == (1, 1, 1)


def test_a_test_that_hangs_is_stopped_and_named(shop):
    shop.edit("prices.py", "    return", "    while off == 10:\n        pass\n    return")
    reviewed = shop.review(test_s=2)
    assert [each.test for each in reviewed.deltas] == [TOTAL] and "stopped" in str(reviewed.deltas)
    hanging = Shop.new(shop.root.with_name("new"), {"prices.py": HANGS})
    running = []
    with pytest.raises(Unknown, match=TOTAL):
        hanging.adopt(options=Options(test_s=2, running=running.append))
    assert TOTAL in running


@pytest.mark.long
def test_ctrl_c_names_the_test_and_an_adoption_that_was_killed_runs_again(tmp_path):
    shop = Shop.new(tmp_path / "shop", {"prices.py": HANGS})
    command = [PHYSICS, "-C", shop.root, "adopt"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as adopt:
        assert TOTAL in adopt.stderr.readline()
        adopt.send_signal(signal.SIGINT)
        assert TOTAL in adopt.stderr.read()
    shop.write("prices.py", "def total(cents, off):\n    return cents - cents * off // 100\n")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as adopt:
        while not (shop.root / SETTINGS).exists() and adopt.poll() is None:
            time.sleep(0.01)
        adopt.kill()
    assert "wall_s: 120," in (shop.root / SETTINGS).read_text()
    assert shop.adopt().clicked.sha


def test_a_limit_is_in_proportion_to_a_tests_usual_time(tmp_path):
    Durations(tmp_path).update(b'{"a::quick": 0.01, "a::slow": 30}', {})
    timeouts = Durations(tmp_path).timeouts("files", {}, 60)
    assert list(map(timeouts.limit_s, ["a::quick", "a::slow", "a::new"])) == [10, 310, 60]


def test_a_hook_tells_only_the_user_what_no_edit_can_fix(tmp_path):
    shop = Shop.new(tmp_path / "shop", {".gitignore": ".venv\n"})
    (shop.root / ".venv").symlink_to(sys.prefix)
    shop.adopted().break_total()
    (shop.root / ".venv").unlink()
    answer = json.loads(shop.run("hook", "claude", input="{}").stdout)
    assert "decision" not in answer and ".venv/bin/python" in answer["systemMessage"]
    (shop.root / ".venv").symlink_to(sys.prefix)
    shop.append("prices.py", "LIMIT = 3\n")
    assert json.loads(shop.run("hook", "claude", input="{}").stdout)["decision"] == "block"
