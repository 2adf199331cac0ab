import unittest

from app import handle
from limiter import Limiter


class HandleTest(unittest.TestCase):
    def test_refuses_past_the_limit(self):
        limiter = Limiter(2, 60, clock=lambda: 0)
        self.assertEqual([handle(limiter, "a")[0] for _ in range(3)], [200, 200, 429])
