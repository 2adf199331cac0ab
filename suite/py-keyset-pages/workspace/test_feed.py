import unittest

from feed import feed_page
from store import add_post, connect


class FeedTest(unittest.TestCase):
    def test_pages_through_the_feed(self):
        db = connect()
        for day in "123":
            add_post(db, f"2026-03-0{day} 09:00:00", day)
        titles, cursor = feed_page(db, 2)
        self.assertEqual((titles, feed_page(db, 2, cursor)), (["3", "2"], (["1"], None)))
