from prices import owed


def test_owed():
    assert owed(999, 10) >= 899
