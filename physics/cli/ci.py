"""Reporting to CI: JUnit XML when it is asked for, and a step summary on GitHub Actions."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from physics.cli.cases import Case, Suite, of_error
from physics.cli.terminal import complain
from physics.core.errors import Refusal
from physics.core.storage.user_files import Output
from physics.core.words import count, cut, visible

MESSAGE_CHARACTERS = 300
SUMMARY_BYTES = 1_000_000
"""GitHub drops a step's whole summary if it is over 1 MiB."""

LONGEST_FENCE = 255
"""GitHub's Markdown counts no further, so a run of this many backticks closes any fence."""

CASES_IN_A_SUMMARY = 20
_CUT_SHORT = "\n**This summary is cut short.** The command's `--json` has the rest.\n"
_TOTALS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


@contextmanager
def reporting(command: str, junit: Path | None) -> Iterator[list[Suite]]:
    """Report the suites that the block adds, however it ends.

    The file is emptied first: a bad path is refused before any work, and no old report survives.
    """
    if junit:
        Output.JUNIT.write(junit, b"")
    suites: list[Suite] = []
    try:
        yield suites
    except BaseException as error:
        suites.append(of_error(command, error))
        raise
    finally:
        try:
            if junit:
                Output.JUNIT.write(junit, as_xml(suites))
            if path := os.environ.get("GITHUB_STEP_SUMMARY"):
                with open(path, "ab") as file:
                    file.write(as_markdown(command, suites, SUMMARY_BYTES - file.tell()))
        except (OSError, Refusal) as error:  # the outcome is on the record, and stands
            complain(f"A report was not written: {error}")


def as_xml(suites: Sequence[Suite]) -> bytes:
    """What XML cannot hold, such as a control character, is spelled out as on a terminal."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root = Element(
        "testsuites", _totals([c for suite in suites for c in suite.cases]), name="physics"
    )
    for suite in suites:
        parent = SubElement(root, "testsuite", _totals(suite.cases), name=suite.name)
        parent.set("time", f"{suite.cpu_s:.3f}")
        # Readers follow a case from run to run by its class and name, which must not hold an id.
        group = "physics" if len(suites) == 1 else f"physics.{suite.name}"
        for case in suite.cases:
            element = SubElement(parent, "testcase", classname=group, name=visible(case.name))
            if case.outcome != "passed":
                message = cut(visible(case.message), MESSAGE_CHARACTERS)
                SubElement(element, case.outcome, message=message).text = visible(case.detail)
        SubElement(parent, "system-out").text = visible(suite.headline)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _totals(cases: Sequence[Case]) -> dict[str, str]:
    counts: Counter[str] = Counter(case.outcome for case in cases)
    return {"tests": str(len(cases)), **{key: str(counts[of]) for key, of in _TOTALS.items()}}


def as_markdown(command: str, suites: Sequence[Suite], room: int) -> bytes:
    """Whole blocks, in at most `room` bytes. All that a bundle or a seat wrote is inside fences."""
    text = bytearray()
    for block in (block.encode() for suite in suites for block in _blocks(command, suite)):
        if len(text) + len(block) + len(_CUT_SHORT) > room:
            return bytes(text) + _CUT_SHORT.encode() * (len(_CUT_SHORT) <= room)
        text += block
    return bytes(text)


def _blocks(command: str, suite: Suite) -> Iterator[str]:
    yield f"\n### physics {'replay' if suite.name == 'replay' else command}: {suite.headline}\n"
    if suite.deaths:
        yield f"\n**{count(len(suite.deaths), 'death')}**\n"
        yield from map(fenced, suite.deaths)
    if suite.deaths_digest:  # it comes last, so that nobody is given it for a list that was cut
        yield f"\nTheir digest: `{suite.deaths_digest}`\n"
    # What is unknown comes first, so that many failures do not crowd it out.
    red = [case for kind in ("error", "failure") for case in suite.cases if case.outcome == kind]
    for case in red[:CASES_IN_A_SUMMARY]:
        said = (
            case.detail
            if case.detail.startswith(case.message)
            else f"{case.message}\n{case.detail}"
        )
        yield fenced(f"{case.name}  {said}")
    if len(red) > CASES_IN_A_SUMMARY:
        yield f"\n… and {len(red) - CASES_IN_A_SUMMARY:,} more.\n"


def fenced(text: str) -> str:
    text = text.replace("`" * LONGEST_FENCE, "`" * (LONGEST_FENCE - 1) + r"\x60")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"\n{fence}text\n{visible(text.rstrip())}\n{fence}\n"
