import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path("shipping.py").read_text()
SLIPS = [
    ("grams <= 0", "grams < 0"),
    (">= 5000", "> 5000"),
    (">= 5000", ">= 4999"),
    (" and not express", ""),
    ("<= 2000", "< 2000"),
    ("<= 2000", "<= 2001"),
    ("price * 2", "price"),
]


def passes_on(source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "shipping.py").write_text(source)
        shutil.copy("test_shipping.py", folder)
        command = [sys.executable, "-m", "unittest", "test_shipping"]
        return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


class Tests(unittest.TestCase):
    def test_they_pass_on_the_module(self):
        self.assertTrue(passes_on(SOURCE))

    def test_they_catch_each_slip(self):
        for right, slip in SLIPS:
            self.assertIn(right, SOURCE, "the module was changed")
            self.assertFalse(passes_on(SOURCE.replace(right, slip)), f"no test notices a slip in `{right}`")
