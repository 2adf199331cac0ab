import unittest
from decimal import Decimal

from bills import split


class SplitTest(unittest.TestCase):
    def test_splits_by_weight(self):
        self.assertEqual(split(Decimal("9.00"), {"a": 2, "b": 1}), {"a": Decimal("6.00"), "b": Decimal("3.00")})
