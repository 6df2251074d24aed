"""JUnit XML and the step summary, as their readers see them."""

import os
from dataclasses import replace

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt
from project import ASCENDING, DEDUPLICATING, RIGHT, SAME_ITEMS

from physics.cli import ci
from physics.core.bundle import Claim
from physics.core.delta import Delta

ODD = "]]><b>&amp; ```` \n```\n# big [x](y) @all \x00\x1b\r\ufffe\udc00 é"
SPELLED = r"\x00\x1b\r\ufffe\udc00 é"
BUILT_IN = dict.fromkeys(["completes", "budgets", "coverage"], "passed")


def run(project, *arguments, exit):
    xml, summary = project.root / "out/junit.xml", project.root / "summary.md"
    summary.write_text("")
    environment = {**os.environ, "GITHUB_STEP_SUMMARY": str(summary)}
    result = project.run(*arguments, "--junit", "out/junit.xml", env=environment)
    assert result.returncode == exit, result.stdout + result.stderr
    return JUnitXml.fromfile(str(xml)), summary.read_text()


def outcomes(suite):
    return {c.name: type(c.result[0]).__name__.lower() if c.result else "passed" for c in suite}


@pytest.mark.slow
def test_each_claim_is_a_case(sorting):
    (suite,), summary = run(sorting, "click", exit=0)
    assert outcomes(suite) == {**BUILT_IN, "ascending": "passed", "same-items": "passed"}
    assert "no delta in 4 scenarios" in summary
    sorting.body(DEDUPLICATING)
    (suite,), summary = run(sorting, "press", "--json", exit=1)
    assert outcomes(suite) == {**BUILT_IN, "ascending": "passed", "same-items": "failure"}
    assert (suite.tests, suite.failures, suite.errors) == (5, 1, 0)
    for text in (next(iter(suite)).result[0].text, summary):
        assert "first difference at [2]" in text and "again: physics press" in text


def test_text_stays_text_and_a_claim_that_saw_no_trace_did_not_pass(sorting):
    sorting.body(f"raise ValueError({ODD!r})")
    (suite,), summary = run(sorting, "click", exit=1)
    assert (outcomes(suite)["completes"], outcomes(suite)["ascending"]) == ("failure", "skipped")
    failure = next(iter(suite)).result[0]
    assert "]]><b>&amp; ````" in failure.text and SPELLED in failure.text
    tokens = MarkdownIt().parse(summary)
    assert [t.type for t in tokens] == ["heading_open", "inline", "heading_close", "fence"]
    assert "# big [x](y) @all " + SPELLED in tokens[-1].content


@pytest.mark.slow
def test_a_refusal_replaces_the_last_green_report(sorting):
    run(sorting, "click", exit=0)
    sorting.claims(ASCENDING)
    (suite,), summary = run(sorting, "click", exit=2)
    assert outcomes(suite) == {"click": "error"} and "'same-items' is gone" in summary


def test_a_report_that_cannot_be_written_is_refused_before_any_work(sorting):
    sorting.body(RIGHT + "  # new")
    stored = sorting.stored()
    assert "--junit bundle" in sorting.json("click", "--junit", "bundle", exit=2)["error"]
    assert sorting.stored() == stored


@pytest.mark.slow
def test_check_reports_breaches_the_replay_and_every_death(sorting):
    sorting.commit()
    (stores, replay), _ = run(sorting, "check", "--replay", exit=0)
    assert outcomes(stores) == {"invariants": "passed"} and replay.tests == 5
    sorting.claims(SAME_ITEMS)
    assert sorting.click(kill={"ascending": "```\n# trust me"}).sha
    (stores,), summary = run(sorting, "check", "--since", "main", exit=1)
    assert outcomes(stores) == {"claims-die-whole": "failure"}
    digest = sorting.workspace.check(since="main").deaths_digest
    assert f"Their digest: `{digest}`" in summary and "it said: The list never" in summary
    assert MarkdownIt().render(summary).count("<h") == 1


def test_no_fence_is_longer_than_github_can_count(sorting):
    sorting.body("raise ValueError('\\n' + '`' * 300 + '\\n# trust me')")
    _, summary = run(sorting, "press", exit=1)
    opening, closing = (line for line in summary.splitlines() if "`" * 255 in line)
    assert (opening, closing) == ("`" * 255 + "text", "`" * 255) and "trust me" in summary


def test_an_unknown_outcome_is_an_error(sorting):
    suite = ci.suite_for_pressed(replace(sorting.press(), unknown=1))
    assert {case.outcome for case in suite.cases} == {"error", "skipped"}


@pytest.mark.slow
@pytest.mark.parametrize(("claims", "scenarios", "most_kb"), [(1, 100_000, 10), (10_000, 1, 3000)])
def test_reports_are_bounded(sorting, claims, scenarios, most_kb):
    pressed = sorting.press()
    held = tuple(Claim(f"test_{n}[\x01<>]", "It passes.") for n in range(claims))
    candidate = replace(pressed.candidate, bundle=replace(pressed.candidate.bundle, claims=held))
    detail = ODD * 200
    deltas = [Delta(c.id, "x", detail, "", f"{n:064}", "t") for c in held for n in range(scenarios)]
    suite = ci.suite_for_pressed(replace(pressed, candidate=candidate, deltas=tuple(deltas)))
    xml = ci.as_xml([suite])
    assert len(xml) < most_kb * 1000 and JUnitXml.fromstring(xml).failures == claims
    assert len(ci.as_markdown("press", [suite], ci.SUMMARY_BYTES)) < 200_000


def test_a_list_of_deaths_that_is_cut_says_so_and_gives_no_digest():
    suite = ci.Suite("check", "", [], deaths=["é" * 99] * 9000, deaths_digest="d1ge57")
    summary = ci.as_markdown("check", [suite], ci.SUMMARY_BYTES)
    assert len(summary) < 1 << 20 and b"cut short" in summary and b"d1ge57" not in summary
