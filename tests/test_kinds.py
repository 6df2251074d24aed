"""Each kind of commitment, apart from any workspace."""

import pytest

from physics.core.claims.commitments import location_of
from physics.core.claims.kinds import kind_of, kind_of_label
from physics.core.state import Commitment


@pytest.mark.parametrize(
    ("label", "old", "tighter", "looser"),
    [
        ("setting:budgets.cpu_s", 2, 1.5, 3),
        ("setting:needs.network", False, False, True),
        ("setting:needs.env", ["A", "B"], ["B"], ["B", "C"]),
        ("setting:model.key", ["A"], [], ["B"]),
        ("setting:model.url", "$B", "$B", "$A"),
        ("setting:fresh", 10, 11, 9),
        ("setting:samples", 3, 4, 2),
        ("setting:samples", 0, 0, 5),
        ("setting:of-another-version", 2, 2, 1),
        ("name:swap", "acts", "acts", "values"),
    ],
)
def test_what_tightens_freely(label, old, tighter, looser):
    kind = kind_of(Commitment(label, old))
    assert kind.meets(old, tighter) and not kind.meets(old, looser)


@pytest.mark.parametrize(
    ("label", "file"),
    [
        *((claim, "b/claims.yaml") for claim in ("sorted", "world", "out", "name.first")),
        ("name:cart::add", "b/names.yaml"),
        ("setting:budgets.cpu_s", "b/bundle.yaml:3"),
        ("setting:hunt.draws.setups", "b/bundle.yaml"),
        ("setting:bundle", "physics.yaml"),
        ("world:worlds.dice", "b/derive"),
        ("tests/test_a.py::test_b[c:d]", "tests/test_a.py"),
    ],
)
def test_where_a_commitment_is_written(label, file):
    assert location_of(Commitment(label, None), "b", {"setting:budgets": "b/bundle.yaml:3"}) == file


def test_a_revival_ends_only_the_mark_of_a_killed_test():
    assert kind_of_label("out:test_a.py::test_b").ends_by_revival
    assert not kind_of_label("test_a.py::test_b").ends_by_revival
    assert not kind_of_label("out").ends_by_revival
