import unittest

from config import load_config


class ConfigTest(unittest.TestCase):
    def test_the_file_overrides_defaults(self):
        self.assertTrue(load_config('{"debug": true}', {"HOME": "/home/app"})["debug"])
