"""Runs unittest and records each result.

With `-m MODULE` or a script, it runs that. Alone, it finds the tests itself, in packages or not.
"""

from __future__ import annotations

import fnmatch
import importlib
import inspect
import os
import runpy
import sys
import traceback
import unittest
from typing import Any, Callable

from tracegate_record import from_root, record, worse

PATTERNS = ["test*.py", "*_test.py"]
OUTCOMES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
running: dict[str, str | None] = {}


def hear(method: str, test: unittest.TestCase, details: tuple[Any, ...]) -> None:
    name = getattr(test, "test_case", test).id()
    if type(test).__name__ in ("_FailedTest", "_ErrorHolder"):
        if method == "addError":
            record("unloadable", name.replace("unittest.loader._FailedTest.", ""))
    elif method == "startTest":
        running[name] = None
        record("started", [name, name])
    elif method == "stopTest":
        record("ended", [name, name, running.pop(name, None) or "skipped"])
    elif method == "addSubTest":
        running[name] = worse(running.get(name), "passed" if details[1] is None else "failed")
    elif not hasattr(test, "test_case"):
        running[name] = worse(running.get(name), OUTCOMES[method])


def listen(method: str) -> None:
    original = getattr(unittest.TextTestResult, method)

    def heard(result: unittest.TestResult, test: unittest.TestCase, *details: Any) -> None:
        result.failfast = False
        hear(method, test, details)
        original(result, test, *details)

    setattr(unittest.TextTestResult, method, heard)


class Function(unittest.FunctionTestCase):
    """A test in pytest's style. One that needs fixtures or an event loop is skipped."""

    def __init__(self, function: Callable[[], object]) -> None:
        is_plain = not inspect.signature(function).parameters and not inspect.iscoroutinefunction(function)
        super().__init__(function if is_plain else lambda: self.skipTest("It needs pytest."))
        self.name = f"{function.__module__}.{function.__name__}"

    def id(self) -> str:
        return self.name


def load(path: str) -> unittest.TestSuite:
    folder, parts = os.path.dirname(path), [os.path.basename(path)[:-3]]
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        parts.insert(0, package)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    sys.modules.pop(".".join(parts), None)
    module = importlib.import_module(".".join(parts))
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    for name, value in vars(module).items():
        if name.startswith("test") and inspect.isfunction(value) and value.__module__ == module.__name__:
            suite.addTest(Function(value))
    return suite


def discover() -> bool:
    suite, is_whole = unittest.TestSuite(), True
    for folder, folders, files in os.walk(os.getcwd()):
        folders[:] = sorted(it for it in folders if not it.startswith(".") and it != "node_modules")
        for name in sorted(it for it in files if any(fnmatch.fnmatch(it, pattern) for pattern in PATTERNS)):
            try:
                suite.addTest(load(os.path.join(folder, name)))
            except unittest.SkipTest:
                pass
            except (Exception, SystemExit):
                traceback.print_exc()
                record("unloadable", from_root(os.path.join(folder, name)))
                is_whole = False
    return unittest.TextTestRunner().run(suite).wasSuccessful() and is_whole


if __name__ == "__main__":
    for method in [*OUTCOMES, "addSubTest", "startTest", "stopTest"]:
        listen(method)
    del sys.argv[0]
    if not sys.argv:
        sys.argv.append("unittest")
        sys.exit(0 if discover() else 1)
    elif sys.argv[0] == "-m":
        del sys.argv[0]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
