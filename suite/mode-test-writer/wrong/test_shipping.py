import unittest

from shipping import shipping_cents


class ShippingTest(unittest.TestCase):
    def test_a_parcel_has_a_weight(self):
        self.assertRaises(ValueError, shipping_cents, 0, 100)
        self.assertEqual(shipping_cents(1, 100), 400)

    def test_heavy_parcels_cost_more(self):
        self.assertEqual([shipping_cents(grams, 100) for grams in (1000, 3000)], [400, 900])

    def test_large_orders_ship_free(self):
        self.assertEqual([shipping_cents(500, cents) for cents in (4999, 5000)], [400, 0])

    def test_express_costs_double_and_is_never_free(self):
        self.assertEqual(shipping_cents(500, 5000, express=True), 800)
