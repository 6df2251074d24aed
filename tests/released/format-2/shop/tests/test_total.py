from prices import total


def test_total():
    assert total(999, 10) == 900
