import unittest

from feed import feed_page
from store import add_post, connect


class Pages(unittest.TestCase):
    def setUp(self):
        self.db = connect()
        self.addCleanup(self.db.close)
        for title, second in zip("abcdef", "522219"):
            add_post(self.db, f"2026-03-01 09:00:0{second}", title)

    def rest(self, size, cursor):
        pages = []
        while cursor is not None:
            self.assertIsInstance(cursor, str)
            titles, cursor = feed_page(self.db, size, cursor)
            pages.append("".join(titles))
        return pages

    def test_ties_span_pages_and_a_full_last_page_ends_the_feed(self):
        titles, cursor = feed_page(self.db, 3)
        self.assertEqual((titles, self.rest(3, cursor)), (list("fad"), ["cbe"]))

    def test_a_new_post_repeats_nothing(self):
        _, cursor = feed_page(self.db, 2)
        add_post(self.db, "2026-03-02 09:00:00", "g")
        self.assertEqual(self.rest(2, cursor), ["dc", "be"])

    def test_deleting_the_last_post_seen_skips_nothing(self):
        _, cursor = feed_page(self.db, 3)
        self.db.execute("DELETE FROM posts WHERE title = 'd'")
        self.assertEqual(self.rest(2, cursor), ["cb", "e"])
