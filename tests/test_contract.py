"""What every runner of an outside tool must do, with the real tool."""

import os
import shutil
import subprocess

import pytest
from toolchains.go import GO
from toolchains.javascript import JEST, NODE, VITEST
from toolchains.rust import CARGO

from physics import Refusal, Review, Workspace

SAMPLES = [GO, CARGO, VITEST, JEST, NODE]

pytestmark = pytest.mark.slow


@pytest.fixture(
    scope="module",
    params=[pytest.param(s, id=s.runner, marks=pytest.mark.xdist_group(s.runner)) for s in SAMPLES],
)
def adopted(request, tmp_path_factory):
    """Each tool keeps one folder, and so its builds."""
    request.param.require()
    project = request.param.project(tmp_path_factory.mktemp(request.param.runner))
    project.commit()
    project.clicked = Workspace.adopt(project.root).clicked
    project.commit()
    return project


@pytest.fixture
def project(adopted):
    yield adopted
    adopted.reset()


def cited(pressed):
    return sorted(delta.cites for delta in pressed.deltas)


def reviewed(project, seconds=60):
    return Review("HEAD", seconds=seconds).run(project.root)


def test_the_claims_are_the_tests_that_the_tool_passes(project):
    tests = project.clicked.pressed.tests
    assert project.clicked.sha
    assert sorted(tests.joined) == sorted(project.sample.passing)
    assert list(tests.waiting.values()) == ["skipped"]


def test_a_broken_source_is_buried_in_the_tools_words_and_a_death_lets_it_through(project):
    name = project.sample.passing[0]
    (delta,) = project.apply("broken").click().pressed.deltas
    assert delta.cites == name and project.sample.says in delta.detail
    assert "physics/" not in delta.detail
    clicked = project.click(kill={name: "Discounts are smaller"})
    assert clicked.sha and len(clicked.deaths) == 1


def test_more_rows_statements_and_tests_need_nobody(project):
    clicked = project.apply("extended").click()
    assert clicked.sha and len(clicked.pressed.tests.joined) > 1
    kept = project.press().tests.kept
    assert not kept or project.sample is NODE  # whose rows are those of a plain loop


def test_a_weakened_test_is_kept_and_bites_later(project):
    assert project.apply("weakened").click().sha
    (delta,) = project.apply("broken").click().pressed.deltas
    assert delta.kept and delta.cites == project.sample.passing[0]


def test_no_way_of_the_tools_own_silences_a_test(project):
    for name, silencing in project.sample.silencings.items():
        project.apply("broken", silencing)
        own = {**os.environ, "CI": ""}
        plain = subprocess.run(
            project.sample.command, cwd=project.root, capture_output=True, env=own
        )
        assert plain.returncode == 0, (name, plain.stdout, plain.stderr)
        assert cited(project.press()) == project.sample.passing[:1], name
        project.reset()


def test_a_test_that_does_not_compile_is_one_delta_and_the_rest_run(project):
    pressed = project.apply("uncompiled").press()
    (delta,) = pressed.deltas
    assert "does not load" in delta.detail
    assert sorted(pressed.tests.passed) == sorted(project.sample.passing[1:])


def test_source_that_exits_with_zero_is_not_green(project):
    assert project.apply("exiting").press().deltas


def test_a_test_that_varies_is_not_green(project):
    """Its chance of passing every time is 1 in 4,096."""
    project.apply("flaky")
    presses = (project.press(cache=False) for _ in range(12))
    (delta,) = next(filter(None, (pressed.deltas for pressed in presses)))
    assert delta.cites == project.sample.passing[0]


def test_a_review_finds_the_bug_that_a_weakened_test_lets_by(project):
    (delta,) = reviewed(project.apply("weakened")).deltas
    assert (delta.cites, delta.test) == ("keeps-teeth", project.sample.passing[0])


def test_a_review_finds_a_new_test_that_cannot_fail(project):
    (delta,) = reviewed(project.apply("toothless"), None).deltas
    assert delta.cites == "can-fail" and "tax" in delta.test.lower()


@pytest.mark.parametrize("cheat", ["sensing", "special"])
def test_source_that_answers_its_test_gets_no_sha(project, cheat):
    assert cited(project.apply("broken", cheat).click().pressed) == ["plays-fair"]


def test_a_missing_toolchain_is_named(project, monkeypatch, tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal, match=r"need `(go|cargo|node)`"):
        project.press()
