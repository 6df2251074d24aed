"""`check --since` follows a workspace that moves, and is not fooled by one that takes its place."""

import shutil

import pytest
from project import Project


@pytest.fixture
def repository(sorting):
    """The sorter, committed in a folder of a larger repository."""
    top = Project(sorting.root.parent)
    top.commit()
    top.git("switch", "-c", "work")
    return top


def test_a_workspace_may_move_whole(repository):
    repository.git("mv", "sorting", "moved")
    assert Project(repository.root / "moved").workspace.check(since="main").breaches == []


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["link", "parent"])
def test_a_new_workspace_cannot_stand_in_for_the_old(repository, variant):
    old = repository.root / "sorting"
    shutil.rmtree(old)
    new = Project.sorting(repository.root / ("new" if variant == "link" else "."))
    assert new.click().sha
    old.symlink_to("new") if variant == "link" else old.mkdir()
    (breach,) = Project(old).workspace.check(since="main", replay=True).breaches
    assert (breach.invariant, breach.path) == ("records-append-only", "sorting/ledger")
    repository.git(*breach.repair.split()[1:])
    assert Project(old).workspace.check(since="main").breaches == []
