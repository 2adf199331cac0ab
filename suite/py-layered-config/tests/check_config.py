import unittest

from config import load_config


class Layers(unittest.TestCase):
    def test_sections_merge_at_any_depth(self):
        config = load_config('{"db": {"port": 6000, "pool": {"size": 9}}}', {})
        self.assertEqual(config["db"], {"host": "localhost", "port": 6000, "pool": {"size": 9, "recycle": True}})

    def test_variables_take_the_type_of_the_default(self):
        environ = {"APP_DEBUG": "False", "APP_REQUEST_TIMEOUT": "0.5", "APP_DB__POOL__SIZE": "7", "APP_DB__HOST": "10"}
        config = load_config('{"debug": true, "request_timeout": 3}', environ)
        self.assertIs(config["debug"], False)
        self.assertEqual((config["request_timeout"], config["db"]["pool"]["size"], config["db"]["host"]), (0.5, 7, "10"))

    def test_a_bad_variable_is_named(self):
        for name, text in [("APP_DEBUG", "maybe"), ("APP_DB__PORT", "high"), ("APP_DB__PROT", "1"), ("APP_DB", "")]:
            with self.assertRaisesRegex(ValueError, name):
                load_config("{}", {name: text})

    def test_one_load_leaves_no_trace_in_the_next(self):
        load_config('{"db": {"host": "replica"}}', {"APP_DB__POOL__RECYCLE": "0"})
        db = load_config("{}", {})["db"]
        self.assertEqual((db["host"], db["pool"]["recycle"]), ("localhost", True))
