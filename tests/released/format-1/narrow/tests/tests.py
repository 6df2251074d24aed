from unittest import TestCase

from prices import tax


class Taxes(TestCase):
    def test_tax(self):
        self.assertEqual(tax(100), 20)
