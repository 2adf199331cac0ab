import unittest
from decimal import Decimal

from bills import balances, split


def cents(total, *weights):
    shares = split(Decimal(total), dict(zip("zyxwvu", weights)))
    return [shares[person] * 100 for person, _ in zip("zyxwvu", weights)]


class Split(unittest.TestCase):
    def test_ties_go_to_earlier_people(self):
        self.assertEqual(cents("100.00", 1, 1, 1), [3334, 3333, 3333])
        self.assertEqual(cents("0.05", 1, 1, 1), [2, 2, 1])

    def test_the_largest_loss_is_made_good_first(self):
        self.assertEqual(cents("1.00", 0, 3, 3, 1), [0, 43, 43, 14])
        self.assertEqual(cents("0.10", 1, 2, 4), [1, 3, 6])

    def test_a_refund_mirrors_the_bill(self):
        self.assertEqual(cents("-100.00", 1, 1, 1), [-3334, -3333, -3333])

    def test_balances_sum_to_zero(self):
        expenses = [("a", Decimal(total) / 100, {"a": 1, "b": 2, "c": 4}) for total in range(-40, 200)]
        self.assertEqual(sum(balances(expenses).values()), 0)
