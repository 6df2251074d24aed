"""`.ci/since`, which keeps this repository's own stores growing, can fail."""

import re
from pathlib import Path

import pytest
from project import ASCENDING
from test_readme import shell

SINCE = Path(__file__).parents[1] / ".ci/since"


@pytest.mark.slow
def test_main_is_held_against_the_release(sorting):
    sorting.write("tests/released/format-1/mark", "")
    sorting.commit()
    assert shell(SINCE, sorting.root).returncode == 0
    sorting.git("rm", "-rq", "ledger", "scenarios", "stores")
    sorting.commit()
    assert "is missing" in (result := shell(SINCE, sorting.root)).stdout
    assert result.returncode == 1


@pytest.mark.slow
def test_a_death_in_a_branch_needs_its_digest_and_then_leaves_main_green(sorting):
    sorting.write("tests/released/format-1/mark", "")
    sorting.commit()
    sorting.git("update-ref", "refs/remotes/origin/main", "HEAD")
    sorting.claims(ASCENDING)
    assert sorting.click(kill={"same-items": "Too strict."}).sha
    sorting.commit()
    refused = shell(f"ALLOW_DEATHS= {SINCE}", sorting.root)
    assert refused.returncode == 1
    digest = re.search(r"--allow-deaths (\w+)", refused.stdout)[1]
    assert shell(f"ALLOW_DEATHS={digest} {SINCE}", sorting.root).returncode == 0
    sorting.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert shell(SINCE, sorting.root).returncode == 0


def test_no_repository_is_unknown_and_a_damaged_one_fails(sorting):
    result = shell(f"GITHUB_ACTIONS= {SINCE}", sorting.root)
    assert result.returncode == 0 and "unknown" in result.stdout
    sorting.commit()
    sorting.write(".git/config", "[torn")
    result = shell(f"GITHUB_ACTIONS= {SINCE}", sorting.root)
    assert result.returncode != 0 and "bad config" in result.stdout
