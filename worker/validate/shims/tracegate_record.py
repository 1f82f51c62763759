"""Writes results as they happen, so that a crash loses none."""

from __future__ import annotations

import json
import os

# Tests may clear the environment, and may replace these functions with mocks.
_WORKTREE = os.environ["TRACEGATE_WORKTREE"]
_PATH = os.path.join(os.environ["TRACEGATE_REPORTS"], "python.jsonl")
_FILE = os.open(_PATH, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_write, _encode = os.write, json.JSONEncoder().encode


def record(event: str, value: str | list[str]) -> None:
    _write(_FILE, (_encode({event: value}) + "\n").encode())


def from_root(path: str) -> str:
    return os.path.relpath(path, _WORKTREE)


def worse(earlier: str | None, later: str) -> str:
    """The outcome of a test that has several phases or subtests."""
    return max(earlier or later, later, key=["passed", "skipped", "failed"].index)
