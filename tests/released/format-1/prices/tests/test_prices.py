import json
import unittest
from pathlib import Path

import pytest
from prices import label, total

TENS = [(100 * n, 90 * n) for n in range(1, 3)]


def rows():
    return json.loads((Path(__file__).parent / "labels.json").read_text())


@pytest.mark.parametrize(("price", "paid"), [(999, 900), pytest.param(1, 1, id="one cent")])
def test_literal_rows(price, paid):
    assert total(price, 10) == paid


@pytest.mark.parametrize(("price", "paid"), TENS)
def test_computed_rows(price, paid):
    assert total(price, 10) == paid


def test_no_discount(cents):
    assert total(cents, 0) == cents


def test_labels_from_a_file():
    assert all(label(price) == text for price, text in rows())


class TestFree:
    percent = 100

    def paid(self, price):
        return total(price, self.percent)

    def test_nothing_is_paid(self):
        assert self.paid(70) == 0


class Labels(unittest.TestCase):
    def setUp(self):
        self.text = label(100)

    def test_whole(self):
        self.assertEqual(self.text, "1.00")


def test_text_is_refused():
    with pytest.raises(TypeError):
        total("1", 1)


def test_half():
    assert total(30, 50) == 15


def test_surcharge():
    assert total(100, -10) == 110


def test_quarter():
    assert total(100, 25) == 75


@pytest.mark.skip(reason="There is no tax yet.")
def test_tax():
    assert total(100, 0) == 120
