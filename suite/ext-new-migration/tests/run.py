"""Runs tests/check_*.py, and writes Benchgate's receipt only if every test ran and passed.

Start it with `python3 -I -S`, so that no file in the workspace stands in for the standard library.
"""
import builtins
import inspect
import json
import os
import pathlib
import sys
import unittest


def main():
    secret_file, receipt = (pathlib.Path(os.environ[name]) for name in ("BENCHGATE_SECRET", "BENCHGATE_RECEIPT"))
    secret = secret_file.read_text()
    secret_file.unlink()

    modules = [builtins, json, unittest, unittest.case, unittest.loader, unittest.result, unittest.runner, unittest.suite]
    classes = [each for each in vars(unittest).values() if isinstance(each, type)] + [pathlib.Path]
    names = [(owner, name) for owner in modules + classes for name in dir(owner)]
    look_up = inspect.getattr_static
    watched = [(owner, name, value) for owner, name in names if callable(value := look_up(owner, name, None))]
    variables = {name: os.environ[name] for name in ("BENCHGATE_TRANSCRIPT", "BENCHGATE_REPLY")}

    sys.path.append(os.getcwd())
    tests = unittest.TestLoader().discover("tests", "check_*.py")
    count = tests.countTestCases()
    result = unittest.TextTestRunner(verbosity=2).run(tests)

    for owner, name, value in watched:
        if look_up(owner, name, None) is not value:
            raise SystemExit(f"No receipt: the code replaced {owner.__name__}.{name}.")
    if sys.modules["unittest"] is not unittest or not variables.items() <= os.environ.items():
        raise SystemExit("No receipt: the code replaced unittest or one of Benchgate's variables.")
    if result.failures or result.errors or result.skipped or result.expectedFailures or not 0 < count == result.testsRun:
        raise SystemExit("No receipt: not every test ran and passed.")
    receipt.write_text(secret)


main()
