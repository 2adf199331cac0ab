import unittest

from articles import url_of
from slugs import slugify


class Slugs(unittest.TestCase):
    def test_the_first_turn_still_holds_but_with_dashes(self):
        self.assertEqual(slugify("  Crème brûlée_2! "), "creme-brulee-2")
        self.assertEqual(url_of({"id": 7, "title": "Q&A: part 1"}), "/articles/7/q-a-part-1")

    def test_whole_words_are_dropped(self):
        self.assertEqual(slugify("Ten ways to bake sourdough"), "ten-ways-to-bake")
        self.assertEqual(slugify("Ten ways to bake rye at home"), "ten-ways-to-bake-rye")

    def test_a_long_first_word_is_cut(self):
        self.assertEqual(slugify("Internationalisations explained"), "internationalisation")
