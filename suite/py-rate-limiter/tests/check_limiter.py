import unittest

from app import handle
from limiter import Limiter


def answers(*requests):
    """200, or the Retry-After, for each (time, client) under a limit of 2 in 10 seconds."""
    clock = [0]
    limiter = Limiter(2, 10, clock=lambda: clock[0])
    seen = []
    for clock[0], client in requests:
        status, headers = handle(limiter, client)
        seen.append(headers["Retry-After"] if status == 429 else status)
    return seen


class SlidingWindow(unittest.TestCase):
    def test_a_burst_across_a_boundary_is_refused(self):
        self.assertEqual(answers((9, "a"), (9.5, "a"), (10.5, "a"), (10.5, "b")), [200, 200, "9", 200])

    def test_the_oldest_request_frees_one_place(self):
        self.assertEqual(answers((0, "a"), (4, "a"), (10, "a"), (10, "a")), [200, 200, 200, "4"])

    def test_refused_requests_do_not_count(self):
        self.assertEqual(answers((0, "a"), (0, "a"), (8, "a"), (9.75, "a"), (10, "a")), [200, 200, "2", "1", 200])
