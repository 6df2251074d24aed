"""The manual's links lead somewhere, its index is whole, and its generated page is current."""

import re
import subprocess
import sys

import pytest
from manual import ALL_PAGES, DOCS, ROOT, USER_PAGES, code_blocks, page, page_id, prose


def anchors(text):
    """Return the anchors that GitHub gives to the headings of a page."""
    headings = re.findall(r"^#+ (.+)$", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    """Return the targets of a page's links, except those that lead to other sites."""
    targets = re.findall(r"\]\(([^)\s]+)\)", prose(path.read_text()))
    return [target for target in targets if "://" not in target]


def broken_links(path):
    broken = []
    for link in links(path):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            broken.append(link)
    return broken


def test_the_command_reference_is_up_to_date():
    written = subprocess.check_output([sys.executable, ROOT / "scripts/command_reference.py"])
    assert (DOCS / "reference/commands.md").read_bytes() == written


def test_the_python_example_prints_a_sha(tmp_path):
    code = code_blocks(page("reference/api.md"), "python")[0]
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert re.fullmatch("[0-9a-f]{64}\n", printed)


def test_the_index_lists_every_page():
    index = DOCS / "README.md"
    listed = {DOCS / link for link in links(index)}
    assert set(DOCS.rglob("*.md")) - listed == {index}


@pytest.mark.parametrize("path", ALL_PAGES, ids=page_id)
def test_every_link_leads_to_a_file_and_a_heading(path):
    assert broken_links(path) == []


def test_a_missing_file_or_heading_is_a_broken_link(tmp_path):
    (tmp_path / "other.md").write_text("# In `click`, and CI\n\n```sh\n# a comment\n```\n")
    good = ["other.md", "other.md#in-click-and-ci", "#top", "https://example.invalid/a#b"]
    bad = ["gone.md", "other.md#gone", "other.md#a-comment", "#gone"]
    path = tmp_path / "page.md"
    path.write_text("# Top\n" + "".join(f"[text]({link})\n" for link in good + bad))
    assert broken_links(path) == bad


def source_paths(text):
    """Return the paths inside the package `physics/` that a page mentions."""
    return re.findall(r"(?<![\w.-])(?<!\.cache/)physics/\w[\w/.]*", text)


def test_no_page_for_users_names_a_source_file():
    assert [found for path in USER_PAGES for found in source_paths(path.read_text())] == []
    assert source_paths("[a](../physics/a.py), `.physics/loops/`") == ["physics/a.py"]
