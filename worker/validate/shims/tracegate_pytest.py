"""A pytest plugin that runs every test and records each result."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from tracegate_record import from_root, record, worse


class Recorder:
    def __init__(self, root: str) -> None:
        self.prefix = "" if from_root(root) == "." else from_root(root) + "/"
        self.outcomes: dict[str, str] = {}

    def names(self, nodeid: str) -> list[str]:
        path, separator, test = (self.prefix + nodeid).partition("::")
        return [path + separator + test, path + separator + test.partition("[")[0]]

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            record("unloadable", self.prefix + report.nodeid.partition("::")[0] or ".")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        record("started", self.names(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed:
            outcome = "failed"
        elif report.skipped and not is_subtest:
            outcome = "skipped"
        else:
            outcome = "passed"
        self.outcomes[report.nodeid] = worse(self.outcomes.get(report.nodeid), outcome)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        record("ended", [*self.names(nodeid), self.outcomes.pop(nodeid, "failed")])


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    # A pytest that a test starts is not ours to record.
    if "PYTEST_ADDOPTS" in os.environ:
        os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace("-p tracegate_pytest", "")
    outcome = yield
    if outcome.excinfo:
        record("unloadable", from_root(str(getattr(outcome.excinfo[1], "path", "."))))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.option.maxfail = 0
    config.option.stepwise = False
    config.option.continue_on_collection_errors = True
    # With xdist, the controller hears of every worker's results.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Recorder(str(getattr(config, "rootpath", "."))))
